"""The all-pairs term in linear time: spread the nodes on a grid with cubic B-splines, blur, and gather."""

import functools
import math
from typing import NamedTuple

import numpy as np

from tomokit.runtime.arrays import F64, I64, F64x2, F64x3
from tomokit.runtime.kernels import inline, simd_kernel
from tomokit.runtime.memory import require_memory
from tomokit.runtime.threads import parallel_blocks, parallel_map

# In widths of the Gaussian. At 0.5 pair terms are right to 0.5% of the peak, but the lattice leaves ripples that stop
# long thin arms from bending; in 2D a finer one costs little.
SPACING = {2: 0.3, 3: 0.5}
REACH = 3.0
NODES_PER_BLOCK = 8192


@functools.cache
def _taps(spacing: float) -> F64:
    """The blur that makes exp(-d^2) when joined with the two splines, each of which adds a variance of 1/3."""
    taps = np.exp(-(np.arange(round(REACH / spacing) + 1) ** 2) / (1 / spacing**2 - 4 / 3))
    return taps * (math.sqrt(math.pi) / spacing / (2 * taps.sum() - 1))


class Grid(NamedTuple):
    """A lattice fixed in space, so that the field is a smooth function of the points."""

    origin: F64
    cells: F64  # along x, y and z
    scale: float  # cells per unit of length


def grid_for(points: F64x2, width: float) -> Grid:
    scale, box = 1 / (SPACING[points.shape[1]] * width), np.zeros((2, 3))
    _bounds(points, box)
    origin = np.floor(box[0] * scale) - 1
    cells = np.floor(box[1] * scale) - origin + 3
    cells[points.shape[1] :] = 1
    return Grid(origin, cells, scale)


def grid_field(points: F64x2, mass: F64, side_a: int | None, lattice: Grid) -> F64x2:
    """The result of `gaussian_field`, for the width that `lattice` was made for."""
    (nodes, dims), (origin, cells, scale) = points.shape, lattice
    require_memory(32 * cells.prod(), "the layout's grid", "embed the parts of the graph separately, with --by")
    shape, taps = cells[::-1].astype(np.int64), _taps(SPACING[dims])

    def blurred(side: slice) -> F64x3:
        grid = np.zeros(tuple(shape))
        _spread(points[side], mass[side], origin, scale, grid)
        _blur(grid.ravel(), np.empty(grid.size), shape, taps)
        return grid

    sides = [slice(None)] if side_a is None else [slice(side_a), slice(side_a, None)]
    small = nodes + cells.prod() < 4 * NODES_PER_BLOCK
    grids = [blurred(side) for side in sides] if small else parallel_map(blurred, sides)
    field = np.empty((nodes, dims + 1))

    def gather(start: int, stop: int) -> None:
        _gather(start, stop, points, side_a or 0, origin, scale, grids[-1], grids[0], field)
        if side_a is None:
            _remove_self(start, stop, points, mass, scale, taps, field)

    parallel_blocks(gather, nodes, NODES_PER_BLOCK)
    return field


@inline
def _spline(t: float) -> tuple[float, float, float, float]:
    s = 1 - t
    return s * s * s / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t * t * t / 6


@inline
def _slope(t: float) -> tuple[float, float, float, float]:
    s = 1 - t
    return -s * s / 2, t * (1.5 * t - 2), s * (2 - 1.5 * s), t * t / 2


@inline
def _locate(coordinate: float, origin: float, scale: float, cells: int) -> tuple[int, float]:
    """The first of a point's four cells, and its offset within the second."""
    place = coordinate * scale - origin
    cell = min(max(int(place), 1), cells - 3)  # rounding may put an extreme point just outside
    return cell - 1, place - cell


@simd_kernel
def _bounds(points: F64x2, box: F64x2) -> None:
    for axis in range(points.shape[1]):
        low = high = points[0, axis]
        for i in range(len(points)):
            low, high = min(low, points[i, axis]), max(high, points[i, axis])
        box[0, axis], box[1, axis] = low, high


@inline
def _spread_plane(plane: F64x2, x: int, y: int, tx: float, ty: float, mass: float) -> None:
    wx, wy = _spline(tx), _spline(ty)
    for row in range(4):
        for column in range(4):
            plane[np.uint64(y + row), np.uint64(x + column)] += mass * wy[row] * wx[column]


