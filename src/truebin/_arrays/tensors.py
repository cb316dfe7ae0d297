"""Reads the tensors of PyTorch, JAX, TensorFlow and CuPy, without copying those in host memory.

Each library has its own reader because NumPy cannot import bfloat16 or float8 through DLPack.
"""

from __future__ import annotations

import sys
from functools import lru_cache
from typing import Any

import numpy as np

from truebin import _errors
from truebin._arrays.column import CUDA, DEVICE, GRAPH, MESH, Column, Foreign, Strided
from truebin._arrays.libraries import is_instance
from truebin._arrays.number_type import Array, NumberType, number_type_named, number_type_of

TENSORFLOW_COMPOSITES = "IndexedSlices", "SparseTensor", "RaggedTensor"


def is_torch(given: object) -> bool:
    return isinstance(given, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_dtensor(given: object) -> bool:
    return is_instance(given, "torch.distributed.tensor", "DTensor")


def is_tensorflow(given: object) -> bool:
    return is_instance(given, "tensorflow", "Tensor", "Variable")


def is_traced(given: object) -> bool:
    """Tells whether an object is a tensor that JAX or TensorFlow is tracing, without values."""
    if is_tensorflow(given):
        tensorflow = sys.modules["tensorflow"]
        return bool(tensorflow.is_symbolic_tensor(tensorflow.convert_to_tensor(given)))
    return is_instance(given, "jax.core", "Tracer")


@lru_cache(maxsize=256)
def number_type_in(dtype: Any, argument: str) -> NumberType:
    """Returns the number type for a dtype of any of these libraries."""
    if isinstance(dtype, np.dtype):
        return number_type_of(dtype, argument)
    return number_type_named(getattr(dtype, "name", str(dtype).removeprefix("torch.")), argument)


def from_torch(tensor: Any, argument: str) -> Column:
    """Reads a PyTorch tensor with the ordinary strided layout, on any device."""
    number_type = number_type_in(tensor.dtype, argument)
    plain = sys.modules["torch"].Tensor
    if type(tensor) is not plain and tensor.__torch_dispatch__ is not plain.__torch_dispatch__:
        return _from_wrapper(tensor, argument)
    if not tensor.is_cpu:
        is_cuda = tensor.is_cuda and sys.modules["torch"].version.hip is None
        return foreign(tensor, argument, CUDA if is_cuda else DEVICE)
    patterns = tensor
    if not number_type.is_numpys_own:  # NumPy gets the bit patterns, as integers of the same size.
        integers = getattr(sys.modules["torch"], f"int{8 * tensor.itemsize}")
        patterns = tensor.detach().resolve_neg().view(integers)
    try:
        return Strided(patterns.numpy(force=True), number_type)
    except RuntimeError:  # It is a fake tensor, or inside a transform of torch.func.
        return foreign(tensor, argument, GRAPH)


def _from_wrapper(tensor: Any, argument: str) -> Column:
    """Reads a tensor subclass with its own `__torch_dispatch__`, whose data pointer is unsafe."""
    if is_dtensor(tensor):
        return foreign(tensor, argument, MESH)
    if is_instance(tensor, "torch.distributed._functional_collectives", "AsyncCollectiveTensor"):
        return from_torch(tensor.wait(), argument)
    if type(tensor).__module__.startswith("torch._subclasses."):  # PyTorch traces with these.
        return foreign(tensor, argument, GRAPH)
    raise TypeError(
        f"{argument} is a {type(tensor).__name__}, a kind of tensor that does not own its memory: "
        "pass the plain tensor that it stands for"
    )


def from_cupy(array: Any, argument: str) -> Column:
    return foreign(array, argument, DEVICE if sys.modules["cupy"].cuda.runtime.is_hip else CUDA)


def can_be_fetched(array: object) -> bool:
    """Tells whether `fetched` knows how to copy an array that is on some device."""
    if is_torch(array):
        return not array.is_meta  # type: ignore[attr-defined]
    is_known = is_instance(array, "jax", "Array") or is_instance(array, "cupy", "ndarray")
    return is_known or is_tensorflow(array)


def from_jax(array: Any, argument: str) -> Any:
    if is_traced(array):
        return foreign(array, argument, GRAPH)
    number_type_in(array.dtype, argument)
    is_on_host = next(iter(array.devices())).platform == "cpu"
    return np.asarray(array) if is_on_host else foreign(array, argument, DEVICE)


def from_tensorflow(given: Any, argument: str) -> Any:
    tensor = sys.modules["tensorflow"].convert_to_tensor(given)
    number_type_in(tensor.dtype, argument)
    if is_traced(tensor):
        return foreign(tensor, argument, GRAPH)
    is_on_host = "CPU" in tensor.backing_device
    return np.asarray(tensor) if is_on_host else foreign(tensor, argument, DEVICE)


def foreign(array: Any, argument: str, place: str = CUDA) -> Foreign:
    """Wraps a tensor that is not in host memory as a column, without reading its values."""
    shape = None if getattr(array.shape, "rank", 0) is None else tuple(array.shape)
    return Foreign(array, shape, number_type_in(array.dtype, argument), place, argument)


def fetched(array: Any) -> Array:
    """Copies a tensor to the host. PyTorch's types that NumPy lacks become float32."""
    if is_torch(array):
        array = array.full_tensor() if is_dtensor(array) else array
        array = array if number_type_in(array.dtype, "").is_numpys_own else array.float()
        return array.numpy(force=True)  # type: ignore[no-any-return]
    return np.asarray(array.get() if is_instance(array, "cupy", "ndarray") else array)


def known_value(tensor: Any) -> Any:
    """Returns a TensorFlow tensor as a NumPy array if it is constant, and else unchanged."""
    tensorflow = sys.modules["tensorflow"]
    known = tensorflow.get_static_value(tensorflow.convert_to_tensor(tensor))
    return tensor if known is None else np.asarray(known)


def constant_integer(given: Any, argument: str) -> Any:
    """Makes an integer argument, such as a bin count, readable by Python if it is in a tensor.

    An integer that is known only when a graph runs is refused. Whatever needs no conversion is
    returned as it is, for the caller to check.
    """
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(given, torch.SymInt):
        return int(given)
    if torch is not None and torch.compiler.is_compiling():
        given = torch.as_tensor(given) if isinstance(given, np.ndarray) else given
        if isinstance(given, torch.Tensor) and given.ndim == 0 and "int" in str(given.dtype):
            from torch.fx.experimental.symbolic_shapes import statically_known_true

            count = given.item()
            # The sign is known while compiling only if the count is a constant.
            if not (statically_known_true(count > 0) or statically_known_true(count <= 0)):
                raise _errors.run_time_count(argument)
            return count
    elif is_traced(given):
        given = known_value(given) if is_tensorflow(given) else given
        if is_traced(given):
            raise _errors.run_time_count(argument)
    elif is_instance(given, "cupy", "ndarray"):
        return fetched(given)
    return given
