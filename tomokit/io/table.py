"""A table as it was read: fields that are still text, and know their file and line."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tomokit.errors import DataError
from tomokit.io import fields
from tomokit.io.dialect import name_key
from tomokit.runtime.arrays import F64, I32, I64, U8, F64x2, Flags
from tomokit.runtime.distinct import number_distinct
from tomokit.runtime.memory import require_memory
from tomokit.runtime.threads import parallel_map

if TYPE_CHECKING:
    import polars as pl

Column = int | str  # a position from 0, or a name in any letter case
_THOUSANDS = r"^[1-9]\d{0,2}\.\d{3}$"


@dataclass(frozen=True)
class Block:
    """Some megabytes of rows, laid out as `fields` describes."""

    data: U8
    bounds: I32
    lines: I32  # each row's line, counted from `first_line`
    first_line: int

    def gather(self, wanted: I64) -> U8:
        out = np.empty(int((self.bounds[wanted + 1] - self.bounds[wanted]).sum()), np.uint8)
        fields.gather_fields(self.data, self.bounds, wanted, out)
        return out


@dataclass(frozen=True)
class Table:
    """Rows of equal width. Without a header, the columns are named 1, 2, 3 and so on."""

    source: str
    names: list[str]
    has_header: bool
    blocks: list[Block]

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def rows(self) -> int:
        return self._starts[-1]

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the header has, in any letter case."""
        for name in names if self.has_header else ():
            found = self._positions.get(name_key(name), [])
            found = [column for column in found if self.names[column] == name] or found
            if len(found) > 1:
                raise DataError(f"{len(found)} columns are named `{name}`; rename them", source=self.source)
            if found:
                return found[0]
        return None

    def index(self, column: Column) -> int:
        """The position of a column. Text that is no name but a number counts from 1, as users do."""
        if not isinstance(column, str):
            return int(column)
        found = self.find(column)
        if found is None and column.isdecimal() and len(column) < 10 and 1 <= int(column) <= self.width:
            return int(column) - 1
        if found is None:
            listed = ", ".join(self.names[:12]) + (", ..." if self.width > 12 else "")
            have = f"the columns are {listed}" if self.has_header else f"there is no header; use 1 to {self.width}"
            raise DataError(f"no column `{column}`: {have}", source=self.source)
        return found

    def error(self, cause: str, row: int | None = None) -> DataError:
        """An error to raise, which names the file and the line of a row counted from 0."""
        if row is None:
            return DataError(cause, source=self.source)
        block, start, _ = next(span for span in self._spans() if row < span[2])
        return DataError(cause, source=self.source, line=block.first_line + int(block.lines[row - start]))

    def text(self, column: Column) -> "pl.Series":
        """A column as text, exactly as written; an empty field is ""."""
        index = self.index(column)
        pieces = (block.gather(np.arange(len(block.lines)) * self.width + index) for block in self.blocks)
        return _strings(pieces).alias(self.names[index])

    def ids(self, column: Column, *, unique: bool = False) -> "pl.Series":
        """A column of text in which no field is empty and, if `unique`, none is repeated."""
        text = self.text(column)
        if (text == "").any():
            cause = f"column `{text.name}` is empty; give the row an id, or remove it if it is a title or a total"
            raise self.error(cause, (text == "").arg_max())
        if unique and text.n_unique() < len(text):
            row = int(text.is_first_distinct().arg_min() or 0)
            raise self.error(f"`{text[row]}` is listed a second time; keep one row for each", row)
        return text

    def codes(self, column: Column) -> tuple[I32, "pl.Series"]:
        """A column as each row's number among its distinct values, and those in order of first appearance."""
        index = self.index(column)
        for seed in itertools.count():  # until no two values share a hash, which is all but always at once
            hashes = np.empty(self.rows, np.uint64)
            for block, start, stop in self._spans():
                fields.hash_fields(
                    block.data.view(np.uint64), block.bounds, self.width, index, seed, hashes[start:stop]
                )
            codes, firsts = number_distinct(hashes)
            del hashes
            pool = self._gather(firsts.astype(np.int64) * self.width + index)
            if self._all_match(index, codes, pool):
                break
        return codes, _strings([pool]).alias(self.names[index])

    def id_codes(self, column: Column) -> tuple[I32, "pl.Series"]:
        """`codes` of a column in which no field may be empty."""
        codes, values = self.codes(column)
        if (values == "").any():
            self.ids(column)
        return codes, values

    def number(self, column: Column, *, non_negative: bool = False, missing: float | None = None) -> F64:
        """One column of `numbers`."""
        return self.numbers([column], non_negative=non_negative, missing=missing)[:, 0]

    def numbers(self, columns: Iterable[Column], *, non_negative: bool = False, missing: float | None = None) -> F64x2:
        """Rows x columns of finite numbers. Empty fields, NA and NaN become `missing`, or are refused without it."""
        chosen = np.array([self.index(column) for column in columns], np.int64) % self.width
        require_memory(8.0 * self.rows * len(chosen), f"the numbers of {self.source}", "use fewer rows or columns")
        values = np.empty((self.rows, len(chosen)))

        def read(span: tuple[Block, int, int]) -> int:
            block, start, stop = span
            return fields.read_numbers(block.data, block.bounds, self.width, chosen, values[start:stop])

        if sum(parallel_map(read, self._spans())):
            self._read_unusual(values, chosen, missing)
        if non_negative and (values < 0).any():
            row, place = divmod(int(np.argmax(values < 0)), len(chosen))
            name = self.names[chosen[place]]
            raise self.error(f"column `{name}` holds {values[row, place]:g}; it must not be negative", row)
        return values

    def counts(self, column: Column) -> F64:
        """A column of counts or weights."""
        values = self.number(column, non_negative=True)
        self.refuse_thousands(column, values)
        return values

    def refuse_thousands(self, column: Column, values: F64) -> None:
        """`1.500` among plain whole numbers under 1000 may be 1500. `values` are the column's."""
        index = self.index(column)
        sizes = (b.bounds[index + 1 :: self.width] - b.bounds[index : -1 : self.width] for b in self.blocks)
        if not ((values >= 1) & (values < 1000) | (values == 0)).all():
            return
        if all(size.max(initial=0) <= len("1.500") for size in sizes):  # with the separator
            return
        text = self.text(index)
        marked, plain = text.str.contains(_THOUSANDS), text.str.contains(r"^\d{1,3}$")
        if marked.any() and plain.any() and (marked | plain).all():
            row = int(marked.arg_max() or 0)
            cause = f"column `{text.name}` holds `{text[row]}`, whose point may mark decimals or thousands"
            raise self.error(f"{cause}; save it with no thousands mark, or as {text[row]}0", row)

    def frame(self, columns: Iterable[Column] | None = None) -> "pl.DataFrame":
        """The columns, or all, as text. Repeated names are refused."""
        import polars as pl

        chosen = [self.index(column) for column in (range(self.width) if columns is None else columns)]
        for index in chosen:
            self.find(self.names[index])
        return pl.DataFrame({self.names[index]: self.text(index) for index in chosen})

    def header_tsv(self) -> bytes:
        """The names as a line of TSV."""
        quoted = ('"' + n.replace('"', '""') + '"' if set(n) & set('"\t\r\n') else n for n in self.names)
        return "\t".join(quoted).encode() + b"\n"

    def tsv(self, keep: Flags) -> Iterator[memoryview]:
        """The kept rows as TSV, with their fields as they were written."""
        for block, start, stop in self._spans():
            out = np.empty(3 * len(block.data), np.uint8)
            size = fields.format_rows(block.data, block.bounds, self.width, np.flatnonzero(keep[start:stop]), out)
            yield out[:size].data

    def forget_fields(self) -> None:
        """Free the text once all is read from it. Errors can still name lines."""
        for place, block in enumerate(self.blocks):
            self.blocks[place] = Block(np.empty(0, np.uint8), np.empty(0, np.int32), block.lines, block.first_line)

    def _all_match(self, column: int, codes: I32, pool: U8) -> bool:
        starts, pool = np.append(0, np.flatnonzero(pool == 0) + 1), padded(pool)
        for block, start, stop in self._spans():
            low, high = fields.locate(pool, starts, codes[start:stop])
            words = block.data.view(np.uint64)
            if not fields.fields_match(words, block.bounds, self.width, column, pool.view(np.uint64), low, high):
                return False
        return True

    def _read_unusual(self, values: F64x2, chosen: I64, missing: float | None) -> None:
        """Fill in the fields that are no short plain decimals."""
        from tomokit.io.numbers import parse_unusual

        rows, places = np.nonzero(np.isnan(values))
        wanted = rows * self.width + chosen[places]
        order = np.argsort(wanted, kind="stable")
        rows, places = rows[order], places[order]
        has_points = bool((values % 1 > 0).any())
        parsed, fault = parse_unusual(_strings(self._pieces(wanted[order])), has_points, missing)
        if fault:
            at, cause = fault
            raise self.error(f"column `{self.names[chosen[places[at]]]}` {cause}", int(rows[at]))
        values[rows, places] = parsed

    def _pieces(self, wanted: I64) -> Iterator[U8]:
        for block, start, stop in self._spans():
            low, high = np.searchsorted(wanted, [start * self.width, stop * self.width])
            yield block.gather(wanted[low:high] - start * self.width)

    def _gather(self, wanted: I64) -> U8:
        return np.concatenate([np.empty(0, np.uint8), *self._pieces(wanted)])

    def _spans(self) -> Iterator[tuple[Block, int, int]]:
        return zip(self.blocks, self._starts, self._starts[1:], strict=False)

    @cached_property
    def _starts(self) -> Sequence[int]:
        return [0, *itertools.accumulate(len(block.lines) for block in self.blocks)]

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            positions.setdefault(name_key(name), []).append(column)
        return positions


def padded(data: U8) -> U8:
    """A copy that can be read as whole 64-bit words, one beyond its end."""
    return np.concatenate([data, np.zeros(16 - len(data) % 8, np.uint8)])


def _strings(pieces: Iterable[U8]) -> "pl.Series":
    import polars as pl

    joined = pl.Series([str(piece[:-1].data, "utf-8") for piece in pieces if len(piece)], dtype=pl.String)
    return joined.str.split("\0").explode() if len(joined) else joined
