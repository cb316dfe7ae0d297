"""Adds to a table the columns that the names of its folders give, as in year=2013.

Such a column is called a *key*. It has the same value in all rows of one file.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np
import pyarrow as pa

from truebin._arrays import arrow
from truebin._arrays.column import Strided
from truebin._arrays.number_type import NumberType
from truebin._cli.inputs import Input
from truebin._cli.readers import labels
from truebin._cli.readers.reader import Block, Blocks, Field, Reader, ReaderWrapper, Request

_NULL = "__HIVE_DEFAULT_PARTITION__"
# A key gets the first of these types that holds all its values, or else stays text.
_KEY_TYPES = pa.int32(), pa.int64(), pa.float64(), pa.date32(), pa.timestamp("us"), pa.bool_()


def with_keys(readers: Sequence[Reader], inputs: Sequence[Input]) -> list[Reader]:
    """Returns the readers of the inputs, with their keys added to those of tables.

    Each key has one type in all files. A file that has a column of a key's name keeps its own.
    """
    partitions = [dict(given.partition) for given in inputs]
    names = dict.fromkeys(name for partition in partitions for name in partition)
    by_file = {name: _typed([partition.get(name) for partition in partitions]) for name in names}
    found = []
    for at, reader in enumerate(readers):
        added = [name for name in partitions[at] if name not in reader.names]
        keys = {name: by_file[name][at : at + 1] for name in added}
        found.append(_KeyedReader(reader, keys) if keys and reader.noun == "column" else reader)
    return found


def _typed(spelled: list[str | None]) -> Any:
    text = pa.array([None if value in (_NULL, "") else value for value in spelled], pa.string())
    for kind in _KEY_TYPES:
        with suppress(pa.ArrowInvalid):
            return text.cast(kind)
    return text


class _KeyedReader(ReaderWrapper):
    """A reader of a table with further columns, each given as an Arrow array of one value."""

    def __init__(self, inner: Reader, keys: Mapping[str, Any]) -> None:
        super().__init__(inner)
        self.names = [*inner.names, *keys]
        self._keys = keys

    def type_of(self, name: str) -> NumberType:
        if name not in self._keys:
            return self.inner.type_of(name)
        if self._keys[name].type == pa.string():
            raise self.holds_text(name)
        return arrow.strided(self._keys[name], name).type

    def stated_extent(self, name: str) -> tuple[float, float] | None:
        return None if name in self._keys else self.inner.stated_extent(name)

    def blocks(self, request: Request) -> Blocks:
        stored = [field for field in request.fields if field.name not in self._keys]
        keys = [field for field in request.fields if field.name in self._keys]
        beside = {role: x for role, x in request.beside.items() if x.name not in self._keys}
        # A key has a value for each row, and only a stored column tells how many rows there are.
        row_counter = self.inner.field_with_each_row([x for x in stored if not x.is_optional])
        fields = [*stored, row_counter] if keys and row_counter not in stored else stored
        with closing(self.inner.blocks(Request(fields, beside, request.again))) as blocks:
            for block in blocks:
                if block.field in stored:
                    yield self._with_keys_beside(block, request)
                if block.field == row_counter:
                    for key in keys:
                        key_block = Block(key, self._repeated(key, block), block.beside, block.done)
                        yield self._with_keys_beside(key_block, request)

    def _with_keys_beside(self, block: Block, request: Request) -> Block:
        """Adds to a block the keys that the request wants beside its values."""
        beside = {
            role: self._repeated(field, block) if field.name in self._keys else block.beside[role]
            for role, field in request.beside.items()
        }
        if not (beside and block.more_missing):
            return block._replace(beside=beside)
        # Missing values that were only counted now need entries, to line up with the keys.
        values, is_null = (np.pad(x, (0, block.more_missing)) for x in block.values.as_numpy())
        is_null[len(is_null) - block.more_missing :] = True
        padded = Strided.with_nulls(values, block.values.type, is_null)
        return Block(block.field, padded, beside, block.done)

    def _repeated(self, key: Field, like: Block) -> Strided:
        """Returns a key's value once for each value of a block, as a broadcast view."""
        value = self._keys[key.name]
        rows = like.values.shape[0] + like.more_missing
        single = labels.of_arrow(value) if key.as_labels else arrow.strided(value, key.name)
        return single.mapped(lambda array: np.broadcast_to(array, rows))
