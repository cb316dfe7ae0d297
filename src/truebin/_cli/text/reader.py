"""Makes the passes over a file of text, during which each column's type widens as it must."""

from __future__ import annotations

import re
import shlex
import threading
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from truebin._arrays import arrow
from truebin._arrays.column import Strided
from truebin._arrays.number_type import NumberType
from truebin._cli.messages import FillerError, counted, quoted
from truebin._cli.readers import labels
from truebin._cli.readers.ahead import interleaved
from truebin._cli.readers.reader import Block, Blocks, Field, Request
from truebin._cli.text import cells, dates, spelling
from truebin._cli.text.cells import CellError, Texts, Values
from truebin._cli.text.spool import Spool
from truebin._cli.text.stream import Chunk, Text
from truebin._cli.text.survey import CellReader, Survey

# A column moves to the right as its cells demand.
_WIDENING = [pa.bool_(), pa.int64(), pa.uint64(), pa.float64(), pa.date32()]
_WIDENING += map(pa.timestamp, ("s", "ms", "us", "ns"))


@dataclass
class _TextColumn:
    kind: spelling.CellType
    unit: str = ""
    zoned: bool = False
    convention: str | None = None  # Its decimal mark, or the order of its dates.
    type: Any = None
    negative: bool = False
    long: bool = False

    def widen(self, values: Values) -> None:
        self.negative |= values.negative
        self.long |= values.long
        own = arrow.inner_type(values.array.type) or values.array.type
        self.type = max(self.type or own, own, key=_WIDENING.index)
        if self.type == pa.uint64() and self.negative:
            self.type = pa.float64()


class TextReader(CellReader):
    unnamed: Container[str] = ()

    def __init__(self, text: Text) -> None:
        self.source, self.text, self.options = text.source, text, text.options
        self.columns: dict[str, _TextColumn] = {}
        self.bad_rows: dict[int, int] = {}  # That --skip-bad skips, by the first row of a chunk.
        self._survey = Survey(self)
        self._deciding = threading.RLock()
        self._spool: Spool | None = None

    def advice(self, row: int) -> str:
        return f", and --rows :{row - 1} stops before it"

    def after_pass(self) -> None:
        """Notes what concerns the file as a whole."""
        if skipped := sum(self.bad_rows.values()):
            self.source.note(f"skipped {counted(skipped, f'bad {self.row_noun}')}")

    def values_in(self, chunk: Chunk, fields: Sequence[Field]) -> dict[Field, Values]:
        found = self.cells_in(chunk, list({name: None for name, _ in fields}))
        return {field: self.converted(chunk, field, found[field.name]) for field in fields}

    def type_of(self, name: str) -> NumberType:
        if name in self._survey.refused:
            raise self._survey.refused[name]
        if name not in self.columns:
            self._classify(name)
        return arrow.strided(pa.nulls(1, self.columns[name].type), name).type

    def blocks(self, request: Request) -> Blocks:
        spool = None if request.again else self._spool
        self._spool = Spool(self.source.run, request.needed) if request.again else None
        for arrays, done in spool or self._parsed(request.needed):
            if self._spool is not None:
                self._spool.add(arrays, done)
            beside = {role: self._column(one, arrays[one]) for role, one in request.beside.items()}
            for field in request.fields:
                array, left_out = arrays[field], 0
                if not beside and pa.types.is_run_end_encoded(array.type):
                    array, left_out = array.values, len(array) - len(array.values)
                yield Block(field.name, self._column(field, array), beside, done, left_out)

    def converted(self, chunk: Chunk, field: Field, found: Texts) -> Values:
        if field.as_labels:
            return Values(found)
        name, unreadable = field.name, 0
        found = cells.tidied(found, self.options.missing) if self.options.missing else found
        while True:
            try:
                return self._read(name, found)._replace(unreadable=unreadable)
            except CellError as error:
                index = cells.first(error.wrong) or 0
                if not (self.options.skip_bad and error.wrong.true_count):
                    word = shlex.quote(found[index].as_py().strip())
                    flags = f"--missing {word} or " * (len(word) < 44) + "--skip-bad"
                    about = self.about(chunk, name, found, index, f"{error.cause}; {flags} counts")
                    about += f" it as missing{self.advice(self.row_of(chunk, name, index))}"
                    raise self._survey.refusal(name, about) from None
                found = cells.without(found, error.wrong)
                unreadable += error.wrong.true_count

    def _read(self, name: str, found: Texts) -> Values:
        column, convention = self.columns[name], partial(self._convention, name)
        if column.kind == "time":
            return cells.times(found, convention, zoned=column.zoned)
        if column.kind == "truth value":
            return cells.truth_values(found)
        return cells.numbers(found, convention, column.unit)

    def _parsed(self, fields: Sequence[Field]) -> Iterator[tuple[dict[Field, Any], float]]:
        def parse(chunk: Chunk) -> Iterator[tuple[dict[Field, Values], float]]:
            yield self.values_in(chunk, fields), chunk.done

        numeric = {field: self.columns[field.name] for field in fields if not field.as_labels}
        unreadable: Counter[Field] = Counter()
        parsed = interleaved(map(parse, chunks := self.chunks()), self.source.run.threads)
        with closing(chunks), closing(parsed):
            for found, done in parsed:
                for field, column in numeric.items():
                    column.widen(found[field])
                    unreadable[field] += found[field].unreadable
                yield {field: values.array for field, values in found.items()}, done
        for field, column in numeric.items():
            about, note = f"column {quoted(field.name)}", self.source.note
            if bad := unreadable[field]:
                note(f"{about}: {counted(bad, 'unreadable cell')} counted as missing")
            if column.long and column.type == pa.float64():
                note(f"{about} fits no integer type, so those beyond 2**53 are rounded to float64")
        self.after_pass()

    def _column(self, field: Field, array: Any) -> Strided:
        if pa.types.is_run_end_encoded(array.type):
            array = pc.run_end_decode(array)
        if field.as_labels:
            return labels.of_arrow(labels.encoded(array, partial(cells.tidied, as_labels=True)))
        if array.type != (wanted := self.columns[field.name].type):
            array = array.cast(wanted, safe=wanted != pa.float64())
        return arrow.strided(array, field.name)

    def unit_of(self, name: str) -> str:
        return self.columns[name].unit if name in self.columns else ""

    def _classify(self, name: str) -> None:
        sample = self._survey.sample(name)
        if sample is None and name in self.unnamed:
            raise FillerError(f"{self.source.label}: column {quoted(name)} is empty")
        if sample is None:
            self.columns[name] = _TextColumn("number", type=pa.float64())
            return
        if sample.form.kind == "text":
            raise self._survey.holds_text(name)
        first = next(word for word in sample.words if spelling.form_of(word) == sample.form)
        time = re.match(dates.PARTS, first)
        self.columns[name] = column = _TextColumn(*sample.form, zoned=bool(time and time["zone"]))
        column.widen(self.converted(sample.chunk, Field(name), sample.text))
        if time and not re.search(r"\d{4}", time["day"]):
            self.source.note(f"the years of column {quoted(name)} are taken as 1969 to 2068")

    def _convention(self, name: str) -> str:
        column = self.columns[name]
        given = self.options.dates if column.kind == "time" else self.options.decimal
        with self._deciding:
            others = (other for other, one in self.columns.items() if one.kind == column.kind)
            column.convention = column.convention or given or self._survey.convention(name, others)
        return column.convention
