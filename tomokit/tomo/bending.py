"""Predicts the part of each gene that is not a product of three profiles.

The log of an IPF solution is a sum of three functions, of x, y and z. Where the mask is no box, its section sums also
carry a trace of the smooth 3D field behind it, and kriging recovers what that field has beyond such a sum.
"""

from typing import NamedTuple

import numpy as np

from tomokit.runtime.arrays import F64, F32x2, F64x2
from tomokit.runtime.memory import require_memory
from tomokit.runtime.threads import parallel_blocks
from tomokit.tomo.fields import Fields, fit_amounts, whitener
from tomokit.tomo.profiles import by_axis

FLOOR = 0.05  # even expression added before taking logs, as a share of the gene
CLOUD_EVIDENCE = 4.0  # nats over all genes
MOST_PATTERNS = 64
KEPT_VARIANCE = 0.995
VOXEL_BLOCK = 4096


class Bend(NamedTuple):
    weights: F32x2  # genes x rank
    patterns: F32x2  # tissue voxels x rank


def predict_bend(fields: Fields, logs: F64x2, slips: F64x2, variances: F64x2, rank: int | None) -> Bend | None:
    """Krige genes x sections log factors; None if the tables favour no field that rescaling cannot draw.

    `slips` are the errors that denoising removed from the logs' section sums, and `variances` their variances.
    """
    areas = np.diag(fields.overlaps)
    centring = np.eye(len(areas)) - np.outer(areas, np.arange(len(areas)) < fields.sizes[0]) / len(fields.voxels)
    white = centring.T @ whitener(centring @ fields.overlaps @ centring.T)
    if not white.size:
        return None
    sums = _less_common_part(logs @ (fields.overlaps @ white))
    signal, noise = np.mean(sums**2, axis=1), variances @ np.mean(white**2, axis=1)
    varying = signal > 1e-8 * len(fields.voxels) / len(areas)
    if not varying.any():
        return None
    votes = varying / (signal + noise + 1e-100) / varying.sum()
    noisy = sums + slips @ white
    blur = white.T * (votes @ variances) @ white
    kinds = white.T @ fields.covariances @ white
    scatter = noisy.T * votes @ noisy
    plain, without = fit_amounts(kinds[: fields.separable], scatter, blur)
    amounts, clouded = fit_amounts(kinds, scatter, blur)
    confidence = _diversity(sums.T * votes @ sums)
    if (clouded - without) * varying.sum() < CLOUD_EVIDENCE or not confidence:
        return None
    odds = _likelihoods(noisy, np.tensordot(amounts, kinds, 1) + blur)
    odds -= _likelihoods(noisy, np.tensordot(plain, kinds[: len(plain)], 1) + blur)
    belief = np.minimum(1, 1 + np.tanh(odds / 2))  # a gene whose own profiles speak against clouds is left unbent
    belief *= _beyond_depth(fields, sums, white)
    covariance = np.tensordot(amounts, kinds, 1) / (votes @ signal)
    both = whitener(covariance + (blur / (votes @ noise) if noise.any() else 0))
    shares, basis = np.linalg.eigh(both.T @ covariance @ both)
    shares, basis = np.clip(shares, 1e-9, 1), both @ basis
    duals = sums @ basis / (shares + (1 - shares) * (noise / (signal + 1e-100))[:, None]) / (votes @ signal)
    duals *= confidence * (varying * belief * _breadth(logs, areas, fields.sizes))[:, None]
    weights, patterns = _factorise(fields, amounts, duals, white @ basis, votes * signal, rank)
    return Bend(weights, patterns)


def _less_common_part(sums: F64x2) -> F64x2:
    """Remove the genes' mean as far as it is more than chance.

    It is one observation however many genes repeat it, and it holds the errors of the mask and the size factors.
    """
    mean = sums.mean(0)
    chance = sums.var(0).sum() / max(len(sums) - 1, 1)
    return sums - mean * max(0, 1 - chance / (mean @ mean + 1e-100))


