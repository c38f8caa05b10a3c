from typing import Annotated

from typer import Option

from tomokit_tools._options import Input, Output

EXAMPLE = r"""
printf 'gene\tcluster\ngsc\t1\nchrd\t1\nnoto\t1\nbmp4\t2\neve1\t2\nvox\t2\n' > clusters.tsv
printf 'organizer\tdorsal\tgsc\tchrd\tnoto\nventral\t\tbmp4\tvox\n' > sets.gmt
enrich-clusters clusters.tsv --gene-sets sets.gmt
"""


def main(
    gene_sets: Annotated[str, Option(metavar="GMT", help="Gene sets: name, description and genes on each line.")],
    source: Input = "-",
    min_size: Annotated[int, Option(min=1, metavar="N", help="Test only sets with at least N clustered genes.")] = 2,
    max_size: Annotated[int | None, Option(min=1, metavar="N", help="And with at most N.")] = None,
    ignore_case: Annotated[bool, Option("--ignore-case", help="Match genes in any letter case.")] = False,
    output: Output = None,
) -> None:
    """Find the gene sets that are over-represented in each cluster.

    Reads rows of gene and cluster. Writes cluster, gene_set, overlap, cluster_size, set_size, fold, genes, p and q
    for each cluster and set that share a gene, the best of each cluster first. Pipe it into filter --above 0.05 to
    keep the significant rows.

    The background is the clustered genes. p is hypergeometric, and q is Benjamini-Hochberg over all the sets tested
    for that cluster. Stderr says how many clusters have a set with q under 0.05.
    """
    from tomokit.io.gene_sets import read_clusters, read_gene_sets
    from tomokit.io.tables import write_table
    from tomokit.tomo.enrichment import enrich_clusters

    clusters, sets = read_clusters(source), read_gene_sets(gene_sets)
    write_table(enrich_clusters(clusters, sets, min_size=min_size, max_size=max_size, ignore_case=ignore_case), output)
