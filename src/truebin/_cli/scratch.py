"""Keeps all that the command must put on disk in one temporary file, which has no name.

The system removes such a file when its process ends, however it ends. One file serves all inputs,
since those may outnumber the descriptors that a process can have.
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
    """This error says that the temporary folder cannot take more."""


class Region(NamedTuple):
    """A region is a run of bytes in the temporary file."""

    start: int
    size: int


class Scratch:
    """The scratch is appended to by one thread, and read by any number."""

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
        """Returns a file of the region alone, which has a position of its own."""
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
                self.size, rest = self.size + written, rest[written:]


class _RegionFile(io.RawIOBase):
    def __init__(self, scratch: Scratch, region: Region) -> None:
        self._scratch, self._region, self._position = scratch, region, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = (0, self._position, self._region.size)[whence] + offset
        if position < 0:
            raise OSError("the position lies before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        room = memoryview(buffer)[: max(self._region.size - self._position, 0)]
        count = self._scratch.read_into(room, self._region.start + self._position)
        self._position += count
        return count
