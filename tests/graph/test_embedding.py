"""What the default model makes of simulated graphs."""

import logging
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.distance import pdist
from support.edge_oracles import random_graph
from support.layout_oracles import small_links, true_positions

from tomokit.errors import DataError
from tomokit.graph import (
    embed,
    graph_from_frame,
    graph_statistics,
    graph_to_frame,
    score_cleaning,
    score_edges,
    score_layout,
    simulate_graph,
    split_fused,
)
from tomokit.graph.embedding import mle
from tomokit.graph.embedding.division import Division, divide
from tomokit.graph.embedding.likelihood import evaluate
from tomokit.graph.embedding.settings import _dispersion
from tomokit.graph.embedding.starts import settle
from tomokit.graph.embedding.uncertainty import expected_positions
from tomokit.graph.fitting import NotSpatialError, fit_graph
from tomokit.graph.values import match_nodes, pair_keys

SPREAD = 15


def simulate(shape="disk", **options):
    return simulate_graph(shape, **{"nodes": 1500, "spread": SPREAD} | options)


def disparity(layout, made):
    return score_layout(layout, made.truth, errors=made.errors).metrics["procrustes_unfused"]


def is_real(made):
    def keys(graph, number):
        return pair_keys(number[graph.first], number[graph.second])

    return np.isin(keys(made.graph, match_nodes(made.graph, made.truth)), keys(made.reactions, made.seen_as))


def edited(graph, **columns):
    """The graph with some columns of its table replaced."""
    return graph_from_frame(graph_to_frame(graph).with_columns(**columns))


@pytest.mark.parametrize(
    ("shape", "options", "most"),
    [
        ("ring", {}, 0.006),
        ("star", {"nodes": 2500, "amplitude": 2}, 0.01),
        ("holes", {"bipartite": False}, 0.006),
        ("uneven", {"bias": 0.2}, 0.005),
        ("letters", {"nodes": 4000, "spread": 20}, 0.01),
        ("sphere", {"spread": 9, "amplitude": 4}, 0.02),
        ("ball", {"spread": 20, "bipartite": False}, 0.01),
        ("square", {"nodes": 60, "amplitude": 20, "spread": 8, "fused": 0}, 0.02),
    ],
)
def test_uncleaned_graphs_are_laid_out(shape, options, most):
    made = simulate(shape, **{"spurious": 0.15, "fused": 0.05, "seed": 3} | options)
    assert disparity(embed(made.graph, dims=made.truth.positions.shape[1]), made) < most


def test_the_published_methods_lay_out_a_clean_graph_and_fail_on_crosslinks():
    clean, spoilt = simulate("holes"), simulate("holes", spurious=0.2)
    smle, spectral = (disparity(embed(clean.graph, method=method), clean) for method in ("smle", "spectral"))
    assert smle < 0.01 < spectral < 0.2
    assert disparity(embed(spoilt.graph, method="smle"), spoilt) > 5 * smle


@pytest.mark.parametrize(("dims", "amplitude"), [(2, 0.5), (2, 5), (3, 2)])
def test_lengths_are_in_spreads_and_errors_are_standard_errors(dims, amplitude):
    made = simulate(dims=dims, amplitude=amplitude, spurious=0.1, spread=18)
    layout = embed(made.graph, dims=dims)
    truth = true_positions(made, layout) / 18
    truth -= truth.mean(0)
    found = layout.positions @ orthogonal_procrustes(layout.positions, truth)[0]
    assert found.std() == pytest.approx(truth.std(), rel=0.03)
    deviations = np.abs(found - truth) / layout.columns["error"].to_numpy()[:, None]
    assert 0.55 < np.mean(deviations < 1) < 0.76 and np.mean(deviations < 3) > 0.98


