"""Those who count float32 values on the default stream, and a kernel that only reads them."""

from __future__ import annotations

import ctypes
import functools
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
import torch
from torch.utils.dlpack import from_dlpack

import truebin
from benchmarks.row import Call

LO, HI = -4.0, 4.0

READING = """
extern "C" __global__ void read_all(const float4* __restrict__ values, int size, float* sink) {
  float sum = 0;
#pragma unroll 4
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x) {
    const float4 four = values[i];
    sum += four.x + four.y + four.z + four.w;
  }
  if (sum == 0.123f) *sink = sum;
}
"""


def readers(values: Any) -> list[Call]:
    """The fastest of these sets the read limit."""
    kernel, sink = cupy.RawKernel(READING, "read_all"), cupy.zeros(1, cupy.float32)
    multiprocessors = values.device.attributes["MultiProcessorCount"]
    arguments = (values, cupy.int32(values.size // 4), sink)
    grids = [(each * multiprocessors,) for each in (4, 32)]
    own: list[Call] = [functools.partial(kernel, grid, (512,), arguments) for grid in grids]
    return [*own, from_dlpack(values).sum]


def _truebin(values: Any, bins: int) -> Call:
    return lambda: truebin.histogram(values, bins, (LO, HI)).counts


def _cupy(values: Any, bins: int) -> Call:
    return lambda: cupy.histogram(values, bins, (LO, HI))[0]


def _histc(values: Any, bins: int) -> Call:
    tensor = from_dlpack(values)
    return lambda: torch.histc(tensor, bins, LO, HI)


@functools.cache
def _cub_function() -> Any:
    nvcc = shutil.which("nvcc")
    if nvcc is None:
        raise RuntimeError("needs nvcc")
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("cub_even.cu"), Path(folder, "cub_even.so")
        target = f"-arch=sm_{cupy.cuda.Device().compute_capability}"
        command = [nvcc, "-O3", target, "-shared", "-Xcompiler=-fPIC", source, "-o", library]
        if subprocess.run(list(map(str, command)), check=False).returncode:
            raise RuntimeError("does not compile")
        function = ctypes.CDLL(str(library)).histogram_even
    pointer, whole, real = ctypes.c_void_p, ctypes.c_int, ctypes.c_float
    function.argtypes = [pointer, pointer, pointer, whole, pointer, whole, real, real]
    return function


def _cub(values: Any, bins: int) -> Call:
    counts, scratch_bytes = cupy.empty(bins, cupy.uint32), ctypes.c_size_t()
    work = (
        ctypes.byref(scratch_bytes),
        values.data.ptr,
        values.size,
        counts.data.ptr,
        bins,
        LO,
        HI,
    )

    def count(scratch: Any) -> Any:
        if status := _cub_function()(None if scratch is None else scratch.data.ptr, *work):
            raise RuntimeError(f"fails with CUDA error {status}")
        return counts

    count(None)
    if scratch_bytes.value >= 2**31:  # CuPy avoids such calls too: they can fault.
        raise RuntimeError("needs too much scratch memory")
    return functools.partial(count, cupy.empty(scratch_bytes.value, cupy.uint8))


OURS = "truebin"
ALL: dict[str, Callable[[Any, int], Call]] = {
    OURS: _truebin,
    "cupy.histogram": _cupy,
    "torch.histc": _histc,
    "CUB HistogramEven": _cub,
}
