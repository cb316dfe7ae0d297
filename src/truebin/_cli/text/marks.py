"""Finds each column's decimal mark: the one that the first chunk to tell shows most often.

That is from the start of the file, so that it does not matter which chunk asks.
"""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import cached_property
from itertools import islice

from truebin._cli.messages import InputError
from truebin._cli.text import cells
from truebin._cli.text.cells import Cells
from truebin._cli.text.stream import Chunk
from truebin._cli.text.survey import CellReader, Survey


class DecimalMarks:
    def __init__(self, reader: CellReader, survey: Survey) -> None:
        self._reader, self._survey = reader, survey
        self._marks: dict[str, str] = {}
        self._doubts: dict[str, str] = {}  # On a column's first cell that may have either.
        self._searched: set[str] = set()
        self._search: Iterator[bool] = iter(())

    def of(self, name: str, likely_next: Iterable[str]) -> str:
        """One search of the file serves the `likely_next` columns too, and pauses between them."""
        if name not in self._searched:
            self._look_at_start([name])
            if name not in self._marks:
                paused = self._reader.source.run.paused_search
                paused.close()
                self._searched = {name, *likely_next}
                paused.callback(self._searched.clear)  # Once closed, it must start again.
                search = closing(self._chunk_by_chunk(sorted(self._searched)))
                self._search = paused.enter_context(search)
        while name not in self._marks and next(self._search, False):
            pass
        if name not in self._marks and name in self._doubts:
            raise InputError(self._doubts[name])
        return self._marks.get(name, ".")

    def _look_at_start(self, names: Iterable[str]) -> None:
        """Nearly always enough."""
        for name in names:
            if sample := self._survey.sample(name):
                self._look_at(name, sample.chunk, sample.text)

    def _chunk_by_chunk(self, names: list[str]) -> Generator[bool, None, None]:
        self._look_at_start(names)
        yield True
        with closing(self._reader.chunks()) as chunks:
            for chunk in islice(chunks, 1, None):
                open_names = [name for name in names if name not in self._marks]
                for name, found in self._reader.cells_in(chunk, open_names).items():
                    self._look_at(name, chunk, found)
                yield True

    def _look_at(self, name: str, chunk: Chunk, found: Cells) -> None:
        if name in self._marks or not cells.has_marks(found):
            return
        text = cells.tidied(found)
        shown, either = cells.marks_shown(text)
        if any(shown.values()):
            self._marks[name] = max(shown, key=shown.__getitem__)
        elif either is not None and name not in self._doubts:
            if usual := self._usual_mark(has_point="." in text[either].as_py()):
                self._marks[name] = usual
                return
            cause = "may have a decimal mark or a thousands mark; pass --decimal . or --decimal ,"
            self._doubts[name] = self._reader.about(chunk, name, text, either, cause)

    def _usual_mark(self, *, has_point: bool) -> str | None:
        """For a column with only such cells as 1.234 or 1,234, going by the other columns."""
        shown = self._marks_in_file
        if shown == {"."} or (has_point and "," not in shown and self._reader.delimiter != ";"):
            return "."
        if shown == {","} and (self._reader.delimiter in (";", "\t") or not has_point):
            return ","
        return None

    @cached_property
    def _marks_in_file(self) -> set[str]:
        return {
            mark
            for sample in filter(None, map(self._survey.early_sample, self._reader.names))
            if sample.kind() == "number"
            for mark, uses in cells.marks_shown(sample.text)[0].items()
            if uses
        }
