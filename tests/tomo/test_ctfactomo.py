import dataclasses
import doctest

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from support.tomography_oracles import cut, members, random_mask, relative_error, sections_of
from support.volume_oracles import dense

from tomokit import tomo
from tomokit.tomo import denoise_sections, fit_ctfactomo, fit_ipf, fit_published, fit_smooth_ipf, simulate_volume
from tomokit.tomo.efficiency import estimate_efficiency
from tomokit.tomo.fields import Fields
from tomokit.tomo.noise import estimate_noise


def phantom(pattern="programmes", genes=80, mask="ellipsoid", seed=0):
    volume = simulate_volume(genes=genes, shape=(14, 12, 10), pattern=pattern, mask=mask, spread=0.5, seed=seed)
    return dense(volume), volume.mask


def over_ipf(fit, sections, truth):
    return relative_error(fit(sections), truth) / relative_error(fit_ipf(sections), truth)


@pytest.mark.parametrize("pattern", ["stripes", "blobs", "shell", "speckle", "mixed"])
@pytest.mark.parametrize("errors", [{}, {"depth": 200}, {"depth": 3000, "efficiency": 0.2, "specimens": 0.12}])
def test_the_default_is_no_worse_than_ipf(pattern, errors):
    truth, mask = phantom(pattern, 60, "holes")
    assert over_ipf(fit_ctfactomo, cut(truth, mask, **errors), truth) < 1.01


def test_sharing_across_genes_beats_ipf_on_shallow_counts():
    truth, mask = phantom()
    sections = cut(truth, mask, depth=50)
    assert over_ipf(fit_ctfactomo, sections, truth) < 0.65
    assert over_ipf(lambda noisy: fit_smooth_ipf(denoise_sections(noisy)), sections, truth) < 0.65


def test_smooth_ipf_gains_on_exact_sums():
    truth, mask = phantom("blobs", mask="cup")
    assert over_ipf(fit_smooth_ipf, cut(truth, mask), truth) < 0.95


def test_a_gene_a_hundred_times_weaker_is_recovered_in_the_same_run():
    truth, mask = phantom()
    truth[1] = truth[0] / 100
    found = fit_ctfactomo(cut(truth, mask, depth=20_000))
    strong, weak = found.expand([0, 1]) / found.scale
    assert np.corrcoef(strong, weak)[0, 1] > 0.9 and weak.sum() == pytest.approx(truth[1].sum(), rel=0.15)


def test_genes_that_mix_two_places_get_no_ghosts():
    mask = np.ones((12, 12, 12), bool)
    places = np.exp(-cdist([[3, 3, 3], [8, 8, 8]], np.argwhere(mask), "sqeuclidean") / 4)
    truth = np.vstack([np.eye(2), np.random.default_rng(0).random((20, 2))]) @ places
    assert over_ipf(fit_ctfactomo, cut(truth, mask), truth) < 0.05


def test_the_fields_covariances_are_those_of_the_voxels():
    mask = random_mask((8, 5, 4), 0)
    sections = dataclasses.replace(cut(np.ones((1, mask.sum())), mask), voxel_size=(1, 2, 0.5))
    fields, sums, points = Fields(sections), np.hstack(members(mask)), sections.voxels * sections.voxel_size
    for kind, length in enumerate(fields.lengths, fields.separable):
        cloud = np.exp(-cdist(points, points, "sqeuclidean") / (2 * length**2))
        np.testing.assert_allclose(fields.covariances[kind], sums.T @ cloud @ sums)
        np.testing.assert_allclose(fields.responses(np.eye(len(fields.covariances))[kind], slice(None)), cloud @ sums)


def test_counting_noise_is_told_from_differences_among_specimens():
    truth, mask = phantom(genes=1500)
    counts = cut(truth * np.geomspace(1, 300, len(truth))[:, None], mask, depth=2000, specimens=0.12)
    noise = estimate_noise(dataclasses.replace(counts, raw=tuple(0.37 * table for table in counts.raw)))
    assert np.median(noise.quantum) == pytest.approx(0.37, rel=0.2)
    assert np.sqrt(noise.specimen) == pytest.approx(0.12, rel=0.15)


def test_denoising_leaves_exact_sums_and_brings_counts_nearer():
    truth, mask = phantom()
    exact, noisy = cut(truth, mask), cut(truth, mask, depth=100)
    np.testing.assert_array_equal(np.hstack(denoise_sections(exact).tables), np.hstack(exact.raw))
    denoised = denoise_sections(noisy)
    before, after = (
        np.sum((np.hstack(each.tables) / noisy.scale - np.hstack(exact.raw)) ** 2) for each in (noisy, denoised)
    )
    assert after < 0.6 * before and denoised.raw is noisy.raw


def test_a_network_counts_only_if_its_neighbours_are_alike():
    truth, mask = phantom("blobs", 40)
    truth = np.repeat(truth, 4, axis=0)
    sections = cut(truth, mask, depth=40)
    alike = np.kron(np.eye(40), 1 - np.eye(4))
    order = np.random.default_rng(0).permutation(160)
    true, shuffled, plain = (
        relative_error(fit_ctfactomo(sections, network=network), truth)
        for network in (csr_array(alike), csr_array(alike[order][:, order]), None)
    )
    assert true < 0.97 * plain and shuffled == pytest.approx(plain, rel=0.01)


def efficiency_of(sections):
    return estimate_efficiency(denoise_sections(sections), estimate_noise(sections))


def test_efficiencies_are_found_where_there_are_some():
    truth, mask = phantom("blobs", 300)
    assert efficiency_of(cut(truth, mask, depth=5000, specimens=0.1)) is None
    uneven = cut(truth, mask, depth=5000, efficiency=0.25, specimens=0.1)
    actual = np.log(np.hstack(uneven.raw).sum(0) / np.hstack(cut(truth, mask).raw).sum(0))
    assert np.corrcoef(efficiency_of(uneven), actual)[0, 1] > 0.8


def test_a_spiky_library_is_not_taken_for_an_efficient_one():
    truth, mask = phantom(genes=600)
    sections = cut(truth, mask, depth=5000)
    sections.raw[0][:, 6] *= np.random.default_rng(0).gamma(0.3, 1 / 0.3, len(truth))
    assert efficiency_of(sections) is None


def test_the_example_of_the_package():
    failed, tried = doctest.testmod(tomo, globs={name: getattr(tomo, name) for name in tomo.__all__})
    assert tried and not failed


@settings(max_examples=40)
@given(
    st.tuples(*[st.integers(1, 5)] * 3),
    st.sampled_from([1, 2, 25]),
    st.sampled_from([0, 0.02, 0.5, 30]),
    st.sampled_from([1e-20, 0.3, 1, 1e20]),
    st.integers(0, 99),
)
def test_any_tables_give_finite_values_and_keep_their_totals(shape, genes, mean, unit, seed):
    rng, mask = np.random.default_rng(seed), random_mask(shape, seed, 0.4)
    sections = sections_of([unit * rng.poisson(mean, (genes, size)).astype(float) for size in shape], mask)
    totals = np.mean([table.sum(1) for table in sections.tables], axis=0)
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        for fit in (fit_ipf, fit_smooth_ipf, fit_ctfactomo):
            found = fit(sections)
            np.testing.assert_allclose(dense(found).sum(1), totals, rtol=1e-4)
            assert found.convergence.converged == found.fit["converged"].all()
        assert np.isfinite(dense(fit_published(sections, rank=2, max_iter=5))).all()
