"""Lets a call ask for an axis that has been resolved already."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from truebin._arrays.number_type import NumberType
from truebin._axes import stored
from truebin._axes.axis import Axis
from truebin._axes.bins import Bins, Request
from truebin._axes.probe import Probe


class Resolved(Bins):
    """Resolved bins always resolve to one given axis, whatever the data is.

    xarray and gradients need the number of bins before the counts. So they resolve the axis in a
    first call, and count with these bins in a second.
    """

    kind = "resolved"

    def __init__(self, axis: Axis) -> None:
        self.axis = axis
        self.has_labels = axis.has_labels  # type: ignore[misc]

    def constant_size(self) -> int:
        return self.axis.size

    def passes(self, request: Request) -> int:
        return 0

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> Axis:
        held = self.axis.coordinate.type
        # An axis of times keeps its type, since its unit may be finer than that of the values.
        return self.axis.but(coordinate=request.coordinate(data if held.time is None else held))

    def arguments(self) -> dict[str, Any]:
        return {"axis": stored.written(self.axis)}

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Bins:
        described, extra = arguments["axis"]
        axis = stored.read(described, extra, ())
        return cls(axis.but(is_listed=False) if axis.has_labels else axis)
