import dataclasses
import io
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from matplotlib.image import imread

from tomokit.errors import DataError
from tomokit.io.hdf5 import write_hdf5
from tomokit.io.input import Source
from tomokit.io.tables import read_table
from tomokit.plot.charts import plot_profiles, plot_scores
from tomokit.plot.cloud import MISSING, Cloud, by_label
from tomokit.plot.pictures import Wishes, plot_input
from tomokit.plot.points import plot_points
from tomokit.plot.style import render
from tomokit.plot.tables import table_cloud
from tomokit.plot.volumes import plot_genes
from tomokit.tomo.ipf import fit_ipf
from tomokit.tomo.phantoms import simulate_volume
from tomokit.tomo.sectioning import project_volume

TRICKY = r"$\frac{$ <b>&"


def table(text):
    return read_table(Source(io.BytesIO(text.encode()), "in"), known=["node"])


@pytest.fixture
def texts(tmp_path):
    """Draw a value or a table's text as SVG, and return the texts in the picture."""

    def draw(content, title=None, **wishes):
        path = tmp_path / "input"
        path.write_text(content) if isinstance(content, str) else write_hdf5(content, path)
        plot_input(path, tmp_path / "out.svg", "svg", Wishes(**wishes), title=title)
        return [text.text for text in ElementTree.parse(tmp_path / "out.svg").findall(".//{*}text")]

    return draw


def test_users_text_stays_text_in_every_figure(texts):
    volume = dataclasses.replace(simulate_volume(genes=1, shape=(6, 5, 4)), genes=[TRICKY])
    assert TRICKY in texts(volume)
    assert TRICKY in texts(project_volume(volume), colours=[TRICKY])
    assert texts(f"a\t{TRICKY}\nu\t1\nv\t2\n", title=TRICKY).count(TRICKY) == 2
    drawn = texts(f"node\tx\ty\tkind\tcomponent\nu\t0\t0\t_low\t{TRICKY}\nv\t1\t1\t$a$\tc2\n")
    assert {TRICKY, "_low", "$a$"} <= set(drawn)


def test_convergence_says_when_it_was_not_reached(texts):
    sections = project_volume(simulate_volume(genes=4, shape=(8, 7, 6), mask="cup"))
    assert "not converged after 2 rounds" in texts(fit_ipf(sections, max_iter=2), convergence=True)


def test_an_option_that_does_not_apply_is_refused(texts):
    with pytest.raises(DataError, match="--cutoff does not apply"):
        texts(simulate_volume(genes=1), cutoff=0.0)


@pytest.mark.parametrize(
    "values",
    [np.arange(100.0), np.geomspace(1, 1e9, 100).round(), np.geomspace(1e-3, 1e4, 100), np.linspace(-1, 1, 100)],
)
def test_histograms_hold_every_value_and_mark_the_cutoff(values):
    [axes] = plot_scores(np.append(values, np.nan), "score", quantile=0.25).axes
    assert [patch.get_data().values.sum() for patch in axes.patches] == [100, 25]
    assert axes.lines[0].get_xdata()[0] == np.quantile(values, 0.25)


def test_projections_and_slices_are_the_right_way_round():
    volume = simulate_volume(genes=1, shape=(6, 5, 4), mask="box")
    box = volume.expand([0]).reshape(6, 5, 4)
    images = {
        axes.get_title(): axes.images[0].get_array() for axes in plot_genes(volume, [0], axis=1).axes if axes.images
    }
    np.testing.assert_allclose(images["along z"], box.mean(2).T)
    np.testing.assert_allclose(images["along x"], box.mean(0).T)
    np.testing.assert_allclose(images["y slice 3"], box[:, 3].T)


def test_profiles_stand_against_the_masks_areas():
    sections = project_volume(simulate_volume(genes=3, shape=(8, 7, 6), mask="cup"))
    axes = plot_profiles(sections).axes[2]
    np.testing.assert_allclose(axes.patches[0].get_data().values, 100 * sections.areas[2] / sections.mask.sum())
    np.testing.assert_allclose(axes.lines[0].get_ydata(), 100 * sections.raw[2].sum(0) / sections.raw[2].sum())


@pytest.mark.parametrize("count", [2000, 50_000])
def test_points_land_where_they_are(count):
    positions = np.random.default_rng(0).random((count, 2)) * [2, 1]
    corner = (positions[:, 0] > 1.5) & (positions[:, 1] > 0.5)
    colouring = by_label("kind", pl.Series(np.where(corner, "b", "a")))
    figure = plot_points(Cloud(positions, [colouring]))
    pixels = imread(io.BytesIO(render(figure, "png")))[::-1, :, :3]
    rows, columns = np.nonzero(np.abs(pixels * 255 - colouring.palette[1]).sum(2) < 6)
    middle = np.array([np.median(columns), np.median(rows)]) / pixels.shape[1::-1] * figure.bbox.size
    assert figure.axes[0].transData.inverted().transform(middle) == pytest.approx([1.75, 0.75], abs=0.06)


def test_a_layout_is_turned_onto_its_truth_by_id_and_side():
    truth = table("node side x y\n1 a 0 0\n2 a 4 0\n1 b 0 1\n2 b 4 3\n")
    layout = table("node side x y\n2~1 b 3 4\n1 b 1 0\n2 a 0 4\n1 a 0 0\nstray a 9 9\n")
    cloud = table_cloud(layout, truth=truth)
    assert cloud.positions[:4] == pytest.approx(np.array([[4, 3], [0, 1], [4, 0], [0, 0]]))
    assert (cloud.colourings[0].codes == MISSING).tolist() == [False] * 4 + [True]
