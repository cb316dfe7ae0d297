"""Works out which of the first rows holds the names of the columns, if any does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from truebin._cli.text.rows import Row, body_of, filled_rows, usual_width
from truebin._cli.text.spelling import is_value, kind_of
from truebin._cli.text.stream import RowError


class Table:
    def __init__(self, rows: list[Row]) -> None:
        self.rows, self.width = rows, usual_width(rows)
        body = [row.cells for row in body_of(rows) if len(row.cells) == self.width]
        self.numeric = []
        for position in range(self.width):
            kinds = Counter(kind_of(cells[position]) for cells in body[: 2000 // self.width + 3])
            if (
                kinds.total() - kinds["missing"] >= 2 * kinds["text"]
                and kinds.total() > kinds["missing"]
            ):
                self.numeric.append(position)

    def over_numbers(self, row: Row) -> list[str]:
        return [row.cells[position] for position in self.numeric if position < len(row.cells)]

    def may_be_data(self, row: Row) -> bool:
        return len(row.cells) == self.width and (
            row.filled > 1 or self.width == 1 or not self._words(row)
        )

    def header(self) -> Row | None:
        """The fullest row of words above the first row of data."""
        if not self.numeric:
            return max(self.rows, key=lambda row: (len(row.cells) == self.width, row.filled))
        best, seen_data = None, False
        for previous, row in pairwise([Row(0, []), *self.rows]):
            after_gap = row.number > previous.number + 1
            if not any(map(is_value, self.over_numbers(row))):
                if seen_data and not after_gap:
                    break
                if self._may_name(row) and (best is None or _outranks(row, best, after_gap)):
                    best, seen_data = row, False
            elif len(row.cells) >= self.width:
                # Details of an export look like data, but start with a word and end in a gap.
                if kind_of(row.cells[0]) != "text" or (best and best.filled >= row.filled):
                    break
                seen_data = True
        first = next(filter(self.may_be_data, self.rows), None)
        return best or (first if first and self._names_with_numbers(first) else None)

    def _words(self, row: Row) -> int:
        return sum(kind_of(cell) == "text" for cell in self.over_numbers(row))

    def _may_name(self, row: Row) -> bool:
        below = next((other for other in self.rows if other.number > row.number), row)
        is_title = row.filled == 1 < self.width and below.number > row.number + 1 and row.cells[0]
        is_full = len(row.cells) >= self.width - 1 and (row.filled > 1 or self.width <= 2)
        words = self._words(row) or len(row.cells) < self.width
        return bool(words and is_full and not is_title)

    def _names_with_numbers(self, row: Row) -> bool:
        """Years make names, and so do the positions that pandas writes for want of any."""
        values = [cell for cell in self.over_numbers(row) if is_value(cell)]
        below = [other for other in self.rows if other.number > row.number]
        if row.cells == ["", *map(str, range(self.width - 1))] and self.width > 1:
            return True
        counts_up = _counts_up(values) and not any(
            _counts_up(self.over_numbers(other)[-len(values) :]) for other in below[:2]
        )
        words = self._words(row)
        if words >= max(len(values), 1) or (counts_up and (words or not row.cells[0])):
            return True
        if words or counts_up:
            raise RowError(
                row.number,
                f"it may hold names or data; pass --header {row.number} for names, or --header 0",
            )
        return False


def _outranks(row: Row, earlier: Row, after_gap: bool) -> bool:
    is_sentence = earlier.filled == 1 and len(" ".join(earlier.cells).split()) > 2
    return row.filled > earlier.filled or (
        row.filled == earlier.filled and (after_gap or is_sentence)
    )


def _counts_up(cells: Sequence[str]) -> bool:
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 6 for cell in cells):
        return False
    numbers = list(map(int, cells))
    steps = {b - a for a, b in pairwise(numbers)}
    are_years = min(numbers) >= 1800 and max(numbers) <= 2200 and steps in ({1}, {-1}, {5}, {10})
    return are_years or (numbers[0] == 0 and steps == {1} and len(numbers) > 2)


def commented_header(table: Table, comments: dict[int, str], delimiter: str) -> Row | None:
    """As `np.savetxt` writes it."""
    number = table.rows[0].number - 1
    if "#" not in comments.get(number, ""):
        return None
    rows = filled_rows([comments[number].lstrip("# ")], " " if table.width == 1 else delimiter)
    return Row(number, rows[0].cells) if rows and len(rows[0].cells) == table.width else None
