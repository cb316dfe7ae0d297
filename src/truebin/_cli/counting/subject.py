"""Holds what the first pass finds out about a data set, on which all later jobs build."""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.column import Strided
from truebin._arrays.number_type import Array, Dictionary, NumberType
from truebin._axes.axis import Axis
from truebin._cli.choice import Choice
from truebin._cli.counting.passes import Job
from truebin._cli.counting.points import Points, PointSource
from truebin._cli.counting.ranks import Ranked, Ranking
from truebin._cli.counting.tally import Measure, Selector, Sizes, Tally, magnitudes
from truebin._cli.messages import InputError, quoted
from truebin._cli.options import Options
from truebin._cli.series import LABELS, DataSet, SharedType
from truebin._quantiles import shares


class Types(NamedTuple):
    """These are the types of a data set and of the series beside it, as known at one time."""

    values: SharedType
    weights: SharedType | None
    columns: dict[str, SharedType]  # Those of --stat.

    def admit(self, points: Points) -> bool:
        """Tells whether no column of text has widened since."""
        pairs = [(self.values, points.values), (self.weights, points.weights)]
        pairs += [(shared, points.columns[name]) for name, shared in self.columns.items()]
        return all(shared.admits(own) for shared, own in pairs if shared and own)


class Subject:
    """A subject is a data set under analysis. Its `first_jobs` find out what is still unknown."""

    def __init__(
        self,
        data_set: DataSet,
        choice: Choice,
        source: PointSource,
        options: Options,
        threads: int,
        sharing: int,
    ) -> None:
        self.data_set, self.options, self._threads = data_set, options, threads
        self._beside, self._source, self._sharing = choice.beside, source, sharing
        self.sizes = Sizes()
        self.measure = self.new_measure()
        self.measure.looks_for_infinities = bool(options.quantiles) or options.compare
        self._ranked_columns: dict[str, Measure] = {}
        for name, of in options.stats:
            if shares.named(name) is not None:
                measure = self._ranked_columns[of] = Measure(
                    column_named(of), False, False, threads
                )
                measure.looks_for_infinities = True

    def new_measure(self) -> Measure:
        return Measure(attrgetter("values"), self.options.log, self.options.absolute, self._threads)

    def first_jobs(self, measures: bool) -> list[Job]:
        return [self.sizes, *[self.measure] * measures, *self._ranked_columns.values()]

    def types(self) -> Types:
        options = self.options
        stated = [*options.bounds, *filter(None, [options.width])]
        stated += [np.timedelta64(1, "ns")] * options.log  # Its edges need the finest ticks.
        values = SharedType.of(self.data_set, options.zone, stated)
        if values.has_labels:
            texts = self._source.labels[self.data_set.name].texts()
            labelled = LABELS._replace(dictionary=Dictionary(tuple(label for (label,) in texts)))
            values = values._replace(types=(labelled,))
        weights, columns = None, {}
        for (flag, name), data_set in self._beside.items():
            if flag == "--weights":
                weights = SharedType.of(data_set, None)
            elif flag == "--stat":
                columns[name] = SharedType.of(data_set, options.zone)
        return Types(values, weights, columns)

    def groups(self) -> dict[int, Any]:
        """Returns the files or the groups that get a histogram each, by their numbers."""
        options = self.options
        if options.compare:
            own = {one.reader.source.argument for one in self.data_set.members}
            return {number: file for number, file in enumerate(options.files) if file in own}
        if not options.by:
            return {0: None}
        found = {
            number: list(labels) if len(labels) > 1 else labels[0]
            for number, labels in self._source.groups.values().items()
            if self.sizes.of(number)
        }
        if not found:
            raise InputError(f"no {quoted(self.data_set.name)} has a value of --by beside it")
        return found

    def tally(self, axis: Axis, types: Types, **how: bool) -> Tally:
        return Tally(axis, types.values, len(self._source.groups), self._threads, **how)

    def in_order(self, types: Types) -> Selector:
        """Returns what picks the values in the form in which they are ranked."""

        def pick(points: Points) -> Strided:
            values = types.values.in_one_type(points.values)
            return magnitudes(values) if self.options.absolute else values

        return pick

    def ranked_type(self, types: Types) -> NumberType:
        return types.values.ranked.magnitudes if self.options.absolute else types.values.ranked

    def ranking(self, types: Types) -> Ranking:
        """Ranks the values of each file or group."""
        bounds = self.measure.bounds(types.values)
        return self._ranking(types, self.in_order(types), self.ranked_type(types), bounds)

    def pooled_ranking(self, types: Types) -> Ranking:
        """Ranks all the values together, and without their weights."""
        pick = self.in_order(types)
        return self.ranking(types)._replace(
            pick=lambda points: Ranked(0, None, pick(points), None), weights=None, files=1, cells=0
        )

    def ranking_in_bins(
        self, types: Types, name: str, bins: int, bins_of: Callable[[Points], Array]
    ) -> Ranking:
        """Ranks a column of --stat in each bin of each file or group. Bin -1 stands for none."""
        shared = types.columns[name]

        def pick(points: Points) -> Strided:
            return shared.in_one_type(points.columns[name])

        bounds = self._ranked_columns[name].bounds(shared)
        return self._ranking(types, pick, shared.ranked, bounds, bins, bins_of)

    def _ranking(
        self,
        types: Types,
        pick: Selector,
        data: NumberType,
        bounds: Any,
        bins: int = 0,
        bins_of: Callable[[Points], Array] | None = None,
    ) -> Ranking:
        def ranked(points: Points) -> Ranked:
            group = points.group
            file, cells = (group, None) if isinstance(group, int) else (0, group)
            if bins_of is not None:
                own = bins_of(points)
                starts = 0 if cells is None else cells.astype(np.int64) * bins
                cells = np.where(own < 0, own, starts + own)
            weights = types.weights and points.weights and types.weights.in_one_type(points.weights)
            numbers = None if cells is None else Strided(cells, NumberType(cells.dtype.name))
            return Ranked(file, numbers, pick(points), weights)

        groups = len(self._source.groups)
        return Ranking(
            ranked,
            data,
            types.weights and types.weights.ranked,
            bounds,
            self.sizes.total,
            len(self.options.files) if self.options.compare else 1,
            groups * bins or groups or bins,
            self._threads,
            self._sharing,
        )


def column_named(name: str) -> Selector:
    return lambda points: points.columns[name]
