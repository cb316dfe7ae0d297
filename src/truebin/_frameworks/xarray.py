"""Carries out a call on xarray's arrays, and labels its results with dimensions and coordinates."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from xarray import DataArray

from truebin import _driver
from truebin._arguments import kept_axes
from truebin._arrays import named_dimensions
from truebin._arrays.libraries import is_lazy
from truebin._arrays.number_type import Array
from truebin._arrays.selection import Arrays
from truebin._axes.bins import Request
from truebin._call import INDICES, QUANTILES, Call
from truebin._plan import prepare
from truebin._storage.statistics import unmasked


def serve(call: Call, arrays: Arrays) -> Sequence[Any]:
    """Returns the results as DataArrays, with the kept dimensions and one for each axis of bins."""
    named = named_dimensions.dimensions_of(arrays.coordinates, (arrays.weights, arrays.where))
    if named is None:
        return _driver.run(call, arrays)  # type: ignore[no-any-return]
    if is_lazy(arrays.like) and not all(map(_has_known_size, call.requests)):
        call = _driver.resolved(call, arrays)  # xarray has no dimensions of unknown size.
    found = _driver.run(call, arrays)
    kept: Sequence[Hashable] = named.names
    if call.result != INDICES:
        axes = () if call.axis is None else kept_axes(named.numbered(call.axis), len(kept))
        kept = [named.names[axis] for axis in axes]
    coords = named.coords_along(kept)
    if call.result == QUANTILES:
        dims = named.names if call.keepdims else kept
        return (_labelled_quantiles(found[0], call, dims, coords),)

    names = _names(call, arrays, named.names)
    results, all_edges = found[: -len(names)], found[-len(names) :]
    known = _known_edges(all_edges, call, arrays)
    labelled_edges, bin_coords = [], {}
    for name, request, edges, at_hand in zip(names, call.requests, all_edges, known, strict=True):
        has_labels = request.bins.has_labels
        dim = f"{name}_bin" if has_labels else f"{name}_edge"
        if edges.ndim == 1:
            labelled_edges.append(_array(edges, [dim], {}))
            if at_hand is not None:
                bin_coords[f"{name}_bin"] = at_hand if has_labels else _centres(at_hand)
        else:  # Each slice has its own edges.
            labelled_edges.append(_array(edges, [*kept, dim], coords))
    if call.result == INDICES:
        return _array(results[0], kept, coords), *labelled_edges
    dims = [*kept, *(f"{name}_bin" for name in names)]
    return *(_array(result, dims, coords | bin_coords) for result in results), *labelled_edges


def _has_known_size(request: Request) -> bool:
    """Tells whether the number of bins is known before any lazy data is computed."""
    return bool(request.bins.constant_size()) or request.is_known


def _labelled_quantiles(
    found: Any, call: Call, dims: Sequence[Hashable], coords: dict[Any, Any]
) -> Any:
    """Labels quantiles as xarray does: with a coordinate, and a first dimension for several."""
    if len(call.shares_shape) > 1:
        raise ValueError(
            f"with xarray, q must be a number or a vector, not of shape {call.shares_shape}"
        )
    dims_of_q = ["quantile"] if call.shares_shape else []
    if call.function != "median":
        q = [share.numerator / share.denominator for share in call.shares]
        coords = coords | {"quantile": (dims_of_q, np.reshape(q, call.shares_shape))}
    return _array(found, [*dims_of_q, *dims], coords)


def _array(data: Any, dims: Sequence[Hashable], coords: dict[Any, Any]) -> Any:
    array = DataArray(unmasked(data, "a DataArray"), coords, dims)
    array.name = None  # Otherwise xarray would take the name of a Dask array's tasks.
    return array


def _names(call: Call, arrays: Arrays, taken: Sequence[Hashable]) -> list[str]:
    """Returns a name for each axis of bins, such that `<name>_bin` is not among those `taken`.

    The arrays' own names are used if they are distinct, and otherwise the names of the arguments.
    """
    arguments = call.arguments[: len(call.requests)]
    of_arguments = [argument.replace("[", "_").rstrip("]") for argument in arguments]
    of_arrays = [
        str(array.name) if isinstance(array, DataArray) and array.name else fallback
        for array, fallback in zip(arrays.coordinates, of_arguments, strict=False)
    ]
    names = of_arrays if len(set(of_arrays)) == len(of_arrays) else of_arguments
    while any(f"{name}_bin" in taken for name in names):
        names = [f"{name}_bin" for name in names]
    return names


def _known_edges(found: Sequence[Any], call: Call, arrays: Arrays) -> list[Array | None]:
    """Returns the edges that need no lazy data, and None for the others."""
    if not is_lazy(list(found)):
        return list(found)
    axes = prepare(call, arrays)[0].axes
    return [None if axis is None or axis.by_slice else axis.edges().values for axis in axes]


def _centres(edges: Array) -> Array:
    if edges.dtype.kind in "mM":
        return edges[:-1] + np.diff(edges) // 2  # type: ignore[no-any-return]
    with np.errstate(invalid="ignore"):
        return edges[:-1] / np.float64(2) + edges[1:] / np.float64(2)
