"""Slices cut into strips at any angles, and the volume that the Tomographer model recovers from them."""

import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tomokit.runtime.arrays import F64, I64, F64x2
from tomokit.runtime.memory import require_memory
from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_map
from tomokit.tomo.neighbours import touching
from tomokit.tomo.sectioning import sequence
from tomokit.tomo.tomographer import LANES, Design, fit_slice
from tomokit.tomo.values import AXES, Expression, Mask, Volume, require, require_amounts

log = logging.getLogger(__name__)

SAMPLES = 8  # points along a pixel's edge, by which it is shared among oblique strips


@dataclass(frozen=True, kw_only=True, eq=False)
class Strips:
    """`values` is genes x strips; each strip has a slice and a number, both from 0, and an angle in degrees.

    Slices lie across `axis`. At 0 degrees the numbers rise along the first of the other two axes and at 90 along the
    second; strip 0 begins at the grid's outermost corner, and each is `width` voxels wide.
    """

    genes: Sequence[str]
    values: F64x2
    slice: I64
    angle: F64
    strip: I64
    axis: int = 2
    width: float = 1.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        require_amounts("strips", [self.values], [(len(self.genes), len(self.slice))])

    def take(self, genes: Sequence[int]) -> "Strips":
        """Only these genes."""
        return dataclasses.replace(self, genes=[self.genes[gene] for gene in genes], values=self.values[list(genes)])


def cut_strips(
    volume: Expression,
    angles: Sequence[float],
    *,
    axis: int = 2,
    width: float = 1.0,
    depth: float | None = None,
    seed: int = 0,
) -> Strips:
    """Each gene's sums over the strips that hold tissue, or Poisson counts of `depth` per gene and angle on average."""
    import scipy.sparse as sp

    require(len(set(angles)) == len(angles), "an angle is listed twice")
    pieces, labels = [], []
    for number in np.unique(volume.voxels[:, axis]):
        members = np.flatnonzero(volume.voxels[:, axis] == number)
        for angle in angles:
            shares = _shares(volume.mask.take(number, axis), angle, width)
            held = np.flatnonzero(shares.any(1))
            strip, pixel = np.nonzero(shares[held])
            shape = len(held), len(volume.voxels)
            pieces.append(sp.csr_array((shares[held][strip, pixel], (strip, members[pixel])), shape))
            labels.append(np.column_stack(np.broadcast_arrays(number, float(angle), held)))
    design = sp.vstack(pieces, format="csr")
    require_memory(60.0 * design.shape[0] * len(volume.genes), "the table of strips", "use fewer genes or angles")
    sums = np.vstack(parallel_map(lambda genes: (design @ volume.expand(genes).T).T, volume.block_indices()))
    values, scale = sequence(sums, passes=len(angles), depth=depth, seed=seed)
    log.info(f"{len(sums):,} genes in {design.shape[0]:,} strips of {len(pieces) // len(angles)} slices")
    slices, degrees, strips = np.vstack(labels).T
    return Strips(
        genes=volume.genes,
        values=values,
        slice=slices.astype(np.int64),
        angle=degrees,
        strip=strips.astype(np.int64),
        axis=axis,
        width=width,
        scale=scale * volume.scale,
    )


def reconstruct_strips(
    strips: Strips,
    mask: Mask,
    *,
    alpha: float | None = None,
    beta: float | None = None,
    tol: float = 1e-3,
    max_iter: int = 10_000,
) -> Volume:
    """Fit each gene in each slice on its own; `alpha` weighs its total and `beta` its variation.

    A strength left None is chosen for each gene and slice by leaving out one angle at a time. A strip that is not
    listed is unmeasured, and a slice without strips is left out of the result's mask.
    """
    designs, columns = _designs(strips, mask)
    measured = np.isin(np.indices(mask.shape, sparse=True)[strips.axis], list(designs))
    if (lost := np.count_nonzero(mask & ~measured)) > 0:
        log.warning(f"{lost:,} tissue voxels lie in slices without strips and are left out")
    mask = mask & measured
    slice_of = np.nonzero(mask)[strips.axis]
    genes = len(strips.genes)
    require_memory(
        4.0 * genes * len(slice_of), f"{genes:,} genes in {len(slice_of):,} voxels", "use --genes or --shard"
    )
    values = np.empty((genes, len(slice_of)), np.float32)
    unconverged = np.zeros(genes, bool)
    tasks = [(number, slice(start, start + LANES)) for number in designs for start in range(0, genes, LANES)]
    with progress("fitting slices", len(tasks)) as advance:

        def fit(task: tuple[int, slice]) -> F64x2:
            number, block = task
            counts = strips.values[block][:, columns[number]].T.astype(np.float64)
            found = fit_slice(designs[number], counts, alpha=alpha, beta=beta, tol=tol, max_iter=max_iter)
            values[block, slice_of == number] = found.images.T
            unconverged[block][found.change > tol] = True
            advance(1)
            return np.array([found.alpha, found.beta, found.change])

        alphas, betas, changes = np.hstack(parallel_map(fit, tasks))
    log.info(
        f"{genes:,} genes in {len(designs)} slices; median alpha {np.median(alphas):.3g}, beta {np.median(betas):.3g}"
    )
    if (unsettled := int(np.count_nonzero(changes > tol))) > 0:
        log.warning(
            f"{unsettled:,} of {len(changes):,} fits did not converge in {max_iter:,} steps "
            f"(largest change {changes.max():.2g}, tolerance {tol:g}); raise --max-iter"
        )
    volume = Volume(genes=strips.genes, mask=mask, scale=strips.scale, values=values)
    settings = {"alpha": alpha, "beta": beta, "axis": AXES[strips.axis], "width": strips.width}
    return volume.stamped(
        "recon-strips",
        **settings,
        tol=tol,
        max_iter=max_iter,
        unconverged=[strips.genes[gene] for gene in np.flatnonzero(unconverged).tolist()],
    )


