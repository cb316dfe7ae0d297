"""Describes device memory as the kernels see it, and the array library that owns it."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

from truebin._arrays.number_type import Array, NumberType


class DeviceArray(NamedTuple):
    """A strided array in device memory."""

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
        """Returns a view with this shape. The caller has checked that the array broadcasts."""
        pairs = zip(self.shape, self.strides, strict=True)
        strides = [0 if size == 1 else stride for size, stride in pairs]
        new_axes = len(shape) - len(self.shape)
        return self._replace(shape=shape, strides=(*[0] * new_axes, *strides))

    def column(self, index: int) -> DeviceArray:
        """Returns `self[..., index]`."""
        address = self.address + index * self.strides[-1]
        return self._replace(address=address, shape=self.shape[:-1], strides=self.strides[:-1])


# A member of a kernel's argument, of 64 bits: an int, a double, or the address of an array.
Word: TypeAlias = float | DeviceArray


_PER_THREAD_STREAM = 2  # The handle by which each thread names its own default stream.


def identity_of(stream: int) -> Hashable:
    """Returns a key that tells a stream from all other streams of its device."""
    return (stream, threading.get_ident()) if stream == _PER_THREAD_STREAM else stream


class Library(Protocol):
    """The interface to CuPy or PyTorch, on one device and its current stream.

    All memory comes from the library's pool, which hands a freed block only to later work on the
    same stream. So scratch arrays may be dropped as soon as their kernel is launched.
    """

    address_of: ClassVar[Any]  # Returns an array's address. It is native code, for speed.
    device: int
    stream: int

    def __init__(self, like: Any) -> None:
        """Takes the device of the array `like`, and keeps no reference to that array."""

    @staticmethod
    def stream_on(device: int) -> int:
        """Returns the handle of the current stream on a device."""

    @staticmethod
    def form_of(array: Any) -> tuple[Any, ...] | None:
        """Returns an array's device, followed by all else that decides how kernels read it.

        Arrays of one form can share a replay. The result is None for anything but a plain device
        array of this library.
        """

    def current(self) -> AbstractContextManager[object]:
        """Makes the device the one that the other methods use."""

    def owns(self, array: object) -> bool:
        """Tells whether an object is a device array of this library."""

    def borrow(self, array: Any) -> Any:
        """Makes another library's array safe to read on the stream, as DLPack prescribes."""

    def describe(self, array: Any, argument: str) -> DeviceArray: ...

    def maker(self, shape: tuple[int, ...], dtype: str) -> Callable[[], Any]:
        """Returns a function that allocates such an array, without initialising its memory."""

    def upload(self, array: Array) -> Any:
        """Copies a contiguous array in native byte order, without waiting for the stream."""

    def download(self, array: Any) -> Array:
        """Waits for the stream, and copies an array to the host."""

    def keep(self, arrays: Sequence[Any]) -> None:
        """Keeps the arrays' memory from any reuse until the work queued so far is done."""
