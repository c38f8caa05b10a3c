"""Descends from a model to the nearest optimum of the likelihood, with the activities shrunk together."""

from dataclasses import dataclass, replace

import numpy as np

from tomokit.graph.embedding.lbfgs import minimise
from tomokit.graph.embedding.likelihood import Evaluation, evaluate, spent_counts
from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.model import Falloff, Model, guess_log_activity
from tomokit.graph.embedding.stiffness import smooth_response
from tomokit.runtime.arrays import F64, F64x2

LOG_LOW, LOG_HIGH = np.log([1e-11, 1e-6, 1.5]), np.log([10.0, 1.0, 6.0])  # the falloff's bounds


@dataclass(frozen=True)
class Relaxed:
    model: Model
    evaluation: Evaluation
    loss: float  # with the activities' prior
    residual: float  # the last gain, in nats per node and step


def rough_model(links: Links, positions: F64x2) -> Model:
    """A model to descend from, in which about a tenth of the counts are crosslinks."""
    background = 0.1 * min(1, np.pi ** (positions.shape[1] / 2) / np.prod(3.5 * positions.std(0) + 1))
    return Model.plain(positions, guess_log_activity(links, 0.5), background)


def rough_precision(links: Links) -> F64:
    return np.full(links.nodes, 6.0)


def relax(
    links: Links,
    model: Model,
    precision: F64,
    *,
    tolerance: float,
    max_steps: int,
    move: bool = True,
    spent: float | None = None,
) -> Relaxed:
    """Fit the activities, the falloff's non-zero parts and, if `move`, the positions.

    `precision` is that of each node's log activity in the prior; `tolerance` is in nats per node and step.
    """
    nodes, dims = model.positions.shape
    split, spent = nodes * dims, spent_counts(links) if spent is None else spent
    free = np.array([model.falloff.background, model.falloff.halo, model.falloff.halo]) > 0
    low, span = LOG_LOW[free], (LOG_HIGH - LOG_LOW)[free]
    share = np.clip((np.log(np.array(model.falloff)[free]) - low) / span, 0.02, 0.98)

    def unpack(point: F64) -> tuple[Model, F64]:
        """The falloff's fields are logistic functions of the point, which keeps them within bounds."""
        share = (1 + np.tanh(point[split + nodes :] / 2)) / 2
        falloff = np.array(model.falloff)
        falloff[free] = np.exp(low + span * share)
        positions, log_activity = point[:split].reshape(nodes, dims), point[split : split + nodes]
        unpacked = replace(model, positions=positions, log_activity=log_activity, falloff=Falloff(*falloff))
        return unpacked, span * share * (1 - share)

    def objective(point: F64) -> tuple[float, F64]:
        trial, chain = unpack(point)
        found, shrink = evaluate(links, trial, spent=spent), precision * trial.log_activity
        gradient = [found.by_position.ravel(), found.by_log_activity + shrink, found.by_falloff[free] * chain]
        return found.loss + float(shrink @ trial.log_activity) / 2, np.concatenate(gradient)

    _, real, pull = model.shares(links)
    respond = smooth_response(links, model.positions, pull) if move else np.zeros_like
    total = links.weight.sum()
    wide = (real - pull).sum() / (1 - model.falloff.width**-2) if model.falloff.halo else 0.0
    information = np.array([total - real.sum(), wide, 4 * dims * wide]) + 1e-3 * total + 1
    diagonal = np.concatenate(
        [
            np.repeat(move / (links.sum_at_ends(pull) + links.totals + 1), dims),
            1 / (links.totals + precision),
            1 / (information[free] * (span / 4) ** 2),
        ]
    )
    del _, real, pull

    def precondition(gradient: F64) -> F64:
        eased = diagonal * gradient
        eased[:split] += respond(gradient[:split].reshape(nodes, dims)).ravel()
        return eased

    point = np.concatenate([model.positions.ravel(), model.log_activity, np.log(share / (1 - share))])
    best = minimise(objective, point, precondition, tolerance=tolerance * nodes, max_steps=max_steps)
    model = unpack(best.point)[0]
    return Relaxed(model, evaluate(links, model, spent=spent), best.loss, best.residual / nodes)
