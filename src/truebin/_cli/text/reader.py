"""What the text formats share: each column's kind, decimal mark and type, and the passes."""

from __future__ import annotations

import re
import threading
from abc import abstractmethod
from collections import Counter
from collections.abc import Container, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import pyarrow as pa

from truebin._arrays import intake
from truebin._arrays.number_type import NumberType
from truebin._cli.messages import FillerError, InputError, NotNumericError, quoted
from truebin._cli.readers.ahead import interleaved
from truebin._cli.readers.reader import Block, Blocks, Reader, Request
from truebin._cli.text import cells, spelling
from truebin._cli.text.cells import CellError, Cells, Values
from truebin._cli.text.replay import Replay
from truebin._cli.text.stream import Chunk, Text, decoded

_SAMPLE_CELLS = 200
# A column moves to the right as its cells demand.
_WIDENING = [
    *(pa.bool_(), pa.int64(), pa.uint64(), pa.float64()),
    *(pa.date32(), *map(pa.timestamp, ("s", "ms", "us", "ns"))),
]
# $12, 12 kg, 31/01/2013, 31 Jan 2013, January 31, 2013.
_NEARLY_A_NUMBER = re.compile(r"\W{0,2}\d[\d\W]*\D{0,4}|(\d\d?\W+\w+|\w+ \d\d?)\W+\d{4}[\d :]*")


class _Sample(NamedTuple):
    """The first cells of a column that are not all missing."""

    chunk: Chunk
    text: Cells

    @property
    def words(self) -> list[str]:
        return self.text.drop_null()[:_SAMPLE_CELLS].to_pylist()  # type: ignore[no-any-return]


@dataclass
class _Column:
    kind: spelling.Kind
    zoned: bool = False
    decimal: str | None = None
    type: Any = None
    negative: bool = False
    long: bool = False

    def widen(self, values: Values) -> None:
        self.negative |= values.negative
        self.long |= values.long
        self.type = max(self.type or values.array.type, values.array.type, key=_WIDENING.index)
        if self.type == pa.uint64() and self.negative:
            self.type = pa.float64()


