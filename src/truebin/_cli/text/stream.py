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

FIRST_BYTES = 2**16  # The first chunk is small, since all of its columns are looked at.
CHUNK_BYTES = 2**21
LONGEST_ROW = 2**25
SAMPLE_LETTERS = 2**20  # Within so many, all tables of a file are told apart.

_FIRST_ROWS = 64  # The sample and the first chunk grow to hold so many rows, if these are long.
_WIDE_ROW = 1000  # In letters. Longer rows make the first chunk grow.
_COLUMNS_PER_STEP = 128  # A chunk grows by CHUNK_BYTES for each so many columns,
_MOST_STEPS = 16  # up to this multiple.
_PIECE_LETTERS = 2**16  # A chunk is decoded in such pieces, which stay in the processor's cache.
_REST_OF_LINE = 4096  # At most so many more letters are read, so that a chunk ends with a line.
_ENCODING_BYTES = 2**17  # So many tell the encoding.
_ENCODINGS = ["ascii", "cp1252", *(f"utf-{n}" for n in (8, "8-sig", 16, "16-le", "16-be", 32))]


class Chunk(NamedTuple):
    """Some whole rows of a file, as UTF-8."""

    data: bytes
    first_row: int  # Rows are the lines of the file, from 1, as an editor numbers them.
    lines: int
    done: float  # The fraction of the file that has been read.

    def before(self, row: int) -> Chunk | None:
        """Returns the part of the chunk that lies before a row, if any does."""
        if row >= self.first_row + self.lines:
            return self
        if (lines := row - self.first_row) <= 0:
            return None
        rest = self.data.split(b"\n", lines)[-1]
        return self._replace(data=self.data[: -len(rest)], lines=lines)


class RowError(Exception):
    """A row cannot be read, or can be read in two ways."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(f"row {row}: {cause}")


class Text:
    """The decoded content of a file, which can be read any number of times."""

    def __init__(self, source: Source, options: TextOptions) -> None:
        self.source, self.options = source, options
        start = source.head(_ENCODING_BYTES)
        found = chardet.detect(start, include_encodings=_ENCODINGS)["encoding"]
        self.encoding = options.encoding or (found if found and found != "ascii" else "utf-8")
        self._first_bytes = FIRST_BYTES
        self._piece_sizes = [CHUNK_BYTES]  # Of the pieces that make up each later chunk.
        self._starts: dict[int, tuple[list[str], bool]] = {}

    def expect_columns(self, columns: int) -> None:
        """Makes the chunks of a wide table larger, since each column costs time in each chunk."""
        piece = min(_PIECE_LETTERS, CHUNK_BYTES)
        steps = min(1 + columns // _COLUMNS_PER_STEP, _MOST_STEPS)
        self._piece_sizes = [piece] * (CHUNK_BYTES * steps // piece)

    def start(self, first_row: int) -> tuple[list[str], bool]:
        """Returns the first lines from a row on, and whether they are all that is to be read."""
        if first_row not in self._starts:
            self._starts[first_row] = self._read_start(first_row)
        return self._starts[first_row]

    def forget_starts(self) -> None:
        """Frees the lines that `start` has kept."""
        self._starts.clear()

    def _read_start(self, first_row: int) -> tuple[list[str], bool]:
        text, is_all = "", False
        with self.opened(first_row) as (file, _):
            while not is_all and text.count("\n") < _FIRST_ROWS and len(text) < LONGEST_ROW // 2:
                more = file.read(SAMPLE_LETTERS)
                text += more
                is_all = len(more) < SAMPLE_LETTERS
        lines = text.removeprefix("\ufeff").rstrip("\x1a").removesuffix("\n").split("\n")
        if not is_all and len(lines) > 1:
            lines.pop()  # The last line may be cut short.
        if len(lines) >= (most := self.options.rows.stop - first_row):
            lines, is_all = lines[: max(most, 0)], True
        # The first chunk tells the kind of each column, which takes more than a row or two.
        if lines and len(lines[-1]) > _WIDE_ROW:
            self._first_bytes = min(FIRST_BYTES + _FIRST_ROWS * len(lines[-1]), 2 * CHUNK_BYTES)
        return lines or [""], is_all

    def chunks(
        self, cut: Callable[[bytes, int], int], row: int, stop: int = sys.maxsize
    ) -> Generator[Chunk, None, None]:
        """Yields the text from `row` on, up to the row `stop` or the end that `--rows` gives.

        `cut` takes bytes and the number of their first row, and returns how many of the bytes make
        whole rows. The others are carried over into the next chunk.
        """
        stop = min(stop, self.options.rows.stop)
        sizes = [self._first_bytes]
        rest = b""
        is_last = False
        with self.opened(row) as (file, stored):
            while not is_last and len(rest) <= LONGEST_ROW:
                pieces = [file.read(size).encode() for size in sizes]
                # Data that ends with a whole line mostly needs no cutting, which would copy it.
                line_end = file.readline(_REST_OF_LINE).encode()
                data = b"".join([rest, *pieces, line_end]).removeprefix(codecs.BOM_UTF8)
                is_last = len(line_end) < _REST_OF_LINE and not line_end.endswith(b"\n")
                if is_last:
                    data = data.removesuffix(b"\x1a")  # DOS ends a file with Ctrl-Z.
                    if data and not data.endswith(b"\n"):
                        data += b"\n"
                # There are no more lines than bytes, so the first test mostly saves counting them.
                if row + len(data) >= stop and row + _lines_in(data) >= stop:
                    data = b"".join(data.splitlines(keepends=True)[: max(stop - row, 0)])
                    is_last = True
                whole = data[: cut(data, row)]
                rest = data[len(whole) :]
                lines = _lines_in(whole)
                if whole:
                    yield Chunk(whole, row, lines, stored.tell() / self.source.size)
                row += lines
                sizes = self._piece_sizes
        if b"\n" in rest:
            raise unclosed_quote(row)
        if rest:
            raise RowError(row, f"it is longer than the limit of {LONGEST_ROW // 2**20} MiB")

    @contextmanager
    def opened(self, first_row: int) -> Iterator[tuple[IO[str], IO[bytes]]]:
        """Opens the text at a row. Also yields the stored file, whose position tells the progress.

        A byte that cannot be decoded becomes an escape, unless `--encoding` names something other
        than UTF-8. Then it is an error.
        """
        errors = "backslashreplace" if self.options.encoding in (None, "utf-8") else "strict"
        with self.source.opened() as (content, stored):
            file = io.TextIOWrapper(content, self.encoding, errors)
            try:
                next(islice(file, first_row - 1, first_row - 1), None)  # Skips the lines before.
                yield file, stored
            except UnicodeError as error:
                cause = f"it is not {self.encoding} text ({getattr(error, 'reason', error)})"
                raise self.source.error(f"{cause}; name its encoding with --encoding") from None


def unclosed_quote(row: int) -> RowError:
    advice = f"--rows {row + 1}: after it"
    if row > 1:
        advice = f"--rows :{row - 1} reads up to it, and {advice}"
    return RowError(row, f"a quote is opened and never closed; {advice}")


def _lines_in(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
