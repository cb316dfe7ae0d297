"""Offers an input as bytes that can be read any number of times, even if piped or compressed."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from truebin._arrays.number_type import Array
from truebin._cli import compression
from truebin._cli.inputs import Input
from truebin._cli.messages import InputError, UsageError, cause_of, listed
from truebin._cli.run import Invocation
from truebin._cli.scratch import Region
from truebin._io.writing import descriptor_of

_COPY_BYTES, _COPY_LINES = 2**20, 256
_ALIGNMENT = 64  # Arrow's buffers and NumPy's arrays lie at multiples of this in their files.
WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}


@dataclass(frozen=True)
class Source:
    label: str  # What messages call it.
    place: Path | Region  # A regular file, or a copy in the scratch.
    run: Invocation
    argument: str  # The file or folder on the command line that led to it.
    compression: str | None = None
    member: str | None = None  # Of a zip archive.

    @classmethod
    def of(cls, given: Input, run: Invocation) -> Source:
        label, path = "stdin" if given.file == "-" else given.file, Path(given.file)
        source = cls(label, path, run, given.argument)
        with source.blamed():
            if given.file == "-":
                if sys.stdin is None:
                    raise source.error("it is closed")
                source = source.spooled(sys.stdin.buffer)
            else:
                with path.open("rb") as file:
                    if not _can_be_opened_again(path, file):
                        source = source.spooled(file)
            found = compression.compression_of(source.head(16))
            return source._zipped() if found == "zip" else replace(source, compression=found)

    @property
    def name(self) -> Path:
        """Returns the file's name, without what says that it is compressed."""
        name = Path(self.member or self.label)
        return Path(name.stem if name.suffix.lower() in compression.SUFFIXES else name.name)

    @property
    def size(self) -> int:
        return self.place.size if isinstance(self.place, Region) else self.place.stat().st_size

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.label}: {cause}")

    def note(self, remark: str) -> None:
        self.run.note(f"{self.label}: {remark}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """A damaged file makes the libraries that decode it raise nearly anything."""
        try:
            yield
        except (InputError, UsageError, ImportError, MemoryError):
            raise
        except Exception as error:
            raise self.error(cause_of(error)) from error

    def stored(self) -> IO[bytes]:
        """Opens the bytes as they are stored."""
        place = self.place
        return self.run.scratch.opened(place) if isinstance(place, Region) else place.open("rb")

    @contextmanager
    def opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Lends the content, and the stored file beneath it, whose position tells the progress."""
        with self.stored() as stored:
            if self.compression is None:
                yield stored, stored
            else:
                with compression.unpacked(stored, self.compression, self.member) as content:
                    yield content, stored

    def head(self, size: int) -> bytes:
        with self.opened() as (content, _):
            return content.read(size)

    def uncompressed(self) -> Source:
        """Unpacks it to disk, for the formats that are not read from front to back."""
        if self.compression is None:
            return self
        with self.opened() as (content, _):
            return self.spooled(content)

    def mapped(self) -> Array:
        """Map the file. Readers must not keep the result, since it holds a descriptor."""
        if isinstance(place := self.place, Region):
            whole = self.run.mapped(None, self.run.scratch.size)
            return np.frombuffer(whole, np.uint8, place.size, place.start)
        return np.frombuffer(self.run.mapped(place, self.size), np.uint8)

    def spooled(self, content: IO[bytes]) -> Source:
        """Copies the content to disk."""

        def blocks() -> Iterator[bytes]:
            size = 0
            while block := getattr(content, "read1", content.read)(_COPY_BYTES):
                yield block
                size += len(block)
                if not content.isatty():
                    self.run.progress.show(f"{self.label}: {size / 1e6:,.0f} MB", None)

        return self._copy_of(blocks())

    def rewritten(self, lines: Iterable[str]) -> Source:
        """Returns its content in another form, which lies on disk as UTF-8."""
        rest = iter(lines)
        pieces = iter(lambda: "".join(islice(rest, _COPY_LINES)), "")
        return self._copy_of(piece.encode(errors="backslashreplace") for piece in pieces)

    def _copy_of(self, blocks: Iterable[bytes]) -> Source:
        scratch = self.run.scratch
        scratch.append([bytes(-scratch.size % _ALIGNMENT)])
        return replace(self, place=scratch.append(blocks), compression=None)

    def _zipped(self) -> Source:
        import zipfile

        with self.stored() as file, zipfile.ZipFile(file) as archive:
            names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if any(name.endswith("data.pkl") for name in names):
            raise self.error("a PyTorch checkpoint is a pickle, which is never loaded")
        if not names or WORKBOOK_PARTS & {*names} or any(name.endswith(".npy") for name in names):
            return self  # A workbook or an .npz file.
        if len(names) > 1:
            raise self.error(f"the archive holds several files; unpack it: {listed(names)}")
        return replace(self, compression="zip", member=names[0])


def _can_be_opened_again(path: Path, file: IO[bytes]) -> bool:
    """Tells a regular file. On macOS, each opening of a descriptor's name shares one position."""
    status = os.fstat(file.fileno())
    return stat.S_ISREG(status.st_mode) and status.st_size > 0 and descriptor_of(path) is None
