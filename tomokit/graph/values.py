"""The typed values of the graph half."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from tomokit.runtime.arrays import F64, I32, I64, F64x2
from tomokit.runtime.kernels import kernel


class Adjacency(NamedTuple):
    """Each node's links, in compressed rows: those of node i are `start[i]:start[i + 1]`, in edge order."""

    start: I64
    neighbour: I32
    edge: I32


@dataclass(frozen=True)
class Graph:
    """Counts between pairs of nodes, one edge a pair.

    In a bipartite graph the first `side_a` nodes are side a, `first` lies among them and `second` among the rest;
    the sides are separate name spaces. In a unipartite graph `side_a` is None and an edge may join a node to itself.
    """

    names: pl.Series
    side_a: int | None
    first: I32
    second: I32
    count: F64
    columns: pl.DataFrame = field(default_factory=pl.DataFrame)  # further values, one row an edge

    @property
    def nodes(self) -> int:
        return len(self.names)

    @property
    def edges(self) -> int:
        return len(self.count)

    @cached_property
    def totals(self) -> F64:
        """Each node's total count."""
        ends = (np.bincount(ends, self.count, self.nodes) for ends in (self.first, self.second))
        return np.add(*ends, dtype=np.float64)

    @cached_property
    def adjacency(self) -> Adjacency:
        return adjacency(self.first, self.second, self.nodes)


@dataclass(frozen=True)
class Layout:
    """Positions of named nodes, ordered and divided into sides as in `Graph`."""

    names: pl.Series
    side_a: int | None
    positions: F64x2
    columns: pl.DataFrame = field(default_factory=pl.DataFrame)  # further values, one row a node


def adjacency(first: I32, second: I32, nodes: int) -> Adjacency:
    """List every edge under both its ends. An edge from a node to itself is left out."""
    start = np.zeros(nodes + 2, np.int64)
    neighbour, edge = np.empty((2, 2 * len(first)), np.int32)
    _fill_adjacency(first, second, start, neighbour, edge)
    return Adjacency(start[:-1], neighbour[: start[-1]], edge[: start[-1]])


@kernel
def _fill_adjacency(first: I32, second: I32, start: I64, neighbour: I32, edge: I32) -> None:
    for e in range(len(first)):
        if first[e] != second[e]:
            start[first[e] + 2] += 1
            start[second[e] + 2] += 1
    for node in range(2, len(start)):
        start[node] += start[node - 1]
    for e in range(len(first)):
        if first[e] != second[e]:
            for here, there in ((first[e], second[e]), (second[e], first[e])):
                slot = start[here + 1]
                neighbour[slot], edge[slot] = there, e
                start[here + 1] = slot + 1
