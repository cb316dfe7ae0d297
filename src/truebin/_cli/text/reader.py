"""Converts the chunks of a file of text into blocks of values, for all formats of text."""

from __future__ import annotations

import datetime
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
from truebin._cli.messages import FillerError, SpellingError, counted, quoted
from truebin._cli.numbered_times import USUAL_SERIALS
from truebin._cli.readers import labels
from truebin._cli.readers.ahead import interleaved
from truebin._cli.readers.reader import Block, Blocks, Field, Request
from truebin._cli.text import cells, dates, spelling
from truebin._cli.text.cells import CellError, Texts, Values
from truebin._cli.text.spool import Spool
from truebin._cli.text.stream import Chunk, Text
from truebin._cli.text.survey import CellReader, Survey

_NAMES_OF_DATES = r"(?i)dat[aeu]|fecha|day\b|week|month|period|time|when|_at$"
_LONGEST_ADVISED_CELL = 43  # A message does not repeat a longer cell in the advice on --missing.
# A column's type moves towards the end of this list as its cells demand.
_WIDENING = [
    *(pa.bool_(), pa.int64(), pa.uint64(), pa.float64(), pa.date32()),
    *map(pa.timestamp, ("s", "ms", "us", "ns")),
    *map(pa.duration, ("s", "ms", "us", "ns")),
]


@dataclass
class _TextColumn:
    """How a column's cells are converted, and the type that holds all of them so far."""

    kind: spelling.CellType
    unit: str = ""
    zoned: bool = False  # Whether its times have a time zone.
    convention: str | None = None  # Its decimal mark, or the order of its dates, once needed.
    has_seconds: bool = True  # Whether a duration such as 1:30 is minutes and seconds.
    type: Any = None  # An Arrow type.
    # These gather the fields of the same names in the `Values` of all chunks so far.
    has_negative: bool = False
    has_long: bool = False
    offsets: frozenset[datetime.tzinfo] = frozenset()

    def widen(self, values: Values) -> None:
        """Widens the type so that it holds the values of one more chunk."""
        self.has_negative |= values.has_negative
        self.has_long |= values.has_long
        self.offsets |= values.offsets
        needed = arrow.inner_type(values.array.type) or values.array.type
        self.type = max(self.type or needed, needed, key=_WIDENING.index)
        if self.type == pa.uint64() and self.has_negative:
            self.type = pa.float64()


