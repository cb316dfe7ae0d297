"""Writes a histogram as a document in UHI's schema, and reads it. See docs/accumulating.md."""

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

    `for_json` gives strict JSON data, with lists in place of arrays.
    """
    each = [_written_axis(axis, for_json) for axis in binned.axes]
    storage, of_cells = cells.written(binned, for_json)
    ours = {**of_cells, **_written_provenance(binned), "checksum": _checksum(binned)}

    (axis, extra), number = each[0], max(one.first_format for one in binned.axes)
    if "metadata" in axis or len(each) > 1 or (extra.keys() | ours.keys()) & _SINCE_FORMAT_3:
        number = 3
    elif axis["type"] != "regular" or "absolute" in extra or binned.reduced is not None:
        number = max(number, 2)
    if number < 3:
        ours = extra | ours
    for axis, extra in each if number == 3 else ():
        axis["writer_info"] = _writer_info(extra)
    kept = [
        {"type": "category_int", "categories": [*range(n)], "flow": False} for n in binned.shape
    ]
    return {
        "uhi_schema": 1,
        "writer_info": _writer_info({"version": VERSION, "format": number, **ours}),
        "axes": [*kept, *(axis for axis, _ in each)],
        "storage": storage,
    }


def _written_axis(axis: Axis, for_json: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    described, extra = stored.written(axis)
    described |= (
        {"flow": False}
        if axis.has_labels
        else {"underflow": True, "overflow": True, "circular": False}
    )
    if for_json and "edges" in described and not strict.are_allowed(edges := described["edges"]):
        described["edges"], extra["edges"] = strict.allowed_edges(edges), strict.spelled(edges)
    return described, extra


def _written_provenance(binned: Binned) -> dict[str, Any]:
    own, ours = binned.provenance, dict[str, Any]()
    if binned.reduced is not None:
        ours.update(axis=list(binned.reduced), filled=not binned.is_blank)
    if own.kept is not None:
        ours["kept"] = [one._asdict() for one in own.kept]
    if own.weight_unit is not None:
        ours["weight_unit"] = quantities.stored(own.weight_unit)._asdict()
    if own.integers not in (None, NO_VALUES):
        ours["integers"] = list(own.integers or ())
    if not own.has_extremes:
        ours["has_extremes"] = False
    if own.of is not None:
        ours["of"] = {"name": own.of, "type": own.of_type and stored.written_type(own.of_type)}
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
        one = cells.as_numbers(one)
        if one.dtype.kind == "f":  # JSON may keep neither the sign of a zero nor that of a NaN.
            one = np.where(np.isnan(one), np.nan, one + 0.0)
        total = zlib.crc32(one.astype(one.dtype.newbyteorder("<")).tobytes(), total)
    return f"{total:08x}"


def from_document(document: object) -> Binned:
    """Reads our document or another library's, or raises a ValueError."""
    if (schema := field(document, "uhi_schema", int)) != 1:
        raise ValueError(f"uhi_schema is {schema}, but only 1 is known")
    ours = _ours_in(document)
    if ours and (number := field(ours, "format", int)) not in FORMATS:
        raise ValueError(f"its format is {number}, which needs a newer truebin than {VERSION}")
    if not (described := list(field(document, "axes", (list, tuple)))):
        raise ValueError("it must have one axis or more")
    extras = [_ours_in(one) if ours.get("format") == 3 else {} for one in described]
    if ours and ours["format"] < 3:
        extras[-1] = ours
    kept = [not one for one in extras].index(False) if ours and any(extras) else 0
    if ours and (not all(extras[kept:]) or (kept and not ("axis" in ours and ours.get("filled")))):
        raise ValueError("it has axes that truebin did not write")
    shape = tuple(len(field(one, "categories", list)) for one in described[:kept])
    axes = _named(
        [
            _read_axis(*pair, shape if len(described) == kept + 1 else ())
            for pair in zip(described[kept:], extras[kept:], strict=True)
        ]
    )

    binned = Binned(
        axes, cells.read(field(document, "storage", Mapping), described[kept:], axes, ours, shape)
    )
    binned.provenance = _read_provenance(ours, shape, binned)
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
        [
            x.but(coordinate=x.coordinate._replace(name=name))
            for x, name in zip(axes, names, strict=True)
        ]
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
    of, of_type = field(ours, "of", Mapping, {}), None
    if of.get("type") is not None:
        of_type = stored.read_type(field(of, "type", Mapping))._replace(name="float64")
    has_extremes, name = (
        field(ours, "has_extremes", bool, len(binned.axes) == 1),
        field(of, "name", str) if of else None,
    )
    return Provenance(
        kept, stored.unit_in(ours, "weight_unit"), integers, has_extremes, name, of_type
    )


def _read_dimension(stated: Any, size: int) -> Dimension:
    if isinstance(stated, Mapping):
        name, labels = stated.get("name"), stated.get("labels")
        are_labels = isinstance(labels, list) and set(map(type, labels)) <= {str, int, float}
        if isinstance(name, str | None) and (
            labels is None or (are_labels and len(labels) == size)
        ):
            zone = None if stated.get("zone") is None else field(stated, "zone", str)
            return Dimension(name, None if labels is None else tuple(labels), zone)
    raise ValueError(f"kept must hold a name and {size} labels, not {_arguments.shown(stated)}")


def _is_json(entry: object) -> bool:
    return isinstance(entry, str) and entry.startswith(("[", "{"))


def _reduced_axes(ours: Mapping[str, Any]) -> tuple[Any, ...]:
    if not set(map(type, axis := field(ours, "axis", list))) <= {int, str}:
        raise ValueError(f"axis must hold numbers or names, not {_arguments.shown(axis)}")
    return tuple(axis)
