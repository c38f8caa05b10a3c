"""Reads section tables and gene maps."""

import io
import re

import numpy as np

from tomokit.io.dialect import name_key
from tomokit.io.input import Origin, Source, open_input
from tomokit.io.table import Table
from tomokit.io.tables import read_table
from tomokit.tomo.section_table import SectionTable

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
    genes = table.ids(0, unique=True).to_list()
    columns = _cutting_order(table.names)
    values = table.numbers(columns, non_negative=True, missing=np.nan)
    absent = np.isnan(values)
    blank = absent.all(0)
    if len(holes := np.argwhere(absent & ~blank)):
        row, column = map(int, holes[0])
        cause = f"section `{table.names[columns[column]]}` has no value; write 0, or empty the whole section"
        raise table.error(cause, row)
    values[:, blank] = 0
    return SectionTable(genes, [table.names[column] for column in columns], values, blank, source.name)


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


def _cutting_order(names: list[str]) -> list[int]:
    """The section columns as they stand, unless a program has sorted them as text: s1, s10, s11, s2."""
    columns = list(range(1, len(names)))
    parts = [re.fullmatch(r"(\D*)([0-9]{1,9})", name) for name in names[1:]]
    if names[1:] == sorted(names[1:]) and all(parts) and len({part[1] for part in parts if part}) == 1:
        numbers = [int(part[2]) for part in parts if part]
        columns.sort(key=lambda column: numbers[column - 1])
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
