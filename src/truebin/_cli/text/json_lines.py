"""JSON Lines. Arrow reads the chunks whose types are as expected; Python's json the others."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain, repeat
from types import NoneType
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from truebin._cli.readers.ahead import interleaved
from truebin._cli.readers.reader import distinct
from truebin._cli.text import cells
from truebin._cli.text.cells import Cells, Values
from truebin._cli.text.reader import TextReader
from truebin._cli.text.stream import Chunk, RowError, Text, after_last_line, decoded

_Path = tuple[Any, ...]  # Of keys, and of _ITEM for a step into a list.
_Keys = dict[tuple[_Path, type], None]  # In order, with each type of value that they have had.

_ITEM = 0
_TYPES: dict[type, Any] = {
    bytes: pa.float64(),
    str: pa.string(),
    bool: pa.bool_(),
    NoneType: pa.null(),
    dict: pa.struct([]),
    list: pa.list_(pa.null()),
}
_PIECE_BYTES = 2**16
# Arrow makes a whole column for each key, however rare, so it gets only so many cells per byte.
_MOST_CELLS_PER_BYTE = 2


class JsonLinesReader(TextReader):
    def __init__(self, text: Text, decimal: str | None) -> None:
        super().__init__(text, decimal)
        # Numbers stay bytes, like the cells of a table, and so lose no digit.
        self._decoder = json.JSONDecoder(
            parse_int=str.encode,
            parse_float=lambda number: number.replace(".", decimal or ".").encode(),
            parse_constant=str.encode,
        )
        paths = self._all_paths()
        self.names = distinct(map(".".join, paths))
        text.expect_columns(len(self.names))
        self._paths = dict(zip(self.names, paths, strict=True))

    def chunks(self) -> Generator[Chunk, None, None]:
        return self.text.chunks(after_last_line)

    def cells_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Cells]:
        return {name: found for name, _, found in self._runs(chunk, names)}

    def row_of(self, chunk: Chunk, name: str, index: int) -> int:
        ((_, run_ends, _),) = self._runs(chunk, [name])
        return [row for row, _ in _lines(chunk)][run_ends[index] - 1]

    def values_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Values]:
        if _suits_arrow(chunk, len(names)):
            with suppress(pa.ArrowInvalid):
                return self._values_by_arrow(chunk, names)
        return {
            name: self.converted(chunk, name, found)._replace(run_ends=run_ends)
            for name, run_ends, found in self._runs(chunk, names)
        }

    def _runs(self, chunk: Chunk, names: Sequence[str]) -> Iterator[tuple[str, list[int], Cells]]:
        """Yield each key's cells, with one null for a run of records that lack it."""
        found: dict[_Path, dict[int, bytes]] = {self._paths[name]: {} for name in names}
        outermost, records = {path[0] for path in found}, 0
        for records, record in enumerate(self._records(chunk), 1):
            for path, value in _members({key: record[key] for key in record if key in outermost}):
                if path in found and value is not None:
                    found[path][records] = _cell(value)
        for name in names:
            by_end = found[self._paths[name]]
            ends = sorted({*by_end, *(end - 1 for end in by_end), records} - {0})
            yield name, ends, pa.array(list(map(by_end.get, ends)), pa.binary())

    def _values_by_arrow(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Values]:
        columns = {self._paths[name]: self.columns[name] for name in names}
        types = {p: pa.string() if c.kind == "time" else c.type for p, c in columns.items()}
        arrays = dict(_arrays(_read(chunk, types, "ignore")))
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
        keys: _Keys = {}

        def search(chunk: Chunk) -> Iterator[tuple[_Keys, float]]:
            found: _Keys = {}
            if not _has_only(chunk, keys, found):
                for piece in _pieces(chunk):
                    if not _has_only(piece, keys, found):
                        for record in self._records(piece):
                            members = _members(record, in_lists=True)
                            found |= {(path, type(value)): None for path, value in members}
            yield found, chunk.done

        run = self.source.run
        with (
            closing(self.chunks()) as chunks,
            closing(interleaved(map(search, chunks), run.threads)) as searched,
        ):
            for found, done in searched:
                keys |= found
                run.progress.show(f"searching {self.source.name}", done)
        leaves = [(path, kind) for path, kind in keys if kind is not dict and _ITEM not in path]
        objects = {path[:depth] for path, _ in leaves for depth in range(1, len(path))}
        return list({p: None for p, kind in leaves if kind is not NoneType or p not in objects})

    def _records(self, chunk: Chunk) -> Iterator[dict[str, Any]]:
        for row, line in _lines(chunk):
            try:
                record = self._decoder.decode(decoded(line))
            except json.JSONDecodeError as error:
                cause = f"it is not one whole JSON object: {error.msg} (letter {error.colno})"
                raise RowError(row, cause) from None
            if not isinstance(record, dict):
                raise RowError(row, "it is JSON, but not an object like the rows before it")
            yield record


