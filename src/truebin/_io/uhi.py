"""Writes a histogram as a document in UHI's schema, and reads it. See docs/accumulating.md."""

from __future__ import annotations

import json
import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from truebin import _arguments
from truebin._arrays import quantities
from truebin._arrays.kept import Dimension
from truebin._arrays.number_type import Array
from truebin._axes import stored
from truebin._axes.document import NUMBER, field, flattened, numbers
from truebin._binned import Binned
from truebin._core import VERSION
from truebin._io import strict
from truebin._provenance import NO_VALUES, Provenance
from truebin._storage.storage import COUNT, SQUARES, Storage

FORMATS = (1, 2, 3)
_KEYS = {COUNT: ("values", "missing"), SQUARES: ("variances", "missing_variance")}


def to_document(binned: Binned, for_json: bool = False) -> dict[str, Any]:
    """Writes a histogram in the oldest format that can hold it.

    `for_json` gives strict JSON data, with lists in place of arrays.
    """
    axis, extra = stored.written(*binned.axes)
    axis.update(underflow=True, overflow=True, circular=False)
    if for_json and "edges" in axis and not strict.are_allowed(edges := axis["edges"]):
        axis["edges"], extra["edges"] = strict.allowed_edges(edges), strict.spelled(edges)
    storage, of_cells = _written_cells(binned, for_json)
    ours = {**of_cells, **_written_provenance(binned), "checksum": _checksum(binned)}

    number = binned.axes[0].first_format
    if extra.keys() & {"unit", "edges"} or ours.keys() & {"weight_unit", "not_finite"}:
        number = 3
    elif axis["type"] != "regular" or "absolute" in extra or binned.reduced is not None:
        number = max(number, 2)
    if number < 3:
        ours = extra | ours
    else:
        axis["writer_info"] = _writer_info(extra)
    kept = [
        {"type": "category_int", "categories": [*range(n)], "flow": False} for n in binned.shape
    ]
    return {
        "uhi_schema": 1,
        "writer_info": _writer_info({"version": VERSION, "format": number, **ours}),
        "axes": [*kept, axis],
        "storage": storage,
    }


