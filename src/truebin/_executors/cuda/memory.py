"""Describes device memory as the kernels see it, and the array library that owns it."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

from truebin._arrays.number_type import Array, NumberType


class DeviceArray(NamedTuple):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In bytes.
    itemsize: int
    type: NumberType
    owner: Any  # The library's array, which keeps the memory.

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def broadcast_to(self, shape: tuple[int, ...]) -> DeviceArray:
        """`shape` is known to be one that it broadcasts to."""
        own = (0 if n == 1 else stride for n, stride in zip(self.shape, self.strides, strict=True))
        return self._replace(shape=shape, strides=(0,) * (len(shape) - len(self.shape)) + (*own,))

    def column(self, index: int) -> DeviceArray:
        """Returns `self[..., index]`."""
        address = self.address + index * self.strides[-1]
        return self._replace(address=address, shape=self.shape[:-1], strides=self.strides[:-1])


# A member of a kernel's argument, of 64 bits: an int, a double, or the address of an array.
Word: TypeAlias = float | DeviceArray


_PER_THREAD_STREAM = 2


def identity_of(stream: int) -> Hashable:
    """Tells apart the streams of one device. One handle stands for each thread's own."""
    return (stream, threading.get_ident()) if stream == _PER_THREAD_STREAM else stream


class Library(Protocol):
    """A library is CuPy or PyTorch, on one device and its current stream.

    All memory comes from the library's pool, which hands a freed block only to later work on the
    same stream. So scratch arrays may be dropped as soon as their kernel is launched.
    """

    address_of: ClassVar[Any]  # From an array to an int, without a frame of Python.
    device: int
    stream: int

    def __init__(self, like: Any) -> None:
        """Keeps no hold on `like`, which lies on the device."""

    @staticmethod
    def stream_on(device: int) -> int:
        """Returns the handle of the current one."""

    @staticmethod
    def form_of(array: Any) -> tuple[Any, ...] | None:
        """Returns a plain array's device, and all else that decides how it is read; or None."""

    def current(self) -> AbstractContextManager[object]:
        """Makes the device the one that the other methods use."""

    def owns(self, array: object) -> bool:
        """Tells whether an object is a device array of this library."""

    def borrow(self, array: Any) -> Any:
        """Makes another library's array safe to read on the stream, as DLPack prescribes."""

    def describe(self, array: Any, argument: str) -> DeviceArray: ...

    def maker(self, shape: tuple[int, ...], dtype: str) -> Callable[[], Any]:
        """Returns what allocates such an array, and leaves its memory as it finds it."""

    def upload(self, array: Array) -> Any:
        """Copies a contiguous array in native byte order, without waiting for the stream."""

    def download(self, array: Any) -> Array:
        """Waits for the stream."""

    def keep(self, arrays: Sequence[Any]) -> None:
        """Keeps these from being reused, by any stream, until the work so far is done."""
