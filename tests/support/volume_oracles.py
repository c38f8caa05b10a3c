"""Plain, slow statements of what the analyses of volumes and spots compute."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.stats import nbinom, zscore

from tomokit.tomo.spots import Spots


def wavy_spots(count, seed, dims=2, genes=6):
    """Scattered spots in a 100 x 60 (x 40) box whose genes are noisy waves; the waves do not depend on the seed."""
    rng = np.random.default_rng(seed)
    positions = rng.random((count, dims)) * [100, 60, 40][:dims]
    waves = np.random.default_rng(99).normal(0, 0.05, (genes, dims))
    values = np.maximum(np.sin(waves @ positions.T + 1) + rng.normal(0, 0.2, (genes, count)), 0)
    return Spots(positions=positions, genes=[f"g{gene}" for gene in range(genes)], values=values)


def dense(volume):
    return volume.expand(np.arange(len(volume.genes)))


def gaussian(first, second, bandwidth):
    return np.exp(-cdist(first, second, "sqeuclidean") / (2 * bandwidth**2))


def bivariate_moran(here, values, there, reference, bandwidth, top_factor=None):
    weights = gaussian(here, there, bandwidth)
    if top_factor:
        count = round(top_factor * np.mean(reference != 0) * len(values))
        weights[np.argsort(-values)[count:]] = 0
        weights[:, reference == 0] = 0
    return zscore(values) @ weights @ zscore(reference) / weights.sum()


def tomographer_loss(design, counts, image, alpha, beta):
    """Whole counts only."""
    means = design.shares @ image + 0.01 * counts.mean()
    variation = np.abs(np.diff(image[design.neighbours])).sum()
    return -nbinom.logpmf(counts, means / 0.3, 1 / 1.3).sum() + alpha * image.sum() + beta * variation


def tomographer_optimum(design, counts, alpha, beta):
    """The least loss, by a general solver, with a variable that bounds each neighbour difference."""
    pixels, pairs = design.shares.shape[1], len(design.neighbours)
    difference = np.eye(pixels)[design.neighbours[:, 0]] - np.eye(pixels)[design.neighbours[:, 1]]
    bounding = np.block([[difference, np.eye(pairs)], [-difference, np.eye(pairs)]])
    found = minimize(
        lambda both: tomographer_loss(design, counts, both[:pixels], alpha, 0) + beta * both[pixels:].sum(),
        np.ones(pixels + pairs),
        method="SLSQP",
        bounds=[(0, None)] * (pixels + pairs),
        constraints={"type": "ineq", "fun": lambda both: bounding @ both, "jac": lambda both: bounding},
        options={"maxiter": 300, "ftol": 1e-9},
    )
    return found.fun
