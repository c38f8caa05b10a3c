"""Spot tables and AnnData files."""

import contextlib
import itertools
import logging
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tomokit.errors import DataError
from tomokit.io.dialect import name_key
from tomokit.io.input import Origin, Source, open_input
from tomokit.io.output import Target, open_output
from tomokit.io.table import Table
from tomokit.io.tables import format_table, stream_table
from tomokit.runtime.arrays import F64x2
from tomokit.runtime.memory import require_memory
from tomokit.tomo.spots import Spots
from tomokit.tomo.values import AXES, Expression

if TYPE_CHECKING:
    import polars as pl

log = logging.getLogger(__name__)

ID_NAMES = ("spot", "", "id", "barcode", "cell", "spot_id", "cell_id", "component")
NODE_NAMES = ("node", "side", "error")
NUMBER = r"(?i)^[-+]?([\d.,]+(e[-+]?\d+)?|inf)$"


def read_spots(origin: Origin, *, by: str | None = None) -> Spots:
    """Read a table of `x y [z]` and one column a gene, or an .h5ad file. The column `by` is a label, not a gene.

    Ids and columns of text become `labels`. In a table of nodes, each value of a text column also becomes a gene
    that is 1 in the nodes that carry it.
    """
    source = open_input(origin)
    source.require("text", "parquet", "hdf5", what="a spot table or an .h5ad file")
    if source.kind != "hdf5":
        return _from_table(source, by)
    from tomokit.io.h5ad import parse_h5ad

    with _on_disk(source) as path:
        return parse_h5ad(path, source.name, by)


def read_located(origin: Origin, *, by: str | None = None, kind: Any = Expression) -> Any:
    """Read spots, or one of our HDF5 values of this `kind`: by default a volume or a reconstruction."""
    source = open_input(origin)
    source.require("text", "parquet", "hdf5", what="a spot table, a volume or a reconstruction")
    if source.kind != "hdf5":
        return _from_table(source, by)
    from tomokit.io.h5ad import is_h5ad, parse_h5ad
    from tomokit.io.hdf5 import read_hdf5

    with _on_disk(source) as path, open(path, "rb") as file:
        return parse_h5ad(path, source.name, by) if is_h5ad(path) else read_hdf5(Source(file, source.name, path), kind)


@contextlib.contextmanager
def _on_disk(source: Source) -> Iterator[str]:
    if source.path:
        yield source.path
        return
    with tempfile.NamedTemporaryFile(prefix="tomokit-") as file:
        shutil.copyfileobj(source, file, 2**20)
        file.flush()
        yield file.name


