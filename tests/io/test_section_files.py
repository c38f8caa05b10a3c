"""Section tables, gene maps, masks and networks."""

import contextlib
import io

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile
from hypothesis import given
from support.table_files import damaged, source
from support.tomography_oracles import random_mask

from tomokit.errors import DataError, TomokitError
from tomokit.io import read_gene_map, read_mask, read_network, read_section_table

ROWS = "007\t1\t0\t2.5\t7\nNA\t3\t4\t5\t1\n"
TABLE = "gene\ts1\ts2\ts3\ts4\n" + ROWS
MASK = random_mask((5, 6, 7), 0)
GENES = ["shh", "Pax6", "gsc", "sox2"]
BIOGRID = "".join(
    "\t".join(row.split(",")) + "\n"
    for row in [
        "#BioGRID Interaction ID,"
        + "".join(
            f"{name} Interactor A,{name} Interactor B,"
            for name in ("Entrez Gene", "Systematic Name", "Official Symbol", "Organism ID")
        )
        + "Experimental System Type",
        "1,11,12,-,-,SHH,PAX6,7955,7955,physical",
        "2,11,13,-,-,SHH,GSC,7955,7955,genetic",
        "3,11,14,-,-,SHH,SOX2,7955,9606,physical",
        "4,13,14,gsc,-,other,SOX2,7955,7955,physical",
    ]
)
STRING = "protein1 protein2 combined_score\n7955.P1 7955.P2 900\n7955.P1 7955.gsc 399\n7955.gsc 7955.P4 400\n"
STRING_NAMES = "#string_protein_id\talias\tsource\n7955.P1\tshh\ta\n7955.P2\tpax6\ta\n7955.P4\tx\ta\n7955.P4\tsox2\tb\n"
WIDE_PAIRS = "weight,note,from,to\n2,a,shh,pax6\n2,b,gsc,sox2\n0,c,shh,gsc\n"
PAIRS = "gene1,gene2\nshh,pax6\npax6,shh\nsox2,gsc\ngsc,gsc\nshh,absent\n"


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        ROWS,
        '"s1"\t"s2"\t"s3"\t"s4"\n' + ROWS,
        "1\t2\t3\t4\n" + ROWS,
        "\t0\t1\t2\t3\n" + ROWS,
        "probe\t018\t036\t054\t072\n" + ROWS,
        "Geneid,Chr,Length,s1,s2,s3,s4,Remarks\n007,1,900,1,0,2.5,7,checked\nNA,X,700,3,4,5,1,\n",
        "Embryo 3\n\n" + TABLE.replace("\t", ";").replace(".", ","),
        "gene\ts1\ts10\ts2\ts3\n007\t1\t7\t0\t2.5\nNA\t3\t1\t4\t5\n",
        "gene\ts1\ts2\ts3\ts4\tSum\n007\t1\t0\t2.5\t7\t10.5\nNA\t3\t4\t5\t1\t13\nTotal\t4\t4\t7.5\t8\t23.5\n",
    ],
)
def test_section_tables_as_people_save_them(text):
    table = read_section_table(source(text))
    assert (table.genes, table.values.tolist()) == (["007", "NA"], [[1, 0, 2.5, 7], [3, 4, 5, 1]])


def test_row_numbers_are_not_taken_for_ids():
    table = read_section_table(source(",gene,s1,s2\n0,shh,1,2\n1,gsc,3,4\n"))
    assert (table.genes, table.values.tolist()) == (["shh", "gsc"], [[1, 2], [3, 4]])


def test_a_column_without_values_is_a_blank_section():
    assert read_section_table(source("gene,a,b,c\nx,1,NA,2\ny,1,,2\n")).blank.tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + "NA\t1\t1\t1\t1\n", "line 4: `NA` is listed a second time"),
        (TABLE + "x\t1\t-1\t1\t1\n", "line 4: .* negative"),
        (TABLE + "x\t1\tinf\t1\t1\n", "line 4: .* finite"),
        (TABLE + "x\t1\tNaN\t1\t1\n", "line 4: section `s2` has no value"),
        ("x\t1\t2\t4\t9\n" + ROWS, "--header or --no-header"),
        ("s2,s1,gene\n1,2,shh\n3,4,gsc\n", "put the column `gene` first"),
        ("gene\ts1\ts2\n", "a row for each gene"),
    ],
)
def test_faults_in_section_tables(text, message):
    with pytest.raises(DataError, match=message):
        read_section_table(source(text))


def test_real_tables_of_one_axis(data):
    plate = read_section_table(data / "one_axis_tables/human_heart_plate.tsv.gz")
    assert (plate.names[0], plate.genes[0]) == ("001", "A1BG__chr19")
    real, spikes = plate.without_spike_ins()
    assert spikes.any() and {gene[:5] == "ERCC-" for gene in real.genes if gene.startswith("ERCC")} == {False}
    assert read_section_table(data / "one_axis_tables/zebrafish_heart.tsv.gz").values[0, :6].tolist() == [
        1,
        0,
        0,
        0,
        0,
        2,
    ]