@pytest.mark.parametrize("spurious", [0, 0.05, 0.3])
def test_the_share_of_crosslinks_is_fitted_and_reported(spurious, caplog):
    with caplog.at_level(logging.INFO, "tomokit"):
        stray = fit_graph(simulate(spurious=spurious).graph, dims=2, seed=0).relaxed.evaluation.stray
    assert stray == pytest.approx(spurious / (1 + spurious), abs=0.012)
    assert f"{stray:.1%} of the counts are crosslinks" in caplog.text


def test_a_long_tail_is_fitted_as_a_halo_and_not_as_crosslinks():
    core, wide = simulate(nodes=3000, spread=10, amplitude=2), simulate(nodes=3000, spread=25, amplitude=0.15)
    graph = graph_from_frame(pl.concat([graph_to_frame(made.graph) for made in (core, wide)]))
    found = fit_graph(graph, dims=2, seed=0).relaxed.evaluation
    assert found.in_halo > 0.15 and found.stray < 0.005


@pytest.mark.parametrize("change", ["amplified", "fractional", "jackpot"])
def test_the_unit_of_the_counts_does_not_matter(change):
    made, rng = simulate("ring", spurious=0.1), np.random.default_rng(0)
    count = {
        "amplified": made.graph.count + rng.negative_binomial(made.graph.count, 0.15),
        "fractional": made.graph.count * 0.013,
        "jackpot": np.where(rng.random(made.graph.edges) < 0.001, 1e9, made.graph.count),
    }[change]
    assert disparity(embed(replace(made.graph, count=count)), made) < 0.005


def test_amplified_counts_are_told_from_deep_poisson_ones():
    rng = np.random.default_rng(0)
    means = rng.uniform(3, 12, 50_000)
    assert _dispersion(0.9 * means, np.maximum(rng.poisson(means), 1)) < 0.5
    means = rng.uniform(0.01, 1, 200_000)
    counts = rng.negative_binomial(means / 4, 1 / 5)
    assert _dispersion(means[counts > 0], counts[counts > 0]) == pytest.approx(4, rel=0.1)


def test_a_node_that_was_pushed_out_of_the_sample_is_placed_amid_its_partners():
    links, positions = small_links(nodes=600, spurious=0)
    fit = settle(links, positions)
    pushed = replace(fit.model, positions=fit.model.positions + 30 * np.eye(links.nodes, 1))
    placed = expected_positions(links, replace(fit, model=pushed, evaluation=evaluate(links, pushed)))
    assert np.linalg.norm(placed[0] - fit.model.positions[0]) < 0.7
    assert np.array_equal(placed[1:], pushed.positions[1:])


def test_a_graph_without_space_is_refused_and_loses_nothing(caplog):
    graph = random_graph(0, 600, 0.02)
    with pytest.raises(NotSpatialError, match="too sparse or not spatial"):
        embed(graph)
    assert np.isfinite(embed(graph, force=True).positions).all() and "means little" in caplog.text
    assert (score_edges(graph) == 0.9).all()
    assert graph_to_frame(split_fused(graph).graph).equals(graph_to_frame(graph))
    assert not graph_statistics(graph)["spatial"]


def test_an_early_stop_is_reported(monkeypatch, caplog):
    graph = simulate(nodes=500).graph
    embed(graph)
    assert "did not converge" not in caplog.text
    monkeypatch.setattr(mle, "MOST_STEPS", 2)
    assert np.isfinite(embed(graph).positions).all() and "did not converge" in caplog.text


@pytest.mark.parametrize("coordinates", ["own", "true", "embedded"])
@pytest.mark.parametrize("amplitude", [0.3, 1])
def test_p_real_is_calibrated(coordinates, amplitude):
    made = simulate(nodes=4000, amplitude=amplitude, spurious=0.3)
    layout = {"own": lambda: None, "true": lambda: made.truth, "embedded": lambda: embed(made.graph)}[coordinates]()
    p_real, real = score_edges(made.graph, layout), is_real(made)
    group = np.digitize(p_real, [0.02, 0.2, 0.5, 0.8, 0.98])
    sizes = np.bincount(group)
    assert sizes.min() > 100
    assert np.abs(np.bincount(group, real - p_real) / sizes).max() < 0.08


