"""The passes over a file of text, during which each column's type widens as it must."""

from __future__ import annotations

import threading
from collections.abc import Container, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from truebin._arrays import arrow
from truebin._arrays.column import Column
from truebin._arrays.number_type import NumberType
from truebin._cli.messages import FillerError, InputError, quoted
from truebin._cli.readers.ahead import interleaved
from truebin._cli.readers.reader import Block, Blocks, Request
from truebin._cli.text import cells, spelling
from truebin._cli.text.cells import CellError, Cells, Values
from truebin._cli.text.marks import DecimalMarks
from truebin._cli.text.replay import Replay
from truebin._cli.text.stream import Chunk, Text
from truebin._cli.text.survey import CellReader, Survey

# A column moves to the right as its cells demand.
_WIDENING = [
    *(pa.bool_(), pa.int64(), pa.uint64(), pa.float64()),
    *(pa.date32(), *map(pa.timestamp, ("s", "ms", "us", "ns"))),
]


@dataclass
class _Column:
    kind: spelling.Kind
    zoned: bool = False
    decimal: str | None = None
    type: Any = None
    negative: bool = False
    long: bool = False

    @property
    def has_plain_floats(self) -> bool:
        return bool(self.decimal == "." and self.type == pa.float64())

    def widen(self, values: Values) -> None:
        self.negative |= values.negative
        self.long |= values.long
        self.type = max(self.type or values.array.type, values.array.type, key=_WIDENING.index)
        if self.type == pa.uint64() and self.negative:
            self.type = pa.float64()


class TextReader(CellReader):
    unnamed: Container[str] = ()

    def __init__(self, text: Text, decimal: str | None) -> None:
        self.source, self.text, self.decimal = text.source, text, decimal
        self.columns: dict[str, _Column] = {}
        self._survey = Survey(self)
        self._decimal_marks = DecimalMarks(self, self._survey)
        self._deciding = threading.RLock()
        self._replay: Replay | None = None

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
        return arrow.strided(pa.nulls(1, self.columns[name].type), name).type

    def blocks(self, request: Request) -> Blocks:
        replay, self._replay = self._replay, Replay(self.source.run) if request.again else None
        batches = iter(replay) if replay and replay.is_whole else self._parsed(request.needed)
        for arrays, done in batches:
            if self._replay is not None:
                self._replay.add(arrays, done)
            weights = request.weights and self._column(request.weights, arrays[request.weights])
            for name in request.names:
                array, left_out = arrays[name], 0
                if not weights and pa.types.is_run_end_encoded(array.type):
                    array, left_out = array.values, len(array) - len(array.values)
                yield Block(name, self._column(name, array), weights or None, done, left_out)

    def converted(self, chunk: Chunk, name: str, found: Cells) -> Values:
        column = self.columns[name]
        try:
            if column.kind == "time":
                return cells.times(found, zoned=column.zoned)
            if column.kind == "truth value":
                return cells.truth_values(found)
            return cells.numbers(found, partial(self._decimal_mark, name))
        except CellError as error:
            about = self.about(chunk, name, found, error.index, error.cause)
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
                yield {name: values.stored for name, values in found.items()}, done
        for name in names:
            if self.columns[name].long and self.columns[name].type == pa.float64():
                self.source.note(
                    f"column {quoted(name)} fits no integer type, so its integers beyond 2**53 "
                    "are rounded to float64"
                )
        self.after_pass()

    def _column(self, name: str, array: Any) -> Column:
        wanted = self.columns[name].type
        if pa.types.is_run_end_encoded(array.type):
            array = pc.run_end_decode(array)
        if array.type != wanted:
            array = array.cast(wanted, safe=wanted != pa.float64())
        return arrow.strided(array, name)

    def _classify(self, name: str) -> None:
        sample = self._survey.sample(name)
        if sample is None and name in self.unnamed:
            raise FillerError(f"{self.source.label}: column {quoted(name)} is empty")
        if sample is None:
            self.columns[name] = _Column("number", type=pa.float64())
            return
        kind = sample.kind()
        if kind == "text":
            raise self._survey.holds_text(name, sample)
        self.columns[name] = _Column(kind, cells.is_zoned(sample.text.drop_null()))
        self.columns[name].widen(self.converted(sample.chunk, name, sample.text))

    def _decimal_mark(self, name: str) -> str:
        column = self.columns[name]
        with self._deciding:
            others = (other for other, one in self.columns.items() if one.kind == "number")
            column.decimal = column.decimal or self.decimal or self._decimal_marks.of(name, others)
        return column.decimal
