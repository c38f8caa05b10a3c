import dataclasses
import logging
import re

import numpy as np
import pytest
from support.tomography_oracles import members

from tomokit.errors import DataError
from tomokit.tomo import Placement, SectionTable, assemble_sections

_x, _y, _z = np.indices((12, 12, 9))
MASK = (_x < 8) & (_y + _x < 9 + 3 * (_x < 2)) & (_z <= 1 + 2 * _x) & (_y < 12 - 2 * _x)
GENES = [f"g{gene}" for gene in range(150)]


def tables(mask=MASK, genes=GENES):
    values = np.random.default_rng(0).gamma(2, size=(len(genes), mask.sum())) * np.linspace(1, 9, len(genes))[:, None]
    return [table_of(genes, values @ member) for member in members(mask)]


def table_of(genes, values):
    size = values.shape[1]
    return SectionTable(genes, [f"s{section + 1}" for section in range(size)], values, np.zeros(size, bool))


def test_area_scaling_follows_the_areas_and_keeps_totals_and_raw_values():
    x, y, z = tables()
    x.values[:, 2] *= 2
    sections = assemble_sections([x, y, z], MASK)
    grand = np.mean([table.values.sum() for table in (x, y, z)])
    for table, area in zip(sections.tables, sections.areas, strict=True):
        np.testing.assert_allclose(table.sum(0), grand * area / MASK.sum())
    np.testing.assert_array_equal(sections.raw[0], x.values)


def test_spike_ins_give_the_efficiencies_and_are_no_genes():
    plain = tables(genes=[*GENES, "ERCC8"])
    rng = np.random.default_rng(0)
    spiked = [
        table_of(
            [*t.genes, "ERCC-00002"], np.vstack([t.values, np.ones(len(t.names))]) * rng.uniform(0.7, 1, len(t.names))
        )
        for t in plain
    ]
    sections = assemble_sections(spiked, MASK, normalize="spike-ins")
    assert sections.genes == plain[0].genes
    np.testing.assert_allclose(sections.tables[1] / sections.tables[1].sum(), plain[1].values / plain[1].values.sum())
    with pytest.raises(DataError, match="spike-ins"):
        assemble_sections(plain, MASK, normalize="spike-ins")


def test_genes_are_joined_by_name_and_losses_reported(caplog):
    caplog.set_level(logging.INFO)
    x, y, z = tables()
    sections = assemble_sections([x, table_of(GENES[:1:-1], y.values[:1:-1]), z], MASK)
    assert sections.genes == GENES[2:] and "left out 2 genes" in caplog.text
    np.testing.assert_array_equal(sections.raw[1], y.values[2:])
    with pytest.raises(DataError, match="no gene is in all three"):
        assemble_sections([x, y, table_of([gene.upper() for gene in GENES], z.values)], MASK)


def test_a_gene_map_never_merges_genes():
    sections = assemble_sections(tables(), MASK, gene_map={"g0": "shh", "g1": "pax", "g2": "pax"})
    assert sections.genes[:4] == ["shh", "pax_g1", "pax_g2", "g3"]
    with pytest.raises(DataError, match="names none"):
        assemble_sections(tables(), MASK, gene_map={"shh": "g0"})


def test_failed_and_named_sections_are_missing():
    x, y, z = tables()
    x.values[:, 3] /= 100
    sections = assemble_sections([x, y, z], MASK, failed={"z": [2]})
    assert [np.flatnonzero(flags).tolist() for flags in sections.missing] == [[3], [], [1]]


def test_a_range_is_counted_before_reversing():
    x, y, z = tables()
    longer = table_of(GENES, np.pad(x.values[:, ::-1], [(0, 0), (2, 1)], constant_values=99))
    sections = assemble_sections([longer, y, z], MASK, ranges={"x": (3, 14)}, reverse="x")
    np.testing.assert_array_equal(sections.raw[0], x.values)
    with pytest.raises(DataError, match="sections 1 to 15"):
        assemble_sections([longer, y, z], MASK, ranges={"x": (3, 16)})


def test_logs_and_then_polynomials():
    logs = assemble_sections(tables(), MASK, normalize="none", take_log=True)
    fitted = assemble_sections(tables(), MASK, normalize="none", take_log=True, polynomial=2)
    np.testing.assert_allclose(logs.tables[2], np.log1p(logs.raw[2]))
    np.testing.assert_allclose(fitted.tables[2][0], np.polyval(np.polyfit(range(9), logs.tables[2][0], 2), range(9)))


@pytest.mark.parametrize(
    ("wrong", "flags", "placement"),
    [
        (MASK[::-1], "--flip-mask x", Placement(flip="x")),
        (np.roll(MASK, 3, 0), "--shift-mask=-3,0,0", Placement(shift=(-3, 0, 0))),
        (MASK.transpose(2, 0, 1), "--mask-axes yzx", Placement(axes="yzx")),
    ],
)
def test_a_misplaced_mask_is_refused_with_the_flags_that_fit(wrong, flags, placement):
    with pytest.raises(DataError, match=re.escape(flags)):
        assemble_sections(tables(), wrong)
    assert np.array_equal(assemble_sections(tables(), wrong, placement=placement).mask, MASK)


def test_the_check_can_be_overruled_and_spares_tables_scaled_to_one_total():
    assert np.array_equal(assemble_sections(tables(), MASK[:, ::-1], check=False).mask, MASK[:, ::-1])
    even = [dataclasses.replace(table, values=np.ones_like(table.values)) for table in tables()]
    assert np.array_equal(assemble_sections(even, MASK).mask, MASK)
