"""Adds to a table the columns that the names of its folders give, as in year=2013."""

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
_KEY_TYPES = pa.int32(), pa.int64(), pa.float64(), pa.date32(), pa.timestamp("us"), pa.bool_()


def with_keys(readers: Sequence[Reader], inputs: Sequence[Input]) -> list[Reader]:
    """Gives each key one type in all files. A file that holds a key itself keeps its own."""
    keys = [dict(one.partition) for one in inputs]
    names = {name: None for one in keys for name in one}
    columns = {name: _typed([one.get(name) for one in keys]) for name in names}
    found = []
    for at, reader in enumerate(readers):
        own = {name: columns[name][at : at + 1] for name in keys[at] if name not in reader.names}
        found.append(_KeyedReader(reader, own) if own and reader.noun == "column" else reader)
    return found


def _typed(spelled: list[str | None]) -> Any:
    text = pa.array([None if one in (_NULL, "") else one for one in spelled], pa.string())
    for kind in _KEY_TYPES:
        with suppress(pa.ArrowInvalid):
            return text.cast(kind)
    return text


class _KeyedReader(ReaderWrapper):
    def __init__(self, inner: Reader, keys: Mapping[str, Any]) -> None:
        """Takes an Arrow array of one value for each key."""
        super().__init__(inner)
        self.names, self._keys = [*inner.names, *keys], keys

    def type_of(self, name: str) -> NumberType:
        if name not in self._keys:
            return self.inner.type_of(name)
        if self._keys[name].type == pa.string():
            raise self.holds_text(name)
        return arrow.strided(self._keys[name], name).type

    def stated_extent(self, name: str) -> tuple[float, float] | None:
        return None if name in self._keys else self.inner.stated_extent(name)

    def blocks(self, request: Request) -> Blocks:
        stored = [one for one in request.fields if one.name not in self._keys]
        keys = [one for one in request.fields if one.name in self._keys]
        # A key has a value for each row, and only a stored column tells how many rows there are.
        pace = self.inner.field_with_each_row([one for one in stored if not one.is_optional])
        fields = stored + [pace] * bool(keys and pace not in stored)
        beside = {role: one for role, one in request.beside.items() if one.name not in self._keys}
        with closing(self.inner.blocks(Request(fields, beside, request.again))) as blocks:
            for block in blocks:
                if block.field in stored:
                    yield self._with_keys_beside(block, request)
                for key in keys if block.field == pace else ():
                    values = self._repeated(key, block)
                    yield self._with_keys_beside(
                        Block(key, values, block.beside, block.done), request
                    )

    def _with_keys_beside(self, block: Block, request: Request) -> Block:
        beside = {
            role: self._repeated(one, block) if one.name in self._keys else block.beside[role]
            for role, one in request.beside.items()
        }
        if not (beside and block.more_missing):
            return block._replace(beside=beside)
        values, is_null = (np.pad(x, (0, block.more_missing)) for x in block.values.as_numpy())
        is_null[len(is_null) - block.more_missing :] = True
        return Block(
            block.field, Strided.with_nulls(values, block.values.type, is_null), beside, block.done
        )

    def _repeated(self, key: Field, like: Block) -> Strided:
        value, rows = self._keys[key.name], like.values.shape[0] + like.more_missing
        one = labels.of_arrow(value) if key.as_labels else arrow.strided(value, key.name)
        return one.mapped(lambda array: np.broadcast_to(array, rows))
