"""The one reader and the one writer of tables."""

import dataclasses
import io
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from tomokit.errors import DataError
from tomokit.io import fields
from tomokit.io.dialect import Dialect, sniff
from tomokit.io.input import Origin, Source, open_input
from tomokit.io.output import Target, open_output
from tomokit.io.table import Block, Table, padded
from tomokit.runtime.memory import require_memory

if TYPE_CHECKING:
    import polars as pl

BLOCK_BYTES = 1 << 21
LONGEST_ROW = 1 << 28
MOST_ROWS = 10**9  # their ends are numbered in 32 bits
_CELLS_AT_ONCE = 1 << 20
_SLAB_BYTES = 40 << 20


def read_table(
    origin: Origin, *, header: bool | None = None, known: Collection[str] = (), what: str = "a table"
) -> Table:
    """Read TSV, CSV, semicolon- or space-separated text, packed or not, or Parquet.

    Unless `header` says, the first row is a header if its number columns hold no numbers, or if its first name or any
    two are among `known`, or if it has `component`. Comments and titles above it are passed over. `what` names the
    input in errors.
    """
    blocks: list[Block] = []
    size, rows, slab = 0, 0, _Slab()
    for part in stream_table(origin, header=header, known=known, what=what):
        for block in part.blocks:
            size += block.data.nbytes + block.bounds.nbytes + block.lines.nbytes
            blocks.append(dataclasses.replace(block, data=slab.hold(block.data), bounds=slab.hold(block.bounds)))
        if (rows := rows + part.rows) > MOST_ROWS:
            raise part.error(f"there are over {MOST_ROWS:,} rows; split the table")
        require_memory(2 * size, f"reading {part.source}, up to here,", "give the job more or split the table")
    return dataclasses.replace(part, blocks=blocks)


def stream_table(
    origin: Origin, *, header: bool | None = None, known: Collection[str] = (), what: str = "a table"
) -> Iterator[Table]:
    """`read_table` in parts of some megabytes; there is at least one."""
    source = open_input(origin)
    source.require("text", "parquet", what=what)
    dialect: Dialect | None
    if source.kind == "parquet":
        dialect, chunks = _parquet_text(source)
    else:
        if source.peek(3) == b"\xef\xbb\xbf":
            source.read(3)
        dialect = sniff(_head(source), header, known)
        if dialect is None:
            raise DataError(f"expected {what}, but there are only blank lines and comments", source=source.name)
        source.read(dialect.start)
        if any("\ufffd" in name or "\0" in name for name in dialect.header or ()):
            raise DataError("this is not UTF-8 text; save it as UTF-8", source=source.name, line=dialect.line - 1)
        chunks = iter(lambda: source.read(BLOCK_BYTES), b"")
    names = dialect.header or [str(column + 1) for column in range(dialect.width)]
    if len(names) != dialect.width:
        raise _ragged(len(names), dialect, source.name, dialect.line - 1)
    for block in _blocks(chunks, dialect, source.name):
        yield Table(source.name, names, dialect.header is not None, [block])


def write_table(table: "pl.DataFrame | Iterable[pl.DataFrame]", target: Target = None) -> None:
    """Write a frame, or frames with the same columns one after another, as TSV with one header row."""
    with open_output(target) as file:
        for text in format_table(table):
            file.write(text)


def metric_frame(metrics: Mapping[str, float | str]) -> "pl.DataFrame":
    """`metric value` rows; counts stay whole, and other numbers keep ten digits."""
    import polars as pl

    values = [f"{value:.10g}" if isinstance(value, float) else str(value).lower() for value in metrics.values()]
    return pl.DataFrame({"metric": list(metrics), "value": values}, {"metric": pl.String, "value": pl.String})


