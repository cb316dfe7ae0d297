"""Defines `Provenance`: what a `Histogram` remembers of its fills beside their counts."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays import quantities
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

    def merge(self, other: Provenance) -> Provenance:
        """Adds what is known of other fills, whose slices are in the same order already."""
        if self is other:
            return self
        own, added = self.integers, other.integers
        return Provenance(
            other.kept if self.kept is None else self.kept,
            quantities.common_unit(self.weight_unit, other.weight_unit, "weights"),
            own and added and (min(own[0], added[0]), max(own[1], added[1])),
        )


UNFILLED = Provenance()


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
