"""Works out from the first lines what separates the cells, if anything does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from truebin._cli.options import TextOptions
from truebin._cli.text.header import JUDGED_CELLS, TopRows
from truebin._cli.text.rows import ONE_COLUMN, Row, filled_rows
from truebin._cli.text.spelling import form_of, is_value, kind_of, usual_form
from truebin._cli.text.stream import RowError


def find_delimiter(lines: Sequence[str], top: int, options: TextOptions) -> str:
    """Takes the one that uncovers the most numbers, in rows of the most even length."""
    lines = [line[: 2**14] for line in lines]
    scores: dict[str, tuple[int, int]] = {}
    for delimiter in (one for one in "\t;,| " if one == " " or any(one in line for line in lines)):
        table = TopRows(rows := filled_rows(lines, delimiter, top))
        width, body = table.width, table.body
        is_all_values = all(kind_of(c) != "text" for row in body for c in row.cells[:JUDGED_CELLS])
        is_split = width > 1 or (is_all_values and any(len(row.cells) > 1 for row in body))
        even = sum(len(row.cells) == width for row in rows)
        # Spaces stand within cells too, so they count only where nothing else does as well.
        is_needless = any(letters or other > even for letters, other in scores.values())
        if is_split and (delimiter != " " or is_all_values or not is_needless):
            plain = sum(len(c) for row in rows for c in row.cells[:JUDGED_CELLS] if is_value(c))
            scores[delimiter] = plain + len(table.numeric), even
    best = max(scores, key=scores.__getitem__, default=ONE_COLUMN)
    return ONE_COLUMN if best in ", " and _is_one_column(lines, top, best, options) else best


def _is_one_column(lines: Sequence[str], top: int, delimiter: str, options: TextOptions) -> bool:
    """Commas and spaces also occur within numbers and times."""
    rows = filled_rows(lines, delimiter, top)
    text = {row.number: lines[row.number - top].strip() for row in rows}
    usual = usual_form(text.values())
    whole = {n: usual.kind if form_of(line) == usual else kind_of(line) for n, line in text.items()}
    values = [row for row in rows if whole[row.number] in ("number", "time")]
    others = [row for row in rows if whole[row.number] == "text"]
    is_split = any("text" not in map(kind_of, row.cells) for row in others)
    if len(rows) == 1 or len(values) < len(others) or is_split:
        return False
    if not values:
        return True
    above = [row for row in others if row.number < values[0].number]
    if above and delimiter == ",":
        return len(above[-1].cells) == 1
    if whole[values[0].number] == "time":
        return delimiter == " " or form_of(values[0].cells[0]).kind != "time"
    is_even = len({len(row.cells) for row in values}) == 1
    if above:
        return not is_even or len(above[-1].cells) != len(values[0].cells)
    if delimiter == "," and (options.decimal == "," or not is_even):
        return True
    if delimiter == " " and (is_even or usual.unit):
        return not is_even
    row = max(values, key=lambda row: len(row.cells) > 1)
    together, apart = ("--decimal ,", ",") if delimiter == "," else ("--delimiter tab", "space")
    advice = f"pass {together} for one, or --delimiter {apart} for several"
    raise RowError(row.number, f"'{text[row.number]}' may be one number or several; {advice}")


def is_list(rows: Sequence[Row], delimiter: str) -> bool:
    if len(rows) > 1 and (delimiter != " " or len({len(row.cells) for row in rows}) == 1):
        return False
    kinds = Counter(kind_of(cell) for row in rows for cell in row.cells[:JUDGED_CELLS])
    starts_with_number = kind_of(rows[0].cells[0]) in ("number", "missing")
    are_numbers = not kinds["time"] and kinds["number"] > 2 * kinds["text"]
    return starts_with_number and are_numbers and any(len(row.cells) > 1 for row in rows)
