"""Proximity graphs with a known truth, by the Poisson model."""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tomokit.errors import DataError
from tomokit.graph.reactions import draw_reactions
from tomokit.graph.shapes import Shape, named_shape
from tomokit.graph.values import Graph, Layout, pair_keys
from tomokit.runtime.arrays import F64, I64, F64x2
from tomokit.runtime.memory import require_memory

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Simulation:
    """`graph` is what sequencing would show. The other graphs are over all nodes of `truth`, in its order."""

    graph: Graph
    truth: Layout
    reactions: Graph  # between the true molecules, before any error
    crosslinks: Graph  # the spurious counts, under the ids that are seen
    seen_as: I64  # each molecule's own number, or that of the one whose id it shares

    @cached_property
    def errors(self) -> pl.DataFrame:
        """`kind node_a node_b count real_count`: all that is needed to score a cleaned graph.

        A `crosslink` is a pair with `count` spurious counts and `real_count` others. In a `fusion` the molecule
        `node_a` is seen under the id `node_b`. A `fused_reaction` is a true pair of which a molecule is fused. Three
        last rows give the `count` of `nodes` seen, of `real_edges` and of `real_counts`.
        """
        names, true, stray = self.truth.names, self.reactions, self.crosslinks

        def rows(kind: str, first: np.ndarray, second: np.ndarray, **numbers: np.ndarray) -> pl.DataFrame:
            ends = {"node_a": names.gather(first), "node_b": names.gather(second)}
            counts = {name: values.astype(np.int64) for name, values in numbers.items()}
            return pl.DataFrame(ends | counts).select(pl.lit(kind).alias("kind"), pl.all())

        real = _tally(self.truth, self.seen_as[true.first], self.seen_as[true.second], true.count)
        real_keys, stray_keys = pair_keys(real.first, real.second), pair_keys(stray.first, stray.second)
        place = np.searchsorted(real_keys, stray_keys)
        also_real = np.where(np.append(real_keys, -1)[place] == stray_keys, np.append(real.count, 0)[place], 0)
        hidden = np.flatnonzero(self.seen_as != np.arange(len(names)))
        fused = np.bincount(self.seen_as, minlength=len(names))[self.seen_as] > 1
        touched = true.with_edges(fused[true.first] | fused[true.second])
        totals = {"nodes": self.graph.nodes, "real_edges": real.edges, "real_counts": int(real.count.sum())}
        parts = [
            rows("crosslink", stray.first, stray.second, count=stray.count, real_count=also_real),
            rows("fusion", hidden, self.seen_as[hidden]),
            rows("fused_reaction", touched.first, touched.second, count=touched.count),
            pl.DataFrame({"kind": list(totals), "count": list(totals.values())}),
        ]
        return pl.concat(parts, how="diagonal")


