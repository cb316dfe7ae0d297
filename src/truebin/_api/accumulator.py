"""Defines `Histogram`, which is filled piece by piece."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, Self, SupportsIndex

import numpy as np

from truebin import _arguments, _parsing
from truebin._accumulator import exports, readings, reshaping
from truebin._accumulator.filling import Accumulator
from truebin._accumulator.quantiles import quantiles, shares_below
from truebin._arrays import frames
from truebin._arrays.libraries import is_being_compiled, untraced
from truebin._arrays.selection import Arrays
from truebin._binned import ABOVE, BELOW, Binned
from truebin._float_mode import with_subnormals
from truebin._io import uhi
from truebin._io.plottable import NO_FLOW, PlottableAxis, PlottableLabels
from truebin._provenance import Provenance
from truebin._storage.statistics import ALL
from truebin._storage.storage import COUNT

if TYPE_CHECKING:
    import os

    import matplotlib.axes
    from numpy.typing import NDArray

    from truebin._api.hints import Axes

# Made at run time, so that it is not the same object as a 99.99 that a caller passes. Free-threaded
# Python shares equal literals.
_DEFAULT_PERCENTILE = float("99.99")


class Histogram:
    """A histogram that is filled piece by piece, and can be added to others, saved and plotted.

    Use it for data that arrives in batches or does not fit in memory. Its bins are either fixed, or
    grow to hold the values as they arrive. It has one axis, or several axes with names.

    Parameters
    ----------
    bins : int, sequence, Width, Log, Calendar, Categories, or a dict of these, default 10
        The number of bins, their edges in ascending order, or another kind of bins. Without a
        range, a number of bins must be at least 2.

        A dict gives the histogram one named axis for each key, in order. `fill` then takes a table
        that has columns of those names.
    range : (lo, hi) or a dict of these, optional
        The interval that the bins cover; with named axes, a dict by name. A range or listed edges
        make an axis fixed, and values outside it are counted in `below` and `above`.

        Without a range, the bins grow. `Width`, `Log`, `Calendar` and `Categories` add bins as
        needed. A number of bins stays the same, and neighbouring bins merge to double their width,
        which is always a power of two. Either way the counts stay exact, and do not depend on the
        order or size of the fills.
    closed : {"left", "right"} or a dict of these, default "left"
        Which edge a bin includes: ``"left"`` gives ``[a, b)`` and ``"right"`` gives ``(a, b]``.
        Listed edges, and a number of bins with a range, include both outer edges.
    absolute : bool, default False
        If true, count the absolute values. Bins that grow then start at 0, except with `Log`.
    axis : int, str or a tuple of these, optional
        The axes of each fill's values to count over; all by default. The other axes are kept, with
        one histogram for each index along them. Such a histogram is a *slice*, and ``h[i]`` returns
        one. The first fill fixes the shape of the kept axes, and they come first in every result.
        With a number of bins and no range, each slice grows its own range.
    of : str, optional
        The name of a further column, whose mean, variance and other statistics are kept for each
        bin; see `statistic`. It needs a dict as `bins`.

    Notes
    -----
    An axis with edges has two *flow cells* beside its bins: one for the values below the first bin,
    and one for the values above the last.

    ``a + b`` and ``sum(parts)`` add histograms that were made with the same arguments.
    ``h * factor`` scales the counts, and ``h - earlier`` gives what was counted since an earlier
    copy. A histogram can be pickled. It follows the Unified Histogram Interface (UHI), so
    boost-histogram, hist and mplhep accept it.

    Examples
    --------
    Fixed bins. The 7 lies above the range, and NaN is missing:

    >>> import truebin
    >>> h = truebin.Histogram(4, (0, 1)).fill([0.1, 0.3]).fill([0.3, 7, float("nan")])
    >>> h.values(), h.above, h.missing
    (array([1, 2, 0, 0]), 1, 1)

    Without a range, the four bins widen until they hold every value:

    >>> truebin.Histogram(4).fill([0.5, 3]).fill([11]).edges
    array([ 0.,  4.,  8., 12., 16.])

    Two named axes, with the mean of a third column in each bin:

    >>> h = truebin.Histogram({"kind": truebin.Categories(), "x": [0, 1, 2]}, of="y")
    >>> h.fill({"kind": "a", "x": [0.5, 1.5, 1.5], "y": [7, 1, 2]}).statistic("mean")
    array([[7. , 1.5]])
    """

    __module__ = "truebin"  # Pickles must not depend on the private layout.
    __array_ufunc__ = None  # Makes a NumPy number leave `factor * h` to `__rmul__`.
    kind = "COUNT"  # Tells UHI that the bins hold counts, and not means.
    _columns: tuple[Any, ...]  # The columns that a fill reads. Empty if the axis has no name.

    @with_subnormals
    def __init__(
        self,
        bins: Any = 10,
        range: Any = None,
        *,
        closed: Literal["left", "right"] | Mapping[str, str] = "left",
        absolute: bool = False,
        axis: Axes = None,
        of: str | None = None,
    ) -> None:
        if type(bins) is not int and isinstance(bins, Mapping):
            axes = _parsing.named_axes(bins, range, closed, absolute)
        else:
            # The copy keeps this histogram's thresholds out of the cache of parsed arguments.
            axes = (_parsing.empty_axis(bins, range, closed, absolute).but(),)
        binned = Binned.empty(axes, reduced=_parsing.axes(axis))
        if of is not None and (not isinstance(of, str) or axes[0].coordinate.name is None):
            raise TypeError(
                f"of must name a column, and needs a dict as bins: of={_arguments.shown(of)}"
            )
        if of is not None or len(axes) > 1:
            # An axis also grows for points that another column leaves out, so its extremes need
            # not be values that were counted.
            binned.provenance = Provenance(has_extremes=False, of=of)
        self._set_contents(binned)

    def _set_contents(self, binned: Binned) -> None:
        """Makes `binned` the contents, and notes the columns that a fill must read for its axes."""
        names = [axis.coordinate.name for axis in binned.axes]
        if names == [None]:
            self._columns = ()
            self._accumulator = Accumulator(binned)
            return
        arguments = tuple([f"values[{name!r}]" for name in names])
        if of := binned.provenance.of:
            self._columns = (*names, of)
            self._accumulator = Accumulator(binned, (*arguments, f"of={of!r}"), statistics=ALL)
        else:
            self._columns = tuple(names)
            self._accumulator = Accumulator(binned, arguments)

    @classmethod
    def _from_binned(cls, binned: Binned) -> Self:
        """Makes a histogram with these contents."""
        histogram = cls.__new__(cls)
        histogram._set_contents(binned)
        return histogram

    @property
    @with_subnormals
    def _snapshot(self) -> Binned:
        """A copy of the contents, which later fills do not change."""
        binned = self._accumulator.snapshot()
        return reshaping.tidied(binned) if self._columns or binned.axes[0].has_labels else binned

    def fill(self, values: Any, weights: Any = None, *, where: Any = None) -> Self:
        """Count more values.

        Several threads may fill one histogram at once. A fill that raises an error counts nothing.

        Parameters
        ----------
        values : array_like or table
            The values, of any shape. Different fills may have different number types.

            With named axes, pass a table that has a column for each axis and for `of`: a dict, a
            data frame, an xarray Dataset or a structured array. The columns must broadcast
            together.
        weights : array_like or str, optional
            What each value adds to its bin, in place of 1. The weights must broadcast to the shape
            of `values`. Integer weights are summed exactly. With named axes, `weights` may be the
            name of a column.
        where : array_like of bool or str, optional
            Selects the values to count. It must broadcast to the shape of `values`. With named
            axes, `where` may be the name of a column.

        Returns
        -------
        Histogram
            The histogram itself, so that calls can be chained.
        """
        accumulator = self._accumulator
        if self._columns:
            untraced(self._fill_columns, values, weights, where)
            return self
        if not is_being_compiled():
            accumulator.fill(Arrays((values,), weights, where))
            return self
        # torch.compile runs a plain import statement, where it would try to trace importlib.
        from truebin._frameworks.torch.filling import record

        if not record(accumulator, values, weights, where):
            untraced(accumulator.fill, Arrays((values,), weights, where))
        return self

    def _fill_columns(self, table: Any, weights: Any, where: Any) -> None:
        columns = tuple([frames.column_of(table, name, "values") for name in self._columns])
        if isinstance(weights, str):
            weights = frames.column_of(table, weights, "values")
        if isinstance(where, str):
            where = frames.column_of(table, where, "values")
        self._accumulator.fill(Arrays(columns, weights, where))

    def values(self, flow: bool = False) -> NDArray[Any]:
        """Return each bin's count, or its sum of weights.

        Parameters
        ----------
        flow : bool, default False
            If true, each axis that has edges gains a first cell for the values below its bins, and
            a last cell for the values above them. An axis of labels gains none.

        Returns
        -------
        array
            A copy of the counts. Any kept axes come first, and then the histogram's own axes.
        """
        binned = self._snapshot
        return readings.with_flow(binned, binned.counts(True)) if flow else binned.counts()

    def variances(self, flow: bool = False) -> NDArray[Any]:
        """Return each bin's sum of squared weights, which without weights is its count.

        `flow` and the shape of the result are as for `values`.
        """
        binned = self._snapshot
        return readings.with_flow(binned, binned.variances(True)) if flow else binned.variances()

    def counts(self, flow: bool = False) -> NDArray[Any]:
        """Return each bin's effective number of entries, as UHI defines it.

        Without weights, the result equals `values`. With weights it is ``values()**2 /
        variances()``, and 0 in an empty bin. `flow` and the shape of the result are as for
        `values`.
        """
        binned = self._snapshot
        sums, squares = binned.counts(flow), binned.variances(flow)
        if binned.is_weighted:
            with np.errstate(all="ignore"):
                sums = np.where(squares == 0, 0, np.square(sums, dtype=np.float64) / squares)
        return readings.with_flow(binned, sums) if flow else sums

    @with_subnormals
    def statistic(self, name: str) -> NDArray[Any]:
        """Return a statistic of the column `of` in each bin.

        The histogram must have been made with `of`.

        Parameters
        ----------
        name : {"count", "sum", "mean", "var", "std", "min", "max"}
            The statistic, which has the same meaning and type as in `aggregate`.

        Returns
        -------
        array
            The statistic of each bin, in the shape of `values`.
        """
        return readings.statistic_of(self._snapshot, name)

    @property
    @with_subnormals
    def edges(self) -> Any:
        """The edges of the bins, or the labels of an axis of `Categories`.

        Edges of numbers are float64, and edges of times are in UTC. With named axes, this is a dict
        with the edges or labels of each axis. A histogram with kept axes and one unnamed axis has a
        row of edges for each slice.
        """
        binned = self._accumulator.binned
        if self._columns:
            return {axis.coordinate.name: readings.edges_of_axis(axis) for axis in binned.axes}
        return readings.for_each_slice(readings.edges_of_axis(binned.axes[0]), binned)

    @property
    def below(self) -> Any:
        """The count, or sum of weights, of the values below the bins of the last axis.

        With kept axes or several named ones, this is an array over all the other axes.
        """
        return _scalar_or_copy(
            reshaping.along_last_axis(self._snapshot).counts(flow=True)[..., BELOW]
        )

    @property
    def above(self) -> Any:
        """The count, or sum of weights, of the values above the bins of the last axis.

        With kept axes or several named ones, this is an array over all the other axes.
        """
        return _scalar_or_copy(
            reshaping.along_last_axis(self._snapshot).counts(flow=True)[..., ABOVE]
        )

    @property
    def missing(self) -> Any:
        """The count, or sum of weights, of the points that could not be binned.

        These are the points with a NaN, a masked value, a null, or a label that the axis does not
        list. With kept axes, this is an array with an entry for each slice.
        """
        return _scalar_or_copy(self._snapshot.missing())

    @property
    def total(self) -> Any:
        """The count, or sum of weights, of all the points that are not `missing`.

        It includes the points below and above the bins. With kept axes, this is an array with an
        entry for each slice.
        """
        cells = self._snapshot.storage[COUNT][..., 1:]  # The first cell holds the missing points.
        may_wrap = cells.dtype.kind == "i" and np.abs(cells, dtype=float).sum() > 2**62
        return _scalar_or_copy(np.asarray(cells.sum(-1, object if may_wrap else None)))

    @property
    def min(self) -> Any:
        """The exact lowest value in the bins, or an array with that of each slice.

        Only a histogram with a single axis whose bins grow, and without `of`, keeps track of its
        extremes. For any other, and for an empty one, the result is NaN.
        """
        return self._extreme(0)

    @property
    def max(self) -> Any:
        """The exact highest value in the bins, or an array with that of each slice.

        The result is NaN in the same cases as `min`.
        """
        return self._extreme(1)

    @with_subnormals
    def _extreme(self, end: int) -> Any:
        """Returns the minimum if `end` is 0, and the maximum if it is 1."""
        binned = self._accumulator.binned
        return _scalar_or_copy(
            readings.as_values(readings.extremes_of(binned)[end], binned.axes[-1])
        )

    @property
    @with_subnormals
    def axes(self) -> tuple[Any, ...]:
        """The axes as UHI's plotting protocol describes them, for libraries such as mplhep.

        Each kept axis comes first, with one bin for each index along it. To read the edges, use
        `edges`.
        """
        binned = _with_shared_bins(self._accumulator.binned, "UHI")
        found: list[Any] = [PlottableAxis(np.arange(size + 1.0), NO_FLOW) for size in binned.shape]
        for axis in binned.axes:
            edges, name = readings.edges_of_axis(axis), axis.coordinate.name or ""
            if axis.has_labels:
                found.append(PlottableLabels(edges.tolist(), name))
            else:
                numbers = edges.view(np.int64) if edges.dtype.kind in "mM" else edges
                found.append(PlottableAxis(numbers.astype(np.float64), name=name))
        return tuple(found)

    @with_subnormals
    def project(self, *names: str) -> Self:
        """Return a histogram with only some of the named axes, summed over the others.

        Parameters
        ----------
        *names : str
            The axes to keep, in the order that they are to have.

        Returns
        -------
        Histogram
            A new histogram. It includes the points that lay outside the range of a dropped axis.

        Examples
        --------
        >>> import truebin
        >>> h = truebin.Histogram({"x": [0, 1, 2], "y": [0, 5, 10]})
        >>> h.fill({"x": [0, 1, 1], "y": [2, 2, 7]}).project("y").values()
        array([2, 1])
        """
        return self._from_binned(reshaping.projected(self._snapshot, names))

    @with_subnormals
    def sel(self, /, **selections: Any) -> Self:
        """Return a part of the histogram, selected along its named axes.

        Parameters
        ----------
        **selections : label or slice
            What to select, by the name of the axis. For an axis of `Categories`, give one label:
            the result then lacks that axis. For an axis with edges, give ``slice(lower, upper)``
            with two of its edges, or None for an end. The axis is then fixed, and the bins outside
            the slice are added to its flow cells.

        Returns
        -------
        Histogram
            A new histogram. If a label was selected, its `missing` is 0, since missing points are
            not counted by label.

        Examples
        --------
        >>> import truebin
        >>> h = truebin.Histogram({"kind": truebin.Categories(), "x": [0, 1, 2, 3]})
        >>> h = h.fill({"kind": ["a", "a", "b"], "x": [0.5, 1.5, 1.5]})
        >>> part = h.sel(kind="a", x=slice(1, 3))
        >>> part.values(), part.below
        (array([1, 0]), 1)
        """
        binned = self._snapshot
        for name, selection in selections.items():
            binned = reshaping.selected(binned, name, selection)
        return self._from_binned(binned)

    @with_subnormals
    def __getitem__(self, index: SupportsIndex | slice | tuple[SupportsIndex | slice, ...]) -> Self:
        """Return a new histogram of some slices, for a histogram that was made with `axis`.

        `index` has an integer or a ``slice`` for each of the first kept axes. It cannot select
        bins.
        """
        binned = self._accumulator.binned
        entries = index if isinstance(index, tuple) else (index,)
        if binned.reduced is None:
            raise TypeError("only a Histogram with axis= has slices to index")
        if len(entries) > len(binned.shape):
            raise IndexError(
                f"the index is {index!r}, but the slices have the shape {binned.shape}"
            )
        checked = [
            entry if isinstance(entry, slice) else _arguments.integer("an index", entry)
            for entry in entries
        ]
        return self._from_binned(self._accumulator.snapshot(tuple(checked)))

    @with_subnormals
    def quantile(self, q: Any) -> Any:
        """Estimate quantiles from the counts, as if each bin's values were spread evenly over it.

        The quantiles are taken along the last axis, for each slice and each bin of any other axes.
        If you still have the values, `truebin.quantile` gives exact answers.

        Parameters
        ----------
        q : float or array_like
            The quantiles to estimate, each from 0 to 1.

        Returns
        -------
        float or array
            The estimates. Any kept axes come first, then any other named axes, then the shape of
            `q`. The result is NaN where nothing has been counted. An axis of times gives times,
            with NaT in place of NaN and of the infinities.

        Notes
        -----
        If the bins grow, an estimate lies between `min` and `max`. With `Log` bins, it is off by at
        most the ratio of one bin's edges. If all fills were integers, a quantile in a bin that can
        hold only one integer is that integer.

        Where the counts allow no estimate, the result cannot be mistaken for one:

        - A quantile below or above the bins, or in a bin with an infinite edge, is ``-inf`` or
          ``inf``. If the bins are fixed, a `UserWarning` says so.
        - If a number of bins without a range has grown so wide that one bin holds most of the
          values, and far more than its neighbours, a quantile in that bin is NaN, with a
          `UserWarning`. `Log` bins avoid this.

        Examples
        --------
        >>> import truebin
        >>> truebin.Histogram(2, (0, 10)).fill([1.0, 2.0, 6.0, 9.0]).quantile([0.25, 0.5])
        array([2.5, 5. ])
        """
        binned = reshaping.along_last_axis(self._snapshot)
        found, is_outside, is_unresolved = quantiles(binned, q)
        if is_outside:
            message = "a quantile lies outside the histogram's range, so an infinity is returned"
            warnings.warn(message, UserWarning, stacklevel=3)
        if is_unresolved:
            message = (
                "one bin holds most of the values, so a quantile in it is NaN: fill a histogram "
                "with Log bins, or call truebin.quantile on the values"
            )
            warnings.warn(message, UserWarning, stacklevel=3)
        return _scalar_or_copy(readings.as_values(found, binned.axes[0]))

    @with_subnormals
    def cdf(self, x: Any) -> Any:
        """Estimate the fraction of the values, or of their weight, that lies below `x`.

        With ``closed="right"``, it is the fraction at or below `x`. The fraction is taken along the
        last axis, for each slice and each bin of any other axes. It is exact if `x` is an edge, and
        interpolated linearly within a bin.

        Parameters
        ----------
        x : number, time or array_like
            The points at which to evaluate the cumulative distribution.

        Returns
        -------
        float or array
            The fractions, from 0 to 1. Any kept axes come first, then any other named axes, then
            the shape of `x`. The result is NaN where the counts cannot tell: if `x` lies below or
            above the bins and some values do too, or in a bin where `quantile` gives no estimate.

        Examples
        --------
        >>> import truebin
        >>> truebin.Histogram(2, (0, 10)).fill([1.0, 2.0, 6.0, 9.0]).cdf([2.5, 5])
        array([0.25, 0.5 ])
        """
        binned = reshaping.along_last_axis(self._snapshot)
        return _scalar_or_copy(shares_below(binned, readings.on_scale(x, binned.axes[0], "x")))

    @with_subnormals
    def clip_threshold(
        self,
        method: Literal["entropy", "mse", "percentile"] = "entropy",
        *,
        bits: SupportsIndex = 8,
        unsigned: bool = False,
        percentile: float = _DEFAULT_PERCENTILE,
    ) -> Any:
        """Find the magnitude at which a symmetric quantiser should clip the values.

        The histogram must have one axis of numbers, and have been made with ``absolute=True``.

        Parameters
        ----------
        method : {"entropy", "mse", "percentile"}, default "entropy"
            ``"entropy"`` searches for the threshold with the least Kullback-Leibler divergence
            between the clipped and the quantised counts. ``"mse"`` searches for the least mean
            squared error. ``"percentile"`` estimates a percentile of the magnitudes.

            The two searches need equally wide bins that start at 0, with no value above them. They
            clip nothing, and return `max`, unless the bins up to the last occupied one outnumber
            the quantiser's levels. With fixed bins, that bin's upper edge stands in for `max`.
        bits : int, default 8
            The quantiser's number of bits. Only for ``"entropy"`` and ``"mse"``.
        unsigned : bool, default False
            If true, the quantiser has no sign bit, and so ``2**bits`` levels of magnitude in place
            of ``2**(bits - 1)``. Only for ``"entropy"`` and ``"mse"``.
        percentile : float, default 99.99
            The percentile, from 0 to 100. Only for ``"percentile"``.

        Returns
        -------
        float or array
            The threshold, or an array with the threshold of each slice. It is NaN where nothing has
            been counted, and infinite if the percentile lies above the range.
        """
        from truebin._accumulator.clipping import thresholds

        if percentile is not _DEFAULT_PERCENTILE and method in ("entropy", "mse"):
            raise ValueError(f"percentile has no effect with method={method!r}")
        binned = _with_one_numeric_axis(self._snapshot, "clip_threshold")
        found, is_outside = thresholds(binned, method, bits, unsigned, percentile)
        if is_outside:
            message = (
                "the percentile lies outside the histogram's range, so an infinity is returned"
            )
            warnings.warn(message, UserWarning, stacklevel=3)
        return _scalar_or_copy(found)

    @with_subnormals
    def rebin(self, factor: SupportsIndex) -> Self:
        """Return a histogram with fewer, wider bins along the last axis.

        Parameters
        ----------
        factor : int
            How many neighbouring bins are merged into one. It must divide the number of bins.

        Returns
        -------
        Histogram
            A new histogram, whose last axis is fixed and no longer grows.

        Examples
        --------
        >>> import truebin
        >>> truebin.Histogram(4, (0, 4)).fill([0, 1, 3]).rebin(2).values()
        array([2, 1])
        """
        binned = _with_shared_bins(self._snapshot, "rebin")
        return self._from_binned(binned.rebinned(_arguments.positive_integer("factor", factor)))

    @with_subnormals
    def to_numpy(self, max_bins: SupportsIndex | None = None) -> tuple[NDArray[Any], ...]:
        """Return the counts and the edges as NumPy arrays, without the flow cells.

        A histogram with a single axis of edges leaves out the empty bins at either end. Its result
        suits the argument ``np_histogram`` of ``wandb.Histogram``, which takes up to 512 bins.

        Parameters
        ----------
        max_bins : int, optional
            If given, neighbouring bins are merged until no axis has more than this many.

        Returns
        -------
        counts : array
            The count, or sum of weights, of each bin.
        *edges : array
            The edges or labels of each axis.
        """
        most = None if max_bins is None else _arguments.positive_integer("max_bins", max_bins)
        return exports.as_numpy(self._snapshot, most)

    @with_subnormals
    def to_pandas(self) -> Any:
        """Return a pandas data frame with a row for each bin, in C order, without the flow cells.

        The columns are:

        - for each kept axis, the label or the index of the slice;
        - for each axis, the bin's label or lower edge under the axis's name, and its upper edge as
          ``<name>_end``. An axis without a name is called ``value``;
        - ``count``, and ``variance`` if there were weights;
        - the statistics of the column `of`, if there is one.
        """
        from truebin._accumulator import tables

        return tables.table_of(self._snapshot, "pandas")

    @with_subnormals
    def to_polars(self) -> Any:
        """Return a Polars data frame with the rows and columns that `to_pandas` describes."""
        from truebin._accumulator import tables

        return tables.table_of(self._snapshot, "polars")

    @with_subnormals
    def to_xarray(self) -> Any:
        """Return `values` as an xarray DataArray.

        Its coordinates are the labels and the edges of the bins, named as in `to_pandas`.
        """
        from truebin._accumulator import tables

        return tables.labelled_array_of(self._snapshot)

    @with_subnormals
    def to_tensorboard(self) -> dict[str, Any]:
        """Return the histogram as keyword arguments for ``SummaryWriter.add_histogram_raw``.

        The histogram must have one axis of numbers. If it has slices, export each as ``h[i]``.

        Values below or above the range get one more bucket at that end, whose outer limit is made
        up. The entries ``sum`` and ``sum_squares`` are estimated from the bins. TensorBoard does
        not draw them.
        """
        if (binned := self._snapshot).shape:
            raise ValueError(
                "to_tensorboard takes one slice at a time, as in h[i].to_tensorboard()"
            )
        return exports.for_tensorboard(_with_one_numeric_axis(binned, "to_tensorboard"))

    @with_subnormals
    def to_dict(self) -> dict[str, Any]:
        """Return the document that `save` writes, as a dict that `from_dict` reads.

        The dict holds only plain Python types. So it can be stored in a checkpoint that
        ``torch.load`` opens with its default settings.
        """
        return uhi.to_document(self._snapshot, for_json=True)

    @classmethod
    @with_subnormals
    def from_dict(cls, d: dict[str, Any]) -> Self:
        """Rebuild a histogram from the result of `to_dict`, or from another library's UHI dict.

        Raises
        ------
        ValueError
            If `d` does not describe a histogram that `load` would accept.
        """
        return cls._from_binned(uhi.from_document(d))

    @with_subnormals
    def plot(self, ax: matplotlib.axes.Axes | None = None, **style: Any) -> matplotlib.axes.Axes:
        """Draw the histogram with matplotlib.

        One axis is drawn as steps. An axis of labels with an axis of edges is drawn as one line of
        steps for each label, and any other two axes as a heat map. `Log` bins get a logarithmic
        scale. A note above the plot says how much lies outside the bins.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default on pyplot's current axes.
        **style
            Passed on to ``ax.stairs``, or to ``ax.pcolormesh`` for a heat map.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from truebin._accumulator import drawing

        ax = drawing.current_axes() if ax is None else ax
        drawing.draw(self._snapshot, ax, style)
        return ax

    @with_subnormals
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the histogram to a JSON file in UHI's schema, which `load` reads.

        An existing file is replaced, and keeps its permissions and its owner. If writing fails, the
        existing file is left unchanged.

        Parameters
        ----------
        path : str or path-like
            The file to write.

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
        """Read a histogram from a JSON file in UHI's schema.

        Parameters
        ----------
        path : str or path-like
            A file that `save` wrote, or another library's file of counts or sums of weights. A file
            that lists histograms by name is accepted if it holds only one.

        Returns
        -------
        Histogram
            A new histogram, which can be filled further.

        Raises
        ------
        ValueError
            If the file is damaged, if it holds another kind of histogram, or if another tool has
            changed its counts since truebin wrote it.
        """
        from truebin._io import files

        return cls._from_binned(files.load(path))

    @with_subnormals
    def __add__(self, other: Histogram) -> Self:
        """Return the sum of two histograms that were made with the same arguments.

        Bins that grow need not have grown alike. The units and the labels of the slices must agree.
        """
        if not isinstance(other, Histogram):
            return NotImplemented
        return self._from_binned(self._snapshot.merge(other._snapshot))

    def __radd__(self, zero: Literal[0]) -> Self:
        """Return a copy for ``0 + h``, so that the built-in `sum` can add histograms."""
        return (
            self._from_binned(self._snapshot) if type(zero) is int and zero == 0 else NotImplemented
        )

    @with_subnormals
    def __sub__(self, earlier: Histogram) -> Self:
        """Return a histogram of what was counted since the copy `earlier` was taken.

        Neither histogram may have weights or `of`. A count below zero is a ValueError. The `min`
        and `max` of the result are NaN.
        """
        if not isinstance(earlier, Histogram):
            return NotImplemented
        return self._from_binned(reshaping.subtracted(self._snapshot, earlier._snapshot))

    @with_subnormals
    def __mul__(self, factor: float) -> Self:
        """Return a copy with `values` scaled by `factor`, and `variances` by its square."""
        if not isinstance(factor, Real) or isinstance(factor, bool):
            return NotImplemented
        number = int(factor) if isinstance(factor, Integral) else float(factor)
        if not math.isfinite(number):
            raise ValueError(f"factor must be finite, not {factor}")
        binned = self._snapshot
        return self._from_binned(binned.with_contents(binned.axes, binned.storage.scaled(number)))

    __rmul__ = __mul__

    @with_subnormals
    def __eq__(self, other: object) -> bool:
        """Tell whether two histograms have the same axes and the same contents."""
        if not isinstance(other, Histogram):
            return NotImplemented
        return self._snapshot.equals(other._snapshot)

    def __repr__(self) -> str:
        binned = self._snapshot
        reduced = "" if binned.reduced is None else f", axis={binned.reduced}"
        total = sum(binned.counts().ravel().tolist())
        of = "" if binned.provenance.of is None else f", of={binned.provenance.of!r}"
        axes = ", ".join([axis.described() for axis in binned.axes])
        return f"<Histogram {axes}{reduced}{of}: {total} in the bins>"

    @with_subnormals
    def _to_uhi_(self) -> dict[str, Any]:
        return uhi.to_document(_with_shared_bins(self._snapshot, "UHI"))

    def _to_boost_histogram_(self) -> Any:
        import boost_histogram

        return boost_histogram.Histogram(self._to_uhi_())

    @classmethod
    @with_subnormals
    def _from_uhi_(cls, document: dict[str, Any], /) -> Self:
        return cls._from_binned(uhi.from_document(document))

    def __getstate__(self) -> dict[str, Any]:
        return self.to_dict()

    @with_subnormals
    def __setstate__(self, document: dict[str, Any]) -> None:
        self._set_contents(uhi.from_document(document))


def _scalar_or_copy(found: NDArray[Any]) -> Any:
    """Returns a scalar for an array without dimensions, and otherwise a copy of the array.

    Scalars are Python's numbers, or NumPy's times. An array of Python's numbers gets a NumPy type.
    """
    if not found.ndim:
        return found[()] if found.dtype.kind in "mM" else found.item()
    return np.array(found.tolist()).reshape(found.shape) if found.dtype.hasobject else found.copy()


def _with_one_numeric_axis(binned: Binned, caller: str) -> Binned:
    """Returns `binned`, or refuses it if it has several axes, labels or times."""
    axis = binned.axes[0]
    if len(binned.axes) > 1 or axis.has_labels or axis.coordinate.type.time is not None:
        raise ValueError(f"{caller} takes a histogram with one axis of numbers")
    return binned


def _with_shared_bins(binned: Binned, caller: str) -> Binned:
    """Returns `binned`, or refuses it if each slice has its own edges."""
    if binned.axes[0].by_slice:
        raise ValueError(f"{caller} needs one set of bins, but each slice has its own: take h[i]")
    return binned
