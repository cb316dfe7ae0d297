"""Histograms of points in several dimensions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

from truebin._api import dispatch
from truebin._ops.multidimensional import Histogram2DResult, HistogramDDResult
from truebin._requests import PointsRequest

if TYPE_CHECKING:
    from truebin._api.hints import Array, Host


@overload
def histogram2d(
    x: Host,
    y: Any,
    bins: Any = ...,
    range: Any = ...,
    density: bool | None = ...,
    weights: Any = ...,
    *,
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
    where: Any = ...,
    closed: Literal["left", "right"] = ...,
    rule: Literal["exact", "numpy"] = ...,
    threads: int | None = ...,
) -> Histogram2DResult[Any]: ...
def histogram2d(
    x: Any,
    y: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = False,
    weights: Any = None,
    *,
    where: Any = None,
    closed: Literal["left", "right"] = "left",
    rule: Literal["exact", "numpy"] = "exact",
    threads: int | None = None,
) -> Histogram2DResult[Any]:
    """Count points in a grid of bins. Each coordinate is binned by the rule of its own type.

    Parameters
    ----------
    x, y : array_like
        The coordinates, of one shape.
    bins : int, sequence, or a pair of these, default 10
        A count or ascending edges, for both dimensions or for each.
    range : pair of (lo, hi), optional
        For each dimension; None for an automatic one.
    density, weights, where, closed, rule, threads
        As for `histogram`.

    Returns
    -------
    counts : array
        With `x` along the first axis; int64, or float64 for float weights and densities.
    xedges, yedges : array

    Examples
    --------
    >>> import truebin
    >>> truebin.histogram2d([0, 1, 1], [0, 0, 5], bins=2).counts
    array([[1, 0],
           [1, 1]])
    """
    request = PointsRequest(
        [x, y], bins, range, bool(density), weights, where, closed, rule, threads, is_2d=True
    )
    counts, (xedges, yedges) = dispatch.server_of(x).histogramdd(request.checked())
    return Histogram2DResult(counts, xedges, yedges)


@overload
def histogramdd(
    sample: Host,
    bins: Any = ...,
    range: Any = ...,
    density: bool | None = ...,
    weights: Any = ...,
    *,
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
    where: Any = ...,
    closed: Literal["left", "right"] = ...,
    rule: Literal["exact", "numpy"] = ...,
    threads: int | None = ...,
) -> HistogramDDResult[Any]: ...
def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = False,
    weights: Any = None,
    *,
    where: Any = None,
    closed: Literal["left", "right"] = "left",
    rule: Literal["exact", "numpy"] = "exact",
    threads: int | None = None,
) -> HistogramDDResult[Any]:
    """Count points in any number of dimensions.

    Parameters
    ----------
    sample : array of shape (points, dimensions), data frame, or list of array_like
        A list has one entry for each dimension, and a data frame one column.
    bins : int or sequence, default 10
        A count for all dimensions, or a count or ascending edges for each. There may be at most
        ``2**28`` bins in all.
    range : sequence of (lo, hi), optional
        For each dimension; None for an automatic one.
    density, weights, where, closed, rule, threads
        As for `histogram`.

    Returns
    -------
    counts : array
        With an axis for each dimension; int64, or float64 for float weights and densities.
    edges : list of array

    Examples
    --------
    >>> import truebin
    >>> truebin.histogramdd([[0, 1], [0, 1], [0, 1]], bins=(2, 3, 4)).counts.shape
    (2, 3, 4)
    """
    request = PointsRequest(
        sample, bins, range, bool(density), weights, where, closed, rule, threads
    )
    return dispatch.server_of(request.first).histogramdd(request.checked())
