"""Whether a graph is spatial at all: do the other edges predict those that are held out?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tomokit.graph.embedding.diffusion import Pairs, smooth_vectors, vector_squares
from tomokit.graph.embedding.links import Links
from tomokit.runtime.arrays import F32x2

MOST_HELD = 2000
MOST_FOLDS = 10
DENSE = 0.25  # the share of pairs that are linked, above which the counts say more than the links
SIGNIFICANT = 3.0


@dataclass(frozen=True)
class Evidence:
    auc: float  # how often a held-out edge is shorter than a random pair: 0.5 for no structure
    z: float  # its excess over 0.5, in standard errors
    rest: Links  # the first fold: the graph without `held`, and its smoothed vectors
    held: Pairs
    vectors: F32x2

    @property
    def spatial(self) -> bool:
        return self.z >= SIGNIFICANT


def weigh_evidence(links: Links, rng: np.random.Generator) -> Evidence:
    """Small graphs can spare few edges, so they get further folds until the answer is plain."""
    folds, wins, z = [], np.empty(0), 0.0
    for rest, held in _folds(links, rng):
        vectors = smooth_vectors(rest, held, rng)
        folds.append((rest, held, vectors))
        if len(held.first):
            random, own = np.sort(vector_squares(vectors, *held.shuffled(rng))), vector_squares(vectors, *held)
            beaten = np.searchsorted(random, own, "left") + np.searchsorted(random, own, "right")
            wins = np.append(wins, 1 - beaten / (2 * len(random)))
            z = (wins.mean() - 0.5) * np.sqrt(12 * len(wins))
        if z > 2 * SIGNIFICANT or len(wins) > MOST_HELD:
            break
    return Evidence(wins.mean() if len(wins) else 0.5, z, *folds[0])


def _folds(links: Links, rng: np.random.Generator) -> Iterator[tuple[Links, Pairs]]:
    """Hold out whole edges, since copies of one product would give it away; in a dense graph, single counts."""
    edges = len(links.weight)
    pairs = links.partner_sum(np.ones(links.nodes)).sum() / 2
    if edges > DENSE * pairs and links.weight.mean() > 1.2:
        counts = np.floor(links.weight).astype(np.int64)
        for share in np.minimum(1 / np.arange(MOST_FOLDS, 0, -1), MOST_HELD / counts.sum()):
            taken = rng.binomial(counts, share)
            counts -= taken
            held = np.repeat(np.arange(edges), taken)
            yield links.with_weight(links.weight - taken), Pairs(links.first[held], links.second[held])
        return
    degree = np.diff(links.start)
    drawn = rng.choice(edges, min(edges, MOST_FOLDS * MOST_HELD), replace=False)
    drawn = drawn[np.minimum(degree[links.first[drawn]], degree[links.second[drawn]]) > 2]
    for held in np.array_split(drawn, MOST_FOLDS):
        weight = links.weight.copy()
        weight[held] = 0
        yield links.with_weight(weight), Pairs(links.first[held], links.second[held])
