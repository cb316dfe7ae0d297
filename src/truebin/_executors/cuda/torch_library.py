"""PyTorch as the owner of device memory."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from truebin._arrays.number_type import Array
from truebin._arrays.tensors import number_type_in
from truebin._executors.cuda.memory import DeviceArray, Place, place

_PLAIN = Tensor.__torch_dispatch__


class TorchLibrary:
    def __init__(self, like: Tensor) -> None:
        self._like = like.new_empty((0,), dtype=torch.uint8)
        self.device = like.get_device()
        self._stream = torch.cuda.current_stream(self.device)
        self.stream: int = self._stream.cuda_stream

    @staticmethod
    def place_of(array: Tensor) -> Place:
        device = array.get_device()
        # The public `current_stream` builds an object, which takes about as long as a launch.
        return place(device, torch._C._cuda_getCurrentRawStream(device))

    @staticmethod
    def form_of(array: Any) -> Hashable | None:
        kind = type(array)
        if getattr(kind, "__torch_dispatch__", None) is not _PLAIN or not array.is_cuda:
            return None
        if array.layout is not torch.strided or array.is_nested or array.is_neg():
            return None
        return (
            kind,
            array.get_device(),
            array.dtype,
            array.shape,
            array.stride(),
            array.data_ptr() % 8,
        )

    address_of = staticmethod(Tensor.data_ptr)

    def current(self) -> AbstractContextManager[object]:
        return torch.cuda.device(self.device)

    def owns(self, array: object) -> bool:
        return isinstance(array, Tensor)

    def borrow(self, array: Any) -> Tensor:
        # PyTorch has no negative strides, and aborts the process when DLPack brings one.
        is_reversed = any(stride < 0 for stride in getattr(array, "strides", ()))
        return from_dlpack(array.copy() if is_reversed else array)

    def describe(self, array: Tensor, argument: str) -> DeviceArray:
        number_type = number_type_in(array.dtype, argument)
        array = array.resolve_neg()  # A lazily negated view's memory holds the opposite values.
        size = array.element_size()
        strides = tuple(stride * size for stride in array.stride())
        return DeviceArray(array.data_ptr(), tuple(array.shape), strides, size, number_type, array)

    def maker(self, shape: tuple[int, ...], dtype: str, zeroed: bool) -> Callable[[], Tensor]:
        make = self._like.new_zeros if zeroed else self._like.new_empty
        return partial(make, shape, dtype=getattr(torch, dtype))

    def copier(self, array: Tensor) -> Callable[[], Tensor]:
        return array.clone

    def upload(self, array: Array) -> Tensor:
        """A copy from pageable memory may wait for the stream; PyTorch keeps the pinned one."""
        if not hasattr(torch, array.dtype.name):
            raise TypeError(f"PyTorch has no {array.dtype} tensors")
        uploaded = self.maker(array.shape, array.dtype.name, zeroed=False)()
        if array.size:
            bits = torch.from_numpy(np.require(array, requirements="W").view(f"i{array.itemsize}"))
            uploaded.view(bits.dtype).copy_(bits.pin_memory(), non_blocking=True)
        return uploaded

    def download(self, array: Tensor) -> Array:
        return array.numpy(force=True)

    def keep(self, arrays: Sequence[Tensor]) -> None:
        for array in arrays:
            array.record_stream(self._stream)
