"""A GPU made of the CPU, in place of NVIDIA's driver and of the compiler's last step.

truebin's launch code, cuda-core and cuda-bindings run unchanged above it. The kernels' own source
is built by the host's C++ compiler. It shows wrong arithmetic, indexing, alignment and barriers.
It cannot show speed, races between barriers, or anything about the real driver.
"""

import ctypes
import hashlib
import os
import subprocess
import weakref
from pathlib import Path

import numpy as np

_HERE = Path(__file__).parent
_FLAGS = ["-std=c++17", "-shared", "-fPIC", "-pipe", "-ffp-contract=off", "-fno-strict-aliasing"]
_CALL = """
extern "C" void emulated_truebin(const void* argument) {
  truebin(*static_cast<const Kernel*>(argument));
}
"""


class State(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_int64)
        for name in (
            *("version", "init_status", "capturing_stream", "is_idle", "launches", "waits"),
            *("last_stream", "last_device", "last_shared_bytes"),
        )
    ]


def _build(target, *arguments, source=None):
    command = [os.environ.get("CXX", "c++"), *_FLAGS, *arguments, "-o", target]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


class Emulator:
    """Once made, it is the process's libcuda.so.1 for good.

    By default it is the oldest driver that the installed bindings are for: 12.0 or 13.0.
    """

    def __init__(self, folder):
        from cuda import bindings

        self._folder = folder
        self.path = folder / "libcuda.so.1"
        sources = [_HERE / "driver.cpp", _HERE / "machine.cpp"]
        if not self.path.exists():
            _build(self.path, "-O1", f"-Wl,-soname,{self.path.name}", *sources)
        self._library = ctypes.CDLL(self.path)
        self._library.emulator_allocate.restype = ctypes.c_void_p
        self.state = State.in_dll(self._library, "emulator_state")
        self.state.version = 1000 * int(bindings.__version__.partition(".")[0])
        self.query_event = self._library.emulator_query_event

    def compiled(self, source, architecture):
        """In place of `compiler.compiled`."""
        from cuda.core import ObjectCode

        # The architecture matters only where the source asks whether it is at least 8.0.
        macro = f"-D__CUDA_ARCH__={min(architecture, 80)}0"
        path = self._folder / f"{hashlib.sha256((macro + source).encode()).hexdigest()}.so"
        if not path.exists():
            shim = ["-include", _HERE / "device.hpp", macro, "-nostdlib", "-fno-exceptions"]
            inputs = ["-x", "c++", "-", "-x", "none", self.path]
            _build(path, "-fvisibility-inlines-hidden", *shim, *inputs, source=source + _CALL)
        return ObjectCode.from_cubin(bytes(path) + b"\0")

    def empty(self, shape, dtype):
        """A NumPy array in the only memory that kernels may touch. It holds rubbish."""
        dtype = np.dtype(dtype)
        size = int(np.prod(shape, dtype=np.int64)) * dtype.itemsize
        address = self._library.emulator_allocate(ctypes.c_size_t(size))
        memory = (ctypes.c_char * size).from_address(address)
        weakref.finalize(memory, self._library.emulator_free, ctypes.c_void_p(address))
        return np.ndarray(shape, dtype, memory)
