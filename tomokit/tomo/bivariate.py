"""Bivariate Moran's I: how well each gene agrees between two sets of spots that do not coincide."""

import itertools
import logging
from collections.abc import Sequence

import numpy as np
import polars as pl

from tomokit.runtime.arrays import F64, I64, F32x2, F64x2
from tomokit.runtime.memory import require_memory
from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_map, serial_blas
from tomokit.tomo.alignment import Outline, alignment_genes, find_motion, outline
from tomokit.tomo.neighbours import GaussianWeights, radius, require_same_units, spacing
from tomokit.tomo.spots import Located, Spots, positions_of, shared_genes, standardise
from tomokit.tomo.values import AXES, require

log = logging.getLogger(__name__)

BATCH_VALUES = 2**24
SLICE_LANDMARKS = 150


@serial_blas()
def compare_moran(
    found: Located,
    reference: Located,
    *,
    bandwidth: float | None = None,
    top_spots: float | None = None,
    slices: tuple[int, int] | None = None,
    align: bool = False,
    published: bool = False,
    genes: Sequence[str] | None = None,
) -> pl.DataFrame:
    """`gene moran_i` for the shared genes: the mean product of z-scores under Gaussian weights.

    `bandwidth` defaults to the spacing of the coarser set. With `top_spots`, only pairs of a non-zero reference spot
    and one of the highest of `found` count, their share being that many times the reference's non-zero share.
    `slices` names the axis to slice each along: the table is then `gene slice against_slice moran_i best`, and
    `align` first moves each slice onto its partner, by PASTE's own recipe if `published`.
    """
    indices = shared_genes(found, reference, genes)
    sides = [_Side(each, axis) for each, axis in zip((found, reference), slices or (None, None), strict=True)]
    here, there = sides
    require(
        here.positions.shape[1] == there.positions.shape[1],
        "one set is flat and the other has three axes; compare slices with --slices AXIS",
    )
    require_same_units(here.positions, there.positions)
    bandwidth = bandwidth or max(
        float(np.median([spacing(side.positions[rows]) for rows in side.slices])) for side in sides
    )
    require(bandwidth > 0, "the spots all lie in one place")
    pairs = list(itertools.product(range(len(here.slices)), range(len(there.slices))))
    count = len(indices[0])
    require_memory(60.0 * len(pairs) * count, f"{count:,} genes in {len(pairs):,} pairs of slices", "choose --genes")
    if align:
        features = alignment_genes(found, reference, published)
        outlines = [side.outlines(chosen, published) for side, chosen in zip(sides, features, strict=True)]
    with progress("placing slices", len(pairs)) as advance:

        def place(pair: tuple[int, int]) -> GaussianWeights:
            positions = here.positions[here.slices[pair[0]]]
            if align:
                positions = find_motion(outlines[0][pair[0]], outlines[1][pair[1]], published=published).move(positions)
            advance(1)
            return GaussianWeights(positions, there.positions[there.slices[pair[1]]], bandwidth)

        weights = parallel_map(place, pairs)
    totals = np.array(parallel_map(GaussianWeights.total, weights))
    require(totals.max() > 0, "the two sets do not overlap; move one onto the other with align-slices or --align")
    offset = float(np.linalg.norm(here.positions.mean(0) - there.positions.mean(0)))
    if not align and offset > radius(there.positions) / 2:
        log.warning(f"the two sets' centres are {offset:.4g} apart; unless they share an origin, align them first")
    batch = max(64, BATCH_VALUES // (len(here.positions) + len(there.positions)))
    scores = []
    with progress("Moran's I", count) as advance:
        for start in range(0, count, batch):
            values = [side.values(chosen[start : start + batch]) for side, chosen in zip(sides, indices, strict=True)]

            def score(number: int, values: list[list[_Values]] = values) -> F64:
                first, second = pairs[number]
                return _score(weights[number], totals[number], values[0][first], values[1][second], top_spots)

            scores.append(np.array(parallel_map(score, range(len(pairs)))).T)
            advance(len(scores[-1]))
    log.info(
        f"{count:,} shared genes, bandwidth {bandwidth:.4g}" + (f", {len(pairs):,} pairs of slices" if slices else "")
    )
    names = pl.Series("gene", [found.genes[gene] for gene in indices[0]])
    table = pl.DataFrame(
        {"gene": names.gather(np.arange(count).repeat(len(pairs))), "moran_i": np.vstack(scores).ravel()}
    )
    if slices:
        first, second = np.tile(pairs, (count, 1)).T
        known = np.nan_to_num(np.vstack(scores), nan=-np.inf)
        best = (known.argmax(1)[:, None] == np.arange(len(pairs))) & np.isfinite(known)
        columns = {"slice": here.levels.gather(first), "against_slice": there.levels.gather(second)}
        table = table.select("gene", **columns, moran_i="moran_i", best=best.ravel())
    return table.fill_nan(None)


class _Values:
    """A batch of genes in one slice, as spots x genes."""

    def __init__(self, blocks: list[tuple[F32x2, F32x2]]) -> None:
        self.z = np.ascontiguousarray(np.vstack([z for z, _ in blocks]).T)
        self.non_zero = np.ascontiguousarray(np.vstack([flags for _, flags in blocks]).T)


class _Side:
    """One of the two sets, as slices; without an axis it is one slice with all its coordinates."""

    def __init__(self, located: Located, axis: int | None) -> None:
        self.located, self.positions = located, positions_of(located)
        if isinstance(located, Spots) and located.labels is not None and "component" in located.labels.columns:
            require(located.labels["component"].n_unique() == 1, "each component has its own coordinates; give one")
        if axis is None or self.positions.shape[1] == 2:
            self.levels, self.slices = pl.Series([0]), [np.arange(len(self.positions))]
            if self.positions.shape[1] == 3 and np.ptp(self.positions[:, 2]) == 0 and not isinstance(located, Spots):
                self.positions = self.positions[:, :2]
            return
        along = self.positions[:, axis] if isinstance(located, Spots) else located.voxels[:, axis]
        levels, sizes = np.unique(along, return_counts=True)
        require(
            sizes[sizes > 3].sum() > len(along) / 2,
            f"{AXES[axis]} takes {len(levels):,} values in {len(along):,} spots, so they do not lie in slices across "
            "it; use bin-spots first, or another axis",
        )
        members = np.split(np.argsort(along, kind="stable"), np.cumsum(sizes)[:-1])
        self.levels = pl.Series(levels[sizes > 3], dtype=None if (levels % 1).any() else pl.Int64, strict=False)
        self.slices = [rows for rows in members if len(rows) > 3]
        self.positions = np.delete(self.positions, axis, axis=1)

    def values(self, genes: I64) -> list[_Values]:
        def cut(block: I64) -> list[tuple[F32x2, F32x2]]:
            values = self.located.expand(block)
            parts = [values] if len(self.slices[0]) == values.shape[1] else [values[:, rows] for rows in self.slices]
            flags = [part != 0 for part in parts]
            return [(standardise(part).astype(np.float32), each) for part, each in zip(parts, flags, strict=True)]

        return [
            _Values(list(blocks)) for blocks in zip(*parallel_map(cut, self.located.block_indices(genes)), strict=True)
        ]

    def outlines(self, genes: I64, published: bool) -> list[Outline]:
        require_memory(24.0 * len(genes) * len(self.positions), "aligning on these genes", "leave out --published")
        values: F64x2 = self.located.expand(genes)
        landmarks = None if published else SLICE_LANDMARKS
        return [outline(self.positions[rows], values[:, rows], landmarks) for rows in self.slices]


def _score(weights: GaussianWeights, total: float, here: _Values, there: _Values, top_spots: float | None) -> F64:
    if top_spots is None:
        products, totals = weights.products(here.z, there.z), np.array(total)
    else:
        top, present = _highest(here.z, top_spots * there.non_zero.mean(0)), there.non_zero.astype(np.float32)
        both = weights.products(np.hstack([here.z * top, top]), np.hstack([there.z * present, present]))
        products, totals = np.split(both, 2)
    defined = here.z.any(0) & there.z.any(0) & (totals > 0)
    return np.divide(products, totals, out=np.full(len(products), np.nan), where=defined)


def _highest(values: F32x2, shares: F64) -> F32x2:
    """1 for each column's highest spots. Those tied for the last places share them, so that row order has no say."""
    counts = np.clip(np.round(shares * len(values)), 1, len(values)).astype(np.int64)
    cut = np.sort(values, axis=0)[len(values) - counts, np.arange(len(counts))]
    above, tied = values > cut, values == cut
    return above + tied * ((counts - above.sum(0)) / tied.sum(0)).astype(np.float32)
