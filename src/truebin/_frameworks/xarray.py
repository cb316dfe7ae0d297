"""Serves `xarray.DataArray`: lines the arguments up by dimension name, and passes on the data."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import xarray as xr

from truebin import _arguments
from truebin._bins.dimensions import listed_coordinates
from truebin._ops import host
from truebin._ops.histogram import HistogramResult
from truebin._ops.multidimensional import HistogramDDResult
from truebin._ops.server import Server
from truebin._requests import FixedWidthRequest, HistogramRequest, PointsRequest


def histogram_fixed_width(request: FixedWidthRequest) -> Any:
    return _server_of(request.values).histogram_fixed_width(_for_fixed_width(request))


def histogram_fixed_width_bins(request: FixedWidthRequest) -> Any:
    return _server_of(request.values).histogram_fixed_width_bins(_for_fixed_width(request))


def histogram(request: HistogramRequest) -> HistogramResult[Any, Any]:
    return _server_of(request.a).histogram(_for_histogram(request))


def histogram_bin_edges(request: HistogramRequest) -> Any:
    return _server_of(request.a).histogram_bin_edges(_for_histogram(request))


def histogramdd(request: PointsRequest) -> HistogramDDResult[Any]:
    first, listed = request.first, listed_coordinates(request)
    if listed is None:
        points, sample = first.dims[:1], _bare(request.sample)
    else:
        points = first.dims
        sample = [_along(points, one, first, argument) for argument, one in listed.items()]
    unlabelled = request._replace(
        sample=sample,
        bins=_bare(request.bins),
        range=_bare(request.range),
        weights=_along(points, request.weights, first, "weights"),
        where=_along(points, request.where, first, "where"),
    )
    return _server_of(first).histogramdd(unlabelled)


def _for_fixed_width(request: FixedWidthRequest) -> FixedWidthRequest:
    values = request.values
    axis = _numbered(request.axis, values)
    bounds = _range(request.value_range, values, axis, "value_range")
    return request._replace(values=values.data, value_range=bounds, axis=axis)


def _for_histogram(request: HistogramRequest) -> HistogramRequest:
    a = request.a
    axis = _numbered(request.axis, a)
    return request._replace(
        a=a.data,
        bins=_bare(request.bins),
        range=_range(request.range, a, axis, "range"),
        weights=_along(a.dims, request.weights, a, "weights"),
        axis=axis,
        where=_along(a.dims, request.where, a, "where"),
    )


def _server_of(values: xr.DataArray) -> Server:
    if values.__dask_graph__() is None:  # type: ignore[no-untyped-call]
        return host
    from truebin._frameworks import dask

    return dask


def _numbered(axis: Any, values: xr.DataArray) -> Any:
    if isinstance(axis, tuple | list):
        return tuple(_numbered(one, values) for one in axis)
    if not isinstance(axis, str):
        return axis
    if axis not in values.dims:
        raise ValueError(f"axis is {axis!r}, but the values have the dimensions {values.dims}")
    return values.dims.index(axis)


def _range(given: Any, values: xr.DataArray, axis: Any, argument: str) -> Any:
    reduced = _arguments.reduced_axes(axis, values.ndim)
    kept = [name for index, name in enumerate(values.dims) if index not in reduced]
    if isinstance(given, xr.DataArray) and given.ndim > 1:  # Such as two quantiles of each slice.
        given = list(given)
    if not isinstance(given, tuple | list):
        return _bare(given)
    return [_along(kept, bound, values, argument) for bound in given]


def _along(dims: Sequence[Hashable], given: Any, values: xr.DataArray, argument: str) -> Any:
    """The data of a labelled array, with its axes in the order of `dims`, ready to broadcast."""
    if not isinstance(given, xr.DataArray):
        return given
    if given.ndim == 0:
        return given.data
    if not set(given.dims) <= set(dims):
        raise ValueError(
            f"{argument} has the dimensions {given.dims}, which are not all among {tuple(dims)}"
        )
    try:
        xr.align(values, given, join="exact", copy=False)
    except ValueError as error:
        raise ValueError(f"{argument} does not line up with the values: {error}") from None
    ordered = given.transpose(*(name for name in dims if name in given.dims)).data
    if given.ndim == len(dims):
        return ordered
    return ordered[tuple(slice(None) if name in given.dims else None for name in dims)]


def _bare(given: Any) -> Any:
    """Without labels, in lists too."""
    if isinstance(given, tuple | list):
        return [_bare(one) for one in given] if isinstance(given, list) else (*map(_bare, given),)
    return given.data if isinstance(given, xr.DataArray) else given
