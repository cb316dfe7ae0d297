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

_FIRST_BIN = 2  # Among the cells of an axis. Before it lie those for missing values and below.


class Contents:
    """The contents are complete after a pass with their `tallies`, and after `percentiles`."""

    def __init__(
        self, subject: Subject, types: Types, axis: Axis, stats: Sequence[Statistic]
    ) -> None:
        self.axis, self._subject, self._types, self._stats = axis, subject, types, stats
        self._clamps = subject.options.clamp and not axis.has_labels
        self.counts = subject.tally(axis, types, squares=subject.options.save is not None)
        self._summaries: dict[str, Tally] = {}  # For each column of the statistics.
        self._behind: dict[str, Tally] = {}  # These count the points that have a value in it.
        for column in {one.of: None for one in stats}:
            names = [name for name, of in stats if of == column and name in STATISTICS]
            self._summaries[column] = self._behind[column] = self._tally_of(column, names, True)
            if types.weights is not None:
                self._behind[column] = self._tally_of(column, [], False)
        self.tallies = list({self.counts, *self._summaries.values(), *self._behind.values()})
        self._percentiles: dict[Statistic, Array] = {}

    def percentiles(self) -> Work[None]:
        """Finds the medians and other percentiles among the statistics."""
        if not self.axis.size:
            return
        columns: dict[str, dict[Statistic, shares.Share]] = {}
        for statistic in self._stats:
            if share := shares.named(statistic.name):
                columns.setdefault(statistic.of, {})[statistic] = share
        searches = {}
        for column, own in columns.items():
            ranking = self._subject.ranking_in_bins(
                self._types, column, self.axis.size, self._bins_of
            )
            searches[column] = ranking.quantiles(tuple(own.values()))
        found = yield from together(searches)
        for column, own in columns.items():
            for index, statistic in enumerate(own):
                values = statistic_of(found[column].only(index), self._types.columns[column].ranked)
                self._percentiles[statistic] = values.reshape(-1, self.axis.size)

    def finish(self, numbers: Sequence[int]) -> list[Bins]:
        """Returns the bins of the files or the groups that have these numbers."""
        each = self.counts.finish(numbers)
        if not all(np.isfinite(one.storage[COUNT]).all() for one in each):
            name = quoted(self._types.values.name)
            raise InputError(f"the weights of {name} do not have a finite sum")
        statistics = [self._statistic(one, numbers) for one in self._stats]
        return [
            Bins.of(binned, self._clamps, [one[index] for one in statistics])
            for index, binned in enumerate(each)
        ]

    def _tally_of(self, column: str, names: list[str], is_weighted: bool) -> Tally:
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
        cells, size = cells_of(self._types.values.binned(points.values), self.axis), self.axis.size
        bins = (cells - _FIRST_BIN).clip(0, size - 1) if self._clamps else cells - _FIRST_BIN
        return np.where((cells > 0) & (bins < size), bins, -1)

    def _statistic(self, statistic: Statistic, numbers: Sequence[int]) -> list[StatisticValues]:
        name, column = statistic
        shared = self._types.columns[column]
        behind = [self._clamped(one).counts() for one in self._behind[column].finish(numbers)]
        if name in STATISTICS:
            each = map(self._clamped, self._summaries[column].finish(numbers))
            values = [statistic_in(binned, name, shared.shown) for binned in each]
        else:
            rows = self._percentiles.get(statistic)
            values = [np.zeros(0) if rows is None else rows[number] for number in numbers]
        pairs = zip(values, behind, strict=True)
        return [StatisticValues.of(statistic, shared, own, counts) for own, counts in pairs]

    def _clamped(self, binned: Binned) -> Binned:
        return binned.clamped() if self._clamps else binned


def statistic_in(binned: Binned, name: str, data: NumberType) -> Array:
    return STATISTICS[name].finish(binned.storage.mapped(binned.in_bins), data)
