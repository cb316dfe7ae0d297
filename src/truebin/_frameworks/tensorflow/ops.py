"""Implements the lowering's `Ops` with operations of TensorFlow that XLA can compile too."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from typing import Any

import tensorflow as tf

from truebin._arrays.number_type import Array, Outline
from truebin._executors.lowered.ops import Ops, Tensor

# The number of values that are counted at a time on a CPU. Shorter blocks would fit the cache
# better, but each operation has to wake threads.
_BLOCK = 2**18


def is_compiled_by_xla() -> bool:
    return not tf.executing_eagerly() and tf.__internal__.get_enclosing_xla_context() is not None


class TensorFlowOps(Ops):
    library = tf

    def __init__(self, *, can_raise: bool | None = None) -> None:
        self.can_raise = not is_compiled_by_xla() if can_raise is None else can_raise
        has_only_cpus = all(
            device.device_type == "CPU" for device in tf.config.get_visible_devices()
        )
        self.block = _BLOCK if has_only_cpus and not tf.executing_eagerly() else None
        self.slices_any_length = self.can_raise  # XLA cannot, if the data decides the length.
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
        return tf.raw_ops.ClipByValue(t=x, clip_value_min=lowest, clip_value_max=highest)

    def take(self, vector: Tensor, indices: Tensor) -> Tensor:
        """Avoids Gather, which takes twice as long for single numbers."""
        return tf.raw_ops.GatherNd(params=vector, indices=tf.expand_dims(indices, -1))

    def sum_last(self, x: Tensor, axes: int) -> Tensor:
        return tf.reduce_sum(x, list(range(-axes, 0)), keepdims=True)

    def lowest(self, x: Tensor, axis: tuple[int, ...] | None, initial: int) -> Tensor:
        return tf.minimum(tf.reduce_min(x, axis), initial)

    def tally(self, indices: Tensor, weights: Tensor, length: Any) -> Tensor:
        flat_weights = tf.reshape(tf.broadcast_to(weights, tf.shape(indices, tf.int64)), [-1])
        return tf.math.unsorted_segment_sum(flat_weights, tf.reshape(indices, [-1]), length)

    def count(self, indices: Tensor, length: Any) -> Tensor:
        """Uses DenseBincount for a short result. It is far faster, but each thread has a copy."""
        if self.block is None or not isinstance(length, int) or length > self.block:
            return super().count(indices, length)
        (flat,) = self.vectors([indices])
        no_weights = tf.constant([], tf.int64)
        return tf.raw_ops.DenseBincount(input=flat, size=length, weights=no_weights)

    def vectors(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        if len(tensors) > 1:
            shape = reduce(tf.broadcast_dynamic_shape, [tf.shape(x, tf.int64) for x in tensors])
            tensors = [tf.broadcast_to(x, shape) for x in tensors]
        return [x if x.shape.rank == 1 else self.reshape(x, [-1]) for x in tensors]

    def sum_of_blocks(
        self, work: Callable[[list[Tensor]], Tensor], vectors: Sequence[Tensor]
    ) -> Tensor:
        """Takes the remainder first, since XLA needs the same length in each turn of a loop."""
        block, size = tf.constant([self.block], tf.int64), tf.shape(vectors[0], tf.int64)
        rest = size % block
        end = size - rest

        def add_block(start: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
            length = tf.minimum(tf.shape(vectors[0], tf.int64), self.block)
            return start + self.block, total + work([tf.slice(x, start, length) for x in vectors])

        first = tf.constant([0], tf.int64), work([tf.slice(x, end, rest) for x in vectors])
        return tf.while_loop(lambda start, _: start < end, add_block, first)[1]

    def reused(self, function: Callable[..., Tensor], *arguments: Any) -> Tensor:
        """Traces a function once, with arrays and tensors as inputs of any size."""
        leaves = [*map(self.as_tensor, tf.nest.flatten(arguments))]
        specs = [
            tf.TensorSpec([None] * x.shape.rank, x.dtype) if tf.is_tensor(x) else x for x in leaves
        ]
        traced = _traced(function, self.can_raise, tf.nest.pack_sequence_as(arguments, specs))
        return traced(*filter(tf.is_tensor, leaves))

    def checked(self, result: Tensor) -> Tensor:
        """Makes a result depend on every check that has been required."""
        if not self.assertions:
            return result
        with tf.control_dependencies(self.assertions):
            return tf.identity(result)

    def require(self, holds: Tensor, error: Exception) -> None:
        whole = holds if holds.shape.rank == 0 else tf.reduce_all(holds)
        if tf.executing_eagerly():
            if not whole:
                raise error
        elif self.can_raise:
            self.assertions.append(tf.debugging.Assert(whole, [str(error)]))


@lru_cache(maxsize=256)
def _traced(function: Callable[..., Tensor], can_raise: bool, arguments: tuple[Any, ...]) -> Any:
    """Traces `function`. The TensorSpecs among `arguments` become the inputs of the result."""
    leaves = tf.nest.flatten(arguments)

    def of_tensors(*tensors: Tensor) -> Tensor:
        ops, remaining = TensorFlowOps(can_raise=can_raise), iter(tensors)
        filled = [next(remaining) if isinstance(x, tf.TensorSpec) else x for x in leaves]
        return ops.checked(function(ops, *tf.nest.pack_sequence_as(arguments, filled)))

    of_tensors.__name__ = f"truebin{function.__name__}"
    with tf.init_scope():  # It outlives the graph that first needs it.
        specs = [x for x in leaves if isinstance(x, tf.TensorSpec)]
        return tf.function(of_tensors, autograph=False).get_concrete_function(*specs)
