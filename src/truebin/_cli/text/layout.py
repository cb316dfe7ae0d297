"""Holds how a table in a file of text is read, and names the rows that are left out of it."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence

from truebin._cli.messages import folded, listed, quoted
from truebin._cli.text.rows import filled_rows
from truebin._cli.text.runs import JudgedRow, runs_of_values
from truebin._cli.text.spelling import RULER, SURE_COMMENT
from truebin._cli.text.stream import Text
from truebin._cli.text.table import MOST_TIERS, Table, judged
from truebin._cli.text.totals import TOTAL, Totals

FIRST_LINES = 200  # So many at the start of a file mostly tell its layout.
END_LINES = 100  # So many at the end of a long file are searched for the end of its table.

_CELL = r'[^"\n\t;,|]+'
_COMMENT = re.compile(rf"\s*(?:{SURE_COMMENT})\s*")


class Layout:
    """A layout is made from the table at the start of a file. Its end may be found only later."""

    def __init__(self, text: Text, delimiter: str, table: Table, names: list[str]) -> None:
        self.text, self.delimiter = text, delimiter  # A space stands for any run of blanks.
        self.names = names  # One for each cell of a row. It is empty for a column without a name.
        self.columns, self.beside = table.columns, table.beside
        header, data = table.top.header, table.data
        self.header_row = text.options.header or (header.number if header else 0)
        self.first_row = data[0].number if data else table.rows[table.stop - 1].last_line + 1
        typical = (row.number for row in data if self.columns.is_typical(row))
        self.typical_row = next(typical, self.first_row)
        self.stop_row = sys.maxsize
        self.has_end = self.has_no_rows = False
        # The kinds of rows within the table that are no data: some of their bytes, and a pattern.
        self.skipped: dict[str, tuple[bytes, re.Pattern[bytes]]] = {}
        self._subtotals: set[str] = set()  # Patterns of their labels.
        self._first_rows = data[:FIRST_LINES]

    def leave_out_around(self, table: Table) -> None:
        """Names the rows above the table's data, and the columns beside it."""
        above = [row for row in table.rows[: table.top.first] if row is not table.top.header]
        names_row = table.top.header.number if table.top.header else sys.maxsize
        self._note_left_out([row for row in above if row.number < names_row], "above the table")
        self._note_left_out([row for row in above if row.number > names_row], "under the names")
        if self.beside:
            places = listed([f"column{at + 1}" for at in self.beside])
            self.text.source.note(f"left out {places} beside the table; -c reads one by its name")

    def skip_repeats(self, table: Table, lines: Sequence[str], top: int) -> None:
        """Skips ruled lines, and the names wherever they come again. `lines` begin at row `top`."""
        header, data = table.top.header, table.data
        if header is not None and (self.columns.forms or self.columns.width > 1):
            tiers = table.rows[max(table.top.first - MOST_TIERS, 0) : table.top.first]
            headings = [header, *(row for row in tiers if row.filled > 1)]
            spelled = [lines[row.number - top].encode() for row in headings]
            pattern = _lines_like(b"|".join(map(re.escape, spelled)))
            self.skipped["repeated header"] = spelled[0] + b"\n", pattern
        within = lines[self.first_row - top : data[-1].number - top] if data else ()
        if any(re.fullmatch(RULER, line) for line in within):
            self.skipped["ruled line"] = b"", _lines_like(RULER.encode())

    def skip_totals(self, table: Table, is_whole: bool) -> None:
        """Skips the subtotals within the table, and a total in its first row."""
        data, options = table.data, self.text.options
        totals = Totals(data, self.columns, is_whole)
        self._subtotals = {*filter(None, map(self._label_of_subtotal, totals.subtotals()))}
        if self._subtotals:
            mark, labels = re.escape(self.delimiter), "|".join(sorted(self._subtotals))
            row = f'(?:.*{mark})? *"?(?:{labels})"? *{mark}.*'
            self.skipped["subtotal"] = b"", _lines_like(row.encode())
        is_asked_for = options.header is not None and self.first_row == options.rows.start
        if not data or is_asked_for or self._is_subtotal(data[0]):
            return
        if totals.at_start(self.header_row):
            advice = f"--header {self.header_row} --rows {data[0].number}: counts it"
            self._note_left_out(data[:1], "that sums up the table", advice)
            self.first_row = data[1].number

    def find_end(self, last_lines: Sequence[str], top: int) -> None:
        """Ends the table by the last lines of its file, which begin at the row `top`."""
        rows = filled_rows(without_comments(last_lines), self.delimiter, top)
        last = judged(rows, self.delimiter, self.text.options)
        runs = runs_of_values(last, ()) if last else ()
        own = next((run for run in runs if any(map(self.columns.is_typical, run.rows))), None)
        stop = self.columns.end_in(last, last.index(own.rows[-1])) if own else len(last)
        earlier = [row for row in self._first_rows if row.number < top]
        self.end_after([*earlier, *last[:stop]], last[stop:], is_whole=False)

    def end_after(
        self, data: Sequence[JudgedRow], below: Sequence[JudgedRow], is_whole: bool
    ) -> None:
        """Ends the table after these rows of data, less those at their end that sum them up."""
        last_row = data[-1].last_line if data else self.first_row - 1
        data = [row for row in data if row.number >= self.first_row and not self._is_subtotal(row)]
        is_asked_for = not data or data[-1].last_line == self.text.options.rows.stop - 1
        if summaries := 0 if is_asked_for else Totals(data, self.columns, is_whole).at_end():
            advice = f"--rows :{data[-1].last_line} counts such rows"
            self._note_left_out(data[-summaries:], "that sums up the table", advice)
            last_row = data[-summaries - 1].last_line
        self._note_left_out(below, "below the table")
        self.stop_row = last_row + 1
        self.has_end = True
        self.has_no_rows = is_whole and not data
        self._first_rows = []

    def _label_of_subtotal(self, row: JudgedRow) -> str | None:
        """Returns a pattern for the cell that calls this row a total, and for its like."""
        at, word = next(
            (at, word) for at, cell in enumerate(row.cells) if (word := TOTAL.search(cell))
        )
        # Where such labels are counted or group the rows, their totals stay apart anyway.
        if folded("".join(self.names[at : at + 1])) in map(folded, self.text.options.asked):
            return None
        before = _CELL if word.start() else ""
        after = _CELL if word.end() < len(word.string) else ""
        return before + re.escape(word[0]) + after

    def _is_subtotal(self, row: JudgedRow) -> bool:
        return any(re.fullmatch(one, cell) for one in self._subtotals for cell in row.cells[:4])

    def _note_left_out(self, rows: Sequence[JudgedRow], where: str, advice: str = "") -> None:
        if not rows:
            return
        first, last = rows[0].number, rows[-1].last_line
        span = f"row {first}" if len(rows) == 1 else f"rows {first} to {last}"
        where = where.replace("sums", "sum") if len(rows) > 1 else where
        if not advice and sum(bool(row.values) for row in rows) > 1:
            advice = f"--rows {first}:{last} reads them instead"
        start = quoted(" ".join(" ".join(rows[0].cells).split()), 40)
        self.text.source.note(f"left out {span} {where}: {start}" + f"; {advice}" * bool(advice))


def without_comments(lines: Sequence[str]) -> list[str]:
    """Empties the lines that are comments, so that the others keep their numbers."""
    return ["" if _COMMENT.fullmatch(line) else line for line in lines]


def _lines_like(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"(?m)^(?:%b)$" % pattern)
