"""xarray's labels: arrays that have dimension names are lined up by those."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Sequence
from typing import Any

from truebin._arrays.libraries import is_instance
from truebin._arrays.parameters import shape_of


def is_labelled(given: object) -> bool:
    return is_instance(given, "xarray", "DataArray", "Variable")


def reference_among(arrays: Sequence[Any]) -> Any:
    """Returns the first labelled array with all the axes of the values, which are `arrays[0]`."""
    for one in arrays:
        if hasattr(one, "dims") and is_labelled(one) and one.ndim == len(shape_of(arrays[0])):
            return one
    return None


def numbered(axis: Sequence[Any], reference: Any) -> tuple[Any, ...]:
    for one in axis:
        if isinstance(one, str) and one not in reference.dims:
            raise ValueError(
                f"axis is {one!r}, but the values have the dimensions {reference.dims}"
            )
    return tuple(reference.dims.index(one) if isinstance(one, str) else one for one in axis)


def along(dims: Sequence[Hashable], given: Any, reference: Any, argument: str) -> Any:
    """Returns the data of a labelled array in the order of `dims`, ready to broadcast."""
    if not is_labelled(given):
        return given
    if given is reference or given.ndim == 0:
        return given.data
    if not set(given.dims) <= set(dims):
        raise ValueError(
            f"{argument} has the dimensions {given.dims}, which are not all among {tuple(dims)}"
        )
    try:
        if hasattr(given, "coords") and hasattr(reference, "coords"):
            sys.modules["xarray"].align(reference, given, join="exact", copy=False)
    except ValueError as error:
        raise ValueError(f"{argument} does not line up with the values: {error}") from None
    ordered = given.transpose(*(name for name in dims if name in given.dims)).data
    if given.ndim == len(dims):
        return ordered
    return ordered[tuple(slice(None) if name in given.dims else None for name in dims)]


def bare(given: Any) -> Any:
    """Drops the labels, in lists too."""
    if isinstance(given, tuple | list):
        return [bare(one) for one in given]
    return given.data if is_labelled(given) else given
