"""The widths of bins, and totals divided by them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from truebin._arrays.number_type import Array
from truebin._arrays.stretches import stretches


def widths(edges: Array, exact_width: float | Array = math.nan) -> Array:
    """Along the last axis, as float64; in ticks for times."""
    if edges.dtype.kind in "mM":
        edges = edges.view(np.int64)
    # Differences of ascending integers are right modulo 2**64, whatever their signs.
    wide = np.uint64 if edges.dtype.kind in "biu" else np.float64
    exact = np.asarray(exact_width)[..., np.newaxis]
    lower, upper = edges[..., :-1], edges[..., 1:]
    result = np.empty(lower.shape)
    with np.errstate(over="ignore", invalid="ignore"):
        for part in stretches(edges.shape[-1] - 1):
            differences = upper[..., part].astype(wide) - lower[..., part].astype(wide)
            result[..., part] = np.where(np.isnan(exact), differences, exact)
    return result


def densities(totals: Array, bin_widths: Sequence[Array]) -> Array:
    """The last axes are the dimensions, each with its widths. NaN for an empty histogram."""
    dimensions = len(bin_widths)
    result = np.empty(totals.shape)
    with np.errstate(all="ignore"):
        whole = totals.sum(tuple(range(-dimensions, 0)), np.float64, keepdims=True)
        for part in stretches(totals.shape[-1]):
            share = result[..., part]
            share[...] = totals[..., part]
            for later, along in zip(range(dimensions - 1, 0, -1), bin_widths, strict=False):
                share /= along.reshape(-1, *[1] * later)
            share /= bin_widths[-1][..., part]
            share /= whole
    return result
