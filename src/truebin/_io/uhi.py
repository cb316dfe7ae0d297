"""Writes a histogram as a document in UHI's schema, and reads it. See docs/accumulating.md."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from truebin import _arguments
from truebin._arrays.number_type import Array
from truebin._axes import stored
from truebin._axes.document import NUMBER, field, flattened, numbers
from truebin._binned import Binned
from truebin._core import VERSION
from truebin._storage.storage import COUNT, SQUARES, Storage

FORMATS = (1, 2)


def to_document(binned: Binned) -> dict[str, Any]:
    """Writes a histogram in the oldest format that can hold it."""
    counts = binned.counts(flow=True)
    axis, extra = stored.written(*binned.axes)
    is_old = axis["type"] == "regular" and "absolute" not in extra and binned.reduced is None
    ours = {"version": VERSION, "format": 1 if is_old else 2, **extra}
    ours.update(dtype=counts.dtype.name, missing=binned.missing().tolist())
    if binned.reduced is not None:
        ours.update(axis=list(binned.reduced), filled=not binned.is_blank)
    storage = {"type": "int" if counts.dtype.kind == "i" else "double", "values": counts.copy()}
    if binned.is_weighted:
        storage.update(type="weighted", variances=binned.variances(flow=True).copy())
        ours["missing_variance"] = binned.missing(SQUARES).tolist()
    # The schema allows no lists or objects here.
    ours = {key: json.dumps(x) if isinstance(x, list | dict) else x for key, x in ours.items()}
    axis.update(underflow=True, overflow=True, circular=False)
    kept = [
        {"type": "category_int", "categories": [*range(n)], "flow": False} for n in binned.shape
    ]
    return {
        "uhi_schema": 1,
        "writer_info": {"truebin": ours},
        "axes": [*kept, axis],
        "storage": storage,
    }


def to_plain_document(binned: Binned) -> dict[str, Any]:
    """Writes lists in place of arrays, so that reading depends on no version of NumPy."""
    document = to_document(binned)
    for key in document["storage"].keys() - {"type"}:
        document["storage"][key] = document["storage"][key].tolist()
    return document


def from_document(document: object) -> Binned:
    """Reads our document, or another library's with one numeric axis, or raises a ValueError."""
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
    binned = Binned.empty((stored.read(axis, ours, shape),))
    size, unreachable = binned.axes[0].size, binned.axes[0].unreachable_bins()

    def cells(key: str, missing_key: str, dtype: str) -> Array:
        # Others may leave out the numbers of an empty histogram.
        found = numbers(storage, key, dtype, shape) if ours or len(storage) > 1 else None
        if shape and found is not None and found.size != math.prod(shape) * (size + 2):
            raise ValueError(f"{key} must hold {size + 2} numbers for each slice")
        result = np.zeros((*shape, binned.storage[COUNT].size), dtype)
        first, stop = (
            int(not field(axis, "underflow", bool)),
            size + 1 + field(axis, "overflow", bool),
        )
        written = binned.grid(result)[..., first:stop]
        if found is not None:
            target = written[..., (places := _places(storage, written.shape[-1]))]
            if found.size != target.size:
                raise ValueError(f"{key} must hold {target.size} numbers, not {found.size}")
            written[..., places] = found.reshape(target.shape)
        if ours:
            each = flattened(
                field(ours, missing_key, list if shape else NUMBER), shape, missing_key
            )
            result[..., 0] = numbers({missing_key: each}, missing_key, dtype).reshape(shape)
        if unreachable is not None and (unreachable & (binned.in_bins(result) != 0)).any():
            raise ValueError(
                f"{key} has entries in a bin that no value so far can have fallen into"
            )
        return result

    fields = Storage({COUNT: cells("values", "missing", dtype)})
    if storage_type == "weighted":
        fields[SQUARES] = cells("variances", "missing_variance", "float64")
    if "axis" not in ours:
        return Binned(binned.axes, fields)
    is_blank = not field(ours, "filled", bool)
    return Binned(binned.axes, fields, reduced=_reduced_axes(ours), is_blank=is_blank)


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
