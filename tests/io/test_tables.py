import contextlib
import csv
import gzip
import io
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.table_files import damaged, source

from tomokit.errors import DataError
from tomokit.io import fields, tables
from tomokit.io.tables import read_table

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PLAIN = "from,to,n\n007,NA,2\n7,1e5,1\nØ8,#9,3\n"
ROWS = [("007", "NA", "2"), ("7", "1e5", "1"), ("Ø8", "#9", "3")]


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


PACKED = {
    "gzip": gzip.compress(PLAIN.encode(), mtime=0),
    "gzip in two members": gzip.compress(PLAIN[:15].encode(), mtime=0) + gzip.compress(PLAIN[15:].encode(), mtime=0),
    "zstd": zstd.compress(PLAIN.encode()),
    "parquet": parquet(pl.DataFrame(ROWS, ["from", "to", "n"], orient="row").cast({"n": pl.Int32})),
}
SAVED = {
    "tabs": PLAIN.replace(",", "\t"),
    "semicolons": PLAIN.replace(",", ";"),
    "aligned with spaces": " " + PLAIN.replace(",", "   "),
    "spaces after commas": PLAIN.replace(",", ", "),
    "Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old Macintosh": PLAIN.replace("\n", "\r"),
    "quoted": '"' + PLAIN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "blank rows": "\n" + PLAIN.replace("\n", "\n\n,,\n"),
    "comments": "# run 12, lane 3\n#\n" + PLAIN,
    "commented header": "#" + PLAIN,
    "title": "Run 12\n\n" + PLAIN,
    "padded title": "Run 12,,\n,,\n" + PLAIN,
    "closing separator": PLAIN.replace("\n", ",\n"),
} | PACKED


@pytest.mark.parametrize("name", SAVED)
def test_tables_as_people_save_them(name):
    frame = read_table(source(SAVED[name])).frame()
    assert (frame.columns, frame.rows()) == (["from", "to", "n"], ROWS)


def test_a_header_one_field_short_is_rs():
    table = read_table(source('"x" "y"\n"u" 1 2\n"v" 3 4\n'))
    assert table.names == ["", "x", "y"]
    assert table.numbers("xy").tolist() == [[1, 2], [3, 4]]


@given(
    rows=st.lists(st.lists(st.text('ab,;\t"\n Ø#').map(lambda text: f"x{text}y"), min_size=2, max_size=2), min_size=1),
    separator=st.sampled_from("\t,;"),
    block=st.sampled_from([3, 16, 1000]),
)
def test_fields_are_those_of_the_csv_module_wherever_blocks_end(rows, separator, block):
    rows = [["plain", "row"]] * (len(rows) + 2) + rows
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "BLOCK_BYTES", block)
        patch.setattr(tables, "_SLAB_BYTES", 100)
        table = read_table(source(text.getvalue()), header=False)
    assert [list(row) for row in table.frame().rows()] == rows
    codes, values = table.codes(1)
    assert values.to_list() == list(dict.fromkeys(row[1] for row in rows))
    assert values.gather(codes).to_list() == [row[1] for row in rows]
    written = b"".join(table.tsv(np.ones(len(rows), bool))).decode()
    assert list(csv.reader(io.StringIO(written), delimiter="\t")) == rows


def test_ids_whose_hashes_collide_stay_apart(monkeypatch):
    hash_fields = fields.hash_fields

    def colliding(words, bounds, width, column, seed, hashes):
        hash_fields(words, bounds, width, column, seed, hashes)
        hashes *= np.uint64(seed > 0)

    monkeypatch.setattr(fields, "hash_fields", colliding)
    assert read_table(source("barcode_A,1\nbarcode_B,1\nbarcode_A,1\n")).codes(0)[0].tolist() == [0, 1, 0]


@given(st.lists(st.floats(-1e300, 1e300), min_size=1), st.sampled_from(["{!r}", "{:.3f}", "{:+.15g}", "{:.17E}"]))
def test_numbers_are_the_nearest_doubles(values, form):
    text = [form.format(value) for value in values]
    table = read_table(source("".join(f"id\t{field}\n" for field in text)), header=False)
    assert table.number(1).tolist() == [float(field) for field in text]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("2,5 1,500", [2.5, 1.5]),
        ("2.000 1.500", [2, 1.5]),
        ("2 0.125", [2, 0.125]),
        ("2 1.5000", [2, 1.5]),
        ("2 1,500", "comma may mark"),
        ("2.5 1,5", "comma may mark"),
        ("2 1.500", "point may mark"),
        ("2 1.000", "point may mark"),
    ],
)
def test_marks_in_counts_are_never_guessed(column, expected):
    table = read_table(source("".join(f"id;{field}\n" for field in column.split())))
    if isinstance(expected, str):
        with pytest.raises(DataError, match=f"line 2: .*{expected}"):
            table.counts(1)
    else:
        assert table.counts(1).tolist() == expected


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (b"u\tv\n", "the row has 2 fields"),
        (b"u\tv\t1\t4\n", "the row has 4 fields"),
        (b"\xd8\tv\t1\n", "this is not UTF-8"),
        (b"u\tv\t-1\n", "column `3` holds -1; it must not be negative"),
        (b"u\tv\tNaN\n", "column `3` holds `NaN`"),
        (b"u\tv\tinf\n", "column `3` holds `inf`"),
        (b"u\tv\t1e999\n", "column `3` holds `1e999`"),
        (b"u\tv\t\n", "column `3` is empty"),
    ],
)
def test_faults_name_their_line_in_a_later_block(monkeypatch, last, cause):
    monkeypatch.setattr(tables, "BLOCK_BYTES", 64)
    with pytest.raises(DataError, match=f"^in.tsv: line 202: {cause}"):
        read_table(source(b"# comment\n" + b"u\tv\t1\n\n" * 100 + last)).counts(2)


def test_the_name_of_a_parquet_file_is_no_pattern_and_rows_have_a_limit(tmp_path, monkeypatch):
    (tmp_path / "s[1].parquet").write_bytes(PACKED["parquet"])
    assert read_table(tmp_path / "s[1].parquet").frame().rows() == ROWS
    monkeypatch.setattr(tables, "MOST_ROWS", 2)
    with pytest.raises(DataError, match="over 2 rows"):
        read_table(tmp_path / "s[1].parquet")


@pytest.mark.parametrize("name", ["gzip", "zstd", "parquet"])
def test_a_packed_table_cut_anywhere_is_refused(name):
    for size in range(5, len(PACKED[name]), 1 + len(PACKED[name]) // 60):
        with pytest.raises(DataError, match="cut off"):
            read_table(source(PACKED[name][:size]))


@given(damaged(*SAVED.values()), st.sampled_from([None, True, False]))
def test_any_bytes_give_a_table_or_an_error(content, header):
    with contextlib.suppress(DataError):
        table = read_table(source(content), header=header)
        assert all(len(table.text(column)) == table.rows for column in range(table.width))
        assert np.isfinite(table.number(table.width - 1)).all()