def _lines(chunk: Chunk) -> Iterator[tuple[int, bytes]]:
    lines = enumerate(chunk.data.split(b"\n"), chunk.first_row)
    return ((row, line) for row, line in lines if line.strip())


def _pieces(chunk: Chunk) -> Iterator[Chunk]:
    """Cut a chunk up, so that one new key does not leave all of it to Python."""
    lines = chunk.data.splitlines(keepends=True)
    step = len(lines) * _PIECE_BYTES // len(chunk.data) + 1
    for first in range(0, len(lines), step):
        piece = lines[first : first + step]
        yield Chunk(b"".join(piece), chunk.first_row + first, len(piece), chunk.done)


def _members(holder: Any, above: _Path = (), in_lists: bool = False) -> Iterator[tuple[_Path, Any]]:
    for key, value in holder.items() if type(holder) is dict else zip(repeat(_ITEM), holder):
        yield (path := (*above, key)), value
        if type(value) is dict or (in_lists and type(value) is list):
            yield from _members(value, path, in_lists)


def _cell(value: Any) -> bytes:
    if isinstance(value, list | dict):
        return b"[...]" if isinstance(value, list) else b"{...}"
    return value if isinstance(value, bytes) else str(value).encode(errors="replace")


def _suits_arrow(chunk: Chunk, keys: int) -> bool:
    return keys * chunk.lines <= _MOST_CELLS_PER_BYTE * len(chunk.data)


def _has_only(chunk: Chunk, *known: _Keys) -> bool:
    """Tell whether Arrow finds nothing new, without letting it add a column for what is."""
    if _suits_arrow(chunk, sum(map(len, known))):
        keys = sorted(chain(*map(list, known)), key=lambda key: key[1] is not NoneType)
        with suppress(pa.ArrowException, UnicodeError):
            return bool(keys and _read(chunk, {p: _TYPES[kind] for p, kind in keys}, "error"))
    return False


def _read(chunk: Chunk, types: dict[_Path, Any], other_keys: str) -> Any:
    if not chunk.data.lstrip().startswith(b"{"):
        raise pa.ArrowInvalid("it does not start with an object")
    whole = arrow_json.ReadOptions(use_threads=False, block_size=len(chunk.data) + 1)
    options = arrow_json.ParseOptions(
        pa.schema(_nested(types)), unexpected_field_behavior=other_keys
    )
    table = arrow_json.read_json(pa.BufferReader(chunk.data), whole, options)
    if len(table) != chunk.lines:
        raise pa.ArrowInvalid("its objects are not one to a line")
    return table


def _nested(types: dict[_Path, Any]) -> Any:
    """Return the one Arrow type that has these types at these paths."""
    below: dict[Any, dict[_Path, Any]] = defaultdict(dict)
    for path in filter(None, types):
        below[path[0]][path[1:]] = types[path]
    if _ITEM in below:
        return pa.list_(_nested(below[_ITEM]))
    return pa.struct({key: _nested(one) for key, one in below.items()}) if below else types[()]


def _arrays(table: Any) -> Iterator[tuple[_Path, Any]]:
    def leaves(path: _Path, array: Any) -> Iterator[tuple[_Path, Any]]:
        if not pa.types.is_struct(array.type):
            yield path, array
            return
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from leaves((*path, field.name), child)

    for name, column in zip(table.column_names, table.columns, strict=True):
        yield from leaves((name,), column.combine_chunks())
