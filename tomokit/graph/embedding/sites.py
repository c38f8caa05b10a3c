"""For each node, with its partners held still: in how many places is it, and where?

Each count of a node is taken to come from one of its sites, with a partner's site nearby, or to be a crosslink. Sites
are added while the Bayes factor outweighs the prior.
"""

import math
from typing import NamedTuple

import numpy as np

from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.relax import Relaxed
from tomokit.runtime.arrays import F32, F64, I32, I64, U8, F64x2, F64x3
from tomokit.runtime.kernels import inline, simd_kernel

MOST_SITES = 4
TABLE_SIZE = 1024
SEEDS = 24  # partners tried as the centre of a new site
LEAST_PARTNERS = 2.5  # that a site must explain: copies of one false product are no evidence
LEAST_GAP = 2.2  # root mean square edge lengths; nearer sites are one molecule whose spread is not quite Gaussian
LEAST_SHARE = 0.04  # of the first site's counts; a fainter one is the tail of a deep node
MISFIT = 0.3  # nats a count that a large site may gain from the model's own errors
PRIOR_COUNTS = 8.0  # the weight of the graph's share of crosslinks against a node's own

# The columns of a site while it is fitted, after its coordinates; then the sums for its next position.
SHARE, COUNT, SQUARES, PARTNERS, RARITY, PULL, MOMENT = range(3, 10)
# The columns of a partner's site, after its coordinates. WEIGHT is 0 at all but a partner's last.
ODDS, WEIGHT, UNEXPLAINED = 3, 4, 5


class Sites(NamedTuple):
    number: U8  # for each node
    places: F64x3  # by node and site: x, y, z, and the share of the node's real counts
    log_odds: F64  # the Bayes factor for two sites against one; NaN if the node has too few partners for two


def expect_sites() -> None:
    """On first use this file's kernel takes a third of the compiling, so it starts early."""
    _find.compile_ahead()


def find_sites(links: Links, owner: I32, sited: Links, fit: Relaxed, log_prior: float) -> Sites:
    """`links` joins nodes, and `sited` their present sites, of which `owner` gives the nodes in order.

    `log_prior` is the log odds of each further site; -inf only moves nodes.
    """
    model, found = fit.model, fit.evaluation
    falloff, dims = model.falloff, model.positions.shape[1]
    squares = np.linspace(0, 16 * falloff.width**2, TABLE_SIZE)
    core, halo = falloff.parts(squares)
    table = np.stack([core + halo, (core + halo / falloff.width**2) / (core + halo)], 1)
    table[-1, 0] = 0
    wide = found.in_halo / max(1 - found.stray, 1e-9)
    gap = LEAST_GAP**2 * dims / 2 * (1 + wide * (falloff.width**2 - 1))

    # A partner in a sparse place is a greater coincidence, but one that has strayed into a void is not.
    typical = sited.neighbour_mean(found.reach)
    reach = np.maximum(found.reach, 0.5 * np.maximum(typical, np.quantile(typical, 0.02))) + 1e-12
    activity = np.exp(model.log_activity)
    chance = activity * model.crowding
    chance *= np.concatenate([np.full(s.stop - s.start, activity[s].sum() / chance[s].sum()) for s in sited.sides])
    present = np.zeros((len(owner), 4))
    present[:, :dims], present[:, ODDS] = model.positions, activity / np.bincount(owner, chance)[owner] / reach
    bounds = np.searchsorted(owner, np.arange(links.nodes + 1))
    count, log_odds = np.empty(links.nodes, np.uint8), np.empty(links.nodes)
    places = np.empty((links.nodes, MOST_SITES if log_prior > -np.inf else 1, 4))
    constants: tuple = table, 1 / squares[1], max(found.stray, 0.005), gap, log_prior, dims

    def block(begin: int, end: int) -> None:
        partners = np.empty((MOST_SITES * np.diff(links.start[begin : end + 1]).max(), 6))
        arrays: tuple = partners, np.empty((3, MOST_SITES, MOMENT + 3)), count, places, log_odds
        _find(begin, end, *links.lists, bounds, present, *constants, *arrays)

    links.each_block(block)
    return Sites(count, places, log_odds)


