"""Finds the rows that sum a table up, by their labels and by their arithmetic.

A *summary* is a total, an average or another statistic of the other rows. In this module, the
*label* of a row is its cell with a word such as Total or Mean. Most rows have none.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

from truebin._cli.messages import quoted
from truebin._cli.text.columns import Columns
from truebin._cli.text.runs import FIRST_COLUMN, JudgedRow
from truebin._cli.text.spelling import amounts_in
from truebin._cli.text.stream import RowError

TOTAL = re.compile(
    r"(?i)\b(?:(?:sub-?|grand )?tota(?:le?s?|ux|al|lt)|sum|summe?|somme|suma|soma|(?:ins)?gesamt\w*"
    r"|zusammen|aggregated?|overall|all|итого|всего|ogółem|razem|celkem|yhteensä|toplam)\b"
    r"|合[计計]|总计|総数"
)
LABEL_CELLS = 4  # A label stands among the first so many cells of its row.

_AVERAGE = re.compile(r"(?i)\b(?:average|avg|mean|mittel(?:wert)?|durchschn\w*|moyenne|promedio)\b")
_OTHER_STATISTIC = re.compile(
    r"(?i)^(?:summary|median|min(?:imum)?|max(?:imum)?|count|sd|st(?:andar)?d\W?(?:de?v\w*)?)\W*$"
)
_SENTENCE_LETTERS = 40  # A cell of this length is a sentence, and no label.
_MOST_SUMMARIES = 12  # The rows in a block of summaries at the end of a table.
_MOST_ROWS_FROM_TOTAL = 4  # Of such a block, if it opens with a total and has rows without a label.
_MOST_RATINGS = 20  # Among more rows, a single one called "Average" is no rating such as "Good".

_ROUNDED_SUM_TOLERANCE = 0.01  # Published totals are rounded apart from their parts.
_MEAN_TOLERANCE = 5e-3  # A mean is written with about three digits.
_WHOLE_MEANS_ABOVE = 20  # A larger mean may be rounded to a whole number.

# The last of `1 / 2 / 3` is a sum by chance. These are the limits for taking a sum seriously.
_FEWEST_PARTS = 3
_FEWEST_PARTS_OF_LARGE_SUM = 5
_LARGE_SUM = 1000

_Check = Callable[[float, list[float]], bool]  # Takes a number, and the others in its column.


def _is_sum(amount: float, parts: list[float], tolerance: float = 1e-9) -> bool:
    is_close = math.isclose(amount, sum(parts), rel_tol=tolerance)
    return is_close and len(parts) > 1 and amount not in parts


def _is_rounded_sum(amount: float, parts: list[float]) -> bool:
    return _is_sum(amount, parts, _ROUNDED_SUM_TOLERANCE) or parts == [amount]


def _may_be_sum(amount: float, parts: list[float]) -> bool:
    """Tells whether the amount is large enough for a sum, where only some parts are known."""
    return amount >= sum(parts) > 0 and amount not in parts


def _is_large(amount: float, _parts: list[float]) -> bool:
    return amount >= _LARGE_SUM


def _is_mean(amount: float, parts: list[float]) -> bool:
    mean = sum(parts) / len(parts)
    rounding = 1 if amount.is_integer() and abs(amount) > _WHOLE_MEANS_ABOVE else 0
    is_close = math.isclose(amount, mean, rel_tol=_MEAN_TOLERANCE, abs_tol=rounding)
    return is_close and len({*parts}) > 2


def _lies_among(amount: float, parts: list[float]) -> bool:
    return min(parts) <= amount <= max(parts)


class Totals:
    """Finds the summaries among rows of data. `is_whole` says that these are all of the table."""

    def __init__(self, rows: Sequence[JudgedRow], columns: Columns, is_whole: bool) -> None:
        self._rows, self._columns, self._is_whole = rows, columns, is_whole
        self._labels = [_label_of(row) for row in rows]
        self._label_counts = Counter(self._labels)

    def count_at_end(self) -> int:
        """Counts the last rows that are summaries. Raises a RowError if the last may be one."""
        size = len(self._rows)
        for at in range(max(size - _MOST_SUMMARIES, 1), size):
            if self._opens_summaries(at):
                return size - at
        last = self._rows[-1]
        self._require_no_doubt(-1, f"--rows :{last.number - 1}", f"--rows :{last.last_line}")
        return 0

    def starts_with_summary(self, header_row: int) -> bool:
        """Tells whether the first row is a summary, as in a census. Raises a RowError in doubt."""
        first, *others = self._rows
        if len(others) > 1 and self._is_summary(0, others):
            return True
        flags = f"--header {header_row} --rows"
        self._require_no_doubt(0, f"{flags} {first.number + 1}:", f"{flags} {first.number}:")
        return False

    def may_have_unnamed_sum(self) -> bool:
        """Tells whether the first or the last row is so large that all rows should be added up."""
        ends, inner = (self._rows[0], self._rows[-1]), self._rows[1:-1]
        return any(self._passes_everywhere(row, inner, _may_be_sum) for row in ends)

    def subtotals(self) -> list[JudgedRow]:
        """Finds the rows called totals that sum up those since the last, or up to the next."""
        rows = self._rows
        places = [at for at, label in enumerate(self._labels) if TOTAL.search(label)]
        bounds = [-1, *places, len(rows)]
        found = []
        for before, at, after in zip(bounds, places, bounds[2:], strict=False):
            sections = rows[before + 1 : at], rows[at + 1 : after]
            if any(any(self._checked(rows[at], section, _is_sum)) for section in sections):
                found.append(rows[at])
        # One sum may be chance, and one at either end is the total of the whole table.
        return found if len(found) > 1 and 2 * len(found) >= len(places) else []

    def _opens_summaries(self, at: int) -> bool:
        """Tells whether all rows from the index `at` on are summaries."""
        row, label, before = self._rows[at], self._labels[at], self._rows[:at]
        rest = range(at, len(self._rows))
        is_unique = self._label_counts[label] == 1
        if label and is_unique and row.follows_gap:
            return True
        if all(self._labels[at:]) or len(rest) == 1:
            # Max is also a name. It opens a block such as `Max / Min / Mean` if a row adds up.
            witnesses = rest if _OTHER_STATISTIC.match(label) and len(rest) > 2 else [at]
            return any(self._is_summary(witness, before) for witness in witnesses)
        # Any rows may follow one whose label and numbers leave no doubt: `Total,30 / Tax,6`.
        if is_unique and _is_just(_AVERAGE, label):
            return self._passes_everywhere(row, before, _is_mean)
        if is_unique and _is_just(TOTAL, label) and len(rest) <= min(at, _MOST_ROWS_FROM_TOTAL):
            return self._passes_everywhere(row, before, _is_sum)
        return False

    def _is_summary(self, at: int, others: Sequence[JudgedRow]) -> bool:
        """Tells whether a row sums up the others. The less its label says, the more must add up."""
        row, label = self._rows[at], self._labels[at]
        if label and self._label_counts[label] > 1:  # A label that recurs is a category.
            return False
        stands_out = self._stands_out(row, others)
        if not (label or stands_out):
            return False
        is_total = _is_called_total(label)
        if stands_out and (is_total or _AVERAGE.search(label)):
            return bool(row.value_mask)
        if _AVERAGE.search(label):
            is_no_rating = _is_just(_AVERAGE, label) and len(others) > _MOST_RATINGS
            return is_no_rating or any(self._checked(row, others, _is_mean))

        check: _Check = _may_be_sum
        if self._is_whole:
            check = _is_rounded_sum if is_total else _is_sum
        sums = sum(self._checked(row, others, check))
        is_beyond_chance = is_total or sums > 1 or len(others) >= _FEWEST_PARTS
        return sums > 0 and is_beyond_chance and (stands_out or bool(TOTAL.search(label)))

    def _stands_out(self, row: JudgedRow, others: Sequence[JudgedRow]) -> bool:
        """Tells whether a row differs from the others in the cells that identify a row.

        It may leave blank a cell that they all fill (`,35` under rows like `Oslo,10`), or have a
        word where they begin with a value (`Total,35` under rows like `2019,10`).
        """
        blank_mask = (self._columns.label_mask | FIRST_COLUMN) & ~row.filled_mask
        has_blank = len(others) > 1 and all(other.filled_mask & blank_mask for other in others)
        return has_blank or bool(row.word_mask & self._columns.value_mask & FIRST_COLUMN)

    def _require_no_doubt(self, at: int, flags_to_skip: str, flags_to_count: str) -> None:
        """Refuses a row that has only the label of a summary, or only the numbers of a total.

        `at` is 0 for the first row, or -1 for the last.
        """
        row, label = self._rows[at], self._labels[at]
        others = [other for other in self._rows if other is not row]
        label_tells = bool(row.value_mask and others) and self._label_counts[label] == 1
        is_last_average = at == -1 and _is_just(_AVERAGE, label)
        if label_tells and _is_called_total(label):
            cause = f"{quoted(label)} may be a total or data, as it is no sum of the other rows"
        elif label_tells and is_last_average and all(self._checked(row, others, _lies_among)):
            cause = f"{quoted(label)} may be an average of the other rows, or data"
        elif self._is_sum_beyond_chance(row, others):
            cause = "it may be a total or data, as it is the sum of the other rows"
        else:
            return
        advice = f"{flags_to_skip} leaves it out, and {flags_to_count} counts it"
        raise RowError(row.number, f"{cause}; {advice}")

    def _is_sum_beyond_chance(self, row: JudgedRow, others: Sequence[JudgedRow]) -> bool:
        """Tells whether each number of a row is a sum, and there are several or a large one."""
        if not (self._is_whole and self._columns.label_mask and len(others) >= _FEWEST_PARTS):
            return False
        sums = self._checked(row, others, _is_sum)
        has_many_parts = len(others) >= _FEWEST_PARTS_OF_LARGE_SUM
        is_large = has_many_parts and any(self._checked(row, others, _is_large))
        return all(sums) and (len(sums) > 1 or is_large)

    def _passes_everywhere(
        self, row: JudgedRow, others: Sequence[JudgedRow], check: _Check
    ) -> bool:
        """Tells whether the row has numbers to check, and all of them pass."""
        results = self._checked(row, others, check)
        return bool(results) and all(results)

    def _checked(self, row: JudgedRow, others: Sequence[JudgedRow], check: _Check) -> list[bool]:
        """Checks each of a row's numbers against those of the other rows in its column."""
        results = []
        for amounts in self._amounts:
            if row in amounts and (parts := [amounts[x] for x in others if x in amounts]):
                results.append(check(amounts[row], parts))
        return results

    @cached_property
    def _amounts(self) -> list[dict[JudgedRow, float]]:
        """For each column of numbers that can be read, the number in each row."""
        found = []
        for at, form in self._columns.forms.items():
            if form.kind == "number":
                rows = [row for row in self._rows if row.value_mask >> at & 1]
                with suppress(ValueError):
                    amounts = amounts_in([row.cells[at] for row in rows], form.unit)
                    found.append(dict(zip(rows, amounts, strict=True)))
        return found


def _is_called_total(label: str) -> bool:
    """Tells whether the label alone suggests a total. "All" is as often a category."""
    return _is_just(TOTAL, label) and label.lower() != "all"


def _is_just(word: re.Pattern[str], label: str) -> bool:
    """Tells whether a label is only this word: `Total:` or `Total (net)`, not `Total Recall`."""
    return word.fullmatch(re.sub(r"\W*(?:\(.*\))?\W*$|^\W+", "", label)) is not None


def _label_of(row: JudgedRow) -> str:
    """Returns the cell that calls the row a summary, or an empty string."""
    words = (cell for at, cell in enumerate(row.cells[:LABEL_CELLS]) if row.word_mask >> at & 1)
    return next(filter(_is_label, words), "")


@lru_cache(2**10)
def _is_label(cell: str) -> bool:
    words = TOTAL, _AVERAGE, _OTHER_STATISTIC
    return len(cell) < _SENTENCE_LETTERS and any(word.search(cell) for word in words)
