"""Tells the rows that sum a table up, by their labels and by their arithmetic."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from truebin._cli.messages import quoted
from truebin._cli.text.columns import Columns
from truebin._cli.text.runs import JudgedRow
from truebin._cli.text.spelling import amounts_in
from truebin._cli.text.stream import RowError

TOTAL = re.compile(
    r"(?i)\b(?:(?:sub-?)?tota(?:le?s?|ux|al|lt)|sum|summe?|somme|suma|soma|(?:ins)?gesamt\w*"
    r"|zusammen|aggregated?|итого|всего|ogółem|razem|celkem|yhteensä|toplam)\b|合[计計]|总计|総数"
)
_AVERAGE = re.compile(r"(?i)\b(?:average|avg|mean|mittel(?:wert)?|durchschnitt|moyenne|promedio)\b")
# These are also names of people and things, so they need other signs.
_OTHER = re.compile(
    r"(?i)(?:all\b.*|overall|summary|median|min(?:imum)?|max(?:imum)?|count|sd"
    r"|st(?:andar)?d\W?(?:de?v\w*)?)\W*$"
)
_MOST_ROWS = 12  # In a block of summaries.

_Check = Callable[[float, list[float]], bool]  # Takes a number, and the others in its column.


def _is_sum(own: float, parts: list[float], slack: float = 0.01) -> bool:
    """Published totals are rounded apart from their parts."""
    is_news = len(parts) == 1 or own not in parts
    return own != 0 and is_news and math.isclose(own, sum(parts), rel_tol=slack)


def _is_exact_sum(own: float, parts: list[float]) -> bool:
    return len(parts) > 1 and _is_sum(own, parts, 1e-9)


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
            is_block = rows[at].follows_gap or all(self._labels[at:])
            if is_block and self._is_summary(at, rows[:at], rows[at].follows_gap, size - at > 1):
                return size - at
        self._require_no_doubt(
            -1, f"--rows :{rows[-1].number - 1}", f"--rows :{rows[-1].last_line}"
        )
        return 0

    def at_start(self, header: int) -> bool:
        """Tells whether the first row is a summary, as in the tables of a census."""
        first, *others = self._rows
        if len(others) > 1 and self._is_summary(0, others, others[0].follows_gap, False):
            return True
        flags = (f"--header {header} --rows {first.number + skipped}:" for skipped in (1, 0))
        self._require_no_doubt(0, *flags)
        return False

    def subtotals(self) -> Iterator[JudgedRow]:
        """Yields the rows that hold the sum of those since the last total, or up to the next."""
        places = [at for at, label in enumerate(self._labels) if TOTAL.search(label)]
        for (before, at), (_, after) in pairwise(pairwise([-1, *places, len(self._rows)])):
            row, parts = self._rows[at], (self._rows[before + 1 : at], self._rows[at + 1 : after])
            is_inner = 0 < at < len(self._rows) - 1 or self._uses[self._labels[at]] > 1
            if is_inner and any(len(x) > 1 and any(self._checked(row, x, _is_sum)) for x in parts):
                yield row

    def _is_summary(
        self, at: int, others: Sequence[JudgedRow], is_set_off: bool, is_in_block: bool
    ) -> bool:
        row, label = self._rows[at], self._labels[at]
        # A summary lacks a label that all the other rows have, or has one in place of a value.
        lacks = (self._columns.labels | 1) & ~row.filled
        stands_out = self._columns.misfits(row) or (lacks and all(x.filled & lacks for x in others))
        if not label:
            return (
                bool(stands_out)
                and self._is_whole
                and any(self._checked(row, others, _is_exact_sum))
            )
        if self._uses[label] > 1:  # A label that recurs is a category.
            return False
        if is_set_off or stands_out:
            return True
        if not self._is_whole:
            exceeds = self._checked(row, others, lambda own, parts: own >= sum(parts) > 0)
            return any(exceeds) or bool(_AVERAGE.search(label)) or (is_in_block and len(label) > 3)
        if _AVERAGE.search(label) or (is_in_block and _OTHER.match(label)):
            is_spread = label.lower().startswith(
                ("s", "c")
            )  # A deviation or a count is any number.
            return is_spread or all(
                self._checked(row, others, lambda x, parts: min(parts) <= x <= max(parts))
            )
        return (len(others) > 1 or bool(TOTAL.search(label))) and any(
            self._checked(row, others, _is_sum)
        )

    def _require_no_doubt(self, at: int, leaves_out: str, counts: str) -> None:
        """Refuses a row with only the label of a total, or with only its numbers."""
        row, label = self._rows[at], self._labels[at]
        others = [one for one in self._rows if one is not row]
        # One small sum, or one of few rows, may well be chance.
        sums = (
            self._checked(row, others, _is_exact_sum) if self._is_whole and len(others) > 2 else []
        )
        is_telling = len(sums) > 1 or any(
            self._checked(row, others, lambda x, parts: x > 999 and len(parts) > 4)
        )
        if (
            others
            and self._uses[label] == 1
            and TOTAL.fullmatch(label.lower().removeprefix("grand ").strip(":"))
        ):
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


def _label_of(row: JudgedRow) -> str:
    """Returns the cell that calls the row a summary, if one does."""
    words = (
        cell for at, cell in enumerate(row.cells[:4]) if row.words >> at & 1 and len(cell) < 40
    )
    return next((x for x in words if TOTAL.search(x) or _AVERAGE.search(x) or _OTHER.match(x)), "")
