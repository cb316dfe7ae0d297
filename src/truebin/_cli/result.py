"""Holds one finished histogram, with all that the outputs say about it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from truebin._accumulator.state import State
from truebin._arrays.number_type import Array
from truebin._cli.plan import Plan
from truebin._statistics import ABOVE, BELOW, BINS, MISSING


class Census(NamedTuple):
    zeros: int
    missing: int
    infinities: int


@dataclass
class Result:
    """With weights, each count is the sum of their weights."""

    plan: Plan
    group: Any  # A value of --by, or a file of --compare.
    size: int
    state: State
    open_ends: tuple[bool, bool]  # Whether --clamp has added to the first bin, and to the last.
    statistic: list[float | None] | None
    extremes: tuple[Any, Any] | None  # Of its own finite values, if they were measured.
    quantiles: dict[str, Any]  # Like the extremes they are numbers, or ticks.
    census: Census | None
    fine: Array | None  # The counts in narrow bins, by which files are compared.

    @property
    def name(self) -> str:
        return self.plan.name

    @property
    def has_labels(self) -> bool:
        return self.state.kind.has_labels

    @cached_property
    def edges(self) -> Array:
        """Holds the labels instead, where the bins have them."""
        return self.state.kind.bins(self.plan.shown_type).edges().values

    @property
    def counts(self) -> Array:
        return self.state.sums[BINS]

    @property
    def heights(self) -> Array:
        """Holds what a picture draws, with NaN for a statistic of nothing."""
        return np.array(self.counts if self.statistic is None else self.statistic, np.float64)

    @property
    def outside(self) -> dict[str, float]:
        """Holds what no bin shows."""
        cells = {"below": BELOW, "above": ABOVE, "missing": MISSING}
        return {name: self.state.sums[cell].item() for name, cell in cells.items()}
