"""Serves `xarray.DataArray`: lines the arguments up by dimension name, and passes on the data."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from types import ModuleType
from typing import Any

import xarray as xr

from truebin import _arguments
from truebin._ops import host


def histogram_fixed_width(
    values: xr.DataArray, value_range: Any, *arguments: Any, axis: Any = None, **options: Any
) -> Any:
    axis = _numbered(axis, values)
    bounds = _range(value_range, values, axis, "value_range")
    return _server_of(values).histogram_fixed_width(
        values.data, bounds, *arguments, axis=axis, **options
    )


def histogram_fixed_width_bins(
    values: xr.DataArray, value_range: Any, *arguments: Any, **options: Any
) -> Any:
    return _server_of(values).histogram_fixed_width_bins(
        values.data, _bare(value_range), *arguments, **options
    )


def histogram(
    a: xr.DataArray,
    bins: Any = None,
    range: Any = None,
    density: object = False,
    weights: object = None,
    *,
    axis: Any = None,
    where: object = None,
    **options: Any,
) -> Any:
    axis = _numbered(axis, a)
    return _server_of(a).histogram(
        a.data,
        _bare(bins),
        _range(range, a, axis, "range"),
        density,
        _along(a.dims, weights, a, "weights"),
        axis=axis,
        where=_along(a.dims, where, a, "where"),
        **options,
    )


def histogram_bin_edges(
    a: xr.DataArray, bins: Any = 10, range: Any = None, weights: object = None, **options: Any
) -> Any:
    return _server_of(a).histogram_bin_edges(
        a.data, _bare(bins), _bare(range), _along(a.dims, weights, a, "weights"), **options
    )


def histogram2d(x: xr.DataArray, y: object, *arguments: Any, **options: Any) -> Any:
    coordinates = [x.data, _along(x.dims, y, x, "y")]
    return _count_points("histogram2d", x, x.dims, coordinates, *arguments, **options)


def histogramdd(sample: Any, *arguments: Any, **options: Any) -> Any:
    if isinstance(sample, xr.DataArray):
        first, points, data = sample, sample.dims[:1], sample.data
    else:
        first, points = sample[0], sample[0].dims
        data = [_along(points, one, first, f"sample[{index}]") for index, one in enumerate(sample)]
    return _count_points("histogramdd", first, points, [data], *arguments, **options)


def _count_points(
    function: str,
    first: xr.DataArray,
    points: Sequence[Hashable],
    coordinates: list[Any],
    bins: Any = 10,
    range: Any = None,
    density: object = False,
    weights: object = None,
    *,
    where: object = None,
    **options: Any,
) -> Any:
    return getattr(_server_of(first), function)(
        *coordinates,
        _bare(bins),
        _bare(range),
        density,
        _along(points, weights, first, "weights"),
        where=_along(points, where, first, "where"),
        **options,
    )


def _server_of(values: xr.DataArray) -> ModuleType:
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
