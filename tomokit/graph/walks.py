"""The entries of the count matrix's powers at the edges: row k of a result holds the walks of k steps.

No power is ever formed. Walks spread from a few sources at a time for half the length; the second half is computed only
on the nodes from which the sources' neighbours can still be reached.
"""

import numpy as np

from tomokit.graph.exact import reduced
from tomokit.graph.values import Graph
from tomokit.runtime.arrays import F64, I32, I64, F64x2
from tomokit.runtime.kernels import inline, kernel
from tomokit.runtime.memory import require_memory
from tomokit.runtime.progress import progress
from tomokit.runtime.scratch import per_thread
from tomokit.runtime.threads import parallel_blocks, thread_count

FLOPS_PER_STEP = 60  # what BLAS does in the time of one scattered addition
_LANES = 32
_WIDE_STEP = 8  # the cost of a step on all lanes, in single steps
_ROWS_AT_ONCE = 256


def dense_work(graph: Graph, length: int) -> float:
    """The cost of `dense_walks` in scattered additions; infinite if the matrix is too large."""
    rows, columns = sorted(_dense_shape(graph))
    return (length - 1) * 2.0 * rows * rows * columns / FLOPS_PER_STEP if rows * columns <= 1 << 27 else np.inf


def dense_matrix(graph: Graph, weight: F64) -> F64x2:
    """Side a by side b, or the symmetric matrix without its diagonal."""
    shape = _dense_shape(graph)
    require_memory(16.0 * shape[0] * shape[1], "the dense count matrix", "give the job more memory")
    matrix = np.zeros(shape)
    matrix[graph.first, graph.second - (graph.side_a or 0)] = weight
    if graph.side_a is None:
        matrix[graph.second, graph.first] = weight
        np.fill_diagonal(matrix, 0)
    return matrix


