"""Works out all that is said about each data set, in as few passes over the files as it allows.

The first pass measures. It also counts, where the flags or the files state the ends of the bins.
Further passes count, narrow down quantiles and distances, and find the bulk beside a far value.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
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

Results: TypeAlias = dict[str, list[Result]]  # By what their bins are for.

_RANKED_TOGETHER = 16  # Data sets. Fewer at a time have more memory each, and need fewer passes.


def count(choice: Choice, options: Options, run: Invocation) -> Results:
    """Returns the results. A column that proves unreadable joins those that are passed over."""
    source, results = PointSource(choice, options), Results({use: [] for use in uses_for(options)})
    files = len(options.files) if options.compare else 1
    is_many = len(choice.data_sets) * files > MOST_IN_FULL
    for batch in _batches(choice.data_sets, options):
        subjects = (Subject(one, choice, source, options, run.threads, len(batch)) for one in batch)
        analyses = {one.data_set.name: _Analysis(one, is_many) for one in subjects}
        try:
            found = _carried_out(analyses, source)
        except ChangedValuesError:
            raise InputError("a file has changed while it was being read") from None
        for name, own in found.items():
            if isinstance(own, NotNumericError):
                choice.passed_over[name] = own
                continue
            for use, each in own.items():
                results[use] += each
    for groups in (source.groups, *source.labels.values()):
        if note := groups.joined_numbers():
            run.note(note)
    return results


def _batches(data_sets: Sequence[DataSet], options: Options) -> Iterator[Sequence[DataSet]]:
    is_by_row = any(one.reader.is_by_row for data_set in data_sets for one in data_set.members)
    size = _RANKED_TOGETHER if _needs_ranks(options) and not is_by_row else len(data_sets)
    return (data_sets[start : start + size] for start in range(0, len(data_sets), size))


def _needs_ranks(options: Options) -> bool:
    has_percentiles = any(shares.named(one.name) for one in options.stats)
    return bool(options.quantiles) or options.compare or has_percentiles


def _carried_out(analyses: dict[str, _Analysis], source: PointSource) -> dict[str, Any]:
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
    def __init__(self, subject: Subject, is_many: bool) -> None:
        self.subject = subject
        self._options = options = subject.options
        data_set = subject.data_set
        is_tensor = data_set.noun == "tensor" and not data_set.is_pooled
        self._has_census = (
            not options.json and data_set.kind == "numbers" and (is_many or is_tensor)
        )
        self._is_measured = data_set.kind != "text" and (
            not options.has_stated_ends or self._has_census or _needs_ranks(options)
        )
        self._early: _Counting | None = None
        if not options.by and data_set.kind != "text" and (stated := self._stated()) is not None:
            with suppress(InputError):  # If the values bear it out, it comes again.
                self._early = _Counting(subject, subject.types(), stated, self._has_census)

    @property
    def may_take_one_pass(self) -> bool:
        return self._early is not None and not _needs_ranks(self._options)

    def work(self) -> Work[Results | NotNumericError]:
        subject, early = self.subject, self._early
        yield [*subject.first_jobs(self._is_measured), *filter(None, [early])]
        if refusal := next(filter(None, map(refusal_of, subject.data_set.members)), None):
            return refusal
        types, groups = subject.types(), subject.groups()
        works: dict[Any, Work[Any]] = {}
        if early is not None and early.holds_for(types, subject.measure):
            counting = early
        else:
            counting = _Counting(subject, types, subject.measure, self._has_census)
            works["counts"] = _one_pass([counting])
        works |= {one: one.percentiles() for one in counting.contents.values()}
        works |= {"quantiles": self._quantiles(types), "apart": self._apart(types, counting)}
        found = yield from together(works)
        numbers = list(groups)
        ends_of_bulk = yield from self._narrowed_to_bulk(types, counting, numbers)

        extremes, censuses = counting.extremes(numbers), counting.censuses(numbers)
        results: Results = {use: [] for use in counting.contents}
        for use, contents in counting.contents.items():
            for at, bins in enumerate(contents.finish(numbers)):
                number = numbers[at]
                result = Result(
                    types.values,
                    subject.data_set.noun,
                    groups[number],
                    bins,
                    size=subject.sizes.of(number),
                    extremes=extremes[at],
                    bulk=ends_of_bulk if use == PICTURE else None,
                    quantiles={typed: each[number] for typed, each in found["quantiles"].items()},
                    census=censuses[at],
                    apart=found["apart"],
                )
                results[use].append(result)
        return results

    def _stated(self) -> Measure | None:
        """Returns what is claimed of the values' extent, if that is all that the bins need."""
        options, stated = self._options, self.subject.new_measure()
        if options.has_stated_ends:
            return stated
        for series in self.subject.data_set.members:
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
        """Finds each quantile that was typed, for each file or group by its number."""
        if not (asked := self._options.quantiles):
            return {}
        if self.subject.sizes.has_negative_weights:
            raise InputError(
                f"--quantiles needs weights of {quoted(types.values.name)} that are not negative"
            )
        ranking = self.subject.ranking(types)
        found = yield from ranking.quantiles(shares.of_numbers(np.array([*asked.values()]), ()))
        each = (statistic_of(found.only(index), ranking.data) for index in range(len(asked)))
        return dict(zip(asked, map(as_numbers, each), strict=True))

    def _apart(self, types: Types, counting: _Counting) -> Work[Apart | None]:
        if not self._options.compare:
            return None
        if len(files := list(self.subject.groups())) < 2:
            return Apart(None, "in one file only")
        if self.subject.sizes.has_negative_weights:
            return Apart(None, "no distance, since some weights are negative")
        if types.values.has_labels:
            yield []  # For the counts.
            each = next(iter(counting.contents.values())).counts.finish(files)
            found = distance.between_labels(np.array([one.counts() for one in each]))
        else:
            found = yield from self.subject.ranking(types).distance()
        return Apart(None, "with values in one file at most") if found is None else Apart(found)

    def _narrowed_to_bulk(self, types: Types, counting: _Counting, numbers: list[int]) -> Work[Any]:
        """Replaces the default bars if far values have widened them, and returns their ends."""
        subject = self.subject
        if counting.bars is None or not (extremes := subject.measure.extremes(types.values)):
            return None
        bars = counting.bars.pooled(numbers).counts()
        ends = yield from bulk.ends_of_bulk(bars, extremes, subject.pooled_ranking(types))
        if ends is not None:
            axis = AxisChoice(types.values, self._options, ends[:1], ends[1:]).axis_for(PICTURE)
            contents = Contents(subject, types, axis, self._options.stats)
            counting.contents[PICTURE] = contents
            yield from together({0: _one_pass(contents.tallies), 1: contents.percentiles()})
        return ends


