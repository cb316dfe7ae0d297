"""Finds each point's bin, with a framework's own operations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from truebin._executors.lowered.guesses import KEYS, LIFTED, Formula, Guess
from truebin._executors.lowered.keys import Keyed, KeySpace, keyed, lifted
from truebin._executors.lowered.ops import Ops, Tensor


class Search(NamedTuple):
    """The parts of a `KeyTable` that a binary search needs."""

    keys: Any
    reachable: Any
    routes: Any
    length: int  # Of a row of keys.


class Locator(NamedTuple):
    """Everything that is needed to find the bins of one coordinate's values."""

    space: KeySpace
    absolute: bool
    bins: int
    clamps: bool
    method: Guess | Search


class Points(NamedTuple):
    """The coordinates and the mask of a call, with a locator for each coordinate."""

    locators: tuple[Locator, ...]
    coordinates: tuple[Tensor, ...]
    where: Tensor | None
    kept: tuple[int, ...]

    @property
    def cells(self) -> int:
        return math.prod(locator.bins for locator in self.locators)


def cells(ops: Ops, points: Points, otherwise: int) -> Tensor:
    """Returns each point's index among the flattened bins, or `otherwise` if it is not counted."""
    found = None
    counted = points.where
    for locator, coordinate in zip(points.locators, points.coordinates, strict=True):
        values = keyed(ops, coordinate, locator.space, locator.absolute)
        if isinstance(locator.method, Guess):
            bins, has_bin = _guessed(ops, values, locator, locator.method)
        else:
            bins, has_bin = _searched(ops, values, locator, locator.method, points.kept)
        found = bins if found is None else found * locator.bins + bins
        counted = both(counted, has_bin)
    return found if counted is None else ops.where(counted, found, otherwise)


def both(first: Tensor | None, second: Tensor | None) -> Tensor | None:
    """Returns the intersection of two masks. A mask of None selects everything."""
    if first is None:
        return second
    return first if second is None else first & second


def slice_numbers(ops: Ops, ndim: int, kept: tuple[int, ...], sizes: Sequence[Any]) -> Tensor:
    """Numbers the slices along the `kept` axes, in a shape that broadcasts to the values."""
    shape = [sizes[kept.index(axis)] if axis in kept else 1 for axis in range(ndim)]
    return ops.reshape(ops.arange(math.prod(shape), ops.available("int64")), shape)


def _guessed(
    ops: Ops, values: Keyed, locator: Locator, guess: Guess
) -> tuple[Tensor, Tensor | None]:
    """Returns each value's bin, and the mask of the values that have one, by a `Guess`.

    Each value is compared with the nearest inner threshold, so that values outside the range get
    the outer bins.
    """
    origin, scale = ops.as_tensor(guess.origin), ops.as_tensor(guess.scale)
    last = locator.bins - 1
    scaled = (ops.cast(values.roughly, ops.outline(scale).dtype) - origin) * scale
    edge = ops.cast(ops.clip(scaled, 1, last), "int32")  # NaN passes, and becomes any integer.
    if guess.compares == KEYS:
        compared, is_number = values.keys, values.is_number
    else:
        compared = values.roughly
        if guess.compares == LIFTED:
            compared = lifted(ops, compared, locator.space)
        is_number = compared <= math.inf
    if isinstance(guess.inner, Formula):
        computed = _computed(ops, edge, guess.inner)
        is_below = compared <= computed if guess.inner.right else compared < computed
    else:
        if is_number is not None:  # The index that NaN has become must not leave the table.
            edge = ops.clip(edge, 1, last)
        is_below = compared < ops.take(ops.as_tensor(guess.inner), edge)
    bins = edge - ops.cast(is_below, "int32")
    if locator.clamps:
        return bins, is_number
    lowest, beyond = map(ops.as_tensor, guess.outer)
    return bins, (compared >= lowest) & (compared < beyond)  # NaN's keys lie beyond infinity's.


def _computed(ops: Ops, edge: Tensor, formula: Formula) -> Tensor:
    """Returns the edges with these indices, as float32."""
    wide = ops.cast(edge - ops.as_tensor(formula.middle), "float64") * ops.as_tensor(formula.step)
    wide = wide if formula.start is None else wide + ops.as_tensor(formula.start)
    return ops.cast(wide, "float32")


def _searched(
    ops: Ops, values: Keyed, locator: Locator, search: Search, kept: tuple[int, ...]
) -> tuple[Tensor, Tensor | None]:
    """Returns each value's bin, and the mask of the values that have one, by a binary search."""
    slots = _slots(ops, values.keys, locator.space, search, kept)
    bins = slots - 1 if search.routes is None else ops.take(ops.as_tensor(search.routes), slots)
    last = locator.bins - 1
    if locator.clamps:
        return ops.clip(bins, 0, last), values.is_number
    return bins, both((bins >= 0) & (bins <= last), values.is_number)


def _slots(
    ops: Ops, keys: Tensor, space: KeySpace, search: Search, kept: tuple[int, ...]
) -> Tensor:
    """Counts the thresholds that each key reaches."""
    thresholds = ops.reshape(ops.as_tensor(search.keys), [-1])
    reachable = ops.reshape(ops.as_tensor(search.reachable), [-1])
    if len(search.keys.shape) == 1:
        row = ops.constant(np.zeros((), np.int32))
    else:
        row = slice_numbers(ops, len(keys.shape), kept, search.keys.shape[:-1])
    start = row * search.length
    position = start
    for step in (1 << power for power in reversed(range(search.length.bit_length()))):
        reached = keys >= ops.take(thresholds, position + (step - 1))
        position = ops.where(reached, position + step, position)
    position = ops.cast(position - start, "int32")
    if space.floats is not None:
        return position
    most = ops.take(reachable, row)  # The highest integer reaches the padding too.
    return ops.where(position < most, position, most)
