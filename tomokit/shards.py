"""One job cut into parts that run apart, and the envelope in which each part travels to `merge_shards`.

A shard file is one line of JSON, then the bytes that all shards share, then one piece for each item done.
"""

import hashlib
import importlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tomokit import __version__
from tomokit.errors import DataError
from tomokit.io.input import SHARD_MAGIC, Origin, Source, open_input
from tomokit.io.output import Target, open_output

# For each kind of shard, the module whose `join_shards(common: bytes, pieces: list[bytes], target)` writes the result.
JOINERS = {
    "table": "tomokit.io.groups",
    "genes": "tomokit.io.gene_shards",
    "tuning": "tomokit.io.tuning_shards",
}


@dataclass(frozen=True)
class Shard:
    """Part `index` of `count`, counted from 1. `settings` is whatever, besides the input, decides the result."""

    index: int
    count: int
    settings: str = ""

    def __post_init__(self) -> None:
        if not 1 <= self.index <= self.count:
            raise ValueError("a shard is I/N with I from 1 to N, such as 3/8")

    @classmethod
    def parse(cls, text: str, settings: str = "") -> "Shard":
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
        return cls(int(match[1]), int(match[2]), settings) if match else cls(0, 0)

    def pick(self, total: int) -> range:
        """This shard's items among `total`; every Nth, so that a trend in their cost is shared."""
        return range(self.index - 1, total, self.count)


def fingerprint(*inputs: Any) -> str:
    """A digest of strings, bytes and NumPy arrays."""
    digest = hashlib.sha256()
    for value in inputs:
        data = value.encode() if isinstance(value, str) else value if isinstance(value, bytes) else value.tobytes()
        digest.update(b"%d:" % len(data))
        digest.update(data)
    return digest.hexdigest()


def write_shard(
    shard: Shard, pieces: Sequence[bytes], target: Target, *, kind: str, total: int, data: str, common: bytes = b""
) -> None:
    """Write one piece for each of `shard.pick(total)`. `data` is the `fingerprint` of the whole input."""
    head = {
        "version": __version__,
        "kind": kind,
        "shard": [shard.index, shard.count],
        "items": total,
        "data": data,
        "settings": shard.settings,
        "sizes": [len(part) for part in (common, *pieces)],
        "digest": fingerprint(common, *pieces),
    }
    with open_output(target, binary=kind != "table") as file:
        file.writelines([SHARD_MAGIC, json.dumps(head).encode(), b"\n", common, *pieces])


def merge_shards(origins: Iterable[Origin], target: Target = None) -> None:
    """Write what the unsharded run would have. Shards come in any order, and may follow each other in one stream."""
    found: dict[int, tuple[str, list[bytes]]] = {}
    job: Mapping[str, Any] = {}
    for origin in origins:
        source = open_input(origin)
        source.require("shard", what="the output of a run with --shard")
        while source.peek(1):
            shard, head, parts = _read_shard(source)
            job = job or {**head, "source": source.name}
            _require_same_job(head, job, source.name)
            if shard.index in found:
                raise DataError(
                    f"shard {shard.index}/{shard.count} is also in {found[shard.index][0]}; give each once",
                    source=source.name,
                )
            found[shard.index] = source.name, parts
    count = job["count"]
    if len(found) < count:
        missing = [f"{index}/{count}" for index in range(1, min(count, len(found) + 10) + 1) if index not in found]
        raise DataError(f"{count - len(found)} of {count} shards missing; run and add {', '.join(missing)}")
    pieces = [found[item % count + 1][1][1 + item // count] for item in range(job["items"])]
    importlib.import_module(JOINERS[job["kind"]]).join_shards(found[1][1][0], pieces, target)


def _read_shard(source: Source) -> tuple[Shard, dict[str, Any], list[bytes]]:
    damaged = DataError("the shard is cut off or damaged; run it again", source=source.name)
    size = 1 << 12
    while b"\n" not in (ahead := source.peek(size)) and len(ahead) == size:
        size *= 4
    line = source.read(ahead.find(b"\n") + 1)
    try:
        head = json.loads(line.removeprefix(SHARD_MAGIC))
        shard = Shard(*head["shard"])
        if head["version"] != __version__ or head["kind"] not in JOINERS:
            raise DataError(f"made by tomokit {head['version']}; merge it with that version", source=source.name)
        parts = [source.read(size) for size in head["sizes"]]
        if fingerprint(*parts) != head["digest"] or len(parts) != 1 + len(shard.pick(head["items"])):
            raise damaged
        return shard, {key: head[key] for key in ("kind", "items", "data", "settings")} | {"count": shard.count}, parts
    except DataError:
        raise
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise damaged from error


def _require_same_job(head: Mapping[str, Any], job: Mapping[str, Any], name: str) -> None:
    other = {"count": "number of shards", "settings": "command or options", "kind": "command"}
    for key, what in (other | {"data": "input", "items": "input"}).items():
        if head[key] != job[key]:
            raise DataError(f"not of one job with {job['source']}: they differ in the {what}", source=name)
