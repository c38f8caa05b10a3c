"""Splits nodes once a method has said which part each end of each edge belongs to."""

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
    new = np.flatnonzero(parts[origin])
    new_names = _part_names(graph.names, origin[new], new - start[origin[new]] + 1)
    first, second = (
        (start[ends] + np.maximum(part, 1) - 1).astype(np.int32)
        for ends, part in ((graph.first, first_part), (graph.second, second_part))
    )
    names = graph.names.gather(origin).scatter(new, new_names)
    after = Graph(
        names, None if graph.side_a is None else int(start[graph.side_a]), first, second, graph.count, graph.columns
    )
    after = (after if keep is None else after.with_edges(keep)).without_lone_nodes()
    listed = (
        pl.DataFrame({"origin": origin[new], "id": new_names})
        .group_by("origin", maintain_order=True)
        .agg(pl.col("id").str.join(","))
    )
    report = node_frame(graph).with_columns(
        score=pl.Series(score).fill_nan(None),
        status=status,
        split=pl.Series(parts > 0),
        new_ids=pl.Series([None], dtype=pl.String)
        .new_from_index(0, graph.nodes)
        .scatter(listed["origin"], listed["id"]),
    )
    dropped = f"; dropped {graph.edges - after.edges:,} edges between two of them" if after.edges < graph.edges else ""
    log.info(f"split {len(listed):,} of {graph.nodes:,} nodes into {len(new):,}{dropped}")
    return Split(after, report)


def _part_names(names: pl.Series, origin: np.ndarray, number: np.ndarray) -> pl.Series:
    """`ID~number`, counting on from a higher number if the input already has such a name."""
    taken = names.filter(names.str.contains("~", literal=True)).implode()
    while True:
        made = names.gather(origin) + "~" + pl.Series(number).cast(pl.String)
        clashing = origin[made.is_in(taken).to_numpy()]
        if not len(clashing):
            return made
        number = number + np.isin(origin, clashing)
