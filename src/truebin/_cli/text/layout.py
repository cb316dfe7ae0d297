"""How a table is laid out, going by its first lines: delimiter, names and first row."""

from __future__ import annotations

import re
from typing import NamedTuple

from truebin._cli.options import TextOptions
from truebin._cli.source import Source
from truebin._cli.text.delimiter import find_delimiter, is_loose
from truebin._cli.text.header import Table, commented_header
from truebin._cli.text.rows import Row, filled_rows
from truebin._cli.text.spelling import is_value, kind_of

SAMPLE_LINES = 200

_COMMENT = re.compile(r"\s*(#+(?:\s|$)|```)")
_UNIT = re.compile(
    r"[\[(].*[\])]|[^\w\s]{1,2}|°\w|[kcmµun]?(?:m|g|s|l|Hz|Pa|W|V|A|J|N)(?:[/²³^][\w/²³]*)?"
    r"|min|sec|h|K|deg|ft|lb|mph|ppm|USD|EUR|GBP"
)


class Layout(NamedTuple):
    delimiter: str  # A space stands for any run of spaces and tabs.
    names: list[str]  # Empty for a column without a name.
    first_row: int
    header_row: int = 0
    is_loose: bool = False  # Just numbers, however many on a line.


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
    delimiter = delimiter or find_delimiter(bare, options)
    rows = filled_rows(bare, delimiter)
    if not rows or (options.header and rows[0].number != options.header):
        raise source.error(f"row {options.header} is empty" if options.header else "it is empty")
    if not options.header and is_loose(rows, delimiter):
        return Layout(delimiter, ["values"], rows[0].number, is_loose=True)

    table = Table(rows)
    if options.header is None:
        header = table.header() or commented_header(table, comments, delimiter)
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


def _under(header: Row, table: Table, delimiter: str, source: Source) -> Layout:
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
