"""Serves calls on TensorFlow's tensors and variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from truebin._float_mode import with_subnormals
from truebin._frameworks.graphs import checks, lowering, results
from truebin._frameworks.graphs.call import (
    EDGES,
    SLOTS,
    Call,
    Operands,
    Tensor,
    as_constant,
    is_constant,
    run_time_count_error,
    run_time_range_error,
)
from truebin._frameworks.graphs.server import TensorServer
from truebin._frameworks.tensorflow.ops import TensorFlowOps, is_compiled_by_xla
from truebin._ops import host
from truebin._ops.server import Server

Runner = Callable[[Call, Operands], list[Tensor]]

# AutoGraph would rewrite all that these call, which is slow and has nothing to gain.
_unconverted = tf.autograph.experimental.do_not_convert


class TensorFlowServer(TensorServer):
    histogram = _unconverted(TensorServer.histogram)
    histogram_bin_edges = _unconverted(TensorServer.histogram_bin_edges)
    histogram_fixed_width = _unconverted(TensorServer.histogram_fixed_width)
    histogram_fixed_width_bins = _unconverted(TensorServer.histogram_fixed_width_bins)
    histogramdd = _unconverted(TensorServer.histogramdd)

    def ops(self, like: Tensor) -> TensorFlowOps:
        return TensorFlowOps()

    def is_tensor(self, x: object) -> bool:
        return isinstance(x, tf.Tensor | tf.Variable)

    def is_concrete(self, *arguments: object) -> bool:
        return bool(tf.executing_eagerly())

    def kernels_for(self, values: Tensor) -> Server | None:
        return kernels_for(values)

    def needs_gradient(self, weights: Any) -> bool:
        return self.is_tensor(weights) and weights.dtype.is_floating  # A tape may be watching.

    def operand(self, x: Any, argument: str) -> Any:
        if not any(map(self.is_tensor, tf.nest.flatten(x))):
            return as_constant(x, argument)
        tensor = tf.convert_to_tensor(x)
        known = None if argument in ("weights", "where") else tf.get_static_value(tensor)
        if known is None and argument.endswith("range") and tensor.shape.rank is None:
            return tf.ensure_shape(tensor, [])
        return tensor if known is None else np.asarray(known)

    def bounds(self, given: Any, argument: str) -> tuple[Any, Any]:
        if self.is_tensor(given) and given.shape.rank != 0 and given.shape[0] is None:
            given = tf.ensure_shape(given, [2, *(given.shape[1:] if given.shape.rank else [])])
        return super().bounds(given, argument)

    def constant_integer(self, x: object, argument: str) -> object:
        known = tf.get_static_value(tf.convert_to_tensor(x)) if self.is_tensor(x) else x
        if known is None and x is not None:
            raise run_time_count_error(argument)
        return known

    def result(self, array: Any, like: Tensor) -> Tensor:
        with tf.device(like.device):
            return tf.convert_to_tensor(array)

    def apply(self, call: Call, operands: Operands, name: object) -> list[Tensor]:
        with tf.name_scope(name or call.function) as scope:
            weights = operands.weights
            operands = operands.mapped(tf.stop_gradient)._replace(weights=weights)
            if tf.executing_eagerly():
                return _with_gradient(_eagerly, call, operands)
            if operands.has_constant_range:
                counts, *rest = _lowered(call, operands)
            else:
                counts, *rest = _with_gradient(_called_back, call, operands)
            return [tf.identity(counts, name=scope), *rest]


def kernels_for(values: Tensor) -> Server | None:
    return host if "CPU" in tf.convert_to_tensor(values).backing_device else None


def _lowered(call: Call, operands: Operands) -> list[Tensor]:
    ops = TensorFlowOps()
    first, *rest = lowering.lower(ops, call, operands)
    with tf.control_dependencies(ops.assertions):
        return [tf.identity(first), *rest]


def _eagerly(call: Call, operands: Operands) -> list[Tensor]:
    if call.function in (EDGES, SLOTS) or kernels_for(operands.values) is None:
        return _lowered(call, operands)
    return [SERVER.result(one, operands.values) for one in call.served_by(host, operands)]


def _called_back(call: Call, operands: Operands) -> list[Tensor]:
    """A node that makes the eager call, for a range that is known only at run time."""
    if is_compiled_by_xla():
        raise run_time_range_error("XLA (jit_compile=True)")
    graph = tf.compat.v1.get_default_graph()
    if graph.building_function:
        graph.mark_as_unsaveable(str(run_time_range_error("A SavedModel with a truebin call")))
    specs = results.specs_of(TensorFlowOps(), call, operands)
    constants = operands.mapped(lambda _: ...)

    @_unconverted  # type: ignore[untyped-decorator]
    @with_subnormals  # TensorFlow's threads flush them.
    def work(*tensors: Tensor) -> list[Tensor]:
        found = _eagerly(call, constants.with_tensors(tensors))
        pairs = zip(found, specs, strict=True)
        return [
            x if x.dtype == s.dtype else tf.constant(x.numpy().astype(s.dtype)) for x, s in pairs
        ]

    dtypes = [tf.as_dtype(spec.dtype) for spec in specs]
    # If the graph reaches XLA by another road, the node's name is in the error.
    found = tf.py_function(work, operands.tensors(), dtypes, name="xla_needs_a_constant_range")
    for tensor, spec in zip(found, specs, strict=True):
        tensor.set_shape(spec.shape)
    return list(found)


def _with_gradient(run: Runner, call: Call, operands: Operands) -> list[Tensor]:
    if is_constant(operands.weights) or not checks.is_float(TensorFlowOps(), operands.weights):
        return run(call, operands)

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def weighted(weights: Tensor) -> tuple[list[Tensor], Callable[..., Tensor]]:
        def gradient(cotangent: Tensor, _: Tensor) -> Tensor:
            slot_call = call._replace(function=SLOTS, dtype="int64")
            (slots,) = run(slot_call, operands._replace(weights=None))
            padded = tf.pad(cotangent, [(0, 0)] * (cotangent.shape.rank - 1) + [(0, 1)])
            each = tf.gather(tf.reshape(padded, [-1]), slots)
            axes, _ = tf.raw_ops.BroadcastGradientArgs(s0=tf.shape(weights), s1=tf.shape(each))
            return tf.cast(tf.reshape(tf.reduce_sum(each, axes), tf.shape(weights)), weights.dtype)

        return run(call, operands._replace(weights=tf.stop_gradient(weights))), gradient

    counts, edges = weighted(operands.weights)
    return [counts, tf.stop_gradient(edges)]


SERVER = TensorFlowServer()
