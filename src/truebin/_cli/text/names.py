"""Finds the names of a table's columns: in the nearest row above it that can name them."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from truebin._cli.messages import folded
from truebin._cli.text.columns import Columns
from truebin._cli.text.runs import JudgedRow
from truebin._cli.text.spelling import CURRENCIES, UNITS
from truebin._cli.text.stream import RowError

_MOST_ROWS_ABOVE = 12  # That are looked at. Rows without any value are not among them.
_NO_NAME = re.compile(rf"[\[({{].*[\])}}]|[^\w\s]{{1,2}}|[Dd]eg ?[CF]|{UNITS}|{CURRENCIES}")


class Top(NamedTuple):
    """The top of a table is its row of names, if it has one, and the index of its first row."""

    header: JudgedRow | None
    names: list[str]
    first: int
    doubt: RowError | None = None


def top_of(
    rows: Sequence[JudgedRow],
    typical: int,
    columns: Columns,
    asked: Collection[str],
    is_spaced: bool,
) -> Top:
    """Works upwards from the first `typical` row. `asked` are the names that flags use."""
    first = typical
    while first and not rows[first].follows_gap and columns.resembles_data(rows[first - 1]):
        first -= 1
    above = _above(rows, first, columns)
    candidates = [at for at in above if _can_name(rows[at], columns)]
    is_named = any(_quality(rows[at], columns) == len(columns.forms) for at in candidates)
    verdict = _has_names_among_numbers(rows[first : first + 4], columns, asked, is_named)
    if verdict:
        candidates, above, first = [first, *candidates], [first, *above], first + 1
    elif verdict is None:
        number = rows[first].number
        advice = f"pass --header {number} for names, or --header 0"
        return Top(None, [], first, RowError(number, f"it may hold names or data; {advice}"))
    if not candidates:
        return _without_even_names(rows, first, columns, is_spaced)

    def rank(at: int) -> tuple[int, int, int, int]:
        hits = len({*map(folded, _merged(rows, at, above))} & {*asked})
        gaps = sum(row.follows_gap for row in rows[at + 1 : candidates[0] + 1])
        return hits, -gaps, _quality(rows[at], columns), at

    best = max(candidates, key=rank)
    if (
        candidates == [best, best - 1] == [first - 1, first - 2]
        and rank(best - 1)[:3] == rank(best)[:3]
    ):
        best -= bool(columns.labels and columns.is_spoilt(rows[best]))
    return Top(rows[best], _merged(rows, best, above), first_under(rows, best, first, columns))


def first_under(rows: Sequence[JudgedRow], header: int, first: int, columns: Columns) -> int:
    """Adds to the data the rows right above it that are no units, nor further names."""
    start = first
    while start > header + 1 and (
        columns.lacks_values(row := rows[start - 1])
        or (columns.resembles_data(row) and columns.is_even(row) and not row.years())
        or (columns.is_spoilt(row) and columns.labels and _quality(row, columns))
    ):
        start -= 1
    while header + 1 < start < first and rows[start].filled == rows[start].words == 1:
        start += 1  # Below other details, a lone word is one more of those.
    return start


def _above(rows: Sequence[JudgedRow], first: int, columns: Columns) -> list[int]:
    """Returns the nearest rows above the data, as far up as no other table of this shape lies."""
    found: list[int] = []
    for at in reversed(range(first)):
        if len(found) == _MOST_ROWS_ABOVE or (
            columns.is_typical(rows[at]) and not rows[at].years()
        ):
            break
        if not columns.lacks_values(rows[at]):
            found.append(at)
    return found


def _can_name(row: JudgedRow, columns: Columns) -> bool:
    is_title = row.filled == 1 and (columns.width > 2 or columns.typed > 1)
    has_names = row.words & columns.typed or columns.misfits(row) > 1
    is_full = 2 * (row.filled & columns.typed).bit_count() >= len(columns.forms)
    is_even = row.filled.bit_length() <= columns.width and columns.least_width <= len(row.cells)
    return bool(is_even and has_names and is_full and not is_title)


def _quality(row: JudgedRow, columns: Columns) -> int:
    """Counts the columns of values to which the row gives a name of their own, and not a unit."""
    cells = {cell for at, cell in enumerate(row.cells) if at in columns.forms}
    return sum(bool(cell) and not _NO_NAME.fullmatch(cell) for cell in cells)


def _merged(rows: Sequence[JudgedRow], header: int, above: Collection[int]) -> list[str]:
    """Takes the names that a row lacks from the tier of names above or below it."""
    names = list(rows[header].cells)
    for at, joint in ((header - 1, header), (header + 1, header + 1)):
        if at in above and not rows[joint].follows_gap and rows[at].filled.bit_count() > 1:
            for place, cell in enumerate(rows[at].cells[: len(names)]):
                names[place] = names[place] or cell
    return names


def _has_names_among_numbers(
    rows: Sequence[JudgedRow], columns: Columns, asked: Collection[str], is_named: bool
) -> bool | None:
    """Judges the first of some rows that look like data. Returns None if it may be either."""
    row, *below = rows
    words = columns.misfits(row)
    numbers = [row.cells[at] for at, form in enumerate(row.forms) if form.kind == "number"]
    if years := row.years():
        under = [cell for one in below for at, cell in enumerate(one.cells) if years >> at & 1]
        years *= not all(len(cell) == 4 and "1700" <= cell <= "2200" for cell in under)
    if years and (words or not row.cells[0] or len(numbers) > 2):
        return True
    if is_named or not columns.is_even(row):
        return False
    # pandas numbers the columns for want of names.
    positions = [*map(str, range(len(numbers)))]
    has_positions = numbers == positions and not any(
        one.cells[-2:] == positions[-2:] for one in below
    )
    if row.holds(asked) or words >= columns.matches(row) or (has_positions and not row.cells[0]):
        return True
    return None if words or years or (has_positions and len(numbers) > 2) else False


def _without_even_names(
    rows: Sequence[JudgedRow], first: int, columns: Columns, is_spaced: bool
) -> Top:
    """R leaves the name of its first column out. Other names of the wrong number are an error."""
    start = first
    while start and columns.lacks_values(rows[start - 1]) and rows[start - 1].filled != 1:
        start -= 1
    row = rows[start - 1]
    if start and not (row.values or rows[start].follows_gap):
        has_row_names = not columns.typed & 1 or [x.cells[0] for x in rows[start : start + 2]] == [
            "1",
            "2",
        ]
        is_full = row.filled.bit_count() == len(row.cells)
        if is_full and len(row.cells) == columns.width - 1 > 1 and has_row_names:
            return Top(row, ["", *row.cells], start)
        if is_full and len(row.cells) > 1 and not is_spaced:
            return Top(row, row.cells, start)
    return Top(None, [], start)