def test_a_clean_graph_is_left_alone():
    graph = simulate("star").graph
    assert np.mean(score_edges(graph) < 0.5) < 1e-3
    assert not split_fused(graph).report["split"].any()


def test_edges_that_cannot_be_judged_get_the_prior():
    made = simulate(spurious=0.25)
    apart = pl.DataFrame({"node_a": ["island", "leaf"], "node_b": ["shore", "b0"], "count": 1})
    graph = graph_from_frame(pl.concat([graph_to_frame(made.graph), apart], how="vertical_relaxed"))
    for layout in (None, made.truth):
        assert score_edges(graph, layout)[-2:] == pytest.approx(0.8, abs=0.02)
    with pytest.raises(DataError, match="same nodes"):
        score_edges(graph, replace(made.truth, names="other" + made.truth.names))


@pytest.mark.parametrize(
    "options",
    [{}, {"bipartite": False}, {"dims": 3, "nodes": 6000, "amplitude": 3}, {"amplitude": 20, "spurious": 0.02}],
)
def test_fused_nodes_are_split_and_every_count_is_kept(options):
    made = simulate(**{"nodes": 4000, "fused": 0.1, "spurious": 0.1} | options)
    split = split_fused(made.graph, dims=made.truth.positions.shape[1])
    metrics = score_cleaning(split.graph, made.errors).metrics
    assert metrics["fusion_tpr"] > 0.8 and metrics["fusion_fpr"] < 0.002 and metrics["split_quality"] > 0.85
    joined = edited(
        split.graph, **{name: pl.col(name).str.replace(r"~\d$", "") for name in graph_to_frame(made.graph).columns[:2]}
    )
    assert graph_to_frame(joined).equals(graph_to_frame(made.graph))


def test_three_molecules_under_one_barcode_get_three_places():
    made = simulate("square", nodes=2500)
    own = made.truth.positions[: made.truth.side_a]
    molecules = [f"a{np.linalg.norm(own - place, axis=1).argmin()}" for place in ([30, 30], [130, 40], [70, 130])]
    layout = embed(edited(made.graph, node_a=pl.col("node_a").replace(molecules, ["trio"] * 3)))
    parts = layout.names.str.contains("~")
    assert layout.names.filter(parts).sort().to_list() == ["trio~1", "trio~2", "trio~3"]
    true = pdist(own[[int(name[1:]) for name in molecules]]) / SPREAD
    assert np.sort(pdist(layout.positions[parts.to_numpy()])) == pytest.approx(np.sort(true), abs=0.6)


def test_a_tear_in_the_layout_is_not_mended_by_splitting_the_nodes_along_it():
    links, positions = small_links(nodes=2000, shape="dumbbell", spread=SPREAD, amplitude=1)
    middle = positions[:, 0] > positions[:, 0].mean()
    torn = settle(links, positions + np.outer(middle, [0, 15]))
    assert np.ptp(torn.model.positions[:, 1]) > 15
    assert divide(links, Division.none(links, torn)).links.nodes <= links.nodes + 3


@pytest.mark.parametrize(("shape", "dims"), [("disk", 2), ("ring", 2), ("ball", 3), ("sphere", 3)])
def test_statistics_find_the_dimension_and_the_errors(shape, dims):
    found = graph_statistics(simulate(shape, spurious=0.1, amplitude=2).graph)
    assert found["spatial"] and found["deep_enough"] and found["dimensions"] == dims
    assert found["crosslink_share"] == pytest.approx(0.1 / 1.1, abs=0.02) and found["fused_share"] < 0.002


def test_statistics_tell_a_shallow_graph():
    found = graph_statistics(simulate(nodes=3000, amplitude=0.04, spread=20).graph)
    assert not found["deep_enough"] and found["leaf_share"] > 0.15
