"""Grows a layout outwards from one place, a shell of nodes at a time.

Twists and folds arise where two parts of a layout settle on opposite handedness. With one nucleus there is only one
choice, and each shell inherits it from the nodes that it is fitted against.
"""

import numpy as np
import scipy.sparse as sp

from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.model import Model, edge_squares, guess_log_activity
from tomokit.graph.embedding.sketch import Sketch
from tomokit.graph.embedding.tighten import tighten
from tomokit.runtime.arrays import I64, F64x2, Flags

NUCLEUS = 1.6  # spreads
SHELL = 1.0
MOVING, FIXED = 3, 2  # the newest shells are fitted, against those behind them
STRETCHED = 12.0  # squared length


def grow(links: Links, sketch: Sketch, dims: int, rng: np.random.Generator) -> F64x2:
    """A position for every node."""
    links = links.with_edges(sketch.plausible(links))
    shell = _shells(links, sketch, rng)
    order = np.argsort(shell, kind="stable").astype(np.int32)
    bounds = np.append(0, np.cumsum(np.bincount(shell)))
    # A node at the front lacks some of its partners, so its activity cannot be fitted there.
    log_activity = guess_log_activity(links, 0.8)
    positions, scratch = np.zeros((links.nodes, dims)), np.full(links.nodes, -1, np.int32)
    allowance, settled = 8 * links.nodes, 0

    def fit(oldest: int, newest: int, whole: bool, steps: int) -> float:
        """Fit a run of shells; return the share of the newest one's counts that are left stretched."""
        nodes = np.sort(order[bounds[oldest] : bounds[newest + 1]])
        part, fresh = links.among(nodes, scratch)[0], shell[nodes] == newest
        placed = positions[nodes]
        if not whole or not newest:
            _seed(part, placed, fresh, rng)
        moving = np.ones(len(nodes), np.bool_) if whole else shell[nodes] > newest - MOVING
        if len(part.weight):
            placed = tighten(part, Model.plain(placed, log_activity[nodes]), moving, steps)
        positions[nodes] = placed
        weight = part.weight * (fresh[part.first] | fresh[part.second])
        return weight @ (edge_squares(placed, part.first, part.second) > STRETCHED) / (weight.sum() + 1e-300)

    fit(0, 0, True, 50)
    for newest in range(1, len(bounds) - 1):
        stretched = fit(max(0, newest + 1 - MOVING - FIXED), newest, False, 8)
        size = bounds[newest + 1]
        # Two fronts that meet around a hole are out of line, and only bending the whole can join them.
        if (stretched > 0.05 and allowance > size) or size > 2 * settled or size == links.nodes:
            fit(0, newest, True, 15)
            allowance, settled = allowance - size, size
    return positions


def _shells(links: Links, sketch: Sketch, rng: np.random.Generator) -> I64:
    """Number the nodes' shells around a well-joined cluster."""
    odds = np.bincount(sketch.labels, links.totals) * np.diff(sketch.near.indptr) ** 2.0 + 1e-9
    distance = sketch.distances_from(rng.choice(len(odds), p=odds / odds.sum()))
    steps = np.maximum(np.ceil((distance - NUCLEUS) / SHELL), 0)
    return np.unique(steps, return_inverse=True)[1][sketch.labels]


def _seed(links: Links, positions: F64x2, fresh: Flags, rng: np.random.Generator) -> None:
    """Put each fresh node among its placed partners, or near any placed node if it has none."""
    start, neighbour, weight = links.lists
    counts, known = sp.csr_array((weight, neighbour, start), (links.nodes,) * 2), ~fresh
    for _ in range(4):
        support = counts @ known.astype(np.float32)
        reached = ~known & (support > 0)
        positions[reached] = (counts @ (positions * known[:, None]))[reached] / support[reached, None]
        known = known | reached
        if known.all() or not reached.any():
            break
    if known.any():
        positions[~known] = positions[np.flatnonzero(known & fresh if (known & fresh).any() else known)[0]]
    positions[fresh] += rng.normal(0, 0.1, (fresh.sum(), positions.shape[1]))
