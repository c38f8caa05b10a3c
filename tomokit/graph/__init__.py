"""Proximity graphs: simulate, clean, embed and score.

A `Graph` comes from `tomokit.io.read_edges`, a polars frame or a SciPy matrix, and a `Layout` holds its positions as a
NumPy array. Functions return new values, raise `tomokit.errors.DataError` on unfit input, and report to the logger
`tomokit`.

>>> made = simulate_graph("ring", nodes=1000, spurious=0.1)
>>> paths = count_indirect_paths(made.graph).to_numpy()
>>> clean = prune_graph(made.graph.with_edges(paths >= 2))
>>> 0 < score_cleaning(clean, made.errors).metrics["crosslink_tpr"] <= 1
True
>>> graph_to_frame(clean).columns
['node_a', 'node_b', 'count']
"""

from typing import TYPE_CHECKING

from tomokit.runtime.exports import lazy_exports

if TYPE_CHECKING:
    from tomokit.graph.convert import (
        graph_from_frame,
        graph_from_matrix,
        graph_to_frame,
        graph_to_matrix,
        layout_from_frame,
        layout_to_frame,
    )
    from tomokit.graph.crosslinks import score_edges
    from tomokit.graph.fusions import split_fused
    from tomokit.graph.layouts import embed
    from tomokit.graph.ncut import split_by_cut
    from tomokit.graph.paths import count_indirect_paths
    from tomokit.graph.scores import GraphScores, score_cleaning, score_layout
    from tomokit.graph.shapes import SHAPES, image_shape, points_shape
    from tomokit.graph.simulation import Simulation, simulate_graph
    from tomokit.graph.splitting import Split
    from tomokit.graph.statistics import graph_statistics
    from tomokit.graph.structure import largest_component, prune_graph
    from tomokit.graph.values import Graph, Layout
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "SHAPES",
    "Graph",
    "GraphScores",
    "Layout",
    "Simulation",
    "Split",
    "count_indirect_paths",
    "embed",
    "graph_from_frame",
    "graph_from_matrix",
    "graph_statistics",
    "graph_to_frame",
    "graph_to_matrix",
    "image_shape",
    "largest_component",
    "layout_from_frame",
    "layout_to_frame",
    "points_shape",
    "prune_graph",
    "score_cleaning",
    "score_edges",
    "score_layout",
    "simulate_graph",
    "split_by_cut",
    "split_fused",
]
