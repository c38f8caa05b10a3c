import contextlib

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from PIL import Image
from support.table_files import damaged, source

from tomokit.errors import DataError
from tomokit.graph import layout_from_frame, layout_to_frame, simulate_graph
from tomokit.io import join_labels, join_tally, read_layouts, write_layouts
from tomokit.io.scoring import score_table
from tomokit.io.shapes import read_shape

FORMS = {
    "ours": "node\tside\tx\ty\n7\tb\t1.5\t-2\n7\ta\t0\t1e-3\n007\ta\t4\t5\n",
    "no header": "7 b 1.5 -2\n7 a 0 0.001\n007 a 4 5\n",
    "a spreadsheet's": "Y;X;Side;Node\n\N{MINUS SIGN}2;1,5;B;7\n0,001;0;A;7\n5;4;A;007\n",
    "R's": '"side" "x" "y"\n"7" "b" 1.5 -2\n"7" "a" 0 0.001\n"007" "a" 4 5\n',
}
COORDS = "node side x y\nu a 0 0\nv~1 a 1 0\nv~2 a 9 0\nu b 1 1\nw b 9 1\n"


def frame(layouts):
    return layout_to_frame(layouts.only)


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_layout(name):
    rows = frame(read_layouts(source(FORMS[name]))).rows()
    assert rows == [("7", "a", 0, 0.001), ("007", "a", 4, 5), ("7", "b", 1.5, -2)]


def test_groups_and_further_columns_come_back(tmp_path):
    text = "node,x,y,z,gene,component\nu,0.123456789,1.0,2.0,007,p\nv,3.0,4.0,5.0,,p\nu,6.0,7.0,8.0,NA,q\n"
    write_layouts(read_layouts(source(text)), tmp_path / "out")
    assert (tmp_path / "out").read_text() == text.replace(",", "\t")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("node x y\nu 0 0\nu 1 1\n", "line 3: `u` is listed a second time"),
        ("node x y\nu 0 NaN\n", "line 2: column `y` holds `NaN`"),
        ("node side x y\nu c 0 0\n", "line 2: the side is `c`"),
        ("x y\n0 0\n", "no ids"),
        ("node_a node_b count\nu v 1\n", "expected coordinates"),
    ],
)
def test_refusals_name_their_cause(text, cause):
    with pytest.raises(DataError, match=cause):
        read_layouts(source(text))


def test_labels_reach_the_parts_of_split_nodes_and_keep_clear_of_axes():
    layouts = join_labels(read_layouts(source(COORDS)), source("node,side,x\nv,a,ACTB\nu,b,007\nv,a,ACTB\nz,a,CD3\n"))
    assert frame(layouts)["x_"].to_list() == [None, "ACTB", "ACTB", "007", None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("node gene\nu A\nu B\n", "line 3: `u` is listed again"), ("node gene\nz A\n", "none of its ids")],
)
def test_labels_that_conflict_or_match_nothing_are_refused(text, cause):
    with pytest.raises(DataError, match=cause):
        join_labels(read_layouts(source(COORDS)), source(text))


def test_tallies_go_to_the_nearest_part():
    products = "node_a node_b marker\nv u CD3\nv w CD3\nv w CD19\nu u CD3\nlost w CD19\n"
    tallies = frame(join_tally(read_layouts(source(COORDS)), source(products), "marker"))
    assert tallies.select("CD19", "CD3").rows() == [(0, 1), (0, 1), (1, 1), (0, 2), (2, 1)]


def test_tallies_of_real_cells_are_those_of_a_plain_count(data):
    path = data / "mpx_five_cells/edgelist.parquet"
    products = pl.read_parquet(path).cast({"component": pl.String, "marker": pl.String})
    pixels = products.select(node="upia", side=pl.lit("a"), x=0, y=0, component="component").unique()
    layouts = join_tally(read_layouts(source(pixels.write_csv())), path, "marker")
    assert len(layouts.items) == 5
    for cell, layout in layouts.items.items():
        expected = dict(products.filter(component=cell, marker="CD3E").group_by("upia").len().rows())
        assert dict(layout_to_frame(layout).filter(pl.col("CD3E") > 0).select("node", "CD3E").rows()) == expected


