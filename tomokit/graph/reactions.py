"""Draws Poisson(a_i a_j exp(-d^2)) counts for all pairs of two sets of points, without visiting all pairs.

Points are binned into cells. For each offset between cells the rate has an upper bound: where that is low, events are
proposed at the bound and thinned to the true rate; where it is high, most pairs react, and each is drawn directly.
"""

import itertools
from typing import NamedTuple

import numpy as np

from tomokit.errors import DataError
from tomokit.runtime.arrays import F64, I64, F64x2
from tomokit.runtime.memory import require_memory
from tomokit.runtime.threads import parallel_map

_REACH = 4.3  # in spreads; beyond it lies under 1e-7 of the rate
_DIRECT_FROM = 0.7
_BYTES_PER_EDGE = 110


class _Cells(NamedTuple):
    """Points in order of their cells."""

    order: I64
    axes: F64x2
    activity: F64
    running: F64  # the activity before each point
    key: I64
    start: I64
    size: I64
    mass: F64
    alike: bool  # whether all activities are equal

    def draw(self, cell: I64, rng: np.random.Generator) -> I64:
        """A point of each given cell, in proportion to activity."""
        start, chance = self.start[cell], rng.random(len(cell))
        if self.alike:
            return start + (chance * self.size[cell]).astype(np.int64)
        found = np.searchsorted(self.running, self.running[start] + chance * self.mass[cell], "right") - 1
        return np.minimum(found, start + self.size[cell] - 1)


def draw_reactions(points: F64x2, activity: F64, side_a: int, rng: np.random.Generator) -> tuple[I64, I64, I64]:
    """Ends and counts of reactions between the first `side_a` points and the rest; a pair may repeat."""
    points = points - points.min(0)
    width = _cell_width(points)
    reach = int(np.ceil(_REACH / width))
    key, strides = _cell_keys(points, width, reach)
    a, b = (_sorted_cells(points, activity, key, side) for side in (range(side_a), range(side_a, len(points))))
    offsets = np.array(list(itertools.product(range(-reach, reach + 1), repeat=points.shape[1])))
    gaps = (np.maximum(abs(offsets) - 1, 0) ** 2).sum(1) * width**2
    offsets, bounds = offsets[gaps < _REACH**2], np.exp(-gaps[gaps < _REACH**2])
    typical = a.activity.mean() * b.activity.mean()
    crowding = float(a.size @ a.size + b.size @ b.size) / 2
    edges = min(
        crowding * np.minimum(typical * np.exp(-(offsets**2).sum(1) * width**2), 1).sum(), side_a * len(b.order)
    )
    require_memory(edges * _BYTES_PER_EDGE, f"about {edges:,.0f} pairs", "lower --nodes, --amplitude or --spread")

    def react(job: tuple[int, float, np.random.Generator]) -> tuple[I64, I64, I64]:
        shift, bound, rng = job
        there = np.minimum(np.searchsorted(b.key, a.key + shift), len(b.key) - 1)
        here = np.flatnonzero(b.key[there] == a.key + shift)
        there = there[here]
        if bound * typical >= _DIRECT_FROM:
            pairs = a.size[here] * b.size[there]
            within = np.arange(pairs.sum()) - np.repeat(np.cumsum(pairs) - pairs, pairs)
            i, j = np.divmod(within, np.repeat(b.size[there], pairs))
            i, j = i + np.repeat(a.start[here], pairs), j + np.repeat(b.start[there], pairs)
            count = rng.poisson(a.activity[i] * b.activity[j] * _closeness(a, b, i, j))
        else:
            events = rng.poisson(bound * a.mass[here] * b.mass[there])
            i, j = a.draw(np.repeat(here, events), rng), b.draw(np.repeat(there, events), rng)
            count = (rng.random(len(i)) * bound < _closeness(a, b, i, j)).astype(np.int64)
        kept = np.flatnonzero(count)
        return a.order[i[kept]], b.order[j[kept]], count[kept]

    drawn = parallel_map(react, zip(offsets @ strides, bounds, rng.spawn(len(bounds)), strict=True))
    first, second, count = (np.concatenate(column) for column in zip(*drawn, strict=True))
    return first, second, count


def _closeness(a: _Cells, b: _Cells, i: I64, j: I64) -> F64:
    return np.exp(-sum((one[i] - other[j]) ** 2 for one, other in zip(a.axes, b.axes, strict=True)))


def _cell_width(points: F64x2) -> float:
    """Narrow cells waste fewer proposals, and wide ones need fewer offsets."""
    crowd = len(points) / len(np.unique(_cell_keys(points, 1.0, 0)[0]))
    return float(np.clip((30 / crowd) ** (1 / points.shape[1]), 0.25 if points.shape[1] == 2 else 0.5, 1.1))


def _cell_keys(points: F64x2, width: float, margin: int) -> tuple[I64, I64]:
    extent = np.floor(points.max(0) / width) + margin + 1
    if not np.log2(extent).sum() < 62:
        raise DataError("the spread is too small for a shape of this size; raise --spread")
    strides = np.append(1, np.cumprod(extent[:-1].astype(np.int64)))
    return (points / width).astype(np.int64) @ strides, strides


def _sorted_cells(points: F64x2, activity: F64, key: I64, side: range) -> _Cells:
    order = side.start + np.argsort(key[side.start : side.stop], kind="stable")
    keys, start, size = np.unique(key[order], return_index=True, return_counts=True)
    weight = activity[order]
    axes = np.ascontiguousarray(points[order].T)
    mass = np.add.reduceat(weight, start)
    return _Cells(order, axes, weight, np.cumsum(weight) - weight, keys, start, size, mass, not np.ptp(weight))
