"""Three section tables and a mask become `Sections`."""

import dataclasses
import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import numpy as np

from tomokit.errors import DataError
from tomokit.runtime.arrays import F64, F64x2, Flags
from tomokit.tomo.mask_fit import Placement, check_mask
from tomokit.tomo.profiles import LARGEST_VALUE
from tomokit.tomo.section_table import SectionTable, failed_sections, rename_genes
from tomokit.tomo.values import AXES, Mask, PerAxis, Sections, require, section_areas

log = logging.getLogger(__name__)

Normalization = Literal["area", "spike-ins", "none"]


def assemble_sections(
    tables: Sequence[SectionTable],
    mask: Mask,
    *,
    normalize: Normalization = "area",
    take_log: bool = False,
    polynomial: int | None = None,
    gene_map: Mapping[str, str] | None = None,
    voxel_size: tuple[float, float, float] = (1.0, 1.0, 1.0),
    ranges: Mapping[str, tuple[int, int]] | None = None,
    reverse: str = "",
    failed: Mapping[str, Collection[int]] | None = None,
    failed_below: float = 0.1,
    placement: Placement = Placement(),  # noqa: B008 - immutable
    check: bool = True,
) -> Sections:
    """Join the x, y and z tables on their genes, check the mask against them, and find the size factors.

    `ranges` (first and last section kept) and `failed` count each axis's columns from 1, before `reverse`.
    The mask describes the tables after all three.
    """
    require(len(tables) == 3, "three section tables are needed: x, y and z")
    ranges, failed = ranges or {}, failed or {}
    chosen = [_choose(t, ranges.get(a), failed.get(a, ()), a in reverse) for a, t in zip(AXES, tables, strict=True)]
    real, spikes = zip(*(table.without_spike_ins() for table in chosen), strict=True)
    if dropped := max(len(before.genes) - len(after.genes) for before, after in zip(chosen, real, strict=True)):
        log.info(f"left out {dropped:,} spike-ins and other rows that are no genes")
    genes, raw = _join(real, gene_map or {})
    totals = [np.where(table.blank, np.nan, values.sum(0)) for table, values in zip(real, raw, strict=True)]
    for table, total in zip(real, totals, strict=True):
        require(np.nansum(total) > 0, f"{table.source}: the genes shared by the three tables are zero in every section")
    check_mask(mask, totals, placement, shape_only=not check)
    placed = placement.apply(mask)
    require(placed.any(), "the shift moves all tissue out of the mask")
    if lost := int(mask.sum() - placed.sum()):
        log.warning(f"the shift moves {lost:,} tissue voxels out of the mask")
    areas = section_areas(placed)
    yields = spikes if normalize == "spike-ins" else [values.sum(0) for values in raw]
    missing = []
    for axis, table, values, area, found in zip(AXES, real, raw, areas, yields, strict=True):
        gone = table.blank | failed_sections(values, area, below=failed_below) | ((found == 0) & (normalize != "none"))
        missing.append(gone & (area > 0))
        if not np.any(~gone & (area > 0)):
            what = "spike-ins" if normalize == "spike-ins" else "signal"
            raise DataError(f"no section with tissue holds any {what}", source=table.source)
        _report(axis, table, values, area, missing[-1])
    factors = _size_factors(normalize, raw, spikes, areas, missing)
    sections = Sections(
        genes=genes, mask=placed, voxel_size=voxel_size, raw=raw, size_factors=factors, missing=tuple(missing)
    )
    if take_log or polynomial is not None:
        unfitted = map(np.log1p, sections.tables) if take_log else sections.tables
        pairs = zip(unfitted, sections.observed, strict=True)
        sections = dataclasses.replace(sections, processed=tuple(_fit_polynomial(*pair, polynomial) for pair in pairs))
    log.info(f"{len(genes):,} genes, {' x '.join(map(str, placed.shape))} sections, {placed.sum():,} tissue voxels")
    return sections.stamped(
        "load-sections",
        tables=[table.source for table in tables],
        normalize=normalize,
        log=take_log,
        polynomial=polynomial,
        gene_map=bool(gene_map),
        sections=dict(ranges),
        reverse=reverse,
        failed={axis: sorted(numbers) for axis, numbers in failed.items()},
        failed_below=failed_below,
        mask=placement._asdict(),
        check_mask=check,
    )


