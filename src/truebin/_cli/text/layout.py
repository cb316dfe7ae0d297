"""Records which rows and columns of a file are its table, and notes all that is left out."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from typing import NamedTuple

from truebin._cli.messages import folded, listed, quoted
from truebin._cli.text.rows import filled_rows
from truebin._cli.text.runs import FIRST_COLUMN, JudgedRow, runs_of_values
from truebin._cli.text.spelling import RULER, SURE_COMMENT
from truebin._cli.text.stream import Text
from truebin._cli.text.table import MOST_TIERS, Table, judged
from truebin._cli.text.totals import LABEL_CELLS, TOTAL, Totals

FIRST_LINES = 200  # So many at the start of a file mostly tell its layout.
END_LINES = 100  # So many at the end of a long file are searched for the end of its table.

_REST_OF_CELL = r'[^"\n\t;,|]+'
_COMMENT = re.compile(rf"\s*(?:{SURE_COMMENT})\s*")


class SkippedLines(NamedTuple):
    """A kind of line that stands within a table but is no data."""

    pattern: re.Pattern[bytes]
    hint: bytes = b""  # A chunk without these bytes is not searched for the pattern.


class Layout:
    """How the table in a file of text is read. All rows are given by their numbers in the file.

    A layout is made from the start of the file. If that is not the whole file, the reader calls
    `find_end` once it has reached the last lines.
    """

    def __init__(self, text: Text, delimiter: str, table: Table, names: list[str]) -> None:
        header, data = table.top.header, table.data
        self.text = text
        self.delimiter = delimiter  # A space stands for any run of blanks.
        self.names = names  # One for each cell of a row. A column without a name has "".
        self.columns = table.columns
        self.beside = table.beside
        self.header_row = text.options.header or (header.number if header else 0)  # 0 for none.
        self.first_row = data[0].number if data else table.rows[table.stop - 1].last_line + 1
        typical = (row.number for row in data if self.columns.is_typical(row))
        self.typical_row = next(typical, self.first_row)  # The first that is surely data.
        self.stop_row = sys.maxsize  # The first after the table, once `has_end` is true.
        self.has_end = False
        self.has_no_rows = False
        self.skipped: dict[str, SkippedLines] = {}  # By the noun that a note uses for them.
        self._subtotal_labels: set[str] = set()  # As patterns.
        self._first_rows = data[:FIRST_LINES]  # A total at the end is checked against these.

    def note_surroundings(self, table: Table) -> None:
        """Notes the rows above the table's data, and the columns beside it, as left out."""
        header = table.top.header
        above = [row for row in table.rows[: table.top.first] if row is not header]
        names_row = header.number if header else sys.maxsize
        self._note_left_out([row for row in above if row.number < names_row], "above the table")
        self._note_left_out([row for row in above if row.number > names_row], "under the names")
        if self.beside:
            places = listed([f"column{at + 1}" for at in self.beside])
            self.text.source.note(f"left out {places} beside the table; -c reads one by its name")

    def skip_repeats(self, table: Table, lines: Sequence[str], first_row: int) -> None:
        """Skips ruled lines, and the names wherever they recur. `lines` begin at `first_row`."""
        header, data = table.top.header, table.data
        # In a single column of text, a line that equals the name may be a label.
        if header is not None and (self.columns.forms or self.columns.width > 1):
            tiers = table.rows[max(table.top.first - MOST_TIERS, 0) : table.top.first]
            headings = [header, *(row for row in tiers if row.filled_mask & ~FIRST_COLUMN)]
            spelled = [lines[row.number - first_row].encode() for row in headings]
            pattern = _whole_lines(b"|".join(map(re.escape, spelled)))
            self.skipped["repeated header"] = SkippedLines(pattern, hint=spelled[0] + b"\n")
        within = lines[self.first_row - first_row : data[-1].number - first_row] if data else ()
        if any(re.fullmatch(RULER, line) for line in within):
            self.skipped["ruled line"] = SkippedLines(_whole_lines(RULER.encode()))

    def skip_totals(self, table: Table, is_whole: bool) -> None:
        """Skips the subtotals within the table, and a total in its first row."""
        data, options = table.data, self.text.options
        totals = Totals(data, self.columns, is_whole)
        self._subtotal_labels = {*filter(None, map(self._subtotal_pattern, totals.subtotals()))}
        if self._subtotal_labels:
            mark = re.escape(self.delimiter)
            labels = "|".join(sorted(self._subtotal_labels))
            line = f'(?:.*{mark})? *"?(?:{labels})"? *{mark}.*'
            self.skipped["subtotal"] = SkippedLines(_whole_lines(line.encode()))
        # A row that the flags name as the first is always data.
        is_asked_for = options.header is not None and self.first_row == options.rows.start
        if not data or is_asked_for or self._is_subtotal(data[0]):
            return
        if totals.starts_with_summary(self.header_row):
            advice = f"--header {self.header_row} --rows {data[0].number}: counts it"
            self._note_summaries(data[:1], advice)
            self.first_row = data[1].number

    def find_end(self, last_lines: Sequence[str], first_row: int) -> None:
        """Finds the end of the table among the last lines of its file, from `first_row` on."""
        split = filled_rows(without_comments(last_lines), self.delimiter, first_row)
        rows = judged(split, self.delimiter, self.text.options)
        runs = runs_of_values(rows, ()) if rows else ()
        data_run = next((run for run in runs if any(map(self.columns.is_typical, run.rows))), None)
        stop = self.columns.end_in(rows, rows.index(data_run.rows[-1])) if data_run else len(rows)
        earlier = [row for row in self._first_rows if row.number < first_row]
        self.end_after([*earlier, *rows[:stop]], rows[stop:], is_whole=False)

    def end_after(
        self, data: Sequence[JudgedRow], below: Sequence[JudgedRow], is_whole: bool
    ) -> None:
        """Ends the table after these rows of data, less any summaries at their end.

        `below` are the remaining rows of the file. `is_whole` says that `data` lacks no row.
        """
        last_row = data[-1].last_line if data else self.first_row - 1
        data = [row for row in data if row.number >= self.first_row and not self._is_subtotal(row)]
        # A row that --rows names as the last is always data.
        may_end_in_summary = data and data[-1].last_line != self.text.options.rows.stop - 1
        summaries = Totals(data, self.columns, is_whole).count_at_end() if may_end_in_summary else 0
        if summaries:
            advice = f"--rows :{data[-1].last_line} counts such rows"
            self._note_summaries(data[-summaries:], advice)
            last_row = data[-summaries - 1].last_line
        self._note_left_out(below, "below the table")
        self.stop_row = last_row + 1
        self.has_end = True
        self.has_no_rows = is_whole and not data
        self._first_rows = []

    def _subtotal_pattern(self, row: JudgedRow) -> str | None:
        """Returns a pattern for a subtotal's label: that of `East Total` matches `West Total`."""
        at, word = next(
            (at, word) for at, cell in enumerate(row.cells) if (word := TOTAL.search(cell))
        )
        # Where the column of these labels is counted or groups the rows, totals stay apart anyway.
        name = self.names[at] if at < len(self.names) else ""
        if folded(name) in map(folded, self.text.options.asked):
            return None
        before = _REST_OF_CELL if word.start() else ""
        after = _REST_OF_CELL if word.end() < len(word.string) else ""
        return before + re.escape(word[0]) + after

    def _is_subtotal(self, row: JudgedRow) -> bool:
        return any(
            re.fullmatch(pattern, cell)
            for pattern in self._subtotal_labels
            for cell in row.cells[:LABEL_CELLS]
        )

    def _note_summaries(self, rows: Sequence[JudgedRow], advice: str) -> None:
        verb = "sums" if len(rows) == 1 else "sum"
        self._note_left_out(rows, f"that {verb} up the table", advice)

    def _note_left_out(self, rows: Sequence[JudgedRow], where: str, advice: str = "") -> None:
        if not rows:
            return
        first, last = rows[0].number, rows[-1].last_line
        span = f"row {first}" if len(rows) == 1 else f"rows {first} to {last}"
        if not advice and sum(bool(row.value_mask) for row in rows) > 1:
            advice = f"--rows {first}:{last} reads them instead"
        excerpt = quoted(" ".join(" ".join(rows[0].cells).split()), 40)
        note = f"left out {span} {where}: {excerpt}"
        self.text.source.note(f"{note}; {advice}" if advice else note)


def without_comments(lines: Sequence[str]) -> list[str]:
    """Empties the lines that are comments, so that the others keep their numbers."""
    return ["" if _COMMENT.fullmatch(line) else line for line in lines]


def _whole_lines(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"(?m)^(?:%b)$" % pattern)
