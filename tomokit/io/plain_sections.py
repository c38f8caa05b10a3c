"""Sections as the files that a laboratory would have: three tables and a mask."""

import io
from pathlib import Path

import numpy as np

from tomokit.io.output import Target, open_output
from tomokit.tomo.values import AXES, Mask, Sections


def write_plain_sections(sections: Sections, folder: str | Path) -> None:
    """Write the raw values as x.tsv, y.tsv and z.tsv, and mask.npy, into a folder that is made if need be."""
    import polars as pl

    from tomokit.io.tables import write_table

    Path(folder).mkdir(parents=True, exist_ok=True)
    for axis, raw in zip(AXES, sections.raw, strict=True):
        whole = not (raw % 1).any() and raw.max() < 2**53
        names = [f"{axis}{number + 1}" for number in range(raw.shape[1])]
        table = pl.DataFrame(raw.astype(np.int64) if whole else raw, names, orient="row")
        write_table(table.insert_column(0, pl.Series("gene", sections.genes)), Path(folder, f"{axis}.tsv"))
    write_mask(sections.mask, Path(folder, "mask.npy"))


def write_mask(mask: Mask, target: Target) -> None:
    content = io.BytesIO()
    np.save(content, mask)
    with open_output(target, binary=True) as file:
        file.write(content.getvalue())
