"""Shards of the tuning grid: one piece a cell, holding its scores and, for the shard's best, the fit."""

import io
import json
from typing import Any

from tomokit.io.hdf5 import dump_hdf5, parse_hdf5, write_hdf5
from tomokit.io.output import Target
from tomokit.shards import Shard, fingerprint, write_shard
from tomokit.tomo.published import Objective
from tomokit.tomo.tuning import GRID, Cell, search_grid, with_grid
from tomokit.tomo.values import Reconstruction, Sections, Tissue


def tune_shard(
    sections: Sections, objective: Objective, shard: Shard, target: Target, *, network: Any = None, **options: Any
) -> None:
    """Fit this shard's cells and write them for `merge_shards`."""
    cells, best = search_grid(sections, objective, shard.pick(len(GRID)), network=network, **options)
    winner = min(cells, key=Cell.merit, default=None)
    pieces = [json.dumps(cell).encode() + b"\n" + (_bytes(best) if best and cell == winner else b"") for cell in cells]
    links = [] if network is None else [network.indptr, network.indices, network.data]
    shard = Shard(shard.index, shard.count, repr((objective, sorted(options.items()))))
    write_shard(shard, pieces, target, kind="tuning", total=len(GRID), data=fingerprint(_bytes(sections), *links))


def join_shards(common: bytes, pieces: list[bytes], target: Target) -> None:
    fits = {Cell(*json.loads(scores)): fit for scores, fit in (piece.split(b"\n", 1) for piece in pieces)}
    best = parse_hdf5(io.BytesIO(fits[min(fits, key=Cell.merit)]), "the best shard", Reconstruction)
    write_hdf5(with_grid(best, list(fits)), target)


def _bytes(value: Tissue) -> bytes:
    buffer = io.BytesIO()
    dump_hdf5(value, buffer)
    return buffer.getvalue()
