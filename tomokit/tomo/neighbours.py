"""Which voxels or spots are near one another, without a table of all pairs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tomokit.runtime.arrays import F64, I64, F32x2, F64x2, I32x2
from tomokit.runtime.threads import parallel_blocks, parallel_map
from tomokit.tomo.values import Mask, require

REACH = 5.3  # bandwidths, beyond which a Gaussian weight is under a millionth
UNIT_MISMATCH = 4  # times the other's radius
TILE = 128, 4096


def touching(mask: Mask) -> I32x2:
    """Each pair of tissue cells that share a face, once, numbered in the order of `np.argwhere(mask)`."""
    number = np.where(mask, np.cumsum(mask).reshape(mask.shape) - 1, -1)
    turned = (np.moveaxis(number, axis, 0) for axis in range(mask.ndim))
    pairs = np.vstack([np.column_stack([each[:-1].ravel(), each[1:].ravel()]) for each in turned])
    pairs = pairs[pairs.min(1) >= 0]
    return pairs[np.argsort(pairs[:, 0], kind="stable")].astype(np.int32)


def nearest(positions: F64x2, count: int) -> I32x2:
    """Pairs of each spot and its `count` nearest others."""
    tree = _tree(positions)
    spots = tree.indices  # in the tree's order, one search finds the last one's nodes in the cache
    found = np.vstack(parallel_blocks(lambda i, j: tree.query(positions[spots[i:j]], count + 1)[1], len(spots), 2**15))
    itself = found == spots[:, None]
    itself[~itself.any(1), -1] = True  # among coincident spots it may not have been returned
    return np.column_stack([spots.repeat(count), found[~itself]]).astype(np.int32)


def spacing(positions: F64x2) -> float:
    """The median distance from a distinct position to the next; 0 if there is only one."""
    distinct = np.unique(positions, axis=0)
    sample = distinct[:: max(1, len(distinct) // 5000)]
    return float(np.median(_tree(distinct).query(sample, 2)[0][:, 1])) if len(distinct) > 1 else 0.0


def radius(positions: F64x2) -> float:
    """The root mean square distance from the centre."""
    return float(np.sqrt(positions.var(0).sum()))


def require_same_units(first: F64x2, second: F64x2) -> None:
    small, large = sorted([radius(first), radius(second)])
    require(
        large <= UNIT_MISMATCH * small,
        f"the two sets have radii of {radius(first):.4g} and {radius(second):.4g}, so their units differ; rescale one "
        "(load-sections --voxel-size sets a reconstruction's)",
    )


class GaussianWeights:
    """exp(-d² / 2h²) between two sets of spots, as dense tiles of a compact group and the spots within its reach.

    Without a second set the weights lie within the first, and a spot has none with itself.
    """

    def __init__(self, first: F64x2, second: F64x2 | None, bandwidth: float) -> None:
        require(np.abs(first).max() < 1e12 * bandwidth, f"a bandwidth of {bandwidth:g} is too small for these spots")
        self.within = second is None
        self.first, self.second = first / bandwidth, (first if second is None else second) / bandwidth
        self.groups = list(_compact_groups(self.first, np.arange(len(first))))
        tree = _tree(self.second)
        self._near = lambda centre, reach: np.array(tree.query_ball_point(centre, reach, return_sorted=True), np.int64)

    def tiles(self, rows: I64) -> Iterator[tuple[I64, F32x2]]:
        """For one of `groups`, spots of the second set and the weights, rows x those spots."""
        low, high = self.first[rows].min(0), self.first[rows].max(0)
        centre, half = (low + high) / 2, (high - low) / 2
        near = self._near(centre, np.linalg.norm(half) + REACH)
        outside = np.maximum(np.abs(self.second[near] - centre) - half, 0)
        near = near[np.einsum("sd,sd->s", outside, outside) <= REACH**2]
        here = self.first[rows] - centre
        here = np.column_stack([here, -0.5 * (here**2).sum(1), np.ones(len(here))])
        for start in range(0, len(near), TILE[1]):
            columns = near[start : start + TILE[1]]
            there = self.second[columns] - centre
            there = np.column_stack([there, np.ones(len(there)), -0.5 * (there**2).sum(1)])
            weights = np.clip(here @ there.T, -50, 0).astype(np.float32)
            np.exp(weights, out=weights)
            weights *= weights > np.exp(np.float32(-0.5 * REACH**2))
            if self.within:
                weights[rows[:, None] == columns] = 0
            yield columns, weights

    def total(self) -> float:
        return float(sum(tile.sum(dtype=np.float64) for rows in self.groups for _, tile in self.tiles(rows)))

    def products(self, here: F32x2, there: F32x2) -> F64:
        """For each column, the sum of weight x `here` x `there` over all pairs; both are spots x columns."""

        def group(rows: I64) -> F64:
            lag = np.zeros((len(rows), here.shape[1]), np.float32)
            for columns, weights in self.tiles(rows):
                lag += weights @ there[columns]
            return np.einsum("sc,sc->c", lag, here[rows]).astype(np.float64)

        return np.sum(parallel_map(group, self.groups), axis=0)


def _compact_groups(positions: F64x2, members: I64) -> Iterator[I64]:
    if len(members) <= TILE[0]:
        yield members
        return
    points = positions[members]
    order = np.argsort(points[:, np.ptp(points, axis=0).argmax()], kind="stable")
    for half in np.array_split(members[order], 2):
        yield from _compact_groups(positions, half)


def _tree(positions: F64x2) -> Any:
    from scipy.spatial import KDTree

    return KDTree(positions)
