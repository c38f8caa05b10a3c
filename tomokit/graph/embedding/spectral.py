"""The leading eigenvectors of the random walk on a graph."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigh

from tomokit.graph.embedding.links import Links
from tomokit.runtime.arrays import F64, I32, I64, F64x2
from tomokit.runtime.kernels import simd_kernel
from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_blocks

DENSE_NODES = 400
SPARE = 0.3  # extra vectors, as a share of those wanted, which speed the convergence of the last
TOLERANCE = 1e-3  # of a residual, over the last wanted eigenvalue's distance from 1
MOST_ROUNDS = 60
ROWS = 8192


def walk_eigenvectors(links: Links, count: int, rng: np.random.Generator) -> tuple[F64, F64x2, float]:
    """Up to `count` non-trivial eigenvalues of the walk, largest first, its eigenvectors, and their residual.

    The vectors have a mean square of 1 when nodes are weighted by their counts.
    """
    root = np.sqrt(links.totals)
    strength = (links.weight / (root[links.first] * root[links.second]))[links.edge]
    count = min(count, links.nodes - 1)
    if _dense_is_faster(links, count):
        values, vectors = _dense(
            links, sp.csr_array((strength, links.neighbour, links.start), (links.nodes,) * 2), count + 1
        )
        residual = 0.0
    else:
        values, vectors, residual = _filtered_iteration(links, strength, count + 1, rng)
    return values[1 : count + 1], vectors[:, 1 : count + 1] * (np.linalg.norm(root) / root)[:, None], residual


def _dense_is_faster(links: Links, count: int) -> bool:
    size = min(side.stop - side.start for side in links.sides)
    few = links.nodes <= max(DENSE_NODES, 4 * count)
    return few or (size > 2 * count and links.nodes**2 < 1e8 and size**3 < 600 * len(links.weight) * count)


def _dense(links: Links, walk: sp.csr_array, count: int) -> tuple[F64, F64x2]:
    """A large bipartite graph's vectors follow from those of two steps on its smaller side."""
    if links.side_a is None or links.nodes <= max(DENSE_NODES, 4 * count):
        values, vectors = eigh(walk.toarray(), subset_by_index=(links.nodes - count, links.nodes - 1))
    else:
        small, large = sorted(links.sides, key=lambda side: side.stop - side.start)
        across = walk[small][:, large].toarray()
        squares, own = eigh(across @ across.T, subset_by_index=(len(across) - count, len(across) - 1))
        values, vectors = np.sqrt(np.maximum(squares, 1e-12)), np.empty((links.nodes, count))
        vectors[small], vectors[large] = own / np.sqrt(2), across.T @ own / (values * np.sqrt(2))
    return values[::-1], vectors[:, ::-1]


def _filtered_iteration(links: Links, strength: F64, count: int, rng: np.random.Generator) -> tuple[F64, F64x2, float]:
    """Subspace iteration with Chebyshev filters: unlike Lanczos it moves all vectors in one pass over the edges."""
    block = rng.standard_normal((links.nodes, count + max(6, round(SPARE * count))))
    block[:, 0] = np.sqrt(links.totals)
    other, floor = np.zeros_like(block), 0.0

    def step(source: F64x2, target: F64x2, scale: float, shift: float, kept: float) -> None:
        arrays = links.start, links.neighbour, strength, source, target
        links.each_block(lambda begin, end: _recur(begin, end, *arrays, scale, shift, kept))

    with progress("eigenvectors") as advance:
        for _ in range(MOST_ROUNDS):
            # The filter stays within ±1 on [-1, floor]. Its degree keeps the gain at 1 below the rounding error.
            scale, shift = 2 / (floor + 1), (1 - floor) / (floor + 1)
            degree = int(np.clip(np.arccosh(3e3) / np.arccosh(scale + shift), 2, 300))
            step(block, other, scale, shift, 0.0)
            for _ in range(degree - 1):
                step(other, block, 2 * scale, 2 * shift, -1.0)
                block, other = other, block
            step(other, block, 1.0, 0.0, 0.0)
            weights, axes = np.linalg.eigh(_inner(other, other))
            whiten = axes / np.sqrt(np.maximum(weights, 1e-15 * weights[-1]))
            values, axes = np.linalg.eigh(whiten.T @ _inner(other, block) @ whiten)
            values, turn = values[::-1], (whiten @ axes)[:, ::-1]
            block, other = _times(other, turn), _times(block, turn)
            other -= block * values
            residual = float(np.linalg.norm(other[:, :count], axis=0).max() / max(1 - values[count - 1], 1e-12))
            floor = float(np.clip(values[-1], -0.9, 1 - 1e-9))
            advance(1)
            if residual < TOLERANCE:
                break
    return values, block, residual


def _inner(first: F64x2, second: F64x2) -> F64x2:
    return np.sum(parallel_blocks(lambda a, b: first[a:b].T @ second[a:b], len(first), ROWS), 0)


def _times(block: F64x2, matrix: F64x2) -> F64x2:
    product, matrix = np.empty_like(block), np.ascontiguousarray(matrix)
    parallel_blocks(lambda a, b: np.matmul(block[a:b], matrix, out=product[a:b]), len(block), ROWS)
    return product


@simd_kernel
def _recur(
    begin: int,
    end: int,
    start: I64,
    neighbour: I32,
    strength: F64,
    source: F64x2,
    target: F64x2,
    scale: float,
    shift: float,
    kept: float,
) -> None:
    """target = (scale * walk + shift) @ source + kept * target."""
    for i in range(begin, end):
        row, own = target[i], source[i]
        for k in range(len(row)):
            row[k] = kept * row[k] + shift * own[k]
        for slot in range(start[i], start[i + 1]):
            share, other = scale * strength[slot], source[neighbour[slot]]
            for k in range(len(row)):
                row[k] += share * other[k]
