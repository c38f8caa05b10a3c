"""The simulator's shape, from a name, an image or a table of points."""

import io
import os

import numpy as np

from tomokit.errors import DataError
from tomokit.graph.convert import AXES
from tomokit.graph.shapes import SHAPES, Shape, image_shape, named_shape, points_shape
from tomokit.io.input import Source, open_input
from tomokit.io.tables import read_table


def read_shape(name: str, dims: int | None = None) -> tuple[Shape, int | None]:
    """The shape, and its number of points if it is a table. A built-in name wins over a file of that name."""
    if name in SHAPES or not (name == "-" or os.path.exists(name)):
        return named_shape(name, dims), None
    source = open_input(name)
    if source.kind in ("image", "tiff"):
        density = _ink(source)
        found, shape, count = density.ndim, image_shape(density), None
    else:
        table = read_table(source, known=AXES, what="an image or a table of points")
        axes = [column for axis in AXES if (column := table.find(axis)) is not None]
        if not table.has_header:
            has_ids = table.width == 4 or table.text(0).str.contains(r"[^-+.,\deE]").any()
            axes = list(range(has_ids, table.width))
        if len(axes) not in (2, 3):
            raise table.error("a table of points needs the columns x y [z]")
        found, shape, count = len(axes[:dims]), points_shape(table.numbers(axes[:dims])), table.rows
    if dims not in (None, found):
        raise DataError(f"the shape has {found} dimensions; leave out --dims", source=source.name)
    return shape, count


def _ink(source: Source) -> np.ndarray:
    """How far each pixel's brightness is from the background's, which the border shows; y points up."""
    from PIL import Image, ImageSequence

    pages = []
    try:
        for page in ImageSequence.Iterator(Image.open(io.BytesIO(source.read()))):
            if page.has_transparency_data:
                opacity = np.asarray(page.convert("RGBA").getchannel("A"), np.float64)
                if opacity.min() == 0:
                    pages.append(opacity)
                    continue
            pages.append(np.asarray(page.convert("F"), np.float64))
        stack = np.stack(pages)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise DataError(f"cannot read the image: {error}", source=source.name) from error
    border = np.concatenate([stack[:, [0, -1]].ravel(), stack[:, :, [0, -1]].ravel()])
    ink = np.abs(stack - np.median(border))
    ink[ink < 0.05 * ink.max()] = 0  # the noise of lossy formats
    return ink[0, ::-1].T if len(pages) == 1 else ink[:, ::-1].T
