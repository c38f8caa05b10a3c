from typing import Annotated

from typer import BadParameter, Option

from tomokit_tools._edges import By
from tomokit_tools._options import Input, Output
from tomokit_tools._parsing import numbers

EXAMPLE = """
simulate-graph --nodes 2000 --spurious 0.1 --truth truth.tsv --errors errors.tsv > edges.tsv
embed edges.tsv | score-recon --truth truth.tsv
indirect-paths edges.tsv | filter --quantile 0.1 | score-recon --errors errors.tsv
"""


def main(
    source: Input = "-",
    truth: Annotated[str | None, Option(metavar="FILE", help="The true coordinates or volume.")] = None,
    errors: Annotated[str | None, Option(metavar="FILE", help="The file of simulate-graph --errors.")] = None,
    by: By = None,
    detected: Annotated[
        str, Option(metavar="LOW,HIGH", help="Average gene_r2 over the genes present in this share of true voxels.")
    ] = "0,1",
    per_node: Annotated[str | None, Option(metavar="FILE", help="Graphs: write each node's scores here.")] = None,
    per_gene: Annotated[str | None, Option(metavar="FILE", help="Volumes: write each gene's scores here.")] = None,
    per_spot: Annotated[str | None, Option(metavar="FILE", help="Volumes: write each voxel's scores here.")] = None,
    output: Output = None,
) -> None:
    """Score a layout, a cleaned graph or a volume against the truth.

    Writes `metric value` rows, chosen by the kind of input.

    Coordinates, matched to --truth by id: procrustes (SciPy's disparity, 0 at best), knn_overlap (the share of 15
    nearest neighbours kept) and coverage (the share of true nodes matched). Of a split node's parts the nearest is
    judged. With --errors the first two are also given without the fused nodes.

    An edge table, with --errors: crosslink_tpr and crosslink_fpr (the shares of spurious and of real edges removed),
    real_counts_lost, fusion_tpr and fusion_fpr (the shares of fused and of sound nodes split), and split_quality (how
    purely a part's neighbours are one molecule's). A share of nothing is left out.

    A volume or reconstruction, over the tissue voxels and in the units of --truth: mse, mae, spot_r2 and gene_r2.
    """
    if truth is None and errors is None:
        raise BadParameter("give --truth FILE, or --errors FILE for an edge table")
    low, high = numbers(detected, "--detected", counts=(2,))
    from tomokit.io.input import open_input
    from tomokit.io.tables import metric_frame, write_table

    found = open_input(source)
    if found.kind == "hdf5":
        if truth is None or per_node:
            raise BadParameter("a volume takes --truth, and --per-gene or --per-spot")
        from tomokit.io.hdf5 import read_hdf5
        from tomokit.tomo.scores import score_volume
        from tomokit.tomo.values import Expression

        volume = score_volume(read_hdf5(found, Expression), read_hdf5(truth, Expression), detected=(low, high))
        for table, target in ((volume.per_gene, per_gene), (volume.per_spot, per_spot)):
            if target:
                write_table(table, target)
        write_table(metric_frame(volume.metrics), output)
    else:
        if per_gene or per_spot:
            raise BadParameter("--per-gene and --per-spot are for volumes; use --per-node")
        from tomokit.io.groups import write_groups
        from tomokit.io.scoring import score_table

        scores = score_table(found, truth=truth, errors=errors, by=by)
        if per_node:
            write_groups(scores.apply(lambda each: each.per_node), per_node)
        write_groups(scores.apply(lambda each: metric_frame(each.metrics)), output)
