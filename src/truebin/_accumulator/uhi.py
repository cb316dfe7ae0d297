"""A state as a document in UHI's schema, and back. docs/api.md describes the format."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from truebin import _arguments
from truebin._accumulator.spans import HUGE, FixedSpan, GrowingSpan, Span
from truebin._accumulator.state import BINS, MISSING, WITH_FLOW, State
from truebin._arguments import shown
from truebin._arrays.number_type import Array, NumberType
from truebin._bins.ranges import read_shared_range
from truebin._core import VERSION

FORMAT = 1

_NUMBER = (int, float)


def to_document(state: State) -> dict[str, Any]:
    span, sums = state.span, state.sums
    ours = {
        "version": VERSION,
        "format": FORMAT,
        "closed": "right" if span.right else "left",
        "growing": isinstance(span, GrowingSpan),
        "dtype": sums.dtype.name,
        "missing": sums[MISSING].item(),
    }
    if isinstance(span, GrowingSpan) and span.extremes is not None:
        ours["minimum"], ours["maximum"] = span.extremes
    storage = {
        "type": "int" if sums.dtype.kind == "i" else "double",
        "values": sums[WITH_FLOW].copy(),
    }
    if state.squares is not None:
        storage.update(type="weighted", variances=state.squares[WITH_FLOW].copy())
        ours["missing_variance"] = state.squares[MISSING].item()
    lower, upper = span.bounds()
    axis = {"type": "regular", "lower": lower, "upper": upper, "bins": span.bins}
    axis.update(underflow=True, overflow=True, circular=False)
    return {"uhi_schema": 1, "writer_info": {"truebin": ours}, "axes": [axis], "storage": storage}


def to_plain_document(state: State) -> dict[str, Any]:
    """With lists for arrays, so that reading it depends on no version of NumPy."""
    document = to_document(state)
    for key in document["storage"].keys() - {"type"}:
        document["storage"][key] = document["storage"][key].tolist()
    return document


def from_document(document: object) -> State:
    """Ours, or another library's with one regular axis. Anything else is a ValueError."""
    if (schema := _field(document, "uhi_schema", int)) != 1:
        raise ValueError(f"uhi_schema is {schema}, but only 1 is known")
    axes = _field(document, "axes", (list, tuple))
    if len(axes) != 1 or _field(axes[0], "type", str) != "regular" or axes[0].get("circular"):
        raise ValueError("it must have exactly one axis, which is regular and not circular")
    axis, storage = axes[0], _field(document, "storage", Mapping)
    ours = _field(_field(document, "writer_info", Mapping, {}), "truebin", Mapping, {})
    if ours and (number := _field(ours, "format", int)) != FORMAT:
        raise ValueError(f"its format is {number}, which needs a newer truebin than {VERSION}")

    kind = _arguments.one_of(
        "its storage", _field(storage, "type", str), "int", "double", "weighted"
    )
    natural = "int64" if kind == "int" else "float64"
    dtype = _arguments.one_of(
        "dtype", _field(ours, "dtype", str) if ours else natural, "int64", "float64"
    )
    span = _span_of(axis, ours)

    def cells(key: str, missing_key: str, dtype: str) -> Array:
        result = np.zeros(span.bins + 3, dtype)
        first = 0 if _field(axis, "underflow", bool) else 1
        stored = result[first : -1 if _field(axis, "overflow", bool) else -2]
        if ours or len(storage) > 1:  # Others may leave out the numbers of an empty histogram.
            numbers = _numbers(storage, key, dtype)
            places = _places(storage, len(stored))
            if numbers.shape != stored[places].shape:
                raise ValueError(
                    f"{key} must hold {stored[places].size} numbers, not {numbers.size}"
                )
            stored[places] = numbers
        if ours:
            result[MISSING] = _numbers(
                {missing_key: [_field(ours, missing_key, _NUMBER)]}, missing_key, dtype
            )[0]
        if isinstance(span, GrowingSpan) and result[BINS][span.bins_in_use :].any():
            raise ValueError(f"{key} has entries beyond the stated maximum")
        return result

    sums = cells("values", "missing", dtype)
    squares = cells("variances", "missing_variance", "float64") if kind == "weighted" else None
    return State(span, sums, squares)


def _span_of(axis: Mapping[str, Any], ours: Mapping[str, Any]) -> Span:
    bins = _arguments.bin_count("bins", _field(axis, "bins", int))
    stated = _field(axis, "lower", _NUMBER), _field(axis, "upper", _NUMBER)
    bounds = read_shared_range(stated, NumberType("float64"), "the range", may_be_empty=False)
    if not ours:
        return FixedSpan(bins, False, *bounds)
    right = _arguments.one_of("closed", _field(ours, "closed", str), "left", "right") == "right"
    if not _field(ours, "growing", bool):
        return FixedSpan(bins, right, *bounds)

    extremes = None
    if "minimum" in ours or "maximum" in ours:
        extremes = _field(ours, "minimum", _NUMBER), _field(ours, "maximum", _NUMBER)
    span = GrowingSpan(bins, right, extremes)
    plausible = bins >= 2 and (extremes is None or -HUGE < extremes[0] <= extremes[1] < HUGE)
    if not plausible or span.bounds() != bounds:
        raise ValueError(f"its axis, {stated}, does not follow from its extremes, {extremes}")
    return span


def _field(holder: object, key: str, kinds: type | tuple[type, ...], default: object = None) -> Any:
    if not isinstance(holder, Mapping):
        raise ValueError(f"an object with {key!r} was expected, not {shown(holder)}")
    value = holder.get(key, default)
    value = value.item() if isinstance(value, np.generic) else value
    if value is None:
        raise ValueError(f"{key!r} is missing")
    if not isinstance(value, kinds) or isinstance(value, bool) != (kinds is bool):
        raise ValueError(f"{key!r} is of the wrong type: {shown(value)}")
    return value


def _numbers(holder: Mapping[str, Any], key: str, dtype: str) -> Array:
    given = _field(holder, key, (list, np.ndarray))
    items = given.tolist() if isinstance(given, np.ndarray) else given
    allowed = {int} if dtype == "int64" else {int, float}
    try:
        if isinstance(items, list) and set(map(type, items)) <= allowed:
            return np.array(items, dtype)
    except OverflowError:
        pass
    raise ValueError(f"{key} must be a list of {dtype} numbers, not {shown(given)}")


def _places(storage: Mapping[str, Any], size: int) -> Array | slice:
    """Sparse storage lists the places of the numbers that it holds."""
    if "index" not in storage:
        return slice(None)
    rows = _field(storage, "index", (list, np.ndarray))
    places = _numbers({"index": rows[0] if len(rows) == 1 else rows}, "index", "int64")
    if ((places < 0) | (places >= size)).any() or len(np.unique(places)) != len(places):
        raise ValueError(f"index must name distinct places below {size}")
    return places
