"""Makes even bins whose number comes from one of NumPy's estimators, such as "auto"."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.selection import Selection
from truebin._axes import numpy_bin_edges
from truebin._axes.axis import Axis
from truebin._axes.bins import Bins, Request
from truebin._axes.bounds import plain
from truebin._axes.even import Even
from truebin._axes.probe import VALUES, Probe, without_data
from truebin._axes.sample import Quartiles, Sample
from truebin._core import MAX_BINS
from truebin._quantiles.keys import keys_of
from truebin._quantiles.questions import FINITE, QuantilesQuestion


class Estimated(Bins):
    """Estimated bins resolve like the bins `even`, but with the count that an estimator gives.

    With `follows_numpy` the installed NumPy computes the count. Our own estimate then only refuses
    a count that is too large, before NumPy would allocate its edges.
    """

    takes_slices = True  # Only so that `fitted` can refuse them with a better message.

    def __init__(self, estimator: str, even: Any, follows_numpy: bool) -> None:
        self.estimator = estimator
        self.follows_numpy = follows_numpy
        self.even: Even = even

    def passes(self, request: Request) -> int:
        needs_values_and_quartiles = self.follows_numpy and self.shares_asked() > 0
        return (2 if needs_values_and_quartiles else 1) + self.even.passes(request)

    def shares_asked(self) -> int:
        return len(Quartiles.SHARES) if self.estimator in ("auto", "fd") else 0

    def fitted(self, request: Request, data: NumberType, selection: Selection) -> Bins:
        if selection.weights is not None:
            raise TypeError(
                f"bins={self.estimator!r} cannot estimate a bin count for weighted data"
            )
        if request.by_slice and selection.kept:
            raise ValueError(
                f"bins={self.estimator!r} gives one bin count, and cannot go with a range per slice"
            )
        return Estimated(
            self.estimator, self.even.fitted(request, data, selection), self.follows_numpy
        )

    def stand_in(self, request: Request, data: NumberType) -> Axis:
        if replace(request, bins=self.even).is_known:
            return self.even.resolve(request, data, without_data)
        return self.even.stand_in(request, data)

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> Axis:
        parts = probe(VALUES) if self.follows_numpy or not self.shares_asked() else ()
        axis = self.even.resolve(request, data, probe)
        bounds = (plain(axis.lo), plain(axis.hi)) if request.given or request.absolute else None
        data = data.magnitudes if request.absolute else data
        dtype = _common_dtype(parts, data)
        # The variance of a small float overflows in its own type.
        is_small = data.is_float and data.name not in ("float32", "float64")
        read_as = np.dtype(np.float64) if is_small else dtype
        sample: Any
        if self.shares_asked():
            found = probe(QuantilesQuestion(Quartiles.SHARES, bounds=bounds or FINITE))
            neighbours = keys_of(data.name).values(found.keys[:, 0])
            sample = Quartiles(found.counts.item(), neighbours.astype(read_as))
        else:
            sample = Sample(parts, read_as, bounds)

        has_no_cap = self.follows_numpy and self.estimator == "auto" and _AUTO_HAS_NO_CAP
        count = _estimate("fd" if has_no_cap else self.estimator, sample, bounds)
        if count > MAX_BINS:
            raise ValueError(
                f"bins={self.estimator!r} asks for {count:.3g} bins, but the limit is 2**28"
            )
        if self.follows_numpy:
            count = len(numpy_bin_edges(Sample(parts, dtype).copy(), self.estimator, bounds)) - 1
        elif self.estimator == "stone" and count > 1:
            count = _stone_count(sample.copy(), bounds)
        return axis.but(size=int(count))


def _common_dtype(parts: Sequence[Array], data: NumberType) -> np.dtype[Any]:
    """Returns a native dtype for the values in `parts`, or for `data` if there are no parts."""
    dtype = np.result_type(*{part.dtype for part in parts}) if parts else keys_of(data.name).carrier
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")


def _estimate(name: str, sample: Sample | Quartiles, bounds: tuple[float, float] | None) -> float:
    """Returns the number of bins that the estimator `name` gives.

    The count is rounded up, so the least difference in rounding could add a bin. This function
    therefore follows NumPy's arithmetic, except where that would overflow or lose the values'
    differences.
    """
    if sample.size == 0 or (lowest := sample.extremes[0]) == (highest := sample.extremes[1]):
        return 1
    is_whole = sample.dtype.kind in "iu"
    if is_whole and max(-int(lowest), int(highest)) > 2**40:
        # Large integers are shifted to start at 0, where float64 keeps their differences. The
        # subtraction wraps around in uint64, which gives the right result for any signs.
        sample = sample.changed(lambda x: x.astype(np.uint64) - lowest.astype(np.uint64))
    try:
        with np.errstate(over="raise", under="raise", invalid="raise"):
            spread = np.uint64(int(highest) - int(lowest)) if is_whole else highest - lowest
            width = ESTIMATORS[name](sample, spread)
            span = spread if bounds is None else np.float64(bounds[1] - bounds[0])
            return float(np.ceil(span / (max(width, 1) if is_whole else width))) if width else 1
    except FloatingPointError:  # Try again with the values scaled to magnitudes below 1.
        exponent = math.frexp(max(-float(lowest), float(highest)))[1]
        with np.errstate(all="ignore"):
            scaled = sample.changed(lambda x: np.ldexp(x.astype(np.float64), -exponent))
            width = ESTIMATORS[name](scaled, np.ptp(scaled.extremes))
            ends = (
                scaled.extremes if bounds is None else np.ldexp(np.array(bounds, float), -exponent)
            )
            return float(np.ceil(np.ptp(ends) / width)) if width else 1


def _stone_count(values: Array, bounds: tuple[float, float] | None) -> int:
    """Returns the number of bins by Stone's estimator, whose search is left to NumPy."""
    try:
        return len(numpy_bin_edges(values, "stone", bounds)) - 1
    except ValueError:  # NumPy's edges collide or overflow. Shifting and halving avoids that.
        origin = values.min()
        moved = values / 2 - origin / 2 if values.dtype.kind == "f" else (values - origin) / 2
        halves = bounds and ((bounds[0] - origin.item()) / 2, (bounds[1] - origin.item()) / 2)
        return len(numpy_bin_edges(moved.astype(np.float64), "stone", halves)) - 1


