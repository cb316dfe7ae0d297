"""Writes an axis as UHI's, with what else is needed to rebuild it, and reads one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from truebin import _arguments
from truebin._arrays import quantities
from truebin._arrays.number_type import FLOAT64, NumberType
from truebin._axes import import_every_kind
from truebin._axes.axis import STORED_AXES, Axis, Coordinate
from truebin._axes.bins import Request
from truebin._axes.bounds import plain
from truebin._axes.categories import CategoryAxis
from truebin._axes.document import NUMBER, field, numbers
from truebin._axes.even import Even, EvenAxis
from truebin._axes.lattice import LatticeAxis
from truebin._axes.listed import Listed, listed_axis


def written(axis: Axis) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns UHI's axis, and the entries for truebin's part of `writer_info`."""
    _, right, absolute, _ = axis.coordinate
    extra: dict[str, Any] = {"closed": "right" if right else "left"}
    extra["growing"] = axis.growth is not None
    if absolute:
        extra["absolute"] = True
    if (unit := axis.coordinate.type.unit) is not None:
        extra["unit"] = quantities.stored(unit)._asdict()
    described, own = axis.stored()
    return described, extra | own


def read(described: Mapping[str, Any], extra: Mapping[str, Any], shape: tuple[int, ...]) -> Axis:
    """Undoes `written`. For another library's axis, `extra` is empty."""
    closed = field(extra, "closed", str) if extra else "left"
    right = _arguments.one_of("closed", closed, "left", "right") == "right"
    absolute = field(extra, "absolute", bool, False)
    grows = bool(extra) and field(extra, "growing", bool)
    if described["type"] == "category_int":
        labels = tuple(field(described, "categories", list))
        return CategoryAxis(Coordinate(FLOAT64, right), len(labels), labels)
    if described["type"] == "regular":
        size = _arguments.bin_count("bins", field(described, "bins", int))
        stated = field(described, "lower", NUMBER), field(described, "upper", NUMBER)
        request = Request(Even(size), stated, False, right, "range", absolute)
    else:
        numbers(described, "edges", "float64")
        request = Request(Listed(None), (described["edges"],), False, right, "edges", absolute)
    axis = request.bins.empty_axis(request, FLOAT64._replace(unit=unit_in(extra, "unit")))

    import_every_kind()
    for key, kind in STORED_AXES.items():
        if key in extra:
            return kind.from_stored(axis, extra, shape)
    if not grows:
        return axis
    if not isinstance(axis, EvenAxis):
        raise ValueError("it is said to grow, but names no ladder")
    return LatticeAxis.from_stored(axis, extra, shape)


def unit_in(holder: Mapping[str, Any], key: str) -> quantities.StoredUnit | None:
    if key not in holder:
        return None
    stated = field(holder, key, Mapping)
    return quantities.StoredUnit(field(stated, "library", str), field(stated, "text", str))


def storable(axis: Axis) -> Axis:
    """Returns an axis with the same bins that a file can hold. Times become their ticks."""
    coordinate, edges = axis.coordinate._replace(type=FLOAT64), axis.edges().values
    is_time = axis.coordinate.type.time is not None
    if isinstance(axis, EvenAxis):
        lo, hi = plain(axis.lo), plain(axis.hi)
        if lo == hi:  # The data was constant, and its range has been widened.
            ticks = EvenAxis(coordinate._replace(type=NumberType("int64")), 1, lo, hi)
            lo, hi = (ticks.edges().values if is_time else edges)[[0, -1]].tolist()
        return EvenAxis(coordinate, axis.size, lo, hi)
    if hasattr(axis, "stored_as") and getattr(axis, "base", 10) == 10:
        return axis.but(coordinate=coordinate)
    return listed_axis(coordinate, edges.view(np.int64) if is_time else edges)
