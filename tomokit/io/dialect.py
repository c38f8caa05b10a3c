"""Judges from a table's first lines how it was saved: its separator, where it starts, and whether it has a header."""

import csv
import re
import string
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

_QUOTED = rb'(?<![^\s,;])"(?:[^"]++|"")*+"(?![^\s,;])'  # a whole field, which may hold line breaks
_LINE = re.compile(rb'(#[^\r\n]*|(?:[^\r\n"]++|%b|")*+)(?:\r\n?|\n|\Z)' % _QUOTED)
_NUMBER = re.compile(  # or what stands in for one, such as a spreadsheet's #DIV/0!
    r"[-+]?(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?|[-+]?inf(?:inity)?|nan|#?n/?a|null|#[\w/]+[!?]", re.IGNORECASE
)
_SAMPLE_ROWS, _SAMPLE_BYTES = 60, 1 << 18


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    width: int
    header: list[str] | None
    start: int = 0  # the byte and the line at which the rows begin
    line: int = 1


@dataclass(frozen=True)
class _Line:
    text: str
    number: int
    start: int
    stop: int


def name_key(name: str) -> str:
    """What two spellings of a column's name have in common."""
    return re.sub(r"[\s.-]+", "_", name.strip().casefold())


def sniff(head: bytes, header: bool | None, known: Collection[str]) -> Dialect | None:
    """The dialect of a table that begins with `head`, or None if that holds no row."""
    comments, lines = _sample(head)
    if not lines:
        lines, comments = [line for line in comments[-1:] if "\t" in line.text], []
        if not lines:
            return None
    separator = _separator([line.text for line in lines])
    rows = [_split(line.text, separator) for line in lines]
    width = _usual_width(rows)
    while width > 1 and not any(any(row[width - 1 :]) for row in rows):  # a separator ends every line
        width -= 1
    rows = [row if any(row[width:]) else row[:width] for row in rows]
    keys = {name_key(name) for name in known}

    def after(line: _Line, names: list[str]) -> Dialect:
        return Dialect(separator, width, names, line.stop, line.number + 1 + line.text.count("\n"))

    def is_header(row: list[str], body: list[list[str]]) -> bool:
        return _is_header(row, [other for other in body if len(other) == width], keys)

    first = next((i for i, row in enumerate(rows) if len(row) == width and not _is_title(row, rows[i + 1 :])), 0)
    if header is not False and is_header(rows[first], rows[first + 1 :]):
        return after(lines[first], rows[first])
    if header is not False and first and len(rows[first - 1]) == width - 1:  # R leaves the row names' column unnamed
        names = ["", *rows[first - 1]]
        if (header and width > 2) or is_header(["?", *names[1:]], rows[first:]):
            return after(lines[first - 1], names)
    if comments and not first:  # BioGRID and STRING begin their header with #, and an id may begin with it too
        last = comments[-1]
        names = _split(last.text.lstrip("# "), separator)
        is_prose = last.text[1:2] in " #" and separator != "\t"
        if len(names) == width and all(names[1:]) and (not is_prose or all(name_key(n) in keys for n in names[:2])):
            has_numbers = any(_NUMBER.fullmatch(field) for row in rows for field in row)
            if header or (header is None and (is_header(names, rows) or not has_numbers)):
                return after(last, names)
            while (
                comments and comments[-1].text[1:2] not in " #" and len(_split(comments[-1].text, separator)) == width
            ):
                lines.insert(0, comments.pop())
    if header:
        return after(lines[first], rows[first])
    return Dialect(separator, width, None, lines[0].start, lines[0].number)


def _sample(head: bytes) -> tuple[list[_Line], list[_Line]]:
    """The leading comments, and the first lines after them that are not blank."""
    comments: list[_Line] = []
    lines: list[_Line] = []
    number = 1
    for match in _LINE.finditer(head):
        text = match[1].decode(errors="replace")
        if text.strip(' \t,;"'):
            is_comment = not lines and text.startswith("#")
            (comments if is_comment else lines).append(_Line(text, number, *match.span()))
        number += 1 + match[1].count(b"\n")
        if len(lines) >= _SAMPLE_ROWS or (len(lines) > 8 and match.end() - lines[0].start > _SAMPLE_BYTES):
            break
    return comments, lines


def _split(text: str, separator: str) -> list[str]:
    if separator == " ":
        text = text.replace("\t", " ").strip(" ")
    if '"' in text:
        try:
            return [field.strip(" ") for field in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]
        except csv.Error:  # a field too long for the module, as under the wrong separator
            return [text]
    return [field.strip(" ") for field in text.split(separator) if field or separator != " "]


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows)
    if len(widths) > 1 and len(rows) < 12:  # titles may outnumber the rows of a short table
        del widths[1]
    return max(widths, key=lambda width: (widths[width], width))


def _separator(lines: list[str]) -> str:
    """The separator that gives most lines one number of fields."""
    if sum("\t" in line.strip() for line in lines) * 2 > len(lines):
        return "\t"
    agreeing, widths = {}, {}
    for separator in "\t;, |":
        rows = [_split(line, separator) for line in lines]
        widths[separator] = width = _usual_width(rows)
        agreeing[separator] = sum(len(row) == width for row in rows) if width > 1 else 0
    commas_in_numbers = not any(re.search(r"\D,|,\D", line) for line in lines)
    if commas_in_numbers and widths[" "] > widths[","] and agreeing[" "] >= agreeing[","]:
        agreeing[","] = 0
    if max(agreeing[separator] for separator in "\t;,") * 2 > len(lines):
        agreeing[" "] = 0  # titles and names have spaces too
    best = max(agreeing, key=lambda separator: agreeing[separator])
    is_list = sum(len(_split(line, best)) == 1 for line in lines) * 2 > len(lines) and agreeing[best] < 2
    return "\t" if is_list else best


def _is_title(row: list[str], later: list[list[str]]) -> bool:
    """A spreadsheet pads its titles with empty cells to the width of the table."""
    filled = sum(map(bool, row))
    return bool(later) and not row[-1] and filled <= 2 and filled < max(sum(map(bool, other)) for other in later)


def _is_numbered_id(row: list[str], column: int, body: list[list[str]]) -> bool:
    """`node1` names a column in one file, and is the first of `node1`, `node2` and so on in another."""
    stem = row[column].rstrip(string.digits)
    if stem == row[column]:
        return False
    return any(map(_NUMBER.fullmatch, row)) or any(other[column].rstrip(string.digits) == stem for other in body)


def _is_header(row: list[str], body: list[list[str]], known: set[str]) -> bool:
    words = [bool(field) and not _NUMBER.fullmatch(field) for field in row]
    named = [name_key(field) in known and not _is_numbered_id(row, at, body) for at, field in enumerate(row[:100])]
    if named[0] or sum(named) >= 2 or "component" in map(name_key, row[:100]):
        return True
    if not body:
        return len(row) > 2 and all(words)
    if not row[0] and all(row[1:]) and all(other[0] for other in body):  # pandas and R name no index column
        return True
    if not any(named) and any(field and field == other[at] for other in body for at, field in enumerate(row[:2])):
        return False  # an id that comes again; a word in a number column is then a fault to report
    numeric = []
    for column in range(min(len(row), 100)):
        values = [other[column] for other in body if column < len(other) and other[column]]
        if sum(bool(_NUMBER.fullmatch(value)) for value in values) * 2 > len(values):
            numeric.append(column)
    return any(words[column] for column in numeric) and all(words[column] or not row[column] for column in numeric)
