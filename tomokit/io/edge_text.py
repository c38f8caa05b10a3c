"""Edge tables as text. Each id is formatted once and then copied; polars would wait for memory at every row."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tomokit.graph.convert import edge_values, id_columns
from tomokit.graph.values import Graph
from tomokit.io import fields
from tomokit.io.groups import with_key
from tomokit.io.tables import format_table
from tomokit.runtime.threads import parallel_map

_ROWS_AT_ONCE = 1 << 15  # their ids fit in the cache
_ROWS_A_ROUND = 16 * _ROWS_AT_ONCE


def format_edges(column: str | None, key: str, graph: Graph, header: bool) -> Iterator[bytes]:
    """The graph as TSV, in pieces, with `key` in the groups' `column` if there is one."""
    values = with_key(edge_values(graph), column, key, 1)
    if header:
        yield "\t".join([*id_columns(graph), ""]).encode() + b"".join(format_table(values.clear()))
    pool = _lines(graph.names.to_frame())
    starts = np.append(0, np.flatnonzero(pool == fields.NEWLINE) + 1)
    starts = starts[np.searchsorted(np.flatnonzero(pool == fields.QUOTE), starts) % 2 == 0]  # none within quotes

    def piece(start: int) -> bytes:
        rows = slice(start, start + _ROWS_AT_ONCE)
        lines = _lines(values.slice(start, _ROWS_AT_ONCE))
        low, high = fields.locate(pool, starts, np.column_stack([graph.first[rows], graph.second[rows]]).ravel())
        out = np.empty(len(lines) + len(low) + int((high - low).sum()), np.uint8)
        fields.prepend_ids(pool, low, high, lines, out)
        return out.tobytes()

    for start in range(0, graph.edges, _ROWS_A_ROUND):
        yield from parallel_map(piece, range(start, min(start + _ROWS_A_ROUND, graph.edges), _ROWS_AT_ONCE))


def _lines(frame: pl.DataFrame) -> np.ndarray:
    return np.frombuffer(b"".join(format_table(frame, header=False)), np.uint8)
