"""PyTorch as the owner of device memory."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from truebin._arrays.number_type import Array
from truebin._arrays.tensors import number_type_in
from truebin._executors.cuda.memory import DeviceArray


class TorchLibrary:
    def __init__(self, like: Tensor) -> None:
        self._like = like
        self.device = int(like.__dlpack_device__()[1])
        self._stream = torch.cuda.current_stream(self.device)
        self.stream: int = self._stream.cuda_stream

    def current(self) -> AbstractContextManager[object]:
        return torch.cuda.device(self.device)

    def owns(self, array: object) -> bool:
        return isinstance(array, Tensor)

    def borrow(self, array: Any) -> Tensor:
        return from_dlpack(array)

    def describe(self, array: Tensor, argument: str) -> DeviceArray:
        number_type = number_type_in(array.dtype, argument)
        array = array.resolve_neg()  # A lazily negated view's memory holds the opposite values.
        size = array.element_size()
        strides = tuple(stride * size for stride in array.stride())
        return DeviceArray(array.data_ptr(), tuple(array.shape), strides, size, number_type, array)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Tensor:
        return self._like.new_empty(shape, dtype=getattr(torch, dtype))

    def zeros(self, shape: tuple[int, ...], dtype: str) -> Tensor:
        return self._like.new_zeros(shape, dtype=getattr(torch, dtype))

    def upload(self, array: Array) -> Tensor:
        """A copy from pageable memory may wait for the stream; PyTorch keeps the pinned one."""
        if not hasattr(torch, array.dtype.name):
            raise TypeError(f"PyTorch has no {array.dtype} tensors")
        uploaded = self.empty(array.shape, array.dtype.name)
        if array.size:
            bits = torch.from_numpy(np.require(array, requirements="W").view(f"i{array.itemsize}"))
            uploaded.view(bits.dtype).copy_(bits.pin_memory(), non_blocking=True)
        return uploaded

    def download(self, array: Tensor) -> Array:
        return array.numpy(force=True)

    def keep(self, arrays: Sequence[Tensor]) -> None:
        for array in arrays:
            array.record_stream(self._stream)
