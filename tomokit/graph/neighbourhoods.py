"""Kernels that link a node's neighbours through their other common partners, and cut them in two.

Each writes the score of the nodes that have one, and 0 or 1 in `half` at the slots of their neighbours.
"""

import numpy as np

from tomokit.graph.bisection import bisect
from tomokit.graph.structure import find_root
from tomokit.runtime.arrays import F32, F64, I32, I64, F64x2, I32x2
from tomokit.runtime.kernels import inline, simd_kernel

LEAST_NEIGHBOURS = 4
WRITTEN_OUT = 2048  # the most neighbours whose links are written out, unless the whole graph is dense


@inline
def _join(label: I32, one: int, other: int) -> bool:
    one, other = find_root(label, one), find_root(label, other)
    label[max(one, other)] = min(one, other)
    return one != other


@inline
def _two_components(label: I32, half: I32) -> float:
    """The components are the halves, unless one is a single neighbour, which has no link."""
    apart = 0
    for i in range(len(half)):
        half[i] = find_root(label, i) != 0
        apart += half[i]
    return 0.0 if 1 < apart < len(half) - 1 else np.nan


@inline
def _find(values: I32, low: int, high: int, wanted: int) -> int:
    """Where `wanted` is among the ascending `values[low:high]`, or -1."""
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if values[middle] <= wanted else (low, middle)
    return low if values[low] == wanted else -1


@inline
def _list_partners(
    start: I64, neighbour: I32, weight: F64, node: int, slots: I32, group_of: I32, lists: I32x2, found: F64, label: I32
) -> tuple[int, int, int]:
    """List the entries (partner's group, neighbour, weight), and count the groups, entries and components."""
    partner, owner, group, member = lists[0], lists[1], lists[2], lists[3]
    groups = entries = 0
    components = len(slots)
    for i in range(len(slots)):
        label[i] = i
        x = neighbour[start[node] + slots[i]]
        # Only shared partners matter, so those of a hub, which comes last, are looked up instead of listed.
        look_up = i == len(slots) - 1 and start[x + 1] - start[x] > 16 * groups
        for step in range(groups if look_up else start[x + 1] - start[x]):
            slot = _find(neighbour, start[x], start[x + 1], partner[step]) if look_up else start[x] + step
            if slot < 0 or neighbour[np.uint64(slot)] == node:
                continue
            other = np.uint32(neighbour[np.uint64(slot)])
            if group_of[other] < 0:
                group_of[other], partner[groups], owner[groups] = groups, other, i
                groups += 1
            elif label[owner[group_of[other]]] != label[i]:
                components -= _join(label, i, owner[group_of[other]])
            at = np.uint64(entries)
            group[at], member[at], found[at] = group_of[other], i, weight[np.uint64(slot)]
            entries += 1
    for listed in range(groups):
        group_of[partner[listed]] = -1
    return groups, entries, components


@inline
def _sort_into_groups(groups: int, entries: int, lists: I32x2, weights: F64x2, group_start: I64) -> tuple[int, int]:
    """Bring together the entries of each partner that neighbours share; count those partners and their pairs."""
    free, group, member, grouped = lists[0], lists[2], lists[3], lists[4]
    free[:groups] = 0
    for entry in range(entries):
        free[np.uint32(group[entry])] += 1
    shared = pairs = group_start[0] = 0
    for at in range(groups):
        size, free[at] = int(free[at]), -1
        if size > 1:
            free[at], group_start[shared + 1] = group_start[shared], group_start[shared] + size
            shared += 1
            pairs += size * (size - 1) // 2
    for entry in range(entries):
        to = free[np.uint32(group[entry])]
        if to >= 0:
            grouped[to], weights[1, to] = member[entry], weights[0, entry]
            free[np.uint32(group[entry])] = to + 1
    return shared, pairs


@simd_kernel
def score_sparse(
    start: I64, neighbour: I32, weight: F64, low: int, high: int, score: F64, half: I32,
    group_of: I32, lists: I32x2, weights: F64x2, group_start: I64, triangle: F64, marks: I32x2,
    rows: F64x2, small: F64x2,
) -> None:  # fmt: skip
    """`group_of` is -1 before and after."""
    for node in range(low, high):
        k = start[node + 1] - start[node]
        slots, label, side = marks[0, :k], marks[1, :k], marks[2, :k]
        hub, most, fewest = 0, 0, 2
        for i in range(k):
            x = neighbour[start[node] + i]
            slots[i], fewest = i, min(fewest, start[x + 1] - start[x])
            if start[x + 1] - start[x] > most:
                hub, most = i, start[x + 1] - start[x]
        if k < LEAST_NEIGHBOURS or fewest < 2:
            continue
        slots[hub], slots[k - 1] = k - 1, hub
        groups, entries, components = _list_partners(
            start, neighbour, weight, node, slots, group_of, lists, weights[0], label
        )
        if components > 2:
            continue
        if components == 2:
            score[node] = _two_components(label, side)
        else:
            shared, pairs = _sort_into_groups(groups, entries, lists, weights, group_start)
            member, along = lists[4], weights[1]
            if k <= WRITTEN_OUT and pairs + 3 * k * k < 50 * group_start[shared]:  # cheaper over some twenty products
                triangle[: k * (k - 1) // 2] = 0
                for group in range(shared):
                    for entry in range(group_start[group] + 1, group_start[group + 1]):
                        row, own = np.uint64(member[entry] * (member[entry] - 1) // 2), along[entry]
                        for earlier in range(np.uint64(group_start[group]), np.uint64(entry)):
                            triangle[row + np.uint32(member[earlier])] += own * along[earlier]
                shared = 0
            score[node] = bisect(triangle, group_start[: shared + 1], member, along, side, rows, small)
        for i in range(k):
            half[start[node] + slots[i]] = side[i]


@simd_kernel
def score_dense(
    start: I64, neighbour: I32, weight: F64, low: int, high: int, score: F64, half: I32,
    gram: F64x2, triangle: F32, label: I32, rows: F64x2, small: F64x2,
) -> None:  # fmt: skip
    """`gram` holds the links through all partners, the node among them.

    The node's share is subtracted exactly. What is left goes into single precision, which halves the traffic to memory.
    """
    for node in range(low, high):
        members, along = neighbour[start[node] : start[node + 1]], weight[start[node] : start[node + 1]]
        side, k = half[start[node] : start[node + 1]], len(members)
        if k < LEAST_NEIGHBOURS:
            continue
        for i in range(k):
            label[i] = i
            row, own, links = np.uint64(i * (i - 1) // 2), along[i], gram[members[i]]
            for j in range(np.uint64(i)):
                triangle[row + j] = links[np.uint32(members[j])] - own * along[j]
        components = k
        for back in range(k):
            i = k - 1 - back
            for j in range(i if components > 1 else 0):
                if triangle[i * (i - 1) // 2 + j] > 0 and label[i] != label[j]:
                    components -= _join(label, i, j)
        if components == 2:
            score[node] = _two_components(label, side)
        elif components == 1:
            score[node] = bisect(triangle, start[:0], members, along, side, rows, small)
