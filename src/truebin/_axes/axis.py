"""Defines `Axis`: the resolved bins of one dimension, which need nothing more from the data."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from truebin import _arguments
from truebin._arrays import quantities
from truebin._arrays.number_type import Array, NumberType
from truebin._axes.probe import Question
from truebin._axes.thresholds import Edges, Thresholds

Place: TypeAlias = tuple[Any, ...]  # The index of some slices among all.

STORED_AXES: dict[str, type[Axis]] = {}  # By the key that marks each in a file.


class Coordinate(NamedTuple):
    """A coordinate says what an axis bins, and how values meet its edges."""

    type: NumberType  # In which the edges are shown. It has the unit, the time type and the zone.
    right: bool = False  # Whether bins include their upper edge, rather than the lower.
    absolute: bool = False
    name: str | None = None


class Move(NamedTuple):
    """A move sends each bin i of `range(start, stop)` to `to + (i - start + phase) // factor`."""

    start: int
    stop: int
    to: int
    factor: int = 1
    phase: int = 0


def as_moves(moves: Iterable[Move]) -> Array:
    """Puts moves that all slices share into the form that `Axis.moves_to` returns."""
    return np.array([[*moves]], np.int64).reshape(1, -1, len(Move._fields))


@dataclass(eq=False, repr=False)
class Axis:
    """An axis never changes. It builds its thresholds for each number type when they are needed.

    A new kind of axis needs only `_thresholds`. A `Histogram` also needs `spelled`, and a file
    needs `stored` and `from_stored`.
    """

    stored_as: ClassVar[str]  # The key that marks it in a file, if that needs one.
    first_format: ClassVar[int] = 1  # No older format of files can hold it.
    has_labels: ClassVar[bool] = False  # Whether it takes text, and shows labels in place of edges.
    is_even: ClassVar[bool] = False  # Whether all bins have one width.
    chooses_width: ClassVar[bool] = False  # Whether its bins widen to reach the furthest value.
    closes_both_ends: ClassVar[bool] = False  # Whether it includes both of its outer edges.
    follows_clock: ClassVar[bool] = False  # Whether its edges lie at local times.
    # Whether the core can build each slice's thresholds from its `slice_bounds`.
    has_slice_bounds: ClassVar[bool] = False

    coordinate: Coordinate = field(compare=False)
    size: int  # The number of bins.

    def __init_subclass__(cls) -> None:
        if "stored_as" in vars(cls):
            STORED_AXES[cls.stored_as] = cls

    def __post_init__(self) -> None:
        self._cache: dict[Any, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_cache": {}}

    def __eq__(self, other: Any) -> bool:
        if self is other:
            return True
        names = _compared_fields(type(self))
        return self._is_like(other) and all(_same(vars(self)[x], vars(other)[x]) for x in names)

    def but(self, **changes: Any) -> Self:
        """Returns a copy with some fields changed, much faster than `dataclasses.replace` does."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), _cache={}, **changes)
        return copy

    def _is_like(self, other: Any) -> bool:
        """Tells whether another axis is of the same kind, and values meet its edges alike."""
        return type(other) is type(self) and other.coordinate[1:] == self.coordinate[1:]

    # Edges and thresholds

    def thresholds(self, data: NumberType) -> Thresholds:
        """Returns the thresholds that values of this type meet, if all slices share them."""
        found: Thresholds | None = self._cache.get(data.name)
        if found is None:
            binned = data.magnitudes if self.coordinate.absolute else data
            found = self._cache[data.name] = self._thresholds(binned)
        return found

    def _thresholds(self, data: NumberType) -> Thresholds:
        raise NotImplementedError

    def edges(self) -> Edges:
        """Returns the edges or the labels, in a new array."""
        return self.thresholds(self.coordinate.type).edges()

    @property
    def zero_bin(self) -> int | None:
        """The index of the bin that holds only zeros, if there is one."""
        return None

    @property
    def bins_per_power(self) -> int | None:
        """The number of bins for each power of the base, if the axis is logarithmic."""
        return None

    @property
    def is_logarithmic(self) -> bool:
        return self.bins_per_power is not None

    def spelled(self) -> str:
        """Returns the arguments `bins` and `range` that make this axis, as they would be typed."""
        raise NotImplementedError

    def described(self) -> str:
        """Returns all the arguments that make this axis."""
        _, right, absolute, _ = self.coordinate
        closed = "right" if right else "left"
        return f"{self.spelled()}, closed={closed!r}{', absolute=True' * absolute}"

    # Slices

    by_slice = False  # Whether each slice has bins of its own.

    def at(self, place: Place, shape: tuple[int, ...]) -> Self:
        """Narrows an axis whose slices have this shape to the slices at `place`."""
        return self

    def slice_bounds(self, shape: tuple[int, ...]) -> tuple[Array, Array, bool]:
        """Returns each slice's bounds, and whether they are those of a lattice."""
        raise NotImplementedError

    def slice_thresholds(self, data: NumberType, shape: tuple[int, ...]) -> list[Thresholds]:
        """Returns the thresholds of each slice. With no slices there is one, to show their type."""
        key = data.name, shape
        if key not in self._cache:
            axes = [self.at(index, shape) for index in np.ndindex(shape)] or [self._of_no_slice()]
            self._cache[key] = [axis.thresholds(data) for axis in axes]
        return self._cache[key]  # type: ignore[no-any-return]

    def _of_no_slice(self) -> Axis:
        return self

    # Merging

    def union(self, other: Axis) -> Axis:
        """Returns the axis into which the cells of both merge exactly, or raises a ValueError."""
        if self is other:
            return self
        if (united := self._union(other) if self._is_like(other) else None) is None:
            raise ValueError(
                f"histograms of {self.described()} and of {other.described()} cannot be merged "
                "exactly"
            )
        unit = quantities.common_unit(self.coordinate.type.unit, other.coordinate.type.unit)
        return united._in_unit(unit)

    def _union(self, other: Self) -> Axis | None:
        return self if self == other else None

    def moves_to(self, wider: Self) -> Array | None:
        """Says where the bins in use lie in a union with this axis, or None if each stays.

        The result has a row for all slices or for each, and each row lists some `Move`s.
        """
        return None

    def rebinned(self, factor: int) -> Axis:
        """Returns a fixed axis in which each `factor` neighbouring bins are one."""
        raise TypeError(f"the bins of {self.spelled()} cannot be joined")

    # Filling a Histogram

    def admitting(self, data: NumberType) -> Self:
        """Returns the axis with the unit of some new values, or refuses those values."""
        if data.time is not None and self.coordinate.type.time is None:
            raise TypeError(
                f"values holds {data.time} data, but a Histogram has no unit of time: use "
                "truebin.histogram, or fill in the ticks of one unit as int64"
            )
        return self._in_unit(quantities.common_unit(self.coordinate.type.unit, data.unit))

    def _in_unit(self, unit: Any) -> Self:
        own = self.coordinate
        if unit is None or own.type.unit is not None:
            return self
        return self.but(coordinate=own._replace(type=own.type._replace(unit=unit)))

    @property
    def growth(self) -> Question | None:
        """What each fill must ask about its values before it counts them. A fixed axis has None."""
        return None

    def grown(self, data: NumberType, answer: Any) -> Self:
        """Returns an axis that also holds the values which gave this answer to `growth`."""
        raise NotImplementedError

    def covering(self, data: NumberType) -> Self | None:
        """Returns an axis in which no values of this type make a bin move, if there is one."""
        return None if self.growth else self

    def for_slices(self, shape: tuple[int, ...]) -> Self:
        """Prepares an axis that holds no values yet for a histogram with slices of this shape."""
        return self

    def extremes(self) -> tuple[Any, Any] | None:
        """Returns the lowest and highest value in the bins, if the axis keeps track of those."""
        return None

    def compact(self) -> Self:
        """Drops the room that the axis keeps for growing."""
        return self

    def shrunk(self, is_occupied: Array) -> Self:
        """Returns the axis that would have grown from only the values in these bins."""
        return self

    # Files

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns the axis in UHI's schema, and what else is needed to rebuild it, as JSON data."""
        raise NotImplementedError

    @classmethod
    def from_stored(cls, plain: Any, extra: Mapping[str, Any], shape: tuple[int, ...]) -> Axis:
        """Undoes `stored`. `plain` is the even or listed axis that UHI's part describes."""
        raise NotImplementedError

    def unreachable_bins(self) -> Array | None:
        """Flags the bins that no value so far can have fallen into, if there may be any."""
        return None


def require_within_limit(sizes: Iterable[int | None]) -> None:
    """Refuses axes of these sizes if they have too many bins together."""
    _arguments.bin_count("bins", math.prod([size or 1 for size in sizes]))


_compared_fields: Callable[[type], list[str]] = cache(
    lambda kind: [one.name for one in fields(kind) if one.compare]
)


def _same(first: Any, second: Any) -> bool:
    if not (isinstance(first, np.ndarray) or isinstance(second, np.ndarray)):
        return bool(first == second)
    first, second = np.asarray(first), np.asarray(second)
    if first.dtype == second.dtype:
        return np.array_equal(first, second)
    return bool(first.tolist() == second.tolist())  # NumPy would round integers to compare them.
