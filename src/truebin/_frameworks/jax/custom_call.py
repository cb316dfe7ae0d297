"""Runs the kernels from inside a program compiled for the CPU, on XLA's own buffers.

The program holds all that describes the call, so it can be cached and loaded by another process.
"""

from __future__ import annotations

import atexit
import json
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array as Tensor

from truebin import _core
from truebin._arrays.number_type import Array, Outline
from truebin._frameworks.node import Node

_TARGET = "truebin_node"


@cache
def is_registered() -> bool:
    """Registers the handler, and tells whether this release of XLA takes it."""
    try:
        jax.devices("cpu")  # Before its backend has started, JAX would only put the request aside.
        jax.ffi.register_ffi_target(_TARGET, _core.open_xla_handler(_serve), platform="cpu")
    except RuntimeError:
        return False
    finally:
        atexit.register(_core.close_xla_handler)
    return True


def run(node: Node, outlines: Sequence[Outline]) -> list[Tensor]:
    """Needs 64-bit mode, so that constant edges and bounds keep their type."""
    passed = tuple(jnp.asarray(one) if hasattr(one, "dtype") else one for one in node.operands)
    node = Node(node.call, passed)
    inputs = [Outline(one.shape, one.dtype.name) for one in node.tensors()]
    description = json.dumps([json.dumps(node.fields()), inputs, outlines])
    results = [jax.ShapeDtypeStruct(*outline) for outline in outlines]  # type: ignore[no-untyped-call]
    return list(jax.ffi.ffi_call(_TARGET, results)(*node.tensors(), description=description))


_read = lru_cache(maxsize=256)(json.loads)


def _array(buffer: memoryview, outline: Any) -> Array:
    shape, dtype = outline
    return np.frombuffer(buffer, dtype).reshape(shape)


def _serve(description: bytes, arguments: list[memoryview], results: list[memoryview]) -> None:
    text, inputs, outlines = _read(description)
    node = Node.from_text(text, map(_array, arguments, inputs))
    found = node.on_kernels_as(dtype for _, dtype in outlines)
    for one, buffer, outline in zip(found, results, outlines, strict=True):
        _array(buffer, outline)[...] = one
