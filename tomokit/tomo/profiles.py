"""A gene's three profiles: making them fit together, and how far a reconstruction misses them."""

import numpy as np

from tomokit.runtime.arrays import F64, F64x2
from tomokit.tomo.values import PerAxis, Sections, require

LARGEST_VALUE = 1e30  # far above any count, and far below what overflows in a sum of squares


def filled_tables(sections: Sections, *, denoised: bool = True) -> PerAxis:
    """The tables, with the density in each missing section interpolated from the measured ones on either side."""
    if denoised and sections.denoised:
        return tuple(table * (area > 0) for table, area in zip(sections.denoised, sections.areas, strict=True))
    filled = []
    for table, seen, area in zip(sections.measured, sections.observed, sections.areas, strict=True):
        require(seen.any(), "every section with tissue is missing on one axis")
        require(table.max() <= LARGEST_VALUE, f"a section holds a value above {LARGEST_VALUE:g}; scale the tables down")
        known, gaps = np.flatnonzero(seen), np.flatnonzero(~seen & (area > 0))
        if len(gaps):
            weights = np.array([np.interp(gaps, known, unit) for unit in np.eye(len(known))])
            table = table.copy()
            table[:, gaps] = table[:, known] / area[known] @ weights * area[gaps]
        filled.append(table)
    return tuple(filled)


def shares_and_totals(tables: PerAxis, areas: PerAxis) -> tuple[F64x2, F64]:
    """The three profiles side by side, each summing to 1, and the mean of their totals.

    An axis on which a gene was not seen says nothing about where it is, and gets the profile of even expression.
    """
    totals = [table.sum(1, keepdims=True) for table in tables]
    shares = [
        np.where(total > 0, table / np.where(total > 0, total, 1), area / area.sum())
        for table, total, area in zip(tables, totals, areas, strict=True)
    ]
    return np.hstack(shares), np.mean(totals, axis=0)[:, 0]


def by_axis(joined: F64x2, sizes: tuple[int, ...]) -> PerAxis:
    """Cut the last axis into the sections of x, y and z."""
    return tuple(np.split(joined, np.cumsum(sizes[:2]), axis=-1))


def gene_fit(sections: Sections, projected: PerAxis) -> dict[str, F64]:
    """Each gene's reconstructed total, and how its projections differ from the measured sections.

    `misfit` is the sum of the absolute differences over the sum of both: 0 for a perfect fit, 1 for no overlap.
    """
    seen = np.concatenate(sections.observed)
    measured, fitted = np.hstack(sections.measured)[:, seen], np.hstack(projected)[:, seen]
    both = (measured + fitted).sum(1)
    return {"total": projected[0].sum(1), "misfit": np.abs(measured - fitted).sum(1) / np.where(both > 0, both, 1)}


def axis_members(sizes: tuple[int, ...]) -> F64x2:
    """Sections x axes: 1 where the section is cut along the axis."""
    return np.repeat(np.eye(3), sizes, axis=0)
