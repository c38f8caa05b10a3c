from typing import Annotated

from typer import Option

from tomokit_tools._options import Input, Output, Seed

EXAMPLE = """
simulate-volume | project-volume --depth 1000 | ipf > recon.h5
cluster-genes recon.h5 --clusters 12 > clusters.tsv
"""


def main(
    source: Input = "-",
    clusters: Annotated[int, Option(min=1, metavar="K", help="Number of clusters.")] = 100,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Group genes by their patterns, with k-means.

    Reads a reconstruction, a volume, sections or spots. Writes gene and cluster, numbered from 1 with the largest
    first. Each gene is standardised, so its abundance has no say; constant genes are left out and counted.

    Sections give each gene its three profiles, per unit of area. Patterns of more than 1,024 voxels are compared
    through a random sketch that keeps their distances to about 2%. The best of two to ten starts is kept, the more
    the smaller the job.
    """
    from tomokit.io.spots import read_located
    from tomokit.io.tables import write_table
    from tomokit.tomo.clusters import cluster_genes
    from tomokit.tomo.values import Tissue

    write_table(cluster_genes(read_located(source, kind=Tissue), clusters=clusters, seed=seed), output)
