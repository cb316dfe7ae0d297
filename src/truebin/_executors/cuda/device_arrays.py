"""Brings the arrays of a call to one GPU, and describes them to the kernels."""

from __future__ import annotations

from collections.abc import Container
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np

from truebin._arrays import tensors
from truebin._arrays.column import HOST, Column, Foreign, Strided
from truebin._arrays.number_type import BOOL
from truebin._arrays.selection import Selection, without_nulls
from truebin._call import Call
from truebin._executors.cuda import requirements
from truebin._executors.cuda.memory import DeviceArray, Library
from truebin._executors.cuda.operands import Operands
from truebin._executors.cuda.queue import Queue

_DLPACK_GPUS = (2, 10, 13)  # CUDA, ROCm (to be refused by name) and CUDA's managed memory.


def queue_for(array: Any) -> AbstractContextManager[Queue]:
    """Returns a queue for the device of a CUDA tensor or a CuPy array, on its current stream."""
    return Queue(library_type(tensors.is_torch(array))(array))


@cache
def library_type(is_torch: bool) -> type[Library]:
    requirements.require_packages()
    if is_torch:
        from truebin._executors.cuda.torch_library import TorchLibrary

        return TorchLibrary
    from truebin._executors.cuda.cupy_library import CuPyLibrary

    return CuPyLibrary


def operands_of(queue: Queue, call: Call, selection: Selection) -> Operands:
    """Describes the arrays of a call on the queue's GPU, and uploads those on the host."""

    def on_device(column: Column) -> DeviceArray:
        return _on_device(queue, column).broadcast_to(selection.shape)

    where = mask_of(queue, selection)
    columns = [*map(on_device, selection.columns)]
    weights = None if selection.weights is None else on_device(selection.weights)
    summarised = columns.pop() if call.statistics else None
    return Operands((*columns,), selection.reduced, weights, where, summarised, call.absolute)


def mask_of(
    queue: Queue, selection: Selection, unmasked: Container[int] = ()
) -> DeviceArray | None:
    """Returns a device array that flags the points to count, or None if all of them count.

    The flags combine `where` with the nulls of the arrays in host memory. The nulls of the columns
    whose indices are in `unmasked` are ignored.
    """
    all_true = Strided(np.ones((), np.bool_), BOOL)
    masked = [
        all_true if index in unmasked else column for index, column in enumerate(selection.operands)
    ]
    plain, dropped = without_nulls(selection.with_operands(masked, ()))
    where = plain.where
    if dropped is not None:
        if where is not None and where.place != HOST:
            raise TypeError("arrays with masked or null entries cannot go with a where on the GPU")
        where = Strided(np.asarray(~dropped & (where or all_true).as_numpy()[0]), BOOL)
    return None if where is None else _on_device(queue, where).broadcast_to(selection.shape)


def _on_device(queue: Queue, column: Column) -> DeviceArray:
    """Uploads a column from the host, or checks that kernels can read it where it lies."""
    if not isinstance(column, Foreign):
        if column.type.time is not None:
            raise TypeError(f"{column.type.time} data cannot be binned on a GPU")
        values = column.dense().array
        # As integers, the bits can be uploaded even if the library lacks the column's type.
        bits = values.view(f"{values.dtype.str[0]}i{values.itemsize}")
        return queue.upload(bits)._replace(type=column.type)
    argument = column.argument
    kind, device = getattr(column.array, "__dlpack_device__", lambda: (None, None))()
    if kind not in _DLPACK_GPUS:
        raise column.not_on_host()
    if device != queue.library.device:
        raise ValueError(
            f"{argument} is on GPU {device}, but the values are on GPU {queue.library.device}"
        )
    array = queue.take(column.array, argument)
    steps = (stride for n, stride in zip(array.shape, array.strides, strict=True) if n > 1)
    if array.size and any(offset % array.itemsize for offset in (array.address, *steps)):
        raise ValueError(f"{argument} is not aligned to the size of its elements, as a GPU needs")
    return array
