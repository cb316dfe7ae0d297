"""Chooses the module that serves a call, by the type of its array."""

from __future__ import annotations

import sys
from types import ModuleType

from truebin._ops import host


def server_of(array: object) -> ModuleType:
    """A module with the functions of `truebin._ops.host`."""
    if _is_instance(array, "cupy", "ndarray"):
        from truebin._frameworks import cuda

        return cuda
    if _is_instance(array, "xarray", "DataArray"):
        from truebin._frameworks import xarray

        return xarray
    if hasattr(type(array), "__dask_graph__"):
        from truebin._frameworks import dask

        return dask
    return host


def _is_instance(array: object, library: str, name: str) -> bool:
    """Without importing the library: nobody has its arrays who has not imported it."""
    return isinstance(array, getattr(sys.modules.get(library), name, ()))