class TextReader(Reader):
    delimiter: str | None = None
    unnamed: Container[str] = ()

    def __init__(self, text: Text, decimal: str | None) -> None:
        self.source, self.text, self.decimal = text.source, text, decimal
        self.columns: dict[str, _Column] = {}
        self._deciding = threading.RLock()
        self._replay: Replay | None = None

    @abstractmethod
    def chunks(self) -> Generator[Chunk, None, None]: ...

    @abstractmethod
    def cells_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Cells]:
        """Runs on several threads at once."""

    @abstractmethod
    def row_of(self, chunk: Chunk, index: int) -> int:
        """The row of the file in which a cell lies."""

    def advice(self, chunk: Chunk, index: int) -> str:
        """On a cell that is no number."""
        return ""

    def after_pass(self) -> None:
        """The place for notes on the file as a whole."""

    def values_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Values]:
        found = self.cells_in(chunk, names)
        return {name: self.converted(chunk, name, found[name]) for name in names}

    def type_of(self, name: str) -> NumberType:
        if name not in self.columns:
            self._classify(name)
        return intake.read(pa.nulls(1, self.columns[name].type), name).type

    def blocks(self, request: Request) -> Blocks:
        replay, self._replay = self._replay, Replay(self.source.run) if request.again else None
        batches = iter(replay) if replay and replay.is_whole else self._parsed(request.needed)
        for arrays, done in batches:
            if self._replay is not None:
                self._replay.add(arrays, done)
            columns = {
                name: intake.read(self._widened(name, arrays[name]), name)
                for name in request.needed
            }
            weights = None if request.weights is None else columns[request.weights]
            yield from (Block(name, columns[name], weights, done) for name in request.names)

    def converted(self, chunk: Chunk, name: str, found: Cells) -> Values:
        column = self.columns[name]
        try:
            if column.kind == "time":
                return cells.times(found, zoned=column.zoned)
            if column.kind == "truth value":
                return cells.truth_values(found)
            return cells.numbers(found, partial(self._decimal_mark, name))
        except CellError as error:
            about = self._about(chunk, name, found, error.index, error.cause)
            raise InputError(about + self.advice(chunk, error.index)) from None

    def _parsed(self, names: Sequence[str]) -> Iterator[tuple[dict[str, Any], float]]:
        def parse(chunk: Chunk) -> Iterator[tuple[dict[str, Values], float]]:
            yield self.values_in(chunk, names), chunk.done

        with (
            closing(self.chunks()) as chunks,
            closing(interleaved(map(parse, chunks), self.source.run.threads)) as parsed,
        ):
            for found, done in parsed:
                for name, values in found.items():
                    self.columns[name].widen(values)
                yield {name: values.array for name, values in found.items()}, done
        for name in names:
            if self.columns[name].long and self.columns[name].type == pa.float64():
                self.source.note(
                    f"column {quoted(name)} fits no integer type, so its integers beyond 2**53 "
                    "are rounded to float64"
                )
        self.after_pass()

    def _widened(self, name: str, array: Any) -> Any:
        wanted = self.columns[name].type
        return array if array.type == wanted else array.cast(wanted, safe=wanted != pa.float64())

    @cached_property
    def _first_cells(self) -> tuple[Chunk, dict[str, Cells]] | None:
        with closing(self.chunks()) as chunks:
            return next(((chunk, self.cells_in(chunk, self.names)) for chunk in chunks), None)

    def _early_sample(self, name: str) -> _Sample | None:
        if self._first_cells is None:
            return None
        chunk, found = self._first_cells
        text = cells.tidied(found[name])
        return _Sample(chunk, text) if text.null_count < len(text) else None

    @cached_property
    def _late_samples(self) -> dict[str, _Sample]:
        """Of all the columns that start empty, in one search."""
        samples: dict[str, _Sample] = {}
        empty = [name for name in self.names if self._early_sample(name) is None]
        with closing(self.chunks()) as chunks:
            for chunk in chunks:
                for name, found in self.cells_in(chunk, empty).items():
                    if found.null_count < len(found) > (text := cells.tidied(found)).null_count:
                        samples[name] = _Sample(chunk, text)
                empty = [name for name in empty if name not in samples]
                if not empty:
                    break
                self.source.run.progress.show(f"searching {self.source.name}", chunk.done)
        return samples

    def _classify(self, name: str) -> None:
        sample = self._early_sample(name) or self._late_samples.get(name)
        if sample is None and name in self.unnamed:
            raise FillerError(f"{self.source.label}: column {quoted(name)} is empty")
        if sample is None:
            self.columns[name] = _Column("number", type=pa.float64())
            return
        words = sample.words
        kind = _kind_of_column(words)
        if kind == "text":
            raise self._holds_text(name, sample)
        self.columns[name] = _Column(kind, cells.is_zoned(sample.text.drop_null()))
        self.columns[name].widen(self.converted(sample.chunk, name, sample.text))

    def _holds_text(self, name: str, sample: _Sample) -> NotNumericError:
        words = sample.words
        word = next((word for word in words if not spelling.is_value(word)), words[0])
        index = sample.text.to_pylist().index(word)
        about = self._about(sample.chunk, name, sample.text, index, "is no number or ISO time")
        nearly = sum(bool(_NEARLY_A_NUMBER.fullmatch(word)) for word in words)
        if nearly > len(words) / 2 or any(map(spelling.is_value, words)):
            self.source.run.notes[f"{about}, so the column is left out"] = None
        return NotNumericError(about)

    def _decimal_mark(self, name: str) -> str:
        column = self.columns[name]
        with self._deciding:
            column.decimal = column.decimal or self.decimal or self._find_decimal_mark(name)
        return column.decimal

    def _find_decimal_mark(self, name: str) -> str:
        """From the start of the file, so that it does not matter which chunk asks."""
        ambiguous = None
        for chunk, found in self._cells_of(name):
            if not cells.has_marks(found):
                continue
            text = cells.tidied(found)
            shown, either = cells.marks_shown(text)
            if any(shown.values()):
                return max(shown, key=shown.__getitem__)
            if either is not None and ambiguous is None:
                if usual := self._usual_mark(has_point="." in text[either].as_py()):
                    return usual
                cause = (
                    "may have a decimal mark or a thousands mark; pass --decimal . or --decimal ,"
                )
                ambiguous = self._about(chunk, name, text, either, cause)
        if ambiguous is not None:
            raise InputError(ambiguous)
        return "."

    def _cells_of(self, name: str) -> Iterator[tuple[Chunk, Cells]]:
        if self._first_cells is not None:
            yield self._first_cells[0], self._first_cells[1][name]  # Nearly always enough.
        with closing(self.chunks()) as chunks:
            next(chunks, None)
            yield from ((chunk, self.cells_in(chunk, [name])[name]) for chunk in chunks)

    def _usual_mark(self, *, has_point: bool) -> str | None:
        """For a column with only such cells as 1.234 or 1,234, going by the other columns."""
        shown = self._marks_in_file
        if shown == {"."} or (has_point and "," not in shown and self.delimiter != ";"):
            return "."
        if shown == {","} and (self.delimiter in (";", "\t") or not has_point):
            return ","
        return None

    @cached_property
    def _marks_in_file(self) -> set[str]:
        return {
            mark
            for sample in filter(None, map(self._early_sample, self.names))
            if _kind_of_column(sample.words) == "number"
            for mark, uses in cells.marks_shown(sample.text)[0].items()
            if uses
        }

    def _about(self, chunk: Chunk, name: str, found: Cells, index: int, cause: str) -> str:
        cell, row = found[index].as_py(), self.row_of(chunk, index)
        word = (decoded(cell) if isinstance(cell, bytes) else cell).strip()
        place = f"{self.source.label}: row {row}, column {quoted(name)}"
        return f"{place}: {quoted(word, 40)} {cause}"


def _kind_of_column(words: Sequence[str]) -> spelling.Kind:
    """If half of its cells are numbers, the others are mistakes and not labels."""
    kinds = Counter(map(spelling.kind_of, words))
    text = kinds.pop("text", 0)
    return "text" if text > kinds.total() else kinds.most_common(1)[0][0]
