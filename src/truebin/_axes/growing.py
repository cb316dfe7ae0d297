"""Defines the base class of the axes that grow with each fill, and track their values' extremes."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from truebin._arguments import shown
from truebin._axes.axis import Axis, Place
from truebin._axes.document import NUMBER, field, flattened
from truebin._axes.probe import Extent

_LARGEST = sys.float_info.max


@dataclass(eq=False, repr=False, kw_only=True)
class GrowingAxis(Axis):
    """A growing axis remembers the lowest and the highest value that it has been filled with.

    The extremes are Python's numbers, so that they are exact for any type. With slices they are
    object arrays, with an element for each slice. While there are no values, `lowest` is greater
    than `highest`.
    """

    lowest: Any = math.inf
    highest: Any = -math.inf
    has_slices: bool = False

    def extremes(self) -> tuple[Any, Any] | None:
        is_known = self.has_slices or self.lowest <= self.highest
        return (self.lowest, self.highest) if is_known else None

    def for_slices(self, shape: tuple[int, ...]) -> Self:
        if not shape or self.growth is None:
            return self
        nothing = Extent.empty(shape)
        return self._with_extremes(nothing.lowest, nothing.highest)

    def at(self, place: Place, shape: tuple[int, ...]) -> Self:
        if not self.has_slices:
            return self
        return self._with_extremes(self.lowest[place], self.highest[place])

    @property
    def holds_values(self) -> bool:
        return bool(np.any(self.lowest <= self.highest))

    def frozen(self) -> Self:
        return self._with_extremes(math.inf, -math.inf)

    def _with_refined_extremes(self, factor: int) -> Self:
        """Converts the extremes to ticks that are `factor` times finer."""
        return self._with_extremes(self.lowest * factor, self.highest * factor)

    def _with_extremes(self, lowest: Any, highest: Any) -> Self:
        return self.but(lowest=lowest, highest=highest, has_slices=isinstance(lowest, np.ndarray))

    def _reaches(self, lowest: Any, highest: Any) -> bool:
        """Tells whether the extremes of the axis enclose the given extremes."""
        if self.has_slices:
            return bool((self.lowest <= lowest).all() and (self.highest >= highest).all())
        return bool(lowest > highest or (self.lowest <= lowest and highest <= self.highest))

    def _reaching(self, lowest: Any, highest: Any) -> Self:
        """Widens the extremes to enclose the given ones. Returns this very axis if they do."""
        if self._reaches(lowest, highest):
            return self
        minimum, maximum = (np.minimum, np.maximum) if self.has_slices else (min, max)
        # Only an axis that chooses its width computes its edges from the extremes.
        copy_with = self.but if self.chooses_width else self.with_same_thresholds
        return copy_with(
            lowest=minimum(self.lowest, lowest), highest=maximum(self.highest, highest)
        )

    def _stored_extremes(self) -> dict[str, Any]:
        """Returns the extremes as JSON data, with None for each slice that has no values."""
        if self.extremes() is None:
            return {}
        lowest, highest = np.asarray(self.lowest, object), np.asarray(self.highest, object)
        is_empty = lowest > highest
        null: Any = None
        return {
            "minimum": np.where(is_empty, null, lowest).tolist(),
            "maximum": np.where(is_empty, null, highest).tolist(),
        }

    def _with_stored_extremes(self, extra: Mapping[str, Any], shape: tuple[int, ...]) -> Self:
        """Undoes `_stored_extremes`, and refuses extremes that no values could have had."""
        if not shape and "minimum" not in extra and "maximum" not in extra:
            return self
        stated = [field(extra, key, list if shape else NUMBER) for key in ("minimum", "maximum")]
        extent = Extent.empty(shape)
        least = 0 if self.coordinate.absolute else -_LARGEST
        pairs = zip(*(flattened(side, shape, "its extremes") for side in stated), strict=True)
        for index, (lo, hi) in enumerate(pairs):
            if lo is hi is None:
                continue
            if not (type(lo) in NUMBER and type(hi) in NUMBER and least <= lo <= hi <= _LARGEST):
                raise ValueError(f"its axis does not follow from its extremes, {shown((lo, hi))}")
            extent.lowest.flat[index], extent.highest.flat[index] = lo, hi
        return self._with_extremes(extent.lowest[()], extent.highest[()])
