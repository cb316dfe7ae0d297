"""Makes the axis that results when `sel` or `rebin` cuts or joins the bins of another axis.

Its thresholds are a selection of the other axis's, so that no value changes sides at any edge.
"""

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
    """Each bin of this axis joins `factor` neighbouring bins of `whole`, from bin `start` on."""

    stored_as = "part"
    first_format = 3

    whole: Axis
    start: int
    factor: int

    @staticmethod
    def of(whole: Axis, start: int, stop: int, factor: int = 1) -> Axis:
        """Returns a fixed axis from edge `start` to edge `stop` of an axis without spare bins."""
        if whole.has_labels:
            raise TypeError(f"the bins of {whole.spelled()} have no edges to cut or join them by")
        if whole.zone_is_open:
            raise ValueError("the edges depend on the zone of the times, so fill some in first")
        coordinate = whole.coordinate
        has_own_zone = whole.has_own_zone
        size = (stop - start) // factor
        if isinstance(whole, PartAxis):  # A part of a part refers straight to the original axis.
            start = whole.start + start * whole.factor
            factor *= whole.factor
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
        in_whole = self.whole.zero_bin
        if in_whole is None or self.factor != 1:
            return None
        index = in_whole - self.start
        return index if 0 <= index < self.size else None

    def _thresholds(self, data: NumberType) -> Thresholds:
        kept = slice(self.start, self.start + self.size * self.factor + 1, self.factor)
        whole = self.whole.thresholds(data)
        return with_lowest(lowest_past_edges(whole, data)[kept], data, whole.edges().values[kept])

    def spelled(self) -> str:
        stop = self.start + self.size * self.factor
        joined = f", joined by {self.factor}" if self.factor > 1 else ""
        return f"{self.whole.spelled()}, from edge {self.start} to {stop}{joined}"

    def refined(self, factor: int) -> Self | None:
        if (whole := self.whole.refined(factor)) is None:
            return None
        return self.but(whole=whole)

    def with_type(self, **changes: Any) -> Self:
        return super().with_type(**changes).but(whole=self.whole.with_type(**changes))

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        is_time = self.coordinate.type.time is not None
        edges = self.edges().values if is_time else self.thresholds(FLOAT64).edges().values
        listed = (edges.view("i8") if edges.dtype.kind in "mM" else edges).tolist()
        entry = {"start": self.start, "factor": self.factor, "whole": stored.written(self.whole)}
        return {"type": "variable", "edges": listed}, {self.stored_as: entry}

    @classmethod
    def from_stored(cls, plain: Any, extra: Mapping[str, Any], shape: tuple[int, ...]) -> Axis:
        entry = field(extra, cls.stored_as, Mapping)
        start = field(entry, "start", int)
        factor = field(entry, "factor", int)
        pair = field(entry, "whole", list)  # The two results of `stored.written`.
        if len(pair) == 2 and isinstance(pair[1], Mapping) and start >= 0 and factor > 0:
            whole = stored.read(pair[0], pair[1], ())
            stop = start + plain.size * factor
            if stop <= whole.size:
                return cls.of(whole, start, stop, factor).but(coordinate=plain.coordinate)
        raise ValueError(
            f"its edges do not follow from the axis that it is part of, {shown(entry)}"
        )
