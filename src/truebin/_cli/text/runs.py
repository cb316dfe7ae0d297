"""Finds the runs of rows that share a shape, which are the candidates for a file's table.

A set of columns is held as a *mask*: an integer whose bit `i` is set if column `i` is in the set.
The row `Oslo,12,,NA` has these, with the first column in the lowest bit:

    word_mask    0b0001    cells of text
    value_mask   0b0010    numbers, times, durations and truth values
    filled_mask  0b1011    all cells that are not empty, missing values too
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from truebin._cli.messages import folded
from truebin._cli.text.rows import Row
from truebin._cli.text.spelling import Form, form_of

FIRST_COLUMN = 0b1  # As a mask.
JUDGED_CELLS = 100  # Only so many cells of a row get a form, and count as words or values.
# A year from 1700 to 2199, perhaps with a mark: 2020, 2020.0, 2020 (p), 2020*, 2020e.
YEAR = re.compile(r"(?:1[7-9]|2[01])\d\d(?:\.0| ?[(\[]?[a-z*\d][)\]]|\*| ?[a-z])?")

_MOST_OPEN_RUNS = 8  # When a run begins, only so many of the longest others stay open.
_FEWEST_SURE_ROWS = 10  # A shorter run may be the details of an export, right above a table.
_MISSING = Form("missing")
_DIGITS_TO_ONE = str.maketrans("23456789", "1" * 8)


class _Shape(NamedTuple):
    forms: list[Form]
    word_mask: int
    value_mask: int
    filled_mask: int


class Shapes:
    """A cache of the shapes of rows. `a,12` and `a,57` differ only in digits, and share one."""

    def __init__(self, missing: Collection[str]) -> None:
        """`missing` are the words of `--missing`."""
        self._missing = {*missing}
        self._known: dict[str, _Shape] = {}

    def of(self, cells: Sequence[str], joined: str) -> _Shape:
        """Returns the shape of a row, given its cells both apart and as one string."""
        # With --missing 999, the digits matter: 999 is missing, and 111 is a number.
        key = joined.translate(_DIGITS_TO_ONE) if self._missing.isdisjoint(cells) else joined
        if key not in self._known:
            forms = [
                _MISSING if cell in self._missing else form_of(cell)
                for cell in cells[:JUDGED_CELLS]
            ]
            self._known[key] = _Shape(
                forms,
                word_mask=_mask_of(form.kind == "text" for form in forms),
                value_mask=_mask_of(form.kind not in ("text", "missing") for form in forms),
                filled_mask=_mask_of(map(bool, cells)),
            )
        return self._known[key]


class JudgedRow:
    """A row together with the form of each cell, and the masks that sum those forms up."""

    def __init__(self, row: Row, previous_line: int, shapes: Shapes, is_spaced: bool) -> None:
        """`previous_line` is where the row before ends. `is_spaced` says that blanks delimit."""
        self.number, self.cells = row
        joined = "\x1f".join(self.cells)
        self.last_line = self.number + joined.count("\n")  # A quoted cell may hold line breaks.
        # A gap is any line that made no row: an empty one, a comment or a ruled line.
        self.follows_gap = self.number > previous_line + 1
        shape = shapes.of(self.cells, joined)
        self.forms, self.word_mask, self.value_mask, self.filled_mask = shape
        # The row suits a table of any width from `least_width` to its own length, since it may end
        # in delimiters (`1,2,,`) or, between blanks, in a remark (`1 2 sensor was reset`).
        may_end_in_remark = is_spaced and self.value_mask and len(self.cells) <= JUDGED_CELLS
        self.least_width = (self.value_mask if may_end_in_remark else self.filled_mask).bit_length()

    def cells_at(self, mask: int) -> list[str]:
        return [cell for at, cell in enumerate(self.cells) if mask >> at & 1]

    def suits(self, least_width: int, width: int) -> bool:
        """Tells whether the row suits some width from `least_width` to `width`."""
        return self.least_width <= width and least_width <= len(self.cells)

    def holds(self, names: Collection[str]) -> bool:
        """Tells whether any cell is one of these folded names."""
        return bool(names) and any(folded(cell) in names for cell in self.cells)

    def is_lone_word(self) -> bool:
        """Tells whether the first cell is a word and all others are empty: `Notes,,`."""
        return self.filled_mask == self.word_mask == FIRST_COLUMN

    def year_mask(self) -> int:
        """Returns the mask of the values if they are years in order (`city,2019,2020`), else 0."""
        last_value = self.cells[max(self.value_mask.bit_length() - 1, 0)]
        if not YEAR.fullmatch(last_value):
            return 0
        years = self.cells_at(self.value_mask)
        if len(years) < 2 or not all(map(YEAR.fullmatch, years)):
            return 0
        # The years may come again for each group of columns: `2019,2020,2019,2020`.
        distinct = list(dict.fromkeys(years))
        are_in_order = len(distinct) > 1 and sorted(distinct) in (distinct, distinct[::-1])
        return self.value_mask if are_in_order else 0


@dataclass
class Run:
    """Rows of one shape. In the file, rows of other shapes may stand between them."""

    least_width: int  # All its rows suit each width from this one to `width`.
    width: int
    rows: list[JudgedRow] = field(default_factory=list)
    # Each mask is the union of those of its rows.
    value_mask: int = 0
    word_mask: int = 0
    filled_mask: int = 0
    gaps: int = 0  # The number of its rows that follow a gap.
    is_interrupted: bool = False  # Whether a row that may hold names has come since its last row.

    def takes(self, row: JudgedRow) -> bool:
        """Tells whether a row with values belongs to the run.

        A row may have as many words in place of values as it has values in their right place:
        `a,1,2 / b,oops,4` is one run. After an interruption, a row must fit exactly.
        """
        clashes = (row.word_mask & self.value_mask & ~self.word_mask).bit_count()
        if self.is_interrupted and (
            clashes or row.value_mask & ~self.value_mask or row.filled_mask & ~self.filled_mask
        ):
            return False
        matches = (row.value_mask & self.value_mask).bit_count()
        return row.suits(self.least_width, self.width) and clashes <= matches

    def ends_at(
        self, row: JudgedRow, follows_gap: bool, follows_title: bool, asked: Collection[str]
    ) -> bool:
        """Tells whether the row holds the names of another table.

        A row that may hold either names or damaged data marks a short run as interrupted.
        """
        is_short = len(self.rows) < _FEWEST_SURE_ROWS
        if row.year_mask() and not self.rows[-1].year_mask():
            # A short run may be details, so years also end it if they fill further columns.
            fills_new_columns = bool(row.filled_mask & ~self.filled_mask)
            return follows_gap or follows_title or (is_short and fills_new_columns)
        clashes = (row.word_mask & self.value_mask).bit_count()
        is_too_narrow = row.filled_mask.bit_count() < min(self.least_width, 2)
        if row.value_mask or not clashes or is_too_narrow:
            return False
        self.is_interrupted |= is_short
        return follows_gap or (follows_title and clashes > 1) or row.holds(asked)

    def add(self, row: JudgedRow) -> None:
        self.rows.append(row)
        self.least_width = max(self.least_width, row.least_width)
        self.width = min(self.width, len(row.cells))
        self.value_mask |= row.value_mask
        self.word_mask |= row.word_mask
        self.filled_mask |= row.filled_mask
        self.gaps += row.follows_gap
        self.is_interrupted = False


def runs_of_values(rows: Sequence[JudgedRow], asked: Collection[str]) -> list[Run]:
    """Sorts the rows that have values into runs.

    Several runs are open at once, and each row joins the longest that takes it. A damaged row
    ends no run, or half of the table would be lost. The names of a new table do.
    """
    runs: list[Run] = []
    open_runs: list[Run] = []
    names: list[str] = []  # The row that the open runs stand under.
    follows_gap = False  # Whether a gap lies anywhere since the last row with values.
    latest: Run | None = None  # The run of the last row with values.
    for previous, row in pairwise([rows[0], *rows]):
        is_alike = row.forms == previous.forms and len(row.cells) == len(previous.cells)
        if latest is not None and row.value_mask and is_alike and not row.follows_gap:
            latest.add(row)
            continue

        if previous.value_mask:
            follows_gap = False
        if row.follows_gap and not any(map(_is_double_spaced, open_runs)):
            follows_gap = True
        # A title is a single cell above several words: `Sales by year / year,count,price`.
        may_be_title = previous.filled_mask.bit_count() == 1 and not previous.value_mask
        follows_title = may_be_title and row.word_mask.bit_count() > 1
        if not row.value_mask and row.cells == names and not follows_title:
            continue  # The names come again, as where files were concatenated.

        if not (open_runs or row.value_mask):
            names = row.cells
        for run in [*open_runs]:
            if run.ends_at(row, follows_gap, follows_title, asked):
                open_runs.remove(run)
                names = row.cells
        if row.value_mask:
            open_runs.sort(key=lambda run: -len(run.rows))
            latest = next((run for run in open_runs if run.takes(row)), None)
            if latest is None:
                latest = Run(row.least_width, len(row.cells))
                runs.append(latest)
                open_runs = [*open_runs[:_MOST_OPEN_RUNS], latest]
            latest.add(row)
    return runs


def runs_of_one_width(rows: Sequence[JudgedRow]) -> list[list[JudgedRow]]:
    """Groups rows by their number of cells, which is all the shape that a table of text has."""
    by_width = sorted(rows, key=lambda row: len(row.cells))
    return [list(group) for _, group in groupby(by_width, lambda row: len(row.cells))]


def _is_double_spaced(run: Run) -> bool:
    """Tells whether most rows of the run follow a gap, so that a gap means nothing."""
    return len(run.rows) > 2 and 2 * run.gaps > len(run.rows)


def _mask_of(flags: Iterable[bool]) -> int:
    return sum(1 << at for at, flag in enumerate(flags) if flag)
