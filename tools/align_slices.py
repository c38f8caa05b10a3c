from typing import Annotated

from typer import Argument, Option

from tomokit_tools._options import Output
from tomokit_tools._volumes import Published

EXAMPLE = r"""
simulate-volume --genes 20 > truth.h5
export-recon truth.h5 --slices z:8 > b.tsv
export-recon truth.h5 --slices z:7 | sed '1s/^x\ty/y\tx/' > a.tsv
align-slices a.tsv b.tsv | moran --against b.tsv
"""


def main(
    a: Annotated[str, Argument(metavar="A", help="The spots to move; - for stdin.")],
    b: Annotated[str, Argument(metavar="B", help="The spots to move them onto.")],
    alpha: Annotated[float, Option(min=0, max=1, metavar="A", help="Weight of shape against expression.")] = 0.1,
    published: Published = False,
    output: Output = None,
) -> None:
    """Move one slice rigidly onto another.

    Reads two spot tables or .h5ad files that share genes and units. Writes A with new coordinates: turned, shifted
    and, if that fits better, mirrored, to follow the fused Gromov-Wasserstein transport of its spots onto B's. The
    slices should show the same region, because all of each is matched. A slice with constant z is moved in its plane,
    and takes B's z.

    By default spots are pooled around 500 landmarks and the 300 genes that vary most in B are standardised, so the
    two may come from different technologies and have any number of spots.
    """
    from tomokit.io.spots import read_spots, write_spots
    from tomokit.tomo.alignment import align_slices

    write_spots(align_slices(read_spots(a), read_spots(b), alpha=alpha, published=published), output)
