"""Finds shortcuts to a value's bin, and admits each only where the thresholds prove it.

A compiler may round, fuse, reorder or flush their arithmetic, so the proofs leave a margin.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array
from truebin._executors.lowered.keys import KeySpace

_MARGIN = 2.0**-44  # Relative. It also covers a float64 that is emulated by two float32.

# What is compared with the thresholds. Lifted floats have no subnormal numbers below zero.
KEYS, FLOATS, LIFTED = "keys", "floats", "lifted"


class Formula(NamedTuple):
    """Computes edge i as float32((i - middle) * step + start), in float64."""

    middle: Any  # The edge nearest to zero. If that is zero, no rounding can move it.
    step: Any
    start: Any  # None for zero.
    right: bool  # Whether a threshold is the value after its edge.


class Guess(NamedTuple):
    """For any value, floor((x - origin) * scale) is its bin or the next, once both are clamped."""

    origin: Any
    scale: Any
    inner: Any  # The thresholds by their numbers, of which the first is not used, or a Formula.
    outer: tuple[Any, ...]  # The first and the last, unless values are clamped.
    compares: str = KEYS


def guess_for(
    keys: Array, outer: tuple[Array, ...], space: KeySpace, widest_float: str
) -> Guess | None:
    """Finds a guess for the keys of the thresholds, up to the last inner one."""
    if len(keys) < 3:
        return None
    precision = np.finfo(widest_float if space.dtype == "int64" else "float32")
    with np.errstate(all="ignore"):
        thresholds = space.numbers(keys[1:]).astype(np.float64)
        width = (thresholds[-1] - thresholds[0]) / (len(thresholds) - 1)
        origin = np.asarray(thresholds[0] - 1.5 * width).astype(precision.dtype)
        scale = np.asarray(1 / width).astype(precision.dtype)
        # Threshold i should land on i + 1/2, and then anything short of half a bin is harmless.
        off = np.abs((thresholds - origin) * scale - np.arange(1, len(keys)) - 0.5).max()
        largest = np.abs(thresholds).max() + 2 * width
        rounding = 8 * float(precision.eps) * largest / width
        if space.data.name == "float16":  # It may come unrounded, or flushed.
            rounding += (2.0**-11 * largest + 2.0**-14) / width
    if 2.0**-60 < width < 2.0**60 and off + rounding < 0.45:
        return Guess(origin, scale, keys, outer)
    return None


def in_floats(guess: Guess, space: KeySpace, edges: Array | None) -> Guess:
    """Spares a CPU the making of keys and the fetching of thresholds, where that moves no value.

    Flushing takes a value past no threshold that is a normal number, and lifting mends zero.
    `edges` are as float64 data would have them, if they are known.
    """
    if space.floats != np.float32:
        return guess
    keys = np.append(guess.inner[1:], guess.outer)
    is_normal = (np.abs(keys) >= space.smallest_normal) & (np.abs(keys) <= space.infinity)
    if not (is_normal | (keys == 0)).all():
        return guess
    inner, *outer = (space.numbers(one).astype(np.float32) for one in (guess.inner, *guess.outer))
    formula = None if edges is None else _formula_for(inner[1:], edges)
    compares = FLOATS if is_normal.all() else LIFTED
    return guess._replace(inner=formula or inner, outer=tuple(outer), compares=compares)


def _formula_for(inner: Array, edges: Array) -> Formula | None:
    middle = 1 + int(np.abs(edges[1:-1]).argmin())
    with np.errstate(all="ignore"):
        start, step = edges[middle], (edges[-1] - edges[0]) / (len(edges) - 1)
        steps = (np.arange(1, len(edges) - 1) - middle) * step
        margin = _MARGIN * (np.abs(steps) + abs(start))
        low, high = ((steps + start + one).astype(np.float32) for one in (-margin, margin))
        is_certain = (low == high) & ((np.abs(low) >= 2.0**-100) | (margin == 0))
        right = np.array_equal(np.nextafter(low, np.float32(np.inf)), inner)
    if not (is_certain.all() and (right or np.array_equal(low, inner))):
        return None
    numbers = np.array(middle, np.int32), np.array(step), np.array(start) if start else None
    return Formula(*numbers, right)
