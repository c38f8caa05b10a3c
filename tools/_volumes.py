"""Options that the commands on volumes share."""

from typing import Annotated, Literal

from typer import Option

from tomokit_tools._parsing import positive

Axis = Literal["x", "y", "z"]
Genes = Annotated[str | None, Option(metavar="A,B", help="Only these genes.", show_default="all")]
SliceAxis = Annotated[Axis, Option(metavar="AXIS", help="The axis, x, y or z, across which strips' slices lie.")]
StripWidth = Annotated[float, Option(metavar="W", callback=positive, help="Width of a strip, in voxels.")]
Published = Annotated[
    bool, Option("--published", help="Align by PASTE's own recipe, on every spot and gene; much slower.")
]
