"""Splits the nodes whose partners lie in several places."""

import logging

import numpy as np
import polars as pl

from tomokit.graph.embedding.mle import Fit
from tomokit.graph.fitting import NotSpatialError, fit_graph
from tomokit.graph.splitting import Split, apply_split
from tomokit.graph.values import Graph
from tomokit.runtime.threads import serial_blas

log = logging.getLogger(__name__)
STATUS = ("not_placed", "few_neighbours", "scored")


@serial_blas()
def split_fused(graph: Graph, *, dims: int = 2, seed: int = 0) -> Split:
    """Lay the graph out, and split each node that two or three sites explain better than one. Every count is kept.

    The report's score is the probability that the node is fused.
    """
    try:
        return split_by_fit(graph, fit_graph(graph, dims=dims, seed=seed))
    except NotSpatialError as error:
        log.warning(f"{error}; no node is split")
        return split_by_fit(graph, None)


def split_by_fit(graph: Graph, fit: Fit | None) -> Split:
    parts = np.zeros((2, graph.edges), np.uint8)
    score, status = np.full(graph.nodes, np.nan), np.zeros(graph.nodes, np.uint8)
    if fit is not None:
        np.fmax.at(score, fit.node, fit.p_fused)
        status[fit.node] = 2 - np.isnan(score[fit.node])
        fused = np.bincount(fit.node, minlength=graph.nodes) > 1
        begins = np.flatnonzero(np.diff(fit.node, prepend=-1))  # a node's sites are side by side
        number = np.arange(len(fit.node)) + 1 - np.repeat(begins, np.diff(begins, append=len(fit.node)))
        for part, ends, sites in zip(parts, (graph.first, graph.second), fit.edge_sites(graph), strict=True):
            part[:] = fused[ends]  # an edge that was not fitted goes to the first part
            part[fit.edge] *= number[sites].astype(np.uint8)
    return apply_split(graph, parts[0], parts[1], score=score, status=pl.Series(STATUS).gather(status))
