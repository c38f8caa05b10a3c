"""Tables of coordinates: `node [side] x y [z]` and any further columns."""

import numpy as np
import polars as pl

from tomokit.graph.convert import AXES, layout_to_frame
from tomokit.graph.values import Layout
from tomokit.groups import Groups
from tomokit.io.groups import column_name, first_occurrences, group_column, sort_by_group, write_groups
from tomokit.io.input import Origin
from tomokit.io.output import Target
from tomokit.io.table import Table
from tomokit.io.tables import read_table

NODE_NAMES = ("node", "spot", "id", "name", "barcode")


def read_layouts(origin: Origin | Table, *, header: bool | None = None, by: str | None = None) -> Groups[Layout]:
    """Read coordinates as one layout for each value of `by` or `component`; `.only` is that of a plain table.

    Without a header the columns are `node [side] x y [z]`. Further columns are kept as text.
    """
    table = (
        origin if isinstance(origin, Table) else read_table(origin, header=header, known=NODE_NAMES, what="coordinates")
    )
    group = group_column(table, by)
    node, side, axes = _roles(table, group)
    names, positions = table.ids(node).alias("node"), table.numbers(axes)
    in_b = np.zeros(table.rows, np.bool_) if side is None else read_sides(table, side)
    rest = [c for c in range(table.width) if c not in (node, side, group, *axes) and table.names[c]]
    columns = table.frame(rest).select(pl.all().replace("", None))
    member, keys = np.zeros(table.rows, np.int32), [""]
    if group is not None and table.rows:
        member, values = table.id_codes(group)
        keys = values.to_list()
    place = 2 * member + in_b
    repeated = ~first_occurrences(pl.DataFrame({"node": names, "place": place}))
    if repeated.any():
        row = int(repeated.arg_max() or 0)
        raise table.error(
            f"`{names[row]}` is listed a second time; keep one row a node, or name the groups with --by", row
        )
    order, start = sort_by_group(place, 2 * len(keys))
    names, positions, columns = names.gather(order), positions[order], columns[order] if rest else columns
    layouts = {
        key: Layout(
            names[low:high], None if side is None else int(middle - low), positions[low:high], columns[low:high]
        )
        for key, low, middle, high in zip(keys, start[::2], start[1::2], start[2::2], strict=False)
    }
    return Groups(None if group is None else column_name(table, group), layouts, table.source)


def write_layouts(layouts: Layout | Groups[Layout], target: Target = None) -> None:
    """Write `node side x y [z]`, the layout's own columns, and the groups' column."""

    def frame(layout: Layout) -> pl.DataFrame:
        return layout_to_frame(layout).with_columns(pl.col(pl.Float64).round_sig_figs(9))

    groups = layouts if isinstance(layouts, Groups) else Groups(None, {"": layouts})
    write_groups(groups.apply(frame), target)


def read_sides(table: Table, column: int) -> np.ndarray:
    """Flag the rows of side b."""
    side = table.text(column).str.to_lowercase()
    unknown = ~side.is_in(["a", "b"])
    if unknown.any():
        row = int(unknown.arg_max() or 0)
        raise table.error(f"the side is `{side[row]}`; it must be a or b", row)
    return (side == "b").to_numpy()


def _roles(table: Table, group: int | None) -> tuple[int, int | None, list[int]]:
    """The columns of the ids, the sides and the axes."""
    free = [column for column in range(table.width) if column != group]
    if table.has_header:
        x, y, z = (table.find(axis) for axis in AXES)
        if x is None or y is None:
            raise table.error(
                f"expected coordinates, with columns node, x and y, but found {', '.join(table.names[:8])}"
            )
        side, node = table.find("side"), table.find(*NODE_NAMES)
        if node is None and free[0] in (x, y, z, side):
            raise table.error("the coordinates have no ids; add a column `node`")
        return free[0] if node is None else node, side, [x, y] if z is None else [x, y, z]
    has_side = len(free) > 3 and table.text(free[1]).str.to_lowercase().is_in(["a", "b"]).any()
    axes = free[1 + has_side :]
    if len(axes) not in (2, 3):
        raise table.error("expected coordinates; without a header the columns must be node [side] x y [z]")
    return free[0], free[1] if has_side else None, axes
