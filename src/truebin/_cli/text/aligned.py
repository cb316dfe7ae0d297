"""Splits lines by position, for tables whose cells may be blank or may hold spaces."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Sequence

import numpy as np

_WORD = re.compile(r"\S+")
_OVERHANG = 16  # A name may reach so many letters beyond the last column. A longer line is prose.


class Aligned(str):
    """The delimiter of a table with aligned columns.

    As a string it is a tab, so that it serves like any other delimiter once `tabbed` has put tabs
    between the columns of each line.
    """

    cuts: list[float]  # The middles of the blank strips between the columns.
    end: int  # The position after the last column.

    @classmethod
    def of(cls, lines: Sequence[str], most_columns: int | None) -> Aligned | None:
        """Finds the strips that are blank in all these lines of data.

        Returns None if there is no such strip, or if no line is padded with several spaces.
        """
        is_used = np.zeros(max(map(len, lines), default=0) + 2, np.int8)  # Blank at both ends.
        for line in lines:
            is_used[1 : len(line) + 1] |= np.array([*line]) != " "
        starts, stops = np.flatnonzero(np.diff(is_used)).reshape(-1, 2).T
        if len(starts) < 2 or not any("  " in line for line in lines):
            return None
        cuts = ((stops[:-1] + starts[1:]) / 2).tolist()
        found = cls("\t")
        found.cuts = cuts if most_columns is None else cuts[: most_columns - 1]
        found.end = int(stops[-1])
        return found

    def tabbed(self, line: str) -> str:
        """Returns the line with tabs between its cells. Each word goes where its middle lies."""
        if line[:1] == "|":  # Names may stand between bars, above data that has none.
            line = line.replace("|", " ")
        words = list(_WORD.finditer(line))
        width = len(self.cuts) + 1
        is_unaligned = "  " not in line.strip() or len(line.rstrip()) > self.end + _OVERHANG
        is_prose = is_unaligned and 4 * sum(word[0][-1].isdigit() for word in words) <= len(words)
        if is_prose or line[:1] == "#":
            # Such a line stays in one piece, unless it has just one word for each column.
            return "\t".join(line.split()) if len(words) == width else line.strip()
        cells: list[list[str]] = [[] for _ in range(width)]
        for word in words:
            cells[bisect(self.cuts, sum(word.span()) / 2)].append(word[0])
        return "\t".join(map(" ".join, cells)) if words else ""
