"""Coordinates that are faithful at short range, without a layout: random vectors smoothed over the graph.

Nearby nodes end up with like vectors whatever the shape and extent of the sample, so an edge between unlike vectors
is a crosslink or the far half of a fused node.
"""

from typing import NamedTuple

import numpy as np

from tomokit.graph.embedding.links import Links
from tomokit.runtime.arrays import F32, F64, I32, I64, F32x2
from tomokit.runtime.kernels import inline, simd_kernel
from tomokit.runtime.threads import parallel_blocks
from tomokit.runtime.vectors import add_scaled

WIDTH = 32
MOST_SWEEPS = 60
CONTRAST = 10.0  # too little smoothing leaves noise, and too much wipes out the width of thin arms
STRAY = 8.0  # the squared length, over the usual one, at which an edge is trusted by half


class Pairs(NamedTuple):
    first: I32
    second: I32

    def shuffled(self, rng: np.random.Generator) -> "Pairs":
        """The same nodes, paired at random."""
        return Pairs(np.tile(self.first, 8), np.concatenate([rng.permutation(self.second) for _ in range(8)]))


def smooth_vectors(links: Links, held: Pairs, rng: np.random.Generator) -> F32x2:
    """Smooth until the held-out edges are CONTRAST times shorter, squared, than random pairs, or gain no more."""
    vectors = rng.random((links.nodes, WIDTH), np.float32)
    vectors -= np.float32(0.5)
    vectors /= np.sqrt(links.totals + np.median(links.totals) / 4 + 1e-9, dtype=np.float32)[:, None]
    random = held.shuffled(rng)
    reached = [0.0]
    for _ in range(MOST_SWEEPS if len(held.first) else 4):
        _diffuse(links, vectors)
        if len(held.first):
            reached.append(_log_squares(vectors, *random).mean() - _log_squares(vectors, *held).mean())
            stalled = len(reached) > 3 and reached[-1] - reached[-2] < (0.04 if reached[-1] > 1 else 0.02 * reached[-1])
            if reached[-1] > np.log(CONTRAST) or (stalled and (reached[-1] > 0.2 or len(reached) > 20)):
                break
    return vectors


def trusted_vectors(links: Links, vectors: F32x2, held: Pairs, rng: np.random.Generator) -> tuple[Links, F32x2]:
    """Weight down the edges that `vectors` show to be long, and smooth afresh.

    This is done once: repeated, it feeds on itself and tears the sample at its narrow places.
    """
    modes = _modes(links, vectors)
    squares, usual = vector_squares(modes, links.first, links.second), usual_squares(links, modes)
    excess = 2 / STRAY * squares / (usual[links.first] + usual[links.second])
    trusted = links.with_weight(links.weight / (1 + excess * excess))
    return trusted, _modes(trusted, smooth_vectors(trusted, held, rng))


def usual_squares(links: Links, vectors: F32x2) -> F64:
    """The mean squared length of real edges around each node, from the geometric mean, which crosslinks barely move."""
    own = links.sum_at_ends(links.weight * _log_squares(vectors, links.first, links.second)) / (links.totals + 1e-300)
    return 1.5 * np.exp(links.neighbour_mean(own))


def vector_squares(vectors: F32x2, first: I32, second: I32) -> F32:
    squares = np.empty(len(first), np.float32)
    parallel_blocks(lambda a, b: _squares(vectors, first[a:b], second[a:b], squares[a:b]), len(first), 1 << 17)
    return squares


def _log_squares(vectors: F32x2, first: I32, second: I32) -> F32:
    return np.log(vector_squares(vectors, first, second) + np.float32(1e-6))


def _diffuse(links: Links, vectors: F32x2) -> None:
    """Two steps of averaging over neighbours, then rescaling so that nothing underflows."""

    def average(side: slice, source: F32x2, target: F32x2, kept: float) -> None:
        links.each_block(lambda begin, end: _average(begin, end, *links.lists, kept, source, target), side)

    if links.side_a is None:
        other = np.empty_like(vectors)
        average(links.sides[0], vectors, other, 0.3)  # keeping a share damps the modes that alternate in sign
        average(links.sides[0], other, vectors, 0.3)
    else:
        for side in links.sides:
            average(side, vectors, vectors, 0.0)
    stride = max(1, len(vectors) // 2000)
    sample, weights = vectors[::stride], links.totals[::stride] + 1e-9
    centre = np.average(sample, 0, weights).astype(np.float32)
    spread = np.sqrt(np.average(np.square(sample - centre).mean(1), 0, weights))
    _shift_and_scale(vectors, centre, 1 / max(float(spread), 1e-6))


def _modes(links: Links, vectors: F32x2) -> F32x2:
    """Move each vector into the thick of its neighbours'. A fused node's, which lay between two places, picks one."""
    usual, modes = usual_squares(links, vectors), np.empty_like(vectors)
    links.each_block(lambda a, b: _seek_modes(a, b, *links.lists, usual, vectors, modes, np.empty(WIDTH, np.float32)))
    return modes


@inline
def vector_square(first: F32x2, i: int, second: F32x2, j: int) -> np.float32:
    square = np.float32(0)
    here, there = first[i], second[j]
    for k in range(WIDTH):
        square += (here[k] - there[k]) * (here[k] - there[k])
    return square


@simd_kernel
def _squares(vectors: F32x2, first: I32, second: I32, squares: F32) -> None:
    for e in range(len(first)):
        squares[e] = vector_square(vectors, first[e], vectors, second[e])


@simd_kernel
def _average(
    begin: int, end: int, start: I64, neighbour: I32, weight: F32, kept: float, source: F32x2, target: F32x2
) -> None:
    for i in range(begin, end):
        total = np.float32(0)
        for slot in range(start[i], start[i + 1]):
            total += weight[slot]
        row, own, moving = target[i], source[i], np.float32((1 - kept) / total if total else 0)
        for k in range(len(row)):
            row[k] = own[k] * np.float32(kept)
        for slot in range(start[i], start[i + 1]):
            add_scaled(row, weight[slot] * moving, source[neighbour[slot]])


@simd_kernel
def _seek_modes(
    begin: int, end: int, start: I64, neighbour: I32, weight: F32, usual: F64, vectors: F32x2, modes: F32x2, sums: F32
) -> None:
    for i in range(begin, end):
        mode, per_square = modes[i], np.float32(1 / usual[i])
        for k in range(len(mode)):
            mode[k] = vectors[i, k]
        for _ in range(3 if start[i + 1] > start[i] else 0):
            sums[:] = 0
            total = np.float32(1e-30)
            for slot in range(start[i], start[i + 1]):
                apart = np.float32(2) + vector_square(modes, i, vectors, neighbour[slot]) * per_square
                share = weight[slot] / (apart * apart * apart)
                total += share
                add_scaled(sums, share, vectors[neighbour[slot]])
            for k in range(len(mode)):
                mode[k] = sums[k] / total


@simd_kernel
def _shift_and_scale(vectors: F32x2, shift: F32, scale: float) -> None:
    for i in range(len(vectors)):
        row = vectors[i]
        for k in range(len(row)):
            row[k] = (row[k] - shift[k]) * np.float32(scale)
