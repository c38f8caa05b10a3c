"""Reads tissue masks."""

import io
import logging
import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tomokit.errors import DataError, TomokitError
from tomokit.io.input import Origin, Source, open_input
from tomokit.runtime.memory import require_memory
from tomokit.tomo.values import AXES, Mask

MOST_VOXELS = 2**30


def read_mask(origin: Origin, *, shape: Sequence[int] | None = None, first_index: int | None = None) -> Mask:
    """Read a mask indexed [x, y, z] from .npy, .mat, a TIFF stack or a table of voxels. Non-zero is tissue.

    A TIFF's pages are z, its rows y and its columns x. A table does not say how large its grid is, nor whether it
    counts from 0 or 1: `shape` and `first_index` do. Given `shape` alone, the indices must leave no doubt.
    """
    source = open_input(origin)
    source.require("npy", "mat", "tiff", "text", "parquet", what="a mask (.npy, .mat, TIFF stack or table of voxels)")
    if source.kind in ("text", "parquet"):
        array = _from_table(source, shape, first_index)
    else:
        content = io.BytesIO(source.read())
        try:
            with warnings.catch_warnings(action="ignore"):
                array = {"npy": _from_npy, "mat": _from_mat, "tiff": _from_tiff}[source.kind](content)
        except DataError as error:
            raise DataError(str(error), source=source.name) from error
        except (TomokitError, ModuleNotFoundError):
            raise
        except Exception as error:  # each library has its own half dozen
            raise DataError(f"the mask is damaged or cut off ({error}); save it again", source=source.name) from error
    if array.ndim > 3:
        array = array.squeeze()
    if array.ndim != 3 or array.dtype.kind not in "biuf":
        cause = f"the mask must be numbers on three axes, not {array.dtype} of shape {array.shape}"
        raise DataError(cause, source=source.name)
    if not array.any() or not (array.min() >= 0 and np.isfinite(array.max())):
        raise DataError(
            "the mask must be 0 outside the tissue and positive inside, with some tissue", source=source.name
        )
    return np.ascontiguousarray(array != 0)


def _require_grid(shape: Sequence[int]) -> None:
    voxels = math.prod(shape)
    if voxels > MOST_VOXELS:
        raise DataError(f"the mask has {voxels:,} voxels and the limit is {MOST_VOXELS:,}; use one voxel a section")
    require_memory(10.0 * voxels, f"a mask of {voxels:,} voxels", "use one voxel a section")


def _from_npy(content: io.BytesIO) -> NDArray[Any]:
    return np.load(content, allow_pickle=False)


def _from_mat(content: io.BytesIO) -> NDArray[Any]:
    if content.getvalue().startswith(b"MATLAB 7.3"):
        import h5py

        with h5py.File(content, "r") as file:
            name = _only_volume({key: node.shape for key, node in file.items() if isinstance(node, h5py.Dataset)})
            return file[name][()].T  # MATLAB stores its first axis last
    from scipy.io import loadmat, whosmat

    name = _only_volume({key: shape for key, shape, _ in whosmat(content)})
    return loadmat(content, variable_names=[name])[name]


def _only_volume(shapes: dict[str, tuple[int, ...]]) -> str:
    names = [name for name, shape in shapes.items() if len(shape) >= 3]
    names = [name for name in names if name.lower() == "mask"] or names
    if len(names) != 1:
        raise DataError(f"the file holds {len(names)} 3D arrays; save just one, or name one `mask`")
    _require_grid(shapes[names[0]])
    return names[0]


def _from_tiff(content: io.BytesIO) -> NDArray[Any]:
    import tifffile

    logging.getLogger("tifffile").disabled = True  # it logs the damage that we report
    with tifffile.TiffFile(content) as file:
        if file.pages.first.samplesperpixel > 1 and len(file.pages) > 1:
            raise DataError("the TIFF is in colour; save the mask as a greyscale stack")
        _require_grid((len(file.pages), *file.pages.first.shape))
        _require_grid(file.series[0].shape)
        return (file.asarray() if len(file.series) == 1 else file.asarray(key=slice(None))).T


def _from_table(source: Source, shape: Sequence[int] | None, first_index: int | None) -> Mask:
    from tomokit.io.tables import read_table

    table = read_table(source, known=AXES, what="a mask")
    columns = [column for axis in AXES if (column := table.find(axis)) is not None]
    if len(columns) < 3 and table.width != 3:
        raise table.error("a table of voxels needs the columns x, y and z")
    indices = table.numbers(columns if len(columns) == 3 else range(3), non_negative=True)
    if len(wrong := np.flatnonzero(((indices % 1 > 0) | (indices > MOST_VOXELS)).any(1))):
        raise table.error("voxels must be given by their whole section numbers", int(wrong[0]))
    listed = indices.astype(np.int64)
    flag = table.find("mask", "tissue", "in_tissue", "value")
    if flag is None and table.width > 3 + any(name.lower() in ("", "spot", "voxel", "id") for name in table.names):
        raise table.error("a table of voxels takes x, y, z and at most a column `mask` of 0 and 1; remove the others")
    tissue = listed if flag is None else listed[table.number(flag, non_negative=True) > 0]
    if not len(tissue):
        raise table.error("the table lists no tissue voxel")
    if first_index is None:
        first_index = int(shape is not None and listed.min() > 0)
        if first_index and not (listed.max(0) >= shape).any():
            raise table.error("the voxels could count from 0 or from 1; say which with --mask-origin")
    if listed.min() < first_index:
        raise table.error("a voxel has index 0, so the table does not count from 1", int(listed.min(1).argmin()))
    grid = np.maximum(listed.max(0) + 1 - first_index, shape or 0).tolist()
    _require_grid(grid)
    mask = np.zeros(grid, bool)
    mask[tuple((tissue - first_index).T)] = True
    return mask
