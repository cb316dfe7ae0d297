"""Holds one finished histogram, with all that the outputs say about it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array
from truebin._axes.axis import Axis
from truebin._binned import ABOVE, BELOW, Binned
from truebin._cli.summary import Summary


class Census(NamedTuple):
    zeros: int
    missing: int
    infinities: int


@dataclass
class Result:
    """With weights, each count is the sum of their weights."""

    summary: Summary
    group: Any  # A value of --by, or a file of --compare.
    size: int
    binned: Binned
    open_ends: tuple[bool, bool]  # Whether --clamp has added to the first bin, and to the last.
    statistic: list[float | None] | None
    extremes: tuple[Any, Any] | None  # Of its own finite values, if they were measured.
    quantiles: dict[str, Any]  # Like the extremes they are numbers, or ticks.
    census: Census | None
    fine: Array | None  # The counts in narrow bins, by which files are compared.

    @property
    def name(self) -> str:
        return self.summary.name

    @property
    def axis(self) -> Axis:
        return self.binned.axes[0]

    @property
    def has_labels(self) -> bool:
        return self.axis.has_labels

    @cached_property
    def edges(self) -> Array:
        """The edges, or the labels where the bins have those."""
        return self.axis.thresholds(self.summary.shown_type).edges().values

    @property
    def counts(self) -> Array:
        return self.binned.counts()

    @property
    def heights(self) -> Array:
        """The heights that a picture draws, with NaN for a statistic of nothing."""
        return np.array(self.counts if self.statistic is None else self.statistic, np.float64)

    @property
    def outside(self) -> dict[str, float]:
        """The counts that no bin shows."""
        below, above = self.binned.counts(flow=True)[[BELOW, ABOVE]].tolist()
        return {"below": below, "above": above, "missing": self.binned.missing().item()}
