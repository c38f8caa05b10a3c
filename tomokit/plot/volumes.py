"""Figures of genes in a volume."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tomokit.plot.charts import MOST_GENES
from tomokit.plot.style import plain, styled
from tomokit.runtime.arrays import I64
from tomokit.tomo.values import AXES, Expression, require

SLICES = 6
WIDTH = 8.5  # inches


@styled()
def plot_genes(volume: Expression, genes: Sequence[int] | I64, *, axis: int = 2) -> Figure:
    """For each gene, its mean through the tissue along each axis, and evenly spaced slices across `axis`."""
    require(len(genes) <= MOST_GENES, f"a figure holds {MOST_GENES} genes; write .html for more")
    low, high = volume.voxels.min(0), volume.voxels.max(0) + 1
    mask = volume.mask[tuple(map(slice, low, high))]
    borders = (np.array([low, high]) - 0.5) * volume.voxel_size
    lengths = borders[1] - borders[0]
    planes = [[other for other in range(3) if other != along] for along in range(3)]
    ratios = [float(np.clip(lengths[across] / lengths[up], 0.3, 4)) for across, up in planes]
    filled = np.flatnonzero(mask.any(tuple(planes[axis])))
    count = min(SLICES, len(filled))
    chosen = filled[((np.arange(count) + 0.5) / count * len(filled)).astype(int)]
    per_row = 3 if ratios[axis] > 1.8 else SLICES
    rows = -(-count // per_row)
    heights = [
        min((WIDTH - 2.6) / sum(ratios), 2.6) + 0.75,
        rows * (min((WIDTH - 1.4) / per_row / ratios[axis], 2) + 0.35),
    ]
    figure = Figure(figsize=(WIDTH, len(genes) * (sum(heights) + 0.35)))

    def show(axes: Any, image: Any, along: int, scale: Normalize) -> Any:
        return axes.imshow(image.T, extent=borders[:, planes[along]].T.ravel(), norm=scale, cmap="viridis")

    def key(part: Any, image: Any, axes: Any, label: str) -> None:
        bar = part.colorbar(image, ax=axes, label=label, shrink=0.8, aspect=14, fraction=0.04, pad=0.02)
        bar.outline.set_visible(False)

    for block, gene, values in zip(
        figure.subfigures(len(genes), squeeze=False).flat, genes, volume.expand(genes), strict=True
    ):
        block.suptitle(plain(volume.genes[gene]), fontweight="bold", fontsize=11)
        box = np.zeros(mask.shape)
        box[mask] = values
        above, below = block.subfigures(2, height_ratios=heights)
        means = [np.ma.array(box, mask=~mask).mean(along) for along in range(3)]
        scale = Normalize(0, max(mean.max() for mean in means) or 1)
        views = above.subplots(1, 3, width_ratios=ratios[::-1])
        for axes, along in zip(views, (2, 1, 0), strict=True):
            image = show(axes, means[along], along, scale)
            axes.set(xlabel=AXES[planes[along][0]], ylabel=AXES[planes[along][1]], title=f"along {AXES[along]}")
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
            axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        key(above, image, views, "mean")
        scale = Normalize(0, box.take(chosen, axis).max() or 1)
        cuts = below.subplots(rows, per_row, squeeze=False)
        for axes in cuts.flat:
            axes.set_axis_off()
        for axes, number in zip(cuts.flat, chosen, strict=False):
            image = show(axes, np.ma.array(box.take(number, axis), mask=~mask.take(number, axis)), axis, scale)
            axes.set_title(f"{AXES[axis]} slice {low[axis] + number}", fontsize=9)
        key(below, image, cuts, "value")
    return figure
