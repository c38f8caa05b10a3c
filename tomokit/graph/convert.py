"""Graphs and layouts to and from polars frames and SciPy sparse matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from tomokit.errors import DataError
from tomokit.graph.assembly import Coded, Rows, Sides, assemble, code_values
from tomokit.graph.values import Graph, Layout, node_frame

BIPARTITE_IDS, UNIPARTITE_IDS = ("node_a", "node_b"), ("node_1", "node_2")
AXES = ("x", "y", "z")


def graph_from_frame(frame: pl.DataFrame, *, columns: Sequence[str] | None = None, sides: Sides = None) -> Graph:
    """A graph from two id columns and an optional count: `columns`, or the first three. Repeated pairs add up.

    `sides` is "bipartite", "unipartite" or the two sides' prefixes; it is needed if an id occurs in both columns.
    """
    chosen = list(columns or frame.columns[:3])
    if len(chosen) not in (2, 3) or any(frame[name].has_nulls() for name in chosen):
        raise DataError("an edge table needs two id columns and an optional count, without nulls")
    count = frame[chosen[2]].cast(pl.Float64).to_numpy(writable=True) if chosen[2:] else np.ones(frame.height)
    first, second = (code_values(frame[name].cast(pl.String)) for name in chosen[:2])
    reserved = {*chosen, *BIPARTITE_IDS, *UNIPARTITE_IDS, "count"}
    others = {column.name: code_values(column) for column in frame if column.name not in reserved}
    implied: dict[tuple[str, ...], Sides] = {BIPARTITE_IDS: "bipartite", UNIPARTITE_IDS: "unipartite"}
    rows = Rows(first, second, _checked(count), others=others)
    return assemble(rows, sides or implied.get(tuple(chosen[:2])))[""]


def graph_to_frame(graph: Graph, *, start: int = 0, stop: int | None = None) -> pl.DataFrame:
    """The edge table, or its rows from `start` to `stop`."""
    rows = slice(start, stop)
    ids = UNIPARTITE_IDS if graph.side_a is None else BIPARTITE_IDS
    ends = [
        graph.names.gather(end[rows]).alias(name) for name, end in zip(ids, (graph.first, graph.second), strict=True)
    ]
    count = graph.count[rows].astype(np.int64) if graph.has_whole_counts else graph.count[rows]
    return pl.DataFrame([*ends, pl.Series("count", count), *(column[rows] for column in graph.columns)])


def graph_from_matrix(matrix: Any, *, bipartite: bool = True) -> Graph:
    """A graph from a SciPy sparse or NumPy matrix of counts, its nodes named by their row and column numbers.

    Rows are side a and columns side b. A unipartite graph's matrix must be symmetric.
    """
    import scipy.sparse as sp

    counts = sp.coo_array(matrix, dtype=np.float64, copy=True)
    _checked(counts.data)
    if not bipartite:
        if counts.shape[0] != counts.shape[1] or (counts != counts.T).nnz:
            raise DataError("the matrix of a unipartite graph must be symmetric")
        counts = sp.triu(counts, format="coo")
    counts.eliminate_zeros()
    first, second = (
        Coded(index.astype(np.int32), pl.int_range(size, eager=True).cast(pl.String))
        for index, size in zip(counts.coords, counts.shape, strict=True)
    )
    return assemble(Rows(first, second, counts.data), "bipartite" if bipartite else "unipartite")[""]


def graph_to_matrix(graph: Graph) -> Any:
    """The counts as a SciPy CSR array: side a by side b, or symmetric for a unipartite graph."""
    import scipy.sparse as sp

    counts = sp.csr_array((graph.count, (graph.first, graph.second)), (graph.nodes, graph.nodes))
    if graph.side_a is None:
        return sp.csr_array(counts + counts.T - sp.diags_array(counts.diagonal()))
    return counts[: graph.side_a, graph.side_a :]


def layout_to_frame(layout: Layout) -> pl.DataFrame:
    """The table of coordinates: `node`, `side`, the axes, and the layout's other columns."""
    axes = [pl.Series(name, values) for name, values in zip(AXES, layout.positions.T, strict=False)]
    return pl.DataFrame([*node_frame(layout), *axes, *layout.columns])


def _checked(count: np.ndarray) -> np.ndarray:
    if not (np.isfinite(count) & (count >= 0)).all():
        raise DataError("counts must be finite and not negative")
    return count
