"""The histogram that is filled in pieces."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING, Any, Literal, Self, SupportsIndex, overload

import numpy as np

from truebin import _arguments, _spec
from truebin._accumulator.filling import Accumulator
from truebin._accumulator.quantiles import quantiles
from truebin._accumulator.state import State
from truebin._api.short_way import borrowed
from truebin._arrays import parameters
from truebin._arrays.number_type import FLOAT64, NumberType
from truebin._arrays.selection import Arrays
from truebin._float_mode import with_subnormals
from truebin._statistics import ABOVE, BELOW, BINS, MISSING, WITH_FLOW
from truebin._storage import uhi
from truebin._storage.axis import Axis

if TYPE_CHECKING:
    import os
    from collections.abc import Sequence

    from matplotlib.axes import Axes
    from numpy.typing import NDArray


class Histogram:
    """A histogram of one dimension that accumulates, over a fixed range or one that grows.

    Parameters
    ----------
    bins : int, sequence, Width or Log, default 10
        A count, which without a range is at least 2, ascending edges, or a ladder.
    range : (lo, hi), optional
        Without one, a ladder adds bins as the values spread, and a count of bins lies on multiples
        of a power of two, which merge. Either way the counts stay exact, and do not depend on the
        order or size of the fills.
    closed : {"left", "right"}
        The side on which bins include their edge.
    absolute : bool, default False
        Bin the absolute values. A range that grows then starts at 0, except with `Log`.

    Examples
    --------
    >>> import truebin
    >>> h = truebin.Histogram(4, (0, 1)).fill([0.1, 0.3]).fill([0.3, 7, float("nan")])
    >>> h.values(), h.above, h.missing
    (array([1, 2, 0, 0]), 1, 1)
    >>> truebin.Histogram(4).fill([0.5, 3]).fill([11]).edges
    array([ 0.,  4.,  8., 12., 16.])
    """

    __module__ = "truebin"  # Pickles must not depend on the private layout.
    kind = "COUNT"

    @with_subnormals
    def __init__(
        self,
        bins: Any = 10,
        range: Any = None,
        *,
        closed: Literal["left", "right"] = "left",
        absolute: bool = False,
    ) -> None:
        kind = _spec.accumulated(bins, range, closed=closed, absolute=absolute)
        units = map(parameters.unit_of, (*kind.given, getattr(bins, "width", None)))
        unit = next((one for one in units if one is not None), None)
        self._accumulator = Accumulator(
            State.empty(kind.accumulating(FLOAT64._replace(unit=unit)), unit)
        )

    @classmethod
    def _of(cls, state: State) -> Self:
        histogram = cls.__new__(cls)
        histogram._accumulator = Accumulator(state)
        return histogram

    @property
    @with_subnormals
    def _state(self) -> State:
        return self._accumulator.snapshot()

    def fill(self, values: Any, weights: Any = None, *, where: Any = None) -> Self:
        """Count more values. All or nothing, and safe from several threads.

        Parameters
        ----------
        values : array_like
            Of any shape and real type, each binned by its own type's rule.
        weights : array_like, optional
            Broadcast to `values`. Integers are summed exactly.
        where : array_like of bool, optional
            Broadcast to `values`. Only values where it is true are looked at.

        Returns
        -------
        Histogram
            This one.
        """
        if not (weights is where is None and self._accumulator.fill_plainly(borrowed(values))):
            self._accumulator.fill(Arrays((values,), weights, where), _require_numbers)
        return self

    def values(self, flow: bool = False) -> NDArray[Any]:
        """Return each bin's count or sum of weights; with `flow`, `below` and `above` too."""
        return self._state.sums[WITH_FLOW if flow else BINS]

    def variances(self, flow: bool = False) -> NDArray[Any]:
        """Return the sum of squared weights of each bin, which without weights is its count."""
        return self._state.variances[WITH_FLOW if flow else BINS]

    def counts(self, flow: bool = False) -> NDArray[Any]:
        """Return each bin's entries; with weights their effective number, as UHI defines it."""
        state, cells = self._state, WITH_FLOW if flow else BINS
        if not state.is_weighted:
            return state.sums[cells]
        sums, squares = state.sums[cells].astype(np.float64), state.variances[cells]
        with np.errstate(all="ignore"):
            return np.where(squares == 0, 0, sums * sums / squares)

    @property
    @with_subnormals
    def edges(self) -> NDArray[np.float64]:
        """One more than there are bins."""
        return State(self._accumulator.state.kind.settled(), ()).edges()

    @property
    def below(self) -> float:
        """The count, or sum of weights, of the values below the range."""
        return self._accumulator.state.sums[BELOW].item()  # type: ignore[no-any-return]

    @property
    def above(self) -> float:
        """The count, or sum of weights, of the values above the range."""
        return self._accumulator.state.sums[ABOVE].item()  # type: ignore[no-any-return]

    @property
    def missing(self) -> float:
        """The count, or sum of weights, of NaN, masked and null values."""
        return self._accumulator.state.sums[MISSING].item()  # type: ignore[no-any-return]

    @property
    def min(self) -> float:
        """The lowest value in the bins, exactly. It is NaN unless the bins grow and hold one."""
        return self._extremes[0]

    @property
    def max(self) -> float:
        """The highest value in the bins, exactly. It is NaN unless the bins grow and hold one."""
        return self._extremes[1]

    @property
    def _extremes(self) -> tuple[float, float]:
        return getattr(self._accumulator.state.kind, "extremes", None) or (math.nan, math.nan)

    @property
    def axes(self) -> tuple[Axis]:
        """For libraries that speak UHI."""
        return (Axis(self.edges),)

    @overload
    def quantile(self, q: float) -> float: ...
    @overload
    def quantile(self, q: Sequence[float] | NDArray[Any]) -> NDArray[np.float64]: ...
    @with_subnormals
    def quantile(self, q: Any) -> float | NDArray[np.float64]:
        """Estimate quantiles, by linear interpolation within a bin.

        For bins that grow the answer lies between `min` and `max`, and with `Log` within one bin's
        ratio of the true one. Values below and above a fixed range count in the rank, but the
        answer stays the bound, with a `UserWarning`.

        Parameters
        ----------
        q : float or array_like
            From 0 to 1.

        Returns
        -------
        float or array
            In the shape of `q`; NaN while nothing has been counted.
        """
        found, is_outside = quantiles(self._state, q)
        if is_outside:
            message = "a quantile lies outside the histogram's range, so its bound is returned"
            warnings.warn(message, UserWarning, stacklevel=3)
        return found if found.ndim else float(found)

    @with_subnormals
    def rebin(self, factor: SupportsIndex) -> Self:
        """Return a histogram with a fixed range in which each `factor` neighbours are one bin."""
        return self._of(self._state.rebinned(_arguments.positive_integer("factor", factor)))

    @with_subnormals
    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the bins with matplotlib, on `ax` or else the current axes, and return those."""
        if ax is None:
            try:
                from matplotlib import pyplot
            except ImportError:
                raise ImportError("plot needs matplotlib: pip install matplotlib") from None
            ax = pyplot.gca()
        state = self._state
        ax.stairs(state.sums[BINS], state.edges())
        if not ax.get_ylabel():
            ax.set_ylabel("sum of weights" if state.is_weighted else "count")
        return ax

    @with_subnormals
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file in UHI's schema. After a failure an older file is as it was.

        A file that is replaced keeps its mode and its owner.

        Raises
        ------
        PermissionError
            If the file is read-only.
        """
        from truebin._storage import files  # Slow to import, and seldom needed.

        files.save(self._state, path)

    @classmethod
    @with_subnormals
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file from `save`, or another library's UHI JSON with one numeric axis.

        A file of named histograms opens if it holds just one.

        Raises
        ------
        ValueError
            If the file is damaged or holds another kind of histogram.
        """
        from truebin._storage import files

        return cls._of(files.load(path))

    @with_subnormals
    def __add__(self, other: Histogram) -> Self:
        if not isinstance(other, Histogram):
            return NotImplemented
        return self._of(self._state.plus(other._state))

    def __radd__(self, zero: Literal[0]) -> Self:
        """For `sum`, which starts with 0."""
        return self._of(self._state) if type(zero) is int and zero == 0 else NotImplemented

    @with_subnormals
    def __eq__(self, other: object) -> bool:
        return self._state.equals(other._state) if isinstance(other, Histogram) else NotImplemented

    def __repr__(self) -> str:
        state = self._state
        return f"<Histogram {state.described()}: {sum(state.sums[BINS].tolist())} in the bins>"

    @with_subnormals
    def _to_uhi_(self) -> dict[str, Any]:
        return uhi.to_document(self._state)

    def _to_boost_histogram_(self) -> Any:
        import boost_histogram

        return boost_histogram.Histogram(self._to_uhi_())

    @classmethod
    @with_subnormals
    def _from_uhi_(cls, document: dict[str, Any], /) -> Self:
        return cls._of(uhi.from_document(document))

    @with_subnormals
    def __getstate__(self) -> dict[str, Any]:
        return uhi.to_plain_document(self._state)

    @with_subnormals
    def __setstate__(self, document: dict[str, Any]) -> None:
        self._accumulator = Accumulator(uhi.from_document(document))


def _require_numbers(data: NumberType) -> None:
    if data.time is not None:
        raise TypeError(
            f"values holds {data.time} data, but a Histogram has no unit of time: use "
            "truebin.histogram, or fill in the ticks of one unit as int64"
        )
