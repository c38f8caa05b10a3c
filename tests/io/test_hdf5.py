import contextlib
import dataclasses
import io
import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.table_files import source
from support.volume_oracles import dense

from tomokit.errors import DataError, TomokitError
from tomokit.io import read_hdf5
from tomokit.io.hdf5 import dump_hdf5
from tomokit.tomo import Expression, Reconstruction, Sections, Volume

# Written by the first release, with the commands in each file's history. Never write them again.
RELEASED = Path(__file__).with_name("version_1")
FITS = ["mixed", "bent", "published"]
KINDS = {"volume": Volume, "sections": Sections} | dict.fromkeys(FITS, Reconstruction)


def content_of(name):
    return (RELEASED / f"{name}.h5").read_bytes()


def dumped(value):
    stream = io.BytesIO()
    dump_hdf5(value, stream)
    return stream.getvalue()


def entries(content):
    """Every attribute and dataset, read without tomokit."""
    found = {}

    def note(name, node):
        found.update({f"{name}@{key}": np.asarray(value) for key, value in node.attrs.items()})
        if isinstance(node, h5py.Dataset):
            found[name] = node[()]

    with h5py.File(io.BytesIO(content)) as file:
        note("", file)
        file.visititems(note)
    return found


def edited(name, edit):
    stream = io.BytesIO(content_of(name))
    with h5py.File(stream, "r+") as file:
        edit(file)
    return stream.getvalue()


@pytest.mark.parametrize("name", KINDS)
def test_files_of_version_1_open_whole(name):
    stored, again = entries(content_of(name)), entries(dumped(read_hdf5(RELEASED / f"{name}.h5", KINDS[name])))
    del stored["@format_version"]
    for key, array in stored.items():
        np.testing.assert_array_equal(again[key], array, key)
    assert all(json.loads(step)["versions"]["tomokit"] for step in stored["history"])


@pytest.mark.parametrize("name", FITS)
def test_a_reconstruction_means_what_the_manual_says(name):
    stored = entries(content_of(name))
    i, j, k = np.nonzero(stored["mask"])
    values = 1.0
    if "programmes" in stored:
        values *= stored["loadings"] @ stored["programmes"].T
    if "components/x" in stored:
        values *= (
            stored["loadings"] @ (stored["components/x"][i] * stored["components/y"][j] * stored["components/z"][k]).T
        )
    if "patterns" in stored:
        values *= np.exp(np.arcsinh(stored["weights"] @ stored["patterns"].T))
    if "scalings/x" in stored:
        values *= stored["scalings/x"][:, i] * stored["scalings/y"][:, j] * stored["scalings/z"][:, k]
    np.testing.assert_allclose(dense(read_hdf5(RELEASED / f"{name}.h5")), values, rtol=1e-5)
    np.testing.assert_allclose(values.sum(1), stored["fit/total"], rtol=1e-4)


def test_names_and_rows_come_back_in_any_order():
    volume = read_hdf5(RELEASED / "volume.h5")
    names = ["007", "Ø8", "a/b <i>", *volume.genes[3:]]
    again = read_hdf5(source(dumped(dataclasses.replace(volume, genes=names))))
    assert again.genes == names
    np.testing.assert_array_equal(again.expand([4, 0, 4]), dense(volume)[[4, 0, 4]])


def with_value(key, value):
    def edit(file):
        file[key][0, 0] = value
        file[key].attrs.pop("crc32", None)

    return edit


def with_a_gene_twice(file):
    file["genes"][1] = file["genes"][0]
    del file["genes"].attrs["crc32"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: content_of("sections")[:-1], "cut off"),
        (lambda: content_of("sections")[:20], "cut off"),
        (lambda: content_of("sections") * 2, "several joined"),
        (lambda: content_of("volume"), "kind `volume`.* load-sections"),
        (lambda: b"a\tb\t1\n", "but this is text"),
        (lambda: edited("sections", lambda file: file.attrs.update(format_version=2)), "newer.* upgrade"),
        (lambda: edited("sections", lambda file: file.attrs.clear()), "did not write"),
        (lambda: edited("sections", with_a_gene_twice), "listed twice"),
        *[
            (lambda value=value: edited("sections", with_value("raw/y", value)), "negative, infinite or missing")
            for value in (-1, np.inf, np.nan)
        ],
    ],
)
def test_faults_are_named(content, message):
    with pytest.raises(DataError, match=f"^in.tsv: .*{message}"):
        read_hdf5(source(content()), Sections)


def test_a_volume_with_nan_is_refused_when_it_is_read():
    with pytest.raises(DataError, match="infinite or missing"):
        dense(read_hdf5(source(edited("volume", with_value("values", np.nan))), Expression))


@pytest.mark.parametrize("name", KINDS)
def test_a_changed_byte_gives_our_error_or_the_same_value(name):
    whole = content_of(name)
    expected = dumped(read_hdf5(source(whole)))

    @given(st.integers(0, len(whole) - 1), st.integers(1, 255))
    def check(place, bits):
        with contextlib.suppress(TomokitError):
            assert (
                dumped(read_hdf5(source(whole[:place] + bytes([whole[place] ^ bits]) + whole[place + 1 :]))) == expected
            )

    check()
