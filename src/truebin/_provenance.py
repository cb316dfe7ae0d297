"""Defines `Provenance`: what a `Histogram` remembers of its fills beside their counts."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays import quantities, times
from truebin._arrays.kept import Kept
from truebin._arrays.number_type import NumberType

NO_VALUES = math.inf, -math.inf  # An empty range, whose union with any other is that other.


class Provenance(NamedTuple):
    """A provenance tells what can be added to a histogram, and which values its bins can hold."""

    kept: Kept | None = None  # The names and labels of the kept dimensions, if any fill had them.
    weight_unit: Any = None
    # The lowest and highest integer that the types of the last axis's values can hold. It is None
    # once any values were of another type than integers.
    integers: tuple[Any, Any] | None = NO_VALUES
    # Whether the lowest and highest value that a growing axis remembers are the true extremes of
    # the values in the cells. If not, they are only bounds on those values.
    has_extremes: bool = True
    of: str | None = None  # The name of the column whose statistics the cells hold.
    of_type: NumberType | None = None  # The type of that column, once it has been filled in.

    def merge(self, other: Provenance) -> Provenance:
        """Returns the provenance of a sum of two histograms, or raises if they must not be added.

        The order of their slices is not compared here, but in `Binned.matched`.
        """
        if self is other:
            return self
        if self.of != other.of:
            raise ValueError(f"histograms with of={self.of!r} and of={other.of!r} cannot be added")
        integers = None
        if self.integers and other.integers:
            (lowest, highest), (other_lowest, other_highest) = self.integers, other.integers
            integers = min(lowest, other_lowest), max(highest, other_highest)
        return Provenance(
            other.kept if self.kept is None else self.kept,
            quantities.common_unit(self.weight_unit, other.weight_unit, "weights"),
            integers,
            self.has_extremes and other.has_extremes,
            self.of,
            _common_type(self.of_type, other.of_type, self.of),
        )


UNFILLED = Provenance()


def _common_type(
    held: NumberType | None, added: NumberType | None, name: str | None
) -> NumberType | None:
    """Returns the type of the column `name` after more values. Its units and zone must stay."""
    if held is None or added is None:
        return added if held is None else held
    if str(held.time) != str(added.time) or not times.are_same_zone(held.zone, added.zone):
        raise TypeError(
            f"{name!r} holds {_described(added)}, but has held {_described(held)} so far: "
            "convert it"
        )
    return held._replace(unit=quantities.common_unit(held.unit, added.unit, repr(name)))


def _described(data: NumberType) -> str:
    kind = "numbers" if data.time is None else str(data.time)
    return f"{kind} in {data.zone}" if data.zone else kind


def integers_of(data: NumberType, absolute: bool) -> tuple[int, int] | None:
    """Returns the lowest and highest value of an integer or bool type, and None for other types.

    With `absolute`, it returns the range of the magnitudes.
    """
    types = data.mixed or (data,)
    if any(part.is_float or part.time is not None for part in types):
        return None
    lows, highs = zip(*[_integer_range(part.name) for part in types], strict=True)
    lowest, highest = min(lows), max(highs)
    return (0, max(-lowest, highest)) if absolute else (lowest, highest)


def _integer_range(name: str) -> tuple[int, int]:
    if name == "bool":
        return 0, 1
    limits = np.iinfo(name)
    return limits.min, limits.max
