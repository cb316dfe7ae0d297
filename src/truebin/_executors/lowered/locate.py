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
    """A search holds the parts of a `KeyTable` that a binary search needs."""

    keys: Any
    reachable: Any
    routes: Any
    length: int  # Of a row of keys.


class Locator(NamedTuple):
    """Says how the values of one dimension find their bins."""

    space: KeySpace
    absolute: bool
    bins: int
    clamps: bool
    method: Guess | Search


class Points(NamedTuple):
    """Points are the coordinates and the mask of a call, with a locator for each coordinate."""

    locators: tuple[Locator, ...]
    coordinates: tuple[Tensor, ...]
    where: Tensor | None
    kept: tuple[int, ...]

    @property
    def cells(self) -> int:
        return math.prod(locator.bins for locator in self.locators)


def cells(ops: Ops, points: Points, otherwise: int) -> Tensor:
    """Returns each point's index among the flattened bins, or `otherwise` if it is not counted."""
    found, counted = None, points.where
    for locator, values in zip(points.locators, points.coordinates, strict=True):
        own = keyed(ops, values, locator.space, locator.absolute)
        if isinstance(locator.method, Guess):
            bins, has_bin = _guessed(ops, own, locator, locator.method)
        else:
            bins, has_bin = _searched(ops, own, locator, locator.method, points.kept)
        found = bins if found is None else found * locator.bins + bins
        counted = both(counted, has_bin)
    return found if counted is None else ops.where(counted, found, otherwise)


def both(first: Tensor | None, second: Tensor | None) -> Tensor | None:
    """Joins two masks, of which None selects everything."""
    return second if first is None else first if second is None else first & second


def slice_numbers(ops: Ops, ndim: int, kept: tuple[int, ...], sizes: Sequence[Any]) -> Tensor:
    """Numbers the slices along the `kept` axes, in a shape that broadcasts to the values."""
    shape = [sizes[kept.index(axis)] if axis in kept else 1 for axis in range(ndim)]
    return ops.reshape(ops.arange(math.prod(shape), ops.available("int64")), shape)


def _guessed(ops: Ops, own: Keyed, locator: Locator, guess: Guess) -> tuple[Tensor, Tensor | None]:
    """Compares each value with the nearest inner threshold, which also clamps."""
    origin, scale, last = ops.as_tensor(guess.origin), ops.as_tensor(guess.scale), locator.bins - 1
    scaled = (ops.cast(own.roughly, ops.outline(scale).dtype) - origin) * scale
    edge = ops.cast(ops.clip(scaled, 1, last), "int32")  # NaN passes, and becomes any integer.
    x, is_number = own.keys, own.is_number
    if guess.compares != KEYS:
        x = lifted(ops, own.roughly, locator.space) if guess.compares == LIFTED else own.roughly
        is_number = x <= math.inf
    if isinstance(guess.inner, Formula):
        computed = _computed(ops, edge, guess.inner)
        is_below = x <= computed if guess.inner.right else x < computed
    else:
        edge = edge if is_number is None else ops.clip(edge, 1, last)
        is_below = x < ops.take(ops.as_tensor(guess.inner), edge)
    bins = edge - ops.cast(is_below, "int32")
    if locator.clamps:
        return bins, is_number
    lowest, beyond = map(ops.as_tensor, guess.outer)
    return bins, (x >= lowest) & (x < beyond)  # NaN's keys lie beyond infinity's.


def _computed(ops: Ops, edge: Tensor, formula: Formula) -> Tensor:
    wide = ops.cast(edge - ops.as_tensor(formula.middle), "float64") * ops.as_tensor(formula.step)
    wide = wide if formula.start is None else wide + ops.as_tensor(formula.start)
    return ops.cast(wide, "float32")


def _searched(
    ops: Ops, own: Keyed, locator: Locator, search: Search, kept: tuple[int, ...]
) -> tuple[Tensor, Tensor | None]:
    places, last = _places(ops, own.keys, locator.space, search, kept), locator.bins - 1
    bins = places - 1 if search.routes is None else ops.take(ops.as_tensor(search.routes), places)
    if locator.clamps:
        return ops.clip(bins, 0, last), own.is_number
    return bins, both((bins >= 0) & (bins <= last), own.is_number)


def _places(
    ops: Ops, keys: Tensor, space: KeySpace, search: Search, kept: tuple[int, ...]
) -> Tensor:
    """Counts the thresholds that each key reaches."""
    thresholds, reachable = (ops.reshape(ops.as_tensor(one), [-1]) for one in search[:2])
    if len(search.keys.shape) == 1:
        row = ops.constant(np.zeros((), np.int32))
    else:
        row = slice_numbers(ops, len(keys.shape), kept, search.keys.shape[:-1])
    start = row * search.length
    place = start
    for step in (1 << power for power in reversed(range(search.length.bit_length()))):
        reached = keys >= ops.take(thresholds, place + (step - 1))
        place = ops.where(reached, place + step, place)
    place = ops.cast(place - start, "int32")
    if space.floats is not None:
        return place
    most = ops.take(reachable, row)  # The highest integer reaches the padding too.
    return ops.where(place < most, place, most)
