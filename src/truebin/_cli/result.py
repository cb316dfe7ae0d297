"""Defines the finished histograms, which the counting produces and the outputs show."""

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

MOST_IN_FULL = 16  # With more histograms than this, the terminal shows one line for each.
MOST_PANELS = 64  # The most panels in a plot.


def as_numbers(values: Array) -> list[Any]:
    """Converts an array to a flat list of Python numbers.

    Times and durations become their integer ticks. NaT and masked entries become NaN.
    """
    if values.dtype.kind in "mM":
        values = np.ma.masked_array(values.view(np.int64), np.isnat(values))
    return [np.nan if value is None else value for value in values.ravel().tolist()]


class Census(NamedTuple):
    """How many of a histogram's values are zero, missing or infinite, ignoring weights."""

    zeros: int
    missing: int
    infinities: int


class Apart(NamedTuple):
    """The distance between the files that --compare compares, or the reason why it is unknown."""

    share: float | None  # From 0 to 1. docs/command.md defines it, under "Comparing files".
    reason: str = ""  # Shown in place of a `share` of None.


class StatisticValues(NamedTuple):
    """The values of one statistic of --stat, in each bin of one histogram."""

    asked: Statistic
    type: SharedType  # The type of `values`, which may differ from that of the column.
    values: list[Any]  # Numbers or ticks. None stands for a bin without a value of the column.
    counts: Array  # For each bin, the number of values that its statistic was computed from.

    @classmethod
    def of(
        cls, asked: Statistic, column: SharedType, values: Array, counts: Array
    ) -> StatisticValues:
        """Wraps the `values` that the library has computed from a column.

        Their dtype decides their type, since a statistic of times may be a time, a duration or a
        number.
        """
        time = values.dtype if values.dtype.kind in "mM" else None
        value_type = NumberType("float64") if time is None else NumberType("time64", time)
        zone = column.zone if values.dtype.kind == "M" else None
        shared = column._replace(types=(value_type,), time=time, zone=zone)
        pairs = zip(as_numbers(values), counts.tolist(), strict=True)
        return cls(asked, shared, [value if count else None for value, count in pairs], counts)


class Bins(NamedTuple):
    """The axis and the counts of one histogram, and the statistics in its bins."""

    binned: Binned
    open_ends: tuple[bool, bool] = False, False  # Whether --clamp has added to each outer bin.
    statistics: Sequence[StatisticValues] = ()

    @classmethod
    def of(cls, binned: Binned, clamps: bool, statistics: Sequence[StatisticValues]) -> Bins:
        """Wraps a histogram. With `clamps`, the counts outside it move into its outer bins."""
        if not clamps:
            return cls(binned, statistics=statistics)
        below, above = binned.counts(flow=True)[[BELOW, ABOVE]].tolist()
        return cls(binned.clamped(), (bool(below), bool(above)), statistics)


@dataclass
class Result:
    """One finished histogram, with all that the outputs say about it.

    With weights, each count is a sum of weights. Single times and durations, such as extremes and
    quantiles, are held as integer ticks.
    """

    type: SharedType
    noun: str  # What the files call the series, such as "column" or "tensor".
    # A value of --by, a list of them if --by is repeated, a file of --compare, or else None.
    group: Any
    bins: Bins
    # The number of values, with the missing ones. For a saved histogram, the sum of all its cells.
    size: float = 0
    extremes: tuple[Any, Any] | None = None  # The lowest and highest finite value, if measured.
    # The lowest and the highest value that the bins cover, if they leave out some far values.
    bulk: tuple[Any, Any] | None = None
    # Each quantile under the probability as it was typed. It is NaN if there are no values.
    quantiles: dict[str, Any] = field(default_factory=dict)
    are_estimates: bool = False  # Whether the quantiles come from bins, and not from the values.
    census: Census | None = None
    apart: Apart | None = None  # Set with --compare.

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
        """The edges of the bins, or their labels if the histogram counts labels."""
        if self.has_labels or self.type.time is not None:
            return readings.edges_of_axis(self.axis)
        return self.axis.thresholds(self.type.shown).edges().values

    @property
    def counts(self) -> Array:
        return self.bins.binned.counts()

    @property
    def outside(self) -> dict[str, float]:
        """The counts that lie in no bin, under "below", "above" and "missing"."""
        binned = self.bins.binned
        below, above = binned.counts(flow=True)[[BELOW, ABOVE]].tolist()
        return {"below": below, "above": above, "missing": binned.missing().item()}

    @property
    def statistic(self) -> StatisticValues | None:
        """The first statistic, which a picture draws in place of the counts, or None."""
        return next(iter(self.bins.statistics), None)

    @property
    def shares(self) -> Array:
        """Each bin's share of all that is not missing."""
        total = self.bins.binned.counts(flow=True).sum(dtype=np.float64)
        return self.counts / (abs(total) or 1)

    @property
    def heights(self) -> Array:
        """The heights of the bars: a statistic, or with --compare the shares, or the counts.

        The height is NaN in a bin where the statistic is no finite number.
        """
        if self.statistic is not None:
            heights = np.array(self.statistic.values, np.float64)
            return np.where(np.isfinite(heights), heights, np.nan)
        return self.counts.astype(np.float64) if self.apart is None else self.shares

    @property
    def has_common_scale(self) -> bool:
        """Whether all groups of the series are drawn to one scale.

        Statistics and shares are. Counts only show a shape, so each group has its own scale.
        """
        return self.statistic is not None or self.apart is not None

    def for_each_statistic(self) -> list[Result]:
        """Returns one copy of this result for each of its statistics, or itself if it has none."""
        copies = [
            replace(self, bins=self.bins._replace(statistics=(statistic,)))
            for statistic in self.bins.statistics
        ]
        return copies or [self]


class Report(NamedTuple):
    """Everything that the command prints or writes, except for the notes."""

    results: dict[str, list[Result]]  # By use: PICTURE, JSON or SAVED. Each may have other bins.
    passed_over: list[str]  # The names of series that hold no numbers.
    to_save: Binned | None  # The histogram that --save writes.
