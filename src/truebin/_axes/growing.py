"""Defines the base of the axes that can grow with each fill, and then know their extremes."""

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
    """A growing axis holds its extremes exactly, as Python's numbers, or as arrays of those.

    The two are crossed while the axis, or one of its slices, holds no value.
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
        return self._with_extremes(self.lowest * factor, self.highest * factor)

    def _with_extremes(self, lowest: Any, highest: Any) -> Self:
        return self.but(lowest=lowest, highest=highest, has_slices=isinstance(lowest, np.ndarray))

    def _reaches(self, lowest: Any, highest: Any) -> bool:
        """Tells whether the extremes of the axis enclose these."""
        if self.has_slices:
            return bool((self.lowest <= lowest).all() and (self.highest >= highest).all())
        return bool(lowest > highest or (self.lowest <= lowest and highest <= self.highest))

    def _reaching(self, lowest: Any, highest: Any) -> Self:
        """Widens the extremes to enclose these. It returns the same axis if they do already."""
        if self._reaches(lowest, highest):
            return self
        least, most = (np.minimum, np.maximum) if self.has_slices else (min, max)
        changed = self.but if self.chooses_width else self.with_same_thresholds
        return changed(lowest=least(self.lowest, lowest), highest=most(self.highest, highest))

    def _stored_extremes(self) -> dict[str, Any]:
        if self.extremes() is None:
            return {}
        lowest, highest = np.asarray(self.lowest, object), np.asarray(self.highest, object)
        ends = {"minimum": lowest, "maximum": highest}
        return {key: np.where(lowest > highest, None, x).tolist() for key, x in ends.items()}  # type: ignore[call-overload]

    def _with_stored_extremes(self, extra: Mapping[str, Any], shape: tuple[int, ...]) -> Self:
        if not shape and "minimum" not in extra and "maximum" not in extra:
            return self
        stated = [field(extra, key, list if shape else NUMBER) for key in ("minimum", "maximum")]
        extent, least = Extent.empty(shape), 0 if self.coordinate.absolute else -_LARGEST
        pairs = zip(*(flattened(one, shape, "its extremes") for one in stated), strict=True)
        for index, (lo, hi) in enumerate(pairs):
            if lo is hi is None:
                continue
            if not (type(lo) in NUMBER and type(hi) in NUMBER and least <= lo <= hi <= _LARGEST):
                raise ValueError(f"its axis does not follow from its extremes, {shown((lo, hi))}")
            extent.lowest.flat[index], extent.highest.flat[index] = lo, hi
        return self._with_extremes(extent.lowest[()], extent.highest[()])
