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

Place: TypeAlias = tuple[Any, ...]  # A NumPy index that selects some of the slices of a histogram.

STORED_AXES: dict[str, type[Axis]] = {}  # The classes of axes, by their `stored_as`.

_TIME_KINDS = {"m": "durations", "M": "times"}


class Coordinate(NamedTuple):
    """A coordinate describes the values that an axis bins, and how they are compared with edges."""

    type: NumberType  # The type of the edges as they are shown, with its unit, time type and zone.
    right: bool = False  # Whether bins include their upper edge, rather than the lower.
    absolute: bool = False  # Whether the absolute values are binned.
    name: str | None = None


class Move(NamedTuple):
    """A move says where a stretch of bins goes when their cells are put into another axis.

    Each bin i of `range(start, stop)` is added to bin `to + (i - start + phase) // factor`.
    """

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
    """An axis holds the bins of one dimension. It never changes: methods return changed copies.

    The kernels compare values with thresholds, which depend on the number type of the values. An
    axis builds the thresholds for a type when they are first needed, and caches them.

    An axis of times holds its edges in ticks: whole multiples of a unit of datetime64 or
    timedelta64.

    A new kind of axis needs only `_thresholds`. A `Histogram` also needs `spelled`, and a file
    needs `stored` and `from_stored`.
    """

    stored_as: ClassVar[str]  # The key that marks this kind in a file. Not every kind needs one.
    first_format: ClassVar[int] = 1  # The oldest version of the file format that has this kind.
    has_labels: ClassVar[bool] = False  # Whether it takes text, and shows labels in place of edges.
    is_even: ClassVar[bool] = False  # Whether all bins have one width.
    chooses_width: ClassVar[bool] = False  # Whether its bins widen to reach the furthest value.
    closes_both_ends: ClassVar[bool] = False  # Whether it includes both of its outer edges.
    follows_clock: ClassVar[bool] = False  # Whether its edges lie at local times.
    # Whether the core can build each slice's thresholds from its `slice_bounds`.
    has_slice_bounds: ClassVar[bool] = False

    # For a `Histogram` of times: whether the time zone is still to be taken from the first fill.
    zone_is_open = False
    # Whether the bins name a time zone themselves, so that the zone of the values does not matter.
    has_own_zone = False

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
        if not self._is_like(other):
            return False
        if str(self.coordinate.type.time) != str(other.coordinate.type.time):
            return False
        names = _compared_fields(type(self))
        return all(_are_equal(vars(self)[name], vars(other)[name]) for name in names)

    def but(self, **changes: Any) -> Self:
        """Returns a copy with some fields changed, much faster than `dataclasses.replace` does."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), _cache={}, **changes)
        return copy

    def with_same_thresholds(self, **changes: Any) -> Self:
        """Returns a copy that shares the cached thresholds. The changes must move no edge."""
        copy = self.but(**changes)
        copy._cache = self._cache
        return copy

    def with_type(self, **changes: Any) -> Self:
        """Returns a copy in which some parts of the coordinate's type are changed."""
        coordinate = self.coordinate
        return self.but(coordinate=coordinate._replace(type=coordinate.type._replace(**changes)))

    def _is_like(self, other: Any) -> bool:
        """Tells whether another axis has the same class, closed side, `absolute` and name."""
        return type(other) is type(self) and other.coordinate[1:] == self.coordinate[1:]

    # Edges and thresholds

    def thresholds(self, data: NumberType) -> Thresholds:
        """Returns the thresholds for values of this type. All slices must share their bins."""
        key = data.name if data.time is None else data[:2]  # The name and the unit of time.
        found: Thresholds | None = self._cache.get(key)
        if found is None:
            binned = data.magnitudes if self.coordinate.absolute else data
            build = self._thresholds if self._is_in_own_unit(data) else self._coarser_thresholds
            found = self._cache[key] = build(binned)
        return found

    def _is_in_own_unit(self, data: NumberType) -> bool:
        """Tells whether values of this type need no conversion to the ticks of this axis."""
        time = self.coordinate.type.time
        return time is None or data.time is None or time == data.time

    def _coarser_thresholds(self, data: NumberType) -> Thresholds:
        """Builds the thresholds for times in a coarser unit, by rounding this axis's own up."""
        from truebin._arrays import ticks

        fine_type = NumberType("time64", self.coordinate.type.time)
        fine = self.thresholds(fine_type)
        lowest = ticks.rounded_up(lowest_past_edges(fine, fine_type), fine_type.dtype, data.dtype)
        return with_lowest(lowest, data, fine.edges().values)

    def in_own_unit(self, data: NumberType, extent: Extent) -> Extent:
        """Converts an extent of times to the ticks of this axis, which may be finer."""
        if self._is_in_own_unit(data):
            return extent
        from truebin._arrays import ticks

        exact = extent.as_objects()
        fine = self.coordinate.type.dtype
        for ends in (exact.lowest, exact.highest):
            ends.flat[:] = [
                end if math.isinf(end) else ticks.in_finer(end, data.dtype, fine)
                for end in ends.flat
            ]
        return exact

    def _thresholds(self, data: NumberType) -> Thresholds:
        """Builds the thresholds for values of this type, which `thresholds` then caches."""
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
        """Returns all the arguments that make this axis, as they would be typed."""
        _, right, absolute, name = self.coordinate
        text = self.spelled()
        if not self.has_labels:
            text += ", closed='right'" if right else ", closed='left'"
        if absolute:
            text += ", absolute=True"
        return text if name is None else f"{name!r}: ({text})"

    # Slices

    by_slice = False  # Whether each slice has bins of its own.

    def at(self, place: Place, shape: tuple[int, ...]) -> Self:
        """Returns the axis for the slices at index `place`, out of slices of this shape."""
        return self

    def slice_bounds(self, shape: tuple[int, ...]) -> tuple[Array, Array, bool]:
        """Returns the lower and upper bound of each slice, and whether they lie on a lattice."""
        raise NotImplementedError

    def slice_thresholds(self, data: NumberType, shape: tuple[int, ...]) -> list[Thresholds]:
        """Returns the thresholds of each slice, in C order.

        If the shape has no elements, the list has one entry, which shows only the type.
        """
        key = data.name, shape
        if key not in self._cache:
            axes = [self.at(index, shape) for index in np.ndindex(shape)] or [self._of_no_slice()]
            self._cache[key] = [axis.thresholds(data) for axis in axes]
        return self._cache[key]  # type: ignore[no-any-return]

    def _of_no_slice(self) -> Axis:
        """Returns an axis with edges of the right type, for a shape that has no elements."""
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
        """Adapts this axis to the time type and the zone of another, before the two are merged."""
        ours, theirs = self.coordinate.type, other.coordinate.type
        if theirs.time is None:
            if ours.time is not None and other.extremes() is not None:
                return self._admitting_times(theirs)  # It raises: times do not merge with numbers.
            return self
        if other.zone_is_open:  # The other axis has had no fill, and so has nothing to adapt to.
            return self
        if (
            ours.time is not None
            and (ours.time, ours.zone) == (theirs.time, theirs.zone)
            and not self.zone_is_open
        ):
            return self
        return self._admitting_times(theirs)

    def _union(self, other: Self) -> Axis | None:
        """Returns the union with an axis of the same class and coordinate, or None if none fits."""
        return self if self == other else None

    def moves_to(self, wider: Self) -> Array | None:
        """Says where the bins in use lie in `wider`, a union of this axis with another.

        The result is None if the cells can stay as they are. Otherwise it is an int64 array of the
        shape (rows, moves, 5), which holds the fields of each `Move`. There is one row for each
        slice, or a single row that all slices share.
        """
        return None

    def locates_like(self, grown: Self) -> bool:
        """Tells whether an axis that has grown from this one gives every value the same bin."""
        return self._cache is grown._cache  # As `with_same_thresholds` leaves it.

    def rebinned(self, factor: int) -> Axis | None:
        """Returns a fixed axis in which every `factor` neighbouring bins are joined.

        The result is None if this kind has no such axis. The caller then uses a `PartAxis`.
        """
        return None

    def frozen(self) -> Self:
        """Returns an axis with the same bins, without the state that only growing needs."""
        return self

    # Filling a Histogram

    def admitting(self, data: NumberType) -> Self:
        """Returns the axis, adapted to the unit or time type of values that are to be filled in.

        It raises an error if such values do not go with the bins, or with the earlier fills.
        """
        held = self.coordinate.type
        if data.time is not None or held.time is not None:
            return self._admitting_times(data)
        return self._in_unit(quantities.common_unit(held.unit, data.unit))

    def _admitting_times(self, data: NumberType) -> Self:
        """Adapts the axis to values of this type, where the values or the bins are times.

        The first fill decides between times and durations, if the bins allow both, and fixes the
        zone. Any fill in a finer unit makes the ticks of the axis finer.
        """
        from truebin._arrays.ticks import is_finer, ticks_in

        axis = self
        time = self.coordinate.type.time
        if data.time is None or time is None or time.kind != data.time.kind:
            if data.time is None or (adapted := self.for_times(data.time)) is None:
                held = "numbers" if time is None else _TIME_KINDS[time.kind]
                raise TypeError(f"the values are {data.dtype}, but the bins are for {held}")
            axis = adapted.but(zone_is_open=True)
        axis = axis.in_zone_of(data)

        time = axis.coordinate.type.dtype
        if time == data.time or (is_finer(time, data.time) and not axis.chooses_width):
            return axis
        if (factor := ticks_in(time, data.time)) is None or (finer := axis.refined(factor)) is None:
            raise TypeError(f"the values are {data.time}, but these bins take only {time}")
        return finer.with_type(name="time64", time=data.time)

    def for_times(self, time: np.dtype[Any]) -> Self | None:
        """Returns the axis converted to bin this kind of time, or None if that is not possible."""
        return None

    def in_zone_of(self, data: NumberType) -> Self:
        """Takes the time zone from the first fill, and refuses later fills in another zone."""
        if self.zone_is_open:
            return self.with_type(zone=data.zone).but(zone_is_open=False)
        zone = self.coordinate.type.zone
        if not (self.has_own_zone or times.are_same_zone(zone, data.zone)):
            raise ValueError(
                f"the values are in the time zone {data.zone}, but the histogram is in {zone}: "
                "convert them, or name the zone in the bins or their bounds"
            )
        return self

    def refined(self, factor: int) -> Self | None:
        """Returns the same bins in ticks that are `factor` times finer, or None if it cannot."""
        return None

    def _in_unit(self, unit: Any) -> Self:
        """Gives the axis a physical unit, unless it has one already."""
        if unit is None or self.coordinate.type.unit is not None:
            return self
        return self.with_type(unit=unit)

    @property
    def growth(self) -> Question | None:
        """The question that each fill asks about its values, so that the axis can grow first.

        It is None for a fixed axis.
        """
        return None

    def grown(self, data: NumberType, answer: Any) -> Self:
        """Returns an axis that also holds the values which gave this answer to `growth`."""
        raise NotImplementedError

    def covering(self, data: NumberType) -> Self | None:
        """Returns the axis with room for every value of this type, if that is possible.

        Fills that stay on a GPU count in such an axis, since no value can make its bins move.
        """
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
        """Returns the axis without the spare bins that it keeps for growing."""
        return self

    def shrunk(self, is_occupied: Array) -> Self:
        """Returns the axis as it would have grown from only the values in the flagged bins."""
        return self

    # Files

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns two JSON objects: the axis in UHI's schema, and what else rebuilding it needs."""
        raise NotImplementedError

    @classmethod
    def from_stored(cls, plain: Any, extra: Mapping[str, Any], shape: tuple[int, ...]) -> Axis:
        """Undoes `stored`, for a histogram whose slices have this shape.

        `plain` is the even, listed or labelled axis that UHI's part of the file describes.
        """
        raise NotImplementedError

    def unreachable_bins(self) -> Array | None:
        """Flags the bins that must be empty, so that a file can be checked. None flags no bin."""
        return None


def require_within_limit(sizes: Iterable[int | None]) -> None:
    """Refuses axes of these sizes if they have too many bins together. None counts as 1."""
    _arguments.bin_count("bins", math.prod([size or 1 for size in sizes]))


# The names of the fields that `==` compares, for each class of axes.
_compared_fields: Callable[[type], list[str]] = cache(
    lambda axis_class: [member.name for member in fields(axis_class) if member.compare]
)


def _are_equal(first: Any, second: Any) -> bool:
    """Compares two fields of axes exactly. Either may be an array."""
    if not (isinstance(first, np.ndarray) or isinstance(second, np.ndarray)):
        return bool(first == second)
    first, second = np.asarray(first), np.asarray(second)
    if first.dtype == second.dtype:
        return np.array_equal(first, second)
    return bool(first.tolist() == second.tolist())  # NumPy would round integers to compare them.
