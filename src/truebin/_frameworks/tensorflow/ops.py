"""TensorFlow's operations, as the lowering calls them. XLA has a kernel for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from truebin._arrays.number_type import Array, Outline
from truebin._executors.lowered.ops import Ops, Tensor


def is_compiled_by_xla() -> bool:
    return not tf.executing_eagerly() and tf.__internal__.get_enclosing_xla_context() is not None


class TensorFlowOps(Ops):
    def __init__(self) -> None:
        self.can_raise = not is_compiled_by_xla()
        self.assertions: list[Any] = []  # A graph runs them only if its results depend on them.

    def outline(self, x: Tensor) -> Outline:
        return Outline(None if x.shape.rank is None else tuple(x.shape), x.dtype.name)

    def sizes(self, x: Tensor) -> Sequence[Any]:
        at_run_time = None if x.shape.is_fully_defined() else tf.shape(x, tf.int64)
        return [at_run_time[i] if size is None else size for i, size in enumerate(x.shape)]  # type: ignore[index]

    def constant(self, array: Array) -> Tensor:
        return tf.constant(array)

    def arange(self, size: Any, dtype: str) -> Tensor:
        return tf.range(size, dtype=dtype)

    def cast(self, x: Tensor, dtype: str) -> Tensor:
        return tf.cast(x, dtype)

    def bitcast(self, x: Tensor, dtype: str) -> Tensor:
        return tf.bitcast(x, dtype)

    def reshape(self, x: Tensor, shape: Sequence[Any]) -> Tensor:
        return tf.reshape(x, tf.convert_to_tensor(list(shape), tf.int64))

    def broadcast(self, x: Tensor, shape: Sequence[Any]) -> Tensor:
        return tf.broadcast_to(x, tf.convert_to_tensor(list(shape), tf.int64))

    def where(self, condition: Tensor, x: Tensor, otherwise: Tensor | float) -> Tensor:
        return tf.where(condition, x, tf.convert_to_tensor(otherwise, x.dtype))

    def clip(self, x: Tensor, lowest: int, highest: int) -> Tensor:
        return tf.minimum(tf.maximum(x, lowest), highest)

    def take(self, vector: Tensor, indices: Tensor) -> Tensor:
        return tf.gather(vector, indices)

    def sum_last(self, x: Tensor) -> Tensor:
        return tf.reduce_sum(x, -1, keepdims=True)

    def lowest(self, x: Tensor, axis: tuple[int, ...] | None, initial: int) -> Tensor:
        return tf.minimum(tf.reduce_min(x, axis), initial)

    def tally(self, slots: Tensor, weights: Tensor, length: Any) -> Tensor:
        each = tf.reshape(tf.broadcast_to(weights, tf.shape(slots, tf.int64)), [-1])
        return tf.math.unsorted_segment_sum(each, tf.reshape(slots, [-1]), length)

    def require(self, holds: Tensor, error: Exception) -> None:
        if tf.executing_eagerly():
            if not tf.reduce_all(holds):
                raise error
        elif self.can_raise:
            self.assertions.append(tf.debugging.Assert(tf.reduce_all(holds), [str(error)]))
