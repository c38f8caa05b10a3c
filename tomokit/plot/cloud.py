"""Points and the ways to colour them, as both the figures and the page draw them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.colors import to_rgb

from tomokit.runtime.arrays import F64, I64, F64x2
from tomokit.runtime.threads import parallel_map
from tomokit.tomo.spots import Located, positions_of

log = logging.getLogger(__name__)

MISSING = 255  # the code of a point without a value
GREY = (200, 200, 200)
CATEGORIES = "#1f5f99 #e8862c #3a9a5c #d1495b #8562b0 #8c5a44 #df7fc0 #2ab3c0 #b0ad2a #333333 #9ec5e8 #f3c68f".split()  # noqa: SIM905
PAGE_VALUES = 20_000_000
PAGE_GENES = 200


@dataclass(frozen=True)
class Colouring:
    """One byte a point, which indexes `palette` (256 x 3). It has `limits` if it is a scale, `labels` if categories."""

    name: str
    codes: Any
    palette: Any
    limits: tuple[float, float] | None = None
    labels: Sequence[str] = ()
    clipped: bool = False


@dataclass(frozen=True)
class Cloud:
    """`groups` gives the rows of each separate tissue; `truth` the true positions, NaN where unknown."""

    positions: F64x2
    colourings: Sequence[Colouring]
    groups: dict[str, I64] = field(default_factory=dict)
    truth: F64x2 | None = None
    voxel: float | None = None  # the longest edge, if the points are voxels

    def parts(self) -> dict[str, I64]:
        return self.groups or {"": np.arange(len(self.positions))}


def _palette(colours: Any) -> Any:
    palette = np.full((256, 3), GREY, np.uint8)
    palette[: len(colours)] = np.round(255 * np.asarray(colours)[:, :3])
    return palette


SCALE = _palette(colormaps["viridis"](np.linspace(0, 1, MISSING)))


def by_value(name: str, values: F64, *, clip: bool = True) -> Colouring:
    """A scale from the least value to the greatest or, with `clip`, to the 99th percentile of those above the least."""
    known = np.isfinite(values)
    low, high = (values[known].min(), values[known].max()) if known.any() else (0.0, 0.0)
    top = np.quantile(values[known & (values > low)], 0.99, method="higher") if clip and high > low else high
    shares = (np.where(known, np.minimum(values, top), low) / 2 - low / 2) / (top / 2 - low / 2 or 1)
    codes = np.where(known, np.round(shares * (MISSING - 1)), MISSING).astype(np.uint8)
    return Colouring(name, codes, SCALE, (float(low), float(top)), clipped=bool(top < high))


def by_label(name: str, labels: pl.Series) -> Colouring:
    """A colour for each of the commonest labels; the rest, and empty ones, are grey."""
    counts = labels.filter(labels != "").alias("label").value_counts().sort("count", "label", descending=[True, False])
    shown = sorted(counts["label"].head(len(CATEGORIES)))
    codes = labels.replace_strict(shown, list(range(len(shown))), default=MISSING, return_dtype=pl.UInt8).to_numpy()
    return Colouring(name, codes, _palette([to_rgb(colour) for colour in CATEGORIES]), labels=shown)


def by_place(name: str, positions: F64x2) -> Colouring:
    """A smooth field of colour over the positions, in which a fold or a twist shows as a seam."""
    known = ~np.isnan(positions[:, 0])
    low, extent = positions[known].min(0), np.ptp(positions[known], axis=0)
    shares = np.nan_to_num((positions - low) / np.where(extent > 0, extent, 1))
    if positions.shape[1] == 2:
        shares, steps = shares[:, np.argsort(-extent, kind="stable")], (25, 10)
        along, across = np.indices(steps).reshape(2, -1, 1) / (np.array(steps) - 1).reshape(2, 1, 1)
        hue = colormaps["turbo"](0.06 + 0.88 * along[:, 0])[:, :3]
        colours = hue * (0.55 + 0.35 * across) + 0.1 * across
    else:
        steps = (7, 6, 6)  # type: ignore[assignment]
        colours = 0.08 + 0.84 * np.argwhere(np.ones(steps)) / (np.array(steps) - 1)
    cells = np.minimum(shares * steps, np.array(steps) - 1).astype(np.int64)
    codes = np.where(known, np.ravel_multi_index(tuple(cells.T), steps), MISSING).astype(np.uint8)
    return Colouring(name, codes, _palette(colours))


def uniform(count: int) -> Colouring:
    return Colouring("", np.zeros(count, np.uint8), _palette([to_rgb(CATEGORIES[0])]))


def striking_genes(located: Located, count: int) -> I64:
    """The genes with the greatest variance over their mean, the greatest first."""

    def contrast(genes: I64) -> F64:
        values = located.expand(genes)
        mean = values.mean(1)
        variance = np.einsum("gv,gv->g", values, values) / values.shape[1] - mean**2
        return variance / np.where(mean > 0, mean, 1)

    scores = np.concatenate(parallel_map(contrast, located.block_indices()))
    chosen = np.argsort(-scores, kind="stable")[:count]
    if count < len(scores):
        log.info(f"showing {count:,} of {len(scores):,} genes, by variance over mean; --genes picks others")
    return chosen


def page_room(points: int) -> int:
    """How many colourings a page offers unasked."""
    return int(np.clip(PAGE_VALUES // points, 1, PAGE_GENES))


def gene_cloud(located: Located, genes: Sequence[int] | I64) -> Cloud:
    size = getattr(located, "voxel_size", None)
    colourings = [
        by_value(located.genes[gene], values, clip=size is None)
        for block in located.block_indices(genes)
        for gene, values in zip(block, located.expand(block), strict=True)
    ]
    return Cloud(positions_of(located), colourings, voxel=size and max(size))
