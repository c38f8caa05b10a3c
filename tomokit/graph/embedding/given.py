"""Fits the rest of the model to positions that are given, in any unit."""

from dataclasses import replace

import numpy as np

from tomokit.errors import DataError
from tomokit.graph.embedding.component import Component
from tomokit.graph.embedding.likelihood import spent_counts
from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.model import Model, edge_squares
from tomokit.graph.embedding.relax import Relaxed, relax, rough_model, rough_precision
from tomokit.graph.embedding.settings import activity_precision, independent_counts, longer_tail, with_crowding
from tomokit.runtime.arrays import F64x2

ROUNDS = 10
QUARTILE = {2: 0.29, 3: 0.61}  # the first quartile of a real edge's squared length


def fit_given(part: Component, positions: F64x2, *, fitted: bool) -> tuple[Links, Relaxed]:
    """The links reweighted, and the model. `fitted` says that the positions were fitted to these same links."""
    links, dims = part.links, positions.shape[1]
    squares = edge_squares(positions, links.first, links.second)
    if not squares.any():
        raise DataError("the coordinates put all linked nodes at one point")
    scale = np.sqrt(QUARTILE[dims] / np.quantile(squares[squares > 0], 0.25))
    model, precision = rough_model(links, (positions - positions.mean(0)) * scale), rough_precision(links)
    for turn in range(ROUNDS):
        fit = relax(
            links, model, precision, tolerance=1e-4, max_steps=15, move=False, spent=fitted * spent_counts(links)
        )
        model = fit.model
        if turn == 2:
            precision, model = activity_precision(links, fit), with_crowding(links, fit)
        if turn == 3:
            model = replace(model, falloff=longer_tail(links, fit) or model.falloff)
        if turn == 5:
            links = links.with_weight(independent_counts(links, part.count, fit, fitted=fitted))
        model = _rescaled(links, fit, model)
    return links, fit


def _rescaled(links: Links, fit: Relaxed, model: Model) -> Model:
    """A Newton step in the log of the scale."""
    slope = np.vdot(fit.evaluation.by_position, model.positions)
    stiffness = 4 * model.shares(links).pull @ edge_squares(model.positions, links.first, links.second)
    return replace(model, positions=model.positions * np.exp(np.clip(-slope / (stiffness + 1e-9), -0.5, 0.5)))
