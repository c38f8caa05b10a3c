"""The typed values of the tomography half. Tissue voxels are always in the order of `np.argwhere(mask)`."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tomokit import __version__
from tomokit.errors import DataError
from tomokit.runtime.arrays import F64, F32x2, F64x2, I64x2

AXES = "xyz"
BLOCK_VALUES = 2**21  # genes x voxels in one block: 16 MB

Mask = NDArray[np.bool_]
PerAxis = tuple[NDArray[Any], ...]  # one array for each of x, y and z


@dataclass(frozen=True)
class Step:
    """One command in the making of a value, with the parameters it resolved; they must fit in JSON."""

    command: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=lambda: {"tomokit": __version__, "numpy": np.__version__})


@dataclass(frozen=True)
class Convergence:
    """What a solver minimised (`measure`), its value after each round, and whether the tolerance was met."""

    measure: str
    trace: F64
    converged: bool


@dataclass(frozen=True, kw_only=True, eq=False)
class Tissue:
    """Named genes in a 3D mask. Dividing the values by `scale` gives the units of the volume they were cut from."""

    genes: Sequence[str]
    mask: Mask
    voxel_size: tuple[float, float, float] = (1.0, 1.0, 1.0)
    scale: float = 1.0
    history: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        require(self.mask.ndim == 3 and self.mask.dtype == bool, "the mask must be a boolean array with three axes")
        require(self.mask.any(), "the mask holds no tissue")
        require(len(self.genes) > 0, "there are no genes")
        require(len(set(self.genes)) == len(self.genes), "a gene is listed twice")
        lengths = np.array([*self.voxel_size, self.scale], float)
        require(len(lengths) == 4 and np.isfinite(lengths).all(), "the voxel size must be three finite numbers")
        require(lengths.min() > 0, "the voxel size and the scale must be positive")

    @cached_property
    def voxels(self) -> I64x2:
        """The 0-based x, y, z of each tissue voxel."""
        return np.ascontiguousarray(np.argwhere(self.mask))

    @cached_property
    def areas(self) -> PerAxis:
        """The number of tissue voxels in each section."""
        return section_areas(self.mask)

    def frame(self) -> dict[str, Any]:
        """The fields that a derived value inherits: `Volume(**sections.frame(), values=...)`."""
        return {part.name: getattr(self, part.name) for part in dataclasses.fields(Tissue)}

    def stamped(self, command: str, **parameters: Any) -> Self:
        """A copy whose history ends with this command and its resolved parameters."""
        return dataclasses.replace(self, history=(*self.history, Step(command, parameters)))

    def gene_indices(self, names: Sequence[str]) -> list[int]:
        return find_genes(self.genes, names)


@dataclass(frozen=True, kw_only=True, eq=False)
class Sections(Tissue):
    """Three genes x sections tables, as measured, and what turns them into `tables`, the values to reconstruct.

    `size_factors` and `missing` hold one value a section and default to 1 and False. `processed` replaces
    raw / size factor after logs or a polynomial fit, and `denoised` replaces either.
    """

    raw: PerAxis
    size_factors: PerAxis = ()
    missing: PerAxis = ()
    processed: PerAxis = ()
    denoised: PerAxis = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        sizes = self.mask.shape
        object.__setattr__(self, "size_factors", self.size_factors or tuple(np.ones(size) for size in sizes))
        object.__setattr__(self, "missing", self.missing or tuple(np.zeros(size, bool) for size in sizes))
        shapes = [(len(self.genes), size) for size in sizes]
        require_amounts("section tables", self.raw, shapes)
        require_amounts("processed tables", self.processed, shapes if self.processed else [])
        require_amounts("denoised tables", self.denoised, shapes if self.denoised else [])
        require_amounts("size factors", self.size_factors, [(size,) for size in sizes])
        require_amounts("missing sections", self.missing, [(size,) for size in sizes])
        require(all(factors.min() > 1e-100 for factors in self.size_factors), "size factors must be positive")
        require(all(flags.dtype == bool for flags in self.missing), "missing sections must be marked true or false")

    @cached_property
    def observed(self) -> PerAxis:
        """Whether each section holds tissue and was measured."""
        return tuple((area > 0) & ~missing for area, missing in zip(self.areas, self.missing, strict=True))

    @cached_property
    def measured(self) -> PerAxis:
        """The normalised values before any denoising; 0 in the sections that are not `observed`."""
        values = self.processed or [raw / factors for raw, factors in zip(self.raw, self.size_factors, strict=True)]
        return tuple(np.where(seen, table, 0.0) for table, seen in zip(values, self.observed, strict=True))

    @property
    def tables(self) -> PerAxis:
        """The values to reconstruct."""
        return self.denoised or self.measured


@dataclass(frozen=True, kw_only=True, eq=False)
class Expression(Tissue):
    """A value for each gene in each tissue voxel: what `Volume` and `Reconstruction` have in common."""

    def expand(self, gene_indices: ArrayLike) -> F64x2:
        """A new genes x tissue voxels array, for indices in any order."""
        raise NotImplementedError

    def block_indices(self, gene_indices: ArrayLike | None = None) -> list[NDArray[np.intp]]:
        """These genes, or all, cut into blocks that are cheap to hold expanded."""
        chosen = np.arange(len(self.genes)) if gene_indices is None else np.asarray(gene_indices, np.intp)
        size = max(1, BLOCK_VALUES // len(self.voxels))
        return [chosen[start : start + size] for start in range(0, len(chosen), size)]

    def blocks(self, gene_indices: ArrayLike | None = None) -> Iterator[tuple[NDArray[np.intp], F64x2]]:
        """Yield the indices and the expanded values of each block of genes."""
        for indices in self.block_indices(gene_indices):
            yield indices, self.expand(indices)


@dataclass(frozen=True, kw_only=True, eq=False)
class Volume(Expression):
    """Dense expression. `values` is genes x tissue voxels: an array, or anything with `shape` whose rows can be
    taken by an index array, such as the rows of a file."""

    values: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.values.shape == (len(self.genes), len(self.voxels)), "the values do not fit the genes and mask")

    def expand(self, gene_indices: ArrayLike) -> F64x2:
        return np.asarray(self.values[np.asarray(gene_indices, np.intp)], np.float64)


@dataclass(frozen=True, kw_only=True, eq=False)
class Reconstruction(Expression):
    """Factored expression, the product of up to three parts inside the mask.

    - A mixture, `loadings @ shapes.T`. The shapes are `programmes` (tissue voxels x rank), or the outer products of
      `components` (sections x rank, for x, y and z).
    - A bend, `positive(weights @ patterns.T)`, from signed `patterns` (tissue voxels x rank).
    - The outer product of each gene's own `scalings` (genes x sections, for x, y and z).

    `fit` holds named columns with one value a gene.
    """

    loadings: F64x2 | None = None
    components: PerAxis = ()
    programmes: F32x2 | None = None
    weights: F32x2 | None = None
    patterns: F32x2 | None = None
    scalings: PerAxis = ()
    convergence: Convergence
    fit: Mapping[str, F64] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        genes, sizes = len(self.genes), self.mask.shape
        require(self.loadings is not None or self.scalings, "there are no factors")
        require_amounts("scalings", self.scalings, [(genes, size) for size in sizes] if self.scalings else [])
        if self.loadings is not None:
            shapes = self.components if self.programmes is None else (self.programmes,)
            rows = sizes if self.programmes is None else (len(self.voxels),)
            rank = self.loadings.shape[1:][:1] or (0,)
            require_amounts("factors", (self.loadings, *shapes), [(size, *rank) for size in (genes, *rows)])
        if self.weights is not None or self.patterns is not None:
            weights, patterns = np.asarray(self.weights, np.float32), np.asarray(self.patterns, np.float32)
            fitting = weights.ndim == 2 and (len(weights), *patterns.shape) == (genes, len(self.voxels), len(weights.T))
            require(
                fitting and np.isfinite(weights.sum() + patterns.sum()), "the patterns do not fit the genes and mask"
            )
        require(all(column.shape == (genes,) for column in self.fit.values()), "the fit table does not fit the genes")

    def expand(self, gene_indices: ArrayLike) -> F64x2:
        chosen = np.asarray(gene_indices, np.intp)
        values = np.ones((len(chosen), len(self.voxels)))
        if self.loadings is not None:
            for start in range(0, len(self.voxels), 4096):
                part = slice(start, start + 4096)
                values[:, part] = self.loadings[chosen] @ self._shapes(part).T
        if self.weights is not None and self.patterns is not None:
            values *= positive(self.weights[chosen] @ self.patterns.T)
        for scaling, index in zip(self.scalings, self.voxels.T, strict=False):
            values *= scaling[chosen].take(index, axis=1)
        return values

    def _shapes(self, part: slice) -> NDArray[Any]:
        if self.programmes is not None:
            return self.programmes[part]
        x, y, z = (factor[index] for factor, index in zip(self.components, self.voxels[part].T, strict=True))
        return x * y * z


def positive(field: NDArray[Any]) -> NDArray[Any]:
    """exp(asinh(field)): like exp near 0, but it grows only linearly, so a wrong guess makes no spike."""
    size = np.abs(field) + np.sqrt(field * field + 1)
    return np.where(field < 0, 1 / size, size)


def find_genes(genes: Sequence[str], names: Sequence[str]) -> list[int]:
    index = {gene: number for number, gene in enumerate(genes)}
    unknown = [name for name in names if name not in index]
    if unknown:
        raise DataError(f"there is no gene {unknown[0]!r}; the genes are named like {genes[0]!r}")
    return [index[name] for name in names]


def section_areas(mask: Mask) -> PerAxis:
    return mask.sum((1, 2)), mask.sum((0, 2)), mask.sum((0, 1))


def require(holds: object, cause: str) -> None:
    if not holds:
        raise DataError(cause)


def require_amounts(what: str, arrays: Sequence[NDArray[Any]], shapes: Sequence[tuple[int, ...]]) -> None:
    found = [array.shape for array in arrays]
    require(found == list(shapes), f"the {what} have shapes {found} where the genes and mask need {list(shapes)}")
    for array in arrays:
        sound = array.dtype.kind in "biuf" and array.size and array.min() >= 0 and np.isfinite(array.max())
        require(sound, f"the {what} hold negative, infinite or missing values")
