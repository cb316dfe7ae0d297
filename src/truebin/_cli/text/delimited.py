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
from truebin._cli.text.stream import Chunk, RowError


class DelimitedReader(TextReader):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout.text)
        self._layout, self.delimiter, self._width = layout, layout.delimiter, len(layout.names)
        every = enumerate(distinct(layout.names))
        self._places = {name: at for at, name in every if at not in layout.beside}
        self.names = list(self._places)
        self.text.expect_columns(self._width)
        self.unnamed = {name for name, at in self._places.items() if not layout.names[at]}
        self.advice_on_names = (
            "; --header ROW sets the row of names, and --rows FIRST:LAST those of the data"
        )
        self._empty = rb"[ \t%b]+" % re.escape(self.delimiter.encode())
        self._has_tags = not layout.columns.typed & 1  # Then a row may begin like #ff0000.
        comment = spelling.SURE_COMMENT if self._has_tags else spelling.COMMENT
        self._blanked = rb"%b| *(?:%b)" % (self._empty, comment.encode())
        nulls = [*spelling.COMMON_MISSING, *self.options.missing]
        self._split = partial(rows.columns, null_values=nulls, strings_can_be_null=True)
        self._is_tidy = self._is_full = True  # So far. These only choose the faster way.
        # For each kind of row that is skipped: how many are, by the first row of their chunk.
        self._skipped: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._remarks: dict[int, int] = {}  # By the row of the first in their chunk.
        self._row_numbers = lru_cache(1)(lambda chunk: [row.number for row in self._rows(chunk)])

    def chunks(self) -> Generator[Chunk, None, None]:
        """Holds back the last lines until it is known whether the table ends among them."""
        layout, cut = (
            self._layout,
            partial(rows.after_last_row, delimiter=self.delimiter.encode()),
        )
        with closing(self.text.chunks(cut, layout.first_row, layout.stop_row)) as chunks:
            if layout.has_end:
                yield from chunks
                return
            held: list[Chunk] = []
            for chunk in chunks:
                held.append(chunk)
                while sum(one.lines for one in held[1:]) >= min(END_LINES, max(held[0].lines, 10)):
                    yield held.pop(0)
        data, first_row = b"".join(one.data for one in held), held[0].first_row if held else 0
        start = cut(data[: -len(b"\n".join(data.rsplit(b"\n", END_LINES + 1)[1:]))], first_row)
        lines = data[start:].decode().split("\n")[:-1]
        layout.find_end(lines, first_row + data.count(b"\n", 0, start))
        yield from filter(None, (one.before(layout.stop_row) for one in held))

    def values_in(
        self, chunk: Chunk, fields: Sequence[Field]
    ) -> dict[Field, Values | SpellingError]:
        """Arrow converts floats as it splits, until it meets one that needs tidying."""
        labelled = {one.name for one in fields if one.as_labels}
        own = ((one.name, self.columns[one.name]) for one in fields if one.name not in labelled)
        floats = {n for n, c in own if (c.type, c.convention, c.unit) == (pa.float64(), ".", "")}
        types = {one.name: pa.float64() if one.name in floats else pa.string() for one in fields}
        found = self._even_columns(chunk, types) if self._is_tidy else None
        if not found or any(may_be_rounded(found[name]) for name in floats):
            self._is_tidy = False
            return super().values_in(chunk, fields)
        return {
            one: Values(found[one.name])
            if one.name in floats
            else self.converted(chunk, one, found[one.name])
            for one in fields
        }

    def cells_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Texts]:
        if found := self._even_columns(chunk, dict.fromkeys(names, pa.string())):
            return found
        each = [row.cells for row in self._rows(chunk)]
        self._count_empty_rows(chunk, len(each))
        return {n: pa.array([row[self._places[n]] for row in each], pa.string()) for n in names}

    def row_of(self, chunk: Chunk, name: str, index: int) -> int:
        return self._row_numbers(chunk)[index]

    def advice(self, row: int) -> str:
        if row > self._layout.typical_row:
            return super().advice(row)
        names = f"--header {self._layout.header_row} " * bool(self._layout.header_row)
        after = f"{names}--rows {self._layout.typical_row}:"
        return f", --header {row} takes names from it, and {after} starts after it"

    def after_pass(self, rows: int) -> None:
        if (bad := sum(self.bad_rows.values())) > rows > 0:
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

    def _plain(self, chunk: Chunk, *, may_have_empty_rows: bool = True) -> bytes:
        """Rows that are no data become empty lines, so that the others keep their numbers."""
        data = chunk.data
        for kind, (hint, pattern) in self._layout.skipped.items():
            if hint in data:
                data, self._skipped[kind][chunk.first_row] = pattern.subn(b"", data)
        mark = self.delimiter.encode()
        starts = {b"#", b"`", *((mark, b" ", b"\t") if may_have_empty_rows else ())}
        if not any(_starts_a_line(letter, data) for letter in starts):
            return rows.tight(data, self.delimiter)
        if self._width > 1 and self.delimiter != " ":
            emptied = re.findall(rb"(?m)^%b$" % self._empty, data)
            self._skipped["empty row"][chunk.first_row] = sum(mark in row for row in emptied)
        data = rows.tight(data, self.delimiter, self._blanked)
        if self._has_tags and _starts_a_line(b"#", data):
            self.source.note("rows that begin like '#1' are counted, as the first column is text")
        return data

    def _count_empty_rows(self, chunk: Chunk, filled: int) -> None:
        if self._width == 1:  # Then an empty line may have been meant as a missing value.
            comments = (b"\n" + chunk.data).count(b"\n#") if b"#" in chunk.data else 0
            others = sum(
                x.get(chunk.first_row, 0)
                for kind, x in [*self._skipped.items()]
                if kind != "empty row"
            )
            self._skipped["empty row"][chunk.first_row] = max(
                chunk.lines - filled - comments - others, 0
            )

    def _even_columns(self, chunk: Chunk, types: dict[str, Any]) -> dict[str, Any] | None:
        by_place = {self._places[name]: wanted for name, wanted in types.items()}
        read = partial(self._split, self.delimiter, self._width, by_place)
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
        width, kept, remarks, bad = self._width, [], [], 0
        named = max((at for at, name in enumerate(self._layout.names, 1) if name), default=width)
        for number, cells in rows.split(self._plain(chunk), self.delimiter, chunk.first_row):
            if len(cells) >= named and not "".join(cells[width:]).strip():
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
        self._remarks |= dict.fromkeys(remarks[:1], len(remarks))
        return kept

    def _without_further_words(self, cells: list[str]) -> list[str] | None:
        """Fits a row that has more words after its last value, where no cell can have moved."""
        width, forms = self._width, self._layout.columns.forms
        last_value = max(forms, default=-2)
        if len(cells) <= width or last_value < width - 1 - (self.delimiter == " "):
            return None
        if any(spelling.form_of(cells[at]).kind == "text" for at in forms):
            return None
        if last_value < width - 1:
            return [*cells[: width - 1], " ".join(cells[width - 1 :])]
        if spelling.form_of(cells[width]).kind != "text":
            return None
        self.source.note("left out the words that stand after the last column of some rows")
        return cells[:width]

    def _uneven(self, row: int, cells: int) -> RowError:
        layout = self._layout
        model = f"row {layout.header_row or layout.typical_row} has {self._width}"
        delimiter = "" if layout.delimiter == ONE_COLUMN else f" split at {layout.delimiter!r}"
        advice = f"--skip-bad skips such rows, and --rows :{row - 1} stops before it"
        if layout.columns.width != self._width and cells == layout.columns.width:
            advice = f"--rows {layout.typical_row}: reads the data without names"
        elif row < layout.typical_row:
            advice = "--skip-bad skips such rows"
        return RowError(row, f"it has {counted(cells, 'cell')}{delimiter}, but {model}; {advice}")


def _starts_a_line(letter: bytes, data: bytes) -> bool:
    if letter not in data:
        return False
    content = np.frombuffer(data, np.uint8)
    return data[:1] == letter or bool(((content[:-1] == 10) & (content[1:] == letter[0])).any())


def _is_remark(cells: Sequence[str]) -> bool:
    """Tells a comment or a footnote from a row that has another delimiter."""
    is_one_text = len(cells) == 1 and spelling.kind_of(cells[0]) == "text"
    is_footnote = is_one_text and not re.search(r"[\t;,|][-+\d]|^[-+.\deE\s]+$", cells[0])
    return is_footnote or bool(re.match(spelling.COMMENT, cells[0]))
