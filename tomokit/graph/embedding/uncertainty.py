"""How well a fitted model knows each site's position, and how likely each link is to be real."""

import numpy as np

from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.model import edge_squares
from tomokit.graph.embedding.relax import Relaxed
from tomokit.runtime.arrays import F64, F64x2


def expected_positions(links: Links, fit: Relaxed) -> F64x2:
    """A site whose links fit no one place is pushed out of the sample. The best guess is amid its partners."""
    positions, reach = fit.model.positions, fit.evaluation.reach
    lone = reach < 0.1 * links.neighbour_mean(reach)
    stranded = lone & (links.sum_at_ends(fit.model.shares(links).real) < 0.25 * links.totals)
    if not stranded.any():
        return positions
    return np.where(stranded[:, None], np.transpose([links.neighbour_mean(x.copy()) for x in positions.T]), positions)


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
    model, stray = fit.model, fit.evaluation.stray
    plain, real, pull = model.shares(links)
    if not fitted:
        return plain / model.backgrounds(links.first, links.second) - 1
    held, real_total = links.sum_at_ends(pull), links.sum_at_ends(real)
    variance, dims = _variances(links, fit, pull, held), model.positions.shape[1]
    coincidence = -np.log(min(float(np.mean(fit.evaluation.reach)), 1))
    widths = [(1.0, 1.0), (model.falloff.halo, model.falloff.width)][: 1 + bool(model.falloff.halo)]

    def odds(rows: slice) -> list[F64]:
        first, second = links.first[rows], links.second[rows]
        stretch, blur, located, anchored = (np.full(len(first), start) for start in (1.0, 0.0, 1.0, 1.0))
        for ends in (first, second):
            rest, support = np.maximum(held[ends] - pull[rows], 1e-9), real_total[ends] - real[rows]
            stretch += pull[rows] / rest
            blur += variance[ends] * np.minimum(held[ends] / rest, 1e6)
            # An end's other links may all be crosslinks too, unless several of them agree.
            others = (links.totals[ends] - links.weight[rows]) * np.exp(np.clip(support - 1, 0, 8) * coincidence)
            located *= 1 - stray / (stray + others * (1 - stray))
            anchored *= np.clip(2 * support, 0, 1)
        squares, rate = edge_squares(model.positions, first, second) * stretch**2, np.zeros(len(first))
        for height, width in widths:
            wider = width**2 + 2 * blur
            rate += height * (width**2 / wider) ** (dims / 2) * np.exp(-np.minimum(squares / wider, 200))
        return [located * anchored * rate / model.backgrounds(first, second) + (1 - located) * (1 - stray) / stray]

    return links.per_edge(odds, 1)[0]


def _variances(links: Links, fit: Relaxed, pull: F64, held: F64) -> F64:
    """A site is the mean of its partners, each half a squared spread away and itself uncertain."""
    anywhere = fit.model.positions.var(0).mean() + 0.5
    own = np.minimum(1 / (2 * held + 1 / anywhere), 0.5)
    partners = np.bincount(links.first, pull * own[links.second], links.nodes)
    partners += np.bincount(links.second, pull * own[links.first], links.nodes)
    return 1 / (held / (0.5 + partners / (held + 1e-300)) + 1 / anywhere)
