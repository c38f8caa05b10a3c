"""Three ways to a first layout, and the descent from each to a rough optimum.

Scaled paths suit solid shapes. Growth suits thin arms, which scaling mirrors by chance. Annealing suits graphs with few
crosslinks that are too sparse or tangled for a sketch, such as cell surfaces and chromosomes.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from tomokit.graph.embedding.clusters import find_clusters
from tomokit.graph.embedding.component import Component
from tomokit.graph.embedding.diffusion import WIDTH, trusted_vectors, vector_squares
from tomokit.graph.embedding.evidence import Evidence
from tomokit.graph.embedding.growth import grow
from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.relax import Relaxed, relax, rough_model, rough_precision
from tomokit.graph.embedding.sites import find_sites
from tomokit.graph.embedding.sketch import Sketch, sketch_clusters
from tomokit.graph.embedding.tighten import anneal
from tomokit.runtime.arrays import F32x2, F64x2

MANY_CLUSTERS = 300


@dataclass(frozen=True)
class Starts:
    part: Component
    sketch: Sketch
    vectors: F32x2
    dims: int
    rng: np.random.Generator

    @classmethod
    def prepare(cls, part: Component, evidence: Evidence, dims: int, rng: np.random.Generator) -> "Starts":
        trusted, vectors = trusted_vectors(evidence.rest, evidence.vectors, evidence.held, rng)
        sketch = sketch_clusters(part.links, find_clusters(trusted, vectors))
        del trusted
        # With each cluster's nodes side by side in memory, every later pass runs from the cache.
        side = np.arange(part.links.nodes) >= (part.links.side_a or 0)
        order = np.lexsort((sketch.labels, sketch.distances_from(0)[sketch.labels], side)).astype(np.int32)
        return cls(part.reordered(order), replace(sketch, labels=sketch.labels[order]), vectors[order], dims, rng)

    def sharpened(self, positions: F64x2) -> "Starts":
        """Even a twisted layout makes tighter clusters; the vectors keep apart the layers of a fold."""
        links = self.part.links
        usual = np.median(vector_squares(self.vectors, links.first, links.second))
        mixed = self.vectors * np.float32(np.sqrt(0.1 / (usual + 1e-9)))
        mixed[:, : self.dims] = positions
        return replace(self, sketch=sketch_clusters(links, find_clusters(links, mixed)))

    @cached_property
    def centres(self) -> F64x2:
        return self.sketch.scaled_paths(self.dims)

    def scaled(self) -> Relaxed:
        return settle(self.part.links, self._around(self.centres))

    def grown(self) -> Relaxed:
        return settle(self.part.links, grow(self.part.links, self.sketch, self.dims, self.rng))

    def annealed(self) -> Relaxed:
        """A large graph would take too many steps to untangle, so its clusters go first."""
        positions = self.vectors @ self.rng.normal(size=(WIDTH, self.dims))
        positions /= positions.std() + 1e-9
        if self.sketch.counts.shape[0] >= MANY_CLUSTERS:
            pooled = sp.triu(self.sketch.counts, 1)
            first, second = np.array(pooled.coords, np.int32)
            coarse = Links.of(pooled.shape[0], None, first, second, np.sqrt(pooled.data))
            members = np.unique(self.sketch.labels, return_index=True)[1]
            positions = self._around(settle(coarse, anneal(coarse, positions[members])).model.positions)
        return settle(self.part.links, anneal(self.part.links, positions))

    def _around(self, centres: F64x2) -> F64x2:
        return centres[self.sketch.labels] + self.rng.normal(0, 0.1, (self.part.links.nodes, self.dims))


def settle(links: Links, positions: F64x2) -> Relaxed:
    """Descend; move the nodes that sit by a few false partners to their real ones, which descent cannot; descend."""
    precision = rough_precision(links)
    fit = relax(links, rough_model(links, positions), precision, tolerance=1e-3, max_steps=12)
    sites = find_sites(links, np.arange(links.nodes, dtype=np.int32), links, fit, -np.inf)
    model = replace(fit.model, positions=sites.places[:, 0, : positions.shape[1]].copy())
    return relax(links, model, precision, tolerance=3e-4, max_steps=40)
