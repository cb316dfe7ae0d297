"""Splits lines by position, for tables whose cells may be blank or may hold spaces."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Sequence

import numpy as np

_WORD = re.compile(r"\S+")
_OVERHANG = 16  # A name may reach so far beyond the last column. Further words are prose.


class Aligned(str):
    """As a delimiter, this is the tab that `tabbed` puts between the columns of a line."""

    cuts: list[float]  # The middles of the blank strips between the columns.
    end: int

    @classmethod
    def of(cls, lines: Sequence[str], most_columns: int | None) -> Aligned | None:
        """Finds the strips that are blank in all these lines of data."""
        is_used = np.zeros(max(map(len, lines), default=0) + 2, np.int8)
        for line in lines:
            is_used[1 : len(line) + 1] |= np.array([*line]) != " "
        starts, stops = np.flatnonzero(np.diff(is_used)).reshape(-1, 2).T
        if len(starts) < 2 or not any("  " in line for line in lines):
            return None
        found = cls("\t")
        found.cuts = ((stops[:-1] + starts[1:]) / 2).tolist()[: most_columns and most_columns - 1]
        found.end = int(stops[-1])
        return found

    def tabbed(self, line: str) -> str:
        """Puts each word into the column in which its middle lies. Prose stays in one piece."""
        line = line.replace("|", " ") if line[:1] == "|" else line
        words = list(_WORD.finditer(line))
        is_prose = "  " not in line.strip() or len(line.rstrip()) > self.end + _OVERHANG
        if line[:1] == "#" or (
            is_prose and sum(x[0][-1].isdigit() for x in words) <= len(words) / 4
        ):
            return line.strip() if len(words) != len(self.cuts) + 1 else "\t".join(line.split())
        cells: list[list[str]] = [[] for _ in range(len(self.cuts) + 1)]
        for word in words:
            cells[bisect(self.cuts, sum(word.span()) / 2)].append(word[0])
        return "\t".join(map(" ".join, cells)) if words else ""
