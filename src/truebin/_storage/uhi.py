"""A state as a document in UHI's schema, and back. docs/api.md describes the format."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from truebin import _arguments
from truebin._accumulator.state import State
from truebin._arrays.number_type import Array
from truebin._bins.growing import Growing
from truebin._core import VERSION
from truebin._statistics import BELOW, BINS, FLOW_CELLS, MISSING, WITH_FLOW
from truebin._storage import kinds
from truebin._storage.fields import NUMBER, field, numbers

FORMATS = (1, 2)


def to_document(state: State) -> dict[str, Any]:
    sums = state.sums
    axis, of_kind = kinds.written(state.kind)
    ours = {
        "version": VERSION,
        **of_kind,
        "dtype": sums.dtype.name,
        "missing": sums[MISSING].item(),
    }
    storage = {
        "type": "int" if sums.dtype.kind == "i" else "double",
        "values": sums[WITH_FLOW].copy(),
    }
    if state.is_weighted:
        storage.update(type="weighted", variances=state.variances[WITH_FLOW].copy())
        ours["missing_variance"] = state.variances[MISSING].item()
    axis.update(underflow=True, overflow=True, circular=False)
    return {"uhi_schema": 1, "writer_info": {"truebin": ours}, "axes": [axis], "storage": storage}


def to_plain_document(state: State) -> dict[str, Any]:
    """Has lists for arrays, so that reading it depends on no version of NumPy."""
    document = to_document(state)
    for key in document["storage"].keys() - {"type"}:
        document["storage"][key] = document["storage"][key].tolist()
    return document


def from_document(document: object) -> State:
    """Reads ours, or another library's with one numeric axis. Anything else is a ValueError."""
    if (schema := field(document, "uhi_schema", int)) != 1:
        raise ValueError(f"uhi_schema is {schema}, but only 1 is known")
    axes = field(document, "axes", (list, tuple))
    if (
        len(axes) != 1
        or field(axes[0], "type", str) not in ("regular", "variable")
        or axes[0].get("circular")
    ):
        raise ValueError(
            "it must have exactly one axis, which is regular or variable and not circular"
        )
    axis, storage = axes[0], field(document, "storage", Mapping)
    ours = field(field(document, "writer_info", Mapping, {}), "truebin", Mapping, {})
    if ours and (number := field(ours, "format", int)) not in FORMATS:
        raise ValueError(f"its format is {number}, which needs a newer truebin than {VERSION}")

    storage_type = _arguments.one_of(
        "its storage", field(storage, "type", str), "int", "double", "weighted"
    )
    natural = "int64" if storage_type == "int" else "float64"
    dtype = _arguments.one_of(
        "dtype", field(ours, "dtype", str) if ours else natural, "int64", "float64"
    )
    kind = kinds.read(axis, ours)

    def cells(key: str, missing_key: str, dtype: str) -> Array:
        result = np.zeros(kind.count + FLOW_CELLS, dtype)
        first = BELOW if field(axis, "underflow", bool) else BINS.start
        stored = result[first : None if field(axis, "overflow", bool) else BINS.stop]
        if ours or len(storage) > 1:  # Others may leave out the numbers of an empty histogram.
            found = numbers(storage, key, dtype)
            places = _places(storage, len(stored))
            if found.shape != stored[places].shape:
                raise ValueError(f"{key} must hold {stored[places].size} numbers, not {found.size}")
            stored[places] = found
        if ours:
            result[MISSING] = numbers(
                {missing_key: [field(ours, missing_key, NUMBER)]}, missing_key, dtype
            )[0]
        if isinstance(kind, Growing) and result[BINS][kind.bins_in_use :].any():
            raise ValueError(f"{key} has entries beyond the stated maximum")
        return result

    sums = cells("values", "missing", dtype)
    if storage_type != "weighted":
        return State(kind, (sums,))
    return State(kind, (sums, cells("variances", "missing_variance", "float64")))


def _places(storage: Mapping[str, Any], size: int) -> Array | slice:
    """Sparse storage lists the places of the numbers that it holds."""
    if "index" not in storage:
        return slice(None)
    rows = field(storage, "index", (list, np.ndarray))
    places = numbers({"index": rows[0] if len(rows) == 1 else rows}, "index", "int64")
    if ((places < 0) | (places >= size)).any() or len(np.unique(places)) != len(places):
        raise ValueError(f"index must name distinct places below {size}")
    return places
