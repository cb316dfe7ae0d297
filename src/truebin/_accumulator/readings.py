"""Reads the edges and the extremes of each slice off a histogram of one axis."""

from __future__ import annotations

import math

import numpy as np

from truebin._arrays.number_type import Array
from truebin._binned import Binned


def edges_of(binned: Binned) -> Array:
    """Returns the edges of each slice as float64, without the room that is kept for growing."""
    edges = binned.axes[0].compact().edges().values.astype(np.float64, copy=False)
    return edges if edges.ndim > len(binned.shape) else np.tile(edges, (*binned.shape, 1))


def extremes_of(binned: Binned) -> tuple[Array, Array]:
    """Returns each slice's lowest and highest value as Python's numbers, or NaN if not known."""
    known = binned.axes[0].extremes() or (math.inf, -math.inf)
    lowest, highest = (np.full(binned.shape, one, object) for one in known)
    is_empty = lowest > highest
    return np.where(is_empty, math.nan, lowest), np.where(is_empty, math.nan, highest)
