"""Allocates, copies and describes device arrays through PyTorch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from truebin._arrays.number_type import Array
from truebin._arrays.tensors import number_type_in
from truebin._executors.cuda.memory import DeviceArray

_PLAIN = Tensor.__torch_dispatch__  # A subclass that overrides this may have no memory of its own.
_NOTHING = nullcontext()


class TorchLibrary:
    """The `Library` of memory.py for PyTorch's CUDA tensors."""

    def __init__(self, like: Tensor) -> None:
        # An empty tensor of each type on the device, whose `new_empty` needs no keywords.
        self._empty = {"int64": like.new_empty((0,), dtype=torch.int64)}
        self.device = like.get_device()
        self._stream = torch.cuda.current_stream(self.device)
        self.stream: int = self._stream.cuda_stream

    @staticmethod
    def stream_on(device: int) -> int:
        # The public `current_stream` builds an object, which takes about as long as a launch.
        return torch._C._cuda_getCurrentRawStream(device)

    @staticmethod
    def form_of(array: Any) -> tuple[Any, ...] | None:
        kind = type(array)
        if getattr(kind, "__torch_dispatch__", None) is not _PLAIN or not array.is_cuda:
            return None
        try:
            layout = array.shape, array.stride(), array.data_ptr() % 8
        except RuntimeError:  # It is sparse or nested.
            return None
        return None if array.is_neg() else (array.get_device(), kind, array.dtype, layout)

    address_of: ClassVar[Any] = staticmethod(Tensor.data_ptr)

    def current(self) -> AbstractContextManager[object]:
        return _NOTHING  # A tensor's methods go by its own device.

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

    def maker(self, shape: tuple[int, ...], dtype: str) -> Callable[[], Tensor]:
        if dtype not in self._empty:
            self._empty[dtype] = self._empty["int64"].new_empty((0,), dtype=getattr(torch, dtype))
        # PyTorch takes nearly as long to parse a tuple or a keyword as to allocate the memory.
        return partial(self._empty[dtype].new_empty, *shape or [()])

    def upload(self, array: Array) -> Tensor:
        """Copies by way of pinned memory, which PyTorch keeps until the copy is done.

        A copy from pageable memory may wait for the stream.
        """
        if not hasattr(torch, array.dtype.name):
            raise TypeError(f"PyTorch has no {array.dtype} tensors")
        uploaded = self.maker(array.shape, array.dtype.name)()
        if array.size:
            bits = torch.from_numpy(np.require(array, requirements="W").view(f"i{array.itemsize}"))
            with torch.cuda.device(self.device):  # Pinning would start another device's context.
                uploaded.view(bits.dtype).copy_(bits.pin_memory(), non_blocking=True)
        return uploaded

    def download(self, array: Tensor) -> Array:
        return array.numpy(force=True)

    def keep(self, arrays: Sequence[Tensor]) -> None:
        for array in arrays:
            array.record_stream(self._stream)
