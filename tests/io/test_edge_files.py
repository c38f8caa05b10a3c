import contextlib
import csv
import io
from collections import Counter

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.table_files import damaged, source

from tomokit.errors import DataError
from tomokit.graph import count_indirect_paths, graph_from_frame, graph_to_frame, prune_graph
from tomokit.io import edge_text, read_edges, write_edges

SQUARE = [("1", "1", 2), ("1", "2", 1), ("2", "1", 1)]
PEERS = {
    "MinIPath": (
        "upi_rg_1\tupi_by_1\t2\nupi_by_2\tupi_rg_1\t1\nupi_rg_2\tupi_by_1\t1",
        {"sides": ("upi_rg", "upi_by")},
    ),
    "MinIPath's products": (
        "upi_rg_1\tupi_by_1\tp\t7\nupi_by_1\tupi_rg_1\tq\t8\nupi_by_2\tupi_rg_1\tr\t7\nupi_rg_2\tupi_by_1\ts\t9\n",
        {"columns": ["1", "2"], "sides": ("upi_rg", "upi_by")},
    ),
    "dnamic": ("1,11,2\n1,12,1\n2,11,1\n", {}),
    "vDNAmic": ("0,1,1,2\n0,1,2,1\n1,2,1,1\n", {"columns": ["2", "3", "4"], "sides": "bipartite"}),
    "MPX": ("upia,upib,marker,count,component\n1,1,CD3,40,c\n1,1,CD4,7,c\n1,2,CD3,9,c\n2,1,CD3,5,c\n", {}),
    "PNA": ("marker_1,umi1,umi2,read_count,component\nA,1,1,40,c\nA,1,1,7,c\nA,1,2,9,c\nB,2,1,5,c\n", {}),
    "bead arrays": ("sb1_index,sb2_index,umi\n1,1,2\n1,2,1\n2,1,1\n", {}),
    "Slide_recon": (",R1_bc,R2_bc,R1_bumi,reads\n0,1,1,A,9\n1,1,1,C,4\n2,1,2,G,1\n3,2,1,T,3\n", {}),
    "pandas, with its index": (",source,target,weight\n0,a1,b1,2.0\n1,a1,b2,1.0\n2,a2,b1,1.0\n", {}),
    "columns in another order": ("Count,Target,Source\n2,b1,a1\n1,b2,a1\n1,b1,a2\n", {}),
    "reads are no weights": ("a,b,reads\na1,b1,9\na1,b1,4\na1,b2,3\na2,b1,8\n", {}),
    "a label for a count": ("node_a,node_b,marker\n1,1,CD3\n1,1,CD4\n1,2,CD3\n2,1,CD3\n", {}),
    "reads on request": ("upia,upib,count\n1,1,2\n1,2,1\n2,1,1\n", {"columns": ["upia", "upib", "count"]}),
    "ids like names": ("node1 bead1 2\nnode1 bead2 1\nnode2 bead1 1\n", {}),
    "ids like names, no count": ("id1 bin1\nid1 bin1\nid1 bin2\nid2 bin1\n", {}),
    "names like ids": ("node1 node2\na1 b1\na1 b1\na1 b2\na2 b1\n", {}),
    "a count of nothing": ("a0 b0 0\na1 b1 2\na1 b2 1\na2 b1 1\n", {}),
}


