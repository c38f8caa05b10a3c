import logging

import pytest
from hypothesis import given
from support.table_files import damaged, source

from tomokit import shards
from tomokit.errors import DataError
from tomokit.io import Groups, merge_shards, read_edges, write_edges
from tomokit.shards import Shard

CELLS = "a,b,count,component\n" + "".join(f"u,v{row},{row + 1},cell{row % 5}\n" for row in range(12))


def unless_small(graph):
    if graph.count.sum() < 12:
        raise DataError("too small")
    return graph


@pytest.fixture
def run(tmp_path):
    def run(*shard, text=CELLS):
        write_edges(read_edges(source(text), shard=Shard(*shard) if shard else None).map(unless_small), tmp_path / "o")
        return (tmp_path / "o").read_bytes()

    return run


@pytest.fixture
def merged(tmp_path):
    def merged(*parts):
        merge_shards(map(source, parts), tmp_path / "merged")
        return (tmp_path / "merged").read_bytes()

    return merged


@pytest.mark.parametrize("count", [1, 2, 5, 7])
def test_shards_merge_to_the_unsharded_bytes_in_any_order(run, merged, count):
    parts = [run(index, count) for index in range(count, 0, -1)]
    assert b"cell1" in run() and b"cell2" not in run()
    assert merged(*parts) == merged(b"".join(parts)) == run()


def test_gaps_repeats_and_strangers_are_refused(run, merged, tmp_path, monkeypatch):
    one, two = run(1, 2), run(2, 2)
    faults = {
        "1 of 2 shards missing; run and add 2/2": [one],
        "shard 1/2 is also in": [one, two, one],
        "differ in the number of shards": [one, run(2, 3)],
        "differ in the command or options": [one, run(2, 2, "--length 5")],
        "differ in the input": [one, run(2, 2, text=CELLS.replace(",12,", ",13,"))],
        "cut off or damaged": [one, two[:-1]],
        "expected the output of a run with --shard": [one, run()],
    }
    with monkeypatch.context() as patch:
        patch.setattr(shards, "__version__", "99.0")
        faults["made by tomokit 99.0"] = [one, run(2, 2)]
    for cause, parts in faults.items():
        with pytest.raises(DataError, match=cause):
            merged(*parts)
    assert not (tmp_path / "merged").exists()


def test_a_damaged_shard_never_gives_another_result(run, merged):
    whole = run()

    @given(damaged(run(1, 1)))
    def check(content):
        try:
            result = merged(content)
        except DataError:
            return
        assert result == whole

    check()


def test_a_shard_is_no_table_and_needs_groups(run):
    with pytest.raises(DataError, match="join them with merge-shards"):
        read_edges(source(run(1, 2)))
    with pytest.raises(DataError, match="--by"):
        run(1, 2, text="u v 1\n")


def test_groups_that_fail_are_named_once_for_each_cause(caplog):
    def halve(number):
        if number % 2:
            raise DataError(f"{number} is odd")
        logging.getLogger("tomokit.test").info("halved")
        return number // 2

    groups = Groups("cell", {f"c{number}": number for number in range(10)})
    assert list(groups.map(halve).items.values()) == [0, 1, 2, 3, 4]
    assert caplog.messages == ["cell c1: left out: 1 is odd (likewise 4 more: c3, c5, c7, c9)"]
    with pytest.raises(DataError, match="every cell failed; c0: 1 is odd"):
        groups.map(lambda number: halve(1))
