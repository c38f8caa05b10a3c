"""The graph as the layout kernels read it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from tomokit.graph.values import adjacency
from tomokit.runtime.arrays import F32, F64, I32, I64, F64x2, Flags
from tomokit.runtime.kernels import kernel
from tomokit.runtime.threads import parallel_blocks

R = TypeVar("R")
ENDS_PER_BLOCK = 1 << 17
EDGES_PER_BLOCK = 1 << 15


@dataclass(frozen=True)
class Links:
    """Weighted edges between distinct nodes, also listed under both ends. Sides are as in `Graph`."""

    nodes: int
    side_a: int | None
    first: I32
    second: I32
    weight: F64
    start: I64
    neighbour: I32
    edge: I32

    @classmethod
    def of(cls, nodes: int, side_a: int | None, first: I32, second: I32, weight: F64) -> "Links":
        return cls(nodes, side_a, first, second, weight, *adjacency(first, second, nodes))

    @cached_property
    def lists(self) -> tuple[I64, I32, F32]:
        """Where each node's list starts, and the neighbours and weights in the lists."""
        return self.start, self.neighbour, self.weight.astype(np.float32).take(self.edge)

    @cached_property
    def totals(self) -> F64:
        return self.sum_at_ends(self.weight)

    @property
    def sides(self) -> list[slice]:
        return (
            [slice(0, self.nodes)] if self.side_a is None else [slice(0, self.side_a), slice(self.side_a, self.nodes)]
        )

    def sum_at_ends(self, values: F64) -> F64:
        """For each node, the sum of a value over its edges."""
        sums = np.zeros(self.nodes)
        _sum_at_ends(self.first, self.second, values, sums)
        return sums

    def partner_sum(self, values: F64) -> F64:
        """For each node, the sum of a value over all its possible partners."""
        if self.side_a is None:
            return values.sum() - values
        return np.repeat([values[side].sum() for side in self.sides[::-1]], [self.side_a, self.nodes - self.side_a])

    def neighbour_mean(self, values: F64) -> F64:
        """For each node, the weighted mean of a value over its neighbours; its own if it has none."""
        means = values.copy()
        self.each_block(lambda begin, end: _neighbour_mean(begin, end, *self.lists, values, means))
        return means

    def each_block(self, work: Callable[[int, int], R], side: slice | None = None) -> list[R]:
        """`work(begin, end)` in parallel over runs of nodes, all or those of one side."""
        low, high = (0, self.nodes) if side is None else (side.start, side.stop)
        size = max(16, self.nodes * ENDS_PER_BLOCK // max(len(self.neighbour), ENDS_PER_BLOCK))
        return parallel_blocks(lambda begin, end: work(low + begin, low + end), high - low, size)

    def per_edge(self, values: Callable[[slice], list[F64]], columns: int) -> F64x2:
        """Columns of values for all edges, worked out in parallel on runs that fit the cache."""
        result = np.empty((columns, len(self.weight)))

        def fill(begin: int, end: int) -> None:
            result[:, begin:end] = values(slice(begin, end))

        parallel_blocks(fill, len(self.weight), EDGES_PER_BLOCK)
        return result

    def with_weight(self, weight: F64) -> "Links":
        return self if weight is self.weight else replace(self, weight=weight)

    def with_edges(self, keep: Flags) -> "Links":
        return Links.of(self.nodes, self.side_a, self.first[keep], self.second[keep], self.weight[keep])

    def among(self, nodes: I32, number: I32 | None = None) -> tuple["Links", I32]:
        """The links among `nodes`, renumbered in that order with side a first, and each one's old edge number.

        `number` is scratch space of -1s, one a node, which keeps many small calls on a large graph cheap.
        """
        number = np.full(self.nodes, -1, np.int32) if number is None else number
        number[nodes] = np.arange(len(nodes))
        first, second, edge = np.empty((3, (self.start[nodes + 1] - self.start[nodes]).sum() // 2), np.int32)
        size = _induce(nodes, number, self.start, self.neighbour, self.edge, first, second, edge)
        number[nodes] = -1
        side_a = None if self.side_a is None else int(np.count_nonzero(nodes < self.side_a))
        return Links.of(len(nodes), side_a, first[:size], second[:size], self.weight[edge[:size]]), edge[:size]


@kernel
def _sum_at_ends(first: I32, second: I32, values: F64, sums: F64) -> None:
    for e in range(len(first)):
        sums[first[e]] += values[e]
        sums[second[e]] += values[e]


@kernel
def _neighbour_mean(begin: int, end: int, start: I64, neighbour: I32, weight: F32, values: F64, means: F64) -> None:
    for i in range(begin, end):
        total = weighted = 0.0
        for slot in range(start[i], start[i + 1]):
            total += weight[slot]
            weighted += weight[slot] * values[neighbour[slot]]
        if total > 0:
            means[i] = weighted / total


@kernel
def _induce(nodes: I32, number: I32, start: I64, neighbour: I32, edge: I32, first: I32, second: I32, kept: I32) -> int:
    size = 0
    for i in range(len(nodes)):
        for slot in range(start[nodes[i]], start[nodes[i] + 1]):
            if number[neighbour[slot]] > i:
                first[size], second[size], kept[size] = i, number[neighbour[slot]], edge[slot]
                size += 1
    return size
