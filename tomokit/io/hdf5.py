"""Sections, volumes and reconstructions as HDF5, in files or pipes."""

import contextlib
import dataclasses
import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO, TypeVar

import h5py
import numpy as np
from numpy.typing import NDArray

from tomokit.errors import DataError, TomokitError
from tomokit.io.input import Origin, Source, open_input
from tomokit.io.output import Target, open_output
from tomokit.runtime.memory import require_memory
from tomokit.tomo.values import AXES, Convergence, Reconstruction, Sections, Step, Tissue, Volume

T = TypeVar("T", bound=Tissue)

FORMAT_VERSION = 1
SPOOL_BYTES = 64 * 2**20  # a longer stream goes to a temporary file
KINDS: dict[str, type[Tissue]] = {"sections": Sections, "volume": Volume, "reconstruction": Reconstruction}
MAKERS = {"sections": "load-sections or project-volume", "volume": "bin-spots", "reconstruction": "ctfactomo or ipf"}


def write_hdf5(value: Tissue, target: Target = None) -> None:
    """Write a value to a path, or to stdout for None and `-`. The same value always gives the same bytes."""
    with open_output(target, binary=True) as output:
        dump_hdf5(value, output)


def dump_hdf5(value: Tissue, output: BinaryIO) -> None:
    """Write to an open stream, which need not be seekable."""
    with tempfile.SpooledTemporaryFile(SPOOL_BYTES) as spool:
        # These versions checksum their metadata, and every HDF5 library since 1.10 reads them.
        with h5py.File(spool, "w", libver=("v110", "v110")) as file:
            _store(file, value)
        spool.seek(0)
        shutil.copyfileobj(spool, output, 2**20)


def read_hdf5(origin: Origin = None, kind: type[T] = Tissue) -> T:  # type: ignore[assignment]
    """Read a path, an open source, or stdin for None and `-`.

    `kind` is the class wanted; `Expression` takes a volume or a reconstruction. A volume's values stay in the file
    and are read as they are expanded.
    """
    source = open_input(origin)
    source.require("hdf5", what=f"the HDF5 output of {_makers(kind)}")
    return parse_hdf5(seekable(source), source.name, kind)


def parse_hdf5(stream: Any, name: str, kind: type[T]) -> T:
    """Read a stream from `seekable`, which must stay open while a volume's values are in use."""
    makers = _makers(kind)
    with _reading(name):
        stream.seek(0)
        _check_length(stream.read(48), stream.seek(0, os.SEEK_END))
        file = h5py.File(stream, "r")
        found = _word(file, "kind")
        if _word(file, "format") != "tomokit":
            raise DataError(f"HDF5 that tomokit did not write; this command reads the output of {makers}")
        if (version := int(file.attrs["format_version"])) > FORMAT_VERSION:
            raise DataError(f"format version {version} is newer than this tomokit's {FORMAT_VERSION}; upgrade tomokit")
        if not issubclass(KINDS[found], kind):
            raise DataError(f"the input is of kind `{found}`; this command reads the output of {makers}")
        return _restore(file, KINDS[found], name)


def _makers(kind: type[Tissue]) -> str:
    return ", ".join(MAKERS[key] for key, made in KINDS.items() if issubclass(made, kind))


def _word(file: h5py.File, key: str) -> str:
    value = file.attrs.get(key, "")
    return value.decode() if isinstance(value, bytes) else str(value)


def seekable(source: Source) -> Any:
    """A handle that lives as long as the values read from it."""
    if source.path:
        return open(source.path, "rb")
    spool = tempfile.SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115
    shutil.copyfileobj(source, spool, 2**20)
    spool.seek(0)
    return spool


def _check_length(head: bytes, length: int) -> None:
    """Compare with the end-of-file address in the superblock, which HDF5 itself does not hold a longer file to."""
    place = {0: 40, 1: 44}.get(head[8], 28) if len(head) >= 48 else None
    stated = None if place is None else int.from_bytes(head[place : place + 8], "little")
    if stated is None or length < stated:
        raise DataError(f"the HDF5 input is cut off after {length:,} bytes; make or copy it again")
    if length > stated:
        raise DataError(f"{length - stated:,} bytes follow the end of the HDF5 data; give one file, not several joined")


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(str(error), source=name) from error
    except (TomokitError, MemoryError):
        raise
    except Exception as error:  # h5py reports damage through half a dozen built-in types
        raise DataError(f"the HDF5 input is damaged ({error}); make or copy it again", source=name) from error


