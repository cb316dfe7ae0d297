"""Makes bins of one width over a range that is given or measured, by the exact rule."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from truebin import _errors
from truebin._arguments import shown
from truebin._arrays import parameters
from truebin._arrays.number_type import CODES, Array, NumberType
from truebin._bins.kind import Bins, Kind, is_automatic, remembered
from truebin._core import Binning
from truebin._statistics import EXTENT, Measure, Measured

_PLAIN = (int, float)
_WIDEST = {"u": "u8", "f": "f8", "V": "f8"}  # By the kind of dtype, unless it is int64.
_LARGEST, _LAST_TICK = sys.float_info.max, 2**63 - 1


@dataclass(repr=False)
class Even(Kind):
    """Is given two bounds, of which None is automatic, or nothing for an automatic range."""

    name = "even"
    takes_slices = True

    may_be_empty: bool = True  # Equal bounds are then moved apart, as for constant data.

    @property
    def measure(self) -> Measure | None:
        return EXTENT if is_automatic(self.given) else None

    def resolved(self, data: NumberType, measured: Measured | None) -> Kind:
        if measured is None:
            given = self.bounds(data)
        elif self.given or self.absolute:
            if self.absolute and self.given and self.given[0] is None:
                zeros = np.zeros_like(measured.lowest)
                measured = measured.joined(Measured(zeros, zeros))
            given = self._completed(self.bounds(data) if self.given else (0, None), data, measured)
        else:
            given = self._automatic(data, measured)
        if data.mixed and not self.by_slice and given[0] == given[1]:
            # Each type would move them apart by an amount of its own.
            given = tuple(self.but(given=given).bins(data).edges().values[[0, -1]].tolist())
        if measured is not None and data.time is not None and not self.by_slice:
            # Ticks would be refused as bounds, were it resolved once more.
            ticks = [min(max(plain(one), -_LAST_TICK), _LAST_TICK) for one in given]
            given = tuple(np.array(ticks, np.int64).view(data.time))
        return self if given is self.given else self.but(given=given)

    def accumulating(self, data: NumberType) -> Even:
        strict = Even(self.count, self.given, right=self.right, may_be_empty=False)
        bounds = tuple(map(plain, strict.bounds(data)))
        return Even(self.count, bounds, right=self.right, absolute=self.absolute)

    def _bins(self, data: NumberType) -> Bins:
        lo, hi = self.given
        if type(lo) not in _PLAIN or type(hi) not in _PLAIN:
            lo, hi = plain(lo), plain(hi)
        return _table(self.count, data.name, data.time, lo, hi, self.right)

    def slice_bounds(self, shape: tuple[int, ...]) -> tuple[Array, Array, bool] | None:
        lo, hi = _in_64_bits(*self.given)
        return np.broadcast_to(lo, shape).copy("C"), np.broadcast_to(hi, shape).copy("C"), False

    def _automatic(self, data: NumberType, measured: Measured) -> tuple[Any, ...]:
        """Takes (0, 1) where there was nothing to measure."""
        lowest, highest = measured[:2]
        if self.by_slice:
            empty = lowest > highest
            return np.where(empty, 0, lowest), np.where(empty, 1, highest)
        lo, hi = lowest.item(), highest.item()
        return (0, 1) if lo > hi else enclosing(lo, hi) if data.mixed else (lo, hi)

    def _completed(self, given: Any, data: NumberType, measured: Measured) -> tuple[Any, ...]:
        """Finds the one automatic bound. With no value beyond the other, it lies a little past."""
        side = int(given[0] is not None)
        found = self._automatic(data, measured)[side]
        known, extreme = given[1 - side], measured.as_objects()[side]
        numbers = _as_objects(known)
        is_beyond = extreme > numbers if side else extreme < numbers
        past = numbers + (2 * side - 1) * np.where(abs(numbers) < 2**52, 1, abs(numbers) // 1024)
        if self.by_slice:
            known, found = numbers, np.where(is_beyond, found.astype(object), past)
        elif not is_beyond:
            found = plain(past)
        elif isinstance(found, int):
            found = enclosing(*sorted((numbers.item(), found)))[side]
        return (known, found) if side else (found, known)

    def bounds(self, data: NumberType) -> tuple[Any, ...]:
        """Reads and checks those that were given. An automatic one stays None."""
        lo, hi = self.given
        are_plain = type(lo) in _PLAIN and type(hi) in _PLAIN and data.time is None
        if are_plain and -_LARGEST <= lo < hi <= _LARGEST:
            return self.given
        stated = [parameters.read(one, data, self.argument) for one in (lo, hi) if one is not None]
        if any(one is None or (not self.by_slice and getattr(one, "ndim", 0)) for one in stated):
            if data.time is None:
                raise _errors.range_is_no_pair(self.argument, shown(self.given))
            raise self._refusal(f"{data.time} data takes two times of its own kind")
        bounds = None if lo is None else stated[0], None if hi is None else stated[-1]
        ends = stated[0], stated[-1]
        lo, hi = _in_64_bits(*ends) if self.by_slice else map(plain, ends)
        holds = np.all if self.by_slice else bool
        if not holds((abs(lo) <= _LARGEST) & (abs(hi) <= _LARGEST)):
            raise self._refusal("its bounds must be finite")
        if not holds(lo <= hi if self.may_be_empty else lo < hi):
            raise self._refusal("its max must be larger than its min")
        return bounds

    def _refusal(self, why: str) -> ValueError:
        return ValueError(f"{self.argument} is {shown(self.given)}, but {why}")


def plain(bound: Any) -> float:
    """Returns a bound as a Python int or float, and a time as its ticks."""
    if not isinstance(bound, np.generic | np.ndarray):
        return int(bound) if isinstance(bound, int) else float(bound)
    if bound.dtype.kind in "mM":
        return int(bound.astype(np.int64))
    return plain(bound.item()) if bound.dtype.kind in "biuO" else float(bound)


def enclosing(lo: float, hi: float) -> tuple[float, float]:
    """Makes bounds of extremes of several types. Beside a fraction, the rule rounds an integer."""
    if lo % 1 == hi % 1 == 0:
        return lo, hi
    return _rounded(np.array(lo, object), -1).item(), _rounded(np.array(hi, object), 1).item()


def _as_objects(bound: Any) -> Array:
    """Returns Python's numbers, which compare exactly; ticks for times."""
    return np.asarray(_in_64_bits(bound, bound)[0] if np.ndim(bound) else plain(bound), object)


def _in_64_bits(*bounds: Any) -> list[Any]:
    """Converts two arrays of bounds for the core."""
    lo, hi = map(np.asarray, bounds)
    if not (lo.dtype.hasobject or hi.dtype.hasobject):
        return [one.astype(_WIDEST.get(one.dtype.kind, "i8")) for one in (lo, hi)]
    whole = [np.array(one.tolist()) for one in (lo, hi)]
    are_whole = all(one.dtype.kind in "iu" for one in whole)
    return whole if are_whole else [_rounded(lo.astype(object), -1), _rounded(hi.astype(object), 1)]


def _rounded(numbers: Array, outward: int) -> Array:
    """Rounds Python's numbers to float64, down for -1 and up for 1."""
    nearest = np.where(abs(numbers) > _LARGEST, np.inf, numbers).astype(np.float64)
    is_inward = nearest > numbers if outward < 0 else nearest < numbers
    return np.where(is_inward, np.nextafter(nearest, outward * _LARGEST), nearest)


@remembered
def _table(count: int, name: str, time: Any, lo: float, hi: float, right: bool) -> Bins:
    return Bins(Binning.from_range(CODES[name], lo, hi, count, right), time=time)
