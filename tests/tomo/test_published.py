import dataclasses

import numpy as np
import pytest
from scipy.sparse import csr_array
from support.tomography_oracles import cut, published_loss, random_mask, sections_of

from tomokit.errors import TooLargeError
from tomokit.tomo import Objective, fit_published, published, suggest_rank, tune_published

MASK = random_mask((4, 5, 3), 0)
SECTIONS = cut(np.random.default_rng(0).gamma(1, size=(6, MASK.sum())), MASK)
LINKS = csr_array(([1, 0.5, 1], ([0, 0, 2], [1, 2, 3])), shape=(6, 6))
CASES = [
    (Objective(alpha=2, beta=3, ridge=0.5), LINKS + LINKS.T),
    (Objective(alpha=30, beta=0.1, ridge=0.01, reduction="mean"), LINKS + LINKS.T),
    (Objective(), None),
    (Objective(alpha=0, beta=0, ridge=0), None),
]


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(published, "GENE_BLOCK", 4)
    monkeypatch.setattr(published, "PLANE_WORK", 60)


@pytest.mark.parametrize(("objective", "network"), CASES)
def test_the_loss_is_the_dense_tensors_and_never_rises(objective, network):
    found = fit_published(SECTIONS, objective, network=network, rank=3, max_iter=60, tol=0)
    trace = found.convergence.trace
    assert trace[-1] == pytest.approx(published_loss([found.loadings, *found.components], SECTIONS, objective, network))
    assert np.all(np.diff(trace) < 0) and len(trace) == 60 and not found.convergence.converged


@pytest.mark.parametrize(("objective", "network"), CASES)
@pytest.mark.parametrize("mode", range(4))
def test_an_update_is_the_ratio_of_the_parts_of_the_numerical_gradient(objective, network, mode):
    """The negative part comes from the tables and the graphs' links, and new = old * negative / positive."""
    model = published.Model(SECTIONS, objective, network, 2, 0)
    factors = [model.genes.copy(), *(axis.copy() for axis in model.axes)]

    def gradient(loss):
        slopes = np.empty_like(factors[mode])
        for place in np.ndindex(slopes.shape):
            step = np.zeros_like(slopes)
            step[place] = 1e-3  # the loss is quadratic in one factor, so central differences are exact
            up, down = (loss([*factors[:mode], factors[mode] + s, *factors[mode + 1 :]]) for s in (step, -step))
            slopes[place] = (up - down) / 2e-3
        return slopes

    empty = dataclasses.replace(SECTIONS, raw=tuple(0 * table for table in SECTIONS.raw))
    whole = gradient(lambda moved: published_loss(moved, SECTIONS, objective, network))
    positive = gradient(lambda moved: published_loss(moved, empty, objective, network, links=False))
    model._update_axis(mode - 1) if mode else model._update_genes()
    np.testing.assert_allclose([model.genes, *model.axes][mode], factors[mode] * (1 - whole / positive), rtol=1e-6)


def test_single_precision_follows_double(monkeypatch):
    options = {"network": CASES[0][1], "rank": 3, "max_iter": 30}
    double = fit_published(SECTIONS, **options)
    monkeypatch.setattr(published, "SINGLE_FROM", 0)
    single = fit_published(SECTIONS, **options)
    np.testing.assert_allclose(single.convergence.trace, double.convergence.trace, rtol=1e-4)
    assert not np.array_equal(single.loadings, double.loadings)


def test_it_stops_once_the_factors_rest():
    found = fit_published(SECTIONS, rank=2, tol=1e-2)
    assert found.convergence.converged and found.history[-1].parameters["change"] < 1e-2
    assert len(found.convergence.trace) < 1000


def test_the_suggested_rank_counts_each_tables_components():
    rng = np.random.default_rng(0)
    tables = [rng.random((200, rank)) @ np.eye(rank, 8) for rank in (1, 2, 4)]
    assert suggest_rank(sections_of(tables, np.ones((8, 8, 8), bool))) == 7


def test_tuning_takes_the_closest_fit_that_keeps_to_the_mask():
    mask = np.pad(np.ones((3, 3, 2), bool), [(0, 1), (0, 0), (0, 0)])
    found = (
        tune_published(cut(np.random.default_rng(0).random((4, 18)), mask), rank=2, max_iter=8).history[-1].parameters
    )
    allowed = [cell for cell in found["grid"] if cell["outside"] < 1e-4]
    best = min(allowed, key=lambda cell: cell["table_loss"])
    assert len(found["grid"]) == 36 and (found["alpha"], found["beta"]) == (best["alpha"], best["beta"])


def test_a_fit_that_the_penalties_crush_is_reported(caplog):
    fit_published(SECTIONS, Objective(ridge=1e4), rank=2)
    assert "holds only 0% of the tables' expression" in caplog.text


def test_a_rank_beyond_memory_is_refused():
    with pytest.raises(TooLargeError, match=r"rank 1,000,000 .* GB"):
        fit_published(SECTIONS, rank=10**6)
