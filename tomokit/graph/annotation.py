"""Puts labels and marker counts on the nodes of a layout."""

import dataclasses

import numpy as np
import polars as pl

from tomokit.graph.assembly import Coded
from tomokit.graph.convert import AXES
from tomokit.graph.values import PART_SUFFIX, Graph, Layout, match_nodes
from tomokit.runtime.arrays import I64, Flags
from tomokit.runtime.memory import require_memory


def label_nodes(layout: Layout, labels: Layout) -> tuple[Layout, Flags]:
    """Join on the columns of `labels`, whose positions are not used, and flag the nodes that found a row.

    The parts of a split node take the label of the whole.
    """
    row = match_nodes(layout, labels, unsplit=True)
    rows = pl.Series(row).replace(-1, None)
    return _with_columns(layout, [column.gather(rows) for column in labels.columns]), row >= 0


def tally_nodes(layout: Layout, products: Graph, value: Coded) -> tuple[Layout, Flags]:
    """Add a column for each value with each node's count of it, and flag the nodes that have any product.

    `products` may repeat pairs, and each counts at both its ends. Where the layout has split an end, the product goes
    to the part nearest to its other end.
    """
    nodes, kinds = len(layout.names), len(value.values)
    require_memory(
        24.0 * nodes * kinds, f"a table of {nodes:,} nodes by {kinds:,} values", "tally a column with fewer values"
    )
    node = match_nodes(products, layout, unsplit=True)
    first, second = node[products.first], node[products.second]
    parts = np.flatnonzero(layout.names.str.contains(PART_SUFFIX).to_numpy())
    if len(parts) and (node < 0).any():
        whole = match_nodes(layout, products, unsplit=True)
        parts = parts[(whole[parts] >= 0) & (node[whole[parts]] < 0)]
        first, second = _nearest_parts(layout, products, node, parts, whole[parts])
    counts = np.zeros(kinds * nodes)
    for ends, counted in ((first, first >= 0), (second, (second >= 0) & (products.first != products.second))):
        np.add.at(counts, value.codes[counted].astype(np.int64) * nodes + ends[counted], products.count[counted])
    table = (counts.astype(np.int64) if products.has_whole_counts else counts).reshape(kinds, nodes)
    columns = [pl.Series(value.values[kind], table[kind]) for kind in value.values.arg_sort() if value.values[kind]]
    return _with_columns(layout, columns), table.sum(0) > 0


def _nearest_parts(layout: Layout, products: Graph, node: I64, parts: I64, whole: I64) -> tuple[I64, I64]:
    """The layout's node for both ends of each product, where `parts` are of the products' nodes `whole`."""
    order = np.argsort(whole, kind="stable")
    parts, whole = parts[order], whole[order]
    rank = np.arange(len(whole)) - np.searchsorted(whole, whole)
    choices = np.tile(node, (rank.max(initial=0) + 1, 1))
    choices[:, whole[rank == 0]] = parts[rank == 0]
    choices[rank, whole] = parts
    first, second = choices[0, products.first], choices[0, products.second]
    open_ = np.flatnonzero(((node[products.first] < 0) | (node[products.second] < 0)) & (first >= 0) & (second >= 0))
    best = np.full(len(open_), np.inf)
    for one in choices[:, products.first[open_]]:
        for other in choices[:, products.second[open_]]:
            square = ((layout.positions[one] - layout.positions[other]) ** 2).sum(1)
            nearer = square < best
            first[open_[nearer]], second[open_[nearer]], best[nearer] = one[nearer], other[nearer], square[nearer]
    return first, second


def _with_columns(layout: Layout, columns: list[pl.Series]) -> Layout:
    """A name that is taken gets a suffix, so that a gene named `x` is not read as an axis."""
    joined = layout.columns.get_columns()
    reserved = {"node", "side", *AXES}
    taken = set(layout.columns.columns)
    for column in columns:
        name = column.name
        while name in taken or name.casefold() in reserved:
            name += "_"
        taken.add(name)
        joined.append(column.alias(name))
    return dataclasses.replace(layout, columns=pl.DataFrame(joined))
