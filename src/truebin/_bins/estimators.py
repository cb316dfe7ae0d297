"""NumPy's estimators of a bin count, such as "auto" and "fd"."""

from __future__ import annotations

import numpy as np
from numpy import histogram_bin_edges as numpy_bin_edges

from truebin import _arguments
from truebin._arrays.number_type import Array
from truebin._bins.ranges import Range
from truebin._core import MAX_BINS

NAMES = ("auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges")


def require_usable(name: str, *, weighted: bool) -> None:
    _arguments.one_of("bins, as the name of an estimator,", name, *NAMES)
    if weighted:
        raise TypeError(f"bins={name!r} cannot estimate a bin count for weighted data")


def estimate(name: str, values: Array, bounds: Range | None, *, like_numpy: bool = False) -> int:
    """`values` are finite, and a copy."""
    if values.dtype.kind == "b":
        values = values.view(np.uint8)
    elif values.dtype.kind not in "iu" and values.itemsize < 4 and not like_numpy:
        values = values.astype(np.float64)  # Their variance overflows in their own type.
    _refuse_too_many(name, values, bounds)
    try:
        return len(numpy_bin_edges(values, name, bounds)) - 1
    except ValueError:
        if like_numpy:
            raise
        # NumPy's edges collide in so narrow a range. Moved to zero it has the same bin count.
        origin = values.min().item() if values.size else 0
        moved = (values - values.dtype.type(origin)).astype(np.float64)
        moved_bounds = None if bounds is None else (bounds.lo - origin, bounds.hi - origin)
        return len(numpy_bin_edges(moved, name, moved_bounds)) - 1


def _refuse_too_many(name: str, values: Array, bounds: Range | None) -> None:
    """NumPy would allocate the edges first, and an outlier can make them billions."""
    if bounds is not None:
        values = values[(values >= np.float64(bounds.lo)) & (values <= np.float64(bounds.hi))]
    spread = float(values.max()) - float(values.min()) if values.size else 0
    if spread == 0:
        return
    span = spread if bounds is None else bounds.hi - bounds.lo
    if name == "fd":
        lower, upper = np.percentile(values, [25, 75]).tolist()
        width = 2 * (upper - lower) / values.size ** (1 / 3)
    elif span / spread * (values.size + 100) > MAX_BINS and bounds is not None:
        width = spread / estimate(name, values, None)
    else:
        return
    if width > 0 and span / (width if values.dtype.kind == "f" else max(width, 1)) > MAX_BINS:
        raise ValueError(f"bins={name!r} asks for {span / width:.3g} bins, but the limit is 2**28")
