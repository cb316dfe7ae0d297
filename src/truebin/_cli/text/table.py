"""Finds the table among some rows: the longest run that shares a shape and column types."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from truebin._cli.messages import folded
from truebin._cli.options import TextOptions
from truebin._cli.text.columns import Columns
from truebin._cli.text.names import Top, first_under, hits_among, top_of
from truebin._cli.text.rows import Row
from truebin._cli.text.runs import (
    FIRST_COLUMN,
    JudgedRow,
    Run,
    Shapes,
    runs_of_one_width,
    runs_of_values,
)
from truebin._cli.text.spelling import COMMENT, RULER

MOST_TIERS = 3  # The rows of names and units that a table may have besides the first.

_COMMENT = re.compile(COMMENT)
_MOST_CANDIDATES = 24  # Only so many of the longest runs are made into tables and compared.
_MOST_SPANS = 24  # With more groups of columns than this, the empty columns part no tables.
_MOST_STRAY_ROWS = 2  # So few rows of values without names may be strays in a table of text.


class Table(NamedTuple):
    """A table, as a stretch of the rows that were judged."""

    rows: Sequence[JudgedRow]  # All that were judged, also those around the table.
    columns: Columns
    top: Top
    stop: int  # The index after its last row.
    length: int  # The number of rows in its run, with that of the names.
    beside: Sequence[int] = ()  # The positions of the columns that are no part of it.

    @property
    def data(self) -> Sequence[JudgedRow]:
        return self.rows[self.top.first : self.stop]

    def data_of_any_shape(self) -> Sequence[JudgedRow]:
        """Returns the data and the rows with values that adjoin it, less those with few values."""
        first, stop, rows = self.top.first, self.stop, self.rows
        while first and rows[first - 1].value_mask and not rows[first].follows_gap:
            first -= 1
        while stop < len(rows) and rows[stop].value_mask and not rows[stop].follows_gap:
            stop += 1
        block = [row for row in rows[first:stop] if row is not self.top.header]
        most_values = max((row.value_mask.bit_count() for row in block), default=0)
        return [row for row in block if 2 * row.value_mask.bit_count() >= most_values]

    def hits(self, asked: Collection[str]) -> int:
        """Counts the asked names that the table has.

        A title counts as having none, and so do a few rows of words right above values. Those are
        the names and units of the table below them.
        """
        is_title = not self.data and len(self.rows) > 1
        is_above_values = self.stop < len(self.rows) and self.rows[self.stop].value_mask != 0
        is_heading = is_above_values and not self.columns.forms and len(self.data) <= MOST_TIERS
        return 0 if is_title or is_heading else hits_among(self.top.names, asked)


class _TableRank(NamedTuple):
    """How likely a table is the one that is meant. Higher is better; earlier fields count more."""

    asked_names: int
    has_values: bool
    is_no_list_of_notes: bool
    length: int
    value_columns: int


def names_asked(options: TextOptions) -> set[str]:
    return {*map(folded, options.asked)}


def judged(rows: Sequence[Row], delimiter: str, options: TextOptions) -> list[JudgedRow]:
    """Works out the forms of the rows' cells. Ruled lines are left out, and so become gaps."""
    found: list[JudgedRow] = []
    shapes = Shapes(options.missing)
    joint = "|" if delimiter == "|" else " "
    for row in rows:
        if row.cells[0][:1].isalnum() or not re.fullmatch(RULER, joint.join(row.cells)):
            previous_line = found[-1].last_line if found else row.number
            found.append(JudgedRow(row, previous_line, shapes, is_spaced=delimiter == " "))
    return found


