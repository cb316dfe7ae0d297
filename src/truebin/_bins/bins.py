"""The bins of one dimension, once the arguments have been resolved."""

from __future__ import annotations

import math
from typing import NamedTuple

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
