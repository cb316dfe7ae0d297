"""Totals become the array asked for. The host waits only where they might not fit it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from truebin import _errors
from truebin._arrays import results
from truebin._arrays.number_type import Array
from truebin._executors.cuda import operations, variants
from truebin._executors.cuda.memory import DeviceArray
from truebin._executors.cuda.operations import Totals
from truebin._executors.cuda.queue import Queue


def require_device_type(dtype: np.dtype[Any]) -> None:
    if dtype.name not in variants.NUMBERS or not dtype.isnative:
        raise TypeError(f"dtype must be a type that a GPU has, not {dtype}")


def deliver(
    queue: Queue,
    totals: Totals,
    dtype: np.dtype[Any] | None = None,
    widths: Sequence[Array] = (),
) -> DeviceArray:
    """With the `widths` of each dimension's bins, which may differ by slice, as densities."""
    sums = totals.sums
    natural = np.dtype(np.float64) if widths else sums.type.dtype
    dtype = natural if dtype is None else dtype
    if dtype == natural and not widths and not totals.wide:
        return sums
    require_device_type(dtype)
    destination = queue.empty(sums.shape, dtype.name)
    if sums.size == 0:
        return destination

    meaning, meaning_words, _scratch = _meaning(queue, sums, widths)
    scalar = variants.SCALARS.get(dtype.name)
    conversion = "ConvertToFloat16" if scalar is None else f"Convert<{scalar}>"
    parameters = [variants.SCALARS[sums.type.name], meaning, conversion]

    def launch(address: int, lost: int) -> None:
        words = [sums.address, sums.size, totals.wide, *meaning_words, address, lost]
        queue.for_each("Deliver", parameters, words, sums.size)

    if totals.wide or (dtype != natural and not _surely_fits(totals, widths, dtype)):
        lost = queue.zeros((2,), "int64")
        launch(0, lost.address)
        overflowed, does_not_fit = queue.download(lost)
        if overflowed:
            raise _errors.weights_overflow()
        if does_not_fit:  # The host's conversion raises the error, and names the culprit.
            results.converted(queue.download(deliver(queue, totals, widths=widths)), dtype)
    launch(destination.address, 0)
    return destination


def _meaning(
    queue: Queue, sums: DeviceArray, widths: Sequence[Array]
) -> tuple[str, list[int], list[DeviceArray]]:
    """A `Meaning` of kernels/deliver.cuh: its type, its members, and the memory they point to."""
    if not widths:
        return "AsCounts", [0], []
    bins = [one.shape[-1] for one in widths]
    uploaded = [queue.upload(one) for one in widths]
    slice_sums = operations.sums(queue, sums, len(widths))
    words = []
    for k, one in enumerate(uploaded):
        words += [one.address, bins[k] * (len(one.shape) > 1), bins[k], math.prod(bins[k + 1 :])]
    return f"AsDensities<{len(widths)}>", [*words, slice_sums.address], [*uploaded, slice_sums]


def _surely_fits(totals: Totals, widths: Sequence[Array], dtype: np.dtype[Any]) -> bool:
    if dtype.kind in "iu":
        return np.iinfo(dtype).min <= totals.lowest and totals.highest <= np.iinfo(dtype).max
    limits = np.finfo(dtype)
    if not widths:
        return bool(max(-totals.lowest, totals.highest) <= 2 ** (limits.nmant + 1))
    # Without negative weights, no bin has more than the whole.
    smallest_bin = math.prod(float(one.min()) for one in widths)
    return totals.lowest >= 0 and smallest_bin * float(limits.max) >= 2
