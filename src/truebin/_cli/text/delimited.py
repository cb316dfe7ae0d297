"""Reads CSV, TSV and their relatives."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from truebin._cli.messages import SpellingError, counted
from truebin._cli.readers.reader import Field, distinct
from truebin._cli.text import rows, spelling
from truebin._cli.text.cells import Texts, Values, may_be_rounded
from truebin._cli.text.layout import END_LINES, Layout
from truebin._cli.text.reader import TextReader
from truebin._cli.text.rows import ONE_COLUMN, Row
from truebin._cli.text.runs import FIRST_COLUMN
from truebin._cli.text.stream import Chunk, RowError

_FEWEST_HELD_LINES = 10  # Of very long lines, fewer than END_LINES are held back to save memory.


class DelimitedReader(TextReader):
    """A reader of the table that a `Layout` describes.

    Each chunk goes the fastest of three ways that can read it:

    1. Arrow splits it into columns, and converts those of floats as it goes (`values_in`).
    2. Arrow splits it into columns of text, which `cells` converts (`cells_in`).
    3. If its rows are uneven, it is split row by row, and each is fitted or refused (`_rows`).
    """

    advice_on_names = (
        "; --header ROW sets the row of names, and --rows FIRST:LAST those of the data"
    )

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout.text)
        self._layout = layout
        self._width = len(layout.names)
        self._positions = {
            name: at for at, name in enumerate(distinct(layout.names)) if at not in layout.beside
        }
        self.delimiter = layout.delimiter
        self.names = list(self._positions)
        self.unnamed = {name for name, at in self._positions.items() if not layout.names[at]}
        self.has_no_rows = layout.has_no_rows
        self.text.expect_columns(self._width)

        # A row that starts with a label may start with # and be no comment: `#ff0000,12`.
        self._starts_with_label = not layout.columns.value_mask & FIRST_COLUMN
        comment = spelling.SURE_COMMENT if self._starts_with_label else spelling.COMMENT
        self._empty_row = rb"[ \t%b]+" % re.escape(self.delimiter.encode())
        self._empty_row_or_comment = rb"%b| *(?:%b)" % (self._empty_row, comment.encode())
        self._null_values = [*spelling.COMMON_MISSING, *self.options.missing]

        # Shortcuts that are tried until one chunk defeats them. They never change a result.
        self._lets_arrow_convert = True
        self._expects_no_empty_rows = True

        # For each kind of row that is skipped: how many are, by the first row of their chunk.
        self._skipped: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._remarks: dict[int, int] = {}  # How many each chunk has, by the row of its first.
        self._row_numbers = lru_cache(1)(lambda chunk: [row.number for row in self._rows(chunk)])

    def chunks(self) -> Generator[Chunk, None, None]:
        """Yields the table's chunks. The last are held back until its end is found among them."""
        layout = self._layout
        cut = partial(rows.after_last_row, delimiter=self.delimiter.encode())
        with closing(self.text.chunks(cut, layout.first_row, layout.stop_row)) as chunks:
            if layout.has_end:
                yield from chunks
                return
            held: list[Chunk] = []
            for chunk in chunks:
                held.append(chunk)
                while _is_far_from_end(held[0], later=held[1:]):
                    yield held.pop(0)
        data = b"".join(chunk.data for chunk in held)
        first_row = held[0].first_row if held else 0
        last_lines = b"\n".join(data.rsplit(b"\n", END_LINES + 1)[1:])
        start = cut(data[: -len(last_lines)], first_row)  # Not within a quoted cell.
        lines = data[start:].decode().split("\n")[:-1]
        layout.find_end(lines, first_row + data.count(b"\n", 0, start))
        yield from filter(None, (chunk.before(layout.stop_row) for chunk in held))

    def values_in(
        self, chunk: Chunk, fields: Sequence[Field]
    ) -> dict[Field, Values | SpellingError]:
        """Lets Arrow convert floats as it splits, until it meets a chunk that needs tidying."""
        names = [field.name for field in fields]
        labelled = {field.name for field in fields if field.as_labels}
        floats = {name for name in names if name not in labelled and self._has_plain_floats(name)}
        types = {name: pa.float64() if name in floats else pa.string() for name in names}
        found = self._even_columns(chunk, types) if self._lets_arrow_convert else None
        # Only the text tells whether a very large float was a long integer, which gets a note.
        if not found or any(may_be_rounded(found[name]) for name in floats):
            self._lets_arrow_convert = False
            return super().values_in(chunk, fields)
        values: dict[Field, Values | SpellingError] = {}
        for field in fields:
            array = found[field.name]
            is_converted = field.name in floats
            values[field] = Values(array) if is_converted else self.converted(chunk, field, array)
        return values

    def cells_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Texts]:
        if found := self._even_columns(chunk, dict.fromkeys(names, pa.string())):
            return found
        by_row = [row.cells for row in self._rows(chunk)]
        self._count_empty_rows(chunk, len(by_row))
        return {
            name: pa.array([cells[self._positions[name]] for cells in by_row], pa.string())
            for name in names
        }

    def row_of(self, chunk: Chunk, name: str, index: int) -> int:
        return self._row_numbers(chunk)[index]

    def advice(self, row: int) -> str:
        layout = self._layout
        if row > layout.typical_row:
            return super().advice(row)
        flags = f"--rows {layout.typical_row}:"
        if layout.header_row:
            flags = f"--header {layout.header_row} {flags}"
        return f", and {flags} starts after it"

    def after_pass(self, rows: int) -> None:
        bad = sum(self.bad_rows.values())
        if 0 < rows < bad:
            raise self.source.error(
                f"--skip-bad would skip {counted(bad, 'row')} and keep only {rows:,}; "
                "choose the table with --rows FIRST:LAST"
            )
        super().after_pass(rows)
        for kind, counts in self._skipped.items():
            if number := sum(counts.values()):
                self.source.note(f"skipped {counted(number, kind)}")
        if self._remarks:
            lines = counted(sum(self._remarks.values()), "line")
            self.source.note(f"skipped {lines} of plain text, from row {min(self._remarks)} on")

    def _has_plain_floats(self, name: str) -> bool:
        column = self.columns[name]
        return column.type == pa.float64() and column.convention == "." and not column.unit

    def _prepared(self, chunk: Chunk, *, may_have_empty_rows: bool = True) -> bytes:
        """Returns a chunk's text for Arrow's parser.

        Rows that are no data are counted and become empty lines, so the others keep their numbers.
        """
        data = chunk.data
        for kind, (pattern, hint) in self._layout.skipped.items():
            if hint in data:
                data, self._skipped[kind][chunk.first_row] = pattern.subn(b"", data)
        mark = self.delimiter.encode()
        # The patterns are slow, so they run only if some line starts like a comment or empty row.
        starts = {b"#", b"`", mark, b" ", b"\t"} if may_have_empty_rows else {b"#", b"`"}
        if not any(_starts_a_line(letter, data) for letter in starts):
            return rows.tight(data, self.delimiter)
        if self._width > 1 and self.delimiter != " ":
            emptied = re.findall(rb"(?m)^%b$" % self._empty_row, data)
            self._skipped["empty row"][chunk.first_row] = sum(mark in row for row in emptied)
        data = rows.tight(data, self.delimiter, self._empty_row_or_comment)
        if self._starts_with_label and _starts_a_line(b"#", data):
            self.source.note("rows that begin like '#1' are counted, as the first column is text")
        return data

    def _count_empty_rows(self, chunk: Chunk, filled: int) -> None:
        """Counts a single column's empty lines, which may have been meant as missing values."""
        if self._width == 1:
            comments = (b"\n" + chunk.data).count(b"\n#") if b"#" in chunk.data else 0
            others = (self._skipped[kind].get(chunk.first_row, 0) for kind in self._layout.skipped)
            empty = chunk.lines - filled - comments - sum(others)
            self._skipped["empty row"][chunk.first_row] = max(empty, 0)

    def _even_columns(self, chunk: Chunk, types: dict[str, Any]) -> dict[str, Any] | None:
        """Returns columns in these Arrow types, or None if a row is uneven or a cell unfit."""
        read = partial(
            rows.read_columns,
            self.delimiter,
            self._width,
            {self._positions[name]: arrow_type for name, arrow_type in types.items()},
            null_values=self._null_values,
            strings_can_be_null=True,
        )
        found = None
        if pa.float64() in types.values() and self._expects_no_empty_rows:
            # A float in every row shows that none is empty, which saves the search for such rows.
            with suppress(pa.ArrowInvalid):
                found = read(self._prepared(chunk, may_have_empty_rows=False))
            if not any(
                array.type == pa.float64() and not array.null_count for array in found or ()
            ):
                found = None
                self._expects_no_empty_rows = False
        try:
            found = found or read(self._prepared(chunk))
        except pa.ArrowInvalid:
            return None
        self._count_empty_rows(chunk, len(found[0]))
        return dict(zip(types, found, strict=False))

    def _rows(self, chunk: Chunk) -> list[Row]:
        """Splits a chunk row by row. Each row that is returned has a cell for each column."""
        width = self._width
        # A row may lack the cells after the last column that has a name.
        least = max((at for at, name in enumerate(self._layout.names, 1) if name), default=width)
        kept: list[Row] = []
        remarks: list[int] = []
        bad = 0
        for number, cells in rows.split(self._prepared(chunk), self.delimiter, chunk.first_row):
            if len(cells) >= least and not "".join(cells[width:]).strip():
                kept.append(Row(number, cells + [""] * (width - len(cells))))
            elif _is_remark(cells):
                remarks.append(number)
            elif fitted := self._without_further_words(cells):
                kept.append(Row(number, fitted))
            elif self.options.skip_bad:
                bad += 1
            else:
                raise self._uneven(number, len(cells))
        self.bad_rows[chunk.first_row] = bad
        if remarks:
            self._remarks[remarks[0]] = len(remarks)
        return kept

    def _without_further_words(self, cells: list[str]) -> list[str] | None:
        """Fits a row that is too long because of words after its last value, or returns None.

        Such words cannot have moved a value into another column. They are dropped from
        `1,2,checked twice`. Between blanks, they join a last column of labels: `1 2 New York`.
        """
        width, forms = self._width, self._layout.columns.forms
        if len(cells) <= width or not forms:
            return None
        columns_after_values = width - 1 - max(forms)
        if columns_after_values > (1 if self.delimiter == " " else 0):
            return None
        if any(spelling.form_of(cells[at]).kind == "text" for at in forms):
            return None
        if columns_after_values > 0:
            return [*cells[: width - 1], " ".join(cells[width - 1 :])]
        if spelling.form_of(cells[width]).kind != "text":
            return None
        self.source.note("left out the words that stand after the last column of some rows")
        return cells[:width]

    def _uneven(self, row: int, cells: int) -> RowError:
        """Returns the error for a row with a wrong number of cells."""
        layout = self._layout
        model = f"row {layout.header_row or layout.typical_row} has {self._width}"
        delimiter = "" if layout.delimiter == ONE_COLUMN else f" split at {layout.delimiter!r}"
        advice = f"--skip-bad skips such rows, and --rows :{row - 1} stops before it"
        if layout.columns.width != self._width and cells == layout.columns.width:
            advice = f"--rows {layout.typical_row}: reads the data without names"
        elif row < layout.typical_row:
            advice = "--skip-bad skips such rows"
        return RowError(row, f"it has {counted(cells, 'cell')}{delimiter}, but {model}; {advice}")


def _is_far_from_end(chunk: Chunk, later: Sequence[Chunk]) -> bool:
    """Tells whether so many lines follow a chunk that the table's end is not sought in it."""
    enough = min(END_LINES, max(chunk.lines, _FEWEST_HELD_LINES))
    return sum(other.lines for other in later) >= enough


def _starts_a_line(letter: bytes, data: bytes) -> bool:
    if letter not in data:
        return False
    if data[:1] == letter:
        return True
    content = np.frombuffer(data, np.uint8)
    return bool(((content[:-1] == ord("\n")) & (content[1:] == letter[0])).any())


def _is_remark(cells: Sequence[str]) -> bool:
    """Tells a comment or a line of plain text from data with another delimiter: `a;1`, `1 2`."""
    is_one_text = len(cells) == 1 and spelling.kind_of(cells[0]) == "text"
    is_footnote = is_one_text and not re.search(r"[\t;,|][-+\d]|^[-+.\deE\s]+$", cells[0])
    return is_footnote or bool(re.match(spelling.COMMENT, cells[0]))
