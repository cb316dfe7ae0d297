"""Works out what separates the cells: whatever uncovers the most values in the longest table.

The candidates are the *marks* (tab, semicolon, comma and bar), runs of blanks, and nothing at all.
Each function takes `lines` together with `first_row`, the number in the file of the first of them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from truebin._cli.options import TextOptions
from truebin._cli.text.aligned import Aligned
from truebin._cli.text.rows import ONE_COLUMN, Row, filled_rows
from truebin._cli.text.runs import JUDGED_CELLS
from truebin._cli.text.spelling import Form, kind_of
from truebin._cli.text.stream import RowError
from truebin._cli.text.table import Table, candidates, find_table, judged, names_asked

_MARKS = "\t;,|"
_JUDGED_LETTERS = 2**14  # The start of a line is enough to tell its delimiter.


class _Score(NamedTuple):
    """How well a delimiter does. Higher is better, and earlier fields count more."""

    digits: int  # In all the values of its table.
    is_named: bool  # Whether the table has names that fit. A table of text counts as named.
    length: int


def find_delimiter(lines: Sequence[str], first_row: int, options: TextOptions) -> str:
    """Returns the best delimiter. Raises a RowError if a line may be one number or several."""
    lines = [line[:_JUDGED_LETTERS] for line in lines]
    tables = _table_for_each_delimiter(lines, first_row, options)
    asked = names_asked(options)
    scores = {delimiter: _score(delimiter, tables, asked) for delimiter in tables}
    unsplit = tables.get(ONE_COLUMN)
    lines_are_numbers = unsplit is not None and unsplit.columns.forms == {0: Form("number")}

    def rank(delimiter: str) -> tuple[_Score, bool]:
        # In a tie, a line such as `Jan 5 2024` stays whole. Numbers get a closer look below.
        score = scores[delimiter]
        return score, delimiter == ONE_COLUMN and not (lines_are_numbers and score.digits)

    best = max(tables, key=rank, default=ONE_COLUMN)
    if unsplit is None or not lines_are_numbers or unsplit.top.header is not None:
        return best

    # Each line could be one number, and no header tells how many columns there are.
    if best == "," and scores[","] == scores[ONE_COLUMN]:  # `1,5 / 2,5`
        if options.decimal == ",":
            return ONE_COLUMN
        raise _one_or_several(unsplit, "--decimal ,", ",")
    may_be_spaced = best in (" ", ONE_COLUMN) and " " in tables
    if may_be_spaced and is_list(filled_rows(lines, " ", first_row), " "):
        if len(unsplit.data) > 1 and all(row.value_mask for row in unsplit.rows):  # `1 234 / 56`
            raise _one_or_several(unsplit, "--delimiter tab", "space")
        return " "
    return best


def split_by_position(
    table: Table, lines: Sequence[str], first_row: int, options: TextOptions
) -> tuple[str, Table]:
    """Tries whether a table that was split at blanks is better read as aligned columns.

    That is so where a cell is blank or holds a space. Returns the better delimiter and its table.
    """
    asked = names_asked(options)
    best_delimiter, best = " ", table
    tried = [table]
    if table.hits(asked) < len(asked):  # An asked name with a space in it may head another table.
        rows = judged(filled_rows(lines, " ", first_row), " ", options)
        tried += candidates(rows, " ", options)
    for spaced in tried:
        if not (spaced.data and spaced.columns.forms):
            continue
        block = spaced.data_of_any_shape()
        is_even = all(map(spaced.columns.fits_width, block))
        block_lines = [lines[row.number - first_row] for row in block]
        delimiter = Aligned.of(block_lines, spaced.columns.width if is_even else None)
        if delimiter is None:
            continue
        aligned = find_table(filled_rows(lines, delimiter, first_row), delimiter, options)
        if aligned is None or _digits_in(aligned) < _digits_in(spaced):
            continue
        if _merits(aligned, asked) > _merits(best, asked):
            # Where only the names need positions, the data is split at blanks, which is quicker.
            is_as_long = len(aligned.data) == len(spaced.data)
            is_as_wide = aligned.columns.width == spaced.columns.width
            best_delimiter = " " if is_even and is_as_long and is_as_wide else delimiter
            best = aligned
    return best_delimiter, best


def is_list(rows: Sequence[Row], delimiter: str) -> bool:
    """Tells whether the rows are plain numbers: all on one line, or unevenly between blanks."""
    lengths = {sum(kind_of(cell) != "text" for cell in row.cells[:JUDGED_CELLS]) for row in rows}
    if len(rows) > 1 and (delimiter != " " or len(lengths) == 1):
        return False
    kinds = Counter(kind_of(cell) for row in rows for cell in row.cells[:JUDGED_CELLS])
    starts_with_number = kind_of(rows[0].cells[0]) in ("number", "missing")
    are_numbers = not kinds["time"] and kinds["number"] > 2 * kinds["text"]
    return starts_with_number and are_numbers and max(lengths) > 1


def _table_for_each_delimiter(
    lines: Sequence[str], first_row: int, options: TextOptions
) -> dict[str, Table]:
    """Returns the table that each delimiter gives, leaving out those that split nothing."""
    tables = {}
    for delimiter in (*_MARKS, " ", ONE_COLUMN):
        if delimiter == ONE_COLUMN or any(delimiter in line for line in lines):
            table = find_table(filled_rows(lines, delimiter, first_row), delimiter, options)
            if table and (delimiter == ONE_COLUMN or _is_split(table, delimiter)):
                tables[delimiter] = table
    # Tabs are blanks too. Where each row has one, it is the tabs at which the blanks have split.
    has_both = " " in tables and "\t" in tables
    if has_both and all("\t" in lines[row.number - first_row] for row in tables[" "].data):
        del tables[" "]
    return tables


def _score(delimiter: str, tables: dict[str, Table], asked: Collection[str]) -> _Score:
    table = tables[delimiter]
    marked = (other for mark, other in tables.items() if mark in _MARKS)
    if delimiter not in _MARKS and any(_gives_way(table, other, asked) for other in marked):
        digits = -1
    else:
        digits = _digits_in(table)
    if delimiter == ONE_COLUMN and not digits:
        # Any text makes one long column, so a mark wins if it splits more than half of the rows.
        return _Score(0, True, table.length // 2)
    is_named = _is_named(table) or table.top.doubt is not None
    return _Score(digits, is_named or not digits, table.length)


def _gives_way(table: Table, marked: Table, asked: Collection[str]) -> bool:
    """Tells whether a table that is split at blanks or not at all loses to one split at a mark.

    Blanks and decimal commas stand within cells too, so digits alone must not decide:
    `Route 66,5` is split at its comma, and so is `x,y / 1,5`.
    """
    mark_finds_values = bool(marked.columns.forms)
    is_all_values = bool(table.columns.forms) and not table.columns.label_mask
    # A mark that finds values also wins where the two tables are equally long.
    is_as_long = marked.length + mark_finds_values > table.length
    if is_as_long and not is_all_values:
        return True
    splits_names = table.columns.width == 1 and mark_finds_values and _is_named(marked)
    has_better_names = splits_names or marked.hits(asked) > table.hits(asked)
    return has_better_names and 2 * marked.length >= table.length


def _merits(table: Table, asked: Collection[str]) -> tuple[int, int, int]:
    """Ranks a table by its asked names, then by few damaged rows, then by the nearest header."""
    columns, header = table.columns, table.top.header
    damaged = sum(bool(columns.misfits(row)) or not columns.fits_width(row) for row in table.data)
    header_row = header.number if header and _is_named(table) else 0
    return table.hits(asked), -damaged, header_row


def _is_named(table: Table) -> bool:
    return len(table.top.names) == table.columns.width


def _is_split(table: Table, delimiter: str) -> bool:
    """Tells whether the delimiter parts any columns. Blanks must uncover values as well."""
    if delimiter in _MARKS:
        return table.columns.width > 1
    has_several_values = any(row.value_mask.bit_count() > 1 for row in table.data)
    return bool(table.columns.forms) and (table.columns.width > 1 or has_several_values)


def _digits_in(table: Table) -> int:
    """Counts the digits in a table's values. A value without any, such as `true`, counts as one."""
    if not table.columns.forms:
        return 0
    values = (cell for row in table.data for cell in row.cells_at(row.value_mask))
    return sum(sum(map(str.isdigit, cell)) or 1 for cell in values)


def _one_or_several(unsplit: Table, flag_for_one: str, delimiter_for_several: str) -> RowError:
    example = next((row for row in unsplit.data if not row.cells[0].isdecimal()), unsplit.data[0])
    advice = f"pass {flag_for_one} for one, or --delimiter {delimiter_for_several} for several"
    return RowError(example.number, f"'{example.cells[0]}' may be one number or several; {advice}")
