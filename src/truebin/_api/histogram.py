"""Offers the functions of one dimension that take NumPy's arguments."""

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
    """Count values in bins. Those outside the range, NaN, masked and null ones are left out.

    Parameters
    ----------
    a : array_like
        Of any shape and any real or time type.
    bins : int, sequence, str, Width, Log, Calendar, Nice or Categories, optional
        A count, ascending edges, the name of one of NumPy's estimators, or another kind of bins.
        By default the length of the last axis of `out`, else 10.
    range : (lo, hi) or "slice", optional
        By default, and for a bound that is None, the minimum and maximum of the finite, selected
        values. With `axis`, ``"slice"`` gives each slice its own automatic range, and `lo` and
        `hi` may be arrays that broadcast to the axes that are kept.
    density : bool, default False
        Divide by the bin widths and the total, so that the histogram integrates to 1.
    weights : array_like, optional
        Broadcast to `a`. Integers are summed exactly to int64, floats in float64.
    axis : int or tuple of int, optional
        The axes to reduce; all by default. The bins become the last axis.
    where : array_like of bool, optional
        Broadcast to `a`. Only values where it is true are looked at.
    out : array, optional
        Receives the counts, and is untouched after an error.
    dtype : data type, optional
        Of the counts. By default int64, or float64 for float weights and densities.
    closed : {"left", "right"}
        The side on which bins include their edge. Both outer edges are included, except with
        `Width`, `Log`, `Calendar` and `Nice`.
    absolute : bool, default False
        Bin ``abs(a)``, exactly and without a copy. An automatic range then starts at 0, except
        with `Log`.
    rule : {"exact", "numpy"}
        ``"numpy"`` reproduces the edges and the binning of ``np.histogram`` bit for bit.
    threads : int, optional
        The most threads to use.

    Returns
    -------
    counts : array
        In the same library and on the same device as `a`.
    edges : array
        One more than there are bins; with a range for each slice, that many for each.
        With `Categories`, the label of each bin.

    Raises
    ------
    ValueError
        For a bad range, a bin count outside 1 to ``2**28``, or `out` of the wrong shape.
    TypeError
        For a bin count that is no integer, or complex, long double or text data.
    OverflowError
        If a count does not fit the output type.

    Examples
    --------
    >>> import truebin
    >>> counts, edges = truebin.histogram([0.1, 0.2, 0.3, 0.3], bins=4, range=(0, 0.4))
    >>> counts
    array([0, 1, 1, 2])
    >>> edges
    array([0. , 0.1, 0.2, 0.3, 0.4])
    >>> truebin.histogram([[1, 2, 2], [3, 3, 1]], bins=3, axis=1).counts
    array([[1, 2, 0],
           [1, 0, 2]])
    """
    out_type = None
    if out is not None:
        results.require_writable(out, a)
        out_type = type_name(out.dtype)
    if bins is None:
        bins = _parsing.DEFAULT_BINS if out is None else out.shape[-1]
    found = None
    is_usual = closed == "left" and rule == "exact" and absolute is False
    if is_usual and axis is where is out is dtype is threads is None:
        count = _core.plain_histogram if type(a) is np.ndarray else plain_histogram
        found = count(a, bins, range, bool(density), weights)
    if found is None:
        options = density, axis, dtype, out_type, closed, absolute, rule, threads
        found = serve(
            _parsing.histogram(bins, range, *options), Arrays((a,), weights, where, a, out)
        )
    return tuple.__new__(HistogramResult, found)  # Skips the Python-level constructor.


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
    """Find the edges that `histogram` would use, without counting.

    Parameters
    ----------
    a, bins, range, weights, rule
        As for `histogram`.

    Returns
    -------
    edges : array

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
    """Find the bin in which `histogram` counts each value, or -1 where it counts none.

    Parameters
    ----------
    a, bins, range, where, closed, threads
        As for `histogram`.
    dtype : signed integer type, default int32
        Of the indices.

    Returns
    -------
    indices : array
        In the shape of `a`, in the same library and on the same device.
    edges : array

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
