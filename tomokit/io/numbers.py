"""Numbers that are not short plain decimals: exponents, long fractions, decimal commas, and missing values."""

import numpy as np
import polars as pl

from tomokit.runtime.arrays import F64

_MISSING = ["", "na", "nan", "n/a", "#n/a", "null"]
_WITH_COMMA = r"^[-+]?\d*,\d+([eE][-+]?\d+)?$"
_MAYBE_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"


def parse_unusual(text: pl.Series, has_points: bool, missing: float | None) -> tuple[F64, tuple[int, str] | None]:
    """The values, and the position and description of the first field that has none.

    A comma is a decimal mark only if no number beside it has a point and some comma cannot be a thousands mark.
    """
    values = text.cast(pl.Float64, strict=False).to_numpy(writable=True)
    if np.isfinite(values).all():
        return values, None
    text = text.str.replace("\N{MINUS SIGN}", "-", literal=True)
    commas = text.str.contains(_WITH_COMMA)
    if commas.any():
        at = int(commas.arg_max() or 0)
        if (
            has_points
            or text.str.contains(".", literal=True).any()
            or text.filter(commas).str.contains(_MAYBE_THOUSANDS).all()
        ):
            advice = "save the numbers with a decimal point and no thousands marks"
            return values, (at, f"holds `{text[at]}`, whose comma may mark decimals or thousands; {advice}")
    values = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy(writable=True)
    bad = ~np.isfinite(values)
    if missing is not None:
        absent = text.str.to_lowercase().is_in(_MISSING).to_numpy()
        values[absent] = missing
        bad &= ~absent
    if not bad.any():
        return values, None
    at = int(bad.argmax())
    found = f"holds `{text[at][:40]}`" if text[at] else "is empty"
    return values, (at, f"{found}, but needs a finite number; correct or remove the row")
