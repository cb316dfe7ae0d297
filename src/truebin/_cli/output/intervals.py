"""Formats bins as intervals, so that each value counted in a bin lies inside what is printed.

An edge with too many digits is therefore rounded outwards, away from its bin. For integer data it
may be rounded to the integer that leaves the same integers inside the bin.
"""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from truebin._axes.axis import Axis
from truebin._cli.digits import SECOND, attoseconds_of, duration_label, in_zone, time_formatter
from truebin._cli.result import Result

# Formats an edge. It takes the edge's index, and the bracket beside it, which decides the rounding.
_EdgeFormat = Callable[[int, str], str]

_LONGEST_EDGE = 12  # Listed edges with more digits were not typed, and are rounded.


class Interval(NamedTuple):
    """The four parts of a printed interval, such as [, 10, 20 and )."""

    opening: str
    low: str
    high: str
    closing: str


def intervals(result: Result) -> list[Interval]:
    """Returns the printed interval of each bin."""
    axis = result.axis
    brackets = [list("(]" if axis.coordinate.right else "[)") for _ in range(axis.size)]
    if axis.closes_both_ends:
        brackets[0][0] = "["
        brackets[-1][1] = "]"
    label = _number_format(result) if result.type.time is None else _time_format(result)
    bins = [
        Interval(opening, label(index, opening), label(index + 1, closing), closing)
        for index, (opening, closing) in enumerate(brackets)
    ]
    if axis.zero_bin is not None:
        bins[axis.zero_bin] = Interval("[", "0", "0", "]")
    is_open_below, is_open_above = result.bins.open_ends
    if is_open_below:
        bins[0] = bins[0]._replace(opening="[", low="-inf")
    if is_open_above:
        bins[-1] = bins[-1]._replace(high="inf", closing="]")
    return bins


