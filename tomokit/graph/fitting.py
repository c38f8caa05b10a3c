"""Fits the default model to a graph, for the layout, the edges' scores and the fused nodes alike."""

import logging

import numpy as np

from tomokit.errors import DataError
from tomokit.graph.embedding.component import Component
from tomokit.graph.embedding.evidence import weigh_evidence
from tomokit.graph.embedding.mle import TOLERANCE, Fit, refine
from tomokit.graph.embedding.relax import Relaxed
from tomokit.graph.embedding.search import search
from tomokit.graph.embedding.sites import expect_sites
from tomokit.graph.values import Graph

log = logging.getLogger(__name__)


class NotSpatialError(DataError):
    """The edges show no more order than random ones would."""


def largest_part(graph: Graph, dims: int) -> Component:
    if dims not in (2, 3):
        raise ValueError("dims must be 2 or 3")
    part = Component.largest(graph)
    if not len(part.edge):
        raise NotSpatialError("the graph has no edge between two nodes, so there is nothing to lay out")
    if part.links.nodes < graph.nodes:
        log.info(f"{graph.nodes - part.links.nodes:,} nodes lie outside the largest component and are not placed")
    return part


def fit_graph(graph: Graph, *, dims: int, seed: int, force: bool = False) -> Fit:
    """Raises NotSpatialError, unless `force`, if the rest of the graph cannot predict held-out edges."""
    part, rng = largest_part(graph, dims), np.random.default_rng(seed)
    expect_sites()
    evidence = weigh_evidence(part.links, rng)
    if not evidence.spatial:
        cause = (
            f"the graph is too sparse or not spatial: its largest component has {part.links.nodes:,} nodes and "
            f"{len(part.edge):,} edges, and held-out edges look shorter than random pairs {evidence.auc:.0%} of the "
            "time, which chance explains"
        )
        if not force:
            raise NotSpatialError(cause)
        log.warning(f"{cause}; the layout means little")
    fit = refine(search(part, evidence, dims, rng), rng)
    report_model(fit.relaxed)
    if fit.relaxed.residual > TOLERANCE:
        log.warning(f"did not converge: each step still gained {fit.relaxed.residual:.1e} nats a node")
    return fit


def report_model(fit: Relaxed) -> None:
    stray, halo = fit.evaluation.stray, fit.evaluation.in_halo
    tail = f", and {halo:.0%} fall in a halo {fit.model.falloff.width:.1f} spreads wide" if halo else ""
    log.info(f"fitted the model: {stray:.1%} of the counts are crosslinks{tail}")
