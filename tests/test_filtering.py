import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.table_files import source

from tomokit.errors import DataError
from tomokit.filtering import filter_rows
from tomokit.io import tables


def filtered(text, **options):
    return b"".join(filter_rows([tables.read_table(source(text))], **options)).decode().replace("\t", ",").split()


@given(
    rows=st.lists(st.tuples(st.sampled_from("pq"), st.integers(-3, 9)), min_size=1),
    rule=st.sampled_from(["below", "above", "quantile"]),
    limit=st.sampled_from([0, 0.3, 0.5, 1]),
    grouped=st.booleans(),
    invert=st.booleans(),
)
def test_rows_go_strictly_beyond_the_limit(rows, rule, limit, grouped, invert):
    def beyond(group, value):
        peers = [other for key, other in rows if key == group or not grouped]
        return {"below": value < limit, "above": value > limit, "quantile": value < np.quantile(peers, limit)}[rule]

    lines = ["cell,score", *(f"{group},{value}" for group, value in rows)]
    expected = [lines[0], *(line for line, row in zip(lines[1:], rows, strict=True) if beyond(*row) == invert)]
    assert filtered("\n".join(lines), **{rule: limit}, by="cell" if grouped else None, invert=invert) == expected


def test_fields_stay_as_written_and_no_header_is_made_up():
    text = f"007,1e5,{10**30 + 1}\nNA,x,1\n#7,y,2.50\n"
    assert filtered(text, below=2) == [f"007,1e5,{10**30 + 1}", "#7,y,2.50"]


def test_a_row_with_no_value_is_kept_with_a_warning(caplog):
    assert filtered("id,score\nu,NA\nv,1\nw,3\n", quantile=0.5) == ["id,score", "u,NA", "w,3"]
    assert "1 rows have no value" in caplog.text


def test_ties_are_reported(caplog):
    caplog.set_level("INFO")
    assert len(filtered("u,0\nv,0\nw,0\nx,5\n", quantile=0.5)) == 4
    assert "ties at the cutoff: 0.00%" in caplog.text


@pytest.mark.parametrize("value", ["high", "1.500"])
def test_a_word_or_an_ambiguous_number_is_refused(value):
    with pytest.raises(DataError, match=f"line 3: column `score` holds `{value}`"):
        filtered(f"id,score\nu,1\nv,{value}\nw,2\n", below=2)


def test_memory_does_not_grow_with_the_table(monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_BYTES", 1 << 15)

    def peak(rows):
        text = source(b"first\tsecond\t3\n" * rows)
        tracemalloc.start()
        try:
            assert sum(map(len, filter_rows(tables.stream_table(text), below=2))) == 15 * rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(50_000) * 1.5 > peak(500_000)
