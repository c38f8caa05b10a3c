import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.tomography_oracles import cut, members, random_mask, rescaled, sections_of
from support.volume_oracles import dense

from tomokit.io import read_mask, read_section_table
from tomokit.tomo import assemble_sections, fit_ipf
from tomokit.tomo.profiles import by_axis
from tomokit.tomo.rescaling import VoxelRuns
from tomokit.tomo.scaling import MaskRuns
from tomokit.tomo.values import positive

shapes = st.tuples(st.integers(1, 6), st.integers(1, 6), st.integers(1, 37))


def check_sweeps(sweep, mask, start, rng):
    targets = [rng.random(start.shape) @ member for member in members(mask)]
    joined = np.hstack(targets).T.copy()
    factors, sums, _ = sweep(np.arange(len(start)), joined, np.ones_like(joined), 3)
    expected = rescaled(start, mask, targets, 3)
    parts = [factor @ member.T for factor, member in zip(by_axis(factors.T, mask.shape), members(mask), strict=True)]
    np.testing.assert_allclose(start * np.prod(parts, axis=0), expected, rtol=1e-4)
    np.testing.assert_allclose(sums.T, expected @ np.hstack(members(mask)), rtol=1e-4)


@given(shapes, st.integers(0, 99), st.sampled_from([0.3, 0.9, 1]))
def test_sweeps_over_runs_equal_dense_rescaling(shape, seed, share):
    mask = random_mask(shape, seed, share)
    check_sweeps(MaskRuns(mask), mask, np.ones((5, mask.sum())), np.random.default_rng(seed))


@given(shapes, st.integers(0, 99))
def test_sweeps_from_a_start_equal_dense_rescaling(shape, seed):
    mask, rng = random_mask(shape, seed), np.random.default_rng(seed)
    weights, patterns, loadings, programmes = (rng.random((n, 2), np.float32) for n in (5, mask.sum()) * 2)
    start = positive((weights - 0.5) @ patterns.T) * (loadings @ programmes.T)
    check_sweeps(VoxelRuns(mask, weights - 0.5, patterns, loadings, programmes), mask, start, rng)


def test_run_sums_do_not_cancel_when_factors_span_sixty_orders():
    mask = random_mask((4, 4, 40), 0)
    factors = np.concatenate([np.ones(8), np.geomspace(1e30, 1e-30, 40)])[:, None]
    mask[0, :, :30] = False  # this section's sum would be the difference of two equal prefix sums
    _, sums, _ = MaskRuns(mask)(np.arange(1), np.ones_like(factors), factors, 0)
    np.testing.assert_allclose(sums[:4, 0], (mask * factors[8:, 0]).sum((1, 2)), rtol=1e-12)


def test_ipf_converges_to_the_dense_answer():
    mask = random_mask((7, 6, 9), 1)
    sections = cut(np.random.default_rng(0).gamma(0.5, size=(70, mask.sum())), mask)
    found = fit_ipf(sections, tol=1e-10)
    np.testing.assert_allclose(dense(found), rescaled(np.ones((70, mask.sum())), mask, sections.raw, 200), rtol=1e-7)
    assert found.convergence.converged and found.fit["misfit"].max() < 1e-9


def test_a_gene_has_the_mean_of_its_three_totals():
    tables = np.array([[[1.0, 2]], [[3, 3]], [[12, 0]]])
    assert dense(fit_ipf(sections_of(tables, np.ones((2, 2, 2), bool)))).sum() == pytest.approx(7)


def test_profiles_that_cannot_be_met_are_finite_and_not_called_converged(caplog):
    mask = np.zeros((2, 2, 1), bool)
    mask[[0, 1], [0, 1]] = True
    tables = [np.array([[9.0, 1], [5, 0], [1, 1]]), np.array([[1.0, 9], [0, 5], [1, 1]]), np.array([[10.0], [5], [2]])]
    found = fit_ipf(sections_of(tables, mask))
    np.testing.assert_allclose(dense(found).sum(1), [10, 5, 2])
    assert found.fit["converged"].tolist() == [False, False, True]
    assert not found.convergence.converged and "2 of 3 genes did not converge" in caplog.text


def test_a_missing_section_is_interpolated_and_not_zero():
    mask = np.ones((5, 2, 2), bool)
    tables = [np.array([[4.0, 8, 0, 16, 20]]), np.array([[30.0, 30]]), np.array([[30.0, 30]])]
    missing = (np.arange(5) == 2, np.zeros(2, bool), np.zeros(2, bool))
    np.testing.assert_allclose(dense(fit_ipf(sections_of(tables, mask, missing=missing)))[0, ::4], [1, 2, 3, 4, 5])


def test_ipf_gives_the_values_of_tomoseqr(data):
    folder = data / "tomoseqr_test"
    tables = [read_section_table(folder / f"test{axis}.tsv") for axis in "xyz"]
    found = fit_ipf(assemble_sections(tables, read_mask(folder / "mask.npy")), max_iter=100, tol=0)
    expected = pl.read_csv(folder / "expected.tsv.gz", separator="\t").sort("x", "y", "z")
    assert np.array_equal(expected.select("x", "y", "z").to_numpy(), found.voxels + 1)
    for ours, theirs in zip(dense(found), expected.select(found.genes).to_numpy().T, strict=True):
        assert np.abs(ours / ours.sum() - theirs / theirs.sum()).sum() < 1e-6  # it gives all genes one total