def _time_format(result: Result) -> _EdgeFormat:
    """Returns the format for edges that are times or durations."""
    dtype = result.edges.dtype
    edges = _effective_edges(result) or result.edges.view(np.int64).tolist()
    if dtype.kind == "m" and not result.axis.is_even:
        return _duration_format(edges, dtype)
    local = [in_zone(edge, result.type) for edge in edges]
    narrowest = min(b - a for a, b in pairwise(edges))
    slack = narrowest // 50 if _divides_a_range(result.axis) else 0
    label = time_formatter(local, dtype, slack)
    suffixes = [""] * len(edges)
    if any(a >= b for a, b in pairwise(local)) and local != edges:
        # The clocks went back, so only their offsets from UTC tell some local times apart.
        tick = attoseconds_of(dtype)
        suffixes = [
            _offset_label((shown - utc) * tick // SECOND)
            for shown, utc in zip(local, edges, strict=True)
        ]
    return lambda index, bracket: label(local[index], bracket in ")]") + suffixes[index]


def _offset_label(seconds: int) -> str:
    """Formats an offset from UTC, as in +02:00 or Z."""
    zone = datetime.timezone(datetime.timedelta(seconds=seconds))
    return str(zone).removeprefix("UTC") or "Z"


def _duration_format(edges: list[int], time: np.dtype[Any]) -> _EdgeFormat:
    """Returns the format for uneven edges that are durations.

    Each edge gets a unit of its own, since the edges may lie orders of magnitude apart.
    """
    ratios = (max(abs(a), abs(b)) / (b - a) for a, b in pairwise(edges) if a < b)
    digits = 2 + math.ceil(math.log10(max(ratios, default=1) * 2))

    def label(index: int, bracket: str) -> str:
        rounding = ROUND_CEILING if bracket in ")]" else ROUND_FLOOR
        return duration_label(edges[index], time, digits, rounding)

    return label


def _number_format(result: Result) -> _EdgeFormat:
    """Returns the format for edges that are numbers."""
    axis, is_whole = result.axis, result.type.is_whole
    edges = _decimal_edges(result)
    finite = [edge for edge in edges if edge.is_finite()]
    narrowest = min((b - a for a, b in pairwise(finite) if a < b), default=Decimal(1))
    largest = max(map(abs, finite), default=Decimal(1))
    # Even bins have fixed notation if their edges are moderate, or need many digits anyway.
    is_fixed = 1e-4 <= largest < 1e9 or (1 <= largest < 1e20 and narrowest * 10**6 < largest)
    places = _printed_places(result, edges, narrowest, is_fixed)

    def label(index: int, bracket: str) -> str:
        edge, place = edges[index], places[index]
        if not edge.is_finite():
            return str(float(edge))
        if place is not None:
            # For integers, [1.5, 3.5) holds the same values as [2, 4), and (1.5, 3.5] as (1, 3].
            is_upward = bracket in ("[)" if is_whole and place <= 0 else ")]")
            rounding = ROUND_CEILING if is_upward else ROUND_FLOOR
            edge = edge.scaleb(-place).to_integral_value(rounding).scaleb(place)
        if not axis.is_even:
            if not edge or Decimal("1e-4") <= abs(edge) < 10**7:
                return f"{edge.normalize():zf}"
        elif is_fixed:
            return f"{edge:z.{-(place or 0)}f}"
        return f"{edge.normalize():e}".replace("e+", "e") if edge else "0"

    return label


def _decimal_edges(result: Result) -> list[Decimal]:
    """Returns the edges as decimals. Where floats are too coarse, they are the effective edges."""
    edges = result.edges
    with np.errstate(all="ignore"):
        sizes = np.abs(edges.astype(np.float64))
        are_too_coarse = (np.diff(edges) <= 4 * np.spacing(sizes[1:].astype(edges.dtype))).any()
    are_too_coarse |= (
        result.type.is_whole and sizes.max() >= 2**53 and _divides_a_range(result.axis)
    )
    effective = _effective_edges(result) if are_too_coarse else []
    return [Decimal(str(edge)) for edge in effective or edges]


def _printed_places(
    result: Result, edges: Sequence[Decimal], narrowest: Decimal, is_fixed: bool
) -> Sequence[int | None]:
    """Returns the last decimal place that is printed of each edge, as a power of ten.

    So -2 stands for hundredths. None leaves an edge all its digits. `narrowest` is the width of
    the narrowest bin.
    """
    axis, is_whole = result.axis, result.type.is_whole
    if (per_power := axis.bins_per_power) is not None:
        # Logarithmic edges get three significant digits, and more on a fine ladder.
        digits_after_first = 2 + (per_power > 20) + (per_power > 200)
        return [0 if is_whole else edge.adjusted() - digits_after_first for edge in edges]
    if not axis.is_even:
        return [_place_of_listed(index, edges) for index in range(len(edges))]
    # Even edges share one place: that which shows all of them exactly.
    place = min((_last_place(edge) for edge in edges if edge.is_finite() and edge), default=0)
    if is_fixed:
        place = min(place, 0)
    if _divides_a_range(axis):  # Three digits of the bins' width are enough then.
        enough = narrowest.adjusted() - 2
        if is_fixed and (enough > 0 or (is_whole and enough >= -2)):
            enough = 0
        place = max(place, enough)
    return [place] * len(edges)


def _place_of_listed(index: int, edges: Sequence[Decimal]) -> int | None:
    """Returns the last place to print of one uneven edge, or None to print all its digits.

    An edge with very many digits keeps just enough to tell it from its neighbours.
    """
    edge = edges[index]
    if not edge.is_finite() or len(edge.normalize().as_tuple().digits) <= _LONGEST_EDGE:
        return None
    neighbours = edges[max(index - 1, 0) : index + 2]
    gaps = [abs(other - edge) for other in neighbours if other.is_finite() and other != edge]
    return min(min(gaps, default=edge).adjusted() - 1, edge.adjusted() - 2, 0)


def _effective_edges(result: Result) -> list[Any]:
    """Returns edges that divide the values of the data's type exactly as the bins do.

    `Result.edges` may be rounded, but these come from the thresholds that the values were compared
    with. The list is empty if some edge lies above all values of the type.
    """
    axis, data = result.axis, result.type.shown
    thresholds = axis.thresholds(data).binning.thresholds().tolist()
    if len(thresholds) != axis.size + 1:
        return []
    binned_type = data.magnitudes if axis.coordinate.absolute else data
    if binned_type.name == "uint64":  # The core shifts these thresholds into int64.
        thresholds = [threshold + 2**63 for threshold in thresholds]
    # The lowest value past each edge, and the highest value before it.
    past: list[Any]
    before: list[Any]
    if data.is_float:
        past = thresholds
        before = [math.nextafter(value, -math.inf) for value in past]
    else:
        past = list(map(int, thresholds))
        before = [value - 1 for value in past]
    edges = before if axis.coordinate.right else past
    return [past[0], *edges[1:-1], before[-1]] if axis.closes_both_ends else edges


def _divides_a_range(axis: Axis) -> bool:
    """Tells whether an axis divides a range into even bins. Such edges are seldom round."""
    return axis.is_even and axis.closes_both_ends


def _last_place(number: Decimal) -> int:
    """Returns the power of ten of a number's last digit that is not zero."""
    return int(number.normalize().as_tuple().exponent)
