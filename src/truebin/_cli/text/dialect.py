"""Works out a table's delimiter, names and first row from its first lines."""

from __future__ import annotations

import re
from typing import NamedTuple

from truebin._cli.text.delimiter import find_delimiter, is_list
from truebin._cli.text.header import TopRows
from truebin._cli.text.rows import Row, filled_rows
from truebin._cli.text.spelling import COMMENT, CURRENCIES, SURE_COMMENT, UNITS, is_value
from truebin._cli.text.stream import Text

_NOT_NAMES = rf"(?!#[^\W\d]*,\S)(?:{COMMENT})"  # As '#id,size' is.
_HASH = re.compile(r"^\s*#+\s")
_UNIT = re.compile(rf"[\[(].*[\])]|[^\w\s]{{1,2}}|{UNITS}|{CURRENCIES}")


class Dialect(NamedTuple):
    delimiter: str  # A space stands for any run of spaces and tabs.
    names: list[str]  # Empty for a column without a name.
    first_row: int
    header_row: int = 0
    is_list: bool = False  # Just numbers, however many on a line.
    has_tags: bool = False  # Whether rows begin with text, which may be such as #ff0000.
    usual_width: int = 0
    data_row: int = 0  # The first that looks like data.


def detect(text: Text, start: list[str]) -> Dialect:
    """Takes the lines at the start of --rows."""
    options, top, lines = text.options, text.options.rows.start, list(start)
    delimiter, given = options.delimiter, options.header
    if hint := re.fullmatch(r'"?sep=([\t -~])"?', lines[0].strip(" "), re.IGNORECASE):  # For Excel.
        delimiter, lines[0] = delimiter or hint[1], ""
    if given:  # Names above --rows take the place of the line before those.
        line, *lines = text.start(given)
        lines, top = [_HASH.sub("", line), *(start if given < top else lines)], max(top - 1, given)
    bare, tagged = (_without(kind, lines, bool(given)) for kind in (_NOT_NAMES, SURE_COMMENT))
    if sum(bool(line.strip()) for line in bare) < 2 and not re.search(r"\d", "".join(bare)):
        bare = tagged
    delimiter = delimiter or find_delimiter(bare, top, options)
    rows = filled_rows(bare, delimiter, top)
    if not rows or (given and rows[0].number != top):
        raise text.source.error(f"row {given} is empty" if given else "what is read of it is empty")
    if not given and is_list(rows, delimiter):
        return Dialect(delimiter, ["values"], rows[0].number, is_list=True)

    table = TopRows(rows, options.missing)
    if (has_tags := 0 not in table.numeric) and bare != tagged:
        more = (row for row in filled_rows(tagged, delimiter, top) if not bare[row.number - top])
        table.rows = sorted([*rows, *(r for r in more if table.may_be_data(r) and table.values(r))])
    header = rows[0] if given else None
    if given is None:
        above = ["", *lines][table.rows[0].number - top]
        header = table.header(options.asked) or _commented_header(table, above, delimiter)
    data = [row for row in table.rows if table.may_be_data(row)] or rows
    unnamed = [""] * table.width if table.width > 1 else ["values"]
    names, first = _under(header, table, text) if header else (unnamed, data[0].number)
    top = (header or data[0]).number
    if any(is_value(cell) for row in rows if row.number < top for cell in row.cells):
        text.source.note(f"the numbers above row {top} are left out; --header sets the names' row")
    fitting = (row for row in table.rows if row in data or len(row.cells) == len(names))
    data_row = next((r.number for r in fitting if r.number >= first and table.values(r)), first)
    header_row = given or (top if header else 0)
    return Dialect(delimiter, names, first, header_row, False, has_tags, table.width, data_row)


def _without(comment: str, lines: list[str], has_names: bool) -> list[str]:
    rest = ["" if re.fullmatch(comment, line.strip()) else line for line in lines[has_names:]]
    return lines[:has_names] + rest


def _commented_header(table: TopRows, line: str, delimiter: str) -> Row | None:
    """Reads it as `np.savetxt` writes it. Before a digit, # only comments out."""
    names = [_HASH.sub("", line)] if re.match(r"\s*#(?!\d)", line) else []
    rows = filled_rows(names, " " if table.width == 1 else delimiter, table.rows[0].number - 1)
    return next((row for row in rows if len(row.cells) == table.width), None)


def _under(header: Row, table: TopRows, text: Text) -> tuple[list[str], int]:
    """Returns the names, and the first row of data."""
    names = list(header.cells)
    while len(names) > table.width and not names[-1]:
        names.pop()
    below = [row for row in table.rows if row.number > header.number]
    if not any(any(row.cells[len(names) :]) for row in below):
        names += [""] * (table.width - len(names))  # Each row ends in a delimiter.
    first_row = header.number + 1 + sum(cell.count("\n") for cell in names)
    words = table.words(below[0]) if below and not table.values(below[0]) else []
    if words and all(map(_UNIT.fullmatch, words)):
        text.source.note(f"row {below[0].number} is taken for units, and left out")
        first_row = below[0].number + 1
    return [" ".join(name.split()) for name in names], first_row
