"""Rescales each gene's own starting volume to its profiles, a block of genes and voxels at a time."""

import math

import numpy as np

from tomokit.runtime.arrays import F32, I64, F32x2, F64x2, I32x2
from tomokit.runtime.kernels import simd_kernel
from tomokit.runtime.memory import require_memory
from tomokit.runtime.threads import thread_count
from tomokit.tomo.scaling import LANES, rescale, runs_along_z
from tomokit.tomo.values import Mask


class VoxelRuns:
    """The `Sweep` for genes that start from `positive(weights @ patterns.T) * (loadings @ programmes.T)`."""

    def __init__(
        self,
        mask: Mask,
        weights: F32x2,
        patterns: F32x2,
        loadings: F64x2 | None = None,
        programmes: F32x2 | None = None,
    ) -> None:
        self.nx, ny, self.nz = mask.shape
        self.weights, self.patterns, self.loadings, self.programmes = weights, patterns, loadings, programmes
        x, y, first, last = runs_along_z(mask)
        lengths = last + 1 - first
        table = [x, self.nx + y, self.nx + ny + first, np.cumsum(lengths) - lengths, lengths]
        self.runs = np.ascontiguousarray(np.column_stack(table), np.int32)
        size = thread_count() * LANES * 8.0 * (len(patterns) + len(x))
        require_memory(size, f"fitting {len(patterns):,} voxels", "use fewer --threads, or plain ipf")

    def __call__(self, genes: I64, targets: F64x2, factors: F64x2, sweeps: int) -> tuple[F64x2, F64x2, F64x2]:
        start = self.patterns @ self.weights[genes].T
        _make_positive(start.reshape(-1))
        if self.loadings is not None and self.programmes is not None:
            start *= self.programmes @ self.loadings[genes].T.astype(np.float32)
        sums, met = np.empty_like(factors), np.zeros((sweeps + 1, len(genes)))
        _sweep(self.runs, self.nx, self.nz, start, targets, factors, sums, met, np.empty((len(self.runs), len(genes))))
        return factors, sums, met


@simd_kernel
def _make_positive(field: F32) -> None:
    """`values.positive`, in place."""
    one = np.float32(1)
    for at in range(len(field)):
        size = abs(field[at]) + math.sqrt(field[at] * field[at] + one)
        field[at] = one / size if field[at] < 0 else size


@simd_kernel
def _sweep(
    runs: I32x2, nx: int, nz: int, start: F32x2, targets: F64x2, factors: F64x2, sums: F64x2, met: F64x2, along: F64x2
) -> None:
    """`along` holds each run's sum under the z factors."""
    sections, lanes = factors.shape
    for sweep in range(len(met)):
        sums[:] = 0.0
        for run in range(len(runs)):
            total = along[run]
            total[:] = 0.0
            for step in range(runs[run, 4]):
                value, c = start[runs[run, 3] + step], factors[runs[run, 2] + step]
                for g in range(lanes):
                    total[g] += value[g] * c[g]
        for axis in range(2):
            for run in range(len(runs)):
                total, other, whole = sums[runs[run, axis]], factors[runs[run, 1 - axis]], along[run]
                for g in range(lanes):
                    total[g] += other[g] * whole[g]
            rescale(axis * nx, sections - nz if axis else nx, targets, factors, sums, met, sweep)
        for run in range(len(runs)):
            a, b = factors[runs[run, 0]], factors[runs[run, 1]]
            for step in range(runs[run, 4]):
                value, total = start[runs[run, 3] + step], sums[runs[run, 2] + step]
                for g in range(lanes):
                    total[g] += value[g] * a[g] * b[g]
        rescale(sections - nz, sections, targets, factors, sums, met, sweep)
