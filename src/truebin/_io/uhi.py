"""Converts a histogram to and from a document, which is a dict in UHI's schema.

What the schema lacks is in `writer_info["truebin"]`. This module calls those entries `ours` for the
whole document, and `extra` for one axis. docs/accumulating.md lists them, and the formats.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from truebin import _arguments
from truebin._arrays import quantities
from truebin._arrays.kept import Dimension
from truebin._axes import stored
from truebin._axes.axis import Axis, require_within_limit
from truebin._axes.document import field
from truebin._binned import Binned
from truebin._core import VERSION
from truebin._io import cells, strict
from truebin._provenance import NO_VALUES, Provenance
from truebin._storage.storage import COUNT

FORMATS = (1, 2, 3)
_SINCE_FORMAT_3 = {"unit", "time", "edges", "weight_unit", "not_finite", "has_extremes", "of"}


def to_document(binned: Binned, for_json: bool = False) -> dict[str, Any]:
    """Writes a histogram in the oldest format that can hold it.

    With `for_json` the result is strict JSON data, with lists in place of arrays.
    """
    axes = [_written_axis(axis, for_json) for axis in binned.axes]
    storage, of_cells = cells.written(binned, for_json)
    ours = {**of_cells, **_written_provenance(binned), "checksum": _checksum(binned)}

    number = _oldest_format(binned, *axes[0], ours)
    if number < 3:  # There is only one axis, and its entries stand beside the document's.
        ours = axes[0][1] | ours
    else:
        for described, extra in axes:
            described["writer_info"] = _writer_info(extra)
    kept = [
        {"type": "category_int", "categories": [*range(size)], "flow": False}
        for size in binned.shape
    ]
    return {
        "uhi_schema": 1,
        "writer_info": _writer_info({"version": VERSION, "format": number, **ours}),
        "axes": [*kept, *(described for described, _ in axes)],
        "storage": storage,
    }


def _oldest_format(
    binned: Binned, described: Mapping[str, Any], extra: Mapping[str, Any], ours: Mapping[str, Any]
) -> int:
    """Returns the oldest format for a histogram whose first axis has `described` and `extra`."""
    has_newer_keys = not _SINCE_FORMAT_3.isdisjoint([*extra, *ours])
    if "metadata" in described or len(binned.axes) > 1 or has_newer_keys:
        return 3
    number = binned.axes[0].first_format
    if described["type"] != "regular" or "absolute" in extra or binned.reduced is not None:
        return max(number, 2)
    return number


def _written_axis(axis: Axis, for_json: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns UHI's description of an axis, and the extra entries that UHI has no place for."""
    described, extra = stored.written(axis)
    if axis.has_labels:
        described["flow"] = False
    else:
        described.update(underflow=True, overflow=True, circular=False)
    if for_json and "edges" in described and not strict.are_allowed(edges := described["edges"]):
        described["edges"] = strict.allowed_edges(edges)
        extra["edges"] = strict.spelled(edges)
    return described, extra


def _written_provenance(binned: Binned) -> dict[str, Any]:
    provenance = binned.provenance
    ours: dict[str, Any] = {}
    if binned.reduced is not None:
        ours.update(axis=list(binned.reduced), filled=not binned.is_blank)
    if provenance.kept is not None:
        ours["kept"] = [dimension._asdict() for dimension in provenance.kept]
    if provenance.weight_unit is not None:
        ours["weight_unit"] = quantities.stored(provenance.weight_unit)._asdict()
    if provenance.integers not in (None, NO_VALUES):
        ours["integers"] = list(provenance.integers or ())
    if not provenance.has_extremes:
        ours["has_extremes"] = False
    if provenance.of is not None:
        ours["of"] = {
            "name": provenance.of,
            "type": provenance.of_type and stored.written_type(provenance.of_type),
        }
    return ours


def _writer_info(ours: Mapping[str, Any]) -> dict[str, Any]:
    """Wraps our entries. Lists and dicts become JSON text, since the schema allows only scalars."""
    scalars = {
        key: json.dumps(entry) if isinstance(entry, list | dict) else entry
        for key, entry in ours.items()
    }
    return {"truebin": scalars}


def _ours_in(holder: object) -> dict[str, Any]:
    """Undoes `_writer_info` for a document or an axis."""
    ours = field(field(holder, "writer_info", Mapping, {}), "truebin", Mapping, {})
    return {key: json.loads(entry) if _is_json(entry) else entry for key, entry in ours.items()}


def _checksum(binned: Binned) -> str:
    """Returns the CRC-32 of all cells and then the extremes, as little-endian 64-bit numbers."""
    arrays = [cells.as_numbers(binned.storage[name]) for name in sorted(binned.storage)]
    for axis in binned.axes:
        arrays += [np.asarray(extreme, np.float64) for extreme in axis.extremes() or ()]
    crc = 0
    for array in arrays:
        if array.dtype.kind == "f":  # JSON may keep neither the sign of a zero nor that of a NaN.
            array = np.where(np.isnan(array), np.nan, array + 0.0)
        crc = zlib.crc32(array.astype(array.dtype.newbyteorder("<")).tobytes(), crc)
    return f"{crc:08x}"


