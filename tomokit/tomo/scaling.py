"""Rescales the mask to three profiles at a cost per sweep of its runs along z, not of its voxels.

A run's sum is read from a disjoint sparse table, as two partial sums that meet inside the run. Prefix sums would be
as fast, but their differences cancel to nothing once the factors span sixteen orders of magnitude.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tomokit.runtime.arrays import F64, I64, F64x2, I32x2
from tomokit.runtime.kernels import inline, simd_kernel
from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_blocks
from tomokit.tomo.values import Mask

LANES = 64  # genes that share one pass over the runs
SWEEPS_BETWEEN_CHECKS = 16
CEILING = 1e90  # three such factors still multiply to a finite number


# (genes, targets, factors, sweeps) to the new factors, their section sums, and the misfit met in each sweep and after
# the last. All arrays have one column a gene.
Sweep = Callable[[I64, F64x2, F64x2, int], tuple[F64x2, F64x2, F64x2]]


class Scaled(NamedTuple):
    factors: F64x2  # genes x sections of x, y and z
    projected: F64x2  # the section sums that they give
    residuals: F64  # the share of each gene by which those miss its profiles, as the mean over the axes
    trace: list[float]  # the mean residual met in each sweep


class MaskRuns:
    """A mask as its runs along z. A run is an x, a y and a span of z; many runs share their span. It is a `Sweep`."""

    def __init__(self, mask: Mask) -> None:
        self.nx, _, self.nz = mask.shape
        x, y, first, last = runs_along_z(mask)
        ends, span = np.unique(first * self.nz + last, return_inverse=True)
        first, last = np.divmod(ends, self.nz)
        level = np.frexp(first ^ last)[1]  # the highest bit in which the ends differ; 0 for a single voxel
        self.levels = int(level.max()) + 1
        spare = self.levels * self.nz  # a row of zeros, the second half of single voxels
        halves = level * self.nz + first, np.where(level > 0, level * self.nz + last, spare)
        self.halves = np.ascontiguousarray(np.column_stack(halves), np.int32)
        self.rows = sum(mask.shape) + len(ends) + 1  # the sections, the spans, and zeros
        rows = x, self.nx + y, sum(mask.shape) + span
        self.by_x, self.by_y, self.by_span = (
            _in_fours(rows[axis], rows[axis - 1], rows[axis - 2], self.rows - 1) for axis in range(3)
        )

    def __call__(self, genes: I64, targets: F64x2, factors: F64x2, sweeps: int) -> tuple[F64x2, F64x2, F64x2]:
        sections, lanes = targets.shape
        (found, sums), met = np.zeros((2, self.rows, lanes)), np.zeros((sweeps + 1, lanes))
        found[:sections] = factors
        table = np.empty((self.levels * self.nz + 1, lanes))
        _sweep(self.by_x, self.by_y, self.by_span, self.halves, self.nx, self.nz, targets, found, sums, met, table)
        return found[:sections], sums[:sections], met


def runs_along_z(mask: Mask) -> tuple[I64, I64, I64, I64]:
    """The x, y, first z and last z of each unbroken run of tissue, in the order of the voxels."""
    edges = np.diff(mask.astype(np.int8), axis=2, prepend=np.int8(0), append=np.int8(0))
    x, y, first = np.nonzero(edges > 0)
    return x, y, first, np.nonzero(edges < 0)[2] - 1


def _in_fours(owner: I64, first: I64, second: I64, zeros: int) -> I32x2:
    """Rows of an owner and four of its pairs, padded with `zeros`: four products a store is twice as fast as one."""
    order = np.argsort(owner, kind="stable")
    place = np.arange(len(owner)) - np.searchsorted(owner[order], owner[order])
    row = np.cumsum(place % 4 == 0) - 1
    packed = np.full((row[-1] + 1, 9), zeros, np.int32)
    packed[row, 0], packed[row, 1 + place % 4], packed[row, 5 + place % 4] = owner[order], first[order], second[order]
    return packed


def scale_until_met(
    sweep: Sweep,
    targets: F64x2,
    *,
    max_sweeps: int,
    tolerance: float | F64,
    start: F64x2 | None = None,
    least_gain: float = 1e-5,
) -> Scaled:
    """Fit each row of `targets`, three profiles that sum to 1, until it is met or a sweep gains under `least_gain`."""
    factors, projected = np.ones_like(targets) if start is None else start.copy(), np.zeros_like(targets)
    latest, tolerance = np.full(len(targets), np.inf), np.broadcast_to(tolerance, len(targets))
    active = np.arange(len(targets))
    trace: list[float] = []
    with progress("fitting genes", len(targets)) as advance:
        while len(active) and len(trace) < max_sweeps:
            sweeps = min(max(len(trace), 2), SWEEPS_BETWEEN_CHECKS, max_sweeps - len(trace))

            def block(first: int, stop: int, active: I64 = active, sweeps: int = sweeps) -> F64:
                genes = active[first:stop]
                wanted = targets[genes].T.copy()
                found, sums, met = sweep(genes, wanted, factors[genes].T.copy(), sweeps)
                factors[genes], projected[genes], latest[genes] = found.T, sums.T, met[-1] / 3
                return met[:-1].sum(1) / 3

            before = latest[active]
            met = np.sum(parallel_blocks(block, len(active), LANES), axis=0)
            now = latest[active]
            trace += list((met + latest.sum() - now.sum()) / len(targets))
            going = (now > tolerance[active]) & (np.abs(before - now) > least_gain * sweeps * now)
            going &= factors[active].max(1) < CEILING**0.6
            advance(int(np.sum(~going)))
            active = active[going]
    return Scaled(factors, projected, latest, trace)


@inline
def _inner_neighbour(level: int, z: int, nz: int) -> int:
    """The next section towards the middle of z's block of 2**level sections, or -1 if z touches the middle."""
    half = 1 << (level - 1)
    inner = z - 1 if z & half else z + 1
    return inner if inner < nz and (inner ^ z) < half else -1


