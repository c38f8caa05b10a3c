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
    if len(chosen) not in (2, 3) or any(name not in frame.columns or frame[name].has_nulls() for name in chosen):
        raise DataError(f"an edge table needs two id columns and an optional count, without nulls; got {chosen}")
    if chosen[2:] and not frame[chosen[2]].dtype.is_numeric():
        raise DataError(f"the column `{chosen[2]}` holds no counts; name the right ones with `columns`")
    count = frame[chosen[2]].cast(pl.Float64).to_numpy(writable=True) if chosen[2:] else np.ones(frame.height)
    first, second = (code_values(frame[name].cast(pl.String)) for name in chosen[:2])
    reserved = {*chosen, *BIPARTITE_IDS, *UNIPARTITE_IDS, "count"}
    others = {column.name: code_values(column) for column in frame if column.name not in reserved}
    implied: dict[tuple[str, ...], Sides] = {BIPARTITE_IDS: "bipartite", UNIPARTITE_IDS: "unipartite"}
    rows = Rows(first, second, _checked(count), others=others)
    return assemble(rows, sides or implied.get(tuple(chosen[:2])))[""]


def graph_to_frame(graph: Graph) -> pl.DataFrame:
    """The edge table: `node_a node_b count` (`node_1 node_2` if unipartite), and the graph's other columns."""
    ends = (graph.names.gather(end) for end in (graph.first, graph.second))
    return pl.DataFrame([*map(pl.Series.alias, ends, id_columns(graph)), *edge_values(graph)])


def id_columns(graph: Graph) -> tuple[str, str]:
    return UNIPARTITE_IDS if graph.side_a is None else BIPARTITE_IDS


def edge_values(graph: Graph) -> pl.DataFrame:
    """The edge table without its ids."""
    count = graph.count.astype(np.int64) if graph.has_whole_counts else graph.count
    return pl.DataFrame([pl.Series("count", count), *graph.columns])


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


def layout_from_frame(frame: pl.DataFrame) -> Layout:
    """A layout from the columns `node [side] x y [z]`; side a comes first, and other columns are kept."""
    if not {"node", "x", "y"} <= set(frame.columns):
        raise DataError("coordinates need the columns node, x and y")
    keys, side_a = ["node"], None
    if "side" in frame.columns:
        keys, side_a = ["node", "side"], len(frame.filter(side="a"))
        if side_a + len(frame.filter(side="b")) < frame.height:
            raise DataError("each side must be a or b")
        frame = frame.sort(pl.col("side") == "b", maintain_order=True)
    axes = [axis for axis in AXES if axis in frame.columns]
    positions = frame.select(axes).cast(pl.Float64).to_numpy(order="c", writable=True)
    if not np.isfinite(positions).all() or frame["node"].has_nulls() or frame.select(keys).is_duplicated().any():
        raise DataError("coordinates need one row a node, with its id and finite numbers")
    columns = pl.DataFrame([column for column in frame if column.name not in (*keys, *axes)])
    return Layout(frame["node"].cast(pl.String), side_a, positions, columns)


def layout_to_frame(layout: Layout) -> pl.DataFrame:
    """The table of coordinates: `node`, `side`, the axes, and the layout's other columns."""
    axes = [pl.Series(name, values) for name, values in zip(AXES, layout.positions.T, strict=False)]
    return pl.DataFrame([*node_frame(layout), *axes, *layout.columns])


def _checked(count: np.ndarray) -> np.ndarray:
    if not (np.isfinite(count) & (count >= 0)).all():
        raise DataError("counts must be finite and not negative")
    return count
