"""CSV, TSV and their relatives. Arrow splits regular chunks; Python's csv takes the others."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from truebin._cli.messages import counted, quoted
from truebin._cli.readers.reader import distinct
from truebin._cli.text import spelling
from truebin._cli.text.cells import Cells, Values, may_be_rounded
from truebin._cli.text.layout import Layout
from truebin._cli.text.quotes import after_last_row
from truebin._cli.text.reader import TextReader
from truebin._cli.text.rows import ONE_COLUMN, Row, split
from truebin._cli.text.stream import Chunk, RowError, Text, decoded

_TOTAL = re.compile(rb"\W*((?:grand |sub)?totale?s?|sum|summe|gesamt|somme|suma)\W*?[\t;,| ]", re.I)


class DelimitedReader(TextReader):
    def __init__(self, text: Text, layout: Layout, decimal: str | None) -> None:
        super().__init__(text, decimal)
        self._layout, self.delimiter = layout, layout.delimiter
        self.names = distinct(layout.names)
        text.expect_columns(len(self.names))
        self._keys = {name: str(position) for position, name in enumerate(self.names)}
        self.unnamed = {name for name, at in self._keys.items() if not layout.names[int(at)]}
        self._mark = layout.delimiter.encode()
        # In one column or between spaces, nothing else tells a comment from a row.
        self._has_comments = len(self.names) == 1 or self.delimiter == " "
        comment = rb"| *(?:#+(?: [^\n]*)?|```)" if self._has_comments else b""
        self._empty_row = re.compile(rb"(?m)^(?:[ \t%b]+%b)$" % (re.escape(self._mark), comment))
        self._empty_rows: dict[int, int] = {}  # By the first row of their chunk.
        self._is_tidy = self._is_full = True  # So far. These only choose the faster way.
        self._remarks: set[int] = set()
        self._last: Chunk | None = None
        self._row_numbers = lru_cache(1)(lambda chunk: [row.number for row in self._rows(chunk)])

    def chunks(self) -> Generator[Chunk, None, None]:
        cut = partial(after_last_row, delimiter=self._mark)
        for chunk in self.text.chunks(cut, self._layout.first_row):
            yield chunk
            self._last = chunk

    def values_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Values]:
        """Arrow converts floats as it splits, until it meets one that needs tidying."""
        floats = {name for name in names if self.columns[name].has_plain_floats}
        types = {name: pa.float64() if name in floats else pa.binary() for name in names}
        found = self._split_by_arrow(chunk, types) if self._is_tidy else None
        if found and not may_be_rounded([found[name] for name in floats]):
            return {
                name: Values(cells) if name in floats else self.converted(chunk, name, cells)
                for name, cells in found.items()
            }
        self._is_tidy = False
        return super().values_in(chunk, names)

    def cells_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Cells]:
        if found := self._split_by_arrow(chunk, dict.fromkeys(names, pa.binary())):
            return found
        rows = [row.cells for row in self._rows(chunk)]
        self._count_empty_rows(chunk, len(rows))
        return {
            name: pa.array([row[at].encode("latin-1") for row in rows], pa.binary())
            for name, at in ((name, int(self._keys[name])) for name in names)
        }

    def row_of(self, chunk: Chunk, name: str, index: int) -> int:
        return self._row_numbers(chunk)[index]

    def advice(self, chunk: Chunk, index: int) -> str:
        row, cells = next(islice(self._rows(chunk), index, None))
        if row != self._layout.first_row or any(map(spelling.is_value, cells)):
            return ""
        return f"; if the names are in this row, pass --header {row}"

    def after_pass(self) -> None:
        if empty := sum(self._empty_rows.values()):
            self.source.note(f"skipped {counted(empty, 'empty row')}")
        if self._remarks:
            lines = counted(len(self._remarks), "line")
            self.source.note(f"skipped {lines} of plain text, from row {min(self._remarks)} on")
        if self._last is not None:
            tail = self._last.data[-4096:].rstrip(b' \t\n"' + self._mark)
            if total := _TOTAL.match(tail.rpartition(b"\n")[2]):
                label = quoted(total[1].decode())
                self.source.note(f"the last row is called {label}, and is counted like any other")

    def _has_spaced_quotes(self, data: bytes) -> bool:
        return b' "' in data and bool(re.search(rb'(?<![^\n%b]) +"' % re.escape(self._mark), data))

    def _without_empty_rows(self, chunk: Chunk) -> bytes:
        """They become empty lines, so that rows keep their numbers."""
        data = chunk.data
        if self.delimiter == " ":
            data = re.sub(rb"  +", b" ", data.replace(b"\t", b" ")).lstrip(b" ")
            data = data.replace(b" \n", b"\n").replace(b"\n ", b"\n")
        starts = {self._mark, b" ", b"\t", *([b"#", b"`"] if self._has_comments else [])}
        if not any(_starts_a_line(letter, data) for letter in starts):
            return data
        if not self._has_comments:
            emptied = sum(self._mark in row for row in self._empty_row.findall(data))
            self._empty_rows[chunk.first_row] = emptied
        return self._empty_row.sub(b"", data)

    def _count_empty_rows(self, chunk: Chunk, rows: int) -> None:
        """In a single column, an empty line may have been meant as a missing value."""
        if len(self.names) == 1:
            self._empty_rows[chunk.first_row] = chunk.lines - rows

    def _split_by_arrow(self, chunk: Chunk, types: dict[str, Any]) -> dict[str, Any] | None:
        has_quotes = b'"' in chunk.data
        if has_quotes and self.delimiter != " " and self._has_spaced_quotes(chunk.data):
            return None  # Arrow does not see a quote after a space.
        keys = {self._keys[name]: wanted for name, wanted in types.items()}

        def read(data: bytes) -> Any:
            return csv.read_csv(
                pa.BufferReader(data),
                csv.ReadOptions(
                    column_names=list(self._keys.values()),
                    use_threads=False,
                    block_size=len(data) + 1,
                ),
                csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char=has_quotes and '"',
                    newlines_in_values=has_quotes,
                ),
                csv.ConvertOptions(
                    include_columns=list(keys),
                    column_types=keys,
                    null_values=spelling.COMMON_MISSING,
                    strings_can_be_null=True,
                ),
            )

        table = None
        if pa.float64() in types.values() and self.delimiter != " " and self._is_full:
            # A float in every row shows that none is empty, which saves the search for such rows.
            with suppress(pa.ArrowInvalid):
                table = read(chunk.data)
            if not table or all(c.null_count or c.type != pa.float64() for c in table.columns):
                table, self._is_full = None, False
        try:
            table = table or read(self._without_empty_rows(chunk))
        except pa.ArrowInvalid:
            return None
        self._count_empty_rows(chunk, len(table))
        return {
            name: column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            for name, column in zip(types, table.columns, strict=True)
        }

    def _rows(self, chunk: Chunk) -> Iterator[Row]:
        """With the bytes of each cell as Latin-1."""
        lines = self._without_empty_rows(chunk).decode("latin-1").split("\n")
        width = len(self.names)
        named = max((at for at, name in enumerate(self._layout.names, 1) if name), default=width)
        for number, cells in split(lines, self._layout.delimiter, chunk.first_row):
            if len(cells) >= named and not "".join(cells[width:]).strip():
                yield Row(number, cells + [""] * (width - len(cells)))
            elif _is_remark(cells):
                self._remarks.add(number)
            else:
                raise self._uneven(number, len(cells))

    def _uneven(self, row: int, cells: int) -> RowError:
        layout = self._layout
        model = f"row {layout.header_row or layout.first_row} has {len(self.names)}"
        delimiter = "" if layout.delimiter == ONE_COLUMN else f" split at {layout.delimiter!r}"
        return RowError(
            row,
            f"it has {counted(cells, 'cell')}{delimiter}, but {model}; "
            "if the file is whole, set --delimiter or --header",
        )


def _starts_a_line(letter: bytes, data: bytes) -> bool:
    if letter not in data:
        return False
    content = np.frombuffer(data, np.uint8)
    return data.startswith(letter) or bool(
        ((content[:-1] == 10) & (content[1:] == letter[0])).any()
    )


def _is_remark(cells: Sequence[str]) -> bool:
    """A comment or a footnote, but not a row that has another delimiter."""
    first = decoded(cells[0].encode("latin-1"))
    if re.match(r"#+( |$)", first):
        return True
    is_one_text = len(cells) == 1 and spelling.kind_of(first) == "text"
    return is_one_text and not re.search(r"[\t;,|][-+\d]", first)
