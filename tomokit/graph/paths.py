"""Indirect paths: how well an edge's ends are joined without it."""

import functools
import logging
from collections.abc import Callable

import numpy as np
import polars as pl

from tomokit.errors import DataError
from tomokit.graph.cycles import cycle_work, short_paths
from tomokit.graph.exact import EXACT_BELOW, integer_series, reduced, refine
from tomokit.graph.values import Graph
from tomokit.graph.walks import SparseWalks, dense_walks, dense_work
from tomokit.runtime.arrays import F64, F64x2

log = logging.getLogger(__name__)

# Gives the paths for some weights and a modulus, and a bound on the numbers that were added or subtracted on the way.
_Counter = Callable[[F64, int], tuple[F64, float]]


def count_indirect_paths(graph: Graph, *, length: int = 3, normalize: bool = False) -> pl.Series:
    """For each edge, the sum over the walks of `length` between its ends that avoid it of the product of their counts.

    Whole counts give exact integers: Int64, Int128, or beyond that their digits. `normalize` divides by the product of
    the ends' total counts without the edge. An edge from a node to itself scores 0 and is part of no walk.
    """
    if length not in (2, 3, 5, 7):
        raise DataError("the length of the paths must be 2, 3, 5 or 7")
    if length == 2 and graph.side_a is not None:
        raise DataError("a bipartite graph has no paths of length 2 between its sides; use --length 3, or --unipartite")
    loops = graph.first == graph.second
    weight = np.where(loops, 0, graph.count) if loops.any() else graph.count
    values = np.zeros(graph.edges, np.int64) if loops.all() else _paths(graph, weight, length)
    values[loops] = 0
    log.info(f"{np.count_nonzero(values == 0):,} of {graph.edges:,} edges have no indirect path of length {length}")
    if normalize:
        totals = graph.node_sums(weight)
        others = (totals[graph.first] - weight) * (totals[graph.second] - weight)
        values = np.divide(values.astype(np.float64), others, out=np.zeros(graph.edges), where=others > 0)
    return (integer_series(values) if values.dtype == object else pl.Series(values)).alias("indirect_paths")


def _paths(graph: Graph, weight: F64, length: int) -> np.ndarray:
    count = _quickest_counter(graph, length)
    estimate, largest = count(weight, 0)
    if not graph.has_whole_counts:
        return np.maximum(estimate, 0)
    if largest < EXACT_BELOW:
        return estimate.astype(np.int64)
    roundings = 16 * (length * int(graph.degrees.max()) + (2 * graph.edges if length == 3 else 0) + 16)
    error = largest * roundings / EXACT_BELOW
    return refine(estimate, error, lambda modulus: count(weight % modulus, modulus)[0], 2 * graph.edges + graph.nodes)


def _quickest_counter(graph: Graph, length: int) -> _Counter:
    """The choice rests on the graph alone, so that every machine gives the same result."""
    dense = dense_work(graph, length) + 30 * graph.edges
    if length == 2 or (length == 3 and (not graph.has_whole_counts or 3 * cycle_work(graph) < dense)):
        return functools.partial(_by_cycles, graph, length)
    walks: Callable[[F64, int], F64x2] = functools.partial(dense_walks, graph, length)
    if length > 3 and dense > 1e6 and (sparse := SparseWalks(graph, length)).work < dense:
        walks = sparse
        if sparse.work > 1e11:
            log.warning(f"this will take roughly {sparse.work / 3e10:,.0f} CPU-minutes; a shorter --length is quicker")
    return lambda weight, modulus: _avoiding_the_edge(graph, weight, walks(weight, modulus), modulus)


def _by_cycles(graph: Graph, length: int, weight: F64, modulus: int) -> tuple[F64, float]:
    squares = graph.node_sums(weight * weight).max()  # no two-step sum is larger
    bound = float(squares * (graph.node_sums(weight).max() if length == 3 else 1))
    is_exact = graph.has_whole_counts and (modulus > 0 or bound < EXACT_BELOW)
    paths = short_paths(graph, weight, length, modulus, not is_exact)
    return paths, 0 if max(squares, paths.max()) < EXACT_BELOW else bound


def _avoiding_the_edge(graph: Graph, weight: F64, walks: F64x2, modulus: int) -> tuple[F64, float]:
    """Take from all walks x to y those that use the edge, sorted by the step at which they last do.

    Such a walk is any walk to one end, the edge, and a walk from the other end to y that avoids it.
    """
    length, stride = len(walks) - 1, 1 if graph.side_a is None else 2
    between = {steps: walks[steps] for steps in range(1, length + 1, stride)}
    closed = {k + 1: reduced(graph.node_sums(weight * between[k]), modulus) for k in between if k < length - 1}
    at_x, at_y = ({0: 1.0} | {k: sums[end] for k, sums in closed.items()} for end in (graph.first, graph.second))
    from_x: dict[int, F64] = {}  # the walks that avoid the edge, from x and from y to y, by length
    from_y: dict[int, F64 | float] = {0: 1.0}

    def less_those_using(total: F64 | float, steps: int, to_x: dict, to_y: dict) -> F64:
        pairs: list[tuple[dict, dict]] = [(to_x, from_y), (to_y, from_x)]
        using = sum(head[k] * tail[steps - 1 - k] for head, tail in pairs for k in head if steps - 1 - k in tail)
        return reduced(total - weight * reduced(using, modulus), modulus)

    for steps in range(2, length + 1):
        if steps in between:
            from_x[steps] = less_those_using(between[steps], steps, at_x, between)
        if steps in at_y:
            from_y[steps] = less_those_using(at_y[steps], steps, between, at_y)
    largest = max(float(values.max()) for values in (*between.values(), *closed.values()))
    paths = from_x[length]
    if not graph.has_whole_counts:
        paths[paths < 1e-14 * between[length]] = 0  # what is left of an exact cancellation
    return paths, largest
