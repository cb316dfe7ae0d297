"""Tensors of PyTorch, JAX and TensorFlow in host memory, read in place."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from truebin._arrays.column import Column
from truebin._arrays.number_type import CODES, NumberType, number_type_of


def is_instance(data: object, library: str, name: str) -> bool:
    """Without importing the library: nobody has its arrays who has not imported it."""
    module = sys.modules.get(library)
    return module is not None and isinstance(data, getattr(module, name, ()))


def is_torch(data: object) -> bool:
    return is_instance(data, "torch", "Tensor")


def is_jax(data: object) -> bool:
    return is_instance(data, "jax", "Array")


def is_tensorflow(data: object) -> bool:
    return is_instance(data, "tensorflow", "Tensor") or is_instance(data, "tensorflow", "Variable")


def is_traced(data: object) -> bool:
    """Whether it is a tensor of JAX or TensorFlow that stands for values yet to come."""
    if is_tensorflow(data):
        tensorflow = sys.modules["tensorflow"]
        return bool(tensorflow.is_symbolic_tensor(tensorflow.convert_to_tensor(data)))
    return is_instance(data, "jax.core", "Tracer")


def read_tensor(data: Any, argument: str) -> Column | None:
    """None for anything else. DLPack would not do: NumPy takes no bfloat16 or float8 from it."""
    if is_torch(data):
        return _from_torch(sys.modules["torch"], data, argument)
    if is_traced(data):
        raise _being_traced(argument)
    if is_jax(data):
        device = next(iter(data.devices())).platform
    elif is_tensorflow(data):
        data = sys.modules["tensorflow"].convert_to_tensor(data)
        device = data.backing_device.split(":")[-2].lower()
    else:
        return None
    _require_host(device, argument)
    array = np.asarray(data)
    is_text = array.dtype.kind == "O"
    return Column.of(array, number_type_of(np.dtype("S") if is_text else array.dtype, argument))


def number_type_named(name: str, argument: str) -> NumberType:
    """The three frameworks use NumPy's names."""
    if name not in CODES:
        raise TypeError(f"{argument} holds {name} data, which cannot be binned")
    return NumberType(name)


def number_type_in_torch(tensor: Any, argument: str) -> NumberType:
    """Of a tensor that has strides to be read by."""
    number_type = number_type_named(str(tensor.dtype).removeprefix("torch."), argument)
    if tensor.layout != sys.modules["torch"].strided or tensor.is_nested:
        raise TypeError(f"{argument} is a sparse or nested tensor, and must be made dense first")
    return number_type


def _from_torch(torch: Any, tensor: Any, argument: str) -> Column:
    number_type = number_type_in_torch(tensor, argument)
    if not tensor.is_cpu:
        _require_host(tensor.device.type, argument)
    if number_type.name.startswith(("bfloat", "float8")):
        patterns = torch.int16 if tensor.itemsize == 2 else torch.int8
        tensor = tensor.detach().resolve_neg().view(patterns)
    try:
        return Column.of(tensor.numpy(force=True), number_type)
    except RuntimeError as error:  # It is a fake tensor, or inside a transform of torch.func.
        raise _being_traced(argument) from error


def _require_host(device: str, argument: str) -> None:
    if device != "cpu":
        raise TypeError(f"{argument} is a tensor that is not in host memory, but on {device}")


def _being_traced(argument: str) -> TypeError:
    return TypeError(
        f"{argument} is being traced and has no values yet; only histogram, histogram_bin_edges "
        "and the fixed_width functions can be traced, with a tensor as their first argument"
    )
