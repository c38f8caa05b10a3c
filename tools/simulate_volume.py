from typing import Annotated, Literal

from typer import Option

from tomokit_tools._options import Output, Seed
from tomokit_tools._parsing import whole_numbers

EXAMPLE = """
simulate-volume --genes 50 --shape 20,16,12 --mask cup > truth.h5
export-recon truth.h5 --genes gene1,gene2 > voxels.tsv
"""


def main(
    genes: Annotated[int, Option(min=1, metavar="N", help="Number of genes.")] = 200,
    shape: Annotated[str, Option(metavar="NX,NY,NZ", help="Voxels along each axis.")] = "24,20,16",
    mask: Annotated[
        Literal["ellipsoid", "cup", "holes", "box"],
        Option(metavar="NAME", help="The tissue: ellipsoid, cup, holes (an ellipsoid with cavities) or box."),
    ] = "ellipsoid",
    pattern: Annotated[
        Literal["programmes", "stripes", "blobs", "shell", "speckle", "mixed"],
        Option(metavar="NAME", help="programmes, stripes, blobs, shell, speckle, or mixed for each in turn."),
    ] = "programmes",
    spread: Annotated[float, Option(min=0, max=10, metavar="S", help="Deviation of the genes' log abundance.")] = 1.0,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Make a volume of known gene patterns.

    Writes a volume (HDF5) of gene1, gene2 and so on, to cut with project-volume and to score against.

    With the default pattern each gene mixes a few of twelve territories that all genes share, as in a tissue. With
    the others each gene has its own stripes, two blobs, shell or speckle. A twentieth of each gene is spread evenly,
    and the median gene has a mean of 1 a voxel. The file takes 8 bytes for each gene and tissue voxel.
    """
    from tomokit.io.hdf5 import write_hdf5
    from tomokit.tomo.phantoms import simulate_volume

    grid = whole_numbers(shape, "--shape", counts=(3,), least=1)
    write_hdf5(simulate_volume(genes=genes, shape=grid, mask=mask, pattern=pattern, spread=spread, seed=seed), output)
