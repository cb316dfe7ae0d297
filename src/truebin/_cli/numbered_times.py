"""Reads numbers as times, for --dates: as digits, as ticks since 1970, or as days of a sheet."""

from __future__ import annotations

import datetime
from contextlib import closing
from typing import NamedTuple

import numpy as np

from truebin._arrays.column import Strided
from truebin._arrays.number_type import Array, NumberType
from truebin._cli.readers.reader import Field, Reader, Request

KINDS = "ymd", "epoch", "serial"
# The numbers that spreadsheets give the days of 1954 to 2064.
USUAL_SERIALS = range(20_000, 60_000)

# Before March 1900 those numbers count a leap day that never was, and they end with the year 9999.
_FIRST_SERIAL, _SERIAL_OF_1970, _LAST_SERIAL = 61, 25_569, 2_958_466
_DATE_DIGITS = 8
# The seconds in each further pair of digits, and its limit.
_CLOCK = (3600, 24), (60, 60), (1, 60)
# The times from 1973 to 5138 lie within these seconds, so their size tells their unit.
_FIRST_SECOND, _LAST_SECOND = 10**8, 10**11
_UNITS = ("s", "ms", "us", "ns")


class NumberedTimes(NamedTuple):
    """Numbered times are numbers that stand for times, in one of the `KINDS`."""

    kind: str
    fineness: int  # The pairs of digits after the date, or the factors of 1000 in a second.
    has_fractions: bool = False

    @staticmethod
    def of(reader: Reader, field: Field, kind: str, is_named: bool) -> NumberedTimes | None:
        """Judges a series by its first values. Unless it `is_named`, those must look like times."""
        first = _first_values(reader, field)
        if not first.size:
            return NumberedTimes(kind, 0) if is_named else None
        usual = abs(int(np.sort(first)[first.size // 2]))
        if kind == "serial":
            found = NumberedTimes(kind, 0, first.dtype.kind == "f")
            return found if is_named or usual in USUAL_SERIALS else None
        if kind == "epoch":
            fineness = sum(usual >= _LAST_SECOND * 1000**power for power in range(3))
            found = NumberedTimes(kind, fineness, first.dtype.kind == "f")
            return found if is_named or usual >= _FIRST_SECOND else None
        found = NumberedTimes(kind, min(max(len(str(usual)) - _DATE_DIGITS, 0) // 2, len(_CLOCK)))
        return found if is_named or found._from_digits(first)[1].mean() > 0.5 else None

    @property
    def type(self) -> NumberType:
        if self.kind != "epoch":
            has_clock = self.fineness or self.has_fractions
            return NumberType("time64", np.dtype("M8[s]" if has_clock else "M8[D]"))
        return NumberType("time64", np.dtype(f"M8[{_UNITS[self._unit]}]"), datetime.UTC)

    @property
    def _unit(self) -> int:
        """The unit of the result. A float64 holds a time of today to within a microsecond."""
        return max(self.fineness, 2) if self.has_fractions else self.fineness

    def converted(self, values: Strided) -> Strided:
        """Raises a ValueError that names the first number which is no such time."""
        numbers, is_null = values.as_numpy()
        is_null = is_null | (numbers != numbers)
        numbers = np.where(is_null, 0, numbers)
        read = {"ymd": self._from_digits, "epoch": self._from_epoch, "serial": self._from_serial}
        with np.errstate(invalid="ignore", over="ignore"):
            ticks, are_right = read[self.kind](numbers)
        if (wrong := numbers[~(are_right | is_null)]).size:
            kind = (
                f"count of {_UNITS[self.fineness]} since 1970" if self.kind == "epoch" else "date"
            )
            number = f"{wrong[0]}".removesuffix(".0")
            raise ValueError(
                f"{number} is no {kind} like the others; --missing {number} counts it as missing"
            )
        return Strided.with_nulls(ticks, self.type, is_null)

    def _from_epoch(self, numbers: Array) -> tuple[Array, Array]:
        sizes, per_second = np.abs(numbers.astype(np.float64)), 1000.0**self.fineness
        # The present in the next coarser unit would pass for the first weeks of 1970.
        is_coarser = (self.fineness > 0) & (sizes >= 1e6 * per_second) & (sizes < 4e6 * per_second)
        are_right = (sizes < min(_LAST_SECOND * per_second, 2.0**63)) & ~is_coarser
        factor, whole = 1000 ** (self._unit - self.fineness), numbers.astype(np.int64)
        if numbers.dtype.kind != "f":
            return whole * factor, are_right
        # Without `has_fractions`, a late fraction is cut off, which moves no time across an edge.
        rest = np.rint((numbers - whole) * factor) if self.has_fractions else numbers // 1 - whole
        return whole * factor + rest.astype(np.int64), are_right

    def _from_serial(self, numbers: Array) -> tuple[Array, Array]:
        days = numbers.astype(np.float64) - _SERIAL_OF_1970
        ticks = np.rint(days * 86_400) if self.has_fractions else np.floor(days)
        return ticks.astype(np.int64), (numbers >= _FIRST_SERIAL) & (numbers < _LAST_SERIAL)

    def _from_digits(self, numbers: Array) -> tuple[Array, Array]:
        rest, seconds = numbers.astype(np.int64), 0
        are_right = rest == numbers
        for length, limit in reversed(_CLOCK[: self.fineness]):
            rest, part = np.divmod(rest, 100)
            seconds, are_right = seconds + part * length, are_right & (part < limit)
        year, month, day = rest // 10_000, rest // 100 % 100, rest % 100
        months = ((year - 1970) * 12 + month - 1).view("M8[M]")
        days = months.astype("M8[D]") + (day - 1).view("m8[D]")
        are_right &= (year >= 1000) & (year <= 9999) & (month >= 1) & (month <= 12)
        are_right &= days.astype("M8[M]") == months
        return days.astype(self.type.dtype).view(np.int64) + seconds, are_right


def _first_values(reader: Reader, field: Field) -> Array:
    with reader.source.blamed(), closing(reader.blocks(Request([field], {}))) as blocks:
        for block in blocks:
            numbers, is_null = block.values.as_numpy()
            if (known := numbers[~is_null & np.isfinite(numbers)]).size:
                return known
    return np.zeros(0)
