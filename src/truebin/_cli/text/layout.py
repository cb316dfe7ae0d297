"""Lays out how a file of text is read: its delimiter, its names, its rows, and what is left out."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence

from truebin._cli.messages import folded, listed, quoted
from truebin._cli.text.aligned import Aligned
from truebin._cli.text.delimiter import by_position, find_delimiter, is_list
from truebin._cli.text.rows import ONE_COLUMN, filled_rows
from truebin._cli.text.runs import JudgedRow, runs_of_values
from truebin._cli.text.spelling import RULER, SURE_COMMENT
from truebin._cli.text.stream import Text
from truebin._cli.text.table import Table, find_table, judged
from truebin._cli.text.totals import TOTAL, Totals

END_LINES = 100  # So many at the end of a long file are searched for the end of its table.

_FIRST_LINES, _FIRST_CELLS = 200, 30_000  # Mostly enough to tell the layout.
_CELL = r'[^"\n\t;,|]+'
_HASH = re.compile(r"^\s*#+\s*")


class Layout:
    """A layout is made from the table at the start of a file. Its end may be found only later."""

    def __init__(self, text: Text, delimiter: str, table: Table, names: list[str]) -> None:
        self.text, self.delimiter = text, delimiter  # A space stands for any run of blanks.
        self.names = names  # One for each cell of a row. It is empty for a column without a name.
        self.columns, self.beside = table.columns, table.beside
        self.header_row = text.options.header or (
            table.top.header.number if table.top.header else 0
        )
        self.first_row = (
            table.data[0].number if table.data else table.rows[table.stop - 1].last_line + 1
        )
        self.typical_row = next(
            (x.number for x in table.data if self.columns.is_typical(x)), self.first_row
        )
        self.stop_row, self.has_end = sys.maxsize, False
        # The kinds of rows within the table that are no data: some of their bytes, and a pattern.
        self.skipped: dict[str, tuple[bytes, re.Pattern[bytes]]] = {}
        self._subtotals: set[str] = set()  # Patterns of their labels.
        self._first_rows = table.data[:_FIRST_LINES]

    def leave_out_above(self, table: Table) -> None:
        """Names what stands above and beside the table, and finds the totals at its start."""
        above = [row for row in table.rows[: table.top.first] if row is not table.top.header]
        names_row = table.top.header.number if table.top.header else sys.maxsize
        self.note_left_out([row for row in above if row.number < names_row], "above the table")
        self.note_left_out([row for row in above if row.number > names_row], "under the names")
        if self.beside:
            places = listed([f"column{at + 1}" for at in self.beside])
            self.text.source.note(f"left out {places} beside the table; -c reads one by its name")

    def skip_within(self, table: Table, lines: Sequence[str], top: int, is_whole: bool) -> None:
        """Finds the rows that repeat the names or sum up others. `lines` begin at the row `top`."""
        header, data, options = table.top.header, table.data, self.text.options
        if header is not None and (self.columns.forms or self.columns.width > 1):
            line = lines[header.number - top].encode()
            self.skipped["repeated header"] = line + b"\n", _lines_like(re.escape(line))
        within = lines[self.first_row - top : data[-1].number - top] if data else ()
        if any(re.fullmatch(RULER, line) for line in within):
            self.skipped["ruled line"] = b"", _lines_like(RULER.encode())
        totals, asked = Totals(data, self.columns, is_whole), {*map(folded, options.asked)}
        for row in totals.subtotals():
            at, word = next(
                (at, x) for at, cell in enumerate(row.cells) if (x := TOTAL.search(cell))
            )
            # Where such labels are counted or group the rows, their totals stay apart anyway.
            if folded("".join(self.names[at : at + 1])) not in asked:
                before, after = _CELL * bool(word.start()), _CELL * (word.end() < len(word.string))
                self._subtotals.add(before + re.escape(word[0]) + after)
        if self._subtotals:
            mark, labels = re.escape(self.delimiter), "|".join(sorted(self._subtotals))
            cell = f'(?:.*{mark})? *"?(?:{labels})"? *{mark}.*'
            self.skipped["subtotal"] = b"", _lines_like(cell.encode())
        is_asked_for = options.header is not None and self.first_row == options.rows.start
        if (
            data
            and not (is_asked_for or self._is_subtotal(data[0]))
            and totals.at_start(self.header_row)
        ):
            advice = f"--header {self.header_row} --rows {data[0].number}: counts it"
            self.note_left_out(data[:1], "that sums up the table", advice)
            self.first_row = data[1].number

    def find_end(self, last_lines: Sequence[str], top: int) -> None:
        """Ends the table by the last lines of its file, which begin at the row `top`."""
        rows = filled_rows(_without_comments(last_lines), self.delimiter, top)
        last = judged(rows, self.delimiter, self.text.options)
        runs = runs_of_values(last, ()) if last else ()
        own = next((run for run in runs if any(map(self.columns.is_typical, run.rows))), None)
        stop = self.columns.end_in(last, last.index(own.rows[-1])) if own else len(last)
        earlier = [row for row in self._first_rows if row.number < top]
        self.end_after([*earlier, *last[:stop]], last[stop:], is_whole=False)

    def end_after(
        self, data: Sequence[JudgedRow], below: Sequence[JudgedRow], is_whole: bool
    ) -> None:
        data = [x for x in data if x.number >= self.first_row and not self._is_subtotal(x)]
        is_asked_for = not data or data[-1].last_line == self.text.options.rows.stop - 1
        if summaries := 0 if is_asked_for else Totals(data, self.columns, is_whole).at_end():
            advice = f"--rows :{data[-1].last_line} counts such rows"
            self.note_left_out(data[-summaries:], "that sums up the table", advice)
        self.note_left_out(below, "below the table")
        rest = [*data[len(data) - summaries :], *below]
        self.stop_row, self.has_end = rest[0].number if rest else sys.maxsize, True
        self._first_rows = []

    def _is_subtotal(self, row: JudgedRow) -> bool:
        return any(re.fullmatch(one, cell) for one in self._subtotals for cell in row.cells[:4])

    def note_left_out(self, rows: Sequence[JudgedRow], where: str, advice: str = "") -> None:
        if not rows:
            return
        first, last = rows[0].number, rows[-1].last_line
        span = f"row {first}" if len(rows) == 1 else f"rows {first} to {last}"
        where = where.replace("sums", "sum") if len(rows) > 1 else where
        if not advice and sum(bool(row.values) for row in rows) > 1:
            advice = f"--rows {first}:{last} reads them instead"
        start = quoted(" ".join(" ".join(rows[0].cells).split()), 40)
        self.text.source.note(f"left out {span} {where}: {start}" + f"; {advice}" * bool(advice))


def lay_out(text: Text) -> Layout | tuple[str, int]:
    """Returns the layout of a table, or for plain numbers their delimiter and their first row."""
    options, top, (lines, is_whole) = (
        text.options,
        text.options.rows.start,
        text.start(text.options.rows.start),
    )
    delimiter, lines = options.delimiter, list(lines)
    if hint := re.fullmatch(r'"?sep=([\t -~])"?', lines[0].strip(" "), re.IGNORECASE):  # For Excel.
        delimiter, lines[0] = delimiter or hint[1], ""
    if given := options.header:  # Names above --rows take the place of the line before those.
        (line, *below), is_all = text.start(given)
        if not line.strip():
            raise text.source.error(f"row {given} is empty")
        lines, is_whole = (lines, is_whole) if given < top else (below, is_all)
        lines, top = (
            [_HASH.sub("", line) if re.match(SURE_COMMENT, line) else line, *lines],
            max(top - 1, given),
        )
    comments, lines = lines, _without_comments(lines)

    start = lines[: _lines_to_judge(lines)]
    delimiter = delimiter or find_delimiter(start, top, options)
    rows = filled_rows(start, delimiter, top)
    if (table := find_table(rows, delimiter, options)) is None:
        raise text.source.error("what is read of it is empty")
    if not given and is_list(
        uncommented := [x for x in rows if x.cells[0][:1] != "#"] or rows, delimiter
    ):
        return delimiter, uncommented[0].number
    if len(start) < len(lines) and not _fills(table, lines[len(start) :], delimiter, text):
        delimiter = options.delimiter or (hint and hint[1]) or find_delimiter(lines, top, options)
        table, start = (
            find_table(filled_rows(lines, delimiter, top), delimiter, options) or table,
            lines,
        )
    if delimiter == " ":
        delimiter, table = by_position(table, start, top, options)
    if table.top.doubt is not None:
        raise table.top.doubt

    is_whole, names = is_whole and len(start) == len(lines), table.top.names
    if not names and table.data:
        first, last = table.data[0].number, table.data[-1].last_line
        if given is None:
            names = _commented_names(comments[: last - top + 1], table, top, delimiter)
        if is_whole and not names and 6 * len(table.data) < len(table.rows):
            advice = f"--rows {first}:{last} reads those"
            raise text.source.error(
                f"it holds no table, only a few values from row {first} on; {advice}"
            )
    layout = Layout(text, delimiter, table, _fitted(names, table))
    layout.leave_out_above(table)
    layout.skip_within(table, lines, top, is_whole)
    if is_whole:
        layout.end_after(table.data, table.rows[table.stop :], is_whole)
    return layout


def _lines_to_judge(lines: Sequence[str]) -> int:
    filled = cells = 0
    for number, line in enumerate(lines):
        if filled == _FIRST_LINES or (cells > _FIRST_CELLS and filled > 20):
            return number
        filled, cells = filled + bool(line.strip()), cells + len(line) // 8
    return len(lines)


def _fills(table: Table, rest: Sequence[str], delimiter: str, text: Text) -> bool:
    """Tells, without judging all the lines that follow, that they seem to continue the table."""
    has_gap = any(not line.strip(' \t,;"') for line in rest[:-END_LINES])
    has_total = "otal" in "".join(rest) or TOTAL.search("\n".join(rest[-END_LINES:]))
    if has_gap or has_total or table.stop < len(table.rows):
        return False
    last = judged(filled_rows(rest[-5:], delimiter, 1), delimiter, text.options)
    return table.top.first < table.stop / 2 and all(map(table.columns.is_even, last))


def _commented_names(lines: Sequence[str], table: Table, top: int, delimiter: str) -> list[str]:
    """Reads names as `np.savetxt` writes them. Before a digit, # only comments out."""
    width, first = table.columns.width, table.data[0].number - top
    above = [x.replace("#", " ", 1) for x in lines[:first][-3:] if re.match(r"\s*#(?!\d)", x)]
    above = [line.lstrip("#") for line in above if not re.fullmatch(RULER, line)]
    rows = filled_rows(above, " " if delimiter == ONE_COLUMN else delimiter, 1)
    if delimiter == " " and (
        aligned := Aligned.of([x for x in lines[first:] if x[:1] != "#"], width)
    ):
        rows = sorted([*filled_rows(above, aligned, 1), *rows], key=lambda row: row.number)
    return next((x.cells for x in reversed(rows) if len(x.cells) == width and all(x.cells)), [])


def _fitted(names: Sequence[str], table: Table) -> list[str]:
    """Each row may end in a delimiter that the names lack, or the other way round."""
    width, fitted = table.columns.width, [" ".join(name.split()) for name in names]
    if all(len(name) > 2 and name[0] == name[-1] == "'" for name in fitted if name):
        fitted = [name[1:-1] for name in fitted]
    if not names:
        return [""] * width if width > 1 else ["values"]
    while len(fitted) > width and not fitted[-1]:
        fitted.pop()
    return fitted + [""] * (width - len(fitted)) * (table.columns.least_width <= len(fitted))


def _without_comments(lines: Sequence[str]) -> list[str]:
    return ["" if re.fullmatch(SURE_COMMENT, x.strip()) else x for x in lines]


def _lines_like(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"(?m)^(?:%b)$" % pattern)
