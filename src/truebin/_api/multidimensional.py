"""Offers histograms of points in several dimensions."""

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
    """Count points in a grid of bins. Each coordinate is binned by the rule of its own type.

    Parameters
    ----------
    x, y : array_like
        The coordinates, which broadcast together.
    bins : int, sequence, another kind of bins, or a pair of these, default 10
        As for `histogram`, for both dimensions or for each.
    range : pair of (lo, hi), optional
        For each dimension; None for an automatic one.
    axis : int, str or a tuple of these, optional
        The axes to reduce; all by default. With xarray it takes dimension names, and the results
        are then labelled.
    density, weights, where, closed, rule, threads
        As for `histogram`.

    Returns
    -------
    counts : array
        The kept axes, then `x`, then `y`; int64, or float64 for float weights and densities.
    xedges, yedges : array

    Examples
    --------
    >>> import truebin
    >>> truebin.histogram2d([0, 1, 1], [0, 0, 5], bins=2).counts
    array([[1, 0],
           [1, 1]])
    """
    arrays = Arrays((x, y), weights, where, x if axis is None else points.leader_of((x, y)))
    call = _parsing.points(("x", "y"), bins, range, density, axis, closed, rule, threads)
    return Histogram2DResult(*(serve if axis is None else serve_with_labels)(call, arrays))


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
    """Count points in any number of dimensions.

    Parameters
    ----------
    sample : array of shape (points, dimensions), data frame, or list of array_like
        A list has one entry for each dimension, and these broadcast. A data frame has one column.
    bins : int, another kind of bins, or sequence, default 10
        One for all dimensions, or a sequence with an entry for each, which may be its edges. There
        may be at most ``2**28`` bins in all.
    range : sequence of (lo, hi), optional
        For each dimension; None for an automatic one.
    axis : int, str or a tuple of these, optional
        The axes to reduce; all by default. With xarray it takes dimension names, and the results
        are then labelled.
    density, weights, where, closed, rule, threads
        As for `histogram`.

    Returns
    -------
    counts : array
        The kept axes, then one for each dimension; int64, or float64 for float weights and
        densities.
    edges : list of array

    Examples
    --------
    >>> import truebin
    >>> truebin.histogramdd([[0, 1], [0, 1], [0, 1]], bins=(2, 3, 4)).counts.shape
    (2, 3, 4)
    """
    coordinates, like = points.coordinates_of(sample)
    if axis is not None and isinstance(sample, (list, tuple)):
        like = points.leader_of(tuple(coordinates.values()))
    arrays = Arrays(tuple(coordinates.values()), weights, where, like)
    call = _parsing.points(tuple(coordinates), bins, range, density, axis, closed, rule, threads)
    counts, *edges = (serve if axis is None else serve_with_labels)(call, arrays)
    return HistogramDDResult(counts, edges)
