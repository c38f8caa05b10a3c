"""Descent without a background. Every link then pulls, however long, so a poor start is drawn together and not torn."""

from dataclasses import replace

import numpy as np

from tomokit.graph.embedding.lbfgs import minimise
from tomokit.graph.embedding.likelihood import SLACK, evaluate, spent_counts
from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.model import Model, edge_squares
from tomokit.graph.embedding.stiffness import smooth_response
from tomokit.runtime.arrays import F64, F64x2, Flags

REPULSIONS = (0.15, 0.3, 0.6)  # shares of the full one
STAGE_STEPS = 25


def tighten(links: Links, model: Model, moving: Flags, steps: int, repulsion: float = 1.0) -> F64x2:
    """The positions after some steps in which only the `moving` nodes move."""
    shape, spent = model.positions.shape, max(spent_counts(links), (1 - repulsion) * links.weight.sum())
    diagonal, respond = np.repeat(moving / (2 * links.totals + 1), shape[1]), None
    if repulsion == 1 and moving.all():
        slackness = np.maximum(1, edge_squares(model.positions, links.first, links.second) / SLACK)
        respond = smooth_response(links, model.positions, links.weight / np.sqrt(slackness))

    def objective(point: F64) -> tuple[float, F64]:
        found = evaluate(links, replace(model, positions=point.reshape(shape)), spent=spent, tethered=True)
        return found.loss, found.by_position.ravel()

    def precondition(gradient: F64) -> F64:
        return diagonal * gradient + (respond(gradient.reshape(shape)).ravel() if respond else 0)

    best = minimise(objective, model.positions.ravel(), precondition, tolerance=1e-3 * links.nodes, max_steps=steps)
    return best.point.reshape(shape)


def anneal(links: Links, positions: F64x2) -> F64x2:
    """Let the repulsion in by stages. While it is weak, parts of the layout can pass through each other."""
    model = Model.plain(positions, np.log(links.totals / links.totals.mean() + 1e-9))
    for repulsion in REPULSIONS:
        model = replace(model, positions=tighten(links, model, np.ones(links.nodes, np.bool_), STAGE_STEPS, repulsion))
    return model.positions
