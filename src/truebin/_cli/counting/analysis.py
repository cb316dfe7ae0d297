"""Computes the results for each data set, in as few passes over the files as possible.

The first pass finds the types, the groups and the extent of the values. It also counts them, if the
flags or the files state where the bins begin and end. Further passes count, narrow down quantiles
and distances, and find the bulk of the data if a few values lie far from it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from truebin._axes.probe import Extent
from truebin._cli.choice import Choice, refusal_of
from truebin._cli.counting import bulk
from truebin._cli.counting.axes import PICTURE, SAVED, AxisChoice, uses_for
from truebin._cli.counting.contents import Contents, statistic_in
from truebin._cli.counting.passes import Job, Work, in_step, together
from truebin._cli.counting.points import Points, PointSource
from truebin._cli.counting.subject import Subject, Types
from truebin._cli.counting.tally import Measure, Tally
from truebin._cli.messages import InputError, NotNumericError, quoted
from truebin._cli.options import Options
from truebin._cli.result import MOST_IN_FULL, Apart, Census, Result, as_numbers
from truebin._cli.run import Invocation
from truebin._cli.series import DataSet
from truebin._quantiles import distance, shares
from truebin._quantiles.questions import ChangedValuesError
from truebin._quantiles.values import statistic_of
from truebin._storage.storage import COUNT

Results: TypeAlias = dict[str, list[Result]]  # By use: PICTURE, JSON or SAVED.

# The data sets that are ranked at the same time. With fewer, each has more memory, and so needs
# fewer passes.
_RANKED_TOGETHER = 16


def count(choice: Choice, options: Options, run: Invocation) -> Results:
    """Returns the results for all the chosen data sets.

    A column that proves unreadable during a pass is added to `choice.passed_over`.
    """
    source = PointSource(choice, options)
    results: Results = {use: [] for use in uses_for(options)}
    files = len(options.files) if options.compare else 1
    is_overview = len(choice.data_sets) * files > MOST_IN_FULL
    for batch in _batches(choice.data_sets, options):
        analyses = {}
        for data_set in batch:
            subject = Subject(data_set, choice, source, options, run.threads, len(batch))
            analyses[data_set.name] = _Analysis(subject, is_overview)
        try:
            outcomes = _run_passes(analyses, source)
        except ChangedValuesError:
            raise InputError("a file has changed while it was being read") from None
        for name, outcome in outcomes.items():
            if isinstance(outcome, NotNumericError):
                choice.passed_over[name] = outcome
                continue
            for use, results_for_use in outcome.items():
                results[use] += results_for_use
    for groups in (source.groups, *source.labels.values()):
        if note := groups.note_on_joined_numbers():
            run.note(note)
    return results


def _batches(data_sets: Sequence[DataSet], options: Options) -> Iterator[Sequence[DataSet]]:
    """Divides the data sets into batches, each of which shares its passes.

    There are several only if values are ranked, and if the files can read some series without the
    cost of reading all.
    """
    is_by_row = any(
        series.reader.is_by_row for data_set in data_sets for series in data_set.members
    )
    size = _RANKED_TOGETHER if _needs_ranks(options) and not is_by_row else len(data_sets)
    return (data_sets[start : start + size] for start in range(0, len(data_sets), size))


def _needs_ranks(options: Options) -> bool:
    """Tells whether the flags ask for quantiles, percentiles or distances."""
    has_percentiles = any(shares.named(statistic.name) for statistic in options.stats)
    return bool(options.quantiles) or options.compare or has_percentiles


def _run_passes(analyses: dict[str, _Analysis], source: PointSource) -> dict[str, Any]:
    """Makes passes until all the analyses are done, and returns their outcomes by name."""
    passes = in_step({name: analysis.work() for name, analysis in analyses.items()})
    again = not all(analysis.may_take_one_pass for analysis in analyses.values())
    while True:
        try:
            jobs = next(passes)
        except StopIteration as finished:
            return finished.value  # type: ignore[no-any-return]
        data_sets = [analyses[name].subject.data_set for name in jobs]
        for data_set, points in source.one_pass(data_sets, again):
            for job in jobs[data_set.name]:
                job(points)
        again = False


class _Analysis:
    """The work on one data set, from the first pass to its results.

    `is_overview` says that there are so many histograms that each is shown as one line.
    """

    def __init__(self, subject: Subject, is_overview: bool) -> None:
        self.subject = subject
        self._options = options = subject.options
        data_set = subject.data_set
        is_tensor = data_set.noun == "tensor" and not data_set.is_pooled
        self._has_census = (
            not options.json and data_set.kind == "numbers" and (is_overview or is_tensor)
        )
        self._needs_extent = data_set.kind != "text" and (
            not options.has_stated_ends or self._has_census or _needs_ranks(options)
        )
        self._early_counting = self._counting_for_first_pass()

    @property
    def may_take_one_pass(self) -> bool:
        return self._early_counting is not None and not _needs_ranks(self._options)

    def work(self) -> Work[Results | NotNumericError]:
        """Yields the jobs of each pass. Returns the results, or why a series is unreadable."""
        subject, early = self.subject, self._early_counting
        first_jobs = subject.first_jobs(self._needs_extent)
        yield first_jobs if early is None else [*first_jobs, early]
        for series in subject.data_set.members:
            if refusal := refusal_of(series):
                return refusal

        types = subject.types()
        groups = subject.groups()
        works: dict[Any, Work[Any]] = {}
        if early is not None and early.holds_for(types, subject.measure):
            counting = early
        else:
            counting = _Counting(subject, types, subject.measure, self._has_census)
            works["counts"] = _one_pass([counting])
        for contents in counting.contents.values():
            works[contents] = contents.percentiles()
        works["quantiles"] = self._quantiles(types)
        works["apart"] = self._apart(types, counting)
        found = yield from together(works)
        numbers = list(groups)
        ends_of_bulk = yield from self._narrow_to_bulk(types, counting, numbers)

        extremes = counting.extremes(numbers)
        censuses = counting.censuses(numbers)
        results: Results = {use: [] for use in counting.contents}
        for use, contents in counting.contents.items():
            for index, bins in enumerate(contents.finish(numbers)):
                number = numbers[index]
                quantiles = {typed: values[number] for typed, values in found["quantiles"].items()}
                result = Result(
                    types.values,
                    subject.data_set.noun,
                    groups[number],
                    bins,
                    size=subject.sizes.of(number),
                    extremes=extremes[index],
                    bulk=ends_of_bulk if use == PICTURE else None,
                    quantiles=quantiles,
                    census=censuses[index],
                    apart=found["apart"],
                )
                results[use].append(result)
        return results

    def _counting_for_first_pass(self) -> _Counting | None:
        """Returns a job that counts during the first pass, if the bins can be known before it.

        Its counts are used only if the pass confirms the types and the extent that it assumes.
        """
        subject = self.subject
        if self._options.by or subject.data_set.kind == "text":
            return None  # The groups and the labels are not known yet.
        if (stated := self._stated_measure()) is None:
            return None
        try:
            return _Counting(subject, subject.types(), stated, self._has_census)
        except InputError:
            return None  # If the values confirm the error, it is raised again after the pass.

    def _stated_measure(self) -> Measure | None:
        """Returns a measure that the bins can be chosen from without reading the values, or None.

        It holds the extent that the files claim, as Parquet's statistics do. It is empty if the
        flags state the ends of the bins, which then need no extent.
        """
        options = self._options
        stated = self.subject.new_measure()
        if options.has_stated_ends:
            return stated
        for series in self.subject.data_set.members:
            # With these flags, the bins depend on more than the stored minimum and maximum.
            if options.log or options.absolute or options.text.missing or series.as_times:
                return None
            with series.reader.source.blamed():
                ends = series.reader.stated_extent(series.field.name)
            if ends is None:
                return None
            lowest, highest = (np.array(end, object) for end in ends)
            stated.include(Extent(lowest, highest), series.type)
        return stated

    def _quantiles(self, types: Types) -> Work[dict[str, list[Any]]]:
        """Finds each quantile of --quantiles, as a list with an entry for each file or group."""
        if not (asked := self._options.quantiles):
            return {}
        if self.subject.sizes.has_negative_weights:
            raise InputError(
                f"--quantiles needs weights of {quoted(types.values.name)} that are not negative"
            )
        ranking = self.subject.ranking(types)
        probabilities = np.array(list(asked.values()))
        neighbours = yield from ranking.quantiles(shares.of_numbers(probabilities, ()))
        return {
            typed: as_numbers(statistic_of(neighbours.only(index), ranking.data))
            for index, typed in enumerate(asked)
        }

    def _apart(self, types: Types, counting: _Counting) -> Work[Apart | None]:
        """Finds the distance between the files, if they are compared."""
        if not self._options.compare:
            return None
        if len(files := list(self.subject.groups())) < 2:
            return Apart(None, "in one file only")
        if self.subject.sizes.has_negative_weights:
            return Apart(None, "no distance, since some weights are negative")
        if types.values.has_labels:
            yield []  # Waits for the pass that counts the labels.
            histograms = next(iter(counting.contents.values())).counts.finish(files)
            share = distance.between_labels(np.array([binned.counts() for binned in histograms]))
        else:
            share = yield from self.subject.ranking(types).distance()
        return Apart(None, "with values in one file at most") if share is None else Apart(share)

    def _narrow_to_bulk(self, types: Types, counting: _Counting, numbers: list[int]) -> Work[Any]:
        """Counts the default picture again, on narrower bins, if far values have widened its bins.

        Returns the lowest and the highest value of the bulk, or None if the picture stays.
        """
        subject = self.subject
        if counting.bars is None or not (extremes := subject.measure.extremes(types.values)):
            return None
        bars = counting.bars.pooled(numbers).counts()
        ends = yield from bulk.ends_of_bulk(bars, extremes, subject.pooled_ranking(types))
        if ends is not None:
            low, high = ends
            axis = AxisChoice(types.values, self._options, (low,), (high,)).axis_for(PICTURE)
            contents = Contents(subject, types, axis, self._options.stats)
            counting.contents[PICTURE] = contents
            yield from together(
                {"counts": _one_pass(contents.tallies), "percentiles": contents.percentiles()}
            )
        return ends


class _Counting:
    """A job that does all the counting that needs only the types and the extent of the values.

    In one pass it fills the bins for each use, the census, and the extremes of each group.
    """

    def __init__(self, subject: Subject, types: Types, measure: Measure, has_census: bool) -> None:
        self._subject = subject
        self._types = types
        self._axes = self._axis_choice(measure)
        options = subject.options

        self.contents: dict[str, Contents] = {}  # By use. Uses with equal axes share one.
        for use in uses_for(options):
            axis = self._axes.axis_for(use)
            stats = () if use == SAVED else options.stats
            reusable = (contents for contents in self.contents.values() if contents.axis == axis)
            self.contents[use] = next(reusable, None) or Contents(subject, types, axis, stats)

        self._census: Tally | None = None
        if has_census:
            self._census = subject.tally(self._axes.census(), types, is_weighted=False)

        # The unweighted counts in the default picture's bins, which reveal far values.
        self.bars: Tally | None = None
        # The extremes of each group of --by. The first pass measures only those of whole files.
        self._extremes: Tally | None = None
        if PICTURE in self.contents and not types.values.has_labels:
            if options.has_default_bins and not options.clamp:
                self.bars = self.contents[PICTURE].counts
                if types.weights is not None:
                    self.bars = subject.tally(self.bars.axis, types, is_weighted=False)
            if options.by and (has_census or not options.has_stated_ends):
                one_bin = AxisChoice.of(
                    types.values, options, measure.extent(types.values)
                ).one_bin()
                self._extremes = subject.tally(one_bin, types, is_weighted=False).with_statistics(
                    ("min", "max"), subject.ranked_values(types), subject.ranked_type(types)
                )

        self._tallies = {tally for contents in self.contents.values() for tally in contents.tallies}
        self._tallies.update(filter(None, [self._census, self.bars, self._extremes]))

    def __call__(self, points: Points) -> None:
        # If a column has widened, this counting is void, and a later pass counts everything again.
        if self._types.admit(points):
            for tally in self._tallies:
                tally(points)

    def holds_for(self, types: Types, measure: Measure) -> bool:
        """Tells whether this counting used the types and the bins that the whole data calls for."""
        return types == self._types and self._axis_choice(measure) == self._axes

    def extremes(self, numbers: list[int]) -> list[tuple[Any, Any] | None]:
        """Returns the lowest and the highest finite value of each file or group, if known."""
        subject, shared = self._subject, self._types.values
        if not subject.options.by:
            return [subject.measure.extremes(shared, file) for file in numbers]
        if self._extremes is None:
            return [None] * len(numbers)
        data = subject.ranked_type(self._types)
        return [
            tuple(as_numbers(statistic_in(binned, end, data))[0] for end in ("min", "max"))
            if binned.counts().any()
            else None
            for binned in self._extremes.finish(numbers)
        ]

    def censuses(self, numbers: list[int]) -> list[Census | None]:
        """Returns the census of each file or group, or None for each if none was taken."""
        if self._census is None:
            return [None] * len(numbers)
        censuses: list[Census | None] = []
        for binned in self._census.finish(numbers):
            missing, below, _negative, zeros, _positive, above = binned.storage[COUNT].tolist()
            censuses.append(Census(zeros, missing, infinities=below + above))
        return censuses

    def _axis_choice(self, measure: Measure) -> AxisChoice:
        options, shared = self._subject.options, self._types.values
        if options.has_stated_ends:  # The extent is left out, since the bins do not depend on it.
            measure = self._subject.new_measure()
        return AxisChoice.of(shared, options, measure.extent(shared))


def _one_pass(jobs: Sequence[Job]) -> Work[None]:
    yield jobs
