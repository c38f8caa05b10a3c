from typing import Annotated, Any, Literal, get_args

from typer import BadParameter, Option

from tomokit_tools._options import Input, Output
from tomokit_tools._parsing import names
from tomokit_tools._volumes import Axis

EXAMPLE = """
simulate-graph --nodes 500 --truth truth.tsv > edges.tsv
embed edges.tsv | plot-recon --truth truth.tsv -o layout.png
indirect-paths edges.tsv | plot-recon --quantile 0.1 -o paths.svg
simulate-volume --genes 20 | project-volume | ipf > recon.h5
plot-recon recon.h5 --genes gene1 -o gene1.png
plot-recon recon.h5 -o recon.html
"""
Format = Literal["png", "svg", "pdf", "html"]


def main(
    source: Input = "-",
    color: Annotated[
        str | None, Option("--color", "--genes", metavar="A,B", help="The columns or genes to show.")
    ] = None,
    truth: Annotated[str | None, Option(metavar="FILE", help="Colour a layout by these true coordinates.")] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Draw each value's points apart; a component column implies it.")
    ] = None,
    groups: Annotated[str | None, Option(metavar="A,B", help="Only these values of --by.")] = None,
    column: Annotated[str | None, Option(metavar="NAME", help="Draw a histogram of this column.")] = None,
    cutoff: Annotated[float | None, Option(metavar="X", help="Mark what filter --below X would drop.")] = None,
    quantile: Annotated[float | None, Option(min=0, max=1, metavar="Q", help="Or what --quantile Q would.")] = None,
    slices: Annotated[
        Axis | None, Option(metavar="AXIS", help="Slice a volume across x, y or z.", show_default="z")
    ] = None,
    convergence: Annotated[bool, Option("--convergence", help="Draw how a reconstruction converged.")] = False,
    title: Annotated[str | None, Option(metavar="TEXT", help="A title for the picture.")] = None,
    format: Annotated[
        Format | None, Option(metavar="png|svg|pdf|html", help="The format.", show_default="from the name after -o")
    ] = None,
    output: Output = None,
) -> None:
    """Draw the picture that suits the input.

    Coordinates and spots are drawn as points, in three views if they have a z, and with a panel for each of up to 24
    groups. With --truth the layout is turned to match the truth and drawn beside it. A scale of colour ends at the
    99th percentile, and the twelve commonest labels get colours of their own.

    Any other table gives a histogram of its score, or else of its last column. Sections give each axis's totals
    against the mask's areas, and the profiles of --genes. A volume or reconstruction gives three projections and six
    slices of each of --genes, by default of the gene with the greatest variance over its mean.

    An .html file is one page that needs no network. It turns a layout or volume and picks among --genes, by default
    among up to 200 genes or columns, as many as fit in about 25 MB.
    """
    chosen: Any = format or (output or "").lower().rpartition(".")[2]
    if chosen not in get_args(Format):
        raise BadParameter("name a file ending in .png, .svg, .pdf or .html, or give --format", param_hint="-o")
    if cutoff is not None and quantile is not None:
        raise BadParameter("give either --cutoff or --quantile")

    from tomokit.plot.pictures import Wishes, plot_input

    wishes = Wishes(
        colours=names(color),
        truth=truth,
        by=by,
        groups=names(groups),
        column=column,
        cutoff=cutoff,
        quantile=quantile,
        axis="xyz".index(slices) if slices else None,
        convergence=convergence,
    )
    plot_input(source, output, chosen, wishes, title=title)
