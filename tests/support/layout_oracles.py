"""The layout's likelihood written out pair by pair, and small graphs to try it on."""

import numpy as np
from scipy.spatial.distance import cdist

from tomokit.graph.embedding.component import Component
from tomokit.graph.simulation import simulate_graph
from tomokit.graph.values import match_nodes


def small_links(dims=2, bipartite=True, nodes=200, **options):
    """A graph's links, and its nodes' true positions in spreads."""
    options = {"spread": 10 if dims == 2 else 14, "amplitude": 2, "spurious": 0.1} | options
    made = simulate_graph(nodes=nodes, dims=dims, bipartite=bipartite, **options)
    part = Component.largest(made.graph)
    return part.links, true_positions(made, made.graph)[part.node] / options["spread"]


def true_positions(made, nodes):
    return made.truth.positions[match_nodes(nodes, made.truth, unsplit=True)]


def can_react(nodes, side_a):
    side = np.arange(nodes) < side_a if side_a is not None else np.arange(nodes)
    return side[:, None] != side


def count_matrix(links):
    counts = np.zeros((links.nodes, links.nodes))
    counts[links.first, links.second] = links.weight
    return counts + counts.T


def all_pairs_field(points, mass, side_a, width):
    terms = can_react(len(points), side_a) * mass * np.exp(-cdist(points, points, "sqeuclidean") / width**2)
    slopes = -2 / width**2 * np.einsum("ij,ijk->ik", terms, points[:, None] - points)
    return np.column_stack([terms.sum(1), slopes])


def poisson_loss(links, model):
    """Minus the log likelihood of every pair's count at the best amplitude, without the factorials."""
    squares, activity = cdist(model.positions, model.positions, "sqeuclidean"), np.exp(model.log_activity)
    background, halo, width = model.falloff
    rate = np.exp(-squares) + halo * np.exp(-squares / width**2) + background * np.outer(model.crowding, model.crowding)
    pairs = np.triu(can_react(links.nodes, links.side_a))
    rate, counts = (np.outer(activity, activity) * rate)[pairs], count_matrix(links)[pairs]
    mean = rate * counts.sum() / rate.sum()
    return mean.sum() - counts[counts > 0] @ np.log(mean[counts > 0])
