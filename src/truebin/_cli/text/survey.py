"""Learns each column's form and convention from its first cells.

The *convention* of a column of numbers is its decimal mark. That of a column of times is the order
of day, month and year in its dates.
"""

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

_SAMPLE_CELLS = 200  # So many present cells tell the form of a column.
# A column holds values if this share of those cells are values.
_LEAST_VALUE_SHARE, _LEAST_VALUE_SHARE_WITH_SKIP_BAD = 0.5, 0.1
_MARK_DOUBT = "may have a decimal mark or a thousands mark; pass --decimal . or --decimal ,"
_ORDER_DOUBT = "may be one of several days; pass --dates dmy, --dates mdy or --dates ymd"


class CellReader(Reader):
    """A reader of a format that comes in chunks of rows, which it splits into columns of cells."""

    options: TextOptions
    delimiter = ""
    row_noun = "row"  # What messages call a row.

    @abstractmethod
    def chunks(self) -> Generator[Chunk, None, None]:
        """Yields the rows of data, from the first."""

    @abstractmethod
    def cells_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Texts]:
        """Returns the cells of these columns, as text. Several threads may call it at once."""

    @abstractmethod
    def row_of(self, chunk: Chunk, name: str, index: int) -> int:
        """Returns the row of the file for an index into a column that `cells_in` has returned."""

    def about(self, chunk: Chunk, name: str, found: Texts, index: int, cause: str) -> str:
        """Returns a message that names a cell and its place, and ends with the `cause`."""
        place = f"{self.row_noun} {self.row_of(chunk, name, index)}, column {quoted(name)}"
        return f"{self.source.label}: {place}: {quoted(found[index].as_py().strip(), 40)} {cause}"


class FirstCells(NamedTuple):
    """The sample from which a column's form is learnt."""

    chunk: Chunk  # The first in which the column has a cell that is not missing.
    text: Texts  # All the column's cells in that chunk, tidied.
    present: list[str]  # The first of those that are not missing.
    form: spelling.Form


