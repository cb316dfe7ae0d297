"""Writes a kind of bins as UHI's axis, with what else is needed to rebuild it, and reads it."""

from __future__ import annotations

import operator
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from truebin import _arguments
from truebin._accumulator.state import bounds_of, edges_of
from truebin._arguments import shown
from truebin._arrays.number_type import FLOAT64
from truebin._bins.even import Even
from truebin._bins.growing import HUGE, Growing
from truebin._bins.kind import Extremal, Kind
from truebin._bins.ladder import Ladder
from truebin._bins.listed import Listed
from truebin._bins.log import LogLadder
from truebin._bins.width import WidthLadder
from truebin._statistics import Measured
from truebin._storage.fields import NUMBER, field, flattened, numbers

_LARGEST = sys.float_info.max
_LADDERS = {one.name: one for one in (WidthLadder, LogLadder)}


def written(kind: Kind) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the axis, and the entries for our `writer_info`."""
    ours: dict[str, Any] = {
        "closed": "right" if kind.right else "left",
        "growing": kind.measure is not None,
    }
    if kind.absolute:
        ours["absolute"] = True
    if isinstance(kind, Extremal) and kind.extremes is not None:
        lo, hi = (np.asarray(one, object) for one in kind.extremes)
        ours["minimum"], ours["maximum"] = (np.where(lo > hi, None, x).tolist() for x in (lo, hi))  # type: ignore[call-overload]
    if isinstance(kind, Ladder):
        ours[kind.name], ours["runs"] = kind.stored(), [list(run or ()) for run in kind.runs]
    if isinstance(kind, Even | Growing):
        # Where each slice has bins of its own, the axis only numbers them.
        lower, upper = (0, kind.count) if kind.by_slice else bounds_of(kind)
        return {"type": "regular", "lower": lower, "upper": upper, "bins": kind.count}, ours
    edges = kind.given[0] if isinstance(kind, Listed) else edges_of(kind)
    return {"type": "variable", "edges": edges.tolist()}, ours


def read(axis: Mapping[str, Any], ours: Mapping[str, Any], shape: tuple[int, ...]) -> Kind:
    """Takes nothing as `ours` for another library's axis."""
    closed = field(ours, "closed", str) if ours else "left"
    right = _arguments.one_of("closed", closed, "left", "right") == "right"
    absolute, grows = (
        field(ours, "absolute", bool, False),
        bool(ours) and field(ours, "growing", bool),
    )
    extremes = _extremes(ours, shape, absolute) if grows else None
    if axis["type"] == "regular":
        bins = _arguments.bin_count("bins", field(axis, "bins", int))
        stated = field(axis, "lower", NUMBER), field(axis, "upper", NUMBER)
        fixed = Even(bins, stated, right=right, absolute=absolute).accumulating(FLOAT64)
        return _growing(fixed, extremes, bool(shape)) if grows else fixed

    numbers(axis, "edges", "float64")
    listed = Listed(None, (axis["edges"],), False, right, "edges", absolute).accumulating(FLOAT64)
    for name, ladder in _LADDERS.items():
        if name in ours:
            return _ladder(ladder, listed, ours).but(grows=grows, extremes=extremes)
    if grows:
        raise ValueError("it is said to grow, but names no ladder")
    return listed.but(argument="bins")


def _extremes(ours: Mapping[str, Any], shape: tuple[int, ...], absolute: bool) -> Any:
    if not shape and "minimum" not in ours and "maximum" not in ours:
        return None
    stated = [field(ours, key, list if shape else NUMBER) for key in ("minimum", "maximum")]
    lowest, highest = Measured.of_nothing(shape)[:2]
    pairs = zip(*(flattened(one, shape, "its extremes") for one in stated), strict=True)
    for index, (lo, hi) in enumerate(pairs):
        if lo is hi is None:
            continue
        are_numbers = type(lo) in NUMBER and type(hi) in NUMBER
        if not (are_numbers and (0 if absolute else -_LARGEST) <= lo <= hi <= _LARGEST):
            raise ValueError(f"its axis does not follow from its extremes, {shown((lo, hi))}")
        lowest.flat[index], highest.flat[index] = lo, hi
    return lowest[()], highest[()]


def _growing(fixed: Even, extremes: Any, by_slice: bool) -> Growing:
    kind = Growing(fixed.count, (), by_slice, fixed.right, "range", fixed.absolute, extremes)
    are_small = extremes is None or np.all((extremes[0] > -HUGE) & (extremes[1] < HUGE))
    if kind.count < 2 or not are_small or not (by_slice or bounds_of(kind) == fixed.given):
        raise ValueError(
            f"its axis, {fixed.given}, does not follow from its extremes, {shown(extremes)}"
        )
    return kind


def _ladder(ladder: type[Ladder], listed: Listed, ours: Mapping[str, Any]) -> Ladder:
    with suppress(TypeError, KeyError, ValueError, ZeroDivisionError):
        recipe = ladder.recipe_of(ours[ladder.name])
        asked: Any = recipe._as_kind((), False, listed.right, listed.absolute)
        runs = tuple(tuple(map(operator.index, run)) or None for run in ours["runs"])
        kind: Ladder | None = asked.over(runs) if asked.can_have(runs) else None
        if kind and kind.count == listed.count and (edges_of(kind) == listed.given[0]).all():
            return kind
    stated = {name: ours.get(name) for name in (ladder.name, "runs")}
    raise ValueError(f"its edges do not follow from its ladder, {shown(stated)}")
