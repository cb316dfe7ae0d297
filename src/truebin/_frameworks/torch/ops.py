"""Implements the lowering's `Ops` with PyTorch's operations, and converts results to tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from truebin._arrays import tensors
from truebin._arrays.number_type import Array, Outline
from truebin._executors.lowered.ops import Ops


def has_kernels(values: Tensor) -> bool:
    return values.is_cpu or (values.is_cuda and torch.version.hip is None)


def as_tensor(array: Any) -> Tensor:
    """Wraps an executor's result as a tensor, without a copy."""
    if type(array) is not np.ndarray:
        return array  # type: ignore[no-any-return]
    if array.dtype.isbuiltin == 2:  # A type of ml_dtypes.
        patterns = torch.from_numpy(array.view(f"i{array.itemsize}"))
        return patterns.view(getattr(torch, array.dtype.name))
    return torch.from_numpy(array)


class TorchOps(Ops):
    library = torch

    def __init__(self, device: torch.device) -> None:
        self.device = device

    def available(self, dtype: str) -> str:
        return "float32" if dtype == "float64" and self.device.type == "mps" else dtype

    def outline(self, x: Tensor) -> Outline:
        return Outline(x.shape, str(x.dtype).removeprefix("torch."))

    def constant(self, array: Array) -> Tensor:
        tensor = as_tensor(np.array(array, array.dtype.newbyteorder("=")))
        return self.cast(tensor, self.available(array.dtype.name)).to(self.device)

    def arange(self, size: int, dtype: str) -> Tensor:
        return torch.arange(size, dtype=getattr(torch, dtype), device=self.device)

    def cast(self, x: Tensor, dtype: str) -> Tensor:
        return x.to(getattr(torch, dtype))

    def bitcast(self, x: Tensor, dtype: str) -> Tensor:
        return x.resolve_neg().view(getattr(torch, dtype))

    def take(self, vector: Tensor, indices: Tensor) -> Tensor:
        return vector.index_select(0, indices.reshape(-1)).reshape(indices.shape)

    def lowest(self, x: Tensor, axis: tuple[int, ...] | None, initial: int) -> Tensor:
        if x.numel() == 0:
            kept = [
                size for dim, size in enumerate(x.shape) if axis is not None and dim not in axis
            ]
            return x.new_full(kept, initial)
        return x if axis == () else x.amin(axis or ())

    def tally(self, indices: Tensor, weights: Tensor, length: int) -> Tensor:
        flat_weights = weights.to(self.device).expand(indices.shape).reshape(-1)
        return flat_weights.new_zeros(length).index_add(0, indices.reshape(-1), flat_weights)

    def to_numpy(self, x: Tensor) -> Array:
        return tensors.fetched(x)
