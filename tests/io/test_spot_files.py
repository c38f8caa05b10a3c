import contextlib
import dataclasses
import io

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from support.volume_oracles import dense

from tomokit.errors import DataError, TomokitError, TooLargeError
from tomokit.io import export
from tomokit.io.export import export_volume
from tomokit.io.gene_sets import read_clusters, read_gene_sets
from tomokit.io.input import Source
from tomokit.io.spots import read_located, read_spots, write_spots
from tomokit.io.strips import read_strips, write_strips
from tomokit.tomo import values
from tomokit.tomo.phantoms import simulate_volume
from tomokit.tomo.strips import cut_strips

AWKWARD = ["y", '<b> & "c"', "007", "Ø,\t1", "spot"]


def source(content):
    return Source(io.BytesIO(content.encode() if isinstance(content, str) else content), "in")


@pytest.fixture
def volume(monkeypatch):
    monkeypatch.setattr(values, "BLOCK_VALUES", 500)
    monkeypatch.setattr(export, "BAND_VALUES", 300)
    made = simulate_volume(genes=5, shape=(9, 8, 7), mask="holes")
    return dataclasses.replace(made, genes=AWKWARD, voxel_size=(0.1, 2.0, 3.0))


@pytest.fixture(scope="module")
def h5ad(tmp_path_factory):
    path = tmp_path_factory.mktemp("h5ad") / "spots.h5ad"
    obs = pd.DataFrame({"z": [0, 0, 5], "cell": pd.Categorical(["a", "b", "a"])}, index=["s1", "s2", "s3"])
    matrix, spatial = sp.csr_matrix([[1.0, 0], [0, 2], [3, 4]]), np.array([[0, 1], [2, 3], [4, 5]])
    anndata.AnnData(matrix, obs, pd.DataFrame(index=["shh", "gsc"]), obsm={"spatial": spatial}).write_h5ad(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "spot\tx\ty\tshh\tgsc\ns1\t1\t2\t3\t4\ns2\t5\t6\t7\t8.5\n",
        "X;Y;shh;tissue;gsc\r\n1;2;3;heart;4\r\n\r\n5;6;7;;8,5\r\n",
        '"x" "y" "shh" "gsc"\n"1" 1 2 3 4\n"2" 5 6 7 8.5\n',
        ",shh,gsc,y,x\n0,3,4,2,1\n1,7,8.5,6,5\n",
        "node\tside\tx\ty\terror\tshh\tgsc\tcomponent\n7\ta\t1\t2\t0.1\t3\t4\t1\n8\tb\t5\t6\t0.2\t7\t8.5\t1\n",
    ],
)
def test_spot_tables_as_people_save_them(text):
    spots = read_spots(source(text))
    assert (spots.genes, spots.positions.tolist()) == (["shh", "gsc"], [[1, 2], [5, 6]])
    assert dense(spots).tolist() == [[3, 7], [4, 8.5]]


def test_labels_of_nodes_become_genes():
    spots = read_spots(source("node\tx\ty\tgene\nn1\t0\t0\t\nn2\t1\t0\tGFP\nn3\t0\t1\tACTB\nn4\t1\t1\tGFP\n"))
    assert spots.genes == ["ACTB", "GFP"] and dense(spots).tolist() == [[0, 0, 1, 0], [0, 1, 0, 1]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,a,a\n1,2,3,4\n", "'a' is listed 2 times"),
        ("x,y,a\n1,2,3\n4,5,NaN\n", "line 3"),
        ("x,y,a\n1,2,NA\n", "line 2"),
        ("x,y,a\n1,2,oops\n4,5,6\n7,8,9\n", "line 2"),
        ("x,y,a\n1,inf,3\n", "line 2"),
        ("x,y,a,z\n1,2,3,4\n", "a coordinate or a gene"),
        ("x,y,a\n", "no spots"),
        ("node_a,node_b,count\nu,v,1\n", "coordinates x and y"),
    ],
)
def test_unsound_spot_tables_are_refused(text, cause):
    with pytest.raises(DataError, match=f"^in: .*{cause}"):
        read_spots(source(text))


def test_h5ad_from_a_path_or_a_pipe_and_back_to_a_table(h5ad, tmp_path):
    write_spots(read_located(source(h5ad.read_bytes())), tmp_path / "spots.tsv")
    for spots in (read_spots(h5ad), read_spots(tmp_path / "spots.tsv")):
        assert spots.genes == ["shh", "gsc"] and spots.labels["spot"].to_list() == ["s1", "s2", "s3"]
        assert spots.positions.tolist() == [[0, 1, 0], [2, 3, 0], [4, 5, 5]]
        assert dense(spots).tolist() == [[1, 0, 3], [0, 2, 4]]
    with pytest.raises(DataError, match="cut off"):
        read_spots(source(h5ad.read_bytes()[:5000]))


