"""Sums up what is known of a data set, and chooses its axes from that and from the flags."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import truebin
from truebin import _parsing
from truebin._arrays import times
from truebin._arrays.number_type import FLOAT64, Array, NumberType
from truebin._axes.axis import Axis
from truebin._axes.log import Decades
from truebin._axes.probe import LABELS as DISTINCT_LABELS
from truebin._axes.probe import Extent, ExtentQuestion, Question
from truebin._cli.bounds import kind_of
from truebin._cli.choice import LABELS, DataSet
from truebin._cli.messages import InputError, cause_of, quoted
from truebin._cli.options import Options
from truebin._quantiles.questions import QuantilesQuestion

# For each type that was met: the extent as Python's numbers, or for text the set of labels.
Answers: TypeAlias = Mapping[NumberType, Any]

# What a set of bins is for. Only the first two are shown.
PICTURE, PROGRAM = "picture", "program"
QUANTILES, CENSUS, DISTANCE = "quantiles", "census", "distance"
MOST_IN_FULL, MOST_PANELS = 16, 64  # More histograms get a line each; more are not plotted.
INT64 = NumberType("int64")

_PROGRAMS_BINS, _MOST_LOG_BINS, _FINE_BINS = 20, 32, 4096
_PER_DECADE = (1000, 500, 200, 100, 50, 20, 10, 5, 2, 1)
_FINE_PER_DECADE = 512  # Neighbouring edges differ by 0.45%.
# Zeros lie in the second bin, and infinities outside.
_CENSUS_EDGES = [-sys.float_info.max, 0.0, math.ulp(0), sys.float_info.max]


def question_for(data_set: DataSet, options: Options) -> Question:
    """Returns what the first pass must find out about a data set."""
    if data_set.kind == "text":
        return DISTINCT_LABELS
    return ExtentQuestion(by_sign=options.log or bool(options.quantiles))


def depends_on_values(options: Options) -> bool:
    return bool(options.quantiles) or not options.has_stated_ends


class Summary(NamedTuple):
    """A summary holds all that decides a data set's bins. Counts made under another are void."""

    name: str
    types: tuple[NumberType, ...]  # Of each series.
    time: np.dtype[Any] | None  # The unit in which all its times are compared.
    noun: str
    unit: str
    lowest: tuple[Any, ...] = (
        math.inf,
    )  # One, or one for each sign. Crossed where there is no value.
    highest: tuple[Any, ...] = (-math.inf,)
    labels: frozenset[str] = frozenset()

    @classmethod
    def of(cls, data_set: DataSet, options: Options, answers: Answers) -> Summary:
        types = tuple(one.type for one in data_set.members)
        if options.range and (given := kind_of(options.range[0])) != data_set.kind:
            raise InputError(
                f"--range is in {given}, but {data_set.members[0].label} holds {data_set.kind}; "
                f"give it in {data_set.kind}, or choose with --column"
            )
        time = None
        if types[0].time is not None:
            edges = options.bins if isinstance(options.bins, list) else []
            stated: list[Any] = [*(options.range or ()), *edges, *filter(None, [options.width])]
            try:
                time = np.result_type(*{one.time for one in types}, *stated)
            except (OverflowError, TypeError):
                raise _no_common_unit(data_set.name) from None
        unit = max(one.unit for one in data_set.members)
        summary = cls(data_set.name, types, time, data_set.members[0].reader.noun, unit)
        if not isinstance(question := question_for(data_set, options), ExtentQuestion):
            return summary._replace(labels=frozenset().union(*answers.values()))
        extents = map(summary._in_common, answers, answers.values())
        found = reduce(Extent.merge, extents, question.empty_answer())
        lowest, highest = (tuple(x.reshape(-1).tolist()) for x in (found.lowest, found.highest))
        return summary._replace(lowest=lowest, highest=highest)

    @property
    def extremes(self) -> tuple[Any, Any] | None:
        low, high = min(self.lowest), max(self.highest)
        return (low, high) if low <= high else None

    @property
    def type_names(self) -> str:
        if self.types[0] is LABELS:
            return "text"
        return (
            "+".join(sorted({one.name for one in self.types}))
            if self.time is None
            else str(self.time)
        )

    @property
    def shown_type(self) -> NumberType:
        if self.time is not None:
            zones = {one.zone for one in self.types}
            return NumberType("time64", self.time, zones.pop() if len(zones) == 1 else None)
        if all(one.name == self.types[0].name for one in self.types):
            return self.types[0]
        return FLOAT64._replace(mixed=self.types)

    @property
    def is_whole(self) -> bool:
        return not any(one.is_float for one in self.types)

    def in_unit(self, given: Any) -> Array:
        assert self.time is not None
        if (converted := times.in_unit(given, self.time)) is None:
            raise _no_common_unit(self.name)
        return converted

    def axis_for(self, use: str, options: Options) -> Axis:
        with self._blamed():
            if self.types[0] is LABELS:
                return self._resolved(truebin.Categories(), None, options)
            if use == CENSUS:
                return self._resolved(_CENSUS_EDGES, None, replace(options, closed="left"))
            if use == QUANTILES and kind_of(self.time) != "times":  # Durations, as their ticks.
                fine = truebin.Log(per_decade=_FINE_PER_DECADE)
                return self._resolved(fine, None, options, INT64 if self.time else None)
            bounds = self._bounds(options)
            if use == QUANTILES:
                return self._resolved(_FINE_BINS, None, options, INT64)
            if use == DISTANCE and not (options.log or isinstance(options.bins, list)):
                return self._resolved(_FINE_BINS, bounds, options)
            if options.log:
                return self._fitting_log(bounds, options)
            return self._resolved(self._asked_for(use, options), bounds, options)

    def _asked_for(self, use: str, options: Options) -> Any:
        if options.width is not None:
            return truebin.Width(options.width)
        if options.every:
            return truebin.Calendar(options.every)
        if isinstance(options.bins, list):
            return options.bins if self.time is None else [*map(self.in_unit, options.bins)]
        is_left_to_us = options.bins is None and options.range is None and use == PICTURE
        return (
            truebin.Nice()
            if options.bins == "nice" or is_left_to_us
            else options.bins or _PROGRAMS_BINS
        )

    def _bounds(self, options: Options) -> Any:
        bounds: Any = options.range
        if bounds and self.time is not None:
            return tuple(map(self.in_unit, bounds))
        return tuple(map(float, bounds)) if bounds and self._are_floats else bounds

    def _fitting_log(self, bounds: Any, options: Options) -> Axis:
        """Takes the finest ladder that has few enough bins, each of which can hold a value."""
        most = options.bins if isinstance(options.bins, int) else _MOST_LOG_BINS
        for per in _PER_DECADE:
            ladder = self._resolved(truebin.Log(per_decade=per), bounds, options)
            if ladder.size <= most and (per == 1 or not self._has_gaps(ladder)):
                return ladder
        for decades in range(2, 100):
            ladder = self._resolved(Decades(decades), bounds, options)
            if ladder.size <= most:
                break
        return ladder

    def _has_gaps(self, axis: Axis) -> bool:
        """Tells whether the bins of an axis are too narrow for integers, or for constant data."""
        if axis.size == 1 and (extremes := self.extremes) and extremes[0] == extremes[1]:
            return True
        return self.is_whole and not np.diff(axis.thresholds(INT64).binning.thresholds()).all()

    def _resolved(
        self, bins: Any, bounds: Any, options: Options, data: NumberType | None = None
    ) -> Axis:
        request = _parsing.request(bins, bounds, options.closed, absolute=options.absolute)
        axis = request.resolve(data or self.shown_type, self._answer)
        axis.edges()  # Whatever is wrong with the edges shows before a value is counted.
        return axis

    def _answer(self, question: Question | QuantilesQuestion) -> Any:
        """Answers what bins ask about the data set, from what has been measured of it."""
        if not isinstance(question, ExtentQuestion):
            return self.labels
        if question.by_sign:
            return Extent(np.array(self.lowest, object), np.array(self.highest, object))
        return Extent(np.array(min(self.lowest), object), np.array(max(self.highest), object))

    @property
    def _are_floats(self) -> bool:
        return all(one.is_float for one in self.types)

    def _in_common(self, own: NumberType, extent: Extent) -> Extent:
        def converted(end: Any) -> Any:
            if own.time is not None and math.isfinite(end):
                return int(self.in_unit(np.array(end).view(own.time)).view(np.int64))
            return float(end) if self._are_floats else end  # Text may have begun as integers.

        return Extent(*map(np.vectorize(converted, [object]), (extent.lowest, extent.highest)))

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError) as error:
            raise InputError(f"{quoted(self.name)}: {cause_of(error)}") from None


def _no_common_unit(name: str) -> InputError:
    return InputError(f"no unit of time holds both the values and the range of {quoted(name)}")
