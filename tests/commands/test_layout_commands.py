"""embed, score-edges, the default split-nodes and graph-stats, as pipelines."""

import io

import numpy as np
import polars as pl
import pytest
from scipy.spatial import procrustes

SIMULATE = "simulate-graph --nodes 2000 --spread 15 --spurious 0.1 --fused 0.05 --truth truth.tsv --errors errors.tsv"


def table(text):
    return pl.read_csv(io.StringIO(text), separator="\t", infer_schema_length=None)


def metrics(done):
    return dict(table(done.stdout).iter_rows())


def test_one_command_lays_out_an_uncleaned_graph(shell):
    done = shell(f"{SIMULATE} | embed | tee coords.tsv | score-recon --truth truth.tsv")
    assert metrics(done)["procrustes"] < 0.005 and "of the counts are crosslinks" in done.stderr
    assert pl.read_csv("coords.tsv", separator="\t").columns == ["node", "side", "x", "y", "error"]


def test_the_default_cleaning_lets_the_published_layout_succeed(shell):
    shell(f"{SIMULATE} | split-nodes | score-edges | filter --below 0.5 > clean.tsv")
    cleaned = metrics(shell("score-recon clean.tsv --errors errors.tsv"))
    assert cleaned["crosslink_tpr"] > 0.7 and cleaned["real_counts_lost"] < 0.005 and cleaned["fusion_tpr"] > 0.65
    smle = "prune-graph clean.tsv | embed --method smle | score-recon --truth truth.tsv --errors errors.tsv"
    assert metrics(shell(smle))["procrustes_unfused"] < 0.01


def test_saved_coordinates_give_the_same_judgement_of_edges(shell):
    shell(f"{SIMULATE} > edges.tsv; embed edges.tsv > coords.tsv")
    own, given = (table(shell(f"score-edges edges.tsv {flag}").stdout) for flag in ("", "--coords coords.tsv"))
    assert ((own["p_real"] < 0.5) == (given["p_real"] < 0.5)).mean() > 0.995


@pytest.mark.parametrize("options", ["", "--dims 3", "--method smle"])
def test_a_layout_of_many_blocks_gives_the_same_bytes_on_any_threads(shell, options):
    shape = "--shape ball --spread 40 --amplitude 0.04" if "dims" in options else "--spread 50 --amplitude 0.05"
    errors = "" if "smle" in options else "--spurious 0.05 --fused 0.02"
    shell(f"simulate-graph --nodes 18000 {shape} {errors} > edges.tsv")
    shell(f"embed edges.tsv {options} --threads 1 > one; embed edges.tsv {options} --threads 3 | cmp - one")


@pytest.mark.parametrize("edges", ["u p 3", "hub p 1\\nhub q 1\\nhub r 2\\nhub s 1\\nhub t 1\\nhub u 1"])
def test_one_edge_and_a_star_get_a_plain_statement_and_lose_nothing(shell, edges):
    shell(f"printf '{edges}\\n' > edges.txt")
    refused = shell("embed edges.txt -o coords.tsv", status=1)
    assert "too sparse or not spatial" in refused.stderr.splitlines()[-1]
    shell("test ! -e coords.tsv")
    kept = table(shell("split-nodes edges.txt | score-edges | filter --below 0.5").stdout)
    assert len(kept) == edges.count("\\n") + 1
    assert "spatial\tfalse" in shell("graph-stats edges.txt").stdout


def test_a_hub_joined_to_every_node_leaves_the_layout_whole(shell):
    shell(rf"""{SIMULATE} --fused 0 > edges.tsv; awk '$2 == "b" {{ print "hub\t" $1 "\t1" }}' truth.tsv >> edges.tsv""")
    assert metrics(shell("embed edges.tsv | score-recon --truth truth.tsv"))["procrustes"] < 0.01


def test_the_real_chromosomes_match_their_published_model(shell, data):
    folder = data / "single_cell_hic"
    layout = table(shell(f"prune-graph '{folder}/1Mb.edges.tsv' --unipartite | embed --dims 3").stdout)
    model = pl.read_csv(folder / "1Mb.reference.tsv", separator="\t", has_header=False)
    both = layout.join(model, left_on="node", right_on=model.columns[0])
    assert len(both) > 0.95 * len(model)
    assert procrustes(both.select(model.columns[1:]).to_numpy(), both.select("x", "y", "z").to_numpy())[2] < 0.02


def test_the_capped_cell_has_its_marker_at_one_pole(shell, data):
    cell = pl.read_parquet(data / "mpx_five_cells/edgelist.parquet").filter(component="RCVCMP0000217")
    cell.write_parquet("cell.parquet")
    tallied = shell("embed cell.parquet --dims 3 | annotate-nodes --tally marker --edges cell.parquet")
    nodes = table(tallied.stdout).filter(side="a")
    direction = nodes.select(pl.col("x", "y", "z") - pl.col("x", "y", "z").mean()).to_numpy()
    direction = direction / np.linalg.norm(direction, axis=1, keepdims=True)
    capped, even = (np.linalg.norm(np.average(direction, 0, nodes[marker])) for marker in ("CD3E", "B2M"))
    assert capped > 0.5 > even
