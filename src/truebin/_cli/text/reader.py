"""Makes the passes over a file of text, during which each column's type widens as it must."""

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
# A column moves to the right as its cells demand.
_WIDENING = [pa.bool_(), pa.int64(), pa.uint64(), pa.float64(), pa.date32()]
_WIDENING += [
    kind(unit) for kind in (pa.timestamp, pa.duration) for unit in ("s", "ms", "us", "ns")
]


@dataclass
class _TextColumn:
    kind: spelling.CellType
    unit: str = ""
    zoned: bool = False
    convention: str | None = None  # Its decimal mark, or the order of its dates.
    type: Any = None
    negative: bool = False
    long: bool = False
    has_seconds: bool = True  # Whether a duration such as 1:30 is minutes and seconds.
    offsets: frozenset[datetime.tzinfo] = frozenset()

    def widen(self, values: Values) -> None:
        self.negative |= values.negative
        self.long |= values.long
        self.offsets |= values.offsets
        own = arrow.inner_type(values.array.type) or values.array.type
        self.type = max(self.type or own, own, key=_WIDENING.index)
        if self.type == pa.uint64() and self.negative:
            self.type = pa.float64()


class TextReader(CellReader):
    flags = frozenset(
        ("--skip-bad", "--rows", "--header", "--delimiter", "--decimal", "--dates", "--encoding")
    )
    is_by_row = True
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

    def after_pass(self, rows: int) -> None:
        """Notes what concerns the file as a whole, of which so many rows have been read."""
        if skipped := sum(self.bad_rows.values()):
            self.source.note(f"skipped {counted(skipped, f'bad {self.row_noun}')}")

    def values_in(
        self, chunk: Chunk, fields: Sequence[Field]
    ) -> dict[Field, Values | SpellingError]:
        found = self.cells_in(chunk, list({one.name: None for one in fields}))
        return {field: self.converted(chunk, field, found[field.name]) for field in fields}

    def type_of(self, name: str) -> NumberType:
        if name in self._survey.refused:
            raise self._survey.refused[name]
        if name not in self.columns:
            self._classify(name)
        return arrow.strided(pa.nulls(1, self.columns[name].type), name).type

    def offsets_of(self, name: str) -> frozenset[datetime.tzinfo]:
        return self.columns[name].offsets if name in self.columns else frozenset()

    def blocks(self, request: Request) -> Blocks:
        spool, needed = self._spool, request.needed
        if spool is not None and spool.holds(needed):
            batches, spool = iter(spool), None
        else:
            batches, spool = self._parsed(needed), Spool(self.source.run) if request.again else None
        for arrays, done in batches:
            if spool is not None:
                spool.add(arrays, done)
            beside = {role: self._column(one, arrays[one]) for role, one in request.beside.items()}
            for field in filter(arrays.__contains__, request.fields):
                array, left_out = arrays[field], 0
                if not beside and pa.types.is_run_end_encoded(array.type):
                    array, left_out = array.values, len(array) - len(array.values)
                yield Block(field, self._column(field, array), beside, done, left_out)
        self._spool = spool or self._spool

    def converted(self, chunk: Chunk, field: Field, found: Texts) -> Values | SpellingError:
        """Returns an error, and does not raise it, so that the other columns can go on."""
        if field.as_labels:
            return Values(labels.encoded(found, cells.tidied))
        name, unreadable = field.name, 0
        found = cells.tidied(found, self.options.missing) if self.options.missing else found
        while True:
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
        word = shlex.quote(found[index].as_py().strip())
        is_alone = len(found.filter(error.wrong).unique()) == 1
        flags = f"--missing {word} or " * (is_alone and len(word) < 44) + "--skip-bad"
        about = self.about(
            chunk, name, found, index, f"{error.cause}; {flags} counts it as missing"
        )
        return SpellingError(about + self.advice(self.row_of(chunk, name, index)))

    def _read(self, name: str, found: Texts) -> Values:
        column, convention = self.columns[name], partial(self._convention, name)
        if column.kind == "time":
            return cells.times(found, convention, zoned=column.zoned)
        if column.kind == "duration":
            return cells.durations(found, column.has_seconds)
        if column.kind == "truth value":
            return cells.truth_values(found)
        return cells.numbers(found, convention, column.unit)

    def _parsed(self, fields: Sequence[Field]) -> Iterator[tuple[dict[Field, Any], float]]:
        """Parses chunks on several threads. An optional field ends at its first unreadable cell."""
        refused = self._survey.refused

        def parse(chunk: Chunk) -> Iterator[tuple[dict[Field, Values | SpellingError], float]]:
            wanted = [one for one in fields if not (one.is_optional and one.name in refused)]
            yield self.values_in(chunk, wanted) if wanted else {}, chunk.done

        unreadable, footnotes, rows = Counter[str](), Counter[str](), 0
        parsed = interleaved(map(parse, chunks := self.chunks()), self.source.run.decoding_threads)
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
        for name in (name for name in unreadable if name not in refused):
            about, note, column = f"column {quoted(name)}", self.source.note, self.columns[name]
            if bad := unreadable[name]:
                note(f"{about}: {counted(bad, 'unreadable cell')} counted as missing")
            if marked := footnotes[name]:
                note(f"{about}: {counted(marked, 'number')} counted without a mark such as *")
            if column.long and column.type == pa.float64():
                note(f"{about} fits no integer type, so those beyond 2**53 are rounded to float64")
        self.after_pass(rows)

    def _column(self, field: Field, array: Any) -> Strided:
        if pa.types.is_run_end_encoded(array.type):
            array = pc.run_end_decode(array)
        if field.as_labels:
            return labels.of_arrow(array)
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
        time = re.match(dates.PARTS, first) if sample.form.kind == "time" else None
        self.columns[name] = column = _TextColumn(*sample.form, zoned=bool(time and time["zone"]))
        if column.kind == "duration":
            self._judge_durations(name, sample.words)
        if isinstance(
            values := self.converted(sample.chunk, Field(name), sample.text), SpellingError
        ):
            raise self._survey.refuse(name, values)
        column.widen(values)
        if self._may_hold_serials(name, sample.words):
            self.source.note(
                f"column {quoted(name)} is counted as numbers, but may hold the dates of a "
                "spreadsheet; --dates serial with --every reads it so"
            )
        if time and not re.search(r"\d{4}", time["day"]):
            self.source.note(f"the years of column {quoted(name)} are taken as 1969 to 2068")

    def _may_hold_serials(self, name: str, words: Sequence[str]) -> bool:
        """A date that has lost its format in a spreadsheet is the number of its day."""
        days = (word.replace(",", ".").partition(".")[0] for word in words)
        is_dated = self.options.dates != "serial" and re.search(_NAMES_OF_DATES, name)
        return bool(is_dated) and all(day.isdecimal() and int(day) in USUAL_SERIALS for day in days)

    def _judge_durations(self, name: str, words: Sequence[str]) -> None:
        """Reads 1:30 as a time of day, unless some cell has seconds or is past 24:00."""
        each = list(filter(None, (re.match(spelling.DURATION, word) for word in words)))
        has_seconds = any(x["hours"] or x["fraction"] or int(x["minutes"]) > 24 for x in each)
        self.columns[name].has_seconds = has_seconds
        if not any(one["hours"] for one in each):
            parts = "minutes and seconds" if has_seconds else "hours and minutes"
            self.source.note(
                f"column {quoted(name)} is read as {parts}, as in {quoted(each[0][0])}"
            )

    def _convention(self, name: str) -> str:
        column = self.columns[name]
        given = self.options.dates if column.kind == "time" else self.options.decimal
        with self._deciding:
            others = (other for other, one in self.columns.items() if one.kind == column.kind)
            column.convention = column.convention or given or self._survey.convention(name, others)
        return column.convention
