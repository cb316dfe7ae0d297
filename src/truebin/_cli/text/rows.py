"""Lines become rows of cells, by Python's csv."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from truebin._cli.text.stream import LONGEST_ROW

ONE_COLUMN = "\x1f"  # As a delimiter: none.


class Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def split(lines: Sequence[str], delimiter: str, first_row: int = 1) -> Iterator[Row]:
    """Empty lines make no row."""
    csv.field_size_limit(LONGEST_ROW)
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip(" ") for line in lines]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    number = first_row
    for cells in reader:
        if cells:
            yield Row(number, cells)
        number = first_row + reader.line_num


def filled_rows(lines: Sequence[str], delimiter: str) -> list[Row]:
    rows = (Row(n, [cell.strip() for cell in cells]) for n, cells in split(lines, delimiter))
    return [row for row in rows if row.filled or '"' in lines[row.number - 1]]


def body_of(rows: Sequence[Row]) -> Sequence[Row]:
    """Rows that are very likely data: titles and headers come before them."""
    return rows[len(rows) // 2 :]


def usual_width(rows: Sequence[Row]) -> int:
    uses = Counter(len(row.cells) for row in body_of(rows))
    # Of widths that are as common, the one that some row further up has.
    return max(uses, key=lambda w: (uses[w], sum(len(row.cells) == w for row in rows)), default=1)