def _designs(strips: Strips, mask: Mask) -> tuple[dict[int, Design], dict[int, I64]]:
    """For each slice with measured tissue, its design and the columns of `strips.values` that match its rows."""
    slices = mask.shape[strips.axis]
    require(
        strips.slice.min() >= 0 and strips.slice.max() < slices,
        f"the mask's {AXES[strips.axis]} slices are 0 to {slices - 1} and the table's {strips.slice.min()} to "
        f"{strips.slice.max()}; count from 0, or check --slice-axis",
    )
    require(strips.strip.min() >= 0 and strips.values.max() < 1e15, "strips count from 0, and values are under 1e15")
    designs, columns = {}, {}
    totals, fits_if_lower = strips.values.sum(0), np.zeros(len(strips.slice), bool)
    for number in np.unique(strips.slice).tolist():
        plane, here = mask.take(number, strips.axis), np.flatnonzero(strips.slice == number)
        rows, used = [], []
        for angle in np.unique(strips.angle[here]) if plane.any() else ():
            shares, listed = _shares(plane, angle, strips.width), here[strips.angle[here] == angle]
            held = np.flatnonzero(shares.any(1))
            fits_if_lower[listed] = np.isin(strips.strip[listed] - 1, held)
            listed = listed[np.isin(strips.strip[listed], held)]
            rows.append(shares[strips.strip[listed]])
            used += listed.tolist()
        if used:
            angles = np.unique(strips.angle[used], return_inverse=True)[1].astype(np.int32)
            designs[number], columns[number] = Design(np.vstack(rows), angles, touching(plane)), np.array(used)
    require(designs, "no strip holds tissue; check the mask, --slice-axis and --strip-width")
    inside = np.concatenate(list(columns.values()))
    if len(inside) < len(strips.slice):
        share = 1 - totals[inside].sum() / totals.sum() if totals.any() else 0
        cause = f"{len(totals) - len(inside):,} strips with {share:.1%} of the signal lie outside the mask"
        counted_from_1 = np.delete(totals, inside).any() and fits_if_lower[totals > 0].all()
        require(
            share < 0.05 and not counted_from_1,
            f"{cause}; count strips from 0, and check the mask, --slice-axis and --strip-width",
        )
        log.info(f"{cause} and are left out")
    return designs, columns


def _shares(plane: Mask, angle: float, width: float) -> F64x2:
    """Strips x tissue pixels: the share of each pixel's area that lies in each strip."""
    direction = np.round([np.cos(np.radians(angle)), np.sin(np.radians(angle))], 12)
    pixels = np.argwhere(plane)
    count = int(np.abs(direction) @ plane.shape / width) + 1
    require_memory(16.0 * count * len(pixels), f"{count:,} strips of a slice", "use wider strips")
    within = (np.argwhere(np.ones((SAMPLES, SAMPLES))) + 0.5) / SAMPLES @ direction
    distance = (pixels @ direction - np.minimum(direction, 0) @ plane.shape)[:, None] + within
    cells = (distance / width).astype(np.int64) * len(pixels) + np.arange(len(pixels))[:, None]
    return np.bincount(cells.ravel(), minlength=count * len(pixels)).reshape(count, -1) / SAMPLES**2
