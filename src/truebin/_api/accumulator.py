"""Offers the histogram that is filled in pieces."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, Literal, Self, SupportsIndex, overload

import numpy as np

from truebin import _arguments, _parsing
from truebin._accumulator import exports
from truebin._accumulator.filling import Accumulator
from truebin._accumulator.quantiles import quantiles
from truebin._accumulator.readings import edges_of, extremes_of
from truebin._arrays.libraries import is_being_compiled, untraced
from truebin._arrays.selection import Arrays
from truebin._binned import ABOVE, BELOW, Binned
from truebin._float_mode import with_subnormals
from truebin._io import uhi
from truebin._io.plottable import NO_FLOW, PlottableAxis

if TYPE_CHECKING:
    import os
    from collections.abc import Sequence

    import matplotlib.axes
    from numpy.typing import NDArray

    from truebin._api.hints import Axes

_USUAL_PERCENTILE = 99.99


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
    axis : int, str or a tuple of these, optional
        The axes that each fill reduces; all by default. The others are kept, with a histogram for
        each slice, and the first fill fixes their shape. With a count of bins and no range, each
        slice grows its own. All that is read off it has the kept axes first.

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
        axis: Axes = None,
    ) -> None:
        # The copy keeps this histogram's thresholds out of the cache of parsed arguments.
        empty = _parsing.empty_axis(bins, range, closed, absolute).but()
        self._accumulator = Accumulator(Binned.empty((empty,), reduced=_parsing.axes(axis)))

    @classmethod
    def _of(cls, binned: Binned, *arguments: Any, **options: Any) -> Self:
        """Makes a histogram with these contents. The other arguments are an `Accumulator`'s."""
        histogram = cls.__new__(cls)
        histogram._accumulator = Accumulator(binned, *arguments, **options)
        return histogram

    @property
    @with_subnormals
    def _snapshot(self) -> Binned:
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
        accumulator = self._accumulator
        if not is_being_compiled():
            names = accumulator.call.arguments
            given = (values,) if len(names) == 1 else tuple([values[name] for name in names])
            accumulator.fill(Arrays(given, weights, where))
            return self
        # torch.compile runs a plain import statement, where it would try to trace importlib.
        from truebin._frameworks.torch.filling import record

        if not record(accumulator, values, weights, where):
            untraced(accumulator.fill, Arrays((values,), weights, where))
        return self

    def values(self, flow: bool = False) -> NDArray[Any]:
        """Return each bin's count or sum of weights; with `flow`, `below` and `above` too."""
        return self._snapshot.counts(flow)

    def variances(self, flow: bool = False) -> NDArray[Any]:
        """Return the sum of squared weights of each bin, which without weights is its count."""
        return self._snapshot.variances(flow)

    def counts(self, flow: bool = False) -> NDArray[Any]:
        """Return each bin's entries; with weights their effective number, as UHI defines it."""
        binned = self._snapshot
        if not binned.is_weighted:
            return binned.counts(flow)
        sums, squares = binned.counts(flow).astype(np.float64), binned.variances(flow)
        with np.errstate(all="ignore"):
            return np.where(squares == 0, 0, sums * sums / squares)

    @property
    @with_subnormals
    def edges(self) -> NDArray[np.float64]:
        """The edges, of which there is one more than there are bins."""
        return edges_of(self._accumulator.binned)

    @property
    @with_subnormals
    def below(self) -> Any:
        """The count, or sum of weights, of the values below the range."""
        return _plain(self._accumulator.binned.counts(flow=True)[..., BELOW])

    @property
    @with_subnormals
    def above(self) -> Any:
        """The count, or sum of weights, of the values above the range."""
        return _plain(self._accumulator.binned.counts(flow=True)[..., ABOVE])

    @property
    @with_subnormals
    def missing(self) -> Any:
        """The count, or sum of weights, of NaN, masked and null values."""
        return _plain(self._accumulator.binned.missing())

    @property
    @with_subnormals
    def min(self) -> Any:
        """The lowest value in the bins, exactly. It is NaN unless the bins grow and hold one."""
        return _plain(extremes_of(self._accumulator.binned)[0])

    @property
    @with_subnormals
    def max(self) -> Any:
        """The highest value in the bins, exactly. It is NaN unless the bins grow and hold one."""
        return _plain(extremes_of(self._accumulator.binned)[1])

    @property
    @with_subnormals
    def axes(self) -> tuple[PlottableAxis, ...]:
        """The axes for libraries that speak UHI. A kept one has a bin for each slice."""
        binned = _with_shared_bins(self._accumulator.binned, "UHI")
        kept = (PlottableAxis(np.arange(size + 1.0), NO_FLOW) for size in binned.shape)
        return *kept, PlottableAxis(binned.axes[0].compact().edges().values.astype(np.float64))

    @with_subnormals
    def __getitem__(self, index: SupportsIndex | slice | tuple[SupportsIndex | slice, ...]) -> Self:
        """Return a copy of some slices, by integers or slices along the kept axes."""
        binned, entries = self._accumulator.binned, index if isinstance(index, tuple) else (index,)
        if binned.reduced is None:
            raise TypeError("only a Histogram with axis= has slices to index")
        if len(entries) > len(binned.shape):
            raise IndexError(
                f"the index is {index!r}, but the slices have the shape {binned.shape}"
            )
        read = [x if isinstance(x, slice) else _arguments.integer("an index", x) for x in entries]
        return self._of(self._accumulator.snapshot(tuple(read)))

    @overload
    def quantile(self, q: float) -> float: ...
    @overload
    def quantile(self, q: Sequence[float] | NDArray[Any]) -> NDArray[np.float64]: ...
    @with_subnormals
    def quantile(self, q: Any) -> float | NDArray[np.float64]:
        """Estimate quantiles, by linear interpolation within a bin.

        For bins that grow the answer lies between `min` and `max`, and with `Log` within one bin's
        ratio of the true one. A bin that can hold only one of the integers filled gives that one.

        Where the bins cannot tell, the answer cannot be mistaken for a quantile. It is an infinity
        outside the range or in a bin without an end, with a `UserWarning` if the range is fixed.
        It is NaN, with a warning, where a count of bins grew so wide that one holds most values.

        Parameters
        ----------
        q : float or array_like
            From 0 to 1.

        Returns
        -------
        float or array
            In the shape of `q`; NaN while nothing has been counted.
        """
        found, is_outside, is_unresolved = quantiles(self._snapshot, q)
        if is_outside:
            message = "a quantile lies outside the histogram's range, so an infinity is returned"
            warnings.warn(message, UserWarning, stacklevel=3)
        if is_unresolved:
            message = (
                "one bin holds most of the values, so a quantile in it is NaN: fill a histogram "
                "with Log bins, or call truebin.quantile on the values"
            )
            warnings.warn(message, UserWarning, stacklevel=3)
        return _plain(found)  # type: ignore[no-any-return]

    @with_subnormals
    def clip_threshold(
        self,
        method: Literal["entropy", "mse", "percentile"] = "entropy",
        *,
        bits: SupportsIndex = 8,
        unsigned: bool = False,
        percentile: float = _USUAL_PERCENTILE,
    ) -> Any:
        """Find the magnitude at which a symmetric quantiser should clip. Needs ``absolute=True``.

        Parameters
        ----------
        method : {"entropy", "mse", "percentile"}
            The least Kullback-Leibler divergence, the least squared error, or a quantile. The
            first two need even bins from 0 with no value above them, and give `max` unless more
            of them are in use than the quantiser has levels.
        bits : int, default 8
            The quantiser's width. Only the first two methods take it, or `unsigned`.
        unsigned : bool, default False
            Whether the quantiser spends no bit on the sign.
        percentile : float, default 99.99
            Only the last method takes it.

        Returns
        -------
        float, or an array with one for each slice
            NaN while nothing has been counted, and infinite for a percentile above the range.
        """
        from truebin._accumulator.clipping import thresholds

        if percentile is not _USUAL_PERCENTILE and method in ("entropy", "mse"):
            raise ValueError(f"percentile has no effect with method={method!r}")
        found, is_outside = thresholds(self._snapshot, method, bits, unsigned, percentile)
        if is_outside:
            message = (
                "the percentile lies outside the histogram's range, so an infinity is returned"
            )
            warnings.warn(message, UserWarning, stacklevel=3)
        return _plain(found)

    @with_subnormals
    def rebin(self, factor: SupportsIndex) -> Self:
        """Return a histogram with a fixed range in which each `factor` neighbours are one bin."""
        binned = _with_shared_bins(self._snapshot, "rebin")
        return self._of(binned.rebinned(_arguments.positive_integer("factor", factor)))

    @with_subnormals
    def to_numpy(self) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """Return the counts and the edges, without empty bins at either end.

        ``wandb.Histogram`` takes the pair as ``np_histogram``, with up to 512 bins.
        """
        return exports.trimmed(self._snapshot)

    @with_subnormals
    def to_tensorboard(self) -> dict[str, Any]:
        """Return the keyword arguments of ``SummaryWriter.add_histogram_raw``.

        Values outside the range get one more bucket at their end, whose outer limit is nominal.
        ``sum`` and ``sum_squares``, from which TensorBoard draws nothing, are estimates.
        """
        if (binned := self._snapshot).shape:
            raise ValueError(
                "to_tensorboard takes one slice at a time, as in h[i].to_tensorboard()"
            )
        return exports.for_tensorboard(binned)

    @with_subnormals
    def to_dict(self) -> dict[str, Any]:
        """Return what `save` writes, in plain types that ``torch.load`` takes by default."""
        return uhi.to_document(self._snapshot, for_json=True)

    @classmethod
    @with_subnormals
    def from_dict(cls, d: dict[str, Any]) -> Self:
        """Rebuild a histogram from `to_dict`. Anything else is a ValueError."""
        return cls._of(uhi.from_document(d))

    @with_subnormals
    def plot(self, ax: matplotlib.axes.Axes | None = None) -> matplotlib.axes.Axes:
        """Draw the bins with matplotlib, on `ax` or else the current axes, and return those.

        `Log` gets a logarithmic scale. A note above the plot counts what lies outside the bins.
        """
        from truebin._accumulator import drawing

        ax = drawing.current_axes() if ax is None else ax
        drawing.draw(self._snapshot, ax)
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
        from truebin._io import files  # Slow to import, and seldom needed.

        files.save(self._snapshot, path)

    @classmethod
    @with_subnormals
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file from `save`, or another library's UHI JSON with one numeric axis.

        A file of named histograms opens if it holds just one.

        Raises
        ------
        ValueError
            If the file is damaged or holds another kind of histogram, or if another tool has
            changed its cells.
        """
        from truebin._io import files

        return cls._of(files.load(path))

    @with_subnormals
    def __add__(self, other: Histogram) -> Self:
        if not isinstance(other, Histogram):
            return NotImplemented
        return self._of(self._snapshot.merge(other._snapshot))

    def __radd__(self, zero: Literal[0]) -> Self:
        """Return a copy for `sum`, which starts with 0."""
        return self._of(self._snapshot) if type(zero) is int and zero == 0 else NotImplemented

    @with_subnormals
    def __eq__(self, other: object) -> bool:
        return (
            self._snapshot.equals(other._snapshot)
            if isinstance(other, Histogram)
            else NotImplemented
        )

    def __repr__(self) -> str:
        binned = self._snapshot
        axis = "" if binned.reduced is None else f", axis={binned.reduced}"
        total = sum(binned.counts().ravel().tolist())
        return f"<Histogram {binned.axes[0].described()}{axis}: {total} in the bins>"

    @with_subnormals
    def _to_uhi_(self) -> dict[str, Any]:
        return uhi.to_document(_with_shared_bins(self._snapshot, "UHI"))

    def _to_boost_histogram_(self) -> Any:
        import boost_histogram

        return boost_histogram.Histogram(self._to_uhi_())

    @classmethod
    @with_subnormals
    def _from_uhi_(cls, document: dict[str, Any], /) -> Self:
        return cls._of(uhi.from_document(document))

    def __getstate__(self) -> dict[str, Any]:
        return self.to_dict()

    @with_subnormals
    def __setstate__(self, document: dict[str, Any]) -> None:
        self._accumulator = Accumulator(uhi.from_document(document))


def _plain(found: NDArray[Any]) -> Any:
    """Returns a Python number, or where there are slices an array of its own."""
    if not found.ndim:
        return found.item()
    return np.array(found.tolist()).reshape(found.shape) if found.dtype.hasobject else found.copy()


def _with_shared_bins(binned: Binned, who: str) -> Binned:
    if binned.axes[0].by_slice:
        raise ValueError(f"{who} needs one set of bins, but each slice has its own: take h[i]")
    return binned
