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

_COPY_BYTES, _COPY_LINES = 2**20, 256  # Written to the scratch file at a time.
_ALIGNMENT = 64  # Arrow's buffers and NumPy's arrays lie at multiples of this in their files.
WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}  # A zip archive with either is a workbook.


@dataclass(frozen=True)
class Source:
    """The bytes of one input, and the name under which errors and notes about it are reported.

    The *stored* bytes are what lies on disk. The *content* is what they hold after decompression.
    """

    label: str  # What messages call it.
    place: Path | Region  # A regular file, or a copy in the scratch file.
    run: Invocation
    argument: str  # The file or folder on the command line that led to it.
    compression: str | None = None
    member: str | None = None  # The name of the one file in a zip archive.

    @classmethod
    def of(cls, given: Input, run: Invocation) -> Source:
        """Opens an input and detects its compression. A pipe is first copied to disk."""
        label = "stdin" if given.file == "-" else given.file
        path = Path(given.file)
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
            method = compression.compression_of(source.head(16))
            return source._as_zip() if method == "zip" else replace(source, compression=method)

    @property
    def name(self) -> Path:
        """The name of the file or the zip member, without a compression suffix such as .gz."""
        name = Path(self.member or self.label)
        return Path(name.stem if name.suffix.lower() in compression.SUFFIXES else name.name)

    @property
    def size(self) -> int:
        """The number of stored bytes."""
        return self.place.size if isinstance(self.place, Region) else self.place.stat().st_size

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.label}: {cause}")

    def note(self, remark: str) -> None:
        self.run.note(f"{self.label}: {remark}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turns the exceptions that are raised in the block into an `InputError` about this input.

        A damaged file makes the libraries that decode it raise nearly anything. The command's own
        errors, a missing package and a lack of memory pass through unchanged.
        """
        try:
            yield
        except (InputError, UsageError, ImportError, MemoryError):
            raise
        except Exception as error:
            raise self.error(cause_of(error)) from error

    def stored(self) -> IO[bytes]:
        """Opens the stored bytes, without decompressing them."""
        place = self.place
        return self.run.scratch.opened(place) if isinstance(place, Region) else place.open("rb")

    @contextmanager
    def opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Opens the content. Also yields the stored file, whose position tells the progress."""
        with self.stored() as stored:
            if self.compression is None:
                yield stored, stored
            else:
                with compression.unpacked(stored, self.compression, self.member) as content:
                    yield content, stored

    def head(self, size: int) -> bytes:
        """Returns the first `size` bytes of the content."""
        with self.opened() as (content, _):
            return content.read(size)

    def uncompressed(self) -> Source:
        """Returns a source that is not compressed, for formats that need random access.

        A compressed input is unpacked into the scratch file.
        """
        if self.compression is None:
            return self
        with self.opened() as (content, _):
            return self.spooled(content)

    def mapped(self) -> Array:
        """Maps the stored bytes into memory, as an array of uint8.

        Readers must not keep the array, since it holds a file descriptor open.
        """
        if isinstance(place := self.place, Region):
            whole = self.run.mapped(None, self.run.scratch.size)
            return np.frombuffer(whole, np.uint8, place.size, place.start)
        return np.frombuffer(self.run.mapped(place, self.size), np.uint8)

    def spooled(self, content: IO[bytes]) -> Source:
        """Copies an open file into the scratch file, and returns a source that reads the copy."""

        def blocks() -> Iterator[bytes]:
            size = 0
            while block := getattr(content, "read1", content.read)(_COPY_BYTES):
                yield block
                size += len(block)
                if not content.isatty():
                    self.run.progress.show(f"{self.label}: {size / 1e6:,.0f} MB", None)

        return self._copy_of(blocks())

    def rewritten(self, lines: Iterable[str]) -> Source:
        """Writes lines of text into the scratch file as UTF-8, and returns a source for them.

        A reader uses this to convert its input, such as a sheet, to a format that is read in
        blocks. Messages still name the original input.
        """
        rest = iter(lines)
        pieces = iter(lambda: "".join(islice(rest, _COPY_LINES)), "")
        return self._copy_of(piece.encode(errors="backslashreplace") for piece in pieces)

    def _copy_of(self, blocks: Iterable[bytes]) -> Source:
        scratch = self.run.scratch
        scratch.append([bytes(-scratch.size % _ALIGNMENT)])
        return replace(self, place=scratch.append(blocks), compression=None)

    def _as_zip(self) -> Source:
        """Returns the source for a zip archive: its only file, or a workbook or .npz as a whole."""
        import zipfile

        with self.stored() as file, zipfile.ZipFile(file) as archive:
            entries = archive.namelist()
        names = [name for name in entries if not name.endswith("/") and "__MACOSX" not in name]
        if any(name.endswith("data.pkl") for name in names):
            raise self.error("a PyTorch checkpoint is a pickle, which is never loaded")
        if not names or WORKBOOK_PARTS & {*names} or any(name.endswith(".npy") for name in names):
            return self  # A workbook or an .npz file.
        if len(names) > 1:
            raise self.error(f"the archive holds several files; unpack it: {listed(names)}")
        return replace(self, compression="zip", member=names[0])


def _can_be_opened_again(path: Path, file: IO[bytes]) -> bool:
    """Tells whether each opening of the path reads the same bytes from their start.

    That holds for a regular file that reports a size, unless the path names a descriptor, as
    /dev/fd/3 does. On macOS, all openings of such a path share one position.
    """
    status = os.fstat(file.fileno())
    return stat.S_ISREG(status.st_mode) and status.st_size > 0 and descriptor_of(path) is None