@inline
def _square(first: F64x2, i: int, second: F64x2, j: int) -> float:
    return (first[i, 0] - second[j, 0]) ** 2 + (first[i, 1] - second[j, 1]) ** 2 + (first[i, 2] - second[j, 2]) ** 2


@inline
def _entry(partners: F64x2, k: int, sites: F64x2, site: int, per_square: float) -> np.uint32:
    return np.uint32(min(TABLE_SIZE - 1.0, _square(partners, k, sites, site) * per_square + 0.5))


@inline
def _fit(partners: F64x2, table: F64x2, per_square: float, stray: float, sites: F64x2, steps: int) -> float:
    """Fit `sites` by expectation-maximisation, and return the log likelihood over that of crosslinks alone."""
    background, score = stray, 0.0
    for site in range(len(sites)):
        sites[site, SHARE] = (1 - stray) / len(sites)
    for step in range(steps + 1):
        sites[:, COUNT:] = 0
        total, rate, lowest = PRIOR_COUNTS, background, 0
        for k in range(len(partners)):
            for site in range(len(sites)):
                rate += sites[site, SHARE] * table[_entry(partners, k, sites, site, per_square), 0] * partners[k, ODDS]
            weight = partners[k, WEIGHT]
            if weight == 0:
                continue
            for m in range(lowest, k + 1):
                for site in range(len(sites)):
                    entry = _entry(partners, m, sites, site, per_square)
                    part = sites[site, SHARE] * table[entry, 0] * partners[m, ODDS] / rate
                    pull = weight * part * table[entry, 1]
                    sites[site, COUNT] += weight * part
                    sites[site, SQUARES] += (weight * part) ** 2
                    sites[site, PARTNERS] += part
                    sites[site, RARITY] += part * partners[m, ODDS]
                    sites[site, PULL] += pull
                    for axis in range(3):
                        sites[site, MOMENT + axis] += pull * partners[m, axis]
                partners[m, UNEXPLAINED] = weight * min(1.0, 2 * background / rate)
            if step == steps:
                score += weight * math.log(rate)
            total, rate, lowest = total + weight, background, k + 1
        if step < steps:
            background = 1.0
            for site in range(len(sites)):
                for axis in range(3 if sites[site, PULL] > 1e-9 else 0):
                    sites[site, axis] = sites[site, MOMENT + axis] / sites[site, PULL]
                sites[site, SHARE] = (sites[site, COUNT] + PRIOR_COUNTS * (1 - stray) / len(sites)) / total
                background -= sites[site, SHARE]
    usual = stray * math.log(background / stray) + (1 - stray) * math.log((1 - background) / (1 - stray))
    return score + PRIOR_COUNTS * usual


@inline
def _seed(partners: F64x2, sites: F64x2, target: F64) -> int:
    """Put `target` at the partner around which most counts lie far from `sites`. Return how many partners are far."""
    far = 0
    for k in range(len(partners)):
        square = np.inf
        for site in range(len(sites)):
            square = min(square, _square(partners, k, sites, site))
        # A site between two places explains both a little, so distance counts as well as surprise.
        partners[k, UNEXPLAINED] = max(partners[k, UNEXPLAINED], 0.2) * (square / (square + 3)) ** 3 * (square > 1.5)
        far += square > 1.5
    most, stride, seen = 0.0, far // SEEDS + 1, 0
    for k in range(len(partners)):
        seen += partners[k, UNEXPLAINED] > 0
        if partners[k, UNEXPLAINED] > 0 and seen % stride == 0:
            mass = 0.0
            for m in range(len(partners)):
                mass += partners[m, UNEXPLAINED] * max(0.0, 1 - _square(partners, k, partners, m) / 5)
            if mass > most:
                most, target[0], target[1], target[2] = mass, partners[k, 0], partners[k, 1], partners[k, 2]
    return far


