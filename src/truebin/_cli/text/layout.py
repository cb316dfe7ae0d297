"""Works out from its first lines how a table is laid out: delimiter, header and first row."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from truebin._cli.options import TextOptions
from truebin._cli.source import Source
from truebin._cli.text.spelling import is_value, kind_of
from truebin._cli.text.stream import LONGEST_ROW, RowError

SAMPLE_LINES = 200
ONE_COLUMN = "\x1f"  # As a delimiter: none.

_DELIMITERS = "\t;,|"
_JUDGED_CELLS = 100  # Of a row.
_COMMENT = re.compile(r"\s*(#+(?:\s|$)|```)")
_UNIT = re.compile(
    r"[\[(].*[\])]|[^\w\s]{1,2}|°\w|[kcmµun]?(?:m|g|s|l|Hz|Pa|W|V|A|J|N)(?:[/²³^][\w/²³]*)?"
    r"|min|sec|h|K|deg|ft|lb|mph|ppm|USD|EUR|GBP"
)


class Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


class Layout(NamedTuple):
    delimiter: str  # A space stands for any run of spaces and tabs.
    names: list[str]  # Empty for a column without a name.
    first_row: int
    header_row: int = 0
    is_loose: bool = False  # Just numbers, however many on a line.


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


def detect(lines: list[str], options: TextOptions, source: Source) -> Layout:
    delimiter = options.delimiter
    if hint := re.fullmatch(r'"?sep=([\t -~])"?', lines[0].strip(" "), re.IGNORECASE):  # For Excel.
        delimiter, lines = delimiter or hint[1], ["", *lines[1:]]
    comments = {row: line for row, line in enumerate(lines, 1) if _COMMENT.match(line)}
    bare = [
        "" if row in comments or row < (options.header or 0) else line
        for row, line in enumerate(lines, 1)
    ]
    if options.header in comments:
        bare[options.header - 1] = comments[options.header].lstrip("# ")
    delimiter = delimiter or _delimiter(bare, options)
    rows = _rows(bare, delimiter)
    if not rows or (options.header and rows[0].number != options.header):
        raise source.error(f"row {options.header} is empty" if options.header else "it is empty")
    if not options.header and _is_loose(rows, delimiter):
        return Layout(delimiter, ["values"], rows[0].number, is_loose=True)

    table = _Table(rows)
    if options.header is None:
        header = table.header() or _commented_header(table, comments, delimiter)
    else:
        header = rows[0] if options.header else None
    if header is None:
        first = next(filter(table.may_be_data, rows), rows[0])
        layout = Layout(
            delimiter, [""] * table.width if table.width > 1 else ["values"], first.number
        )
    else:
        layout = _under(header, table, delimiter, source)
    top = layout.header_row or layout.first_row
    if any(is_value(cell) for row in rows if row.number < top for cell in row.cells):
        source.note(f"the numbers above row {top} are left out; --header sets the row of names")
    return layout


def _rows(lines: Sequence[str], delimiter: str) -> list[Row]:
    rows = (Row(n, [cell.strip() for cell in cells]) for n, cells in split(lines, delimiter))
    return [row for row in rows if row.filled or '"' in lines[row.number - 1]]


def _body(rows: Sequence[Row]) -> Sequence[Row]:
    """Rows that are very likely data: titles and headers come before them."""
    return rows[len(rows) // 2 :]


def _width(rows: Sequence[Row]) -> int:
    uses = Counter(len(row.cells) for row in _body(rows))
    # Of widths that are as common, the one that some row further up has.
    return max(uses, key=lambda w: (uses[w], sum(len(row.cells) == w for row in rows)), default=1)


def _delimiter(lines: Sequence[str], options: TextOptions) -> str:
    """The one that uncovers the most numbers, in rows of the most even length."""
    lines = [line[: 2**16] for line in lines]
    scores: dict[str, tuple[int, int]] = {}
    for delimiter in f"{_DELIMITERS} ":
        rows = _rows(lines, delimiter)
        width = _width(rows)
        cells = [cell for row in _body(rows) for cell in row.cells[:_JUDGED_CELLS]]
        is_all_values = "text" not in map(kind_of, cells)
        is_split = width > 1 or (is_all_values and any(len(row.cells) > 1 for row in _body(rows)))
        if is_split and (
            delimiter != " " or is_all_values or not any(n for n, _ in scores.values())
        ):
            letters = sum(len(c) for row in rows for c in row.cells[:_JUDGED_CELLS] if is_value(c))
            scores[delimiter] = letters, sum(len(row.cells) == width for row in rows)
    best = max(scores, key=scores.__getitem__, default=ONE_COLUMN)
    return ONE_COLUMN if best in ", " and _is_one_column(lines, best, options) else best


def _is_one_column(lines: Sequence[str], delimiter: str, options: TextOptions) -> bool:
    """Commas and spaces also occur within numbers and times."""
    rows = _rows(lines, delimiter)
    whole = {row.number: kind_of(lines[row.number - 1]) for row in rows}
    values = [row for row in rows if whole[row.number] in ("number", "time")]
    others = [row for row in rows if whole[row.number] == "text"]
    if len(rows) == 1 or len(values) < len(others):
        return False
    if any("text" not in map(kind_of, row.cells) for row in others):
        return False
    if not values:
        return True
    above = [row for row in others if row.number < values[0].number]
    if above and delimiter == ",":
        return len(above[-1].cells) == 1
    if whole[values[0].number] == "time":
        return delimiter == " "
    is_even = len({len(row.cells) for row in values}) == 1
    if above:
        return not is_even or len(above[-1].cells) != len(values[0].cells)
    if delimiter == "," and (options.decimal == "," or not is_even):
        return True
    if delimiter == " " and is_even:
        return False
    row = max(values, key=lambda row: len(row.cells) > 1)
    apart = "," if delimiter == "," else "space"
    together = "--decimal ," if delimiter == "," else "--delimiter tab"
    raise RowError(
        row.number,
        f"'{lines[row.number - 1].strip()}' may be one number or several; "
        f"pass {together} for one, or --delimiter {apart} for several",
    )


def _is_loose(rows: Sequence[Row], delimiter: str) -> bool:
    if len(rows) > 1 and (delimiter != " " or len({len(row.cells) for row in rows}) == 1):
        return False
    kinds = Counter(kind_of(cell) for row in rows for cell in row.cells[:_JUDGED_CELLS])
    starts_with_number = kind_of(rows[0].cells[0]) in ("number", "missing")
    is_split = any(len(row.cells) > 1 for row in rows)
    return (
        is_split
        and starts_with_number
        and not kinds["time"]
        and kinds["number"] > 2 * kinds["text"]
    )


class _Table:
    def __init__(self, rows: list[Row]) -> None:
        self.rows, self.width = rows, _width(rows)
        body = [row.cells for row in _body(rows) if len(row.cells) == self.width]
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


def _commented_header(table: _Table, comments: dict[int, str], delimiter: str) -> Row | None:
    """As `np.savetxt` writes it."""
    number = table.rows[0].number - 1
    if "#" not in comments.get(number, ""):
        return None
    rows = _rows([comments[number].lstrip("# ")], " " if table.width == 1 else delimiter)
    return Row(number, rows[0].cells) if rows and len(rows[0].cells) == table.width else None


def _under(header: Row, table: _Table, delimiter: str, source: Source) -> Layout:
    names = list(header.cells)
    while len(names) > table.width and not names[-1]:
        names.pop()
    below = [row for row in table.rows if row.number > header.number]
    if not any(any(row.cells[len(names) :]) for row in below):
        names += [""] * (table.width - len(names))  # Each row ends in a delimiter.
    first_row = header.number + 1 + sum(cell.count("\n") for cell in names)
    words = [c for row in below[:1] for c in table.over_numbers(row) if kind_of(c) != "missing"]
    if words and all(_UNIT.fullmatch(word) and not is_value(word) for word in words):
        source.note(f"row {below[0].number} is taken for units, and left out")
        first_row = below[0].number + 1
    return Layout(delimiter, [" ".join(name.split()) for name in names], first_row, header.number)
