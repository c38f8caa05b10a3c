"""Turns a graph into coordinates."""

import logging
from typing import Literal

import numpy as np
import polars as pl

from tomokit.graph.embedding.smle import smle_positions, spectral_positions
from tomokit.graph.embedding.uncertainty import expected_positions, position_variances
from tomokit.graph.fitting import fit_graph, largest_part
from tomokit.graph.fusions import split_by_fit
from tomokit.graph.values import Graph, Layout
from tomokit.runtime.arrays import F64x2
from tomokit.runtime.threads import serial_blas

log = logging.getLogger(__name__)
Method = Literal["mle", "smle", "spectral"]


@serial_blas()
def embed(graph: Graph, *, dims: int = 2, method: Method = "mle", seed: int = 0, force: bool = False) -> Layout:
    """Positions for the nodes of the largest component, in units of the spread.

    `mle` takes uncleaned graphs, places the parts of a fused node as `ID~1` and `ID~2`, and adds the column `error`.
    It raises NotSpatialError for a graph with no sign of space, unless `force`. The other methods need clean graphs.
    """
    if method == "mle":
        return _likeliest_layout(graph, dims, seed, force)
    part = largest_part(graph, dims)
    solve = {"smle": smle_positions, "spectral": spectral_positions}[method]
    positions, residual = solve(part.links, dims, np.random.default_rng(seed))
    if residual is not None:
        log.warning(f"did not converge: the residual is {residual:.1e}")
    return Layout(graph.names.gather(part.node), part.links.side_a, _upright(positions))


def _likeliest_layout(graph: Graph, dims: int, seed: int, force: bool) -> Layout:
    fit = fit_graph(graph, dims=dims, seed=seed, force=force)
    split = split_by_fit(graph, fit).graph
    site = np.full(split.nodes, -1)
    for ends, sites in zip((split.first, split.second), fit.edge_sites(graph), strict=True):
        site[ends[fit.edge]] = sites
    placed = np.flatnonzero(site >= 0)
    error = np.sqrt(position_variances(fit.links, fit.relaxed))[site[placed]]
    side_a = None if split.side_a is None else int(np.searchsorted(placed, split.side_a))
    positions = _upright(expected_positions(fit.links, fit.relaxed)[site[placed]])
    return Layout(split.names.gather(placed), side_a, positions, pl.DataFrame({"error": error}))


def _upright(positions: F64x2) -> F64x2:
    """Centre the layout and turn its longest axis to x, so that reruns look alike."""
    centred = positions - positions.mean(0)
    turned = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    return turned * np.where((turned * turned * turned).sum(0) < 0, -1, 1)
