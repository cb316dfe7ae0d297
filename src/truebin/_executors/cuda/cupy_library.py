"""Allocates, copies and describes device arrays through CuPy."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from operator import attrgetter
from typing import Any, ClassVar

import cupy
import numpy as np

from truebin._arrays.number_type import Array, number_type_of
from truebin._executors.cuda.driver import sparing_captures
from truebin._executors.cuda.memory import DeviceArray


class CuPyLibrary:
    """The `Library` of memory.py for CuPy arrays."""

    def __init__(self, like: Any) -> None:
        if cupy.cuda.runtime.is_hip:
            raise TypeError("CuPy arrays on an AMD GPU cannot be binned: the kernels need CUDA")
        self.device: int = like.device.id
        self._stream = cupy.cuda.get_current_stream(self.device)
        self.stream: int = self._stream.ptr

    @staticmethod
    def stream_on(device: int) -> int:
        return cupy.cuda.get_current_stream(device).ptr  # type: ignore[no-any-return]

    @staticmethod
    def form_of(array: Any) -> tuple[Any, ...] | None:
        if type(array) is not cupy.ndarray:
            return None
        return array.device.id, array.dtype, array.shape, array.strides, array.data.ptr % 8

    address_of: ClassVar[Any] = staticmethod(attrgetter("data.ptr"))

    def current(self) -> AbstractContextManager[object]:
        return cupy.cuda.Device(self.device)  # type: ignore[no-any-return]

    def owns(self, array: object) -> bool:
        return isinstance(array, cupy.ndarray)

    def borrow(self, array: Any) -> Any:
        return cupy.from_dlpack(array.detach() if hasattr(array, "requires_grad") else array)

    def describe(self, array: Any, argument: str) -> DeviceArray:
        dtype = array.dtype
        number_type = number_type_of(dtype, argument)
        if number_type.time is not None or not dtype.isnative:
            raise TypeError(f"{argument} holds {dtype} data, which cannot be binned on a GPU")
        return DeviceArray(
            array.data.ptr, array.shape, array.strides, dtype.itemsize, number_type, array
        )

    def maker(self, shape: tuple[int, ...], dtype: str) -> Callable[[], Any]:
        return partial(cupy.empty, shape, np.dtype(dtype))

    def upload(self, array: Array) -> Any:
        return cupy.array(array)  # By way of pinned memory, which CuPy keeps until it is read.

    def download(self, array: Any) -> Array:
        return array.get()  # type: ignore[no-any-return]

    def keep(self, arrays: Sequence[Any]) -> None:
        _in_flight.add(self._stream.record(cupy.cuda.Event(disable_timing=True)), arrays)


class _InFlight:
    """A list that keeps the memory of input arrays until their kernels have finished.

    CuPy gives a dropped array back to the stream that allocated it, which need not be the one that
    still reads it. Finished entries are removed at the next call, or when one of the listed arrays
    is dropped.
    """

    def __init__(self) -> None:
        self._entries: list[tuple[Any, list[Any]]] = []
        self._lock = threading.RLock()  # The garbage collector may call `_release` at any time.

    def add(self, event: Any, arrays: Sequence[Any]) -> None:
        held = [(array.data, weakref.ref(array, self._release)) for array in arrays]
        with self._lock:
            self._release()
            self._entries.append((event, held))

    def _release(self, _dropped: object = None) -> None:
        with self._lock:
            if self._entries:
                sparing_captures(self._drop_finished)

    def _drop_finished(self) -> None:
        # Work mostly ends in the order of its launch, so only the oldest entry is queried.
        while self._entries and self._entries[0][0].done:
            del self._entries[:1]


_in_flight = _InFlight()
