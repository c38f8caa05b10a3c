"""One look for every figure, whatever the user's matplotlibrc says."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib
from matplotlib.figure import Figure

INK, ACCENT, MUTED, BLANK = "#1f5f99", "#d1495b", "#777777", "#d9d9d9"
SETTINGS: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "image.interpolation": "nearest",
    "image.origin": "lower",
    "savefig.bbox": "tight",  # the layout engine can push a colour bar's label off the page
    "savefig.dpi": 200,
    "svg.fonttype": "none",
    "svg.hashsalt": "tomokit",
    "pdf.fonttype": 42,
}
UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextlib.contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(SETTINGS)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def plain(text: str, longest: int = 48) -> str:
    """A user's text as a label that matplotlib does not read as mathematics."""
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return "".join(letter if letter.isprintable() else " " for letter in text).replace("$", r"\$")


@styled()
def render(figure: Figure, format: str, title: str | None = None) -> bytes:
    """The figure as png, svg or pdf; the same figure always gives the same bytes."""
    if title:
        figure.suptitle(plain(title, 200), fontsize=12)
    content = io.BytesIO()
    figure.savefig(content, format=format, metadata=UNDATED.get(format))
    return content.getvalue()
