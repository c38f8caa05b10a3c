"""Iterative proportional fitting: each gene on its own, as mask * (a x b x c)."""

import logging

import numpy as np

from tomokit.runtime.arrays import F64x2
from tomokit.tomo.profiles import by_axis, filled_tables, gene_fit, shares_and_totals
from tomokit.tomo.scaling import MaskRuns, Scaled, residual, scale_mask
from tomokit.tomo.values import Convergence, Reconstruction, Sections, Tissue

log = logging.getLogger(__name__)

FLOOR = 1e-6  # the share of even expression mixed into profiles whose sections meet nowhere in the tissue


def fit_ipf(sections: Sections, *, max_iter: int = 1000, tol: float = 1e-6) -> Reconstruction:
    """Rescale the mask to each gene's x, y and z profile in turn, until it misses them by a share under `tol`.

    A gene's total is the mean of its three. Profiles that no volume in the mask can meet give a finite compromise,
    and the convergence record says so.
    """
    shares, totals = shares_and_totals(filled_tables(sections), sections.areas)
    factors, projected, trace = scale_to_shares(sections, shares, max_iter, tol)
    missed = residual(shares, projected)
    report_residuals(missed, tol)
    x, y, z = by_axis(factors, sections.mask.shape)
    return Reconstruction(
        **sections.frame(),
        scalings=(x * totals[:, None], y, z),
        convergence=Convergence("mean residual", np.array(trace), bool(missed.max() <= tol)),
        fit=gene_fit(sections, by_axis(projected * totals[:, None], sections.mask.shape)) | {"residual": missed},
    ).stamped("ipf", smooth=False, max_iter=max_iter, tol=tol)


def scale_to_shares(tissue: Tissue, shares: F64x2, max_iter: int, tol: float) -> Scaled:
    """IPF that keeps every gene's total, also where its few counts point at voxels outside the tissue."""
    runs = MaskRuns(tissue.mask)
    scaled = scale_mask(runs, shares, max_sweeps=max_iter, tolerance=tol)
    lost = np.flatnonzero(scaled.projected.sum(1) < 3 * (1 - FLOOR))
    if len(lost):
        softened = (1 - FLOOR) * shares[lost] + FLOOR * np.concatenate(tissue.areas) / len(tissue.voxels)
        scaled.factors[lost], scaled.projected[lost], _ = scale_mask(runs, softened, max_sweeps=max_iter, tolerance=tol)
    return scaled


def report_residuals(missed: F64x2, tol: float) -> None:
    failed = missed[missed > tol]
    if len(failed):
        log.warning(
            f"{len(failed):,} of {len(missed):,} genes did not converge to their profiles (median residual "
            f"{np.median(failed):.2g}, worst {failed.max():.2g}); --report lists them"
        )
    else:
        log.info(f"all {len(missed):,} genes converged")
