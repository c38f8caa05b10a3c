"""MinIPath's test for fused nodes: do a node's neighbours fall into two sets with few links between them?"""

import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from tomokit.errors import DataError
from tomokit.graph.bisection import BASIS
from tomokit.graph.exact import EXACT_BELOW
from tomokit.graph.neighbourhoods import LEAST_NEIGHBOURS, WRITTEN_OUT, score_dense, score_sparse
from tomokit.graph.splitting import Split, apply_split
from tomokit.graph.values import Graph
from tomokit.graph.walks import dense_matrix, dense_work, gram_matrix
from tomokit.runtime.arrays import F64, I32, I64, U8, F64x2
from tomokit.runtime.kernels import kernel
from tomokit.runtime.memory import require_memory
from tomokit.runtime.progress import progress
from tomokit.runtime.scratch import per_thread
from tomokit.runtime.threads import parallel_blocks, thread_count

log = logging.getLogger(__name__)


class _Links(NamedTuple):
    """An adjacency in which each node's neighbours ascend."""

    start: I64
    neighbour: I32
    edge: I32
    weight: F64


def split_by_cut(graph: Graph, *, cutoff: float | None = None, quantile: float | None = None) -> Split:
    """Split in two each node whose normalized cut is below `cutoff`, or below that `quantile` of the scored nodes.

    As published, an edge between two split nodes is dropped.
    """
    if (cutoff is None) == (quantile is None) or np.isnan(cutoff or quantile or 0):
        raise DataError("the normalized cut needs one number for either --cutoff or --quantile")
    score, first_half, second_half = score_cuts(graph)
    scored = ~np.isnan(score)
    if cutoff is None:
        cutoff = float(np.quantile(score[scored], quantile or 0)) if scored.any() else 0.0
    log.info(f"scored {scored.sum():,} of {graph.nodes:,} nodes; the cutoff is {cutoff:.6g}")
    if quantile and not cutoff and scored.any():
        zeros = np.mean(score[scored] == 0)
        log.warning(f"{zeros:.1%} of the scores are 0, so none is below the quantile; --cutoff 1e-9 splits those")
    split = score < cutoff
    loops = graph.first == graph.second
    neighbours = graph.degrees - 2 * np.bincount(graph.first[loops], minlength=graph.nodes)
    status = pl.Series(["few_neighbours", "unlinked_neighbours", "scored"]).gather(
        scored + 1 * (neighbours >= LEAST_NEIGHBOURS)
    )
    at_first, at_second = split[graph.first], split[graph.second]
    return apply_split(
        graph, at_first * first_half, at_second * second_half, score=score, status=status, keep=~(at_first & at_second)
    )


def score_cuts(graph: Graph) -> tuple[F64, U8, U8]:
    """Each node's normalized cut, NaN if it has none; and the half, 1 or 2, of each edge's first and second end."""
    start, unsorted, unsorted_edge = graph.adjacency
    neighbour, edge = np.empty_like(unsorted), np.empty_like(unsorted_edge)
    _sort_neighbours(start, unsorted, unsorted_edge, start.copy(), neighbour, edge)
    links = _Links(start, neighbour, edge, graph.count[edge])
    score, half = np.full(graph.nodes, np.nan), np.zeros(len(edge), np.int32)
    degree = np.diff(start)
    require_memory(
        8.0 * (BASIS + 12) * degree.max(initial=0) * thread_count(), "cutting the largest hub", "remove it first"
    )
    with progress("cuts", graph.nodes) as advance:
        if degree.max(initial=0) >= LEAST_NEIGHBOURS:
            (_cut_dense if _is_dense(graph, degree) else _cut_sparse)(graph, links, score, half, advance)
    if (score < 0).any():
        log.warning(f"the eigenvector did not converge for {(score < 0).sum():,} nodes; their halves are approximate")
    halves = np.ones((2, graph.edges), np.uint8)
    _halves_by_edge(start, edge, half, graph.first, *halves)
    return np.abs(score), halves[0], halves[1]


def _is_dense(graph: Graph, degree: I64) -> bool:
    """Whether it pays to take all links from one product of the count matrix; subtracting from it must be exact."""
    by_groups = 20.0 * float(degree @ degree)
    fits = graph.nodes <= 20_000 and degree.mean() > 50
    return bool(
        fits
        and 2 * dense_work(graph, 2) < by_groups
        and graph.has_whole_counts
        and graph.count @ graph.count < EXACT_BELOW
    )


def _cut_sparse(graph: Graph, links: _Links, score: F64, half: I32, advance: Callable[[int], None]) -> None:
    start, neighbour, _, weight = links
    degree = np.diff(start)
    most, reach = int(degree.max()), 2 * int(np.diff(np.append(0, np.cumsum(degree[neighbour]))[start]).max()) + 2
    require_memory(44.0 * reach * thread_count(), "the neighbourhood of the largest hub", "remove it first")
    scratch = per_thread(
        lambda: (
            np.full(graph.nodes, -1, np.int32),
            np.empty((5, reach), np.int32),
            np.empty((2, reach)),
            np.empty(reach, np.int64),
            np.empty(min(most, WRITTEN_OUT) ** 2 // 2),
            np.empty((3, most), np.int32),
            np.empty((BASIS + 5, most)),
            np.empty((4, BASIS)),
        )
    )

    def run(low: int, high: int) -> None:
        score_sparse(start, neighbour, weight, low, high, score, half, *scratch())
        advance(high - low)

    parallel_blocks(run, graph.nodes, 256)


def _cut_dense(graph: Graph, links: _Links, score: F64, half: I32, advance: Callable[[int], None]) -> None:
    start, neighbour, _, weight = links
    matrix, most, side_a = dense_matrix(graph, graph.count), int(np.diff(start).max()), graph.side_a or 0
    require_memory(
        12.0 * max(matrix.shape) ** 2 + 4.0 * most**2 * thread_count(),
        "the links of a dense graph",
        "give the job more memory",
    )

    def cut_side(own: range, others: F64x2, offset: int) -> None:
        gram = gram_matrix(others)
        scratch = per_thread(
            lambda: (
                np.empty(most**2 // 2, np.float32),
                np.empty(most, np.int32),
                np.empty((BASIS + 5, most)),
                np.empty((4, BASIS)),
            )
        )
        local = neighbour - np.int32(offset)

        def run(low: int, high: int) -> None:
            score_dense(start, local, weight, own.start + low, own.start + high, score, half, gram, *scratch())
            advance(high - low)

        parallel_blocks(run, len(own), 16)

    cut_side(range(len(matrix)), matrix.T, side_a)
    if side_a:
        cut_side(range(side_a, graph.nodes), matrix, 0)


@kernel
def _sort_neighbours(start: I64, unsorted: I32, unsorted_edge: I32, free: I64, neighbour: I32, edge: I32) -> None:
    for node in range(len(start) - 1):
        for slot in range(start[node], start[node + 1]):
            other = unsorted[slot]
            neighbour[free[other]], edge[free[other]] = node, unsorted_edge[slot]
            free[other] += 1


@kernel
def _halves_by_edge(start: I64, edge: I32, half: I32, first: I32, first_half: U8, second_half: U8) -> None:
    """Half 1 is the one with the node's first neighbour."""
    for node in range(len(start) - 1):
        for slot in range(start[node], start[node + 1]):
            if half[slot] != half[start[node]]:
                (first_half if first[edge[slot]] == node else second_half)[edge[slot]] = 2
