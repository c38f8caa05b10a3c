from typing import Annotated

from typer import BadParameter, Option

from tomokit_tools._edges import EdgeFormat
from tomokit_tools._options import Input, Output

EXAMPLE = r"""
printf 'node side x y\nu a 0 0\nv a 2 1\nw b 1 1\n' > coords.txt
printf 'node gene\nu ACTB\nv GAPDH\n' > genes.txt
annotate-nodes coords.txt --labels genes.txt
printf 'node_a node_b marker\nu w CD3E\nu w CD3E\nv w CD19\n' > products.txt
annotate-nodes coords.txt --tally marker --edges products.txt
"""


def main(
    form: EdgeFormat,
    source: Input = "-",
    labels: Annotated[str | None, Option(metavar="FILE", help="A table of ids and their labels.")] = None,
    tally: Annotated[str | None, Option(metavar="COLUMN", help="Count the values of this column of --edges.")] = None,
    edges: Annotated[str | None, Option(metavar="FILE", help="The edge table with the column to tally.")] = None,
    output: Output = None,
) -> None:
    """Add labels or marker counts to coordinates.

    Reads coordinates and writes them with further columns, as a spot table for moran and plot-recon.

    --labels joins on a table whose ids are in the column `node`, or else in the first. Its columns `side` and
    --by are matched too. A node with no row gets empty fields, and the parts of a split node get the whole's label.

    --tally adds a column for each value of COLUMN, in which each row of --edges adds its count, or 1, to both its ends.
    Give the table of products, before pairs are added up. At a split node a product goes to the part nearest to its
    other end. --columns, --header and the options on sides describe the joined table.
    """
    if (labels is None and tally is None) or (tally is None) != (edges is None):
        raise BadParameter("give --labels FILE, or --tally COLUMN with --edges FILE")
    columns, sides = form.column_list(), form.sides()
    from tomokit.io.annotations import join_labels, join_tally
    from tomokit.io.layouts import read_layouts, write_layouts

    layouts = read_layouts(source, by=form.by)
    if labels is not None:
        layouts = join_labels(layouts, labels, header=form.header)
    if tally is not None:
        layouts = join_tally(layouts, edges, tally, columns=columns, header=form.header, sides=sides)
    write_layouts(layouts, output)
