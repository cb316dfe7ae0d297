"""Finds the runs of rows that share a shape, which are the candidates for a file's table."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from truebin._cli.messages import folded
from truebin._cli.text.rows import Row
from truebin._cli.text.spelling import Form, form_of

JUDGED_CELLS = 100  # Of a row.
YEAR = re.compile(r"(?:1[7-9]|2[01])\d\d(?:\.0)?")

_MOST_OPEN_RUNS = 8
_MOST_DETAILS = 10  # Fewer rows may be the details of an export, right above a table.
_MISSING = Form("missing")


class JudgedRow:
    """A judged row knows what its cells look like. Sets of columns are bits of an integer."""

    def __init__(self, row: Row, earlier: int, missing: Collection[str], is_spaced: bool) -> None:
        """`earlier` is the last line of the row before, so that a gap between them shows."""
        self.number, self.cells = row
        self.last_line = self.number + sum(cell.count("\n") for cell in self.cells)
        self.follows_gap = self.number > earlier + 1
        self.forms = [
            _MISSING if cell in missing else form_of(cell) for cell in self.cells[:JUDGED_CELLS]
        ]
        self.words = bits(form.kind == "text" for form in self.forms)
        self.values = bits(form.kind not in ("text", "missing") for form in self.forms)
        self.filled = bits(map(bool, self.cells))
        # It suits any width from here to its length: it may end in delimiters, or in a remark.
        is_remarked = is_spaced and self.values and len(self.cells) <= JUDGED_CELLS
        self.least_width = (self.values if is_remarked else self.filled).bit_length()

    def suits(self, least_width: int, width: int) -> bool:
        return self.least_width <= width and least_width <= len(self.cells)

    def holds(self, names: Collection[str]) -> bool:
        return bool(names) and any(folded(cell) in names for cell in self.cells)

    def years(self) -> int:
        """Returns the columns of its values if those are years in order, as in a row of names."""
        cells = [cell for at, cell in enumerate(self.cells) if self.values >> at & 1]
        if len(cells) < 2 or not all(map(YEAR.fullmatch, cells)):
            return 0
        return self.values * (sorted({*cells}) in (cells, cells[::-1]))


@dataclass
class Run:
    """A run holds rows of one shape. Rows of other shapes may stand between them."""

    least_width: int
    width: int
    rows: list[JudgedRow] = field(default_factory=list)
    values: int = 0  # The columns in which some row has a value.
    words: int = 0
    filled: int = 0
    gaps: int = 0
    is_interrupted: bool = False  # Whether a row of words has come since its last row.

    def takes(self, row: JudgedRow) -> bool:
        clashes = (row.words & self.values & ~self.words).bit_count()
        if self.is_interrupted and (
            clashes or row.values & ~self.values or row.filled & ~self.filled
        ):
            return False
        matches = (row.values & self.values).bit_count()
        return row.suits(self.least_width, self.width) and clashes <= matches

    def ends_at(
        self, row: JudgedRow, follows_gap: bool, follows_title: bool, asked: Collection[str]
    ) -> bool:
        """Tells the names of another table. Where the row may be either, the run is interrupted."""
        is_short = len(self.rows) < _MOST_DETAILS
        if row.years() and not self.rows[-1].years():
            return follows_gap or follows_title or bool(is_short and row.filled & ~self.filled)
        clashes = (row.words & self.values).bit_count()
        if row.values or not clashes or row.filled.bit_count() < min(self.least_width, 2):
            return False
        self.is_interrupted |= is_short
        return follows_gap or (follows_title and clashes > 1) or row.holds(asked)

    def add(self, row: JudgedRow) -> None:
        self.rows.append(row)
        self.least_width = max(self.least_width, row.least_width)
        self.width = min(self.width, len(row.cells))
        self.values, self.words = self.values | row.values, self.words | row.words
        self.filled, self.gaps = self.filled | row.filled, self.gaps + row.follows_gap
        self.is_interrupted = False


def bits(flags: Iterable[bool]) -> int:
    return sum(1 << at for at, flag in enumerate(flags) if flag)


def runs_of_values(rows: Sequence[JudgedRow], asked: Collection[str]) -> list[Run]:
    """Only the names of a new table end a run. A damaged row does not, or half would be lost."""
    runs: list[Run] = []
    open_runs: list[Run] = []
    names: list[str] = []  # Those that the open runs stand under. They may be repeated.
    follows_gap = False  # Whether one lies anywhere since the last row with values.
    for before, row in pairwise([rows[0], *rows]):
        is_double_spaced = any(2 * run.gaps > len(run.rows) > 2 for run in open_runs)
        follows_title = before.filled.bit_count() == 1 < row.words.bit_count() and not before.values
        follows_gap = (follows_gap and not before.values) or (
            row.follows_gap and not is_double_spaced
        )
        if not row.values and row.cells == names and not follows_title:
            continue
        names = names if open_runs or row.values else row.cells
        for run in [*open_runs]:
            if run.ends_at(row, follows_gap, follows_title, asked):
                open_runs.remove(run)
                names = row.cells
        if row.values:
            open_runs.sort(key=lambda run: -len(run.rows))
            if (own := next((run for run in open_runs if run.takes(row)), None)) is None:
                runs.append(own := Run(row.least_width, len(row.cells)))
                open_runs = [*open_runs[:_MOST_OPEN_RUNS], own]
            own.add(row)
    return runs


def runs_of_one_width(rows: Sequence[JudgedRow]) -> list[list[JudgedRow]]:
    """Gathers rows by their shape alone, as those of a table without values must be."""
    by_width = sorted(rows, key=lambda row: len(row.cells))
    return [list(same) for _, same in groupby(by_width, lambda row: len(row.cells))]
