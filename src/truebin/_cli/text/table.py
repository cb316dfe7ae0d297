"""Finds the table among some rows: the longest run that shares a shape and column types."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

from truebin._cli.messages import folded
from truebin._cli.options import TextOptions
from truebin._cli.text.columns import Columns
from truebin._cli.text.names import Top, first_under, hits_among, top_of
from truebin._cli.text.rows import Row
from truebin._cli.text.runs import JudgedRow, Run, runs_of_one_width, runs_of_values
from truebin._cli.text.spelling import COMMENT, RULER

_MOST_CANDIDATES = 24  # The longest runs, whose names are looked for.


class Table(NamedTuple):
    rows: Sequence[JudgedRow]  # All that were judged, also those around the table.
    columns: Columns
    top: Top
    stop: int  # The index after its last row.
    length: int  # The number of rows in its run, with that of the names.
    beside: Sequence[int] = ()  # The places of columns that are no part of it.

    @property
    def data(self) -> Sequence[JudgedRow]:
        return self.rows[self.top.first : self.stop]

    @property
    def block(self) -> Sequence[JudgedRow]:
        """Its rows with values, and those that adjoin them, whatever their shape."""
        first, stop, rows = self.top.first, self.stop, self.rows
        while first and rows[first - 1].values and not rows[first].follows_gap:
            first -= 1
        while stop < len(rows) and rows[stop].values and not rows[stop].follows_gap:
            stop += 1
        own = [row for row in rows[first:stop] if row is not self.top.header]
        usual = max((row.values.bit_count() for row in own), default=0)
        return [row for row in own if 2 * row.values.bit_count() >= usual]

    def hits(self, asked: Collection[str]) -> int:
        is_whole = self.data or len(self.rows) == 1  # Or else it is a lone title.
        return hits_among(self.top.names, asked) if is_whole else 0


def judged(rows: Sequence[Row], delimiter: str, options: TextOptions) -> list[JudgedRow]:
    """Lines of dashes are left out, and so become gaps."""
    found: list[JudgedRow] = []
    for row in rows:
        if not re.fullmatch(
            RULER, "|".join(row.cells) if delimiter == "|" else " ".join(row.cells)
        ):
            earlier = found[-1].last_line if found else row.number
            found.append(JudgedRow(row, earlier, options.missing, delimiter == " "))
    return found


def find_table(rows: Sequence[Row], delimiter: str, options: TextOptions) -> Table | None:
    """Tables may stand side by side, with an empty column between them."""
    filled = {at for row in rows for at, cell in enumerate(row.cells) if cell}
    spans = [
        list(span)
        for is_filled, span in groupby(range(max(filled, default=0) + 1), filled.__contains__)
        if is_filled
    ]
    if not 1 < len(spans) <= _MOST_CANDIDATES:
        return _longest(rows, delimiter, options)
    asked = names_asked(options)
    tables = [
        (table, span)
        for span in spans
        if (table := _longest(_only(rows, span), delimiter, options))
    ]
    main, kept = max(tables, key=lambda pair: _rank(pair[0], asked))
    numbers, beside = {row.number: at for at, row in enumerate(main.data)}, []
    for span in spans:
        own = _only(rows, span)
        shared = [numbers[row.number] for row in own if row.number in numbers]
        is_dense = bool(shared) and 2 * len(shared) > shared[-1] - shared[0]
        is_shorter = is_dense and shared[-1] - shared[0] < len(numbers) - 2
        is_asked = any(folded(cell) in asked for row in own for cell in row.cells)
        is_elsewhere = not shared and all(
            main.top.header is None or x.number != main.top.header.number for x in own
        )
        if span is not kept and not is_asked and (is_shorter or is_elsewhere):
            beside += span
    table = _longest(_only(rows, sorted(filled - {*beside})), delimiter, options)
    return table and table._replace(beside=beside)


def _only(rows: Sequence[Row], places: Collection[int]) -> list[Row]:
    """Empties all other columns."""
    kept = {*places}
    each = (Row(x.number, [cell * (at in kept) for at, cell in enumerate(x.cells)]) for x in rows)
    return [row for row in each if any(row.cells)]


def names_asked(options: TextOptions) -> set[str]:
    return {*map(folded, options.asked)}


def _rank(table: Table, asked: Collection[str]) -> tuple[int, bool, int, int]:
    """A few stray numbers make no table, where there is a longer one of text."""
    has_values = bool(table.columns.forms) and (
        table.top.header is not None or len(table.data) > 2 or table.length > len(table.rows) / 2
    )
    return table.hits(asked), has_values, table.length, len(table.columns.forms)


def _longest(given: Sequence[Row], delimiter: str, options: TextOptions) -> Table | None:
    rows = judged(given, delimiter, options)
    # A first cell such as #3 comments its row out, unless the first column holds text.
    plain = {row.number: row.values & 1 for row in rows if not re.fullmatch(COMMENT, row.cells[0])}
    if len(plain) < len(rows) and 2 * sum(plain.values()) >= len(plain) > 0:
        kept = {x.number for x in rows if not (x.values or x.cells[0][1:2].isdigit())} | {*plain}
        rows = judged([row for row in given if row.number in kept], delimiter, options)
    if not rows:
        return None
    asked, tables = names_asked(options), candidates(rows, delimiter, options)
    if options.header:  # The table is the one right under the row that was named.
        tables = [x for x in tables if x.columns.is_even(rows[0])] or tables
        tables = [x for x in tables if x.columns.forms] or tables
        return min(tables, key=lambda table: (table.top.first, -table.length))
    return max(tables, key=lambda table: _rank(table, asked))


def candidates(rows: Sequence[JudgedRow], delimiter: str, options: TextOptions) -> list[Table]:
    """Words between blanks are prose, and make a table only if there are no values."""
    tables = list(_with_values(rows, delimiter, options))
    return tables if tables and delimiter == " " else [*tables, *_of_text(rows, options)]


def _with_values(
    rows: Sequence[JudgedRow], delimiter: str, options: TextOptions
) -> Iterator[Table]:
    asked = names_asked(options)
    places = {row: at for at, row in enumerate(rows)}
    given = bool(options.header)
    runs = runs_of_values(rows[given:], asked) if rows[given:] else []
    for run in sorted(runs, key=lambda run: -len(run.rows))[:_MOST_CANDIDATES]:
        start, last = places[run.rows[0]], places[run.rows[-1]]
        columns = Columns(run, rows[start : last + 1])
        if not columns.forms or _lies_in_text(rows, start, last, columns):
            continue
        typical = places[next(filter(columns.is_typical, run.rows), run.rows[0])]
        if given:
            top = Top(rows[0], rows[0].cells, first_under(rows, 0, min(start, typical), columns))
        elif options.header == 0:
            top = Top(None, [], first_under(rows, -1, start, columns))
        else:
            top = top_of(rows, typical, columns, asked, delimiter == " ")
        yield Table(
            rows,
            columns,
            top,
            max(columns.end_in(rows, last), top.first),
            len(run.rows) + bool(top.header and top.header not in run.rows),
        )


def _lies_in_text(rows: Sequence[JudgedRow], start: int, last: int, columns: Columns) -> bool:
    """Tells values that are just some labels in a table of text, among more words."""

    def joins(at: int) -> bool:
        return not rows[at].follows_gap and len(rows[at].cells) == len(rows[at - 1].cells)

    start -= sum(1 for _ in takewhile(joins, range(start, 0, -1)))
    last += sum(1 for _ in takewhile(joins, range(last + 1, len(rows))))
    tiers = sum(
        1 for _ in takewhile(lambda row: columns.misfits(row) > 1, rows[start + 1 : start + 5])
    )
    block = [
        row for row in rows[start + 1 + tiers : last + 1] if row.filled != 1 or columns.width == 1
    ]
    return all(
        sum((row.words >> at & 1) - (row.values >> at & 1) for row in block) > 0
        for at in columns.forms
    )


def _of_text(rows: Sequence[JudgedRow], options: TextOptions) -> Iterator[Table]:
    """The first full row of a table of text holds its names, unless all its cells come again."""
    for same in runs_of_one_width(rows):
        width = len(same[0].cells)
        full = [row for row in same if 2 * row.filled.bit_count() > width] or same
        run = Run(max(row.least_width for row in same), width, same, filled=2**width - 1)
        start, columns = rows.index(full[0]), Columns(run, same, may_hold_values=False)
        are_labels = all(
            top in rest for top, *rest in zip(*(row.cells for row in full), strict=True)
        )
        if options.header:
            top = Top(rows[0], rows[0].cells, 1)
        elif options.header == 0 or are_labels:
            top = Top(None, [], start)
        else:
            top = Top(full[0], full[0].cells, start + 1)
        yield Table(
            rows,
            columns,
            top,
            max(columns.end_in(rows, rows.index(full[-1])), top.first),
            len(same),
        )
