"""What Parquet and Arrow share: structs and lists become flat columns of numbers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from truebin._arrays import intake
from truebin._arrays.number_type import NumberType
from truebin._cli.messages import quoted
from truebin._cli.readers.reader import Block, Reader, distinct
from truebin._cli.source import Source

_FLOAT64_DIGITS, _INT64_DIGITS = 15, 18


class Leaf(NamedTuple):
    field: int  # The position of the top-level column that it lies in.
    path: tuple[str, ...]  # The names of that column and of the struct fields below it.
    type: Any
    in_list: bool


class ColumnarReader(Reader):
    def __init__(self, source: Source, schema: Any) -> None:
        self.source = source
        leaves = [
            leaf
            for position, field in enumerate(schema)
            for leaf in _leaves(Leaf(position, (field.name,), field.type, in_list=False))
        ]
        self.names = distinct(".".join(leaf.path) for leaf in leaves)
        self.leaves = dict(zip(self.names, leaves, strict=True))
        self._types: dict[str, NumberType] = {}

    def type_of(self, name: str) -> NumberType:
        if name not in self._types:
            stored = self.leaves[name].type
            try:
                self._types[name] = intake.read(_numbers(pa.nulls(1, stored)), name).type
            except TypeError:
                content = "text" if "string" in str(stored) else f"{stored} data"
                raise self.not_numeric(name, f"{content}, which cannot be binned") from None
            is_rounded = pa.types.is_decimal(stored) and self._types[name].is_float
            if is_rounded and stored.precision > _FLOAT64_DIGITS:
                self.source.note(f"column {quoted(name)} is rounded from {stored} to float64")
        return self._types[name]

    def blocks_in(
        self, columns: dict[int, Any], names: Iterable[str], weights: str | None, done: float
    ) -> Iterator[Block]:
        """`columns` are some rows of the top-level columns, by position."""
        row_weights = None
        if weights is not None:
            leaf = self.leaves[weights]
            if leaf.in_list:
                raise self.source.error(f"the weights {quoted(weights)} must be one for each row")
            row_weights, _ = _descended(columns[leaf.field], leaf.path[1:], None)
        for name in names:
            leaf = self.leaves[name]
            values, spread = _descended(columns[leaf.field], leaf.path[1:], row_weights)
            weighting = None if spread is None else intake.read(spread, "weights")
            yield Block(name, intake.read(values, name), weighting, done)


def _is_list(kind: Any) -> bool:
    types = pa.types
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def _leaves(leaf: Leaf) -> Iterator[Leaf]:
    kind = leaf.type
    if isinstance(kind, pa.BaseExtensionType):
        yield from _leaves(leaf._replace(type=kind.storage_type))
    elif pa.types.is_dictionary(kind):
        yield from _leaves(leaf._replace(type=kind.value_type))
    elif _is_list(kind):
        yield from _leaves(leaf._replace(type=kind.value_type, in_list=True))
    elif pa.types.is_struct(kind):
        for field in kind:
            yield from _leaves(leaf._replace(path=(*leaf.path, field.name), type=field.type))
    else:
        yield leaf


def _descended(array: Any, path: tuple[str, ...], weights: Any) -> tuple[Any, Any]:
    """The numbers of a leaf. Each item of a list has the weight of its row."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return _descended(array.storage, path, weights)
    if pa.types.is_dictionary(kind):
        return _descended(array.dictionary_decode(), path, weights)
    if _is_list(kind):
        if weights is not None:
            lengths = array.value_lengths().fill_null(0).to_numpy()
            weights = weights.take(pa.array(range(len(array))).to_numpy().repeat(lengths))
        return _descended(array.flatten(), path, weights)
    if path:
        return _descended(
            array.flatten()[kind.get_all_field_indices(path[0])[0]], path[1:], weights
        )
    return _numbers(array), weights


def _numbers(array: Any) -> Any:
    kind = array.type
    if not pa.types.is_decimal(kind):
        return array
    if kind.scale == 0 and kind.precision <= _INT64_DIGITS:
        return array.cast(pa.int64())
    # Arrow's direct cast can be off by a step, which would take 0.3 off its edge.
    return array.cast(pa.string()).cast(pa.float64())
