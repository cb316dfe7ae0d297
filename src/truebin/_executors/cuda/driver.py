"""Loads and launches kernels. Every call of the CUDA driver is in this file."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from cuda.bindings import driver
from cuda.core import Device

from truebin._executors.cuda import compiler
from truebin._executors.cuda.memory import DeviceArray, Word
from truebin._executors.cuda.requirements import DRIVER
from truebin._executors.cuda.schedule import BLOCK_THREADS
from truebin._executors.cuda.variants import ENTRY_POINT, Variant


def _checked(status: Any, *results: Any) -> Any:
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"the CUDA driver reports {status.name}")
    return results[0] if results else None


def _named(stream: int) -> int:
    """By 0 the libraries mean the legacy stream; in the bindings a setting can change that."""
    return stream or int(driver.CU_STREAM_LEGACY)


class Gpu:
    def __init__(self, ordinal: int) -> None:
        try:
            _checked(*driver.cuInit(0))
        except RuntimeError as error:
            raise RuntimeError(f"CUDA does not start ({error}): {DRIVER}") from error
        device = Device(ordinal)
        self.architecture = int(device.arch)
        self.multiprocessors: int = device.properties.multiprocessor_count
        self.shared_bytes: int = device.properties.max_shared_memory_per_block_optin
        self.handle = _checked(*driver.cuDeviceGet(ordinal))
        self._context = _checked(*driver.cuDevicePrimaryCtxRetain(self.handle))

    @contextmanager
    def current(self) -> Iterator[None]:
        """The libraries bind a context to a thread lazily, and the driver does not do so at all."""
        _checked(*driver.cuCtxPushCurrent(self._context))
        try:
            yield
        finally:
            driver.cuCtxPopCurrent()


class Kernel:
    """Made and used while its GPU is current."""

    def __init__(self, gpu: Gpu, variant: Variant) -> None:
        self._gpu = gpu
        self._loaded = compiler.compiled(variant.source(), gpu.architecture).get_kernel(ENTRY_POINT)
        self._handle = int(self._loaded.handle)
        self._blocks_at_once: dict[int, int] = {}
        # Beyond 48 KiB a kernel must ask. Asking once for all of it cannot race with a launch.
        limit = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        _checked(*driver.cuKernelSetAttribute(limit, gpu.shared_bytes, self._handle, gpu.handle))

    def blocks_at_once(self, shared_bytes: int) -> int:
        if shared_bytes not in self._blocks_at_once:
            occupancy = self._loaded.occupancy
            each = occupancy.max_active_blocks_per_multiprocessor(BLOCK_THREADS, shared_bytes)
            self._blocks_at_once[shared_bytes] = max(each, 1) * self._gpu.multiprocessors
        return self._blocks_at_once[shared_bytes]

    def launch(self, stream: int, blocks: int, shared_bytes: int, words: Sequence[Word]) -> None:
        """`words` are the members of the kernel's one argument, which the driver copies at once.

        That is a structure, which `cuda.core.launch` cannot pass.
        """
        layout = "".join("d" if isinstance(word, float) else "q" for word in words)
        words = [word.address if isinstance(word, DeviceArray) else word for word in words]
        argument = np.frombuffer(struct.pack(layout, *words), np.uint64)
        addresses = np.array([argument.ctypes.data], np.uintp)
        shape = (blocks, 1, 1, BLOCK_THREADS, 1, 1, shared_bytes)
        _checked(
            *driver.cuLaunchKernel(self._handle, *shape, _named(stream), addresses.ctypes.data, 0)
        )


gpu_of = cache(Gpu)
kernel_of = cache(Kernel)


def is_capturing(stream: int) -> bool:
    status = _checked(*driver.cuStreamIsCapturing(_named(stream)))
    return bool(status != driver.CUstreamCaptureStatus.CU_STREAM_CAPTURE_STATUS_NONE)


def wait_for(stream: int) -> None:
    _checked(*driver.cuStreamSynchronize(_named(stream)))
