"""Runs truebin's kernels from inside a program that XLA compiled for the CPU, on XLA's buffers.

The program holds the whole description of the call, so another process can load it from a cache.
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
    """Adds a custom call for the node to the program, and returns its results.

    The caller must be in 64-bit mode, so that constant edges and bounds keep their type.
    """
    operands = [
        jnp.asarray(operand) if hasattr(operand, "dtype") else operand for operand in node.operands
    ]
    node = Node(node.call, tuple(operands))
    inputs = [Outline(tensor.shape, tensor.dtype.name) for tensor in node.tensors()]
    description = json.dumps([json.dumps(node.fields()), inputs, outlines])
    results = [jax.ShapeDtypeStruct(*outline) for outline in outlines]  # type: ignore[no-untyped-call]
    return list(jax.ffi.ffi_call(_TARGET, results)(*node.tensors(), description=description))


_read = lru_cache(maxsize=256)(json.loads)


def _array(buffer: memoryview, outline: Any) -> Array:
    shape, dtype = outline
    return np.frombuffer(buffer, dtype).reshape(shape)


def _serve(description: bytes, arguments: list[memoryview], results: list[memoryview]) -> None:
    """Handles the custom call when the program runs, and writes into the buffers of the results."""
    text, inputs, outlines = _read(description)
    node = Node.from_text(text, map(_array, arguments, inputs))
    found = node.on_kernels_as(dtype for _, dtype in outlines)
    for result, buffer, outline in zip(found, results, outlines, strict=True):
        _array(buffer, outline)[...] = result
