import dataclasses

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import false_discovery_control, special_ortho_group
from support.volume_oracles import bivariate_moran, dense, gaussian, wavy_spots

from tomokit.errors import DataError
from tomokit.tomo import bivariate
from tomokit.tomo.alignment import align_slices
from tomokit.tomo.bivariate import compare_moran
from tomokit.tomo.moran import measure_moran
from tomokit.tomo.phantoms import simulate_volume
from tomokit.tomo.spots import Spots, positions_of


def phantom(**options):
    volume = simulate_volume(genes=5, shape=(8, 7, 6), mask="holes", pattern="mixed", **options)
    return dataclasses.replace(volume, voxel_size=(1.0, 1.5, 2.0))


def nearest_six(positions):
    ranks = cdist(positions, positions).argsort(1).argsort(1)
    return ((ranks > 0) & (ranks <= 6)) * 1.0


def noisy_spots():
    spots = wavy_spots(300, 0, dims=3)
    return dataclasses.replace(spots, values=spots.values + np.random.default_rng(1).gamma(0.5, 2, (6, 300)))


CASES = {
    "faces": (phantom, None, lambda volume: (cdist(volume.voxels, volume.voxels) == 1) * 1.0),
    "blurred volume": (phantom, 1.7, lambda volume: gaussian(positions_of(volume), positions_of(volume), 1.7)),
    "nearest spots": (noisy_spots, None, lambda spots: nearest_six(spots.positions)),
    "blurred spots": (noisy_spots, 6.0, lambda spots: gaussian(spots.positions, spots.positions, 6)),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.filterwarnings("ignore")
def test_agrees_with_esda(case):
    from esda import Moran
    from libpysal.weights import full2W

    make, bandwidth, weigh = CASES[case]
    located = make()
    weights = weigh(located)
    np.fill_diagonal(weights, 0)
    weights = full2W(weights)
    expected = [Moran(values, weights, transformation="O", permutations=0) for values in dense(located)]
    table = measure_moran(located, bandwidth=bandwidth)
    assert table["moran_i"].to_list() == pytest.approx([each.I for each in expected], abs=1e-5)
    assert table["z"].to_list() == pytest.approx([each.z_rand for each in expected], abs=1e-3)
    assert table["p"].to_list() == pytest.approx([each.p_rand for each in expected], abs=1e-4)
    assert table["q"].to_list() == pytest.approx(false_discovery_control(table["p"]))


@pytest.mark.parametrize("bandwidth", [None, 8.0])
def test_constant_genes_are_not_tested_and_units_have_no_say(bandwidth):
    spots = wavy_spots(100, 0, genes=5)
    spots.values[1:] = [np.zeros(100), np.full(100, 0.1), spots.values[0] * 1e200, spots.values[0] * 1e-200]
    table = measure_moran(spots, bandwidth=bandwidth)
    assert table["q"].is_null().to_list() == [False, True, True, False, False]
    assert table["moran_i"][3:].to_list() == pytest.approx([table["moran_i"][0]] * 2)


def test_components_are_scored_apart():
    first, second = wavy_spots(80, 0), wavy_spots(90, 1)
    both = Spots(
        positions=np.vstack([first.positions, second.positions]),
        genes=first.genes,
        values=np.hstack([first.values, second.values]),
        labels=pl.DataFrame({"component": ["a"] * 80 + ["b"] * 90}),
    )
    assert measure_moran(both).filter(component="b").drop("component").equals(measure_moran(second))


@pytest.mark.parametrize("top", [None, 0.5])
def test_bivariate_matches_the_dense_sum(top, monkeypatch):
    monkeypatch.setattr(bivariate, "BATCH_VALUES", 1)
    found, reference = wavy_spots(400, 0, genes=70), wavy_spots(250, 1, genes=70)
    found = dataclasses.replace(found, values=found.values + np.random.default_rng(2).random((70, 400)))
    expected = [
        bivariate_moran(found.positions, values, reference.positions, other, 4, top)
        for values, other in zip(found.values, reference.values, strict=True)
    ]
    reference = dataclasses.replace(reference, genes=reference.genes[::-1], values=reference.values[::-1])
    assert compare_moran(found, reference, bandwidth=4, top_spots=top)["moran_i"].to_list() == pytest.approx(
        expected, abs=1e-5
    )


def test_tied_top_spots_do_not_depend_on_the_row_order():
    found, reference = wavy_spots(200, 0), wavy_spots(200, 1)
    found = dataclasses.replace(found, values=found.values.round())
    scores = [
        compare_moran(each, reference, bandwidth=5, top_spots=0.7)["moran_i"]
        for each in (found, found.take(np.arange(200)[::-1]))
    ]
    assert scores[0].to_list() == pytest.approx(scores[1].to_list(), abs=1e-5)


@pytest.mark.parametrize(("factor", "shift", "cause"), [(25, 0, "units differ"), (1, 5000, "do not overlap")])
def test_sets_in_other_frames_are_refused(factor, shift, cause):
    spots = wavy_spots(400, 0)
    with pytest.raises(DataError, match=cause):
        compare_moran(dataclasses.replace(spots, positions=spots.positions * factor + [shift, 0]), spots)


def test_sets_that_barely_meet_get_a_warning(caplog):
    spots = wavy_spots(400, 0)
    compare_moran(dataclasses.replace(spots, positions=spots.positions + np.array([70, 0])), spots)
    assert "centres are 70 apart" in caplog.text


@pytest.mark.parametrize("align", [False, True])
def test_slices_find_where_a_slice_came_from(align):
    volume = simulate_volume(genes=12, shape=(14, 10, 5), mask="box", pattern="speckle")
    rows = volume.voxels[:, 2] == 3
    positions = volume.voxels[rows, :2] * 1.0
    moved = positions[:, ::-1] + 40 if align else positions
    piece = Spots(positions=moved, genes=volume.genes, values=dense(volume)[:, rows])
    table = compare_moran(volume, piece, slices=(2, 2), align=align, bandwidth=0.5)
    best = table.filter("best")
    assert len(table) == 60 and best["slice"].to_list() == [3] * 12
    expected = bivariate_moran(positions, piece.values[0], positions, piece.values[0], 0.5)
    assert best["moran_i"][0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("dims", "count", "published"), [(2, 1500, False), (3, 400, False), (2, 200, True)])
@pytest.mark.parametrize("mirror", [1, -1])
def test_alignment_undoes_a_rigid_motion_between_different_samples(dims, count, published, mirror):
    moving, fixed = wavy_spots(count, 0, dims, genes=20), wavy_spots(count + 37, 1, dims, genes=20)
    turn = special_ortho_group.rvs(dims, random_state=count) * ([mirror] + [1] * (dims - 1))
    start = dataclasses.replace(moving, positions=moving.positions @ turn + 300, values=moving.values * 50)
    moved = align_slices(start, fixed, published=published, alpha=1e-7 if published else None)
    errors = moved.positions - moving.positions  # two samples differ by chance in their centres, too
    assert np.linalg.norm(errors.mean(0)) < 100 / count**0.5 and errors.std(0).max() < 3
    assert cdist(moved.positions[:9], moved.positions[:9]) == pytest.approx(
        cdist(start.positions[:9], start.positions[:9])
    )
