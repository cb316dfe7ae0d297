"""Loads and launches kernels. Every call of the CUDA driver is in this file."""

from __future__ import annotations

import operator
import struct
import threading
from array import array
from collections.abc import Callable, Mapping, MutableSequence, Sequence
from functools import cache
from itertools import starmap
from typing import Any, NamedTuple, TypeAlias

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
    """Returns the value in a driver call's (status, value), or raises for a failed status."""
    if answer[0]:
        raise RuntimeError(f"the CUDA driver reports {answer[0].name}")
    return answer[-1]


class Gpu:
    """One GPU, whose primary context is current inside a `with` block.

    The driver never makes a context current by itself, and the array libraries do so only lazily.
    """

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
        if (answer := driver.cuCtxPushCurrent(self._context))[0]:
            _checked(answer)

    def __exit__(self, *_: object) -> None:
        driver.cuCtxPopCurrent()

    def wait(self) -> None:
        """Waits for all streams of the GPU, including the default streams of other threads."""
        _checked(driver.cuCtxSynchronize())


class Stream:
    """A CUDA stream, which may be used only while its GPU is current."""

    def __init__(self, handle: int) -> None:
        # To the array libraries, 0 is the legacy default stream. In the bindings a setting can
        # change the meaning of 0, so that stream is named explicitly.
        self.handle = driver.CUstream(handle or int(driver.CU_STREAM_LEGACY))

    def refuse_capture(self) -> None:
        if any(answer := driver.cuStreamIsCapturing(self.handle)) and _checked(answer):
            raise RuntimeError(
                "truebin cannot be captured in a CUDA graph, which would outlive the tables that "
                "its kernels read"
            )

    def wait(self) -> None:
        _checked(driver.cuStreamSynchronize(self.handle))


class Kernel:
    """A compiled kernel, which is loaded and launched only while its GPU is current."""

    def __init__(self, gpu: Gpu, variant: Variant) -> None:
        self._gpu = gpu
        self._loaded = compiler.compiled(variant.source(), gpu.architecture).get_kernel(ENTRY_POINT)
        handle = int(self._loaded.handle)
        # Early drivers for CUDA 12 tell the occupancy only of a function, and not of a kernel.
        self.function = _checked(driver.cuKernelGetFunction(handle))
        self._blocks_at_once: dict[int, int] = {}
        # A kernel must opt in to more than 48 KiB of shared memory. Asking for the maximum here,
        # once, cannot race with a launch in another thread.
        limit = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        _checked(driver.cuKernelSetAttribute(limit, gpu.shared_bytes, handle, gpu.handle))

    def blocks_at_once(self, shared_bytes: int) -> int:
        """Returns how many blocks the GPU runs at a time, if each has this much shared memory."""
        if shared_bytes not in self._blocks_at_once:
            occupancy = driver.cuOccupancyMaxActiveBlocksPerMultiprocessor
            per_multiprocessor = _checked(occupancy(self.function, BLOCK_THREADS, shared_bytes))
            self._blocks_at_once[shared_bytes] = (
                max(per_multiprocessor, 1) * self._gpu.multiprocessors
            )
        return self._blocks_at_once[shared_bytes]


class Launch(NamedTuple):
    """A step that launches a kernel."""

    kernel: Kernel
    blocks: int
    shared_bytes: int
    words: Sequence[Word]  # The members of the kernel's one argument.


class Write(NamedTuple):
    """A step that copies a contiguous `source` to `target`, or else zeroes `target`."""

    target: DeviceArray
    source: DeviceArray | None = None


Step: TypeAlias = Launch | Write


class Batch:
    """A sequence of steps, prepared as calls of the driver that can be made repeatedly.

    `variables` lists the arrays that differ from one run to the next. It maps the `id` of each
    array's owner to the array's index in the argument of `run`, and to its present address.
    """

    def __init__(
        self,
        stream: Stream,
        steps: Sequence[Step],
        variables: Mapping[int, tuple[int, int]],
    ) -> None:
        self._variables = variables
        self._lock = threading.Lock()
        self._calls: list[list[Any]] = []  # Each is a function followed by its arguments.
        # Where `run` must write an address: a sequence, an index in it, a variable, and an offset.
        self._patches: list[tuple[MutableSequence[Any], int, int, int]] = []
        self._arguments: list[array[int]] = []  # The calls hold only their addresses.
        for step in steps:
            if isinstance(step, Launch):
                self._add_launch(step, stream.handle)
            elif size := step.target.size * step.target.itemsize:
                call = [driver.cuMemcpyDtoDAsync if step.source else driver.cuMemsetD8Async]
                self._extend(call, [step.target, step.source or 0, size, stream.handle])
                self._calls.append(call)
        self._successes = [(driver.CUresult.CUDA_SUCCESS,)] * len(self._calls)

    def run(self, addresses: Sequence[int] = ()) -> None:
        """Makes the calls, with these addresses for the variables.

        The driver copies the arguments of each call, so the next run may overwrite them.
        """
        with self._lock:
            for words, place, number, offset in self._patches:
                words[place] = addresses[number] + offset
            # All in one call, since Python could raise KeyboardInterrupt between two.
            answers = [*starmap(operator.call, self._calls)]
        if answers != self._successes:
            _checked(max(answers))

    def _add_launch(self, launch: Launch, stream: Any) -> None:
        """Prepares a launch. The argument is a structure, which `cuda.core.launch` cannot pass."""
        # The driver takes an array of pointers to the arguments. Word 0 is that array, and points
        # to the structure in the words after it.
        self._arguments.append(memory := array("q", [0]))
        self._extend(memory, launch.words)
        start = memory.buffer_info()[0]
        memory[0] = start + memory.itemsize
        shape = launch.blocks, 1, 1, BLOCK_THREADS, 1, 1, launch.shared_bytes
        self._calls.append(
            [driver.cuLaunchKernel, launch.kernel.function, *shape, stream, start, 0]
        )

    def _extend(self, packed: MutableSequence[Any], words: Sequence[Word]) -> None:
        """Appends words to `packed`, and notes where the addresses of variables go."""
        for word in words:
            if isinstance(word, DeviceArray):
                if id(word.owner) in self._variables:
                    number, start = self._variables[id(word.owner)]
                    self._patches.append((packed, len(packed), number, word.address - start))
                packed.append(word.address)
            else:
                packed.append(_bits_of(word) if isinstance(word, float) else word)


def _bits_of(number: float) -> int:
    return int.from_bytes(struct.pack("<d", number), "little", signed=True)


gpu_of = cache(Gpu)
kernel_of = cache(Kernel)


def sparing_captures(work: Callable[[], None]) -> None:
    """Runs `work` in the relaxed mode of stream capture, so that it may query events.

    In the default mode, such a query would invalidate a CUDA graph that any thread is capturing.
    """
    before = _checked(driver.cuThreadExchangeStreamCaptureMode(_RELAXED))
    try:
        work()
    finally:
        driver.cuThreadExchangeStreamCaptureMode(before)
