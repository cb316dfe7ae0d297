"""A state as a document in UHI's schema, and back. docs/api.md describes the format."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from truebin import _arguments
from truebin._accumulator.state import State, fixed
from truebin._arguments import shown
from truebin._arrays.number_type import Array
from truebin._bins.growing import HUGE, Growing
from truebin._bins.kind import Kind
from truebin._core import VERSION
from truebin._statistics import BELOW, BINS, FLOW_CELLS, MISSING, WITH_FLOW

FORMAT = 1

_NUMBER = (int, float)


def to_document(state: State) -> dict[str, Any]:
    kind, sums = state.kind, state.sums
    ours = {
        "version": VERSION,
        "format": FORMAT,
        "closed": "right" if kind.right else "left",
        "growing": isinstance(kind, Growing),
        "dtype": sums.dtype.name,
        "missing": sums[MISSING].item(),
    }
    if isinstance(kind, Growing) and kind.extremes is not None:
        ours["minimum"], ours["maximum"] = kind.extremes
    storage = {
        "type": "int" if sums.dtype.kind == "i" else "double",
        "values": sums[WITH_FLOW].copy(),
    }
    if state.is_weighted:
        storage.update(type="weighted", variances=state.variances[WITH_FLOW].copy())
        ours["missing_variance"] = state.variances[MISSING].item()
    lower, upper = state.bounds()
    axis = {"type": "regular", "lower": lower, "upper": upper, "bins": kind.count}
    axis.update(underflow=True, overflow=True, circular=False)
    return {"uhi_schema": 1, "writer_info": {"truebin": ours}, "axes": [axis], "storage": storage}


def to_plain_document(state: State) -> dict[str, Any]:
    """Has lists for arrays, so that reading it depends on no version of NumPy."""
    document = to_document(state)
    for key in document["storage"].keys() - {"type"}:
        document["storage"][key] = document["storage"][key].tolist()
    return document


def from_document(document: object) -> State:
    """Reads ours, or another library's with one regular axis. Anything else is a ValueError."""
    if (schema := _field(document, "uhi_schema", int)) != 1:
        raise ValueError(f"uhi_schema is {schema}, but only 1 is known")
    axes = _field(document, "axes", (list, tuple))
    if len(axes) != 1 or _field(axes[0], "type", str) != "regular" or axes[0].get("circular"):
        raise ValueError("it must have exactly one axis, which is regular and not circular")
    axis, storage = axes[0], _field(document, "storage", Mapping)
    ours = _field(_field(document, "writer_info", Mapping, {}), "truebin", Mapping, {})
    if ours and (number := _field(ours, "format", int)) != FORMAT:
        raise ValueError(f"its format is {number}, which needs a newer truebin than {VERSION}")

    storage_type = _arguments.one_of(
        "its storage", _field(storage, "type", str), "int", "double", "weighted"
    )
    natural = "int64" if storage_type == "int" else "float64"
    dtype = _arguments.one_of(
        "dtype", _field(ours, "dtype", str) if ours else natural, "int64", "float64"
    )
    kind = _kind_of(axis, ours)

    def cells(key: str, missing_key: str, dtype: str) -> Array:
        result = np.zeros(kind.count + FLOW_CELLS, dtype)
        first = BELOW if _field(axis, "underflow", bool) else BINS.start
        stored = result[first : None if _field(axis, "overflow", bool) else BINS.stop]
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
        if isinstance(kind, Growing) and result[BINS][kind.bins_in_use :].any():
            raise ValueError(f"{key} has entries beyond the stated maximum")
        return result

    sums = cells("values", "missing", dtype)
    if storage_type != "weighted":
        return State(kind, (sums,))
    return State(kind, (sums, cells("variances", "missing_variance", "float64")))


def _kind_of(axis: Mapping[str, Any], ours: Mapping[str, Any]) -> Kind:
    bins = _arguments.bin_count("bins", _field(axis, "bins", int))
    stated = _field(axis, "lower", _NUMBER), _field(axis, "upper", _NUMBER)
    bounds = fixed(bins, stated, False).given
    if not ours:
        return fixed(bins, bounds, False)
    right = _arguments.one_of("closed", _field(ours, "closed", str), "left", "right") == "right"
    if not _field(ours, "growing", bool):
        return fixed(bins, bounds, right)

    extremes = None
    if "minimum" in ours or "maximum" in ours:
        extremes = _field(ours, "minimum", _NUMBER), _field(ours, "maximum", _NUMBER)
    kind = Growing(bins, right=right, extremes=extremes)
    plausible = bins >= 2 and (extremes is None or -HUGE < extremes[0] <= extremes[1] < HUGE)
    if not plausible or State(kind, ()).bounds() != bounds:
        raise ValueError(f"its axis, {stated}, does not follow from its extremes, {extremes}")
    return kind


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
