"""What every kind of bins offers: what to measure, and then its table for any number type."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, wraps
from typing import Any, ClassVar, Self, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from truebin import _errors
from truebin._arguments import broadcasts, shown
from truebin._arrays import parameters
from truebin._arrays.column import Foreign
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.selection import Selection
from truebin._core import Binning
from truebin._statistics import Edges, Measure, Measured

_Build = TypeVar("_Build", bound=Callable[..., "Bins"])

_MOST_BINS_KEPT = 2**14

KINDS: dict[str, type[Kind]] = {}  # By the names under which they are stored.


@dataclass(eq=False, repr=False)
class Bins:
    """Holds the thresholds and the edges of one dimension, for one number type."""

    binning: Binning
    own_edges: Array | None = None  # Unless they are those of the core's rule.
    time: np.dtype[Any] | None = None

    def edges(self) -> Edges:
        """Returns a new array of them."""
        if self.own_edges is not None:
            return Edges(self.own_edges.copy(), math.nan)
        values, exact_width = self.binning.edges(), self.binning.exact_width
        return Edges(values if self.time is None else values.view(self.time), exact_width)


def stacked_edges(each: Sequence[Bins], shape: tuple[int, ...]) -> Edges:
    """Takes what `Kind.each` returns."""
    values, exact_widths = map(np.array, zip(*(one.edges() for one in each), strict=True))
    own = slice(math.prod(shape))
    return Edges(values[own].reshape(*shape, values.shape[1]), exact_widths[own].reshape(shape))


@dataclass(repr=False)
class Kind:
    """Describes the bins of one dimension. It is never changed, and travels in place of tables.

    A *resolved* kind has nothing left to measure, and only numbers in `given`.
    """

    name: ClassVar[str]
    takes_slices: ClassVar[bool] = False  # Whether slices can have bins of their own.
    joins_types: ClassVar[bool] = False  # Whether a frame's columns are converted to one type.

    count: Any  # Of bins; None where the data decides.
    given: tuple[Any, ...] = ()  # The bounds or the edges, as any arrays.
    by_slice: bool = False
    right: bool = False
    argument: str = "range"  # What errors call `given`.

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            KINDS[cls.name] = cls

    @property
    def measure(self) -> Measure | None:
        """Says what must be measured before it can be resolved."""
        return None

    def resolved(self, data: NumberType, measured: Measured | None) -> Kind:
        """Reads and checks what was given, and takes in what was measured."""
        raise NotImplementedError

    def bins(self, data: NumberType) -> Bins:
        """Builds the table of a resolved kind that all slices share."""
        raise NotImplementedError

    def slice_bounds(self, shape: tuple[int, ...]) -> tuple[Array, Array] | None:
        """Returns each slice's bounds, if the core's rule gives the bins between them."""
        return None

    def joined(self, other: Kind) -> Kind | None:
        """Returns the resolved kind into which the cells of both merge exactly, if there is one."""
        return self if self == other else None

    def places_in(self, joined: Any) -> tuple[int, Callable[[Array], Array]] | None:
        """Returns the number of bins in use, and what maps each to its bin in `joined`.

        None stands for each bin staying where it is.
        """
        return None

    def fitted(self, selection: Selection) -> Self:
        """Checks it against the shapes and types of a call's arrays."""
        if not self.by_slice:
            return self
        if not (selection.kept and self.takes_slices):
            if self.given:
                condition = " when no axis is kept" * self.takes_slices
                raise _errors.range_is_no_pair(self.argument, shown(self.given), condition)
            return replace(self, by_slice=False)
        for shape in map(parameters.shape_of, self.given):
            if not broadcasts(shape, selection.kept_shape):
                raise ValueError(
                    f"{self.argument} has a bound of shape {shape}, but its bounds must broadcast "
                    f"to the kept axes, {selection.kept_shape}"
                )
        return self

    def at(self, place: tuple[Any, ...], shape: tuple[int, ...]) -> Self:
        """Narrows a resolved kind, whose slices have this shape, to those at `place`."""
        if not self.by_slice:
            return self
        given = tuple(np.broadcast_to(one, shape)[place] for one in self.given)
        return replace(self, given=given, by_slice=np.ndim(given[0]) > 0)

    def each(self, data: NumberType, shape: tuple[int, ...]) -> list[Bins]:
        """Builds each slice's table. With no slices there is one, for the type of the edges."""
        kinds = [self.at(index, shape) for index in np.ndindex(shape)] or [self._ordinary(data)]
        return [kind.bins(data) for kind in kinds]

    def edges_type(self, data: NumberType) -> np.dtype[Any]:
        """Foresees the type of the edges, and raises whatever does not depend on the values.

        Where the edges are not known yet, it is that of ordinary ones, which do not collide.
        """
        if self.measure is None and not any(map(parameters.is_deferred, self.given)):
            resolved = self.resolved(data, None)
            if not self.by_slice:
                return resolved.bins(data).edges().values.dtype
        return replace(self, count=1)._ordinary(data).bins(data).edges().values.dtype

    def _ordinary(self, data: NumberType) -> Kind:
        given = self._ordinary_given(data) if self.given else ()
        unit = Measured(np.array(0), np.array(1))
        return replace(self, given=given, by_slice=False).resolved(data, None if given else unit)

    def _ordinary_given(self, data: NumberType) -> tuple[Any, ...]:
        """Returns the bounds 0 and 1 in the types that were given, which NumPy's rule minds."""
        return number_like(self.given[0], 0, data), number_like(self.given[-1], 1, data)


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


def remembered(build: _Build) -> _Build:
    """Keeps the latest small tables that a function builds, and any other while it is in use.

    The first argument is the number of bins. Types count: only a float can stand for a decimal.
    """
    small = lru_cache(maxsize=128, typed=True)(build)
    in_use: WeakValueDictionary[Any, Bins] = WeakValueDictionary()

    @wraps(build)
    def find(*key: Any) -> Bins:
        if key[0] <= _MOST_BINS_KEPT:
            return small(*key)
        typed = (*key, *map(type, key))
        return in_use.get(typed) or in_use.setdefault(typed, build(*key))

    return find  # type: ignore[return-value]
