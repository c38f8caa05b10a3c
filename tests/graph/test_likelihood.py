"""The layout's kernels, each against a plain twin."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.optimize import minimize, rosen, rosen_der
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group
from support.layout_oracles import all_pairs_field, can_react, count_matrix, poisson_loss, small_links

from tomokit.graph.embedding import diffusion, field, grid, smle, spectral
from tomokit.graph.embedding.clusters import find_clusters
from tomokit.graph.embedding.division import choose_sites
from tomokit.graph.embedding.lbfgs import minimise
from tomokit.graph.embedding.likelihood import evaluate
from tomokit.graph.embedding.model import Falloff, Model
from tomokit.graph.embedding.sketch import sketch_clusters
from tomokit.graph.embedding.splice import moved_onto

kinds = pytest.mark.parametrize(("dims", "bipartite"), [(2, True), (2, False), (3, True), (3, False)])
FALLOFFS = {"pure": Falloff(), "background": Falloff(0.01), "halo": Falloff(0.003, 0.05, 2.2)}


def random_model(positions, falloff, seed=0):
    rng, nodes = np.random.default_rng(seed), len(positions)
    moved = positions + rng.normal(0, 0.2, positions.shape)
    return Model(moved, rng.normal(0, 0.4, nodes), falloff, rng.integers(3, size=nodes, dtype=np.uint8))


@kinds
@pytest.mark.parametrize("width", [1.0, 2.5])
def test_the_grid_gives_the_sum_over_all_pairs(dims, bipartite, width):
    rng, side_a = np.random.default_rng(dims), 170 if bipartite else None
    points, mass = rng.uniform(-3, 4, (400, dims)), rng.lognormal(0, 0.5, 400)
    found = grid.grid_field(points, mass, side_a, grid.grid_for(points, width))
    expected = all_pairs_field(points, mass, side_a, width)
    assert np.abs(found - expected).max() < (0.002 if dims == 2 else 0.015) * expected.max()


@kinds
def test_a_thin_layout_is_summed_pair_by_pair(dims, bipartite, monkeypatch):
    monkeypatch.delattr(field, "grid_field")
    rng, side_a = np.random.default_rng(0), 150 if bipartite else None
    points, mass = rng.uniform(0, 90, (300, 1)) + rng.normal(0, 0.4, (300, dims)), rng.lognormal(0, 0.5, 300)
    expected = all_pairs_field(points, mass, side_a, 1.0)
    assert np.allclose(field.gaussian_field(points, mass, side_a), expected, rtol=0, atol=0.005)


@kinds
@pytest.mark.parametrize("falloff", FALLOFFS)
def test_the_loss_is_the_poisson_likelihood(dims, bipartite, falloff):
    links, positions = small_links(dims, bipartite)
    model = random_model(positions, FALLOFFS[falloff])
    assert evaluate(links, model).loss == pytest.approx(poisson_loss(links, model), abs=1e-3 * links.weight.sum())


@kinds
@pytest.mark.parametrize(("falloff", "tethered"), [*((name, False) for name in FALLOFFS), ("pure", True)])
def test_gradients_match_finite_differences(dims, bipartite, falloff, tethered):
    links, positions = small_links(dims, bipartite)
    model, rng = random_model(positions, FALLOFFS[falloff]), np.random.default_rng(1)

    def at(model):
        return evaluate(links, model, spent=50, tethered=tethered)

    def slope(changed, step=1e-7):
        return (at(changed(step)).loss - at(changed(-step)).loss) / (2 * step)

    found, move, boost = at(model), rng.normal(size=positions.shape), rng.normal(size=links.nodes)
    moved = slope(lambda step: replace(model, positions=model.positions + step * move))
    assert moved == pytest.approx(np.vdot(found.by_position, move), rel=1e-3, abs=1e-2)
    boosted = slope(lambda step: replace(model, log_activity=model.log_activity + step * boost))
    assert boosted == pytest.approx(found.by_log_activity @ boost, rel=1e-3, abs=1e-2)
    for unit, gradient in zip(np.eye(3), found.by_falloff, strict=True):
        scaled = slope(
            lambda step, unit=unit: replace(model, falloff=Falloff(*model.falloff * np.exp(step * unit))), 1e-3
        )
        assert scaled == pytest.approx(gradient, abs=1e-3 * links.weight.sum())


@pytest.mark.parametrize("bipartite", [True, False])
def test_sums_over_links_are_products_with_the_count_matrix(bipartite):
    links, _ = small_links(bipartite=bipartite)
    counts, values = count_matrix(links), np.random.default_rng(0).normal(size=links.nodes)
    assert np.allclose(links.totals, counts.sum(1))
    assert np.allclose(links.neighbour_mean(values), counts @ values / counts.sum(1))
    assert np.allclose(links.partner_sum(values), can_react(links.nodes, links.side_a) @ values)
    some = np.flatnonzero(values > 0).astype(np.int32)
    assert np.array_equal(count_matrix(links.among(some)[0]), counts[np.ix_(some, some)])


def test_smoothing_averages_over_neighbours():
    links, _ = small_links(bipartite=False)
    vectors = np.random.default_rng(0).normal(size=(links.nodes, diffusion.WIDTH)).astype(np.float32)
    lazy = 0.3 * np.eye(links.nodes) + 0.7 * count_matrix(links) / links.totals[:, None]
    expected = lazy @ lazy @ vectors
    expected -= np.average(expected, 0, links.totals)
    diffusion._diffuse(links, vectors)
    assert np.allclose(vectors / vectors.std(), expected / expected.std(), atol=1e-4)
    squares = cdist(vectors, vectors, "sqeuclidean")[links.first, links.second]
    assert np.allclose(diffusion.vector_squares(vectors, links.first, links.second), squares, rtol=1e-4)


def test_clusters_are_compact_and_their_sketch_knows_the_long_edges():
    links, positions = small_links(nodes=1500, amplitude=3, shape="ring")
    labels = find_clusters(links, np.pad(positions, [(0, 0), (0, diffusion.WIDTH - 2)]).astype(np.float32))
    members = np.eye(labels.max() + 1)[labels]
    centres = members.T @ positions / members.sum(0)[:, None]
    assert np.quantile(np.linalg.norm(positions - centres[labels], axis=1), 0.9) < 1
    sketch = sketch_clusters(links, labels)
    assert np.allclose(sketch.counts.toarray(), members.T @ count_matrix(links) @ members)
    two_steps, plausible = np.linalg.matrix_power(sketch.steps.toarray(), 2), sketch.plausible(links)
    assert np.array_equal(plausible, two_steps[labels[links.first], labels[links.second]])
    length = np.linalg.norm(positions[links.first] - positions[links.second], axis=1)
    assert plausible[length < 2].mean() > 0.99 and plausible[length > 7].mean() < 0.01


def test_a_link_takes_the_likeliest_pair_of_sites():
    rng = np.random.default_rng(0)
    bounds = np.append(0, np.cumsum(rng.integers(1, 4, 30)))
    positions, log_share = rng.normal(size=(bounds[-1], 3)), np.log(rng.random(bounds[-1]))
    score = log_share[:, None] + log_share - cdist(positions, positions, "sqeuclidean")
    first, second = rng.integers(30, size=(2, 100), dtype=np.int32)
    best = [
        score[bounds[i] : bounds[i + 1], bounds[j] : bounds[j + 1]].max() for i, j in zip(first, second, strict=True)
    ]
    choose_sites(bounds, positions, log_share, first, second)
    assert np.allclose(score[first, second], best)


def test_a_rigid_motion_is_found_despite_outliers():
    rng = np.random.default_rng(0)
    source = rng.normal(size=(100, 3))
    target = source @ ortho_group.rvs(3, random_state=1) + 5
    spoilt = target + (np.arange(100) < 10)[:, None] * rng.normal(0, 20, (100, 3))
    assert np.allclose(moved_onto(source, spoilt, source), target, atol=1e-3)


def test_the_optimiser_solves_rosenbrock_and_reports_an_early_stop():
    def solve(steps):
        return minimise(lambda x: (rosen(x), rosen_der(x)), np.zeros(6), np.copy, tolerance=1e-14, max_steps=steps)

    assert np.allclose(solve(500).point, 1, atol=1e-4) and solve(500).residual <= 1e-14
    assert solve(8).steps == 8 and solve(8).residual > 1e-3


@pytest.mark.parametrize("bipartite", [True, False])
@pytest.mark.parametrize("dense", [True, False])
def test_eigenvectors_are_those_of_the_random_walk(bipartite, dense, monkeypatch):
    monkeypatch.setattr(spectral, "_dense_is_faster", lambda *_: dense)
    links, _ = small_links(bipartite=bipartite, nodes=600, spurious=0)
    counts = count_matrix(links)
    values, vectors, residual = spectral.walk_eigenvectors(links, 12, np.random.default_rng(0))
    assert residual < spectral.TOLERANCE
    assert np.allclose(values, eigh(counts, np.diag(links.totals), eigvals_only=True)[::-1][1:13], atol=1e-6)
    assert np.allclose(counts @ vectors / links.totals[:, None], vectors * values, atol=0.01)
    assert np.allclose(vectors.T * links.totals @ vectors / links.totals.sum(), np.eye(12), atol=1e-6)


@kinds
def test_smle_is_an_optimum_of_the_published_likelihood_in_its_basis(dims, bipartite, monkeypatch):
    monkeypatch.setattr(smle, "EIGENVECTORS", 12)
    links, _ = small_links(dims, bipartite, nodes=120, spurious=0)
    found, residual = smle.smle_positions(links, dims, np.random.default_rng(0))
    basis = eigh(count_matrix(links), np.diag(links.totals))[1][:, ::-1][:, 1:13] * np.sqrt(links.totals.sum())
    coefficients = np.linalg.lstsq(basis, found)[0]
    assert residual is None and np.allclose(basis @ coefficients, found)

    def loss(point):
        return poisson_loss(links, Model.plain(basis @ point.reshape(-1, dims), np.log(links.totals)))

    best = minimize(loss, coefficients.ravel(), options={"maxiter": 8})
    assert loss(coefficients) - best.fun < 0.2
    assert procrustes(found, basis @ best.x.reshape(-1, dims))[2] < 1e-3
