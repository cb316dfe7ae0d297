"""Bytes become cells, by Arrow's parser: in columns where rows are even, and else row by row."""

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

ONE_COLUMN = "\x1f"  # As a delimiter: none.
_LOG_TIME = re.compile(rb"\[(\d\d/\w\w\w/\d{4}:[\d:]+ [-+]\d{4})\]")  # Of a web server.
_QUOTE, _NEWLINE = b'"\n'


class Row(NamedTuple):
    number: int
    cells: list[str]


def columns(delimiter: str, width: int, types: dict[int, Any], data: bytes, **how: Any) -> Any:
    """Returns a list of those that have a type. Raises ArrowInvalid for a row of another width."""
    keys, quotes = {str(at): wanted for at, wanted in types.items()}, b'"' in data
    names = list(map(str, range(width)))
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        csv.ParseOptions(delimiter=delimiter, quote_char=quotes and '"', newlines_in_values=quotes),
        csv.ConvertOptions(include_columns=list(keys), column_types=keys, check_utf8=False, **how),
    )
    return [one.chunk(0) if one.num_chunks == 1 else one.combine_chunks() for one in table.columns]


def tight(data: bytes, delimiter: str, blanked: bytes = b"") -> bytes:
    """Drops the spaces that hide a quote from Arrow, and empties the lines that match `blanked`."""
    if delimiter == " ":
        data = re.sub(rb"  +", b" ", data.replace(b"\t", b" ")).lstrip(b" ")
        data = data.replace(b" \n", b"\n").replace(b"\n ", b"\n")
        data = _LOG_TIME.sub(rb'"\1"', data) if b"[" in data else data
    elif isinstance(delimiter, Aligned):
        data = "\n".join(map(delimiter.tabbed, data.decode().split("\n"))).encode()
    start, lines = (
        rb"(?<![^\n%b])" % re.escape(delimiter.encode()),
        rb"(?m)^(?:%b)$" % blanked,
    )
    if b'"' not in data:
        return re.sub(lines, b"", data) if blanked else data
    if blanked or (b' "' in data and re.search(start + b' +"', data)):
        return re.sub(rb'%b|%b *("(?:[^"]++|"")*+")' % (lines, start), rb"\1", data)
    return data


def split(data: bytes, delimiter: str, number: int) -> Iterator[Row]:
    """Takes rows of any width, from that `number` on. Empty lines make no row.

    Arrow wants even rows, so it gets one for each cell, in which a second cell marks the row's end.
    """
    more, end, last = f"{delimiter}\n", f"{delimiter}E\r", 'x"'  # That closes any open quote.
    text = (data.decode() + f"{last}\n").replace("\n", "\r").replace(delimiter, more)
    types, marked = dict.fromkeys(range(2), pa.string()), text.replace("\r", end).encode()
    nulls = {"null_values": [""], "strings_can_be_null": True, "quoted_strings_can_be_null": False}
    found, ends = columns(delimiter, 2, types, marked, **nulls)
    words, start = found.to_pylist(), 0
    for stop in compress(count(1), ends.to_pylist()):
        own, start = words[start:stop], stop
        cells = [one.replace(end, "\n").replace(more, delimiter) if one else "" for one in own]
        if own != [None] and (stop < len(words) or own != [last]):
            yield Row(number, cells)
        number += 1 + "".join(cells).count("\n")


def filled_rows(lines: Sequence[str], delimiter: str, top: int) -> list[Row]:
    """Trims the cells of lines that begin at row `top`."""
    data = tight("".join(f"{line}\n" for line in lines).encode(), delimiter)
    rows = (Row(n, [cell.strip() for cell in cells]) for n, cells in split(data, delimiter, top))
    return [row for row in rows if any(row.cells) or '"' in lines[row.number - top]]


def after_last_row(data: bytes, first_row: int, delimiter: bytes) -> int:
    """Finds where whole rows end, although quoted cells may hold line breaks."""
    end = data.rfind(b"\n") + 1
    if data.find(b'"', 0, end) < 0:
        return end
    content = np.frombuffer(data, np.uint8, end)
    quotes = np.flatnonzero(content == _QUOTE)
    # Before the first byte comes, by wrapping round, the last: a line feed.
    beside = np.concatenate([content[quotes[::2] - 1], content[quotes[1::2] + 1]])
    if not ((beside == delimiter[0]) | (beside == _NEWLINE) | (beside == _QUOTE)).all():
        return _with_stray_quotes(data[:end], first_row, delimiter)
    # Every quote opens, closes or doubles one, so a row ends wherever their number is even.
    while (before := np.searchsorted(quotes, end)) % 2:
        end = data.rfind(b"\n", 0, quotes[before - 1]) + 1
    return end


def _with_stray_quotes(data: bytes, first_row: int, delimiter: bytes) -> int:
    """A quote opens a cell only at its start: 5" is just text."""
    mark = re.escape(delimiter)
    quoted_cell = re.compile(rb'(?<![^\n%b]) *"((?:[^"]++|"")*+)("?)( *[\n%b])?' % (mark, mark))
    end = outside = 0
    for cell in quoted_cell.finditer(data):
        end = max(end, data.rfind(b"\n", outside, cell.start()) + 1)
        if not cell[2]:
            return end
        if cell[3] is None and b"\n" in cell[1]:  # It would swallow the rows in between.
            raise unclosed_quote(first_row + data.count(b"\n", 0, cell.start()))
        outside = cell.end(2)
    return len(data)
