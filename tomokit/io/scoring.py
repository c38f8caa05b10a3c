"""Reads what `score-recon` compares for graphs."""

import polars as pl

from tomokit.errors import DataError
from tomokit.graph.assembly import assemble
from tomokit.graph.convert import BIPARTITE_IDS, UNIPARTITE_IDS
from tomokit.graph.scores import GraphScores, score_cleaning, score_layout
from tomokit.graph.values import Layout
from tomokit.groups import Groups
from tomokit.io.edges import edge_rows
from tomokit.io.input import Origin
from tomokit.io.layouts import NODE_NAMES, read_layouts
from tomokit.io.tables import read_table

_ERROR_COLUMNS = ("kind", "node_a", "node_b", "count", "real_count")


def score_table(origin: Origin, *, truth: Origin, errors: Origin, by: str | None = None) -> Groups[GraphScores]:
    """Score coordinates against `truth`, or an edge table against `errors`; the columns tell which it is."""
    table = read_table(
        origin, known=(*NODE_NAMES, *BIPARTITE_IDS, *UNIPARTITE_IDS), what="coordinates, edges or a volume"
    )
    made = None if errors is None else read_errors(errors)
    if table.has_header:
        is_edges = table.find("x") is None and (table.find("node_a", "node_1") is not None or made is not None)
    else:
        is_edges = table.width < 3 or (table.width == 3 and table.text(1).str.contains(r"[^-+.,\deE]").any())
    if is_edges:
        if made is None:
            raise table.error("this is an edge table; give --errors FILE from simulate-graph, or embed it first")
        rows, sides = edge_rows(table, None, by)
        table.forget_fields()
        graph = Groups("component", assemble(rows, sides or "unipartite"), table.source).only
        return Groups(None, {"": graph}, table.source).map(lambda graph: score_cleaning(graph, made))
    layouts = read_layouts(table, by=by)
    if truth is None:
        raise table.error("these are coordinates; give the true ones with --truth FILE")
    true_table = read_table(truth, known=NODE_NAMES, what="true coordinates")
    truths = read_layouts(true_table, by=by if by and true_table.find(by) is not None else None)

    def score(key: str, layout: Layout) -> GraphScores:
        if truths.column and layouts.column and key not in truths.items:
            raise DataError(f"{truths.source} has no rows for it")
        return score_layout(layout, truths.items[key] if truths.column and layouts.column else truths.only, errors=made)

    return layouts.map_keyed(score)


def read_errors(origin: Origin) -> pl.DataFrame:
    """The table of `Simulation.errors`."""
    table = read_table(origin, known=_ERROR_COLUMNS, what="the errors of a simulation")
    if any(table.find(name) is None for name in _ERROR_COLUMNS):
        raise table.error(f"expected the file of simulate-graph --errors, with the columns {' '.join(_ERROR_COLUMNS)}")
    text = {name: table.text(name).replace("", None) for name in _ERROR_COLUMNS[:3]}
    numbers = {name: table.number(name, non_negative=True, missing=0) for name in _ERROR_COLUMNS[3:]}
    errors = pl.DataFrame(text | numbers)
    is_pair = pl.col("kind").is_in(["crosslink", "fusion", "fused_reaction"])
    lacks_id = pl.col("node_a").is_null() | pl.col("node_b").is_null()
    unfit = errors.select(is_pair & (lacks_id | ~pl.struct(_ERROR_COLUMNS[:3]).is_first_distinct())).to_series()
    if unfit.any():
        raise table.error("the row lacks an id or repeats another; give the file as it was written", unfit.arg_max())
    return errors
