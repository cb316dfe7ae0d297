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
    """Resolved bins are those of an axis, whatever the data is.

    xarray and gradients need the number of bins before the counts, and so ask in two steps.
    """

    kind = "resolved"

    def __init__(self, axis: Axis) -> None:
        self.axis, self.has_labels = axis, axis.has_labels  # type: ignore[misc]

    def constant_size(self) -> int:
        return self.axis.size

    def passes(self, request: Request) -> int:
        return 0

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> Axis:
        own = self.axis.coordinate.type
        # The axis of durations may be in a finer unit than they are.
        return self.axis.but(coordinate=request.coordinate(data if own.time is None else own))

    def arguments(self) -> dict[str, Any]:
        return {"axis": stored.written(self.axis)}

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Bins:
        described, extra = arguments["axis"]
        axis = stored.read(described, extra, ())
        return cls(axis.but(is_listed=False) if axis.has_labels else axis)
