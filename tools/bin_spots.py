from typing import Annotated, Literal

from typer import BadParameter, Option

from tomokit_tools._options import Input, Output
from tomokit_tools._parsing import positive, whole_numbers

EXAMPLE = """
simulate-volume --genes 20 | export-recon > spots.tsv
bin-spots spots.tsv --shape 8,8,0 --top-genes 10 > volume.h5
"""


def main(
    source: Input = "-",
    shape: Annotated[
        str | None, Option(metavar="NX,NY,NZ", help="Bins along each axis; 0 gives each distinct coordinate a bin.")
    ] = None,
    size: Annotated[float | None, Option(metavar="S", callback=positive, help="Edge of a voxel, instead.")] = None,
    normalize: Annotated[
        Literal["none", "log"],
        Option(metavar="none|log", help="log scales each spot to the median total and takes log(1 + x)."),
    ] = "none",
    top_genes: Annotated[
        int | None, Option(min=1, metavar="N", help="Keep the N genes that vary most among voxels.")
    ] = None,
    gene_map: Annotated[str | None, Option(metavar="FILE", help="Rename genes by this table of id and name.")] = None,
    output: Output = None,
) -> None:
    """Average spots into a volume.

    Reads a table with the columns x, y, z (optional), an optional id and one column a gene, or an .h5ad file with
    obsm["spatial"]. Writes a volume (HDF5) of the mean in each voxel, whose mask is the voxels that hold a spot.

    The grid spans the spots, starting at their least coordinates, and the voxel size is recorded in their units. For
    serial sections give 0 bins along z; the median gap is then recorded as the size. Values must not be negative.
    """
    if (shape is None) == (size is None):
        raise BadParameter("give either --shape or --size")
    bins = None if shape is None else whole_numbers(shape, "--shape", counts=(2, 3))

    from tomokit.io.hdf5 import write_hdf5
    from tomokit.io.section_tables import read_gene_map
    from tomokit.io.spots import read_spots
    from tomokit.tomo.binning import bin_spots

    names = read_gene_map(gene_map) if gene_map else None
    volume = bin_spots(
        read_spots(source), shape=bins, size=size, log_normalize=normalize == "log", top_genes=top_genes, gene_map=names
    )
    write_hdf5(volume, output)