@pytest.mark.parametrize(("paper", "ink"), [(255, 0), (0, 200)])
def test_an_image_is_drawn_upright_in_pixels(tmp_path, paper, ink):
    pixels = np.full((40, 60), paper, np.uint8)
    pixels[5:10, 20:50] = ink
    Image.fromarray(pixels).save(tmp_path / "bar.png")
    points = simulate_graph(read_shape(str(tmp_path / "bar.png"))[0], nodes=500, spread=2).truth.positions
    np.testing.assert_allclose([points.min(0), points.max(0)], [[20, 30], [50, 35]], atol=0.5)


def test_the_pages_of_an_image_are_its_third_axis(tmp_path):
    pages = np.zeros((4, 10, 10), np.uint8)
    pages[2, 3:6, 3:6] = 1
    Image.fromarray(pages[0]).save(tmp_path / "stack.tif", save_all=True, append_images=map(Image.fromarray, pages[1:]))
    points = read_shape(str(tmp_path / "stack.tif"))[0](100, np.random.default_rng(0))
    assert set(points[:, 2].astype(int)) == {2}


@pytest.mark.parametrize("text", ["y,x\n1,0\n3,2\n5,4\n", "0 1\n2 3\n4 5\n", "u 0 1\nv 2 3\nw 4 5\n"])
def test_a_table_of_points_is_used_as_it_is(tmp_path, text):
    (tmp_path / "points").write_text(text)
    shape, count = read_shape(str(tmp_path / "points"))
    assert sorted(shape(count, np.random.default_rng(0)).tolist()) == [[0, 1], [2, 3], [4, 5]]


def test_a_frame_becomes_a_layout_with_side_a_first():
    given = pl.DataFrame({"node": [1, 1, 2], "side": list("bab"), "x": [0, 1, 2], "y": [3, 4, 5], "gene": list("pqr")})
    expected = [("1", "a", 1, 4, "q"), ("1", "b", 0, 3, "p"), ("2", "b", 2, 5, "r")]
    assert layout_to_frame(layout_from_frame(given)).rows() == expected
    with pytest.raises(DataError, match="one row a node"):
        layout_from_frame(given.drop("side"))


PRODUCTS = "node_a,node_b,marker\nv,u,CD3\nv,w,CD3\nu,u,CD19\n"
ERRORS = (
    "kind,node_a,node_b,count,real_count\ncrosslink,u,w,1,0\nfusion,t,v,,\nfused_reaction,t,u,1,\n"
    "nodes,,,4,\nreal_edges,,,3,\nreal_counts,,,9,\n"
)
READERS = {
    "coordinates": ([*FORMS.values(), COORDS], lambda path: write_layouts(read_layouts(path), path)),
    "labels": (
        ["node,side,gene\nu,a,A\nv,a,B\n", "u A\nv B\n"],
        lambda p: join_labels(read_layouts(source(COORDS)), p),
    ),
    "products": ([PRODUCTS], lambda path: join_tally(read_layouts(source(COORDS)), path, "marker")),
    "truth": ([COORDS], lambda path: score_table(source(COORDS), truth=path, errors=None)),
    "scored": ([COORDS, "v~1 u 1\nv~2 w 2\n"], lambda p: score_table(p, truth=source(COORDS), errors=source(ERRORS))),
    "errors": ([ERRORS], lambda path: score_table(source("v~1 u 1\nv~2 w 2\n"), truth=None, errors=path)),
    "shape": ([COORDS, "0 1\n2 3\n4 5\n", b"GIF89a\2\0\2\0"], lambda p: simulate_graph(read_shape(str(p))[0], nodes=6)),
}


@pytest.mark.parametrize("name", READERS)
def test_any_bytes_give_a_result_or_an_error(tmp_path, name):
    samples, read = READERS[name]
    path = tmp_path / "input"
    path.write_text(samples[0])
    read(path)

    @given(damaged(*samples))
    def check(content):
        path.write_bytes(content)
        with contextlib.suppress(DataError):
            read(path)

    check()
