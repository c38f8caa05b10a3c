"""How noisy the sections are, judged by how a gene's three totals disagree.

They have variance `dispersion * total + specimen * total**2`: counting noise, and real differences among the specimens.
"""

from dataclasses import dataclass

import numpy as np

from tomokit.runtime.arrays import F64, F64x2
from tomokit.tomo.profiles import filled_tables
from tomokit.tomo.values import PerAxis, Sections

EVIDENCE = 3.0  # nats by which a fitted dispersion must beat the simpler one: 1 for whole counts, else 0
EXACT = 1e-5  # relative disagreement that rounding explains
MISSING = 1e3  # how much noisier than its neighbours an interpolated section is taken to be
ROUNDS = 300
MOST_GENES = 4000  # enough for two numbers


@dataclass(frozen=True)
class Noise:
    """A normalised value's variance is its mean times its section's `quantum`, the worth of one count there."""

    dispersion: float
    specimen: float
    quantum: F64  # for the sections of x, y and z


def estimate_noise(sections: Sections) -> Noise:
    """Fit the counting noise and the specimens' variance. Exact sums get a dispersion of 0."""
    tables = filled_tables(sections, denoised=False)
    is_counts = not sections.processed and all(np.array_equal(raw, np.rint(raw)) for raw in sections.raw)
    units = tuple(np.ones(size) for size in sections.mask.shape) if sections.processed else _units(sections, is_counts)
    totals = np.column_stack([table.sum(1) for table in tables])
    genes = np.flatnonzero(totals.any(1))
    genes = genes[:: len(genes) // MOST_GENES + 1]
    dispersion = specimen = 0.0
    if len(genes) and (is_counts is False or not _agree(sections.raw)):
        sample = tuple(table[genes] for table in tables)
        counting = np.mean([table @ unit for table, unit in zip(sample, units, strict=True)], axis=0)
        bound = _roughness(sample, units, sections)
        dispersion, specimen = _fit_totals(totals[genes], counting, bound, is_counts)
    inflation = np.where(np.concatenate(sections.missing), MISSING, 1)
    return Noise(dispersion, specimen, dispersion * np.concatenate(units) * inflation)


def _agree(tables: PerAxis) -> bool:
    x, y, z = (table.sum(1) for table in tables)
    return np.array_equal(x, y) and np.array_equal(x, z)


def _units(sections: Sections, is_counts: bool) -> PerAxis:
    """The worth of one count in each section, up to a common factor.

    In sparse tables that were normalised before they were saved, the smallest values show it.
    """
    seen = [raw[:, kept] for raw, kept in zip(sections.raw, sections.observed, strict=True)]
    is_sparse = all(np.mean(raw == 0) > 0.05 and np.count_nonzero(raw, axis=0).min() >= 50 for raw in seen)
    units = []
    for raw, kept, factors in zip(seen, sections.observed, sections.size_factors, strict=True):
        unit = 1 / factors
        if is_sparse and not is_counts:
            unit[kept] *= [np.quantile(column[column > 0], 0.01) for column in raw.T]
        units.append(np.where(kept, unit, np.median(unit[kept])))
    return tuple(units)


def _roughness(tables: PerAxis, units: PerAxis, sections: Sections) -> float:
    """The dispersion if all curvature along the axes were noise, which bounds it from above."""
    curvature = expected = 0.0
    weights = 1 / np.sum([table.sum(1) for table in tables], axis=0)
    for table, unit, area, seen in zip(tables, units, sections.areas, sections.observed, strict=True):
        density = table[:, seen] / area[seen]
        variance = density * unit[seen] / area[seen]
        curvature += weights @ np.diff(density, 2) ** 2 @ area[seen][1:-1]
        expected += weights @ (variance[:, 2:] + 4 * variance[:, 1:-1] + variance[:, :-2]) @ area[seen][1:-1]
    return curvature / expected if expected else np.inf


def _fit_totals(totals: F64x2, counting: F64, bound: float, is_counts: bool) -> tuple[float, float]:
    """Maximum likelihood. `counting` is each total's variance at a dispersion of 1."""
    mean = totals.mean(1)
    if len(totals) >= 10:  # a library that is deeper throughout is no noise
        typical = np.sum(totals / mean[:, None], axis=0)
        totals = totals * np.divide(len(totals), typical, out=np.ones(3), where=typical > 0)
    scatter, counting = np.var(totals / mean[:, None], axis=1, ddof=1), counting / mean**2
    if np.median(scatter) < EXACT**2:
        return 0.0, 0.0

    def fit(lowest: float, highest: float) -> tuple[float, float, float]:
        """The cost, dispersion and specimens' variance, by multiplicative steps that never raise the cost."""
        dispersion, specimen = np.clip(np.mean(scatter / counting), lowest, highest), scatter.mean()
        for _ in range(ROUNDS):
            precision = 1 / (dispersion * counting + specimen)
            found = scatter * precision**2
            dispersion = np.clip(dispersion * np.sqrt(found @ counting / (precision @ counting)), lowest, highest)
            specimen = max(specimen * np.sqrt(found.sum() / precision.sum()), 1e-6 * scatter.mean())
        variance = dispersion * counting + specimen
        return np.sum(np.log(variance) + scatter / variance), dispersion, specimen  # two degrees of freedom a gene

    usual = 1.0 if is_counts and bound > 0.5 else 0.0
    best, simple = fit(0, bound), fit(usual, usual)
    _, dispersion, specimen = simple if simple[0] < best[0] + EVIDENCE else best
    return float(dispersion), float(specimen)
