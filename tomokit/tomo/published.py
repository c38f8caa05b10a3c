"""CTFacTomo as published: a non-negative CP tensor over the whole box, by multiplicative updates.

The loss is the tables' squared error + alpha * the squared expression outside the mask + beta * the roughness over a
product graph + lambda * the squared factors. Every term but the second reduces to rank x rank Gram matrices.
"""

import logging
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tomokit.runtime.arrays import F64x2
from tomokit.runtime.memory import require_memory
from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_blocks, parallel_map, serial_blas
from tomokit.tomo.profiles import by_axis, filled_tables, gene_fit
from tomokit.tomo.values import Convergence, Reconstruction, Sections, require

log = logging.getLogger(__name__)

GENE_BLOCK = 1024
PLANE_WORK = 4e6  # multiplications
GUARD = 1e-10  # the authors add this to each denominator
TINY = 1e-15  # factors stop here, so that their products never become slow denormals
SINGLE_FROM = 2e8  # genes x rank**2 from which the gene factor is held in single precision, as the authors' is
EXPLAINED = 0.99
LEAST_KEPT = 0.5


@dataclass(frozen=True, kw_only=True)
class Objective:
    """The weights of the loss. The defaults are those the authors used on real data."""

    alpha: float = 100.0
    beta: float = 1.0
    ridge: float = 1.0
    reduction: Literal["sum", "mean"] = "sum"


class Grams(NamedTuple):
    """A'A, A'WA and A'DA of one factor, for its graph's scaled adjacency W and degrees D."""

    plain: F64x2
    linked: F64x2
    degree: F64x2


def suggest_rank(sections: Sections) -> int:
    """The number of principal components that explain 99% of a table's variance, summed over the three tables."""
    rank = 0
    for table in filled_tables(sections):
        centred = table - table.mean(0)
        variances = np.linalg.eigvalsh(centred.T @ centred)[::-1].clip(0)
        rank += 1 + int(np.searchsorted(np.cumsum(variances), EXPLAINED * variances.sum()))
    return rank


@serial_blas()
def fit_published(
    sections: Sections,
    objective: Objective = Objective(),
    *,
    network: Any = None,
    rank: int | None = None,
    max_iter: int = 1000,
    tol: float = 1e-4,
    seed: int = 0,
) -> Reconstruction:
    """Fit from a uniform random start until the factors change by a share under `tol`.

    `network` is a sparse genes x genes adjacency. `rank` defaults to `suggest_rank`.
    """
    result = solve(sections, objective, network, rank or suggest_rank(sections), max_iter, tol, seed)
    report_fit(result)
    return result


def report_fit(result: Reconstruction) -> None:
    found, rounds = result.history[-1].parameters, len(result.convergence.trace)
    log.info(
        f"rank {found['rank']}, alpha {found['alpha']:g}, beta {found['beta']:g}: "
        f"loss {result.convergence.trace[-1]:.6g} after {rounds:,} rounds, "
        f"{found['outside']:.2%} of the expression outside the mask"
    )
    if found["kept"] < LEAST_KEPT:
        log.warning(
            f"the fit holds only {found['kept']:.0%} of the tables' expression; "
            "lower --lambda and --alpha, or give it more rounds"
        )
    if not result.convergence.converged:
        log.warning(f"not converged after {rounds:,} rounds: the factors still change by {found['change']:.2g} a round")


def solve(
    sections: Sections, objective: Objective, network: Any, rank: int, max_iter: int, tol: float, seed: int
) -> Reconstruction:
    """`fit_published` without a word."""
    model = Model(sections, objective, network, rank, seed)
    trace: list[float] = []
    change = np.inf
    with progress("factorising", max_iter) as advance:
        while len(trace) < max_iter and change >= tol:
            change = model.step()
            trace.append(model.loss())
            require(np.isfinite(trace[-1]), "the loss overflowed; lower the weights or scale the tables down")
            advance(1)
    loadings = model.genes.astype(np.float64)
    inside = [part * _contract(sections.mask.astype(float), model.axes, axis) for axis, part in enumerate(model.axes)]
    fit = gene_fit(sections, tuple(loadings @ part.T for part in inside))
    whole = model.gene_sums @ np.prod([part.sum(0) for part in model.axes], axis=0)
    return Reconstruction(
        **sections.frame(),
        loadings=loadings,
        components=tuple(model.axes),
        convergence=Convergence("loss", np.array(trace), bool(change < tol)),
        fit=fit,
    ).stamped(
        "ctfactomo",
        published=True,
        **asdict(objective),
        network=network is not None,
        rank=rank,
        max_iter=max_iter,
        tol=tol,
        seed=seed,
        change=change,
        table_loss=model.table_loss(),
        kept=float(fit["total"].sum() / given) if (given := model.tables.sum(dtype=float) / 3) else 1.0,
        outside=float(max(0, 1 - fit["total"].sum() / whole)),
    )


