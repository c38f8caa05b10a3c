"""Edge tables: ours, the peers', and any whose columns are named."""

import dataclasses
import functools
import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tomokit.errors import DataError
from tomokit.graph.assembly import Coded, Rows, Sides, assemble
from tomokit.graph.convert import BIPARTITE_IDS, UNIPARTITE_IDS
from tomokit.graph.values import Graph
from tomokit.groups import Groups
from tomokit.io.dialect import name_key
from tomokit.io.edge_text import format_edges
from tomokit.io.groups import column_name, group_column, write_each
from tomokit.io.input import Origin
from tomokit.io.output import Target
from tomokit.io.table import Table
from tomokit.io.tables import read_table
from tomokit.runtime.threads import parallel_map
from tomokit.shards import Shard, fingerprint

log = logging.getLogger(__name__)


class _Form(NamedTuple):
    ids: tuple[str, str]
    sides: Sides
    counts: tuple[str, ...]  # the names that its count column may have
    reads: str | None = None  # a column of sequencing reads under a misleading name


_COUNTS = ("count", "counts", "weight", "n", "umi", "umis")
_FORMS = (
    _Form(BIPARTITE_IDS, "bipartite", _COUNTS),
    _Form(UNIPARTITE_IDS, "unipartite", _COUNTS),
    _Form(("upia", "upib"), "bipartite", (), reads="count"),  # Pixelgen MPX
    _Form(("umi1", "umi2"), "bipartite", (), reads="count"),  # Pixelgen PNA
    _Form(("sb1_index", "sb2_index"), "bipartite", ("umi",)),  # bead arrays
    _Form(("R1_bc", "R2_bc"), "bipartite", ()),  # Slide_recon
)
_NEVER_COUNTS = ("reads", "read_count", "n_reads", "indirect_paths", "p_real")
_FIRST_IDS = ("source", "from", "node1", "id1", "id_a", "ida", "beacon", "barcode1", "bead1", "bin1")
_SECOND_IDS = ("target", "to", "node2", "id2", "id_b", "idb", "barcode2", "bead2", "bin2")
_PLACES = dict.fromkeys(_FIRST_IDS, 0) | dict.fromkeys(("count", "counts", "weight", *_NEVER_COUNTS), 2)
_KNOWN = (*(name for form in _FORMS for name in form.ids), *_PLACES, *_SECOND_IDS)


def read_edges(
    origin: Origin,
    *,
    columns: Sequence[str] | None = None,
    header: bool | None = None,
    sides: Sides = None,
    by: str | None = None,
    shard: Shard | None = None,
) -> Groups[Graph]:
    """Read an edge table as one graph for each value of `by` or `component`; `.only` is the graph of a plain table.

    `columns` names the ids and the count, by name or by number from 1. `sides` is "bipartite", "unipartite" or the
    two sides' prefixes; it is needed if an id occurs in both columns and the header does not tell.
    """
    table = read_edge_table(origin, columns=columns, header=header, by=by)
    rows, implied = edge_rows(table, columns, by)
    group = group_column(table, by)
    table.forget_fields()
    graphs = assemble(rows, sides or implied)
    groups = Groups(None if group is None else column_name(table, group), graphs, table.source)
    _summarise(groups)
    if shard is None:
        return groups
    if group is None:
        raise DataError("--shard divides groups, and there are none; name their column with --by", source=table.source)
    keys = tuple(graphs)
    data = fingerprint(*(part for key, graph in graphs.items() for part in _content(key, graph)))
    mine = {keys[item]: graphs[keys[item]] for item in shard.pick(len(keys))}
    return dataclasses.replace(groups, items=mine, shard=shard, all_keys=keys, data=data)


def write_edges(graphs: Graph | Groups[Graph], target: Target = None) -> None:
    """Write `node_a node_b count` (`node_1 node_2` if unipartite), then the groups' column and the graph's own."""
    groups = graphs if isinstance(graphs, Groups) else Groups(None, {"": graphs})
    write_each(groups, functools.partial(format_edges, groups.column), target)


def read_edge_table(origin: Origin, *, columns: Sequence[str] | None, header: bool | None, by: str | None) -> Table:
    """The table of `read_edges`; a column that is asked for by name shows that there is a header."""
    if header is None and any(not name.isdecimal() for name in (*(columns or ()), by or "1")):
        header = True
    return read_table(origin, header=header, known=_KNOWN, what="an edge table")