def test_exported_table(volume, tmp_path):
    export_volume(volume, tmp_path / "v.tsv", genes=AWKWARD[:4])
    spots = read_spots(tmp_path / "v.tsv")
    assert spots.genes == AWKWARD[:4]
    assert spots.positions == pytest.approx(volume.voxels * [0.1, 2, 3])
    assert dense(spots) == pytest.approx(dense(volume)[:4], rel=1e-6)


def test_exported_anndata(volume, tmp_path):
    export_volume(volume, tmp_path / "v.h5ad", format="h5ad", slices=(1, 2, 4))
    found, kept = anndata.read_h5ad(tmp_path / "v.h5ad"), np.isin(volume.voxels[:, 1], [2, 3, 4])
    assert list(found.var_names) == AWKWARD
    np.testing.assert_allclose(found.obsm["spatial"], volume.voxels[kept] * [0.1, 2, 3])
    np.testing.assert_allclose(found.X, dense(volume).T[kept], rtol=1e-6)


def test_exported_ome_tiff(volume, tmp_path):
    export_volume(volume, tmp_path / "v.tif", format="tiff", slices=(2, 1, 5))
    box = np.zeros((5, 9, 8, 7))
    box[:, volume.mask] = dense(volume)
    with tifffile.TiffFile(tmp_path / "v.tif") as tiff:
        pixels = tifffile.xml2dict(tiff.ome_metadata, sanitize=True)["OME"]["Image"]["Pixels"]
        assert tiff.series[0].axes == "CZYX" and pixels["PhysicalSizeY"] == 2
        assert pixels["Channel"][1]["Name"] == AWKWARD[1]
        np.testing.assert_allclose(tiff.asarray(), box[..., 1:6].transpose(0, 3, 2, 1), rtol=1e-6)


def test_a_huge_export_is_refused_with_its_size(tmp_path):
    with pytest.raises(TooLargeError, match=r"would take 40\.2 GB"):
        export_volume(simulate_volume(genes=50_000, shape=(60, 60, 60)), tmp_path / "v.tif", format="tiff")
    assert not list(tmp_path.iterdir())


def test_strips_return_from_their_table(volume, tmp_path):
    strips = cut_strips(volume, [0, 22.5], depth=100)
    write_strips(strips, tmp_path / "strips.tsv")
    found = read_strips(tmp_path / "strips.tsv")
    assert found.genes == AWKWARD and found.scale == pytest.approx(strips.scale)
    assert all(
        np.array_equal(getattr(found, part), getattr(strips, part)) for part in ("values", "slice", "angle", "strip")
    )


@pytest.mark.parametrize("row", ["a,0,0,1,5", "a,0,0,2,-1", "a,0,0,2.5,1", "a,0,0,2,nan", ",0,0,2,1"])
def test_unsound_strips_name_their_line(row):
    with pytest.raises(DataError, match="line 3"):
        read_strips(source(f"gene,slice,angle,strip,value\na,0,0,1,3\n{row}\n"))


def test_gene_sets():
    text = '\ufeff# from a database\r\nfirst\thttp://x\ta\tb\t\t\r\n\r\nsecond\t"quoted" words\t"c"\r\nfirst\t\td\r\n'
    assert read_gene_sets(source(text)) == {"first": ["a", "b", "d"], "second": ["c"]}
    with pytest.raises(DataError, match="line 1: expected GMT"):
        read_gene_sets(source("first,,a,b\n"))


HEADS = ["", "x\ty\ta\n", "node,x,y,z,a,component\n", "gene slice angle strip value\n", "gene,cluster\n"]
FIELDS = ["0", "1", "2.5", "-1", "1e400", "1e308", "NA", "", "a", "x", '"', "#", "\0", "é"]
ROWS = st.lists(st.lists(st.sampled_from(FIELDS), min_size=2, max_size=6), max_size=4)
TABLES = st.builds(
    lambda head, gap, rows: (head + "\n".join(map(gap.join, rows))).encode(),
    st.sampled_from(HEADS),
    st.sampled_from("\t, "),
    ROWS,
)


@pytest.mark.parametrize("read", [read_spots, read_strips, read_gene_sets, read_clusters])
@given(st.binary(max_size=80) | TABLES)
def test_any_bytes_give_a_value_or_our_error(read, content):
    with contextlib.suppress(TomokitError):
        assert read(source(content)) is not None


@given(st.integers(0, 10**6), st.integers(1, 255))
def test_a_damaged_h5ad_gives_spots_or_our_error(h5ad, place, change):
    content = bytearray(h5ad.read_bytes())
    content[place % len(content)] ^= change
    with contextlib.suppress(TomokitError):
        assert np.isfinite(dense(read_located(source(bytes(content))))).all()


def test_a_closing_row_of_totals_is_no_spot(tmp_path):
    (tmp_path / "s.csv").write_text("spot,x,y,shh\na,0,1,2\nb,3,4,5\nTotal,3,5,7\n")
    assert read_spots(tmp_path / "s.csv").values.tolist() == [[2, 5]]
