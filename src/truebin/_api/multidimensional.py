"""Defines `histogram2d` and `histogramdd`, which count points in a grid of bins."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

from truebin import _parsing
from truebin._api.dispatch import serve, serve_with_labels, unconverted
from truebin._arrays import points
from truebin._arrays.selection import Arrays
from truebin._ops.multidimensional import Histogram2DResult, HistogramDDResult

if TYPE_CHECKING:
    from truebin._api.hints import Array, Axes, HostArray


@overload
def histogram2d(
    x: HostArray,
    y: Any,
    bins: Any = ...,
    range: Any = ...,
    density: bool | None = ...,
    weights: Any = ...,
    *,
    axis: Axes = ...,
    where: Any = ...,
    closed: Literal["left", "right"] = ...,
    rule: Literal["exact", "numpy"] = ...,
    threads: int | None = ...,
) -> Histogram2DResult[Array]: ...
@overload
def histogram2d(
    x: Any,
    y: Any,
    bins: Any = ...,
    range: Any = ...,
    density: bool | None = ...,
    weights: Any = ...,
    *,
    axis: Axes = ...,
    where: Any = ...,
    closed: Literal["left", "right"] = ...,
    rule: Literal["exact", "numpy"] = ...,
    threads: int | None = ...,
) -> Histogram2DResult[Any]: ...
@unconverted
def histogram2d(
    x: Any,
    y: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = False,
    weights: Any = None,
    *,
    axis: Axes = None,
    where: Any = None,
    closed: Literal["left", "right"] = "left",
    rule: Literal["exact", "numpy"] = "exact",
    threads: int | None = None,
) -> Histogram2DResult[Any]:
    """Count how many points fall into each bin of a two-dimensional grid.

    The first six arguments are those of ``np.histogram2d``. Each coordinate is binned as
    `histogram` would bin it, in its own type: `x` and `y` are not converted to a common one. A
    point is not counted if either coordinate is outside its range, NaN, masked or null.

    Parameters
    ----------
    x, y : array_like
        The coordinates of the points. The two arrays must broadcast together.
    bins : int, sequence, another kind of bins, or a pair of these, default 10
        The bins, as for `histogram`. Give one kind for both dimensions, or a pair with the bins of
        `x` and the bins of `y`.
    range : pair of (lo, hi), optional
        The range of `x` and the range of `y`. A range or a bound that is None is taken from the
        data, as both ranges are by default.
    axis : int, str or a tuple of these, optional
        The axes of the coordinates to count over; all by default. The other axes are kept, and the
        result has one histogram for each index along them. With xarray's arrays, `axis` may hold
        names of dimensions, and a call with `axis` returns labelled arrays.
    density, weights, where, closed, rule, threads
        As for `histogram`.

    Returns
    -------
    counts : array
        The count, sum of weights or density of each bin. Any kept axes come first, then the bins of
        `x`, then the bins of `y`. The type is int64, or float64 with float weights or `density`.
    xedges, yedges : array
        The edges of the bins along each dimension.

    Examples
    --------
    The points are (0, 0), (1, 0) and (1, 5). Each row of the counts is one bin of `x`:

    >>> import truebin
    >>> truebin.histogram2d([0, 1, 1], [0, 0, 5], bins=2).counts
    array([[1, 0],
           [1, 1]])
    """
    like = x if axis is None else points.leader_of((x, y))
    arrays = Arrays((x, y), weights, where, like)
    call = _parsing.points(("x", "y"), bins, range, density, axis, closed, rule, threads)
    found = serve(call, arrays) if axis is None else serve_with_labels(call, arrays)
    return Histogram2DResult(*found)


@overload
def histogramdd(
    sample: HostArray,
    bins: Any = ...,
    range: Any = ...,
    density: bool | None = ...,
    weights: Any = ...,
    *,
    axis: Axes = ...,
    where: Any = ...,
    closed: Literal["left", "right"] = ...,
    rule: Literal["exact", "numpy"] = ...,
    threads: int | None = ...,
) -> HistogramDDResult[Array]: ...
@overload
def histogramdd(
    sample: Any,
    bins: Any = ...,
    range: Any = ...,
    density: bool | None = ...,
    weights: Any = ...,
    *,
    axis: Axes = ...,
    where: Any = ...,
    closed: Literal["left", "right"] = ...,
    rule: Literal["exact", "numpy"] = ...,
    threads: int | None = ...,
) -> HistogramDDResult[Any]: ...
@unconverted
def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = False,
    weights: Any = None,
    *,
    axis: Axes = None,
    where: Any = None,
    closed: Literal["left", "right"] = "left",
    rule: Literal["exact", "numpy"] = "exact",
    threads: int | None = None,
) -> HistogramDDResult[Any]:
    """Count how many points fall into each bin of a grid with any number of dimensions.

    The first five arguments are those of ``np.histogramdd``. Each coordinate is binned as
    `histogram` would bin it. A point is not counted if any of its coordinates is outside its range,
    NaN, masked or null.

    Parameters
    ----------
    sample : array, data frame, or list of array_like
        The points. An array or a data frame has a row for each point and a column for each
        dimension. A list or a tuple is read the other way round, as in NumPy: each entry holds the
        coordinates of one dimension, and the entries must broadcast together.
    bins : int, another kind of bins, or sequence, default 10
        The bins, as for `histogram`. Give one kind for all dimensions, or a sequence with an entry
        for each dimension. An entry may be a list of edges. The whole grid may have at most
        ``2**28`` bins.
    range : sequence of (lo, hi), optional
        The range of each dimension. A range or a bound that is None is taken from the data, as all
        ranges are by default.
    axis : int, str or a tuple of these, optional
        The axes of the coordinates to count over; all by default. The other axes are kept, and the
        result has one histogram for each index along them. With xarray's arrays, `axis` may hold
        names of dimensions, and a call with `axis` returns labelled arrays.
    density, weights, where, closed, rule, threads
        As for `histogram`.

    Returns
    -------
    counts : array
        The count, sum of weights or density of each bin. Any kept axes come first, and then one
        axis for each dimension. The type is int64, or float64 with float weights or `density`.
    edges : list of array
        The edges of the bins along each dimension.

    Examples
    --------
    Two points in three dimensions, (0, 0, 0) and (1, 5, 9):

    >>> import truebin
    >>> x, y, z = [0, 1], [0, 5], [0, 9]
    >>> counts, edges = truebin.histogramdd([x, y, z], bins=(2, 3, 4))
    >>> counts.shape
    (2, 3, 4)
    >>> edges[0].tolist()
    [0.0, 0.5, 1.0]
    """
    coordinates, like = points.coordinates_of(sample)
    if axis is not None and isinstance(sample, (list, tuple)):
        like = points.leader_of(tuple(coordinates.values()))
    arrays = Arrays(tuple(coordinates.values()), weights, where, like)
    call = _parsing.points(tuple(coordinates), bins, range, density, axis, closed, rule, threads)
    counts, *edges = serve(call, arrays) if axis is None else serve_with_labels(call, arrays)
    return HistogramDDResult(counts, edges)
