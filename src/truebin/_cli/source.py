"""Offers an input as bytes that can be read any number of times, even if piped or compressed."""

from __future__ import annotations

import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from truebin._arrays.number_type import Array
from truebin._cli.inputs import Input
from truebin._cli.messages import InputError, cause_of, listed
from truebin._cli.run import Invocation

_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b\x08",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "lz4": rb"\x04\x22\x4d\x18",
    "zip": rb"PK(\x03\x04|\x05\x06)",
}
_COMPRESSED_SUFFIXES = {".gz", ".bz2", ".xz", ".zst", ".zstd", ".lz4", ".zip"}
_COPY_BYTES = 2**20
WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}


@dataclass(frozen=True)
class Source:
    label: str  # What messages call it.
    path: Path  # A regular file.
    run: Invocation
    argument: str  # The file or folder on the command line that led to it.
    partition: tuple[tuple[str, Any], ...] = ()
    compression: str | None = None
    member: str | None = None  # Of a zip archive.

    @classmethod
    def of(cls, given: Input, run: Invocation) -> Source:
        label = "stdin" if given.file == "-" else given.file
        source = cls(label, Path(given.file), run, given.argument, given.partition)
        with source.blamed():
            if given.file == "-":
                if sys.stdin is None:
                    raise source.error("it is closed")
                source = source.spooled(sys.stdin.buffer)
            else:
                with source.path.open("rb") as file:
                    status = os.fstat(file.fileno())
                    if not stat.S_ISREG(status.st_mode) or status.st_size == 0:
                        source = source.spooled(file)
            start = source.head(16)
            found = (name for name, magic in _COMPRESSIONS.items() if re.match(magic, start))
            compression = next(found, None)
            if compression == "zip":
                return source._zipped()
            return replace(source, compression=compression)

    @property
    def name(self) -> Path:
        """Returns the file's name, without what says that it is compressed."""
        name = Path(self.member or self.label)
        return Path(name.stem if name.suffix.lower() in _COMPRESSED_SUFFIXES else name.name)

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.label}: {cause}")

    def note(self, remark: str) -> None:
        self.run.notes[f"{self.label}: {remark}"] = None

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """A damaged file makes the libraries that decode it raise nearly anything."""
        try:
            yield
        except (InputError, ImportError, MemoryError):
            raise
        except Exception as error:
            raise self.error(cause_of(error)) from error

    @contextmanager
    def opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Lends the content, and the stored file beneath it, whose position tells the progress."""
        with self.path.open("rb") as stored, self._decompressed(stored) as content:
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
        return np.frombuffer(self.run.mapped(self.path), np.uint8)

    def spooled(self, content: IO[bytes]) -> Source:
        """Copies the content to disk."""
        path = self.run.scratch_file()
        is_typed = content.isatty()
        with path.open("wb") as copy:
            while block := getattr(content, "read1", content.read)(_COPY_BYTES):
                try:
                    copy.write(block)
                except OSError as error:
                    cause = f"{cause_of(error)} in {path.parents[1]}; set TMPDIR to another folder"
                    raise self.error(cause) from None
                if not is_typed:
                    self.run.progress.show(f"{self.label}: {copy.tell() / 1e6:,.0f} MB", None)
        return replace(self, path=path, compression=None)

    def rewritten(self, lines: Iterable[str]) -> Source:
        """Returns its content in another form, which lies on disk as UTF-8."""
        path = self.run.scratch_file()
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.writelines(lines)
        return replace(self, path=path, compression=None)

    def _zipped(self) -> Source:
        import zipfile

        with zipfile.ZipFile(self.path) as archive:
            names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if any(name.endswith("data.pkl") for name in names):
            raise self.error("a PyTorch checkpoint is a pickle, which is never loaded")
        if not names or WORKBOOK_PARTS & {*names} or any(name.endswith(".npy") for name in names):
            return self  # A workbook or an .npz file.
        if len(names) > 1:
            raise self.error(f"the archive holds several files; unpack it: {listed(names)}")
        return replace(self, compression="zip", member=names[0])

    def _decompressed(self, stored: IO[bytes]) -> Any:
        match self.compression:
            case None:
                return stored
            case "gzip":
                import gzip

                return gzip.open(stored)
            case "bz2":
                import bz2

                return bz2.open(stored)
            case "xz":
                import lzma

                return lzma.open(stored)
            case "zip":
                import zipfile

                return zipfile.ZipFile(stored).open(str(self.member))
        import pyarrow

        return pyarrow.CompressedInputStream(stored, self.compression)
