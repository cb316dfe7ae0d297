"""Finds the names of a table's columns, in the nearest row above it that can name them.

A table may have several rows of names and units, which are called *tiers* here.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from truebin._cli.messages import folded
from truebin._cli.text.columns import Columns
from truebin._cli.text.runs import FIRST_COLUMN, YEAR, JudgedRow
from truebin._cli.text.spelling import CURRENCIES, UNITS
from truebin._cli.text.stream import RowError

_MOST_ROWS_ABOVE = 12  # So many rows above the data are searched for names.
_COMPARED_ROWS = 3  # A first row that may hold names is compared with so many rows under it.
_FEWEST_NUMBERS_AS_NAMES = 3  # Fewer numbers follow a pattern such as 1,2 too often by chance.
# A unit or a format, which stands under a name but is none: [m], %, deg C, 14n, km, EUR.
_UNIT_CELL = re.compile(
    rf"[\[({{].*[\])}}]|[^\w\s]{{1,2}}|[Dd]eg ?[CF]|\d+[sdn]|{UNITS}|{CURRENCIES}"
)


class Top(NamedTuple):
    """The top of a table: its names, and the place where its data begins."""

    header: JudgedRow | None  # The row of names, if there is one.
    names: list[str]
    first: int  # The index of the first row of data.
    # The error to raise if this table is chosen, because its top can be read in two ways.
    doubt: RowError | None = None


class _HeaderRank(NamedTuple):
    """How well a row names the columns. Higher is better, and earlier fields count more."""

    asked_names: int
    minus_gaps: int  # The gaps between this row and the nearest candidate, negated.
    real_names: int


def top_of(
    rows: Sequence[JudgedRow],
    typical: int,
    columns: Columns,
    asked: Collection[str],
    is_spaced: bool,
) -> Top:
    """Finds a table's top, working upwards from the index of its first `typical` row."""
    first = typical
    while first and not rows[first].follows_gap and _is_data(rows[first - 1], columns):
        # Above a row of years stand details, and no data: `Rows,7, / city,2019,2020 / a,5,6`.
        if _has_years_over_other_values(rows[first], _compared_with(rows, first)):
            break
        first -= 1
    above = _rows_above(rows, first, columns)
    candidates = [at for at in above if _can_name(rows[at], columns)]

    below = _compared_with(rows, first)
    role = _role_of_first_row(rows[first], below, [rows[at] for at in candidates], columns, asked)
    if role == "either":
        number = rows[first].number
        advice = f"pass --header {number} for names, or --header 0"
        return Top(None, [], first, RowError(number, f"it may hold names or data; {advice}"))
    if role == "names":
        candidates = [first, *candidates]
        above = [first, *above]
        first += 1
    if not candidates:
        return _top_without_fitting_names(rows, first, columns, is_spaced)

    header = _best_header(rows, candidates, above, columns, asked)
    first = first_under(rows, header, first, columns)
    # In `Station,4417 / Height,512 / 2024-01-01,3.5`, two rows have a word in place of the date.
    # The first of them may have passed for the header.
    worded_keys = sum(
        bool(row.word_mask & columns.value_mask & FIRST_COLUMN)
        for row in (rows[header], *rows[first:typical])
        if row.value_mask
    )
    if columns.width == 2 and worded_keys > 1:
        cause = (
            f"the rows from here may be details or data; --rows {rows[typical].number}: leaves "
            f"them out, and --header {rows[header].number} counts them"
        )
        return Top(None, [], first, RowError(rows[first].number, cause))
    return Top(rows[header], _names_from(rows, header, above, columns, asked), first)


def _compared_with(rows: Sequence[JudgedRow], at: int) -> Sequence[JudgedRow]:
    return rows[at + 1 : at + 1 + _COMPARED_ROWS]


def first_under(rows: Sequence[JudgedRow], header: int, first: int, columns: Columns) -> int:
    """Returns the index of the first row of data under the names.

    The data surely includes the row `first`. It is extended upwards over damaged rows and rows of
    missing values, but not over units or further names. `header` is -1 if no row holds names.
    """

    def joins_data(row: JudgedRow) -> bool:
        if columns.lacks_values(row):
            return True
        if _is_data(row, columns) and columns.fits_width(row) and not row.year_mask():
            return True
        # `Oslo,oops` is spoilt data, while `city,[kg]` is a row of units.
        return columns.is_spoilt(row) and _count_real_names(row.cells, columns) > 0

    start = first
    while start > header + 1 and joins_data(rows[start - 1]):
        start -= 1
    # A lone word between units and data is a heading: `city,mass / ,kg / Norway, / Oslo,12`.
    while header + 1 < start < first and rows[start].is_lone_word():
        start += 1
    return start


