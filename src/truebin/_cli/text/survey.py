"""Learns each column's form, and its decimal mark or order of dates, from its first cells."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from functools import cached_property
from typing import NamedTuple

from truebin._cli.messages import SpellingError, TextError, quoted
from truebin._cli.options import TextOptions
from truebin._cli.readers.reader import Reader
from truebin._cli.text import cells, spelling
from truebin._cli.text.cells import Texts
from truebin._cli.text.stream import Chunk

_SAMPLE_CELLS = 200
_MARK_DOUBT = "may have a decimal mark or a thousands mark; pass --decimal . or --decimal ,"
_ORDER_DOUBT = "may be one of several days; pass --dates dmy, --dates mdy or --dates ymd"


class CellReader(Reader):
    """Reads a format whose file comes in chunks of rows, and those as columns of cells."""

    options: TextOptions
    delimiter = ""
    row_noun = "row"

    @abstractmethod
    def chunks(self) -> Generator[Chunk, None, None]: ...

    @abstractmethod
    def cells_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Texts]:
        """Runs on several threads at once."""

    @abstractmethod
    def row_of(self, chunk: Chunk, name: str, index: int) -> int:
        """Returns the row of the file in which a cell lies."""

    def about(self, chunk: Chunk, name: str, found: Texts, index: int, cause: str) -> str:
        place = f"{self.row_noun} {self.row_of(chunk, name, index)}, column {quoted(name)}"
        return f"{self.source.label}: {place}: {quoted(found[index].as_py().strip(), 40)} {cause}"


class FirstCells(NamedTuple):
    chunk: Chunk  # The first in which the column has a value.
    text: Texts
    words: list[str]
    form: spelling.Form


class Survey:
    """Always looks from the start of the file, so that it does not matter which chunk asks."""

    def __init__(self, reader: CellReader) -> None:
        self._reader = reader
        self.refused: dict[str, SpellingError] = {}
        self._samples: dict[str, FirstCells] = {}
        self._conventions: dict[str, str] = {}
        self._doubts: dict[str, str] = {}  # On a column's first cell that may follow several.
        self._searched: set[str] = set()

    def sample(self, name: str) -> FirstCells | None:
        """Returns None for a column without a value."""
        return self._early_sample(name) or self._all_samples.get(name)

    def convention(self, name: str, likely_next: Iterable[str]) -> str:
        """Takes the one that the first chunk to tell shows. A search serves `likely_next` too."""
        if not self._settles(name, *self._samples[name][:2]) and name not in self._searched:
            names = {name, *likely_next} & self._samples.keys() - self._searched
            self._searched |= names
            self._search(sorted(names), self._settles)
        if name not in self._conventions and name in self._doubts:
            raise SpellingError(self._doubts[name])
        return self._conventions.get(name, ".")

    def refuse(self, name: str, error: SpellingError) -> SpellingError:
        """Remembers the first reason for which a column cannot be read, and returns that."""
        return self.refused.setdefault(name, error)

    def holds_text(self, name: str) -> TextError:
        chunk, text, words, _ = self._samples[name]
        forms = Counter(map(spelling.form_of, words))
        plain = [word for word in words if spelling.form_of(word).kind == "text"]
        cause = "is no number or time" if plain else "has a unit that the other cells do not share"
        usual = forms.most_common(1)[0][0]
        word = next(iter(plain or [word for word in words if spelling.form_of(word) != usual]))
        about = self._reader.about(chunk, name, text, text.to_pylist().index(word), cause)
        if len(plain) < len(words) / 2 or any(map(spelling.is_value, words)):
            self._reader.source.run.note(f"{about}, so the column is taken for text")
        return TextError(about)

    def _search(self, names: list[str], finds: Callable[[str, Chunk, Texts], object]) -> None:
        source = self._reader.source
        with closing(self._reader.chunks()) as chunks:
            while names and (chunk := next(chunks, None)):
                found = self._reader.cells_in(chunk, names)
                names = [name for name in names if not finds(name, chunk, found[name])]
                source.run.progress.show(f"searching {source.name}", chunk.done)

    @cached_property
    def _first_cells(self) -> tuple[Chunk, dict[str, Texts]] | None:
        with closing(self._reader.chunks()) as chunks:
            return next(((c, self._reader.cells_in(c, self._reader.names)) for c in chunks), None)

    def _early_sample(self, name: str) -> FirstCells | None:
        return (first := self._first_cells) and self._sampled(name, first[0], first[1][name])

    @cached_property
    def _all_samples(self) -> dict[str, FirstCells]:
        self._search([n for n in self._reader.names if not self._early_sample(n)], self._sampled)
        return self._samples

    def _sampled(self, name: str, chunk: Chunk, found: Texts) -> FirstCells | None:
        if name not in self._samples and found.null_count < len(found):
            text = cells.tidied(found, self._reader.options.missing)
            if words := text.drop_null()[:_SAMPLE_CELLS].to_pylist():
                form = spelling.usual_form(
                    map(spelling.form_of, words), 0.1 if self._reader.options.skip_bad else 0.5
                )
                self._samples[name] = FirstCells(chunk, text, words, form)
        return self._samples.get(name)

    def _settles(self, name: str, chunk: Chunk, found: Texts) -> bool:
        is_time, unit = self._samples[name].form.kind == "time", self._samples[name].form.unit
        if name not in self._conventions and (is_time or cells.has_marks(found)):
            text = cells.tidied(found, self._reader.options.missing)
            shown, either = cells.orders_shown(text) if is_time else cells.marks_shown(text, unit)
            if shown:
                self._conventions[name] = shown.most_common(1)[0][0]
            elif either is not None and name not in self._doubts:
                cause = _ORDER_DOUBT if is_time else _MARK_DOUBT
                self._doubts[name] = self._reader.about(chunk, name, text, either, cause)
                if not is_time and (usual := self._usual_mark("." in text[either].as_py())):
                    self._conventions[name] = usual
        return name in self._conventions

    def _usual_mark(self, has_point: bool) -> str | None:
        """Decides for a column with only such cells as 1.234 or 1,234, by the other columns."""
        shown, delimiter = self._marks_in_file, self._reader.delimiter
        if shown == {"."} or (has_point and "," not in shown and delimiter != ";"):
            return "."
        return "," if shown == {","} and (delimiter in (";", "\t") or not has_point) else None

    @cached_property
    def _marks_in_file(self) -> set[str]:
        samples = filter(None, map(self._early_sample, self._reader.names))
        numeric = (one for one in samples if one.form.kind == "number")
        return {mark for one in numeric for mark in cells.marks_shown(one.text, one.form.unit)[0]}
