"""The CTFacTomo paper's grid search over alpha and beta."""

import dataclasses
import itertools
import logging
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_map, serial_blas
from tomokit.tomo.published import GENE_BLOCK, Objective, report_fit, solve, suggest_rank
from tomokit.tomo.values import Reconstruction, Sections

log = logging.getLogger(__name__)

GRID = tuple(itertools.product((0.0, 1.0, 10.0, 1e2, 1e3, 1e4), (0.0, 1e-3, 1e-2, 0.1, 1.0, 10.0)))
MOST_OUTSIDE = 1e-4


class Cell(NamedTuple):
    alpha: float
    beta: float
    table_loss: float
    outside: float  # the share of all expression that lies outside the mask

    def merit(self) -> tuple[float, ...]:
        """Lowest is best: the least loss among the cells that keep to the mask, else the cell that comes nearest."""
        return max(self.outside, MOST_OUTSIDE), self.table_loss, self.alpha, self.beta


def tune_published(sections: Sections, objective: Objective = Objective(), **options: Any) -> Reconstruction:  # noqa: B008
    """The best of all 36 cells, fitted from one start; its history holds the grid. Options as in `fit_published`."""
    cells, best = search_grid(sections, objective, range(len(GRID)), **options)
    assert best is not None
    return with_grid(best, cells)


@serial_blas()
def search_grid(
    sections: Sections,
    objective: Objective,
    numbers: Iterable[int],
    *,
    network: Any = None,
    rank: int | None = None,
    max_iter: int = 1000,
    tol: float = 1e-4,
    seed: int = 0,
) -> tuple[list[Cell], Reconstruction | None]:
    """The scores of these cells of `GRID`, and the fit of the best of them."""
    chosen, resolved = [GRID[number] for number in numbers], rank or suggest_rank(sections)
    best: dict[Cell, Reconstruction] = {}

    def fit(weights: tuple[float, float]) -> tuple[Cell, Reconstruction]:
        weighted = dataclasses.replace(objective, alpha=weights[0], beta=weights[1])
        result = solve(sections, weighted, network, resolved, max_iter, tol, seed)
        advance(1)
        found = result.history[-1].parameters
        return Cell(*weights, found["table_loss"], found["outside"]), result

    cells: list[Cell] = []
    together = 1 if len(sections.genes) > 2 * GENE_BLOCK else 6  # a small fit cannot use the threads by itself
    with progress("tuning", len(chosen)) as advance:
        for start in range(0, len(chosen), together):
            fits = dict(parallel_map(fit, chosen[start : start + together]))
            cells += fits
            best = dict([min((best | fits).items(), key=lambda pair: pair[0].merit())])
    return cells, next(iter(best.values()), None)


def with_grid(best: Reconstruction, cells: Sequence[Cell]) -> Reconstruction:
    """Record the whole grid in the winner's history, and report the choice."""
    *earlier, step = best.history
    if step.parameters["outside"] > MOST_OUTSIDE:
        log.warning(
            f"no cell of the grid keeps all but {MOST_OUTSIDE:g} of the expression in the mask; took the nearest"
        )
    report_fit(best)
    step = dataclasses.replace(step, parameters={**step.parameters, "grid": [cell._asdict() for cell in cells]})
    return dataclasses.replace(best, history=(*earlier, step))
