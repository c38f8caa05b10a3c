"""Option values that hold several numbers or names."""

import math

from typer import BadParameter


def numbers(text: str, flag: str, *, counts: tuple[int, ...] = ()) -> list[float]:
    """Finite numbers with commas between; `counts` says how many there may be."""
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = [math.nan]
    if not all(map(math.isfinite, values)) or (counts and len(values) not in counts):
        many = f"{' or '.join(map(str, counts))} " if counts else ""
        raise BadParameter(f"expected {many}numbers with commas between, not {text!r}", param_hint=flag)
    return values


def whole_numbers(text: str, flag: str, *, counts: tuple[int, ...] = (), least: int = 0) -> list[int]:
    values = numbers(text, flag, counts=counts)
    if any(value % 1 or not least <= value < 2**31 for value in values):
        raise BadParameter(f"expected whole numbers from {least}, not {text!r}", param_hint=flag)
    return [int(value) for value in values]


def names(text: str | None) -> list[str] | None:
    """Names with commas between, each once."""
    return None if text is None else list(dict.fromkeys(name.strip() for name in text.split(",")))


def positive(value: float | None) -> float | None:
    """The callback of an option whose value must be above zero and finite."""
    if value is not None and not 0 < value < math.inf:
        raise BadParameter(f"expected a positive number, not {value}")
    return value
