"""Lines up arrays that have xarray's dimension names by those."""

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
    for one in (*arrays.coordinates, arrays.weights, arrays.where):
        if one is not None and type(one) is not np.ndarray and hasattr(one, "dims"):
            return True
    return False


class Dimensions(NamedTuple):
    """These are the names of the dimensions of a call's values, and the arrays that gave them."""

    names: tuple[Hashable, ...]
    sources: tuple[Any, ...]

    def numbered(self, axis: Sequence[Any]) -> tuple[Any, ...]:
        for one in axis:
            if isinstance(one, str) and one not in self.names:
                raise ValueError(
                    f"axis is {one!r}, but the values have the dimensions {self.names}"
                )
        return tuple(self.names.index(one) if isinstance(one, str) else one for one in axis)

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
            with_coords = (one for one in (*self.sources, given) if hasattr(one, "coords"))
            sys.modules["xarray"].align(*with_coords, join="exact", copy=False)
        except ValueError as error:
            raise ValueError(f"{argument} does not line up with the values: {error}") from None
        ordered = given.transpose(*(name for name in dims if name in given.dims)).data
        if given.ndim == len(dims):
            return ordered
        return ordered[tuple(slice(None) if name in given.dims else None for name in dims)]

    def coords_along(self, dims: Sequence[Hashable]) -> dict[Hashable, Any]:
        """Returns xarray's coordinates that need no other dimensions than these."""
        each = (getattr(one, "coords", {}).items() for one in reversed(self.sources))
        return {name: one.variable for name, one in chain(*each) if set(one.dims) <= set(dims)}


def dimensions_of(coordinates: Sequence[Any], others: Sequence[Any]) -> Dimensions | None:
    """Finds the names in the coordinates, or else in another array that has all their axes."""
    labelled = [one for one in coordinates if hasattr(one, "dims") and is_labelled(one)]
    others = [one for one in others if hasattr(one, "dims") and is_labelled(one)]
    if not labelled and not others:
        return None
    ndim = max(len(shape_of(one)) for one in coordinates)
    labelled.sort(key=lambda one: -one.ndim)
    names = tuple(dict.fromkeys(chain(*(one.dims for one in labelled))))
    if labelled and len(names) >= ndim:
        return Dimensions(names, tuple(labelled))
    return next((Dimensions(one.dims, (one,)) for one in others if one.ndim == ndim), None)


def bare(given: Any) -> Any:
    """Drops the labels, in lists too."""
    if isinstance(given, tuple | list):
        return [bare(one) for one in given]
    return given.data if is_labelled(given) else given