def _store(file: h5py.File, value: Tissue) -> None:
    kind = next(key for key, made in KINDS.items() if isinstance(value, made))
    # Strings of fixed length lie in the checksummed metadata; those of variable length do not.
    file.attrs.update(format=np.bytes_("tomokit"), kind=np.bytes_(kind), format_version=FORMAT_VERSION)
    file.attrs.update(voxel_size=np.array(value.voxel_size, float), scale=float(value.scale))
    _put(file, "genes", _text(list(value.genes)))
    _put(file, "history", _text([json.dumps(dataclasses.asdict(step), default=_plain) for step in value.history]))
    _put(file, "mask", value.mask)
    for key in _own_fields(type(value)):
        part = getattr(value, key)
        if isinstance(value, Volume):
            _store_volume(file, value)
        elif isinstance(part, Convergence):
            _put(file, key, part.trace).attrs.update(measure=np.bytes_(part.measure), converged=part.converged)
        elif isinstance(part, tuple):
            for axis, array in zip(AXES, part, strict=False):
                _put(file, f"{key}/{axis}", array)
        elif isinstance(part, dict):
            file.create_group(key, track_order=True)
            for column, array in part.items():
                _put(file, f"{key}/{column}", array)
        elif part is not None:
            _put(file, key, np.asarray(part))


def _own_fields(kind: type[Tissue]) -> list[str]:
    return [part.name for part in dataclasses.fields(kind)[len(dataclasses.fields(Tissue)) :]]


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else os.fspath(value)


def _text(strings: list[str]) -> NDArray[Any]:
    encoded = [string.encode() for string in strings]
    return np.array(encoded, h5py.string_dtype("utf-8", max(1, *map(len, encoded), 1)))


def _put(file: h5py.File, key: str, array: NDArray[Any]) -> h5py.Dataset:
    array = np.asarray(array, order="C")
    dataset = file.create_dataset(key, data=array, track_times=False)
    dataset.attrs["crc32"] = zlib.crc32(array.tobytes())
    return dataset


def _store_volume(file: h5py.File, volume: Volume) -> None:
    shape = volume.values.shape
    rows = min(shape[0], max(1, 2**15 // shape[1]))
    dataset = file.create_dataset("values", shape, "f8", chunks=(rows, shape[1]), fletcher32=True, track_times=False)
    for indices, block in volume.blocks():
        dataset[indices[0] : indices[-1] + 1] = block


def _get(dataset: h5py.Dataset) -> Any:
    require_memory(2.0 * dataset.size * dataset.dtype.itemsize, f"reading {dataset.name}", "give the job more memory")
    array = np.asarray(dataset[()])
    if dataset.attrs.get("crc32") not in (None, zlib.crc32(array.tobytes())):
        raise ValueError(f"wrong checksum in {dataset.name}")
    return array if array.ndim else array.item()


def _restore(file: h5py.File, kind: Any, name: str) -> Any:
    parts: dict[str, Any] = {
        "genes": [gene.decode() for gene in _get(file["genes"]).tolist()],
        "history": tuple(Step(**json.loads(step)) for step in _get(file["history"]).tolist()),
        "mask": _get(file["mask"]),
        "voxel_size": tuple(map(float, file.attrs["voxel_size"])),
        "scale": float(file.attrs["scale"]),
    }
    for key in _own_fields(kind):
        if key not in file:
            continue
        node = file[key]
        if key == "values":
            parts[key] = _StoredRows(node, name)
        elif key == "convergence":
            parts[key] = Convergence(node.attrs["measure"].decode(), _get(node), bool(node.attrs["converged"]))
        elif key == "fit":
            parts[key] = {column: _get(dataset) for column, dataset in node.items()}
        elif isinstance(node, h5py.Group):
            parts[key] = tuple(_get(node[axis]) for axis in AXES)
        else:
            parts[key] = _get(node)
    return kind(**parts)


class _StoredRows:
    """A volume's values, read from the open file on demand."""

    def __init__(self, dataset: h5py.Dataset, name: str) -> None:
        self.dataset, self.name, self.shape = dataset, name, dataset.shape
        self._file = dataset.file

    def __getitem__(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        wanted, order = np.unique(np.arange(self.shape[0])[rows], return_inverse=True)
        unbroken = len(wanted) and wanted[-1] - wanted[0] == len(wanted) - 1
        with _reading(self.name):
            block = self.dataset[wanted[0] : wanted[-1] + 1] if unbroken else self.dataset[wanted]
            if not np.isfinite(block).all():
                raise DataError("the volume holds infinite or missing values")
        return block[order]