def _fd(sample: Quartiles, spread: Any) -> Any:
    """Returns the width of a bin by the rule of Freedman and Diaconis."""
    return 2.0 * sample.interquartile_range() * sample.size ** (-1 / 3)


def _auto(sample: Quartiles, spread: Any) -> Any:
    """Returns the narrower of the widths by "fd" and by "sturges".

    As in NumPy since 2.3, "fd" gets at most twice the bins of "sqrt", so that an outlier does no
    harm.
    """
    capped = max(_fd(sample, spread), ESTIMATORS["sqrt"](sample, spread) / 2)
    return min(capped, ESTIMATORS["sturges"](sample, spread))


def _doane(sample: Sample, spread: Any) -> Any:
    if sample.size <= 2 or not (deviation := np.std(values := sample.copy())):
        return 0
    with np.errstate(under="ignore"):
        skew = np.mean(((values - np.mean(values)) / deviation) ** 3)
    skew_error = np.sqrt(6.0 * (values.size - 2) / ((values.size + 1.0) * (values.size + 3)))
    return spread / (1.0 + np.log2(values.size) + np.log2(1.0 + abs(skew) / skew_error))


# Each estimator returns the width of a bin, from a sample and the distance between its extremes.
ESTIMATORS: dict[str, Callable[[Any, Any], Any]] = {
    "auto": _auto,
    "doane": _doane,
    "fd": _fd,
    "rice": lambda x, spread: spread / (2.0 * x.size ** (1 / 3)),
    "scott": lambda x, _: (24.0 * math.pi**0.5 / x.size) ** (1 / 3) * np.std(x.copy()),
    "sqrt": lambda x, spread: spread / np.sqrt(x.size),
    # This is only about the narrowest width that Stone's search tries. `_stone_count` searches.
    "stone": lambda x, spread: spread / np.sqrt(x.size),
    "sturges": lambda x, spread: spread / (np.log2(x.size) + 1.0),
}
# Before NumPy 2.3, "auto" could ask for as many bins as "fd".
_AUTO_HAS_NO_CAP = tuple(map(int, np.__version__.split(".")[:2])) < (2, 3)