def write_spots(spots: Spots, target: Target = None) -> None:
    """Write the labels, the coordinates and one column a gene."""
    step = max(1, 2**22 // max(len(spots.genes), 1))
    dense = isinstance(spots.values, np.ndarray)
    by_spot = spots.values.T if dense else spots.values.T.tocsr()
    rows = [slice(start, start + step) for start in range(0, len(spots.positions), step)]
    bands = ((spots.positions[each], by_spot[each] if dense else by_spot[each].toarray()) for each in rows)
    write_spot_rows(spots.genes, bands, target, spots.labels)


def write_spot_rows(
    genes: Sequence[str], bands: Iterable[tuple[Any, Any]], target: Target, labels: "pl.DataFrame | None" = None
) -> None:
    """Write bands of spots x coordinates and spots x genes. A gene may have the name of a coordinate."""
    import polars as pl

    done = 0
    with open_output(target) as file:
        for positions, values in bands:
            frame = pl.DataFrame(positions, list(AXES[: positions.shape[1]]), orient="row")
            frame = frame.with_columns(pl.col(pl.Float64).round_sig_figs(12))
            frame = frame if labels is None else labels.slice(done, frame.height).hstack(frame)
            if not done:
                file.writelines(format_table(pl.DataFrame([(*frame.columns, *genes)], orient="row"), header=False))
            if genes:
                frame = frame.hstack(pl.DataFrame(values, orient="row"))
            file.writelines(format_table(frame, header=False))
            done += frame.height


def _from_table(source: Source, by: str | None) -> Spots:
    import polars as pl

    parts = stream_table(source, known=("x", "y", "z", "spot", "node"), what="a spot table")
    first = next(parts)
    axes, ids, texts, genes = _roles(first, by)
    label_columns = {first.names[column] or "spot": column for column in sorted(ids + texts)}
    if len(label_columns) < len(ids + texts):
        raise first.error("two columns of text have one name, or none; rename them")
    positions, values, labels, size = [], [], [], 0
    for part in itertools.chain([first], parts):
        positions.append(part.numbers(axes))
        values.append(_compact(part.numbers(genes).T) if genes else np.empty((0, part.rows)))
        labels.append(pl.DataFrame({name: part.text(column) for name, column in label_columns.items()}))
        size += values[-1].nbytes
        require_memory(2 * size, f"reading {source.name}, up to here,", "use fewer genes, or a sparse .h5ad file")
    names, table, frame = [first.names[gene] for gene in genes], np.hstack(values), pl.concat(labels)
    if not table.shape[1]:
        raise first.error("the table has no spots")
    text_names = [first.names[column] or "spot" for column in texts]
    if texts and first.find("node") is not None:
        names, table = _with_indicators(names, table, [frame[name] for name in text_names])
    elif texts:
        log.info(f"{source.name}: not genes, as they hold text: {', '.join(text_names[:8])}")
    try:
        spots = Spots(positions=np.vstack(positions), genes=names, values=table, labels=frame if frame.width else None)
    except DataError as error:
        raise first.error(str(error)) from error
    return _without_total(spots, source.name)


def _without_total(spots: Spots, name: str) -> Spots:
    """A spreadsheet's closing row of sums would pass for a spot."""
    last = spots.labels.row(-1) if spots.labels is not None and len(spots.positions) > 1 else ()
    if not any(re.fullmatch(r"(?i)(grand )?(totals?|sums?):?", label) for label in last):
        return spots
    log.warning(f"{name}: the last row holds totals and is left out")
    return spots.take(np.arange(len(spots.positions) - 1))


def axis_columns(table: Table) -> list[int]:
    """The first columns named x, y and z: flies have genes named y and z too."""
    keys = [name_key(name) for name in table.names] if table.has_header else []
    if "x" not in keys or "y" not in keys:
        found = f"the columns are {', '.join(table.names[:6])}" if keys else "there is no header"
        raise table.error(f"expected a table with the coordinates x and y, but {found}")
    return [keys.index(axis) for axis in AXES if axis in keys]


def _roles(table: Table, by: str | None) -> tuple[list[int], list[int], list[int], list[int]]:
    """The columns of the coordinates, of ids, of other text and of genes."""
    axes, keys = axis_columns(table), [name_key(name) for name in table.names]
    id_names = ID_NAMES + (NODE_NAMES if "node" in keys else ())
    ids = sorted({keys.index(name) for name in id_names if name in keys} | ({table.index(by)} if by else set()))
    if set(ids) & set(axes):
        raise table.error(f"`{by}` is a coordinate; group by another column")
    rest = sorted(set(range(table.width)) - {*axes, *ids})
    row = b"".join(table.tsv(np.arange(table.rows) == 0)).decode().rstrip("\n").split("\t")
    doubtful = rest if len(row) != table.width else [column for column in rest if not re.match(NUMBER, row[column])]
    texts = [column for column in doubtful if table.rows and holds_text(table, column)]
    genes = sorted(set(rest) - set(texts))
    if len(axes) == 3 and any(max(axes[:2]) < gene < axes[2] for gene in genes):
        raise table.error(
            f"`{table.names[axes[2]]}` may be a coordinate or a gene; move it next to x and y, or rename it"
        )
    return axes, ids, texts, genes


def holds_text(table: Table, column: int) -> bool:
    """Whether a column is mostly words, or all empty."""
    text = table.text(column)
    numbers = int(text.str.contains(NUMBER).sum())
    words = int((~text.str.to_lowercase().is_in(["", "na", "nan"])).sum()) - numbers
    return bool(words > numbers or (text == "").all())


def _compact(values: F64x2) -> Any:
    """Counts take half the memory as float32, which holds them exactly."""
    with np.errstate(over="ignore"):
        short = values.astype(np.float32, order="C")
    return short if np.array_equal(short, values) else np.ascontiguousarray(values)


def _with_indicators(genes: list[str], values: Any, labels: "list[pl.Series]") -> tuple[list[str], Any]:
    import scipy.sparse as sp

    genes, blocks = list(genes), [sp.csr_array(values)]
    for column in labels:
        nodes = np.flatnonzero((column != "").to_numpy())
        levels, level = np.unique(column.gather(nodes).to_numpy().astype(str), return_inverse=True)
        plain = len(labels) == 1 and not set(levels) & set(genes)
        genes += [str(each) if plain else f"{column.name}={each}" for each in levels]
        blocks.append(sp.csr_array((np.ones(len(nodes)), (level, nodes)), (len(levels), len(column))))
    return genes, sp.vstack(blocks, format="csr")