class TextReader(CellReader):
    """The base of the readers of text. A subclass splits the file into chunks and cells.

    A column's first cells give it a kind and a type. Later cells may widen the type, as a single
    decimal turns int64 into float64.
    """

    flags = frozenset(
        ("--skip-bad", "--rows", "--header", "--delimiter", "--decimal", "--dates", "--encoding")
    )
    is_by_row = True
    unnamed: Container[str] = ()  # The columns whose names are made up, such as `column3`.

    def __init__(self, text: Text) -> None:
        self.source, self.text, self.options = text.source, text, text.options
        self.columns: dict[str, _TextColumn] = {}
        # How many rows --skip-bad skips in each chunk. The key is the chunk's first row, so that
        # a chunk counts once however often it is read.
        self.bad_rows: dict[int, int] = {}
        self._survey = Survey(self)
        self._convention_lock = threading.RLock()
        self._spool: Spool | None = None

    def advice(self, row: int) -> str:
        """Returns the end of a message on a bad cell, with the flags that leave out its row."""
        return f", and --rows :{row - 1} stops before it"

    def after_pass(self, rows: int) -> None:
        """Leaves the notes on the file as a whole, after a pass that has read so many rows."""
        if skipped := sum(self.bad_rows.values()):
            self.source.note(f"skipped {counted(skipped, f'bad {self.row_noun}')}")

    def values_in(
        self, chunk: Chunk, fields: Sequence[Field]
    ) -> dict[Field, Values | SpellingError]:
        """Splits a chunk and converts these fields. Several threads may call it at once."""
        found = self.cells_in(chunk, list(dict.fromkeys(field.name for field in fields)))
        return {field: self.converted(chunk, field, found[field.name]) for field in fields}

    def type_of(self, name: str) -> NumberType:
        if name in self._survey.refused:
            raise self._survey.refused[name]
        if name not in self.columns:
            self._classify(name)
        return arrow.strided(pa.nulls(1, self.columns[name].type), name).type

    def unit_of(self, name: str) -> str:
        return self.columns[name].unit if name in self.columns else ""

    def offsets_of(self, name: str) -> frozenset[datetime.tzinfo]:
        return self.columns[name].offsets if name in self.columns else frozenset()

    def blocks(self, request: Request) -> Blocks:
        new_spool = None
        if self._spool is not None and self._spool.holds(request.needed):
            batches = iter(self._spool)
        else:
            batches = self._parsed(request.needed)
            if request.again:
                new_spool = Spool(self.source.run)
        for arrays, done in batches:
            if new_spool is not None:
                new_spool.add(arrays, done)
            beside = {
                role: self._column(field, arrays[field]) for role, field in request.beside.items()
            }
            for field in filter(arrays.__contains__, request.fields):
                array, more_missing = arrays[field], 0
                # Of a rare key in JSON, one null stands for a run of records that lack it.
                if not beside and pa.types.is_run_end_encoded(array.type):
                    more_missing = len(array) - len(array.values)
                    array = array.values
                yield Block(field, self._column(field, array), beside, done, more_missing)
        if new_spool is not None:  # Only a pass that has reached the end may be replayed.
            self._spool = new_spool

    def converted(self, chunk: Chunk, field: Field, found: Texts) -> Values | SpellingError:
        """Converts a field's cells. An error is returned, so that the other fields can go on."""
        if field.as_labels:
            return Values(labels.encoded(found, cells.tidied))
        name = field.name
        if self.options.missing:
            found = cells.tidied(found, self.options.missing)
        unreadable = 0
        while True:  # With --skip-bad, each round makes the cells with one kind of fault missing.
            try:
                return self._read(name, found)._replace(unreadable=unreadable)
            except SpellingError as error:
                return error
            except CellError as error:
                if not (self.options.skip_bad and error.wrong.true_count):
                    return self._about_cell(chunk, name, found, error)
                found = cells.without(found, error.wrong)
                unreadable += error.wrong.true_count

    def _about_cell(self, chunk: Chunk, name: str, found: Texts, error: CellError) -> SpellingError:
        index = cells.first(error.wrong) or 0
        cell = shlex.quote(found[index].as_py().strip())
        are_all_alike = len(found.filter(error.wrong).unique()) == 1
        flags = "--skip-bad"
        if are_all_alike and len(cell) <= _LONGEST_ADVISED_CELL:
            flags = f"--missing {cell} or {flags}"
        cause = f"{error.cause}; {flags} counts it as missing"
        about = self.about(chunk, name, found, index, cause)
        return SpellingError(about + self.advice(self.row_of(chunk, name, index)))

    def _read(self, name: str, found: Texts) -> Values:
        column = self.columns[name]
        convention = partial(self._convention, name)
        if column.kind == "time":
            return cells.times(found, convention, zoned=column.zoned)
        if column.kind == "duration":
            return cells.durations(found, column.has_seconds)
        if column.kind == "truth value":
            return cells.truth_values(found)
        return cells.numbers(found, convention, column.unit)

    def _parsed(self, fields: Sequence[Field]) -> Iterator[tuple[dict[Field, Any], float]]:
        """Yields the arrays of each chunk, and the fraction done. Several threads parse them.

        An optional field ends at its first unreadable cell. In any other field, that is an error.
        """
        refused = self._survey.refused

        def parse(chunk: Chunk) -> Iterator[tuple[dict[Field, Values | SpellingError], float]]:
            wanted = [x for x in fields if not (x.is_optional and x.name in refused)]
            yield self.values_in(chunk, wanted) if wanted else {}, chunk.done

        unreadable, footnotes = Counter[str](), Counter[str]()
        rows = 0
        chunks = self.chunks()
        parsed = interleaved(map(parse, chunks), self.source.run.decoding_threads)
        with closing(chunks), closing(parsed):
            for found, done in parsed:
                arrays = {}
                for field, values in found.items():
                    if isinstance(values, SpellingError):
                        if not field.is_optional:
                            raise values
                        self._survey.refuse(field.name, values)
                    elif field.as_labels:
                        arrays[field] = values.array
                    elif field.name not in refused:
                        arrays[field] = values.array
                        self.columns[field.name].widen(values)
                        unreadable[field.name] += values.unreadable
                        footnotes[field.name] += values.footnotes
                rows += max(map(len, arrays.values()), default=0)
                yield arrays, done
        for name in unreadable:
            if name not in refused:
                self._note_on_column(name, unreadable[name], footnotes[name])
        self.after_pass(rows)

    def _note_on_column(self, name: str, unreadable: int, footnotes: int) -> None:
        about, note = f"column {quoted(name)}", self.source.note
        if unreadable:
            note(f"{about}: {counted(unreadable, 'unreadable cell')} counted as missing")
        if footnotes:
            note(f"{about}: {counted(footnotes, 'number')} counted without a mark such as *")
        if self.columns[name].has_long and self.columns[name].type == pa.float64():
            note(f"{about} fits no integer type, so those beyond 2**53 are rounded to float64")

    def _column(self, field: Field, array: Any) -> Strided:
        """Returns an array as a column of the library, in the type that its field has by now."""
        if pa.types.is_run_end_encoded(array.type):
            array = pc.run_end_decode(array)
        if field.as_labels:
            return labels.of_arrow(array)
        if array.type != (wanted := self.columns[field.name].type):
            array = array.cast(wanted, safe=wanted != pa.float64())
        return arrow.strided(array, field.name)

    def _classify(self, name: str) -> None:
        """Adds a column to `columns` by its first cells, or raises a NotNumericError."""
        sample = self._survey.sample(name)
        if sample is None and name in self.unnamed:
            raise FillerError(f"{self.source.label}: column {quoted(name)} is empty")
        if sample is None:
            self.columns[name] = _TextColumn("number", type=pa.float64())
            return
        if sample.form.kind == "text":
            raise self._survey.holds_text(name)
        kind, unit = sample.form
        first = next(cell for cell in sample.present if spelling.form_of(cell) == sample.form)
        time = re.match(dates.PARTS, first) if kind == "time" else None
        self.columns[name] = column = _TextColumn(kind, unit, zoned=bool(time and time["zone"]))
        if kind == "duration":
            self._judge_durations(name, sample.present)
        values = self.converted(sample.chunk, Field(name), sample.text)
        if isinstance(values, SpellingError):
            raise self._survey.refuse(name, values)
        column.widen(values)
        if self._may_hold_serials(name, sample.present):
            self.source.note(
                f"column {quoted(name)} is counted as numbers, but may hold the dates of a "
                "spreadsheet; --dates serial with --every reads it so"
            )
        if time and not re.search(r"\d{4}", time["day"]):
            self.source.note(f"the years of column {quoted(name)} are taken as 1969 to 2068")

    def _may_hold_serials(self, name: str, first_cells: Sequence[str]) -> bool:
        """Tells whether a column may hold a spreadsheet's dates as their numbers, such as 45322."""
        if self.options.dates == "serial" or not re.search(_NAMES_OF_DATES, name):
            return False
        days = (cell.replace(",", ".").partition(".")[0] for cell in first_cells)
        return all(day.isdecimal() and int(day) in USUAL_SERIALS for day in days)

    def _judge_durations(self, name: str, first_cells: Sequence[str]) -> None:
        """Takes 1:30 as hours and minutes, unless some cell has seconds or lies past 24:59."""
        matches = [match for cell in first_cells if (match := re.match(spelling.DURATION, cell))]
        has_seconds = any(
            match["hours"] or match["fraction"] or int(match["minutes"]) > 24 for match in matches
        )
        self.columns[name].has_seconds = has_seconds
        if not any(match["hours"] for match in matches):
            parts = "minutes and seconds" if has_seconds else "hours and minutes"
            example = quoted(matches[0].group())
            self.source.note(f"column {quoted(name)} is read as {parts}, as in {example}")

    def _convention(self, name: str) -> str:
        """Returns a column's decimal mark or order of dates, from a flag or from the survey."""
        column = self.columns[name]
        given = self.options.dates if column.kind == "time" else self.options.decimal
        with self._convention_lock:
            alike = (other for other in self.columns if self.columns[other].kind == column.kind)
            column.convention = column.convention or given or self._survey.convention(name, alike)
        return column.convention
