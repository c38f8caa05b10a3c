"""Tables that hold several groups: how they are told apart, and how they are written, whole or in shards."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np
import polars as pl

from tomokit.errors import DataError
from tomokit.groups import Groups
from tomokit.io.output import Target, open_output
from tomokit.io.table import Table
from tomokit.io.tables import format_table
from tomokit.runtime.arrays import I32, I64
from tomokit.shards import write_shard

T = TypeVar("T")


def group_column(table: Table, by: str | None) -> int | None:
    """The column that `by` names, else one named `component`."""
    return table.find("component") if by is None else table.index(by)


def column_name(table: Table, column: int) -> str:
    """A name for a column of the input that can stand in the output's header."""
    return table.names[column] if table.has_header and table.names[column] else f"column_{column + 1}"


def first_occurrences(frame: pl.DataFrame) -> pl.Series:
    """Flag the rows that repeat no earlier one."""
    return frame.select(pl.struct(pl.all()).is_first_distinct()).to_series()


def sort_by_group(group: I32, groups: int) -> tuple[I64, I64]:
    """The order that brings each group's members together, and where each group starts and the last one stops."""
    order = np.argsort(group.astype(np.uint16) if groups <= 1 << 16 else group, kind="stable")  # a radix sort
    return order, np.append(0, np.cumsum(np.bincount(group, minlength=groups)))


def write_groups(tables: Groups[pl.DataFrame], target: Target = None) -> None:
    """Write each group's rows in turn, with its key as the last column; or write them as a shard."""

    def text(key: str, frame: pl.DataFrame, header: bool) -> Iterable[bytes]:
        return format_table(with_key(frame, tables.column, key, frame.width), header=header)

    write_each(tables, text, target)


def write_each(groups: Groups[T], text: Callable[[str, T, bool], Iterable[bytes]], target: Target) -> None:
    """`write_groups` for values whose rows `text(key, value, with_header)` gives."""
    if groups.shard:
        keys = [groups.all_keys[item] for item in groups.shard.pick(len(groups.all_keys))]
        pieces = [b"".join(text(key, groups.items[key], True)) if key in groups.items else b"" for key in keys]
        write_shard(groups.shard, pieces, target, kind="table", total=len(groups.all_keys), data=groups.data)
    else:
        with open_output(target) as file:
            for place, (key, value) in enumerate(groups.items.items()):
                file.writelines(text(key, value, place == 0))


def join_shards(common: bytes, pieces: list[bytes], target: Target) -> None:
    """Each piece is one group's table, or nothing if the group was left out."""
    tables = [piece.partition(b"\n") for piece in pieces if piece]
    if not tables:
        raise DataError("every group failed; the shards' own messages say why")
    if len({header for header, _, _ in tables}) > 1:
        raise DataError("the shards hold tables with different columns; merge each kind of output by itself")
    with open_output(target) as file:
        file.writelines([tables[0][0], b"\n", *(rows for _, _, rows in tables)])


def with_key(frame: pl.DataFrame, column: str | None, key: str, at: int) -> pl.DataFrame:
    """The frame with the group's key as its column number `at`, if there are groups."""
    if column is None:
        return frame
    if column in frame.columns:
        raise DataError(f"the output has a column `{column}` of its own; rename the one that holds the groups")
    columns = frame.get_columns()
    columns.insert(at, pl.Series(column, [key or None], pl.String).new_from_index(0, frame.height))
    return pl.DataFrame(columns)
