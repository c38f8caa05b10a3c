"""Moran's I of each gene, tested against random rearrangement by the moments of Cliff and Ord."""

import logging
import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from tomokit.runtime.arrays import F64, I64, F64x2, I32x2
from tomokit.runtime.kernels import simd_kernel
from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_map, serial_blas
from tomokit.tomo.neighbours import GaussianWeights, nearest, touching
from tomokit.tomo.significance import q_values
from tomokit.tomo.spots import Located, Spots, by_spot, chosen_genes, positions_of, standardise
from tomokit.tomo.values import Expression, require

log = logging.getLogger(__name__)

NEIGHBOURS = 6
BATCH_VALUES = 2**24  # Gaussian weights are worked out again for each batch of genes


@serial_blas()
def measure_moran(
    located: Located,
    *,
    bandwidth: float | None = None,
    neighbours: int | None = None,
    genes: Sequence[str] | None = None,
    by: str | None = None,
) -> pl.DataFrame:
    """`gene moran_i z p q`, with two-sided p; a constant gene has nulls.

    Weights are Gaussian with `bandwidth`, or 1 for a spot's nearest `neighbours`. With neither, they are 1 between
    voxels that share a face, or for a spot's six nearest. Each value of the label `by`, which a `component` label
    implies, is a tissue of its own.
    """
    labels = located.labels if isinstance(located, Spots) and located.labels is not None else pl.DataFrame()
    by = by or ("component" if "component" in labels.columns else None)
    chosen = chosen_genes(located, genes)
    if by is None:
        table = _measure(located, chosen, bandwidth, neighbours)
    else:
        require(isinstance(located, Spots) and by in labels.columns, f"there is no label `{by}` to group by")
        assert isinstance(located, Spots)
        groups = labels.select(label=by).with_row_index().group_by("label", maintain_order=True).agg("index")
        scored = [(label, np.array(rows)) for label, rows in groups.iter_rows() if len(rows) > 3]
        require(scored, f"no value of `{by}` has four spots")
        log.info(f"{len(scored):,} values of `{by}`; {len(groups) - len(scored):,} more have under four spots")
        parts = [(label, _measure(located.take(rows), chosen, bandwidth, neighbours)) for label, rows in scored]
        table = pl.concat(part.select(pl.lit(label).alias(by), pl.all()) for label, part in parts)
    log.info(
        f"{len(chosen):,} genes in {len(positions_of(located)):,} places; {(table['q'] < 0.05).sum():,} with q under "
        f"0.05, {table['moran_i'].null_count():,} constant"
    )
    return table


def _measure(located: Located, genes: I64, bandwidth: float | None, neighbours: int | None) -> pl.DataFrame:
    positions = positions_of(located)
    n = float(len(positions))
    require(n > 3, "Moran's I needs at least four spots")
    weights: _Pairs | _Blur | _Tiles
    if bandwidth is not None:
        weights = _Tiles(located, bandwidth) if isinstance(located, Spots) else _Blur(located, bandwidth)
    elif neighbours is None and isinstance(located, Expression):
        weights = _Pairs(located, touching(located.mask))
    else:
        weights = _Pairs(located, nearest(positions, min(neighbours or NEIGHBOURS, len(positions) - 2)))
    s0, s1, s2 = weights.degrees.sum() / 2, weights.s1, (weights.degrees**2).sum()
    require(s0 > 1e-5, "no two spots are neighbours; give a --bandwidth of about the distance between them")
    with progress("Moran's I", len(genes)) as advance:

        def sums(block: I64) -> F64x2:
            found = weights.sums(block)
            advance(len(block))
            return found

        blocks = weights.blocks(genes)
        products, fourth = np.vstack(
            list(map(sums, blocks)) if isinstance(weights, _Tiles) else parallel_map(sums, blocks)
        ).T
    statistic = np.where(fourth > 0, products / s0, np.nan)
    mean = -1 / (n - 1)
    plain = n * ((n * n - 3 * n + 3) * s1 - n * s2 + 3 * s0**2)
    tailed = fourth / n * ((n * n - n) * s1 - 2 * n * s2 + 6 * s0**2)
    variance = (plain - tailed) / ((n - 1) * (n - 2) * (n - 3) * s0**2) - mean**2
    z = (statistic - mean) / np.sqrt(np.where(variance > 1e-9 * mean**2, variance, np.nan))
    p = np.array([math.erfc(abs(score) / math.sqrt(2)) for score in z])
    names = [located.genes[gene] for gene in genes]
    return pl.DataFrame({"gene": names, "moran_i": statistic, "z": z, "p": p, "q": q_values(p)}).fill_nan(None)


