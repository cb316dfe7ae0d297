"""The bins of one dimension, once the arguments have been resolved."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from truebin._arrays.number_type import Array, NumberType
from truebin._core import Binning


class Bins(NamedTuple):
    binning: Binning
    edges: Array
    exact_width: float = math.nan  # Set where values meet edges that `edges` can only round.

    @classmethod
    def even(cls, data: NumberType, lo: float, hi: float, count: int, *, right: bool) -> Bins:
        """By the exact rule. Equal bounds are moved apart as for constant data."""
        binning = Binning.from_range(data.code, lo, hi, count, right)
        return cls(binning, shown_edges(binning.edges(), data), binning.exact_width)


def shown_edges(edges: Array, data: NumberType) -> Array:
    return edges if data.time is None else edges.view(data.time)


def widths(edges: Array, exact_width: float | Array = math.nan) -> Array:
    """Along the last axis, as float64; in ticks for times."""
    if edges.dtype.kind in "mM":
        edges = edges.view(np.int64)
    # Differences of ascending integers are right modulo 2**64, whatever their signs.
    wide = edges.astype(np.uint64 if edges.dtype.kind in "biu" else np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        differences = np.diff(wide).astype(np.float64)
    exact = np.asarray(exact_width)[..., np.newaxis]
    return np.where(np.isnan(exact), differences, exact)
