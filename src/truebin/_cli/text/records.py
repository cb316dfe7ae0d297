"""Reads JSON Lines as a table, in which each record is a row and each key a column."""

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

_Path = tuple[str, ...]  # The keys that lead to a value, through nested objects.


class RecordsReader(TextReader):
    """A reader of JSON Lines, and of the records that `documents` has copied out of a document."""

    flags = TextReader.flags - {"--header", "--delimiter"}

    def __init__(self, text: Text, row_noun: str = "row") -> None:
        super().__init__(text)
        self.row_noun = row_noun
        # Numbers stay text, like the cells of a table, and so lose no digit.
        self._decoder = json.JSONDecoder(
            parse_int=str,
            parse_float=_with_decimal_comma if self.options.decimal == "," else str,
            parse_constant=str,
        )
        paths = self._all_paths()
        self.names = distinct(map(".".join, paths))
        text.expect_columns(len(self.names))
        self._paths = dict(zip(self.names, paths, strict=True))

    def chunks(self) -> Generator[Chunk, None, None]:
        return self.text.chunks(lambda data, _: data.rfind(b"\n") + 1, self.options.rows.start)

    def cells_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Texts]:
        return self._cells_and_run_ends(chunk, names)[0]

    def row_of(self, chunk: Chunk, name: str, index: int) -> int:
        _, run_ends = self._cells_and_run_ends(chunk, [name])
        record = run_ends[name][index] - 1 if run_ends else index
        return list(self._records(chunk))[record]

    def values_in(
        self, chunk: Chunk, fields: Sequence[Field]
    ) -> dict[Field, Values | SpellingError]:
        found, run_ends = self._cells_and_run_ends(chunk, [field.name for field in fields])
        converted = {}
        for field in fields:
            values = self.converted(chunk, field, found[field.name])
            if run_ends and isinstance(values, Values):
                runs = pa.RunEndEncodedArray.from_arrays(run_ends[field.name], values.array)
                values = values._replace(array=runs)
            converted[field] = values
        return converted

    def _cells_and_run_ends(
        self, chunk: Chunk, names: Sequence[str]
    ) -> tuple[dict[str, Texts], dict[str, list[int]]]:
        """Returns the cells of these columns, and the ends of their runs if they are sparse.

        Where records bring ever new keys, a cell for each key and record would take quadratic
        time. Then the columns are run-end encoded: one null stands for a run of records that lack
        the key. Otherwise there is a cell for each record, and the second result is empty.
        """
        records = [*self._records(chunk).values()]
        if len(self.names) * len(records) <= len(chunk.data):
            dense = {name: _cells(reduce(_under_key, self._paths[name], records)) for name in names}
            return dense, {}

        # The values of each column, by the number of their record, from 1.
        values_at: dict[_Path, dict[int, Any]] = {self._paths[name]: {} for name in names}
        for number, record in enumerate(records, 1):
            for path, value in _members(record):
                if path in values_at:
                    values_at[path][number] = value
        cells, run_ends = {}, {}
        for name in dict.fromkeys(names):
            values = values_at[self._paths[name]]
            # A run ends with each value, just before each value, and with the last record.
            ends = {*values, *(number - 1 for number in values), len(records)}
            run_ends[name] = sorted(ends - {0})
            cells[name] = _cells(list(map(values.get, run_ends[name])))
        return cells, run_ends

    def _all_paths(self) -> list[_Path]:
        """Finds the columns, in a pass of its own, since a key may first come in the last row."""
        seen: dict[tuple[_Path, type], None] = {}  # In order, each path with each type it has held.
        total = 0
        with closing(self.chunks()) as chunks:
            for chunk in chunks:
                records = self._records(chunk).values()
                total += len(records)
                if total > 1 and chunk.data.count(b"{") == len(records):
                    # Nothing is nested, so the types do not matter.
                    seen |= {((key,), object): None for key in dict.fromkeys(chain(*records))}
                else:
                    seen |= {
                        (path, type(value)): None
                        for record in records
                        for path, value in _members(record)
                    }
                self.source.run.progress.show(f"searching {self.source.name}", chunk.done)

        left_out: set[type] = {dict}
        if total == 1 and any(kind is list for _, kind in seen):
            left_out.add(list)
            self.advice_on_names = "; it is a JSON document without an array of records"
            self.source.note("its lists are left out, since they hold no records")
        leaves = [(path, kind) for path, kind in seen if kind not in left_out]
        # A key that holds objects is no column just because it is null in some records.
        parents = {path[:depth] for path, _ in leaves for depth in range(1, len(path))}
        paths = (path for path, kind in leaves if kind is str or path not in parents)
        return list(dict.fromkeys(paths))

    def _records(self, chunk: Chunk) -> dict[int, dict[str, Any]]:
        """Returns the records of a chunk, by the numbers of their rows."""
        with suppress(json.JSONDecodeError):  # One call for all lines is several times as fast.
            items = self._decoder.decode("[" + chunk.data[:-1].decode().replace("\n", ",\n") + "]")
            if len(items) == chunk.lines and set(map(type, items)) == {dict}:
                return dict(enumerate(items, chunk.first_row))
        records = {}
        self.bad_rows[chunk.first_row] = 0
        for row, line in enumerate(chunk.data.decode().split("\n"), chunk.first_row):
            if re.match(r"\s*($|#|//|```)", line):  # An empty line, a comment or a fence.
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


def _with_decimal_comma(number: str) -> str:
    return number.replace(".", ",")


def _members(record: dict[str, Any], above: _Path = ()) -> Iterator[tuple[_Path, Any]]:
    """Yields each value in a record with its path, at any depth."""
    for key, value in record.items():
        path = (*above, key)
        yield path, value
        if type(value) is dict:
            yield from _members(value, path)


def _under_key(objects: Any, key: str) -> Any:
    """Returns what each object has under a key, or None where it has nothing or is no object."""
    return [item.get(key) if type(item) is dict else None for item in objects]


def _cells(values: list[Any]) -> Texts:
    """Returns JSON values as cells of text. A list is shown as `[...]`, an object as `{...}`."""
    with suppress(pa.ArrowException, UnicodeError):
        return pa.array(values, pa.string())
    shown: dict[type, Any] = {list: "[...]", dict: "{...}"}
    texts = (
        json.dumps(value) if type(value) is bool else shown.get(type(value), value)
        for value in values
    )
    # JSON can spell half of a surrogate pair, which UTF-8 cannot hold.
    encoded = [text and text.encode(errors="backslashreplace") for text in texts]
    return pa.array(encoded, pa.string())
