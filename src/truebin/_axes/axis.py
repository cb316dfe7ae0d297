"""Defines `Axis`: the resolved bins of one dimension, which need nothing more from the data."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from truebin import _arguments
from truebin._arrays import quantities, times
from truebin._arrays.number_type import Array, NumberType
from truebin._axes.probe import Extent, Question
from truebin._axes.thresholds import Edges, Thresholds, lowest_past_edges, with_lowest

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

    # For the times of a `Histogram`: whether the first fill has yet to fix the zone, and whether
    # the bins have named one, so that the values' own does not matter.
    zone_is_open = has_own_zone = False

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
        if not self._is_like(other) or str(self.coordinate.type.time) != str(
            other.coordinate.type.time
        ):
            return False
        return all(_same(vars(self)[x], vars(other)[x]) for x in names)

    def but(self, **changes: Any) -> Self:
        """Returns a copy with some fields changed, much faster than `dataclasses.replace` does."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), _cache={}, **changes)
        return copy

    def with_same_thresholds(self, **changes: Any) -> Self:
        """Returns a copy with changes that move no edge, so that it builds no thresholds anew."""
        copy = self.but(**changes)
        copy._cache = self._cache
        return copy

    def with_type(self, **changes: Any) -> Self:
        """Returns a copy in which some parts of the coordinate's type are changed."""
        own = self.coordinate
        return self.but(coordinate=own._replace(type=own.type._replace(**changes)))

    def _is_like(self, other: Any) -> bool:
        """Tells whether another axis is of the same kind, and values meet its edges alike."""
        return type(other) is type(self) and other.coordinate[1:] == self.coordinate[1:]

    # Edges and thresholds

    def thresholds(self, data: NumberType) -> Thresholds:
        """Returns the thresholds that values of this type meet, if all slices share them."""
        key = data.name if data.time is None else data[:2]
        found: Thresholds | None = self._cache.get(key)
        if found is None:
            binned = data.magnitudes if self.coordinate.absolute else data
            build = self._thresholds if self._is_in_own_unit(data) else self._coarser_thresholds
            found = self._cache[key] = build(binned)
        return found

    def _is_in_own_unit(self, data: NumberType) -> bool:
        """Tells numbers, and times that are no coarser than the ticks of this axis."""
        own = self.coordinate.type.time
        return own is None or data.time is None or own == data.time

    def _coarser_thresholds(self, data: NumberType) -> Thresholds:
        from truebin._arrays import ticks

        own = NumberType("time64", self.coordinate.type.time)
        fine = self.thresholds(own)
        lowest = ticks.rounded_up(lowest_past_edges(fine, own), own.dtype, data.dtype)
        return with_lowest(lowest, data, fine.edges().values)

    def in_own_unit(self, data: NumberType, extent: Extent) -> Extent:
        """Converts an extent of times to the ticks of this axis, which may be finer."""
        if self._is_in_own_unit(data):
            return extent
        from truebin._arrays import ticks

        exact, own = extent.as_objects(), self.coordinate.type.dtype
        for ends in (exact.lowest, exact.highest):
            ends.flat[:] = [
                x if math.isinf(x) else ticks.in_finer(x, data.dtype, own) for x in ends.flat
            ]
        return exact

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

    @property
    def counts_nulls(self) -> bool:
        """Whether nulls have a bin of their own."""
        return False

    def spelled(self) -> str:
        """Returns the arguments `bins` and `range` that make this axis, as they would be typed."""
        raise NotImplementedError

    def described(self) -> str:
        """Returns all the arguments that make this axis."""
        _, right, absolute, name = self.coordinate
        closed = "" if self.has_labels else f", closed={'right' if right else 'left'!r}"
        text = f"{self.spelled()}{closed}{', absolute=True' * absolute}"
        return text if name is None else f"{name!r}: ({text})"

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
        united = None
        if self._is_like(other):
            first = self._admitting_times_of(other)
            united = first._union(other._admitting_times_of(first))
        if united is None:
            raise ValueError(
                f"histograms of {self.described()} and of {other.described()} cannot be merged "
                "exactly"
            )
        unit = quantities.common_unit(self.coordinate.type.unit, other.coordinate.type.unit)
        return united._in_unit(unit)

    def _admitting_times_of(self, other: Axis) -> Self:
        own, theirs = self.coordinate.type, other.coordinate.type
        if theirs.time is None or other.zone_is_open:
            is_mixed = own.time is not None and theirs.time is None and other.extremes() is not None
            return self._admitting_times(theirs) if is_mixed else self
        if own.time is not None and own[1:3] == theirs[1:3] and not self.zone_is_open:
            return self
        return self._admitting_times(theirs)

    def _union(self, other: Self) -> Axis | None:
        return self if self == other else None

    def moves_to(self, wider: Self) -> Array | None:
        """Says where the bins in use lie in a union with this axis, or None if each stays.

        The result has a row for all slices or for each, and each row lists some `Move`s.
        """
        return None

    def locates_like(self, grown: Self) -> bool:
        """Tells whether an axis that has grown from this one gives every value the same bin."""
        return self._cache is grown._cache  # As `with_same_thresholds` leaves it.

    def rebinned(self, factor: int) -> Axis | None:
        """Returns a fixed axis in which each `factor` neighbours are one, if its kind has one."""
        return None

    def frozen(self) -> Self:
        """Returns an axis with the same bins, and as little else as they need."""
        return self

    # Filling a Histogram

    def admitting(self, data: NumberType) -> Self:
        """Returns the axis with the unit of some new values, or refuses those values."""
        own = self.coordinate.type
        if data.time is not None or own.time is not None:
            return self._admitting_times(data)
        return self._in_unit(quantities.common_unit(own.unit, data.unit))

    def _admitting_times(self, data: NumberType) -> Self:
        """Takes on the kind and the zone of the first times, and the finest unit of any."""
        from truebin._arrays.ticks import is_finer, ticks_in

        axis, own = self, self.coordinate.type.time
        if data.time is None or own is None or own.kind != data.time.kind:
            if data.time is None or (adapted := self.for_times(data.time)) is None:
                held = "numbers" if own is None else "durations" if own.kind == "m" else "times"
                raise TypeError(f"the values are {data.dtype}, but the bins are for {held}")
            axis = adapted.but(zone_is_open=True)
        axis = axis.in_zone_of(data)
        own = axis.coordinate.type.dtype
        if own == data.time or (is_finer(own, data.time) and not axis.chooses_width):
            return axis
        if (factor := ticks_in(own, data.time)) is None or (finer := axis.refined(factor)) is None:
            raise TypeError(f"the values are {data.time}, but these bins take only {own}")
        return finer.with_type(name="time64", time=data.time)

    def for_times(self, time: np.dtype[Any]) -> Self | None:
        """Turns an axis whose bins leave that open into one for this kind of time."""
        return None

    def in_zone_of(self, data: NumberType) -> Self:
        """Fixes the zone by the first times, and refuses later ones in another."""
        if self.zone_is_open:
            return self.with_type(zone=data.zone).but(zone_is_open=False)
        own = self.coordinate.type.zone
        if not (self.has_own_zone or times.are_same_zone(own, data.zone)):
            raise ValueError(
                f"the values are in the time zone {data.zone}, but the histogram is in {own}: "
                "convert them, or name the zone in the bins or their bounds"
            )
        return self

    def refined(self, factor: int) -> Self | None:
        """Returns the same bins in ticks that are so many times finer, if its kind allows that."""
        return None

    def _in_unit(self, unit: Any) -> Self:
        return (
            self
            if unit is None or self.coordinate.type.unit is not None
            else self.with_type(unit=unit)
        )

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

    @property
    def size_in_use(self) -> int:
        """The number of bins, without the room that the axis keeps for growing."""
        return self.compact().size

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
