"""Lines up xarray's arrays by the names of their dimensions."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.libraries import is_instance
from truebin._arrays.parameters import shape_of
from truebin._arrays.selection import Arrays


def is_labelled(given: object) -> bool:
    return is_instance(given, "xarray", "DataArray", "Variable")


def any_labelled(arrays: Arrays) -> bool:
    """Tells whether any array of a call has xarray's dimension names."""
    for array in (*arrays.coordinates, arrays.weights, arrays.where):
        if array is not None and type(array) is not np.ndarray and hasattr(array, "dims"):
            return True
    return False


class Dimensions(NamedTuple):
    """The names of the dimensions of a call's values, and the xarray objects they came from."""

    names: tuple[Hashable, ...]
    sources: tuple[Any, ...]

    def numbered(self, axis: Sequence[Any]) -> tuple[Any, ...]:
        """Replaces each dimension's name in `axis` by its number."""
        for dim in axis:
            if isinstance(dim, str) and dim not in self.names:
                raise ValueError(
                    f"axis is {dim!r}, but the values have the dimensions {self.names}"
                )
        return tuple(self.names.index(dim) if isinstance(dim, str) else dim for dim in axis)

    def along(self, dims: Sequence[Hashable], given: Any, argument: str) -> Any:
        """Returns the data of a labelled array in the order of `dims`, ready to broadcast."""
        if not is_labelled(given):
            return given
        if given.ndim == 0 or (given is self.sources[0] and given.dims == dims):
            return given.data
        if not set(given.dims) <= set(dims):
            raise ValueError(
                f"{argument} has the dimensions {given.dims}, which are not all among {tuple(dims)}"
            )
        try:
            with_coords = (array for array in (*self.sources, given) if hasattr(array, "coords"))
            sys.modules["xarray"].align(*with_coords, join="exact", copy=False)
        except ValueError as error:
            raise ValueError(f"{argument} does not line up with the values: {error}") from None
        ordered = given.transpose(*(name for name in dims if name in given.dims)).data
        if given.ndim == len(dims):
            return ordered
        return ordered[tuple(slice(None) if name in given.dims else None for name in dims)]

    def coords_along(self, dims: Sequence[Hashable]) -> dict[Hashable, Any]:
        """Returns the sources' xarray coordinates that have no dimensions other than `dims`."""
        found = {}
        for source in reversed(self.sources):  # The first source wins.
            for name, coord in getattr(source, "coords", {}).items():
                if set(coord.dims) <= set(dims):
                    found[name] = coord.variable
        return found


def dimensions_of(coordinates: Sequence[Any], others: Sequence[Any]) -> Dimensions | None:
    """Finds the names of a call's dimensions, or returns None if no array gives them all.

    The names come from the `coordinates` if possible, and else from one of the `others`, such as
    the weights, that has as many dimensions as the coordinates.
    """
    labelled = [array for array in coordinates if hasattr(array, "dims") and is_labelled(array)]
    others = [array for array in others if hasattr(array, "dims") and is_labelled(array)]
    if not labelled and not others:
        return None
    ndim = max(len(shape_of(array)) for array in coordinates)
    labelled.sort(key=lambda array: -array.ndim)
    names = tuple(dict.fromkeys(chain(*(array.dims for array in labelled))))
    if labelled and len(names) >= ndim:
        return Dimensions(names, tuple(labelled))
    return next((Dimensions(array.dims, (array,)) for array in others if array.ndim == ndim), None)


def bare(given: Any) -> Any:
    """Replaces an xarray object, or each one in a list, by its plain data."""
    if isinstance(given, tuple | list):
        return [bare(item) for item in given]
    return given.data if is_labelled(given) else given
