"""Defines what a caller asks for: a kind of `Bins`, and the `Request` that adds a range to it.

torch.compile traces the constructors of both, so those must keep to plain Python.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from truebin import _errors
from truebin._arguments import broadcasts, shown
from truebin._arrays import parameters
from truebin._arrays.number_type import NumberType
from truebin._arrays.selection import Selection
from truebin._axes.axis import Axis, Coordinate
from truebin._axes.probe import Probe, without_data

KINDS: dict[str, type[Bins]] = {}  # The classes of bins, by their `kind`.


class Bins:
    """Bins are a way to divide one dimension, such as a count or a `Width`. They never change.

    A new kind needs only `resolve`. A `Histogram` also needs `empty_axis`, and a graph needs
    `kind`, `arguments` and `from_arguments`.
    """

    kind: ClassVar[str]  # The name under which a framework's graph stores bins of this class.
    takes_slices: ClassVar[bool] = False  # Whether each slice can have a range of its own.
    # Whether it follows NumPy's or TensorFlow's rule. Like those libraries, such bins convert a
    # frame's columns to one type, and pair arrays by position.
    is_compatible_rule: ClassVar[bool] = False
    has_labels: ClassVar[bool] = False  # Whether text is taken, and labels stand for edges.
    # Whether the axis of all the data is the union of the axes of its parts.
    is_mergeable: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    def constant_size(self) -> int | None:
        """Returns the number of bins, if neither the range nor the data decides it."""
        return None

    def counts_nulls(self) -> bool:
        """Tells whether nulls have a bin of their own."""
        return False

    def passes(self, request: Request) -> int:
        """Returns how many questions `resolve` asks at most. Each takes a pass over the data."""
        return int(request.is_automatic)

    def shares_asked(self) -> int:
        """Returns the number of quantiles that `resolve` asks for, or 0 if it asks for none."""
        return 0

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> Axis:
        """Checks the request's range, asks `probe` about the values, and makes the axis."""
        raise NotImplementedError

    def check_range(self, has_range: bool, absolute: bool) -> None:
        """Refuses arguments that cannot go with these bins, whatever the data is."""

    def fitted(self, request: Request, data: NumberType, selection: Selection) -> Bins:
        """Returns the bins for arrays of these types and shapes, or refuses the arrays."""
        return self

    def stand_in(self, request: Request, data: NumberType) -> Axis:
        """Returns a placeholder axis, whose edges have the type that the real ones will have.

        Lazy results and graphs must state that type before the values or the bounds are known.
        """
        if any(map(parameters.is_deferred, request.given)):
            request = replace(request, given=())
        return self.resolve(request, data, without_data)

    def empty_axis(self, request: Request, data: NumberType) -> Axis:
        """Returns the axis of a `Histogram` that has no values yet."""
        raise TypeError(
            f"bins={self!r} needs all the values at once, and so goes only with the function "
            "histogram; a Histogram takes an integer, edges, Width, Log, Calendar or Categories"
        )

    def own_unit(self) -> Any:
        """Returns the physical unit of these bins' own arguments, such as a width, or None."""
        return None

    def own_times(self) -> tuple[Any, ...]:
        """Returns those of these bins' own arguments that may be times or durations."""
        return ()

    def zone_of_edges(self, data: NumberType) -> Any:
        """Returns the time zone in which a table shows the edges for such values."""
        return data.zone

    def arguments(self) -> dict[str, Any]:
        """Returns what a graph stores of these bins, as JSON data. Exported programs keep it."""
        raise NotImplementedError

    @classmethod
    def from_arguments(cls, stored: Mapping[str, Any]) -> Bins:
        """Undoes `arguments`."""
        raise NotImplementedError


@dataclass(slots=True, eq=False, repr=False)
class Request:
    """A request holds all that a call asks of one dimension. It never changes."""

    bins: Bins
    # The range as (lo, hi), the listed edges as (edges,), or () if the caller gave neither. Each
    # entry may be any kind of array. A bound of None is automatic: it is taken from the data.
    given: tuple[Any, ...] = ()
    by_slice: bool = False  # Whether each slice has a range of its own.
    right: bool = False  # Whether bins include their upper edge, rather than the lower.
    argument: str = "range"  # The name of the argument that `given` came from, for errors.
    absolute: bool = False  # Whether the absolute values are binned.

    @property
    def is_automatic(self) -> bool:
        """Whether a bound is left to the data."""
        # torch.compile cannot trace `not` on a tuple that holds tensors.
        return len(self.given) == 0 or self.given[0] is None or self.given[-1] is None

    @property
    def passes(self) -> int:
        return self.bins.passes(self)

    @property
    def has_constant_size(self) -> bool:
        """Whether the number of bins is the same for any values, as a graph needs it to be."""
        return self.bins.constant_size() is not None or self.passes == 0

    @property
    def is_known(self) -> bool:
        """Whether the request can be resolved before any value is read or computed."""
        return self.passes == 0 and not any(map(parameters.is_deferred, self.given))

    def coordinate(self, data: NumberType) -> Coordinate:
        # This is faster than the constructor of a NamedTuple, which is written in Python.
        return tuple.__new__(Coordinate, (data, self.right, self.absolute, None))

    def resolve(self, data: NumberType, probe: Probe = without_data) -> Axis:
        return self.bins.resolve(self, data, probe)

    def edges_type(self, data: NumberType) -> np.dtype[Any]:
        """Predicts the dtype of the edges, and raises any error that does not depend on values."""
        if self.is_known and not (axis := self.resolve(data)).by_slice:
            return axis.edges().values.dtype
        return self.bins.stand_in(self, data).edges().values.dtype

    def fitted(self, data: NumberType, selection: Selection) -> Request:
        """Checks the request against the types and shapes of a call's arrays."""
        bins = self.bins.fitted(self, data, selection)
        by_slice = self.by_slice and bins.takes_slices and bool(selection.kept)
        for shape in map(parameters.shape_of, self.given if self.by_slice else ()):
            if shape and not by_slice:
                condition = " when no axis is kept" if bins.takes_slices else ""
                raise _errors.range_is_no_pair(self.argument, shown(self.given), condition)
            if not broadcasts(shape, selection.kept_shape):
                raise ValueError(
                    f"{self.argument} has a bound of shape {shape}, but its bounds must broadcast "
                    f"to the kept axes, {selection.kept_shape}"
                )
        return Request(bins, self.given, by_slice, self.right, self.argument, self.absolute)
