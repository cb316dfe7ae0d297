"""The few operations that a framework must lend, beside its arithmetic operators."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from truebin._arrays.number_type import Array, Outline

Tensor: TypeAlias = Any


class Ops(ABC):
    """Names types as NumPy does."""

    library: Any  # Which has the functions below under NumPy's names, unless they are overridden.
    # Whether `require` can stop a run. An exported graph, for one, cannot raise.
    can_raise = True

    @abstractmethod
    def outline(self, x: Tensor) -> Outline: ...
    @abstractmethod
    def constant(self, array: Array) -> Tensor: ...
    @abstractmethod
    def arange(self, size: Any, dtype: str) -> Tensor: ...
    @abstractmethod
    def cast(self, x: Tensor, dtype: str) -> Tensor: ...
    @abstractmethod
    def bitcast(self, x: Tensor, dtype: str) -> Tensor: ...
    @abstractmethod
    def take(self, vector: Tensor, indices: Tensor) -> Tensor: ...
    @abstractmethod
    def lowest(self, x: Tensor, axis: tuple[int, ...] | None, initial: int) -> Tensor:
        """Returns the minimum of integers, and `initial` where there are none."""

    @abstractmethod
    def tally(self, slots: Tensor, weights: Tensor, length: Any) -> Tensor:
        """Returns the vector of each slot's sum of weights. `weights` broadcast to `slots`."""

    def reshape(self, x: Tensor, shape: Sequence[Any]) -> Tensor:
        return self.library.reshape(x, shape)

    def broadcast(self, x: Tensor, shape: Sequence[Any]) -> Tensor:
        return self.library.broadcast_to(x, shape)

    def where(self, condition: Tensor, x: Tensor, otherwise: Tensor | float) -> Tensor:
        return self.library.where(condition, x, otherwise)

    def clip(self, x: Tensor, lowest: int, highest: int) -> Tensor:
        return self.library.clip(x, lowest, highest)

    def sum_last(self, x: Tensor) -> Tensor:
        """Sums along the last axis, which stays."""
        return x.sum(-1, keepdims=True)

    def require(self, holds: Tensor, error: Exception) -> None:
        """Raises, now or when the graph runs, unless `holds` is true throughout."""
        if self.can_raise and not holds.all():
            raise error

    def available(self, dtype: str) -> str:
        """Returns the type that stands in for one which the framework or the device lacks."""
        return dtype

    def as_tensor(self, x: Tensor | Array) -> Tensor:
        return self.constant(x) if isinstance(x, np.ndarray) else x

    def sizes(self, x: Tensor) -> Sequence[Any]:
        """Returns the shape, in a form that `reshape` takes."""
        return tuple(x.shape)

    def on_host(self, work: Any, inputs: Sequence[Tensor], outlines: Sequence[Outline]) -> Any:
        """Runs NumPy code on small tensors that are still being traced."""
        raise AssertionError("a range that is known only at run time has reached a graph")

    def is_traced(self, x: Tensor) -> bool:
        return False

    def to_numpy(self, x: Tensor) -> Array:
        return np.asarray(x)

    def float32_bits(self, float8s: Tensor) -> Tensor:
        return self.bitcast(self.cast(float8s, "float32"), "int32")