class Model:
    """The factors, and the sums and Gram matrices that the next update needs."""

    def __init__(self, sections: Sections, objective: Objective, network: Any, rank: int, seed: int) -> None:
        genes, self.sizes, self.objective = len(sections.genes), sections.mask.shape, objective
        tables = np.hstack(filled_tables(sections))
        blocks, planes = genes / GENE_BLOCK + 1, sections.mask.size / min(self.sizes)
        size = 8.0 * rank * (4 * genes + 3 * planes + (24 + 3 * blocks) * rank)
        require_memory(size, f"rank {rank:,} for {genes:,} genes", "lower --rank")
        is_mean = objective.reduction == "mean"
        self.table_weights = [(size / sections.mask.size) ** 2 if is_mean else 1.0 for size in self.sizes]
        self.alpha = objective.alpha / genes**2 if is_mean else objective.alpha
        self.constant = float(np.sum(tables**2, axis=0) @ np.repeat(self.table_weights, self.sizes))
        is_single = genes * rank**2 >= SINGLE_FROM and max(tables.max(), objective.alpha, objective.beta) < 1e9
        self.tables = tables.astype(np.float32 if is_single else np.float64)
        self.plane_block = _plane_block(sections.mask.shape, 0, rank)
        self.outside = (~sections.mask).astype(float)
        self.network = None if network is None else _scaled(network).astype(self.tables.dtype).tocsr()
        self.chains = [_scaled(np.eye(size, k=1) + np.eye(size, k=-1)) for size in self.sizes]
        random = np.random.default_rng(seed)
        self.genes = random.random((genes, rank)).astype(self.tables.dtype)
        self.axes = [random.random((size, rank)) for size in self.sizes]
        self.grams = [self._axis_grams(axis) for axis in range(3)]
        self._summarise_genes()

    def step(self) -> float:
        """Update the gene, x, y and z factors in turn; returns their relative change."""
        moves = [self._update_genes(), *(self._update_axis(axis) for axis in range(3))]
        moved, before = np.sum(moves, axis=0)
        return float(np.sqrt(moved / before))

    def table_loss(self) -> float:
        loss = self.constant
        for weight, profiles, pulled in zip(self.table_weights, self._profiles(), self.pulled, strict=True):
            loss += weight * np.vdot(profiles @ self.gene_grams.plain - 2 * pulled, profiles)
        return float(loss)

    def loss(self) -> float:
        _, linked, degree = _joined([self.gene_grams, *self.grams], self.objective.beta > 0)
        squares = sum(np.trace(grams.plain) for grams in (self.gene_grams, *self.grams))
        penalty = self.alpha * np.sum(self._leak() ** 2) + self.objective.beta * np.sum(degree - linked)
        return float(self.table_loss() + penalty + self.objective.ridge * squares)

    def _profiles(self) -> list[F64x2]:
        """Each axis's factor times the sums of the other two: the components' section sums."""
        sums = [part.sum(0) for part in self.axes]
        return [part * sums[axis - 1] * sums[axis - 2] for axis, part in enumerate(self.axes)]

    def _leak(self) -> NDArray[np.float64]:
        """The expression of all genes in each voxel outside the mask."""
        x, y, z = self.axes
        rows = x * self.gene_sums
        planes = parallel_blocks(lambda start, stop: rows[start:stop, None] * y @ z.T, len(x), self.plane_block)
        return self.outside * np.concatenate(planes)

    def _update_genes(self) -> tuple[float, float]:
        beta, kind = self.objective.beta, self.genes.dtype
        profiles = np.vstack(self._profiles())
        weighted = profiles * np.repeat(self.table_weights, self.sizes)[:, None]
        plain, linked, degree = _joined(self.grams, beta > 0)
        leak = self.alpha * np.sum(self.axes[0] * _contract(self._leak(), self.axes, 0), axis=0)
        down = weighted.T @ profiles + beta * degree + self.objective.ridge * np.eye(len(plain))
        weighted, up, down, plain, leak = (
            np.where(part < TINY**1.5, 0, part).astype(kind)
            for part in (weighted, beta * linked, down, beta * plain, leak + GUARD)
        )
        old, new = self.genes, np.empty_like(self.genes)

        def update(start: int, stop: int) -> tuple[float, float]:
            rows = old[start:stop]
            numerator, denominator = self.tables[start:stop] @ weighted, rows @ down
            denominator += leak
            if beta:
                numerator += rows @ up
            if beta and self.network is not None:
                numerator += self.neighbours[start:stop] @ plain
                denominator += self.degrees[start:stop] * (rows @ plain)
            numerator /= denominator
            numerator *= rows
            np.maximum(numerator, TINY, out=new[start:stop])
            moved = np.subtract(new[start:stop], rows, out=numerator)
            return float(np.vdot(moved, moved)), float(np.vdot(rows, rows))

        moved, before = np.sum(parallel_blocks(update, len(old), GENE_BLOCK), axis=0)
        self.genes = new
        self._summarise_genes()
        return moved, before

    def _summarise_genes(self) -> None:
        if self.network is not None:
            self.neighbours, self.degrees = np.empty_like(self.genes), self.network.sum(axis=1)[:, None]

        def summarise(start: int, stop: int) -> list[Any]:
            rows = self.genes[start:stop]
            parts = [rows.sum(0, dtype=float), self.tables[start:stop].T @ rows, rows.T @ rows]
            if self.network is not None:
                self.neighbours[start:stop] = self.network[start:stop] @ self.genes
                rooted = rows * np.sqrt(self.degrees[start:stop])
                parts += [rows.T @ self.neighbours[start:stop], rooted.T @ rooted]
            return parts

        first, *others = parallel_blocks(summarise, len(self.genes), GENE_BLOCK)
        totals = [sum((block[at] for block in others), part.astype(float)) for at, part in enumerate(first)]
        self.gene_sums, pulled, plain, *graph = totals
        self.pulled = [part.T for part in by_axis(pulled.T, self.sizes)]
        self.gene_grams = Grams(plain, *(graph or [np.zeros((1, 1))] * 2))

    def _update_axis(self, axis: int) -> tuple[float, float]:
        old, beta, chain = self.axes[axis], self.objective.beta, self.chains[axis]
        sums = [part.sum(0) for part in self.axes]
        numerator, denominator = np.zeros_like(old), self.objective.ridge * old + GUARD
        for table, (weight, profiles) in enumerate(zip(self.table_weights, self._profiles(), strict=True)):
            for side, part in ((numerator, self.pulled[table]), (denominator, profiles @ self.gene_grams.plain)):
                if table == axis:
                    side += weight * part * sums[axis - 1] * sums[axis - 2]
                else:  # the other tables see this factor only through its sums
                    side += weight * np.sum(part * self.axes[table], axis=0) * sums[3 - axis - table]
        if self.alpha:
            denominator += self.alpha * self.gene_sums * _contract(self._leak(), self.axes, axis)
        if beta:
            plain, linked, degree = _joined([self.gene_grams, self.grams[axis - 1], self.grams[axis - 2]], True)
            across, up, down = parallel_map(lambda grams: old @ grams, (plain, linked, degree))
            numerator += beta * (chain @ across + up)
            denominator += beta * (chain.sum(1)[:, None] * across + down)
        self.axes[axis] = new = np.maximum(old * numerator / denominator, TINY)
        self.grams[axis] = self._axis_grams(axis)
        return float(np.sum((new - old) ** 2)), float(np.sum(old**2))

    def _axis_grams(self, axis: int) -> Grams:
        part, chain = self.axes[axis], self.chains[axis]
        return Grams(*parallel_map(lambda other: part.T @ other, (part, chain @ part, chain.sum(1)[:, None] * part)))


