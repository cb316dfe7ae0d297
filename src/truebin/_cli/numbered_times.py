"""Reads numbers as times, for --dates.

- `ymd`: the digits spell a date, as in 20310129. Hours, minutes and seconds may follow.
- `epoch`: the number is the time since 1970, in seconds, ms, us or ns.
- `serial`: the number counts days since 1900, as in a spreadsheet.
"""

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

# Serial numbers are valid from March 1900 to the end of 9999. Earlier ones are off by a day, since
# spreadsheets count a 29 February 1900 that never was.
_FIRST_SERIAL, _SERIAL_OF_1970, _LAST_SERIAL = 61, 25_569, 2_958_466
_DATE_DIGITS = 8
# For the pairs of digits after a date (hours, minutes, seconds): the seconds in one, and its limit.
_CLOCK = (3600, 24), (60, 60), (1, 60)
# The years 1973 to 5138, in seconds since 1970. The two bounds lie a factor of 1000 apart, so the
# size of such a time tells which of the `_UNITS` it is in.
_FIRST_SECOND, _LAST_SECOND = 10**8, 10**11
_UNITS = ("s", "ms", "us", "ns")


class NumberedTimes(NamedTuple):
    """A rule that converts the numbers of one series to times."""

    kind: str  # One of `KINDS`.
    # For ymd, how many pairs of digits follow the date. For epoch, the unit's index in `_UNITS`.
    fineness: int
    has_fractions: bool = False  # Whether the first values of an epoch or serial were floats.

    @staticmethod
    def of(reader: Reader, field: Field, kind: str, is_named: bool) -> NumberedTimes | None:
        """Derives the rule for a series from its first values.

        Returns None if the values do not look like times, unless the user has named the series.
        """
        first = _first_values(reader, field)
        if not first.size:
            return NumberedTimes(kind, 0) if is_named else None
        typical = abs(int(np.sort(first)[first.size // 2]))
        are_floats = first.dtype.kind == "f"
        if kind == "serial":
            rule = NumberedTimes(kind, 0, are_floats)
            return rule if is_named or typical in USUAL_SERIALS else None
        if kind == "epoch":
            fineness = sum(typical >= _LAST_SECOND * 1000**power for power in range(3))
            rule = NumberedTimes(kind, fineness, are_floats)
            return rule if is_named or typical >= _FIRST_SECOND else None
        clock_digits = max(len(str(typical)) - _DATE_DIGITS, 0)
        rule = NumberedTimes(kind, min(clock_digits // 2, len(_CLOCK)))
        if is_named:
            return rule
        _, are_valid = rule._from_digits(first)
        return rule if are_valid.mean() > 0.5 else None

    @property
    def type(self) -> NumberType:
        """The type of the converted times."""
        if self.kind != "epoch":
            has_clock = self.fineness or self.has_fractions
            return NumberType("time64", np.dtype("M8[s]" if has_clock else "M8[D]"))
        return NumberType("time64", np.dtype(f"M8[{_UNITS[self._unit]}]"), datetime.UTC)

    @property
    def _unit(self) -> int:
        """The index in `_UNITS` of the unit of converted epoch times.

        Fractions are kept to microseconds, since a float64 holds a time of today that precisely.
        """
        return max(self.fineness, 2) if self.has_fractions else self.fineness

    def converted(self, values: Strided) -> Strided:
        """Converts a block of numbers to times. NaN becomes null.

        Raises a `ValueError` that names the first number which is no valid time under this rule.
        """
        numbers, is_null = values.as_numpy()
        is_null = is_null | (numbers != numbers)
        numbers = np.where(is_null, 0, numbers)
        # Each of these returns the ticks, and which of the numbers are valid.
        read = {"ymd": self._from_digits, "epoch": self._from_epoch, "serial": self._from_serial}
        with np.errstate(invalid="ignore", over="ignore"):
            ticks, are_valid = read[self.kind](numbers)
        if (wrong := numbers[~(are_valid | is_null)]).size:
            expected = "date"
            if self.kind == "epoch":
                expected = f"count of {_UNITS[self.fineness]} since 1970"
            number = f"{wrong[0]}".removesuffix(".0")
            raise ValueError(
                f"{number} is no {expected} like the others; "
                f"--missing {number} counts it as missing"
            )
        return Strided.with_nulls(ticks, self.type, is_null)

    def _from_epoch(self, numbers: Array) -> tuple[Array, Array]:
        sizes = np.abs(numbers.astype(np.float64))
        per_second = 1000.0**self.fineness
        # A time of today in the next coarser unit, such as seconds among milliseconds, would pass
        # for a time in the first weeks of 1970. So those weeks are refused.
        is_coarser = (self.fineness > 0) & (sizes >= 1e6 * per_second) & (sizes < 4e6 * per_second)
        are_valid = (sizes < min(_LAST_SECOND * per_second, 2.0**63)) & ~is_coarser
        factor = 1000 ** (self._unit - self.fineness)
        whole = numbers.astype(np.int64)
        if numbers.dtype.kind != "f":
            return whole * factor, are_valid
        # Without `has_fractions`, the column began with integers. A later fraction is rounded down,
        # which moves no time across an edge.
        rest = np.rint((numbers - whole) * factor) if self.has_fractions else numbers // 1 - whole
        return whole * factor + rest.astype(np.int64), are_valid

    def _from_serial(self, numbers: Array) -> tuple[Array, Array]:
        days = numbers.astype(np.float64) - _SERIAL_OF_1970
        ticks = np.rint(days * 86_400) if self.has_fractions else np.floor(days)
        return ticks.astype(np.int64), (numbers >= _FIRST_SERIAL) & (numbers < _LAST_SERIAL)

    def _from_digits(self, numbers: Array) -> tuple[Array, Array]:
        rest = numbers.astype(np.int64)
        seconds = 0
        are_valid = rest == numbers
        for length, limit in reversed(_CLOCK[: self.fineness]):
            rest, part = np.divmod(rest, 100)
            seconds = seconds + part * length
            are_valid = are_valid & (part < limit)
        year, month, day = rest // 10_000, rest // 100 % 100, rest % 100
        months = ((year - 1970) * 12 + month - 1).view("M8[M]")
        days = months.astype("M8[D]") + (day - 1).view("m8[D]")
        are_valid &= (year >= 1000) & (year <= 9999) & (month >= 1) & (month <= 12)
        are_valid &= days.astype("M8[M]") == months  # A day such as 30 February leaves its month.
        return days.astype(self.type.dtype).view(np.int64) + seconds, are_valid


def _first_values(reader: Reader, field: Field) -> Array:
    """Returns the finite values in the first block of a series that has any."""
    with reader.source.blamed(), closing(reader.blocks(Request([field], {}))) as blocks:
        for block in blocks:
            numbers, is_null = block.values.as_numpy()
            if (known := numbers[~is_null & np.isfinite(numbers)]).size:
                return known
    return np.zeros(0)
