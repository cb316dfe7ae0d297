"""Spells bins, so that each value that is counted in one lies inside its interval as printed.

So an edge that has too many digits is rounded outwards, and for integers to the next integer
that leaves the same ones inside.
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
from truebin._cli.digits import attoseconds_of, duration_label, in_zone, time_labels
from truebin._cli.result import Result

_Spell = Callable[[int, str], str]  # From the number of an edge, and the bracket beside it.

_LONGEST_EDGE = 12  # Listed edges with more digits were not typed, and are rounded.


class Interval(NamedTuple):
    opening: str
    low: str
    high: str
    closing: str


def intervals(result: Result) -> list[Interval]:
    axis = result.axis
    brackets = [list("(]" if axis.coordinate.right else "[)") for _ in range(axis.size)]
    if axis.closes_both_ends:
        brackets[0][0], brackets[-1][1] = "[]"
    spell = _times(result) if result.type.time is not None else _numbers(result)
    found = [Interval(a, spell(at, a), spell(at + 1, b), b) for at, (a, b) in enumerate(brackets)]
    if axis.zero_bin is not None:
        found[axis.zero_bin] = Interval("[", "0", "0", "]")
    if result.bins.open_ends[0]:
        found[0] = found[0]._replace(opening="[", low="-inf")
    if result.bins.open_ends[1]:
        found[-1] = found[-1]._replace(high="inf", closing="]")
    return found


def _times(result: Result) -> _Spell:
    edges = _met_edges(result) or result.edges.view(np.int64).tolist()
    if result.edges.dtype.kind == "m" and not result.axis.is_even:
        return _durations(edges, result.edges.dtype)
    local = [in_zone(one, result.type) for one in edges]
    step = min(b - a for a, b in pairwise(edges))
    label = time_labels(local, result.edges.dtype, step // 50 * _divides_a_range(result.axis))
    tick, suffixes = attoseconds_of(result.edges.dtype), [""] * len(edges)
    if any(a >= b for a, b in pairwise(local)) and local != edges:  # The clocks went back.
        offsets = (
            datetime.timedelta(seconds=(a - b) * tick // 10**18)
            for a, b in zip(local, edges, strict=True)
        )
        suffixes = [str(datetime.timezone(one)).removeprefix("UTC") or "Z" for one in offsets]
    return lambda at, bracket: label(local[at], bracket in ")]") + suffixes[at]


def _durations(edges: list[int], time: np.dtype[Any]) -> _Spell:
    """Gives each edge a unit of its own, since they may lie orders of magnitude apart."""
    ratios = (max(abs(a), abs(b)) / (b - a) for a, b in pairwise(edges) if a < b)
    digits = 2 + math.ceil(math.log10(max(ratios, default=1) * 2))

    def spelled(at: int, bracket: str) -> str:
        return duration_label(
            edges[at], time, digits, ROUND_CEILING if bracket in ")]" else ROUND_FLOOR
        )

    return spelled


def _numbers(result: Result) -> _Spell:
    axis, is_whole, shown = result.axis, result.type.is_whole, result.edges
    with np.errstate(all="ignore"):
        sizes = np.abs(shown.astype(np.float64))
        are_blurred = (np.diff(shown) <= 4 * np.spacing(sizes[1:].astype(shown.dtype))).any()
    are_blurred |= is_whole and sizes.max() >= 2**53 and _divides_a_range(axis)
    edges = [Decimal(str(one)) for one in (are_blurred and _met_edges(result)) or shown]
    finite = [one for one in edges if one.is_finite()]
    gaps = [b - a for a, b in pairwise(finite) if a < b] or [Decimal(1)]
    largest = max(map(abs, finite), default=Decimal(1))
    is_fixed = 1e-4 <= largest < 1e9 or (1 <= largest < 1e20 and min(gaps) * 10**6 < largest)

    # The last place that is printed. None leaves each edge the digits that it has.
    needed = min([0] * is_fixed + [_last_place(one) for one in finite if one], default=0)
    places: Sequence[int | None] = [needed] * len(edges)
    if (per_power := axis.bins_per_power) is not None:
        digits = 2 + (per_power > 20) + (per_power > 200)
        places = [0 if is_whole else one.adjusted() - digits for one in edges]
    elif not axis.is_even:
        places = [_place_of_listed(at, edges) for at in range(len(edges))]
    elif _divides_a_range(axis):
        enough = min(gaps).adjusted() - 2
        enough = 0 if is_fixed and (enough > 0 or (is_whole and enough >= -2)) else enough
        places = [max(needed, enough)] * len(edges)

    def spelled(at: int, bracket: str) -> str:
        edge, place = edges[at], places[at]
        if not edge.is_finite():
            return str(float(edge))
        if place is not None:
            upward = bracket in ("[)" if is_whole and place <= 0 else ")]")
            rounded = edge.scaleb(-place).to_integral_value(
                ROUND_CEILING if upward else ROUND_FLOOR
            )
            edge = rounded.scaleb(place)
        if not axis.is_even:
            if not edge or Decimal("1e-4") <= abs(edge) < 10**7:
                return f"{edge.normalize():zf}"
        elif is_fixed:
            return f"{edge:z.{-(place or 0)}f}"
        return f"{edge.normalize():e}".replace("e+", "e") if edge else "0"

    return spelled


def _place_of_listed(at: int, edges: Sequence[Decimal]) -> int | None:
    """Returns the last place that tells a long edge from its neighbours, or None for any other."""
    edge, beside = edges[at], (one for one in edges[max(at - 1, 0) : at + 2] if one.is_finite())
    if not edge.is_finite() or len(edge.normalize().as_tuple().digits) <= _LONGEST_EDGE:
        return None
    gap = min([abs(one - edge) for one in beside if one != edge], default=edge)
    return min(gap.adjusted() - 1, edge.adjusted() - 2, 0)


def _met_edges(result: Result) -> list[Any]:
    """Returns the edges as the values meet them, for where `edges` can only round those."""
    axis, data = result.axis, result.type.shown
    past = axis.thresholds(data).binning.thresholds().tolist()
    if len(past) != axis.size + 1:
        return []
    if (data.magnitudes if axis.coordinate.absolute else data).name == "uint64":
        past = [one + 2**63 for one in past]
    before = [math.nextafter(one, -math.inf) if data.is_float else int(one) - 1 for one in past]
    past = past if data.is_float else list(map(int, past))
    if not axis.closes_both_ends:
        return before if axis.coordinate.right else past
    return [past[0], *(before if axis.coordinate.right else past)[1:-1], before[-1]]


def _divides_a_range(axis: Axis) -> bool:
    """Tells even bins between two bounds, whose edges are seldom round numbers."""
    return axis.is_even and axis.closes_both_ends


def _last_place(number: Decimal) -> int:
    return int(number.normalize().as_tuple().exponent)
