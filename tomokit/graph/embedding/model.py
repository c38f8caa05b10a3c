"""What is fitted: positions, activities, and how the rate of reactions falls with distance.

A pair's count is Poisson with a rate proportional to

    a_i a_j (exp(-d^2) + halo exp(-d^2 / width^2) + background c_i c_j)

where c is a node's crowding: crosslinks form between products, and a crowded place makes more of them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tomokit.graph.embedding.links import Links
from tomokit.runtime.arrays import F64, I32, U8, F64x2
from tomokit.runtime.kernels import inline, kernel

LEVEL_STEP = 0.4  # crowding is exp(LEVEL_STEP * level): whole levels let the likelihood be read from a table
LEVELS = 8
CROWDING = np.exp(LEVEL_STEP * np.arange(2 * LEVELS - 1))


class Falloff(NamedTuple):
    """Heights are relative to the peak of the Gaussian core."""

    background: float = 0.0
    halo: float = 0.0
    width: float = 1.0

    def parts(self, squares: F64) -> tuple[F64, F64]:
        """The core and the halo at these squared distances."""
        core = np.exp(-np.minimum(squares, 200))  # denormal results are slow
        return core, self.halo * np.exp(-np.minimum(squares / self.width**2, 200)) if self.halo else np.zeros_like(core)


class Shares(NamedTuple):
    """What a model makes of each link."""

    rate: F64  # without the activities
    real: F64  # the expected count that is not crosslinks
    pull: F64  # the stiffness of the spring that those counts form


@dataclass(frozen=True)
class Model:
    positions: F64x2
    log_activity: F64
    falloff: Falloff
    level: U8

    @classmethod
    def plain(cls, positions: F64x2, log_activity: F64, background: float = 0.0) -> "Model":
        return cls(positions, log_activity, Falloff(background), np.zeros(len(positions), np.uint8))

    @property
    def crowding(self) -> F64:
        return CROWDING[self.level]

    def backgrounds(self, first: I32, second: I32) -> F64:
        return self.falloff.background * CROWDING.take(self.level.take(first) + self.level.take(second))

    def shares(self, links: Links) -> Shares:
        def values(rows: slice) -> list[F64]:
            first, second = links.first[rows], links.second[rows]
            core, halo = self.falloff.parts(edge_squares(self.positions, first, second))
            rate = core + halo + self.backgrounds(first, second)
            per_rate = links.weight[rows] / rate
            return [rate, (core + halo) * per_rate, (core + halo / self.falloff.width**2) * per_rate]

        return Shares(*links.per_edge(values, 3))


def guess_log_activity(links: Links, trust: float) -> F64:
    """From each node's count against its neighbours'."""
    logs = np.log1p(links.totals)
    return trust * (logs - links.neighbour_mean(logs))


@inline
def squared_distance(first: F64x2, i: int, second: F64x2, j: int) -> float:
    square = (first[i, 0] - second[j, 0]) ** 2 + (first[i, 1] - second[j, 1]) ** 2
    return square + (first[i, 2] - second[j, 2]) ** 2 if first.shape[1] == 3 else square


def edge_squares(positions: F64x2, first: I32, second: I32) -> F64:
    """Each edge's squared length."""
    squares = np.empty(len(first))
    _edge_squares(positions, first, second, squares)
    return squares


@kernel
def _edge_squares(positions: F64x2, first: I32, second: I32, squares: F64) -> None:
    for e in range(len(first)):
        squares[e] = squared_distance(positions, first[e], positions, second[e])
