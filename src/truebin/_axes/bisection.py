"""Turns any monotone function from values to bins into a table of thresholds, by bisection."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.stretches import stretches
from truebin._core import Binning

_NEAR = 2  # Most thresholds are within this many values of their edge.


class _NumberLine(NamedTuple):
    """A number line numbers the values of a type, except NaN, in order from 0 to `last`.

    The bisection halves ranges of those numbers, which are uint64, and so works alike for all
    types.
    """

    last: int
    value_at: Callable[[Array], Array]  # It converts numbers to values.
    number_near: Callable[[Array], Array]  # It converts float64 to the numbers of nearby values.


def binning_like(slots_of: Callable[[Array], Array], data: NumberType, edges: Array) -> Binning:
    """Returns the core's table of thresholds that bins values of this type as `slots_of` does.

    `slots_of` gives each value its slot: 0 below the range, 1 in the first bin, and so on. `edges`
    need only be close to the thresholds, since they are just where the search starts.
    """
    dtype = np.dtype(np.int64) if data.time is not None else data.dtype
    with np.errstate(all="ignore"):
        line = _line_of(dtype)

        def slots_at(numbers: Array) -> Array:
            return slots_of(line.value_at(numbers))

        # Every value reaches the first `least` thresholds, and none reaches more than `most`.
        least, most = slots_at(np.array([0, line.last], np.uint64)).tolist()
        thresholds = np.empty(most, np.float64 if data.is_float else np.int64)
        for part in stretches(most):
            wanted = np.arange(max(part.start, least), part.stop) + 1
            guess = line.number_near(edges[wanted - 1].astype(np.float64))
            numbers = np.zeros(part.stop - part.start, np.uint64)
            numbers[wanted - 1 - part.start] = _first_reaching(slots_at, wanted, guess, line.last)
            found = line.value_at(numbers)
            thresholds[part] = found ^ np.uint64(2**63) if data.name == "uint64" else found
    if data.is_float:
        thresholds[:least] = -np.inf
    first, last = edges[[0, -1]].astype(np.float64)
    return Binning.from_thresholds(data.code, thresholds, len(edges) - 1, first, last)


def _first_reaching(
    slots_at: Callable[[Array], Array], wanted: Array, guess: Array, last: int
) -> Array:
    """Returns for each `wanted` slot the lowest number whose value reaches that slot.

    The results lie from 1 to `last`. The search for each starts close around its `guess`, and falls
    back to the end of the line where that does not enclose the result.
    """
    step, end = np.uint64(_NEAR), np.uint64(last)
    # The result lies above `short`, and at most at `reaches`.
    short = np.maximum(guess, step) - step
    reaches = np.minimum(guess, end - min(step, end)) + min(step, end)
    short[slots_at(short) >= wanted] = 0
    reaches[slots_at(reaches) < wanted] = end
    unsettled = np.arange(len(wanted))
    while (unsettled := unsettled[reaches[unsettled] - short[unsettled] > 1]).size:
        middle = short[unsettled] + (reaches[unsettled] - short[unsettled]) // np.uint64(2)
        reached = slots_at(middle) >= wanted[unsettled]
        reaches[unsettled[reached]] = middle[reached]
        short[unsettled[~reached]] = middle[~reached]
    return reaches


def _line_of(dtype: np.dtype[Any]) -> _NumberLine:
    """Returns the number line of a type. For floats of up to 16 bits, it lists all values."""
    if dtype.kind in "biu":
        return _line_of_integers(np.dtype(np.uint8) if dtype.kind == "b" else dtype)
    if dtype.itemsize > 2:
        return _line_of_wide_floats(dtype)
    patterns = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
    ascending = np.unique(patterns[~np.isnan(patterns)].astype(np.float64))
    values = ascending.astype(dtype)
    return _NumberLine(
        len(values) - 1,
        lambda numbers: values[numbers.astype(np.intp)],
        lambda edges: np.searchsorted(ascending[:-1], edges).astype(np.uint64),
    )


def _line_of_integers(dtype: np.dtype[Any]) -> _NumberLine:
    limits = np.iinfo(dtype)
    origin = np.uint64(limits.min % 2**64)  # The arithmetic is modulo 2**64.
    highest = np.nextafter(float(limits.max), 0)
    return _NumberLine(
        limits.max - limits.min,
        lambda numbers: (numbers + origin).astype(dtype),
        lambda edges: np.clip(edges, limits.min, highest).astype(dtype).astype(np.uint64) - origin,
    )


def _line_of_wide_floats(dtype: np.dtype[Any]) -> _NumberLine:
    """Numbers floats by their bits, which hold the sign and the count of floats since zero."""
    bits = np.dtype(f"i{dtype.itemsize}")
    zero = int(np.array(np.inf, dtype).view(bits))

    def value_at(numbers: Array) -> Array:
        signed = (numbers - np.uint64(zero)).view(np.int64)
        return np.copysign(np.abs(signed).astype(bits).view(dtype), signed, dtype=dtype)  # type: ignore[no-any-return]

    def number_near(edges: Array) -> Array:
        distance = np.abs(edges).astype(dtype).view(bits).astype(np.int64).clip(max=zero)
        return np.where(edges < 0, -distance, distance).view(np.uint64) + np.uint64(zero)

    return _NumberLine(2 * zero, value_at, number_near)
