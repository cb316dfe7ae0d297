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
_NO_NAME = re.compile(
    rf"[\[({{].*[\])}}]|[^\w\s]{{1,2}}|[Dd]eg ?[CF]|\d+[sdn]|{UNITS}|{CURRENCIES}"
)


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
    while first and not rows[first].follows_gap and _is_data(rows[first - 1], columns):
        first -= 1
    above = _above(rows, first, columns)
    candidates = [at for at in above if _can_name(rows[at], columns)]
    namers = [rows[at] for at in candidates]
    verdict = _has_names_among_numbers(rows[first : first + 4], columns, asked, namers)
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
    keys = sum(row.words & columns.typed & 1 for row in rows[first:typical] if row.values)
    if columns.width == 2 and keys > 1:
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
        or (_is_data(row, columns) and columns.is_even(row) and not row.years())
        or (columns.is_spoilt(row) and columns.labels and _quality(row.cells, columns))
    ):
        start -= 1
    while header + 1 < start < first and rows[start].filled == rows[start].words == 1:
        start += 1  # Below other details, a lone word is one more of those.
    return start


def _is_data(row: JudgedRow, columns: Columns) -> bool:
    """A row of units may hold a number, such as 1000, but has no label."""
    words = [cell for at, cell in enumerate(row.cells) if (row.words & columns.typed) >> at & 1]
    has_units = bool(words) and not row.cells[0] and all(map(_NO_NAME.fullmatch, words))
    return columns.resembles_data(row) and not has_units


def _above(rows: Sequence[JudgedRow], first: int, columns: Columns) -> list[int]:
    """Returns the nearest rows above the data, as far up as no other table of this shape lies."""
    found: list[int] = []
    is_beyond_gap = False
    for at in reversed(range(first)):
        row, is_beyond_gap = rows[at], is_beyond_gap or rows[at + 1].follows_gap
        is_other_data = is_beyond_gap and (row.values & ~columns.typed).bit_count() > 1
        if (
            len(found) == _MOST_ROWS_ABOVE
            or is_other_data
            or (columns.is_typical(row) and not row.years())
        ):
            break
        if not columns.lacks_values(rows[at]):
            found.append(at)
    return found


def _can_name(row: JudgedRow, columns: Columns) -> bool:
    is_title = row.filled == 1 and (columns.width > 2 or columns.typed > 1)
    has_names = row.words & columns.typed or columns.misfits(row) > 1
    is_full = 2 * (row.filled & columns.typed).bit_count() >= len(columns.forms)
    may_be_longer = columns.least_width < columns.width  # Its rows end in a delimiter.
    is_even = row.filled.bit_length() <= columns.width or (may_be_longer and not row.values)
    is_even &= columns.least_width <= len(row.cells)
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
            spread = accumulate(upper, _own_or_earlier)
            joined.append([f"{a} {b}".strip() for a, b in zip(spread, under, strict=False)])
            for place, cell in enumerate(rows[at].cells[: len(names)]):
                names[place] = names[place] or cell * (columns.filled >> place & 1)
    each = [names, *(one for one in joined if len(one) == len(names))]
    own = [name for at, name in enumerate(names) if at in columns.forms]
    are_apart = len({*own}) == len(own)
    return max(each, key=lambda one: (hits_among(one, asked), are_apart or _quality(one, columns)))


def _own_or_earlier(earlier: str, own: str) -> str:
    return own or earlier


def _has_names_among_numbers(
    rows: Sequence[JudgedRow], columns: Columns, asked: Collection[str], namers: Sequence[JudgedRow]
) -> bool | None:
    """Judges the first of some rows that look like data. Returns None if it may be either.

    The `namers` are the rows above it that could name the columns.
    """
    row, *below = rows
    is_named = any(_quality(one.cells, columns) == len(columns.forms) for one in namers)
    words = columns.misfits(row)
    numbers = [row.cells[at] for at, form in enumerate(row.forms) if form.kind == "number"]
    if years := row.years():
        under = [cell for one in below for at, cell in enumerate(one.cells) if years >> at & 1]
        years *= 3 * sum(bool(YEAR.fullmatch(cell)) for cell in under) <= len(under)
    is_placed = not row.cells[0] or (not is_named and (words or len(numbers) > 2))
    if years and is_placed:
        return True
    if any(not columns.typed & ~one.filled for one in namers) or not columns.is_even(row):
        return False
    # pandas numbers the columns for want of names, and people number them from 1.
    positions = [str(at + (numbers[:1] == ["1"] and bool(row.words))) for at in range(len(numbers))]
    has_positions = numbers == positions and all(x.cells[-2:] != positions[-2:] for x in below)
    if row.holds(asked) or words >= columns.matches(row) or (has_positions and not row.cells[0]):
        return True
    # Whole numbers above fractions may be wavelengths or doses, and one year a name too.
    under = [cell for one in below for at, cell in enumerate(one.cells) if row.values >> at & 1]
    is_lone_year = (
        len(numbers) == 1 and YEAR.fullmatch(numbers[0]) and not any(map(YEAR.fullmatch, under))
    )
    are_whole = (
        len(numbers) > 2 and all(map(str.isdecimal, numbers)) and not any(map(str.isdecimal, under))
    )
    may_be_names = row.words and under and (is_lone_year or are_whole)
    return None if words or years or may_be_names or (has_positions and len(numbers) > 2) else False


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
