"""Moves test data to and from a GPU, real or emulated, in CuPy or in PyTorch."""

from pathlib import Path

import numpy as np
import torch

# Loading the driver to ask it would keep the emulated one out.
HAS_GPU = any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/dxg"))


class CuPyArrays:
    def __init__(self, cupy):
        self.module = cupy

    def holds(self, dtype):
        return not HAS_GPU or dtype.isbuiltin == 1

    def put(self, values):
        return self.module.array(np.asarray(values, order="C"))

    def get(self, array):
        assert isinstance(array, self.module.ndarray)
        return array.get()


class TorchArrays:
    module = torch

    def __init__(self, allocate):
        self._allocate = allocate

    def holds(self, dtype):
        return hasattr(torch, dtype.name)

    def put(self, values):
        values = np.array(values, order="C")
        bits = torch.from_numpy(values.view(f"i{values.itemsize}"))
        tensor = self._allocate(values.shape, getattr(torch, values.dtype.name))
        tensor.view(bits.dtype).copy_(bits)
        return tensor

    def get(self, array):
        assert isinstance(array, torch.Tensor)
        assert array.is_cuda
        return array.numpy(force=True)
