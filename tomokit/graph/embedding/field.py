"""The all-pairs term: on a grid, or pair by pair where a thin layout would leave most of the grid empty."""

import math

import numpy as np

from tomokit.graph.embedding.grid import NODES_PER_BLOCK, grid_field, grid_for
from tomokit.graph.embedding.model import squared_distance
from tomokit.runtime.arrays import F64, I64, F64x2, I64x2
from tomokit.runtime.kernels import kernel
from tomokit.runtime.threads import parallel_blocks

CUTOFF = 3.0  # widths
CELLS_PER_NODE = 20  # below which the grid is always faster
PAIRS_PER_CELL = 5  # that cost the same


def gaussian_field(points: F64x2, mass: F64, side_a: int | None, width: float = 1.0) -> F64x2:
    """For each node, the sum over its possible partners of mass * exp(-d^2 / width^2), and its gradient.

    Partners are the other side, or all other nodes if `side_a` is None. Column 0 is the sum.
    """
    grid = grid_for(points, width)
    if grid.cells.prod() > CELLS_PER_NODE * len(points):
        order, runs = _nearby(points, width)
        if (runs[:, 1::2] - runs[:, ::2]).sum() < PAIRS_PER_CELL * grid.cells.prod():
            field = np.zeros((len(points), points.shape[1] + 1))
            arrays = points[order], mass[order], order, runs, field
            sides = -1 if side_a is None else side_a
            parallel_blocks(lambda a, b: _sum_pairs(a, b, *arrays, sides, width), len(points), NODES_PER_BLOCK // 4)
            return field
    return grid_field(points, mass, side_a, grid)


def _nearby(points: F64x2, width: float) -> tuple[I64, I64x2]:
    """An order of the points by cell, and for each in that order the runs that hold all points within the cutoff."""
    cell = np.minimum((points - points.min(0)) / (CUTOFF * width), 1 << 19).astype(np.int64) + 1
    keys = cell @ (1 << 20) ** np.arange(points.shape[1])
    order = np.argsort(keys, kind="stable")
    keys, steps = keys[order], np.arange(-1, 2)
    rows = (steps << 20) if points.shape[1] == 2 else ((steps << 20) + (steps << 40)[:, None]).ravel()
    runs = np.empty((len(points), 2 * len(rows)), np.int64)
    _find_runs(keys, (rows[:, None] + [-1, 2]).ravel(), runs)
    return order, runs


@kernel
def _find_runs(keys: I64, offsets: I64, runs: I64x2) -> None:
    for column in range(len(offsets)):
        place = 0
        for i in range(len(keys)):
            while place < len(keys) and keys[place] < keys[i] + offsets[column]:
                place += 1
            runs[i, column] = place


@kernel
def _sum_pairs(
    begin: int, end: int, points: F64x2, mass: F64, order: I64, runs: I64x2, field: F64x2, side_a: int, width: float
) -> None:
    scale, edge = 1 / width**2, math.exp(-(CUTOFF**2))
    for i in range(begin, end):
        row = field[order[i]]
        for run in range(runs.shape[1] // 2):
            for j in range(runs[i, 2 * run], runs[i, 2 * run + 1]):
                square = squared_distance(points, i, points, j) * scale
                if square < CUTOFF**2 and (i != j if side_a < 0 else (order[i] < side_a) != (order[j] < side_a)):
                    term = mass[j] * math.exp(-square)
                    row[0] += term - mass[j] * edge
                    for axis in range(points.shape[1]):
                        row[axis + 1] -= 2 * scale * term * (points[i, axis] - points[j, axis])