@inline
def _few_far(partners: F64x2, home: F64x2) -> bool:
    """Whether so few counts lie far from home that neither a move nor a second site could pay."""
    near = far = 0.0
    for k in range(len(partners)):
        is_far = _square(partners, k, home, 0) > 3
        near += partners[k, WEIGHT] * (not is_far)
        far += is_far
    return far < LEAST_PARTNERS and near > far


@inline
def _copy(source: F64x2, target: F64x2) -> None:
    for row in range(len(source)):
        for column in range(min(source.shape[1], target.shape[1])):
            target[row, column] = source[row, column]


@inline
def _price(sites: F64x2, gap: float, dims: int) -> float:
    """Minus the log of the share of the prior that the least site fits in; infinite if any site is implausible."""
    least = 0
    for site in range(len(sites)):
        least = site if sites[site, COUNT] < sites[least, COUNT] else least
        if sites[site, COUNT] < LEAST_SHARE * sites[0, COUNT] or sites[0, COUNT] < LEAST_SHARE * sites[site, COUNT]:
            return np.inf
        if min(sites[site, PARTNERS], sites[site, COUNT] ** 2 / sites[site, SQUARES]) < LEAST_PARTNERS:
            return np.inf
        for other in range(site):
            if _square(sites, site, sites, other) < gap:
                return np.inf
    held = sites[least, COUNT]
    return (
        math.log(sites[least, RARITY] / sites[least, PARTNERS]) + dims / 2 * math.log(held) + MISFIT * max(0, held - 5)
    )


@simd_kernel
def _find(
    begin: int,
    end: int,
    start: I64,
    neighbour: I32,
    weight: F32,
    bounds: I64,
    present: F64x2,
    table: F64x2,
    per_square: float,
    stray: float,
    gap: float,
    log_prior: float,
    dims: int,
    listed: F64x2,
    scratch: F64x3,
    count: U8,
    places: F64x3,
    log_odds: F64,
) -> None:
    best, trial, seed = scratch[0], scratch[1], scratch[2]
    for i in range(begin, end):
        size = 0
        for slot in range(start[i], start[i + 1]):
            for site in range(bounds[neighbour[slot]], bounds[neighbour[slot] + 1]):
                for column in range(4):
                    listed[size, column] = present[site, column]
                listed[size, WEIGHT] = 0
                size += 1
            listed[size - 1, WEIGHT] = weight[slot]
        partners, home = listed[:size], present[bounds[i] : bounds[i] + 1]
        testable = start[i + 1] - start[i] >= 2 * LEAST_PARTNERS
        count[i], log_odds[i] = 1, -np.inf if testable else np.nan
        _copy(home, places[i])
        places[i, 0, SHARE] = 1
        if _few_far(partners, home):
            continue
        _copy(home, best)
        score = _fit(partners, table, per_square, stray, best[:1], 2)
        far = _seed(partners, best[:1], seed[0])
        if not far:
            continue
        _copy(seed[:1], trial)
        moved = _fit(partners, table, per_square, stray, trial[:1], 2)
        if moved > score + 0.5 and _square(trial, 0, home, 0) > 1:
            _copy(trial[:1], places[i])
            places[i, 0, SHARE] = 1
        score = max(score, moved)
        for sites in range(2, places.shape[1] + 1):
            if far < LEAST_PARTNERS or not testable:
                break
            _copy(seed[:1], best[sites - 1 :])
            more = _fit(partners, table, per_square, stray, best[:sites], 4)
            odds = more - score - _price(best[:sites], gap, dims)
            if sites == 2:
                log_odds[i] = odds
            if not odds + log_prior > 0:
                break
            count[i], score = sites, more
            _copy(best[:sites], places[i])
            far = _seed(partners, best[:sites], seed[0])
