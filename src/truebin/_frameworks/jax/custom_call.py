"""Runs the kernels from inside a program compiled for the CPU, on XLA's own buffers.

The program holds all that describes the call, so it can be cached and loaded by another process.
"""

from __future__ import annotations

import atexit
import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array as Tensor

from truebin import _core
from truebin._arrays.number_type import Array
from truebin._frameworks.graphs.call import Call, Operands
from truebin._frameworks.graphs.ops import Spec
from truebin._ops import host

_TARGET = "truebin"


def run(call: Call, operands: Operands, specs: Sequence[Spec]) -> list[Tensor]:
    with jax.enable_x64(True):  # Constant edges and bounds keep their type in either mode.
        passed = [jnp.asarray(one) if hasattr(one, "dtype") else one for one in operands]
        described = [Spec(x.shape, x.dtype.name) if isinstance(x, Tensor) else x for x in passed]
        results = [jax.ShapeDtypeStruct(*spec) for spec in specs]  # type: ignore[no-untyped-call]
        description = json.dumps([call, described, specs])
        tensors = Operands(*passed).tensors()
        return list(jax.ffi.ffi_call(_TARGET, results)(*tensors, description=description))


@lru_cache(maxsize=256)
def _read(description: bytes) -> tuple[Call, Operands, list[Any]]:
    fields, operands, specs = json.loads(description)
    call = Call(*fields)
    axis = None if call.axis is None else tuple(call.axis)
    return call._replace(axis=axis), Operands(*operands), specs


def _array(buffer: memoryview, spec: Any) -> Array:
    shape, dtype = spec
    return np.frombuffer(buffer, dtype).reshape(shape)


def _serve(description: bytes, arguments: list[memoryview], results: list[memoryview]) -> None:
    call, described, specs = _read(description)
    operands = described.with_tensors(map(_array, arguments, described.tensors()))
    for found, buffer, spec in zip(call.served_by(host, operands), results, specs, strict=True):
        _array(buffer, spec)[...] = found


jax.ffi.register_ffi_target(_TARGET, _core.open_xla_handler(_serve), platform="cpu")
atexit.register(_core.close_xla_handler)
