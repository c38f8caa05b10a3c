"""Tables of `gene slice angle strip value` rows."""

import numpy as np
import polars as pl

from tomokit.io.input import Origin
from tomokit.io.output import Target
from tomokit.io.table import Table
from tomokit.io.tables import read_table, write_table
from tomokit.runtime.arrays import I64
from tomokit.runtime.memory import require_memory
from tomokit.tomo.strips import Strips

COLUMNS = ("gene", "slice", "angle", "strip", "value")


def read_strips(origin: Origin, *, axis: int = 2, width: float = 1.0) -> Strips:
    """Read strips. A gene that lacks a strip which others have is 0 there; a constant `scale` column is optional."""
    table = read_table(origin, known=COLUMNS, what="a table of strips")
    found = [table.find(name) for name in COLUMNS[:4]] + [table.find("value", "count", "counts")]
    columns = [column for column in found if column is not None] if table.has_header else list(range(table.width))
    if len(columns) != len(COLUMNS):
        raise table.error(f"expected the columns {', '.join(COLUMNS)}, as project-volume --strips writes them")
    if not table.rows:
        raise table.error("the table has no strips")
    gene, genes = table.codes(columns[0])
    if (genes == "").any():
        raise table.error("the gene has no name", int(np.argmax(gene == (genes == "").arg_max())))
    slices, strips, angles = _whole(table, columns[1]), _whole(table, columns[3]), table.number(columns[2]) % 360
    places = pl.DataFrame({"slice": slices, "angle": angles, "strip": strips})
    distinct = places.unique().sort(pl.all()).with_row_index()
    place = places.join(distinct, on=places.columns, maintain_order="left")["index"].to_numpy()
    require_memory(9.0 * len(genes) * len(distinct), f"{len(genes):,} genes in {len(distinct):,} strips", "use fewer")
    values = np.full((len(genes), len(distinct)), -1.0)
    values[gene, place] = table.number(columns[4], non_negative=True)
    if np.count_nonzero(values >= 0) < table.rows:
        row = pl.Series(gene.astype(np.int64) * len(distinct) + place).is_first_distinct().arg_min()
        raise table.error("this gene, slice, angle and strip are listed a second time; add the rows up", row)
    scales = np.ones(1) if table.find("scale") is None else table.number("scale")
    if scales.min() <= 0 or scales.min() != scales.max():
        raise table.error("`scale` must be one positive number throughout")
    return Strips(
        genes=genes.to_list(),
        values=np.maximum(values, 0, out=values),
        **{name: distinct[name].to_numpy() for name in places.columns},
        axis=axis,
        width=width,
        scale=float(scales[0]),
    )


def write_strips(strips: Strips, target: Target = None) -> None:
    """Write a row for each gene and strip, with a `scale` column unless that is 1."""
    places = pl.DataFrame({"slice": strips.slice, "angle": strips.angle, "strip": strips.strip})
    if not (strips.angle % 1).any():
        places = places.cast(pl.Int64)
    genes, step = pl.DataFrame({"gene": strips.genes}), max(1, 2**19 // len(places))

    def rows(start: int) -> pl.DataFrame:
        frame = genes.slice(start, step).join(places, how="cross", maintain_order="left_right")
        frame = frame.with_columns(value=strips.values[start : start + step].ravel())
        return frame if strips.scale == 1 else frame.with_columns(scale=pl.lit(f"{strips.scale:.9g}"))

    write_table(map(rows, range(0, len(genes), step)), target)


def _whole(table: Table, column: int) -> I64:
    values = table.number(column, non_negative=True)
    if (wrong := (values % 1 != 0) | (values > 2**31)).any():
        raise table.error(f"column `{table.names[column]}` must hold whole numbers from 0", int(wrong.argmax()))
    return values.astype(np.int64)
