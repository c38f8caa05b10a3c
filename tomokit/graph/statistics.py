"""What can be said of a graph without a truth: its size, whether it is spatial, and in how many dimensions."""

from dataclasses import replace

import numpy as np

from tomokit.graph.embedding.component import Component
from tomokit.graph.embedding.diffusion import Pairs
from tomokit.graph.embedding.evidence import SIGNIFICANT, Evidence, weigh_evidence
from tomokit.graph.embedding.mle import Fit, refine
from tomokit.graph.embedding.model import edge_squares
from tomokit.graph.embedding.search import search
from tomokit.graph.embedding.sites import expect_sites
from tomokit.graph.embedding.uncertainty import position_variances
from tomokit.graph.structure import component_labels
from tomokit.graph.values import Graph
from tomokit.runtime.arrays import F64
from tomokit.runtime.threads import serial_blas

Statistics = dict[str, bool | int | float]
DEEP_ERROR = 0.5  # spreads


@serial_blas()
def graph_statistics(graph: Graph, *, layouts: bool = True, seed: int = 0) -> Statistics:
    """The rows of graph-stats. Without `layouts`, those that need the graph laid out are skipped."""
    part = Component.largest(graph)
    rows = _sizes(graph, part)
    if not len(part.edge):
        return rows | {"spatial": False, "deep_enough": False}
    if layouts:
        expect_sites()
    evidence = weigh_evidence(part.links, np.random.default_rng(seed))
    rows |= {"held_out_auc": float(evidence.auc), "held_out_z": float(evidence.z), "spatial": bool(evidence.spatial)}
    if not evidence.spatial:
        return rows | {"deep_enough": False}
    return rows | _from_layouts(graph, part, evidence, np.random.default_rng(seed)) if layouts else rows


def _sizes(graph: Graph, part: Component) -> Statistics:
    rows: Statistics = {"nodes": graph.nodes}
    if graph.side_a is not None:
        rows |= {"nodes_a": graph.side_a, "nodes_b": graph.nodes - graph.side_a}
    total = float(graph.count.sum())
    rows |= {"edges": graph.edges, "total_count": int(total) if graph.has_whole_counts else total}
    if graph.edges:
        label = component_labels(graph.first, graph.second, graph.nodes)
        rows |= {
            "components": int(np.count_nonzero(label == np.arange(graph.nodes))),
            "largest_component_share": part.links.nodes / graph.nodes,
            "mean_degree": float(graph.degrees.mean()),
            "median_degree": float(np.median(graph.degrees)),
            "max_degree": int(graph.degrees.max()),
            "leaf_share": float(np.mean(graph.degrees == 1)),
        }
    return rows


def _from_layouts(graph: Graph, whole: Component, evidence: Evidence, rng: np.random.Generator) -> Statistics:
    """Lay out the graph less its held-out edges in 2D and 3D, and take 3D only if it predicts them better."""
    count = graph.count.copy()
    count[whole.edge] *= evidence.rest.weight / whole.count
    rest = Component.largest(replace(graph, count=count))
    inside = np.isin(whole.node, rest.node)
    held = Pairs(
        *(whole.node[ends[inside[evidence.held.first] & inside[evidence.held.second]]] for ends in evidence.held)
    )
    random, again = held.shuffled(rng), weigh_evidence(rest.links, rng)
    # A twist costs few held-out edges, so the search for one is skipped.
    fits = {dims: refine(search(rest, again, dims, rng), rng, untwist=False) for dims in (2, 3)}
    surprise = {dims: _bits(fit, graph.nodes, held, random) for dims, fit in fits.items()}
    gain = surprise[3] - surprise[2]
    dims = 3 if gain.sum() > SIGNIFICANT * np.sqrt(gain @ gain) else 2
    best = fits[dims]
    error = float(np.sqrt(np.median(position_variances(best.links, best.relaxed))))
    return {
        "bits_2d": float(surprise[2].sum() / max(len(gain), 1)),
        "bits_3d": float(surprise[3].sum() / max(len(gain), 1)),
        "dimensions": dims,
        "crosslink_share": float(best.relaxed.evaluation.stray),
        "fused_share": float(np.count_nonzero(np.bincount(best.node) > 1) / rest.links.nodes),
        "counts_per_reaction": float(best.count.sum() / best.links.weight.sum()),
        "radius": float(np.sqrt(best.relaxed.model.positions.var(0).sum())),
        "median_error": error,
        "deep_enough": error <= DEEP_ERROR,
    }


def _bits(fit: Fit, nodes: int, held: Pairs, random: Pairs) -> F64:
    """For each held-out edge, -log2 of the share of random pairs that are shorter. A fused node has its last site."""
    positions = np.zeros((nodes, fit.relaxed.model.positions.shape[1]))
    positions[fit.node] = fit.relaxed.model.positions
    shorter = np.searchsorted(np.sort(edge_squares(positions, *random)), edge_squares(positions, *held))
    return -np.log2((shorter + 1) / (len(random.first) + 1))
