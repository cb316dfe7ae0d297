"""Tells the rows that sum a table up, by their labels and by their arithmetic."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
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
_AVERAGE = re.compile(r"(?i)\b(?:average|avg|mean|mittel(?:wert)?|durchschnitt|moyenne|promedio)\b")
_OTHER = re.compile(
    r"(?i)^(?:summary|median|min(?:imum)?|max(?:imum)?|count|sd|st(?:andar)?d\W?(?:de?v\w*)?)\W*$"
)
_MOST_ROWS = 12  # In a block of summaries.

_Check = Callable[[float, list[float]], bool]  # Takes a number, and the others in its column.


def _is_sum(own: float, parts: list[float], slack: float = 1e-9) -> bool:
    return len(parts) > 1 and own not in parts and math.isclose(own, sum(parts), rel_tol=slack)


def _is_rounded_sum(own: float, parts: list[float]) -> bool:
    """Published totals are rounded apart from their parts."""
    return _is_sum(own, parts, 0.01) or parts == [own]


def _is_mean(own: float, parts: list[float]) -> bool:
    return len({*parts}) > 2 and math.isclose(own, sum(parts) / len(parts), rel_tol=1e-3)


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
            # Words such as Max are names too, so they count only with a sure summary, or after a gap.
            block = range(at, size) if all(self._labels[at:]) else range(at, size)[: at == size - 1]
            is_set_off = (
                rows[at].follows_gap and self._labels[at] and self._uses[self._labels[at]] == 1
            )
            is_opened = _OTHER.match(self._labels[at]) and size - at > 2
            if is_set_off or any(
                self._is_summary(one, rows[:at]) for one in block[: None if is_opened else 1]
            ):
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

    def _is_summary(self, at: int, others: Sequence[JudgedRow]) -> bool:
        """The less its label says, the more its numbers must show."""
        row, label, columns = self._rows[at], self._labels[at], self._columns
        if label and self._uses[label] > 1:  # A label that recurs is a category.
            return False
        # A summary may lack a label that all the other rows have, or have one in place of a value.
        lacks = (columns.labels | 1) & ~row.filled
        stands_out = lacks and all(other.filled & lacks for other in others)
        stands_out = bool(stands_out and len(others) > 1) or bool(row.words & columns.typed & 1)
        is_total, is_average = (_is_just(word, label) for word in (TOTAL, _AVERAGE))
        if (is_total or is_average) and stands_out:
            return bool(row.values)
        if is_average:
            return all(found := self._checked(row, others, _lies_among)) and bool(found)
        if _AVERAGE.search(label):
            return stands_out or any(self._checked(row, others, _is_mean))
        check = _is_rounded_sum if is_total else _is_sum
        sums = self._checked(row, others, check if self._is_whole else _may_be_sum)
        return any(sums) and (stands_out or bool(TOTAL.search(label)))

    def _require_no_doubt(self, at: int, leaves_out: str, counts: str) -> None:
        """Refuses a row with only the label of a total, or with only its numbers."""
        row, label = self._rows[at], self._labels[at]
        others = [one for one in self._rows if one is not row]
        # One small sum, or one of few rows, may well be chance.
        sums = self._checked(row, others, _is_sum) if self._is_whole and len(others) > 2 else []
        is_telling = len(sums) > 1 or any(
            self._checked(row, others, lambda x, parts: x > 999 and len(parts) > 4)
        )
        is_called_total = _is_just(TOTAL, label) and label.lower() != "all" and row.values
        if is_called_total and others and self._uses[label] == 1:
            cause = f"{quoted(label)} may be a total or data, as it is no sum of the other rows"
        elif self._columns.labels and sums and all(sums) and is_telling:
            cause = "it may be a total or data, as it is the sum of the other rows"
        else:
            return
        raise RowError(row.number, f"{cause}; {leaves_out} leaves it out, and {counts} counts it")

    def _checked(self, row: JudgedRow, others: Sequence[JudgedRow], check: _Check) -> list[bool]:
        """Checks each of a row's numbers against those of the other rows in its column."""
        found = []
        for at, form in self._columns.forms.items():
            if form.kind == "number" and row.values >> at & 1:
                cells = [one.cells[at] for one in (row, *others) if one.values >> at & 1]
                with suppress(ValueError):
                    own, *parts = amounts_in(cells, form.unit)
                    found += [check(own, parts)] if parts else []
        return found


def _is_just(word: re.Pattern[str], label: str) -> bool:
    """Tells 'Total:' and 'Total (net)' from 'Total Recall'."""
    return word.fullmatch(re.sub(r"\W*(?:\(.*\))?\W*$|^\W+", "", label)) is not None


def _label_of(row: JudgedRow) -> str:
    """Returns the cell that calls the row a summary, if one does."""
    words = (
        cell for at, cell in enumerate(row.cells[:4]) if row.words >> at & 1 and len(cell) < 40
    )
    return next((x for x in words if TOTAL.search(x) or _AVERAGE.search(x) or _OTHER.match(x)), "")