def find_table(rows: Sequence[Row], delimiter: str, options: TextOptions) -> Table | None:
    """Returns the best table among the rows, or None if they hold nothing.

    Tables may stand side by side with an empty column between them, so each *span* of neighbouring
    columns is first searched alone. Spans that are no part of the best table are left out.
    """
    filled = {at for row in rows for at, cell in enumerate(row.cells) if cell}
    groups = groupby(range(max(filled, default=0) + 1), filled.__contains__)
    spans = [list(span) for is_filled, span in groups if is_filled]
    if not 1 < len(spans) <= _MOST_SPANS:
        return _best_table(rows, delimiter, options)

    asked = names_asked(options)
    tables = [
        (table, span)
        for span in spans
        if (table := _best_table(_only_columns(rows, span), delimiter, options))
    ]
    main, main_span = max(tables, key=lambda pair: _rank(pair[0], asked))
    beside: list[int] = []
    for span in spans:
        if span is not main_span and _stands_apart(_only_columns(rows, span), main, asked):
            beside += span
    table = _best_table(_only_columns(rows, filled - {*beside}), delimiter, options)
    return table and table._replace(beside=beside)


def candidates(rows: Sequence[JudgedRow], delimiter: str, options: TextOptions) -> list[Table]:
    """Returns the tables that the rows may hold, first those with values and then those of text."""
    tables = list(_tables_of_values(rows, delimiter, options))
    if tables and delimiter == " ":
        return tables  # Words between blanks are prose, unless the file has nothing else.
    return [*tables, *_tables_of_text(rows, options)]


def _only_columns(rows: Sequence[Row], positions: Collection[int]) -> list[Row]:
    """Empties all other columns, and drops the rows in which nothing is left."""
    kept = {*positions}
    emptied = (
        Row(number, [cell if at in kept else "" for at, cell in enumerate(cells)])
        for number, cells in rows
    )
    return [row for row in emptied if any(row.cells)]


def _stands_apart(span_rows: Sequence[Row], main: Table, asked: Collection[str]) -> bool:
    """Tells whether the rows of another span of columns are no part of the main table."""
    if any(folded(cell) in asked for row in span_rows for cell in row.cells):
        return False
    index_of = {row.number: at for at, row in enumerate(main.data)}
    shared = [index_of[row.number] for row in span_rows if row.number in index_of]
    if not shared:  # A span that has only a name is an empty column of the table.
        header = main.top.header
        return header is None or all(row.number != header.number for row in span_rows)
    # A table of its own is compact and lacks at least two rows. A column of remarks is sparse.
    reach = shared[-1] - shared[0] + 1
    return 2 * len(shared) >= reach and reach <= len(index_of) - 2


def _rank(table: Table, asked: Collection[str]) -> _TableRank:
    columns, data = table.columns, table.data
    is_stray = (
        not (table.top.header or table.top.doubt)
        and len(data) <= _MOST_STRAY_ROWS
        and 2 * table.length <= len(table.rows)
    )
    # Footnotes have values only in their numbers: `1,Some are left out / 2,Others are not`.
    is_list_of_notes = (
        columns.value_mask == FIRST_COLUMN
        and [row.cells[0] for row in data[:2]] == ["1", "2"]
        and data[0].word_mask != 0
    )
    return _TableRank(
        asked_names=table.hits(asked),
        has_values=bool(columns.forms) and not is_stray,
        is_no_list_of_notes=not is_list_of_notes,
        length=table.length,
        value_columns=len(columns.forms),
    )


def _best_table(given: Sequence[Row], delimiter: str, options: TextOptions) -> Table | None:
    rows = _judged_without_commented_data(given, delimiter, options)
    if not rows:
        return None
    tables = candidates(rows, delimiter, options)
    if options.header:  # The first row is the one that --header names. The table is right under it.
        tables = [table for table in tables if table.columns.fits_width(rows[0])] or tables
        tables = [table for table in tables if table.columns.forms] or tables
        return min(tables, key=lambda table: (table.top.first, -table.length))
    asked = names_asked(options)
    return max(tables, key=lambda table: _rank(table, asked))


