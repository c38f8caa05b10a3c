"""Kernels that cut text into fields and read them.

A block's fields lie unquoted in `data`, row after row, each followed by one byte; field f is
`data[bounds[f] : bounds[f + 1] - 1]`. Polars' own reader cannot be used here: it pads short rows, knows no line
numbers, and is slow on tens of thousands of columns.
"""

import numpy as np

from tomokit.runtime.arrays import I32, I64, U8, U64, F64x2
from tomokit.runtime.kernels import inline, kernel

TAB, NEWLINE, RETURN, SPACE, QUOTE = 9, 10, 13, 32, 34
PLUS, MINUS, POINT, ZERO = 43, 45, 46, 48


@inline
def _ends_field(byte: int, separator: int) -> bool:
    return (byte == separator) | (byte == NEWLINE) | (byte == RETURN) | ((byte == TAB) & (separator == SPACE))


@inline
def _closing_quote(text: U8, opening: int, separator: int) -> int:
    """Where the quoted field closes: `len(text)` if not yet, and -1 if the quote is part of an unquoted field."""
    at = opening + 1
    while at < len(text):
        if text[at] == QUOTE:
            following = at + 1
            if following < len(text) and text[following] == QUOTE:
                at += 2
                continue
            while following < len(text) and text[following] == SPACE and separator != SPACE:
                following += 1
            return at if following == len(text) or _ends_field(text[following], separator) else -1
        at += 1
    return at


@kernel
def split_rows(text: U8, separator: int, width: int, final: bool, data: U8, bounds: I32, lines: I32, state: I64) -> int:
    """Cut `text`, which ends in a line break, into rows, and return their number. Blank rows are passed over.

    `state` receives the bytes and lines consumed, and the number of fields of the row that stopped the work, or 0.
    """
    at = out = rows = line = 0
    bounds[0] = 0
    state[0] = state[1] = state[2] = 0
    while at < len(text):
        fields = filled = 0
        lines[rows] = line
        while True:
            while text[at] == SPACE or (text[at] == TAB and separator == SPACE):
                at += 1
            start = out
            closing = _closing_quote(text, at, separator) if text[at] == QUOTE else -1
            if closing == len(text) and not final:
                return rows
            if 0 <= closing < len(text):
                at += 1
                while at < closing:
                    data[out] = text[at]
                    line += text[at] == NEWLINE
                    out += 1
                    at += 2 if text[at] == QUOTE else 1
                while not _ends_field(text[at], separator):
                    at += 1
            else:
                while True:
                    byte = text[np.uint64(at)]
                    if byte <= max(separator, RETURN) and _ends_field(byte, separator):
                        break
                    data[np.uint64(out)] = byte
                    out += 1
                    at += 1
                while out > start and data[out - 1] == SPACE:
                    out -= 1
            fields += 1
            if out > start:
                filled = fields
            if fields <= width:
                data[out] = TAB
                out += 1
                bounds[rows * width + fields] = out
            at += 1
            if text[at - 1] == NEWLINE or text[at - 1] == RETURN:
                break
        if text[at - 1] == RETURN and at < len(text) and text[at] == NEWLINE:
            at += 1
        line += 1
        if separator == SPACE:
            fields = filled
        if filled == 0:
            out = bounds[rows * width]
        elif fields < width or filled > width:
            state[2] = max(fields, filled)
            return rows
        else:
            rows += 1
        state[0], state[1] = at, line
    return rows


@inline
def _number(data: U8, at: int, stop: int) -> float:
    """A plain decimal whose nearest double takes one exact operation to find; else NaN."""
    negative = data[at] == MINUS
    if at < stop and (negative or data[at] == PLUS):
        at += 1
    mantissa = digits = 0
    scale, step = 1.0, 1.0
    while at < stop:
        digit = int(data[at]) - ZERO
        if 0 <= digit <= 9 and digits < 18:
            mantissa = 10 * mantissa + digit
            digits += 1
            scale *= step
        elif data[at] == POINT and step == 1:
            step = 10.0
        else:
            return np.nan
        at += 1
    if digits == 0 or mantissa > 1 << 53:
        return np.nan
    value = mantissa / scale
    return -value if negative else value


