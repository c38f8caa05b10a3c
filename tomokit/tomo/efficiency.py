"""Finds sections that yield too much or too little, from the genes whose totals they upset.

If a section is 20% too efficient, a gene that has half its expression there is 10% higher on that axis than on the
other two. Regressing the totals on the profiles finds such errors without assuming that expression follows area.
"""

import dataclasses

import numpy as np

from tomokit.runtime.arrays import F64
from tomokit.tomo.noise import EXACT, Noise
from tomokit.tomo.profiles import axis_members, by_axis, filled_tables, shares_and_totals
from tomokit.tomo.values import Sections

CONTRASTS = np.array([[1, -1, 0], [1, 1, -2]]) / np.sqrt([[2], [6]])
EVIDENCE = 8.0  # nats
SPREADS = np.geomspace(0.01, 0.5, 12)  # the deviations of log efficiency that are tried
FEWEST_COUNTS = 10


def estimate_efficiency(denoised: Sections, noise: Noise) -> F64 | None:
    """Each section's log efficiency, or None if the totals show no sign of any."""
    totals = np.column_stack([table.sum(1) for table in filled_tables(denoised, denoised=False)])
    unit = np.median(noise.quantum)
    genes = np.flatnonzero(totals.min(1) > FEWEST_COUNTS * unit)
    if denoised.processed or len(genes) < 10 or not noise.specimen:
        return None
    shares, totals = shares_and_totals(denoised.tables, denoised.areas)[0][genes], totals[genes]
    members = axis_members(denoised.mask.shape)
    signs = members @ CONTRASTS.T
    counting, specimen = unit / totals.mean(1), noise.specimen
    efficiency = np.zeros(len(members))
    for step in range(8):
        corrected = shares * np.exp(-efficiency)
        kept = corrected @ members
        weights = 1 / (counting + specimen + EXACT**2)
        design = corrected / (kept @ members.T)
        design -= np.average(design, 0, weights)  # a whole axis may be deeper than another
        gaps = np.log(totals * kept) @ CONTRASTS.T + design * efficiency @ signs
        gaps -= np.average(gaps, 0, weights)
        strengths, basis = np.linalg.eigh((design.T * weights @ design) * (signs @ signs.T))
        pulls = np.sum(design.T * weights @ gaps * signs, axis=1) @ basis
        precisions = np.maximum(strengths, 0) + 1 / SPREADS[:, None] ** 2
        gains = np.sum(pulls**2 / precisions - np.log(precisions * SPREADS[:, None] ** 2), axis=1) / 2
        if step == 0 and gains.max() < EVIDENCE:
            return None
        best = precisions[gains.argmax()]
        efficiency = np.clip(basis @ (pulls / best), -2, 2)
        left = np.sum((gaps - design * efficiency @ signs) ** 2, axis=1) / 2
        freedom = max(1 - np.sum(strengths / best) / (2 * len(genes)), 0.1)
        specimen = max(np.average(left / freedom - counting, weights=weights**2), specimen / 10)
    return efficiency


def with_efficiency(sections: Sections, efficiency: F64) -> Sections:
    """Put the efficiencies into the size factors, keeping each table's total."""
    factors = []
    for table, before, logs in zip(
        sections.measured, sections.size_factors, by_axis(efficiency, sections.mask.shape), strict=True
    ):
        yields = table.sum(0)
        factors.append(before * np.exp(logs) * (yields @ np.exp(-logs)) / yields.sum())
    return dataclasses.replace(sections, size_factors=tuple(factors), denoised=())
