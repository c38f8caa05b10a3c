import numpy as np
import polars as pl
import pytest
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist

from tomokit.errors import DataError
from tomokit.graph import (
    Layout,
    graph_from_frame,
    graph_to_frame,
    score_cleaning,
    score_layout,
    simulate_graph,
    split_by_cut,
)


def layout(names, positions):
    return Layout(pl.Series(list(map(str, names))), None, np.array(positions, float))


@pytest.mark.parametrize("dims", [2, 3])
def test_layout_scores_are_scipys_and_a_plain_count(dims):
    rng = np.random.default_rng(dims)
    true, some = rng.random((200, dims)), rng.permutation(200)[:150]
    found = -7 * (true[some] + rng.normal(0, 0.05, (150, dims))) @ np.linalg.qr(rng.random((dims, dims)))[0] + 3
    scores = score_layout(layout([*some, "stranger"], [*found, [99] * dims]), layout(range(200), true))
    near = [np.argsort(cdist(points, points))[:, 1:16] for points in (found, true[some])]
    overlap = [len(set(one) & set(other)) / 15 for one, other in zip(*near, strict=True)]
    expected = {"procrustes": procrustes(true[some], found)[2], "knn_overlap": np.mean(overlap)}
    assert scores.metrics == pytest.approx(expected | {"coverage": 0.75, "nodes": 150})
    assert scores.per_node["knn_overlap"].to_list() == pytest.approx(overlap)


def test_the_nearest_part_of_a_split_node_is_judged():
    true = [[0, 0], [1, 0], [0, 2], [3, 3]]
    scores = score_layout(layout(["u", "v", "w", "z~1", "z~2"], [*true[:3], [9, 0], [3, 3]]), layout("uvwz", true))
    assert scores.metrics == pytest.approx({"procrustes": 0, "knn_overlap": 1, "coverage": 1, "nodes": 4})
    assert scores.per_node["node"][-1] == "z~2"


@pytest.mark.parametrize(("names", "cause"), [("xyz", "same graph"), ("uvw", "one place")])
def test_layouts_that_cannot_be_compared(names, cause):
    with pytest.raises(DataError, match=cause):
        score_layout(layout(names, np.ones((3, 2))), layout("uvw", np.eye(3, 2)))


@pytest.mark.parametrize("bipartite", [True, False])
def test_crosslink_rates_are_a_plain_count_in_either_order_of_the_ends(bipartite):
    made = simulate_graph(nodes=400, spread=8, spurious=0.3, bipartite=bipartite)
    real = {(a, b): count for a, b, count in graph_to_frame(made.reactions).rows()}
    seen = graph_to_frame(made.graph)
    kept = seen.sample(fraction=0.7, seed=0)
    gone = {row[:2] for row in seen.rows()} - {row[:2] for row in kept.rows()}
    expected = {
        "crosslink_tpr": len(gone - set(real)) / (len(seen) - len(real)),
        "crosslink_fpr": len(gone & set(real)) / len(real),
        "real_counts_lost": sum(real.get(pair, 0) for pair in gone) / sum(real.values()),
        "fusion_fpr": 0,
    }
    for order in ([0, 1, 2], [1, 0, 2]):
        graph = graph_from_frame(kept[:, order], sides="bipartite" if bipartite else "unipartite")
        assert score_cleaning(graph, made.errors).metrics == pytest.approx(expected)


@pytest.mark.parametrize("bipartite", [True, False])
def test_fusion_rates_and_split_quality_follow_their_definitions(bipartite):
    made = simulate_graph(nodes=600, spread=8, amplitude=2, fused=0.1, bipartite=bipartite)
    graph = split_by_cut(made.graph, quantile=0.08).graph
    seen_as = dict(zip(made.truth.names, made.truth.names.gather(made.seen_as), strict=True))
    fused = {host: (host, hidden) for hidden, host in seen_as.items() if hidden != host}

    def partners(of, node, rename):
        return {rename(b if a == node else a) for a, b, _ in of if node in (a, b)}

    edges, true, quality = graph_to_frame(graph).rows(), graph_to_frame(made.reactions).rows(), {}
    split = {name.split("~")[0] for name in graph.names if "~" in name}
    for part in graph.names:
        if "~" in part and (node := part.split("~")[0]) in fused:
            own = partners(edges, part, lambda name: name.split("~")[0])
            best = max(len(own & partners(true, molecule, seen_as.get)) for molecule in fused[node])
            quality.setdefault(node, []).append(best / len(own))
    metrics = score_cleaning(graph, made.errors).metrics
    assert 0 < metrics["fusion_tpr"] == pytest.approx(len(split & set(fused)) / len(fused))
    assert 0 < metrics["fusion_fpr"] == pytest.approx(len(split - set(fused)) / (made.graph.nodes - len(fused)))
    assert 1 > metrics["split_quality"] == pytest.approx(np.mean([np.mean(each) for each in quality.values()]))


def test_the_errors_of_another_simulation_are_refused():
    made = simulate_graph(nodes=400, spread=8, spurious=0.3)
    with pytest.raises(DataError, match="its own simulation"):
        score_cleaning(made.graph, simulate_graph(nodes=400, spread=8, spurious=0.3, seed=1).errors)