def edge_rows(
    table: Table, columns: Sequence[str] | None, by: str | None, *, only: int | None = None
) -> tuple[Rows, Sides]:
    """The table's rows, and the sides that its header implies.

    The column `only` is never taken for the count, and with it no further columns are read.
    """
    group = group_column(table, by)
    form = next((form for form in _FORMS if all(table.find(name) is not None for name in form.ids)), None)
    chosen = [table.index(name) for name in columns] if columns else _usual_columns(table, form, {group, only})
    if len(set(chosen) - {group}) < max(len(chosen), 2) or len(chosen) > 3:
        raise table.error(
            "--columns takes two id columns and an optional count, all different and none the --by column"
        )
    first, second = parallel_map(lambda column: Coded(*table.id_codes(column)), chosen[:2])
    count = table.counts(chosen[2]) if chosen[2:] else np.ones(table.rows)
    if table.has_header and not columns and [table.names[column] for column in chosen[2:]] != ["count"]:
        ids = " and ".join(f"`{table.names[column]}`" for column in chosen[:2])
        log.info(f"the ids are {ids}; each row counts " + (f"its `{table.names[chosen[2]]}`" if chosen[2:] else "one"))
    others: dict[str, Coded] = {}
    for column in range(table.width) if only is None else ():
        if column not in (*chosen, group) and table.names[column]:
            name = column_name(table, column)
            name = "reads" if form and name_key(name) == form.reads else name
            while name in others or name_key(name) in (*BIPARTITE_IDS, *UNIPARTITE_IDS, "count"):
                name = f"input_{name}"
            codes, values = table.codes(column)
            others[name] = Coded(codes, values.replace("", None))
    rows = Rows(first, second, count, None if group is None else Coded(*table.id_codes(group)), others, table.error)
    named = form and {table.index(name) for name in form.ids} == set(chosen[:2])
    return rows, form.sides if form and named else None


def _usual_columns(table: Table, form: _Form | None, taken: set[int | None]) -> list[int]:
    free = [column for column in range(table.width) if column not in taken]
    if not table.names[0] and len(free) > 2:  # row names from R or pandas
        free = free[1:]
    if form:
        ids = [table.index(name) for name in form.ids]
        count = table.find(*form.counts)
        if count is not None or form.counts != _COUNTS or len(free) != 3:
            return ids if count is None else [*ids, count]
        free = ids + [column for column in free if column not in ids]
    elif len(free) < 2:
        raise table.error("an edge table has two id columns and an optional count, but this has one column")
    elif len(free) > 3:
        if table.find("x") is not None and table.find("node") is not None:
            raise table.error("expected an edge table, but these are coordinates")
        raise table.error(f"there are {table.width} columns; name the two ids and any count with --columns A,B[,COUNT]")
    else:
        free.sort(key=lambda column: _PLACES.get(name_key(table.names[column]), 1))
    if not free[2:] or not table.has_header or name_key(table.names[free[2]]) in _COUNTS:
        return free
    if name_key(table.names[free[2]]) in _NEVER_COUNTS:
        return free[:2]
    if table.rows and not table.text(free[2]).str.contains(r"^[-+.,\d]").any():
        if form:
            return free[:2]
        raise table.error(f"column `{table.names[free[2]]}` holds no counts; name the two ids with --columns A,B")
    return free


def _content(key: str, graph: Graph) -> tuple[str | np.ndarray, ...]:
    columns = graph.columns.write_csv() if graph.columns.width else ""
    return key, graph.names.str.join("\0").item(), graph.first, graph.second, graph.count, columns


def _summarise(groups: Groups[Graph]) -> None:
    graphs = list(groups.items.values())
    nodes = sum(graph.nodes for graph in graphs)
    side_a = sum(graph.side_a or 0 for graph in graphs)
    sizes = f"{nodes:,} nodes of one kind" if graphs[0].side_a is None else f"{side_a:,} + {nodes - side_a:,} nodes"
    log.info(
        f"read {sum(graph.edges for graph in graphs):,} edges with {sum(graph.count.sum() for graph in graphs):,.0f} "
        f"counts among {sizes}" + (f", in {len(graphs):,} groups by {groups.column}" if groups.column else "")
    )
