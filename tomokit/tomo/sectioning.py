"""Cuts a known volume as an experiment would, to test reconstructions against it."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tomokit.runtime.arrays import I64, F64x2, I64x2
from tomokit.runtime.kernels import kernel
from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_map
from tomokit.tomo.values import Expression, Sections, require

log = logging.getLogger(__name__)


def project_volume(volume: Expression, *, depth: float | None = None, seed: int = 0) -> Sections:
    """Each gene's sums over the sections of the three axes, or Poisson counts of `depth` per gene and axis on average.

    Genes keep their relative abundance, and the result's `scale` is what was put on the values.
    """
    starts = np.cumsum([0, *volume.mask.shape])
    columns = volume.voxels + starts[:3]
    with progress("projecting", len(volume.genes)) as advance:

        def project(genes: I64) -> F64x2:
            sums = np.zeros((len(genes), starts[3]))
            _add_to_sections(np.ascontiguousarray(volume.expand(genes)), columns, sums)
            advance(len(genes))
            return sums

        sums = np.vstack(parallel_map(project, volume.block_indices()))
    values, scale = sequence(sums, passes=3, depth=depth, seed=seed)
    raw = tuple(np.ascontiguousarray(table, np.float64) for table in np.split(values, starts[1:3], axis=1))
    log.info(f"{len(sums):,} genes in {' + '.join(map(str, volume.mask.shape))} sections; scale {scale:.6g}")
    sections = Sections(**{**volume.frame(), "scale": volume.scale * scale}, raw=raw)
    return sections.stamped("project-volume", depth=depth, seed=seed)


def sequence(sums: F64x2, *, passes: int, depth: float | None, seed: int) -> tuple[NDArray[Any], float]:
    """Draw counts from genes x pieces sums that cover the tissue `passes` times; return them and their scale."""
    require(sums.min() >= 0, "the volume holds negative values, which cannot be sequenced")
    if depth is None:
        return sums, 1.0
    require(sums.any(), "the volume is all zeros, so no depth can be reached")
    require(0 < depth * len(sums) < 1e18, "the depth must be positive, and under 1e18 for all genes together")
    scale = float(depth * len(sums) * passes / sums.sum())
    return np.random.default_rng(seed).poisson(sums * scale), scale


@kernel
def _add_to_sections(values: F64x2, columns: I64x2, sums: F64x2) -> None:
    for gene in range(len(values)):
        row, run = sums[gene], 0.0
        for voxel in range(len(columns)):
            run += values[gene, voxel]
            row[columns[voxel, 2]] += values[gene, voxel]
            after = min(voxel + 1, len(columns) - 1)
            if after == voxel or columns[after, 1] != columns[voxel, 1] or columns[after, 0] != columns[voxel, 0]:
                row[columns[voxel, 0]] += run
                row[columns[voxel, 1]] += run
                run = 0.0
