"""Says what every kind of bins offers: what to measure, and then its table for any number type."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cache, lru_cache, wraps
from typing import Any, ClassVar, NamedTuple, Self, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from truebin import _errors
from truebin._arguments import broadcasts, shown
from truebin._arrays import parameters
from truebin._arrays.column import GRAPH, HOST, Foreign
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.selection import Selection
from truebin._core import Binning
from truebin._statistics import EXTENT, Edges, Labels, Measure, Measured

_Build = TypeVar("_Build", bound=Callable[..., "Bins"])

_FEW_BINS, _MOST_BINS_KEPT = 2**10, 2**14

KINDS: dict[str, type[Kind]] = {}  # By the names under which they are stored.


@dataclass(eq=False, repr=False)
class Bins:
    """Holds the thresholds and the edges of one dimension, for one number type."""

    binning: Binning
    own_edges: Array | None = None  # Unless they are those of the core's rule.
    time: np.dtype[Any] | None = None
    # Where bins have labels: the bin of each slot, or -1. The core's table holds these too.
    routes: Array | None = None
    exact_width: float = math.nan  # That of `Edges`, for its own.

    def edges(self) -> Edges:
        """Returns a new array of them."""
        if self.own_edges is not None:
            shown_as = Edges if self.routes is None else Labels
            return shown_as(self.own_edges.copy(), self.exact_width)
        values, exact_width = self.binning.edges(), self.binning.exact_width
        return Edges(values if self.time is None else values.view(self.time), exact_width)


def stacked_edges(each: Sequence[Bins], shape: tuple[int, ...]) -> Edges:
    """Takes what `Kind.each` returns."""
    if not shape:
        return each[0].edges()
    values, exact_widths = map(np.array, zip(*(one.edges() for one in each), strict=True))
    own = slice(math.prod(shape))
    return Edges(values[own].reshape(*shape, values.shape[1]), exact_widths[own].reshape(shape))


class Move(NamedTuple):
    """Says where a run of bins goes among other bins."""

    start: int
    stop: int
    places_of: Callable[[Array], Array]


class SliceMoves(NamedTuple):
    """Says where the bins of some slices go, where slices have bins of their own."""

    slices: Array  # Their numbers among the flattened slices.
    places_of: Callable[[Array, slice], Array]  # Has a row for each in that part of `slices`.


class Recipe:
    """Is the base of the public classes that a caller passes as `bins`."""

    def _as_kind(self, given: tuple[Any, ...], by_slice: bool, right: bool, absolute: bool) -> Kind:
        """Takes the bounds of `range`, if any. torch.compile traces this."""
        raise NotImplementedError


@dataclass(repr=False)
class Kind:
    """Describes the bins of one dimension. It is never changed, and travels in place of tables.

    A *resolved* kind has nothing left to measure, and only numbers in `given`.
    """

    name: ClassVar[str]
    takes_slices: ClassVar[bool] = False  # Whether slices can have bins of their own.
    joins_types: ClassVar[bool] = False  # Whether a frame's columns are converted to one type.
    has_labels: ClassVar[bool] = False  # Whether it takes text, and shows labels for edges.
    # Whether the bins for a part of the data are among those for the whole.
    nests: ClassVar[bool] = False

    count: Any  # Of bins; None where the data decides.
    given: tuple[Any, ...] = ()  # The bounds or the edges, as any arrays.
    by_slice: bool = False
    right: bool = False
    argument: str = "range"  # What errors call `given`.
    absolute: bool = False

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            KINDS[cls.name] = cls

    def but(self, **changes: Any) -> Self:
        """Does what `dataclasses.replace` does, in a fraction of its time."""
        own = {name: getattr(self, name) for name in _field_names(type(self))}
        return type(self)(**own | changes)

    @property
    def measure(self) -> Measure | None:
        """Says what must be measured before it can be resolved."""
        return None

    @property
    def measures_slices(self) -> bool:
        return self.by_slice

    @property
    def has_constant_count(self) -> bool:
        """Tells whether a graph can hold it."""
        return self.count is not None

    def resolved(self, data: NumberType, measured: Measured | None) -> Kind:
        """Reads and checks what was given, and takes in what was measured."""
        raise NotImplementedError

    def bins(self, data: NumberType) -> Bins:
        """Builds the table of a resolved kind that all slices share."""
        return self._bins(data.magnitudes if self.absolute else data)

    def _bins(self, data: NumberType) -> Bins:
        raise NotImplementedError

    def slice_bounds(self, shape: tuple[int, ...]) -> tuple[Array, Array, bool] | None:
        """Returns each slice's bounds, and whether they are on a lattice, if the core bins them."""
        return None

    def joined(self, other: Kind) -> Kind | None:
        """Returns the resolved kind into which the cells of both merge exactly, if there is one."""
        return self if self == other else None

    def moves_to(self, wider: Any) -> list[Move] | None:
        """Says where its bins in use go in `wider`. None stands for each staying where it is."""
        return None

    def slice_moves_to(self, wider: Any) -> SliceMoves | None:
        """Does the same where slices have bins of their own."""
        return None

    def fitted(self, selection: Selection) -> Self:
        """Checks it against the shapes and types of a call's arrays."""
        time = selection.columns[0].type.time
        if self.absolute and time is not None and time.kind == "M":
            raise TypeError(f"absolute=True cannot go with {time} data, which has no sign")
        if not self.by_slice:
            return self
        if not (selection.kept and self.takes_slices):
            if any(map(parameters.shape_of, self.given)):
                condition = " when no axis is kept" * self.takes_slices
                raise _errors.range_is_no_pair(self.argument, shown(self.given), condition)
            return self.but(by_slice=False)
        for shape in map(parameters.shape_of, self.given):
            if not broadcasts(shape, selection.kept_shape):
                raise ValueError(
                    f"{self.argument} has a bound of shape {shape}, but its bounds must broadcast "
                    f"to the kept axes, {selection.kept_shape}"
                )
        return self

    def counted(self, data: NumberType, place: str) -> Self:
        """Fills in the number of bins, where results must have a shape before they have values."""
        return self

    def accumulating(self, data: NumberType) -> Kind:
        """Resolves it for a `Histogram` that has no values yet."""
        raise TypeError(
            "bins must be an integer, edges, a Width or a Log; Calendar, Nice and Categories go "
            "with the function histogram"
        )

    def foreseen(self, data: NumberType) -> Kind | None:
        """Returns bins that hold whatever values of this type a `Histogram` is given, if it can.

        A kind that grows is still to be resolved, which then moves none of those bins.
        """
        return self.resolved(data, None) if self.measure is None else None

    def for_slices(self, shape: tuple[int, ...]) -> Self:
        """Prepares a kind that holds no values yet for a `Histogram` with slices of this shape."""
        return self

    def spelled(self) -> str:
        """Returns the arguments `bins` and `range` that make it."""
        return f"bins={self.count}, range={self.given or None}"

    def settled(self) -> Self:
        """Drops whatever room it keeps for growing."""
        return self

    def at(self, place: tuple[Any, ...], shape: tuple[int, ...]) -> Self:
        """Narrows a resolved kind, whose slices have this shape, to those at `place`."""
        if not self.by_slice:
            return self
        given = tuple(np.broadcast_to(one, shape)[place] for one in self.given)
        return self.but(given=given, by_slice=np.ndim(given[0]) > 0)

    def each(self, data: NumberType, shape: tuple[int, ...]) -> list[Bins]:
        """Builds each slice's table. With no slices there is one, for the type of the edges."""
        kinds = [self.at(index, shape) for index in np.ndindex(shape)] or [self._ordinary(data)]
        return [kind.bins(data) for kind in kinds]

    def edges_type(self, data: NumberType) -> np.dtype[Any]:
        """Foresees the type of the edges, and raises whatever does not depend on the values.

        Where the edges are not known yet, it is that of ordinary ones, which do not collide.
        """
        if self.is_known:
            resolved = self.resolved(data, None)
            if not self.by_slice:
                return resolved.bins(data).edges().values.dtype
        return self.but(count=1)._ordinary(data).bins(data).edges().values.dtype

    @property
    def is_known(self) -> bool:
        """Tells whether it can be resolved before any value is read or computed."""
        return self.measure is None and not any(map(parameters.is_deferred, self.given))

    def _ordinary(self, data: NumberType) -> Kind:
        given = self._ordinary_given(data) if self.given else ()
        unit = Measured(np.array(0), np.array(1))
        return self.but(given=given, by_slice=False).resolved(data, None if given else unit)

    def _ordinary_given(self, data: NumberType) -> tuple[Any, ...]:
        """Returns the bounds 0 and 1 in the types that were given, which NumPy's rule minds."""
        return number_like(self.given[0], 0, data), number_like(self.given[-1], 1, data)


