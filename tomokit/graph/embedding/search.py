"""Finds the basin of the best layout: tries starts, and splices their best parts, until the best is confirmed."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tomokit.graph.embedding.component import Component
from tomokit.graph.embedding.evidence import Evidence, weigh_evidence
from tomokit.graph.embedding.links import Links
from tomokit.graph.embedding.relax import Relaxed
from tomokit.graph.embedding.settings import independent_counts
from tomokit.graph.embedding.splice import moved_onto, splice
from tomokit.graph.embedding.starts import Starts, settle
from tomokit.runtime.arrays import F64x2

MOST_TURNS = 8
PATIENCE = 3  # turns without a change of the best layout
KEPT = 4
WORTHWHILE = 3.0  # nats
BUDGET = 1_200_000  # edges and their equivalent in nodes, summed over the turns
HOPELESS = 0.08  # nats a count by which a kind of start must trail to be given up
AGREEMENT = 0.005  # the share of the variance by which two layouts differ
REWEIGHTED = 0.75  # if no more of the counts than this are separate reactions, the search starts again


class Found(NamedTuple):
    part: Component  # reordered, and perhaps reweighted
    fit: Relaxed
    solid: bool  # whether the shape has no thin place at which it could twist
    confirmed: bool  # whether two starts agreed


def search(part: Component, evidence: Evidence, dims: int, rng: np.random.Generator) -> Found:
    """A rough optimum, from one turn of the starts."""
    starts = Starts.prepare(part, evidence, dims, rng)
    first, part = starts.scaled(), starts.part
    weight = independent_counts(part.links, part.count, first)
    if weight.sum() < REWEIGHTED * part.count.sum():
        part = replace(part, links=part.links.with_weight(weight))
        starts = Starts.prepare(part, weigh_evidence(part.links, rng), dims, rng)
        first = starts.scaled()
    fits, solid = [first], starts.sketch.is_solid(starts.centres)
    if not solid or _turns(part.links, dims):
        fits.append(starts.annealed())
    if solid and _best_few(fits)[0] is first:
        return Found(starts.part, first, True, True)
    fits = _best_few([*fits, starts.grown()])
    return Found(starts.part, fits[0], False, _agree(fits[0], fits[1]))


def search_again(links: Links, positions: F64x2, rng: np.random.Generator) -> F64x2 | None:
    """Better positions, or None if further turns of the starts find none."""
    node, edge = (np.arange(size, dtype=np.int32) for size in (links.nodes, len(links.weight)))
    whole = Component(links, node, edge, links.weight)
    starts = Starts.prepare(whole, weigh_evidence(links, rng), positions.shape[1], rng)
    links, order = starts.part.links, starts.part.node
    first = settle(links, positions[order])
    hopeless, fits, idle = HOPELESS * links.weight.sum(), [first], 0
    best: dict[str, float] = {}  # the loss that each kind of start has reached

    def keep(kind: str, fit: Relaxed) -> Relaxed:
        best[kind] = min(best.get(kind, np.inf), fit.loss)
        return fit

    for turn in range(max(1, _turns(links, starts.dims))):
        before, fresh = fits[0], []
        starts = starts.sharpened(before.model.positions)
        if not turn or best["annealed"] < before.loss + hopeless / 4:
            fresh.append(keep("annealed", starts.annealed()))
        if not turn or not fresh or best["grown"] < max(before.loss + hopeless, best["annealed"]):
            fresh.append(keep("grown", starts.grown()))
        fits = _best_few([*fits, *fresh])
        if any(fit is each for fit in fresh for each in fits[:2]) and _agree(fits[0], fits[1]):
            break
        if best["grown"] < best["annealed"] + hopeless / 4:
            fits = _best_few([*fits, settle(links, splice(links, starts.sketch, fits))])
        idle = idle + 1 if _agree(before, fits[0]) else 0
        if idle == PATIENCE:
            break
    return None if fits[0].loss > first.loss - WORTHWHILE else fits[0].model.positions[np.argsort(order)]


def _turns(links: Links, dims: int) -> int:
    return min(BUDGET // (len(links.weight) + 2**dims * links.nodes), MOST_TURNS)


def _best_few(fits: list[Relaxed]) -> list[Relaxed]:
    return sorted(fits, key=lambda fit: fit.loss)[:KEPT]


def _agree(one: Relaxed, other: Relaxed) -> bool:
    """Over the nine tenths of the nodes that agree best, since a fused node may sit at either of its places."""
    source, target = one.model.positions, other.model.positions
    misfit = np.square(moved_onto(source, target, source) - target).sum(1)
    return bool(np.sort(misfit)[: len(misfit) - len(misfit) // 10].mean() < AGREEMENT * target.var(0).sum())
