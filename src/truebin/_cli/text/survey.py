"""The first cells of each column, which say what kind it is."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import cached_property
from typing import NamedTuple

from truebin._cli.messages import NotNumericError, quoted
from truebin._cli.readers.reader import Reader
from truebin._cli.text import cells, spelling
from truebin._cli.text.cells import Cells
from truebin._cli.text.stream import Chunk, decoded

_SAMPLE_CELLS = 200
# $12, 12 kg, 31/01/2013, 31 Jan 2013, January 31, 2013.
_NEARLY_A_NUMBER = re.compile(r"\W{0,2}\d[\d\W]*\D{0,4}|(\d\d?\W+\w+|\w+ \d\d?)\W+\d{4}[\d :]*")


class CellReader(Reader):
    """A format whose file comes in chunks of rows, and those as columns of cells."""

    delimiter: str | None = None

    @abstractmethod
    def chunks(self) -> Generator[Chunk, None, None]: ...

    @abstractmethod
    def cells_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Cells]:
        """Runs on several threads at once."""

    @abstractmethod
    def row_of(self, chunk: Chunk, name: str, index: int) -> int:
        """The row of the file in which a cell lies."""

    def about(self, chunk: Chunk, name: str, found: Cells, index: int, cause: str) -> str:
        cell, row = found[index].as_py(), self.row_of(chunk, name, index)
        word = (decoded(cell) if isinstance(cell, bytes) else cell).strip()
        place = f"{self.source.label}: row {row}, column {quoted(name)}"
        return f"{place}: {quoted(word, 40)} {cause}"


class Sample(NamedTuple):
    """The first cells of a column that are not all missing."""

    chunk: Chunk
    text: Cells

    @classmethod
    def of(cls, chunk: Chunk, found: Cells) -> Sample | None:
        if found.null_count < len(found) > (text := cells.tidied(found)).null_count:
            return cls(chunk, text)
        return None

    @property
    def words(self) -> list[str]:
        return self.text.drop_null()[:_SAMPLE_CELLS].to_pylist()  # type: ignore[no-any-return]

    def kind(self) -> spelling.Kind:
        """If half of its cells are numbers, the others are mistakes and not labels."""
        kinds = Counter(map(spelling.kind_of, self.words))
        text = kinds.pop("text", 0)
        return "text" if text > kinds.total() else kinds.most_common(1)[0][0]


class Survey:
    def __init__(self, reader: CellReader) -> None:
        self._reader = reader

    def sample(self, name: str) -> Sample | None:
        """None for a column without a value."""
        return self.early_sample(name) or self._late_samples.get(name)

    def holds_text(self, name: str, sample: Sample) -> NotNumericError:
        words = sample.words
        word = next((word for word in words if not spelling.is_value(word)), words[0])
        index = sample.text.to_pylist().index(word)
        about = self._reader.about(
            sample.chunk, name, sample.text, index, "is no number or ISO time"
        )
        nearly = sum(bool(_NEARLY_A_NUMBER.fullmatch(word)) for word in words)
        if nearly > len(words) / 2 or any(map(spelling.is_value, words)):
            self._reader.source.run.notes[f"{about}, so the column is left out"] = None
        return NotNumericError(about)

    @cached_property
    def first_cells(self) -> tuple[Chunk, dict[str, Cells]] | None:
        reader = self._reader
        with closing(reader.chunks()) as chunks:
            return next(((chunk, reader.cells_in(chunk, reader.names)) for chunk in chunks), None)

    def early_sample(self, name: str) -> Sample | None:
        if self.first_cells is None:
            return None
        chunk, found = self.first_cells
        return Sample.of(chunk, found[name])

    @cached_property
    def _late_samples(self) -> dict[str, Sample]:
        """Of all the columns that start empty, in one search."""
        samples: dict[str, Sample] = {}
        reader, source = self._reader, self._reader.source
        empty = [name for name in reader.names if self.early_sample(name) is None]
        with closing(reader.chunks()) as chunks:
            for chunk in chunks:
                for name, found in reader.cells_in(chunk, empty).items():
                    if sample := Sample.of(chunk, found):
                        samples[name] = sample
                empty = [name for name in empty if name not in samples]
                if not empty:
                    break
                source.run.progress.show(f"searching {source.name}", chunk.done)
        return samples
