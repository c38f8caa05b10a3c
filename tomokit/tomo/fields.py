"""Kinds of random field in a mask, and how each would show in the sections.

Expression is taken to be a sum of independent Gaussian fields. Each kind implies a covariance among all sections,
also across the axes, so the tables tell how much there is of each.
"""

from functools import cached_property

import numpy as np

from tomokit.runtime.arrays import F64, F64x2, F64x3
from tomokit.runtime.memory import require_memory
from tomokit.runtime.threads import parallel_map
from tomokit.tomo.values import Tissue


class Fields:
    """Speckle and stripes along one axis, which rescaling can draw by itself, and then clouds, smooth in 3D."""

    def __init__(self, tissue: Tissue) -> None:
        self.mask, self.voxels = tissue.mask, tissue.voxels
        self.sizes, self.sections = tissue.mask.shape, sum(tissue.mask.shape)
        self.rows = self.voxels + np.cumsum([0, *self.sizes[:2]])  # each voxel's three sections
        self.spacing = np.array(tissue.voxel_size) / np.exp(np.mean(np.log(tissue.voxel_size)))
        extent = np.max((np.ptp(self.voxels, axis=0) + 1) * self.spacing)
        self.lengths = [2.0**power for power in range(7) if power == 0 or 2**power <= extent / 2]
        self.separable = 1 + 3 * (1 + len(self.lengths))
        size = 8.0 * (self.mask.size * (3 * len(self.lengths) + 8) + 100 * self.sections**2)
        require_memory(size, f"smoothing a grid of {self.mask.size:,} voxels", "use fewer sections, or plain ipf")

    @cached_property
    def overlaps(self) -> F64x2:
        """The number of tissue voxels that two sections share."""
        pairs = (self.rows[:, :, None] * self.sections + self.rows[:, None, :]).ravel()
        return np.bincount(pairs, minlength=self.sections**2).reshape(self.sections, -1).astype(float)

    @cached_property
    def covariances(self) -> F64x3:
        """Kinds x sections x sections: the covariance of the section sums of each kind of field."""
        kinds = [self.overlaps]
        for axis, shared in enumerate(np.split(self.overlaps, np.cumsum(self.sizes[:2]))):
            kinds += [shared.T @ shared] + [shared.T @ self._bell(axis, length) @ shared for length in self.lengths]
        kinds += parallel_map(self._cloud_covariance, range(len(self.lengths)))
        return np.array(kinds)

    def responses(self, amounts: F64, voxels: slice) -> F64x2:
        """Voxels x sections: the covariance of the clouds, in these amounts, with each section's sum."""
        place = self.voxels[voxels].T
        parts = [np.zeros((place.shape[1], size)) for size in self.sizes]
        for amount, length, blurred in zip(amounts[self.separable :], self.lengths, self._blurred, strict=True):
            for axis, part in enumerate(parts):
                across = tuple(np.delete(place, axis, axis=0))
                part += (amount * self._bell(axis, length))[place[axis]] * blurred[axis][across]
        return np.hstack(parts)

    def _bell(self, axis: int, length: float) -> F64x2:
        places = np.arange(self.sizes[axis]) * self.spacing[axis] / length
        return np.exp(-np.minimum((places[:, None] - places) ** 2 / 2, 100))  # no denormals

    def _blur_across(self, stack: F64x3, axis: int, length: float) -> F64x3:
        """Blur within each section of `axis`, which comes last in `stack` and in the result."""
        first, second = (self._bell(other, length) for other in range(3) if other != axis)
        return second @ np.tensordot(first, stack, 1)

    @cached_property
    def _blurred(self) -> list[list[F64x3]]:
        stacks = [np.ascontiguousarray(np.moveaxis(self.mask, axis, 2), float) for axis in range(3)]
        return [[self._blur_across(stacks[axis], axis, length) for axis in range(3)] for length in self.lengths]

    def _cloud_covariance(self, kind: int) -> F64x2:
        blocks: list[list[F64x2]] = [[], [], []]
        for axis, blurred in enumerate(self._blurred[kind]):
            stack, bell = np.moveaxis(self.mask, axis, 2).astype(float), self._bell(axis, self.lengths[kind])
            weighted = stack @ bell * blurred
            column = [weighted.sum(1), weighted.sum(0)]
            column.insert(axis, np.tensordot(stack, blurred, ((0, 1), (0, 1))) * bell)
            for row, block in zip(blocks, column, strict=True):
                row.append(block)
        return np.block(blocks)


def fit_amounts(kinds: F64x3, scatter: F64x2, noise: F64x2, rounds: int = 40) -> tuple[F64, float]:
    """The amount of each kind that makes the mean outer product `scatter` likeliest, and the log likelihood a gene.

    The update is multiplicative, so amounts stay positive and the likelihood never falls.
    """
    sizes = np.trace(kinds, axis1=1, axis2=2)
    used = sizes > 1e-9 * sizes.max()
    amounts = used * np.trace(scatter) / used.sum() / np.where(used, sizes, 1)
    noise = noise + np.eye(len(noise)) * (1e-9 * np.trace(scatter) / len(noise) + 1e-100)
    flat = kinds.reshape(len(kinds), -1)
    for _ in range(rounds):
        precision = np.linalg.inv(np.tensordot(amounts, kinds, 1) + noise)
        found, expected = flat @ (precision @ scatter @ precision).ravel(), flat @ precision.ravel()
        amounts *= np.sqrt(np.divide(np.maximum(found, 0), expected, out=np.zeros(len(kinds)), where=expected > 0))
    total = np.tensordot(amounts, kinds, 1) + noise
    return amounts, -(np.linalg.slogdet(total)[1] + np.trace(np.linalg.solve(total, scatter))) / 2


def whitener(covariance: F64x2) -> F64x2:
    """Columns W with W' C W = I, spanning the directions in which C has variance."""
    spread = np.sqrt(np.maximum(np.diag(covariance), 0))
    scale = np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 1e-7 * spread.max())
    variances, directions = np.linalg.eigh(covariance * scale * scale[:, None])
    kept = variances > 1e-9
    return scale[:, None] * directions[:, kept] / np.sqrt(variances[kept])
