"""Recognises a compression by a file's first bytes, and decompresses the file.

A file is decompressed to its end, or else an error is raised. No part is dropped in silence.
"""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from typing import IO, Any

SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd", ".lz4", ".zip")

_MAGIC_BYTES = {
    "gzip": rb"\x1f\x8b\x08",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "lz4": rb"\x04\x22\x4d\x18",
    "zip": rb"PK(\x03\x04|\x05\x06)",
}
_READ_BYTES = 2**16  # The compressed bytes that are read at a time.


def compression_of(start: bytes) -> str | None:
    """Returns the name of the compression of a file that begins with these bytes, or None."""
    return next((name for name, magic in _MAGIC_BYTES.items() if re.match(magic, start)), None)


def unpacked(stored: IO[bytes], compression: str, member: str | None) -> Any:
    """Returns a file that reads the decompressed bytes. For a zip archive it reads `member`."""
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
    """A file that decompresses one stream after another, and skips zero bytes between them.

    Python's own bz2 and lzma files stop in silence at such padding, or at a damaged later stream.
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
        """Returns the next compressed bytes to decompress, or None after the last stream.

        The bytes are empty while the decompressor still holds input of its own.
        """
        if self._has_ended:
            return None
        if not self._decompressor.eof:
            if not self._decompressor.needs_input:
                return b""
            if not (packed := self._stored.read(_READ_BYTES)):
                raise EOFError("the compressed data is cut short")
            return packed
        # A stream has ended. Another one may follow, after some padding.
        packed = self._decompressor.unused_data.lstrip(b"\0")
        while not packed:
            if not (more := self._stored.read(_READ_BYTES)):
                self._has_ended = True
                return None
            packed = more.lstrip(b"\0")
        self._decompressor = self._new_decompressor()
        return packed
