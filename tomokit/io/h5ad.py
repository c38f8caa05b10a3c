"""AnnData files as spots."""

import warnings
from typing import Any

import h5py
import numpy as np

from tomokit.errors import DataError, TomokitError
from tomokit.runtime.memory import require_memory
from tomokit.tomo.spots import Spots
from tomokit.tomo.values import AXES, require


def is_h5ad(path: str) -> bool:
    try:
        with h5py.File(path, "r", locking=False) as content:
            return "obs" in content and "var" in content
    except Exception:  # the reader that follows says what is wrong
        return False


def parse_h5ad(path: str, name: str, by: str | None = None) -> Spots:
    """Read X, with coordinates from obsm["spatial"] or else from the columns x, y, z of obs."""
    try:
        with h5py.File(path, "r", locking=False) as content, warnings.catch_warnings(action="ignore"):
            require(
                "obs" in content and "var" in content, "expected a spot table or an .h5ad file, but this is other HDF5"
            )
            require("X" in content, "the file has no matrix X; copy the layer that you want into it")
            return _spots(content, by)
    except DataError as error:
        raise DataError(str(error), source=name) from error
    except (TomokitError, MemoryError, ImportError):
        raise
    except Exception as error:  # h5py and anndata report damage through many types
        raise DataError(
            f"the .h5ad file is cut off or damaged ({error}); make or copy it again", source=name
        ) from error


def _spots(content: h5py.File, by: str | None) -> Spots:
    import polars as pl
    import scipy.sparse as sp
    from anndata.io import read_elem

    obs, matrix = read_elem(content["obs"]), content["X"]
    stored = matrix.size if isinstance(matrix, h5py.Dataset) else 1.5 * matrix["data"].size
    require_memory(16.0 * stored, "reading X", "use fewer genes or spots")
    values: Any = read_elem(matrix)
    if sp.issparse(values):
        values.check_format()
        values = sp.csr_array(values.T)
    else:
        values = np.ascontiguousarray(values.T)
    require(np.isfinite(values.data if sp.issparse(values) else values).all(), "X holds infinite or missing values")
    columns = {str(column).lower().removeprefix("spatial_"): column for column in obs.columns}
    if "obsm/spatial" in content:
        positions = np.asarray(read_elem(content["obsm/spatial"]), np.float64)
        if positions.shape[1] == 2 and "z" in columns:
            positions = np.column_stack([positions, obs[columns["z"]].to_numpy(np.float64)])
    else:
        require("x" in columns and "y" in columns, 'there are no coordinates; put them in obsm["spatial"]')
        positions = obs[[columns[axis] for axis in AXES if axis in columns]].to_numpy(np.float64)
    labels = {"spot": [str(spot) for spot in obs.index]}
    if by is not None:
        require(by in obs.columns, f"obs has no column `{by}`")
        labels[by] = [str(value) for value in obs[by]]
    genes = [str(gene) for gene in read_elem(content["var"]).index]
    return Spots(positions=positions, genes=genes, values=values, labels=pl.DataFrame(labels))
