"""Writes a state as a document in UHI's schema, and reads it. See docs/accumulating.md."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from truebin import _arguments
from truebin._accumulator.state import State
from truebin._arrays.number_type import Array
from truebin._bins.growing import Growing
from truebin._bins.ladder import Ladder
from truebin._core import VERSION
from truebin._statistics import BELOW, BINS, FLOW_CELLS, MISSING, WITH_FLOW
from truebin._storage import kinds
from truebin._storage.fields import NUMBER, field, flattened, numbers

FORMATS = (1, 2)


def to_document(state: State) -> dict[str, Any]:
    """Writes the oldest format that can hold it."""
    sums = state.sums
    axis, of_kind = kinds.written(state.kind)
    is_old = axis["type"] == "regular" and not state.kind.absolute and state.axis is None
    ours = {"version": VERSION, "format": 1 if is_old else 2, **of_kind}
    ours.update(dtype=sums.dtype.name, missing=sums[..., MISSING].tolist())
    if state.axis is not None:
        ours.update(axis=list(state.axis), filled=not state.is_blank)
    storage = {
        "type": "int" if sums.dtype.kind == "i" else "double",
        "values": sums[..., WITH_FLOW].copy(),
    }
    if state.is_weighted:
        storage.update(type="weighted", variances=state.variances[..., WITH_FLOW].copy())
        ours["missing_variance"] = state.variances[..., MISSING].tolist()
    # The schema allows no lists or objects here.
    ours = {key: json.dumps(x) if isinstance(x, list | dict) else x for key, x in ours.items()}
    axis.update(underflow=True, overflow=True, circular=False)
    kept = [{"type": "category_int", "categories": [*range(n)], "flow": False} for n in state.shape]
    return {
        "uhi_schema": 1,
        "writer_info": {"truebin": ours},
        "axes": [*kept, axis],
        "storage": storage,
    }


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
    ours = field(field(document, "writer_info", Mapping, {}), "truebin", Mapping, {})
    if ours and (number := field(ours, "format", int)) not in FORMATS:
        raise ValueError(f"its format is {number}, which needs a newer truebin than {VERSION}")
    ours = {key: json.loads(x) if _is_json(x) else x for key, x in ours.items()}
    *kept, axis = field(document, "axes", (list, tuple)) or [{"type": "none"}]
    is_numeric = field(axis, "type", str) in ("regular", "variable") and not axis.get("circular")
    if not is_numeric or (kept and not ("axis" in ours and ours.get("filled"))):
        raise ValueError(
            "it must have exactly one axis, which is regular or variable and not circular"
        )
    shape = tuple(len(field(one, "categories", list)) for one in kept)
    storage = field(document, "storage", Mapping)

    storage_type = _arguments.one_of(
        "its storage", field(storage, "type", str), "int", "double", "weighted"
    )
    natural = "int64" if storage_type == "int" else "float64"
    dtype = _arguments.one_of(
        "dtype", field(ours, "dtype", str) if ours else natural, "int64", "float64"
    )
    kind = kinds.read(axis, ours, shape)

    def cells(key: str, missing_key: str, dtype: str) -> Array:
        # Others may leave out the numbers of an empty histogram.
        found = numbers(storage, key, dtype, shape) if ours or len(storage) > 1 else None
        if shape and found is not None and found.size != math.prod(shape) * (kind.count + 2):
            raise ValueError(f"{key} must hold {kind.count + 2} numbers for each slice")
        result = np.zeros((*shape, kind.count + FLOW_CELLS), dtype)
        first = BELOW if field(axis, "underflow", bool) else BINS.start
        stored = result[..., first : None if field(axis, "overflow", bool) else BINS.stop]
        if found is not None:
            target = stored[..., (places := _places(storage, stored.shape[-1]))]
            if found.size != target.size:
                raise ValueError(f"{key} must hold {target.size} numbers, not {found.size}")
            stored[..., places] = found.reshape(target.shape)
        if ours:
            each = flattened(
                field(ours, missing_key, list if shape else NUMBER), shape, missing_key
            )
            result[..., MISSING] = numbers({missing_key: each}, missing_key, dtype).reshape(shape)
        if isinstance(kind, Growing):
            is_unused = np.arange(kind.count) >= np.expand_dims(kind.lattice.in_use, -1)
            if result[..., BINS][is_unused].any():
                raise ValueError(f"{key} has entries beyond the stated maximum")
        if isinstance(kind, Ladder) and result[..., BINS][..., kind.unused_bins()].any():
            raise ValueError(f"{key} has entries in a bin that no value can fall into")
        return result

    each = [cells("values", "missing", dtype)]
    if storage_type == "weighted":
        each.append(cells("variances", "missing_variance", "float64"))
    if "axis" not in ours:
        return State(kind, tuple(each))
    return State(kind, tuple(each), None, _reduced_axes(ours), not field(ours, "filled", bool))


def _is_json(entry: object) -> bool:
    return isinstance(entry, str) and entry.startswith(("[", "{"))


def _reduced_axes(ours: Mapping[str, Any]) -> tuple[Any, ...]:
    if not set(map(type, axis := field(ours, "axis", list))) <= {int, str}:
        raise ValueError(f"axis must hold numbers or names, not {_arguments.shown(axis)}")
    return tuple(axis)


def _places(storage: Mapping[str, Any], size: int) -> Array | slice:
    """Sparse storage lists the places of the numbers that it holds."""
    if "index" not in storage:
        return slice(None)
    rows = field(storage, "index", (list, np.ndarray))
    places = numbers({"index": rows[0] if len(rows) == 1 else rows}, "index", "int64")
    if ((places < 0) | (places >= size)).any() or len(np.unique(places)) != len(places):
        raise ValueError(f"index must name distinct places below {size}")
    return places
