"""Groups nodes into clusters under a spread wide. Their pooled counts are deep however sparse the graph is."""

import numpy as np
import scipy.sparse as sp

from tomokit.graph.embedding.diffusion import usual_squares, vector_square
from tomokit.graph.embedding.links import Links
from tomokit.runtime.arrays import F32, F64, I32, I64, U8, F32x2
from tomokit.runtime.kernels import simd_kernel

RADIUS = 0.7  # typical edge lengths
MOST_VISITS = 5  # per node, which keeps the cover linear in the edges on any graph
LEAST_COUNTS = 60.0
LEAST_NODES = 3
UNASSIGNED = -1


def find_clusters(links: Links, vectors: F32x2) -> I32:
    """A label for each node, numbered from 0."""
    usual = usual_squares(links, vectors)
    labels, stamp = np.full((2, links.nodes), UNASSIGNED, np.int32)
    order = np.argsort(-links.totals, kind="stable")
    nearest, visits = np.full(links.nodes, np.inf, np.float32), np.zeros(links.nodes, np.uint8)
    queue = np.empty(links.nodes, np.int32)
    _cover(order, links.start, links.neighbour, vectors, usual, RADIUS**2, labels, nearest, visits, stamp, queue)
    for turn in range(100):
        known = np.flatnonzero(labels != UNASSIGNED)
        mass, size = np.bincount(labels[known], links.totals[known]), np.bincount(labels[known])
        # What lies far from every sound cluster is a noisy node or two, not a place.
        kept = (mass >= min(LEAST_COUNTS, mass.max() / 4)) & (size >= min(LEAST_NODES, size.max()))
        kept[mass.argmax()] = True
        if turn >= 3 and (len(known) == links.nodes or turn == 99):
            break
        members = sp.csr_array(
            (links.totals[known].astype(np.float32), (labels[known], known)), (len(mass), links.nodes)
        )
        centres = (members @ vectors)[kept] / mass[kept, None].astype(np.float32)
        before = np.append(np.where(kept, np.cumsum(kept) - 1, UNASSIGNED), UNASSIGNED).astype(np.int32)[labels]
        labels = _reassigned(links, vectors, centres, before)
        if turn >= 3 and np.array_equal(labels == UNASSIGNED, before == UNASSIGNED):
            break
    return np.unique(np.maximum(labels, 0), return_inverse=True)[1].astype(np.int32)


def _reassigned(links: Links, vectors: F32x2, centres: F32x2, before: I32) -> I32:
    after = np.empty_like(before)

    def block(begin: int, end: int) -> None:
        stamp = np.full(len(centres), -1, np.int32)
        _reassign(begin, end, links.start, links.neighbour, vectors, centres, before, after, stamp)

    links.each_block(block)
    return after


@simd_kernel
def _cover(
    order: I64,
    start: I64,
    neighbour: I32,
    vectors: F32x2,
    usual: F64,
    radius_square: float,
    labels: I32,
    nearest: F32,
    visits: U8,
    stamp: I32,
    queue: I32,
) -> None:
    """Each node not yet near a centre becomes one, and floods a ball wide enough to be connected."""
    cluster = 0
    for centre in order:
        if nearest[centre] < radius_square * usual[centre]:
            continue
        labels[centre], nearest[centre], stamp[centre], queue[0] = cluster, 0, cluster, centre
        head, tail = 0, 1
        while head < tail:
            node = queue[head]
            head += 1
            for slot in range(start[node], start[node + 1]):
                other = neighbour[slot]
                if stamp[other] != cluster:
                    stamp[other] = cluster
                    square = vector_square(vectors, centre, vectors, other)
                    nearer = square < nearest[other]
                    if nearer:
                        labels[other], nearest[other] = cluster, square
                    if square < usual[centre] and visits[other] < MOST_VISITS * (1 + nearer):
                        visits[other] += 1
                        queue[tail] = other
                        tail += 1
        cluster += 1


@simd_kernel
def _reassign(
    begin: int,
    end: int,
    start: I64,
    neighbour: I32,
    vectors: F32x2,
    centres: F32x2,
    before: I32,
    after: I32,
    stamp: I32,
) -> None:
    """A step of k-means in which a node chooses among its own and its neighbours' clusters."""
    for node in range(begin, end):
        best, least = UNASSIGNED, np.float32(np.inf)
        for slot in range(start[node], start[node + 1] + 1):
            label = before[neighbour[slot] if slot < start[node + 1] else node]
            if label != UNASSIGNED and stamp[label] != node:
                stamp[label] = node
                square = vector_square(vectors, node, centres, label)
                if square < least:
                    best, least = label, square
        after[node] = best
