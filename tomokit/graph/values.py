"""The typed values of the graph half."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from tomokit.runtime.arrays import F64, I32, I64, F64x2, Flags
from tomokit.runtime.kernels import kernel

PART_SUFFIX = r"~\d+$"  # ends the name of each part of a split node
_SIDES = pl.Series("side", ["a", "b"])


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
        return self.node_sums(self.count)

    @cached_property
    def degrees(self) -> I64:
        """Each node's number of edge ends."""
        return np.bincount(self.first, minlength=self.nodes) + np.bincount(self.second, minlength=self.nodes)

    @cached_property
    def adjacency(self) -> Adjacency:
        return adjacency(self.first, self.second, self.nodes)

    @cached_property
    def has_whole_counts(self) -> bool:
        return bool((self.count == np.rint(self.count)).all())

    def node_sums(self, values: F64) -> F64:
        """For each node, the sum of a value over its edge ends."""
        return np.add(*(np.bincount(ends, values, self.nodes) for ends in (self.first, self.second)), dtype=np.float64)

    def with_column(self, name: str, values: "pl.Series | np.ndarray") -> "Graph":
        """The graph with a value for each edge as its last column, in place of any of that name."""
        kept = [column for column in self.columns if column.name != name]
        return replace(self, columns=pl.DataFrame([*kept, pl.Series(name, values)]))

    def with_edges(self, chosen: Flags | I64) -> "Graph":
        """The same nodes with only some edges, given as flags or as numbers in the wanted order."""
        rows = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen
        columns = self.columns[rows] if self.columns.width else self.columns
        return Graph(self.names, self.side_a, self.first[rows], self.second[rows], self.count[rows], columns)

    def with_nodes(self, keep: Flags) -> "Graph":
        """The flagged nodes and the edges among them, both in their order."""
        if keep.all():
            return self
        among = self.with_edges(keep[self.first] & keep[self.second])
        number = np.cumsum(keep, dtype=np.int32) - np.int32(1)
        side_a = None if self.side_a is None else int(keep[: self.side_a].sum())
        return Graph(
            self.names.filter(keep), side_a, number[among.first], number[among.second], among.count, among.columns
        )

    def without_lone_nodes(self) -> "Graph":
        return self.with_nodes(self.totals > 0)


@dataclass(frozen=True)
class Layout:
    """Positions of named nodes, ordered and divided into sides as in `Graph`."""

    names: pl.Series
    side_a: int | None
    positions: F64x2
    columns: pl.DataFrame = field(default_factory=pl.DataFrame)  # further values, one row a node


def node_frame(nodes: Graph | Layout) -> pl.DataFrame:
    """The columns that name the nodes: `node`, and `side` if there are sides."""
    columns = [nodes.names.alias("node")]
    if nodes.side_a is not None:
        columns.append(_SIDES.gather((np.arange(len(nodes.names)) >= nodes.side_a).astype(np.uint32)))
    return pl.DataFrame(columns)


def match_nodes(nodes: Graph | Layout, among: Graph | Layout, *, unsplit: bool = False) -> I64:
    """Each node's number in `among`, or -1. Sides count if both have them; `unsplit` lets `ID~1` match `ID`."""
    keys = ["node"] if nodes.side_a is None or among.side_a is None else ["node", "side"]
    known = node_frame(among).select(keys).with_row_index().unique(keys, keep="none")

    def look_up(wanted: pl.DataFrame) -> I64:
        found = wanted.join(known, keys, how="left", maintain_order="left")["index"]
        return found.cast(pl.Int64).fill_null(-1).to_numpy()

    wanted = node_frame(nodes)
    found = look_up(wanted)
    while unsplit and (found < 0).any() and wanted["node"].filter(found < 0).str.contains(PART_SUFFIX).any():
        wanted = wanted.with_columns(pl.col("node").str.replace(PART_SUFFIX, ""))
        found = np.where(found < 0, look_up(wanted), found)
    return found


def pair_keys(first: np.ndarray, second: np.ndarray) -> I64:
    """One number for each pair of node numbers, the same in either order; the lower node is its upper half."""
    keys = np.minimum(first, second).astype(np.int64)
    keys <<= 32
    keys |= np.maximum(first, second)
    return keys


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
