import dataclasses

import numpy as np
import polars as pl
import pytest
from support.edge_oracles import published_cut, random_graph, square_matrix

from tomokit.graph import ncut
from tomokit.graph.convert import graph_from_frame, graph_from_matrix, graph_to_frame, graph_to_matrix
from tomokit.graph.simulation import simulate_graph
from tomokit.graph.splitting import apply_split


def with_hub():
    counts = graph_to_matrix(random_graph(2, 1600, 0.005)).toarray()
    rng = np.random.default_rng(0)
    counts[1], counts[:, 1] = (rng.integers(1, 50, size) for size in counts.shape[::-1])
    return graph_from_matrix(counts)


def scaled(graph, factor):
    return dataclasses.replace(graph, count=graph.count * factor)


GRAPHS = {
    "sparse": lambda: random_graph(0, 60, 0.17),
    "unipartite": lambda: random_graph(1, 50, 0.2, bipartite=False),
    "fused": lambda: simulate_graph(nodes=600, spread=9, amplitude=2, fused=0.4).graph,
    "fractional": lambda: scaled(random_graph(3, 60, 0.3), 0.37),
    "hub": with_hub,
    "dense": lambda: simulate_graph(nodes=400, spread=30, amplitude=4, fused=0.1).graph,
    "dense and deep": lambda: scaled(random_graph(4, 100, 0.7, bipartite=False), 1000),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_scores_and_halves_are_scikit_learns(name):
    graph = GRAPHS[name]()
    assert ncut._is_dense(graph, graph.degrees) == name.startswith("dense")
    score, first_half, second_half = ncut.score_cuts(graph)
    matrix, compared = square_matrix(graph), 0
    for node in range(1, graph.nodes, graph.nodes // 40):
        expected, half, gap = published_cut(matrix, node)
        if gap < 1e-4:
            continue
        assert score[node] == pytest.approx(expected, nan_ok=True)
        if half:
            ours = {*graph.second[(graph.first == node) & (first_half == 1)]}
            ours |= {*graph.first[(graph.second == node) & (second_half == 1)]}
            assert ours - {node} == half
            compared += 1
    assert compared >= 8


def test_splitting_drops_only_the_edges_between_split_nodes():
    graph = GRAPHS["fused"]()
    result = ncut.split_by_cut(graph, quantile=0.3)
    score, split = result.report["score"], result.report["split"].to_numpy()
    assert (split == (score < np.quantile(score.drop_nulls(), 0.3)).fill_null(False).to_numpy()).all()
    assert (result.report["status"] == "scored").equals(score.is_not_null())
    expected = graph_to_frame(graph.with_edges(~(split[graph.first] & split[graph.second])))
    assert 0 < len(expected) < graph.edges
    assert graph_to_frame(result.graph).with_columns(pl.col(pl.String).str.replace("~[12]$", "")).equals(expected)


def test_three_parts_get_names_that_are_not_taken():
    graph = graph_from_frame(pl.DataFrame({"a": ["x", "x", "x", "x~1"], "b": ["p", "q", "r", "r"]}))
    blank = {"score": np.zeros(graph.nodes), "status": pl.Series(["scored"] * graph.nodes)}
    result = apply_split(graph, np.array([1, 2, 3, 0]), np.array([0, 0, 2, 1]), **blank)
    assert graph_to_frame(result.graph).rows() == [
        ("x~2", "p", 1),
        ("x~3", "q", 1),
        ("x~4", "r~2", 1),
        ("x~1", "r~1", 1),
    ]
    assert result.report["new_ids"].to_list() == ["x~2,x~3,x~4", None, None, None, "r~1,r~2"]