def simulate_graph(
    shape: str | Shape = "disk",
    *,
    nodes: int = 4000,
    amplitude: float = 1.0,
    spread: float = 20.0,
    dims: int | None = None,
    spurious: float = 0.0,
    fused: float = 0.0,
    bias: float = 0.0,
    bias_factor: float = 5.0,
    bipartite: bool = True,
    seed: int = 0,
) -> Simulation:
    """Draw Poisson(`amplitude` exp(-d^2 / `spread`^2)) counts between two equal sides of molecules placed in a shape.

    `spurious` adds that share of the real counts between random ends, `fused` is the share of molecules that share an
    id in pairs, and `bias` the share that react `bias_factor` times as much. The errors do not change the positions,
    and the first two do not change the real reactions either. Without `bipartite`, any two molecules can react.
    """
    if nodes < 2 or not (0 < amplitude <= 1e9 and 0 < spread < np.inf and 0 < bias_factor <= 1e3):
        raise DataError("a graph needs 2 nodes or more, a positive spread, and an amplitude above 0 and up to 1e9")
    if not (0 <= spurious <= 100 and 0 <= fused <= 1 and 0 <= bias <= 1):
        raise DataError("the fused and biased shares must be from 0 to 1, and the spurious share from 0 to 100")
    require_memory(250.0 * nodes, f"{nodes:,} nodes", "lower --nodes")
    placing, biasing, reacting, fusing, straying = np.random.default_rng(seed).spawn(5)
    points = (named_shape(shape, dims) if isinstance(shape, str) else shape)(nodes, placing)
    sides = {"a": range(nodes // 2), "b": range(nodes // 2, nodes)} if bipartite else {"n": range(nodes)}
    names = [prefix + pl.int_range(len(side), eager=True).cast(pl.String) for prefix, side in sides.items()]
    truth = Layout(pl.concat(names, rechunk=True).alias("node"), nodes // 2 if bipartite else None, points)
    activity = np.full(nodes, np.sqrt(amplitude))
    activity[biasing.permutation(nodes)[: round(bias * nodes)]] *= bias_factor
    real = _tally(truth, *_reactions(points / spread, activity, truth.side_a, reacting))
    seen_as = np.arange(nodes)
    for side in sides.values():
        pairs = int(fused * len(side) / 2 + 1e-9)
        hidden, host = side.start + fusing.permutation(len(side))[: 2 * pairs].reshape(2, -1)
        seen_as[hidden] = host
    first, second = _stray_ends(real, round(spurious * real.count.sum()), straying)
    stray = _tally(truth, seen_as[first], seen_as[second], np.ones(len(first)))
    graph = real
    if fused or spurious:
        ends = (
            np.concatenate([seen_as[own], other])
            for own, other in ((real.first, stray.first), (real.second, stray.second))
        )
        graph = _tally(truth, next(ends), next(ends), np.concatenate([real.count, stray.count]))
    graph = graph.without_lone_nodes()
    log.info(
        f"made {graph.edges:,} edges among {graph.nodes:,} of {nodes:,} nodes: {real.count.sum():,.0f} real counts, "
        f"{len(first):,} spurious ones and {np.count_nonzero(seen_as != np.arange(nodes)):,} fusions"
    )
    if not graph.edges:
        log.warning("no pair reacted; raise --amplitude or --spread")
    return Simulation(graph, truth, real, stray, seen_as)


def _reactions(points: F64x2, activity: F64, side_a: int | None, rng: np.random.Generator) -> tuple[I64, I64, I64]:
    """Molecules of one kind react with a copy of themselves, which draws each pair twice at half the rate."""
    if side_a is not None:
        return draw_reactions(points, activity, side_a, rng)
    first, second, count = draw_reactions(np.tile(points, (2, 1)), np.tile(activity / np.sqrt(2), 2), len(points), rng)
    second -= len(points)
    apart = first != second
    return first[apart], second[apart], count[apart]


def _stray_ends(real: Graph, count: int, rng: np.random.Generator) -> tuple[I64, I64]:
    """Chimeras join the ends of two random products, so a node takes part in proportion to its count."""
    require_memory(70.0 * count, f"{count:,} spurious counts", "lower --spurious or --amplitude")
    if not count:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    totals = (
        [real.totals] * 2 if real.side_a is None else [np.bincount(e, real.count) for e in (real.first, real.second)]
    )
    shares = (total / total.sum() for total in totals)
    first, second = (np.repeat(np.arange(len(share)), rng.multinomial(count, share)) for share in shares)
    return first, rng.permutation(second)


def _tally(nodes: Layout, first: np.ndarray, second: np.ndarray, count: np.ndarray) -> Graph:
    """One edge a pair, in order of the ids, which tells nothing of the positions."""
    keys = pair_keys(first, second)
    several = count > 1  # sorting keys alone is several times quicker than finding their order
    pairs, total = np.unique(keys, return_counts=True)
    order = np.argsort(keys[several])
    extra = np.bincount(np.searchsorted(pairs, keys[several][order]), count[several][order] - 1.0, len(pairs))
    return Graph(
        nodes.names,
        nodes.side_a,
        (pairs >> 32).astype(np.int32),
        pairs.astype(np.int32),
        (total + extra).astype(np.float64),
    )
