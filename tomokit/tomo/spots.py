"""Expression at scattered positions, and what lets it stand in for a volume."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from tomokit.errors import DataError
from tomokit.runtime.arrays import I64, F32x2, F64x2
from tomokit.runtime.threads import parallel_map
from tomokit.tomo.values import BLOCK_VALUES, Expression, find_genes, require

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, kw_only=True, eq=False)
class Spots:
    """`positions` is spots x 2 or 3, and `values` genes x spots: an array or a SciPy CSR array.

    `labels` holds the columns that are not genes, such as ids, with one row a spot.
    """

    positions: F64x2
    genes: Sequence[str]
    values: Any
    labels: "pl.DataFrame | None" = None

    def __post_init__(self) -> None:
        require(self.positions.ndim == 2 and self.positions.shape[1] in (2, 3), "spots need two or three coordinates")
        require(len(self.positions) > 0, "there are no spots")
        require(np.abs(self.positions).max() < 1e100, "the coordinates hold infinite or missing values")
        for gene, times in Counter(self.genes).most_common(1):
            require(times == 1, f"gene {gene!r} is listed {times} times; add them up or rename them")
        require(
            self.values.shape == (len(self.genes), len(self.positions)), "the values do not fit the genes and spots"
        )

    def expand(self, gene_indices: ArrayLike) -> F64x2:
        """A new genes x spots array, for indices in any order."""
        rows = self.values[np.asarray(gene_indices, np.intp)]
        return np.ascontiguousarray(rows if isinstance(rows, np.ndarray) else rows.toarray(), np.float64)

    def gene_indices(self, names: Sequence[str]) -> list[int]:
        return find_genes(self.genes, names)

    def take(self, rows: I64) -> "Spots":
        """Only these spots."""
        labels = None if self.labels is None else self.labels[rows]
        return Spots(positions=self.positions[rows], genes=self.genes, values=self.values[:, rows], labels=labels)

    def block_indices(self, gene_indices: ArrayLike | None = None) -> list[I64]:
        """These genes, or all, cut into blocks that are cheap to hold expanded."""
        chosen = np.arange(len(self.genes)) if gene_indices is None else np.asarray(gene_indices, np.intp)
        size = max(1, BLOCK_VALUES // len(self.positions))
        return [chosen[start : start + size] for start in range(0, len(chosen), size)]


Located = Spots | Expression


def positions_of(located: Located) -> F64x2:
    """The coordinates of the spots, or the tissue voxels' indices times the voxel size."""
    return located.positions if isinstance(located, Spots) else located.voxels * np.array(located.voxel_size)


def chosen_genes(located: Located, names: Sequence[str] | None) -> I64:
    """The indices of these genes, or of all."""
    require(located.genes, "the spot table has no gene columns")
    return np.arange(len(located.genes)) if names is None else np.array(located.gene_indices(names))


def shared_genes(first: Located, second: Located, names: Sequence[str] | None = None) -> tuple[I64, I64]:
    """The indices, in each, of the genes that both have, in the order of the first or of `names`."""
    index = {gene: number for number, gene in enumerate(second.genes)}
    pairs = [(gene, index[first.genes[gene]]) for gene in chosen_genes(first, names) if first.genes[gene] in index]
    if not pairs:
        examples = " and ".join(repr(each.genes[0]) if each.genes else "nothing" for each in (first, second))
        raise DataError(f"the two inputs share no gene: they hold names like {examples}; give both the same ids")
    here, there = np.array(pairs).T
    return here, there


def standardise(values: F64x2) -> F64x2:
    """Turn each row into z-scores by the population deviation, in place; a constant row becomes zeros."""
    size = np.maximum(values.max(1), -values.min(1))[:, None]
    values /= np.where(size > 0, size, 1)  # squares of the original units could overflow
    values -= values.mean(1, keepdims=True)
    deviation = np.sqrt(np.einsum("gv,gv->g", values, values) / values.shape[1])[:, None]
    values *= np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 1e-12)
    return values


def by_spot(located: Located, genes: I64) -> F32x2:
    """Spots x genes z-scores."""
    scores = np.empty((len(positions_of(located)), len(genes)), np.float32)

    def fill(block: I64) -> None:
        scores[:, block[0] : block[-1] + 1] = standardise(located.expand(genes[block])).T

    parallel_map(fill, located.block_indices(np.arange(len(genes))))
    return scores