def _likelihoods(rows: F64x2, covariance: F64x2) -> F64:
    """Each row's log likelihood under its own best multiple of the covariance."""
    variances, basis = np.linalg.eigh(covariance)
    variances = np.maximum(variances, 1e-9 * variances.mean())
    return -(len(variances) * np.log((rows @ basis) ** 2 @ (1 / variances) + 1e-100) + np.log(variances).sum()) / 2


def _beyond_depth(fields: Fields, sums: F64x2, white: F64x2) -> F64:
    """1, falling to 0 for a gene that follows the depth below the surface: a layer, which clouds would misplace.

    The mask blurred at each length stands for that depth.
    """
    blurred = fields.covariances[fields.separable :, :, : fields.sizes[0]].sum(2) @ white
    explained = np.sum((sums @ blurred.T @ whitener(blurred @ blurred.T)) ** 2, axis=1)
    return np.clip(4 * (1 - explained / (np.sum(sums**2, axis=1) + 1e-100)) - 0.4, 0, 1)


def _diversity(scatter: F64x2) -> float:
    """1, falling to 0 when the genes amount to three patterns: those show their own shapes, not a kind of field."""
    patterns = np.trace(scatter) ** 2 / np.sum(scatter**2)
    return float(np.clip((patterns - 3.5) / 1.5, 0, 1))


def _breadth(logs: F64x2, areas: F64, sizes: tuple[int, ...]) -> F64:
    """1, falling to 0 for a gene that varies along one axis only: no 3D field does that by chance."""
    spreads = [
        np.average((part - np.average(part, 1, area)[:, None]) ** 2, 1, area)
        for part, area in zip(by_axis(logs, sizes), by_axis(areas, sizes), strict=True)
    ]
    _, second, first = np.sort(spreads, axis=0)
    return np.clip(second / (first + 1e-100) * 200 - 0.01, 0, 1)


def _factorise(
    fields: Fields, amounts: F64, duals: F64x2, basis: F64x2, votes: F64, rank: int | None
) -> tuple[F32x2, F32x2]:
    """The principal components of the genes' fields, less what is a sum of functions of x, y and z."""
    voxels, separable = len(fields.voxels), fields.separable
    seen = np.tensordot(amounts[separable:], fields.covariances[separable:], 1)
    inverse_root = whitener(fields.overlaps)
    additive = inverse_root @ (inverse_root.T @ seen)

    def remainder(start: int, stop: int) -> F64x2:
        return fields.responses(amounts, slice(start, stop)) - additive[fields.rows[start:stop]].sum(1)

    def gram(start: int, stop: int) -> F64x2:
        parts = (remainder(at, min(at + VOXEL_BLOCK, stop)) @ basis for at in range(start, stop, VOXEL_BLOCK))
        return sum((part.T @ part for part in parts), np.zeros((basis.shape[1],) * 2))

    products = np.sum(parallel_blocks(gram, voxels, max(VOXEL_BLOCK, voxels // 16)), axis=0) / voxels
    orthonormal = whitener(products + 1e-12 * np.diag(np.diag(products)) + 1e-200 * np.eye(len(products)))
    scores = duals @ (products @ orthonormal)
    variances, directions = np.linalg.eigh(scores.T * votes @ scores)
    enough = 1 + np.searchsorted(np.cumsum(variances[::-1]), KEPT_VARIANCE * variances.sum())
    directions = directions[:, ::-1][:, : min(int(enough), MOST_PATTERNS) if rank is None else rank]
    require_memory(12.0 * voxels * directions.shape[1], f"{directions.shape[1]} patterns", "lower --rank")
    onto = basis @ orthonormal @ directions
    patterns = parallel_blocks(lambda *span: (remainder(*span) @ onto).astype(np.float32), voxels, VOXEL_BLOCK)
    return (scores @ directions).astype(np.float32), np.vstack(patterns)
