"""Defines `Provenance`: what a `Histogram` remembers of its fills beside their counts."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays import quantities, times
from truebin._arrays.kept import Kept
from truebin._arrays.number_type import NumberType

NO_VALUES = math.inf, -math.inf


class Provenance(NamedTuple):
    """A provenance tells which histograms can be added, and what their bins can hold."""

    kept: Kept | None = None  # The names and labels of the kept dimensions, if any fill had them.
    weight_unit: Any = None
    # The lowest and highest integer that the types of the last axis's values can hold. It is None
    # once there were other values than integers.
    integers: tuple[Any, Any] | None = NO_VALUES
    # Whether the extremes that a growing axis knows are those of the values in the cells. If not,
    # they only enclose those.
    has_extremes: bool = True
    of: str | None = None  # The name of the column whose statistics the cells hold.
    of_type: NumberType | None = None  # Its type, once it has had values.

    def merge(self, other: Provenance) -> Provenance:
        """Adds what is known of other fills, whose slices are in the same order already."""
        if self is other:
            return self
        if self.of != other.of:
            raise ValueError(f"histograms with of={self.of!r} and of={other.of!r} cannot be added")
        own, added = self.integers, other.integers
        return Provenance(
            other.kept if self.kept is None else self.kept,
            quantities.common_unit(self.weight_unit, other.weight_unit, "weights"),
            own and added and (min(own[0], added[0]), max(own[1], added[1])),
            self.has_extremes and other.has_extremes,
            self.of,
            _common_type(self.of_type, other.of_type, self.of),
        )


UNFILLED = Provenance()


def _common_type(
    own: NumberType | None, added: NumberType | None, name: str | None
) -> NumberType | None:
    if own is None or added is None:
        return added if own is None else own
    if str(own.time) != str(added.time) or not times.are_same_zone(own.zone, added.zone):
        before, now = (
            f"{'numbers' if x.time is None else x.time}{f' in {x.zone}' * bool(x.zone)}"
            for x in (own, added)
        )
        raise TypeError(f"{name!r} holds {now}, but has held {before} so far: convert it")
    return own._replace(unit=quantities.common_unit(own.unit, added.unit, repr(name)))


def integers_of(data: NumberType, absolute: bool) -> tuple[int, int] | None:
    """Returns the lowest and highest number that values of this type can be, if all are whole."""
    types = data.mixed or (data,)
    if any(one.is_float or one.time is not None for one in types):
        return None
    spans = [
        (0, 1) if x.name == "bool" else (np.iinfo(x.name).min, np.iinfo(x.name).max) for x in types
    ]
    lowest, highest = min(lo for lo, _ in spans), max(hi for _, hi in spans)
    return (0, max(-lowest, highest)) if absolute else (lowest, highest)
