import numpy as np
import polars as pl
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from support.edge_oracles import square_matrix

from tomokit.errors import DataError, TooLargeError
from tomokit.graph import SHAPES, graph_to_frame, largest_component, points_shape, simulate_graph
from tomokit.graph.reactions import draw_reactions
from tomokit.graph.shapes import AREA_DENSITY, named_shape


def assert_poisson(counts, rates, bins):
    """The counts are within five deviations of their rates in every bin, and scatter about them as Poisson counts."""
    found, expected = np.bincount(bins, counts), np.bincount(bins, rates)
    assert (abs(found - expected) <= 5 * np.sqrt(expected) + 2 * (expected > 1e-4)).all()
    assert abs((counts == 0).sum() - np.exp(-rates).sum()) < 5 * np.sqrt((-np.expm1(-rates)).sum())
    assert ((counts - rates) ** 2).sum() / rates.sum() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("amplitude", [0.2, 3, 200])
@pytest.mark.parametrize("unevenness", [0, 0.6])
def test_counts_follow_the_model_at_every_distance_and_for_every_node(dims, amplitude, unevenness):
    rng = np.random.default_rng(0)
    points, activity = rng.random((1500, dims)) * 12 / dims, np.sqrt(amplitude) * rng.lognormal(0, unevenness, 1500)
    first, second, count = draw_reactions(points, activity, 700, rng)
    counts, distance = np.zeros((700, 800)), cdist(points[:700], points[700:])
    np.add.at(counts, (first, second - 700), count)
    rates = np.outer(activity[:700], activity[700:]) * np.exp(-(distance**2))
    for bins in ((distance * 5).astype(int), *np.indices(counts.shape)):
        assert_poisson(counts.ravel(), rates.ravel(), bins.ravel())


def test_one_kind_of_molecule_reacts_at_the_same_rate():
    made = simulate_graph(nodes=600, amplitude=2, spread=10, bipartite=False)
    pairs = np.triu_indices(600, 1)
    distance = cdist(made.truth.positions, made.truth.positions)[pairs] / 10
    assert made.graph.side_a is None and (made.graph.first != made.graph.second).all()
    assert_poisson(square_matrix(made.reactions)[pairs], 2 * np.exp(-(distance**2)), (distance * 5).astype(int))


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_is_one_piece(name):
    made = simulate_graph(name, nodes=1000, amplitude=0.5)
    assert made.truth.positions.shape == (1000, 3 if name in ("ball", "cube", "torus", "sphere", "helix") else 2)
    assert largest_component(made.graph).nodes >= 990
    assert named_shape(name, 3)(50, np.random.default_rng(0)).shape == (50, 3)


@pytest.mark.parametrize("name", ["disk", "letters", "holes"])
def test_flat_shapes_have_the_stated_density(name):
    tree = KDTree(named_shape(name)(20_000, np.random.default_rng(0)))
    others = tree.count_neighbors(tree, 2) / tree.n - 1
    assert others / (4 * np.pi) == pytest.approx(AREA_DENSITY, rel=0.05)


def test_the_errors_account_for_the_whole_difference_from_the_clean_graph():
    clean, made = simulate_graph(nodes=600, seed=3), simulate_graph(nodes=600, spurious=0.2, fused=0.1, seed=3)
    crosslinks, fusions = (made.errors.filter(kind=kind) for kind in ("crosslink", "fusion"))
    assert crosslinks["count"].sum() == round(0.2 * clean.graph.count.sum())
    assert len({*fusions["node_a"], *fusions["node_b"]}) == 60
    ids = ["node_a", "node_b"]
    real = graph_to_frame(clean.graph).with_columns(pl.col(ids).replace(fusions["node_a"], fusions["node_b"]))
    expected = pl.concat([real, crosslinks.select(real.columns)]).group_by(ids).sum()
    seen = graph_to_frame(made.graph)
    assert seen.sort(ids).equals(expected.sort(ids))
    assert (
        crosslinks.join(seen, ids)
        .select(pl.col("count") + pl.col("real_count") == pl.col("count_right"))["count"]
        .all()
    )


def test_biased_molecules_react_more_by_the_factor():
    totals = np.sort(simulate_graph("sphere", nodes=1000, amplitude=5, bias=0.1, bias_factor=4).graph.totals)
    assert totals[900] > 1.5 * totals[899]
    assert totals[900:].mean() / totals[:900].mean() == pytest.approx(4, rel=0.1)


def test_few_points_are_filled_up_with_near_copies():
    points = np.array([[0.0, 0], [1, 0], [100, 0], [101, 0]])
    drawn = points_shape(points)(200, np.random.default_rng(0))
    assert len(np.unique(drawn, axis=0)) == 200
    assert cdist(drawn, points).min(1).max() < 3


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"amplitude": 0}, DataError),
        ({"spread": np.nan}, DataError),
        ({"spread": 1e-300}, DataError),
        ({"shape": "ball", "dims": 2}, DataError),
        ({"shape": "nothing"}, DataError),
        ({"nodes": 10**12}, TooLargeError),
        ({"nodes": 10**6, "spread": 1e4}, TooLargeError),
        ({"nodes": 400, "amplitude": 1e9, "spurious": 1}, TooLargeError),
    ],
)
def test_impossible_requests_are_refused(options, error):
    with pytest.raises(error):
        simulate_graph(**options)
