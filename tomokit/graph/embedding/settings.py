"""The model's settings that descent does not fit. Each is estimated from a relaxed model, between descents."""

from dataclasses import replace

import numpy as np

from tomokit.graph.embedding.likelihood import evaluate
from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.model import LEVEL_STEP, LEVELS, Falloff, Model, edge_squares
from tomokit.graph.embedding.relax import Relaxed
from tomokit.graph.embedding.uncertainty import real_odds
from tomokit.runtime.arrays import F64, I64

LEAST_UNEVENNESS = 0.05
LEAST_TAIL_GAIN = 3.0  # nats; the score test understates the gain several times over
LEAST_DISPERSION = 0.1
MOST_SAMPLED = 50_000


def activity_precision(links: Links, fit: Relaxed) -> F64:
    """One over the variance of the log activities on each side, less what counting noise explains."""
    expected = np.maximum(fit.evaluation.by_log_activity + links.totals, 1e-3)
    unshrunk = fit.model.log_activity + (links.totals - expected) / expected
    precision = np.empty(links.nodes)
    for side in links.sides:
        squares, noise, variance = unshrunk[side] ** 2, 1 / expected[side], 1.0
        for _ in range(8):
            trust = 1 / (variance + noise) ** 2
            variance = max(LEAST_UNEVENNESS**2, trust @ (squares - noise) / trust.sum())
        precision[side] = 1 / variance
    return precision


def independent_counts(links: Links, counts: F64, fit: Relaxed, *, fitted: bool = True) -> F64:
    """How many separate reactions each count stands for, if pairs repeat more often than chance allows.

    Counts are taken as negative binomial: Poisson reactions, each seen a logarithmic number of times.
    """
    if counts.max() <= 1:
        return counts
    model = fit.model
    odds = real_odds(links, fit, fitted=fitted)  # a link that has pulled its ends together explains its own count
    scale = fit.evaluation.amplitude * counts.sum() / links.weight.sum()

    def means(chosen: I64) -> F64:
        first, second = links.first[chosen], links.second[chosen]
        rate = model.backgrounds(first, second) * (1 + odds[chosen])
        return scale * rate * np.exp(model.log_activity[first] + model.log_activity[second])

    near = np.flatnonzero(odds > 1)  # the far edges of a fused node repeat for another reason
    near = near[:: len(near) // MOST_SAMPLED + 1]
    dispersion = _dispersion(means(near), counts[near])
    if not dispersion:
        return counts
    weight, repeated = counts.copy(), np.flatnonzero(counts > 1)
    shape = means(repeated) / dispersion
    weight[repeated] = 1 + shape * np.log1p((counts[repeated] - 1) / (shape + 0.5))
    return weight


def _dispersion(means: F64, counts: F64) -> float:
    """The excess of variance over mean at which edges of these means would count one as often as they do.

    Their variance is only a bound, because it also holds every flaw of the layout.
    """

    def expected(dispersion: float) -> float:
        log_zero = -means / dispersion * np.log1p(dispersion)
        return float(np.sum(means * np.exp(log_zero) / -np.expm1(log_zero)) / (1 + dispersion))

    singles = np.count_nonzero(counts < 1.5)
    low, high = LEAST_DISPERSION, 2 * (np.square(counts - means).sum() / (means.sum() + 1e-9) - 1)
    if high <= low or singles >= expected(low) - 2 * np.sqrt(expected(low)):
        return 0.0
    while high > 1.05 * low:
        middle = np.sqrt(low * high)
        low, high = (middle, high) if expected(middle) > singles else (low, middle)
    return low


def with_crowding(links: Links, fit: Relaxed) -> Model:
    """The model with crosslinks growing with the density of partners, by the power from 0 to 1 that fits best."""
    model, activity = fit.model, np.exp(fit.model.log_activity)
    strays = links.sum_at_ends(links.weight - model.shares(links).real) + 1e-6 * links.totals
    density = np.log(links.neighbour_mean(fit.evaluation.reach) + 1e-300)
    density -= np.quantile(density, 0.98)

    def levelled(power: float) -> Model:
        level = np.clip(np.rint(power * density / LEVEL_STEP), 1 - LEVELS, 0)
        return replace(model, level=(level - level.min()).astype(np.uint8))

    def score(trial: Model) -> float:
        mass = activity * trial.crowding
        return sum(strays[side] @ np.log(mass[side] / mass[side].sum()) for side in links.sides)

    def pairs(trial: Model) -> float:
        mass = activity * trial.crowding
        return float(mass @ links.partner_sum(mass))

    best = max((levelled(power) for power in (0.0, 0.5, 1.0)), key=score)
    background = model.falloff.background * pairs(model) / pairs(best)
    return replace(best, falloff=model.falloff._replace(background=background))


def longer_tail(links: Links, fit: Relaxed) -> Falloff | None:
    """A falloff with a halo, if the edges of two to four spreads are too many for a Gaussian and a background."""
    model, best, choice = fit.model, LEAST_TAIL_GAIN, None
    squares, rate = edge_squares(model.positions, links.first, links.second), model.shares(links).rate
    for width in (2.0, 3.5):
        falloff = Falloff(model.falloff.background, 1e-6, width)
        slope = evaluate(links, replace(model, falloff=falloff)).by_falloff[1] / falloff.halo
        halo = np.exp(-np.minimum(squares / width**2, 200))
        information = links.weight @ (halo / (rate + 1e-3 * halo)) ** 2
        if slope < 0 and (gain := slope**2 / (2 * information)) > best:
            best, choice = gain, falloff._replace(halo=min(0.1, -slope / information))
    return choice
