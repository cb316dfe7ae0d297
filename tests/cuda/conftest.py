"""The tests of this folder run on the machine's GPU, and without one on an emulated GPU."""

import importlib
import sys

import pytest
import torch
from emulated_gpu import Emulator, libraries
from gpu_arrays import HAS_GPU, CuPyArrays, TorchArrays

from truebin._executors.cuda import compiler, driver


@pytest.fixture(scope="session")
def _emulator(tmp_path_factory):
    return Emulator(tmp_path_factory.mktemp("emulated_gpu"))


@pytest.fixture
def runtime(request, monkeypatch):
    """Puts the emulated GPU in place, and gives what its libraries know."""
    if HAS_GPU:
        pytest.skip("needs the emulated driver, which cannot be loaded beside a real one")
    emulator = request.getfixturevalue("_emulator")
    monkeypatch.setattr(compiler, "compiled", emulator.compiled)
    before = bytes(emulator.state)
    yield libraries.Runtime(emulator)
    memoryview(emulator.state).cast("B")[:] = before
    driver.gpu_of.cache_clear()
    driver.kernel_of.cache_clear()


@pytest.fixture
def on_cupy(request, monkeypatch):
    if HAS_GPU:
        return CuPyArrays(importlib.import_module("cupy"))
    cupy = libraries.cupy_module(request.getfixturevalue("runtime"))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr("truebin._executors.cuda.cupy_library.cupy", cupy)
    return CuPyArrays(cupy)


@pytest.fixture
def on_torch(request, monkeypatch):
    if HAS_GPU:
        return TorchArrays(lambda shape, dtype: torch.empty(shape, dtype=dtype, device="cuda"))
    return TorchArrays(
        libraries.cuda_tensor_type(request.getfixturevalue("runtime"), monkeypatch).allocate
    )


@pytest.fixture(params=["on_cupy", "on_torch"])
def gpu(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def gpu_for(on_cupy, on_torch):
    """One library that has the type. Only the emulated CuPy has them all."""

    def library(dtype):
        for one in (on_torch, on_cupy):
            if one.holds(dtype):
                return one
        return pytest.skip(f"neither CuPy nor PyTorch has {dtype}")

    return library
