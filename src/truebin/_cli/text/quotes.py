"""Finds where rows end, although quoted cells may hold line breaks."""

from __future__ import annotations

import re

import numpy as np

from truebin._cli.text.stream import RowError

_QUOTE, _NEWLINE = b'"\n'


def after_last_row(data: bytes, first_row: int, delimiter: bytes) -> int:
    """`data` starts with a row."""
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
            row = first_row + data.count(b"\n", 0, cell.start())
            raise RowError(row, "a quote is opened and never closed")
        outside = cell.end(2)
    return len(data)
