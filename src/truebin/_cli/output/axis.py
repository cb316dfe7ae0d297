"""Sets up the horizontal axis of a plot: where each edge lies, and how the axis is labelled."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes

from truebin._arrays.number_type import Array
from truebin._cli.digits import in_zone
from truebin._cli.output.intervals import intervals
from truebin._cli.result import Result

_MOST_TICKS = 8
_AXIS_LETTERS = 52  # The characters of tick labels that fit along the axis.


class Placement(NamedTuple):
    """Where things lie on the horizontal axis, in matplotlib's data coordinates."""

    edges: Array
    place_of: Callable[[Any], float]  # Takes a value of the data: a number, or ticks.


def set_up_axis(axes: Axes, result: Result) -> Placement:
    """Sets the ticks and labels of the horizontal axis, and returns where the edges lie on it.

    Even bins and calendar bins are drawn to scale, as far as matplotlib can resolve them. All
    other bins are drawn with equal widths.
    """
    is_time = result.type.time is not None
    numbers = (result.edges.view(np.int64) if is_time else result.edges).astype(np.float64)
    placement = None
    if result.axis.is_even or result.axis.follows_clock:
        if result.edges.dtype.kind == "M":
            placement = _on_date_scale(axes, result)
        else:
            placement = _on_linear_scale(axes, result, numbers)
    return placement or _with_equal_widths(axes, result, numbers)


def _on_date_scale(axes: Axes, result: Result) -> Placement | None:
    """Places times as local days since 1970, or returns None if matplotlib cannot show them."""
    edges = result.edges

    def day_of(ticks: int) -> float:
        local = np.array(in_zone(ticks, result.type), np.int64).view(edges.dtype)
        return float((local - np.datetime64(0, "D")) / np.timedelta64(1, "D"))

    days = np.array(list(map(day_of, edges.view(np.int64).tolist())))
    # The times must lie within the years 1 to 9999, and span more than a few seconds.
    if not -7e5 < days[0] < days[-1] - 1e-4 < 2.9e6:
        return None
    locator = dates.AutoDateLocator(maxticks=_MOST_TICKS)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    is_within_year = days[-1] - days[0] < 300
    formatter = dates.ConciseDateFormatter(locator, show_offset=is_within_year)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(formatter)
    return Placement(days, day_of)


def _on_linear_scale(axes: Axes, result: Result, numbers: Array) -> Placement | None:
    """Places numbers at their values, or returns None if matplotlib cannot resolve them."""
    axis, is_whole = result.axis, result.type.is_whole
    largest = np.abs(numbers).max()
    if not (1e-280 < largest < 1e300 and numbers[-1] - numbers[0] > largest * 1e-11):
        return None
    locator = ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=is_whole, min_n_ticks=1)
    axes.xaxis.set_major_locator(locator)
    axes.ticklabel_format(axis="x", scilimits=(-3, 7), useOffset=False)
    if is_whole and not axis.closes_both_ends and numbers[1] - numbers[0] == 1:
        # Each bin holds one integer, so its bar is centred on that integer.
        numbers = numbers + (0.5 if axis.coordinate.right else -0.5)
    return Placement(numbers, float)


def _with_equal_widths(axes: Axes, result: Result, numbers: Array) -> Placement:
    """Places edge i at i. For the bins of --log, that makes a logarithmic scale."""
    zero_bin = result.axis.zero_bin
    places = np.arange(len(numbers))
    ticks = _edge_ticks(result)
    axes.set_xticks(list(ticks), list(ticks.values()))

    def place_of(value: Any) -> float:
        if value == 0 and zero_bin is not None:
            return zero_bin + 0.5
        return float(np.interp(value, numbers, places, math.nan, math.nan))

    return Placement(places, place_of)


def _edge_ticks(result: Result) -> dict[float, str]:
    """Chooses as many labels of edges as fit, by their places among bins of equal width."""
    axis, bins = result.axis, intervals(result)
    # An edge is labelled as the start of the bin above it, or else as the end of the bin below.
    # The bin of zeros labels neither of its edges.
    labels: dict[float, str] = {
        index + 1: interval.high for index, interval in enumerate(bins) if interval.high != "0"
    }
    for index, interval in enumerate(bins):
        if (interval.low, interval.high) != ("0", "0"):
            labels[index] = interval.low
    anchor = 0  # The place from which labels are thinned out, in both directions.
    if axis.bins_per_power is not None or len(labels) > 2 * _MOST_TICKS:
        decades = {place: label for place, label in labels.items() if _is_power_of_ten(label)}
        if len(decades) > 1:
            labels = decades
        anchor = axis.zero_bin or 0

    longest = max(map(len, labels.values()), default=1)
    most = max(min(_MOST_TICKS + 4, _AXIS_LETTERS // (longest + 1)), 2)
    step = math.ceil(len(labels) / most) or 1
    before = sorted(place for place in labels if place <= anchor)
    after = sorted(place for place in labels if place > anchor)
    kept = {place: labels[place] for place in before[::-step] + after[step - 1 :: step]}
    if axis.zero_bin is None:
        return kept

    # The bin of zeros gets a 0 in its middle, and other labels keep clear of it.
    middle = anchor + 0.5
    clearance = len(bins) * longest / 90 + 0.4
    kept = {place: label for place, label in kept.items() if abs(place - middle) > clearance}
    for end, label in ((0, bins[0].low), (len(bins), bins[-1].high)):
        side_has_label = any((place > anchor) == (end > anchor) for place in kept)
        if not side_has_label and abs(end - middle) > clearance:  # Each sign needs some scale.
            kept[end] = label
    kept[middle] = "0"
    return kept


def _is_power_of_ten(label: str) -> bool:
    """Tells whether a label is one like 100, -0.01 or 1e7."""
    return label.strip("-0.").split("e")[0] == "1"
