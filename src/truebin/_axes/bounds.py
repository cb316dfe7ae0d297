"""Reads and checks the two bounds of a range, and converts them without changing their meaning."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from truebin import _errors
from truebin._arguments import shown
from truebin._arrays import parameters
from truebin._arrays.column import Foreign
from truebin._arrays.number_type import Array, NumberType
from truebin._axes.bins import Request

_PLAIN = (int, float)
_WIDEST = {"u": "u8", "f": "f8", "V": "f8"}  # By dtype.kind. All other kinds become int64.
_LARGEST = sys.float_info.max


def read(request: Request, data: NumberType, may_be_equal: bool = True) -> tuple[Any, Any]:
    """Checks the request's two bounds, and returns them in the unit of the values.

    The bounds keep the types that they were given in. An automatic bound is None.
    """
    if not request.given:
        return None, None
    lo, hi = request.given
    are_plain = type(lo) in _PLAIN and type(hi) in _PLAIN and data.time is None
    if are_plain and -_LARGEST <= lo < hi <= _LARGEST:
        return lo, hi

    def refusal(why: str) -> ValueError:
        return ValueError(f"{request.argument} is {shown(request.given)}, but {why}")

    by_slice = request.by_slice
    stated = [parameters.read(end, data, request.argument) for end in (lo, hi) if end is not None]
    if any(end is None or (not by_slice and getattr(end, "ndim", 0)) for end in stated):
        if data.time is None:
            raise _errors.range_is_no_pair(request.argument, shown(request.given))
        raise refusal(f"{data.time} data takes two times of its own kind")
    ends = stated[0], stated[-1]  # If one bound is automatic, the other is checked as both.
    low, high = in_64_bits(*ends) if by_slice else map(plain, ends)
    always = np.all if by_slice else bool
    if not always((abs(low) <= _LARGEST) & (abs(high) <= _LARGEST)):
        raise refusal("its bounds must be finite")
    if not always(low <= high if may_be_equal else low < high):
        raise refusal("its max must be larger than its min")
    return None if lo is None else ends[0], None if hi is None else ends[1]


def read_plain(request: Request, data: NumberType) -> tuple[Any, Any]:
    """Returns the bounds as Python's numbers, with ticks for times. An automatic bound is None."""
    lo, hi = read(request, data)
    return None if lo is None else plain(lo), None if hi is None else plain(hi)


def plain(bound: Any) -> float:
    """Returns a bound as a Python int or float, and a time as its ticks."""
    if type(bound) in _PLAIN:
        return bound  # type: ignore[no-any-return]
    if not isinstance(bound, np.generic | np.ndarray):
        return int(bound) if isinstance(bound, int) else float(bound)
    if bound.dtype.kind in "mM":
        return int(bound.astype(np.int64))
    return plain(bound.item()) if bound.dtype.kind in "biuO" else float(bound)


def enclosing(lo: float, hi: float) -> tuple[float, float]:
    """Returns bounds that enclose the extremes of values of several types.

    If one bound has a fraction, the exact rule rounds the other to float64. That could move a large
    integer inwards and leave its value outside, so both are rounded outwards here.
    """
    if lo % 1 == hi % 1 == 0:
        return lo, hi
    return _rounded(np.array(lo, object), -1).item(), _rounded(np.array(hi, object), 1).item()


def as_objects(bound: Any) -> Array:
    """Converts one bound or many to Python's numbers, which compare exactly. Times become ticks."""
    return np.asarray(in_64_bits(bound, bound)[0] if np.ndim(bound) else plain(bound), object)


def in_64_bits(*bounds: Any) -> list[Any]:
    """Converts the lower and the upper bounds of several slices to types that the core takes.

    Python's numbers that no integer type holds are rounded outwards to float64.
    """
    lo, hi = map(np.asarray, bounds)
    if not (lo.dtype.hasobject or hi.dtype.hasobject):
        return [side.astype(_WIDEST.get(side.dtype.kind, "i8")) for side in (lo, hi)]
    whole = [np.array(side.tolist()) for side in (lo, hi)]
    if all(side.dtype.kind in "iu" for side in whole):
        return in_64_bits(*whole)  # NumPy 1 on Windows has given small integers 32 bits.
    return [_rounded(lo.astype(object), -1), _rounded(hi.astype(object), 1)]


def number_like(given: Any, number: int, data: NumberType) -> Any:
    """Returns `number` in the type of `given`, a bound or edges whose values may be unknown."""
    if data.time is not None:
        return np.array(number, np.int64).view(data.time)[()]
    if isinstance(given, list | tuple):
        return np.array([number_like(item, number, data) for item in given]).flat[0]
    if isinstance(given, Foreign):
        return (given.type.dtype.type if given.type.is_numpys_own else np.float32)(number)
    dtype = getattr(given, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        return dtype.type(number)
    return number if isinstance(given, int) else float(number)


def _rounded(numbers: Array, outward: int) -> Array:
    """Rounds Python's numbers to float64: down if `outward` is -1, and up if it is 1."""
    nearest = np.where(abs(numbers) > _LARGEST, np.inf, numbers).astype(np.float64)
    is_inward = nearest > numbers if outward < 0 else nearest < numbers
    return np.where(is_inward, np.nextafter(nearest, outward * _LARGEST), nearest)
