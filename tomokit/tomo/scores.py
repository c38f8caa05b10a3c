"""How near a reconstruction is to a known volume, over the tissue voxels."""

import logging
from dataclasses import dataclass

import numpy as np
import polars as pl

from tomokit.errors import DataError
from tomokit.runtime.arrays import F64, I64, F64x2, Flags
from tomokit.runtime.kernels import simd_kernel
from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_blocks
from tomokit.tomo.spots import positions_of, shared_genes
from tomokit.tomo.values import AXES, Expression

log = logging.getLogger(__name__)

PIECES = 16  # each keeps its own sums per voxel


@dataclass(frozen=True)
class VolumeScores:
    """`metrics` holds mse, mae, spot_r2, gene_r2 and the numbers of genes and voxels that they are taken over."""

    metrics: dict[str, float]
    per_gene: pl.DataFrame  # gene detected mse mae r2
    per_spot: pl.DataFrame  # x y z mse mae r2


def score_volume(found: Expression, truth: Expression, *, detected: tuple[float, float] = (0.0, 1.0)) -> VolumeScores:
    """Compare the genes that both have, after undoing the `scale` of each.

    An R² is taken about the true mean of its gene or spot, and is left out where the truth is constant. `gene_r2`
    is the mean over the genes whose share of non-zero true voxels lies within `detected`.
    """
    if found.mask.shape != truth.mask.shape or not np.array_equal(found.mask, truth.mask):
        here, there = (f"{len(each.voxels):,} voxels in {each.mask.shape}" for each in (found, truth))
        raise DataError(f"the masks differ: the input has {here} and the truth {there}; score against its own truth")
    in_truth, in_found = shared_genes(truth, found)
    genes, voxels = len(in_truth), len(truth.voxels)
    if genes < max(len(truth.genes), len(found.genes)):
        log.info(f"scoring {genes:,} shared genes; the input has {len(found.genes):,}, the truth {len(truth.genes):,}")
    by_gene = np.empty((genes, 4))
    origin = truth.expand(in_truth[:1])[0] / truth.scale  # sums about one gene's values do not cancel
    with progress("scoring", genes) as advance:

        def piece(start: int, stop: int) -> F64x2:
            by_spot = np.zeros((4, voxels))
            for block in truth.block_indices(np.arange(start, stop)):
                pair = _true_units(found, in_found[block]), _true_units(truth, in_truth[block])
                _add_errors(*pair, origin, by_gene[block[0] : block[-1] + 1], by_spot)
                advance(len(block))
            return by_spot

        size = max(-(-genes // PIECES), len(truth.block_indices()[0]))
        by_spot = np.sum(parallel_blocks(piece, genes, size), axis=0)
    squares, absolutes, variation, share = by_gene.T
    gene_r2 = _r2(squares, variation)
    spot_r2 = _r2(by_spot[0], by_spot[3] - by_spot[2] ** 2 / genes)
    in_range = (share >= detected[0]) & (share <= detected[1]) & ~np.isnan(gene_r2)
    metrics = {
        "mse": float(squares.mean() / voxels),
        "mae": float(absolutes.mean() / voxels),
        "spot_r2": _mean(spot_r2, ~np.isnan(spot_r2)),
        "gene_r2": _mean(gene_r2, in_range),
        "genes": genes,
        "genes_in_r2": int(in_range.sum()),
        "voxels": voxels,
    }
    names = [truth.genes[gene] for gene in in_truth]
    per_gene = {"gene": names, "detected": share, "mse": squares / voxels, "mae": absolutes / voxels, "r2": gene_r2}
    per_spot = dict(zip(AXES, positions_of(truth).T, strict=True))
    per_spot |= {"mse": by_spot[0] / genes, "mae": by_spot[1] / genes, "r2": spot_r2}
    return VolumeScores(metrics, pl.DataFrame(per_gene).fill_nan(None), pl.DataFrame(per_spot).fill_nan(None))


def _true_units(volume: Expression, genes: I64) -> F64x2:
    values = np.ascontiguousarray(volume.expand(genes))
    return values if volume.scale == 1 else np.divide(values, volume.scale, out=values)


def _r2(squares: F64, variation: F64) -> F64:
    return 1 - np.divide(squares, variation, out=np.full(len(squares), np.nan), where=variation > 0)


def _mean(values: F64, chosen: Flags) -> float:
    return float(values[chosen].mean()) if chosen.any() else float("nan")


@simd_kernel
def _add_errors(found: F64x2, truth: F64x2, origin: F64, by_gene: F64x2, by_spot: F64x2) -> None:
    """By gene: squared and absolute error, variation, share detected. By spot: the errors and the truth's two sums."""
    voxels = truth.shape[1]
    for gene in range(len(truth)):
        squares = absolutes = first = second = detected = 0.0
        corner = truth[gene, 0]
        for voxel in range(voxels):
            true = truth[gene, voxel]
            error = found[gene, voxel] - true
            squares += error * error
            absolutes += abs(error)
            first += true - corner
            second += (true - corner) ** 2
            detected += true != 0
            by_spot[0, voxel] += error * error
            by_spot[1, voxel] += abs(error)
            by_spot[2, voxel] += true - origin[voxel]
            by_spot[3, voxel] += (true - origin[voxel]) ** 2
        by_gene[gene, 0], by_gene[gene, 1] = squares, absolutes
        by_gene[gene, 2], by_gene[gene, 3] = second - first * first / voxels, detected / voxels
