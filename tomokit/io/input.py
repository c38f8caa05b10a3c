"""Input as a named stream of bytes: a path or stdin, unpacked, whose kind is known before it is read."""

import gzip
import os
import sys
import zlib
from typing import Any, Literal

from tomokit.errors import DataError

Kind = Literal["text", "parquet", "hdf5", "npy", "mat", "tiff", "image", "zip", "shard", "binary"]
SHARD_MAGIC = b"#tomokit-shard "

_MAGIC: dict[Kind, tuple[bytes, ...]] = {
    "parquet": (b"PAR1\x15",),
    "hdf5": (b"\x89HDF\r\n\x1a\n",),
    "npy": (b"\x93NUMPY",),
    "mat": (b"MATLAB 5.0", b"MATLAB 7.3"),
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "image": (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"),
    "zip": (b"PK\x03\x04",),
    "shard": (SHARD_MAGIC,),
}
_DESCRIPTIONS: dict[Kind, str] = {
    "text": "text",
    "parquet": "a Parquet table",
    "hdf5": "an HDF5 file",
    "npy": "a NumPy array",
    "mat": "a MATLAB file",
    "tiff": "a TIFF image",
    "image": "an image",
    "zip": "a zip archive or workbook (unpack it, or save the sheet as CSV)",
    "shard": "one shard of a job (join them with merge-shards)",
    "binary": "binary data or text that is not UTF-8",
}
_HEAD = 512


class Source:
    """An input that is read once. `path` is set when the content can also be opened there, as it is."""

    def __init__(self, stream: Any, name: str, path: str | None = None) -> None:
        self.name, self.path = name, path
        self._stream, self._head = stream, b""
        if not self.peek(_HEAD):
            raise DataError("the input is empty; check the step that made it", source=name)
        self.kind = _kind(self.peek(_HEAD))

    def peek(self, size: int) -> bytes:
        """The next `size` bytes, which stay to be read."""
        self._head += self._fetch(max(size - len(self._head), 0))
        return self._head[:size]

    def read(self, size: int = -1) -> bytes:
        """The next `size` bytes, or all; fewer only at the end."""
        head, self._head = (self._head, b"") if size < 0 else (self._head[:size], self._head[size:])
        return head + self._fetch(size if size < 0 else size - len(head))

    def require(self, *kinds: Kind, what: str) -> None:
        """Refuse content of another kind; `what` names the wanted input, such as "an edge table"."""
        if self.kind not in kinds:
            raise DataError(f"expected {what}, but this is {_DESCRIPTIONS[self.kind]}", source=self.name)

    def unpacked(self) -> "Source":
        """The content of a gzip or zstd stream; any other source as it is."""
        magic = self.peek(4)
        if magic.startswith(b"\x1f\x8b"):
            return Source(gzip.GzipFile(fileobj=self, mode="rb"), self.name)  # type: ignore[call-overload]
        if magic == b"\x28\xb5\x2f\xfd" or (magic[1:] == b"\x2a\x4d\x18" and magic[0] >> 4 == 5):
            return Source(_Zstd(self), self.name)
        return self

    def _fetch(self, size: int) -> bytes:
        try:
            return self._stream.read(size)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise DataError(
                f"the compressed stream is cut off or damaged ({error}); copy or make it again", source=self.name
            ) from error
        except OSError as error:
            raise DataError(f"cannot read: {error.strerror or error}", source=self.name) from error


class _Zstd:
    def __init__(self, packed: Any) -> None:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        self._file, self._error = zstd.ZstdFile(packed), zstd.ZstdError

    def read(self, size: int) -> bytes:
        try:
            return self._file.read(size)
        except self._error as error:
            raise EOFError(error) from error


Origin = str | os.PathLike[str] | Source | None


def open_input(origin: Origin) -> Source:
    """Open a path, or stdin for None and `-`. A `Source` is passed through, so a caller may look at `kind` first."""
    if isinstance(origin, Source):
        return origin
    if origin is None or origin == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise DataError("there is no input; name a file or pipe one in (--help shows how)")
        return Source(sys.stdin.buffer, "stdin").unpacked()
    path = os.fspath(origin)
    try:
        file = open(path, "rb")  # noqa: SIM115 - it lives as long as the source
    except OSError as error:
        raise DataError(f"cannot read: {error.strerror}", source=path) from error
    return Source(file, path, path if os.path.isfile(path) else None).unpacked()


def _kind(head: bytes) -> Kind:
    for kind, starts in _MAGIC.items():
        if head.startswith(starts):
            return kind
    return "binary" if b"\0" in head else "text"
