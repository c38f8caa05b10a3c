"""Spectral maximum likelihood (Weinstein, Regev and Zhang 2019), and the plain spectral layout that it starts from."""

import numpy as np

from tomokit.graph.embedding.field import gaussian_field
from tomokit.graph.embedding.lbfgs import minimise
from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.model import edge_squares
from tomokit.graph.embedding.spectral import TOLERANCE, walk_eigenvectors
from tomokit.runtime.arrays import F64, F64x2
from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_blocks

EIGENVECTORS = 100
STAGE_TOLERANCE, LAST_TOLERANCE = 1e-4, 1e-7  # nats per node and step
STAGE_STEPS, LAST_STEPS = 30, 500
ROWS = 4096


def spectral_positions(links: Links, dims: int, rng: np.random.Generator) -> tuple[F64x2, float | None]:
    """The first eigenvectors, at the scale of the spread, and the residual if they did not converge."""
    values, vectors, residual = walk_eigenvectors(links, dims, rng)
    positions = np.pad(vectors / np.sqrt(np.maximum(1 - values, 1e-12)), [(0, 0), (0, dims - len(values))])
    mean_square = np.average(edge_squares(positions, links.first, links.second), weights=links.weight)
    return positions * np.sqrt(dims / 2 / mean_square), residual if residual > TOLERANCE else None


def smle_positions(links: Links, dims: int, rng: np.random.Generator) -> tuple[F64x2, float | None]:
    """The likeliest positions within a growing basis of eigenvectors, and the residual if they did not converge."""
    values, vectors, _ = walk_eigenvectors(links, EIGENVECTORS, rng)
    # In this basis the edges' term is the plain sum of the squared coefficients, times the total count.
    basis = np.ascontiguousarray((vectors / np.sqrt(2 * np.maximum(1 - values, 1e-12))).T)
    del vectors
    total = links.weight.sum()
    coefficients = np.sqrt(0.5) * np.eye(min(dims, len(basis)), dims)

    def expand(point: F64) -> F64x2:
        weights = point.reshape(-1, dims)
        return np.vstack(parallel_blocks(lambda a, b: basis[: len(weights), a:b].T @ weights, links.nodes, ROWS))

    def objective(point: F64) -> tuple[float, F64]:
        field = gaussian_field(expand(point), links.totals, links.side_a)
        everything = links.totals @ field[:, 0] / 2 + 1e-9 * total**2
        push, used = field[:, 1:] * (links.totals / everything)[:, None], basis[: len(point) // dims]
        parts = parallel_blocks(lambda a, b: used[:, a:b] @ push[a:b], links.nodes, ROWS)
        return total * float(point @ point + np.log(everything)), total * (2 * point + np.sum(parts, 0).ravel())

    with progress("eigenvectors in use", len(basis) + 1 - len(coefficients)) as advance:
        for size in range(len(coefficients), len(basis) + 1):
            tolerance, steps = (LAST_TOLERANCE, LAST_STEPS) if size == len(basis) else (STAGE_TOLERANCE, STAGE_STEPS)
            start = np.pad(coefficients, [(0, size - len(coefficients)), (0, 0)]).ravel()
            best = minimise(objective, start, lambda g: g / total, tolerance=tolerance * links.nodes, max_steps=steps)
            coefficients = best.point.reshape(size, dims)
            advance(1)
    residual = best.residual / links.nodes
    return expand(best.point), residual if residual > LAST_TOLERANCE else None
