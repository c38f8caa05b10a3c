import re
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from tomokit_tools._options import Header, Output
from tomokit_tools._parsing import numbers

EXAMPLE = r"""
printf 'gene\ts1\ts2\nshh\t9\t1\npax6\t2\t8\n' | tee x.tsv y.tsv > z.tsv
printf 'x\ty\tz\n0\t0\t0\n0\t1\t0\n1\t0\t1\n1\t1\t1\n' > mask.tsv
load-sections x.tsv y.tsv z.tsv --mask mask.tsv -o sections.h5
"""


def _axes(text: str) -> str:
    letters = text.lower().replace(",", "")
    if not set(letters) <= set("xyz") or len(set(letters)) < len(letters):
        raise BadParameter("give letters out of x, y and z, each at most once")
    return letters


def _matches(pattern: str, texts: list[str] | None, flag: str, example: str) -> list[tuple[str, ...]]:
    found = [re.fullmatch(pattern, text.lower().replace(" ", "")) for text in texts or ()]
    if not all(found):
        raise BadParameter(f"write it like {example}", param_hint=flag)
    return [match.groups() for match in found if match]


def main(
    x: Annotated[str, Argument(metavar="X", help="Section table of the mask's first axis; - for stdin.")],
    y: Annotated[str, Argument(metavar="Y", help="Section table of its second axis.")],
    z: Annotated[str, Argument(metavar="Z", help="Section table of its third axis.")],
    mask: Annotated[str, Option(metavar="FILE", help="Tissue mask: .npy, .mat, TIFF stack or table of voxels.")],
    normalize: Annotated[
        Literal["area", "spike-ins", "none"],
        Option(metavar="area|spike-ins|none", help="What gives each section's efficiency."),
    ] = "area",
    log: Annotated[
        bool, Option("--log", help="Take log(1 + x) after normalising, as the CTFacTomo paper does.")
    ] = False,
    polynomial: Annotated[
        int | None, Option(min=0, max=100, metavar="DEGREE", help="Last, replace each profile by a fitted polynomial.")
    ] = None,
    gene_map: Annotated[str | None, Option(metavar="FILE", help="Rename genes by this table of id and name.")] = None,
    voxel_size: Annotated[str, Option(metavar="X,Y,Z", help="Thickness of the sections along each axis.")] = "1,1,1",
    sections: Annotated[
        list[str] | None, Option(metavar="AXIS:FROM-TO", help="Keep these columns, counted from 1; once an axis.")
    ] = None,
    reverse: Annotated[
        str, Option(metavar="AXES", callback=_axes, help="Reverse these tables' sections, such as x or xz.")
    ] = "",
    failed: Annotated[
        list[str] | None, Option(metavar="AXIS:N,N", help="Treat these columns, counted from 1, as missing.")
    ] = None,
    failed_below: Annotated[
        float, Option(min=0, max=1, metavar="F", help="A section with under F of its neighbours' yield has failed.")
    ] = 0.1,
    mask_axes: Annotated[
        str, Option(metavar="ORDER", callback=_axes, help="The mask's axes that become x, y and z, such as zyx.")
    ] = "xyz",
    flip_mask: Annotated[str, Option(metavar="AXES", callback=_axes, help="Then reverse these axes of the mask.")] = "",
    shift_mask: Annotated[str, Option(metavar="X,Y,Z", help="Then move the mask by whole sections.")] = "0,0,0",
    mask_origin: Annotated[
        int | None, Option(min=0, max=1, metavar="0|1", help="The index of the first section in a table of voxels.")
    ] = None,
    check_mask: Annotated[bool, Option(help="Refuse a mask that contradicts the sections' totals.")] = True,
    header: Header = None,
    output: Output = None,
) -> None:
    """Join three section tables and a tissue mask into a sections file.

    Each table has one row a gene, with its id first, and one column a section, in cutting order. The mask has one
    voxel a section. The output is HDF5 for ctfactomo, ipf and denoise-sections; it keeps the raw values and the size
    factors apart.

    By default each section is scaled so that its total is in proportion to its tissue area, keeping the tables' mean
    grand total. That suits whole transcriptomes; give --normalize none for a handful of genes.

    Spike-ins (ERCC-00002, SIRV1), genes missing from an axis, and sections without tissue are left out and reported.
    A failed or blank section is treated as missing, not as zero expression. A mask that contradicts the tables is
    refused, with the flags that would make it fit.
    """
    ranges = _matches(r"([xyz]):(\d{1,9})-(\d{1,9})", sections, "--sections", "x:5-40")
    lost: dict[str, list[int]] = {}
    for axis, columns in _matches(r"([xyz]):(\d{1,9}(?:,\d{1,9})*)", failed, "--failed", "x:7,12"):
        lost.setdefault(axis, []).extend(map(int, columns.split(",")))
    [shift] = _matches(",".join([r"([-+]?\d{1,9})"] * 3), [shift_mask], "--shift-mask", "2,0,-1")
    size = numbers(voxel_size, "--voxel-size", counts=(3,))
    if min(size) <= 0:
        raise BadParameter("the sizes must be positive", param_hint="--voxel-size")
    if len(mask_axes) != 3:
        raise BadParameter("name all three axes, such as zyx", param_hint="--mask-axes")

    from tomokit.io.hdf5 import write_hdf5
    from tomokit.io.masks import read_mask
    from tomokit.io.section_tables import read_gene_map, read_section_table
    from tomokit.tomo.assemble import assemble_sections
    from tomokit.tomo.mask_fit import Placement

    tables = [read_section_table(path, header=header) for path in (x, y, z)]
    kept = {axis: (int(first), int(last)) for axis, first, last in ranges}
    spans = [kept.get(axis, (1, len(table.names))) for axis, table in zip("xyz", tables, strict=True)]
    grid = [last - first + 1 for first, last in (spans[mask_axes.index(axis)] for axis in "xyz")]
    result = assemble_sections(
        tables,
        read_mask(mask, shape=grid, first_index=mask_origin),
        normalize=normalize,
        take_log=log,
        polynomial=polynomial,
        gene_map=read_gene_map(gene_map) if gene_map else None,
        voxel_size=(size[0], size[1], size[2]),
        ranges=kept,
        reverse=reverse,
        failed=lost,
        failed_below=failed_below,
        placement=Placement(mask_axes, flip_mask, tuple(map(int, shift))),
        check=check_mask,
    )
    write_hdf5(result, output)
