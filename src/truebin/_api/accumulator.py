"""Offers the histogram that is filled in pieces."""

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

_USUAL_PERCENTILE = 99.99


class Histogram:
    """A histogram that accumulates, along one axis or several named ones, which may grow.

    Parameters
    ----------
    bins : int, sequence, Width, Log, Calendar, Categories, or a dict of these, default 10
        A count, which without a range is at least 2, ascending edges, a ladder or labels. A dict
        names the axes, in order. `fill` then takes a table that has those names.
    range : (lo, hi) or a dict of these, optional
        Without one, a ladder adds bins as the values spread, and a count of bins lies on multiples
        of a power of two, which merge. Either way the counts stay exact, and do not depend on the
        order or size of the fills.
    closed : {"left", "right"}, or a dict of these
        The side on which bins include their edge.
    absolute : bool, default False
        Bin the absolute values. A range that grows then starts at 0, except with `Log`.
    axis : int, str or a tuple of these, optional
        The axes that each fill reduces; all by default. The others are kept, with a histogram for
        each slice, and the first fill fixes their shape. With a count of bins and no range, each
        slice grows its own. All that is read off it has the kept axes first.
    of : str, optional
        With named axes, a further column of which each bin keeps the statistics.

    Examples
    --------
    >>> import truebin
    >>> h = truebin.Histogram(4, (0, 1)).fill([0.1, 0.3]).fill([0.3, 7, float("nan")])
    >>> h.values(), h.above, h.missing
    (array([1, 2, 0, 0]), 1, 1)
    >>> truebin.Histogram(4).fill([0.5, 3]).fill([11]).edges
    array([ 0.,  4.,  8., 12., 16.])
    >>> h = truebin.Histogram({"kind": truebin.Categories(), "x": [0, 1, 2]}, of="y")
    >>> h.fill({"kind": "a", "x": [0.5, 1.5, 1.5], "y": [7, 1, 2]}).statistic("mean")
    array([[7. , 1.5]])
    """

    __module__ = "truebin"  # Pickles must not depend on the private layout.
    __array_ufunc__ = None  # So that NumPy's numbers leave `factor * h` to it.
    kind = "COUNT"
    _columns: tuple[Any, ...]  # The names that a fill looks up, if the axes have any.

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
            # An axis also grows for points that another column leaves out.
            binned.provenance = Provenance(has_extremes=False, of=of)
        self._hold(binned)

    def _hold(self, binned: Binned) -> None:
        """Starts to accumulate into these contents, from the columns that they name."""
        names, of = [axis.coordinate.name for axis in binned.axes], binned.provenance.of
        if names == [None]:
            self._columns, self._accumulator = (), Accumulator(binned)
            return
        self._columns = (*names, *filter(None, [of]))
        arguments = (*(f"values[{name!r}]" for name in names), *[f"of={of!r}"] * bool(of))
        self._accumulator = Accumulator(binned, arguments, statistics=ALL if of else ())

    @classmethod
    def _of(cls, binned: Binned) -> Self:
        """Makes a histogram with these contents."""
        histogram = cls.__new__(cls)
        histogram._hold(binned)
        return histogram

    @property
    @with_subnormals
    def _snapshot(self) -> Binned:
        binned = self._accumulator.snapshot()
        return reshaping.tidied(binned) if self._columns or binned.axes[0].has_labels else binned

    def fill(self, values: Any, weights: Any = None, *, where: Any = None) -> Self:
        """Count more values. All or nothing, and safe from several threads.

        Parameters
        ----------
        values : array_like
            Of any shape, each binned by its own type's rule. With named axes it is a dict, a
            table, an xarray Dataset or a structured array, whose columns broadcast together.
        weights : array_like or the name of a column, optional
            Broadcast to `values`. Integers are summed exactly.
        where : array_like of bool or the name of a column, optional
            Broadcast to `values`. Only values where it is true are looked at.

        Returns
        -------
        Histogram
            This one.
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

    def _fill_columns(self, table: Any, *others: Any) -> None:
        columns = tuple([frames.column_of(table, name, "values") for name in self._columns])
        weights, where = (
            frames.column_of(table, x, "values") if isinstance(x, str) else x for x in others
        )
        self._accumulator.fill(Arrays(columns, weights, where))

    def values(self, flow: bool = False) -> NDArray[Any]:
        """Return each bin's count or sum of weights.

        With `flow`, each axis that has edges gains a cell below and one above.
        """
        binned = self._snapshot
        return readings.with_flow(binned, binned.counts(True)) if flow else binned.counts()

    def variances(self, flow: bool = False) -> NDArray[Any]:
        """Return the sum of squared weights of each bin, which without weights is its count."""
        binned = self._snapshot
        return readings.with_flow(binned, binned.variances(True)) if flow else binned.variances()

    def counts(self, flow: bool = False) -> NDArray[Any]:
        """Return each bin's entries; with weights their effective number, as UHI defines it."""
        binned = self._snapshot
        sums, squares = binned.counts(flow), binned.variances(flow)
        if binned.is_weighted:
            with np.errstate(all="ignore"):
                sums = np.where(squares == 0, 0, np.square(sums, dtype=np.float64) / squares)
        return readings.with_flow(binned, sums) if flow else sums

    @with_subnormals
    def statistic(self, name: str) -> NDArray[Any]:
        """Return a statistic of the column `of` in each bin, as `aggregate` gives it.

        Parameters
        ----------
        name : {"count", "sum", "mean", "var", "std", "min", "max"}
        """
        return readings.statistic_of(self._snapshot, name)

    @property
    @with_subnormals
    def edges(self) -> Any:
        """The edges as float64 or as times in UTC, or the labels. Named axes give a dict."""
        binned = self._accumulator.binned
        if self._columns:
            return {axis.coordinate.name: readings.edges_of_axis(axis) for axis in binned.axes}
        return readings.for_each_slice(readings.edges_of_axis(binned.axes[0]), binned)

    @property
    def below(self) -> Any:
        """The count, or sum of weights, below the range of the last axis."""
        return _plain(reshaping.along_last_axis(self._snapshot).counts(flow=True)[..., BELOW])

    @property
    def above(self) -> Any:
        """The count, or sum of weights, above the range of the last axis."""
        return _plain(reshaping.along_last_axis(self._snapshot).counts(flow=True)[..., ABOVE])

    @property
    def missing(self) -> Any:
        """The count, or sum of weights, of points with a NaN, a null or an unlisted label."""
        return _plain(self._snapshot.missing())

    @property
    def total(self) -> Any:
        """The count, or sum of weights, of all the points that are not `missing`."""
        cells = self._snapshot.storage[COUNT][..., 1:]
        may_wrap = cells.dtype.kind == "i" and np.abs(cells, dtype=float).sum() > 2**62
        return _plain(np.asarray(cells.sum(-1, object if may_wrap else None)))

    @property
    def min(self) -> Any:
        """The lowest value in the bins, exactly. It is NaN unless there is one growing axis."""
        return self._extreme(0)

    @property
    def max(self) -> Any:
        """The highest value in the bins, exactly. It is NaN unless there is one growing axis."""
        return self._extreme(1)

    @with_subnormals
    def _extreme(self, end: int) -> Any:
        binned = self._accumulator.binned
        return _plain(readings.as_values(readings.extremes_of(binned)[end], binned.axes[-1]))

    @property
    @with_subnormals
    def axes(self) -> tuple[Any, ...]:
        """The axes for libraries that speak UHI. A kept one has a bin for each slice."""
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
        """Keep these axes in this order, and sum over the others with their flow cells."""
        return self._of(reshaping.projected(self._snapshot, names))

    @with_subnormals
    def sel(self, /, **selections: Any) -> Self:
        """Select along named axes.

        A label picks one category, and drops its axis. A ``slice`` of two edges narrows an axis to
        a fixed one, and the rest goes to its flow cells.
        """
        binned = self._snapshot
        for name, selection in selections.items():
            binned = reshaping.selected(binned, name, selection)
        return self._of(binned)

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

    @with_subnormals
    def quantile(self, q: Any) -> Any:
        """Estimate quantiles along the last axis, for each bin of the others, by interpolation.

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
            The slices and the other axes, and then the shape of `q`. It is NaN where nothing has
            been counted. Times have NaT in place of NaN and the infinities.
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
        return _plain(readings.as_values(found, binned.axes[0]))

    @with_subnormals
    def cdf(self, x: Any) -> Any:
        """Return the share of the weight below `x` along the last axis, for each bin of the others.

        With ``closed="right"`` it is the share at or below. It is exact on an edge, and linear
        within a bin. It is NaN beyond an edge whose flow cell is occupied, and in a bin in which
        `quantile` gives no estimate.
        """
        binned = reshaping.along_last_axis(self._snapshot)
        return _plain(shares_below(binned, readings.on_scale(x, binned.axes[0], "x")))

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
        found, is_outside = thresholds(
            _of_numbers(self._snapshot, "clip_threshold"), method, bits, unsigned, percentile
        )
        if is_outside:
            message = (
                "the percentile lies outside the histogram's range, so an infinity is returned"
            )
            warnings.warn(message, UserWarning, stacklevel=3)
        return _plain(found)

    @with_subnormals
    def rebin(self, factor: SupportsIndex) -> Self:
        """Return a histogram whose last axis is fixed, with each `factor` of its bins joined."""
        binned = _with_shared_bins(self._snapshot, "rebin")
        return self._of(binned.rebinned(_arguments.positive_integer("factor", factor)))

    @with_subnormals
    def to_numpy(self, max_bins: SupportsIndex | None = None) -> tuple[NDArray[Any], ...]:
        """Return the counts, and the edges of each axis. A single one loses its empty outer bins.

        Neighbours are joined until an axis has at most `max_bins`. ``wandb.Histogram`` takes the
        pair as ``np_histogram``, with up to 512 bins.
        """
        most = None if max_bins is None else _arguments.positive_integer("max_bins", max_bins)
        return exports.as_numpy(self._snapshot, most)

    @with_subnormals
    def to_pandas(self) -> Any:
        """Return a data frame with a row for each bin, in C order and without the flow cells.

        Each axis gives its label, or its lower edge and as ``<name>_end`` its upper. Then come
        ``count``, ``variance`` if there were weights, and the statistics of the column `of`.
        """
        from truebin._accumulator import tables

        return tables.table_of(self._snapshot, "pandas")

    @with_subnormals
    def to_polars(self) -> Any:
        """Return the table of `to_pandas` as a data frame of Polars."""
        from truebin._accumulator import tables

        return tables.table_of(self._snapshot, "polars")

    @with_subnormals
    def to_xarray(self) -> Any:
        """Return `values` as a DataArray, whose coordinates are the columns of `to_pandas`."""
        from truebin._accumulator import tables

        return tables.labelled_array_of(self._snapshot)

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
        return exports.for_tensorboard(_of_numbers(binned, "to_tensorboard"))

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
    def plot(self, ax: matplotlib.axes.Axes | None = None, **style: Any) -> matplotlib.axes.Axes:
        """Draw the bins with matplotlib, on `ax` or else the current axes, and return those.

        One axis is drawn as steps, labels by one axis as a line for each, and two axes as a heat
        map. `style` goes to ``stairs`` or ``pcolormesh``. `Log` gets a logarithmic scale. A note
        above the plot counts what lies outside the bins.
        """
        from truebin._accumulator import drawing

        ax = drawing.current_axes() if ax is None else ax
        drawing.draw(self._snapshot, ax, style)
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
        """Read a file from `save`, or another library's UHI JSON of counts or weights.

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
    def __sub__(self, earlier: Histogram) -> Self:
        """Return the counts that were added since an earlier copy was taken."""
        if not isinstance(earlier, Histogram):
            return NotImplemented
        return self._of(reshaping.subtracted(self._snapshot, earlier._snapshot))

    @with_subnormals
    def __mul__(self, factor: float) -> Self:
        """Return a histogram whose sums are scaled by `factor`, and variances by its square."""
        if not isinstance(factor, Real) or isinstance(factor, bool):
            return NotImplemented
        if not math.isfinite(
            number := int(factor) if isinstance(factor, Integral) else float(factor)
        ):
            raise ValueError(f"factor must be finite, not {factor}")
        binned = self._snapshot
        return self._of(binned.having(binned.axes, binned.storage.scaled(number)))

    __rmul__ = __mul__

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
        of = "" if binned.provenance.of is None else f", of={binned.provenance.of!r}"
        axes = ", ".join([one.described() for one in binned.axes])
        return f"<Histogram {axes}{axis}{of}: {total} in the bins>"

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
        self._hold(uhi.from_document(document))


def _plain(found: NDArray[Any]) -> Any:
    """Returns a Python number, or where there are slices an array of its own."""
    if not found.ndim:
        return found[()] if found.dtype.kind in "mM" else found.item()
    return np.array(found.tolist()).reshape(found.shape) if found.dtype.hasobject else found.copy()


def _of_numbers(binned: Binned, who: str) -> Binned:
    if (
        len(binned.axes) > 1
        or binned.axes[0].has_labels
        or binned.axes[0].coordinate.type.time is not None
    ):
        raise ValueError(f"{who} takes a histogram with one axis of numbers")
    return binned


def _with_shared_bins(binned: Binned, who: str) -> Binned:
    if binned.axes[0].by_slice:
        raise ValueError(f"{who} needs one set of bins, but each slice has its own: take h[i]")
    return binned
