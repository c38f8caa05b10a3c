"""Divides the fused nodes into sites, in rounds: each round's sites clarify their partners' in the next."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.model import Model, squared_distance
from tomokit.graph.embedding.relax import Relaxed, relax
from tomokit.graph.embedding.settings import activity_precision
from tomokit.graph.embedding.sites import LEAST_PARTNERS, MOST_SITES, SHARE, Sites, find_sites
from tomokit.runtime.arrays import F64, I32, I64, F64x2
from tomokit.runtime.kernels import kernel

MOST_ROUNDS = 4
FIRST_FUSED_SHARE = 0.01
ALIKE = 5  # other nodes split between the same two places, which mark a tear
COINCIDENCE = 0.3  # if chance would give fewer than this
LEAD = 3.0
DENSITY_NEIGHBOURS, DENSITY_SAMPLE = 24, 4000


@dataclass(frozen=True)
class Division:
    owner: I32  # each site's node, in order
    links: Links  # between sites, in the order of those between nodes
    fit: Relaxed
    p_fused: F64  # for each node; NaN if it has too few partners to tell

    @classmethod
    def none(cls, links: Links, fit: Relaxed) -> "Division":
        return cls(np.arange(links.nodes, dtype=np.int32), links, fit, np.full(links.nodes, np.nan))


def divide(whole: Links, present: Division) -> Division:
    """`whole` joins the nodes."""
    share = FIRST_FUSED_SHARE
    precision = np.empty(whole.nodes)
    precision[present.owner] = activity_precision(present.links, present.fit)
    for _ in range(MOST_ROUNDS):
        sites = find_sites(whole, present.owner, present.links, present.fit, np.log(share / (1 - share)))
        torn = _across_tears(sites, present.fit.model.positions)
        sites.number[torn], sites.log_odds[torn] = 1, -np.inf
        share, p_fused = _fused_probability(sites.log_odds)
        changed = np.count_nonzero(sites.number != np.bincount(present.owner))
        if not changed:
            return replace(present, p_fused=p_fused)
        owner, links, model = _apply(whole, present.owner, present.fit.model, sites)
        present = Division(owner, links, relax(links, model, precision[owner], tolerance=3e-4, max_steps=20), p_fused)
        if changed < 0.02 * np.count_nonzero(sites.number > 1):
            break
    return present


def _across_tears(sites: Sites, positions: F64x2) -> I64:
    """The nodes that are split between the same two places as too many others. The layout is at fault there."""
    split, dims = np.flatnonzero(sites.number > 1), positions.shape[1]
    if len(split) <= ALIKE or len(positions) < DENSITY_NEIGHBOURS:
        return split[:0]
    from scipy.spatial import KDTree

    one, other = sites.places[split, 0, :dims], sites.places[split, 1, :dims]
    pairs = np.block([[one, other], [other, one]])
    distance, alike = KDTree(pairs).query(pairs[: len(split)], ALIKE + 1)
    # The deep partners of a fused node are all drawn to its other place, but far less than it is.
    odds = sites.log_odds[split]
    leading = odds > LEAD * np.median(odds[alike % len(split)], 1)
    sample = KDTree(positions[:: len(positions) // DENSITY_SAMPLE + 1])
    usual = np.prod([sample.query(places, [DENSITY_NEIGHBOURS])[0][:, 0] for places in (one, other)], 0)
    balls = math.gamma(dims / 2 + 1) ** 2 / math.gamma(dims + 1)  # a ball of pairs, over two balls of places
    chance = len(pairs) * (DENSITY_NEIGHBOURS / sample.n) ** 2 * balls * distance[:, -1] ** (2 * dims)
    return split[(chance < COINCIDENCE * usual**dims) & ~leading]


def _fused_probability(log_odds: F64) -> tuple[float, F64]:
    """The share of fused nodes, fitted from all of them, and each node's probability of being one."""
    odds, share = np.exp(np.clip(log_odds, -50, 50)), FIRST_FUSED_SHARE
    known = odds[~np.isnan(odds)]
    for _ in range(10):
        share = np.clip((np.sum(share * known / (share * known + 1 - share)) + 0.1) / (len(known) + 10), 1e-4, 0.2)
    return share, share * odds / (share * odds + 1 - share)


def _apply(links: Links, before: I32, model: Model, sites: Sites) -> tuple[I32, Links, Model]:
    """The new sites' nodes, links and model. `before` gives the nodes of the sites of `model`."""
    owner, rank = np.nonzero(np.arange(MOST_SITES) < sites.number[:, None])
    places = sites.places[owner, rank]
    while True:
        bounds = np.searchsorted(owner, np.arange(links.nodes + 1))
        positions = np.ascontiguousarray(places[:, : model.positions.shape[1]])
        share = places[:, SHARE] / np.bincount(owner, places[:, SHARE])[owner]
        first, second = links.first.copy(), links.second.copy()
        choose_sites(bounds, positions, np.log(share), first, second)
        # Two nodes may each have gained a site to explain the same links.
        degree = np.bincount(first, minlength=len(owner)) + np.bincount(second, minlength=len(owner))
        kept = (degree >= LEAST_PARTNERS) | (degree == np.maximum.reduceat(degree, bounds[:-1])[owner])
        if kept.all():
            break
        owner, places = owner[kept], places[kept]
    log_activity = np.log(np.bincount(before, np.exp(model.log_activity))[owner] * share)
    side_a = None if links.side_a is None else int(bounds[links.side_a])
    level = model.level[np.searchsorted(before, owner)]
    divided = Links.of(len(owner), side_a, first, second, links.weight)
    return owner.astype(np.int32), divided, Model(positions, log_activity, model.falloff, level)


@kernel
def choose_sites(bounds: I64, positions: F64x2, log_share: F64, first: I32, second: I32) -> None:
    """Turn each link's nodes into their likeliest pair of sites."""
    for e in range(len(first)):
        one, other, best = first[e], second[e], -np.inf
        for i in range(bounds[one], bounds[one + 1]):
            for j in range(bounds[other], bounds[other + 1]):
                score = log_share[i] + log_share[j] - squared_distance(positions, i, positions, j)
                if score > best:
                    first[e], second[e], best = i, j, score
