"""Stand-ins for CuPy and for PyTorch's CUDA side, with just what truebin uses of them."""

import contextlib
import threading
from types import ModuleType, SimpleNamespace

import numpy as np
import torch

DLPACK_CUDA = 2


class Runtime(threading.local):
    """A library's current device and streams. Stream number `n` has the handle `n`."""

    def __init__(self, emulator):
        self.emulator = emulator
        self.device = 0
        self.earlier_devices = []
        self.streams = [0] * 4
        self.downloads = []  # The size of each.
        self.is_finished = True  # What events say of the work before them.

    @contextlib.contextmanager
    def on_device(self, device):
        before, self.device = self.device, device
        try:
            yield
        finally:
            self.device = before

    def copy_of(self, values):
        copy = self.emulator.empty(values.shape, values.dtype)
        copy[...] = values
        return copy

    def note_download(self, size):
        self.emulator.state.waits += 1
        self.downloads.append(size)


class _Pointer:
    def __init__(self, memory):
        self.ptr = memory.ctypes.data
        self.memory = memory


def cupy_module(runtime):
    class Array:
        def __init__(self, memory, device=None):
            self.data = _Pointer(memory)
            self.shape, self.strides, self.dtype = memory.shape, memory.strides, memory.dtype
            self.ndim = memory.ndim
            self.device = SimpleNamespace(id=runtime.device if device is None else device)

        def __array__(self, *_, **__):
            raise TypeError("CuPy allows no implicit conversion to a NumPy array")

        def __dlpack_device__(self):
            return DLPACK_CUDA, self.device.id

        def __getitem__(self, index):
            index = (index, ...) if isinstance(index, int) else index  # CuPy has no scalars.
            return Array(self.data.memory[index], self.device.id)

        def __setitem__(self, index, other):
            self.data.memory[index] = other.data.memory

        def swapaxes(self, first, second):
            return Array(self.data.memory.swapaxes(first, second), self.device.id)

        def copy(self):
            return Array(runtime.copy_of(self.data.memory), self.device.id)

        def get(self):
            runtime.note_download(self.data.memory.size)
            return self.data.memory.copy()

    class Event:
        def __init__(self, disable_timing):
            pass

        @property
        def done(self):
            assert not runtime.emulator.query_event(), "the capture of a graph is now invalid"
            return runtime.is_finished

    class Device:
        def __init__(self, ordinal):
            self.id = ordinal

        def __enter__(self):
            runtime.earlier_devices.append(runtime.device)
            runtime.device = self.id

        def __exit__(self, *_):
            runtime.device = runtime.earlier_devices.pop()

    def get_current_stream(device):
        return SimpleNamespace(ptr=runtime.streams[device], record=lambda event: event)

    def from_dlpack(tensor):
        return Array(np.from_dlpack(tensor.as_subclass(torch.Tensor)), tensor.ordinal)

    cupy = ModuleType("cupy")
    cupy.ndarray = Array
    cupy.empty = lambda shape, dtype: Array(runtime.emulator.empty(shape, dtype))
    cupy.array = lambda values: Array(runtime.copy_of(values))
    cupy.broadcast_to = lambda array, shape: Array(np.broadcast_to(array.data.memory, shape))
    cupy.from_dlpack = from_dlpack
    cupy.cuda = SimpleNamespace(
        Device=Device,
        Event=Event,
        get_current_stream=get_current_stream,
        runtime=SimpleNamespace(is_hip=False),
    )
    return cupy


def cuda_tensor_type(runtime, monkeypatch):
    """Real tensors in emulated memory, which say that they are on a GPU."""

    class CudaTensor(torch.Tensor):
        is_cuda, is_cpu, ordinal = True, False, 0
        recorded_streams = ()

        def __dlpack_device__(self):
            return DLPACK_CUDA, self.ordinal

        def get_device(self):
            return self.ordinal

        @classmethod
        def allocate(cls, shape, dtype):
            memory = runtime.emulator.empty(shape, f"i{dtype.itemsize}")
            tensor = torch.from_numpy(memory).view(dtype).as_subclass(cls)
            tensor.ordinal = runtime.device
            return tensor

        def new_empty(self, *sizes, dtype=None):
            shape = sizes[0] if isinstance(sizes[0], tuple) else sizes
            with runtime.on_device(self.ordinal):
                return self.allocate(shape, dtype or self.dtype)

        def copy_(self, source, non_blocking=False):
            if source.is_cpu and not (non_blocking and hasattr(source, "pinned")):
                runtime.emulator.state.waits += 1
            return super().copy_(source)

        def numpy(self, *, force=False):
            if not force:
                raise TypeError("PyTorch does not convert a CUDA tensor to NumPy unasked")
            runtime.note_download(self.numel())
            return self.as_subclass(torch.Tensor).numpy(force=True).copy()

        def record_stream(self, stream):
            self.recorded_streams += (stream.cuda_stream,)

    def pin_memory(tensor):
        copy = tensor.clone()
        copy.pinned = True
        return copy

    def current_stream(device):
        return SimpleNamespace(cuda_stream=runtime.streams[device])

    def from_dlpack(array):
        assert min(array.strides, default=0) >= 0, "PyTorch would abort the process"
        return torch.from_numpy(array.data.memory).as_subclass(CudaTensor)

    def raw_stream(device):
        return runtime.streams[device]

    monkeypatch.setattr("truebin._executors.cuda.torch_library.from_dlpack", from_dlpack)
    monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", raw_stream, raising=False)
    monkeypatch.setattr(torch.Tensor, "pin_memory", pin_memory)
    monkeypatch.setattr(torch.cuda, "current_stream", current_stream)
    monkeypatch.setattr(torch.cuda, "device", runtime.on_device)
    return CudaTensor
