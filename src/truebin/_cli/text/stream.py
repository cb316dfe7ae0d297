"""Reads text in any encoding, as chunks of UTF-8 in which every line ends in a line feed."""

from __future__ import annotations

import codecs
import io
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, NamedTuple

import chardet
import numpy as np

from truebin._cli.options import TextOptions
from truebin._cli.source import Source

FIRST_BYTES = 2**16  # Small, since all the columns of the first chunk are looked at.
CHUNK_BYTES = 2**21
LONGEST_ROW = 2**25

SAMPLE_LETTERS = 2**20  # Within so many, all tables of a file are told apart.

_WIDE_ROW, _FIRST_ROWS = 1000, 64
_COLUMNS_PER_CHUNK, _PIECE = 128, 2**16
_ENCODINGS = ["ascii", "cp1252", *(f"utf-{n}" for n in (8, "8-sig", 16, "16-le", "16-be", 32))]


class Chunk(NamedTuple):
    data: bytes
    first_row: int  # Rows are the lines of the file, from 1, as an editor numbers them.
    lines: int
    done: float

    def before(self, row: int) -> Chunk | None:
        """Returns the part of the chunk that lies before a row, if any does."""
        if row >= self.first_row + self.lines:
            return self
        if (lines := row - self.first_row) <= 0:
            return None
        rest = self.data.split(b"\n", lines)[-1]
        return self._replace(data=self.data[: -len(rest)], lines=lines)


class RowError(Exception):
    def __init__(self, row: int, cause: str) -> None:
        super().__init__(f"row {row}: {cause}")


class Text:
    def __init__(self, source: Source, options: TextOptions) -> None:
        self.source, self.options = source, options
        found = chardet.detect(source.head(2**17), include_encodings=_ENCODINGS)["encoding"]
        self.encoding = options.encoding or (found if found and found != "ascii" else "utf-8")
        self._first_bytes, self._piece_sizes = FIRST_BYTES, [CHUNK_BYTES]
        self._starts: dict[int, tuple[list[str], bool]] = {}

    def expect_columns(self, columns: int) -> None:
        """Each costs time in every chunk, so chunks must not become more as columns do."""
        piece, factor = min(_PIECE, CHUNK_BYTES), min(1 + columns // _COLUMNS_PER_CHUNK, 16)
        self._piece_sizes = [piece] * (CHUNK_BYTES * factor // piece)

    def start(self, first_row: int) -> tuple[list[str], bool]:
        """Returns the first lines from a row on, and whether they are all that is to be read."""
        if first_row not in self._starts:
            self._starts[first_row] = self._read_start(first_row)
        return self._starts[first_row]

    def forget_starts(self) -> None:
        self._starts.clear()

    def _read_start(self, first_row: int) -> tuple[list[str], bool]:
        text, is_all = "", False
        with self.opened(first_row) as (file, _):
            while not is_all and text.count("\n") < _FIRST_ROWS and len(text) < LONGEST_ROW // 2:
                text += (more := file.read(SAMPLE_LETTERS))
                is_all = len(more) < SAMPLE_LETTERS
        lines = text.removeprefix("\ufeff").rstrip("\x1a").removesuffix("\n").split("\n")
        lines = lines if is_all or len(lines) == 1 else lines[:-1]
        if len(lines) >= (most := self.options.rows.stop - first_row):
            lines, is_all = lines[: max(most, 0)], True
        if lines and len(lines[-1]) > _WIDE_ROW:  # Or a row or two would tell each column's kind.
            self._first_bytes = min(FIRST_BYTES + _FIRST_ROWS * len(lines[-1]), 2 * CHUNK_BYTES)
        return lines or [""], is_all

    def chunks(
        self, cut: Callable[[bytes, int], int], row: int, stop: int = sys.maxsize
    ) -> Generator[Chunk, None, None]:
        """`cut` takes bytes and their first row, and says how many of them make whole rows."""
        rest, stop, sizes, is_last = (
            b"",
            min(stop, self.options.rows.stop),
            [self._first_bytes],
            False,
        )
        with self.opened(row) as (file, stored):
            while not is_last and len(rest) <= LONGEST_ROW:
                # Pieces stay in the cache while they are decoded, and whole lines need no cutting.
                pieces = [*(file.read(n).encode() for n in sizes), file.readline(4096).encode()]
                data = b"".join([rest, *pieces]).removeprefix(codecs.BOM_UTF8)
                if is_last := len(pieces[-1]) < 4096 and not pieces[-1].endswith(b"\n"):
                    data = data.removesuffix(b"\x1a")  # DOS ends a file with Ctrl-Z.
                    data += b"\n" * (data[-1:] not in b"\n")
                if row + len(data) >= stop and row + _lines_in(data) >= stop:
                    data, is_last = b"".join(data.splitlines(True)[: max(stop - row, 0)]), True
                whole = data[: cut(data, row)]
                rest, lines = data[len(whole) :], _lines_in(whole)
                if whole:
                    yield Chunk(whole, row, lines, stored.tell() / self.source.size)
                row, sizes = row + lines, self._piece_sizes
        if b"\n" in rest:
            raise unclosed_quote(row)
        if rest:
            raise RowError(row, f"it is longer than the limit of {LONGEST_ROW // 2**20} MiB")

    @contextmanager
    def opened(self, first_row: int) -> Iterator[tuple[IO[str], IO[bytes]]]:
        """Lends the text, and the stored file beneath it. A stray byte becomes an escape."""
        errors = "backslashreplace" if self.options.encoding in (None, "utf-8") else "strict"
        with self.source.opened() as (content, stored):
            file = io.TextIOWrapper(content, self.encoding, errors)
            try:
                next(islice(file, first_row - 1, first_row - 1), None)
                yield file, stored
            except UnicodeError as error:
                cause = f"it is not {self.encoding} text ({getattr(error, 'reason', error)})"
                raise self.source.error(f"{cause}; name its encoding with --encoding") from None


def unclosed_quote(row: int) -> RowError:
    advice = f"--rows :{row - 1} reads up to it, and " * (row > 1) + f"--rows {row + 1}: after it"
    return RowError(row, f"a quote is opened and never closed; {advice}")


def _lines_in(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
