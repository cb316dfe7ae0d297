"""Finds arithmetic shortcuts to a value's bin, and checks each against the real thresholds.

A compiler may round, fuse or reorder the arithmetic of a shortcut, and flush subnormal numbers. So
a shortcut is used only if it is right by a margin that covers those errors.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array
from truebin._executors.lowered.keys import KeySpace

_MARGIN = 2.0**-44  # Relative. It also covers a float64 that is emulated by two float32.

# The forms in which values can be compared with thresholds: as integer keys, as floats, or as
# floats whose negative subnormal numbers `keys.lifted` has replaced.
KEYS, FLOATS, LIFTED = "keys", "floats", "lifted"


class Formula(NamedTuple):
    """A formula for the inner edges, which saves reading them from a table.

    Edge i is `(i - middle) * step + start`, computed in float64 and rounded to float32.
    """

    middle: Any  # The index of the edge nearest to zero, so that an edge at zero is exact.
    step: Any
    start: Any  # The edge at `middle`, or None if it is zero.
    right: bool  # Whether each threshold is the float after its edge, and not the edge itself.


class Guess(NamedTuple):
    """A linear map that finds a value's bin to within one, for nearly even thresholds.

    `floor((x - origin) * scale)`, clipped to the indices of the inner thresholds, names a threshold
    that bounds the bin of `x`. One exact comparison with that threshold then decides the bin.
    """

    origin: Any
    scale: Any
    inner: Any  # An array of the thresholds, whose item 0 is never read, or a `Formula`.
    outer: tuple[Any, ...]  # The first and the last threshold. Empty if values are clamped.
    compares: str = KEYS


def guess_for(
    keys: Array, outer: tuple[Array, ...], space: KeySpace, widest_float: str
) -> Guess | None:
    """Returns a guess for some thresholds, or None if none is certain to be right.

    `keys` holds the keys of all the thresholds but the last.
    """
    if len(keys) < 3:
        return None
    precision = np.finfo(widest_float if space.dtype == "int64" else "float32")
    with np.errstate(all="ignore"):
        thresholds = space.numbers(keys[1:]).astype(np.float64)
        width = (thresholds[-1] - thresholds[0]) / (len(thresholds) - 1)
        origin = np.asarray(thresholds[0] - 1.5 * width).astype(precision.dtype)
        scale = np.asarray(1 / width).astype(precision.dtype)
        # Threshold i should land on i + 1/2, and then anything short of half a bin is harmless.
        deviation = np.abs((thresholds - origin) * scale - np.arange(1, len(keys)) - 0.5).max()
        largest = np.abs(thresholds).max() + 2 * width
        rounding = 8 * float(precision.eps) * largest / width
        if space.data.name == "float16":  # Such a value may arrive unrounded, or flushed to zero.
            rounding += (2.0**-11 * largest + 2.0**-14) / width
    if 2.0**-60 < width < 2.0**60 and deviation + rounding < 0.45:
        return Guess(origin, scale, keys, outer)
    return None


def in_floats(guess: Guess, space: KeySpace, edges: Array | None) -> Guess:
    """Returns a guess that compares float32 values directly, where that changes no bin.

    On a CPU that saves making the keys and, with a `Formula`, reading the thresholds. Otherwise the
    guess is returned unchanged. Flushing a subnormal value to zero moves it past no threshold that
    is a normal number. A threshold at zero needs `LIFTED` values, and a subnormal one needs keys.

    `edges` are the edges that float64 data would have, or None if they are not known.
    """
    if space.floats != np.float32:
        return guess
    keys = np.append(guess.inner[1:], guess.outer)
    is_normal = (np.abs(keys) >= space.smallest_normal) & (np.abs(keys) <= space.infinity)
    if not (is_normal | (keys == 0)).all():
        return guess
    inner = space.numbers(guess.inner).astype(np.float32)
    outer = [space.numbers(key).astype(np.float32) for key in guess.outer]
    formula = None if edges is None else _formula_for(inner[1:], edges)
    compares = FLOATS if is_normal.all() else LIFTED
    return guess._replace(inner=formula or inner, outer=tuple(outer), compares=compares)


def _formula_for(inner: Array, edges: Array) -> Formula | None:
    """Returns a formula that yields these inner thresholds however it is rounded, or None."""
    middle = 1 + int(np.abs(edges[1:-1]).argmin())
    with np.errstate(all="ignore"):
        start = edges[middle]
        step = (edges[-1] - edges[0]) / (len(edges) - 1)
        steps = (np.arange(1, len(edges) - 1) - middle) * step
        margin = _MARGIN * (np.abs(steps) + abs(start))
        low, high = ((steps + start + error).astype(np.float32) for error in (-margin, margin))
        is_certain = (low == high) & ((np.abs(low) >= 2.0**-100) | (margin == 0))
        right = np.array_equal(np.nextafter(low, np.float32(np.inf)), inner)
    if not (is_certain.all() and (right or np.array_equal(low, inner))):
        return None
    numbers = np.array(middle, np.int32), np.array(step), np.array(start) if start else None
    return Formula(*numbers, right)
