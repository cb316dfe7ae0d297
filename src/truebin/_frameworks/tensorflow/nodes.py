"""Reads a HistogramFixedWidth node, and those of its inputs that are constant, from a GraphDef."""

from __future__ import annotations

from collections.abc import Mapping
from inspect import Parameter, Signature
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from truebin._arguments import shown, type_name
from truebin._arrays.number_type import Array

_OPERATION = "HistogramFixedWidth"
_INPUTS = ("values", "value_range", "nbins")


class HistogramNode(NamedTuple):
    """The types and the inputs of a HistogramFixedWidth node in a GraphDef."""

    numbers: np.dtype[Any]  # The type of the values and of the range.
    counts: np.dtype[Any]
    constants: dict[str, Array]  # The inputs that the graph fixes, by name.
    signature: Signature  # The other inputs, which the caller passes.

    def inputs(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Returns all three inputs by name: the graph's constants and the caller's arguments."""
        given = self.signature.bind(*args, **kwargs).arguments
        return {**self.constants, **given, "values": self._fed(given["values"])}

    def _fed(self, values: Any) -> Any:
        """Converts lists and NumPy arrays to the node's type, as a session would.

        A tensor must have that type already.
        """
        if isinstance(values, np.ndarray) or not hasattr(values, "dtype"):
            array = np.asanyarray(values)
            if array.size == 0 or np.can_cast(array.dtype, self.numbers, "same_kind"):
                fed = array.astype(self.numbers, copy=False)
                if fed is array or self.numbers.kind == "f" or (fed == array).all():
                    return fed
            values = array
        elif type_name(values.dtype) == self.numbers.name:
            return values
        raise TypeError(f"values holds {values.dtype} data, but the node takes {self.numbers}")


def read(graph_def: Any, name: str) -> HistogramNode:
    """Finds the HistogramFixedWidth node with this name, and evaluates its constant inputs."""
    if not isinstance(graph_def, tf.compat.v1.GraphDef):
        raise TypeError(f"graph_def must be a GraphDef, not {type(graph_def).__name__}")
    node, neighbours = _find(graph_def, name)
    sources = dict(zip(_INPUTS, _sources(node), strict=True))
    values = {key: _constant(sources[key], neighbours) for key in _INPUTS[1:]}
    constants = {key: value for key, value in values.items() if value is not None}
    free = [
        Parameter(key, Parameter.POSITIONAL_OR_KEYWORD) for key in _INPUTS if key not in constants
    ]
    # A SavedModel leaves out attributes that have their default.
    counts = node.attr["dtype"].type if "dtype" in node.attr else tf.int32
    numbers, counts = (np.dtype(tf.as_dtype(code).name) for code in (node.attr["T"].type, counts))
    return HistogramNode(numbers, counts, constants, Signature(free))


def _find(graph_def: Any, name: str) -> tuple[Any, Mapping[str, Any]]:
    """Returns the node, and all nodes of the same graph or function by their names."""
    bodies = [graph_def.node, *(function.node_def for function in graph_def.library.function)]
    scopes = [{node.name: node for node in body} for body in bodies]
    bare = name.removesuffix(":0")
    holding = [scope for scope in scopes if bare in scope and scope[bare].op == _OPERATION]
    if len(holding) > 1 and holding[0] is not scopes[0]:
        raise ValueError(f"node_name is {name!r}, but several of the graph's functions have one")
    if holding:
        return holding[0][bare], holding[0]
    other = next((f"its operation is {scope[bare].op}" for scope in scopes if bare in scope), None)
    names = [node.name for body in bodies for node in body if node.op == _OPERATION]
    raise ValueError(
        f"node_name is {name!r}, but {other or 'the graph has no such node'}; "
        f"the {_OPERATION} nodes are {shown(names)}"
    )


def _sources(node: Any) -> list[str]:
    """Returns a node's data inputs as "node:index". In a function they are "node:output:index"."""
    inputs = [name.split(":") for name in node.input if not name.startswith("^")]
    return [f"{parts[0]}:{parts[-1] if len(parts) > 1 else 0}" for parts in inputs]


def _constant(source: str, nodes: Mapping[str, Any]) -> Array | None:
    """Evaluates the tensor `source`, or returns None unless it follows from constants alone."""
    subgraph = tf.compat.v1.GraphDef()
    pending = [source]
    seen = set()
    while pending:
        name = pending.pop().partition(":")[0]
        if name in seen:
            continue
        seen.add(name)
        if name not in nodes or nodes[name].op.startswith("Placeholder"):
            return None
        node = nodes[name]
        subgraph.node.add(name=name, op=node.op, input=_sources(node), attr=node.attr)
        subgraph.node[-1].attr.pop("_class", None)  # It ties the node to others that are left out.
        pending += _sources(node)
    with tf.Graph().as_default() as graph:
        try:
            tf.graph_util.import_graph_def(subgraph, name="")
        except (tf.errors.NotFoundError, ValueError):  # It calls a function or a custom operation.
            return None
    if any(operation.op_def.is_stateful for operation in graph.get_operations()):
        return None
    with tf.compat.v1.Session(graph=graph) as session:
        return np.asarray(session.run(source))
