"""Reads CSV, TSV and their relatives."""

from __future__ import annotations

import re
from collections.abc import Generator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from truebin._cli.messages import counted, quoted
from truebin._cli.readers.reader import Field, distinct
from truebin._cli.text import rows, spelling
from truebin._cli.text.cells import Texts, Values, may_be_rounded
from truebin._cli.text.dialect import Dialect
from truebin._cli.text.reader import TextReader
from truebin._cli.text.rows import ONE_COLUMN, Row
from truebin._cli.text.stream import Chunk, RowError, Text

_TOTAL = re.compile(rb"\W*((?:grand |sub)?totale?s?|sum|summe|gesamt|somme|suma)\W*?[\t;,| ]", re.I)


class DelimitedReader(TextReader):
    def __init__(self, text: Text, dialect: Dialect) -> None:
        super().__init__(text)
        self._dialect, self.delimiter = dialect, dialect.delimiter
        self.names = distinct(dialect.names)
        text.expect_columns(len(self.names))
        self._places = {name: at for at, name in enumerate(self.names)}
        self.unnamed = {name for name, at in self._places.items() if not dialect.names[at]}
        without = f"--rows {dialect.data_row}: reads the data without"
        self.advice_on_names = f"; --header ROW sets the row of names, and {without}"
        self._mark = dialect.delimiter.encode()
        comment = spelling.SURE_COMMENT if dialect.has_tags else spelling.COMMENT
        self._empty = rb"[ \t%b]+" % re.escape(self._mark)
        self._blanked = rb"%b| *(?:%b)" % (self._empty, comment.encode())
        nulls = [*spelling.COMMON_MISSING, *self.options.missing]
        self._split = partial(rows.columns, null_values=nulls, strings_can_be_null=True)
        self._empty_rows: dict[int, int] = {}  # By the first row of their chunk.
        self._is_tidy = self._is_full = True  # So far. These only choose the faster way.
        self._remarks: dict[int, int] = {}  # By the row of the first in their chunk.
        self._tail = b""
        self._row_numbers = lru_cache(1)(lambda chunk: [row.number for row in self._rows(chunk)])

    def chunks(self) -> Generator[Chunk, None, None]:
        cut = partial(rows.after_last_row, delimiter=self._mark)
        for chunk in self.text.chunks(cut, self._dialect.first_row):
            yield chunk
            self._tail = chunk.data[-4096:]

    def values_in(self, chunk: Chunk, fields: Sequence[Field]) -> dict[Field, Values]:
        """Arrow converts floats as it splits, until it meets one that needs tidying."""
        own = ((n, self.columns[n]) for n in {n for n, _ in fields} - {n for n, on in fields if on})
        floats = {n for n, c in own if (c.type, c.convention, c.unit) == (pa.float64(), ".", "")}
        types = {name: pa.float64() if name in floats else pa.string() for name, _ in fields}
        found = self._even_columns(chunk, types) if self._is_tidy else None
        if not found or any(may_be_rounded(found[name]) for name in floats):
            self._is_tidy = False
            return super().values_in(chunk, fields)
        rest = {f: self.converted(chunk, f, found[f.name]) for f in fields if f.name not in floats}
        return rest | {Field(name): Values(found[name]) for name in floats}

    def cells_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Texts]:
        if found := self._even_columns(chunk, dict.fromkeys(names, pa.string())):
            return found
        each = [row.cells for row in self._rows(chunk)]
        self._count_empty_rows(chunk, len(each))
        return {n: pa.array([row[self._places[n]] for row in each], pa.string()) for n in names}

    def row_of(self, chunk: Chunk, name: str, index: int) -> int:
        return self._row_numbers(chunk)[index]

    def advice(self, row: int) -> str:
        at_top = f"; if the names are in this row, pass --header {row}"
        return at_top if row <= self._dialect.data_row else super().advice(row)

    def after_pass(self) -> None:
        super().after_pass()
        if empty := sum(self._empty_rows.values()):
            self.source.note(f"skipped {counted(empty, 'empty row')}")
        if self._remarks:
            lines = counted(sum(self._remarks.values()), "line")
            self.source.note(f"skipped {lines} of plain text, from row {min(self._remarks)} on")
        if total := _TOTAL.match(self._tail.rstrip(b' \t\n"' + self._mark).rpartition(b"\n")[2]):
            label = quoted(total[1].decode())
            self.source.note(f"the last row is called {label}, and is counted like any other")

    def _plain(self, chunk: Chunk, *, may_have_empty_rows: bool = True) -> bytes:
        """Comments and empty rows become empty lines, so that rows keep their numbers."""
        starts = {b"#", b"`", *((self._mark, b" ", b"\t") if may_have_empty_rows else ())}
        if not any(_starts_a_line(letter, chunk.data) for letter in starts):
            return rows.tight(chunk.data, self.delimiter)
        if len(self.names) > 1 and self.delimiter != " ":
            emptied = re.findall(rb"(?m)^%b$" % self._empty, chunk.data)
            self._empty_rows[chunk.first_row] = sum(self._mark in row for row in emptied)
        data = rows.tight(chunk.data, self.delimiter, self._blanked)
        if self._dialect.has_tags and _starts_a_line(b"#", data):
            self.source.note("rows that begin like '#1' are counted, as the first column is text")
        return data

    def _count_empty_rows(self, chunk: Chunk, filled: int) -> None:
        if len(self.names) == 1:  # Then an empty line may have been meant as a missing value.
            comments = (b"\n" + chunk.data).count(b"\n#") if b"#" in chunk.data else 0
            self._empty_rows[chunk.first_row] = max(chunk.lines - filled - comments, 0)

    def _even_columns(self, chunk: Chunk, types: dict[str, Any]) -> dict[str, Any] | None:
        by_place = {self._places[name]: wanted for name, wanted in types.items()}
        read = partial(self._split, self.delimiter, len(self.names), by_place)
        found = None
        if pa.float64() in types.values() and self._is_full:
            # A float in every row shows that none is empty, which saves the search for such rows.
            with suppress(pa.ArrowInvalid):
                found = read(self._plain(chunk, may_have_empty_rows=False))
            if not found or all(one.null_count or one.type != pa.float64() for one in found):
                found, self._is_full = None, False
        try:
            found = found or read(self._plain(chunk))
        except pa.ArrowInvalid:
            return None
        self._count_empty_rows(chunk, len(found[0]))
        return dict(zip(types, found, strict=False))

    def _rows(self, chunk: Chunk) -> list[Row]:
        width, kept, remarks, bad = len(self.names), [], [], 0
        named = max((at for at, name in enumerate(self._dialect.names, 1) if name), default=width)
        for number, cells in rows.split(self._plain(chunk), self.delimiter, chunk.first_row):
            if len(cells) >= named and not "".join(cells[width:]).strip():
                kept.append(Row(number, cells + [""] * (width - len(cells))))
            elif _is_remark(cells):
                remarks.append(number)
            elif self.options.skip_bad:
                bad += 1
            else:
                raise self._uneven(number, len(cells))
        self.bad_rows[chunk.first_row] = bad
        self._remarks |= dict.fromkeys(remarks[:1], len(remarks))
        return kept

    def _uneven(self, row: int, cells: int) -> RowError:
        dialect = self._dialect
        model = f"row {dialect.header_row or dialect.first_row} has {len(self.names)}"
        delimiter = "" if dialect.delimiter == ONE_COLUMN else f" split at {dialect.delimiter!r}"
        advice = f"--rows {dialect.data_row}: reads the data without names"
        if row > dialect.data_row:
            advice = f"--skip-bad skips such rows, and --rows :{row - 1} stops before it"
        elif cells != dialect.usual_width:
            advice = f"--skip-bad skips such rows, and {advice}"
        return RowError(row, f"it has {counted(cells, 'cell')}{delimiter}, but {model}; {advice}")


def _starts_a_line(letter: bytes, data: bytes) -> bool:
    if letter not in data:
        return False
    content = np.frombuffer(data, np.uint8)
    return data[:1] == letter or bool(((content[:-1] == 10) & (content[1:] == letter[0])).any())


def _is_remark(cells: Sequence[str]) -> bool:
    """Tells a comment or a footnote from a row that has another delimiter."""
    is_one_text = len(cells) == 1 and spelling.kind_of(cells[0]) == "text"
    is_footnote = is_one_text and not re.search(r"[\t;,|][-+\d]", cells[0])
    return is_footnote or bool(re.match(spelling.COMMENT, cells[0]))