class Uncounted(Kind):
    """Is a kind whose number of bins follows from its range, or from the data."""

    @property
    def measure(self) -> Measure | None:
        return EXTENT if is_automatic(self.given) else None

    @property
    def has_constant_count(self) -> bool:
        return self.measure is None

    def counted(self, data: NumberType, place: str) -> Self:
        if place == GRAPH and not self.is_known:
            raise _errors.run_time_ladder()
        if place == HOST or not self.is_known:
            return self
        return self.but(count=self.resolved(data, None).count)

    def edges_type(self, data: NumberType) -> np.dtype[Any]:
        is_deferred = any(map(parameters.is_deferred, self.given))
        known = self.but(given=()) if is_deferred else self
        return known.empty(data).bins(data).edges().values.dtype

    def empty(self, data: NumberType) -> Kind:
        """Resolves it for no values at all."""
        measure = self.measure
        return self.resolved(data, measure and Measured.of_nothing(measure.shape))


@dataclass(eq=False)
class Extremal(Kind):
    """Is a kind that can grow with each fill, and then knows the extremes of what it holds.

    They are exact, as Python's numbers. With slices they are two arrays of those, which are
    crossed for a slice that holds nothing.
    """

    extremes: tuple[Any, Any] | None = None

    @property
    def measures_slices(self) -> bool:
        return self.extremes is not None and isinstance(self.extremes[0], np.ndarray)

    def for_slices(self, shape: tuple[int, ...]) -> Self:
        if not shape or self.measure is None:
            return self
        return self.but(by_slice=self.takes_slices, extremes=Measured.of_nothing(shape)[:2])

    def at(self, place: tuple[Any, ...], shape: tuple[int, ...]) -> Self:
        if self.extremes is None or not self.measures_slices:
            return self
        lo, hi = (one[place] for one in self.extremes)
        if np.ndim(lo):
            return self.but(extremes=(lo, hi))
        return self.but(by_slice=False, extremes=(lo, hi) if lo <= hi else None)

    def __eq__(self, other: object) -> bool:
        def comparable(kind: Any) -> list[Any]:
            own = [getattr(kind, name) for name in _field_names(type(kind)) if name != "extremes"]
            return [type(kind), *own, np.array(kind.extremes, object).tolist()]

        return self is other or (
            isinstance(other, Extremal) and comparable(self) == comparable(other)
        )

    def _extremes_with(self, other: tuple[Any, Any] | None) -> tuple[Any, Any] | None:
        """Returns its own, the same object, unless the others reach beyond them."""
        own = self.extremes
        if own is None or other is None:
            return own or other
        if not self.measures_slices:
            both = min(own[0], other[0]), max(own[1], other[1])
            return own if both == own else both
        if (own[0] <= other[0]).all() and (own[1] >= other[1]).all():
            return own
        return np.minimum(own[0], other[0]), np.maximum(own[1], other[1])