@inline
def _tabulate(factors: F64x2, offset: int, nz: int, table: F64x2) -> None:
    """Row level * nz + z becomes the sum of the z factors from z to the middle of its block."""
    lanes = factors.shape[1]
    table[:] = 0.0
    for level in range((len(table) - 1) // nz):
        for step in range(2 * nz):  # upper halves upwards, then lower halves downwards
            z = step if step < nz else 2 * nz - 1 - step
            if (step < nz) == (level == 0 or z & (1 << (level - 1)) != 0):
                inner = _inner_neighbour(level, z, nz) if level else -1
                row, before = table[level * nz + z], table[level * nz + inner if inner >= 0 else len(table) - 1]
                for g in range(lanes):
                    row[g] = before[g] + factors[offset + z, g]


@inline
def _spread(table: F64x2, offset: int, nz: int, sums: F64x2) -> None:
    """The transpose of `_tabulate`."""
    lanes = sums.shape[1]
    for level in range((len(table) - 1) // nz):
        for step in range(2 * nz):
            z = step if step < nz else 2 * nz - 1 - step
            if (step >= nz) == (level == 0 or z & (1 << (level - 1)) != 0):
                inner = _inner_neighbour(level, z, nz) if level else -1
                row, after = table[level * nz + z], table[level * nz + inner if inner >= 0 else len(table) - 1]
                for g in range(lanes):
                    after[g] += row[g]
                    sums[offset + z, g] += row[g]


@inline
def rescale(first: int, stop: int, targets: F64x2, factors: F64x2, sums: F64x2, met: F64x2, sweep: int) -> None:
    """Turn `sums` over the other two axes into section sums, note their misfit, and correct these factors."""
    updating = sweep < len(met) - 1  # the last sweep only measures
    for section in range(first, stop):
        for g in range(sums.shape[1]):
            others = sums[section, g]
            sums[section, g] = others * factors[section, g]
            met[sweep, g] += abs(sums[section, g] - targets[section, g])
            if updating:
                factors[section, g] = min(targets[section, g] / others, CEILING) if others > 0 else 0.0


@inline
def _add_products(fours: I32x2, factors: F64x2, sums: F64x2) -> None:
    for number in range(len(fours)):
        row = fours[number]
        total = sums[row[0]]
        a, b, c, d = factors[row[1]], factors[row[2]], factors[row[3]], factors[row[4]]
        p, q, r, s = factors[row[5]], factors[row[6]], factors[row[7]], factors[row[8]]
        for g in range(len(total)):
            total[g] += a[g] * p[g] + b[g] * q[g] + c[g] * r[g] + d[g] * s[g]


@simd_kernel
def _sweep(
    by_x: I32x2,
    by_y: I32x2,
    by_span: I32x2,
    halves: I32x2,
    nx: int,
    nz: int,
    targets: F64x2,
    factors: F64x2,
    sums: F64x2,
    met: F64x2,
    table: F64x2,
) -> None:
    sections, lanes = targets.shape
    for sweep in range(len(met)):
        sums[:] = 0.0
        _tabulate(factors, sections - nz, nz, table)
        for span in range(len(halves)):
            whole, left, right = factors[sections + span], table[halves[span, 0]], table[halves[span, 1]]
            for g in range(lanes):
                whole[g] = left[g] + right[g]
        _add_products(by_x, factors, sums)
        rescale(0, nx, targets, factors, sums, met, sweep)
        _add_products(by_y, factors, sums)
        rescale(nx, sections - nz, targets, factors, sums, met, sweep)
        _add_products(by_span, factors, sums)
        table[:] = 0.0
        for span in range(len(halves)):
            for end in range(2):
                whole, half = sums[sections + span], table[halves[span, end]]
                for g in range(lanes):
                    half[g] += whole[g]
        _spread(table, sections - nz, nz, sums)
        rescale(sections - nz, sections, targets, factors, sums, met, sweep)
