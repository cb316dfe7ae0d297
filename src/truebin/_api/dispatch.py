"""Chooses who serves a call, by the type of its array."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import numpy as np

from truebin._arrays import tensors
from truebin._ops import host

if TYPE_CHECKING:
    from truebin._ops.server import Server


def server_of(array: object) -> Server:
    if type(array) is np.ndarray:
        return host
    if tensors.is_torch(array):
        # torch.compile runs a plain import statement, where it would try to trace importlib.
        from truebin._frameworks.torch import server as torch

        return torch.SERVER
    if tensors.is_jax(array):
        from truebin._frameworks.jax import server as jax

        return jax.SERVER
    if tensors.is_tensorflow(array):
        from truebin._frameworks.tensorflow import server as tensorflow

        return tensorflow.SERVER
    if tensors.is_instance(array, "cupy", "ndarray"):
        from truebin._frameworks import cuda

        return cuda
    if tensors.is_instance(array, "xarray", "DataArray"):
        from truebin._frameworks import xarray

        return xarray
    if "dask" in sys.modules and sys.modules["dask"].is_dask_collection(array):
        from truebin._frameworks import dask

        return dask
    return host


def is_on_gpu(array: object) -> bool:
    on_cuda = tensors.is_torch(array) and array.is_cuda  # type: ignore[attr-defined]
    return on_cuda or tensors.is_instance(array, "cupy", "ndarray")


# Loading an exported program needs the operators before any call has registered them.
if hasattr(sys.modules.get("torch.library"), "register_vmap"):
    import truebin._frameworks.torch.operators  # noqa: F401
