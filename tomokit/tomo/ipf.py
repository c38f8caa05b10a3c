"""Iterative proportional fitting: each gene on its own, as mask * (a x b x c)."""

import logging
from typing import Any

import numpy as np

from tomokit.runtime.arrays import F64
from tomokit.runtime.threads import serial_blas
from tomokit.tomo.profiles import by_axis, filled_tables, gene_fit, shares_and_totals
from tomokit.tomo.scaling import MaskRuns, Scaled, scale_until_met
from tomokit.tomo.values import Convergence, Reconstruction, Sections

log = logging.getLogger(__name__)

FLOOR = 1e-6  # the share of even expression mixed into profiles whose sections meet nowhere in the tissue


@serial_blas()
def fit_ipf(sections: Sections, *, max_iter: int = 1000, tol: float = 1e-5) -> Reconstruction:
    """Rescale the mask to each gene's x, y and z profile in turn, until it misses them by a share under `tol`.

    A gene's total is the mean of its three. Profiles that no volume in the mask can meet give a finite compromise,
    and the convergence record says so.
    """
    shares, totals = shares_and_totals(filled_tables(sections), sections.areas)
    runs = MaskRuns(sections.mask)
    scaled = scale_until_met(runs, shares, max_sweeps=max_iter, tolerance=tol)
    lost = np.flatnonzero(scaled.projected.sum(1) < 3 * (1 - FLOOR))
    if len(lost):  # a sparse gene whose few counts point at voxels outside the tissue must keep its total
        softened = (1 - FLOOR) * shares[lost] + FLOOR * np.concatenate(sections.areas) / len(sections.voxels)
        again = scale_until_met(runs, softened, max_sweeps=max_iter, tolerance=tol)
        scaled.factors[lost], scaled.projected[lost], scaled.residuals[lost], _ = again
    return as_reconstruction(sections, scaled, totals, tol).stamped("ipf", smooth=False, max_iter=max_iter, tol=tol)


def as_reconstruction(
    sections: Sections, scaled: Scaled, totals: F64, tolerance: float | F64, **factors: Any
) -> Reconstruction:
    """Give the scaled shares their totals, and record and report which genes converged."""
    residuals = np.where(totals > 0, scaled.residuals, 0)
    failed = residuals[residuals > tolerance]
    if len(failed):
        log.warning(
            f"{len(failed):,} of {len(totals):,} genes did not converge to their profiles (median residual "
            f"{np.median(failed):.2g}, worst {failed.max():.2g}); --report lists them"
        )
    else:
        log.info(f"all {len(totals):,} genes converged within {len(scaled.trace)} sweeps")
    x, y, z = by_axis(scaled.factors, sections.mask.shape)
    reached = scaled.projected.sum(1) / 3  # under 1 where contradictory profiles drove a factor to its ceiling
    sizes = np.divide(totals, reached, out=np.zeros(len(totals)), where=reached > 0)[:, None]
    fit = gene_fit(sections, by_axis(scaled.projected * sizes, sections.mask.shape))
    return Reconstruction(
        **sections.frame(),
        **factors,
        scalings=(x * sizes, y, z),
        convergence=Convergence("mean residual", np.array(scaled.trace), not len(failed)),
        fit=fit | {"residual": residuals, "converged": residuals <= tolerance},
    )
