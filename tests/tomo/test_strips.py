import dataclasses

import numpy as np
import pytest
from support.volume_oracles import dense, tomographer_loss, tomographer_optimum

from tomokit.errors import DataError
from tomokit.tomo.neighbours import touching
from tomokit.tomo.phantoms import simulate_volume
from tomokit.tomo.scores import score_volume
from tomokit.tomo.strips import cut_strips, reconstruct_strips
from tomokit.tomo.tomographer import Design, fit_slice


@pytest.fixture(scope="module")
def truth():
    return simulate_volume(genes=8, shape=(14, 12, 2), pattern="blobs", spread=0.3)


@pytest.mark.parametrize(("alpha", "beta"), [(0, 0.05), (0.5, 0.3), (2, 4)])
def test_the_fit_reaches_the_optimum_of_the_published_loss(alpha, beta):
    mask = np.ones((4, 4), bool)
    mask[1, 1] = mask[3, 0] = False
    shares = np.vstack([index == np.arange(4)[:, None] for index in np.nonzero(mask)]) * 1.0
    design = Design(shares, np.repeat([0, 1], 4).astype(np.int32), touching(mask))
    counts = np.array([0, 3, 25, 9, 1, 14, 20, 2.0])
    image = fit_slice(design, counts[:, None], alpha=alpha, beta=beta, tol=1e-5, max_iter=20_000).images[:, 0]
    optimum = tomographer_optimum(design, counts, alpha, beta)
    assert tomographer_loss(design, counts, image.astype(float), alpha, beta) == pytest.approx(optimum, abs=0.01)


def test_strips_follow_the_axes_and_lose_nothing(truth):
    box = np.zeros((8, *truth.mask.shape))
    box[:, truth.mask] = dense(truth)
    strips = cut_strips(truth, [0, 90, 180, 37.5])
    for angle, sums in [(0, box.sum(2)), (90, box.sum(1)), (180, box.sum(2)[:, ::-1])]:
        at = strips.angle == angle
        assert strips.values[:, at] == pytest.approx(sums[:, strips.strip[at], strips.slice[at]])
    assert strips.values[:, strips.angle == 37.5].sum(1) == pytest.approx(box.sum((1, 2, 3)))


def test_more_angles_recover_more(truth):
    two, five = (
        score_volume(reconstruct_strips(cut_strips(truth, angles, depth=20_000), truth.mask), truth).metrics["gene_r2"]
        for angles in ([0, 90], [0, 36, 72, 108, 144])
    )
    assert five > 0.95 and five > two > 0.5


def test_chosen_strengths_beat_both_extremes(truth):
    strips = cut_strips(truth, [0, 45, 90, 135], depth=500)
    chosen, weak, strong = (
        score_volume(reconstruct_strips(strips, truth.mask, beta=beta), truth).metrics["mse"]
        for beta in (None, 0.05, 8)
    )
    assert chosen < min(weak, strong)


def test_a_gene_is_fitted_alike_in_any_company(truth):
    strips = cut_strips(truth, [0, 60, 120], depth=300)
    strips.values[3] = 0
    together = dense(reconstruct_strips(strips, truth.mask))
    assert np.array_equal(together[[5]], dense(reconstruct_strips(strips.take([5]), truth.mask)))
    assert not together[3].any() and np.isfinite(together).all()


def test_an_early_stop_is_reported_and_recorded(truth, caplog):
    volume = reconstruct_strips(cut_strips(truth, [0, 90]), truth.mask, beta=0.1, max_iter=25)
    assert "did not converge" in caplog.text
    assert volume.history[-1].parameters["unconverged"] == truth.genes


def test_strips_that_miss_the_mask_are_refused(truth):
    strips = cut_strips(truth, [0, 90])
    with pytest.raises(DataError, match="count from 0"):
        reconstruct_strips(dataclasses.replace(strips, slice=strips.slice + 1), truth.mask)
    with pytest.raises(DataError, match="count strips from 0"):
        reconstruct_strips(dataclasses.replace(strips, strip=strips.strip + 1), truth.mask)