def hits_among(names: Sequence[str], asked: Collection[str]) -> int:
    """Counts the asked names that are among `names`."""
    return len({*map(folded, names)} & {*asked})


def _is_data(row: JudgedRow, columns: Columns) -> bool:
    """Tells data from a row of units, which may hold a number but has no label: `,1000,kg`."""
    words = row.cells_at(row.word_mask & columns.value_mask)
    has_units = bool(words) and not row.cells[0] and all(map(_UNIT_CELL.fullmatch, words))
    return columns.resembles_data(row) and not has_units


def _rows_above(rows: Sequence[JudgedRow], first: int, columns: Columns) -> list[int]:
    """Returns the indices of the rows above the data that may hold its names, the nearest first.

    The search stops at the data of another table. It passes over rows that have nothing above
    the columns of values.
    """
    found: list[int] = []
    is_beyond_gap = False
    for at in reversed(range(first)):
        row = rows[at]
        is_beyond_gap |= rows[at + 1].follows_gap
        has_other_values = (row.value_mask & ~columns.value_mask).bit_count() > 1
        is_other_data = is_beyond_gap and has_other_values
        is_like_data = columns.is_typical(row) and not row.year_mask()
        if len(found) == _MOST_ROWS_ABOVE or is_other_data or is_like_data:
            break
        if not columns.lacks_values(row):
            found.append(at)
    return found


def _can_name(row: JudgedRow, columns: Columns) -> bool:
    """Tells whether a row has the table's width, and a name for at least half of its values."""
    has_later_values = bool(columns.value_mask & ~FIRST_COLUMN)
    is_title = row.filled_mask == FIRST_COLUMN and (columns.width > 2 or has_later_values)
    has_names = bool(row.word_mask & columns.value_mask) or columns.misfits(row) > 1
    is_full = 2 * (row.filled_mask & columns.value_mask).bit_count() >= len(columns.forms)
    # Over rows that end in a delimiter, there may be more names than cells: `a,b,c,d / 1,2,`.
    may_be_longer = columns.least_width < columns.width and not row.value_mask
    is_too_long = row.filled_mask.bit_length() > columns.width and not may_be_longer
    is_too_short = len(row.cells) < columns.least_width
    return has_names and is_full and not (is_title or is_too_long or is_too_short)


def _count_real_names(names: Sequence[str], columns: Columns) -> int:
    """Counts the different names over the columns of values, leaving out blanks and units."""
    distinct = {name for at, name in enumerate(names) if at in columns.forms}
    return sum(bool(name) and not _UNIT_CELL.fullmatch(name) for name in distinct)


def _best_header(
    rows: Sequence[JudgedRow],
    candidates: Sequence[int],
    above: Collection[int],
    columns: Columns,
    asked: Collection[str],
) -> int:
    """Returns the index of the best candidate, which is the nearest of those that rank highest."""

    def rank(at: int) -> _HeaderRank:
        names = _names_from(rows, at, above, columns, asked)
        gaps = sum(row.follows_gap for row in rows[at + 1 : candidates[0] + 1])
        real_names = _count_real_names(rows[at].cells, columns)
        return _HeaderRank(hits_among(names, asked), -gaps, real_names)

    best = max(candidates, key=lambda at: (rank(at), at))
    # In `city,mass / Oslo,oops / Rome,12` both upper rows could name the columns, but the nearer is
    # spoilt data. That is not assumed among many pairs, which may be details: `Made by,an office`.
    if columns.label_mask and (columns.width > 2 or len(candidates) == 2):
        while (
            best - 1 in candidates
            and columns.is_spoilt(rows[best])
            and rank(best - 1) >= rank(best)
        ):
            best -= 1
    return best


def _names_from(
    rows: Sequence[JudgedRow],
    header: int,
    above: Collection[int],
    columns: Columns,
    asked: Collection[str],
) -> list[str]:
    """Returns the names that the row `header` gives, with the help of the tiers next to it.

    Those tiers fill its blanks. One of them is joined to it if that gives more asked names, or
    tells equal names apart: `Jan,,Feb, / low,high,low,high` gives `Jan low`, `Jan high` and so on.
    """
    names = list(rows[header].cells)
    joined: list[list[str]] = []
    for tier in (header - 1, header + 1):
        lower = max(tier, header)
        if tier not in above or rows[lower].follows_gap or rows[tier].filled_mask.bit_count() < 2:
            continue
        joined.append(_joined_tiers(rows[lower - 1].cells, rows[lower].cells))
        for at, cell in enumerate(rows[tier].cells[: len(names)]):
            if not names[at] and columns.filled_mask >> at & 1:
                names[at] = cell

    value_names = [name for at, name in enumerate(names) if at in columns.forms]
    are_distinct = len({*value_names}) == len(value_names)

    def rank(choice: list[str]) -> tuple[int, int]:
        return hits_among(choice, asked), 0 if are_distinct else _count_real_names(choice, columns)

    return max([names, *(choice for choice in joined if len(choice) == len(names))], key=rank)


