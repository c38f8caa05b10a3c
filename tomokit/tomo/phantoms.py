"""Seeded volumes with known patterns, for examples, tests and benchmarks."""

import logging
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.random import Generator

from tomokit.runtime.arrays import F64, I64, F64x2
from tomokit.runtime.memory import require_memory
from tomokit.tomo.rows import ComputedRows
from tomokit.tomo.values import Mask, Volume, require

log = logging.getLogger(__name__)

MaskName = Literal["ellipsoid", "cup", "holes", "box"]
PatternName = Literal["programmes", "stripes", "blobs", "shell", "speckle", "mixed"]
PROGRAMMES = 12
BASELINE = 0.05  # of a gene's mean, spread evenly


def simulate_volume(
    *,
    genes: int = 200,
    shape: Sequence[int] = (24, 20, 16),
    mask: MaskName = "ellipsoid",
    pattern: PatternName = "programmes",
    spread: float = 1.0,
    seed: int = 0,
) -> Volume:
    """A volume of `gene1`, `gene2`, ..., whose mean values are log-normal about 1 with log deviation `spread`.

    With `programmes` each gene mixes a few of twelve shared territories; with the other patterns each gene has
    its own, and `mixed` takes the five kinds in turn. Values are made when they are expanded.
    """
    require(len(shape) == 3 and min(shape) > 0, "the shape must be three positive numbers")
    need = 400.0 * np.prod(shape, dtype=float) + 200.0 * genes
    require_memory(need, f"{genes:,} genes on a grid of {' x '.join(map(str, shape))}", "ask for less")
    rng = np.random.default_rng(seed)
    grid = np.stack(np.meshgrid(*((2 * np.arange(size) + 1) / size - 1 for size in shape), indexing="ij"), -1)
    tissue = _tissue(mask, grid, rng)
    require(tissue.any(), f"a {mask} mask on this grid holds no tissue; use a larger shape")
    points = grid[tissue]
    territories = np.array([_territory(number, points, rng) for number in range(PROGRAMMES)])
    territories /= territories.mean(1, keepdims=True)

    def programmes(points: F64x2, rng: Generator) -> F64:
        chosen = rng.choice(PROGRAMMES, 3, replace=False)
        return rng.dirichlet([2, 0.5, 0.25]) @ territories[chosen]

    kinds = {"programmes": programmes, "stripes": _stripes, "blobs": _blobs, "shell": _shell, "speckle": _speckle}
    makers = list(kinds.values()) if pattern == "mixed" else [kinds[pattern]]

    def rows(indices: I64) -> F64x2:
        values = np.empty((len(indices), len(points)))
        for row, gene in zip(values, indices.tolist(), strict=True):
            own = np.random.default_rng([seed, 1, gene])
            row[:] = makers[gene % len(makers)](points, own)
            row *= (1 - BASELINE) / row.mean()
            row += BASELINE
            row *= own.lognormal(0, spread)
        return values

    log.info(f"{genes:,} genes in {len(points):,} tissue voxels of {' x '.join(map(str, shape))}")
    names = [f"gene{number + 1}" for number in range(genes)]
    volume = Volume(genes=names, mask=tissue, values=ComputedRows((genes, len(points)), rows))
    return volume.stamped("simulate-volume", shape=list(shape), mask=mask, pattern=pattern, spread=spread, seed=seed)


def _tissue(name: MaskName, grid: F64x2, rng: Generator) -> Mask:
    """`grid` holds each voxel's position in the cube from -1 to 1."""
    if name == "box":
        return np.ones(grid.shape[:3], bool)
    if name == "cup":  # the cap of a shell, like a gastrula on its yolk
        radius = np.linalg.norm(grid * [1, 1, 0.5] + [0, 0, 0.5], axis=-1)
        return (radius <= 1) & (radius >= 0.6)
    inside = np.linalg.norm(grid, axis=-1) <= 1
    for centre in rng.uniform(-0.55, 0.55, (4 if name == "holes" else 0, 3)):
        inside &= np.linalg.norm(grid - centre, axis=-1) > 0.3
    return inside


def _direction(rng: Generator) -> F64:
    vector = rng.normal(size=3)
    return vector / np.linalg.norm(vector)


def _bump(squares: F64, width: float) -> F64:
    return np.exp(-np.minimum(squares / (2 * width**2), 50))


def _blob(points: F64x2, rng: Generator, width: float) -> F64:
    offsets = points - points[rng.integers(len(points))]
    return _bump(np.einsum("vd,vd->v", offsets, offsets), width)


def _territory(number: int, points: F64x2, rng: Generator) -> F64:
    """A gradient, a band at some angle, a layer, and otherwise a patch."""
    if number == 0:
        return np.exp(2 * points @ _direction(rng))
    if number == 1:
        return _bump((points @ _direction(rng) - rng.uniform(-0.4, 0.4)) ** 2, 0.2)
    return _shell(points, rng) if number == 2 else _blob(points, rng, rng.uniform(0.18, 0.35))


def _stripes(points: F64x2, rng: Generator) -> F64:
    direction = np.eye(3)[rng.integers(3)] + 0.25 * _direction(rng)
    return (1.001 + np.sin(rng.uniform(5, 11) * points @ direction + rng.uniform(0, 2 * np.pi))) ** 2


def _blobs(points: F64x2, rng: Generator) -> F64:
    return _blob(points, rng, rng.uniform(0.15, 0.3)) + rng.uniform(0.5, 1) * _blob(points, rng, rng.uniform(0.15, 0.3))


def _shell(points: F64x2, rng: Generator) -> F64:
    radius = np.linalg.norm(points - rng.normal(0, 0.08, 3), axis=1)
    return _bump((radius - rng.uniform(0.5, 0.9)) ** 2, 0.12)


def _speckle(points: F64x2, rng: Generator) -> F64:
    return rng.gamma(0.5, size=len(points)) + 1e-9