def _written_cells(binned: Binned, for_json: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns UHI's storage, and what it has no place for."""
    dtype = binned.storage[COUNT].dtype
    kind = "weighted" if binned.is_weighted else "int" if dtype.kind == "i" else "double"
    storage: dict[str, Any] = {"type": kind}
    ours: dict[str, Any] = {"dtype": dtype.name}
    for name, (key, missing_key) in _KEYS.items():
        if (cells := binned.storage.get(name)) is None:
            continue
        cells, places = strict.finite(cells) if for_json else (cells, {})
        if places:
            ours.setdefault("not_finite", {})[key] = places
        storage[key] = binned.grid(cells).tolist() if for_json else binned.grid(cells).copy()
        ours[missing_key] = cells[..., 0].tolist()
    if for_json and binned.missing().any() and not binned.variances(flow=True).any():
        # Adding this file to another would change no cell, and lose all it holds without a trace.
        # UHI refuses to add storages of two types.
        storage = {"type": "double", "values": storage["values"]}
    return storage, ours


def _written_provenance(binned: Binned) -> dict[str, Any]:
    kept, weight_unit, integers = binned.provenance
    ours: dict[str, Any] = {}
    if binned.reduced is not None:
        ours.update(axis=list(binned.reduced), filled=not binned.is_blank)
    if kept is not None:
        ours["kept"] = [one._asdict() for one in kept]
    if weight_unit is not None:
        ours["weight_unit"] = quantities.stored(weight_unit)._asdict()
    if integers not in (None, NO_VALUES):
        ours["integers"] = list(integers or ())
    return ours


def _writer_info(ours: Mapping[str, Any]) -> dict[str, Any]:
    """Writes lists and objects as JSON text, since the schema allows only scalars here."""
    return {
        "truebin": {
            key: json.dumps(x) if isinstance(x, list | dict) else x for key, x in ours.items()
        }
    }


def _ours_in(holder: object) -> dict[str, Any]:
    """Undoes `_writer_info` for a document or an axis."""
    ours = field(field(holder, "writer_info", Mapping, {}), "truebin", Mapping, {})
    return {key: json.loads(x) if _is_json(x) else x for key, x in ours.items()}


def _checksum(binned: Binned) -> str:
    """Returns the CRC-32 of all cells and then the extremes, as little-endian 64-bit numbers."""
    extremes = [
        np.asarray(one, np.float64) for axis in binned.axes for one in axis.extremes() or ()
    ]
    total = 0
    for one in (*(binned.storage[name] for name in sorted(binned.storage)), *extremes):
        if one.dtype.kind == "f":  # JSON may keep neither the sign of a zero nor that of a NaN.
            one = np.where(np.isnan(one), np.nan, one + 0.0)
        total = zlib.crc32(one.astype(one.dtype.newbyteorder("<")).tobytes(), total)
    return f"{total:08x}"


def from_document(document: object) -> Binned:
    """Reads our document, or another library's with one numeric axis, or raises a ValueError."""
    if (schema := field(document, "uhi_schema", int)) != 1:
        raise ValueError(f"uhi_schema is {schema}, but only 1 is known")
    ours = _ours_in(document)
    if ours and (number := field(ours, "format", int)) not in FORMATS:
        raise ValueError(f"its format is {number}, which needs a newer truebin than {VERSION}")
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
    extra = _ours_in(axis) if ours.get("format") == 3 else ours
    if "edges" in extra:
        axis = {**axis, "edges": strict.unspelled(field(extra, "edges", list))}
    binned = Binned.empty((stored.read(axis, extra, shape),))
    size, unreachable = binned.axes[0].size, binned.axes[0].unreachable_bins()

    def cells(key: str, missing_key: str, dtype: str) -> Array:
        # Others may leave out the numbers of an empty histogram.
        is_written = (ours or len(storage) > 1) and (key == "values" or storage_type == "weighted")
        found = numbers(storage, key, dtype, shape) if is_written else None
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
            strict.restore(result, field(field(ours, "not_finite", Mapping, {}), key, Mapping, {}))
        if unreachable is not None and (unreachable & (binned.in_bins(result) != 0)).any():
            raise ValueError(
                f"{key} has entries in a bin that no value so far can have fallen into"
            )
        return result

    fields = Storage({COUNT: cells("values", "missing", dtype)})
    if storage_type == "weighted" or "missing_variance" in ours:
        fields[SQUARES] = cells("variances", "missing_variance", "float64")
    binned = Binned(binned.axes, fields, provenance=_read_provenance(ours, shape, fields))
    if "axis" in ours:
        binned.reduced, binned.is_blank = _reduced_axes(ours), not field(ours, "filled", bool)
    if "checksum" in ours and ours["checksum"] != _checksum(binned):
        raise ValueError(
            "its cells or extremes have changed since truebin wrote it, as in `uhi add`, so "
            "its extremes and its count of missing values no longer hold. Add the parts with + "
            'instead, or read it as a foreign file: delete "writer_info" from the JSON data, and '
            "pass the rest to Histogram.from_dict"
        )
    return binned


def _read_provenance(ours: Mapping[str, Any], shape: tuple[int, ...], cells: Storage) -> Provenance:
    integers: Any = None if any(one.any() for one in cells.values()) else NO_VALUES
    if "integers" in ours:
        integers = tuple(field(ours, "integers", list))
        if [*map(type, integers)] != [int, int] or not -(2**63) <= integers[0] < integers[
            1
        ] < 2**64:
            raise ValueError(f"integers must be two bounds, not {_arguments.shown(integers)}")
    kept = None
    if "kept" in ours:
        if len(listed := field(ours, "kept", list)) != len(shape):
            raise ValueError(f"kept must have an entry for each dimension of the shape {shape}")
        kept = tuple(map(_read_dimension, listed, shape))
    return Provenance(kept, stored.unit_in(ours, "weight_unit"), integers)


def _read_dimension(stated: Any, size: int) -> Dimension:
    if isinstance(stated, Mapping):
        name, labels = stated.get("name"), stated.get("labels")
        are_labels = isinstance(labels, list) and set(map(type, labels)) <= {str, int, float}
        if isinstance(name, str | None) and (
            labels is None or (are_labels and len(labels) == size)
        ):
            return Dimension(name, None if labels is None else tuple(labels))
    raise ValueError(f"kept must hold a name and {size} labels, not {_arguments.shown(stated)}")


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
