"""Chooses the bins of a data set, from the flags and from what was measured."""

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
from truebin import _spec
from truebin._arrays import times
from truebin._arrays.number_type import FLOAT64, Array, NumberType
from truebin._arrays.selection import Arrays
from truebin._bins.even import Even
from truebin._bins.kind import Kind
from truebin._cli.bounds import kind_of
from truebin._cli.choice import LABELS, DataSet
from truebin._cli.messages import InputError, cause_of, quoted
from truebin._cli.options import Options
from truebin._statistics import Measure, Measured

Extents: TypeAlias = Mapping[NumberType, Measured]  # As Python's numbers, for each type met.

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


def measure_for(data_set: DataSet, options: Options) -> Measure:
    is_text = data_set.kind == "text"
    return Measure(by_sign=options.log or bool(options.quantiles), finds_labels=is_text)


def depends_on_values(options: Options) -> bool:
    return bool(options.quantiles) or not options.has_stated_ends


class Plan(NamedTuple):
    """Holds all that decides the bins of a data set. Counts made under another plan are void."""

    name: str
    types: tuple[NumberType, ...]  # Of each series.
    time: np.dtype[Any] | None  # The unit in which all its times are compared.
    noun: str
    unit: str
    lowest: tuple[Any, ...] = ()  # One, or one for each sign. Crossed where there is no value.
    highest: tuple[Any, ...] = ()
    labels: frozenset[str] = frozenset()

    @classmethod
    def of(cls, data_set: DataSet, options: Options, extents: Extents) -> Plan:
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
        plan = cls(data_set.name, types, time, data_set.members[0].reader.noun, unit)
        nothing = Measured.of_nothing(measure_for(data_set, options).shape)
        found = reduce(Measured.joined, map(plan._in_common, extents, extents.values()), nothing)
        lowest, highest = (tuple(ends.reshape(-1).tolist()) for ends in found[:2])
        return plan._replace(lowest=lowest, highest=highest, labels=found.labels)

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

    def kind_for(self, use: str, options: Options) -> Kind:
        """Returns resolved bins."""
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

    def _fitting_log(self, bounds: Any, options: Options) -> Kind:
        """Takes the finest ladder that has few enough bins, each of which can hold a value."""
        most = options.bins if isinstance(options.bins, int) else _MOST_LOG_BINS
        for per in _PER_DECADE:
            ladder = self._resolved(truebin.Log(per_decade=per), bounds, options)
            if ladder.count <= most and (per == 1 or not self._has_gaps(ladder)):
                return ladder
        asked = self._parsed(truebin.Log(per_decade=1), bounds, options)
        for decades in range(2, 100):
            ladder = self._with_values(asked.but(base=10**decades))
            if ladder.count <= most:
                break
        return ladder

    def _has_gaps(self, kind: Kind) -> bool:
        """Tells whether its bins are too narrow for integers, or for constant data."""
        if kind.count == 1 and (extremes := self.extremes) and extremes[0] == extremes[1]:
            return True
        return self.is_whole and not np.diff(kind.bins(INT64).binning.thresholds()).all()

    def _parsed(self, bins: Any, bounds: Any, options: Options) -> Kind:
        how = {"closed": options.closed, "absolute": options.absolute, "threads": None}
        return _spec.histogram(Arrays(()), bins, bounds, False, None, None, **how).kinds[0]

    def _resolved(
        self, bins: Any, bounds: Any, options: Options, data: NumberType | None = None
    ) -> Kind:
        return self._with_values(self._parsed(bins, bounds, options), data)

    def _with_values(self, asked: Kind, data: NumberType | None = None) -> Kind:
        data, measured = data or self.shown_type, None
        if (measure := asked.measure) is not None:
            ends = (self.lowest, self.highest)
            ends = ends if measure.by_sign else (min(self.lowest), max(self.highest))
            measured = Measured(
                np.array(ends[0], object), np.array(ends[1], object), (), self.labels
            )
        kind = asked.resolved(data, measured)
        if isinstance(kind, Even) and data.time is not None and measured is not None:
            kind = kind.but(given=tuple(np.array(kind.given).view(data.time)))  # From ticks.
        kind.bins(data)  # Whatever is wrong with the edges shows before a value is counted.
        return kind

    @property
    def _are_floats(self) -> bool:
        return all(one.is_float for one in self.types)

    def _in_common(self, own: NumberType, measured: Measured) -> Measured:
        def converted(end: Any) -> Any:
            if own.time is not None and math.isfinite(end):
                return int(self.in_unit(np.array(end).view(own.time)).view(np.int64))
            return float(end) if self._are_floats else end  # Text may have begun as integers.

        lowest, highest = (np.vectorize(converted, [object])(ends) for ends in measured[:2])
        return measured._replace(lowest=lowest, highest=highest)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError) as error:
            raise InputError(f"{quoted(self.name)}: {cause_of(error)}") from None


def _no_common_unit(name: str) -> InputError:
    return InputError(f"no unit of time holds both the values and the range of {quoted(name)}")
