"""Chooses the axes of a data set, from the flags and from what has been measured of it."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

import truebin
from truebin import _parsing
from truebin._arrays.number_type import NumberType
from truebin._arrays.ticks import SECONDS, tick_of
from truebin._axes.axis import Axis
from truebin._axes.log import Decades
from truebin._axes.periods import UNITS
from truebin._axes.probe import Extent, ExtentQuestion
from truebin._cli.digits import value_labels
from truebin._cli.messages import InputError, cause_of, quoted
from truebin._cli.options import Options
from truebin._cli.series import SharedType

PICTURE, JSON, SAVED = "picture", "json", "saved"  # What the bins are for.
MOST_MEASURED_BINS = 250_000  # Where the data decides their number, and one far value could.

_PROGRAMS_BINS, _MOST_LOG_BINS, _SAVED_PER_DECADE = 20, 32, 100
_PER_DECADE = (1000, 500, 200, 100, 50, 20, 10, 5, 2, 1)
# Zeros lie in the second bin, and infinities outside.
_CENSUS_EDGES = [-sys.float_info.max, 0.0, math.ulp(0), sys.float_info.max]


def uses_for(options: Options) -> list[str]:
    needs = {PICTURE: options.plot or not options.json, JSON: options.json, SAVED: options.save}
    return [use for use, is_needed in needs.items() if is_needed]


class AxisChoice(NamedTuple):
    """An axis choice holds all that decides a data set's bins. Counts under another are void."""

    shared: SharedType
    options: Options
    # One of each, or with --log one for each sign. They are crossed where there is no value.
    lowest: tuple[Any, ...]
    highest: tuple[Any, ...]

    @classmethod
    def of(cls, shared: SharedType, options: Options, extent: Extent) -> AxisChoice:
        return cls(shared, options, tuple(extent.lowest.flat), tuple(extent.highest.flat))

    def axis_for(self, use: str) -> Axis:
        options, shared = self.options, self.shared
        with self._blamed():
            if shared.has_labels:
                return self._resolved(truebin.Categories())
            if not options.log:
                return self._resolved(self._asked_for(use), self._range)
            if use == SAVED and not (options.bins or options.range):  # Any two of these add.
                ladder = truebin.Log(per_decade=_SAVED_PER_DECADE)
                return _parsing.empty_axis(ladder, None, options.closed, options.absolute)
            return self._fitting_log()

    def one_bin(self) -> Axis:
        """Returns an axis with a single bin, which holds all finite values."""
        return self._resolved(1)

    def census(self) -> Axis:
        """Returns an axis that tells zeros and infinities from other numbers."""
        return _parsing.request(_CENSUS_EDGES, None, "left").resolve(self.shared.shown)

    def _fitting_log(self) -> Axis:
        """Takes the finest ladder that has few enough bins, each of which can hold a value."""
        most = self.options.bins if isinstance(self.options.bins, int) else _MOST_LOG_BINS
        for per in _PER_DECADE:
            ladder = self._resolved(truebin.Log(per_decade=per), self._range)
            if ladder.size <= most and (per == 1 or not self._has_gaps(ladder)):
                return ladder
        for decades in range(2, 100):
            ladder = self._resolved(Decades(decades), self._range)
            if ladder.size <= most:
                break
        return ladder

    def _asked_for(self, use: str) -> Any:
        options, shared = self.options, self.shared
        if options.width is not None:
            width: Any = options.width
            if shared.time is not None:
                width = int(width.view(np.int64)) * tick_of(width.dtype) / tick_of(shared.time)
            self._require_few(width, "--width")
            return truebin.Width(options.width)
        if options.every:
            assert shared.time is not None
            shared.require_one_clock("--every")
            size, unit = UNITS[options.every]
            self._require_few(size * SECONDS[unit] / tick_of(shared.time), "--every")
            return truebin.Calendar(options.every)
        if isinstance(options.bins, list):
            return options.bins if shared.time is None else self._times(options.bins)
        if options.bins == "nice":
            shared.require_one_clock("--bins nice")
        if options.bins == "nice" or (options.has_default_bins and use == PICTURE):
            return truebin.Nice()
        return options.bins or _PROGRAMS_BINS

    def _require_few(self, width: Any, flag: str) -> None:
        """Refuses, before any is made, the very many bins that a far value would need."""
        low, high = min(self.lowest), max(self.highest)
        if self.options.range is None and high / 2 - low / 2 > MOST_MEASURED_BINS / 2 * width:
            first, last = value_labels([low, high], self.shared)
            raise ValueError(
                f"its values reach from {first} to {last}, for which {flag} would make over "
                f"{MOST_MEASURED_BINS:,} bins; choose their ends with --range LO HI"
            )

    @property
    def _range(self) -> Any:
        bounds: Any = self.options.range
        if bounds and self.shared.time is not None:
            return tuple(self._times(bounds))
        return tuple(map(float, bounds)) if bounds and self.shared.are_floats else bounds

    def _times(self, bounds: Any) -> list[Any]:
        return [self.shared.in_unit(self.shared.value_of(one)) for one in bounds]

    def _has_gaps(self, axis: Axis) -> bool:
        """Tells whether the bins of an axis are too narrow for integers, or for constant data."""
        if axis.size == 1 and min(self.lowest) == max(self.highest):
            return True
        whole = NumberType("int64") if self.shared.time is None else self.shared.shown
        return (
            self.shared.is_whole and not np.diff(axis.thresholds(whole).binning.thresholds()).all()
        )

    def _resolved(self, bins: Any, bounds: Any = None) -> Axis:
        closed, absolute = self.options.closed, self.options.absolute
        request = _parsing.request(bins, bounds, closed, absolute=absolute)
        axis = request.resolve(self.shared.shown, self._answer)
        axis.edges()  # Whatever is wrong with the edges shows before a value is counted.
        return axis

    def _answer(self, question: Any) -> Any:
        """Answers what bins ask about the data set, from what has been measured of it."""
        if not isinstance(question, ExtentQuestion):
            assert self.shared.shown.dictionary is not None
            return frozenset(self.shared.shown.dictionary.labels)
        if question.by_sign:
            return Extent(np.array(self.lowest, object), np.array(self.highest, object))
        return Extent(np.array(min(self.lowest), object), np.array(max(self.highest), object))

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError) as error:
            raise InputError(f"{quoted(self.shared.name)}: {cause_of(error)}") from None
