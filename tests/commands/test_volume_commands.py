import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tomokit.io.hdf5 import read_hdf5

TRUTH = "simulate-volume --genes 40 --shape 16,14,12 > truth.h5\n"


def frame(text):
    return pl.read_csv(io.StringIO(text), separator="\t")


def test_a_volume_returns_from_its_spot_table_and_plain_sections(shell):
    shell(
        TRUTH + "export-recon truth.h5 | bin-spots --size 1 | project-volume --tables cut\n"
        "load-sections cut/{x,y,z}.tsv --mask cut/mask.npy --normalize none > loaded.h5\n"
        "project-volume truth.h5 > direct.h5"
    )
    for loaded, direct in zip(read_hdf5("loaded.h5").tables, read_hdf5("direct.h5").tables, strict=True):
        np.testing.assert_allclose(loaded, direct, rtol=1e-6)


@pytest.mark.parametrize(
    "command",
    [
        "moran --bandwidth 2",
        "cluster-genes --clusters 6",
        "export-recon --format h5ad",
        "export-recon --format tiff",
        "plot-recon --format svg",
    ],
)
def test_same_bytes_from_pipes_and_files_on_any_thread_count(shell, command):
    shell(
        "simulate-volume --genes 600 > truth.h5\n"
        f"{command} truth.h5 --threads 1 -o one; cat truth.h5 | {command} --threads 3 | cat > three; cmp one three"
    )
    assert Path("one").stat().st_size > 1000


def test_shards_of_strips_merge_to_the_whole(shell):
    fit = "recon-strips strips.tsv --mask mask.npy --max-iter 150"
    shell(
        "simulate-volume --genes 3 --shape 8,8,2 | project-volume --strips 0,90 --depth 500 "
        "--save-mask mask.npy > strips.tsv\n"
        f"{fit} > whole.h5; {fit} --shard 1/2 > a; {fit} --shard 2/2 > b; merge-shards b a | cmp - whole.h5\n"
        f"{fit} --shard 2/2 --beta 1 > foreign; {fit} --shard 4/4 > idle"
    )
    assert "differ" in shell("merge-shards a foreign -o merged.h5", 1).stderr


def test_a_mirrored_slice_agrees_once_aligned(shell):
    shell(TRUTH + r"export-recon truth.h5 --slices z:6 | tee b.tsv | sed '1s/^x\ty/y\tx/' > a.tsv")
    done = shell("align-slices a.tsv b.tsv")
    assert "mirrored" in done.stderr
    np.testing.assert_allclose(frame(done.stdout).to_numpy(), frame(Path("b.tsv").read_text()).to_numpy(), atol=0.05)


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("simulate-volume -q | project-volume -q | moran", 1, "kind `sections`"),
        ("simulate-volume -q | bin-spots --size 1", 1, "other HDF5"),
        ("simulate-volume -q | export-recon --genes shh", 1, "no gene 'shh'"),
        ("simulate-volume --shape 9000,9000,9000", 1, "GB"),
        ("printf 'a b 1\n' | export-recon", 1, "but this is text"),
        ("bin-spots", 2, "--shape or --size"),
        ("moran --align", 2, "need --slices"),
        ("moran --bandwidth nan", 2, "positive"),
        ("plot-recon -o picture.doc", 2, ".png"),
    ],
)
def test_refusals(shell, command, status, cause):
    done = shell(command, status)
    assert cause in done.stderr and not done.stdout


def test_pair_rule_genes_are_spatial_in_the_fly(shell, data):
    table = frame(shell(f"moran {data}/fly_embryo/spots.tsv.gz --genes eve,ftz").stdout)
    assert table["moran_i"].min() > 0.6 and table["q"].max() < 1e-10


@pytest.mark.parametrize("name", ["human_heart_plate", "zebrafish_heart"])
def test_one_axis_tables_load_as_they_are(shell, data, name):
    peaks = frame(shell(f"axial-genes {data}/one_axis_tables/{name}.tsv.gz").stdout)
    assert (peaks["q"] < 0.05).sum() > 10 and not peaks["gene"].str.starts_with("ERCC-").any()