def test_gene_maps():
    assert read_gene_map(source("Gene stable ID,Gene name\nE1,shh\nE2,\nE1,shh\n")) == {"E1": "shh"}
    with pytest.raises(DataError, match=r"line 2: .* both"):
        read_gene_map(source("E1,shh\nE1,gsc\n"))


def saved(write):
    content = io.BytesIO()
    write(content)
    return content.getvalue()


def voxel_table(first):
    return "x,y,z\n" + "".join(f"{x},{y},{z}\n" for x, y, z in np.argwhere(MASK) + first)


MASK_FILES = {
    "npy": saved(lambda file: np.save(file, MASK * 255.0)),
    "mat": saved(lambda file: scipy.io.savemat(file, {"tissue": MASK, "size": 18})),
    "tiff": saved(lambda file: tifffile.imwrite(file, MASK.T.astype(np.uint8), photometric="minisblack")),
    "from 0": voxel_table(0),
    "from 1": voxel_table(1),
    "flagged": "z,y,x,mask\n" + "".join(f"{z},{y},{x},{int(flag)}\n" for (x, y, z), flag in np.ndenumerate(MASK)),
}


@pytest.mark.parametrize("form", MASK_FILES)
def test_every_form_gives_the_same_mask(form):
    assert np.array_equal(read_mask(source(MASK_FILES[form]), shape=MASK.shape), MASK)


def test_a_mask_from_recent_matlab(tmp_path):
    with h5py.File(tmp_path / "mask.mat", "w", userblock_size=512) as file:
        file["mask"] = MASK.T.astype(np.uint8)
    content = (tmp_path / "mask.mat").read_bytes()
    assert np.array_equal(read_mask(source(b"MATLAB 7.3" + content[10:])), MASK)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(lambda file: np.save(file, MASK[0])), "three axes"),
        (saved(lambda file: np.save(file, MASK * np.nan)), "0 outside"),
        (saved(lambda file: np.save(file, MASK * 0)), "some tissue"),
        (saved(lambda file: scipy.io.savemat(file, {"a": MASK, "b": MASK})), "2 3D arrays"),
        (MASK_FILES["npy"][:-9], "cut off"),
        ("x,y,z\n1,1,1\n", "--mask-origin"),
        ("x,y,z\n0,0.5,1\n", "line 2: .* whole"),
        ("x,y,z\n0,99999,99999\n", "limit"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_faults_in_masks(content, message):
    with pytest.raises(DataError, match=message):
        read_mask(source(content), shape=MASK.shape)


@pytest.mark.parametrize(
    ("text", "names"),
    [(BIOGRID, None), (STRING, STRING_NAMES), (PAIRS, None), (WIDE_PAIRS, None), ("shh pax6\ngsc sox2\n", None)],
    ids=range(5),
)
def test_every_form_gives_the_same_network(text, names):
    network = read_network(source(text), [*GENES, "alone"], names=names and source(names))
    assert np.argwhere(network.toarray() == 1).tolist() == [[0, 1], [1, 0], [2, 3], [3, 2]] and network.nnz == 4


@pytest.mark.parametrize(("text", "message"), [(STRING, "--ppi-names"), (PAIRS, "no gene matches")], ids=range(2))
def test_a_network_of_other_genes_is_refused(text, message):
    with pytest.raises(DataError, match=message):
        read_network(source(text), ["ENSDARG01", "ENSDARG02"])


def test_real_networks(data):
    folder = data / "ppi_samples"
    links = folder / "4932.protein.physical.links.v12.0.excerpt.txt"
    by_id = read_network(links, ["Q0045", "Q0050", "Q0105", "Q0250"]).toarray()
    for names in ("info", "aliases"):
        path = folder / f"4932.protein.{names}.v12.0.excerpt.txt.gz"
        assert np.array_equal(read_network(links, ["COX1", "AI1", "COB", "COX2"], names=path).toarray(), by_id)
    assert read_network(folder / "biogrid_excerpt.tab3.txt", ["YRO2", "YHR072W"])[0, 1] == 1


@pytest.mark.parametrize(
    ("read", "samples"),
    [
        (read_section_table, [TABLE, ROWS]),
        (read_gene_map, [PAIRS]),
        (lambda origin: read_mask(origin, shape=MASK.shape), MASK_FILES.values()),
        (lambda origin: read_network(origin, GENES), [BIOGRID, STRING, PAIRS]),
        (lambda origin: read_network(source(STRING), GENES, names=origin), [STRING_NAMES]),
    ],
)
def test_any_bytes_give_a_result_or_our_error(read, samples):
    @given(damaged(*samples))
    def check(content):
        with contextlib.suppress(TomokitError):
            assert read(source(content)) is not None

    check()