def _joined_tiers(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    joined = []
    group = ""
    for cell, name in zip(upper, lower, strict=False):
        group = cell or group  # A merged cell of a sheet has its text in its first column only.
        joined.append(f"{group} {name}".strip())
    return joined


def _role_of_first_row(
    row: JudgedRow,
    below: Sequence[JudgedRow],
    headers: Sequence[JudgedRow],
    columns: Columns,
    asked: Collection[str],
) -> Literal["names", "data", "either"]:
    """Judges the first row that looks like data, since names can be numbers too.

    `below` are the next few rows, and `headers` those above that could name the columns.
    """
    misfits = columns.misfits(row)
    numbers = [row.cells[at] for at, form in enumerate(row.forms) if form.kind == "number"]
    has_many_numbers = len(numbers) >= _FEWEST_NUMBERS_AS_NAMES
    has_blank_corner = not row.cells[0]

    # `,2019,2020` holds names even under other names, and `city,2019,2020,2021` under none.
    has_years = _has_years_over_other_values(row, below)
    is_named = any(_count_real_names(x.cells, columns) == len(columns.forms) for x in headers)
    if has_years and (has_blank_corner or (not is_named and (misfits or has_many_numbers))):
        return "names"

    has_full_header = any(not columns.value_mask & ~header.filled_mask for header in headers)
    if has_full_header or not columns.fits_width(row):
        return "data"

    # For want of names, pandas writes `,0,1,2`, and people write `trial,1,2,3`.
    origin = 1 if numbers[:1] == ["1"] and row.word_mask else 0
    positions = [str(origin + at) for at in range(len(numbers))]
    has_positions = numbers == positions and all(x.cells[-2:] != positions[-2:] for x in below)
    if row.holds(asked) or misfits >= columns.matches(row) or (has_positions and has_blank_corner):
        return "names"

    if misfits or has_years or (has_positions and has_many_numbers):
        return "either"
    return "either" if _has_numbers_unlike_those_below(row, numbers, below) else "data"


def _has_years_over_other_values(row: JudgedRow, below: Sequence[JudgedRow]) -> bool:
    """Tells whether a row has years in order, and at most a third of the cells below are years."""
    if not (year_mask := row.year_mask()):
        return False
    under = [cell for lower in below for cell in lower.cells_at(year_mask)]
    return 3 * sum(bool(YEAR.fullmatch(cell)) for cell in under) <= len(under)


def _has_numbers_unlike_those_below(
    row: JudgedRow, numbers: Sequence[str], below: Sequence[JudgedRow]
) -> bool:
    """Tells whether a row has a word, and numbers that may well be names.

    These are one year over other numbers (`city,2020 / Oslo,12`), or whole numbers such as
    wavelengths over fractions (`probe,400,500,600 / a,0.1,0.2,0.3`).
    """
    under = [cell for lower in below for cell in lower.cells_at(row.value_mask)]
    if not (row.word_mask and under):
        return False
    if len(numbers) == 1:
        return bool(YEAR.fullmatch(numbers[0])) and not any(map(YEAR.fullmatch, under))
    are_whole = len(numbers) >= _FEWEST_NUMBERS_AS_NAMES and all(map(str.isdecimal, numbers))
    return are_whole and not any(map(str.isdecimal, under))


def _top_without_fitting_names(
    rows: Sequence[JudgedRow], first: int, columns: Columns, is_spaced: bool
) -> Top:
    """Returns the top of a table that has no names, or a wrong number of them."""
    start = first
    while (
        start
        and columns.lacks_values(rows[start - 1])
        and rows[start - 1].filled_mask != FIRST_COLUMN
    ):
        start -= 1
    if not start or rows[start - 1].value_mask or rows[start].follows_gap:
        return Top(None, [], start)

    header = rows[start - 1]
    has_blanks = header.filled_mask.bit_count() < len(header.cells)
    if has_blanks or len(header.cells) < 2:
        return Top(None, [], start)
    # R gives its column of row names no name: `x,y / 1,0.5,0.7 / 2,0.1,0.9`.
    is_numbered = [row.cells[0] for row in rows[start : start + 2]] == ["1", "2"]
    has_row_names = is_numbered or not columns.value_mask & FIRST_COLUMN
    if has_row_names and len(header.cells) == columns.width - 1:
        return Top(header, ["", *header.cells], start)
    # Words between blanks may be prose. Otherwise they are names, and the reader reports the rows
    # that do not fit them.
    return Top(None, [], start) if is_spaced else Top(header, header.cells, start)
