"""Defines `Ops`, the few tensor operations that the lowering needs beside arithmetic operators."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from truebin._arrays.number_type import Array, Outline

Tensor: TypeAlias = Any


class Ops(ABC):
    """The tensor operations of one framework. Types are given by their names in NumPy."""

    library: Any  # A module with NumPy's `sign`, `where` and so on, for the default methods below.
    # Whether `require` can stop a run. An exported graph, for one, cannot raise.
    can_raise = True
    # How many values to count at a time, so that the tensors between operations stay in a CPU's
    # cache. None takes all at once, as an accelerator wants them.
    block: int | None = None
    slices_any_length = True  # Whether `sum_of_blocks` takes a length that is not known yet.

    @abstractmethod
    def outline(self, x: Tensor) -> Outline:
        """Returns the shape, as far as it is known, and the name of the type."""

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
        """Returns the minimum of integers along `axis`, or `initial` where there are none."""

    @abstractmethod
    def tally(self, indices: Tensor, weights: Tensor, length: Any) -> Tensor:
        """Returns a vector of `length` sums, in which each weight is added at its index.

        `weights` broadcast to `indices`.
        """

    def count(self, indices: Tensor, length: Any) -> Tensor:
        """Returns an int64 vector of this length, with how often each index occurs in `indices`."""
        return self.tally(indices, self.constant(np.ones((), np.int64)), length)

    def vectors(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """Broadcasts tensors together, and flattens them. Only counting in blocks needs this."""
        raise NotImplementedError

    def sum_of_blocks(
        self, work: Callable[[list[Tensor]], Tensor], vectors: Sequence[Tensor]
    ) -> Tensor:
        """Cuts the vectors into blocks, and adds up what `work` returns for each.

        A block has `self.block` values, and the values left over make a shorter one.
        """
        raise NotImplementedError

    def reused(self, function: Callable[..., Tensor], *arguments: Any) -> Tensor:
        """Calls `function(self, *arguments)`. A framework may reuse one traced graph for it.

        The arguments are nested tuples of tensors, NumPy arrays and hashable values.
        """
        return function(self, *arguments)

    def sign(self, x: Tensor) -> Tensor:
        return self.library.sign(x)

    def reshape(self, x: Tensor, shape: Sequence[Any]) -> Tensor:
        return self.library.reshape(x, shape)

    def broadcast(self, x: Tensor, shape: Sequence[Any]) -> Tensor:
        return self.library.broadcast_to(x, shape)

    def where(self, condition: Tensor, x: Tensor, otherwise: Tensor | float) -> Tensor:
        return self.library.where(condition, x, otherwise)

    def clip(self, x: Tensor, lowest: int, highest: int) -> Tensor:
        return self.library.clip(x, lowest, highest)

    def sum_last(self, x: Tensor, axes: int) -> Tensor:
        """Sums along the last `axes` axes, and keeps them with a length of 1."""
        return x.sum(tuple(range(-axes, 0)), keepdims=True)

    def require(self, holds: Tensor, error: Exception) -> None:
        """Raises, now or when the graph runs, unless `holds` is true throughout."""
        if self.can_raise and not holds.all():
            raise error

    def available(self, dtype: str) -> str:
        """Returns `dtype`, or its substitute if the framework or the device lacks that type."""
        return dtype

    def as_tensor(self, x: Tensor | Array) -> Tensor:
        return self.constant(x) if isinstance(x, np.ndarray) else x

    def sizes(self, x: Tensor) -> Sequence[Any]:
        """Returns the shape, in a form that `reshape` takes."""
        return tuple(x.shape)

    def on_host(self, work: Any, inputs: Sequence[Tensor], outlines: Sequence[Outline]) -> Any:
        """Makes the graph call the NumPy function `work` on small tensors when it runs.

        `outlines` has the shapes and types of the results. Only a framework whose `is_traced` can
        be true needs this method.
        """
        raise AssertionError("a range that is known only at run time has reached a graph")

    def is_traced(self, x: Tensor) -> bool:
        """Tells whether the values of a tensor will be known only when the graph runs."""
        return False

    def to_numpy(self, x: Tensor) -> Array:
        return np.asarray(x)

    def float32_bits(self, float8s: Tensor) -> Tensor:
        """Widens float8 values to float32, and returns the bits of those as int32."""
        return self.bitcast(self.cast(float8s, "float32"), "int32")
