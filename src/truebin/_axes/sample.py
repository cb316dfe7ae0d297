"""Gathers the values that an estimator looks at, and copies them only when it must."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from truebin._arrays.number_type import Array
from truebin._quantiles.shares import Share

_STRETCH = 2**16  # Several passes over so many values stay in the cache.


class Sample:
    """A sample is the values of some arrays that are finite, and within `bounds` if given."""

    def __init__(
        self,
        pieces: Sequence[Array],
        dtype: np.dtype[Any],
        bounds: tuple[float, float] | None = None,
        change: Callable[[Array], Array] = np.asarray,
    ) -> None:
        self._pieces, self._read_as, self._bounds, self._change = pieces, dtype, bounds, change
        self.dtype = change(np.empty(0, dtype)).dtype
        found = [(one.size, lowest, highest) for one, lowest, highest in self._stretches()]
        self.size = sum(size for size, _, _ in found)
        if self.size:
            self.extremes = change(np.array([min(x[1] for x in found), max(x[2] for x in found)]))

    def changed(self, change: Callable[[Array], Array]) -> Sample:
        """Applies a function that keeps the order of the values."""
        return Sample(self._pieces, self._read_as, self._bounds, change)

    def copy(self) -> Array:
        whole, filled = np.empty(self.size, self.dtype), 0
        for one, _, _ in self._stretches():
            whole[filled : filled + one.size] = self._change(one)
            filled += one.size
        return whole

    def _stretches(self) -> Iterator[tuple[Array, Any, Any]]:
        """Yields none that is empty, and each with its extremes."""
        lo, hi = map(np.float64, self._bounds or (-sys.float_info.max, sys.float_info.max))
        flags: Any = ("external_loop", "buffered", "zerosize_ok")
        one: Any
        for piece in self._pieces:
            for one in np.nditer(
                piece, flags, op_dtypes=[self._read_as], order="C", buffersize=_STRETCH
            ):
                if not (lo <= (lowest := one.min()) and (highest := one.max()) <= hi):
                    if not (one := one[(one >= lo) & (one <= hi)]).size:
                        continue
                    lowest, highest = one.min(), one.max()
                yield one, lowest, highest


class Quartiles:
    """These stand for a sample in the estimators that need only its size and a few ranks."""

    SHARES = Share(0, 1), Share(1, 4), Share(3, 4), Share(1, 1)

    def __init__(self, size: int, neighbours: Array) -> None:
        self.size, self._neighbours, self.dtype = size, neighbours, neighbours.dtype
        self.extremes = neighbours[[0, -1]]

    def changed(self, change: Callable[[Array], Array]) -> Quartiles:
        """Applies a function that keeps the order of the values."""
        return Quartiles(self.size, change(self._neighbours))

    def spread(self) -> Any:
        """Returns the distance between the quartiles, rounded as by `np.percentile`."""
        found = []
        for share, (lower, upper) in zip(
            (0.25, 0.75), self._neighbours[2:6].reshape(2, 2), strict=True
        ):
            fraction = (self.size - 1) * share % 1
            gap = np.float64(upper - lower if self.dtype.kind == "f" else int(upper) - int(lower))
            # From the nearer one, as NumPy rounds it.
            near, way = (lower, fraction) if fraction < 0.5 else (upper, fraction - 1)
            found.append(np.float64(near) + gap * way)
        return found[1] - found[0]
