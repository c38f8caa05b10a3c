"""The tables that `annotate-nodes` joins onto coordinates: labels, and the products of an edge table."""

import logging
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from tomokit.errors import DataError
from tomokit.graph.annotation import label_nodes, tally_nodes
from tomokit.graph.assembly import Coded, Sides, settle_sides
from tomokit.graph.values import Graph, Layout
from tomokit.groups import Groups
from tomokit.io.edges import edge_rows, read_edge_table
from tomokit.io.groups import column_name, first_occurrences, sort_by_group
from tomokit.io.input import Origin
from tomokit.io.layouts import NODE_NAMES, read_sides
from tomokit.io.table import Table
from tomokit.io.tables import read_table
from tomokit.runtime.arrays import I64, Flags

log = logging.getLogger(__name__)


def join_labels(layouts: Groups[Layout], origin: Origin, *, header: bool | None = None) -> Groups[Layout]:
    """Join a table of ids and labels. It is matched by `side`, and by the layouts' groups, if it has those columns."""
    table = read_table(
        origin, header=header, known=(*NODE_NAMES, "umi", "upi", "side", "gene", "label"), what="a label table"
    )
    side, group = table.find("side"), table.find(layouts.column) if layouts.column else None
    free = [column for column in range(table.width) if column not in (side, group)]
    if len(free) < 2:
        raise table.error("a label table needs a column of ids and at least one of labels")
    node = next((column for column in free if column == table.find("node")), free[0])
    names = table.ids(node)
    in_b = np.zeros(table.rows, np.bool_) if side is None else read_sides(table, side)
    columns = table.frame(column for column in free if column != node).select(pl.all().replace("", None))
    if not table.has_header:
        columns.columns = ["label"] if len(free) == 2 else [column_name(table, column) for column in free[1:]]
    keys = pl.DataFrame(
        [names.alias("node"), pl.Series("side", in_b), *([] if group is None else [table.text(group).alias("group")])]
    )
    is_new_key, is_new_row = (
        first_occurrences(frame) for frame in (keys, keys.hstack(columns.select(pl.all().name.prefix("_"))))
    )
    if (is_new_row & ~is_new_key).any():
        row = int((is_new_row & ~is_new_key).arg_max() or 0)
        raise table.error(
            f"`{names[row]}` is listed again with another label; keep one row an id, or add a `side` column", row
        )
    rows_of, is_first = _rows_by_key(table, group), is_new_key.to_numpy()

    def annotate(key: str, layout: Layout) -> tuple[Layout, Flags]:
        rows = rows_of(key)
        rows = rows[is_first[rows]]
        rows = rows[np.argsort(in_b[rows], kind="stable")]
        side_a = None if side is None else int((~in_b[rows]).sum())
        return label_nodes(layout, Layout(names.gather(rows), side_a, np.empty((len(rows), 0)), columns[rows]))

    return _checked(layouts.map_keyed(annotate), table)


def join_tally(
    layouts: Groups[Layout],
    origin: Origin,
    column: str,
    *,
    columns: Sequence[str] | None = None,
    header: bool | None = None,
    sides: Sides = None,
) -> Groups[Layout]:
    """Count, for each node, the products of an edge table by the values of `column`."""
    table = read_edge_table(origin, columns=columns, header=header, by=column)
    tallied = table.index(column)
    by = layouts.column and layouts.column.removeprefix("column_" * (not table.has_header))
    rows, implied = edge_rows(table, columns, by, only=tallied)
    has_sides = next(iter(layouts.items.values())).side_a is not None
    names, side_a, first, second = settle_sides(rows, sides or implied or ("bipartite" if has_sides else "unipartite"))
    codes, values = table.codes(tallied)
    rows_of = _rows_by_key(table, table.index(by) if by else None)

    def annotate(key: str, layout: Layout) -> tuple[Layout, Flags]:
        own = rows_of(key)
        used, ends = np.unique(np.stack([first[own], second[own]]), return_inverse=True)
        own_side_a = None if side_a is None else int(np.searchsorted(used, side_a))
        products = Graph(
            names.gather(used), own_side_a, ends[0].astype(np.int32), ends[1].astype(np.int32), rows.count[own]
        )
        return tally_nodes(layout, products, Coded(codes[own], values))

    return _checked(layouts.map_keyed(annotate), table)


def _rows_by_key(table: Table, group: int | None) -> Callable[[str], I64]:
    if group is None:
        return lambda key: np.arange(table.rows)
    member, keys = table.codes(group)
    order, start = sort_by_group(member, len(keys))
    rows = dict(zip(keys, np.split(order, start[1:-1]), strict=False))
    return lambda key: rows.get(key, order[:0])


def _checked(results: Groups[tuple[Layout, Flags]], table: Table) -> Groups[Layout]:
    matched = np.concatenate([flags for _, flags in results.items.values()])
    if len(matched) and not matched.any():
        example = next(layout.names[0] for layout, flags in results.items.values() if len(flags))
        raise DataError(f"none of its ids is among the coordinates', such as `{example}`", source=table.source)
    log.info(f"found {matched.sum():,} of the {len(matched):,} nodes in {table.source}")
    return results.apply(lambda result: result[0])
