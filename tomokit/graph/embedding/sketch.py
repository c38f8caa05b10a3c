"""The graph of clusters: which are adjacent and how far apart, with crosslinks and fusions left out."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph

from tomokit.graph.embedding.links import Links
from tomokit.runtime.arrays import F32, F64, I32, I64, F64x2, Flags
from tomokit.runtime.kernels import kernel

LEAST_LIKENESS = 0.12
BRIDGE = 2.6  # spreads; the length given to a link between parts that no likeness joins
PIVOTS = 60
FLAT = 0.12  # the variance across a neighbourhood, below which it has lost a dimension


@dataclass(frozen=True)
class Sketch:
    labels: I32  # each node's cluster
    near: sp.csr_array  # distances between adjacent clusters, in spreads; symmetric and connected
    counts: sp.csr_array  # between clusters

    @property
    def steps(self) -> sp.csr_array:
        """Flags each cluster and those adjacent to it."""
        return (self.near + sp.eye_array(self.near.shape[0])).astype(bool)

    def plausible(self, links: Links) -> Flags:
        """Flag the edges whose clusters are at most two steps apart."""
        two = self.steps @ self.steps
        two.sort_indices()
        found = np.empty(len(links.first), np.bool_)
        _look_up(
            two.indptr.astype(np.int64), two.indices.astype(np.int32), self.labels, links.first, links.second, found
        )
        return found

    def distances_from(self, cluster: int) -> F64:
        return csgraph.dijkstra(self.near, indices=cluster)

    def scaled_paths(self, dims: int) -> F64x2:
        """Positions of the clusters whose distances match the shortest paths, by landmark scaling."""
        size = self.near.shape[0]
        pivots, rows, nearest = [0], [], np.full(size, np.inf)
        for _ in range(min(PIVOTS, size)):
            rows.append(self.distances_from(pivots[-1]))
            nearest = np.minimum(nearest, rows[-1])
            pivots.append(int(nearest.argmax()))
        squares = np.square(rows)
        among = squares[:, pivots[:-1]]
        values, axes = np.linalg.eigh((among.mean(0) + among.mean(1)[:, None] - among - among.mean()) / 2)
        axes = (axes * (values > 1e-3) / np.sqrt(np.maximum(values, 1e-3)))[:, ::-1][:, :dims]
        return np.pad((among.mean(1) - squares.T) / 2 @ axes, [(0, 0), (0, dims - axes.shape[1])])

    def is_solid(self, centres: F64x2) -> bool:
        """Whether every neighbourhood spans all dimensions. Where one does not, its mirror image fits as well."""
        size, dims = centres.shape
        mean = self.steps.astype(float)
        mean = sp.diags_array(1 / mean.sum(1)) @ mean
        middle = mean @ centres
        moments = (mean @ (centres[:, :, None] * centres[:, None]).reshape(size, -1)).reshape(size, dims, dims)
        across = np.linalg.eigvalsh(moments - middle[:, :, None] * middle[:, None])[:, 0]
        return bool((mean @ across).min() > FLAT)


def sketch_clusters(links: Links, labels: I32) -> Sketch:
    """Adjacent clusters share their other partners too: at distance d, the cosine between them is exp(-d^2 / 2)."""
    raw, shared = _pooled(links, labels)
    likeness = _likeness(shared)
    for _ in range(2):
        likeness.data = np.minimum(1, likeness.data / LEAST_LIKENESS - 1)
        likeness = _likeness(sp.csr_array(shared.multiply(likeness)))
    near = sp.csr_array(sp.triu(likeness, 1))
    near.data = np.sqrt(np.maximum(-2 * np.log(near.data), 1e-4))
    if csgraph.connected_components(near, directed=False)[0] > 1:
        weak = _scaled(sp.csr_array(sp.triu(raw + 10 * shared, 1)), (raw.sum(1) + 1e-300) ** -0.5)
        weak.data = BRIDGE + 0.01 * np.sqrt(-np.log(weak.data / weak.data.max()))
        near = near.maximum(csgraph.minimum_spanning_tree(near + weak - weak.multiply(near > 0)))
    return Sketch(labels, near.maximum(near.T), raw)


def _pooled(links: Links, labels: I32) -> tuple[sp.csr_array, sp.csr_array]:
    """The counts between clusters, and the part of them that is not the work of one node, which may be fused."""
    size = labels.max() + 1
    members = np.argsort(labels, kind="stable")
    bounds = np.append(0, np.cumsum(np.bincount(labels)))
    room = min(len(links.neighbour), int(size) ** 2)
    start, column, sums = np.zeros(size + 1, np.int64), np.empty(room, np.int32), np.empty((2, room))
    _pool(*links.lists, labels, members, bounds, np.zeros(size), np.full(size, -1), start, column, sums)
    total, squares = sums[:, : start[-1]]
    raw, shared = (
        sp.csr_array((values, column[: start[-1]], start), (size, size), copy=True)
        for values in (total, np.sqrt(np.maximum(total**2 - squares, 0)))
    )
    return raw, shared.minimum(shared.T)


def _scaled(matrix: sp.csr_array, factors: F64) -> sp.csr_array:
    """Rows and columns multiplied by `factors`."""
    values = matrix.data * np.repeat(factors, np.diff(matrix.indptr)) * factors[matrix.indices]
    return sp.csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)


def _likeness(counts: sp.csr_array) -> sp.csr_array:
    rows = _scaled(counts, (counts.sum(1) + 1e-100) ** -0.5)
    rows.data[rows.data < 0.03 * np.repeat(rows.max(1).toarray(), np.diff(rows.indptr))] = 0
    rows.eliminate_zeros()
    likeness = rows @ rows.T
    likeness = _scaled(likeness, (likeness.diagonal() + 1e-100) ** -0.5)
    likeness.data[likeness.data < LEAST_LIKENESS] = 0
    likeness.eliminate_zeros()
    return likeness


@kernel
def _pool(
    start: I64,
    neighbour: I32,
    weight: F32,
    labels: I32,
    members: I64,
    bounds: I64,
    tally: F64,
    place: I64,
    row_start: I64,
    column: I32,
    sums: F64x2,
) -> None:
    """For each pair of clusters, the sum and the sum of squares of the first one's members' counts with the second."""
    size = 0
    for cluster in range(len(tally)):
        for node in members[bounds[cluster] : bounds[cluster + 1]]:
            for slot in range(start[node], start[node + 1]):
                tally[labels[neighbour[slot]]] += weight[slot]
            for slot in range(start[node], start[node + 1]):
                other = labels[neighbour[slot]]
                if tally[other]:
                    if place[other] < row_start[cluster]:
                        place[other], column[size], sums[0, size], sums[1, size] = size, other, 0, 0
                        size += 1
                    sums[0, place[other]] += tally[other]
                    sums[1, place[other]] += tally[other] ** 2
                    tally[other] = 0
        row_start[cluster + 1] = size


@kernel
def _look_up(start: I64, column: I32, labels: I32, first: I32, second: I32, found: Flags) -> None:
    for e in range(len(first)):
        low, high, wanted = start[labels[first[e]]], start[labels[first[e]] + 1], labels[second[e]]
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if column[middle] <= wanted else (low, middle)
        found[e] = column[low] == wanted
