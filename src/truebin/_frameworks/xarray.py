"""Labels the results of a call on xarray's arrays: the kept dimensions, and one for the bins."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from xarray import DataArray

from truebin import _driver
from truebin._arguments import kept_axes
from truebin._arrays import labels
from truebin._arrays.libraries import is_lazy
from truebin._arrays.number_type import Array
from truebin._arrays.selection import Arrays
from truebin._call import INDICES, QUANTILES, Call
from truebin._plan import prepare
from truebin._storage.statistics import unmasked


def serve(call: Call, arrays: Arrays) -> Sequence[Any]:
    named = labels.dimensions_of(arrays.coordinates, (arrays.weights, arrays.where))
    if named is None:
        return _driver.run(call, arrays)  # type: ignore[no-any-return]
    if is_lazy(arrays.like) and not all(
        x.bins.constant_size() or x.is_known for x in call.requests
    ):
        call = _driver.resolved(call, arrays)  # xarray has no dimensions of unknown size.
    found = _driver.run(call, arrays)
    kept: Sequence[Hashable] = named.names
    if call.result != INDICES:
        axes = () if call.axis is None else kept_axes(named.numbered(call.axis), len(kept))
        kept = [named.names[axis] for axis in axes]
    coords, names = named.coords_along(kept), _names(call, arrays, named.names)
    if call.result == QUANTILES:
        return (
            _labelled_quantiles(found[0], call, named.names if call.keepdims else kept, coords),
        )

    results, all_edges = found[: -len(names)], []
    centres, known = {}, _known_edges(found[-len(names) :], call, arrays)
    for name, request, edges, at_hand in zip(
        names, call.requests, found[-len(names) :], known, strict=True
    ):
        own = f"{name}_bin" if request.bins.has_labels else f"{name}_edge"
        is_shared = edges.ndim == 1
        all_edges.append(
            _array(edges, [own] if is_shared else [*kept, own], {} if is_shared else coords)
        )
        if is_shared and at_hand is not None:
            centres[f"{name}_bin"] = at_hand if request.bins.has_labels else _centres(at_hand)
    if call.result == INDICES:
        return _array(results[0], kept, coords), *all_edges
    dims = [*kept, *(f"{name}_bin" for name in names)]
    return *(_array(one, dims, coords | centres) for one in results), *all_edges


def _labelled_quantiles(
    found: Any, call: Call, dims: Sequence[Hashable], coords: dict[Any, Any]
) -> Any:
    """Labels quantiles as xarray does: with a coordinate, and a first dimension for several."""
    if len(call.shares_shape) > 1:
        raise ValueError(
            f"with xarray, q must be a number or a vector, not of shape {call.shares_shape}"
        )
    own = ["quantile"] * len(call.shares_shape)
    q = np.reshape([one.numerator / one.denominator for one in call.shares], call.shares_shape)
    return _array(
        found,
        [*own, *dims],
        coords if call.function == "median" else coords | {"quantile": (own, q)},
    )


def _array(data: Any, dims: Sequence[Hashable], coords: dict[Any, Any]) -> Any:
    array = DataArray(unmasked(data, "a DataArray"), coords, dims)
    array.name = None  # Or it would be that of Dask's tasks.
    return array


def _names(call: Call, arrays: Arrays, taken: Sequence[Hashable]) -> list[str]:
    """Returns the names of the arrays, or of the arguments if the arrays' own are not distinct."""
    plain = [one.replace("[", "_").rstrip("]") for one in call.arguments[: len(call.requests)]]
    pairs = zip(arrays.coordinates, plain, strict=False)
    own = [
        str(one.name) if isinstance(one, DataArray) and one.name else name for one, name in pairs
    ]
    names = own if len(set(own)) == len(own) else plain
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
