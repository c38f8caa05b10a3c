"""Components and pruning."""

import logging

import numpy as np

from tomokit.errors import DataError
from tomokit.graph.values import Graph
from tomokit.runtime.arrays import F64, I32, I64, Flags
from tomokit.runtime.kernels import inline, kernel

log = logging.getLogger(__name__)


def component_labels(first: I32, second: I32, nodes: int) -> I32:
    """Label each node with the lowest-numbered node of its connected component."""
    label = np.arange(nodes, dtype=np.int32)
    _join_components(first, second, label)
    return label


def in_largest_component(graph: Graph) -> Flags:
    """Flag the nodes of the component with most nodes; of equals, the one with the lowest-numbered node."""
    label = component_labels(graph.first, graph.second, graph.nodes)
    return label == np.bincount(label, minlength=1).argmax()


def largest_component(graph: Graph) -> Graph:
    """The connected component with most nodes."""
    return graph.with_nodes(in_largest_component(graph))


def prune_graph(graph: Graph, *, min_count: float = 2) -> Graph:
    """Repeatedly remove the nodes whose total count is below `min_count`, then keep the largest component."""
    if not min_count >= 0:
        raise DataError("the least count must be a number, and not negative")
    keep = np.ones(graph.nodes, np.bool_)
    if (graph.totals < min_count).any():
        _peel(*graph.adjacency, graph.count, min_count, graph.totals.copy(), keep, np.empty(graph.nodes, np.int32))
    core = graph.with_nodes(keep)
    pruned = largest_component(core)
    log.info(
        f"removed {graph.nodes - core.nodes:,} nodes with a count below {min_count:g} "
        f"and {core.nodes - pruned.nodes:,} outside the largest component; "
        f"kept {pruned.nodes:,} nodes and {pruned.edges:,} edges"
    )
    if graph.edges and not pruned.edges:
        log.warning("no edge is left; lower --min-count")
    return pruned


@inline
def find_root(label: I32, node: int) -> int:
    while label[node] != node:
        label[node] = label[label[node]]
        node = label[node]
    return node


@kernel
def _join_components(first: I32, second: I32, label: I32) -> None:
    for edge in range(len(first)):
        one, other = find_root(label, first[edge]), find_root(label, second[edge])
        label[max(one, other)] = min(one, other)
    for node in range(len(label)):
        label[node] = label[label[node]]


@kernel
def _peel(start: I64, neighbour: I32, edge: I32, count: F64, least: float, total: F64, keep: Flags, stack: I32) -> None:
    size = 0
    for node in range(len(total)):
        if total[node] < least:
            keep[node], stack[size] = False, node
            size += 1
    while size:
        size -= 1
        gone = stack[size]
        for slot in range(start[gone], start[gone + 1]):
            other = neighbour[slot]
            total[other] -= count[edge[slot]]
            if keep[other] and total[other] < least * (1 - 1e-12):  # fractional counts do not subtract exactly
                keep[other], stack[size] = False, other
                size += 1
