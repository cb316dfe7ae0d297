"""JSON Lines. Arrow reads the chunks whose types are as expected; Python's json the others."""

from __future__ import annotations

import json
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from truebin._cli.readers.ahead import interleaved
from truebin._cli.readers.reader import distinct
from truebin._cli.text import cells
from truebin._cli.text.cells import Cells, Values
from truebin._cli.text.reader import TextReader
from truebin._cli.text.stream import Chunk, RowError, Text, after_last_line, decoded

_Path = tuple[str, ...]
_Keys = dict[tuple[_Path, bool], None]  # In order, each with whether it had a value.

_MOST_INFERRED_KEYS = 500  # Arrow would make a whole column for each, however rare.


class JsonLinesReader(TextReader):
    def __init__(self, text: Text, decimal: str | None) -> None:
        super().__init__(text, decimal)
        # Numbers stay text, like the cells of a table, and so lose no digit.
        self._decoder = json.JSONDecoder(
            parse_int=str,
            parse_float=lambda number: number.replace(".", decimal or "."),
            parse_constant=str,
        )
        paths = self._all_paths()
        self.names = distinct(map(".".join, paths))
        text.expect_columns(len(self.names))
        self._paths = dict(zip(self.names, paths, strict=True))

    def chunks(self) -> Generator[Chunk, None, None]:
        return self.text.chunks(after_last_line)

    def cells_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Cells]:
        records = [record for _, record in self._records(chunk)]
        return {
            name: pa.array([_cell(record, self._paths[name]) for record in records], pa.binary())
            for name in names
        }

    def row_of(self, chunk: Chunk, index: int) -> int:
        return next(islice(_lines(chunk), index, None))[0]

    def values_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Values]:
        with suppress(pa.ArrowInvalid):
            return self._values_by_arrow(chunk, names)
        return super().values_in(chunk, names)

    def _values_by_arrow(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Values]:
        columns = {self._paths[name]: self.columns[name] for name in names}
        types = {p: pa.string() if c.kind == "time" else c.type for p, c in columns.items()}
        options = arrow_json.ParseOptions(
            explicit_schema=pa.schema(_fields(types)), unexpected_field_behavior="ignore"
        )
        arrays = dict(_arrays(_read(chunk, options)))
        if arrays.keys() != types.keys():
            raise pa.ArrowInvalid("a key holds both values and objects")
        found = {}
        for name in names:
            array = arrays[self._paths[name]]
            if array.type == pa.string():
                found[name] = self.converted(chunk, name, array)
            elif pa.types.is_integer(array.type):
                found[name] = Values.of_integers(array)
            elif array.type == pa.float64() and cells.may_be_rounded([array]):
                raise pa.ArrowInvalid("only the text can tell whether these were integers")
            else:
                found[name] = Values(array)
        return found

    def _all_paths(self) -> list[_Path]:
        """A key may first appear in the last record, so this is a pass of its own."""

        def exactly(chunk: Chunk) -> _Keys:
            return dict.fromkeys(key for _, record in self._records(chunk) for key in _keys(record))

        def search(chunk: Chunk) -> Iterator[tuple[_Keys, float]]:
            found = None
            if len(keys) <= _MOST_INFERRED_KEYS:
                with suppress(pa.ArrowException, UnicodeError):
                    arrays = _arrays(_read(chunk, None))
                    found = {(path, array.type != pa.null()): None for path, array in arrays}
            yield found or exactly(chunk), chunk.done

        run = self.source.run
        with closing(self.chunks()) as chunks:
            keys = {key: None for chunk in islice(chunks, 1) for key in exactly(chunk)}
            with closing(interleaved(map(search, chunks), run.threads)) as searched:
                for found, done in searched:
                    keys |= found
                    run.progress.show(f"searching {self.source.name}", done)
        objects = {path[:depth] for path, _ in keys for depth in range(1, len(path))}
        return list({path: None for path, has_value in keys if has_value or path not in objects})

    def _records(self, chunk: Chunk) -> Iterator[tuple[int, dict[str, Any]]]:
        for row, line in _lines(chunk):
            try:
                record = self._decoder.decode(decoded(line))
            except json.JSONDecodeError as error:
                cause = f"it is not one whole JSON object: {error.msg} (letter {error.colno})"
                raise RowError(row, cause) from None
            if not isinstance(record, dict):
                raise RowError(row, "it is JSON, but not an object like the rows before it")
            yield row, record


def _lines(chunk: Chunk) -> Iterator[tuple[int, bytes]]:
    lines = enumerate(chunk.data.split(b"\n"), chunk.first_row)
    return ((row, line) for row, line in lines if line.strip())


def _keys(record: dict[str, Any]) -> Iterator[tuple[_Path, bool]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from (((key, *path), has_value) for path, has_value in _keys(value))
        else:
            yield (key,), value is not None


def _cell(value: Any, path: _Path) -> bytes | None:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, list | dict):
        return b"[...]" if isinstance(value, list) else b"{...}"
    return None if value is None else str(value).encode(errors="replace")


def _read(chunk: Chunk, options: Any) -> Any:
    if not chunk.data.lstrip().startswith(b"{"):
        raise pa.ArrowInvalid("it does not start with an object")
    whole = arrow_json.ReadOptions(use_threads=False, block_size=len(chunk.data) + 1)
    table = arrow_json.read_json(pa.BufferReader(chunk.data), whole, options)
    if len(table) != chunk.lines:
        raise pa.ArrowInvalid("its objects are not one to a line")
    return table


def _fields(types: dict[_Path, Any]) -> list[Any]:
    return [
        pa.field(
            key,
            types.get((key,))
            or pa.struct(_fields({p[1:]: t for p, t in types.items() if p[0] == key})),
        )
        for key in dict.fromkeys(path[0] for path in types)
    ]


def _arrays(table: Any) -> Iterator[tuple[_Path, Any]]:
    def leaves(path: _Path, array: Any) -> Iterator[tuple[_Path, Any]]:
        if not pa.types.is_struct(array.type):
            yield path, array
            return
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from leaves((*path, field.name), child)

    for name, column in zip(table.column_names, table.columns, strict=True):
        yield from leaves((name,), column.combine_chunks())