def _judged_without_commented_data(
    given: Sequence[Row], delimiter: str, options: TextOptions
) -> list[JudgedRow]:
    """Drops a row such as `#3,4` if most others begin with a value. Else `#3` is a label."""
    rows = judged(given, delimiter, options)
    plain = [row for row in rows if not _COMMENT.fullmatch(row.cells[0])]
    if not plain or len(plain) == len(rows):
        return rows
    if 2 * sum(bool(row.value_mask & FIRST_COLUMN) for row in plain) < len(plain):
        return rows
    # A row of only words stays, since it may hold the names: `#x,y`.
    worded = [row for row in rows if not (row.value_mask or row.cells[0][1:2].isdigit())]
    kept = {row.number for row in (*plain, *worded)}
    return judged([row for row in given if row.number in kept], delimiter, options)


def _tables_of_values(
    rows: Sequence[JudgedRow], delimiter: str, options: TextOptions
) -> Iterator[Table]:
    """Makes a table of each long run of values, by finding its top and its end."""
    asked = names_asked(options)
    index_of = {row: at for at, row in enumerate(rows)}
    searched = rows[1:] if options.header else rows  # With --header, the first row holds names.
    runs = runs_of_values(searched, asked) if searched else []
    for run in sorted(runs, key=lambda run: -len(run.rows))[:_MOST_CANDIDATES]:
        start, last = index_of[run.rows[0]], index_of[run.rows[-1]]
        columns = Columns(run, rows[start : last + 1])
        if not columns.forms or _lies_in_text(rows, start, last, columns):
            continue
        typical = index_of[next(filter(columns.is_typical, run.rows), run.rows[0])]
        if options.header:
            top = Top(rows[0], rows[0].cells, first_under(rows, 0, min(start, typical), columns))
        elif options.header == 0:
            top = Top(None, [], first_under(rows, -1, start, columns))
        else:
            top = top_of(rows, typical, columns, asked, is_spaced=delimiter == " ")
        stop = max(columns.end_in(rows, last), top.first)
        has_further_header = top.header is not None and top.header not in run.rows
        yield Table(rows, columns, top, stop, len(run.rows) + has_further_header)


def _lies_in_text(rows: Sequence[JudgedRow], start: int, last: int, columns: Columns) -> bool:
    """Tells whether a run's values are just labels among more words: `Jaws / 1917 / Alien / Up`.

    The run reaches from the index `start` to `last`. It is widened to all adjoining rows of its
    width, and there each of its columns of values must have more words than values.
    """

    def joins_previous(at: int) -> bool:
        return not rows[at].follows_gap and len(rows[at].cells) == len(rows[at - 1].cells)

    while start > 0 and joins_previous(start):
        start -= 1
    while last + 1 < len(rows) and joins_previous(last + 1):
        last += 1
    # Names, units and titles are words in any table, so they are not counted.
    first = start + 1
    for row in rows[first : first + MOST_TIERS + 1]:
        if columns.misfits(row) < 2:
            break
        first += 1
    block = [
        row
        for row in rows[first : last + 1]
        if row.filled_mask != FIRST_COLUMN or columns.width == 1
    ]
    return all(
        sum((row.word_mask >> at & 1) - (row.value_mask >> at & 1) for row in block) > 0
        for at in columns.forms
    )


def _tables_of_text(rows: Sequence[JudgedRow], options: TextOptions) -> Iterator[Table]:
    """Makes a table without values of the rows of each width.

    Its first row that is more than half filled holds the names, unless each of that row's cells
    comes again in its column, as in `red / blue / red`.
    """
    for group in runs_of_one_width(rows):
        width = len(group[0].cells)
        full = [row for row in group if 2 * row.filled_mask.bit_count() > width] or group
        run = Run(max(row.least_width for row in group), width, group, filled_mask=2**width - 1)
        columns = Columns(run, group, may_hold_values=False)
        start = rows.index(full[0])
        by_column = zip(*(row.cells for row in full), strict=True)
        first_row_recurs = all(first in rest for first, *rest in by_column)
        if options.header:
            top = Top(rows[0], rows[0].cells, 1)
        elif options.header == 0 or first_row_recurs:
            top = Top(None, [], start)
        else:
            top = Top(full[0], full[0].cells, start + 1)
        stop = max(columns.end_in(rows, rows.index(full[-1])), top.first)
        yield Table(rows, columns, top, stop, len(group))