@kernel
def read_numbers(data: U8, bounds: I32, width: int, columns: I64, values: F64x2) -> int:
    """Fill `values`, with NaN for the fields that need a full parser, and return how many those are."""
    left = 0
    for row in range(len(values)):
        for place in range(len(columns)):
            field = row * width + columns[place]
            value = _number(data, int(bounds[field]), bounds[field + 1] - 1)
            values[row, place] = value
            left += value != value
    return left


@kernel
def gather_fields(data: U8, bounds: I32, fields: I64, out: U8) -> None:
    """Copy the fields, each followed by a zero byte."""
    at = 0
    for field in fields:
        for source in range(bounds[field], bounds[field + 1]):
            out[np.uint64(at)] = data[np.uint64(source)]
            at += 1
        out[at - 1] = 0


@kernel
def hash_fields(words: U64, bounds: I32, width: int, column: int, seed: int, hashes: U64) -> None:
    """Hash one column, eight bytes at a time. `words` is the data seen as 64-bit words, with a spare one."""
    for row in range(len(hashes)):
        at, stop = int(bounds[row * width + column]), bounds[row * width + column + 1] - 1
        value = np.uint64(seed)
        while at < stop:
            value = (value ^ _word(words, at, stop - at)) * np.uint64(0x9E3779B97F4A7C15)
            value = (value ^ (value >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
            value ^= value >> np.uint64(29)
            at += 8
        hashes[row] = value


@inline
def _word(words: U64, at: int, length: int) -> np.uint64:
    """Up to eight bytes from byte `at`."""
    shift, index = np.uint64(8 * (at & 7)), np.uint64(at >> 3)
    word = (words[index] >> shift) | (words[index + np.uint64(1)] << np.uint64(1) << (np.uint64(63) - shift))
    return word & (~np.uint64(0) >> np.uint64(64 - 8 * min(length, 8)))


def locate(pool: U8, starts: I64, codes: I32) -> tuple[I64, I64]:
    """Where the text of each code starts and stops in `pool`, without the byte that follows it."""
    low, high = starts.take(codes), starts[1:].take(codes) - 1
    pool.take(low), pool.take(high)  # a plain gather fetches many at once, and kernels then find them in the cache
    return low, high


@kernel
def fields_match(words: U64, bounds: I32, width: int, column: int, pool: U64, low: I64, high: I64) -> bool:
    """Whether each row's field is the text from byte `low` to `high` of `pool`."""
    difference = np.uint64(0)
    for row in range(len(low)):
        at, stop = int(bounds[row * width + column]), bounds[row * width + column + 1] - 1
        other = low[row]
        if high[row] - other != stop - at:
            return False
        while at < stop:
            difference |= _word(words, at, stop - at) ^ _word(pool, other, stop - at)
            at += 8
            other += 8
    return bool(difference == 0)


@kernel
def prepend_ids(pool: U8, low: I64, high: I64, lines: U8, out: U8) -> None:
    """Copy `lines` of TSV, each behind two fields of `pool`, which `low` and `high` give in turn."""
    at = read = 0
    for field in range(len(low)):
        for source in range(np.uint64(low[field]), np.uint64(high[field])):
            out[np.uint64(at)] = pool[source]
            at += 1
        out[np.uint64(at)] = TAB
        at += 1
        quoted = False
        while field & 1:
            byte = out[np.uint64(at)] = lines[np.uint64(read)]
            at, read, quoted = at + 1, read + 1, quoted ^ (byte == QUOTE)
            if byte == NEWLINE and not quoted:
                break


@kernel
def format_rows(data: U8, bounds: I32, width: int, rows: I64, out: U8) -> int:
    """Write the rows as TSV, quoting the fields that need it, and return the length."""
    at = 0
    for row in rows:
        for field in range(row * width, (row + 1) * width):
            start, awkward = at, False
            for source in range(bounds[field], bounds[field + 1] - 1):
                byte = data[np.uint64(source)]
                awkward |= (byte == QUOTE) | (byte == TAB) | (byte == NEWLINE) | (byte == RETURN)
                out[np.uint64(at)] = byte
                at += 1
            if awkward:
                out[start] = QUOTE
                at = start + 1
                for source in range(bounds[field], bounds[field + 1] - 1):
                    out[at] = out[at + 1] = data[source]
                    at += 2 if data[source] == QUOTE else 1
                out[at] = QUOTE
                at += 1
            out[at] = TAB
            at += 1
        out[at - 1] = NEWLINE
    return at
