"""Defines a series of one file, a data set of several, and the type that such series share."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays import times
from truebin._arrays.column import Strided, converted
from truebin._arrays.number_type import FLOAT64, Array, Dictionary, NumberType
from truebin._arrays.ticks import SECONDS, tick_of
from truebin._cli.bounds import Bound, depends_on_clock, kind_of, value_of
from truebin._cli.messages import InputError, quoted
from truebin._cli.numbered_times import NumberedTimes
from truebin._cli.readers.reader import Field, Reader

LABELS = NumberType("int32", dictionary=Dictionary(()))


class Series(NamedTuple):
    reader: Reader
    field: Field
    as_times: NumberedTimes | None = None  # Where its numbers stand for times.

    @property
    def type(self) -> NumberType:
        if self.field.as_labels:
            return LABELS
        with self.reader.source.blamed():
            stored = self.reader.type_of(self.field.name)
        return stored if self.as_times is None else self.as_times.type

    @property
    def label(self) -> str:
        return f"{quoted(self.field.name)} in {self.reader.source.label}"

    @property
    def unit(self) -> str:
        return "" if self.type is LABELS else self.reader.unit_of(self.field.name)

    @property
    def kind(self) -> str:
        return "text" if self.field.as_labels else kind_of(self.type.time)

    @property
    def clocks(self) -> dict[str, datetime.tzinfo | None]:
        """The zones or offsets that its times have had so far, by name. Dates have no clock."""
        if self.kind != "times" or tick_of(self.type.dtype) >= SECONDS["D"]:
            return {}
        zones = self.reader.offsets_of(self.field.name) or [self.type.zone]
        return {times.name_of_zone(zone) if zone else "no zone": zone for zone in zones}


class DataSet(NamedTuple):
    name: str
    members: tuple[Series, ...]
    is_pooled: bool = False

    @property
    def kind(self) -> str:
        return self.members[0].kind

    @property
    def noun(self) -> str:
        return self.members[0].reader.noun

    def require_one_kind(self) -> None:
        """Refuses series that could not share an axis, or a sum."""
        units = {one.unit: f"is in {quoted(one.unit)}" for one in self.members if one.unit}
        kinds = {one.kind: f"holds {one.kind}" for one in self.members}
        for about, words in (("unit", units), ("kind", kinds)):
            if len(words) > 1:
                first = {getattr(one, about): one.label for one in reversed(self.members)}
                held = " and ".join(f"{first[key]} {said}" for key, said in words.items())
                raise InputError(f"{held}, which cannot share a histogram; choose with --column")


class SharedType(NamedTuple):
    """A shared type says how the values of some series are compared and shown."""

    name: str  # Of their data set.
    types: tuple[NumberType, ...]  # Of each series.
    unit: str = ""
    time: np.dtype[Any] | None = None  # The unit in which all their times are compared.
    zone: datetime.tzinfo | None = None  # The clock on which those are read.
    clocks: tuple[str, ...] = ()  # The names of several, if no one clock has been chosen.

    @classmethod
    def of(
        cls, data_set: DataSet, zone: datetime.tzinfo | None, bounds: Sequence[Bound] = ()
    ) -> SharedType:
        """Takes the `zone` that was asked for, and a unit that also holds the `bounds`."""
        members = data_set.members
        types = tuple(one.type for one in members)
        shared = cls(data_set.name, types, max(one.unit for one in members))
        if types[0].time is None:
            return shared
        clocks = {name: own for one in members for name, own in one.clocks.items()}
        if clocks and (zone or len(clocks) == 1):
            shared = shared._replace(zone=zone or next(iter(clocks.values())))
        elif clocks:
            shared = shared._replace(zone=datetime.UTC, clocks=tuple(sorted(clocks)))
        try:
            units = [*{one.time for one in types}, *map(shared.value_of, bounds)]
            return shared._replace(time=np.result_type(*units))
        except (OverflowError, TypeError):
            raise shared._no_common_unit() from None

    @property
    def has_labels(self) -> bool:
        return self.types[0].dictionary is not None

    @property
    def is_whole(self) -> bool:
        return not any(one.is_float for one in self.types)

    @property
    def are_floats(self) -> bool:
        return all(one.is_float for one in self.types)

    @property
    def spelled(self) -> str:
        if self.time is not None:
            return str(self.time)
        return "text" if self.has_labels else "+".join(sorted({one.name for one in self.types}))

    @property
    def shown(self) -> NumberType:
        """The type of edges. Numbers of several types each meet those by their own rule."""
        if self.time is not None:
            return NumberType("time64", self.time, self.zone)
        if all(one.name == self.types[0].name for one in self.types):
            return self.types[0]
        return FLOAT64._replace(mixed=self.types)

    @property
    def ranked(self) -> NumberType:
        """The one type in which all the values are put in order."""
        if not self.shown.mixed:
            return self.shown
        is_common = all(one.is_numpys_own for one in self.types)
        return NumberType(NumberType.common(self.types).name) if is_common else FLOAT64

    def require_one_clock(self, needing: str) -> None:
        if self.clocks:
            raise InputError(
                f"{needing} depends on the clock, but {quoted(self.name)} has times in "
                f"{', '.join(self.clocks)}; choose one with --tz, as in --tz UTC"
            )

    def value_of(self, bound: Bound) -> Any:
        if depends_on_clock(bound):
            self.require_one_clock(f"the bound {bound}")
        return value_of(bound, self.zone)

    def in_unit(self, given: Any) -> Array:
        assert self.time is not None
        if (found := times.in_unit(given, self.time)) is None:
            raise self._no_common_unit()
        return found

    def admits(self, values: Strided) -> bool:
        """Tells whether the values are of a known type. A column of text may widen at first."""
        return self.has_labels or values.type in self.types

    def binned(self, values: Strided) -> Strided:
        """Gives times their shared unit and zone, and codes their labels."""
        if not self.has_labels and (self.time is None or values.type == self.shown):
            return values
        if self.has_labels or values.type[:2] == self.shown[:2]:
            return Strided(values.array, self.shown, values.nulls, values.null_flag)
        stored, is_null = values.as_numpy()
        with_nat = np.where(is_null, np.array("NaT", values.type.dtype), stored)
        return Strided(self.in_unit(with_nat), self.shown)

    def in_one_type(self, values: Strided) -> Strided:
        if not self.shown.mixed:
            return self.binned(values)
        return converted(values, self.ranked)

    def _no_common_unit(self) -> InputError:
        return InputError(
            f"no unit of time holds both the values and the range of {quoted(self.name)}"
        )
