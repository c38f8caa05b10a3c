"""The default reconstruction, and smooth IPF, which is its last stage alone."""

import logging
from typing import Any

import numpy as np

from tomokit.runtime.arrays import F64, F32x2, F64x2
from tomokit.runtime.threads import serial_blas
from tomokit.tomo.bending import FLOOR, Bend, predict_bend
from tomokit.tomo.denoise import report_noise, shrink_noise
from tomokit.tomo.efficiency import estimate_efficiency, with_efficiency
from tomokit.tomo.fields import Fields
from tomokit.tomo.ipf import as_reconstruction
from tomokit.tomo.noise import Noise, estimate_noise
from tomokit.tomo.profiles import filled_tables, shares_and_totals
from tomokit.tomo.programmes import Mixtures, find_mixtures
from tomokit.tomo.rescaling import VoxelRuns
from tomokit.tomo.scaling import MaskRuns, Sweep, scale_until_met
from tomokit.tomo.values import Reconstruction, Sections, positive

log = logging.getLogger(__name__)

BETA = 6.0
SLACK = 0.1  # a gene has converged when it misses its profiles by this share of their counting noise
LEAST_GAIN = 0.01  # a sweep; pressing on with profiles that contradict each other only piles expression into corners
SOFTENING = 1e-7  # keeps the total of a gene whose sections meet nowhere in the tissue


@serial_blas()
def fit_ctfactomo(
    sections: Sections,
    *,
    network: Any = None,
    rank: int | None = None,
    beta: float = BETA,
    max_iter: int = 300,
    tol: float = 1e-4,
) -> Reconstruction:
    """The most accurate reconstruction that tomokit has; every setting is chosen from the sections.

    It corrects the sections' efficiencies, shrinks the counting noise, finds the 3D patterns that the genes share, and
    rescales each gene's mixture of them to its profiles. `network` is a sparse genes x genes adjacency. `rank` fixes
    the number of patterns, and a share beta / (1 + beta) of the predicted bend is applied.
    """
    fields, noise = Fields(sections), estimate_noise(sections)
    denoised, chosen = shrink_noise(sections, noise, fields, network)
    efficiency = estimate_efficiency(denoised, noise)
    chosen["efficiency_deviation"] = 0.0
    if efficiency is not None:
        sections = with_efficiency(sections, efficiency)
        noise = estimate_noise(sections)
        denoised, chosen = shrink_noise(sections, noise, fields, network)
        chosen["efficiency_deviation"] = deviation = float(efficiency[np.concatenate(sections.observed)].std())
        log.info(f"corrected the sections' efficiencies, which differ by {deviation:.0%}")
    report_noise(noise)
    result, settings = _fit(denoised, noise, fields, rank, beta, max_iter, tol, mixing=True)
    return result.stamped("ctfactomo", published=False, network=network is not None, **chosen, **settings)


@serial_blas()
def fit_smooth_ipf(sections: Sections, *, max_iter: int = 300, tol: float = 1e-4) -> Reconstruction:
    """IPF that starts each gene from a smooth guess at its 3D pattern, and stops within the counting noise."""
    result, settings = _fit(sections, estimate_noise(sections), Fields(sections), None, BETA, max_iter, tol, False)
    return result.stamped("ipf", smooth=True, **settings)


def _fit(
    sections: Sections,
    noise: Noise,
    fields: Fields,
    rank: int | None,
    beta: float,
    max_iter: int,
    tol: float,
    mixing: bool,
) -> tuple[Reconstruction, dict[str, Any]]:
    shares, totals = shares_and_totals(filled_tables(sections), sections.areas)
    measured, _ = shares_and_totals(filled_tables(sections, denoised=False), sections.areas)
    areas = np.concatenate(sections.areas).astype(float)
    even = areas / len(sections.voxels)
    variances = shares * noise.quantum / np.maximum(totals, 1e-3 * np.median(noise.quantum) + 1e-100)[:, None]
    jitter = np.sqrt(variances[:, np.concatenate(sections.observed)]).sum(1) / 3
    tolerance = np.maximum(tol, SLACK * jitter)
    mask_runs = MaskRuns(sections.mask)
    softened = (shares + FLOOR * even) / (1 + FLOOR)
    logs = np.log(
        scale_until_met(mask_runs, softened, max_sweeps=64, tolerance=tolerance, least_gain=LEAST_GAIN).factors + 1e-100
    )
    logs[:, areas == 0] = 0
    slope = areas / (shares + FLOOR * even + 1e-100)  # of the logs' section sums against the shares
    bend = None
    if beta and rank != 0:
        bend = predict_bend(fields, logs, (measured - shares) * slope, variances * slope**2, rank)
    mixtures = None
    if mixing:
        precisions = (totals > 0) / (jitter**2 + np.median(jitter**2) + 1e-12)
        mixtures = find_mixtures(measured, shares, precisions, sections.areas)
    targets = (1 - SOFTENING) * shares + SOFTENING * even
    start = np.exp(logs)
    factors: dict[str, Any] = {}
    sweep: Sweep = mask_runs
    if bend or mixtures:
        weights, patterns = _strengthened(bend, beta, len(totals), len(sections.voxels))
        factors = {"weights": weights, "patterns": patterns}
        if mixtures:
            factors |= _mix(sections, mixtures, weights, patterns, targets, start, tolerance)
        sweep = VoxelRuns(sections.mask, **factors)
    settings = {
        "rank": bend.patterns.shape[1] if bend else 0,
        "programmes": [sections.genes[gene] for gene in mixtures.anchors] if mixtures else [],
    }
    log.info(
        f"{settings['rank']} smooth patterns"
        + (f"; {np.sum(mixtures.loadings.any(1)):,} genes mix {len(mixtures.anchors)} programmes" if mixtures else "")
    )
    scaled = scale_until_met(
        sweep, targets, max_sweeps=max_iter, tolerance=tolerance, start=start, least_gain=LEAST_GAIN
    )
    result = as_reconstruction(sections, scaled, totals, tolerance, **factors)
    return result, settings | {"beta": beta, "max_iter": max_iter, "tol": tol}


def _strengthened(bend: Bend | None, beta: float, genes: int, voxels: int) -> tuple[F32x2, F32x2]:
    if bend is None:
        return np.zeros((genes, 1), np.float32), np.zeros((voxels, 1), np.float32)
    return bend.weights * np.float32(beta / (1 + beta)), bend.patterns


def _mix(
    sections: Sections,
    mixtures: Mixtures,
    weights: F32x2,
    patterns: F32x2,
    targets: F64x2,
    start: F64x2,
    tolerance: F64,
) -> dict[str, Any]:
    """Reconstruct the anchors, and let the genes that mix them start from that; changes `weights` and `start`."""
    anchors, mixed = mixtures.anchors, mixtures.loadings.any(1)
    sweep = VoxelRuns(sections.mask, weights[anchors], patterns)
    scaled = scale_until_met(sweep, targets[anchors], max_sweeps=64, tolerance=tolerance[anchors], start=start[anchors])
    volumes = positive(patterns @ weights[anchors].T).astype(float)
    for rows in (sections.voxels + np.cumsum([0, *sections.mask.shape[:2]])).T:
        volumes *= scaled.factors.T[rows]
    programmes = np.column_stack([np.maximum(volumes * len(volumes), 1e-12), np.ones(len(volumes))])
    weights[mixed], start[mixed] = 0, 1
    even = np.where(mixed, 0.01, 1)  # a little everywhere, so that rescaling can reach every section
    return {"loadings": np.column_stack([mixtures.loadings, even]), "programmes": programmes.astype(np.float32)}
