"""Paths of two and three steps beside each edge: its weighted triangles and four-cycles.

Each cycle is found once, from its node of highest degree (Chiba and Nishizeki's order). An edge then costs the lower
of its ends' degrees, so hubs cost little.
"""

import numpy as np

from tomokit.graph.exact import reduced
from tomokit.graph.values import Graph, adjacency
from tomokit.runtime.arrays import F64, I32, I64
from tomokit.runtime.kernels import kernel
from tomokit.runtime.memory import require_memory
from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_map, thread_count

_NODES_AT_ONCE = 512


def cycle_work(graph: Graph) -> float:
    """The number of steps that `short_paths` takes."""
    degree = graph.degrees.astype(np.int32)
    return float(np.minimum(degree[graph.first], degree[graph.second]).sum(dtype=np.int64))


def short_paths(graph: Graph, weight: F64, length: int, modulus: int, order_matters: bool) -> F64:
    """For each edge, the sum over the other paths of `length` 2 or 3 between its ends of their weights' product."""
    rank = np.empty(graph.nodes, np.int32)
    rank[np.argsort(graph.degrees, kind="stable")] = np.arange(graph.nodes)
    start, neighbour, edge = adjacency(rank[graph.first], rank[graph.second], graph.nodes)
    along = weight[edge]
    # Each share of the nodes adds into its own copy of the result. Exact sums may be shared out in any way.
    shares = (
        1
        if graph.edges < 20_000
        else 2
        if order_matters
        else min(thread_count(), max(2, min(8, (1 << 26) // graph.edges)))
    )
    require_memory(16.0 * graph.edges * (shares + 3), "counting the paths", "give the job more memory")
    count = _add_triangles if length == 2 else _add_squares
    with progress("paths", graph.nodes) as advance:

        def add_share(share: int) -> F64:
            sums, scratch = np.zeros(len(edge)), np.zeros(graph.nodes)
            for low in range(share * _NODES_AT_ONCE, graph.nodes, shares * _NODES_AT_ONCE):
                high = min(low + _NODES_AT_ONCE, graph.nodes)
                count(start, neighbour, along, low, high, modulus, scratch, sums)
                advance(high - low)
            return sums

        sums, *others = parallel_map(add_share, range(shares))
    while others:
        sums += others.pop()
    result = np.zeros(graph.edges)
    _add_by_edge(edge, sums, result)
    return result


@kernel
def _add_by_edge(edge: I32, sums: F64, result: F64) -> None:
    for slot in range(len(edge)):
        result[edge[slot]] += sums[slot]


@kernel
def _add_triangles(
    start: I64, neighbour: I32, weight: F64, low: int, high: int, modulus: float, direct: F64, sums: F64
) -> None:
    for top in range(low, high):
        for slot in range(start[top], start[top + 1]):
            direct[neighbour[slot]] = weight[slot]
        for slot in range(start[top], start[top + 1]):
            middle = neighbour[slot]
            if middle < top:
                for onward in range(start[middle], start[middle + 1]):
                    sums[slot] += weight[onward] * direct[neighbour[onward]]
        for slot in range(start[top], start[top + 1]):
            direct[neighbour[slot]] = 0


@kernel
def _add_squares(
    start: I64, neighbour: I32, weight: F64, low: int, high: int, modulus: float, two_step: F64, sums: F64
) -> None:
    for top in range(low, high):
        for slot in range(start[top], start[top + 1]):
            middle, near = neighbour[slot], weight[slot]
            if middle < top:
                for onward in range(np.uint64(start[middle]), np.uint64(start[middle + 1])):
                    two_step[np.uint32(neighbour[onward])] += near * weight[onward]
        for slot in range(start[top], start[top + 1]):
            middle, near, total = neighbour[slot], weight[slot], 0.0
            if middle < top:
                for onward in range(np.uint64(start[middle]), np.uint64(start[middle + 1])):
                    far = np.uint32(neighbour[onward])
                    around = reduced((two_step[far] - near * weight[onward]) * (far < top), modulus)
                    total += around * weight[onward]
                    sums[onward] += around * near
                sums[slot] += total
        for slot in range(start[top], start[top + 1]):
            middle = neighbour[slot]
            if middle < top:
                for onward in range(np.uint64(start[middle]), np.uint64(start[middle + 1])):
                    two_step[np.uint32(neighbour[onward])] = 0
