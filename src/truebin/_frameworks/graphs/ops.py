"""The few operations that a framework must lend, beside its arithmetic operators."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array
from truebin._frameworks.graphs.call import Tensor


class Spec(NamedTuple):
    """A tensor without its values. Sizes may be symbols or None, and the shape None."""

    shape: Any
    dtype: str


class Ops(ABC):
    """Types go by NumPy's names."""

    # Whether `require` can stop a run. An exported graph, for one, cannot raise.
    can_raise = True
    widest_float = "float64"

    @abstractmethod
    def spec(self, x: Tensor) -> Spec: ...
    @abstractmethod
    def constant(self, array: Array) -> Tensor: ...
    @abstractmethod
    def arange(self, size: Any, dtype: str) -> Tensor: ...
    @abstractmethod
    def cast(self, x: Tensor, dtype: str) -> Tensor: ...
    @abstractmethod
    def bitcast(self, x: Tensor, dtype: str) -> Tensor: ...
    @abstractmethod
    def reshape(self, x: Tensor, shape: Sequence[Any]) -> Tensor: ...
    @abstractmethod
    def broadcast(self, x: Tensor, shape: Sequence[Any]) -> Tensor: ...
    @abstractmethod
    def where(self, condition: Tensor, x: Tensor, otherwise: Tensor | float) -> Tensor: ...
    @abstractmethod
    def clip(self, x: Tensor, lowest: int, highest: int) -> Tensor: ...
    @abstractmethod
    def take(self, vector: Tensor, indices: Tensor) -> Tensor: ...
    @abstractmethod
    def sum_last(self, x: Tensor) -> Tensor:
        """Along the last axis, which stays."""

    @abstractmethod
    def lowest(self, x: Tensor, axis: tuple[int, ...] | None, initial: int) -> Tensor:
        """The minimum of integers; `initial` where there are none."""

    @abstractmethod
    def tally(self, slots: Tensor, weights: Tensor, length: Any) -> Tensor:
        """The vector of each slot's sum of weights. `weights` broadcast to `slots`."""

    @abstractmethod
    def require(self, holds: Tensor, error: Exception) -> None:
        """Raises, now or when the graph runs, unless `holds` is true throughout."""

    def sizes(self, x: Tensor) -> Sequence[Any]:
        """The shape, in a form that `reshape` takes."""
        return tuple(x.shape)

    def on_host(
        self, work: Callable[..., Sequence[Array]], inputs: Sequence[Tensor], specs: Sequence[Spec]
    ) -> Sequence[Tensor]:
        """Runs NumPy code on small tensors that are still being traced."""
        raise AssertionError("a range that is known only at run time has reached a graph")

    def is_traced(self, x: Tensor) -> bool:
        return False

    def to_numpy(self, x: Tensor) -> Array:
        return np.asarray(x)

    def float32_bits(self, float8s: Tensor) -> Tensor:
        return self.bitcast(self.cast(float8s, "float32"), "int32")
