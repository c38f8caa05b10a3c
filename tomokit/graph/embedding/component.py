"""The part of a graph that can be laid out, and the way back from it to the graph's own numbering."""

from dataclasses import dataclass

import numpy as np

from tomokit.graph.embedding.links import Links
from tomokit.graph.structure import component_labels
from tomokit.graph.values import Graph
from tomokit.runtime.arrays import F64, I32, Flags

LEAST_CAP = 20.0


@dataclass(frozen=True)
class Component:
    """Links between sites. Each node is one site, or several once it is found to be fused."""

    links: Links
    node: I32  # each site's number in the graph
    edge: I32  # each link's
    count: F64  # each link's; its weight is lower if pairs repeat more often than chance allows

    @classmethod
    def largest(cls, graph: Graph) -> "Component":
        usable = _usable(graph)
        label = component_labels(graph.first[usable], graph.second[usable], graph.nodes)
        return cls._of(graph, label == np.bincount(label, minlength=1).argmax())

    @classmethod
    def linked(cls, graph: Graph) -> "Component":
        """All components, for positions that are known."""
        return cls._of(graph, graph.with_edges(_usable(graph)).degrees > 0)

    @classmethod
    def _of(cls, graph: Graph, inside: Flags) -> "Component":
        usable = _usable(graph)
        node, edge = (np.flatnonzero(flags).astype(np.int32) for flags in (inside, usable & inside[graph.first]))
        number = np.cumsum(inside, dtype=np.int32) - np.int32(1)
        side_a = None if graph.side_a is None else int(inside[: graph.side_a].sum())
        count = graph.count[edge]
        if len(count) and not graph.has_whole_counts:  # weights have no unit: take the weak ones as single counts
            count /= np.quantile(count, 0.1)
        if len(count):  # one amplification jackpot would outweigh the whole graph
            count = np.minimum(count, max(LEAST_CAP, 4 * np.quantile(count, 0.995, method="lower")))
        links = Links.of(len(node), side_a, number[graph.first[edge]], number[graph.second[edge]], count)
        return cls(links, node, edge, count)

    def reordered(self, sites: I32) -> "Component":
        links, edge = self.links.among(sites)
        count = links.weight if self.count is self.links.weight else self.count[edge]
        return Component(links, self.node[sites], self.edge[edge], count)

    def edge_sites(self, graph: Graph) -> tuple[I32, I32]:
        """For each link, the sites at its edge's first and second ends."""
        first, second = self.links.first, self.links.second
        turned = self.node[first] != graph.first[self.edge]
        return np.where(turned, second, first), np.where(turned, first, second)


def _usable(graph: Graph) -> Flags:
    """Edges from a node to itself and edges of count 0 say nothing of position, and join nothing."""
    return (graph.count > 0) & (graph.first != graph.second)
