import gzip
import io
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

SQUARE = "007\tNA\t2\n007\t1e5\t1\n7\tNA\t3\n7\t1e5\t5\nØ8\tNA\t1\n"


def rows(done):
    return [line.split("\t") for line in done.stdout.splitlines()]


def table(text):
    return pl.read_csv(io.StringIO(text), separator="\t")


def metrics(done):
    return {name: float(value) for name, value in rows(done)[1:]}


def test_paths_filter_and_prune_compose(shell):
    Path("s[1].gz").write_bytes(gzip.compress(SQUARE.encode()))
    assert rows(shell("indirect-paths 's[1].gz' | filter --above 20 | prune-graph --min-count 3")) == [
        ["node_a", "node_b", "count", "indirect_paths"],
        ["7", "NA", "3", "10"],
        ["7", "1e5", "5", "6"],
    ]


def test_the_header_carries_the_sides_and_a_new_score_replaces_the_old(shell):
    Path("triangle").write_text("1 2 2\n2 3 3\n3 1 5\n")
    assert "--unipartite" in shell("indirect-paths triangle", status=1).stderr
    assert rows(shell("indirect-paths triangle --unipartite | indirect-paths --length 2")) == [
        ["node_1", "node_2", "count", "indirect_paths"],
        ["1", "2", "2", "15"],
        ["2", "3", "3", "10"],
        ["3", "1", "5", "6"],
    ]


def test_products_beyond_every_integer_type_stay_exact_down_the_pipe(shell):
    count = 2**52 + 1
    Path("huge").write_text(f"u p {count}\nu q {count}\nv p {count}\nv q {count}\nw q 1\n")
    assert [row[3] for row in rows(shell("indirect-paths huge | filter --below 1"))[1:]] == [str(count**3)] * 4


def test_one_edge_no_edge_and_a_star_go_through_every_step(shell):
    Path("cells").write_text("a,b,component\nu,v,one\n" + "".join(f"hub,v{leaf},star\n" for leaf in range(5000)))
    steps = "split-nodes --method ncut --quantile 0.5 | indirect-paths --length 7 --normalize | filter --quantile 0.5"
    done = shell(f"cat cells | {steps} | prune-graph --min-count 1")
    assert table(done.stdout).group_by("component", maintain_order=True).len().rows() == [("one", 1), ("star", 5000)]
    done = shell(f"prune-graph cells | {steps}")
    assert "no edge is left" in done.stderr
    assert rows(done) == [["node_a", "node_b", "count", "component", "indirect_paths"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the input is empty"),
        (gzip.compress(SQUARE.encode(), mtime=0)[:-12], "the compressed stream is cut off"),
        (f"{SQUARE}9\tNA\tinf\n".encode(), "line 6: column `3` holds `inf`"),
        (b"\x89HDF\r\n\x1a\n\0\0", "expected .* but this is an HDF5 file"),
    ],
    ids=["empty", "cut-off", "infinite", "HDF5"],
)
@pytest.mark.parametrize("command", ["indirect-paths", "filter --below 2"])
def test_bad_input_gives_one_line_and_leaves_the_output_alone(shell, command, content, cause):
    Path("in").write_bytes(content)
    Path("out").write_text("earlier")
    assert re.fullmatch(f".*: error: in: {cause}.*\n", shell(f"{command} in -o out", status=1).stderr)
    assert Path("out").read_text() == "earlier" and len(list(Path().iterdir())) == 2


def test_a_disk_that_fills_in_mid_write_leaves_the_input_that_was_to_be_replaced(shell):
    shell("simulate-graph --nodes 1000 -o edges; cp edges copy; indirect-paths edges > /dev/null")
    done = shell("ulimit -f 20; indirect-paths edges -q -o edges", status=1)
    assert done.stderr == "indirect-paths: error: edges: cannot write: File too large\n"
    assert Path("edges").read_bytes() == Path("copy").read_bytes() and len(list(Path().iterdir())) == 2


@pytest.mark.parametrize(
    "pipeline",
    [
        "simulate-graph --nodes 100000 --spread 200",
        "(echo node x y; seq 20000 | sed 's/$/ 0 0/') > coords; seq 20000 | sed '1i a b umi\ns/.*/& & &/' > products\n"
        "annotate-nodes coords --tally umi --edges products",
    ],
)
def test_requests_beyond_the_memory_limit_are_refused_with_their_size(shell, pipeline):
    done = shell(f"ulimit -d 2097152; export SLURM_CPUS_PER_TASK=1\n{pipeline}", status=1)
    assert "GB of memory and the limit is 2.0 GB" in done.stderr


