"""Builds an ONNX model of `histogram_fixed_width`, from a binary search and a scatter-add."""

from __future__ import annotations

from typing import Any

import numpy as np

from truebin import _arguments, _core, _errors, _parsing
from truebin._arrays import tensors
from truebin._arrays.column import Strided
from truebin._arrays.number_type import Array, NumberType, number_type_named
from truebin._arrays.selection import Selection
from truebin._executors.lowered.keys import KeySpace
from truebin._float_mode import with_subnormals

try:
    from onnx import ModelProto, TensorProto, helper, numpy_helper
except ImportError:
    raise ImportError("to_onnx needs the package onnx: pip install onnx") from None

_OPSET = 19  # The first operator set with float8 types. It has those of `_FLOAT8S`.
_FLOAT8S = ("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz")


class _Graph:
    """Collects the nodes and constants of an ONNX graph. Tensors are passed around by name."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def constant(self, value: Any, dtype: Any = np.int64) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def add(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def cast(self, x: str, dtype: Any) -> str:
        return self.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def full(self, shape: str, value: int) -> str:
        filling = numpy_helper.from_array(np.array([value], np.int64))
        return self.add("ConstantOfShape", shape, value=filling)


@with_subnormals
def model_of(value_range: Any, nbins: object, dtype: object) -> ModelProto:
    """Returns a model that maps a vector "values" of `dtype` to the int64 vector "counts"."""
    data = number_type_named(_arguments.type_name(dtype), "dtype")
    if data.name.startswith("float8") and data.name not in _FLOAT8S:
        raise TypeError(f"dtype is {data.name}, but the model takes only {', '.join(_FLOAT8S)}")
    parts = value_range if isinstance(value_range, tuple | list) else [value_range]
    if any(part is None or tensors.is_traced(part) for part in parts):
        raise _errors.run_time_range("An ONNX model")
    call = _parsing.fixed_width(
        "histogram_fixed_width", value_range, nbins, "int64", None, None, "omit", "exact", None
    )
    (request,) = call.requests
    axis = request.fitted(data, Selection([Strided(np.empty(0), data)])).resolve(data)
    count = axis.size
    thresholds = axis.thresholds(data).binning.thresholds()
    if not data.is_float:
        thresholds = KeySpace.of(data).of_thresholds(thresholds)

    graph = _Graph()
    _count(graph, data, thresholds[1:count], count)
    values_type = helper.np_dtype_to_tensor_dtype(data.dtype)
    inputs = [helper.make_tensor_value_info("values", values_type, ["length"])]
    outputs = [helper.make_tensor_value_info("counts", TensorProto.INT64, [count])]
    return helper.make_model_gen_version(
        helper.make_graph(graph.nodes, "histogram_fixed_width", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        producer_name="truebin",
        producer_version=_core.VERSION,
    )


def _count(graph: _Graph, data: NumberType, inner: Array, count: int) -> None:
    """Adds the nodes that count. A value's bin is the number of `inner` thresholds it reaches."""
    keys = graph.cast("values", inner.dtype)
    if data.name == "uint64":
        keys = graph.add("BitwiseXor", keys, graph.constant(-(2**63)))
    shape = graph.add("Shape", keys)
    bins = graph.full(shape, 0)

    steps = len(inner).bit_length()
    if steps:
        padded = graph.constant(np.pad(inner, (1, 2**steps - 1 - len(inner)), "edge"), inner.dtype)
        for power in reversed(range(steps)):
            further = graph.add("Add", bins, graph.constant(2**power))
            reached = graph.add("GreaterOrEqual", keys, graph.add("Gather", padded, further))
            bins = graph.add("Where", reached, further, bins)
        bins = graph.add("Min", bins, graph.constant(len(inner)))
    if data.is_float:  # NaN goes to one more bin, which is cut off.
        bins = graph.add("Where", graph.add("Equal", keys, keys), bins, graph.constant(count))

    zeros = graph.full(graph.constant([count + 1]), 0)
    totals = graph.add("ScatterElements", zeros, bins, graph.full(shape, 1), reduction="add")
    graph.add("Slice", totals, graph.constant([0]), graph.constant([count]), name="counts")
