"""Text in any encoding, as bytes in which ASCII is ASCII and every line ends in a line feed."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import IO, NamedTuple

import numpy as np

from truebin._cli.source import Source

FIRST_BYTES = 2**16  # Small, since all the columns of the first chunk are looked at.
CHUNK_BYTES = 2**21
LONGEST_ROW = 2**25

_WIDE_ROW, _FIRST_ROWS = 1000, 64
_COLUMNS_PER_CHUNK = 128
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x19]")


class Chunk(NamedTuple):
    data: bytes
    first_row: int  # Rows are the lines of the file, from 1, as an editor numbers them.
    lines: int
    done: float


class RowError(Exception):
    def __init__(self, row: int, cause: str) -> None:
        super().__init__(f"row {row}: {cause}")


class Text:
    def __init__(self, source: Source, encoding: str | None) -> None:
        self.source = source
        # None: UTF-8 or a code page. Numbers are the same in all of these, so it can stay open.
        self.encoding = encoding or _encoding_of(source)
        self._first_bytes, self._chunk_bytes = FIRST_BYTES, CHUNK_BYTES

    def expect_rows_of(self, size: int) -> None:
        """Columns are judged by the first chunk, which in a wide table would be a row or two."""
        if size > _WIDE_ROW:
            self._first_bytes = max(FIRST_BYTES, min(_FIRST_ROWS * size, 2 * CHUNK_BYTES))

    def expect_columns(self, columns: int) -> None:
        """Each costs time in every chunk, so chunks must not become more as columns do."""
        self._chunk_bytes = CHUNK_BYTES * min(1 + columns // _COLUMNS_PER_CHUNK, 16)

    def start(self, lines: int) -> list[bytes]:
        """The first lines, or as much of them as a row may hold."""
        data = b""
        with closing(self._blocks()) as blocks:
            for block, _ in blocks:
                data += block
                if data.count(b"\n") >= lines or len(data) > LONGEST_ROW // 2:
                    break
        whole = data.split(b"\n", lines)[:-1]
        return whole if any(line.strip() for line in whole) else [*whole, data.lstrip(b"\n")]

    def chunks(
        self, cut: Callable[[bytes, int], int], first_row: int = 1
    ) -> Generator[Chunk, None, None]:
        """`cut` takes bytes and their first row, and says how many of them make whole rows."""
        rest, row = b"", 1
        with closing(self._blocks()) as blocks:
            for block, done in blocks:
                data = rest + block
                if row < first_row:
                    *skipped, data = data.split(b"\n", first_row - row)
                    row += len(skipped)
                end = cut(data, row) if row >= first_row else 0
                whole, rest = data[:end], data[end:]
                if whole:
                    lines = int(np.count_nonzero(np.frombuffer(whole, np.uint8) == ord("\n")))
                    yield Chunk(whole, row, lines, done)
                    row += lines
                if len(rest) > LONGEST_ROW:
                    raise RowError(row, f"it has no end in {LONGEST_ROW:,} bytes; is a quote open?")
        if rest:
            raise RowError(row, "a quote is opened and never closed")

    def _blocks(self) -> Generator[tuple[bytes, float], None, None]:
        held, ended = b"", True
        for position, (block, done) in enumerate(self._decoded()):
            if position == 0:
                block = block.removeprefix(codecs.BOM_UTF8)
            block = held + block
            # A carriage return may be half a line end, and DOS ends a file with Ctrl-Z.
            held = block[-1:] if block.endswith((b"\r", b"\x1a")) else b""
            block = block.removesuffix(held)
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if block:
                ended = block.endswith(b"\n")
                yield block, done
        if not ended:
            yield b"\n", 1.0

    def _decoded(self) -> Iterator[tuple[bytes, float]]:
        is_kept = self.encoding in (None, "utf-8")
        decoder = codecs.getincrementaldecoder(self.encoding or "utf-8")()
        size, wanted = self.source.size, self._first_bytes
        with self.source.opened() as (content, stored):
            try:
                while block := content.read(wanted):
                    yield block if is_kept else decoder.decode(block).encode(), stored.tell() / size
                    wanted = self._chunk_bytes
                    if content is stored and is_kept:
                        wanted += _to_line_end(stored, wanted)
                decoder.decode(b"", final=True)
            except UnicodeError as error:
                cause = f"it is not {self.encoding} text ({getattr(error, 'reason', error)})"
                raise self.source.error(f"{cause}; name its encoding with --encoding") from None


def decoded(data: bytes) -> str:
    """What is not UTF-8 is taken for the most common Windows code page."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def after_last_line(data: bytes, row: int) -> int:
    return data.rfind(b"\n") + 1


def _to_line_end(file: IO[bytes], ahead: int) -> int:
    """A block that ends with a line becomes a chunk without being copied."""
    here = file.tell()
    file.seek(here + ahead)
    more = file.read(4096).find(b"\n") + 1
    file.seek(here)
    return more


def _encoding_of(source: Source) -> str | None:
    start = source.head(4096)
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    # Digits, delimiters and line ends are a byte and a zero in UTF-16.
    even, odd = start[::2].count(0), start[1::2].count(0)
    encoding_or_none = None
    if max(even, odd) > len(start) / 8 and min(even, odd) < max(even, odd) / 8:
        encoding_or_none = "utf-16-be" if even > odd else "utf-16-le"
        start = start.decode(encoding_or_none, "replace").encode()
    if len(_CONTROLS.findall(start)) > len(start) / 50 or start.count(0) > len(start) / 2:
        raise source.error("it is neither text nor .npy, .npz, safetensors, Parquet or Arrow")
    return encoding_or_none
