"""Reads and checks the workflow's sample sheet."""

import re
import shlex
from pathlib import Path

from tomokit.io.tables import read_table

SECTIONS = ("x", "y", "z", "mask")
PATHS = ("edges", *SECTIONS, "truth")
OPTIONS = ("read_options", "fit_options")
COLUMNS = ("sample", *PATHS, *OPTIONS)


def read_sheet(path: str) -> dict[str, dict[str, str]]:
    """Each sample's cells, "" where a cell or its column is absent. Paths are taken from the sheet's own folder."""
    table = read_table(path, header=True, known=COLUMNS, what="a sample sheet")
    found = {name: table.find(name) for name in COLUMNS}
    if unknown := [name for column, name in enumerate(table.names) if column not in found.values()]:
        raise table.error(f"there is no use for the column `{unknown[0]}`; the columns are {', '.join(COLUMNS)}")
    cells = {name: [""] * table.rows if column is None else table.text(column) for name, column in found.items()}
    samples = {}
    for number, name in enumerate(table.ids("sample", unique=True)):
        row = {column: values[number] for column, values in cells.items()}
        if not re.fullmatch(r"\w[\w.-]*", name):  # it becomes a folder, a wildcard and part of a Slurm job's name
            raise table.error(f"name the sample {name!r} with letters, digits, _, . and - only", number)
        if {column for column in ("edges", *SECTIONS) if row[column]} not in ({"edges"}, set(SECTIONS)):
            raise table.error("give either edges, or all of x, y, z and mask", number)
        for column in OPTIONS:
            try:
                shlex.split(row[column])
            except ValueError as error:
                raise table.error(f"{column}: {error}", number) from None
        samples[name] = row | {
            column: str(Path(path).resolve().parent / row[column]) for column in PATHS if row[column]
        }
    return samples
