"""Learns what the columns of a table hold, and so tells its rows of data from those around it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from truebin._cli.text.runs import JudgedRow, Run
from truebin._cli.text.spelling import Form, is_value, usual_form

_SAMPLED_ROWS = 60  # At most so many rows, evenly spread, tell the forms of the columns.
_LEAST_VALUE_SHARE = 0.6  # A column holds values if this share of its present cells are values.
_SHORT_LABEL = 6  # In letters. Text over twice as long as this and as each label is a remark.


class Columns:
    """The columns of a candidate table. Each holds values of one form, or labels, or nothing.

    `forms` gives the form of each column of values by its position, and `value_mask` has the same
    positions as bits. `label_mask` has the other columns in which some row has a cell.
    """

    def __init__(self, run: Run, rows: Sequence[JudgedRow], may_hold_values: bool = True) -> None:
        """`rows` are all from the first row of the run to its last, also those of other shapes."""
        self.least_width = min(run.least_width, run.width)
        self.width = run.width
        sample = self._sample(run, rows)
        self.forms = _value_forms(sample) if may_hold_values else {}
        self.value_mask = sum(1 << at for at in self.forms)
        self.filled_mask = run.filled_mask
        self.label_mask = run.filled_mask & ~self.value_mask & ((1 << self.width) - 1)

        self._sampled = {*sample}
        self._label_counts = Counter(label for row in sample for label in self._labels_in(row))
        self._usual_matches = _median(map(self.matches, sample)) if self.forms else -1
        self._usual_cells = _median(row.filled_mask.bit_count() for row in sample)
        self._first_cells = [row.cells[0] for row in sample]

    def _sample(self, run: Run, rows: Sequence[JudgedRow]) -> list[JudgedRow]:
        def repeats_names(row: JudgedRow) -> bool:
            return not row.value_mask and (row.word_mask & run.value_mask).bit_count() > 1

        usable = [
            row
            for row in rows
            if row.suits(self.least_width, self.width) and not repeats_names(row)
        ]
        start = 1 if len(usable) > 2 else 0  # The first row may hold names, such as years.
        return usable[start :: len(usable) // _SAMPLED_ROWS + 1] or run.rows

    def matches(self, row: JudgedRow) -> int:
        """Counts the row's values that have the form of their column.

        A plain number matches in a column with a unit, but `5 km` over plain numbers does not.
        """
        if row.cells[-2:] == [f"({self.width - 1})", f"({self.width})"]:
            return 0  # `(1),(2),(3)` numbers the columns, and holds no negative amounts.
        found = 0
        for at, usual in self.forms.items():
            if row.value_mask >> at & 1:
                is_plain = row.forms[at] == Form(usual.kind) and is_value(row.cells[at])
                found += row.forms[at] == usual or is_plain
        return found

    def misfits(self, row: JudgedRow) -> int:
        """Counts the row's words, and its values of a wrong form, in the columns of values."""
        return self._present_mask(row).bit_count() - self.matches(row)

    def fits_width(self, row: JudgedRow) -> bool:
        """Tells whether the row has as many cells as the table has columns.

        Between blanks, more words may follow if at most one column lies after the last value, as
        in `1 2 sensor was reset`. They cannot have moved a value into another column.
        """
        may_run_on = max(self.forms, default=-2) >= self.width - 2
        is_longer = row.filled_mask.bit_length() > self.width
        return row.suits(self.least_width, self.width) and (may_run_on or not is_longer)

    def is_typical(self, row: JudgedRow) -> bool:
        """Tells whether the row is surely data: flawless, with over half of the usual values."""
        is_full = 2 * self.matches(row) > self._usual_matches
        return is_full and self.fits_width(row) and not (self.misfits(row) or self._is_remark(row))

    def resembles_data(self, row: JudgedRow) -> bool:
        """Tells whether the row is data, even if it is damaged. The reader reports any damage."""
        misfits = self.misfits(row)
        # A label that other rows have too makes up for one misfit: `Oslo,oops / Oslo,12`.
        is_known = misfits < 2 and self.fits_width(row) and self._has_known_label(row)
        return is_known or self.matches(row) >= max(misfits, 1)

    def lacks_values(self, row: JudgedRow) -> bool:
        """Tells whether the row could be data in which every value is missing: `Oslo,,NA`."""
        return self.fits_width(row) and not self._present_mask(row)

    def is_spoilt(self, row: JudgedRow) -> bool:
        """Tells whether the row has its labels, but one misfit among its values: `Oslo,oops`."""
        labels = ((row.word_mask | row.value_mask) & self.label_mask).bit_count()
        has_labels = labels > 0 and 2 * labels >= self.label_mask.bit_count()
        # A date in a column of numbers is a detail of the file: `Published,2024-01-31`.
        has_stray_date = any(
            row.forms[at].kind == "time" and usual.kind != "time"
            for at, usual in self.forms.items()
            if row.value_mask >> at & 1
        )
        return self.fits_width(row) and self.misfits(row) == 1 and has_labels and not has_stray_date

    def end_in(self, rows: Sequence[JudgedRow], last_of_run: int) -> int:
        """Returns the index after the table's last row, given that of the last row of its run."""
        typical = (at for at in range(last_of_run, -1, -1) if self.is_typical(rows[at]))
        stop = next(typical, last_of_run) + 1
        while stop < len(rows) and self._continues(rows[stop]):
            stop += 1
        while stop > 1 and self._is_remark(rows[stop - 1]):
            stop -= 1
        return stop

    def _continues(self, row: JudgedRow) -> bool:
        """Tells whether a row after the last typical one still belongs to the table.

        Only a gap, or a row of another kind, ends a table. A mere bad cell does not.
        """
        if row.follows_gap:  # Then only a row of missing values is data: `Oslo,NA`, or `""`.
            spells_missing = bool(row.filled_mask & self.value_mask) or not row.filled_mask
            return self.lacks_values(row) and spells_missing
        if self.lacks_values(row) or self.resembles_data(row):
            return True
        # A footnote fills fewer cells than data does, and has several words in place of a value:
        # `Oslo,oops` is data, and `Source,Statistics Norway` is not.
        is_full = self.width > 2 and row.filled_mask.bit_count() >= self._usual_cells
        is_terse = not any(" " in cell or ":" in cell for cell in row.cells_at(self.value_mask))
        may_be_spoilt = self.is_spoilt(row) or self.width == len(row.cells) == 1
        if may_be_spoilt and is_terse:
            return True
        return is_full and self.fits_width(row) and self.label_mask != 0

    def _is_remark(self, row: JudgedRow) -> bool:
        """Tells a title or a footnote (`Source: a census,,`) from a label alone (`Oslo,,`)."""
        if self.width == 1 or not row.is_lone_word():
            return False
        text = row.cells[0]
        labels = [cell for cell in self._first_cells if cell != text]
        has_colon = ":" in text and ":" not in "".join(labels)
        is_long = len(text) > 2 * max([_SHORT_LABEL, *map(len, labels)])
        return row.follows_gap or has_colon or is_long

    def _present_mask(self, row: JudgedRow) -> int:
        """Returns the columns of values in which the row's cell is not missing."""
        return (row.value_mask | row.word_mask) & self.value_mask

    def _has_known_label(self, row: JudgedRow) -> bool:
        """Tells whether another row of the sample has one of this row's labels."""
        own_count = 1 if row in self._sampled else 0
        return any(self._label_counts[label] > own_count for label in self._labels_in(row))

    def _labels_in(self, row: JudgedRow) -> list[tuple[int, str]]:
        """Returns the row's words in the columns of labels, each with its position."""
        mask = row.word_mask & self.label_mask
        return [(at, cell) for at, cell in enumerate(row.cells) if mask >> at & 1]


def _value_forms(rows: Sequence[JudgedRow]) -> dict[int, Form]:
    """Returns the form of each column that holds values, by its position."""
    by_column = zip(*(row.forms for row in rows), strict=False)
    forms = (usual_form(column, _LEAST_VALUE_SHARE) for column in by_column)
    return {at: form for at, form in enumerate(forms) if form.kind not in ("missing", "text")}


def _median(counts: Iterable[int]) -> int:
    ordered = sorted(counts)
    return ordered[len(ordered) // 2]
