from typing import Annotated

from typer import BadParameter, Option

from tomokit_tools._options import Input, Output, Seed
from tomokit_tools._parsing import numbers, positive
from tomokit_tools._volumes import SliceAxis, StripWidth

EXAMPLE = """
simulate-volume --genes 50 > truth.h5
project-volume truth.h5 --depth 1000 > sections.h5
project-volume truth.h5 --depth 1000 --tables embryo
project-volume truth.h5 --strips 0,60,120 --save-mask mask.npy > strips.tsv
"""


def main(
    source: Input = "-",
    depth: Annotated[
        float | None,
        Option(
            metavar="N", callback=positive, help="Draw N counts per gene and axis, on average.", show_default="exact"
        ),
    ] = None,
    tables: Annotated[
        str | None, Option(metavar="FOLDER", help="Write x.tsv, y.tsv, z.tsv and mask.npy here instead of HDF5.")
    ] = None,
    strips: Annotated[
        str | None, Option(metavar="ANGLES", help="Cut slices into strips, such as 0,90 degrees.")
    ] = None,
    slice_axis: SliceAxis = "z",
    strip_width: StripWidth = 1.0,
    save_mask: Annotated[str | None, Option(metavar="FILE", help="Also write the mask, as .npy.")] = None,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Cut a volume into sections or strips, as an experiment would.

    Reads a volume or a reconstruction. Writes sections (HDF5): each gene's sums along the three axes, or with --depth
    Poisson counts in which genes keep their relative abundance. The scale that this puts on the values travels with
    them, and score-recon undoes it. The plain files of --tables, which load-sections reads, do not carry it.

    With --strips it writes the rows gene, slice, angle, strip and value for recon-strips, and with --depth a last
    column, scale. Slices and strips count from 0.
    """
    angles = None if strips is None else [angle % 360 for angle in numbers(strips, "--strips")]
    if tables and (angles or output):
        raise BadParameter("it goes with neither --strips nor -o", param_hint="--tables")

    from tomokit.io.hdf5 import read_hdf5, write_hdf5
    from tomokit.io.plain_sections import write_mask, write_plain_sections
    from tomokit.tomo.sectioning import project_volume
    from tomokit.tomo.values import AXES, Expression

    volume = read_hdf5(source, Expression)
    if angles:
        from tomokit.io.strips import write_strips
        from tomokit.tomo.strips import cut_strips

        axis = AXES.index(slice_axis)
        write_strips(cut_strips(volume, angles, axis=axis, width=strip_width, depth=depth, seed=seed), output)
    elif tables:
        write_plain_sections(project_volume(volume, depth=depth, seed=seed), tables)
    else:
        write_hdf5(project_volume(volume, depth=depth, seed=seed), output)
    if save_mask:
        write_mask(volume.mask, save_mask)
