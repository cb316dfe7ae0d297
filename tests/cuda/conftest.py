"""The tests of this folder run on the machine's GPU, and without one on an emulated GPU."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec

import pytest
import torch
from emulated_gpu import Emulator, libraries
from gpu_arrays import HAS_GPU, CuPyArrays, TorchArrays


def lacks(what):
    """Skips, except in CI, where only absent hardware is a reason to."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


class CudaModule(pytest.Module):
    """A file of tests, which cannot even be imported without cuda-core."""

    def collect(self):
        if sys.platform != "linux":
            pytest.skip("the tests of the GPU path run only on Linux")
        if not (find_spec("cuda") and find_spec("cuda.core")):
            lacks("cuda-core: pip install '.[test]'")
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return CudaModule.from_parent(parent, path=module_path)


def require_torch_for_the_gpu():
    if not torch.cuda.is_available():
        lacks("a PyTorch that is built for this machine's CUDA driver")


@pytest.fixture(scope="session")
def _emulator(tmp_path_factory):
    return Emulator(tmp_path_factory.mktemp("emulated_gpu"))


@pytest.fixture
def runtime(request, monkeypatch):
    """Puts the emulated GPU in place, and gives what its libraries know."""
    from truebin._executors.cuda import compiler, driver, executor

    if HAS_GPU:
        pytest.skip("needs the emulated driver, which cannot be loaded beside a real one")
    emulator = request.getfixturevalue("_emulator")
    monkeypatch.setattr(compiler, "compiled", emulator.compiled)
    before = bytes(emulator.state)
    yield libraries.Runtime(emulator)
    memoryview(emulator.state).cast("B")[:] = before
    executor.replays.clear()
    driver.gpu_of.cache_clear()
    driver.kernel_of.cache_clear()


@pytest.fixture
def on_cupy(request, monkeypatch):
    if HAS_GPU:
        if not find_spec("cupy"):
            lacks("CuPy, since this machine has a GPU: pip install '.[test-gpu]'")
        require_torch_for_the_gpu()  # It also holds up CuPy's streams.
        return CuPyArrays(import_module("cupy"))
    cupy = libraries.cupy_module(request.getfixturevalue("runtime"))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr("truebin._executors.cuda.cupy_library.cupy", cupy)
    return CuPyArrays(cupy)


@pytest.fixture
def on_torch(request, monkeypatch):
    if HAS_GPU:
        require_torch_for_the_gpu()
        return TorchArrays(lambda shape, dtype: torch.empty(shape, dtype=dtype, device="cuda"))
    return TorchArrays(
        libraries.cuda_tensor_type(request.getfixturevalue("runtime"), monkeypatch).allocate
    )


@pytest.fixture(params=["on_cupy", "on_torch"])
def gpu(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def gpu_for(request):
    """One library that has the type. Only the emulated CuPy has them all."""

    def library(dtype):
        for one in map(request.getfixturevalue, ["on_torch", "on_cupy"]):
            if one.holds(dtype):
                return one
        return pytest.skip(f"neither CuPy nor PyTorch has {dtype}")

    return library
