"""Gene sets and tables of clusters."""

import re

import polars as pl

from tomokit.errors import DataError
from tomokit.io.input import Origin, open_input
from tomokit.io.tables import read_table


def read_gene_sets(origin: Origin) -> dict[str, list[str]]:
    """Read GMT: on each line a name, a description and genes, with tabs between. A repeated name adds genes."""
    source = open_input(origin)
    source.require("text", what="gene sets in GMT format")
    sets: dict[str, list[str]] = {}
    try:
        lines = re.split(r"\r\n?|\n", source.read().decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise DataError("this is not UTF-8 text; save it as UTF-8", source=source.name) from error
    for line, text in enumerate(lines, 1):
        row = [field.strip(' "') for field in text.split("\t")]
        if not any(row) or row[0].startswith("#"):
            continue
        if len(row) < 2 or not row[0]:
            cause = "expected GMT: a set's name, its description and its genes, with tabs between"
            raise DataError(cause, source=source.name, line=line)
        sets.setdefault(row[0], []).extend(filter(None, row[2:]))
    if not any(sets.values()):
        raise DataError("no set has genes; in GMT they begin in the third column", source=source.name)
    return sets


def read_clusters(origin: Origin) -> pl.DataFrame:
    """Read `gene cluster` rows, both as text."""
    table = read_table(origin, known=("gene", "cluster"), what="a table of genes and clusters")
    gene, cluster = table.find("gene"), table.find("cluster")
    if table.width != 2 and (gene is None or cluster is None):
        raise table.error("expected the columns gene and cluster, as cluster-genes writes them")
    if gene is None or cluster is None:
        gene, cluster = (1, 0) if gene == 1 or cluster == 0 else (0, 1)
    return pl.DataFrame({"gene": table.ids(gene, unique=True), "cluster": table.ids(cluster)})
