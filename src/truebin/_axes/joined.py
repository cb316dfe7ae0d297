"""Makes the axis that `rebin` leaves of a ladder, which keeps that ladder's half-open rule."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from truebin._arguments import shown
from truebin._arrays.number_type import FLOAT64, NumberType
from truebin._axes.axis import STORED_AXES, Axis
from truebin._axes.document import field
from truebin._axes.ladder import LadderAxis, half_open_thresholds
from truebin._axes.scale import Marks
from truebin._axes.thresholds import Thresholds


@dataclass(eq=False, repr=False)
class JoinedAxis(Axis):
    """Each bin of a joined axis is `factor` neighbouring bins of a fixed ladder."""

    stored_as = "joined"
    first_format = 3

    fine: LadderAxis
    factor: int

    @staticmethod
    def of(fine: LadderAxis, factor: int) -> Axis:
        return (
            fine if factor == 1 else JoinedAxis(fine.coordinate, fine.size // factor, fine, factor)
        )

    @property
    def is_even(self) -> bool:  # type: ignore[override]
        return self.fine.is_even

    @property
    def is_logarithmic(self) -> bool:
        return self.fine.is_logarithmic

    def _thresholds(self, data: NumberType) -> Thresholds:
        marks = Marks(*(one[:: self.factor].copy() for one in self.fine.marks(data.name)))
        return half_open_thresholds(marks, data, self.coordinate.right)

    def spelled(self) -> str:
        return f"{self.fine.spelled()}, rebinned by {self.factor}"

    def rebinned(self, factor: int) -> Axis:
        return self.of(self.fine, self.factor * factor).but(coordinate=self.coordinate)

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        edges = self.thresholds(FLOAT64).edges().values.tolist()
        own = {"factor": self.factor, **self.fine.stored()[1]}
        return {"type": "variable", "edges": edges}, {self.stored_as: own}

    @classmethod
    def from_stored(cls, plain: Any, extra: Mapping[str, Any], shape: tuple[int, ...]) -> Axis:
        own = field(extra, cls.stored_as, Mapping)
        factor = field(own, "factor", int)
        for key, kind in STORED_AXES.items():
            if key in own and issubclass(kind, LadderAxis):
                fine = kind.on_stored_ladder(plain.coordinate, own)
                if fine is not None and fine.size == plain.size * factor:
                    axis = cls.of(fine.fixed(), factor)
                    if (axis.edges().values == plain.edges().values).all():
                        return axis
        raise ValueError(f"its edges do not follow from its ladder, {shown(own)}")