@simd_kernel
def _spread(points: F64x2, mass: F64, origin: F64, scale: float, grid: F64x3) -> None:
    for i in range(len(points)):
        x, tx = _locate(points[i, 0], origin[0], scale, grid.shape[2])
        y, ty = _locate(points[i, 1], origin[1], scale, grid.shape[1])
        if points.shape[1] == 2:
            _spread_plane(grid[0], x, y, tx, ty, mass[i])
        else:
            z, tz = _locate(points[i, 2], origin[2], scale, grid.shape[0])
            wz = _spline(tz)
            for layer in range(4):
                _spread_plane(grid[z + layer], x, y, tx, ty, mass[i] * wz[layer])


@simd_kernel
def _blur(grid: F64, scratch: F64, shape: I64, taps: F64) -> None:
    """Blur along each axis in turn. A tap is one shifted pass over a slab, so every inner loop is contiguous."""
    slab = len(grid)
    for length in shape:
        stride = slab // length
        for number in range(len(grid) // slab if length > 1 else 0):
            target, source = grid[number * slab : (number + 1) * slab], scratch[:slab]
            occupied = 0.0
            for k in range(slab):
                source[k] = target[k]
                occupied += abs(target[k])
                target[k] *= taps[0]
            for shift in range(1, min(len(taps), length) if occupied else 0):
                tap, offset = taps[shift], shift * stride
                later, ahead = target[offset:], source[offset:]
                for k in range(slab - offset):
                    target[k] += tap * ahead[k]
                for k in range(slab - offset):
                    later[k] += tap * source[k]
        slab = stride


@inline
def _gather_plane(plane: F64x2, x: int, y: int, tx: float, ty: float) -> tuple[float, float, float]:
    wx, wy, sx, sy = _spline(tx), _spline(ty), _slope(tx), _slope(ty)
    value = along_x = along_y = 0.0
    for column in range(4):
        level = rise = 0.0
        for row in range(4):
            cell = plane[np.uint64(y + row), np.uint64(x + column)]
            level += wy[row] * cell
            rise += sy[row] * cell
        value += wx[column] * level
        along_x += sx[column] * level
        along_y += wx[column] * rise
    return value, along_x, along_y


@simd_kernel
def _gather(
    start: int,
    stop: int,
    points: F64x2,
    side_a: int,
    origin: F64,
    scale: float,
    seen_by_a: F64x3,
    seen_by_b: F64x3,
    field: F64x2,
) -> None:
    for i in range(start, stop):
        grid = seen_by_a if i < side_a else seen_by_b
        x, tx = _locate(points[i, 0], origin[0], scale, grid.shape[2])
        y, ty = _locate(points[i, 1], origin[1], scale, grid.shape[1])
        if points.shape[1] == 2:
            value, along_x, along_y = _gather_plane(grid[0], x, y, tx, ty)
        else:
            z, tz = _locate(points[i, 2], origin[2], scale, grid.shape[0])
            wz, sz = _spline(tz), _slope(tz)
            value = along_x = along_y = along_z = 0.0
            for layer in range(4):
                level, rise_x, rise_y = _gather_plane(grid[z + layer], x, y, tx, ty)
                value += wz[layer] * level
                along_x += wz[layer] * rise_x
                along_y += wz[layer] * rise_y
                along_z += sz[layer] * level
            field[i, 3] = along_z * scale
        field[i, 0], field[i, 1], field[i, 2] = value, along_x * scale, along_y * scale


@inline
def _self_term(coordinate: float, scale: float, taps: F64) -> tuple[float, float]:
    t = coordinate * scale - math.floor(coordinate * scale)
    weights, slopes = _spline(t), _slope(t)
    value = rise = 0.0
    for i in range(4):
        for j in range(4):
            value += weights[i] * taps[abs(i - j)] * weights[j]
            rise += slopes[i] * taps[abs(i - j)] * weights[j]
    return value, rise * scale / value


@simd_kernel
def _remove_self(start: int, stop: int, points: F64x2, mass: F64, scale: float, taps: F64, field: F64x2) -> None:
    """Subtract a node's own part as the grid has it; the exact part would leave a lone node a negative sum."""
    for i in range(start, stop):
        own = mass[i]
        for axis in range(points.shape[1]):
            own *= _self_term(points[i, axis], scale, taps)[0]
        field[i, 0] = max(field[i, 0] - own, 0.0)
        for axis in range(points.shape[1]):
            field[i, axis + 1] -= own * _self_term(points[i, axis], scale, taps)[1]
