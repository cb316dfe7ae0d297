"""Reads the start of a file of text, and works out from it how the whole file is to be read."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from truebin._cli.options import TextOptions
from truebin._cli.text.aligned import Aligned
from truebin._cli.text.delimiter import find_delimiter, is_list, split_by_position
from truebin._cli.text.layout import END_LINES, FIRST_LINES, Layout, without_comments
from truebin._cli.text.rows import ONE_COLUMN, filled_rows
from truebin._cli.text.spelling import RULER, SURE_COMMENT
from truebin._cli.text.stream import Text
from truebin._cli.text.table import Table, find_table, judged
from truebin._cli.text.totals import TOTAL, Totals

# Of a wide table, fewer than FIRST_LINES are judged at first.
_FIRST_CELLS = 30_000
_LETTERS_PER_CELL = 8  # A guess, since the delimiter is not known yet.
_FEWEST_FIRST_LINES = 21

_PROBED_LAST_LINES = 5  # So many at the end of the sample show whether the table reaches there.
_MOST_ROWS_PER_DATA_ROW = 6  # Values without names among more rows are no table, as in prose.
_COMMENTED_NAME_LINES = 3  # Names in a comment stand within so many lines above the data.
_COMMENT_SIGN = re.compile(r"^\s*#+\s*")
_EXCEL_HINT = re.compile(r'"?sep=([\t -~])"?', re.IGNORECASE)


class ListLayout(NamedTuple):
    """How a file of plain numbers is read."""

    delimiter: str
    first_row: int


class _Sample(NamedTuple):
    """The first lines of the part of a file that `--rows` and `--header` choose."""

    lines: list[str]
    first_row: int  # The number in the file of the first line.
    is_whole: bool  # Whether no further lines are to be read.
    delimiter: str | None  # If a flag or the file states it.


def lay_out(text: Text) -> Layout | ListLayout:
    """Finds the delimiter and the table of a file, or finds that it holds plain numbers.

    Judging rows is slow, so only the first lines of the sample are judged, unless there are signs
    that the rest of it holds something else than more rows of the same table.
    """
    options = text.options
    sample = _read_sample(text)
    lines, first_row = without_comments(sample.lines), sample.first_row

    judged_lines = lines[: _count_first_lines(lines)]
    delimiter = sample.delimiter or find_delimiter(judged_lines, first_row, options)
    rows = filled_rows(judged_lines, delimiter, first_row)
    table = find_table(rows, delimiter, options)
    if table is None:
        raise text.source.error("what is read of it is empty")
    uncommented = [row for row in rows if not row.cells[0].startswith("#")] or rows
    if not options.header and is_list(uncommented, delimiter):
        return ListLayout(delimiter, uncommented[0].number)

    rest = lines[len(judged_lines) :]
    if rest and not _seems_to_continue(table, rest, delimiter, options):
        judged_lines = lines
        delimiter = sample.delimiter or find_delimiter(_first_and_middle(lines), first_row, options)
        table = find_table(filled_rows(lines, delimiter, first_row), delimiter, options) or table
    if delimiter == " ":
        delimiter, table = split_by_position(table, judged_lines, first_row, options)
    if table.top.doubt is not None:
        raise table.top.doubt

    is_whole = sample.is_whole and len(judged_lines) == len(lines)
    names = table.top.names
    if not names and table.data and options.header is None:
        names = _commented_names(sample, table, delimiter)
    if not names and is_whole:
        _refuse_stray_values(text, table)
    layout = Layout(text, delimiter, table, _fitted_names(names, table))
    layout.note_surroundings(table)
    layout.skip_repeats(table, lines, first_row)
    layout.skip_totals(table, is_whole)
    if is_whole:
        layout.end_after(table.data, table.rows[table.stop :], is_whole)
    return layout


def _read_sample(text: Text) -> _Sample:
    """Reads the first lines. With `--header`, the first of them is the row that it names."""
    options = text.options
    first_row, delimiter = options.rows.start, options.delimiter
    lines, is_whole = text.start(first_row)
    if hint := _EXCEL_HINT.fullmatch(lines[0].strip(" ")):
        delimiter = delimiter or hint[1]
        lines = ["", *lines[1:]]
    if not options.header:
        return _Sample(list(lines), first_row, is_whole, delimiter)

    (names, *below), is_whole_below = text.start(options.header)
    if not names.strip():
        raise text.source.error(f"row {options.header} is empty")
    if re.match(SURE_COMMENT, names):
        names = _COMMENT_SIGN.sub("", names)
    if options.header < first_row:  # The names take the place of the line before --rows.
        return _Sample([names, *lines], first_row - 1, is_whole, delimiter)
    return _Sample([names, *below], options.header, is_whole_below, delimiter)


def _count_first_lines(lines: Sequence[str]) -> int:
    """Returns how many lines are judged at first. Empty lines come on top of the limits."""
    filled = cells = 0
    for count, line in enumerate(lines):
        if filled == FIRST_LINES or (cells > _FIRST_CELLS and filled >= _FEWEST_FIRST_LINES):
            return count
        filled += bool(line.strip())
        cells += len(line) // _LETTERS_PER_CELL
    return len(lines)


def _first_and_middle(lines: Sequence[str]) -> list[str]:
    """Returns the first lines and as many from the middle, where a long table is likely to lie."""
    count = _count_first_lines(lines)
    middle = max(count, len(lines) // 2)
    return [*lines[:count], *lines[middle : middle + count]]


def _seems_to_continue(
    table: Table, rest: Sequence[str], delimiter: str, options: TextOptions
) -> bool:
    """Tells, without judging them all, whether the remaining lines continue the table."""
    # A gap among the last lines is left to `Layout.find_end`.
    has_gap = any(not line.strip(' \t,;"') for line in rest[:-END_LINES])
    # The pattern is too slow for all lines, so those are only searched for Total and Subtotal.
    has_total = "otal" in "".join(rest) or TOTAL.search("\n".join(rest[-END_LINES:]))
    has_ended = table.stop < len(table.rows)
    if has_gap or has_total or has_ended:
        return False
    last = judged(filled_rows(rest[-_PROBED_LAST_LINES:], delimiter, 1), delimiter, options)
    begins_early = table.top.first < table.stop / 2
    if not (begins_early and all(map(table.columns.fits_width, last))):
        return False
    return not Totals([*table.data, *last], table.columns, is_whole=False).may_have_unnamed_sum()


def _refuse_stray_values(text: Text, table: Table) -> None:
    if table.data and _MOST_ROWS_PER_DATA_ROW * len(table.data) < len(table.rows):
        first, last = table.data[0].number, table.data[-1].last_line
        raise text.source.error(
            f"it holds no table, only a few values from row {first} on; "
            f"--rows {first}:{last} reads those"
        )


def _commented_names(sample: _Sample, table: Table, delimiter: str) -> list[str]:
    """Reads names from a comment above the data, as `np.savetxt` writes them: `# x y`.

    The nearest comment with a cell for each column is taken. `#1 2` is data that is commented out.
    """
    width = table.columns.width
    start = table.data[0].number - sample.first_row
    stop = table.data[-1].last_line - sample.first_row + 1
    comments = []
    for line in sample.lines[:start][-_COMMENTED_NAME_LINES:]:
        blanked = line.replace("#", " ", 1)  # A space keeps aligned names in their place.
        if re.match(r"\s*#(?!\d)", line) and not re.fullmatch(RULER, blanked):
            comments.append(re.sub(r"^#+|^ Fields:", "", blanked))  # Web servers write `#Fields:`.

    rows = filled_rows(comments, " " if delimiter == ONE_COLUMN else delimiter, 1)
    if delimiter == " ":  # Names may hold spaces if they are aligned with the data.
        data_lines = [line for line in sample.lines[start:stop] if not line.startswith("#")]
        if aligned := Aligned.of(data_lines, width):
            rows = sorted([*filled_rows(comments, aligned, 1), *rows], key=lambda row: row.number)
    return next((cells for _, cells in reversed(rows) if len(cells) == width and all(cells)), [])


def _fitted_names(names: Sequence[str], table: Table) -> list[str]:
    """Tidies the names, and makes them as many as the columns where that is safe."""
    width, least_width = table.columns.width, table.columns.least_width
    if not names:
        return [""] * width if width > 1 else ["values"]
    fitted = [" ".join(name.split()) for name in names]
    if all(len(name) > 2 and name[0] == name[-1] == "'" for name in fitted if name):
        fitted = [name[1:-1] for name in fitted]
    # The names may end in a delimiter that the rows lack, or the other way round.
    while len(fitted) > width and (not fitted[-1] or least_width < width):
        fitted.pop()
    if least_width <= len(fitted):
        fitted += [""] * (width - len(fitted))
    return fitted