def test_the_published_cleaning_is_scored_against_the_simulation(shell):
    shell("simulate-graph --nodes 1500 --spread 7 --amplitude 6 --spurious 0.03 --fused 0.04 --errors errors > edges")
    found = metrics(
        shell(
            "indirect-paths edges | filter --quantile 0.08 | split-nodes --method ncut --quantile 0.025"
            " | score-recon --errors errors --per-node nodes"
        )
    )
    assert min(found["crosslink_tpr"], found["fusion_tpr"], found["split_quality"]) > 0.6
    assert max(found["real_counts_lost"], found["fusion_fpr"]) < 0.05
    assert table(Path("nodes").read_text())["fused"].sum() == 30
    assert "embed it first" in shell("score-recon edges --truth edges", status=1).stderr


def test_labels_do_not_disturb_the_scores_of_coordinates(shell):
    shell("simulate-graph --shape ring --dims 3 --nodes 200 --truth truth > /dev/null; echo 'a7 ACTB' > genes")
    done = shell("head -151 truth | annotate-nodes --labels genes | tee labelled | score-recon --truth truth")
    assert metrics(done) == pytest.approx({"procrustes": 0, "knn_overlap": 1, "coverage": 0.75, "nodes": 150})
    assert table(Path("labelled").read_text()).drop_nulls().select("node", "label").rows() == [("a7", "ACTB")]


@pytest.mark.parametrize("command", ["indirect-paths", "indirect-paths --length 5"])
def test_fractional_counts_give_the_same_bytes_on_any_threads(shell, command):
    shell("simulate-graph --nodes 6000 --spread 10 | awk 'NR > 1 {print $1, $2, $3 / 7}' > edges")
    one, three = (shell(f"{command} edges --threads {threads}").stdout for threads in (1, 3))
    assert one == three and one.count("\n") > 20_000


def test_shards_and_their_reports_merge_and_other_options_are_foreign(shell):
    shell("simulate-graph --nodes 300 --fused 0.2 | awk 'NR > 1 {print $0 \"\\tcell\" NR % 3}' > cells")
    split = "split-nodes cells --by 4 --method ncut --quantile"
    shell(f"{split} 0.1 --report report > whole; for i in 1 2; do {split} 0.1 --shard $i/2 --report r$i -o s$i; done")
    shell("merge-shards s2 s1 | cmp - whole; cat r1 r2 | merge-shards | cmp - report; grep -q '~2' whole")
    assert "options" in shell(f"{split} 0.2 --shard 2/2 | merge-shards s1 -", status=1).stderr
    assert "I/N" in shell(f"{split} 0.1 --shard 0/2", status=2).stderr


def test_paths_of_the_minipath_example_follow_the_published_formula(shell, data):
    path = data / "minipath_example/concatemers.txt"
    given = pl.read_csv(path, separator="\t", has_header=False)
    scored = table(shell(f"indirect-paths '{path}'").stdout)

    def ends(frame):
        return tuple(column.str.extract(r"(\d+)$").cast(int).to_numpy() for column in frame[:, :2])

    counts = np.zeros((2100, 2100))
    np.add.at(counts, ends(given), given[:, 2].to_numpy())
    squares = counts**2
    expected = counts @ counts.T @ counts - counts * (squares.sum(1, keepdims=True) + squares.sum(0) - squares)
    assert (scored["indirect_paths"].to_numpy() == expected[ends(scored)]).all()
    assert scored["count"].sum() == counts.sum()


def test_the_cut_finds_the_fusions_of_the_minipath_example(shell, data):
    folder = data / "minipath_example"
    shell(f"split-nodes '{folder}/concatemers.txt' --method ncut --quantile 0.0527 --report nodes > /dev/null")
    fused = set((folder / "nodes_replaced.txt").read_text().split()[1::2])
    split = set(table(Path("nodes").read_text()).filter("split")["node"])
    assert 2 * len(fused & split) / (len(fused) + len(split)) > 0.93


def test_real_cells_count_molecules_after_the_read_filter(shell, data):
    path = data / "mpx_five_cells/edgelist.parquet"
    found = table(shell(f"filter '{path}' --column count --below 2 | indirect-paths").stdout)
    molecules = pl.read_parquet(path).filter(pl.col("count") >= 2).cast({"component": pl.String})
    expected = molecules.group_by("upia", "upib", "component").len().select("upia", "upib", "len", "component")
    assert sorted(found[:, :4].rows()) == sorted(expected.rows())


def test_real_contacts_are_pruned_as_one_kind_of_node(shell, data):
    pruned = table(shell(f"prune-graph '{data}/single_cell_hic/1Mb.edges.tsv' --unipartite --min-count 5").stdout)
    totals = pruned.unpivot(["node_1", "node_2"], index="count").group_by("value").agg(pl.sum("count"))
    assert totals["count"].min() >= 5 and len(totals) > 2000
