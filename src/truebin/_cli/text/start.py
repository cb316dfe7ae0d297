"""Reads the start of a file of text, and lays out from it how the whole file is read."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from truebin._cli.text.aligned import Aligned
from truebin._cli.text.delimiter import by_position, find_delimiter, is_list
from truebin._cli.text.layout import END_LINES, FIRST_LINES, Layout, without_comments
from truebin._cli.text.rows import ONE_COLUMN, filled_rows
from truebin._cli.text.spelling import RULER, SURE_COMMENT
from truebin._cli.text.stream import Text
from truebin._cli.text.table import Table, find_table, judged
from truebin._cli.text.totals import TOTAL, Totals

_FIRST_CELLS = 30_000  # Of a wide table, fewer lines are judged.
_HASH = re.compile(r"^\s*#+\s*")
_EXCEL_HINT = re.compile(r'"?sep=([\t -~])"?', re.IGNORECASE)


class _Start(NamedTuple):
    """These are the first lines that the flags choose of a file."""

    lines: list[str]
    top: int  # The number of the row with which they begin.
    is_whole: bool
    delimiter: str | None  # If a flag or the file states it.


def lay_out(text: Text) -> Layout | tuple[str, int]:
    """Returns the layout of a table, or for plain numbers their delimiter and their first row."""
    options = text.options
    with_comments, top, is_whole, stated = _read_start(text)
    lines = without_comments(with_comments)

    judged_lines = lines[: _lines_to_judge(lines)]
    delimiter = stated or find_delimiter(judged_lines, top, options)
    rows = filled_rows(judged_lines, delimiter, top)
    if (table := find_table(rows, delimiter, options)) is None:
        raise text.source.error("what is read of it is empty")
    uncommented = [row for row in rows if not row.cells[0].startswith("#")] or rows
    if not options.header and is_list(uncommented, delimiter):
        return delimiter, uncommented[0].number
    if (rest := lines[len(judged_lines) :]) and not _fills(table, rest, delimiter, text):
        judged_lines = lines
        delimiter = stated or find_delimiter(_thinned(lines), top, options)
        table = find_table(filled_rows(lines, delimiter, top), delimiter, options) or table
    if delimiter == " ":
        delimiter, table = by_position(table, judged_lines, top, options)
    if table.top.doubt is not None:
        raise table.top.doubt

    is_whole = is_whole and len(judged_lines) == len(lines)
    names = table.top.names
    if not names and table.data:
        first, last = table.data[0].number, table.data[-1].last_line
        if options.header is None:
            names = _commented_names(with_comments[: last - top + 1], table, top, delimiter)
        if is_whole and not names and 6 * len(table.data) < len(table.rows):
            raise text.source.error(
                f"it holds no table, only a few values from row {first} on; "
                f"--rows {first}:{last} reads those"
            )
    layout = Layout(text, delimiter, table, _fitted(names, table))
    layout.leave_out_around(table)
    layout.skip_repeats(table, lines, top)
    layout.skip_totals(table, is_whole)
    if is_whole:
        layout.end_after(table.data, table.rows[table.stop :], is_whole)
    return layout


def _read_start(text: Text) -> _Start:
    options = text.options
    top, delimiter = options.rows.start, options.delimiter
    lines, is_whole = text.start(top)
    if hint := _EXCEL_HINT.fullmatch(lines[0].strip(" ")):
        delimiter, lines = delimiter or hint[1], ["", *lines[1:]]
    if not (header := options.header):
        return _Start(list(lines), top, is_whole, delimiter)

    (names, *below), is_whole_below = text.start(header)
    if not names.strip():
        raise text.source.error(f"row {header} is empty")
    if re.match(SURE_COMMENT, names):
        names = _HASH.sub("", names)
    if header < top:  # The names take the place of the line before --rows.
        return _Start([names, *lines], top - 1, is_whole, delimiter)
    return _Start([names, *below], header, is_whole_below, delimiter)


def _thinned(lines: Sequence[str]) -> list[str]:
    """Returns the first lines and some from the middle, where a long table is likely to lie."""
    first, middle = _lines_to_judge(lines), len(lines) // 2
    return [*lines[:first], *lines[max(first, middle) :][:first]]


def _lines_to_judge(lines: Sequence[str]) -> int:
    filled = cells = 0
    for number, line in enumerate(lines):
        if filled == FIRST_LINES or (cells > _FIRST_CELLS and filled > 20):
            return number
        filled, cells = filled + bool(line.strip()), cells + len(line) // 8
    return len(lines)


def _fills(table: Table, rest: Sequence[str], delimiter: str, text: Text) -> bool:
    """Tells, without judging all the lines that follow, that they seem to continue the table."""
    has_gap = any(not line.strip(' \t,;"') for line in rest[:-END_LINES])
    has_total = "otal" in "".join(rest) or TOTAL.search("\n".join(rest[-END_LINES:]))
    if has_gap or has_total or table.stop < len(table.rows):
        return False
    last = judged(filled_rows(rest[-5:], delimiter, 1), delimiter, text.options)
    ends = Totals([*table.data, *last], table.columns, is_whole=False)
    is_even = all(map(table.columns.is_even, last))
    return table.top.first < table.stop / 2 and is_even and not ends.may_have_unnamed_sum()


def _commented_names(lines: Sequence[str], table: Table, top: int, delimiter: str) -> list[str]:
    """Reads names as `np.savetxt` writes them. Before a digit, # only comments out."""
    width, first = table.columns.width, table.data[0].number - top
    above = [x.replace("#", " ", 1) for x in lines[:first][-3:] if re.match(r"\s*#(?!\d)", x)]
    above = [re.sub(r"^#+|^ Fields:", "", line) for line in above if not re.fullmatch(RULER, line)]
    rows = filled_rows(above, " " if delimiter == ONE_COLUMN else delimiter, 1)
    if delimiter == " " and (
        aligned := Aligned.of([x for x in lines[first:] if x[:1] != "#"], width)
    ):
        rows = sorted([*filled_rows(above, aligned, 1), *rows], key=lambda row: row.number)
    return next((x.cells for x in reversed(rows) if len(x.cells) == width and all(x.cells)), [])


def _fitted(names: Sequence[str], table: Table) -> list[str]:
    """Each row may end in a delimiter that the names lack, or the other way round."""
    width, fitted = table.columns.width, [" ".join(name.split()) for name in names]
    if all(len(name) > 2 and name[0] == name[-1] == "'" for name in fitted if name):
        fitted = [name[1:-1] for name in fitted]
    if not names:
        return [""] * width if width > 1 else ["values"]
    while len(fitted) > width and (not fitted[-1] or table.columns.least_width < width):
        fitted.pop()
    return fitted + [""] * (width - len(fitted)) * (table.columns.least_width <= len(fitted))
