"""Correction for multiple tests."""

import numpy as np

from tomokit.runtime.arrays import F64


def q_values(p: F64, tests: int | None = None) -> F64:
    """Benjamini-Hochberg q values. NaN is no test; `tests` also counts unlisted ones, whose p is 1.

    SciPy has this in scipy.stats, whose import takes longer than most commands run.
    """
    order = np.argsort(p, kind="stable")[: np.count_nonzero(~np.isnan(p))]
    scaled = p[order] * (tests or len(order)) / np.arange(1, len(order) + 1)
    q = np.full(len(p), np.nan)
    q[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1)
    return q
