"""Rigid alignment of two slices by fused Gromov-Wasserstein transport, as in PASTE."""

import dataclasses
import itertools
import logging
import warnings
from typing import NamedTuple

import numpy as np

from tomokit.runtime.arrays import F64, I64, F64x2
from tomokit.runtime.memory import require_memory
from tomokit.runtime.threads import parallel_map, serial_blas
from tomokit.tomo.neighbours import radius, require_same_units
from tomokit.tomo.spots import Located, Spots, shared_genes, standardise
from tomokit.tomo.values import require

log = logging.getLogger(__name__)

LANDMARKS = 500
GENES = 300
SHAPE_WEIGHT = 0.1  # PASTE's alpha


class Outline(NamedTuple):
    """A slice as points that each stand for a `mass` of its spots, with their expression as points x genes."""

    positions: F64x2
    mass: F64
    values: F64x2


class Motion(NamedTuple):
    matrix: F64x2
    shift: F64

    def move(self, positions: F64x2) -> F64x2:
        return positions @ self.matrix + self.shift


@serial_blas()
def align_slices(moving: Spots, fixed: Spots, *, alpha: float | None = None, published: bool = False) -> Spots:
    """`moving`, turned, shifted and if it fits better mirrored onto `fixed`.

    `alpha` weighs shape against expression. By default the spots are pooled around 500 landmarks, genes are
    standardised, and several starts are tried; `published` is PASTE's recipe on every spot and gene.
    A slice whose z is constant is moved within its plane.
    """
    places = [
        each.positions[:, :2] if not np.ptp(each.positions[:, 2:], axis=0).any() else each.positions
        for each in (moving, fixed)
    ]
    require(places[0].shape[1] == places[1].shape[1], "one set is flat and the other is not; give one slice of each")
    require(min(map(len, places)) > 2, "alignment needs at least three spots in each slice")
    require_same_units(*places)
    genes = alignment_genes(moving, fixed, published)
    outlines = [
        outline(positions, spots.expand(chosen), None if published else LANDMARKS)
        for positions, spots, chosen in zip(places, (moving, fixed), genes, strict=True)
    ]
    motion = find_motion(*outlines, alpha=alpha, published=published)
    moved = motion.move(places[0])
    mirrored = np.linalg.det(motion.matrix) < 0
    cosine = (np.trace(motion.matrix) - (-1 if mirrored else 1)) / 2
    angle = (
        np.arctan2(motion.matrix[1, 0] * -1, motion.matrix[1, 1])
        if moved.shape[1] == 2
        else np.arccos(np.clip(cosine, -1, 1))
    )
    log.info(f"on {len(genes[0]):,} genes: {'mirrored and ' * int(mirrored)}turned by {np.degrees(angle):.1f} degrees")
    if moved.shape[1] < fixed.positions.shape[1]:
        moved = np.column_stack([moved, np.full(len(moved), fixed.positions[0, 2])])
    return dataclasses.replace(moving, positions=moved)


def alignment_genes(moving: Located, fixed: Located, published: bool) -> tuple[I64, I64]:
    """The shared genes that vary most in the fixed set, or all if `published`."""
    here, there = shared_genes(moving, fixed)
    if published or len(here) <= GENES:
        return here, there
    variance = np.concatenate(parallel_map(lambda genes: fixed.expand(genes).var(1), fixed.block_indices(there)))
    top = np.sort(np.argsort(-variance, kind="stable")[:GENES])
    return here[top], there[top]


def outline(positions: F64x2, values: F64x2, landmarks: int | None) -> Outline:
    """Pool genes x spots `values` around evenly spread landmarks and standardise them; None keeps them as they are."""
    if landmarks is None:
        require(values.min() >= 0, "the published alignment needs values that are not negative")
        return Outline(positions, np.full(len(positions), 1 / len(positions)), values.T / (np.linalg.norm(values) or 1))
    owner = np.zeros(len(positions), np.int64)
    axes = np.ascontiguousarray(positions.T)
    distance, farthest = np.full(len(positions), np.inf), ((positions - positions.mean(0)) ** 2).sum(1).argmax()
    for number in range(landmarks):
        new = ((axes - axes[:, farthest, None]) ** 2).sum(0)
        owner[new < distance] = number
        farthest = np.minimum(distance, new, out=distance).argmax()
    sizes = np.bincount(owner)
    centres, means = (np.array([np.bincount(owner, row) / sizes for row in rows]) for rows in (axes, values))
    return Outline(centres.T, sizes / sizes.sum(), standardise(means).T / np.sqrt(len(means)))


def find_motion(moving: Outline, fixed: Outline, *, alpha: float | None = None, published: bool = False) -> Motion:
    """The rigid motion that best follows the transport of `moving` onto `fixed`."""
    import ot

    sizes = len(moving.mass), len(fixed.mass)
    require_memory(
        100.0 * max(sizes) ** 2, f"transport between {sizes[0]:,} and {sizes[1]:,} spots", "leave out --published"
    )
    alpha = SHAPE_WEIGHT if alpha is None else alpha
    unit = 1.0 if published else radius(fixed.positions) or 1.0
    here, there = ((each.positions - each.mass @ each.positions) / unit for each in (moving, fixed))
    shapes = [ot.dist(points, metric="euclidean") for points in (here, there)]
    if published:
        first, second = ((each.values + 0.01) / (each.values + 0.01).sum(1, keepdims=True) for each in (moving, fixed))
        cost = (first * np.log(first)).sum(1, keepdims=True) - first @ np.log(second).T
    else:
        cost = ot.dist(moving.values, fixed.values)
    starts = [np.outer(moving.mass, fixed.mass)]
    with warnings.catch_warnings(action="ignore"):
        if not published:  # from an even start, transport often settles on a flipped or folded match
            frames = [
                np.linalg.eigh((points.T * each.mass) @ points)[1] for points, each in ((here, moving), (there, fixed))
            ]
            turns = [frames[0] * signs @ frames[1].T for signs in itertools.product((1, -1), repeat=here.shape[1])]
            costs = [(1 - alpha) * cost + ot.dist(here @ turn, there) for turn in turns]
            plans = [ot.emd(moving.mass, fixed.mass, each, numItermax=10**7) for each in costs]
            starts.append(min(zip(plans, costs, strict=True), key=lambda pair: (pair[0] * pair[1]).sum())[0])
        options = {"alpha": alpha, "symmetric": True, "log": True, "max_iter": 200, "numItermaxEmd": 10**7}
        options |= {} if published else {"tol_rel": 1e-4}
        solved = [
            ot.gromov.fused_gromov_wasserstein(cost, *shapes, moving.mass, fixed.mass, G0=start, **options)
            for start in starts
        ]
    plan = min(solved, key=lambda result: result[1]["fgw_dist"])[0]
    left, _, right = np.linalg.svd(here.T @ plan @ there)
    matrix = left @ right
    return Motion(matrix, fixed.mass @ fixed.positions - moving.mass @ moving.positions @ matrix)
