"""Volumes and reconstructions in the formats of other tools, written a block at a time."""

import contextlib
import hashlib
import logging
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tomokit.errors import TooLargeError
from tomokit.io.output import Target, open_output
from tomokit.io.spots import write_spot_rows
from tomokit.runtime.arrays import I64, F32x2
from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_map, thread_count
from tomokit.tomo.values import AXES, Expression, Mask, require

log = logging.getLogger(__name__)

Format = Literal["tsv", "h5ad", "tiff"]
BAND_VALUES = 2**22
SPOOL_BYTES = 2**27
TEXT_BYTES = 10  # of a value, roughly


def export_volume(
    volume: Expression,
    target: Target = None,
    *,
    format: Format = "tsv",
    genes: Sequence[str] | None = None,
    slices: tuple[int, int, int] | None = None,
    max_gigabytes: float = 20,
) -> None:
    """Write single-precision values as a spot table, AnnData or OME-TIFF.

    `slices` is an axis and the first and last index to keep along it. A larger export than `max_gigabytes` is refused.
    """
    box = [slice(0, size) for size in volume.mask.shape]
    voxels = np.arange(len(volume.voxels))
    if slices is not None:
        axis, first, last = slices
        require(last < box[axis].stop, f"the {AXES[axis]} slices are numbered 0 to {box[axis].stop - 1}, not {last}")
        box[axis] = slice(first, last + 1)
        voxels = np.flatnonzero((volume.voxels[:, axis] >= first) & (volume.voxels[:, axis] <= last))
        require(len(voxels), f"the {AXES[axis]} slices {first} to {last} hold no tissue")
    chosen = np.arange(len(volume.genes)) if genes is None else np.array(volume.gene_indices(genes))
    part = _Part(volume, chosen, voxels, volume.mask[tuple(box)])
    places = part.mask.size if format == "tiff" else len(voxels)
    size = len(chosen) * places * (TEXT_BYTES if format == "tsv" else 4) / 2**30
    if size > max_gigabytes:
        raise TooLargeError(
            f"{len(chosen):,} genes in {places:,} voxels would take {size:,.1f} GB as {format} and the limit is "
            f"{max_gigabytes:g} GB; choose --genes or --slices, or raise --max-size"
        )
    {"tsv": _write_table, "h5ad": _write_h5ad, "tiff": _write_tiff}[format](part, target)
    log.info(f"{len(chosen):,} genes in {len(voxels):,} tissue voxels as {format}")


@dataclass(frozen=True)
class _Part:
    volume: Expression
    genes: I64
    voxels: I64
    mask: Mask  # cropped to the slices

    def names(self) -> list[str]:
        return [self.volume.genes[gene] for gene in self.genes]

    def positions(self) -> Any:
        indices, size = self.volume.voxels[self.voxels], self.volume.voxel_size
        return indices if size == (1, 1, 1) else np.array(size) * indices

    def by_gene(self) -> Iterator[F32x2]:
        """Blocks of genes x voxels."""

        def single(genes: I64) -> F32x2:
            values = self.volume.expand(genes)
            require(values.max() < 3e38, "the values are too large for single precision; rescale the input")
            return values.astype(np.float32)[:, self.voxels if len(self.voxels) < values.shape[1] else slice(None)]

        blocks, ahead = self.volume.block_indices(self.genes), min(thread_count(), 8)
        with progress("expanding", len(blocks)) as advance:
            for start in range(0, len(blocks), ahead):
                for block in parallel_map(single, blocks[start : start + ahead]):
                    yield block
                    advance(1)

    def by_voxel(self) -> Iterator[tuple[slice, F32x2]]:
        """Bands of voxels x genes. Values come gene by gene, so they are turned round in a temporary file."""
        count, step = len(self.voxels), max(1, BAND_VALUES // len(self.genes))
        with tempfile.SpooledTemporaryFile(SPOOL_BYTES) as spool:
            widths = [spool.write(block.T.tobytes()) // (4 * count) for block in self.by_gene()]
            with progress("writing", count) as advance:
                for start in range(0, count, step):
                    rows, pieces, before = min(step, count - start), [], 0
                    for width in widths:
                        spool.seek(4 * (before * count + start * width))
                        pieces.append(np.frombuffer(spool.read(4 * rows * width), np.float32).reshape(rows, width))
                        before += width
                    yield slice(start, start + rows), np.hstack(pieces)
                    advance(rows)


def _write_table(part: _Part, target: Target) -> None:
    positions = part.positions()
    write_spot_rows(part.names(), ((positions[rows], values) for rows, values in part.by_voxel()), target)


@contextlib.contextmanager
def _seekable_output(target: Target) -> Iterator[Any]:
    with open_output(target, binary=True) as output:
        if output.readable() and output.seekable():
            yield output
            return
        with tempfile.NamedTemporaryFile() as spool:
            yield spool.file
            spool.seek(0)
            shutil.copyfileobj(spool, output, 2**20)


def _write_h5ad(part: _Part, target: Target) -> None:
    import anndata
    import h5py
    import pandas as pd

    spots = ["_".join(map(str, voxel)) for voxel in part.volume.voxels[part.voxels].tolist()]
    fit = {name: column[part.genes] for name, column in getattr(part.volume, "fit", {}).items()}
    elements = {
        "obs": pd.DataFrame(index=pd.Index(spots, dtype=object)),
        "var": pd.DataFrame(fit, index=pd.Index(part.names(), dtype=object)),
        "obsm": {"spatial": part.positions().astype(np.float64)},
        "uns": {"tomokit": {"voxel_size": np.array(part.volume.voxel_size), "scale": part.volume.scale}},
    }
    with _seekable_output(target) as output, h5py.File(output, "w") as file:
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        for key, element in elements.items():
            anndata.io.write_elem(file, key, element, dataset_kwargs={"track_times": False})
        matrix = file.create_dataset("X", (len(spots), len(part.genes)), np.float32, track_times=False)
        matrix.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
        for rows, values in part.by_voxel():
            matrix[rows] = values


def _write_tiff(part: _Part, target: Target) -> None:
    import tifffile

    def planes() -> Iterator[F32x2]:
        box = np.zeros(part.mask.shape, np.float32)
        for block in part.by_gene():
            for values in block:
                box[part.mask] = values
                yield from box.T.copy()

    shape = (len(part.genes), *part.mask.shape[::-1])
    identity = hashlib.sha256(repr((part.names(), part.volume.history, shape)).encode()).digest()[:16]
    metadata: dict[str, Any] = {
        "axes": "CZYX",
        "Channel": {"Name": part.names()},
        "UUID": str(uuid.UUID(bytes=identity)),
    }
    if part.volume.voxel_size != (1, 1, 1):
        metadata |= {f"PhysicalSize{axis}": size for axis, size in zip("XYZ", part.volume.voxel_size, strict=True)}
    big = 4 * np.prod(shape) + 300 * shape[0] * shape[1] > 2**31
    with _seekable_output(target) as output, tifffile.TiffWriter(output, ome=True, bigtiff=bool(big)) as tiff:
        tiff.write(planes(), shape=shape, dtype=np.float32, photometric="minisblack", metadata=metadata)