_field_names: Callable[[type], list[str]] = cache(lambda kind: [one.name for one in fields(kind)])


def is_automatic(given: tuple[Any, ...]) -> bool:
    """Tells whether a bound is left to the data."""
    # torch.compile cannot trace `not` on a tuple that holds tensors.
    return len(given) == 0 or given[0] is None or given[1] is None


def number_like(given: Any, number: int, data: NumberType) -> Any:
    if data.time is not None:
        return np.array(number).view(data.time)[()]
    if isinstance(given, list | tuple):
        return np.array([number_like(one, number, data) for one in given]).flat[0]
    if isinstance(given, Foreign):
        return (given.type.dtype.type if given.type.is_numpys_own else np.float32)(number)
    dtype = getattr(given, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        return dtype.type(number)
    return number if isinstance(given, int) else float(number)


def whole_thresholds(lowest: Array, name: str) -> Array:
    """Converts ascending integers, as int64 or as Python's, to the core's form for a type."""
    if name == "uint64":
        lowest = np.maximum(lowest, 0) + -(2**63)
    return np.maximum(lowest[lowest <= 2**63 - 1], -(2**63)).astype(np.int64)


def remembered(build: _Build) -> _Build:
    """Keeps the latest small tables that a function builds, and any other while it is in use.

    The first argument is the number of bins. Types count: only a float can stand for a decimal.
    """
    tiny = lru_cache(maxsize=512, typed=True)(build)  # Enough for each tensor of a model.
    small = lru_cache(maxsize=128, typed=True)(build)
    in_use: WeakValueDictionary[Any, Bins] = WeakValueDictionary()

    @wraps(build)
    def find(*key: Any) -> Bins:
        if key[0] <= _MOST_BINS_KEPT:
            return (tiny if key[0] <= _FEW_BINS else small)(*key)
        typed = (*key, *map(type, key))
        return in_use.get(typed) or in_use.setdefault(typed, build(*key))

    return find  # type: ignore[return-value]
