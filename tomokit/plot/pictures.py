"""Chooses the picture that suits an input."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from tomokit.errors import DataError
from tomokit.io.dialect import name_key
from tomokit.io.input import Origin, Source, open_input
from tomokit.io.output import Target, open_output
from tomokit.io.spots import read_located
from tomokit.io.tables import read_table
from tomokit.plot.cloud import Cloud, gene_cloud, page_room, striking_genes
from tomokit.plot.page import cloud_page, figure_page, require_page_room
from tomokit.plot.tables import SCORES, table_cloud, table_scores
from tomokit.tomo.spots import Spots, positions_of
from tomokit.tomo.values import Reconstruction, Sections, Tissue

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Format = Literal["png", "svg", "pdf", "html"]
HEADINGS = ("node", "spot", "x", "y", "z", "gene", *SCORES)


@dataclass(frozen=True, kw_only=True)
class Wishes:
    """What to show, as the options of plot-recon say it. `colours` names columns or genes."""

    colours: Sequence[str] | None = None
    truth: Origin = None
    by: str | None = None
    groups: Sequence[str] | None = None
    column: str | None = None
    cutoff: float | None = None
    quantile: float | None = None
    axis: int | None = None
    convergence: bool = False

    def allow(self, what: str, source: Source, *usable: str) -> None:
        for name, value in vars(self).items():
            if value is not None and value is not False and name not in usable:
                flag = {"colours": "color", "axis": "slices"}.get(name, name)
                raise DataError(f"--{flag} does not apply to {what}; leave it out", source=source.name)


def plot_input(origin: Origin, target: Target, format: Format, wishes: Wishes, *, title: str | None = None) -> None:
    """Draw a table, an .h5ad file or one of our HDF5 values, and write the picture."""
    source = open_input(origin)
    source.require("text", "parquet", "hdf5", what="a table, sections, a volume or a reconstruction")
    picture = (_of_hdf5 if source.kind == "hdf5" else _of_table)(source, wishes, format == "html")
    name = title or (os.path.basename(source.path) if source.path else "tomokit")
    if isinstance(picture, Cloud) and format == "html":
        content = cloud_page(picture, name)
    else:
        from tomokit.plot.points import plot_points
        from tomokit.plot.style import render

        figure = plot_points(picture) if isinstance(picture, Cloud) else picture
        content = figure_page(render(figure, "svg", title), name) if format == "html" else render(figure, format, title)
    with open_output(target, binary=format in ("png", "pdf")) as file:
        file.write(content)


def _of_table(source: Source, wishes: Wishes, page: bool) -> "Cloud | Figure":
    table = read_table(source, known=HEADINGS)
    scored = (wishes.column, wishes.cutoff, wishes.quantile) != (None, None, None)
    if scored or not {"x", "y"} <= set(map(name_key, table.names)):
        from tomokit.plot.charts import plot_scores

        wishes.allow(
            "a histogram, which is drawn of a table without x and y or with --column",
            source,
            "column",
            "cutoff",
            "quantile",
        )
        name, values = table_scores(table, wishes.column)
        return plot_scores(values, name, cutoff=wishes.cutoff, quantile=wishes.quantile)
    wishes.allow("a layout", source, "colours", "truth", "by", "groups")
    truth = None if wishes.truth is None else read_table(wishes.truth, known=HEADINGS, what="true coordinates")
    return table_cloud(table, colours=wishes.colours, truth=truth, by=wishes.by, groups=wishes.groups, offer_all=page)


def _of_hdf5(source: Source, wishes: Wishes, page: bool) -> "Cloud | Figure":
    from tomokit.plot.charts import plot_convergence, plot_profiles
    from tomokit.plot.volumes import plot_genes

    value = read_located(source, kind=Tissue)
    if isinstance(value, Reconstruction) and wishes.convergence:
        wishes.allow("convergence", source, "convergence")
        return plot_convergence(value)
    named = value.gene_indices(wishes.colours or ())
    if isinstance(value, Sections):
        wishes.allow("sections", source, "colours")
        return plot_profiles(value, named)
    points, turning = len(positions_of(value)), page or isinstance(value, Spots)
    wishes.allow("this picture of genes", source, "colours", *([] if turning else ["axis"]))
    require_page_room(points, len(named) * page)
    genes = named or striking_genes(value, page_room(points) if page else 1)
    return (
        gene_cloud(value, genes)
        if turning
        else plot_genes(value, genes, axis=2 if wishes.axis is None else wishes.axis)
    )
