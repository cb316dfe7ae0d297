"""Those who count a CUDA tensor on the default stream, and a kernel that only reads it."""

from __future__ import annotations

import ctypes
import functools
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cupy
import torch
from torch import Tensor

import truebin
from benchmarks.row import Call

_READING = """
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


class Work(NamedTuple):
    values: Tensor
    bins: int
    range: tuple[float, float] = (-4, 4)

    @property
    def type_name(self) -> str:
        return str(self.values.dtype).removeprefix("torch.")


def readers(values: Tensor) -> list[Call]:
    """Returns calls of which the fastest sets the read limit."""
    as_floats = values.view(-1).view(torch.float32)
    array = cupy.from_dlpack(as_floats)
    kernel, sink = cupy.RawKernel(_READING, "read_all"), cupy.zeros(1, cupy.float32)
    multiprocessors = array.device.attributes["MultiProcessorCount"]
    arguments = (array, cupy.int32(array.size // 4), sink)
    grids = [(each * multiprocessors,) for each in (4, 32)]
    own: list[Call] = [functools.partial(kernel, grid, (512,), arguments) for grid in grids]
    return [*own, as_floats.sum]


def _truebin(work: Work) -> Call:
    return lambda: truebin.histogram(*work).counts


def _cupy(work: Work) -> Call:
    """Times the conversion of bfloat16 too, which CuPy's histogram does not take."""
    values, bins, bounds = work
    if work.type_name == "bfloat16":
        return lambda: cupy.histogram(cupy.from_dlpack(values.float()), bins, bounds)[0]
    array = cupy.from_dlpack(values)
    return lambda: cupy.histogram(array, bins, bounds)[0]


def _torch(work: Work) -> Call:
    """Does the same for `histc`, whose counts have the type of the values."""
    values, bins, bounds = work
    if work.type_name == "uint8":
        return lambda: torch.bincount(values, minlength=bins)
    return lambda: torch.histc(values.float(), bins, *bounds)


@functools.cache
def _cub_library() -> ctypes.CDLL:
    nvcc = shutil.which("nvcc")
    if nvcc is None:
        raise RuntimeError("needs nvcc")
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("cub_even.cu"), Path(folder, "cub_even.so")
        target = f"-arch=sm_{cupy.cuda.Device().compute_capability}"
        command = [nvcc, "-O3", target, "-shared", "-Xcompiler=-fPIC", source, "-o", library]
        if subprocess.run(list(map(str, command)), check=False).returncode:
            raise RuntimeError("does not compile")
        return ctypes.CDLL(str(library))


def _cub(work: Work) -> Call:
    function = _cub_library()[f"histogram_{work.type_name}"]
    pointer, whole, real = ctypes.c_void_p, ctypes.c_int, ctypes.c_float
    function.argtypes = [pointer, pointer, pointer, whole, pointer, whole, real, real]
    values, bins, bounds = work
    counts, scratch_bytes = values.new_empty(bins, dtype=torch.int32), ctypes.c_size_t()
    arguments = values.data_ptr(), values.numel(), counts.data_ptr(), bins, *bounds

    def count(scratch: Tensor | None) -> Tensor:
        address = None if scratch is None else scratch.data_ptr()
        if status := function(address, ctypes.byref(scratch_bytes), *arguments):
            raise RuntimeError(f"fails with CUDA error {status}")
        return counts

    count(None)
    if scratch_bytes.value >= 2**31:  # CuPy avoids such calls too: they can fault.
        raise RuntimeError("needs too much scratch memory")
    return functools.partial(count, values.new_empty(scratch_bytes.value, dtype=torch.uint8))


OURS = "truebin"
ALL: dict[str, Callable[[Work], Call]] = {
    OURS: _truebin,
    "cupy.histogram": _cupy,
    "PyTorch": _torch,
    "CUB HistogramEven": _cub,
}
