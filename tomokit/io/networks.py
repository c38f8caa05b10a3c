"""Reads gene networks: BioGRID TAB3, STRING links, or a plain table of pairs."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tomokit.io.input import Origin
from tomokit.io.table import Table
from tomokit.io.tables import read_table
from tomokit.runtime.arrays import I64

log = logging.getLogger(__name__)

BIOGRID_NAMES = ("Official Symbol", "Systematic Name", "Entrez Gene")
PAIRS = (("gene1", "gene2"), ("gene_a", "gene_b"), ("protein1", "protein2"), ("source", "target"), ("from", "to"))
KNOWN = ("#BioGRID Interaction ID", "BioGRID Interaction ID", *(name for pair in PAIRS for name in pair))
Lookup = Callable[[str], int]


def read_network(origin: Origin, genes: Sequence[str], *, names: Origin = None, min_score: float = 400) -> Any:
    """A symmetric sparse adjacency over `genes`; those that the network lacks have no links.

    BioGRID gives its physical interactions, and STRING its links from `min_score` up, with `names` its info or alias
    file. A plain table has two names a row and may add a weight. A pair that is repeated counts once.
    """
    from scipy.sparse import csr_array

    table = read_table(origin, known=KNOWN, what="a gene network")
    find = _lookup(genes)
    weights, advice = np.ones(table.rows), "use one kind of id (load-sections --gene-map renames the genes)"
    if table.find("Official Symbol Interactor A") is not None:
        ends = [np.full(table.rows, -1), np.full(table.rows, -1)]
        for name in BIOGRID_NAMES:
            found = (_numbered(table, f"{name} Interactor {side}", find) for side in "AB")
            ends = [np.where(old < 0, new, old) for old, new in zip(ends, found, strict=True)]
        one_species = table.text("Organism ID Interactor A") == table.text("Organism ID Interactor B")
        weights *= (one_species & (table.text("Experimental System Type").str.to_lowercase() == "physical")).to_numpy()
        example: int | str = "Official Symbol Interactor A"
    elif table.find("protein1") is not None and table.find("combined_score") is not None:
        find = _string_lookup(find, names)
        ends, example = [_numbered(table, column, find) for column in ("protein1", "protein2")], "protein1"
        weights *= table.number("combined_score", non_negative=True) >= min_score
        advice = advice if names else "give STRING's info or alias file with --ppi-names"
    else:
        pair, weight = _plain_columns(table)
        ends, example = [_numbered(table, column, find) for column in pair], pair[0]
        weights = weights if weight is None else table.number(weight, non_negative=True)
    first, second = np.minimum(*ends), np.maximum(*ends)
    if second.max(initial=-1) < 0:
        theirs = repr(table.text(example)[0]) if table.rows else "nothing"
        raise table.error(f"no gene matches: the network has {theirs} and the sections {genes[0]!r}; {advice}")
    kept = np.flatnonzero((first >= 0) & (first != second) & (weights > 0))
    if not len(kept):
        raise table.error("no usable link joins two of the genes; check the species, the ids and --ppi-score")
    pairs, place = np.unique(first[kept] * len(genes) + second[kept], return_inverse=True)
    strongest = np.zeros(len(pairs))
    np.maximum.at(strongest, place, weights[kept] / weights[kept].max())
    upper = csr_array((strongest, np.divmod(pairs, len(genes))), shape=(len(genes),) * 2)
    network = (upper + upper.T).tocsr()
    matched = np.count_nonzero(np.unique(np.concatenate(ends)) >= 0)
    joined = np.count_nonzero(np.diff(network.indptr))
    log.info(
        f"the network matches {matched:,} of {len(genes):,} genes, and joins {joined:,} of them by "
        f"{len(pairs):,} links; the others are kept without links"
    )
    return network


def _plain_columns(table: Table) -> tuple[Sequence[int | str], int | None]:
    """The columns of the two genes, and of the weight if there is one."""
    for pair in PAIRS:
        if all(table.find(name) is not None for name in pair):
            return pair, table.find("weight", "score")
    if table.width not in (2, 3):
        raise table.error("expected BioGRID TAB3, STRING links, columns gene1 and gene2, or two genes and a weight")
    return (0, 1), 2 if table.width == 3 else None


def _lookup(genes: Sequence[str]) -> Lookup:
    """A name's gene, or -1. Letter case matters only where it tells two genes apart."""
    exact = {gene: number for number, gene in enumerate(genes)}
    uses = Counter(gene.casefold() for gene in genes)
    folded = {gene.casefold(): number for gene, number in exact.items() if uses[gene.casefold()] == 1}
    return lambda name: exact.get(name, folded.get(name.casefold(), -1))


def _numbered(table: Table, column: int | str, find: Lookup) -> I64:
    codes, distinct = table.codes(column)
    return np.array([find(name) for name in distinct], np.int64)[codes]


def _string_lookup(find: Lookup, names: Origin) -> Lookup:
    """A protein's gene: by its own id, with or without the species, else the gene that most of its aliases name."""
    votes: dict[str, Counter[int]] = defaultdict(Counter)
    if names is not None:
        table = read_table(names, known=("#string_protein_id", "string_protein_id"), what="STRING's info or alias file")
        if table.width < 2:
            raise table.error("expected STRING's info or alias file: a protein id, then a name")
        named = _numbered(table, 1, find)
        for protein, gene in zip(table.text(0).filter(named >= 0), named[named >= 0].tolist(), strict=True):
            votes[protein][gene] += 1

    def gene_of(protein: str) -> int:
        own = max(find(protein), find(protein.partition(".")[2]))
        return own if own >= 0 or protein not in votes else votes[protein].most_common(1)[0][0]

    return gene_of
