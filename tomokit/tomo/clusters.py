"""Genes grouped by their patterns."""

import logging
import warnings

import numpy as np
import polars as pl

from tomokit.runtime.arrays import F64, I32, I64, F32x2, F64x2
from tomokit.runtime.kernels import kernel
from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_map, serial_blas
from tomokit.tomo.spots import Located, chosen_genes, positions_of, standardise
from tomokit.tomo.values import Sections, require

log = logging.getLogger(__name__)

SKETCH = 1024
EFFORT = 2_000_000  # genes x clusters x starts


@serial_blas()
def cluster_genes(tissue: Located | Sections, *, clusters: int = 100, seed: int = 0) -> pl.DataFrame:
    """`gene cluster` by k-means on z-scored patterns; clusters count from 1, the largest first.

    Sections give each gene its three profiles, end to end. Constant genes have no pattern and are left out.
    """
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    patterns = _profiles(tissue) if isinstance(tissue, Sections) else _sketch(tissue, seed)
    varied = np.flatnonzero(patterns.any(1))
    require(
        len(varied) >= clusters, f"only {len(varied):,} genes vary, too few for {clusters:,} clusters; lower --clusters"
    )
    patterns = patterns[varied]
    states = np.random.SeedSequence(seed).generate_state(np.clip(EFFORT // (len(varied) * clusters), 2, 10)).tolist()

    def fit(state: int) -> KMeans:
        with threadpool_limits(1, "openmp"):  # its threads add up in the order in which they finish
            return KMeans(clusters, n_init=1, random_state=state).fit(patterns)

    with warnings.catch_warnings(action="ignore"):
        labels = min(parallel_map(fit, states), key=lambda model: model.inertia_).labels_
    sizes = np.bincount(labels)
    rank = np.argsort(np.argsort(-sizes, kind="stable")) + 1
    log.info(
        f"{len(varied):,} genes in {np.count_nonzero(sizes)} clusters; {len(tissue.genes) - len(varied):,} constant"
    )
    return pl.DataFrame({"gene": [tissue.genes[gene] for gene in varied.tolist()], "cluster": rank[labels]})


def _profiles(sections: Sections) -> F32x2:
    """Expression per voxel of each section, as raw sums would give every gene the outline of the tissue."""
    parts = zip(sections.tables, sections.areas, sections.observed, strict=True)
    return standardise(np.hstack([table[:, seen] / area[seen] for table, area, seen in parts])).astype(np.float32)


def _sketch(located: Located, seed: int) -> F32x2:
    """Add the voxels, with random signs, into SKETCH sums. This keeps distances to about 2%, and exactly if it has
    a sum for each voxel."""
    rng, places = np.random.default_rng(seed), len(positions_of(located))
    bucket, sign = (rng.permutation(places) % SKETCH).astype(np.int32), rng.choice([-1.0, 1.0], places)
    with progress("sketching patterns", len(located.genes)) as advance:

        def sketch(genes: I64) -> F32x2:
            sums = np.zeros((len(genes), min(SKETCH, places)))
            _add_signed(np.ascontiguousarray(standardise(located.expand(genes))), bucket, sign, sums)
            advance(len(genes))
            return sums.astype(np.float32)

        return np.vstack(parallel_map(sketch, located.block_indices(chosen_genes(located, None))))


@kernel
def _add_signed(values: F64x2, bucket: I32, sign: F64, sums: F64x2) -> None:
    for gene in range(len(values)):
        for place in range(len(bucket)):
            sums[gene, np.uint32(bucket[place])] += sign[place] * values[gene, place]
