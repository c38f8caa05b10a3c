"""Scores each edge by the probability that it is no spurious crosslink."""

import logging

import numpy as np

from tomokit.errors import DataError
from tomokit.graph.embedding.component import Component
from tomokit.graph.embedding.division import choose_sites
from tomokit.graph.embedding.given import fit_given
from tomokit.graph.embedding.uncertainty import real_probabilities
from tomokit.graph.fitting import NotSpatialError, fit_graph, report_model
from tomokit.graph.values import Graph, Layout, match_nodes
from tomokit.groups import Groups
from tomokit.runtime.arrays import F64, I32, I64
from tomokit.runtime.threads import serial_blas

log = logging.getLogger(__name__)
UNFITTED_PRIOR = 0.9


@serial_blas()
def score_edges(graph: Graph, layout: Layout | None = None, *, dims: int = 2, seed: int = 0) -> F64:
    """Each edge's `p_real`, in the graph's own layout or in a given one of any scale.

    An edge that cannot be judged gets the fitted share of real counts, or 0.9 if no model could be fitted.
    """
    try:
        edge, judged, stray = _in_own_layout(graph, dims, seed) if layout is None else _in_layout(graph, layout)
    except NotSpatialError as error:
        log.warning(f"{error}; every edge gets p_real {UNFITTED_PRIOR}")
        return np.full(graph.edges, UNFITTED_PRIOR)
    scores = np.full(graph.edges, max(0.5, 1 - stray))
    scores[edge] = judged
    if len(edge) < graph.edges:
        log.info(f"{graph.edges - len(edge):,} edges cannot be judged and get the prior")
    log.info(f"{np.count_nonzero(scores < 0.5):,} of {graph.edges:,} edges have p_real below 0.5")
    return scores


def with_p_real(layouts: Groups[Layout] | None, key: str, graph: Graph, *, dims: int, seed: int) -> Graph:
    """One group's graph with the column `p_real`, judged in that group's layout if there is one."""
    layout = None if layouts is None else layouts.items.get(key) if layouts.column else layouts.only
    return graph.with_column("p_real", score_edges(graph, layout, dims=dims, seed=seed))


def _in_own_layout(graph: Graph, dims: int, seed: int) -> tuple[I32, F64, float]:
    """The edges that can be judged, their probabilities, and the share of crosslinks."""
    fit = fit_graph(graph, dims=dims, seed=seed)
    return fit.edge, real_probabilities(fit.links, fit.relaxed, fitted=True), fit.relaxed.evaluation.stray


def _in_layout(graph: Graph, layout: Layout) -> tuple[I32, F64, float]:
    node, row = _places(graph, layout)
    bounds = np.searchsorted(node, np.arange(graph.nodes + 1))
    placed = np.diff(bounds) > 0
    edge = np.flatnonzero(placed[graph.first] & placed[graph.second]).astype(np.int32)
    if graph.edges and not len(edge):
        raise DataError("no edge has both ends among the coordinates; give the coordinates of these same nodes")
    first, second, positions = graph.first[edge], graph.second[edge], layout.positions[row]
    choose_sites(bounds, positions, np.zeros(len(row)), first, second)
    side_a = None if graph.side_a is None else int(bounds[graph.side_a])
    part = Component.linked(Graph(layout.names.gather(row), side_a, first, second, graph.count[edge]))
    if not len(part.edge):
        raise NotSpatialError("the graph has no edge between two nodes")
    fitted = "error" in layout.columns  # embed wrote it, from these edges
    links, fit = fit_given(part, positions[part.node], fitted=fitted)
    report_model(fit)
    return edge[part.edge], real_probabilities(links, fit, fitted=fitted), fit.evaluation.stray


def _places(graph: Graph, layout: Layout) -> tuple[I64, I64]:
    """Pairs of a node and a row of the layout, by node. A node that the layout has split has several rows."""
    own, owner = match_nodes(graph, layout, unsplit=True), match_nodes(layout, graph, unsplit=True)
    parts = np.flatnonzero((owner >= 0) & (own[owner] < 0))
    node, row = np.append(np.flatnonzero(own >= 0), owner[parts]), np.append(own[own >= 0], parts)
    order = np.argsort(node, kind="stable")
    return node[order], row[order]
