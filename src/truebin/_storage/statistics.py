"""Says which field each statistic needs, and computes the statistic from the cells."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from truebin import _errors
from truebin._arrays.libraries import is_instance
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.stretches import stretches
from truebin._storage.storage import (
    COUNT,
    EXACT_EXTREMES,
    EXTREMES,
    INTEGER_SUM,
    MOMENTS,
    SCALE,
    SCALED_SUM,
    SUM,
    Storage,
)

_LARGEST = sys.float_info.max
_ROUNDING = 2.0**-30  # Rounding leaves a variance no further below zero, as a share of its terms.


class Statistic(NamedTuple):
    field: str
    finish: Callable[[Storage, NumberType], Array]  # Takes the cells, and the type of the values.
    times: str = "mM"  # NumPy's letters for the kinds of time that it makes sense for.


def _count(storage: Storage, data: NumberType) -> Array:
    return storage[COUNT]


def _sum(storage: Storage, data: NumberType) -> Array:
    if INTEGER_SUM in storage:
        sums = storage[INTEGER_SUM]
        if data.time is None:
            return sums
        if (sums == -(2**63)).any():  # It would read as NaT.
            raise _errors.weights_overflow()
        return sums.view(data.time)
    sums = storage[SUM]
    if SCALED_SUM in storage:
        with np.errstate(over="ignore"):
            sums = np.where(np.isfinite(sums), sums, np.ldexp(storage[SCALED_SUM], -SCALE))
    return sums if data.time is None else _times(sums, 0, data.time)


def _mean(storage: Storage, data: NumberType) -> Array:
    # Weights of both signs can cancel and leave a sum, and their own sum can overflow.
    counts = storage[COUNT]
    is_known = counts if counts.dtype.kind == "i" else (counts != 0) & np.isfinite(counts)
    counts = np.where(is_known, counts, np.nan)
    with np.errstate(all="ignore"):
        if data.time is not None:
            return _times(storage[MOMENTS]["centre"], storage[MOMENTS]["first"] / counts, data.time)
        sums = storage[INTEGER_SUM if INTEGER_SUM in storage else SUM]
        if SCALED_SUM not in storage:
            return sums / counts
        scaled = storage[SCALED_SUM]
        means = np.ldexp(scaled / np.ldexp(counts, SCALE // 2), -SCALE // 2)
        means = np.where(np.isfinite(scaled), means.clip(-_LARGEST, _LARGEST), means)
        return np.where(np.isfinite(sums), sums / counts, means)


def _variance(storage: Storage, data: NumberType) -> Array:
    """Gives NaN where weights of both signs make the variance negative."""
    moments = storage[MOMENTS]
    with np.errstate(all="ignore"):
        offsets = np.square(moments["first"] / moments["weight"])
        variances = moments["second"] / moments["weight"] - offsets
        is_defined = (storage[COUNT] != 0) & (variances >= -_ROUNDING * offsets)
        return np.where(is_defined, np.maximum(variances, 0), np.nan)


def _standard_deviation(storage: Storage, data: NumberType) -> Array:
    found = np.sqrt(_variance(storage, data))
    return found if data.time is None else _times(found, 0, _duration_of(data.time))


def _extreme(end: str, storage: Storage, data: NumberType) -> Array:
    """Gives float64 while that is exact, and else integers that are masked in empty bins."""
    extremes = storage[EXTREMES if EXTREMES in storage else EXACT_EXTREMES]
    is_empty = extremes["low"] > extremes["high"]
    nearest = np.where(is_empty, np.nan, extremes[end])
    rest = 0 if EXTREMES in storage else extremes[f"{end}_rest"]
    if data.time is not None:
        return _times(nearest, rest, data.time)
    if not np.any(rest):
        return nearest
    nearest[is_empty] = 0
    is_unsigned = data.name == "uint64" or ((nearest - 2**63) + rest >= 0).any()
    dtype = np.dtype(np.uint64 if is_unsigned else np.int64)
    if not (np.isfinite(nearest).all() and (nearest % 1 == 0).all()):
        raise ValueError(
            "values mixes floats with integers that float64 would round: pass one type"
        )
    return np.ma.masked_array(_integers(nearest, rest, dtype), is_empty)


def _integers(nearest: Array, rest: Any, dtype: np.dtype[Any]) -> Array:
    """Adds two arrays of floats without rounding them first, and takes the nearest integers."""
    high = np.trunc(nearest / 2**32)
    low = np.rint(nearest - high * 2**32 + rest)
    carry = np.floor(low / 2**32)
    high, low, limits = high + carry, low - carry * 2**32, np.iinfo(dtype)
    if ((high < limits.min >> 32) | (high > limits.max >> 32)).any():
        raise OverflowError(f"a statistic of the values does not fit {dtype}")
    return high.astype(dtype) * dtype.type(2**32) + low.astype(dtype)  # type: ignore[no-any-return]


def _times(nearest: Array, rest: Any, time: np.dtype[Any]) -> Array:
    """Converts sums of two floats to the nearest ticks. NaN becomes NaT."""
    is_known = np.isfinite(nearest) & np.isfinite(rest)
    ticks = _integers(np.where(is_known, nearest, 0), np.where(is_known, rest, 0), np.dtype("i8"))
    return np.where(is_known, ticks, -(2**63)).view(time)


def _duration_of(time: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(time.str.replace("M8", "m8"))


STATISTICS = {
    "count": Statistic(COUNT, _count),
    "sum": Statistic(SUM, _sum, times="m"),
    "mean": Statistic(SUM, _mean),
    "var": Statistic(MOMENTS, _variance, times=""),
    "std": Statistic(MOMENTS, _standard_deviation),
    "min": Statistic(EXTREMES, partial(_extreme, "low")),
    "max": Statistic(EXTREMES, partial(_extreme, "high")),
}


ALL = ("all",)  # Stands for all the statistics that apply to the values.


def applying_to(data: NumberType) -> list[str]:
    return [
        name for name, one in STATISTICS.items() if data.time is None or data.time.kind in one.times
    ]


def are_complete(fields: Iterable[str]) -> bool:
    """Tells whether these are the fields of all the statistics of some column."""
    own = set(fields) - {SUM, INTEGER_SUM, SCALED_SUM}
    return own in ({MOMENTS, EXTREMES}, {MOMENTS, EXACT_EXTREMES})


def fields_for(statistics: Sequence[str], data: NumberType, count_type: str) -> tuple[str, ...]:
    """Returns the fields that the statistics need for values and counts of these types."""
    fields, time, usable = [COUNT], data.time, applying_to(data)
    statistics = usable if statistics == ALL else statistics
    # A sum is exact only if it is asked for itself, since an exact sum can overflow.
    is_exact = "sum" in statistics and count_type == "int64" and not data.is_float
    may_round = any(one.name in ("int64", "uint64", "time64") for one in data.mixed or (data,))
    for name in statistics:
        field = STATISTICS[name].field
        if name not in usable:
            raise TypeError(f"values holds {time} data, which has no {name!r}, only {usable}")
        if time is not None and name == "mean":
            field = MOMENTS
        elif field == SUM and is_exact:
            field = INTEGER_SUM
        elif field == EXTREMES and may_round:
            field = EXACT_EXTREMES
        fields.append(field)
    return tuple(dict.fromkeys(fields))


def result_type(statistic: str, data: NumberType, fields: Sequence[str], count_type: str) -> str:
    """Returns the type that a statistic has when it is computed from these fields."""
    if statistic in ("count", *ALL):
        return count_type
    if data.time is not None:
        return (_duration_of(data.time) if statistic == "std" else data.time).name
    return "int64" if statistic == "sum" and INTEGER_SUM in fields else "float64"


def unmasked(found: Any, holder: str) -> Any:
    """Prepares a statistic for a kind of array that has no mask, and that `holder` names."""
    if not is_instance(found, "numpy.ma", "MaskedArray"):
        return found
    if found.mask.any():
        raise _errors.extremes_would_round(f"{holder} of integers cannot mark the empty bins")
    return found.data


def densities(counts: Array, bin_widths: Sequence[Array]) -> Array:
    """Divides counts by the widths along each of the last dimensions, and by their total."""
    *outer, last = bin_widths
    result = np.empty_like(counts, np.float64)
    with np.errstate(all="ignore"):
        total = np.add.reduce(counts, tuple(range(-len(bin_widths), 0)), np.float64, keepdims=True)
        for part in stretches(counts.shape[-1]):
            share = result[..., part]
            share[...] = counts[..., part]
            for index, along in enumerate(outer):
                share /= along.reshape(-1, *[1] * (len(outer) - index))
            share /= last[..., part]
            share /= total
    return result
