"""Flattens the structs and lists of Parquet and Arrow into columns of numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from truebin._arrays import arrow
from truebin._arrays.column import Strided
from truebin._arrays.number_type import Array, NumberType
from truebin._cli.messages import quoted
from truebin._cli.readers import labels
from truebin._cli.readers.reader import Block, Field, Reader, Request, distinct
from truebin._cli.source import Source

_FLOAT64_DIGITS = 15  # So many decimal digits always survive in a float64.


class Leaf(NamedTuple):
    """A series of plain values, which may lie within structs and lists."""

    position: int  # Of the top-level column that it lies in.
    path: tuple[str, ...]  # The names of that column and of the struct fields below it.
    type: Any  # An Arrow type.
    in_list: bool  # Whether a row may have any number of its values.


class ColumnarReader(Reader):
    """The base of the readers of files with an Arrow schema. Each leaf of that is a series."""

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
                self._types[name] = _column(pa.nulls(1, stored), Field(name)).type
            except KeyError:
                raise self.not_numeric(name, f"{stored} data, whose zone is unknown") from None
            except (TypeError, pa.ArrowException):
                if "string" in str(stored) and not stored.num_fields:
                    raise self.holds_text(name) from None
                raise self.not_numeric(name, f"{stored} data, which cannot be binned") from None
            is_rounded = pa.types.is_decimal(stored) and self._types[name].is_float
            if is_rounded and stored.precision > _FLOAT64_DIGITS:
                self.source.note(f"column {quoted(name)} is rounded from {stored} to float64")
        return self._types[name]

    def field_with_each_row(self, preferred: Sequence[Field]) -> Field:
        candidates = [*preferred, *(Field(name, as_labels=True) for name in self.names)]
        flat = (field for field in candidates if not self.leaves[field.name].in_list)
        return next(flat, candidates[0])

    def blocks_in(self, columns: dict[int, Any], request: Request, done: float) -> Iterator[Block]:
        """Yields a block for each field, from some rows of the top-level columns, by position."""
        by_row = {}
        for role, field in request.beside.items():
            leaf = self.leaves[field.name]
            if leaf.in_list:
                raise self.source.error(f"{role.flag} needs one {quoted(field.name)} for each row")
            values, _ = _descended(columns[leaf.position], leaf.path[1:], None)
            by_row[role] = _column(values, field)
        for field in request.fields:
            leaf = self.leaves[field.name]
            array = columns[leaf.position]
            rows = np.arange(len(array)) if by_row and leaf.in_list else None
            values, rows = _descended(array, leaf.path[1:], rows)
            beside = by_row
            if rows is not None:  # Each item of a list gets the weight or the label of its row.
                beside = {role: column.mapped(itemgetter(rows)) for role, column in by_row.items()}
            yield Block(field, _column(values, field), beside, done)


def _column(array: Any, field: Field) -> Strided:
    if field.as_labels:
        return labels.of_arrow(array)
    return arrow.strided(arrow.unwrapped(array)[0], field.name)


def _leaves(leaf: Leaf) -> Iterator[Leaf]:
    """Yields the leaves within a column, which is given as if it were a leaf itself."""
    kind = leaf.type
    if pa.types.is_struct(kind):
        for field in kind:
            yield from _leaves(leaf._replace(path=(*leaf.path, field.name), type=field.type))
    elif (inner := arrow.inner_type(kind)) is not None:
        yield from _leaves(leaf._replace(type=inner, in_list=leaf.in_list or arrow.is_list(kind)))
    else:
        yield leaf


def _descended(array: Any, path: tuple[str, ...], rows: Array | None) -> tuple[Any, Array | None]:
    """Follows a path of struct fields, and flattens the lists on the way.

    Returns the values at its end. If `rows` numbers the entries of `array`, the second result has
    for each value the number of the entry that it lies in.
    """
    array, rows = arrow.unwrapped(array, rows, keeps_codes=not path)
    if not path:
        return array, rows
    position = array.type.get_all_field_indices(path[0])[0]
    return _descended(array.flatten()[position], path[1:], rows)
