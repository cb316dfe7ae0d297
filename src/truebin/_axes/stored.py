"""Converts axes to and from the JSON data that files and graphs hold.

An axis is stored in two parts. The first follows the schema of UHI, the Unified Histogram
Interface, which other libraries read too. The second, called `extra`, holds what else truebin needs
to rebuild the axis exactly.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from truebin import _arguments
from truebin._arrays import quantities, times
from truebin._arrays.number_type import FLOAT64, NumberType
from truebin._axes import import_every_kind
from truebin._axes.axis import STORED_AXES, Axis, Coordinate
from truebin._axes.bins import Request
from truebin._axes.bounds import plain
from truebin._axes.categories import CategoryAxis
from truebin._axes.document import NUMBER, field, numbers
from truebin._axes.even import Even, EvenAxis
from truebin._axes.ladder import LadderAxis
from truebin._axes.lattice import LatticeAxis
from truebin._axes.listed import Listed, listed_axis


def written(axis: Axis) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the axis in UHI's schema, and the extra entries for truebin's `writer_info`."""
    data, right, absolute, name = axis.coordinate
    extra: dict[str, Any] = {"closed": "right" if right else "left"}
    extra["growing"] = axis.growth is not None
    if absolute:
        extra["absolute"] = True
    extra |= written_type(data)
    if axis.zone_is_open:
        extra["zone_is_open"] = True
    described, extra_of_kind = axis.stored()
    if name is not None:
        described["metadata"] = {"name": name}
    return described, extra | extra_of_kind


def written_type(data: NumberType) -> dict[str, Any]:
    """Returns the entries that say what numbers stand for: their unit, time type and zone."""
    extra: dict[str, Any] = {}
    if data.unit is not None:
        extra["unit"] = quantities.stored(data.unit)._asdict()
    if data.time is not None:
        extra["time"] = data.time.name
    if data.zone is not None:
        extra["zone"] = times.name_of_zone(data.zone)
    return extra


def read_type(extra: Mapping[str, Any]) -> NumberType:
    """Undoes `written_type`."""
    if "time" not in extra:
        return FLOAT64._replace(unit=unit_in(extra, "unit"))
    name, zone = field(extra, "time", str), field(extra, "zone", str, "")
    if not re.fullmatch(r"(datetime|timedelta)64\[\d{0,9}([YMWDhms]|[munpfa]s)]", name):
        raise ValueError(f"time is {_arguments.shown(name)}, which is no unit of time")
    try:
        return NumberType("time64", np.dtype(name), times.zone_named(zone))
    except (KeyError, ValueError, OSError):
        raise ValueError(f"zone is {_arguments.shown(zone)}, which is no known time zone") from None


def read(described: Mapping[str, Any], extra: Mapping[str, Any], shape: tuple[int, ...]) -> Axis:
    """Undoes `written`. For another library's axis, `extra` is empty."""
    closed = field(extra, "closed", str) if extra else "left"
    right = _arguments.one_of("closed", closed, "left", "right") == "right"
    name = field(field(described, "metadata", Mapping, {}), "name", str, "") or None
    coordinate = Coordinate(read_type(extra), right, field(extra, "absolute", bool, False), name)
    axis = _plain_axis(described, extra).but(coordinate=coordinate)

    import_every_kind()
    kind = next((kind for key, kind in STORED_AXES.items() if key in extra), None)
    if kind is None and extra and field(extra, "growing", bool):
        if not isinstance(axis, EvenAxis):
            raise ValueError("it is said to grow, but names no ladder")
        kind = LatticeAxis
    axis = axis if kind is None else kind.from_stored(axis, extra, shape)
    return axis.but(zone_is_open=True) if field(extra, "zone_is_open", bool, False) else axis


def _plain_axis(described: Mapping[str, Any], extra: Mapping[str, Any]) -> Axis:
    """Makes the even, listed or labelled axis that UHI's part describes."""
    kind = field(described, "type", str)
    if described.get("circular"):
        raise ValueError("it has a circular axis")
    if kind == "regular":
        size = _arguments.bin_count("bins", field(described, "bins", int))
        stated = field(described, "lower", NUMBER), field(described, "upper", NUMBER)
        request = Request(Even(size), stated)
    elif kind == "variable":
        numbers(described, "edges", "float64")  # Only as a check: it would round large integers.
        request = Request(Listed(None), (described["edges"],), argument="edges")
    elif kind == "boolean":
        return _labelled_axis([False, True], extra)
    elif kind in ("category_int", "category_str"):
        return _labelled_axis(list(field(described, "categories", (list, tuple))), extra)
    else:
        raise ValueError(f"it has an axis of type {_arguments.shown(kind)}")
    return request.bins.empty_axis(request, FLOAT64)


def _labelled_axis(categories: list[Any], extra: Mapping[str, Any]) -> CategoryAxis:
    """Makes an axis of UHI's categories, or of the true labels if `extra` holds those."""
    labels = field(extra, "labels", list, categories)
    are_plain = set(map(type, labels)) <= {str, int, bool, type(None)}
    if not are_plain or len(set(labels)) < len(labels):
        raise ValueError(
            f"its labels must be distinct text or integers: {_arguments.shown(labels)}"
        )
    return CategoryAxis(Coordinate(FLOAT64), len(labels), tuple(labels), is_listed=True)


def unit_in(holder: Mapping[str, Any], key: str) -> quantities.StoredUnit | None:
    """Reads the physical unit that a JSON object holds under `key`, or None if it has none."""
    if key not in holder:
        return None
    stated = field(holder, key, Mapping)
    return quantities.StoredUnit(field(stated, "library", str), field(stated, "text", str))


def storable(axis: Axis) -> Axis:
    """Returns an axis with the same bins that a file can hold. Times become their ticks."""
    coordinate = axis.coordinate._replace(type=FLOAT64)
    edges = axis.edges().values
    is_time = axis.coordinate.type.time is not None
    if isinstance(axis, EvenAxis):
        lo, hi = plain(axis.lo), plain(axis.hi)
        if lo == hi:  # The data was constant, and its range has been widened.
            ticks = EvenAxis(coordinate._replace(type=NumberType("int64")), 1, lo, hi)
            lo, hi = (ticks.edges().values if is_time else edges)[[0, -1]].tolist()
        return EvenAxis(coordinate, axis.size, lo, hi)
    # A ladder is kept, except for logarithmic ones of times or with a base other than 10.
    if (
        isinstance(axis, LadderAxis)
        and getattr(axis, "base", 10) == 10
        and not (is_time and axis.is_logarithmic)
    ):
        return axis.but(coordinate=coordinate)
    return listed_axis(coordinate, edges.view(np.int64) if is_time else edges)
