"""One axis of a tomo-seq experiment as it was saved, and the steps that need no other axis."""

import dataclasses
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tomokit.runtime.arrays import F64, F64x2, Flags

SPIKE_IN = re.compile(r"ERCC[-_.]\d{5}|SIRV\d")  # not the genes ERCC1 to ERCC8
TALLIES = {"__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"}  # HTSeq's
TALLIES |= {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}  # STAR's
TRANSCRIPTOME = 100  # detected genes; this many do not all fall silent in one section for a biological reason


@dataclass(frozen=True, eq=False)
class SectionTable:
    """Genes x sections, in cutting order. `blank` marks the sections that were saved without any value."""

    genes: Sequence[str]
    names: Sequence[str]
    values: F64x2
    blank: Flags
    source: str = "the table"

    def without_spike_ins(self) -> tuple["SectionTable", F64]:
        """The real genes, and each section's total of spike-ins."""
        spiked = np.array([bool(SPIKE_IN.match(gene)) for gene in self.genes], bool)
        real = np.flatnonzero(~spiked & np.array([gene not in TALLIES for gene in self.genes], bool))
        table = dataclasses.replace(self, genes=[self.genes[row] for row in real.tolist()], values=self.values[real])
        return table, self.values[spiked].sum(0)

    def select(self, sections: slice) -> "SectionTable":
        parts = {"names": self.names[sections], "values": self.values[:, sections], "blank": self.blank[sections]}
        return dataclasses.replace(self, **parts)  # type: ignore[arg-type]


def failed_sections(values: F64x2, areas: F64, *, below: float = 0.1) -> Flags:
    """Sections with tissue whose total per area is under `below` times the median of the two on either side.

    A run of failures is caught by a quarter of that share of the whole axis's median. A table of few genes has no
    failures, because there an empty section may be the truth.
    """
    failed = np.zeros(len(areas), bool)
    inside = np.flatnonzero(areas > 0)
    if len(inside) > 2 and np.median(np.count_nonzero(values[:, inside], axis=0)) >= TRANSCRIPTOME:
        density = values[:, inside].sum(0) / areas[inside]
        around = [np.median([*density[max(at - 2, 0) : at], *density[at + 1 : at + 3]]) for at in range(len(inside))]
        failed[inside] = density < below * np.maximum(around, np.median(density) / 4)
    return failed


def rename_genes(genes: Sequence[str], names: Mapping[str, str], *, among: Iterable[str] = ()) -> list[str]:
    """Each gene's name, or its id if it has none. Genes that would share a name become NAME_ID, and are never merged.

    `among` lists further ids to tell these from, such as the other axes' genes.
    """
    present = set(genes)
    uses = Counter(names[gene] for gene in present.union(among) if gene in names)
    uses.update(present - names.keys())
    return [gene if gene not in names else names[gene] + f"_{gene}" * (uses[names[gene]] > 1) for gene in genes]
