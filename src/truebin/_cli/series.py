"""Defines what a histogram is made of: series, data sets, and the type that they share.

A *series* is one column, tensor or array of one file. A *data set* is all the series that are
binned on the same edges, such as the columns of one name in several files.
"""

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

# The type of a series that is counted by label. Its numbers are codes that stand for the labels.
LABELS = NumberType("int32", dictionary=Dictionary(()))


class Series(NamedTuple):
    """One column, tensor or array of one file."""

    reader: Reader
    field: Field
    as_times: NumberedTimes | None = None  # Set if --dates reads its numbers as times.

    @property
    def type(self) -> NumberType:
        """The type of the values as they are counted. May raise `NotNumericError`."""
        if self.field.as_labels:
            return LABELS
        with self.reader.source.blamed():
            stored = self.reader.type_of(self.field.name)
        return stored if self.as_times is None else self.as_times.type

    @property
    def label(self) -> str:
        """What messages call the series, such as "'price' in sales.csv"."""
        return f"{quoted(self.field.name)} in {self.reader.source.label}"

    @property
    def unit(self) -> str:
        """The unit that its cells were written with, such as $ or %, or an empty string."""
        return "" if self.type is LABELS else self.reader.unit_of(self.field.name)

    @property
    def kind(self) -> str:
        """One of "numbers", "times", "durations" and "text"."""
        return "text" if self.field.as_labels else kind_of(self.type.time)

    @property
    def clocks(self) -> dict[str, datetime.tzinfo | None]:
        """The time zones or offsets that its times have had so far, by name.

        Times without a zone give the entry "no zone". Dates without a time of day give no entry.
        """
        if self.kind != "times" or tick_of(self.type.dtype) >= SECONDS["D"]:
            return {}
        zones = self.reader.offsets_of(self.field.name) or [self.type.zone]
        return {times.name_of_zone(zone) if zone else "no zone": zone for zone in zones}


class DataSet(NamedTuple):
    """The series that are binned on the same edges. Each comes from one file."""

    name: str
    members: tuple[Series, ...]
    is_pooled: bool = False  # Whether --pool has joined series of different names.

    @property
    def kind(self) -> str:
        return self.members[0].kind

    @property
    def noun(self) -> str:
        """What the files call a series, such as "column" or "tensor"."""
        return self.members[0].reader.noun

    def require_one_kind(self) -> None:
        """Raises an `InputError` if the members differ in their units or in their kinds."""
        first_with_unit: dict[str, Series] = {}
        first_of_kind: dict[str, Series] = {}
        for series in self.members:
            first_with_unit.setdefault(series.unit, series)
            first_of_kind.setdefault(series.kind, series)
        units = [
            f"{series.label} is in {quoted(unit)}"
            for unit, series in first_with_unit.items()
            if unit
        ]
        # Numbers without a unit can join any unit but per cent, since they may be fractions.
        if "%" in first_with_unit and "" in first_with_unit:
            units.append(f"{first_with_unit[''].label} has no unit")
        kinds = [f"{series.label} holds {kind}" for kind, series in first_of_kind.items()]
        for differences in (units, kinds):
            if len(differences) > 1:
                facts = " and ".join(differences)
                raise InputError(f"{facts}, which cannot share a histogram; choose with --column")


