"""Joins the best parts of several layouts of one graph.

A twist or a fold is a flaw in one place; on either side the layout is sound, up to a reflection. Layouts from different
starts have their flaws in different places, so each neighbourhood can be copied from the one that fits best there.
"""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.relax import Relaxed
from tomokit.graph.embedding.sketch import Sketch
from tomokit.runtime.arrays import F64, F64x2

MOST_ANCHORS = 200


def splice(links: Links, sketch: Sketch, fits: Sequence[Relaxed]) -> F64x2:
    """Place the clusters outwards from one, each turned to match the nodes already placed around it."""
    clusters = sketch.near.shape[0]
    step = sketch.steps.astype(float)
    trusted = links.with_weight(links.weight * sketch.plausible(links))
    losses = np.stack([np.bincount(sketch.labels, _node_losses(trusted, fit), clusters) for fit in fits], 1)
    losses = step @ (step @ (losses - losses.mean(1, keepdims=True)))
    members = sp.csr_array((np.ones(links.nodes), (sketch.labels, np.arange(links.nodes))))
    around = sp.csr_array(step @ step)
    positions, placed = fits[0].model.positions.copy(), np.zeros(clusters, np.bool_)
    for cluster in np.argsort(sketch.distances_from(int(np.diff(step.indptr).argmax())), kind="stable"):
        template, own = fits[losses[cluster].argmin()].model.positions, _row(members, cluster)
        near = [_row(members, other) for other in _row(around, cluster) if placed[other]]
        positions[own], placed[cluster] = template[own], True
        if near:
            anchors = np.concatenate(near)
            anchors = anchors[:: len(anchors) // MOST_ANCHORS + 1]
            positions[own] = moved_onto(template[anchors], positions[anchors], template[own])
    return positions


def moved_onto(source: F64x2, target: F64x2, points: F64x2) -> F64x2:
    """`points` under the rigid motion, perhaps a reflection, that takes most of `source` to `target`."""
    weight = 1 / (4 + _squares(source - np.median(source, 0)) + _squares(target - np.median(target, 0))) ** 2
    for _ in range(3):
        origin, goal = (weight @ each / weight.sum() for each in (source, target))
        left, _, right = np.linalg.svd((source - origin).T @ ((target - goal) * weight[:, None]))
        misfit = _squares((source - origin) @ left @ right + goal - target)
        weight = 1 / (2 * np.median(misfit) + 1e-6 + misfit) ** 2
    return (points - origin) @ left @ right + goal


def _squares(vectors: F64x2) -> F64:
    return np.einsum("ij,ij->i", vectors, vectors)


def _row(matrix: sp.csr_array, row: int) -> np.ndarray:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def _node_losses(links: Links, fit: Relaxed) -> F64:
    """Minus the log likelihood of each node's choice of partners."""
    model = fit.model
    chosen = links.sum_at_ends(links.weight * np.log(model.shares(links).rate))
    chosen += links.totals * links.neighbour_mean(model.log_activity)
    offered = (fit.evaluation.reach + model.falloff.background) * np.exp(model.log_activity).mean()
    return links.totals * np.log(offered) - chosen
