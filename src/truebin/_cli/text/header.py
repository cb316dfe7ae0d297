"""Works out which of the first rows holds the names of the columns, if any does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from truebin._cli.text.rows import Row
from truebin._cli.text.spelling import Form, form_of, is_value, kind_of, usual_form
from truebin._cli.text.stream import RowError

JUDGED_CELLS = 100  # Of a row.


class TopRows:
    def __init__(self, rows: list[Row], missing: Sequence[str] = ()) -> None:
        # The body is very likely data: titles come before it, and footnotes after.
        ends = (at for at in reversed(range(len(rows) // 4, len(rows))) if _has_value(rows[at]))
        stop = next(ends, len(rows) - 1) + 1
        self.rows, self.body, self._missing = rows, rows[stop // 2 : stop], missing
        uses = Counter(len(row.cells) for row in self.body for _ in range(1 + 2 * _has_value(row)))
        # Of widths that are as common, the one that some row further up has.
        widths = Counter(len(row.cells) for row in rows)
        self.width = max(uses, key=lambda width: (uses[width], widths[width]), default=1)

    @cached_property
    def numeric(self) -> dict[int, Form]:
        even = [row.cells for row in self.body if len(row.cells) == self.width]
        some = zip(*even[: 2000 // self.width + 3], strict=True)
        forms = (usual_form(cell for cell in one if cell not in self._missing) for one in some)
        return {at: form for at, form in enumerate(forms) if form.kind not in ("missing", "text")}

    def values(self, row: Row) -> list[str]:
        """Returns its cells that suit their columns. Over plain numbers, '5 km' is a name."""
        if row.cells[-2:] == [f"({self.width - back})" for back in (1, 0)]:
            return []  # It numbers the columns.
        detail = Form("time") if row.filled == 2 < self.width else None  # The day of an export.
        pairs = ((c, self.numeric[at]) for at, c in enumerate(row.cells) if at in self.numeric)
        return [cell for cell, form in pairs if is_value(cell) or form_of(cell) in (form, detail)]

    def words(self, row: Row) -> list[str]:
        others = {*self.values(row), *self._missing}
        over_numbers = (cell for at, cell in enumerate(row.cells) if at in self.numeric)
        return [cell for cell in over_numbers if cell not in others and kind_of(cell) == "text"]

    def may_be_data(self, row: Row) -> bool:
        is_full = row.filled > 1 or self.width == 1 or not self.words(row)
        return len(row.cells) == self.width and is_full

    def header(self, asked: Sequence[str]) -> Row | None:
        """Finds the fullest row of words above the first row of data."""
        if not self.numeric:
            full = [r for r in self.rows if len(r.cells) == self.width < 2 * r.filled] or self.rows
            columns = zip(*(row.cells for row in full), strict=False)  # Only labels come again.
            return None if all(top in rest for top, *rest in columns) else full[0]
        best: Row | None = None
        found, seen_data = None, False
        for previous, row in pairwise([Row(0, []), *self.rows]):
            after_gap = row.number > previous.number + 1
            if not self.values(row):
                if seen_data and not after_gap:
                    break
                title = " ".join(best.cells) if best and best.filled == 1 else ""
                rank = row.filled + (after_gap or len(title.split()) > 2)
                if self._may_name(row) and (best is None or rank > best.filled):
                    best, seen_data = row, False
            elif len(row.cells) >= self.width:
                found, seen_data = best, True  # Only now does it stand above data.
                # Details of an export look like data, but start with a word and end in a gap.
                is_named = best and best.filled >= row.filled - (not best.cells[0])
                if is_named or form_of(row.cells[0]).kind != "text":
                    break
        first = next(filter(self.may_be_data, self.rows), None)
        return found or (first if first and self._names_with_numbers(first, asked) else None)

    def _may_name(self, row: Row) -> bool:
        below = next((other for other in self.rows if other.number > row.number), row)
        is_title = row.filled == 1 < self.width and below.number > row.number + 1 and row.cells[0]
        is_full = len(row.cells) >= self.width - 1 and (row.filled > 1 or self.width <= 2)
        words = self.words(row) or len(row.cells) < self.width
        return bool(words and is_full and not is_title)

    def _names_with_numbers(self, row: Row, asked: Sequence[str]) -> bool:
        """Years make names, and so do the positions that pandas writes for want of any."""
        values, words = self.values(row), len(self.words(row))
        below = (self.values(one)[-len(values) :] for one in self.rows[self.rows.index(row) :][1:3])
        if row.cells == ["", *map(str, range(self.width - 1))] and self.width > 1:
            return True
        counts_up = _counts_up(values) and not any(map(_counts_up, below))
        is_sure = words or not row.cells[0] or (len(values) > 2 and values[0] != "0")
        if words >= max(len(values), 1) or (counts_up and is_sure) or {*asked} & {*row.cells}:
            return True
        if words or counts_up:
            advice = f"pass --header {row.number} for names, or --header 0"
            raise RowError(row.number, f"it may hold names or data; {advice}")
        return False


def _has_value(row: Row) -> bool:
    return any(form_of(cell).kind not in ("missing", "text") for cell in row.cells[:JUDGED_CELLS])


def _counts_up(cells: Sequence[str]) -> bool:
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 6 for cell in cells):
        return False
    numbers = list(map(int, cells))
    steps = {b - a for a, b in pairwise(numbers)}
    are_years = min(numbers) >= 1800 and max(numbers) <= 2200 and steps in ({1}, {-1}, {5}, {10})
    return are_years or (numbers[0] == 0 and steps == {1} and len(numbers) > 2)
