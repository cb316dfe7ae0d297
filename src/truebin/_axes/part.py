"""Makes the axis that `sel` or `rebin` leaves of another, which keeps that one's exact rule."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from truebin._arguments import shown
from truebin._arrays.number_type import FLOAT64, NumberType
from truebin._axes import stored
from truebin._axes.axis import Axis
from truebin._axes.document import field
from truebin._axes.thresholds import Thresholds, lowest_past_edges, with_lowest


@dataclass(eq=False, repr=False)
class PartAxis(Axis):
    """Each bin of this axis is `factor` neighbouring bins of the whole one, from `start` on."""

    stored_as = "part"
    first_format = 3

    whole: Axis
    start: int
    factor: int

    @staticmethod
    def of(whole: Axis, start: int, stop: int, factor: int = 1) -> Axis:
        """Takes the bins from one edge of a compact axis to another, as a fixed axis."""
        if whole.has_labels:
            raise TypeError(f"the bins of {whole.spelled()} have no edges to cut or join them by")
        if whole.zone_is_open:
            raise ValueError("the edges depend on the zone of the times, so fill some in first")
        coordinate, size, has_own_zone = (
            whole.coordinate,
            (stop - start) // factor,
            whole.has_own_zone,
        )
        if isinstance(whole, PartAxis):
            start, factor = whole.start + start * whole.factor, factor * whole.factor
            whole = whole.whole
        part = PartAxis(coordinate, size, whole.frozen(), start, factor)
        part.has_own_zone = has_own_zone
        return part

    @property
    def is_even(self) -> bool:  # type: ignore[override]
        return self.whole.is_even

    @property
    def is_logarithmic(self) -> bool:
        return self.whole.is_logarithmic

    @property
    def zero_bin(self) -> int | None:
        zeros = self.whole.zero_bin
        is_kept = zeros is not None and self.factor == 1 and 0 <= zeros - self.start < self.size
        return zeros - self.start if zeros is not None and is_kept else None

    def _thresholds(self, data: NumberType) -> Thresholds:
        own = slice(self.start, self.start + self.size * self.factor + 1, self.factor)
        whole = self.whole.thresholds(data)
        return with_lowest(lowest_past_edges(whole, data)[own], data, whole.edges().values[own])

    def spelled(self) -> str:
        stop, joined = (
            self.start + self.size * self.factor,
            f", joined by {self.factor}" * (self.factor > 1),
        )
        return f"{self.whole.spelled()}, from edge {self.start} to {stop}{joined}"

    def refined(self, factor: int) -> Self | None:
        if (whole := self.whole.refined(factor)) is None:
            return None
        return self.but(whole=whole)

    def with_type(self, **changes: Any) -> Self:
        return super().with_type(**changes).but(whole=self.whole.with_type(**changes))

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        edges = (
            self.edges().values
            if self.coordinate.type.time is not None
            else self.thresholds(FLOAT64).edges().values
        )
        own = {"start": self.start, "factor": self.factor, "whole": stored.written(self.whole)}
        listed = (edges.view("i8") if edges.dtype.kind in "mM" else edges).tolist()
        return {"type": "variable", "edges": listed}, {self.stored_as: own}

    @classmethod
    def from_stored(cls, plain: Any, extra: Mapping[str, Any], shape: tuple[int, ...]) -> Axis:
        own = field(extra, cls.stored_as, Mapping)
        start, factor, pair = (
            field(own, "start", int),
            field(own, "factor", int),
            field(own, "whole", list),
        )
        if len(pair) == 2 and isinstance(pair[1], Mapping) and start >= 0 and factor > 0:
            whole, stop = stored.read(pair[0], pair[1], ()), start + plain.size * factor
            if stop <= whole.size:
                return cls.of(whole, start, stop, factor).but(coordinate=plain.coordinate)
        raise ValueError(f"its edges do not follow from the axis that it is part of, {shown(own)}")
