"""Gene sets that are over-represented in clusters."""

import logging
from collections.abc import Collection, Mapping

import numpy as np
import polars as pl
from scipy.special import gammaln

from tomokit.runtime.arrays import F64, I64
from tomokit.tomo.significance import q_values
from tomokit.tomo.values import require

log = logging.getLogger(__name__)


def enrich_clusters(
    clusters: pl.DataFrame,
    gene_sets: Mapping[str, Collection[str]],
    *,
    min_size: int = 2,
    max_size: int | None = None,
    ignore_case: bool = False,
) -> pl.DataFrame:
    """`cluster gene_set overlap cluster_size set_size fold genes p q` for each cluster and set that share a gene.

    `clusters` has the columns `gene` and `cluster`; its genes are the background, and a set's size counts only
    those. p is hypergeometric, and q is Benjamini-Hochberg over all the sets tested for that cluster.
    """
    require(len(clusters), "there are no clustered genes")
    require(clusters["gene"].is_unique().all(), "a gene is in two clusters")
    sets = (
        pl.DataFrame(
            {"gene_set": list(gene_sets), "key": [list(genes) for genes in gene_sets.values()]},
            {"gene_set": pl.String, "key": pl.List(pl.String)},
        )
        .explode("key")
        .drop_nulls()
    )
    genes = clusters.select("gene", "cluster", key="gene", cluster_size=pl.len().over("cluster"))
    if ignore_case:
        sets, genes = (frame.with_columns(pl.col("key").str.to_lowercase()) for frame in (sets, genes))
    members = genes.join(sets.unique(maintain_order=True), on="key", maintain_order="left_right")
    require(
        len(members),
        f"no gene of the sets is among the clustered ones, which are like {genes['gene'][0]!r}; use the same kind of "
        "id in both, or --ignore-case",
    )
    matched = members["gene"].n_unique()
    members = members.with_columns(set_size=pl.len().over("gene_set"))
    members = members.filter(pl.col("set_size").is_between(min_size, max_size or len(genes)))
    tested = members["gene_set"].n_unique()
    require(tested, f"no set has {min_size} to {max_size or len(genes)} of the clustered genes; change --min-size")
    table = members.group_by("cluster", "gene_set", maintain_order=True).agg(
        pl.len().alias("overlap"), pl.first("cluster_size"), pl.first("set_size"), genes=pl.col("gene").str.join(",")
    )
    overlap, drawn, marked = table.select("overlap", "cluster_size", "set_size").to_numpy().astype(np.int64).T
    table = table.select(
        pl.exclude("genes"),
        fold=overlap * len(genes) / (drawn * marked),
        genes="genes",
        p=_upper_tail(overlap, drawn, marked, len(genes)),
    )
    parts = table.sort(pl.col("cluster").cast(pl.Float64, strict=False), "cluster", "p", "gene_set")
    table = pl.concat(
        part.with_columns(q=q_values(part["p"].to_numpy(), tested)) for part in parts.partition_by("cluster")
    )
    significant = table.filter(pl.col("q") < 0.05)["cluster"].n_unique()
    log.info(
        f"{matched:,} of {len(genes):,} genes are in a set; {tested:,} of {len(gene_sets):,} sets tested; "
        f"{significant} of {genes['cluster'].n_unique()} clusters have a q under 0.05"
    )
    return table


def _upper_tail(overlap: I64, drawn: I64, marked: I64, total: int) -> F64:
    """The hypergeometric chance of this overlap or more. scipy.stats takes a tenth of a millisecond for each."""
    factorial = gammaln(np.arange(total + 1) + 1)

    def choose(n: I64 | int, k: I64) -> F64:
        return factorial[n] - factorial[k] - factorial[n - k]

    tail, live, count = np.zeros(len(overlap)), np.arange(len(overlap)), overlap
    while len(live):
        n, m = drawn[live], marked[live]
        term = np.exp(choose(m, count) + choose(total - m, n - count) - choose(total, n))
        tail[live] += term
        more = (count < np.minimum(n, m)) & ((term > 1e-17 * tail[live]) | (count <= n * m / total))
        live, count = live[more], count[more] + 1
    return np.minimum(tail, 1)
