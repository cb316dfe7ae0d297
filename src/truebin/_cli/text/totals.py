"""Tells the rows that sum a table up, by their labels and by their arithmetic."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import pairwise

from truebin._cli.messages import quoted
from truebin._cli.text.columns import Columns
from truebin._cli.text.runs import JudgedRow
from truebin._cli.text.spelling import amounts_in
from truebin._cli.text.stream import RowError

TOTAL = re.compile(
    r"(?i)\b(?:(?:sub-?|grand )?tota(?:le?s?|ux|al|lt)|sum|summe?|somme|suma|soma|(?:ins)?gesamt\w*"
    r"|zusammen|aggregated?|overall|all|итого|всего|ogółem|razem|celkem|yhteensä|toplam)\b"
    r"|合[计計]|总计|総数"
)
_AVERAGE = re.compile(r"(?i)\b(?:average|avg|mean|mittel(?:wert)?|durchschn\w*|moyenne|promedio)\b")
_OTHER = re.compile(
    r"(?i)^(?:summary|median|min(?:imum)?|max(?:imum)?|count|sd|st(?:andar)?d\W?(?:de?v\w*)?)\W*$"
)
_MOST_ROWS = 12  # In a block of summaries.
_MOST_RATINGS = 20  # Among more rows, a single one called "Average" is no rating.

_Check = Callable[[float, list[float]], bool]  # Takes a number, and the others in its column.


def _is_sum(own: float, parts: list[float], slack: float = 1e-9) -> bool:
    return len(parts) > 1 and own not in parts and math.isclose(own, sum(parts), rel_tol=slack)


def _is_rounded_sum(own: float, parts: list[float]) -> bool:
    """Published totals are rounded apart from their parts."""
    return _is_sum(own, parts, 0.01) or parts == [own]


def _is_mean(own: float, parts: list[float]) -> bool:
    """An average is rounded to a whole number, or else to about three digits."""
    mean, rounding = sum(parts) / len(parts), 1 if own.is_integer() and abs(own) > 20 else 0
    return len({*parts}) > 2 and math.isclose(own, mean, rel_tol=5e-3, abs_tol=rounding)


def _lies_among(own: float, parts: list[float]) -> bool:
    return min(parts) <= own <= max(parts)


def _may_be_sum(own: float, parts: list[float]) -> bool:
    """Judges by some of the rows only."""
    return own >= sum(parts) > 0 and own not in parts


class Totals:
    """The totals are judged against some rows of a table, which are all of them if `is_whole`."""

    def __init__(self, rows: Sequence[JudgedRow], columns: Columns, is_whole: bool) -> None:
        self._rows, self._columns, self._is_whole = rows, columns, is_whole
        self._labels = [_label_of(row) for row in rows]
        self._uses = Counter(self._labels)

    def at_end(self) -> int:
        """Counts the last rows that are summaries."""
        rows, size = self._rows, len(self._rows)
        for at in range(max(size - _MOST_ROWS, 1), size):
            if self._opens_summaries(at):
                return size - at
        self._require_no_doubt(
            -1, f"--rows :{rows[-1].number - 1}", f"--rows :{rows[-1].last_line}"
        )
        return 0

    def at_start(self, header: int) -> bool:
        """Tells whether the first row is a summary, as in the tables of a census."""
        first, *others = self._rows
        if len(others) > 1 and self._is_summary(0, others):
            return True
        flags = (f"--header {header} --rows {first.number + skipped}:" for skipped in (1, 0))
        self._require_no_doubt(0, *flags)
        return False

    def may_have_unnamed_sum(self) -> bool:
        """Tells whether the first or the last row is so large that all rows should be added up."""
        first, *inner, last = self._rows if len(self._rows) > 1 else (*self._rows, *self._rows)
        return any(all(self._checked(row, inner, _may_be_sum) or [False]) for row in (first, last))

    def subtotals(self) -> list[JudgedRow]:
        """Finds the rows that hold the sum of those since the last total, or up to the next."""
        rows, found = self._rows, []
        places = [at for at, label in enumerate(self._labels) if TOTAL.search(label)]
        for (before, at), (_, after) in pairwise(pairwise([-1, *places, len(rows)])):
            parts = rows[before + 1 : at], rows[at + 1 : after]
            if any(any(self._checked(rows[at], one, _is_sum)) for one in parts):
                found.append(rows[at])
        # One sum may be chance, and one at either end is the total of the whole table.
        return found if 1 < len(found) >= len(places) / 2 else []

    def _opens_summaries(self, at: int) -> bool:
        """Tells whether all rows from one on are summaries."""
        row, label, before = self._rows[at], self._labels[at], self._rows[:at]
        rest = range(at, len(self._rows))
        if label and row.follows_gap and self._uses[label] == 1:
            return True
        if all(self._labels[at:]) or len(rest) == 1:
            # A word such as Max is a name too, so it needs a sure summary among those after it.
            sure = rest if _OTHER.match(label) and len(rest) > 2 else [at]
            return any(self._is_summary(one, before) for one in sure)
        # Rows with any labels may follow one whose label and numbers leave no doubt.
        check = _is_mean if _is_just(_AVERAGE, label) else _is_sum
        is_called = self._uses[label] == 1 and (_is_just(_AVERAGE, label) or _is_just(TOTAL, label))
        has_few_after = check is _is_mean or len(rest) <= min(at, 4)
        return is_called and has_few_after and all(self._checked(row, before, check) or [False])

    def _is_summary(self, at: int, others: Sequence[JudgedRow]) -> bool:
        """The less its label says, the more its numbers must show."""
        row, label, columns = self._rows[at], self._labels[at], self._columns
        if label and self._uses[label] > 1:  # A label that recurs is a category.
            return False
        # A summary may lack a label that all the other rows have, or have one in place of a value.
        lacks = (columns.labels | 1) & ~row.filled
        lacks_label = len(others) > 1 and all(other.filled & lacks for other in others)
        stands_out = lacks_label or bool(row.words & columns.typed & 1)
        is_total = _is_just(TOTAL, label) and label.lower() != "all"
        if not (label or stands_out):
            return False
        if stands_out and (is_total or _AVERAGE.search(label)):
            return bool(row.values)
        if _AVERAGE.search(label):
            is_lone = _is_just(_AVERAGE, label) and len(others) > _MOST_RATINGS
            return is_lone or any(self._checked(row, others, _is_mean))
        check = _is_rounded_sum if is_total else _is_sum
        sums = sum(self._checked(row, others, check if self._is_whole else _may_be_sum))
        is_telling = is_total or sums > 1 or len(others) > 2
        return sums > 0 and is_telling and (stands_out or bool(TOTAL.search(label)))

    def _require_no_doubt(self, at: int, leaves_out: str, counts: str) -> None:
        """Refuses a row that has only the label of a summary, or only the numbers of a total."""
        row, label = self._rows[at], self._labels[at]
        others = [one for one in self._rows if one is not row]
        is_called = bool(row.values and others) and self._uses[label] == 1
        if is_called and _is_just(TOTAL, label) and label.lower() != "all":
            cause = f"{quoted(label)} may be a total or data, as it is no sum of the other rows"
        elif (
            is_called
            and at
            and _is_just(_AVERAGE, label)
            and all(self._checked(row, others, _lies_among))
        ):
            cause = f"{quoted(label)} may be an average of the other rows, or data"
        elif self._is_telling_sum(row, others):
            cause = "it may be a total or data, as it is the sum of the other rows"
        else:
            return
        raise RowError(row.number, f"{cause}; {leaves_out} leaves it out, and {counts} counts it")

    def _is_telling_sum(self, row: JudgedRow, others: Sequence[JudgedRow]) -> bool:
        """One small sum, or one of few rows, may well be chance."""
        if not (self._is_whole and self._columns.labels and len(others) > 2):
            return False
        sums = self._checked(row, others, _is_sum)
        is_large = len(others) > 4 and any(self._checked(row, others, lambda own, _: own >= 1000))
        return all(sums) and (len(sums) > 1 or is_large)

    def _checked(self, row: JudgedRow, others: Sequence[JudgedRow], check: _Check) -> list[bool]:
        """Checks each of a row's numbers against those of the other rows in its column."""
        columns = (amounts for amounts in self._amounts if row in amounts)
        pairs = ((x[row], [x[one] for one in others if one in x]) for x in columns)
        return [check(own, parts) for own, parts in pairs if parts]

    @cached_property
    def _amounts(self) -> list[dict[JudgedRow, float]]:
        """The numbers of each column that can be read, by their rows."""
        found = []
        for at, form in self._columns.forms.items():
            own = [row for row in self._rows if row.values >> at & 1]
            with suppress(ValueError):
                if form.kind == "number":
                    amounts = amounts_in([row.cells[at] for row in own], form.unit)
                    found.append(dict(zip(own, amounts, strict=True)))
        return found


def _is_just(word: re.Pattern[str], label: str) -> bool:
    """Tells 'Total:' and 'Total (net)' from 'Total Recall'."""
    return word.fullmatch(re.sub(r"\W*(?:\(.*\))?\W*$|^\W+", "", label)) is not None


def _label_of(row: JudgedRow) -> str:
    """Returns the cell that calls the row a summary, if one does."""
    words = (cell for at, cell in enumerate(row.cells[:4]) if row.words >> at & 1)
    return next(filter(_is_label, words), "")


@lru_cache(2**10)
def _is_label(cell: str) -> bool:
    return len(cell) < 40 and any(word.search(cell) for word in (TOTAL, _AVERAGE, _OTHER))
