"""Holds one finished histogram, with all that the outputs say about it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from truebin._accumulator import readings
from truebin._arrays.number_type import Array, NumberType
from truebin._axes.axis import Axis
from truebin._binned import ABOVE, BELOW, Binned
from truebin._cli.options import Statistic
from truebin._cli.series import SharedType

MOST_IN_FULL, MOST_PANELS = 16, 64  # More histograms get a line each; more are not plotted.


def as_numbers(found: Array) -> list[Any]:
    """Converts what the library has found to Python's numbers or ticks, with NaN for none."""
    if found.dtype.kind in "mM":
        found = np.ma.masked_array(found.view(np.int64), np.isnat(found))
    return [np.nan if one is None else one for one in found.ravel().tolist()]


class Census(NamedTuple):
    zeros: int
    missing: int
    infinities: int


class Apart(NamedTuple):
    """This says how far the files of a series lie apart, or else why that is not known."""

    share: float | None
    reason: str = ""


class StatisticValues(NamedTuple):
    """These are the values of one statistic in each bin."""

    asked: Statistic
    type: SharedType
    values: list[Any]  # Numbers or ticks. None stands for a bin without a value of the column.
    counts: Array  # The number of values that each rests on.

    @classmethod
    def of(
        cls, asked: Statistic, column: SharedType, found: Array, counts: Array
    ) -> StatisticValues:
        """A statistic of times may be a time, a duration or a number."""
        time = found.dtype if found.dtype.kind in "mM" else None
        own = NumberType("float64") if time is None else NumberType("time64", time)
        is_date = found.dtype.kind == "M"
        shared = column._replace(types=(own,), time=time, zone=column.zone if is_date else None)
        pairs = zip(as_numbers(found), counts.tolist(), strict=True)
        return cls(asked, shared, [value if count else None for value, count in pairs], counts)


class Bins(NamedTuple):
    """These are the bins of one histogram, and their contents."""

    binned: Binned
    open_ends: tuple[bool, bool] = False, False  # Whether --clamp has added to each outer bin.
    statistics: Sequence[StatisticValues] = ()

    @classmethod
    def of(cls, binned: Binned, clamps: bool, statistics: Sequence[StatisticValues]) -> Bins:
        if not clamps:
            return cls(binned, statistics=statistics)
        below, above = binned.counts(flow=True)[[BELOW, ABOVE]].tolist()
        return cls(binned.clamped(), (bool(below), bool(above)), statistics)


@dataclass
class Result:
    """With weights, each count is the sum of their weights. Times and durations are ticks."""

    type: SharedType
    noun: str  # What the files call the series.
    group: Any  # A value of --by, a list of several, or a file of --compare.
    bins: Bins
    size: float = 0
    extremes: tuple[Any, Any] | None = None  # Of its own finite values, if they were measured.
    bulk: tuple[Any, Any] | None = None  # The extremes that the bins hold, if others are far.
    quantiles: dict[str, Any] = field(default_factory=dict)  # NaN where there is no value.
    are_estimates: bool = False  # Whether the quantiles come from bins, and not from the values.
    census: Census | None = None
    apart: Apart | None = None

    @property
    def name(self) -> str:
        return self.type.name

    @property
    def axis(self) -> Axis:
        return self.bins.binned.axes[0]

    @property
    def has_labels(self) -> bool:
        return self.axis.has_labels

    @cached_property
    def edges(self) -> Array:
        """The edges, or the labels where the bins have those."""
        if self.has_labels or self.type.time is not None:
            return readings.edges_of_axis(self.axis)
        return self.axis.thresholds(self.type.shown).edges().values

    @property
    def counts(self) -> Array:
        return self.bins.binned.counts()

    @property
    def outside(self) -> dict[str, float]:
        """The counts that no bin shows."""
        binned = self.bins.binned
        below, above = binned.counts(flow=True)[[BELOW, ABOVE]].tolist()
        return {"below": below, "above": above, "missing": binned.missing().item()}

    @property
    def statistic(self) -> StatisticValues | None:
        """The statistic that a picture draws in place of the counts."""
        return next(iter(self.bins.statistics), None)

    @property
    def shares(self) -> Array:
        """Each bin's share of all that is not missing."""
        total = self.bins.binned.counts(flow=True).sum(dtype=np.float64)
        return self.counts / (abs(total) or 1)

    @property
    def heights(self) -> Array:
        """The heights that a picture draws, with NaN for a statistic that is no finite number."""
        if self.statistic is not None:
            heights = np.array(self.statistic.values, np.float64)
            return np.where(np.isfinite(heights), heights, np.nan)
        return self.counts.astype(np.float64) if self.apart is None else self.shares

    @property
    def shares_scale(self) -> bool:
        """Whether all groups are drawn to one scale. Mere counts are there to show a shape."""
        return self.statistic is not None or self.apart is not None

    def for_each_statistic(self) -> list[Result]:
        """Returns a result that draws each of its statistics, or else just itself."""
        each = (self.bins._replace(statistics=(one,)) for one in self.bins.statistics)
        return [replace(self, bins=bins) for bins in each] or [self]


class Report(NamedTuple):
    """A report holds all that the command puts out, apart from notes."""

    results: dict[str, list[Result]]  # By what their bins are for.
    passed_over: list[str]  # The names of series that hold no numbers.
    to_save: Binned | None
