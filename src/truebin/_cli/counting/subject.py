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
    """The types of a data set and of its weights and --stat columns, as far as they are known.

    A column in a text file may widen during the first pass, say from integers to floats. The types
    are final only after that pass.
    """

    values: SharedType
    weights: SharedType | None
    columns: dict[str, SharedType]  # The columns of --stat, by their names as typed.

    def admit(self, points: Points) -> bool:
        """Tells whether the points have these types, so that no column has widened since."""
        pairs = [(self.values, points.values), (self.weights, points.weights)]
        pairs += [(shared, points.columns[name]) for name, shared in self.columns.items()]
        return all(shared.admits(block) for shared, block in pairs if shared and block)


class Subject:
    """A data set under analysis, with what the first pass has found out about it.

    The jobs from `first_jobs` fill `sizes` and `measure`. The other methods build the tallies and
    the rankings for later passes. `sharing` is the number of data sets that are analysed at the
    same time, and so share the memory.
    """

    def __init__(
        self,
        data_set: DataSet,
        choice: Choice,
        source: PointSource,
        options: Options,
        threads: int,
        sharing: int,
    ) -> None:
        self.data_set = data_set
        self.options = options
        self._beside = choice.beside
        self._source = source
        self._threads = threads
        self._sharing = sharing
        self.sizes = Sizes()
        is_ranked = bool(options.quantiles) or options.compare
        self.measure = self.new_measure(looks_for_infinities=is_ranked)
        # The columns of which --stat asks a percentile are measured too, to narrow the search.
        self._ranked_columns = {
            column: Measure(_column_named(column), threads, looks_for_infinities=True)
            for name, column in options.stats
            if shares.named(name) is not None
        }

    def new_measure(self, looks_for_infinities: bool = False) -> Measure:
        """Returns a measure for the data set's values that has seen none of them yet."""
        return Measure(
            attrgetter("values"),
            self._threads,
            by_sign=self.options.log,
            absolute=self.options.absolute,
            looks_for_infinities=looks_for_infinities,
        )

    def first_jobs(self, needs_extent: bool) -> list[Job]:
        """Returns the jobs of the first pass."""
        jobs: list[Job] = [self.sizes]
        if needs_extent:
            jobs.append(self.measure)
        return [*jobs, *self._ranked_columns.values()]

    def types(self) -> Types:
        """Returns the types as they are known now, with the labels that have occurred so far."""
        options = self.options
        # For times and durations, the shared unit must also be fine enough for these values.
        stated = list(options.bounds)
        if options.width is not None:
            stated.append(options.width)
        if options.log:  # Logarithmic edges need fine ticks.
            stated.append(np.timedelta64(1, "ns"))
        values = SharedType.of(self.data_set, options.zone, stated)
        if values.has_labels:
            texts = self._source.labels[self.data_set.name].texts()
            labelled = LABELS._replace(dictionary=Dictionary(tuple(label for (label,) in texts)))
            values = values._replace(types=(labelled,))
        weights = None
        columns = {}
        for (flag, name), data_set in self._beside.items():
            if flag == "--weights":
                weights = SharedType.of(data_set, None)
            elif flag == "--stat":
                columns[name] = SharedType.of(data_set, options.zone)
        return Types(values, weights, columns)

    def groups(self) -> dict[int, Any]:
        """Returns the files or the groups that get a histogram each, by their numbers.

        Each is given as in `Result.group`. Without --compare and --by, the only entry is `0: None`.
        """
        options = self.options
        if options.compare:
            arguments = {series.reader.source.argument for series in self.data_set.members}
            return {number: file for number, file in enumerate(options.files) if file in arguments}
        if not options.by:
            return {0: None}
        groups = {
            number: list(labels) if len(labels) > 1 else labels[0]
            for number, labels in self._source.groups.values().items()
            if self.sizes.of(number)
        }
        if not groups:
            raise InputError(f"no {quoted(self.data_set.name)} has a value of --by beside it")
        return groups

    def tally(
        self, axis: Axis, types: Types, *, is_weighted: bool = True, squares: bool = False
    ) -> Tally:
        """Returns a job that counts the data set on an axis, for each file or group."""
        groups = len(self._source.groups)
        return Tally(
            axis, types.values, groups, self._threads, is_weighted=is_weighted, squares=squares
        )

    def ranked_values(self, types: Types) -> Selector:
        """Returns a selector of the values as they are ranked: in one type, and after --abs."""

        def pick(points: Points) -> Strided:
            values = types.values.in_one_type(points.values)
            return magnitudes(values) if self.options.absolute else values

        return pick

    def ranked_type(self, types: Types) -> NumberType:
        """Returns the type of the values that `ranked_values` selects."""
        return types.values.ranked.magnitudes if self.options.absolute else types.values.ranked

    def ranking(self, types: Types) -> Ranking:
        """Returns a ranking of the values of each file or group."""
        bounds = self.measure.bounds(types.values)
        return self._ranking(types, self.ranked_values(types), self.ranked_type(types), bounds)

    def pooled_ranking(self, types: Types) -> Ranking:
        """Returns one ranking of the values of all files and groups, without their weights."""
        pick = self.ranked_values(types)
        return self.ranking(types)._replace(
            pick=lambda points: Ranked(0, None, pick(points), None), weights=None, files=1, cells=0
        )

    def ranking_in_bins(
        self, types: Types, name: str, bins: int, bins_of: Callable[[Points], Array]
    ) -> Ranking:
        """Returns a ranking of the --stat column `name` in each bin of each file or group.

        `bins` is the number of bins. `bins_of` gives each point's bin, or -1 if it lies in none.
        """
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
            if isinstance(points.group, int):
                file, cells = points.group, None
            else:
                file, cells = 0, points.group
            if bins_of is not None:  # Each group gets a run of cells, one for each bin.
                indices = bins_of(points)
                starts = 0 if cells is None else cells.astype(np.int64) * bins
                cells = np.where(indices < 0, indices, starts + indices)
            weights = None
            if types.weights is not None and points.weights is not None:
                weights = types.weights.in_one_type(points.weights)
            numbers = None if cells is None else Strided(cells, NumberType(cells.dtype.name))
            return Ranked(file, numbers, pick(points), weights)

        groups = len(self._source.groups)
        return Ranking(
            pick=ranked,
            data=data,
            weights=None if types.weights is None else types.weights.ranked,
            bounds=bounds,
            size=self.sizes.total,
            files=len(self.options.files) if self.options.compare else 1,
            cells=groups * bins if groups and bins else max(groups, bins),
            threads=self._threads,
            sharing=self._sharing,
        )


def _column_named(name: str) -> Selector:
    return lambda points: points.columns[name]
