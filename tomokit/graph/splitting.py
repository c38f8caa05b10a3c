"""Splits nodes once a method has said which part each end of each edge belongs to."""

import itertools
import logging
from dataclasses import dataclass

import numpy as np
import polars as pl

from tomokit.graph.values import Graph, node_frame
from tomokit.runtime.arrays import F64, Flags

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Split:
    """The graph after splitting, and a row for each input node: `node side score status split new_ids`."""

    graph: Graph
    report: pl.DataFrame


def apply_split(
    graph: Graph,
    first_part: np.ndarray,
    second_part: np.ndarray,
    *,
    score: F64,
    status: pl.Series,
    keep: Flags | None = None,
) -> Split:
    """Replace each split node by `ID~1` to `ID~k`.

    For each edge, `first_part` and `second_part` give the part, from 1, that its end goes to; they are 0 at every edge
    of a node that stays whole. `score` (NaN for none) and `status` are each node's, for the report. All edges are kept,
    or those flagged in `keep`.
    """
    parts = np.zeros(graph.nodes, np.int64)
    for ends, part in ((graph.first, first_part), (graph.second, second_part)):
        moved = np.flatnonzero(part)
        np.maximum.at(parts, ends[moved], part[moved].astype(np.int64))
    copies = np.maximum(parts, 1)
    start = np.append(0, np.cumsum(copies))
    origin = np.repeat(np.arange(graph.nodes), copies)
    split, new = np.flatnonzero(parts), np.flatnonzero(parts[origin])
    new_names = _part_names(graph.names, split, parts[split])
    first, second = (
        (start[ends] + np.maximum(part, 1) - 1).astype(np.int32)
        for ends, part in ((graph.first, first_part), (graph.second, second_part))
    )
    names = graph.names.gather(origin).scatter(new, pl.Series(list(itertools.chain(*new_names)), dtype=pl.String))
    after = Graph(
        names, None if graph.side_a is None else int(start[graph.side_a]), first, second, graph.count, graph.columns
    )
    after = (after if keep is None else after.with_edges(keep)).without_lone_nodes()
    listed = pl.Series("new_ids", [*map(",".join, new_names), None], pl.String)
    report = pl.DataFrame(
        [
            *node_frame(graph),
            pl.Series("score", np.asarray(score), nan_to_null=True),
            status.alias("status"),
            pl.Series("split", parts > 0),
            listed.gather(np.where(parts, np.cumsum(parts > 0) - 1, len(split))),
        ]
    )
    dropped = f"; dropped {graph.edges - after.edges:,} edges between two of them" if after.edges < graph.edges else ""
    log.info(f"split {len(split):,} of {graph.nodes:,} nodes into {len(new):,}{dropped}")
    return Split(after, report)


def _part_names(names: pl.Series, split: np.ndarray, parts: np.ndarray) -> list[list[str]]:
    """`ID~1` onwards for each split node, counting on from a higher number if the input already has such a name."""
    taken = set(names.filter(names.str.contains("~", literal=True)))

    def free(name: str, count: int) -> list[str]:
        runs = ([f"{name}~{first + part}" for part in range(count)] for first in itertools.count(1))
        return next(run for run in runs if taken.isdisjoint(run))

    return list(map(free, names.gather(split), parts.tolist()))
