import re
from typing import Annotated, Any, Literal

from typer import BadParameter, Option

from tomokit_tools._options import Input, Output
from tomokit_tools._parsing import names, positive
from tomokit_tools._volumes import Genes

EXAMPLE = """
simulate-volume --genes 20 | project-volume | ipf > recon.h5
export-recon recon.h5 --genes gene1,gene2 --slices z:7-8 > voxels.tsv
export-recon recon.h5 -o recon.h5ad
export-recon recon.h5 --genes gene1 -o gene1.ome.tif
"""
SUFFIXES = {"h5ad": "h5ad", "tif": "tiff", "tiff": "tiff"}


def main(
    source: Input = "-",
    genes: Genes = None,
    slices: Annotated[
        str | None, Option(metavar="AXIS:FROM-TO", help="Only these slices, counted from 0, such as z:10-12 or z:7.")
    ] = None,
    format: Annotated[
        Literal["tsv", "h5ad", "tiff"] | None,
        Option(metavar="tsv|h5ad|tiff", help="The format.", show_default="from the name after -o, else tsv"),
    ] = None,
    max_size: Annotated[float, Option(metavar="GB", callback=positive, help="Refuse a larger export.")] = 20,
    output: Output = None,
) -> None:
    """Write a volume or reconstruction as a table, AnnData or OME-TIFF.

    The table has one row a tissue voxel, with the columns x, y, z (0-based indices times the voxel size) and one
    column a gene. AnnData has the same rows, with the coordinates in obsm["spatial"]. OME-TIFF has one channel a gene
    and one page a z slice, with 0 outside the tissue.

    Values are in the units of the sections, in single precision. They pass through memory a block at a time; a table
    or AnnData of over 30 million values needs 4 bytes for each in TMPDIR.
    """
    span = None
    if slices is not None:
        match = re.fullmatch(r"([xyz]):(\d{1,9})(?:-(\d{1,9}))?", slices.lower())
        if not match or int(match[2]) > int(match[3] or match[2]):
            raise BadParameter("write it like z:10-12, in rising order", param_hint="--slices")
        span = "xyz".index(match[1]), int(match[2]), int(match[3] or match[2])
    chosen: Any = format or SUFFIXES.get((output or "").lower().rpartition(".")[2], "tsv")

    from tomokit.io.export import export_volume
    from tomokit.io.hdf5 import read_hdf5
    from tomokit.tomo.values import Expression

    volume = read_hdf5(source, Expression)
    export_volume(volume, output, format=chosen, genes=names(genes), slices=span, max_gigabytes=max_size)
