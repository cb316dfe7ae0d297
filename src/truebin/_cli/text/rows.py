"""Splits text into cells with Arrow's CSV parser: by columns if rows are even, else by rows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import compress, count
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from truebin._cli.text.aligned import Aligned
from truebin._cli.text.stream import unclosed_quote

ONE_COLUMN = "\x1f"  # The delimiter of a file that has none. Text does not hold this character.
# A web server logs `[31/Jan/2024:12:00:00 +0100]`, which is one cell despite its space.
_LOG_TIME = re.compile(rb"\[(\d\d/\w\w\w/\d{4}:[\d:]+ [-+]\d{4})\]")
_QUOTE, _NEWLINE = b'"\n'


class Row(NamedTuple):
    number: int  # Of the line in the file on which it begins, from 1.
    cells: list[str]


def read_columns(
    delimiter: str, width: int, types: dict[int, Any], data: bytes, **conversion: Any
) -> list[Any]:
    """Returns an Arrow array for each column that `types` gives a type, by its position.

    Raises ArrowInvalid if a row has another width, or a cell does not convert. Further keywords go
    to Arrow's `ConvertOptions`.
    """
    names = list(map(str, range(width)))
    wanted = {str(at): arrow_type for at, arrow_type in types.items()}
    has_quotes = b'"' in data
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        csv.ParseOptions(
            delimiter=delimiter,
            quote_char='"' if has_quotes else False,
            newlines_in_values=has_quotes,
        ),
        csv.ConvertOptions(
            include_columns=list(wanted), column_types=wanted, check_utf8=False, **conversion
        ),
    )
    return [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        for column in table.columns
    ]


def tight(data: bytes, delimiter: str, blanked: bytes = b"") -> bytes:
    """Prepares text for Arrow's parser. Each line keeps its number.

    A run of blanks that is a delimiter becomes one space, and aligned columns get tabs. Spaces
    before an opening quote are dropped, since Arrow would miss the quote. Lines that match the
    pattern `blanked` are emptied, unless they lie within a quoted cell.
    """
    if delimiter == " ":
        data = re.sub(rb"  +", b" ", data.replace(b"\t", b" ")).lstrip(b" ")
        data = data.replace(b" \n", b"\n").replace(b"\n ", b"\n")
        data = _LOG_TIME.sub(rb'"\1"', data) if b"[" in data else data
    elif isinstance(delimiter, Aligned):
        data = "\n".join(map(delimiter.tabbed, data.decode().split("\n"))).encode()
    cell_start = rb"(?<![^\n%b])" % re.escape(delimiter.encode())
    blanked_line = rb"(?m)^(?:%b)$" % blanked
    if b'"' not in data:
        return re.sub(blanked_line, b"", data) if blanked else data
    if blanked or (b' "' in data and re.search(cell_start + b' +"', data)):
        quoted_cell = rb'%b *("(?:[^"]++|"")*+")' % cell_start
        return re.sub(blanked_line + b"|" + quoted_cell, rb"\1", data)
    return data


def split(data: bytes, delimiter: str, first_row: int) -> Iterator[Row]:
    """Yields rows of any width, numbered from `first_row`. An empty line makes no row.

    Arrow reads only even rows. So each cell is put on a line of its own, with a second cell that is
    `E` at the end of a row and empty elsewhere: `a,b / c` is parsed as `a, / b,E / c,E`.
    """
    cell_end = f"{delimiter}\n"
    row_end = f"{delimiter}E\r"
    sentinel = 'x"'  # A further row, which closes a quote if one is still open.
    text = (data.decode() + f"{sentinel}\n").replace("\n", "\r")
    marked = text.replace(delimiter, cell_end).replace("\r", row_end).encode()
    cell_column, end_column = read_columns(
        delimiter,
        2,
        dict.fromkeys(range(2), pa.string()),
        marked,
        null_values=[""],
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,  # A line with only "" is a row, unlike an empty one.
    )
    all_cells = cell_column.to_pylist()
    number, start = first_row, 0
    for stop in compress(count(1), end_column.to_pylist()):
        parsed = all_cells[start:stop]
        # Within quotes the marks are still there, and are turned back into what they replaced.
        cells = [
            cell.replace(row_end, "\n").replace(cell_end, delimiter) if cell else ""
            for cell in parsed
        ]
        if parsed != [None] and (stop < len(all_cells) or parsed != [sentinel]):
            yield Row(number, cells)
        number += 1 + "".join(cells).count("\n")
        start = stop


def filled_rows(lines: Sequence[str], delimiter: str, first_row: int) -> list[Row]:
    """Splits lines into rows of trimmed cells. Rows with neither text nor quotes are left out."""
    data = tight("".join(f"{line}\n" for line in lines).encode(), delimiter)
    rows = (
        Row(number, list(map(_trimmed, cells)))
        for number, cells in split(data, delimiter, first_row)
    )
    return [row for row in rows if any(row.cells) or '"' in lines[row.number - first_row]]


def _trimmed(cell: str) -> str:
    """Strips a cell, unless it has line breaks, which tell on which line its row ends."""
    return cell if "\n" in cell else cell.strip()


def after_last_row(data: bytes, first_row: int, delimiter: bytes) -> int:
    """Returns the offset after the last whole row. Quoted cells may hold line breaks."""
    end = data.rfind(b"\n") + 1
    if data.find(b'"', 0, end) < 0:
        return end
    content = np.frombuffer(data, np.uint8, end)
    quotes = np.flatnonzero(content == _QUOTE)
    # These are the bytes before each opening quote and after each closing one. For a quote at the
    # very start, the index -1 gives the last byte, which is a line feed.
    beside = np.concatenate([content[quotes[::2] - 1], content[quotes[1::2] + 1]])
    if not ((beside == delimiter[0]) | (beside == _NEWLINE) | (beside == _QUOTE)).all():
        return _after_last_row_with_stray_quotes(data[:end], first_row, delimiter)
    # Every quote opens, closes or doubles one, so a row ends wherever their number is even.
    while (before := np.searchsorted(quotes, end)) % 2:
        end = data.rfind(b"\n", 0, quotes[before - 1]) + 1
    return end


def _after_last_row_with_stray_quotes(data: bytes, first_row: int, delimiter: bytes) -> int:
    """Goes from quoted cell to quoted cell, since a quote within a cell is just text: `5" disk`."""
    mark = re.escape(delimiter)
    quoted_cell = re.compile(
        rb'(?<![^\n%b]) *"(?P<content>(?:[^"]++|"")*+)(?P<closing>"?)(?P<cell_end> *[\n%b])?'
        % (mark, mark)
    )
    end = 0
    outside = 0  # Where the text after the previous quoted cell begins.
    for cell in quoted_cell.finditer(data):
        end = max(end, data.rfind(b"\n", outside, cell.start()) + 1)
        if not cell["closing"]:
            return end
        # A quote that closes in the middle of a later row would swallow the rows in between.
        if cell["cell_end"] is None and b"\n" in cell["content"]:
            raise unclosed_quote(first_row + data.count(b"\n", 0, cell.start()))
        outside = cell.end("closing")
    return len(data)
