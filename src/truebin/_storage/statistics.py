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
# A variance is a difference of two terms. One that is negative by less than this share of the terms
# is taken for a rounding error, and becomes 0.
_ROUNDING = 2.0**-30


class Statistic(NamedTuple):
    """A statistic, such as the mean, is computed for each bin from a field of the storage."""

    field: str  # The field that it usually needs. `fields_for` may choose a more exact one.
    finish: Callable[[Storage, NumberType], Array]  # Takes the cells, and the type of the values.
    times: str = "mM"  # The kinds of time that it applies to: "m" for durations, "M" for dates.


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
    # The mean is NaN where the total weight is 0, even if weights of both signs have cancelled and
    # left a sum. It is also NaN where the total weight has overflowed.
    counts = storage[COUNT]
    is_known = counts if counts.dtype.kind == "i" else (counts != 0) & np.isfinite(counts)
    counts = np.where(is_known, counts, np.nan)
    with np.errstate(all="ignore"):
        if data.time is not None:
            return _times(storage[MOMENTS]["centre"], storage[MOMENTS]["first"] / counts, data.time)
        sums = storage[INTEGER_SUM if INTEGER_SUM in storage else SUM]
        if SCALED_SUM not in storage:
            return sums / counts
        # Where the plain sum has overflowed, the mean comes from the scaled sum. The scale is
        # undone in two halves, to keep the quotient within the range of float64.
        scaled = storage[SCALED_SUM]
        means = np.ldexp(scaled / np.ldexp(counts, SCALE // 2), -SCALE // 2)
        means = np.where(np.isfinite(scaled), means.clip(-_LARGEST, _LARGEST), means)
        return np.where(np.isfinite(sums), sums / counts, means)


def _variance(storage: Storage, data: NumberType) -> Array:
    """Returns the variances. One is NaN if its bin is empty, or if weights make it negative."""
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
    """Returns each bin's minimum if `end` is "low", or its maximum if `end` is "high".

    The result is float64, with NaN in empty bins, if that holds every extreme exactly. Otherwise it
    is an array of integers, which is masked in empty bins. Times stay times, with NaT in empty
    bins.
    """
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
    """Returns the integers nearest to `nearest + rest`, a sum that float64 itself would round.

    The sum is formed in two halves of 32 bits, each of which float64 holds exactly.
    """
    high = np.trunc(nearest / 2**32)
    low = np.rint(nearest - high * 2**32 + rest)
    carry = np.floor(low / 2**32)
    high, low = high + carry, low - carry * 2**32
    limits = np.iinfo(dtype)
    if ((high < limits.min >> 32) | (high > limits.max >> 32)).any():
        raise OverflowError(f"a statistic of the values does not fit {dtype}")
    return high.astype(dtype) * dtype.type(2**32) + low.astype(dtype)  # type: ignore[no-any-return]


def _times(nearest: Array, rest: Any, time: np.dtype[Any]) -> Array:
    """Returns the times whose ticks are nearest to `nearest + rest`. NaN becomes NaT."""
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
    """Returns the names of the statistics that values of this type have."""
    return [
        name
        for name, statistic in STATISTICS.items()
        if data.time is None or data.time.kind in statistic.times
    ]


def are_complete(fields: Iterable[str]) -> bool:
    """Tells whether these `Storage.statistic_fields` suffice for all statistics of a column."""
    besides_sums = set(fields) - {SUM, INTEGER_SUM, SCALED_SUM}
    return besides_sums in ({MOMENTS, EXTREMES}, {MOMENTS, EXACT_EXTREMES})


def fields_for(statistics: Sequence[str], data: NumberType, count_type: str) -> tuple[str, ...]:
    """Returns the fields that the statistics need for values and counts of these types."""
    fields = [COUNT]
    time = data.time
    usable = applying_to(data)
    statistics = usable if statistics == ALL else statistics
    # An exact sum can overflow, so it is kept only if "sum" is asked for, and not for a mean alone.
    is_exact = "sum" in statistics and count_type == "int64" and not data.is_float
    may_round = any(part.name in ("int64", "uint64", "time64") for part in data.mixed or (data,))
    for name in statistics:
        field = STATISTICS[name].field
        if name not in usable:
            listed = ", ".join(map(repr, [*usable, "median"]))
            raise TypeError(
                f"values holds {time} data, which has no {name!r}, only {listed} and percentiles"
            )
        if time is not None and name == "mean":
            field = MOMENTS
        elif field == SUM and is_exact:
            field = INTEGER_SUM
        elif field == EXTREMES and may_round:
            field = EXACT_EXTREMES
        fields.append(field)
    return tuple(dict.fromkeys(fields))


def result_type(statistic: str, data: NumberType, fields: Sequence[str], count_type: str) -> str:
    """Returns the name of the dtype that a statistic has when computed from these fields."""
    if statistic in ("count", *ALL):
        return count_type
    if data.time is not None:
        return (_duration_of(data.time) if statistic == "std" else data.time).name
    return "int64" if statistic == "sum" and INTEGER_SUM in fields else "float64"


def unmasked(found: Any, holder: str) -> Any:
    """Drops the mask of a statistic, for a kind of array that cannot hold one.

    It raises an error if any bin is masked. `holder` names that kind of array in the message.
    """
    if not is_instance(found, "numpy.ma", "MaskedArray"):
        return found
    if found.mask.any():
        raise _errors.extremes_would_round(f"{holder} of integers cannot mark the empty bins")
    return found.data


def densities(counts: Array, bin_widths: Sequence[Array]) -> Array:
    """Divides counts by the volumes of their bins, and by the total count of their slice.

    `bin_widths` has the widths for each of the last dimensions of `counts`.
    """
    *outer, last = bin_widths
    result = np.empty_like(counts, np.float64)
    with np.errstate(all="ignore"):
        total = np.add.reduce(counts, tuple(range(-len(bin_widths), 0)), np.float64, keepdims=True)
        for part in stretches(counts.shape[-1]):
            share = result[..., part]
            share[...] = counts[..., part]
            for index, widths in enumerate(outer):
                share /= widths.reshape(-1, *[1] * (len(outer) - index))
            share /= last[..., part]
            share /= total
    return result
