"""Arrays in host memory that say they are on a GPU, for a driver whose launches do nothing.

Unlike those of the tests they check nothing, and so cost about what the libraries' own calls do.
"""

from __future__ import annotations

import sys
from contextlib import nullcontext
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch

from benchmarks.row import Array

_DLPACK_CUDA = 2, 0
_STREAM = SimpleNamespace(ptr=0, cuda_stream=0, record=lambda event: event)


class CudaTensor(torch.Tensor):
    """Leaves its attributes, and the allocation of results, to PyTorch's own code for the CPU."""

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]
    is_cuda, is_cpu = True, False

    def __dlpack_device__(self) -> Any:
        return _DLPACK_CUDA

    def get_device(self) -> int:
        return 0

    def record_stream(self, stream: Any) -> None:
        pass


class CuPyArray:
    device = SimpleNamespace(id=0)

    def __init__(self, memory: Array) -> None:
        self._memory, self.ptr = memory, 256  # No kernel follows it.
        self.shape, self.strides, self.dtype = memory.shape, memory.strides, memory.dtype

    @property
    def data(self) -> CuPyArray:
        return self

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA

    def get(self) -> Array:
        return self._memory.copy()


def install() -> None:
    """Changes PyTorch, and takes CuPy's name, for the rest of the process."""
    vars(torch._C).update(_cuda_getCurrentRawStream=lambda device: 0)
    vars(torch.cuda).update(
        current_stream=lambda device: _STREAM,
        _exchange_device=lambda device: 0,
        _maybe_exchange_device=lambda device: 0,
    )
    torch.Tensor.pin_memory = torch.Tensor.clone  # type: ignore[method-assign, assignment]
    cupy = sys.modules["cupy"] = ModuleType("cupy")
    vars(cupy).update(
        ndarray=CuPyArray,
        empty=lambda shape, dtype: CuPyArray(np.empty(shape, dtype)),
        zeros=lambda shape, dtype: CuPyArray(np.zeros(shape, dtype)),
        array=lambda values: CuPyArray(values.copy()),
        cuda=SimpleNamespace(
            Device=nullcontext,
            Event=lambda disable_timing: SimpleNamespace(done=True),
            get_current_stream=lambda device: _STREAM,
            runtime=SimpleNamespace(is_hip=False),
        ),
    )
