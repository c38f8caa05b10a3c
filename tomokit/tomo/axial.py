"""Genes that peak along one axis."""

import functools
import logging
import math

import numpy as np
import polars as pl

from tomokit.tomo.section_table import SectionTable
from tomokit.tomo.significance import q_values
from tomokit.tomo.spots import standardise
from tomokit.tomo.values import require

log = logging.getLogger(__name__)

FAILED = 0.05  # of the total of a typical section


def find_axial_genes(
    table: SectionTable, *, threshold: float = 1.0, min_length: int = 4, normalize: bool = True
) -> pl.DataFrame:
    """`gene start end peak length z p q`, in the order of the peaks.

    A gene's peak is its longest run of sections with z-scores over `threshold`; those of `min_length` or more are
    listed. p is the exact chance of so long a run when the sections are shuffled, and q counts all varying genes.
    Spike-ins are left out. `normalize` divides each section by its total, and passes over those with next to no
    counts; a run may span them.
    """
    table, _ = table.without_spike_ins()
    genes, counts, totals = table.genes, table.values, table.values.sum(0)
    require(totals.any(), f"{table.source}: the table is all zeros")
    failed = totals < FAILED * np.median(totals[totals >= FAILED * totals.mean()]) if normalize else False
    kept = np.flatnonzero(~(table.blank | failed))
    require(len(kept) > min_length, f"only {len(kept)} sections have counts, too few for a run of {min_length}")
    z = standardise(counts[:, kept] / (totals[kept] if normalize else 1.0))
    high = z > threshold
    length, end, height = np.zeros(len(z), np.int64), np.zeros(len(z), np.int64), np.zeros(len(z))
    run, area = np.zeros_like(length), np.zeros_like(height)
    for section in range(len(kept)):
        run, area = (run + 1) * high[:, section], (area + z[:, section]) * high[:, section]
        better = (run > length) | ((run == length) & (area > height))
        length[better], end[better], height[better] = run[better], section, area[better]
    found = np.flatnonzero(length >= min_length)
    length, end = length[found], end[found]
    inside = (np.arange(len(kept)) > (end - length)[:, None]) & (np.arange(len(kept)) <= end[:, None])
    peak = np.where(inside, z[found], -np.inf).argmax(1)
    marks = zip(high[found].sum(1).tolist(), length.tolist(), strict=True)
    p = np.array([_chance_of_run(len(kept), marked, longest) for marked, longest in marks])
    q = q_values(p, int(z.any(1).sum()))
    names = pl.Series(list(table.names)).gather(kept)
    log.info(
        f"{len(found):,} of {len(genes):,} genes peak, {np.count_nonzero(q < 0.05):,} with q under 0.05; "
        f"{len(totals) - len(kept)} of {len(totals)} sections passed over as failed"
    )
    peaks = pl.DataFrame(
        {
            "gene": pl.Series(genes, dtype=pl.String).gather(found),
            "start": names.gather(end - length + 1),
            "end": names.gather(end),
            "peak": names.gather(peak),
            "length": length,
            "z": z[found, peak],
            "p": p,
            "q": q,
        }
    )
    return peaks[np.lexsort((p, peak))]


@functools.cache
def _chance_of_run(sections: int, marked: int, length: int) -> float:
    """By inclusion and exclusion over the gaps between unmarked sections that hold `length` marked ones."""
    gaps = sections - marked + 1
    ways = sum(
        (-1) ** (long + 1) * math.comb(gaps, long) * math.comb(sections - long * length, gaps - 1)
        for long in range(1, marked // length + 1)
    )
    return ways / math.comb(sections, marked)
