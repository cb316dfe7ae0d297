"""Loads and launches kernels. Every call of the CUDA driver is in this file."""

from __future__ import annotations

import struct
from array import array
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import starmap
from typing import Any, NamedTuple

from cuda.bindings import driver
from cuda.core import Device

from cuda import bindings
from truebin._executors.cuda import compiler
from truebin._executors.cuda.memory import DeviceArray, Word
from truebin._executors.cuda.requirements import DRIVER, INSTALL
from truebin._executors.cuda.schedule import BLOCK_THREADS
from truebin._executors.cuda.variants import ENTRY_POINT, Variant

_RELAXED = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED


def _checked(answer: tuple[Any, ...]) -> Any:
    if answer[0]:
        raise RuntimeError(f"the CUDA driver reports {answer[0].name}")
    return answer[-1]


class Gpu:
    """Is current inside a `with`. The libraries bind a context lazily, and the driver never."""

    def __init__(self, ordinal: int) -> None:
        try:
            _checked(driver.cuInit(0))
        except RuntimeError as error:
            raise RuntimeError(f"CUDA does not start ({error}): {DRIVER}") from error
        supported = _checked(driver.cuDriverGetVersion()) // 1000
        if supported < (installed := int(bindings.__version__.partition(".")[0])):
            raise RuntimeError(
                f"the driver is for CUDA {supported}, and cannot load what the installed packages "
                f"for CUDA {installed} compile: {INSTALL}"
            )
        device = Device(ordinal)
        self.architecture = int(device.arch)
        self.multiprocessors: int = device.properties.multiprocessor_count
        self.shared_bytes: int = device.properties.max_shared_memory_per_block_optin
        self.handle = _checked(driver.cuDeviceGet(ordinal))
        self._context = _checked(driver.cuDevicePrimaryCtxRetain(self.handle))

    def __enter__(self) -> None:
        _checked(driver.cuCtxPushCurrent(self._context))

    def __exit__(self, *_: object) -> None:
        driver.cuCtxPopCurrent()

    def wait(self) -> None:
        """Waits for all its streams, also those that only another thread can name."""
        _checked(driver.cuCtxSynchronize())


class Stream:
    """Is used while its GPU is current."""

    def __init__(self, handle: int) -> None:
        # By 0 the libraries mean the legacy stream; in the bindings a setting can change that.
        self.handle = driver.CUstream(handle or int(driver.CU_STREAM_LEGACY))

    def refuse_capture(self) -> None:
        if _checked(driver.cuStreamIsCapturing(self.handle)):
            raise RuntimeError(
                "truebin cannot be captured in a CUDA graph, which would outlive the tables that "
                "its kernels read"
            )

    def wait(self) -> None:
        _checked(driver.cuStreamSynchronize(self.handle))


class Kernel:
    """Is made and used while its GPU is current."""

    def __init__(self, gpu: Gpu, variant: Variant) -> None:
        self._gpu = gpu
        self._loaded = compiler.compiled(variant.source(), gpu.architecture).get_kernel(ENTRY_POINT)
        # Early drivers for CUDA 12 tell the occupancy only of a function, and not of a kernel.
        self.function = _checked(driver.cuKernelGetFunction(int(self._loaded.handle)))
        self._blocks_at_once: dict[int, int] = {}
        # Beyond 48 KiB a kernel must ask. Asking once for all of it cannot race with a launch.
        limit = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        _checked(driver.cuFuncSetAttribute(self.function, limit, gpu.shared_bytes))

    def blocks_at_once(self, shared_bytes: int) -> int:
        if shared_bytes not in self._blocks_at_once:
            occupancy = driver.cuOccupancyMaxActiveBlocksPerMultiprocessor
            each = _checked(occupancy(self.function, BLOCK_THREADS, shared_bytes))
            self._blocks_at_once[shared_bytes] = max(each, 1) * self._gpu.multiprocessors
        return self._blocks_at_once[shared_bytes]


class Launch(NamedTuple):
    kernel: Kernel
    blocks: int
    shared_bytes: int
    words: Sequence[Word]  # The members of the kernel's one argument.


class Batch:
    """Holds launches as the driver takes them: a structure, which `cuda.core.launch` cannot pass.

    `variables` numbers the arrays that differ from one run to the next, by the `id` of their owner.
    """

    def __init__(
        self,
        stream: Stream,
        launches: Sequence[Launch],
        variables: Mapping[int, tuple[int, int]],  # The number, and the address that it has now.
    ) -> None:
        # A pointer to each argument comes first, and then the arguments.
        self._memory = array("q", [0] * len(launches))
        self._calls: list[tuple[tuple[Any, ...], int]] = []
        self._patches: list[tuple[int, int, int]] = []
        for kernel, blocks, shared_bytes, words in launches:
            head = kernel.function, blocks, 1, 1, BLOCK_THREADS, 1, 1, shared_bytes, stream.handle
            self._calls.append((head, 8 * len(self._memory)))
            for word in words:
                if isinstance(word, float):
                    self._memory.frombytes(struct.pack("d", word))
                elif isinstance(word, DeviceArray):
                    if id(word.owner) in variables:
                        number, start = variables[id(word.owner)]
                        self._patches.append((len(self._memory), number, word.address - start))
                    self._memory.append(word.address)
                else:
                    self._memory.append(word)

    def run(self, addresses: Sequence[int] = ()) -> None:
        """Takes those of the variables. The driver copies the arguments before it returns."""
        memory, calls = self._memory[:], []
        start = memory.buffer_info()[0]
        for place, number, offset in self._patches:
            memory[place] = addresses[number] + offset
        for index, (head, offset) in enumerate(self._calls):
            memory[index] = start + offset
            calls.append((*head, start + 8 * index, 0))
        # All in one call, since Python could raise KeyboardInterrupt between two.
        for answer in [*starmap(driver.cuLaunchKernel, calls)]:
            _checked(answer)


gpu_of = cache(Gpu)
kernel_of = cache(Kernel)


def sparing_captures(work: Callable[[], None]) -> None:
    """Lets `work` ask about events, which otherwise ends any thread's capture of a graph."""
    before = _checked(driver.cuThreadExchangeStreamCaptureMode(_RELAXED))
    try:
        work()
    finally:
        driver.cuThreadExchangeStreamCaptureMode(before)
