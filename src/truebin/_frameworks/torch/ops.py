"""PyTorch's operations, as the lowering calls them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from truebin._arrays.number_type import Array
from truebin._frameworks.graphs.ops import Ops, Spec


class TorchOps(Ops):
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.widest_float = "float32" if device.type == "mps" else "float64"

    def spec(self, x: Tensor) -> Spec:
        return Spec(x.shape, str(x.dtype).removeprefix("torch."))

    def constant(self, array: Array) -> Tensor:
        tensor = torch.from_numpy(np.array(array))
        is_double = tensor.dtype == torch.float64
        return (self.cast(tensor, self.widest_float) if is_double else tensor).to(self.device)

    def arange(self, size: int, dtype: str) -> Tensor:
        return torch.arange(size, dtype=getattr(torch, dtype), device=self.device)

    def cast(self, x: Tensor, dtype: str) -> Tensor:
        return x.to(getattr(torch, dtype))

    def bitcast(self, x: Tensor, dtype: str) -> Tensor:
        return x.resolve_neg().view(getattr(torch, dtype))

    def reshape(self, x: Tensor, shape: Sequence[Any]) -> Tensor:
        return x.reshape(shape)

    def broadcast(self, x: Tensor, shape: Sequence[Any]) -> Tensor:
        return x.expand(shape)

    def where(self, condition: Tensor, x: Tensor, otherwise: Tensor | float) -> Tensor:
        return torch.where(condition, x, otherwise)

    def clip(self, x: Tensor, lowest: int, highest: int) -> Tensor:
        return x.clamp(lowest, highest)

    def take(self, vector: Tensor, indices: Tensor) -> Tensor:
        return vector.index_select(0, indices.reshape(-1)).reshape(indices.shape)

    def sum_last(self, x: Tensor) -> Tensor:
        return x.sum(-1, keepdim=True)

    def lowest(self, x: Tensor, axis: tuple[int, ...] | None, initial: int) -> Tensor:
        if x.numel() == 0:
            kept = [
                size for one, size in enumerate(x.shape) if axis is not None and one not in axis
            ]
            return x.new_full(kept, initial)
        return x if axis == () else x.amin(axis or ())

    def tally(self, slots: Tensor, weights: Tensor, length: int) -> Tensor:
        each = weights.to(self.device).expand(slots.shape).reshape(-1)
        return each.new_zeros(length).index_add(0, slots.reshape(-1), each)

    def require(self, holds: Tensor, error: Exception) -> None:
        if not holds.all():
            raise error

    def to_numpy(self, x: Tensor) -> Array:
        x = x.detach().cpu()
        numpy_lacks_type = self.spec(x).dtype.startswith(("bfloat", "float8"))
        return (x.float() if numpy_lacks_type else x).numpy(force=True)
