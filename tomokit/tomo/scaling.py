"""Rescales the mask to three profiles at a cost per sweep of its runs along z, not of its voxels.

A run's sum is read from a disjoint sparse table, as two partial sums that meet inside the run. Prefix sums would be
as fast, but their differences cancel to nothing once the factors span sixteen orders of magnitude.
"""

from typing import NamedTuple

import numpy as np

from tomokit.runtime.arrays import F64x2, I32x2
from tomokit.runtime.kernels import inline, simd_kernel
from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_blocks
from tomokit.tomo.values import Mask

LANES = 32  # genes that share one pass over the runs
SWEEPS_BETWEEN_CHECKS = 8
STALLED = 1e-4  # relative gain between checks under which a gene's profiles are taken to contradict each other
CEILING = 1e90  # three such factors still multiply to a finite number


class Scaled(NamedTuple):
    factors: F64x2  # genes x sections of x, y and z
    projected: F64x2  # the section sums that they give
    trace: list[float]  # the mean residual met in each sweep


class MaskRuns:
    """A mask as its runs along z."""

    def __init__(self, mask: Mask) -> None:
        self.nx, self.ny, self.nz = mask.shape
        edges = np.diff(mask.astype(np.int8), axis=2, prepend=0, append=0)
        (x, y, first), last = np.nonzero(edges > 0), np.nonzero(edges < 0)[2] - 1
        level = np.frexp(first ^ last)[1]  # the highest bit in which the ends differ; 0 for a single voxel
        self.levels = int(level.max()) + 1
        spare = self.levels * self.nz  # a row of zeros, the second half of single voxels
        halves = level * self.nz + first, np.where(level > 0, level * self.nz + last, spare)
        self.runs = np.ascontiguousarray(np.column_stack([x, self.nx + y, *halves]), np.int32)

    def sweep(self, targets: F64x2, factors: F64x2, sweeps: int) -> tuple[F64x2, F64x2, F64x2]:
        """Factors after this many sweeps, their section sums, and the residual met in each sweep."""

        def block(start: int, stop: int) -> tuple[F64x2, ...]:
            wanted, found = targets[start:stop].T.copy(), factors[start:stop].T.copy()
            sums, residuals = np.empty_like(found), np.zeros((sweeps + 1, stop - start))
            table = np.empty((self.levels * self.nz + 1, stop - start))
            _sweep(self.runs, self.nx, self.nz, wanted, found, sums, residuals, table)
            return found.T, sums.T, residuals[:-1].T

        found, sums, residuals = map(np.vstack, zip(*parallel_blocks(block, len(targets), LANES), strict=True))
        return found, sums, residuals


def residual(targets: F64x2, projected: F64x2) -> F64x2:
    """The share of a gene by which its section sums miss its profiles, as the mean over the three axes."""
    return np.abs(targets - projected).sum(1) / 3


def scale_mask(runs: MaskRuns, targets: F64x2, *, max_sweeps: int, tolerance: float) -> Scaled:
    """Fit each row of `targets`, three profiles that sum to 1, until it is met or stops improving."""
    factors, projected = np.ones_like(targets), np.zeros_like(targets)
    latest = np.full(len(targets), np.inf)
    active = np.arange(len(targets))
    trace: list[float] = []
    with progress("fitting genes", len(targets)) as advance:
        while len(active) and len(trace) < max_sweeps:
            sweeps = min(SWEEPS_BETWEEN_CHECKS, max_sweeps - len(trace))
            wanted, before = targets[active], latest[active]
            factors[active], projected[active], met = runs.sweep(wanted, factors[active], sweeps)
            latest[active] = now = residual(wanted, projected[active])
            trace += list((met.sum(0) / 3 + latest.sum() - now.sum()) / len(targets))
            going = (now > tolerance) & (np.abs(before - now) > STALLED * now) & (factors[active].max(1) < CEILING**0.6)
            advance(int(np.sum(~going)))
            active = active[going]
    return Scaled(factors, projected, trace)


@inline
def _inner_neighbour(level: int, z: int, nz: int) -> int:
    """The next section towards the middle of z's block of 2**level sections, or -1 if z touches the middle."""
    half = 1 << (level - 1)
    inner = z - 1 if z & half else z + 1
    return inner if inner < nz and (inner ^ z) < half else -1


@inline
def _tabulate(factors: F64x2, nz: int, table: F64x2) -> None:
    """Row level * nz + z becomes the sum of the z factors from z to the middle of its block."""
    offset, lanes = len(factors) - nz, factors.shape[1]
    table[:] = 0.0
    for level in range(len(table) // nz):
        for step in range(2 * nz):  # upper halves upwards, then lower halves downwards
            z = step if step < nz else 2 * nz - 1 - step
            if (step < nz) == (level == 0 or z & (1 << (level - 1)) != 0):
                inner = _inner_neighbour(level, z, nz) if level else -1
                row, before = table[level * nz + z], table[level * nz + inner if inner >= 0 else len(table) - 1]
                for g in range(lanes):
                    row[g] = before[g] + factors[offset + z, g]


@inline
def _spread(table: F64x2, nz: int, sums: F64x2) -> None:
    """The transpose of `_tabulate`."""
    offset, lanes = len(sums) - nz, sums.shape[1]
    for level in range(len(table) // nz):
        for step in range(2 * nz):
            z = step if step < nz else 2 * nz - 1 - step
            if (step >= nz) == (level == 0 or z & (1 << (level - 1)) != 0):
                inner = _inner_neighbour(level, z, nz) if level else -1
                row, after = table[level * nz + z], table[level * nz + inner if inner >= 0 else len(table) - 1]
                for g in range(lanes):
                    after[g] += row[g]
                    sums[offset + z, g] += row[g]


@inline
def _rescale(first: int, stop: int, targets: F64x2, factors: F64x2, sums: F64x2, met: F64x2, sweep: int) -> None:
    updating = sweep < len(met) - 1  # the last sweep only measures
    for section in range(first, stop):
        for g in range(sums.shape[1]):
            others = sums[section, g]
            sums[section, g] = others * factors[section, g]
            met[sweep, g] += abs(sums[section, g] - targets[section, g])
            if updating:
                factors[section, g] = min(targets[section, g] / others, CEILING) if others > 0 else 0.0


@simd_kernel
def _sweep(
    runs: I32x2, nx: int, nz: int, targets: F64x2, factors: F64x2, sums: F64x2, met: F64x2, table: F64x2
) -> None:
    sections, lanes = factors.shape
    for sweep in range(len(met)):
        sums[:] = 0.0
        _tabulate(factors, nz, table)
        for axis in range(2):
            for run in range(len(runs)):
                total, other = sums[runs[run, axis]], factors[runs[run, 1 - axis]]
                left, right = table[runs[run, 2]], table[runs[run, 3]]
                for g in range(lanes):
                    total[g] += other[g] * (left[g] + right[g])
            _rescale(axis * nx, sections - nz if axis else nx, targets, factors, sums, met, sweep)
        table[:] = 0.0
        for run in range(len(runs)):
            a, b, left, right = factors[runs[run, 0]], factors[runs[run, 1]], table[runs[run, 2]], table[runs[run, 3]]
            for g in range(lanes):
                weight = a[g] * b[g]
                left[g] += weight
                right[g] += weight
        _spread(table, nz, sums)
        _rescale(sections - nz, sections, targets, factors, sums, met, sweep)