# Each kind of weights has `degrees` (row plus column sums), `s1` (half the sum of the squares of W plus its
# transpose) and `sums`: for each gene, z'Wz and the sum of the fourth powers of its z-scores.


class _Pairs:
    def __init__(self, located: Located, pairs: I32x2) -> None:
        self.located, self.pairs, self.blocks = located, pairs, located.block_indices
        spots = len(positions_of(located))
        self.degrees = np.bincount(pairs.ravel(), minlength=spots).astype(np.float64)
        times = np.unique(pairs.min(1).astype(np.int64) * spots + pairs.max(1), return_counts=True)[1]
        self.s1 = float((times**2).sum())

    def sums(self, genes: I64) -> F64x2:
        sums = np.zeros((len(genes), 2))
        _pair_sums(np.ascontiguousarray(self.located.expand(genes)), self.pairs, sums)
        return sums


class _Blur:
    """On a grid, Gaussian weights are one small matrix for each axis."""

    def __init__(self, volume: Expression, bandwidth: float) -> None:
        self.volume, self.blocks = volume, volume.block_indices
        used = [np.flatnonzero(area) for area in volume.areas]
        self.mask = volume.mask[np.ix_(*used)]
        with np.errstate(over="ignore"):
            gaps = [
                (index[:, None] - index) * size / bandwidth for index, size in zip(used, volume.voxel_size, strict=True)
            ]
            self.kernels = [np.exp(-0.5 * np.minimum(gap**2, 100)) for gap in gaps]
        ones = np.ones(len(volume.voxels))
        self.degrees = 2 * self._lag(ones, self.kernels)
        self.s1 = 2 * float(self._lag(ones, [kernel**2 for kernel in self.kernels]).sum())

    def _lag(self, values: F64, kernels: list[F64x2]) -> F64:
        box = np.zeros(self.mask.shape)
        box[self.mask] = values
        for kernel in kernels:  # each product also moves its axis to the end
            box = box.reshape(len(kernel), -1).T @ kernel
        return box.reshape(self.mask.shape)[self.mask] - values

    def sums(self, genes: I64) -> F64x2:
        scores = standardise(self.volume.expand(genes))
        return np.array([(z @ self._lag(z, self.kernels), (z * z) @ (z * z)) for z in scores])


class _Tiles:
    def __init__(self, spots: Spots, bandwidth: float) -> None:
        self.spots, self.weights = spots, GaussianWeights(spots.positions, None, bandwidth)
        self.degrees = np.zeros(len(spots.positions))

        def add(rows: I64) -> float:
            squares = 0.0
            for _, tile in self.weights.tiles(rows):
                self.degrees[rows] += 2 * tile.sum(1, dtype=np.float64)
                squares += np.square(tile).sum(dtype=np.float64)
            return squares

        self.s1 = 2 * sum(parallel_map(add, self.weights.groups))

    def blocks(self, genes: I64) -> list[I64]:
        return np.array_split(genes, -(-len(genes) // max(64, BATCH_VALUES // len(self.degrees))))

    def sums(self, genes: I64) -> F64x2:
        z = by_spot(self.spots, genes)
        return np.column_stack([self.weights.products(z, z), np.einsum("sg,sg,sg,sg->g", z, z, z, z, dtype=np.float64)])


@simd_kernel
def _pair_sums(values: F64x2, pairs: I32x2, sums: F64x2) -> None:
    """Overwrites `values`."""
    spots = values.shape[1]
    for gene in range(len(values)):
        row, size, total = values[gene], 0.0, 0.0
        for spot in range(spots):
            size += abs(row[spot])
            total += row[spot]
        if size < 1e-290:
            continue
        mean, unit = total / spots, spots / size
        second = fourth = products = 0.0
        for spot in range(spots):
            z = row[spot] = (row[spot] - mean) * unit
            second += z * z
            fourth += (z * z) * (z * z)
        for pair in range(len(pairs)):
            products += row[np.uint32(pairs[pair, 0])] * row[np.uint32(pairs[pair, 1])]
        variance = second / spots
        if variance > 1e-22:
            sums[gene, 0], sums[gene, 1] = products / variance, fourth / variance**2
