"""Knows what the columns of a table hold, and so tells its data from what stands around it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from truebin._cli.text.runs import JudgedRow, Run
from truebin._cli.text.spelling import Form, is_value, usual_form

_JUDGED_ROWS = 60  # For the forms of the columns.
_LEAST_VALUES = 0.6  # The share of its cells from which a column is one of values.


class Columns:
    """The columns have a width, and the form of each that holds values. The others hold labels."""

    def __init__(self, run: Run, rows: Sequence[JudgedRow], may_hold_values: bool = True) -> None:
        """Takes a run, and all rows from its first to its last. The first may hold names."""
        self.least_width, self.width = min(run.least_width, run.width), run.width
        even = [row for row in rows if row.suits(self.least_width, self.width)]
        even = [row for row in even if row.values or (row.words & run.values).bit_count() < 2]
        some = even[len(even) > 2 :: len(even) // _JUDGED_ROWS + 1] or run.rows
        cells = zip(*(row.forms for row in some), strict=False) if may_hold_values else ()
        forms = enumerate(usual_form(own, _LEAST_VALUES) for own in cells)
        self.forms = {at: form for at, form in forms if form.kind not in ("missing", "text")}
        self.typed, self.filled = sum(1 << at for at in self.forms), run.filled
        self.labels = run.filled & ~self.typed & (1 << self.width) - 1
        self._known = {
            pair for row in some for pair in enumerate(row.cells) if self.labels >> pair[0] & 1
        }
        self._usual_matches = sorted(map(self.matches, some))[len(some) // 2] if self.forms else -1
        self._usual_cells = sorted(row.filled.bit_count() for row in some)[len(some) // 2]
        self._first_cells = [row.cells[0] for row in some]

    def matches(self, row: JudgedRow) -> int:
        """Counts its cells that suit their columns. Over plain numbers, '5 km' is a name."""
        if row.cells[-2:] == [f"({self.width - back})" for back in (1, 0)]:
            return 0  # It numbers the columns.
        found = 0
        for at, usual in self.forms.items():
            if row.values >> at & 1:
                is_plain = row.forms[at] == Form(usual.kind) and is_value(row.cells[at])
                found += row.forms[at] == usual or is_plain
        return found

    def misfits(self, row: JudgedRow) -> int:
        return ((row.values | row.words) & self.typed).bit_count() - self.matches(row)

    def is_even(self, row: JudgedRow) -> bool:
        """After the last value and one more cell, further words cannot have moved anything."""
        may_run_on = max(self.forms, default=-2) >= self.width - 2
        is_longer = row.filled.bit_length() > self.width
        return row.suits(self.least_width, self.width) and (may_run_on or not is_longer)

    def is_typical(self, row: JudgedRow) -> bool:
        is_full = 2 * self.matches(row) > self._usual_matches
        return is_full and self.is_even(row) and not (self.misfits(row) or self._is_remark(row))

    def resembles_data(self, row: JudgedRow) -> bool:
        """Tells a row of data, even if it is damaged, which is for the reader to report."""
        return self.matches(row) >= max(self.misfits(row), 1) or (
            self.is_even(row) and self.has_known_label(row)
        )

    def has_known_label(self, row: JudgedRow) -> bool:
        return any(
            cell and (at, cell) in self._known
            for at, cell in enumerate(row.cells)
            if row.words >> at & 1
        )

    def lacks_values(self, row: JudgedRow) -> bool:
        """Tells a row of data in which every value is missing."""
        return self.is_even(row) and not (row.values | row.words) & self.typed

    def is_spoilt(self, row: JudgedRow) -> bool:
        """Tells a row of data with its labels, but with a word in place of its only value."""
        labels = ((row.words | row.values) & self.labels).bit_count()
        has_labels = labels > 0 and 2 * labels >= self.labels.bit_count()
        return self.is_even(row) and self.misfits(row) == 1 and has_labels

    def end_in(self, rows: Sequence[JudgedRow], last_of_run: int) -> int:
        """Returns the index after the table's last row, given that of the last row of its run."""
        typical = (at for at in range(last_of_run, -1, -1) if self.is_typical(rows[at]))
        stop = next(typical, last_of_run) + 1
        stop += sum(1 for _ in takewhile(self._continues, rows[stop:]))
        while stop > 1 and self._is_remark(rows[stop - 1]):
            stop -= 1
        return stop

    def _continues(self, row: JudgedRow) -> bool:
        """Only a gap, or a row of another kind, ends a table. A mere bad cell does not."""
        if row.follows_gap:
            return self.lacks_values(row) and bool(row.filled & self.typed or not row.filled)
        if self.lacks_values(row) or self.resembles_data(row):
            return True
        # A footnote fills fewer cells than data does, and has several words in place of a value.
        is_full = self.width > 2 and row.filled.bit_count() >= self._usual_cells
        is_terse = not any({" ", ":"} & {*x} for at, x in enumerate(row.cells) if at in self.forms)
        is_labelled = self.is_spoilt(row) or self.width == len(row.cells) == 1
        return (is_labelled and is_terse) or (is_full and self.is_even(row) and self.labels > 0)

    def _is_remark(self, row: JudgedRow) -> bool:
        """Tells a title or a footnote from a label whose other cells are all empty."""
        if self.width == 1 or not row.filled == row.words == 1:
            return False
        others = [cell for cell in self._first_cells if cell != row.cells[0]]
        has_colon = ":" in row.cells[0] and ":" not in "".join(others)
        is_long = len(row.cells[0]) > 2 * max(6, *map(len, others), 0)
        return row.follows_gap or has_colon or is_long
