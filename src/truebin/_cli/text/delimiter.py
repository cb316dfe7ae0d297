"""Works out what separates the cells: whatever uncovers the most values in the longest table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from truebin._cli.options import TextOptions
from truebin._cli.text.aligned import Aligned
from truebin._cli.text.rows import ONE_COLUMN, Row, filled_rows
from truebin._cli.text.runs import JUDGED_CELLS
from truebin._cli.text.spelling import Form, kind_of
from truebin._cli.text.stream import RowError
from truebin._cli.text.table import Table, candidates, find_table, judged, names_asked

_MARKS = "\t;,|"
_LONGEST_LINE = 2**14  # The start of a line is enough to tell.


def find_delimiter(lines: Sequence[str], top: int, options: TextOptions) -> str:
    lines = [line[:_LONGEST_LINE] for line in lines]
    tables = {}
    for delimiter in (*_MARKS, " ", ONE_COLUMN):
        if delimiter == ONE_COLUMN or any(delimiter in line for line in lines):
            table = find_table(filled_rows(lines, delimiter, top), delimiter, options)
            if table and (delimiter == ONE_COLUMN or _is_split(table, delimiter)):
                tables[delimiter] = table
    marked = [table for delimiter, table in tables.items() if delimiter in _MARKS]
    if (
        " " in tables
        and "\t" in tables
        and all("\t" in lines[x.number - top] for x in tables[" "].data)
    ):
        del tables[" "]  # It is the tabs at which it has split.
    asked, whole = names_asked(options), tables.get(ONE_COLUMN)
    is_number = whole is not None and whole.columns.forms == {0: Form("number")}

    def score(delimiter: str) -> tuple[int, bool, int, bool]:
        table = tables[delimiter]
        digits, length = _digits_in(table), table.length
        is_named = _is_named(table) or table.top.doubt is not None
        if delimiter not in _MARKS and any(_yields(table, one, asked) for one in marked):
            digits = -1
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


def by_position(
    table: Table, lines: Sequence[str], top: int, options: TextOptions
) -> tuple[str, Table]:
    """Tries the positions of the words on a table that was split at blanks. It takes the better."""
    asked, best = names_asked(options), (" ", table)
    rows = judged(filled_rows(lines, " ", top), " ", options)
    others = candidates(rows, " ", options) if table.hits(asked) < len(asked) else ()
    for own in (one for one in (table, *others) if one.data and one.columns.forms):
        block = [lines[row.number - top] for row in own.block]
        is_even = all(map(own.columns.is_even, own.block))
        delimiter = Aligned.of(block, own.columns.width if is_even else None)
        if delimiter and (
            found := find_table(filled_rows(lines, delimiter, top), delimiter, options)
        ):
            if _merits(found, asked) > _merits(best[1], asked) and _digits_in(found) >= _digits_in(
                own
            ):
                is_alike = is_even and len(found.data) == len(own.data)
                best = (
                    " " if is_alike and found.columns.width == own.columns.width else delimiter,
                    found,
                )
    return best


def _merits(table: Table, asked: Collection[str]) -> tuple[int, int, int]:
    """Of two rows of names, the nearer one is better."""
    columns, header = table.columns, table.top.header
    damaged = sum(bool(columns.misfits(row)) or not columns.is_even(row) for row in table.data)
    return table.hits(asked), -damaged, header.number if header and _is_named(table) else 0


def is_list(rows: Sequence[Row], delimiter: str) -> bool:
    """Tells plain numbers that are all on one line, or in lines of uneven length."""
    numbers = {sum(kind_of(cell) != "text" for cell in row.cells[:JUDGED_CELLS]) for row in rows}
    if len(rows) > 1 and (delimiter != " " or len(numbers) == 1):
        return False
    kinds = Counter(kind_of(cell) for row in rows for cell in row.cells[:JUDGED_CELLS])
    starts_with_number = kind_of(rows[0].cells[0]) in ("number", "missing")
    are_numbers = not kinds["time"] and kinds["number"] > 2 * kinds["text"]
    return starts_with_number and are_numbers and max(numbers) > 1


def _yields(table: Table, marked: Table, asked: Collection[str]) -> bool:
    """Spaces and decimal commas stand within cells too, so they yield to a mark that does well."""
    has_values, is_all_values = (
        bool(marked.columns.forms),
        table.columns.forms and not table.columns.labels,
    )
    if marked.length + has_values > table.length and not is_all_values:
        return True
    splits_names = table.columns.width == 1 and has_values and _is_named(marked)
    return 2 * marked.length >= table.length and (
        splits_names or marked.hits(asked) > table.hits(asked)
    )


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
