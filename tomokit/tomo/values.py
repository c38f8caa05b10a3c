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
from tomokit.runtime.arrays import F64, F64x2, I64x2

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
    raw / size factor after a step that is more than a scaling: logs, a polynomial fit or denoising.
    """

    raw: PerAxis
    size_factors: PerAxis = ()
    missing: PerAxis = ()
    processed: PerAxis = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        sizes = self.mask.shape
        object.__setattr__(self, "size_factors", self.size_factors or tuple(np.ones(size) for size in sizes))
        object.__setattr__(self, "missing", self.missing or tuple(np.zeros(size, bool) for size in sizes))
        shapes = [(len(self.genes), size) for size in sizes]
        require_amounts("section tables", self.raw, shapes)
        require_amounts("processed tables", self.processed, shapes if self.processed else [])
        require_amounts("size factors", self.size_factors, [(size,) for size in sizes])
        require_amounts("missing sections", self.missing, [(size,) for size in sizes])
        require(all(factors.min() > 1e-100 for factors in self.size_factors), "size factors must be positive")
        require(all(flags.dtype == bool for flags in self.missing), "missing sections must be marked true or false")

    @cached_property
    def observed(self) -> PerAxis:
        """Whether each section holds tissue and was measured."""
        return tuple((area > 0) & ~missing for area, missing in zip(self.areas, self.missing, strict=True))

    @cached_property
    def tables(self) -> PerAxis:
        """The normalised values; 0 in the sections that are not `observed`."""
        values = self.processed or [raw / factors for raw, factors in zip(self.raw, self.size_factors, strict=True)]
        return tuple(np.where(seen, table, 0.0) for table, seen in zip(values, self.observed, strict=True))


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
    """Factored expression: mask * (sum over r of loadings[g, r] x[r] y[r] z[r]) * a[g] b[g] c[g].

    `components` are the x, y, z that genes share (sections x rank), `scalings` each gene's own a, b, c
    (genes x sections); either part may be absent. `fit` holds named columns with one value a gene.
    """

    loadings: F64x2 | None = None
    components: PerAxis = ()
    scalings: PerAxis = ()
    convergence: Convergence
    fit: Mapping[str, F64] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        genes, sizes = len(self.genes), self.mask.shape
        require(self.loadings is not None or self.scalings, "there are no factors")
        require_amounts("scalings", self.scalings, [(genes, size) for size in sizes] if self.scalings else [])
        if self.loadings is not None:
            rank = self.loadings.shape[-1:]
            require_amounts("factors", (self.loadings, *self.components), [(size, *rank) for size in (genes, *sizes)])
        require(all(column.shape == (genes,) for column in self.fit.values()), "the fit table does not fit the genes")

    def expand(self, gene_indices: ArrayLike) -> F64x2:
        chosen = np.asarray(gene_indices, np.intp)
        values = np.ones((len(chosen), len(self.voxels)))
        if self.loadings is not None:
            x, y, z = (part[index] for part, index in zip(self.components, self.voxels.T, strict=True))
            values = self.loadings[chosen] @ (x * y * z).T
        for scaling, index in zip(self.scalings, self.voxels.T, strict=False):
            values *= scaling[chosen][:, index]
        return values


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
