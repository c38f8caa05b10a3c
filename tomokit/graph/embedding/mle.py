"""The default model, fitted: activities, a background of crosslinks, the falloff's shape and fused nodes."""

from dataclasses import dataclass, replace

import numpy as np

from tomokit.graph.embedding.component import Component
from tomokit.graph.embedding.division import Division, divide
from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.relax import Relaxed, relax
from tomokit.graph.embedding.search import Found, search_again
from tomokit.graph.embedding.settings import activity_precision, independent_counts, longer_tail, with_crowding
from tomokit.graph.embedding.starts import settle
from tomokit.runtime.arrays import F64

TOLERANCE = 1e-5  # nats per node and step
MOST_STEPS = 600
MANY_FUSED = 0.005, 0.04  # shares of the nodes that can twist a thin shape, and fold a solid one


@dataclass(frozen=True)
class Fit(Component):
    relaxed: Relaxed
    p_fused: F64  # for each site, that of its node; NaN if it has too few partners to tell


def refine(found: Found, rng: np.random.Generator, *, untwist: bool = True) -> Fit:
    """From a rough optimum, choose the falloff, split the fused nodes, undo the twists and converge."""
    part, whole = found.part, found.part.links
    if whole.weight is not part.count:  # the search's weights came from its first and worst layout
        whole = whole.with_weight(independent_counts(whole, part.count, found.fit))
    sites = divide(whole, Division.none(whole, _with_falloff(whole, found.fit)))
    # Which place each fused node took weighs more than a twist does, so layouts compare only once those are split.
    many = MANY_FUSED[found.solid] * whole.nodes
    if untwist and (not found.confirmed or sites.links.nodes - whole.nodes > many):
        positions = search_again(sites.links, sites.fit.model.positions, rng)
        if positions is not None:
            sites = divide(whole, replace(sites, fit=_with_falloff(sites.links, settle(sites.links, positions))))
    links, fit = sites.links, sites.fit
    for tolerance, steps in ((1e-4, 20), (TOLERANCE, MOST_STEPS)):
        precision, model = activity_precision(links, fit), with_crowding(links, fit)
        links = links.with_weight(independent_counts(links, part.count, fit))
        fit = relax(links, model, precision, tolerance=tolerance, max_steps=steps)
    return Fit(links, part.node[sites.owner], part.edge, part.count, fit, sites.p_fused[sites.owner])


def _with_falloff(links: Links, rough: Relaxed) -> Relaxed:
    precision = activity_precision(links, rough)
    fit = relax(links, with_crowding(links, rough), precision, tolerance=1e-4, max_steps=60)
    if (falloff := longer_tail(links, fit)) is None:
        return fit
    return relax(links, replace(fit.model, falloff=falloff), precision, tolerance=1e-4, max_steps=60)
