"""Notices when the genes are mixtures of a few expression programmes.

A gene that is high in two places has four or eight crossings of its profiles, and rescaling fills them all. If other
genes show each place alone, the mixture of their volumes has no such ghosts.
"""

from typing import NamedTuple

import numpy as np

from tomokit.runtime.arrays import F64, I64, F64x2
from tomokit.tomo.profiles import by_axis
from tomokit.tomo.values import PerAxis

GAP = 4.0  # how many times more variance the last programme must hold than the next component
MOST_PROGRAMMES = 24
MOST_OVERLAP = 0.4  # Bhattacharyya coefficient of the two programmes that lie furthest apart
MOST_UNEXPLAINED = 0.1  # of a gene's departure from even expression


class Mixtures(NamedTuple):
    anchors: I64  # the purest gene of each programme
    loadings: F64x2  # genes x programmes; all zero for a gene that is no mixture of them


def find_mixtures(measured: F64x2, denoised: F64x2, precisions: F64, section_areas: PerAxis) -> Mixtures | None:
    """Judge the rank by the measured shares, and unmix the denoised ones. None if the spectrum shows no clear gap."""
    areas, sizes = np.concatenate(section_areas), tuple(map(len, section_areas))
    scale = 1 / np.sqrt(np.maximum(areas, 1))
    most = min(MOST_PROGRAMMES, int(np.count_nonzero(areas)) // 4, int(np.count_nonzero(precisions)) // 4)
    if most < 2:
        return None
    rows = measured * scale
    variances = np.linalg.eigvalsh(rows.T * precisions @ rows)[::-1]
    variances = np.maximum(variances, 1e-9 * variances[0])
    gaps = variances[1:most] / variances[2 : most + 1]
    if gaps.max() < GAP:
        return None
    rows = denoised * scale
    anchors = _corners(rows * (precisions >= np.quantile(precisions, 0.2))[:, None], int(gaps.argmax()) + 2)
    roots = by_axis(np.sqrt(denoised[anchors]), sizes)
    if np.prod([root @ root.T for root in roots], axis=0).min() > MOST_OVERLAP:
        return None  # programmes that share one place, such as nested shells, make no ghosts
    loadings = _unmix(rows, rows[anchors])
    unexplained = np.sum((rows - loadings @ rows[anchors]) ** 2, axis=1)
    departure = np.sum((rows - 3 * areas / areas.sum() * scale) ** 2, axis=1)
    loadings[unexplained >= MOST_UNEXPLAINED * departure] = 0
    return Mixtures(anchors, loadings)


def _corners(rows: F64x2, count: int) -> I64:
    """Successive projections: take the longest row, and remove its direction from all."""
    corners = []
    for _ in range(count):
        lengths = np.sum(rows**2, axis=1)
        corners.append(lengths.argmax())
        rows = rows - np.outer(rows @ rows[corners[-1]], rows[corners[-1]] / (lengths.max() + 1e-300))
    return np.array(corners)


def _unmix(rows: F64x2, parts: F64x2) -> F64x2:
    """Non-negative least squares for all rows at once, by coordinate descent."""
    gram, wanted = parts @ parts.T, parts @ rows.T
    loadings = np.maximum(np.linalg.lstsq(gram, wanted)[0], 0)
    for part in list(range(len(parts))) * 100:
        loadings[part] = np.maximum(loadings[part] + (wanted[part] - gram[part] @ loadings) / gram[part, part], 0)
    return loadings.T.copy()
