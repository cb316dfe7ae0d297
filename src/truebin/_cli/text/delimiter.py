"""Works out from the first lines what separates the cells, if anything does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from truebin._cli.options import TextOptions
from truebin._cli.text.rows import ONE_COLUMN, Row, body_of, filled_rows, usual_width
from truebin._cli.text.spelling import is_value, kind_of
from truebin._cli.text.stream import RowError

_DELIMITERS = "\t;,|"
_JUDGED_CELLS = 100  # Of a row.


def find_delimiter(lines: Sequence[str], options: TextOptions) -> str:
    """The one that uncovers the most numbers, in rows of the most even length."""
    lines = [line[: 2**16] for line in lines]
    scores: dict[str, tuple[int, int]] = {}
    for delimiter in f"{_DELIMITERS} ":
        rows = filled_rows(lines, delimiter)
        width = usual_width(rows)
        cells = [cell for row in body_of(rows) for cell in row.cells[:_JUDGED_CELLS]]
        is_all_values = "text" not in map(kind_of, cells)
        is_split = width > 1 or (is_all_values and any(len(row.cells) > 1 for row in body_of(rows)))
        if is_split and (
            delimiter != " " or is_all_values or not any(n for n, _ in scores.values())
        ):
            letters = sum(len(c) for row in rows for c in row.cells[:_JUDGED_CELLS] if is_value(c))
            scores[delimiter] = letters, sum(len(row.cells) == width for row in rows)
    best = max(scores, key=scores.__getitem__, default=ONE_COLUMN)
    return ONE_COLUMN if best in ", " and _is_one_column(lines, best, options) else best


def _is_one_column(lines: Sequence[str], delimiter: str, options: TextOptions) -> bool:
    """Commas and spaces also occur within numbers and times."""
    rows = filled_rows(lines, delimiter)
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


def is_loose(rows: Sequence[Row], delimiter: str) -> bool:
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
