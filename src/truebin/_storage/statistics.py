"""Says which field each statistic needs, and computes the statistic from the cells."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from truebin._arrays.number_type import Array
from truebin._arrays.stretches import stretches
from truebin._storage.storage import COUNT, EXTREMES, INTEGER_SUM, MOMENTS, SUM, Storage


class Statistic(NamedTuple):
    field: str
    finish: Callable[[Storage], Array]


def _count(storage: Storage) -> Array:
    return storage[COUNT]


def _sum(storage: Storage) -> Array:
    return storage[INTEGER_SUM if INTEGER_SUM in storage else SUM]


def _mean(storage: Storage) -> Array:
    counts = storage[COUNT]
    with np.errstate(all="ignore"):  # Weights of both signs can cancel, and leave a sum.
        return _sum(storage) / np.where(counts, counts, np.nan)


def _variance(storage: Storage) -> Array:
    moments = storage[MOMENTS]
    with np.errstate(all="ignore"):
        offset = moments["first"] / moments["weight"]
        variances = np.maximum(moments["second"] / moments["weight"] - offset * offset, 0)
    return np.where(storage[COUNT] == 0, np.nan, variances)


def _standard_deviation(storage: Storage) -> Array:
    return np.sqrt(_variance(storage))


def _extreme(end: str, storage: Storage) -> Array:
    extremes = storage[EXTREMES]
    return np.where(extremes["low"] > extremes["high"], np.nan, extremes[end])


STATISTICS = {
    "count": Statistic(COUNT, _count),
    "sum": Statistic(SUM, _sum),
    "mean": Statistic(SUM, _mean),
    "var": Statistic(MOMENTS, _variance),
    "std": Statistic(MOMENTS, _standard_deviation),
    "min": Statistic(EXTREMES, partial(_extreme, "low")),
    "max": Statistic(EXTREMES, partial(_extreme, "high")),
}


def fields_for(statistics: Sequence[str], are_integers: bool) -> tuple[str, ...]:
    """Returns the fields that the statistics need, if values and weights `are_integers` or not.

    A sum is exact only if it is asked for itself, since an exact sum can overflow.
    """
    fields = dict.fromkeys([COUNT, *(STATISTICS[name].field for name in statistics)])
    is_exact = are_integers and "sum" in statistics
    return tuple([INTEGER_SUM if is_exact and field == SUM else field for field in fields])


def result_type(statistic: str, fields: Sequence[str], count_type: str) -> str:
    """Returns the type that a statistic has when it is computed from these fields."""
    if statistic == "count":
        return count_type
    return "int64" if statistic == "sum" and INTEGER_SUM in fields else "float64"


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
