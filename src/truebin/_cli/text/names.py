"""Finds the names of a table's columns: in the nearest row above it that can name them."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import NamedTuple

from truebin._cli.messages import folded
from truebin._cli.text.columns import Columns
from truebin._cli.text.runs import YEAR, JudgedRow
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
    is_named = any(_quality(rows[at].cells, columns) == len(columns.forms) for at in candidates)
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
        names = _names_from(rows, at, above, columns, asked)
        gaps = sum(row.follows_gap for row in rows[at + 1 : candidates[0] + 1])
        return hits_among(names, asked), -gaps, _quality(rows[at].cells, columns), at

    best = max(candidates, key=rank)
    # Rows that are as good may be data whose only value is spoilt. Pairs may be any details.
    if columns.labels and (columns.width > 2 or len(candidates) == 2):
        while (
            best - 1 in candidates
            and columns.is_spoilt(rows[best])
            and rank(best - 1)[:3] >= rank(best)[:3]
        ):
            best -= 1
    names = _names_from(rows, best, above, columns, asked)
    first = first_under(rows, best, first, columns)
    is_among_pairs = columns.width == 2 and best > 1 and rows[best - 1].filled.bit_count() == 2
    if is_among_pairs and sum(map(columns.misfits, rows[first:typical])) > 2:
        cause = (
            f"the rows from here may be details or data; --rows {rows[typical].number}: leaves "
            f"them out, and --header {rows[best].number} counts them"
        )
        return Top(None, [], first, RowError(rows[first].number, cause))
    return Top(rows[best], names, first)


def first_under(rows: Sequence[JudgedRow], header: int, first: int, columns: Columns) -> int:
    """Adds to the data the rows right above it that are no units, nor further names."""
    start = first
    while start > header + 1 and (
        columns.lacks_values(row := rows[start - 1])
        or (columns.resembles_data(row) and columns.is_even(row) and not row.years())
        or (columns.is_spoilt(row) and columns.labels and _quality(row.cells, columns))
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


def _quality(names: Sequence[str], columns: Columns) -> int:
    """Counts the columns of values that get a name of their own, and not a unit."""
    own = {name for at, name in enumerate(names) if at in columns.forms}
    return sum(bool(name) and not _NO_NAME.fullmatch(name) for name in own)


def hits_among(names: Sequence[str], asked: Collection[str]) -> int:
    return len({*map(folded, names)} & {*asked})


def _names_from(
    rows: Sequence[JudgedRow],
    header: int,
    above: Collection[int],
    columns: Columns,
    asked: Collection[str],
) -> list[str]:
    """Fills a row's blanks from the tiers beside it, and joins a tier if that tells names apart."""
    names, joined = list(rows[header].cells), []
    for at, lower in ((header - 1, header), (header + 1, header + 1)):
        if at in above and not rows[lower].follows_gap and rows[at].filled.bit_count() > 1:
            upper, under = rows[lower - 1].cells, rows[lower].cells
            # A merged cell has its text at its start.
            spread = accumulate(upper, lambda earlier, own: own or earlier)
            joined.append([f"{a} {b}".strip() for a, b in zip(spread, under, strict=False)])
            for place, cell in enumerate(rows[at].cells[: len(names)]):
                names[place] = names[place] or cell * (columns.filled >> place & 1)
    each = [names, *(one for one in joined if len(one) == len(names))]
    own = [name for at, name in enumerate(names) if at in columns.forms]
    are_apart = len({*own}) == len(own)
    return max(each, key=lambda one: (hits_among(one, asked), are_apart or _quality(one, columns)))


def _has_names_among_numbers(
    rows: Sequence[JudgedRow], columns: Columns, asked: Collection[str], is_named: bool
) -> bool | None:
    """Judges the first of some rows that look like data. Returns None if it may be either."""
    row, *below = rows
    words = columns.misfits(row)
    numbers = [row.cells[at] for at, form in enumerate(row.forms) if form.kind == "number"]
    if years := row.years():
        under = [cell for one in below for at, cell in enumerate(one.cells) if years >> at & 1]
        years *= not all(map(YEAR.fullmatch, under))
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
        is_numbered = [one.cells[0] for one in rows[start : start + 2]] == ["1", "2"]
        has_row_names = is_numbered or not columns.typed & 1
        is_full = row.filled.bit_count() == len(row.cells)
        if is_full and len(row.cells) == columns.width - 1 > 1 and has_row_names:
            return Top(row, ["", *row.cells], start)
        if is_full and len(row.cells) > 1 and not is_spaced:
            return Top(row, row.cells, start)
    return Top(None, [], start)
