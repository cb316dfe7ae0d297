"""Reads the arguments of a call on the GPU. Only edges and bounds are ever brought to the host."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from truebin import _arguments, _errors
from truebin._arrays import intake, tensors
from truebin._arrays.column import Column
from truebin._arrays.number_type import Array
from truebin._backends.cuda.memory import DeviceArray
from truebin._backends.cuda.operations import Selection
from truebin._backends.cuda.queue import Queue

_DLPACK_GPUS = (2, 10, 13)  # CUDA, ROCm (to be refused by name) and CUDA's managed memory.


def is_on_gpu(array: object) -> bool:
    return _device_of(array) is not None


def _device_of(array: Any) -> int | None:
    if not hasattr(type(array), "__dlpack_device__"):
        return None
    try:
        kind, device = array.__dlpack_device__()
    except (TypeError, ValueError, BufferError):  # Arrow's booleans, for one.
        return None
    return int(device) if kind in _DLPACK_GPUS else None


def queue_for(array: Any) -> AbstractContextManager[Queue]:
    """On the device of a CUDA tensor or a CuPy array, and the stream that is current there."""
    if tensors.is_torch(array):
        from truebin._frameworks.cuda.torch_library import TorchLibrary

        return Queue.on(TorchLibrary(array))
    from truebin._frameworks.cuda.cupy_library import CuPyLibrary

    return Queue.on(CuPyLibrary(array.__dlpack_device__()[1]))


def read(queue: Queue, given: object, argument: str) -> DeviceArray:
    """What is in host memory is copied to the device."""
    device = _device_of(given)
    if device is None:
        return _uploaded(queue, intake.read(given, argument), argument)
    if device != queue.library.device:
        raise ValueError(
            f"{argument} is on GPU {device}, but the values are on GPU {queue.library.device}"
        )
    array = queue.take(given, argument)
    steps = (stride for n, stride in zip(array.shape, array.strides, strict=True) if n > 1)
    if array.size and any(offset % array.itemsize for offset in (array.address, *steps)):
        raise ValueError(f"{argument} is not aligned to the size of its elements, as a GPU needs")
    return array


def _uploaded(queue: Queue, column: Column, argument: str) -> DeviceArray:
    values, nulls, _ = column.in_one_piece()
    if nulls is not None or column.type.time is not None:
        raise TypeError(f"{argument} cannot have masked, null or time entries on a GPU: use where=")
    bits = values.array.view(f"{values.array.dtype.str[0]}i{values.array.itemsize}")
    return queue.upload(bits)._replace(type=column.type)


def on_host(queue: Queue, given: Any) -> Any:
    """`bins` or `range`, with any device arrays in it downloaded: edges are found on the host."""
    if isinstance(given, list | tuple) and not all(type(one) in (int, float) for one in given):
        items = [on_host(queue, one) for one in given]
        return items if isinstance(given, list) else tuple(items)
    if not is_on_gpu(given):
        return given
    return queue.download(read(queue, given, "a bound, an edge or a bin count"))


def stand_in(array: DeviceArray) -> Array:
    """A host array of the same shape and one element, for the checks that host arrays get."""
    return as_strided(np.zeros(1, array.type.dtype), array.shape, (0,) * len(array.shape))


def select(
    queue: Queue,
    columns: Sequence[DeviceArray],
    *,
    weights: object = None,
    where: object = None,
    axis: object = None,
) -> Selection:
    """`columns` have one shape, to which `weights` and `where` are broadcast."""
    shape = columns[0].shape
    reduced = _arguments.reduced_axes(axis, len(shape))

    def lined_up(argument: str, given: object) -> DeviceArray | None:
        if given is None:
            return None
        array = read(queue, given, argument)
        if argument == "where" and array.type.name != "bool" and array.size:
            raise _errors.where_is_not_boolean(array.type.name)
        if array.shape != shape and not _arguments.broadcasts(array.shape, shape):
            raise _errors.shapes_differ(argument, array.shape, shape)
        return array.broadcast_to(shape)

    return Selection((*columns,), lined_up("weights", weights), lined_up("where", where), reduced)
