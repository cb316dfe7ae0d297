"""Implements `Framework` for TensorFlow's tensors and variables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from truebin import _errors
from truebin._arrays.libraries import is_instance
from truebin._arrays.tensors import TENSORFLOW_COMPOSITES
from truebin._executors.lowered import sums
from truebin._executors.lowered.ops import Tensor
from truebin._float_mode import with_subnormals
from truebin._frameworks.framework import Framework
from truebin._frameworks.node import Node, is_constant
from truebin._frameworks.tensorflow.ops import TensorFlowOps, is_compiled_by_xla

Runner = Callable[[Node], list[Tensor]]


class TensorFlow(Framework):
    def ops(self, like: Tensor) -> TensorFlowOps:
        return TensorFlowOps()

    def is_tensor(self, x: object) -> bool:
        return is_instance(x, "tensorflow", "Tensor", "Variable", *TENSORFLOW_COMPOSITES)

    def is_concrete(self, *operands: object) -> bool:
        return bool(tf.executing_eagerly())

    def has_kernels(self, values: Tensor) -> bool:
        return has_kernels(values)

    def needs_gradient(self, weights: Any) -> bool:
        return self.is_tensor(weights) and weights.dtype.is_floating  # A tape may be watching.

    def without_gradient(self, result: Tensor, inputs: Sequence[Any], error: Exception) -> Tensor:
        # Ragged and sparse tensors keep their numbers in `flat_values` and `values`.
        dense = (getattr(given, "flat_values", getattr(given, "values", given)) for given in inputs)
        watched = [tf.convert_to_tensor(given) for given in dense if self.needs_gradient(given)]
        if not watched:
            return result

        def refuse(_: Tensor) -> None:
            raise error

        return tf.custom_gradient(lambda *_: (tf.identity(result), refuse))(*watched)

    def result(self, array: Any, like: Tensor) -> Tensor:
        with tf.device(getattr(like, "device", None)):
            return tf.convert_to_tensor(array)

    def operand(self, x: Any, is_parameter: bool) -> Any:
        if isinstance(x, np.ndarray | np.generic):
            return x.copy()
        if isinstance(x, tf.SparseTensor):
            x = tf.scatter_nd(x.indices, x.values, x.dense_shape)
        tensor = tf.convert_to_tensor(x.flat_values if isinstance(x, tf.RaggedTensor) else x)
        if not is_parameter:
            return tensor
        if (known := tf.get_static_value(tensor)) is not None:
            return np.asarray(known)
        return tf.ensure_shape(tensor, []) if tensor.shape.rank is None else tensor

    def apply(self, node: Node) -> list[Tensor]:
        with tf.name_scope(node.call.name or node.call.function) as scope:
            node = node.mapped(tf.stop_gradient).with_weights(node.weights)
            if tf.executing_eagerly():
                return _with_gradient(_eagerly, node)
            run = _lowered if node.has_constant_range else partial(_with_gradient, _called_back)
            first, *rest = run(node)
            return [tf.identity(first, name=scope), *rest]


def has_kernels(values: Any) -> bool:
    """Tells whether a tensor is on the CPU. Sparse and ragged ones are always read on the host."""
    is_dense = isinstance(values, tf.Tensor | tf.Variable)
    return not is_dense or "CPU" in tf.convert_to_tensor(values).backing_device


def _lowered(node: Node) -> list[Tensor]:
    """Runs or traces a node with TensorFlow's standard operations."""
    ops = TensorFlowOps()
    first, *rest = node.lowered(ops)
    return [ops.checked(first), *rest]


def _eagerly(node: Node) -> list[Tensor]:
    values = node.tensors()[0]
    if node.needs_lowering or not has_kernels(values):
        return _lowered(node)
    return [FRAMEWORK.result(result, values) for result in node.on_kernels()]


def _called_back(node: Node) -> list[Tensor]:
    """Adds an operation that makes the eager call, for a range that is known only at run time."""
    if is_compiled_by_xla():
        raise _errors.run_time_range("XLA (jit_compile=True)")
    graph = tf.compat.v1.get_default_graph()
    if graph.building_function:
        graph.mark_as_unsaveable(str(_errors.run_time_range("A SavedModel with a truebin call")))
    outlines = node.outlines(TensorFlowOps())
    constants = node.mapped(lambda _: ...)  # The callback must not hold the graph's tensors.

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    @with_subnormals  # TensorFlow's threads flush subnormal numbers to zero.
    def work(*tensors: Tensor) -> list[Tensor]:
        found = [result.numpy() for result in _eagerly(constants.with_tensors(tensors))]
        typed = constants.in_types(
            found, [outline.dtype for outline in outlines], np.asarray, np.where
        )
        return [*map(tf.constant, typed)]

    dtypes = [tf.as_dtype(outline.dtype) for outline in outlines]
    # If XLA compiles the graph after all, its error shows this name, which explains the cause.
    found = tf.py_function(work, node.tensors(), dtypes, name="xla_needs_a_constant_range")
    for tensor, outline in zip(found, outlines, strict=True):
        tensor.set_shape(outline.shape)
    return list(found)


def _with_gradient(run: Runner, node: Node) -> list[Tensor]:
    """Runs a node so that each float weight gets the gradient of the bin that it is added to."""
    weights = node.weights
    if not node.call.has_edges or is_constant(weights) or not weights.dtype.is_floating:
        return run(node)

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def weighted(weights: Tensor) -> tuple[list[Tensor], Callable[..., Tensor]]:
        def gradient(cotangent: Tensor, *_: Tensor) -> Tensor:
            ops = TensorFlowOps()
            indices = run(node.for_indices())[0]
            count = node.cells(ops)
            rows = sums.as_rows(ops, cotangent, node.dimensions)
            # The index -1 goes to a spare bin, whose gradient is zero.
            kept = node.kept(indices.shape.rank)
            flat_indices = sums.flat_indices(ops, indices % (count + 1), kept, count)
            padded = tf.pad(rows, [(0, 0)] * (rows.shape.rank - 1) + [(0, 1)])
            per_point = tf.gather(tf.reshape(padded, [-1]), flat_indices)
            axes, _ = tf.raw_ops.BroadcastGradientArgs(s0=tf.shape(weights), s1=tf.shape(per_point))
            return tf.cast(
                tf.reshape(tf.reduce_sum(per_point, axes), tf.shape(weights)), weights.dtype
            )

        return run(node.with_weights(tf.stop_gradient(weights))), gradient

    counts, *edges = weighted(weights)
    return [counts, *map(tf.stop_gradient, edges)]


FRAMEWORK = TensorFlow()
