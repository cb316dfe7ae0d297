"""Reads JSON Lines and JSON arrays of records, whose values are like the cells of a table."""

from __future__ import annotations

import json
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import reduce
from itertools import chain
from typing import Any

import pyarrow as pa

from truebin._cli.messages import SpellingError
from truebin._cli.readers.reader import Field, distinct
from truebin._cli.text.cells import Texts, Values
from truebin._cli.text.reader import TextReader
from truebin._cli.text.stream import Chunk, Text

_Path = tuple[str, ...]


class RecordsReader(TextReader):
    flags = TextReader.flags - {"--header", "--delimiter"}

    def __init__(self, text: Text, row_noun: str = "row") -> None:
        super().__init__(text)
        self.row_noun, mark = row_noun, self.options.decimal
        # Numbers stay text, like the cells of a table, and so lose no digit.
        as_text = (lambda number: number.replace(".", ",")) if mark == "," else str
        self._decoder = json.JSONDecoder(parse_int=str, parse_float=as_text, parse_constant=str)
        paths = self._all_paths()
        self.names = distinct(map(".".join, paths))
        text.expect_columns(len(self.names))
        self._paths = dict(zip(self.names, paths, strict=True))

    def chunks(self) -> Generator[Chunk, None, None]:
        return self.text.chunks(lambda data, _: data.rfind(b"\n") + 1, self.options.rows.start)

    def cells_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Texts]:
        return self._runs(chunk, names)[0]

    def row_of(self, chunk: Chunk, name: str, index: int) -> int:
        ends = self._runs(chunk, [name])[1]
        return list(self._records(chunk))[ends[name][index] - 1 if ends else index]

    def values_in(
        self, chunk: Chunk, fields: Sequence[Field]
    ) -> dict[Field, Values | SpellingError]:
        found, ends = self._runs(chunk, [one.name for one in fields])
        read = {field: self.converted(chunk, field, found[field.name]) for field in fields}
        for field, one in read.items() if ends else ():
            if isinstance(one, Values):
                runs = pa.RunEndEncodedArray.from_arrays(ends[field.name], one.array)
                read[field] = one._replace(array=runs)
        return read

    def _runs(self, chunk: Chunk, names: Sequence[str]) -> tuple[dict[str, Texts], dict[str, Any]]:
        """Where keys are rare one null stands for a run of records, whose ends are returned too."""
        records = [*self._records(chunk).values()]
        if len(self.names) * len(records) <= len(chunk.data):
            return {name: _cells(reduce(_at, self._paths[name], records)) for name in names}, {}
        held: dict[_Path, dict[int, Any]] = {self._paths[name]: {} for name in names}
        for end, record in enumerate(records, 1):
            for path, value in _members(record):
                held.get(path, {})[end] = value
        own = {name: held[self._paths[name]] for name in names}
        ends = {n: sorted({*own[n], *(end - 1 for end in own[n]), len(records)} - {0}) for n in own}
        return {name: _cells(list(map(own[name].get, ends[name]))) for name in own}, ends

    def _all_paths(self) -> list[_Path]:
        """A key may first appear in the last record, so this is a pass of its own."""
        keys: dict[tuple[_Path, type], None] = {}  # In order, with each type that they have held.
        total = 0
        with closing(self.chunks()) as chunks:
            for chunk in chunks:
                records = self._records(chunk).values()
                total += len(records)
                if total > 1 and chunk.data.count(b"{") == len(records):  # Nothing is nested.
                    keys |= {((key,), object): None for key in dict.fromkeys(chain(*records))}
                else:
                    keys |= {(path, type(x)): None for one in records for path, x in _members(one)}
                self.source.run.progress.show(f"searching {self.source.name}", chunk.done)
        if is_document := total == 1 and list in {kind for _, kind in keys}:
            self.advice_on_names = "; it is a JSON document without an array of records"
            self.source.note("its lists are left out, since they hold no records")
        leaves = [(p, kind) for p, kind in keys if kind not in (dict, is_document and list)]
        objects = {path[:depth] for path, _ in leaves for depth in range(1, len(path))}
        return list({p: None for p, kind in leaves if kind is str or p not in objects})

    def _records(self, chunk: Chunk) -> dict[int, dict[str, Any]]:
        """Returns them by their rows."""
        with suppress(json.JSONDecodeError):  # One call for all lines is several times as fast.
            items = self._decoder.decode("[" + chunk.data[:-1].decode().replace("\n", ",\n") + "]")
            if len(items) == chunk.lines and set(map(type, items)) == {dict}:
                return dict(enumerate(items, chunk.first_row))
        records, self.bad_rows[chunk.first_row] = {}, 0
        for row, line in enumerate(chunk.data.decode().split("\n"), chunk.first_row):
            if re.match(r"\s*($|#|//|```)", line):
                continue
            try:
                record, cause = self._decoder.decode(line), "JSON, but not an object"
            except json.JSONDecodeError as error:
                record, cause = None, f"not one whole JSON object: {error.msg} at {error.colno}"
            if isinstance(record, dict):
                records[row] = record
            elif self.options.skip_bad:
                self.bad_rows[chunk.first_row] += 1
            else:
                raise self.source.error(f"{self.row_noun} {row}: it is {cause}; pass --skip-bad")
        return records


def _members(record: dict[str, Any], above: _Path = ()) -> Iterator[tuple[_Path, Any]]:
    for key, value in record.items():
        yield (path := (*above, key)), value
        if type(value) is dict:
            yield from _members(value, path)


def _at(values: Any, key: str) -> Any:
    return [one.get(key) if type(one) is dict else None for one in values]


def _cells(values: list[Any]) -> Texts:
    with suppress(pa.ArrowException, UnicodeError):
        return pa.array(values, pa.string())
    shown: dict[type, Any] = {list: "[...]", dict: "{...}"}
    words = (json.dumps(x) if type(x) is bool else shown.get(type(x), x) for x in values)
    return pa.array([one and one.encode(errors="backslashreplace") for one in words], pa.string())
