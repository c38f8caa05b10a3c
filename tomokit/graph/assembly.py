"""Turns rows of ids into graphs: settles the sides, adds up repeated pairs and parts the groups."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from tomokit.errors import DataError
from tomokit.graph.values import Graph, pair_keys
from tomokit.io.groups import sort_by_group
from tomokit.runtime.arrays import F64, I32
from tomokit.runtime.distinct import number_distinct

log = logging.getLogger(__name__)

Sides = Literal["bipartite", "unipartite"] | tuple[str, str] | None  # a pair is the prefixes of sides a and b
LARGEST_COUNT = 2.0**53 - 1


class Coded(NamedTuple):
    """A column as each row's number among its distinct values."""

    codes: I32
    values: pl.Series


@dataclass(frozen=True)
class Rows:
    """The rows of an edge table. `error` makes the error for a row."""

    first: Coded
    second: Coded
    count: F64
    group: Coded | None = None
    others: Mapping[str, Coded] = field(default_factory=dict)
    error: Callable[[str, int], DataError] = lambda cause, row: DataError(f"row {row + 1}: {cause}")


def assemble(rows: Rows, sides: Sides) -> dict[str, Graph]:
    """Each group's graph, in order of first appearance; the key is "" if there are no groups."""
    graphs = _graphs(rows, sides)
    if any(graph.count.max(initial=0) > LARGEST_COUNT for graph in graphs.values()):
        cause = "a pair's count reaches 2^53, beyond which it cannot be held exactly; check the count column"
        raise rows.error(cause, int(rows.count.argmax()))
    return graphs


def _graphs(rows: Rows, sides: Sides) -> dict[str, Graph]:
    names, side_a, first, second = settle_sides(rows, sides)
    count, group = rows.count, rows.group.codes if rows.group else None
    others = dict(rows.others)
    if not count.all():
        kept = count > 0
        log.info("left out %s rows with a count of 0", f"{len(kept) - kept.sum():,}")
        first, second, count = first[kept], second[kept], count[kept]
        group = None if group is None else group[kept]
        others = {name: Coded(codes[kept], values) for name, (codes, values) in others.items()}
    if group is None or not len(count):
        graph = _merged(Graph(names, side_a, first, second, count), others)[0]
        return {"": graph if len(count) == len(rows.count) else graph.without_lone_nodes()}
    assert rows.group
    keys = rows.group.values.to_list()
    # A node is an id within a group. Numbered group by group, each graph is a slice of one large graph.
    ends = np.concatenate([first, second])
    owners = np.concatenate([group, group])
    node, firsts = number_distinct(owners.astype(np.int64) * len(names) + ends)
    order, node_start = sort_by_group(owners[firsts], len(keys))
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    node, name = rank[node], ends[firsts[order]]
    whole, kept_rows = _merged(Graph(names.gather(name), None, node[: len(count)], node[len(count) :], count), others)
    order, edge_start = sort_by_group(group[kept_rows], len(keys))
    whole = whole.with_edges(order)
    graphs = {}
    for key, low, high, start, stop in zip(keys, node_start, node_start[1:], edge_start, edge_start[1:], strict=False):
        if stop > start:
            graphs[key] = Graph(
                whole.names.slice(low, high - low),
                None if side_a is None else int(np.count_nonzero(name[low:high] < side_a)),
                whole.first[start:stop] - np.int32(low),
                whole.second[start:stop] - np.int32(low),
                whole.count[start:stop],
                whole.columns.slice(start, stop - start),
            )
    return graphs


def settle_sides(rows: Rows, sides: Sides) -> tuple[pl.Series, int | None, I32, I32]:
    """All ids, how many of them are side a, and the numbers of each row's ends among them."""
    (first, left), (second, right) = rows.first, rows.second
    names = pl.concat([left.alias("node"), right.alias("node")], rechunk=True)
    second = second + np.int32(len(left))
    if sides is None and names.n_unique() < len(names):
        shared = int(right.is_in(left.implode()).arg_max() or 0)
        raise rows.error(
            f"`{right[shared]}` occurs in both id columns; say --bipartite (each column has its own ids), "
            "--unipartite (one kind of node) or --side-prefixes P,Q (rows in either order)",
            int(np.argmax(second == len(left) + shared)),
        )
    if sides is None or sides == "bipartite":
        return names, len(left), first, second
    number, names = code_values(names)
    first, second = number[first], number[second]
    if sides == "unipartite":
        return names, None, first, second
    in_a, in_b = (names.str.starts_with(prefix).to_numpy() for prefix in sides)
    in_a, in_b = (in_a, in_b & ~in_a) if len(sides[0]) > len(sides[1]) else (in_a & ~in_b, in_b)
    swapped = in_b[first] & in_a[second]
    sound = swapped | (in_a[first] & in_b[second])
    if not sound.all():
        row = int(sound.argmin())
        pair = f"`{names[int(first[row])]}` and `{names[int(second[row])]}`"
        raise rows.error(f"of {pair}, one must begin with `{sides[0]}` and the other with `{sides[1]}`", row)
    order = np.argsort(in_b, kind="stable")
    rank = np.argsort(order).astype(np.int32)
    first, second = np.where(swapped, second, first), np.where(swapped, first, second)
    return names.gather(order), int(in_a.sum()), rank[first], rank[second]


def code_values(column: pl.Series) -> Coded:
    """Number a column's values in order of first appearance."""
    codes, firsts = number_distinct(column.rank("dense").fill_null(0).cast(pl.Int64).to_numpy())
    return Coded(codes, column.gather(firsts))


def _merged(graph: Graph, others: Mapping[str, Coded]) -> tuple[Graph, I32]:
    """The graph with one edge a pair, and the row at which each pair first appears."""
    keys = pair_keys(graph.first, graph.second)
    ordered = np.sort(keys)  # much quicker than hashing, and most tables repeat no pair
    if (ordered[1:] == ordered[:-1]).any():
        pair, firsts = number_distinct(keys, mostly_distinct=True)
        log.info("added up %s rows that repeat a pair", f"{len(pair) - len(firsts):,}")
        varying = [name for name, (codes, _) in others.items() if (codes[firsts][pair] != codes).any()]
        if varying:
            log.info("dropped columns that vary within a pair: %s", ", ".join(varying))
        others = {name: Coded(codes[firsts], values) for name, (codes, values) in others.items() if name not in varying}
        count = np.bincount(pair, graph.count).astype(np.float64, copy=False)
        graph = Graph(graph.names, graph.side_a, graph.first[firsts], graph.second[firsts], count)
    else:
        firsts = np.arange(graph.edges, dtype=np.int32)
    columns = pl.DataFrame({name: values.gather(codes) for name, (codes, values) in others.items()})
    return replace(graph, columns=columns), firsts
