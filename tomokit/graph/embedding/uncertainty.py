"""How well a fitted model knows each site's position, and how likely each link is to be real."""

import numpy as np

from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.model import edge_squares
from tomokit.graph.embedding.relax import Relaxed
from tomokit.runtime.arrays import F64


def position_variances(links: Links, fit: Relaxed) -> F64:
    """Each site's variance along one axis, relative to the layout around it."""
    pull = fit.model.shares(links).pull
    return _variances(links, fit, pull, links.sum_at_ends(pull))


def real_probabilities(links: Links, fit: Relaxed, *, fitted: bool) -> F64:
    """Each link's probability of holding a real count."""
    return 1 - (1 / (1 + real_odds(links, fit, fitted=fitted))) ** np.maximum(links.weight, 1)


def real_odds(links: Links, fit: Relaxed, *, fitted: bool) -> F64:
    """Each pair's rate of real counts over its rate of crosslinks.

    If the positions were `fitted` to these links, each is judged by where the others alone would put its ends.
    """
    if not fitted:
        return fit.model.shares(links).rate / fit.model.backgrounds(links) - 1
    positions, falloff, stray = fit.model.positions, fit.model.falloff, fit.evaluation.stray
    dims, (_, real, pull) = positions.shape[1], fit.model.shares(links)
    held, real_total = links.sum_at_ends(pull), links.sum_at_ends(real)
    variance = _variances(links, fit, pull, held)
    background, chance = fit.model.backgrounds(links), float(np.mean(fit.evaluation.reach))
    stretch, blur, located, anchored = np.ones(len(pull)), np.zeros(len(pull)), np.ones(len(pull)), np.ones(len(pull))
    for ends in (links.first, links.second):
        rest, support = np.maximum(held[ends] - pull, 1e-9), real_total[ends] - real
        stretch += pull / rest
        blur += variance[ends] * np.minimum(held[ends] / rest, 1e6)
        # An end's other links may all be crosslinks too, unless several of them agree.
        agreement = np.clip(support - 1, 0, 8) * -np.log(min(chance, 1))
        located *= 1 - stray / (stray + (links.totals[ends] - links.weight) * (1 - stray) * np.exp(agreement))
        anchored *= np.clip(2 * support, 0, 1)
    squares = edge_squares(positions, links.first, links.second) * stretch**2
    rate = np.zeros(len(pull))
    for height, width in ((1.0, 1.0), (falloff.halo, falloff.width)):
        wider = width**2 + 2 * blur
        rate += height * (width**2 / wider) ** (dims / 2) * np.exp(-squares / wider)
    return located * anchored * rate / background + (1 - located) * (1 - stray) / stray


def _variances(links: Links, fit: Relaxed, pull: F64, held: F64) -> F64:
    """A site is the mean of its partners, each half a squared spread away and itself uncertain."""
    anywhere = fit.model.positions.var(0).mean() + 0.5
    own = 1 / (2 * held + 1 / anywhere)
    partners = links.with_weight(pull).neighbour_mean(np.minimum(own, 0.5))
    return 1 / (held / (0.5 + partners) + 1 / anywhere)