def _scaled(adjacency: Any) -> Any:
    """D^-1/2 W D^-1/2, for a dense or sparse W."""
    degrees = adjacency.sum(axis=1)
    scale = 1 / np.sqrt(np.where(degrees > 0, degrees, 1))
    return adjacency * scale[:, None] * scale


def _joined(parts: list[Grams], with_graphs: bool) -> Grams:
    """The Grams of the factors' Khatri-Rao product, over the Cartesian product of their graphs."""
    plain, linked, degree = parts[0]
    for part in parts[1:] if with_graphs else ():
        linked, degree = linked * part.plain + plain * part.linked, degree * part.plain + plain * part.degree
        plain = plain * part.plain
    return Grams(plain, linked, degree)


def _contract(box: NDArray[np.float64], axes: list[F64x2], axis: int) -> F64x2:
    """Sections x rank: the box summed against the factors of the other two axes."""
    first, second = (part for other, part in enumerate(axes) if other != axis)
    planes = np.ascontiguousarray(np.moveaxis(box, axis, 0))

    def contract(start: int, stop: int) -> F64x2:
        return np.einsum("sir,ir->sr", planes[start:stop] @ second, first)

    return np.concatenate(parallel_blocks(contract, len(planes), _plane_block(box.shape, axis, first.shape[1])))


def _plane_block(shape: tuple[int, ...], axis: int, rank: int) -> int:
    """The number of sections that make a piece of work worth a thread."""
    return 1 + int(PLANE_WORK * shape[axis] / (np.prod(shape) * rank))
