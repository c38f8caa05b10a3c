"""Paths of two and three steps beside each edge: its weighted triangles and four-cycles.

Each cycle is found once, from its node of highest degree (Chiba and Nishizeki's order). An edge then costs the lower
of its ends' degrees, so hubs cost little.
"""

import numpy as np

from tomokit.graph.exact import reduced
from tomokit.graph.values import Adjacency, Graph, adjacency
from tomokit.runtime.arrays import F64, I32, I64, U8, I64x2
from tomokit.runtime.kernels import kernel
from tomokit.runtime.memory import require_memory
from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_blocks, parallel_map, thread_count

_NODES_AT_ONCE = 512


def cycle_work(graph: Graph) -> float:
    """The number of steps that `short_paths` takes."""
    degree = graph.degrees.astype(np.int32)
    return float(np.minimum(degree[graph.first], degree[graph.second]).sum(dtype=np.int64))


def short_paths(graph: Graph, weight: F64, length: int, modulus: int, order_matters: bool) -> F64:
    """For each edge, the sum over the other paths of `length` 2 or 3 between its ends of their weights' product."""
    rank = np.empty(graph.nodes, np.int32)
    rank[np.argsort(graph.degrees, kind="stable")] = np.arange(graph.nodes)
    links = adjacency(rank[graph.first], rank[graph.second], graph.nodes)
    # Each share of the nodes adds into its own copy of the result. Exact sums may be shared out in any way.
    shares = 2 if order_matters else min(thread_count(), max(2, min(8, (1 << 26) // graph.edges)))
    shares = shares if graph.edges >= 20_000 else 1
    require_memory(16.0 * graph.edges * (shares + 3), "counting the paths", "give the job more memory")
    result = np.zeros(graph.edges)
    _add_by_edge(links.edge, _sum_by_slot(links, weight, length, modulus, shares), result)
    return result


def _sum_by_slot(links: Adjacency, weight: F64, length: int, modulus: int, shares: int) -> F64:
    start, neighbour, edge = links
    nodes, along = len(start) - 1, np.empty(len(edge))
    parallel_blocks(lambda low, high: weight.take(edge[low:high], out=along[low:high], mode="clip"), len(edge), 1 << 16)
    most_wedges = min(int(np.diff(start).max()) ** 2, len(edge)) + 1
    with progress("paths", nodes) as advance:

        def add_share(share: int) -> F64:
            sums, scratch = np.zeros(len(edge)), np.zeros(nodes)
            arrivals, wedges = np.zeros(nodes, np.uint8), np.empty((2, most_wedges), np.int64)
            for low in range(share * _NODES_AT_ONCE, nodes, shares * _NODES_AT_ONCE):
                high = min(low + _NODES_AT_ONCE, nodes)
                if length == 2:
                    _add_triangles(start, neighbour, along, low, high, scratch, sums)
                else:
                    _add_squares(start, neighbour, along, low, high, modulus, scratch, sums, arrivals, wedges)
                advance(high - low)
            return sums

        sums, *others = parallel_map(add_share, range(shares))
    for other in others:
        sums += other
    return sums


@kernel
def _add_by_edge(edge: I32, sums: F64, result: F64) -> None:
    for slot in range(len(edge)):
        result[edge[slot]] += sums[slot]


@kernel
def _add_triangles(start: I64, neighbour: I32, weight: F64, low: int, high: int, direct: F64, sums: F64) -> None:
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
    start: I64, neighbour: I32, weight: F64, low: int, high: int, modulus: float, two_step: F64, sums: F64,
    arrivals: U8, wedges: I64x2,
) -> int:  # fmt: skip
    """A wedge is two steps from `top` through lower nodes; two wedges to one far node close a square.

    In a sparse graph few do, so they are first picked out by counting in `arrivals`, which is small enough to stay in
    the cache. The result has no meaning.
    """
    first, second, touched = wedges[0], wedges[1], 0
    for top in range(low, high):
        for slot in range(start[top], start[top + 1]):  # loads with no branch between them wait for memory together
            middle = min(neighbour[slot], top)
            touched += neighbour[min(start[middle], len(neighbour) - 1)] + neighbour[start[middle + 1] - 1]
        size = np.uint64(0)
        for slot in range(start[top], start[top + 1]):
            middle = neighbour[slot]
            if middle < top:
                for onward in range(np.uint64(start[middle]), np.uint64(start[middle + 1])):
                    first[size], second[size] = slot, onward
                    size += np.uint64(neighbour[onward] < top)
        for wedge in range(size):
            far = np.uint32(neighbour[np.uint64(second[wedge])])
            arrivals[far] = min(arrivals[far] + 1, 2)
        closed = np.uint64(0)
        for wedge in range(size):
            far = np.uint32(neighbour[np.uint64(second[wedge])])
            first[closed], second[closed] = first[wedge], second[wedge]
            closed += np.uint64(arrivals[far] >> 1)
            arrivals[far] &= 2
        for wedge in range(closed):
            near, away = np.uint64(first[wedge]), np.uint64(second[wedge])
            two_step[np.uint32(neighbour[away])] += weight[near] * weight[away]
        for wedge in range(closed):
            near, away = np.uint64(first[wedge]), np.uint64(second[wedge])
            around = reduced(two_step[np.uint32(neighbour[away])] - weight[near] * weight[away], modulus)
            sums[near] += around * weight[away]
            sums[away] += around * weight[near]
        for wedge in range(closed):
            far = np.uint32(neighbour[np.uint64(second[wedge])])
            two_step[far], arrivals[far] = 0, 0
    return touched
