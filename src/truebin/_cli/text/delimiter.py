"""Works out what separates the cells: whatever uncovers the most values in the longest table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from truebin._cli.options import TextOptions
from truebin._cli.text.rows import ALIGNED, ONE_COLUMN, Row, filled_rows
from truebin._cli.text.runs import JUDGED_CELLS
from truebin._cli.text.spelling import Form, kind_of
from truebin._cli.text.stream import RowError
from truebin._cli.text.table import Table, find_table

_MARKS = "\t;,|"
_LONGEST_LINE = 2**14  # The start of a line is enough to tell.


def find_delimiter(lines: Sequence[str], top: int, options: TextOptions) -> str:
    lines = [line[:_LONGEST_LINE] for line in lines]
    tables = {}
    for delimiter in (*_MARKS, " ", ONE_COLUMN, ALIGNED):
        if delimiter == ONE_COLUMN or any(delimiter in line for line in lines):
            table = find_table(filled_rows(lines, delimiter, top), delimiter, options)
            if table and (delimiter == ONE_COLUMN or _is_split(table, delimiter)):
                tables[delimiter] = table
    marked = [table for delimiter, table in tables.items() if delimiter in _MARKS]
    whole = tables.get(ONE_COLUMN)
    is_number = whole is not None and whole.columns.forms == {0: Form("number")}

    def score(delimiter: str) -> tuple[int, bool, int, bool]:
        table = tables[delimiter]
        digits, length = _digits_in(table), table.length
        is_named = _is_named(table)
        # Spaces and decimal commas stand within cells too, so they yield to a mark that does well.
        if delimiter not in _MARKS:
            is_all_values = digits and not table.columns.labels
            for other in marked:
                has_values = bool(_digits_in(other))
                is_better = other.length + has_values > length and not is_all_values
                is_split = delimiter == ONE_COLUMN and has_values and _is_named(other)
                digits = -1 if is_better or (is_split and 2 * other.length >= length) else digits
        if delimiter == ONE_COLUMN and not digits:
            return 0, True, length // 2, True
        return digits, is_named or not digits, length, delimiter == ONE_COLUMN and not is_number

    best = max(tables, key=score, default=ONE_COLUMN)
    if whole is None or not is_number or whole.top.header is not None:
        return best
    if best == "," and score(best)[:3] == score(ONE_COLUMN)[:3]:
        if options.decimal == ",":
            return ONE_COLUMN
        raise _one_or_several(whole, "--decimal ,", ",")
    if best in (" ", ONE_COLUMN) and " " in tables and is_list(filled_rows(lines, " ", top), " "):
        if len(whole.data) > 1 and all(row.values for row in whole.rows):
            raise _one_or_several(whole, "--delimiter tab", "space")
        return " "
    return best


def is_list(rows: Sequence[Row], delimiter: str) -> bool:
    """Tells plain numbers that are all on one line, or in lines of uneven length."""
    numbers = {sum(kind_of(cell) != "text" for cell in row.cells[:JUDGED_CELLS]) for row in rows}
    if len(rows) > 1 and (delimiter != " " or len(numbers) == 1):
        return False
    kinds = Counter(kind_of(cell) for row in rows for cell in row.cells[:JUDGED_CELLS])
    starts_with_number = kind_of(rows[0].cells[0]) in ("number", "missing")
    are_numbers = not kinds["time"] and kinds["number"] > 2 * kinds["text"]
    return starts_with_number and are_numbers and max(numbers) > 1


def _is_named(table: Table) -> bool:
    return len(table.top.names) == table.columns.width


def _is_split(table: Table, delimiter: str) -> bool:
    if delimiter in _MARKS:
        return table.columns.width > 1
    has_several = table.columns.width > 1 or any(row.values.bit_count() > 1 for row in table.data)
    return has_several and bool(table.columns.forms)


def _digits_in(table: Table) -> int:
    rows = table.data if table.columns.forms else ()
    values = (cell for row in rows for at, cell in enumerate(row.cells) if row.values >> at & 1)
    return sum(sum(map(str.isdigit, cell)) or 1 for cell in values)


def _one_or_several(whole: Table, together: str, apart: str) -> RowError:
    row = max(whole.data, key=lambda row: not row.cells[0].isdecimal())
    advice = f"pass {together} for one, or --delimiter {apart} for several"
    return RowError(row.number, f"'{row.cells[0]}' may be one number or several; {advice}")
