"""Where simulated molecules lie: built-in shapes, a picture, or given points."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tomokit.errors import DataError
from tomokit.runtime.arrays import F64, F64x2

Shape = Callable[[int, np.random.Generator], F64x2]  # draws that many points

AREA_DENSITY = 0.1
VOLUME_DENSITY = 0.003  # at a spread of 20, a node has as many partners as in the plane


@dataclass(frozen=True)
class _Region:
    """A relative density from 0 to 1 in a box, enlarged until the points have the standard mean density."""

    box: tuple[float, ...]
    density: Callable[[F64x2], np.ndarray]

    def __call__(self, count: int, rng: np.random.Generator) -> F64x2:
        dims = len(self.box)
        steps = (np.arange(400 if dims == 2 else 60) + 0.5) / (400 if dims == 2 else 60)
        probe = self.density(np.stack(np.meshgrid(*[steps] * dims), -1).reshape(-1, dims) * self.box)
        size = np.mean(probe > 0) * np.prod(self.box)
        batches, found = [], 0
        while found < count:
            trial = rng.random((min(int(1.1 * count / probe.mean()) + 16, 1 << 18), dims)) * self.box
            batches.append(trial[rng.random(len(trial)) < self.density(trial)])
            found += len(batches[-1])
        scale = (count / (AREA_DENSITY if dims == 2 else VOLUME_DENSITY) / size) ** (1 / dims)
        return np.concatenate(batches)[:count] * scale

    def thickened(self) -> "_Region":
        return _Region((*self.box, 0.2 * min(self.box)), lambda points: self.density(points[:, :2]))


def _distance(points: F64x2, *centre: float) -> F64:
    return np.sqrt(((points - centre) ** 2).sum(1))


def _pen(box: tuple[float, ...], radius: float, *lines: Sequence[tuple[float, ...]]) -> _Region:
    """Lines through the given corners, drawn with a round pen."""

    def density(points: F64x2) -> np.ndarray:
        inked = np.zeros(len(points), np.bool_)
        for line in map(np.array, lines):
            for start, step in zip(line, np.diff(line, axis=0), strict=False):
                offset = points - start
                offset -= np.clip((offset * step).sum(1) / (step * step).sum(), 0, 1)[:, None] * step
                inked |= (offset * offset).sum(1) < radius**2
        return inked

    return _Region(box, density)


def _spiral(points: F64x2) -> np.ndarray:
    turn = np.arctan2(points[:, 1] - 3, points[:, 0] - 3) / (2 * np.pi) % 1
    winding, across = np.divmod(_distance(points, 3, 3) - turn, 1)
    return (across < 0.5) & (winding + turn > 0.4) & (winding + turn < 2.5)


def _sphere(count: int, rng: np.random.Generator) -> F64x2:
    directions = rng.standard_normal((count, 3))
    radius = np.sqrt(count / AREA_DENSITY / (4 * np.pi))
    return radius * (1 + directions / np.linalg.norm(directions, axis=1, keepdims=True))


_PLANE = {
    "disk": _Region((2, 2), lambda p: _distance(p, 1, 1) < 1),
    "square": _Region((1, 1), lambda p: np.ones(len(p))),
    "ring": _Region((2, 2), lambda p: abs(_distance(p, 1, 1) - 0.78) < 0.22),
    "letters": _pen(  # D, N and A, joined; 4,000 nodes fill 450 x 200
        (450, 200),
        13.1,
        [(13, 13), (13, 187), (75, 187), (125, 140), (125, 60), (75, 13), (13, 13)],
        [(125, 100), (175, 100)],
        [(175, 13), (175, 187), (275, 13), (275, 187)],
        [(275, 13), (313, 13), (373, 187), (437, 13)],
        [(333, 70), (415, 70)],
    ),
    "spiral": _Region((6, 6), _spiral),
    "comb": _Region((9, 6), lambda p: (p[:, 1] < 1) | (p[:, 0] % 2 < 1)),
    "star": _pen(
        (2, 2), 0.11, *[[(1, 1), (1 + 0.88 * np.sin(a), 1 + 0.88 * np.cos(a))] for a in np.arange(5) * 0.4 * np.pi]
    ),
    "dumbbell": _Region(
        (5, 2), lambda p: (_distance(abs(p - (2.5, 1)), 1.5, 0) < 1) | (abs(p - (2.5, 1)) < (1, 0.2)).all(1)
    ),
    "holes": _Region((3, 2), lambda p: _distance(p % 1, 0.5, 0.5) > 0.3),
    "uneven": _Region(
        (3, 2),
        lambda p: 0.15 + 0.85 * np.exp(-(np.minimum(_distance(p, 0.7, 0.7), 1.5 * _distance(p, 2.3, 1.4)) ** 2) / 0.3),
    ),
}
_SPACE: dict[str, Shape] = {
    "ball": _Region((2, 2, 2), lambda p: _distance(p, 1, 1, 1) < 1),
    "cube": _Region((1, 1, 1), lambda p: np.ones(len(p))),
    "torus": _Region((2, 2, 0.6), lambda p: np.hypot(_distance(p[:, :2], 1, 1) - 0.7, p[:, 2] - 0.3) < 0.3),
    "sphere": _sphere,
    "helix": _pen(
        (2.6, 2.6, 3),
        0.3,
        [(1.3 + np.cos(a), 1.3 + np.sin(a), 0.3 + 0.6 * a / np.pi) for a in np.linspace(0, 4 * np.pi, 25)],
    ),
}
_SOLID_OF = {"disk": "ball", "square": "cube", "ring": "torus"}
SHAPES = (*_PLANE, *_SPACE)


def named_shape(name: str, dims: int | None = None) -> Shape:
    """One of `SHAPES`. In three dimensions a disk is a ball, a square a cube, a ring a torus, and others slabs."""
    if name in _PLANE:
        return _PLANE[name] if dims != 3 else _SPACE[_SOLID_OF[name]] if name in _SOLID_OF else _PLANE[name].thickened()
    if name not in _SPACE:
        raise DataError(f"`{name}` is no file and no built-in shape; those are {', '.join(SHAPES)}")
    if dims == 2:
        raise DataError(f"the shape `{name}` has three dimensions; leave out --dims")
    return _SPACE[name]


def image_shape(density: np.ndarray) -> Shape:
    """Points in proportion to the values of an array with axes x, y and perhaps z, in units of pixels."""
    if not density.sum() > 0:
        raise DataError("the image is blank; draw the shape on a plain background")

    def draw(count: int, rng: np.random.Generator) -> F64x2:
        pixels = rng.choice(density.size, count, p=density.ravel() / density.sum())
        return np.column_stack(np.unravel_index(pixels, density.shape)) + rng.random((count, density.ndim))

    return draw


def points_shape(points: F64x2) -> Shape:
    """The given points, or some of them; for more, copies are scattered by the distance to each one's neighbour."""
    return functools.partial(_draw_from, points)


def _draw_from(points: F64x2, count: int, rng: np.random.Generator) -> F64x2:
    if len(points) < 2:
        raise DataError("a shape needs at least two points")
    if count <= len(points):
        return points[rng.permutation(len(points))[:count]]
    from scipy.spatial import KDTree

    gap = KDTree(points).query(points, 2)[0][:, 1:]
    copied = rng.integers(len(points), size=count - len(points))
    copies = points[copied] + 0.5 * gap[copied] * rng.standard_normal((len(copied), points.shape[1]))
    return rng.permutation(np.concatenate([points, copies]))
