import dataclasses
from typing import get_args

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics import r2_score
from support.volume_oracles import dense, wavy_spots

from tomokit.errors import DataError, TooLargeError
from tomokit.tomo import values
from tomokit.tomo.binning import bin_spots
from tomokit.tomo.phantoms import MaskName, PatternName, simulate_volume
from tomokit.tomo.scores import score_volume
from tomokit.tomo.sectioning import project_volume
from tomokit.tomo.spots import Spots


@pytest.mark.parametrize("pattern", get_args(PatternName))
@pytest.mark.parametrize("mask", get_args(MaskName))
def test_sections_are_the_sums_of_the_dense_box(mask, pattern):
    volume = simulate_volume(genes=6, shape=(9, 8, 7), mask=mask, pattern=pattern)
    box = np.zeros((6, 9, 8, 7))
    box[:, volume.mask] = dense(volume)
    for table, axes in zip(project_volume(volume).raw, [(2, 3), (1, 3), (1, 2)], strict=True):
        assert table == pytest.approx(box.sum(axes))
    assert dense(volume).min() > 0 and dense(volume).std(1).min() > 0


def test_a_phantoms_gene_depends_on_the_seed_alone():
    few, many, other = (simulate_volume(genes=genes, seed=seed) for genes, seed in [(3, 1), (50, 1), (3, 2)])
    assert np.array_equal(few.expand([2]), many.expand([7, 2])[1:])
    assert not np.allclose(few.expand([2]), other.expand([2]))


def test_depth_gives_poisson_counts_and_a_scale():
    volume = simulate_volume(genes=300, shape=(10, 9, 8))
    exact, counted = project_volume(volume), project_volume(volume, depth=400, seed=3)
    for sums, counts in zip(exact.raw, counted.raw, strict=True):
        assert counts.sum(1).mean() == pytest.approx(400, rel=0.01)
        assert np.mean((counts - sums * counted.scale) ** 2 / (sums * counted.scale)) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_bins_hold_the_mean_of_their_spots(form):
    spots = wavy_spots(200, 0, dims=3)
    spots.positions[:, 2] = np.random.default_rng(0).choice([0, 5, 40], 200)
    totals = spots.values.sum(0)
    logs = np.log1p(spots.values / np.where(totals, totals, 1) * np.median(totals[totals > 0]))
    edges = [np.linspace(min(axis), max(axis), 6) for axis in spots.positions.T[:2]] + [[-1, 1, 6, 41]]
    counts = np.histogramdd(spots.positions, edges)[0]
    means = (
        np.array([np.histogramdd(spots.positions, edges, weights=row)[0][counts > 0] for row in logs])
        / counts[counts > 0]
    )
    top = np.sort(np.argsort(-means.var(1))[:3])
    volume = bin_spots(
        dataclasses.replace(spots, values=form(spots.values)), shape=(5, 5, 0), log_normalize=True, top_genes=3
    )
    assert np.array_equal(volume.mask, counts > 0)
    assert volume.genes == [spots.genes[gene] for gene in top]
    assert dense(volume) == pytest.approx(means[top])


def test_spots_on_a_grid_keep_a_voxel_each():
    positions = np.argwhere(np.ones((30, 4))) * 0.1 + 7.3
    assert bin_spots(Spots(positions=positions, genes=["a"], values=np.ones((1, 120))), size=0.1).mask.shape == (
        30,
        4,
        1,
    )


def test_binning_refuses_negative_values_and_huge_grids():
    spots = wavy_spots(20, 0, dims=3)
    with pytest.raises(TooLargeError, match="GB"):
        bin_spots(spots, size=1e-4)
    spots.values[4, 2] = -1
    with pytest.raises(DataError, match="'g4' has negative"):
        bin_spots(spots, size=5)


def test_scores_match_scikit_learn(monkeypatch):
    monkeypatch.setattr(values, "BLOCK_VALUES", 500)
    volume = simulate_volume(genes=40, shape=(7, 6, 5))
    true = dense(volume) * (dense(volume) > 0.3)
    true[0] = 0
    guess = true + np.random.default_rng(0).random(true.shape)
    truth = dataclasses.replace(volume, values=true)
    found = dataclasses.replace(volume, genes=volume.genes[::-1], values=7 * guess[::-1], scale=7.0)
    share = (true > 0).mean(1)
    ranged = (share >= 0.3) & (share <= 0.9)
    scores = score_volume(found, truth, detected=(0.3, 0.9))
    assert 0 < ranged.sum() < 39 and scores.metrics["genes_in_r2"] == ranged.sum()
    assert scores.metrics["mse"] == pytest.approx(np.mean((true - guess) ** 2))
    assert scores.metrics["mae"] == pytest.approx(np.mean(np.abs(true - guess)))
    assert scores.metrics["spot_r2"] == pytest.approx(r2_score(true, guess))
    assert scores.metrics["gene_r2"] == pytest.approx(r2_score(true[ranged].T, guess[ranged].T))
    assert scores.per_gene["r2"][0] is None
    assert scores.per_spot["mse"].to_numpy() == pytest.approx(np.mean((true - guess) ** 2, axis=0))


def test_scoring_refuses_another_mask():
    with pytest.raises(DataError, match="masks differ"):
        score_volume(simulate_volume(mask="cup"), simulate_volume())