class SharedType(NamedTuple):
    """The types of a data set's series, and how their values are compared and shown together."""

    name: str  # The name of the data set.
    types: tuple[NumberType, ...]  # One for each series.
    unit: str = ""  # Such as $ or %.
    time: np.dtype[Any] | None = None  # The dtype in which all times or durations are compared.
    zone: datetime.tzinfo | None = None  # The time zone in which times are binned and shown.
    # The names of the data's time zones, if there are several and --tz has not chosen one.
    clocks: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, data_set: DataSet, zone: datetime.tzinfo | None, bounds: Sequence[Bound] = ()
    ) -> SharedType:
        """Finds the type that the series of a data set share.

        `zone` is the value of --tz. Times and durations get a unit that is fine enough for all the
        series, and also for the `bounds`.
        """
        members = data_set.members
        types = tuple(series.type for series in members)
        shared = cls(data_set.name, types, max(series.unit for series in members))
        if types[0].time is None:
            return shared
        clocks: dict[str, datetime.tzinfo | None] = {}
        for series in members:
            clocks |= series.clocks
        if clocks and (zone or len(clocks) == 1):
            shared = shared._replace(zone=zone or next(iter(clocks.values())))
        elif clocks:
            shared = shared._replace(zone=datetime.UTC, clocks=tuple(sorted(clocks)))
        try:
            dtypes = {member.time for member in types}
            return shared._replace(time=np.result_type(*dtypes, *map(shared.value_of, bounds)))
        except (OverflowError, TypeError):
            raise shared._no_common_unit() from None

    @property
    def has_labels(self) -> bool:
        return self.types[0].dictionary is not None

    @property
    def is_whole(self) -> bool:
        """Whether no series holds floats. Times and durations count as whole numbers."""
        return not any(member.is_float for member in self.types)

    @property
    def are_floats(self) -> bool:
        return all(member.is_float for member in self.types)

    @property
    def spelled(self) -> str:
        """The name of the type in the output, such as "float32+int64" or "text"."""
        if self.time is not None:
            return str(self.time)
        return (
            "text" if self.has_labels else "+".join(sorted({member.name for member in self.types}))
        )

    @property
    def shown(self) -> NumberType:
        """The type for which the axis is made, and in which its edges are shown.

        Series of different number types give float64, with their own types in `mixed`. Each series
        is then still binned by the rule for its own type.
        """
        if self.time is not None:
            return NumberType("time64", self.time, self.zone)
        if all(member.name == self.types[0].name for member in self.types):
            return self.types[0]
        return FLOAT64._replace(mixed=self.types)

    @property
    def ranked(self) -> NumberType:
        """The one type to which all values are converted when they are ranked, as for quantiles."""
        if not self.shown.mixed:
            return self.shown
        are_numpy_types = all(member.is_numpys_own for member in self.types)
        return NumberType(NumberType.common(self.types).name) if are_numpy_types else FLOAT64

    def require_one_clock(self, needing: str) -> None:
        """Raises an `InputError` if the data has several time zones and --tz has chosen none.

        `needing` names the flag or the bound that needs one zone.
        """
        if self.clocks:
            raise InputError(
                f"{needing} depends on the clock, but {quoted(self.name)} has times in "
                f"{', '.join(self.clocks)}; choose one with --tz, as in --tz UTC"
            )

    def value_of(self, bound: Bound) -> Any:
        """Returns a bound's value. A time without an offset is read in the shared zone."""
        if depends_on_clock(bound):
            self.require_one_clock(f"the bound {bound}")
        return value_of(bound, self.zone)

    def in_unit(self, given: Any) -> Array:
        """Converts times to the shared unit, or raises an `InputError` if that changes one."""
        assert self.time is not None
        if (exact := times.in_unit(given, self.time)) is None:
            raise self._no_common_unit()
        return exact

    def admits(self, values: Strided) -> bool:
        """Tells whether a block of values has one of the types that were known beforehand.

        A column in a text file may widen during the first pass, say from integers to floats.
        """
        return self.has_labels or values.type in self.types

    def binned(self, values: Strided) -> Strided:
        """Prepares a block of values for binning.

        Times get the shared unit and zone, and the codes of labels get the shared dictionary.
        Numbers stay as they are.
        """
        if not self.has_labels and (self.time is None or values.type == self.shown):
            return values
        if self.has_labels or values.type[:2] == self.shown[:2]:  # The same `name` and `time`.
            return Strided(values.array, self.shown, values.nulls, values.null_flag)
        stored, is_null = values.as_numpy()
        with_nat = np.where(is_null, np.array("NaT", values.type.dtype), stored)
        return Strided(self.in_unit(with_nat), self.shown)

    def in_one_type(self, values: Strided) -> Strided:
        """Prepares a block of values for ranking, by converting it to the type `ranked`."""
        if not self.shown.mixed:
            return self.binned(values)
        return converted(values, self.ranked)

    def _no_common_unit(self) -> InputError:
        return InputError(
            f"no unit of time holds both the values and the range of {quoted(self.name)}"
        )
