"""Fills the bins of one axis, for all groups of a data set: with counts, and with statistics."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from truebin._arrays.column import Strided
from truebin._arrays.number_type import Array, NumberType
from truebin._axes.axis import Axis
from truebin._binned import Binned
from truebin._cli.counting.passes import Work, together
from truebin._cli.counting.points import Points
from truebin._cli.counting.subject import Subject, Types
from truebin._cli.counting.tally import Tally, cells_of
from truebin._cli.messages import InputError, quoted
from truebin._cli.options import Statistic
from truebin._cli.result import Bins, StatisticValues
from truebin._quantiles import shares
from truebin._quantiles.values import statistic_of
from truebin._storage.statistics import STATISTICS, applying_to
from truebin._storage.storage import COUNT

_FIRST_BIN = 2  # The index of the first bin's cell. Cell 0 is for missing values, and 1 for below.


class Contents:
    """The counts and the statistics in the bins of one axis, for each file or group.

    `finish` may be called once a pass has run all the `tallies`, and the work `percentiles` is
    done.
    """

    def __init__(
        self, subject: Subject, types: Types, axis: Axis, stats: Sequence[Statistic]
    ) -> None:
        self.axis = axis
        self._subject = subject
        self._types = types
        self._stats = stats
        self._clamps = subject.options.clamp and not axis.has_labels
        self.counts = subject.tally(axis, types, squares=subject.options.save is not None)
        # Each column of --stat has a tally of its statistics, other than percentiles, and a tally
        # of how many points have a value in it. Without weights, one tally serves as both.
        self._summaries: dict[str, Tally] = {}
        self._value_counts: dict[str, Tally] = {}
        for column in dict.fromkeys(statistic.of for statistic in stats):
            names = [name for name, of in stats if of == column and name in STATISTICS]
            self._summaries[column] = self._tally_of(column, names, is_weighted=True)
            if types.weights is None:
                self._value_counts[column] = self._summaries[column]
            else:
                self._value_counts[column] = self._tally_of(column, [], is_weighted=False)
        self.tallies = list({self.counts, *self._summaries.values(), *self._value_counts.values()})
        self._percentiles: dict[Statistic, Array] = {}  # Each has a row for each file or group.

    def percentiles(self) -> Work[None]:
        """Finds the medians and other percentiles among the statistics."""
        if not self.axis.size:
            return
        columns: dict[str, dict[Statistic, shares.Share]] = {}
        for statistic in self._stats:
            if share := shares.named(statistic.name):
                columns.setdefault(statistic.of, {})[statistic] = share
        searches = {}
        for column, wanted in columns.items():
            ranking = self._subject.ranking_in_bins(
                self._types, column, self.axis.size, self._bins_of
            )
            searches[column] = ranking.quantiles(tuple(wanted.values()))
        neighbours = yield from together(searches)
        for column, wanted in columns.items():
            for index, statistic in enumerate(wanted):
                values = statistic_of(
                    neighbours[column].only(index), self._types.columns[column].ranked
                )
                self._percentiles[statistic] = values.reshape(-1, self.axis.size)

    def finish(self, numbers: Sequence[int]) -> list[Bins]:
        """Returns the bins of the files or the groups that have these numbers."""
        histograms = self.counts.finish(numbers)
        if not all(np.isfinite(binned.storage[COUNT]).all() for binned in histograms):
            name = quoted(self._types.values.name)
            raise InputError(f"the weights of {name} do not have a finite sum")
        statistics = [self._statistic(statistic, numbers) for statistic in self._stats]
        return [
            Bins.of(binned, self._clamps, [by_group[index] for by_group in statistics])
            for index, binned in enumerate(histograms)
        ]

    def _tally_of(self, column: str, names: list[str], is_weighted: bool) -> Tally:
        """Returns a tally of the statistics `names` of a column, or else just of its count."""
        shared = self._types.columns[column]
        if unusable := [name for name in names if name not in applying_to(shared.shown)]:
            raise InputError(
                f"--stat: {quoted(column)} holds {shared.time}, which has no {unusable[0]}"
            )

        def pick(points: Points) -> Strided:
            return shared.binned(points.columns[column])

        tally = self._subject.tally(self.axis, self._types, is_weighted=is_weighted)
        return tally.with_statistics(names or ["count"], pick, shared.shown)

    def _bins_of(self, points: Points) -> Array:
        """Returns the index of each point's bin, or -1 if the point lies in none."""
        cells = cells_of(self._types.values.binned(points.values), self.axis)
        bins = cells - _FIRST_BIN
        if self._clamps:
            bins = bins.clip(0, self.axis.size - 1)
        return np.where((cells > 0) & (bins < self.axis.size), bins, -1)

    def _statistic(self, statistic: Statistic, numbers: Sequence[int]) -> list[StatisticValues]:
        """Returns the values of one statistic, for the files or the groups with these numbers."""
        name, column = statistic
        shared = self._types.columns[column]
        counted = self._value_counts[column].finish(numbers)
        counts_by_group = [self._clamped(binned).counts() for binned in counted]
        if name in STATISTICS:
            summaries = map(self._clamped, self._summaries[column].finish(numbers))
            values_by_group = [statistic_in(binned, name, shared.shown) for binned in summaries]
        else:
            rows = self._percentiles.get(statistic)  # None if the axis has no bins.
            values_by_group = [np.zeros(0) if rows is None else rows[number] for number in numbers]
        return [
            StatisticValues.of(statistic, shared, values, counts)
            for values, counts in zip(values_by_group, counts_by_group, strict=True)
        ]

    def _clamped(self, binned: Binned) -> Binned:
        return binned.clamped() if self._clamps else binned


def statistic_in(binned: Binned, name: str, data: NumberType) -> Array:
    """Returns the statistic `name` in each bin of a histogram, for a column of the type `data`."""
    return STATISTICS[name].finish(binned.storage.mapped(binned.in_bins), data)