def _choose(table: SectionTable, kept: tuple[int, int] | None, failed: Collection[int], reverse: bool) -> SectionTable:
    size = len(table.names)
    first, last = kept or (1, size)
    if not 1 <= first <= last <= size or not all(1 <= number <= size for number in failed):
        raise DataError(f"the table has sections 1 to {size}; name only those, in rising order", source=table.source)
    if table.values.max(initial=0) > LARGEST_VALUE:
        raise DataError(f"a value is above {LARGEST_VALUE:g}; scale the table down", source=table.source)
    blank = table.blank | np.isin(np.arange(1, size + 1), list(failed))
    table = dataclasses.replace(table, blank=blank).select(slice(first - 1, last))
    return table.select(slice(None, None, -1)) if reverse else table


def _join(tables: Sequence[SectionTable], gene_map: Mapping[str, str]) -> tuple[list[str], PerAxis]:
    """The genes that all three tables list, in the order of the first."""
    ids = {gene for table in tables for gene in table.genes}
    if gene_map:
        named = len(ids & gene_map.keys())
        require(named, "the gene map names none of the genes; its first column must hold the tables' ids")
        log.info(f"the gene map names {named:,} of {len(ids):,} ids")
    rows = [{gene: row for row, gene in enumerate(rename_genes(t.genes, gene_map, among=ids))} for t in tables]
    genes = [gene for gene in rows[0] if gene in rows[1] and gene in rows[2]]
    examples = ", ".join(repr(next(iter(found), "")) for found in rows)
    require(genes, f"no gene is in all three tables (they begin with {examples}); use one kind of id, or --gene-map")
    if dropped := len(set().union(*rows)) - len(genes):
        counts = ", ".join(f"{len(found) - len(genes):,} of {axis}" for axis, found in zip(AXES, rows, strict=True))
        log.info(f"left out {dropped:,} genes that are missing from an axis ({counts})")
    return genes, tuple(t.values[[found[gene] for gene in genes]] for t, found in zip(tables, rows, strict=True))


def _report(axis: str, table: SectionTable, values: F64x2, area: F64, missing: Flags) -> None:
    if outside := values[:, area == 0].sum() / values.sum():
        log.info(f"{axis}: left out {outside:.1%} of the signal, in {np.sum(area == 0)} sections without tissue")
    if missing.any():
        names = ", ".join(table.names[section] for section in np.flatnonzero(missing).tolist())
        log.info(f"{axis}: failed or empty sections, treated as missing: {names}")


def _size_factors(
    normalize: Normalization, raw: PerAxis, spikes: Sequence[F64], areas: PerAxis, missing: Sequence[Flags]
) -> PerAxis:
    if normalize == "none":
        return ()
    seen = [(area > 0) & ~gone for area, gone in zip(areas, missing, strict=True)]
    totals = [values.sum(0) for values in raw]
    covered = [area[kept].sum() / area.sum() for area, kept in zip(areas, seen, strict=True)]
    grand = np.mean([total[kept].sum() / share for total, kept, share in zip(totals, seen, covered, strict=True)])
    factors = []
    for total, spiked, area, kept, share in zip(totals, spikes, areas, seen, covered, strict=True):
        efficiency = total[kept] / area[kept] if normalize == "area" else spiked[kept]
        factors.append(np.ones(len(area)))
        factors[-1][kept] = efficiency * np.sum(total[kept] / efficiency) / (grand * share)
    return tuple(factors)


def _fit_polynomial(table: F64x2, seen: Flags, degree: int | None) -> F64x2:
    """Each gene's least-squares polynomial over the observed sections, cut off at 0."""
    if degree is None or degree >= seen.sum() - 1:
        return table
    places = np.flatnonzero(seen)
    scaled = np.interp(places, places[[0, -1]], [-1, 1])
    basis = np.linalg.qr(np.polynomial.chebyshev.chebvander(scaled, degree))[0]
    fitted = np.zeros_like(table)
    fitted[:, seen] = np.maximum(table[:, seen] @ basis @ basis.T, 0)
    return fitted
