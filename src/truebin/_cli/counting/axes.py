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

# The *uses* of a histogram, whose default bins differ: the terminal or --plot, --json, and --save.
PICTURE, JSON, SAVED = "picture", "json", "saved"
# The limit for --width and --every without --range, where one far value could call for millions.
MOST_MEASURED_BINS = 250_000

_DEFAULT_BINS = 20  # For --json and --save, and for a picture with --range.
_MOST_LOG_BINS = 32  # Unless --bins sets another number.
_SAVED_PER_DECADE = 100
_PER_DECADE = (1000, 500, 200, 100, 50, 20, 10, 5, 2, 1)  # What --log tries, in this order.
# Three bins: negative numbers, zeros and positive numbers. Infinities lie outside them.
_CENSUS_EDGES = [-sys.float_info.max, 0.0, math.ulp(0), sys.float_info.max]


def uses_for(options: Options) -> list[str]:
    """Returns the uses for which the flags need a histogram."""
    needs = {PICTURE: options.plot or not options.json, JSON: options.json, SAVED: options.save}
    return [use for use, is_needed in needs.items() if is_needed]


class AxisChoice(NamedTuple):
    """All that decides a data set's bins: its type, the flags, and the extent of its values.

    Equal choices give equal axes. So a comparison tells whether counts that were made early, from a
    claimed extent, are still valid.
    """

    shared: SharedType
    options: Options
    # The extremes. Each tuple has one entry, or with --log one for each sign. Where there are no
    # values, the lowest lies above the highest.
    lowest: tuple[Any, ...]
    highest: tuple[Any, ...]

    @classmethod
    def of(cls, shared: SharedType, options: Options, extent: Extent) -> AxisChoice:
        return cls(shared, options, tuple(extent.lowest.flat), tuple(extent.highest.flat))

    def axis_for(self, use: str) -> Axis:
        """Returns the axis for one use, or raises an `InputError` if the bins cannot be made."""
        options, shared = self.options, self.shared
        with self._blamed():
            if shared.has_labels:
                return self._resolved(truebin.Categories())
            if not options.log:
                return self._resolved(self._requested_bins(use), self._range)
            if use == SAVED and not (options.bins or options.range):
                # One ladder that grows, so that any two saved histograms can be added.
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
        """Returns the finest logarithmic axis that has few enough bins, none of them too narrow.

        If one bin for each decade is still too many, each bin spans several decades.
        """
        most = self.options.bins if isinstance(self.options.bins, int) else _MOST_LOG_BINS
        for per_decade in _PER_DECADE:
            ladder = self._resolved(truebin.Log(per_decade=per_decade), self._range)
            if ladder.size <= most and (per_decade == 1 or not self._is_too_fine(ladder)):
                return ladder
        for decades in range(2, 100):
            ladder = self._resolved(Decades(decades), self._range)
            if ladder.size <= most:
                break
        return ladder

    def _requested_bins(self, use: str) -> Any:
        """Translates the flags into the library's argument `bins`. It does not handle --log."""
        options, shared = self.options, self.shared
        if options.width is not None:
            width: Any = options.width
            if shared.time is not None:  # The extremes are ticks, so the width must be too.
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
        return options.bins or _DEFAULT_BINS

    def _require_few(self, width: Any, flag: str) -> None:
        """Raises a `ValueError` if bins of this width would be too many to cover the values."""
        low, high = min(self.lowest), max(self.highest)
        what = "its values"
        if self.options.absolute:  # Bins of absolute values start at zero.
            low = 0
            what = "with --abs its bins"
        if self.options.range is None and high / 2 - low / 2 > MOST_MEASURED_BINS / 2 * width:
            first, last = value_labels([low, high], self.shared)
            raise ValueError(
                f"{what} reach from {first} to {last}, for which {flag} would make over "
                f"{MOST_MEASURED_BINS:,} bins; choose their ends with --range LO HI"
            )

    @property
    def _range(self) -> Any:
        """The bounds of --range in the data's own terms, or None."""
        bounds: Any = self.options.range
        if bounds is None:
            return None
        if self.shared.time is not None:
            return tuple(self._times(bounds))
        return tuple(map(float, bounds)) if self.shared.are_floats else bounds

    def _times(self, bounds: Any) -> list[Any]:
        return [self.shared.in_unit(self.shared.value_of(bound)) for bound in bounds]

    def _is_too_fine(self, axis: Axis) -> bool:
        """Tells whether some bin can hold no value of an integer type, or the data is constant."""
        if axis.size == 1 and min(self.lowest) == max(self.highest):
            return True
        if not self.shared.is_whole:
            return False
        integers = NumberType("int64") if self.shared.time is None else self.shared.shown
        thresholds = axis.thresholds(integers).binning.thresholds()
        return not np.diff(thresholds).all()

    def _resolved(self, bins: Any, bounds: Any = None) -> Axis:
        """Makes the axis that the library would make of these `bins` and `bounds` for the data."""
        closed, absolute = self.options.closed, self.options.absolute
        request = _parsing.request(bins, bounds, closed, absolute=absolute)
        axis = request.resolve(self.shared.shown, self._answer)
        axis.edges()  # Raises now if the edges cannot be made, and not in the middle of a pass.
        return axis

    def _answer(self, question: Any) -> Any:
        """Serves as the library's `Probe`: tells the bins the data's labels, or its extent."""
        if not isinstance(question, ExtentQuestion):
            assert self.shared.shown.dictionary is not None
            return frozenset(self.shared.shown.dictionary.labels)
        if question.by_sign:
            return Extent(np.array(self.lowest, object), np.array(self.highest, object))
        return Extent(np.array(min(self.lowest), object), np.array(max(self.highest), object))

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        """Turns the library's complaints about the bins into an error that names the data set."""
        try:
            yield
        except (TypeError, ValueError) as error:
            raise InputError(f"{quoted(self.shared.name)}: {cause_of(error)}") from None
