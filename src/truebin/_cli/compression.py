"""Tells a compression by its first bytes, and unpacks all of a file or raises an error."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from typing import IO, Any

SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd", ".lz4", ".zip")

_STARTS = {
    "gzip": rb"\x1f\x8b\x08",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "lz4": rb"\x04\x22\x4d\x18",
    "zip": rb"PK(\x03\x04|\x05\x06)",
}
_PACKED_BYTES = 2**16  # Read at a time.


def compression_of(start: bytes) -> str | None:
    return next((name for name, magic in _STARTS.items() if re.match(magic, start)), None)


def unpacked(stored: IO[bytes], compression: str, member: str | None) -> Any:
    """Returns a file of the content, or for a zip archive that of its `member`."""
    match compression:
        case "gzip":
            import gzip

            return gzip.open(stored)
        case "bz2":
            import bz2

            return io.BufferedReader(_AllStreams(stored, bz2.BZ2Decompressor))
        case "xz":
            import lzma

            return io.BufferedReader(
                _AllStreams(stored, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ))
            )
        case "zip":
            import zipfile

            return zipfile.ZipFile(stored).open(str(member))
    import pyarrow

    return pyarrow.CompressedInputStream(stored, compression)


class _AllStreams(io.RawIOBase):
    """This file unpacks one stream after another, and skips zeros between them.

    Python's own bz2 and lzma files end without a word at padding, or at a damaged later stream.
    """

    def __init__(self, stored: IO[bytes], new_decompressor: Callable[[], Any]) -> None:
        self._stored, self._new_decompressor = stored, new_decompressor
        self._decompressor = new_decompressor()
        self._has_ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = b""
        while not content and (packed := self._next_input()) is not None:
            content = self._decompressor.decompress(packed, len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def _next_input(self) -> bytes | None:
        """Returns what the decompressor needs to go on, or None after the last stream."""
        if self._has_ended:
            return None
        if not self._decompressor.eof:
            if not self._decompressor.needs_input:
                return b""
            if not (packed := self._stored.read(_PACKED_BYTES)):
                raise EOFError("the compressed data is cut short")
            return packed
        packed = self._decompressor.unused_data.lstrip(b"\0")
        while not packed:
            if not (more := self._stored.read(_PACKED_BYTES)):
                self._has_ended = True
                return None
            packed = more.lstrip(b"\0")
        self._decompressor = self._new_decompressor()
        return packed
