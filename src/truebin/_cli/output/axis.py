"""Places the edges of a plot, on an axis that is labelled to match."""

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


class Placement(NamedTuple):
    edges: Array
    place_of: Callable[[Any], float]  # Takes a number, or ticks.


def laid_out(axes: Axes, result: Result) -> Placement:
    axis, edges = result.axis, result.edges
    is_time = result.type.time is not None
    numbers = (edges.view(np.int64) if is_time else edges).astype(np.float64)
    largest = np.abs(numbers).max()
    if not (axis.is_even or axis.follows_clock):
        return _by_bin(axes, result, numbers)
    if edges.dtype.kind == "M":

        def day_of(ticks: int) -> float:
            local = np.array(in_zone(ticks, result.type), np.int64).view(edges.dtype)
            return float((local - np.datetime64(0, "D")) / np.timedelta64(1, "D"))

        days = np.array(list(map(day_of, edges.view(np.int64).tolist())))
        if -7e5 < days[0] < days[-1] - 1e-4 < 2.9e6:  # Within the years 1 to 9999, and seconds.
            clock = dates.AutoDateLocator(maxticks=_MOST_TICKS)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_locator(clock)
            formatter = dates.ConciseDateFormatter(clock, show_offset=days[-1] - days[0] < 300)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_formatter(formatter)
            return Placement(days, day_of)
    elif 1e-280 < largest < 1e300 and numbers[-1] - numbers[0] > largest * 1e-11:
        is_whole = result.type.is_whole
        locator = ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=is_whole, min_n_ticks=1)
        axes.xaxis.set_major_locator(locator)
        axes.ticklabel_format(axis="x", scilimits=(-3, 7), useOffset=False)
        if is_whole and not axis.closes_both_ends and numbers[1] - numbers[0] == 1:
            numbers += 0.5 if axis.coordinate.right else -0.5  # Each bar stands on its one integer.
        return Placement(numbers, float)
    return _by_bin(axes, result, numbers)  # Beyond what matplotlib resolves.


def _by_bin(axes: Axes, result: Result, numbers: Array) -> Placement:
    """Gives each bin the same width, which for a ladder of one ratio is a logarithmic axis."""
    axis, bins = result.axis, intervals(result)
    places = np.arange(len(numbers))
    labels: dict[float, str] = {at + 1: one.high for at, one in enumerate(bins) if one.high != "0"}
    labels |= {at: one.low for at, one in enumerate(bins) if one[1:3] != ("0", "0")}
    anchor = 0
    if axis.bins_per_power is not None or len(labels) > 2 * _MOST_TICKS:
        decades = {at: one for at, one in labels.items() if one.strip("-0.").split("e")[0] == "1"}
        labels = decades if len(decades) > 1 else labels
        anchor = axis.zero_bin or 0
    longest = max(map(len, labels.values()), default=1)
    step = math.ceil(len(labels) / max(min(_MOST_TICKS + 4, 52 // (longest + 1)), 2)) or 1
    ordered = sorted(labels.items())
    kept = dict(
        [x for x in ordered if x[0] <= anchor][::-step]
        + [x for x in ordered if x[0] > anchor][step - 1 :: step]
    )
    if axis.zero_bin is not None:
        clear = len(bins) * longest / 90 + 0.4
        kept = {at: one for at, one in kept.items() if abs(at - anchor - 0.5) > clear}
        for end, label in ((0, bins[0].low), (len(bins), bins[-1].high)):
            is_bare = not any((at > anchor) == (end > anchor) for at in kept)
            if is_bare and abs(end - anchor - 0.5) > clear:  # Each sign shows its scale.
                kept[end] = label
        kept[anchor + 0.5] = "0"
    axes.set_xticks(list(kept), list(kept.values()))

    def place_of(value: Any) -> float:
        if value == 0 and axis.zero_bin is not None:
            return anchor + 0.5
        return float(np.interp(value, numbers, places, math.nan, math.nan))

    return Placement(places, place_of)