def format_table(table: "pl.DataFrame | Iterable[pl.DataFrame]", *, header: bool = True) -> Iterator[bytes]:
    """The bytes that `write_table` writes, in pieces. A null is an empty field."""
    import polars as pl

    for frame in [table] if isinstance(table, pl.DataFrame) else table:
        step = max(_CELLS_AT_ONCE // max(frame.width, 1), 256)
        for start in range(0, max(frame.height, 1), step):
            buffer = io.BytesIO()  # writing to the file itself, polars would hide the cause of a failure
            frame.slice(start, step).write_csv(buffer, separator="\t", include_header=header)
            header = False
            yield buffer.getvalue()


class _Slab:
    """Room for many blocks in one allocation. The C library hands so large a one back when freed, unlike small ones."""

    def __init__(self) -> None:
        self._free = np.empty(0, np.uint8)

    def hold(self, array: np.ndarray) -> np.ndarray:
        if array.nbytes > len(self._free):
            self._free = np.empty(max(array.nbytes, _SLAB_BYTES), np.uint8)
        held, self._free = self._free[: array.nbytes].view(array.dtype), self._free[-(-array.nbytes // 8) * 8 :]
        held[:] = array
        return held


def _head(source: Source) -> bytes:
    """Enough whole lines to judge the table by."""
    size = 1 << 18
    while len(head := source.peek(size)) == size:
        whole = head[: max(head.rfind(b"\n"), head.rfind(b"\r", 0, -1)) + 1]
        if sum(line[:1] not in b"#" for line in whole.splitlines()) > 8:
            return whole
        if size >= LONGEST_ROW:
            raise _too_long(source.name, 1)
        size *= 4
    return head


def _blocks(chunks: Iterator[bytes], dialect: Dialect, name: str) -> Iterator[Block]:
    line, text, final = dialect.line, b"", False
    data, bounds, lines = np.empty(0, np.uint8), np.empty(0, np.int32), np.empty(0, np.int32)
    state = np.zeros(3, np.int64)
    while not final:
        chunk = next(chunks, None)
        final = chunk is None
        text += b"\n" if chunk is None else chunk
        if len(text) > LONGEST_ROW:
            raise _too_long(name, line)
        stop = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
        if len(data) < stop + 2:
            data, (bounds, lines) = np.empty(2 * stop + 2, np.uint8), np.empty((2, 2 * stop + 2), np.int32)
        raw = np.frombuffer(text, np.uint8, stop)
        rows = fields.split_rows(raw, ord(dialect.separator), dialect.width, final, data, bounds, lines, state)
        _require_utf8(text, int(state[0]), name, line)
        if state[2]:
            raise _ragged(int(state[2]), dialect, name, line + int(state[1]))
        used = bounds[: rows * dialect.width + 1].copy()
        if rows or final:
            yield Block(padded(data[: used[-1]]), used, lines[:rows].copy(), line)
        text, line = text[state[0] :], line + int(state[1])


def _require_utf8(text: bytes, stop: int, name: str, line: int) -> None:
    fault = text.find(b"\0", 0, stop)
    try:
        if not text.isascii():
            text[:stop].decode()
    except UnicodeDecodeError as error:
        fault = error.start
    if fault >= 0:
        raise DataError(
            "this is not UTF-8 text; save it as UTF-8", source=name, line=line + text.count(b"\n", 0, fault)
        )


def _ragged(found: int, dialect: Dialect, name: str, line: int) -> DataError:
    return DataError(
        f"the row has {found} field{'s' * (found != 1)} and the table {dialect.width}; correct or remove the line",
        source=name,
        line=line,
    )


def _too_long(name: str, line: int) -> DataError:
    return DataError(f"no row ends within {LONGEST_ROW >> 20} MB; look for an unclosed quote", source=name, line=line)


def _parquet_text(source: Source) -> tuple[Dialect, Iterator[bytes]]:
    """Parquet goes the way of text, so that every rule holds for both. Its rows count as lines."""
    import polars as pl

    faults = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)

    def unreadable(error: BaseException) -> DataError:
        cause = str(error).partition("\n")[0]
        return DataError(f"the Parquet table is cut off, damaged or nested ({cause})", source=source.name)

    try:
        content = os.path.abspath(source.path) if source.path else source.read()  # its index is at the end
        scan = pl.scan_parquet(content, glob=False, hive_partitioning=False)
        names = scan.collect_schema().names()
    except faults as error:
        raise unreadable(error) from error
    if not names:
        raise DataError("the Parquet table has no columns", source=source.name)

    def chunks() -> Iterator[bytes]:
        try:
            yield from format_table(scan.collect_batches(), header=False)
        except faults as error:
            raise unreadable(error) from error

    return Dialect("\t", len(names), names), chunks()
