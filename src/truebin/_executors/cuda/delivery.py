"""Converts totals on the device to the counts, densities or means that a call returns.

The host waits for the device only if a result might not fit its type.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from truebin import _errors
from truebin._arrays import results
from truebin._arrays.number_type import Array
from truebin._executors.cuda import measuring, variants
from truebin._executors.cuda.counting import Tally, Totals
from truebin._executors.cuda.memory import DeviceArray, Word
from truebin._executors.cuda.queue import Queue

# The type and the members of an `AsCounts`, `AsMeans` or `AsDensities` of kernels/deliver.cuh.
_Meaning = tuple[str, list[Word]]


def require_device_type(dtype: np.dtype[Any]) -> None:
    if dtype.name not in variants.NUMBERS or not dtype.isnative:
        raise TypeError(f"dtype must be a type that a GPU has, not {dtype}")


def deliver(
    queue: Queue,
    totals: Totals,
    dtype: np.dtype[Any] | None = None,
    widths: Sequence[Array] = (),
) -> DeviceArray:
    """Returns the totals as an array of `dtype`, or raises if one of them does not fit.

    With the `widths` of each dimension's bins, the result holds densities. The default type is
    float64 for densities, and otherwise the type of the totals.
    """
    sums, wide = totals.sums, totals.tally.is_wide
    natural = np.dtype(np.float64) if widths else sums.type.dtype
    dtype = natural if dtype is None else dtype
    if dtype == natural and not widths and not wide:
        return sums
    require_device_type(dtype)
    destination = queue.empty(sums.shape, dtype.name)
    if sums.size == 0:
        return destination

    meaning: _Meaning = _as_densities(queue, sums, widths) if widths else ("AsCounts", [0])
    if wide or (dtype != natural and not _surely_fits(totals.tally, widths, dtype)):
        # A trial launch has no destination, and only finds out whether everything fits.
        lost = queue.zeros((2,), "int64")
        _launch(queue, sums, wide, meaning, dtype.name, [0, lost])
        overflowed, does_not_fit = queue.download(lost)
        if overflowed or (wide and totals.saw_unfit and queue.download(totals.saw_unfit).any()):
            raise _errors.weights_overflow()
        if does_not_fit:  # The host's conversion raises the error, and names the culprit.
            results.converted(queue.download(deliver(queue, totals, widths=widths)), dtype)
    _launch(queue, sums, wide, meaning, dtype.name, [destination, 0])
    return destination


def means(
    queue: Queue, sums: DeviceArray, counts: DeviceArray, scaled: DeviceArray | None
) -> DeviceArray:
    """Divides sums by counts, both as `deliver` has returned them.

    Where a sum has overflowed, the mean comes from `scaled`: the same sums, of scaled-down factors.
    """
    destination = queue.empty(sums.shape, "float64")
    if sums.size:
        meaning: _Meaning = f"AsMeans<{variants.SCALARS[counts.type.name]}>", [counts, scaled or 0]
        _launch(queue, sums, False, meaning, "float64", [destination, 0])
    return destination


def _launch(
    queue: Queue, sums: DeviceArray, wide: bool, meaning: _Meaning, dtype: str, targets: list[Word]
) -> None:
    scalar = variants.SCALARS.get(dtype)
    conversion = "ConvertToFloat16" if scalar is None else f"Convert<{scalar}>"
    parameters = [variants.SCALARS[sums.type.name], meaning[0], conversion]
    queue.for_each("Deliver", parameters, [sums, sums.size, wide, *meaning[1], *targets], sums.size)


def _as_densities(queue: Queue, sums: DeviceArray, widths: Sequence[Array]) -> _Meaning:
    bins = [along.shape[-1] for along in widths]
    words: list[Word] = []
    for dimension, along in enumerate(widths):
        slice_stride = bins[dimension] if along.ndim > 1 else 0
        run = math.prod(bins[dimension + 1 :])
        words += [queue.upload(along), slice_stride, bins[dimension], run]
    return f"AsDensities<{len(widths)}>", [*words, measuring.sums(queue, sums, len(widths))]


def _surely_fits(tally: Tally, widths: Sequence[Array], dtype: np.dtype[Any]) -> bool:
    """Tells from the bounds of a tally, without reading its sums, that they fit `dtype`."""
    if dtype.kind in "iu":
        return np.iinfo(dtype).min <= tally.lowest and tally.highest <= np.iinfo(dtype).max
    limits = np.finfo(dtype)
    if not widths:
        return bool(max(-tally.lowest, tally.highest) <= 2 ** (limits.nmant + 1))
    # Without negative weights no bin holds more than the total, so a density is at most 1 / volume.
    smallest_bin = math.prod(float(along.min()) for along in widths)
    return tally.lowest >= 0 and smallest_bin * float(limits.max) >= 2
