"""Bins of one width over a range that is given or measured, by the exact rule."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from truebin import _errors
from truebin._arguments import shown
from truebin._arrays import parameters
from truebin._arrays.number_type import CODES, Array, NumberType
from truebin._bins.kind import Bins, Kind, remembered
from truebin._core import Binning
from truebin._statistics import EXTENT, Measure, Measured

_PLAIN = (int, float)
_WIDEST = {"u": "u8", "f": "f8", "V": "f8"}  # By the kind of dtype, unless it is int64.
_LARGEST = sys.float_info.max


@dataclass(repr=False)
class Even(Kind):
    """Is given two bounds, or nothing for an automatic range."""

    name = "even"
    takes_slices = True

    may_be_empty: bool = True  # Equal bounds are then moved apart, as for constant data.

    @property
    def measure(self) -> Measure | None:
        return None if self.given else EXTENT

    def resolved(self, data: NumberType, measured: Measured | None) -> Kind:
        given = self._read(data) if measured is None else self._automatic(data, measured)
        if data.mixed and not self.by_slice and given[0] == given[1]:
            # Each type would move them apart by an amount of its own.
            given = tuple(replace(self, given=given).bins(data).edges().values[[0, -1]].tolist())
        return self if given is self.given else type(self)(**{**vars(self), "given": given})

    def bins(self, data: NumberType) -> Bins:
        lo, hi = self.given
        if type(lo) not in _PLAIN or type(hi) not in _PLAIN:
            lo, hi = plain(lo), plain(hi)
        return _bins(self.count, data.name, data.time, lo, hi, self.right)

    def slice_bounds(self, shape: tuple[int, ...]) -> tuple[Array, Array] | None:
        lo, hi = _in_64_bits(*self.given)
        return np.broadcast_to(lo, shape).copy("C"), np.broadcast_to(hi, shape).copy("C")

    def _automatic(self, data: NumberType, measured: Measured) -> tuple[Any, ...]:
        """Takes (0, 1) where there was nothing to measure."""
        lowest, highest, _ = measured
        if self.by_slice:
            empty = lowest > highest
            return np.where(empty, 0, lowest), np.where(empty, 1, highest)
        lo, hi = lowest.item(), highest.item()
        return (0, 1) if lo > hi else enclosing(lo, hi) if data.mixed else (lo, hi)

    def _read(self, data: NumberType) -> tuple[Any, ...]:
        lo, hi = self.given
        are_plain = type(lo) in _PLAIN and type(hi) in _PLAIN and data.time is None
        if are_plain and -_LARGEST <= lo < hi <= _LARGEST:
            return self.given
        bounds = parameters.read(lo, data, self.argument), parameters.read(hi, data, self.argument)
        if any(one is None or (not self.by_slice and getattr(one, "ndim", 0)) for one in bounds):
            if data.time is None:
                raise _errors.range_is_no_pair(self.argument, shown(self.given))
            raise self._refusal(f"{data.time} data takes two times of its own kind")
        lo, hi = _in_64_bits(*bounds) if self.by_slice else map(plain, bounds)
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
def _bins(count: int, name: str, time: Any, lo: float, hi: float, right: bool) -> Bins:
    return Bins(Binning.from_range(CODES[name], lo, hi, count, right), time=time)