class Survey:
    """What is known about the columns of a file, learnt when it is first needed.

    Each search begins at the start of the file. So the answers are the same whichever chunk
    raises a question, although threads convert the chunks in any order.
    """

    def __init__(self, reader: CellReader) -> None:
        self._reader = reader
        self.refused: dict[str, SpellingError] = {}  # The columns that cannot be read, and why.
        self._samples: dict[str, FirstCells] = {}
        self._conventions: dict[str, str] = {}
        self._doubts: dict[str, str] = {}  # A message on a column's first ambiguous cell.
        self._searched: set[str] = set()  # The columns whose convention has been searched for.

    def sample(self, name: str) -> FirstCells | None:
        """Returns the first cells of a column, or None if all its cells are missing."""
        return self._early_sample(name) or self._all_samples.get(name)

    def convention(self, name: str, likely_next: Iterable[str]) -> str:
        """Returns a column's convention, from the first chunk that shows one.

        If the file must be searched, the same pass serves the columns `likely_next` too. Raises a
        SpellingError if some cell is ambiguous and nothing settles it.
        """
        sample = self._samples[name]
        if not self._settles(name, sample.chunk, sample.text) and name not in self._searched:
            names = ({name, *likely_next} & self._samples.keys()) - self._searched
            self._searched |= names
            self._search(sorted(names), self._settles)
        if name not in self._conventions and name in self._doubts:
            raise SpellingError(self._doubts[name])
        return self._conventions.get(name, ".")

    def refuse(self, name: str, error: SpellingError) -> SpellingError:
        """Remembers the first reason for which a column cannot be read, and returns that reason."""
        return self.refused.setdefault(name, error)

    def holds_text(self, name: str) -> TextError:
        """Returns the error for a column of text, and leaves a note if it has values as well."""
        chunk, text, present, _ = self._samples[name]
        words = [cell for cell in present if spelling.form_of(cell).kind == "text"]
        if words:
            example, cause = words[0], "is no number or time"
        else:
            usual = Counter(map(spelling.form_of, present)).most_common(1)[0][0]
            example = next(cell for cell in present if spelling.form_of(cell) != usual)
            cause = "has a unit that the other cells do not share"
        about = self._reader.about(chunk, name, text, text.to_pylist().index(example), cause)
        if len(words) < len(present) / 2 or any(map(spelling.is_value, present)):
            self._reader.source.run.note(f"{about}, so the column is taken for text")
        return TextError(about)

    def _search(self, names: list[str], finds: Callable[[str, Chunk, Texts], object]) -> None:
        """Shows `finds` the cells of each column, chunk by chunk, until it returns a true value."""
        source = self._reader.source
        with closing(self._reader.chunks()) as chunks:
            while names and (chunk := next(chunks, None)):
                found = self._reader.cells_in(chunk, names)
                names = [name for name in names if not finds(name, chunk, found[name])]
                source.run.progress.show(f"searching {source.name}", chunk.done)

    @cached_property
    def _first_chunk(self) -> tuple[Chunk, dict[str, Texts]] | None:
        """The first chunk with the cells of all its columns, or None if there are no rows."""
        with closing(self._reader.chunks()) as chunks:
            for chunk in chunks:
                return chunk, self._reader.cells_in(chunk, self._reader.names)
        return None

    def _early_sample(self, name: str) -> FirstCells | None:
        """Returns a column's sample if that needs no search beyond the first chunk."""
        if self._first_chunk is None:
            return None
        chunk, columns = self._first_chunk
        return self._sampled(name, chunk, columns[name])

    @cached_property
    def _all_samples(self) -> dict[str, FirstCells]:
        """All samples. One search serves all the columns that begin with missing cells."""
        late = [name for name in self._reader.names if not self._early_sample(name)]
        self._search(late, self._sampled)
        return self._samples

    def _sampled(self, name: str, chunk: Chunk, found: Texts) -> FirstCells | None:
        """Returns a column's sample, which is taken from these cells if it has none yet."""
        options = self._reader.options
        if name not in self._samples and found.null_count < len(found):
            text = cells.tidied(found, options.missing)
            if present := text.drop_null()[:_SAMPLE_CELLS].to_pylist():
                share = _LEAST_VALUE_SHARE_WITH_SKIP_BAD if options.skip_bad else _LEAST_VALUE_SHARE
                form = spelling.usual_form(map(spelling.form_of, present), share)
                self._samples[name] = FirstCells(chunk, text, present, form)
        return self._samples.get(name)

    def _settles(self, name: str, chunk: Chunk, found: Texts) -> bool:
        """Looks for a column's convention in these cells, and tells whether it is now known."""
        kind, unit = self._samples[name].form
        is_time = kind == "time"
        if name not in self._conventions and (is_time or cells.has_marks(found)):
            text = cells.tidied(found, self._reader.options.missing)
            shown, unclear = cells.orders_shown(text) if is_time else cells.marks_shown(text, unit)
            if shown:
                self._conventions[name] = shown.most_common(1)[0][0]
            elif unclear is not None and name not in self._doubts:
                cause = _ORDER_DOUBT if is_time else _MARK_DOUBT
                self._doubts[name] = self._reader.about(chunk, name, text, unclear, cause)
                if not is_time and (usual := self._usual_mark("." in text[unclear].as_py())):
                    self._conventions[name] = usual
        return name in self._conventions

    def _usual_mark(self, has_point: bool) -> str | None:
        """Infers the decimal mark of a column with only cells like `1.234`, or like `1,234`.

        The other columns and the delimiter decide. Returns None if they leave a doubt.
        """
        shown, delimiter = self._marks_in_file, self._reader.delimiter
        if shown == {"."} or (has_point and "," not in shown and delimiter != ";"):
            return "."
        if shown == {","} and (delimiter in (";", "\t") or not has_point):
            return ","
        return None

    @cached_property
    def _marks_in_file(self) -> set[str]:
        """The decimal marks that the first cells of all columns of numbers show."""
        marks: set[str] = set()
        for sample in map(self._early_sample, self._reader.names):
            if sample and sample.form.kind == "number":
                shown, _ = cells.marks_shown(sample.text, sample.form.unit)
                marks.update(shown)
        return marks