def from_document(document: object) -> Binned:
    """Reads a document that truebin or another library wrote. A bad one is a ValueError."""
    if (schema := field(document, "uhi_schema", int)) != 1:
        raise ValueError(f"uhi_schema is {schema}, but only 1 is known")
    ours = _ours_in(document)
    if ours and (number := field(ours, "format", int)) not in FORMATS:
        raise ValueError(f"its format is {number}, which needs a newer truebin than {VERSION}")
    if not (described := list(field(document, "axes", (list, tuple)))):
        raise ValueError("it must have one axis or more")
    shape, axes = _read_axes(described, ours)
    storage = field(document, "storage", Mapping)
    binned = Binned(axes, cells.read(storage, described[len(shape) :], axes, ours, shape))
    binned.provenance = _read_provenance(ours, shape, binned)
    if "axis" in ours:
        binned.reduced = _reduced_axes(ours)
        binned.is_blank = not field(ours, "filled", bool)
    if "checksum" in ours and ours["checksum"] != _checksum(binned):
        raise ValueError(
            "its cells or extremes have changed since truebin wrote it, as in `uhi add`, so "
            "its extremes and its count of missing values no longer hold. Add the parts with + "
            'instead, or read it as a foreign file: delete "writer_info" from the JSON data, and '
            "pass the rest to Histogram.from_dict"
        )
    return binned


def _read_axes(
    described: list[Any], ours: dict[str, Any]
) -> tuple[tuple[int, ...], tuple[Axis, ...]]:
    """Splits a document's axes into the shape of the slices and the histogram's own axes.

    In our documents, the first axes stand for the kept dimensions, and have no extra entries.
    """
    extras = [_ours_in(entry) if ours.get("format") == 3 else {} for entry in described]
    if ours and ours["format"] < 3:
        extras[-1] = ours
    kept = next((index for index, extra in enumerate(extras) if extra), 0)
    may_have_slices = "axis" in ours and ours.get("filled")
    if ours and (not all(extras[kept:]) or (kept and not may_have_slices)):
        raise ValueError("it has axes that truebin did not write")
    shape = tuple(len(field(entry, "categories", list)) for entry in described[:kept])
    # Only an axis that is alone can differ from slice to slice.
    shape_of_axis = shape if len(described) == kept + 1 else ()
    axes = [
        _read_axis(entry, extra, shape_of_axis)
        for entry, extra in zip(described[kept:], extras[kept:], strict=True)
    ]
    return shape, _named(axes)


def _read_axis(described: Any, extra: Mapping[str, Any], shape: tuple[int, ...]) -> Axis:
    if "edges" in extra:
        described = {**described, "edges": strict.unspelled(field(extra, "edges", list))}
    return stored.read(described, extra, shape)


def _named(axes: list[Axis]) -> tuple[Axis, ...]:
    """Names the axes that another library has left without a name, unless there is only one."""
    names = [axis.coordinate.name or f"axis_{index}" for index, axis in enumerate(axes)]
    if len(set(names)) < len(names):
        raise ValueError(f"its axes must have distinct names, not {_arguments.shown(names)}")
    require_within_limit([axis.size for axis in axes])
    if len(axes) == 1:
        return (axes[0],)
    return tuple(
        axis.but(coordinate=axis.coordinate._replace(name=name))
        for axis, name in zip(axes, names, strict=True)
    )


def _read_provenance(ours: Mapping[str, Any], shape: tuple[int, ...], binned: Binned) -> Provenance:
    is_filled = binned.storage[COUNT].any() or binned.variances(flow=True).any()
    integers: Any = None if is_filled else NO_VALUES
    if "integers" in ours:
        integers = tuple(field(ours, "integers", list))
        are_bounds = [*map(type, integers)] == [int, int] and integers[0] < integers[1]
        if not are_bounds or integers[0] < -(2**63) or integers[1] >= 2**64:
            raise ValueError(f"integers must be two bounds, not {_arguments.shown(integers)}")
    kept = None
    if "kept" in ours:
        if len(listed := field(ours, "kept", list)) != len(shape):
            raise ValueError(f"kept must have an entry for each dimension of the shape {shape}")
        kept = tuple(map(_read_dimension, listed, shape))
    of = field(ours, "of", Mapping, {})
    of_type = None
    if of.get("type") is not None:
        of_type = stored.read_type(field(of, "type", Mapping))._replace(name="float64")
    has_extremes = field(ours, "has_extremes", bool, len(binned.axes) == 1)
    of_name = field(of, "name", str) if of else None
    weight_unit = stored.unit_in(ours, "weight_unit")
    return Provenance(kept, weight_unit, integers, has_extremes, of_name, of_type)


def _read_dimension(stated: Any, size: int) -> Dimension:
    """Reads the name, the labels and the zone of a kept dimension of this size."""
    if isinstance(stated, Mapping):
        name, labels = stated.get("name"), stated.get("labels")
        are_labels = isinstance(labels, list) and set(map(type, labels)) <= {str, int, float}
        labels_fit = labels is None or (are_labels and len(labels) == size)
        if isinstance(name, str | None) and labels_fit:
            zone = None if stated.get("zone") is None else field(stated, "zone", str)
            return Dimension(name, None if labels is None else tuple(labels), zone)
    raise ValueError(f"kept must hold a name and {size} labels, not {_arguments.shown(stated)}")


def _is_json(entry: object) -> bool:
    return isinstance(entry, str) and entry.startswith(("[", "{"))


def _reduced_axes(ours: Mapping[str, Any]) -> tuple[Any, ...]:
    if not set(map(type, axis := field(ours, "axis", list))) <= {int, str}:
        raise ValueError(f"axis must hold numbers or names, not {_arguments.shown(axis)}")
    return tuple(axis)