def dense_walks(graph: Graph, length: int, weight: F64, modulus: int) -> F64x2:
    """Walks by matrix products."""
    matrix = dense_matrix(graph, weight)
    row, column = graph.first, graph.second - (graph.side_a or 0)
    if matrix.shape[0] > matrix.shape[1]:
        matrix, row, column = np.ascontiguousarray(matrix.T), column, row
    walks = np.zeros((length + 1, graph.edges))
    walks[1] = weight
    step = matrix if graph.side_a is None else gram_matrix(matrix, modulus)
    stride = 1 if graph.side_a is None else 2
    power = matrix
    with progress("paths", length // stride * len(matrix)) as advance:
        for steps in range(1 + stride, length + 1, stride):
            before, power = power, np.empty_like(matrix)

            def multiply(low: int, high: int, before: F64x2 = before, power: F64x2 = power) -> None:
                block = np.matmul(step[low:high], before, out=power[low:high])
                if modulus:
                    block[:] = reduced(block, modulus)
                advance(high - low)

            parallel_blocks(multiply, len(matrix), _ROWS_AT_ONCE)
            walks[steps] = power[row, column]
    return walks


def gram_matrix(matrix: F64x2, modulus: int = 0) -> F64x2:
    """`matrix @ matrix.T`, from one triangle, and in single precision where that is exact."""
    single = matrix.astype(np.float32)
    is_exact = np.einsum("ij,ij->i", matrix, matrix).max(initial=0) < 2**24 and (np.rint(single) == matrix).all()
    factor = single if is_exact else matrix
    gram = np.empty((len(matrix), len(matrix)))

    def multiply(low: int, high: int) -> None:
        gram[low:high, low:] = reduced(factor[low:high] @ factor[low:].T + np.float64(0), modulus)
        gram[high:, low:high] = gram[low:high, high:].T

    parallel_blocks(multiply, len(matrix), _ROWS_AT_ONCE)
    return gram


class SparseWalks:
    """Walks by spreading along the edges, from one source at a time or from many in SIMD lanes."""

    def __init__(self, graph: Graph, length: int) -> None:
        self.graph, self.length = graph, length
        start, neighbour, _ = graph.adjacency
        order, seen = np.empty(graph.nodes, np.int32), np.zeros(graph.nodes, np.int32)
        _order_by_nearness(start, neighbour, seen, order)
        side_a = graph.side_a
        self.sources = order if side_a is None else order[(order < side_a) == (2 * side_a <= graph.nodes)]
        batches = np.array_split(self.sources, -(-len(self.sources) // _LANES))
        sample = batches[:: -(-len(batches) // 4)]
        alone = np.mean([self._steps(batch[i : i + 1]) for batch in sample for i in (0, len(batch) - 1)])
        together = np.mean([self._steps(batch) for batch in sample])
        single, wide = alone * len(self.sources), together * len(batches) * _WIDE_STEP
        self.lanes = _LANES if wide < single and graph.nodes <= 1 << 21 else 1
        self.work = float(wide if self.lanes > 1 else single)

    def _steps(self, sources: I32) -> int:
        """About how many edges the walks from these sources cross."""
        start, neighbour, _ = self.graph.adjacency
        front, steps = sources.astype(np.int64), 0
        for _ in range((self.length + 1) // 2):
            degree = start[front + 1] - start[front]
            slots = np.repeat(start[front] - np.cumsum(degree) + degree, degree) + np.arange(degree.sum())
            front, steps = np.flatnonzero(np.bincount(neighbour[slots])), steps + 2 * len(slots)
        return steps

    def __call__(self, weight: F64, modulus: int) -> F64x2:
        graph = self.graph
        size = 8.0 * (self.length + 1) * graph.edges + 16.0 * self.lanes * graph.nodes * thread_count()
        require_memory(size, f"paths of length {self.length}", "use a shorter --length or fewer --threads")
        start, neighbour, edge = graph.adjacency
        along, walks = weight[edge], np.zeros((self.length + 1, graph.edges))
        spread = _spread_wide if self.lanes > 1 else _spread_single
        scratch = per_thread(
            lambda: (
                np.zeros((2, graph.nodes * self.lanes)),
                *np.zeros((2, graph.nodes + 1), np.int32),
                np.zeros(self.length + 2, np.int64),
            )
        )
        with progress("paths", len(self.sources)) as advance:

            def run(low: int, high: int) -> None:
                sources = self.sources[low:high]
                spread(start, neighbour, edge, along, sources, graph.side_a is not None, modulus, walks, *scratch())
                advance(high - low)

            parallel_blocks(run, len(self.sources), 2 * _LANES)
        return walks


def _dense_shape(graph: Graph) -> tuple[int, int]:
    return (graph.nodes, graph.nodes) if graph.side_a is None else (graph.side_a, graph.nodes - graph.side_a)


@kernel
def _order_by_nearness(start: I64, neighbour: I32, seen: I32, order: I32) -> None:
    """List each node's neighbours together, so that the sources of a batch reach much the same nodes."""
    done = size = 0
    for root in range(len(seen)):
        if not seen[root]:
            seen[root], order[size] = 1, root
            size += 1
        while done < size:
            for slot in range(start[order[done]], start[order[done] + 1]):
                if not seen[neighbour[slot]]:
                    seen[neighbour[slot]], order[size] = 1, neighbour[slot]
                    size += 1
            done += 1


@inline
def _add_lanes(into: F64, to: int | np.uint32, weight: float, values: F64, of: int, lanes: int) -> None:
    for lane in range(np.uint64(lanes)):
        into[np.uint64(to * lanes) + lane] += weight * values[np.uint64(of * lanes) + lane]


@inline
def _spread(
    start: I64, neighbour: I32, edge: I32, weight: F64, sources: I32, bipartite: bool, modulus: float, walks: F64x2,
    values: F64x2, seen: I32, order: I32, layer: I64, lanes: int,
) -> None:  # fmt: skip
    """`order[layer[d] : layer[d + 1]]` are the nodes at distance d. `values` and `seen` are zero before and after."""
    length = len(walks) - 1
    size = len(sources)
    for lane in range(size):
        seen[sources[lane]], order[lane] = 1, sources[lane]
        values[0, sources[lane] * lanes + lane] = 1
    layer[0], layer[1] = 0, size
    for steps in range(1, length + 1):
        old, new = values[(steps - 1) & 1], values[steps & 1]
        outward = 2 * steps <= length + 1
        radius = steps if outward else length - steps + 1
        for distance in range(radius + 1 - outward):
            if bipartite and (distance + steps + outward) & 1:
                continue
            for node in order[layer[distance] : layer[distance + 1]]:
                if not outward:
                    for slot in range(np.uint64(start[node]), np.uint64(start[node + 1])):
                        _add_lanes(new, node, weight[slot], old, neighbour[slot], lanes)
                    continue
                for slot in range(np.uint64(start[node]), np.uint64(start[node + 1])):
                    other = np.uint32(neighbour[slot])
                    order[np.uint64(size)] = other  # without a branch; `order` has a spare place
                    size += 1 - seen[other]
                    seen[other] = 1
                    _add_lanes(new, other, weight[slot], old, node, lanes)
        if outward:
            layer[steps + 1] = size
        for distance in range(min(steps, length - steps + 2, (length + 1) // 2) + 1):
            is_new, is_old = not bipartite or not (distance + steps) & 1, not bipartite or (distance + steps) & 1
            for node in order[layer[distance] : layer[distance + 1] if is_old or modulus else 0]:
                for place in range(np.uint64(node * lanes), np.uint64((node + 1) * lanes)):
                    old[place] = 0
                    if modulus and is_new:
                        new[place] = reduced(new[place], modulus)
        for lane in range(len(sources) if steps & 1 or not bipartite else 0):
            for slot in range(start[sources[lane]], start[sources[lane] + 1]):
                if bipartite or sources[lane] < neighbour[slot]:
                    walks[steps, edge[slot]] = new[neighbour[slot] * lanes + lane]
    for node in order[: layer[2]]:
        for place in range(node * lanes, (node + 1) * lanes):
            values[length & 1, place] = 0
    for node in order[:size]:
        seen[node] = 0


@kernel
def _spread_single(
    start: I64, neighbour: I32, edge: I32, weight: F64, sources: I32, bipartite: bool, modulus: float, walks: F64x2,
    values: F64x2, seen: I32, order: I32, layer: I64,
) -> None:  # fmt: skip
    for at in range(len(sources)):
        source = sources[at : at + 1]
        _spread(start, neighbour, edge, weight, source, bipartite, modulus, walks, values, seen, order, layer, 1)


@kernel
def _spread_wide(
    start: I64, neighbour: I32, edge: I32, weight: F64, sources: I32, bipartite: bool, modulus: float, walks: F64x2,
    values: F64x2, seen: I32, order: I32, layer: I64,
) -> None:  # fmt: skip
    lanes = values.shape[1] // (len(start) - 1)  # not a constant, which would be unrolled instead of vectorised
    for at in range(0, len(sources), _LANES):
        batch = sources[at : at + _LANES]
        _spread(start, neighbour, edge, weight, batch, bipartite, modulus, walks, values, seen, order, layer, lanes)