class _Counting:
    """This job does all the counting that needs only the types and the extent of the values."""

    def __init__(self, subject: Subject, types: Types, measure: Measure, has_census: bool) -> None:
        self._subject, self._types, options = subject, types, subject.options
        self._axes = axes = self._axis_choice(measure)
        self.contents: dict[str, Contents] = {}
        for use in uses_for(options):
            axis, stats = axes.axis_for(use), () if use == SAVED else options.stats
            same = (one for one in self.contents.values() if one.axis == axis)
            self.contents[use] = next(same, None) or Contents(subject, types, axis, stats)
        self._census = (
            subject.tally(axes.census(), types, is_weighted=False) if has_census else None
        )

        self.bars: Tally | None = None  # The default picture, without weights.
        self._extremes: Tally | None = None  # Of each group. Those of a file are measured.
        if PICTURE in self.contents and not types.values.has_labels:
            if options.has_default_bins and not options.clamp:
                self.bars = self.contents[PICTURE].counts
                if types.weights is not None:
                    self.bars = subject.tally(self.bars.axis, types, is_weighted=False)
            if options.by and (has_census or not options.has_stated_ends):
                whole = AxisChoice.of(types.values, options, measure.extent(types.values)).one_bin()
                self._extremes = subject.tally(whole, types, is_weighted=False).with_statistics(
                    ("min", "max"), subject.in_order(types), subject.ranked_type(types)
                )
        every = [tally for one in self.contents.values() for tally in one.tallies]
        self._tallies = {*every, *filter(None, [self._census, self.bars, self._extremes])}

    def __call__(self, points: Points) -> None:
        if self._types.admit(points):  # Or else a column has widened, and all is counted again.
            for tally in self._tallies:
                tally(points)

    def holds_for(self, types: Types, measure: Measure) -> bool:
        """Tells whether these are the bins and the types that the whole data calls for."""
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
            tuple(as_numbers(statistic_in(one, end, data))[0] for end in ("min", "max"))
            if one.counts().any()
            else None
            for one in self._extremes.finish(numbers)
        ]

    def censuses(self, numbers: list[int]) -> list[Census | None]:
        if self._census is None:
            return [None] * len(numbers)
        each = (one.storage[COUNT].tolist() for one in self._census.finish(numbers))
        return [
            Census(zeros, missing, below + above) for missing, below, _, zeros, _, above in each
        ]

    def _axis_choice(self, measure: Measure) -> AxisChoice:
        options, shared = self._subject.options, self._types.values
        known = self._subject.new_measure() if options.has_stated_ends else measure
        return AxisChoice.of(shared, options, known.extent(shared))


def _one_pass(jobs: Sequence[Job]) -> Work[None]:
    yield jobs
