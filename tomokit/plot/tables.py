"""What there is to draw in a table: points with their columns, or a column of scores."""

import logging
from collections.abc import Sequence

import numpy as np
import polars as pl

from tomokit.io.groups import group_column, sort_by_group
from tomokit.io.layouts import NODE_NAMES
from tomokit.io.spots import axis_columns, holds_text
from tomokit.io.table import Table
from tomokit.plot.cloud import Cloud, Colouring, by_label, by_place, by_value, page_room, uniform
from tomokit.runtime.arrays import F64, I64, F64x2

log = logging.getLogger(__name__)

SCORES = ("p_real", "indirect_paths", "score", "moran_i")


def table_cloud(
    table: Table,
    *,
    colours: Sequence[str] | None = None,
    truth: Table | None = None,
    by: str | None = None,
    groups: Sequence[str] | None = None,
    offer_all: bool = False,
) -> Cloud:
    """Points coloured by the columns `colours` or by `truth`, onto which they are then turned.

    With neither, the first column of data colours them, or the error or side; `offer_all` takes all that fit a page.
    """
    if not table.rows:
        raise table.error("there are no points to draw")
    axes, group = axis_columns(table), group_column(table, by)
    positions = _positions(table)
    members: dict[str, I64] = {}
    if group is not None:
        codes, keys = table.codes(group)
        order, starts = sort_by_group(codes, len(keys))
        members = dict(
            sorted(zip(keys, np.split(order, starts[1:-1]), strict=True), key=lambda item: (len(item[0]), item[0]))
        )
    if groups is not None:
        if unknown := [key for key in groups if key not in members]:
            raise table.error(f"there is no group {unknown[0]!r}; check --groups, and name their column with --by")
        members = {key: members[key] for key in groups}
    colourings = [_colouring(table, _named(table, name, axes)) for name in colours or ()]
    true = None if truth is None else _true_positions(table, truth, group)
    if true is not None:
        colourings.append(by_place("true position", true))
        for rows in members.values() or [np.arange(table.rows)]:
            positions[rows] = _turned_onto(positions[rows], true[rows])
    if not colours and (offer_all or not colourings):
        node, last = table.find(*NODE_NAMES), [table.find("error"), table.find("side")]
        data = [c for c in range(table.width) if c not in (*axes, group, node, *last) and table.names[c]]
        columns = data + [column for column in last if column is not None]
        shown = columns[: page_room(table.rows) if offer_all else 1]
        if len(shown) < len(data):
            log.info(f"showing the first {len(shown):,} of {len(data):,} columns; --color picks others")
        colourings += [_colouring(table, column) for column in shown]
    return Cloud(positions, colourings or [uniform(table.rows)], members, true)


def table_scores(table: Table, column: str | None = None) -> tuple[str, F64]:
    """The name and values of a column: by default a score that one of our commands adds, else the last."""
    chosen = (
        table.index(column) if column else table.find(*SCORES) if table.find(*SCORES) is not None else table.width - 1
    )
    assert chosen is not None
    values = table.number(chosen, missing=np.nan)
    if np.isnan(values).all():
        raise table.error(f"column `{table.names[chosen]}` holds no numbers to draw; name another with --column")
    return table.names[chosen] if table.has_header else f"column {chosen + 1}", values


def _positions(table: Table) -> F64x2:
    positions = table.numbers(axis_columns(table))
    if np.abs(positions).max(initial=0) > 1e100:
        raise table.error("a coordinate is beyond 1e100; rescale them")
    return positions[:, :2].copy() if len(positions) and not np.ptp(positions[:, 2:], axis=0).any() else positions


def _named(table: Table, name: str, axes: list[int]) -> int:
    """A gene that shares its name with a coordinate comes before it."""
    exact = [column for column, each in enumerate(table.names) if each == name and column not in axes]
    return exact[0] if len(exact) == 1 else table.index(name)


def _colouring(table: Table, column: int) -> Colouring:
    name = table.names[column]
    if name.lower() in ("cluster", "component") or holds_text(table, column):
        return by_label(name, table.text(column))
    return by_value(name, table.number(column, missing=np.nan))


def _true_positions(table: Table, truth: Table, group: int | None) -> F64x2:
    """Match by id, and by side and group where both have them. The halves of a split node take the node's place."""
    keys = [NODE_NAMES, ("side",), *([(table.names[group],)] if group is not None else [])]
    found = [(table.find(*names), truth.find(*names)) for names in keys]
    for each, column in zip((table, truth), found[0], strict=True):
        if column is None:
            raise each.error("matching with the truth needs a column `node`")
    pairs = [(here, there) for here, there in found if here is not None and there is not None]
    ours, theirs = (
        pl.DataFrame({str(key): each.text(pair[side]) for key, pair in enumerate(pairs)})
        for side, each in enumerate((table, truth))
    )
    index = theirs.with_row_index().unique(theirs.columns, keep="first")

    def rows(nodes: pl.DataFrame) -> pl.Series:
        return nodes.join(index, on=nodes.columns, how="left", maintain_order="left")["index"]

    match = rows(ours)
    if match.has_nulls():
        match = match.fill_null(rows(ours.with_columns(pl.col("0").str.replace(r"(~\d+)+$", ""))))
    if match.null_count() == len(match):
        raise truth.error(f"none of the layout's nodes, which are like {ours[0, 0]!r}, is here; give its own truth")
    known = _positions(truth)
    return np.vstack([known, np.full(known.shape[1], np.nan)])[match.fill_null(len(known)).to_numpy()]


def _turned_onto(positions: F64x2, truth: F64x2) -> F64x2:
    known = ~np.isnan(truth[:, 0])
    if positions.shape != truth.shape or not known.any():
        return positions
    left, _, right = np.linalg.svd(positions[known].T @ (truth[known] - truth[known].mean(0)))
    return positions @ left @ right
