"""Spots to a volume."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence

import numpy as np
import scipy.sparse as sp

from tomokit.errors import DataError
from tomokit.runtime.arrays import F64, I64, F64x2
from tomokit.runtime.memory import require_memory
from tomokit.runtime.threads import parallel_map
from tomokit.tomo.rows import ComputedRows
from tomokit.tomo.section_table import rename_genes
from tomokit.tomo.spots import Spots
from tomokit.tomo.values import Volume, require

log = logging.getLogger(__name__)


def bin_spots(
    spots: Spots,
    *,
    shape: Sequence[int] | None = None,
    size: float | None = None,
    log_normalize: bool = False,
    top_genes: int | None = None,
    gene_map: Mapping[str, str] | None = None,
) -> Volume:
    """The mean of each gene over the spots of each voxel; the mask is the occupied voxels.

    Give `shape`, the bins of each axis (0 gives each distinct coordinate a bin), or `size`, a voxel's edge.
    `log_normalize` scales each spot to the median total and takes log(1 + x). `top_genes` keeps those that vary most
    among voxels. `gene_map` renames genes as `rename_genes` does.
    """
    require((shape is None) != (size is None), "give either a shape or a voxel size")
    require(spots.genes, "the spot table has no gene columns")
    if spots.labels is not None and "component" in spots.labels.columns:
        require(
            spots.labels["component"].n_unique() == 1, "each component has coordinates of its own; bin one at a time"
        )
    if spots.values.min() < 0:
        gene = spots.genes[int((spots.values < 0).sum(1).argmax())]
        raise DataError(f"gene {gene!r} has negative values; give counts or intensities, not scaled values")
    if gene_map is not None:
        spots = _renamed(spots, gene_map)
    positions = np.pad(spots.positions, ((0, 0), (0, 3 - spots.positions.shape[1])))
    bins = [None] * 3 if shape is None else [*shape, 1][:3]
    grid, index, edges = zip(
        *(_bin(axis, count, size) for axis, count in zip(positions.T, bins, strict=True)), strict=True
    )
    require_memory(10.0 * np.prod(grid, dtype=float), f"a grid of {' x '.join(map(str, grid))}", "use larger voxels")
    mask = np.zeros(grid, bool)
    mask[index] = True
    _, voxel, members = np.unique(np.ravel_multi_index(index, grid), return_inverse=True, return_counts=True)
    mean = sp.csr_array((1 / members[voxel], (voxel, np.arange(len(voxel)))))
    factors = _size_factors(spots) if log_normalize else None

    def binned(genes: I64) -> F64x2:
        blocks = (spots.expand(block) for block in spots.block_indices(genes))
        return np.vstack([(mean @ (each if factors is None else np.log1p(each * factors)).T).T for each in blocks])

    kept = np.arange(len(spots.genes))
    if top_genes is not None and top_genes < len(kept):
        variance = np.concatenate(parallel_map(lambda block: binned(block).var(1), spots.block_indices()))
        kept = np.sort(np.argsort(-variance, kind="stable")[:top_genes])
    log.info(
        f"{len(voxel):,} spots in {len(members):,} voxels of {' x '.join(map(str, grid))}; "
        f"{len(kept):,} of {len(spots.genes):,} genes"
    )
    values = ComputedRows((len(kept), len(members)), lambda rows: binned(kept[rows]))
    volume = Volume(genes=[spots.genes[gene] for gene in kept.tolist()], mask=mask, voxel_size=edges, values=values)
    return volume.stamped(
        "bin-spots", shape=grid, origin=positions.min(0), log_normalize=log_normalize, top_genes=top_genes
    )


def _bin(axis: F64, count: int | None, size: float | None) -> tuple[int, I64, float]:
    """The number of bins, each spot's bin and a bin's width."""
    extent = float(np.ptp(axis))
    if extent == 0:
        return 1, np.zeros(len(axis), np.int64), size or 1.0
    if count == 0:
        levels, index = np.unique(axis, return_inverse=True)
        return len(levels), index, float(np.median(np.diff(levels)))
    if count is not None:
        return count, np.minimum((axis - axis.min()) / extent * count, count - 1).astype(np.int64), extent / count
    require(size is not None and 0 < size < np.inf and extent / size < 1e15, "the voxel size is too small or no number")
    assert size is not None
    index = ((axis - axis.min()) / size + 1e-9).astype(np.int64)  # spots on a grid of this pitch lie on the borders
    return int(index.max()) + 1, index, size


def _size_factors(spots: Spots) -> F64:
    totals = np.asarray(spots.values.sum(0, dtype=np.float64)).ravel()
    require(totals.any(), "every spot is empty")
    return np.divide(np.median(totals[totals > 0]), totals, out=np.zeros_like(totals), where=totals > 0)


def _renamed(spots: Spots, gene_map: Mapping[str, str]) -> Spots:
    known = sum(gene in gene_map for gene in spots.genes)
    require(known, f"the gene map names none of the genes, which are like {spots.genes[0]!r}; put those ids first")
    log.info(f"renamed {known:,} of {len(spots.genes):,} genes")
    return dataclasses.replace(spots, genes=rename_genes(spots.genes, gene_map))
