"""Counts each chunk in the bins that it needs by itself, which are among those of the whole."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from truebin._arrays.number_type import Array, NumberType
from truebin._bins.kind import Kind, Move
from truebin._executors.executor import Reduced
from truebin._executors.host import Host
from truebin._spec import require_within_limit
from truebin._statistics import Cells, Measured, empty_cells, merged


class Dimension(NamedTuple):
    asked: Kind
    data: NumberType
    measured: Measured | None  # None where the bins were known beforehand.
    kind: Kind

    def joined(self, other: Dimension) -> Dimension:
        if self.measured is None or other.measured is None:
            return self
        both = self.measured.joined(other.measured)
        return self._replace(measured=both, kind=self.asked.resolved(self.data, both))

    def places_in(self, wider: Dimension) -> tuple[Array, Array]:
        """Returns the bins that it uses, and where they are in `wider`."""
        moves = None if self.measured is None else self.kind.moves_to(wider.kind)
        own, places = [np.zeros(0, np.intp)], [np.zeros(0, np.intp)]
        for move in [Move(0, self.kind.count, np.asarray)] if moves is None else moves:
            own.append(np.arange(move.start, move.stop))
            places.append(move.places_of(own[-1]))
        return np.concatenate(own), np.concatenate(places)


Nesting: TypeAlias = tuple[Dimension, ...]


class Nested(NamedTuple):
    dimensions: Nesting
    cells: Cells


def counted(types: Sequence[NumberType], chunk: Host, *kinds: Kind) -> Nested:
    dimensions = []
    for index, (kind, data) in enumerate(zip(kinds, types, strict=True)):
        measured = kind.measure and chunk.measure(index, kind.measure, False)
        resolved = kind if measured is None else kind.resolved(data, measured)
        dimensions.append(Dimension(kind, data, measured, resolved))
    return Nested(tuple(dimensions), chunk.reduce([one.kind for one in dimensions]).cells)


def joined_dimensions(first: Nesting, second: Nesting) -> Nesting:
    both = tuple(map(Dimension.joined, first, second))
    require_within_limit([one.kind for one in both])
    return both


def joined(first: Nested, second: Nested) -> Nested:
    both = joined_dimensions(first.dimensions, second.dimensions)
    return Nested(both, merged(reduced_in(first, both).cells, reduced_in(second, both).cells))


def kind_of(index: int, dimensions: Nesting) -> Kind:
    return dimensions[index].kind


def reduced_in(part: Nested, wider: Nesting) -> Reduced:
    own, places = zip(*map(Dimension.places_in, part.dimensions, wider), strict=True)
    before, after = ([one.kind.count for one in each] for each in (part.dimensions, wider))

    def moved(cells: Array) -> Array:
        kept = cells.shape[:-1]
        result = empty_cells((*kept, *after), cells.dtype)
        result[..., *np.ix_(*places)] = cells.reshape(*kept, *before)[..., *np.ix_(*own)]
        return result.reshape(*kept, np.prod(after))

    return Reduced(tuple(map(moved, part.cells)))
