from typing import Annotated

from typer import BadParameter, Option

from tomokit_tools._options import Input, Output
from tomokit_tools._parsing import names, positive
from tomokit_tools._volumes import Axis, Genes, Published

EXAMPLE = """
simulate-volume --genes 10 --pattern mixed > truth.h5
moran truth.h5
project-volume truth.h5 | ipf > recon.h5
export-recon truth.h5 --slices z:8 > slice.tsv
moran recon.h5 --against slice.tsv --slices z > pairs.tsv
"""


def main(
    source: Input = "-",
    against: Annotated[str | None, Option(metavar="FILE", help="Compare each gene with this reference.")] = None,
    bandwidth: Annotated[
        float | None, Option(metavar="H", callback=positive, help="Weigh pairs by exp(-d^2 / 2H^2).")
    ] = None,
    neighbours: Annotated[
        int | None, Option(min=1, max=200, metavar="K", help="Give weight 1 to each spot's K nearest, instead.")
    ] = None,
    genes: Genes = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Score each value's spots apart; a component column implies it.")
    ] = None,
    top_spots: Annotated[
        bool, Option("--top-spots", help="Pair only the input's highest spots and the reference's non-zero ones.")
    ] = False,
    top_factor: Annotated[
        float, Option(metavar="F", callback=positive, help="The highest spots are F times the non-zero share.")
    ] = 2.0,
    slices: Annotated[Axis | None, Option(metavar="AXIS", help="Score every pair of slices across x, y or z.")] = None,
    against_slices: Annotated[
        Axis | None, Option(metavar="AXIS", help="The reference's axis of slicing.", show_default="that of --slices")
    ] = None,
    align: Annotated[bool, Option("--align", help="First move each slice onto its partner.")] = False,
    published: Published = False,
    output: Output = None,
) -> None:
    """Score how spatial each gene is, or how well it agrees with a reference.

    Reads a volume, a reconstruction, a spot table or an .h5ad file. Writes gene, moran_i, z, p and q: Moran's I, its
    two-sided test against random rearrangement, and Benjamini-Hochberg q values. Neighbours are voxels that share a
    face, or a spot's six nearest. A constant gene has empty fields. A reconstruction is smooth by construction, so
    there rank genes by moran_i and do not take p as evidence.

    With --against it writes gene and moran_i for the shared genes: the bivariate statistic under Gaussian weights,
    whose bandwidth defaults to the spacing of the coarser set. Sets whose radii differ more than fourfold are refused
    as a mismatch of units. With --slices it writes gene, slice, against_slice, moran_i and best, which marks each
    gene's highest pair. A volume's slices count from 0, and a table's are named by their coordinate.
    """
    needs = {
        "--top-spots and --slices need --against": (top_spots or slices) and not against,
        "--align and --against-slices need --slices": (align or against_slices) and not slices,
        "--published needs --align": published and not align,
        "--neighbours and --by do not go with --against": against and (neighbours or by),
        "give either --neighbours or --bandwidth": neighbours and bandwidth,
    }
    for cause in filter(needs.get, needs):
        raise BadParameter(cause)

    from tomokit.io.spots import read_located
    from tomokit.io.tables import write_table

    located = read_located(source, by=by)
    if against is None:
        from tomokit.tomo.moran import measure_moran

        table = measure_moran(located, bandwidth=bandwidth, neighbours=neighbours, genes=names(genes), by=by)
    else:
        from tomokit.tomo.bivariate import compare_moran

        table = compare_moran(
            located,
            read_located(against),
            bandwidth=bandwidth,
            top_spots=top_factor if top_spots else None,
            slices=("xyz".index(slices), "xyz".index(against_slices or slices)) if slices else None,
            align=align,
            published=published,
            genes=names(genes),
        )
    write_table(table, output)