@pytest.mark.parametrize("name", PEERS)
def test_each_form_gives_the_same_graph(name):
    text, options = PEERS[name]
    graph = read_edges(source(text), **options).only
    assert (graph.side_a, graph.nodes) == (2, 4)
    assert [(a[-1], b[-1], count) for a, b, count, *_ in graph_to_frame(graph).rows()] == SQUARE


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("1 2 1\n2 1 1\n", {}, "line 1: `2` occurs in both id columns; say --bipartite"),
        ("0,1,5,2\n", {}, "4 columns; .* --columns"),
        ("source,target,marker\nu,v,CD3\n", {}, "`marker` holds no counts; .* --columns"),
        ("u\nv\n", {}, "one column"),
        ("node side x y\nu a 0 0\n", {}, "these are coordinates"),
        ("p1 q1 1\np1 p2 1\n", {"sides": ("p", "q")}, "line 2: of `p1` and `p2`"),
        ("a b n\nu v 1\n", {"columns": ["a", "c"]}, "no column `c`: the columns are a, b, n"),
        ("u v 1\n", {"columns": ["1", "1"]}, "all different"),
        ("u,v,1\n,v,1\nw,v,1\n", {}, "line 2: column `1` is empty"),
        ("u,v,#DIV/0!\nw,x,1\ny,z,2\n", {}, "line 1: .* holds `#DIV/0!`"),
        ("u,v,many\nu,x,1\ny,z,2\n", {}, "line 1: .* holds `many`"),
        (f"u v {2**52}\nu v {2**52}\n", {}, "2\\^53"),
        (b"\x89HDF\r\n\x1a\n....", {}, "expected an edge table, but this is an HDF5 file"),
    ],
)
def test_refusals_name_their_cause(text, options, cause):
    with pytest.raises(DataError, match=f"^in.tsv: .*{cause}"):
        read_edges(source(text), **options)


@given(
    rows=st.lists(
        st.tuples(*[st.sampled_from(["007", "7", "NA", "1e5"])] * 2, st.integers(0, 3), st.sampled_from("pq"))
    ),
    sides=st.sampled_from(["bipartite", "unipartite"]),
)
def test_repeated_pairs_add_up_within_groups_in_order_of_appearance(rows, sides):
    text = "a,b,count,component\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    expected = {group: Counter() for *_, group in rows}
    for a, b, count, group in rows:
        if count:
            expected[group][(b, a) if sides == "unipartite" and (b, a) in expected[group] else (a, b)] += count
    graphs = read_edges(source(text), sides=sides).items
    assert [(key, graph_to_frame(graph).rows()) for key, graph in graphs.items() if graph.edges] == [
        (key, [(*pair, count) for pair, count in pairs.items()]) for key, pairs in expected.items() if pairs
    ]
    assert all(graph.totals.all() for graph in graphs.values())


def test_only_columns_that_are_constant_in_every_pair_are_kept(tmp_path, caplog):
    caplog.set_level("INFO")
    text = "upia,upib,marker,count,lane,cell\nu,v,CD3,5,007,c\nu,v,CD4,5,007,c\nu,w,CD3,2,,c\n"
    write_edges(read_edges(source(text), by="cell"), tmp_path / "out")
    assert (tmp_path / "out").read_text().replace("\t", ",").splitlines() == [
        "node_a,node_b,count,cell,reads,lane",
        "u,v,2,c,5,007",
        "u,w,1,c,2,",
    ]
    assert "vary within a pair: marker" in caplog.text


AWKWARD = st.text('ab\t"\n Ø', max_size=20).map(lambda text: f"x{text}y")


@given(rows=st.lists(st.tuples(AWKWARD, AWKWARD, st.integers(1, 9), AWKWARD), unique_by=lambda row: row[:2]))
def test_written_tables_are_what_the_csv_module_reads(tmp_path, rows):
    schema = {"node_a": pl.String, "node_b": pl.String, "count": pl.Int64, "note": pl.String}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edge_text, "_ROWS_AT_ONCE", 2)
        patch.setattr(edge_text, "_ROWS_A_ROUND", 4)
        write_edges(graph_from_frame(pl.DataFrame(rows, schema, orient="row")), tmp_path / "out")
    written = list(csv.reader(io.StringIO((tmp_path / "out").read_text()), delimiter="\t"))
    assert written == [list(schema), *([str(field) for field in row] for row in rows)]
    assert graph_to_frame(read_edges(tmp_path / "out").only).rows() == rows


@given(
    content=damaged(*(text for text, _ in PEERS.values())),
    options=st.sampled_from([{}, {"sides": "unipartite"}, {"by": "1"}, *(options for _, options in PEERS.values())]),
)
def test_any_bytes_give_graphs_or_an_error(tmp_path, content, options):
    with contextlib.suppress(DataError):
        graphs = read_edges(source(content), **options)
        scored = graphs.map(lambda graph: graph.with_column("paths", count_indirect_paths(graph)))
        write_edges(scored.map(prune_graph), tmp_path / "out")
        assert all((graph.count > 0).all() for graph in graphs.items.values())
