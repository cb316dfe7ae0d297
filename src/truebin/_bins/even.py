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
_LARGEST = sys.float_info.max


@dataclass
class Even(Kind):
    """Is given two bounds, or one array with both, or nothing for an automatic range."""

    name = "even"
    takes_slices = True

    may_be_empty: bool = True  # Equal bounds are then moved apart, as for constant data.

    @property
    def measure(self) -> Measure | None:
        return None if self.given else EXTENT

    @property
    def has_unsplit_range(self) -> bool:
        return len(self.given) == 1

    def resolved(self, data: NumberType, measured: Measured | None) -> Kind:
        given = self._read(data) if measured is None else self._automatic(data, measured)
        if data.mixed and not self.by_slice and given[0] == given[1]:
            # Each type would move them apart by an amount of its own.
            given = tuple(replace(self, given=given).bins(data).edges()[[0, -1]].tolist())
        if given is self.given:
            return self
        return type(self)(**{**vars(self), "given": given})

    def bins(self, data: NumberType) -> Bins:
        lo, hi = self.given
        if type(lo) not in _PLAIN or type(hi) not in _PLAIN:
            lo, hi = plain(lo), plain(hi)
        return _bins(self.count, data.name, data.time, lo, hi, self.right)

    def slice_bounds(self, shape: tuple[int, ...]) -> tuple[Array, Array] | None:
        lo, hi = map(_in_64_bits, self.given, (-1, 1))
        return np.broadcast_to(lo, shape).copy("C"), np.broadcast_to(hi, shape).copy("C")

    def _automatic(self, data: NumberType, measured: Measured) -> tuple[Any, ...]:
        """Takes (0, 1) where there was nothing to measure."""
        lowest, highest, _ = measured
        if self.by_slice:
            empty = lowest > highest
            return np.where(empty, 0, lowest), np.where(empty, 1, highest)
        lo, hi = lowest.item(), highest.item()
        return (lo, hi) if lo <= hi else (0, 1)

    def _read(self, data: NumberType) -> tuple[Any, ...]:
        given = self.given
        if len(given) == 2 and data.time is None:
            lo, hi = given
            if type(lo) in _PLAIN and type(hi) in _PLAIN and -_LARGEST <= lo < hi <= _LARGEST:
                return given
        pair = given if len(given) == 2 else parameters.entries_of(parameters.computed(given[0]), 2)
        bounds = tuple([parameters.read(one, data, self.argument) for one in pair or (None,)])
        if any(one is None or (not self.by_slice and getattr(one, "ndim", 0)) for one in bounds):
            if data.time is None:
                raise _errors.range_is_no_pair(self.argument, self._shown())
            raise self._refusal(f"{data.time} data takes two times of its own kind")
        if self.by_slice:
            lo, hi = map(_in_64_bits, bounds, (-1, 1))
            is_finite = np.isfinite(lo).all() and np.isfinite(hi).all()
            is_ordered = np.all(lo <= hi if self.may_be_empty else lo < hi)
        else:
            lo, hi = plain(bounds[0]), plain(bounds[1])
            is_finite = abs(lo) <= _LARGEST and abs(hi) <= _LARGEST
            is_ordered = lo <= hi if self.may_be_empty else lo < hi
        if not is_finite:
            raise self._refusal("its bounds must be finite")
        if not is_ordered:
            raise self._refusal("its max must be larger than its min")
        return bounds

    def _shown(self) -> str:
        return shown(self.given[0] if len(self.given) == 1 else self.given)

    def _refusal(self, why: str) -> ValueError:
        return ValueError(f"{self.argument} is {self._shown()}, but {why}")


def plain(bound: Any) -> float:
    """Returns a bound as a Python int or float, and a time as its ticks."""
    if not isinstance(bound, np.generic | np.ndarray):
        return int(bound) if isinstance(bound, int) else float(bound)
    kind = bound.dtype.kind
    if kind == "O":
        return plain(bound.item())
    return (
        int(bound.astype(np.int64) if kind in "mM" else bound) if kind in "biumM" else float(bound)
    )


def _in_64_bits(bounds: Any, outward: int) -> Array:
    """Converts bounds for the core. What only Python's numbers hold is rounded `outward`."""
    array = np.asarray(bounds)
    if array.dtype.kind != "O":
        kind = array.dtype.kind
        return array.astype(
            np.uint64 if kind == "u" else np.int64 if kind in "bimM" else np.float64
        )
    if (whole := np.array(array.tolist())).dtype.kind in "iu":
        return whole
    nearest = np.where(abs(array) > _LARGEST, np.inf, array).astype(np.float64)
    is_inward = nearest > array if outward < 0 else nearest < array
    return np.where(is_inward, np.nextafter(nearest, outward * _LARGEST), nearest)


@remembered
def _bins(
    count: int, name: str, time: np.dtype[Any] | None, lo: float, hi: float, right: bool
) -> Bins:
    return Bins(Binning.from_range(CODES[name], lo, hi, count, right), time=time)
