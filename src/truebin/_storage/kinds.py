"""A kind of bins as UHI's axis, with what else truebin needs to rebuild it, and back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from truebin import _arguments
from truebin._accumulator.state import State
from truebin._arguments import shown
from truebin._arrays.number_type import FLOAT64
from truebin._bins.even import Even
from truebin._bins.growing import HUGE, Growing
from truebin._bins.kind import Extremal, Kind
from truebin._bins.ladder import Ladder
from truebin._bins.listed import Listed
from truebin._bins.log import LogLadder
from truebin._bins.width import WidthLadder
from truebin._storage.fields import NUMBER, field, numbers

_LADDERS = {one.name: one for one in (WidthLadder, LogLadder)}


def written(kind: Kind) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the axis, and the entries of our `writer_info`, in the oldest format that will do."""
    is_regular = isinstance(kind, Even | Growing)
    ours: dict[str, Any] = {
        "format": 1 if is_regular and not kind.absolute else 2,
        "closed": "right" if kind.right else "left",
        "growing": kind.measure is not None,
    }
    if ours["format"] > 1:
        ours["absolute"] = kind.absolute
    if isinstance(kind, Extremal) and kind.extremes is not None:
        ours["minimum"], ours["maximum"] = kind.extremes
    if isinstance(kind, Ladder):
        ours[kind.name], ours["runs"] = kind.stored(), [list(run or ()) for run in kind.runs]
    if is_regular:
        lower, upper = State(kind, ()).bounds()
        return {"type": "regular", "lower": lower, "upper": upper, "bins": kind.count}, ours
    edges = kind.given[0] if isinstance(kind, Listed) else State(kind, ()).edges()
    return {"type": "variable", "edges": edges.tolist()}, ours


def read(axis: Mapping[str, Any], ours: Mapping[str, Any]) -> Kind:
    """Takes nothing as `ours` for another library's axis."""
    closed = field(ours, "closed", str) if ours else "left"
    right = _arguments.one_of("closed", closed, "left", "right") == "right"
    absolute = bool(ours) and ours["format"] > 1 and field(ours, "absolute", bool)
    grows, extremes = bool(ours) and field(ours, "growing", bool), None
    if grows and ("minimum" in ours or "maximum" in ours):
        extremes = field(ours, "minimum", NUMBER), field(ours, "maximum", NUMBER)
    if axis["type"] == "regular":
        bins = _arguments.bin_count("bins", field(axis, "bins", int))
        stated = field(axis, "lower", NUMBER), field(axis, "upper", NUMBER)
        fixed = Even(bins, stated, right=right, absolute=absolute).accumulating(FLOAT64)
        return _growing(fixed, extremes) if grows else fixed

    numbers(axis, "edges", "float64")
    listed = Listed(None, (axis["edges"],), False, right, "edges", absolute).accumulating(FLOAT64)
    for name, ladder in _LADDERS.items():
        if name in ours:
            return _ladder(ladder, listed, ours, grows, extremes)
    if grows:
        raise ValueError("it is said to grow, but names no ladder")
    return replace(listed, argument="bins")


def _growing(fixed: Even, extremes: Any) -> Growing:
    kind = Growing(fixed.count, right=fixed.right, absolute=fixed.absolute, extremes=extremes)
    are_plausible = extremes is None or (
        -HUGE < extremes[0] <= extremes[1] < HUGE and (extremes[0] >= 0 or not kind.absolute)
    )
    if kind.count < 2 or not are_plausible or State(kind, ()).bounds() != fixed.given:
        raise ValueError(f"its axis, {fixed.given}, does not follow from its extremes, {extremes}")
    return kind


def _ladder(
    ladder: type[Ladder], listed: Listed, ours: Mapping[str, Any], grows: bool, extremes: Any
) -> Kind:
    stated = {name: ours.get(name) for name in (ladder.name, "runs")}
    try:
        asked = ladder.recipe_of(ours[ladder.name])._as_kind(
            (), False, listed.right, listed.absolute
        )
        assert isinstance(asked, Ladder)
        runs: Any = tuple(
            tuple(_arguments.integer("runs", x) for x in run) or None for run in ours["runs"]
        )
        kind = (
            replace(asked, grows=grows, extremes=extremes).over(runs)
            if asked.can_have(runs)
            else None
        )
    except (TypeError, KeyError, ValueError, ZeroDivisionError):
        kind = None
    edges = listed.given[0]
    if kind is None or kind.count != listed.count or (State(kind, ()).edges() != edges).any():
        raise ValueError(f"its edges do not follow from its ladder, {shown(stated)}")
    # A float32 value may lie in a bin by that type's rounding of the edge.
    lowest, highest = (
        edge + sign * abs(edge) * 2**-23
        for edge, sign in zip(edges[[0, -1]].tolist(), (-1, 1), strict=True)
    )
    if grows and (
        any(runs) != bool(extremes)
        or (extremes and not lowest <= extremes[0] <= extremes[1] <= highest)
    ):
        raise ValueError(f"its extremes, {extremes}, do not lie in its bins")
    return kind
