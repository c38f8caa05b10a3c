"""Finds sections that yield too much or too little, from the genes whose totals they upset.

If a section is 20% too efficient, a gene that has half its expression there is 10% higher on that axis than on the
other two. Regressing the totals on the profiles finds such errors without assuming that expression follows area.
"""

import dataclasses

import numpy as np

from tomokit.runtime.arrays import F64, F64x2
from tomokit.tomo.noise import EXACT, Noise
from tomokit.tomo.profiles import axis_members, by_axis, filled_tables, shares_and_totals
from tomokit.tomo.values import Sections

CONTRASTS = np.array([[1, -1, 0], [1, 1, -2]]) / np.sqrt([[2], [6]])
EVIDENCE = 8.0  # nats
SPREADS = np.geomspace(0.01, 0.5, 12)  # the deviations of log efficiency that are tried
FEWEST_COUNTS = 10
TREND_LENGTH = 0.12  # of an axis
MOST_JUMP = 0.15  # in log density from section to section, that a correction may add to all genes together


def estimate_efficiency(denoised: Sections, noise: Noise) -> F64 | None:
    """Each section's log efficiency, or None if the totals show no credible sign of any."""
    totals = np.column_stack([table.sum(1) for table in filled_tables(denoised, denoised=False)])
    unit = np.median(noise.quantum)
    genes = np.flatnonzero(totals.min(1) > FEWEST_COUNTS * unit)
    if denoised.processed or len(genes) < 10 or not noise.specimen:
        return None
    shares, totals = shares_and_totals(denoised.tables, denoised.areas)[0][genes], totals[genes]
    sizes, areas = denoised.mask.shape, np.concatenate(denoised.areas)
    density = np.log((totals.mean(1) @ shares + 1e-100) / np.maximum(areas, 1))
    roots = _prior_roots(sizes, _jumps(density, denoised))
    efficiency = _regress(totals, shares, unit / totals.mean(1), noise.specimen, axis_members(sizes), roots)
    if efficiency is None:
        return None
    # A bad library's spikes raise both a gene's share and its total, which mimics efficiency but would draw stripes.
    before, after = (np.average(_jumps(logs, denoised) ** 2, weights=areas) for logs in (density, density - efficiency))
    return efficiency if after <= before + MOST_JUMP**2 else None


def _jumps(logs: F64, sections: Sections) -> F64:
    """What each section has beyond a smooth curve through its neighbours; 0 at the ends."""
    jumps = np.zeros(len(logs))
    for start, area in zip(np.cumsum([0, *sections.mask.shape]), sections.areas, strict=False):
        inside = start + np.flatnonzero(area)
        jumps[inside[1:-1]] = -np.diff(logs[inside], 2) / 3
    return jumps


def _prior_roots(sizes: tuple[int, ...], jumps: F64) -> list[F64x2]:
    """Square roots of three covariances: unrelated sections, the jumps that all genes share, and a smooth trend.

    The last is what scaling to the areas leaves behind where the tissue's RNA is not evenly dense.
    """
    places = np.concatenate([3 * axis + np.arange(size) / size for axis, size in enumerate(sizes)])
    smooth = np.exp(-np.minimum(((places[:, None] - places) / TREND_LENGTH) ** 2 / 2, 100))
    shared = np.outer(jumps, jumps) / (np.mean(jumps**2) + 1e-12)
    white = np.eye(len(places))
    return [np.linalg.cholesky(kind) for kind in (white, shared + smooth / 4 + white / 20, smooth + white / 100)]


def _regress(
    totals: F64x2, shares: F64x2, counting: F64, specimen: float, members: F64x2, roots: list[F64x2]
) -> F64 | None:
    """Gauss-Newton steps, each under the prior that makes the totals likeliest."""
    signs = members @ CONTRASTS.T
    efficiency = np.zeros(len(members))
    for step in range(8):
        corrected = shares * np.exp(-efficiency)
        kept = corrected @ members
        weights = 1 / (counting + specimen + EXACT**2)
        design = corrected / (kept @ members.T)
        design -= np.average(design, 0, weights)  # a whole axis may be deeper than another
        gaps = np.log(totals * kept) @ CONTRASTS.T + design * efficiency @ signs
        gaps -= np.average(gaps, 0, weights)
        curvature = (design.T * weights @ design) * (signs @ signs.T)
        pull = np.sum(design.T * weights @ gaps * signs, axis=1)
        gain, used, efficiency = max((_posterior(curvature, pull, root) for root in roots), key=lambda fit: fit[0])
        if step == 0 and gain < EVIDENCE:
            return None
        left = np.sum((gaps - design * efficiency @ signs) ** 2, axis=1) / 2
        freedom = max(1 - used / (2 * len(totals)), 0.1)
        specimen = max(np.average(left / freedom - counting, weights=weights**2), specimen / 10)
    return efficiency


def _posterior(curvature: F64x2, pull: F64, root: F64x2) -> tuple[float, float, F64]:
    """At the best of `SPREADS`: the gain in log likelihood, the degrees of freedom used, and the estimate."""
    strengths, basis = np.linalg.eigh(root.T @ curvature @ root)
    basis = root @ basis
    pulls, precisions = pull @ basis, np.maximum(strengths, 0) + 1 / SPREADS[:, None] ** 2
    gains = np.sum(pulls**2 / precisions - np.log(precisions * SPREADS[:, None] ** 2), axis=1) / 2
    best = precisions[gains.argmax()]
    return gains.max(), np.sum(strengths / best), np.clip(basis @ (pulls / best), -2, 2)


def with_efficiency(sections: Sections, efficiency: F64) -> Sections:
    """Put the efficiencies into the size factors, keeping each table's total."""
    factors = []
    for table, before, logs in zip(
        sections.measured, sections.size_factors, by_axis(efficiency, sections.mask.shape), strict=True
    ):
        yields = table.sum(0)
        factors.append(before * np.exp(logs) * (yields @ np.exp(-logs)) / yields.sum())
    return dataclasses.replace(sections, size_factors=tuple(factors), denoised=())
