"""Drops the rows of any table by the value in one column."""

import logging
from collections.abc import Iterable, Iterator

import numpy as np

from tomokit.errors import DataError
from tomokit.io.table import Table
from tomokit.runtime.arrays import F64

log = logging.getLogger(__name__)

FIRST_NAMES = ("node_a", "node_1", "node", "spot", "gene", "geneid", "gene_id", "metric")  # these show a header


def filter_rows(
    parts: Iterable[Table],
    *,
    column: str | None = None,
    below: float | None = None,
    above: float | None = None,
    quantile: float | None = None,
    by: str | None = None,
    invert: bool = False,
) -> Iterator[bytes | memoryview]:
    """TSV of the rows whose value is not strictly below `below`, above `above` or below the quantile.

    `parts` are the pieces of one table; under `quantile` there must be just one. A row with no value is kept.
    """
    if sum(limit is not None and not np.isnan(limit) for limit in (below, above, quantile)) != 1:
        raise DataError("give one number for exactly one of --below, --above and --quantile")
    rows = kept = missing = 0
    for place, table in enumerate(parts):
        index = table.width - 1 if column is None else table.index(column)
        group = table.find("component") if by is None else table.index(by)
        if column is None and index == group and index:  # the groups' column ends a table that has no score
            index -= 1
        values = table.number(index, missing=np.nan)
        if place == 0:  # a later part may be too short to judge by
            table.refuse_thousands(index, values)
        if quantile is not None:
            beyond = values < _cutoffs(values, quantile, None if group is None else table.codes(group)[0])
        else:
            beyond = (values < (-np.inf if below is None else below)) | (values > (np.inf if above is None else above))
        if place == 0 and table.has_header:
            yield table.header_tsv()
        keep = beyond if invert else ~beyond
        yield from table.tsv(keep)
        rows, kept, missing = rows + table.rows, kept + int(keep.sum()), missing + int(np.isnan(values).sum())
    log.info(f"dropped {rows - kept:,} of {rows:,} rows by column `{table.names[index]}`, and kept {kept:,}")
    if missing:
        log.warning(
            f"{missing:,} rows have no value in `{table.names[index]}` and were {'dropped' if invert else 'kept'}"
        )


def _cutoffs(values: F64, quantile: float, group: np.ndarray | None) -> F64:
    """Each row's cutoff: the quantile of its group."""
    cutoffs = np.full(len(values), -np.inf)
    known = np.flatnonzero(~np.isnan(values))
    members = [known]
    if group is not None:
        members = np.split(known[np.argsort(group[known], kind="stable")], np.cumsum(np.bincount(group[known]))[:-1])
    wanted = 0
    for rows in filter(len, members):
        cutoffs[rows] = np.quantile(values[rows], quantile)
        wanted += int(np.ceil(quantile * (len(rows) - 1) - 1e-9))
    if len(members) == 1 and len(known):
        log.info(f"the {quantile:g} quantile is {cutoffs[known[0]]:.10g}")
    found = int((values < cutoffs).sum())
    if found < wanted:
        log.info(f"ties at the cutoff: {found / len(known):.2%} of the rows lie below it, not {quantile:.2%}")
    return cutoffs
