"""Knows what the columns of a run hold, and so tells its data from what stands around it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from truebin._cli.text.runs import JudgedRow, Run
from truebin._cli.text.spelling import Form, is_value, usual_form

_JUDGED_ROWS = 60  # Of a run, for the forms of its columns.


class Columns:
    """The columns have a width, and the form of each that holds values. The others hold labels."""

    def __init__(self, run: Run) -> None:
        self.least_width, self.width = min(run.least_width, run.width), run.width
        some = run.rows[len(run.rows) > 2 :: len(run.rows) // _JUDGED_ROWS + 1]
        forms = map(usual_form, zip(*(row.forms for row in some), strict=False))
        self.forms = {at: x for at, x in enumerate(forms) if x.kind not in ("missing", "text")}
        self.typed = sum(1 << at for at in self.forms)
        self.labels = run.words & ~self.typed & (1 << self.width) - 1
        self._usual_matches = sorted(map(self.matches, some))[len(some) // 2]
        self._longest_first = max(len(row.cells[0]) for row in some)

    @classmethod
    def of_text(cls, width: int, rows: Sequence[JudgedRow]) -> Columns:
        """Returns columns that all hold labels, whatever some of their cells look like."""
        least = max(row.least_width for row in rows)
        columns = cls(Run(least, width, list(rows), words=(1 << width) - 1))
        columns.forms, columns.typed, columns.labels = {}, 0, (1 << width) - 1
        columns._usual_matches = -1
        return columns

    def matches(self, row: JudgedRow) -> int:
        """Counts its cells that suit their columns. Over plain numbers, '5 km' is a name."""
        if row.cells[-2:] == [f"({self.width - back})" for back in (1, 0)]:
            return 0  # It numbers the columns.
        own = (
            (row.cells[at], row.forms[at], x)
            for at, x in self.forms.items()
            if row.values >> at & 1
        )
        return sum(
            form == usual or (form == Form(usual.kind) and is_value(cell))
            for cell, form, usual in own
        )

    def misfits(self, row: JudgedRow) -> int:
        return ((row.values | row.words) & self.typed).bit_count() - self.matches(row)

    def is_even(self, row: JudgedRow) -> bool:
        return row.suits(self.least_width, self.width)

    def is_typical(self, row: JudgedRow) -> bool:
        is_footnote = row.filled == 1 < self.least_width and row.words
        return (
            self.is_even(row)
            and not (is_footnote or self.misfits(row))
            and 2 * self.matches(row) > self._usual_matches
        )

    def resembles_data(self, row: JudgedRow) -> bool:
        """Tells a row of data, even if it is damaged, which is for the reader to report."""
        return self.matches(row) >= max(self.misfits(row), 1)

    def lacks_values(self, row: JudgedRow) -> bool:
        """Tells a row of data in which every value is missing."""
        return self.is_even(row) and not (row.values | row.words) & self.typed

    def is_spoilt(self, row: JudgedRow) -> bool:
        """Tells a row of data whose only value cannot be read."""
        words = [cell for at, cell in enumerate(row.cells) if at in self.forms and cell]
        has_labels = (row.words | row.values) & self.labels == self.labels
        is_one_word = len(words) == 1 and " " not in words[0] and ":" not in words[0]
        is_even = len(row.cells) == self.width and (row.filled > 1 or self.width == 1)
        return is_even and has_labels and self.misfits(row) == 1 == len(self.forms) and is_one_word

    def is_remark(self, row: JudgedRow) -> bool:
        """Tells a title or a footnote from a label whose values are all missing."""
        text = row.cells[0]
        is_prose = ":" in text or len(text) > max(2 * self._longest_first, 12)
        return row.filled == row.words == 1 and (is_prose or row.follows_gap)

    def end_in(self, rows: Sequence[JudgedRow], last_of_run: int) -> int:
        """Returns the index after the table's last row, given that of the last row of its run."""
        typical = (at for at in range(last_of_run, -1, -1) if self.is_typical(rows[at]))
        stop = next(typical, last_of_run) + 1
        return stop + sum(1 for _ in takewhile(self._continues, rows[stop:]))

    def _continues(self, row: JudgedRow) -> bool:
        if self.lacks_values(row):
            says_missing = row.filled & self.typed or not row.filled
            return bool(says_missing) or not (row.follows_gap or self.is_remark(row))
        return not row.follows_gap and (self.resembles_data(row) or self.is_spoilt(row))
