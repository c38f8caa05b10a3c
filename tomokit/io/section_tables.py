"""Reads section tables and gene maps."""

import io
import logging
import re

import numpy as np

from tomokit.io.dialect import name_key
from tomokit.io.input import Origin, Source, open_input
from tomokit.io.table import Table
from tomokit.io.tables import read_table
from tomokit.tomo.section_table import SectionTable

log = logging.getLogger(__name__)

TOTALS = ("total", "totals", "sum", "grand_total")
ANNOTATIONS = ("chr", "start", "end", "strand", "length")  # as featureCounts writes them
GENE_COLUMNS = ("gene", "genes", "geneid", "gene_id", "gene_name", "gene_symbol", "symbol", "id", "name", "feature")


def read_section_table(origin: Origin, *, header: bool | None = None) -> SectionTable:
    """Read one row a gene and one column a section. A column without any value is a blank section.

    Sections are often named by numbers, so a first row that counts in even steps is a header too.
    """
    source = open_input(origin)
    source.require("text", "parquet", what="a section table")
    content = source.read()

    def parse(header: bool) -> Table:
        return read_table(Source(io.BytesIO(content), source.name), header=header, what="a section table")

    table = parse(header is not False)
    if header is None and source.kind == "text" and not _has_header(table):
        table = parse(False)
    if table.width < 2 or not table.rows:
        raise table.error("expected a row for each gene: its id, then a value for each section")
    ids, columns = _columns(table)
    genes = table.ids(ids, unique=True).to_list()
    values = table.numbers(columns, non_negative=True, missing=np.nan)
    if len(genes) > 1 and name_key(genes[-1]) in TOTALS:
        log.warning(f"{source.name}: left out the last row, `{genes[-1]}`")
        genes, values = genes[:-1], values[:-1]
    absent = np.isnan(values)
    blank = np.asarray(absent.all(0))
    if len(holes := np.argwhere(absent & ~blank)):
        row, column = map(int, holes[0])
        cause = f"section `{table.names[columns[column]]}` has no value; write 0, or empty the whole section"
        raise table.error(cause, row)
    values[:, blank] = 0
    return SectionTable(genes, [table.names[column] for column in columns], values, blank, source.name)


def _columns(table: Table) -> tuple[int, list[int]]:
    """The column of the ids and those of the sections, without annotations and totals."""
    words = [column for column in range(table.width) if _holds_words(table, column)]
    is_numbered = table.has_header and 0 not in words and name_key(table.names[0]) not in GENE_COLUMNS
    ids = next((column for column in words if name_key(table.names[column]) in GENE_COLUMNS and is_numbered), 0)
    if ids > 1:  # the second column follows row numbers; further on, the sections' order is in doubt too
        raise table.error(f"put the column `{table.names[ids]}` first, and then the sections in cutting order")
    others = [column for column in range(table.width) if column != ids and (column or table.names[0])]
    notes = [column for column in others if column in words or name_key(table.names[column]) in TOTALS + ANNOTATIONS]
    if len(notes) == len(others):
        raise table.error("expected a row for each gene: its id, then a number for each section")
    if notes:
        log.warning(f"{table.source}: left out the columns {', '.join(table.names[column] for column in notes)}")
    return ids, _cutting_order([column for column in others if column not in notes], table.names)


def _holds_words(table: Table, column: int) -> bool:
    """Whether a column has text and no number at all, so that one mistyped value cannot hide a section."""
    text = table.text(column).str.to_lowercase()
    return not text.str.contains(r"^[-+]?[.,]?\d[\d.,e+-]*$").any() and not text.is_in(["", "na", "nan", "n/a"]).all()


def _has_header(table: Table) -> bool:
    first, *names = table.names
    if not first or name_key(first) in GENE_COLUMNS:
        return True
    numbers = []
    for name in names:
        try:
            numbers.append(float("nan" if name in ("", "NA") else name.replace(",", ".")))
        except ValueError:
            continue
    if 2 * len(numbers) <= len(names):
        return True
    with np.errstate(all="ignore"):
        steps = np.diff(numbers)
    if len(steps) < 3 or not (np.all(steps > 0) or np.all(steps < 0)):
        return numbers == list(range(1, len(names) + 1))
    if np.allclose(steps, steps[0]):
        return True
    raise table.error(f"the row `{first}` could be a gene or the sections' numbers; give --header or --no-header")


def _cutting_order(columns: list[int], header: list[str]) -> list[int]:
    """The section columns as they stand, unless a program has sorted them as text: s1, s10, s11, s2."""
    names = [header[column] for column in columns]
    parts = [part for name in names if (part := re.fullmatch(r"(\D*)([0-9]{1,9})", name))]
    if names == sorted(names) and len(parts) == len(names) and len({part[1] for part in parts}) == 1:
        return [column for _, column in sorted(zip((int(part[2]) for part in parts), columns, strict=True))]
    return columns


def read_gene_map(origin: Origin) -> dict[str, str]:
    """Read ids (first column) and their names (second column). A row with an empty name is passed over."""
    table = read_table(origin, known=(*GENE_COLUMNS, "gene_stable_id", "ensembl_gene_id"), what="a gene map")
    if table.width < 2:
        raise table.error("a gene map needs two columns: the id, then the name")
    names: dict[str, str] = {}
    for row, (gene, name) in enumerate(zip(table.ids(0), table.text(1), strict=True)):
        if name not in ("", "NA") and names.setdefault(gene, name) != name:
            raise table.error(f"`{gene}` is named both `{names[gene]}` and `{name}`; keep one", row)
    return names
