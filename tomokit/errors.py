"""The errors that a user can mend. Each message is one line: file, line, cause and what to do."""


class TomokitError(Exception):
    """A failure that is reported as one line, with exit status 1."""


class DataError(TomokitError, ValueError):
    """Input that is malformed, ambiguous or unfit for the request."""

    def __init__(self, cause: str, *, source: str | None = None, line: int | None = None) -> None:
        place = [source] if source else []
        if line is not None:
            place.append(f"line {line}")
        super().__init__(": ".join([*place, cause]))
        self.source = source


class TooLargeError(TomokitError, MemoryError):
    """A request that would not fit in memory, refused before the work starts."""
