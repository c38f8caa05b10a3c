"""Figures of layouts and spots."""

import logging
import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tomokit.plot.cloud import MISSING, Cloud, Colouring
from tomokit.plot.style import plain, styled
from tomokit.runtime.arrays import F64, I64, F64x2
from tomokit.tomo.values import AXES, require

log = logging.getLogger(__name__)

VIEWS = ((0, 1, 2), (0, 2, 1), (1, 2, 0))  # across, up, and towards the eye
MOST_GROUPS, MOST_COLOURINGS = 24, 8
MOST_MARKERS = 8000  # a panel with more points is painted as an image
PIXELS = 220  # an inch


class Panel(NamedTuple):
    title: str
    positions: F64x2
    rows: I64
    view: tuple[int, int, int] = VIEWS[0]


@styled()
def plot_points(cloud: Cloud) -> Figure:
    """One block of panels for each colouring: a panel a group, or three views of one 3D layout, beside its truth."""
    require(
        len(cloud.colourings) <= MOST_COLOURINGS, f"a figure holds {MOST_COLOURINGS} colourings; write .html for more"
    )
    panels, columns = _panels(cloud)
    rows = math.ceil(len(panels) / columns)
    width = {1: 5.2, 2: 4.0, 3: 3.0}.get(columns, 2.3)
    shapes = [_frame(panel)[1] for panel in panels]
    height = width * float(np.clip(max(up / (across or 1) for across, up in shapes), 0.3, 1.2))
    beside = min(len(cloud.colourings), 2) if len(panels) == 1 else 1
    blocks = math.ceil(len(cloud.colourings) / beside)
    figure = Figure(figsize=(beside * (columns * (width + 0.45) + 0.9), blocks * rows * (height + 0.7)))
    for part, colouring in zip(figure.subfigures(blocks, beside, squeeze=False).flat, cloud.colourings, strict=False):
        grid = part.subplots(rows, columns, squeeze=False)
        for axes, panel in zip(grid.flat, panels, strict=False):
            _draw(axes, panel, colouring, max(width, height))
        for axes in grid.flat[len(panels) :]:
            axes.set_axis_off()
        _key(part, grid, colouring)
    return figure


def _panels(cloud: Cloud) -> tuple[list[Panel], int]:
    parts = list(cloud.parts().items())
    if len(parts) > MOST_GROUPS:
        log.warning(f"showing the first {MOST_GROUPS} of {len(parts):,} groups; --groups picks others")
    if len(parts) > 1:
        panels = [Panel(key, cloud.positions, rows) for key, rows in parts[:MOST_GROUPS]]
        return panels, len(panels) if len(panels) < 4 else min(math.ceil(math.sqrt(len(panels))), 6)
    [(key, rows)] = parts
    sets = [Panel(key, cloud.positions, rows)]
    if cloud.truth is not None and len(known := rows[~np.isnan(cloud.truth[rows, 0])]):
        sets = [Panel("truth", cloud.truth, known), Panel(key or "layout", cloud.positions, rows)]
    panels = [each._replace(view=view) for each in sets for view in VIEWS[: 3 if each.positions.shape[1] == 3 else 1]]
    return panels, len(panels) if len(panels) < 5 else 3


def _frame(panel: Panel) -> tuple[F64, F64]:
    """The centre and the sides of what a panel shows. The views of a 3D layout are squares of one size."""
    points = panel.positions[panel.rows]
    low, extent, plane = points.min(0), np.ptp(points, axis=0), list(panel.view[:2])
    span = max(extent.max(), 1e-9 * np.abs(low).max()) or 1.0
    sides = np.maximum(extent[plane], span if len(extent) == 3 else 0.25 * span)
    return (low + extent / 2)[plane], sides + 0.06 * span


def _draw(axes: Axes, panel: Panel, colouring: Colouring, inches: float) -> None:
    across, up, depth = panel.view
    rows = np.random.default_rng(0).permutation(panel.rows)  # no side or label is always on top
    if panel.positions.shape[1] == 3:
        rows = rows[np.argsort(panel.positions[rows, depth] * (-1 if depth == 1 else 1), kind="stable")]
    points, colours = panel.positions[rows][:, [across, up]], colouring.palette[colouring.codes[rows]]
    low, (centre, sides) = points.min(0), _frame(panel)
    span = sides.max()
    cover = 1.3 if panel.positions.shape[1] == 3 else 0.8  # enough in 3D that the front hides the back
    diameter = min(cover * inches * math.sqrt(max(np.ptp(points / span, axis=0).prod(), 0.1) / len(rows)), 0.09)
    if len(rows) <= MOST_MARKERS:
        axes.scatter(points[:, 0], points[:, 1], s=(72 * diameter) ** 2, c=colours / 255, linewidths=0)
    else:
        pitch, reach = span / (inches * PIXELS), max(round(diameter * PIXELS / 2), 1)
        image = _paint(np.round((points - low) / pitch).astype(np.int64), colours, reach)
        corner = low - (reach + 0.5) * pitch
        far = corner + np.array(image.shape[1::-1]) * pitch
        axes.imshow(image, extent=(corner[0], far[0], corner[1], far[1]), interpolation="auto")
    limits = np.column_stack([centre - sides / 2, centre + sides / 2])
    axes.set(xlim=limits[0], ylim=limits[1], aspect="equal", xlabel=AXES[across], ylabel=AXES[up])
    axes.set_title(plain(panel.title))


def _paint(cells: Any, colours: Any, reach: int) -> Any:
    """An RGBA image of a disc for each point, later ones on top."""
    width, height = cells.max(0) + 1
    centres = np.zeros((height, width), np.int32)
    np.maximum.at(centres, (cells[:, 1], cells[:, 0]), np.arange(1, len(cells) + 1, dtype=np.int32))
    top = np.zeros((height + 2 * reach, width + 2 * reach), np.int32)
    for down, along in np.ndindex(2 * reach + 1, 2 * reach + 1):
        if math.hypot(down - reach, along - reach) <= reach + 0.3:
            window = top[down : down + height, along : along + width]
            np.maximum(window, centres, out=window)
    opaque = np.column_stack([colours, np.full(len(colours), 255, np.uint8)])
    return np.vstack([np.array([255, 255, 255, 0], np.uint8), opaque])[top]


def _key(part: Any, grid: Any, colouring: Colouring) -> None:
    if colouring.limits:
        low, high = colouring.limits
        scale = ScalarMappable(Normalize(low, high if high > low else low + max(abs(low), 1)), "viridis")
        extend = "max" if colouring.clipped else "neither"
        bar = part.colorbar(
            scale, ax=grid, label=plain(colouring.name), extend=extend, shrink=0.7 / len(grid), aspect=18
        )
        bar.outline.set_visible(False)
    elif colouring.labels:
        entries = list(enumerate(colouring.labels)) + [(MISSING, "other")] * bool((colouring.codes == MISSING).any())
        marks = [Line2D([], [], marker="o", linestyle="", color=colouring.palette[code] / 255) for code, _ in entries]
        legend = part.legend(marks, ["."] * len(marks), title=plain(colouring.name), loc="outside right center")
        for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
            text.set_text(plain(label))  # passed in, a label that begins with _ would be dropped
