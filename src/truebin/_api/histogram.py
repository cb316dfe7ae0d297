"""Defines `histogram`, `histogram_bin_edges` and `histogram_bin_indices`, for one dimension."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from truebin import _core, _parsing
from truebin._api.dispatch import plain_histogram, serve, serve_with_labels, unconverted
from truebin._arguments import type_name
from truebin._arrays import results
from truebin._arrays.selection import Arrays
from truebin._ops.histogram import HistogramResult

if TYPE_CHECKING:
    from truebin._api.hints import Array, HostArray, Int64


@overload
def histogram(
    a: HostArray,
    bins: Any = ...,
    range: Any = ...,
    density: Literal[False] | None = ...,
    weights: None = ...,
    *,
    axis: int | tuple[int, ...] | None = ...,
    where: Any = ...,
    out: None = ...,
    dtype: None = ...,
    closed: Literal["left", "right"] = ...,
    absolute: bool = ...,
    rule: Literal["exact", "numpy"] = ...,
    threads: int | None = ...,
) -> HistogramResult[Int64, Array]: ...
@overload
def histogram(
    a: HostArray,
    bins: Any = ...,
    range: Any = ...,
    density: bool | None = ...,
    weights: Any = ...,
    *,
    axis: int | tuple[int, ...] | None = ...,
    where: Any = ...,
    out: Any = ...,
    dtype: Any = ...,
    closed: Literal["left", "right"] = ...,
    absolute: bool = ...,
    rule: Literal["exact", "numpy"] = ...,
    threads: int | None = ...,
) -> HistogramResult[Array, Array]: ...
@overload
def histogram(
    a: Any,
    bins: Any = ...,
    range: Any = ...,
    density: bool | None = ...,
    weights: Any = ...,
    *,
    axis: int | tuple[int, ...] | None = ...,
    where: Any = ...,
    out: Any = ...,
    dtype: Any = ...,
    closed: Literal["left", "right"] = ...,
    absolute: bool = ...,
    rule: Literal["exact", "numpy"] = ...,
    threads: int | None = ...,
) -> HistogramResult[Any, Any]: ...
@unconverted
def histogram(
    a: Any,
    bins: Any = None,
    range: Any = None,
    density: bool | None = False,
    weights: Any = None,
    *,
    axis: int | tuple[int, ...] | None = None,
    where: Any = None,
    out: Any = None,
    dtype: Any = None,
    closed: Literal["left", "right"] = "left",
    absolute: bool = False,
    rule: Literal["exact", "numpy"] = "exact",
    threads: int | None = None,
) -> HistogramResult[Any, Any]:
    """Count how many values fall into each bin.

    The first five arguments are those of ``np.histogram``. Values outside the range are not
    counted, and neither are NaN, masked values and nulls.

    Parameters
    ----------
    a : array_like
        The values: numbers, times or durations, or labels if `bins` is `Categories`. They may have
        any shape, and may be an array, a list, a tensor, or a column or data frame.
    bins : int, sequence, str, Width, Log, Calendar, Nice, Quantiles or Categories, optional
        How to divide the range:

        - an int is the number of bins, which are equally wide;
        - a sequence lists the edges in ascending order;
        - a str names one of NumPy's estimators of the number of bins, such as ``"auto"``;
        - for the other kinds, see their own help.

        The default is 10, or the length of the last axis of `out` if `out` is given.
    range : (lo, hi) or "slice", optional
        The interval that the bins cover. By default it runs from the lowest to the highest finite
        value that `where` and any mask let through. Either bound may be None, and is then taken
        from the data in the same way.

        With `axis`, all slices share one range by default. Pass ``"slice"`` to give each slice its
        own automatic range, or pass arrays as `lo` and `hi`, which broadcast to the kept axes.
    density : bool, default False
        If true, divide each count by its bin's width and by the sum of all counts, so that the
        histogram integrates to 1.
    weights : array_like, optional
        What each value adds to its bin, in place of 1. The weights must broadcast to the shape of
        `a`. Integer weights are summed exactly to int64, and float weights in float64.
    axis : int or tuple of int, optional
        The axes of `a` to count over; all by default. The other axes are kept, and the result has
        one histogram for each index along them. The values of one such histogram are a *slice*.
    where : array_like of bool, optional
        Selects the values to count. It must broadcast to the shape of `a`.
    out : array, optional
        An array to overwrite with the counts. If the call raises an error, `out` is unchanged.
    dtype : data type, optional
        The type of the counts. The default is int64, or float64 with float weights or `density`.
    closed : {"left", "right"}, default "left"
        Which edge a bin includes: ``"left"`` gives ``[a, b)`` and ``"right"`` gives ``(a, b]``.
        Both outer edges of the histogram are included in either case, except that with `Width`,
        `Log`, `Calendar` and `Nice` every bin is half-open.
    absolute : bool, default False
        If true, count ``abs(a)``, exactly and without a copy of `a`. An automatic range then
        starts at 0, except with `Log`.
    rule : {"exact", "numpy"}, default "exact"
        How values are assigned to bins. ``"exact"`` computes each edge exactly, rounds it once,
        and compares the values with the edges. ``"numpy"`` reproduces the edges and the binning of
        ``np.histogram`` bit for bit.
    threads : int, optional
        The maximum number of threads to use.

    Returns
    -------
    counts : array
        The count, sum of weights or density of each bin. Any kept axes come first, and the bins
        last. The array is of the same library and on the same device as `a`.
    edges : array
        The edges of the bins, one more than there are bins. If each slice has its own range, each
        has its own row of edges. With `Categories`, this array holds the label of each bin.

    Raises
    ------
    ValueError
        If the range is invalid, the number of bins is not from 1 to ``2**28``, or `out` has the
        wrong shape.
    TypeError
        If the number of bins is not an integer, if `a` is complex or long double, or if `a` is
        text and `bins` is not `Categories`.
    OverflowError
        If a count does not fit the type of the result.

    See Also
    --------
    Histogram : A histogram that is filled piece by piece.
    aggregate : Means and other statistics of a second array in each bin.

    Examples
    --------
    >>> import truebin
    >>> counts, edges = truebin.histogram([0.1, 0.2, 0.3, 0.3], bins=4, range=(0, 0.4))
    >>> counts
    array([0, 1, 1, 2])
    >>> edges
    array([0. , 0.1, 0.2, 0.3, 0.4])

    With ``axis=1``, each row gets its own histogram:

    >>> truebin.histogram([[1, 2, 2], [3, 3, 1]], bins=3, axis=1).counts
    array([[1, 2, 0],
           [1, 0, 2]])

    Bins can be given by their width instead of their number:

    >>> truebin.histogram([3, 12, 17], truebin.Width(10))
    HistogramResult(counts=array([1, 2]), edges=array([ 0., 10., 20.]))
    """
    out_type = None
    if out is not None:
        results.require_writable(out, a)
        out_type = type_name(out.dtype)
    if bins is None:
        bins = _parsing.DEFAULT_BINS if out is None else out.shape[-1]
    has_default_binning = closed == "left" and rule == "exact" and absolute is False
    if has_default_binning and axis is where is out is dtype is threads is None:
        # The fast path is one native call. It returns None for whatever it does not handle.
        fast_path = _core.plain_histogram if type(a) is np.ndarray else plain_histogram
        if (found := fast_path(a, bins, range, bool(density), weights)) is not None:
            # This is faster than the usual constructor, but PyTorch 2.5 cannot trace it.
            return tuple.__new__(HistogramResult, found)
    call = _parsing.histogram(
        bins, range, density, axis, dtype, out_type, closed, absolute, rule, threads
    )
    counts, edges = serve(call, Arrays((a,), weights, where, a, out))
    return HistogramResult(counts, edges)


@overload
def histogram_bin_edges(
    a: HostArray,
    bins: Any = ...,
    range: Any = ...,
    weights: Any = ...,
    *,
    rule: Literal["exact", "numpy"] = ...,
) -> Array: ...
@overload
def histogram_bin_edges(
    a: Any,
    bins: Any = ...,
    range: Any = ...,
    weights: Any = ...,
    *,
    rule: Literal["exact", "numpy"] = ...,
) -> Any: ...
@unconverted
def histogram_bin_edges(
    a: Any,
    bins: Any = 10,
    range: Any = None,
    weights: Any = None,
    *,
    rule: Literal["exact", "numpy"] = "exact",
) -> Any:
    """Compute the edges that `histogram` would use, without counting the values.

    Parameters
    ----------
    a, bins, range, weights, rule
        As for `histogram`.

    Returns
    -------
    edges : array
        The edges of the bins, one more than there are bins. With `Categories`, the labels.

    Examples
    --------
    >>> import truebin
    >>> truebin.histogram_bin_edges([0.0, 0.3], bins=3).tolist()
    [0.0, 0.1, 0.2, 0.3]
    """
    return serve(_parsing.bin_edges(bins, range, rule), Arrays((a,), weights, like=a))[0]


@overload
def histogram_bin_indices(
    a: HostArray,
    bins: Any = ...,
    range: Any = ...,
    *,
    where: Any = ...,
    dtype: Any = ...,
    closed: Literal["left", "right"] = ...,
    threads: int | None = ...,
) -> tuple[Array, Array]: ...
@overload
def histogram_bin_indices(
    a: Any,
    bins: Any = ...,
    range: Any = ...,
    *,
    where: Any = ...,
    dtype: Any = ...,
    closed: Literal["left", "right"] = ...,
    threads: int | None = ...,
) -> tuple[Any, Any]: ...
@unconverted
def histogram_bin_indices(
    a: Any,
    bins: Any = 10,
    range: Any = None,
    *,
    where: Any = None,
    dtype: Any = np.int32,
    closed: Literal["left", "right"] = "left",
    threads: int | None = None,
) -> tuple[Any, Any]:
    """Find the index of the bin in which `histogram` would count each value.

    A value that would not be counted gets the index -1: one that is outside the range, NaN, masked,
    null, or left out by `where`.

    Parameters
    ----------
    a, bins, range, where, closed, threads
        As for `histogram`.
    dtype : signed integer type, default int32
        The type of the indices.

    Returns
    -------
    indices : array
        The bin of each value, starting at 0. The array has the shape of `a`, and is of the same
        library and on the same device.
    edges : array
        The edges of the bins, as `histogram` returns them.

    Examples
    --------
    >>> import truebin
    >>> indices, edges = truebin.histogram_bin_indices([3, 25, 17, None], truebin.Width(10))
    >>> indices.tolist(), edges.tolist()
    ([0, 2, 1, -1], [0.0, 10.0, 20.0, 30.0])
    """
    call = _parsing.bin_indices(bins, range, dtype, closed, threads)
    indices, edges = serve_with_labels(call, Arrays((a,), None, where, a))
    return indices, edges
