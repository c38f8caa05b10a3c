"""Independent parts of one input, such as the cells of an edge list, and work that is done for each."""

import dataclasses
import functools
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from tomokit.errors import DataError
from tomokit.runtime.progress import progress
from tomokit.runtime.workers import process_map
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

    def map(self, function: Callable[[T], R], *, processes: bool = False) -> "Groups[R]":
        """Do the work of each group. Groups that raise DataError are named and left out, unless all do.

        With `processes`, several groups are done at once, and `function` must be picklable.
        """
        return self.map_keyed(functools.partial(_without_key, function), processes=processes)

    def map_keyed(self, function: Callable[[str, T], R], *, processes: bool = False) -> "Groups[R]":
        """`map` for work that needs the group's key."""
        if len(self.all_keys or self.items) == 1:
            try:
                return self._holding({key: function(key, value) for key, value in self.items.items()})
            except DataError as error:
                if error.source or not self.source:
                    raise
                raise DataError(str(error), source=self.source) from error
        attempt = functools.partial(_attempt, function, log.getEffectiveLevel())
        with progress(f"each {self.column}", len(self.items)) as advance:
            done = process_map(attempt, list(self.items.items()), advance, alone=not processes)
        outcomes = dict(zip(self.items, done, strict=True))
        results = {key: result for key, (result, _) in outcomes.items() if not isinstance(result, DataError)}
        failed = {key: result for key, (result, _) in outcomes.items() if key not in results}
        if failed and not results and not self.shard:
            key, cause = next(iter(failed.items()))
            raise DataError(f"every {self.column} failed; {key}: {cause}", source=self.source)
        notes = [(key, *message) for key, (_, messages) in outcomes.items() for message in messages]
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


def _without_key(function: Callable[[T], R], key: str, value: T) -> R:
    return function(value)


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.messages: list[tuple[int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append((record.levelno, record.getMessage()))


def _attempt(function: Callable[[str, T], R], level: int, item: tuple[str, T]) -> tuple[Any, list[tuple[int, str]]]:
    """One group's result or DataError, and what it logged at `level` and above."""
    logger, collector = logging.getLogger("tomokit"), _Collector()
    before, own_level = (logger.handlers, logger.propagate), logger.level
    logger.handlers, logger.propagate = [collector], False
    logger.setLevel(level)
    try:
        return function(*item), collector.messages
    except DataError as error:
        return error, collector.messages
    finally:
        logger.handlers, logger.propagate = before
        logger.setLevel(own_level)
