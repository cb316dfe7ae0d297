"""Keeps all that the command must put on disk in one temporary file, which has no name.

The system removes such a file when its process ends, however it ends. One file serves all inputs,
since there may be more inputs than a process can have open files.
"""

from __future__ import annotations

import io
import shutil
import tempfile
import threading
from collections.abc import Iterable
from functools import cached_property
from typing import IO, Any, NamedTuple

from truebin._cli.messages import cause_of


class NoRoomError(Exception):
    """The temporary folder cannot take more data."""


class Region(NamedTuple):
    """A range of bytes in the temporary file."""

    start: int
    size: int


class Scratch:
    """The temporary file, which is created on first use.

    One thread may append to it, and any number of threads may read it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.size = 0

    @cached_property
    def file(self) -> IO[bytes]:
        return tempfile.TemporaryFile(buffering=0, prefix="truebin-")

    def close(self) -> None:
        if "file" in vars(self):
            self.file.close()

    def free_bytes(self) -> int:
        return shutil.disk_usage(tempfile.gettempdir()).free

    def append(self, blocks: Iterable[Any]) -> Region:
        """Writes some buffers one after the other, and returns where they lie."""
        start = self.size
        for block in blocks:
            try:
                self._write(memoryview(block))
            except OSError as error:
                cause = f"{cause_of(error)} in the temporary folder; set TMPDIR to another one"
                raise NoRoomError(cause) from None
        return Region(start, self.size - start)

    def opened(self, region: Region) -> IO[bytes]:
        """Returns a read-only file of just the region's bytes, with a position of its own."""
        return io.BufferedReader(_RegionFile(self, region))

    def read_into(self, buffer: memoryview, position: int) -> int:
        with self._lock:
            self.file.seek(position)
            return self.file.readinto(buffer)  # type: ignore[attr-defined, no-any-return]

    def _write(self, rest: memoryview) -> None:
        with self._lock:
            self.file.seek(self.size)
            while rest:
                written = self.file.write(rest)
                self.size += written
                rest = rest[written:]


class _RegionFile(io.RawIOBase):
    """A raw, read-only file over one region of the scratch file."""

    def __init__(self, scratch: Scratch, region: Region) -> None:
        self._scratch = scratch
        self._region = region
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._region.size}
        position = origins[whence] + offset
        if position < 0:
            raise OSError("the position lies before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        room = memoryview(buffer)[: max(self._region.size - self._position, 0)]
        count = self._scratch.read_into(room, self._region.start + self._position)
        self._position += count
        return count
