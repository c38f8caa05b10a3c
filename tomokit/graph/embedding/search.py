"""Finds the basin of the best layout: tries starts of two kinds until two agree."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from tomokit.graph.embedding.clusters import find_clusters
from tomokit.graph.embedding.component import Component
from tomokit.graph.embedding.diffusion import WIDTH, trusted_vectors, vector_squares
from tomokit.graph.embedding.evidence import Evidence, weigh_evidence
from tomokit.graph.embedding.growth import grow
from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.model import Model
from tomokit.graph.embedding.relax import Relaxed, relax, rough_model, rough_precision
from tomokit.graph.embedding.settings import independent_counts
from tomokit.graph.embedding.sites import find_sites
from tomokit.graph.embedding.sketch import Sketch, sketch_clusters
from tomokit.graph.embedding.tighten import anneal
from tomokit.runtime.arrays import F32x2, F64x2

MOST_TURNS = 6
HOPELESS = 0.08  # nats a count by which a kind of start must trail to be given up
BUDGET = 700_000  # edges and their equivalent in nodes, summed over the turns
MANY_CLUSTERS = 300
AGREEMENT = 0.01  # Procrustes disparity
REWEIGHTED = 0.75  # if no more of the counts than this are separate reactions, the search starts again


def search(part: Component, evidence: Evidence, dims: int, rng: np.random.Generator) -> tuple[Component, Relaxed]:
    """The component, reordered and reweighted, and a rough optimum.

    Scaled paths suit solid shapes. Growth suits thin arms, which scaling mirrors by chance. Annealing suits graphs
    with few crosslinks that are too sparse or tangled for a sketch, such as cell surfaces and chromosomes.
    """
    part, sketch, vectors, first, solid = _first_fit(part, evidence, dims, rng)
    weight = independent_counts(part.links, part.count, first)
    if weight.sum() < REWEIGHTED * part.count.sum():
        part = replace(part, links=part.links.with_weight(weight))
        part, sketch, vectors, first, solid = _first_fit(part, weigh_evidence(part.links, rng), dims, rng)
    links, fits = part.links, [first]
    turns, hopeless = BUDGET // (len(links.weight) + 2**dims * links.nodes), HOPELESS * links.weight.sum()
    annealed, grown = np.inf, first.loss  # the best losses of each kind
    for turn in range(min(max(turns, not solid), MOST_TURNS)):
        if not turn or annealed < grown + hopeless / 4:
            fits.append(_settle(links, _annealed(links, sketch, vectors, dims, rng)))
            annealed = min(annealed, fits[-1].loss)
        if solid and first.loss < annealed:
            break
        if not turn or grown < annealed + hopeless:
            if turn:
                sketch = _resketch(links, fits[0].model.positions, vectors)
            fits.append(_settle(links, grow(links, sketch, dims, rng)))
            grown = min(grown, fits[-1].loss)
        fits = sorted(fits, key=lambda fit: fit.loss)[:2]
        if _disparity(fits[0], fits[1], links) < AGREEMENT:
            break
    return part, fits[0]


def _first_fit(
    part: Component, evidence: Evidence, dims: int, rng: np.random.Generator
) -> tuple[Component, Sketch, F32x2, Relaxed, bool]:
    part, sketch, vectors = _sketched(part, evidence, rng)
    centres = sketch.scaled_paths(dims)
    fit = _settle(part.links, centres[sketch.labels] + rng.normal(0, 0.1, (part.links.nodes, dims)))
    return part, sketch, vectors, fit, sketch.is_solid(centres)


def _sketched(part: Component, evidence: Evidence, rng: np.random.Generator) -> tuple[Component, Sketch, F32x2]:
    trusted, vectors = trusted_vectors(evidence.rest, evidence.vectors, evidence.held, rng)
    sketch = sketch_clusters(part.links, find_clusters(trusted, vectors))
    del trusted
    # With each cluster's nodes side by side in memory, every later pass runs from the cache.
    side = np.arange(part.links.nodes) >= (part.links.side_a or 0)
    order = np.lexsort((sketch.labels, sketch.distances_from(0)[sketch.labels], side)).astype(np.int32)
    return part.reordered(order), replace(sketch, labels=sketch.labels[order]), vectors[order]


def _annealed(links: Links, sketch: Sketch, vectors: F32x2, dims: int, rng: np.random.Generator) -> F64x2:
    """A large graph would take too many steps to untangle, so its clusters go first."""
    positions = vectors @ rng.normal(size=(WIDTH, dims))
    positions /= positions.std() + 1e-9
    if sketch.counts.shape[0] >= MANY_CLUSTERS:
        pooled = sp.triu(sketch.counts, 1)
        coarse = Links.of(pooled.shape[0], None, *np.array(pooled.coords, np.int32), np.sqrt(pooled.data))
        members = np.unique(sketch.labels, return_index=True)[1]
        centres = _settle(coarse, anneal(coarse, positions[members])).model.positions
        positions = centres[sketch.labels] + rng.normal(0, 0.1, positions.shape)
    return anneal(links, positions)


def _settle(links: Links, positions: F64x2) -> Relaxed:
    model, precision = rough_model(links, positions), rough_precision(links)
    model = _relocated(links, relax(links, model, precision, tolerance=1e-3, max_steps=12))
    return relax(links, model, precision, tolerance=3e-4, max_steps=40)


def _relocated(links: Links, fit: Relaxed) -> Model:
    """Move the nodes that sit by a few false partners to where their real ones are; descent cannot."""
    sites = find_sites(links, np.arange(links.nodes, dtype=np.int32), links, fit, -np.inf)
    return replace(fit.model, positions=sites.places[:, 0, : fit.model.positions.shape[1]].copy())


def _resketch(links: Links, positions: F64x2, vectors: F32x2) -> Sketch:
    """Even a twisted layout makes tighter clusters; the vectors keep apart the layers of a fold."""
    mixed = vectors * np.float32(np.sqrt(0.1 / (np.median(vector_squares(vectors, links.first, links.second)) + 1e-9)))
    mixed[:, : positions.shape[1]] = positions
    return sketch_clusters(links, find_clusters(links, mixed))


def _disparity(one: Relaxed, other: Relaxed, links: Links) -> float:
    """Over the nine tenths of the nodes that agree best, since a fused node may sit at either of its places."""
    chosen = np.arange(links.nodes)
    for _ in range(2):
        a, b = (fit.model.positions[chosen] - fit.model.positions[chosen].mean(0) for fit in (one, other))
        left, _, right = np.linalg.svd(a.T @ b)
        misfit = np.square(a @ left @ right - b).sum(1)
        chosen = chosen[misfit <= np.quantile(misfit, 0.95)]
    return float(misfit.sum() / (np.square(b).sum() + 1e-300))
