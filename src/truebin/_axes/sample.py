"""Gathers the values that an estimator of the number of bins needs, with few copies."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from truebin._arrays.number_type import Array
from truebin._quantiles.shares import Share

_STRETCH = 2**16  # This many values stay in the processor's cache between passes.


class Sample:
    """A sample is the finite values of some arrays, and only those within `bounds` if given.

    The values are read as `dtype` and passed through `change`. They stay in their arrays until
    `copy` is called. `extremes` holds the minimum and the maximum, and is absent if `size` is 0.
    """

    def __init__(
        self,
        pieces: Sequence[Array],
        dtype: np.dtype[Any],
        bounds: tuple[float, float] | None = None,
        change: Callable[[Array], Array] = np.asarray,
    ) -> None:
        self._pieces = pieces
        self._read_as = dtype
        self._bounds = bounds
        self._change = change
        self.dtype = change(np.empty(0, dtype)).dtype
        found = [(values.size, lowest, highest) for values, lowest, highest in self._stretches()]
        self.size = sum(size for size, _, _ in found)
        if self.size:
            _, minima, maxima = zip(*found, strict=True)
            self.extremes = change(np.array([min(minima), max(maxima)]))

    def changed(self, change: Callable[[Array], Array]) -> Sample:
        """Returns the sample with another `change`, which must keep the order of the values."""
        return Sample(self._pieces, self._read_as, self._bounds, change)

    def copy(self) -> Array:
        """Returns all the values in one new vector."""
        whole = np.empty(self.size, self.dtype)
        filled = 0
        for values, _, _ in self._stretches():
            whole[filled : filled + values.size] = self._change(values)
            filled += values.size
        return whole

    def _stretches(self) -> Iterator[tuple[Array, Any, Any]]:
        """Yields the values in short arrays that are not empty, each with its two extremes."""
        lo, hi = map(np.float64, self._bounds or (-sys.float_info.max, sys.float_info.max))
        flags: Any = ("external_loop", "buffered", "zerosize_ok")
        values: Any
        for piece in self._pieces:
            for values in np.nditer(
                piece, flags, op_dtypes=[self._read_as], order="C", buffersize=_STRETCH
            ):
                # Only a stretch with NaN or with values out of bounds needs to be filtered.
                if not (lo <= (lowest := values.min()) and (highest := values.max()) <= hi):
                    values = values[(values >= lo) & (values <= hi)]
                    if not values.size:
                        continue
                    lowest, highest = values.min(), values.max()
                yield values, lowest, highest


class Quartiles:
    """This summary replaces a `Sample` where its size, extremes and quartiles are enough.

    `neighbours` holds, for each of `SHARES` in turn, the two values that the quantile lies between.
    """

    SHARES = Share(0, 1), Share(1, 4), Share(3, 4), Share(1, 1)

    def __init__(self, size: int, neighbours: Array) -> None:
        self.size = size
        self._neighbours = neighbours
        self.dtype = neighbours.dtype
        self.extremes = neighbours[[0, -1]]

    def changed(self, change: Callable[[Array], Array]) -> Quartiles:
        """Returns the summary after a function that keeps the order of the values."""
        return Quartiles(self.size, change(self._neighbours))

    def interquartile_range(self) -> Any:
        """Returns the distance between the quartiles, rounded as by `np.percentile`."""
        first = self._quartile(0.25, *self._neighbours[2:4])
        third = self._quartile(0.75, *self._neighbours[4:6])
        return third - first

    def _quartile(self, share: float, lower: Any, upper: Any) -> Any:
        fraction = (self.size - 1) * share % 1
        gap = np.float64(upper - lower if self.dtype.kind == "f" else int(upper) - int(lower))
        # NumPy interpolates from the nearer of the two values, which affects the rounding.
        if fraction < 0.5:
            return np.float64(lower) + gap * fraction
        return np.float64(upper) + gap * (fraction - 1)
