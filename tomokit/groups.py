"""Independent parts of one input, such as the cells of an edge list, and work that is done for each."""

import contextlib
import dataclasses
import logging
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from tomokit.errors import DataError
from tomokit.runtime.progress import progress
from tomokit.runtime.threads import parallel_map
from tomokit.shards import Shard

T = TypeVar("T")
R = TypeVar("R")

log = logging.getLogger(__name__)
_SHOWN_IN_FULL = 8


@dataclass(frozen=True)
class Groups(Generic[T]):
    """A value for each key of `column`. Ungrouped input is one group, with no column and the key ""."""

    column: str | None
    items: dict[str, T]
    source: str | None = None
    shard: Shard | None = None
    all_keys: tuple[str, ...] = ()  # of every shard
    data: str = ""  # the fingerprint of every shard's input

    @property
    def only(self) -> T:
        """The value of input that is one group."""
        if len(self.items) != 1:
            raise DataError(f"expected one `{self.column}`, not {len(self.items)}; select one", source=self.source)
        return next(iter(self.items.values()))

    def apply(self, function: Callable[[T], R]) -> "Groups[R]":
        """Convert each value, for steps that are quick and cannot fail."""
        return self._holding({key: function(value) for key, value in self.items.items()})

    def map(self, function: Callable[[T], R]) -> "Groups[R]":
        """Do the work of each group, in parallel. Groups that raise DataError are named and left out, unless all do."""
        return self.map_keyed(lambda key, value: function(value))

    def map_keyed(self, function: Callable[[str, T], R]) -> "Groups[R]":
        """`map` for work that needs the group's key."""
        if len(self.all_keys or self.items) == 1:
            try:
                return self._holding({key: function(key, value) for key, value in self.items.items()})
            except DataError as error:
                if error.source or not self.source:
                    raise
                raise DataError(str(error), source=self.source) from error
        with progress(f"each {self.column}", len(self.items)) as advance, _collecting() as collector:

            def attempt(key: str) -> tuple[R | DataError, list[logging.LogRecord]]:
                records: list[logging.LogRecord] = []
                collector.local.records = records
                try:
                    return function(key, self.items[key]), records
                except DataError as error:
                    return error, records
                finally:
                    advance(1)

            outcomes = dict(zip(self.items, parallel_map(attempt, self.items), strict=True))
        results = {key: result for key, (result, _) in outcomes.items() if not isinstance(result, DataError)}
        failed = {key: result for key, (result, _) in outcomes.items() if key not in results}
        if failed and not results and not self.shard:
            key, cause = next(iter(failed.items()))
            raise DataError(f"every {self.column} failed; {key}: {cause}", source=self.source)
        notes = [(key, r.levelno, r.getMessage()) for key, (_, records) in outcomes.items() for r in records]
        self._report(notes + [(key, logging.WARNING, f"left out: {cause}") for key, cause in failed.items()])
        return self._holding(results)

    def _report(self, notes: list[tuple[str, int, str]]) -> None:
        """Among many groups, messages that differ only in their figures are shown once."""
        alike: dict[Any, list[tuple[str, int, str]]] = {}
        for note in notes:
            kind = note if len(self.items) <= _SHOWN_IN_FULL else re.sub(r"\d[\d.,e+-]*", "", note[2])
            alike.setdefault(kind, []).append(note)
        for (key, level, message), *others in alike.values():
            listed = ", ".join(other[0] for other in others[:5]) + (", ..." if len(others) > 5 else "")
            tail = f" (likewise {len(others):,} more: {listed})" if others else ""
            log.log(level, "%s %s: %s%s", self.column, key, message, tail)

    def _holding(self, items: dict[str, R]) -> "Groups[R]":
        return dataclasses.replace(self, items=items)  # type: ignore[arg-type,return-value]


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.local = threading.local()

    def emit(self, record: logging.LogRecord) -> None:
        getattr(self.local, "records", []).append(record)


@contextlib.contextmanager
def _collecting() -> Iterator[_Collector]:
    logger, collector = logging.getLogger("tomokit"), _Collector()
    before = logger.handlers, logger.propagate
    logger.handlers, logger.propagate = [collector], False
    try:
        yield collector
    finally:
        logger.handlers, logger.propagate = before
