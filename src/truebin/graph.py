"""Takes a histogram out of a TensorFlow graph, or writes one as an ONNX model."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

from truebin import _arguments
from truebin._api.fixed_width import histogram_fixed_width as _histogram_fixed_width

if TYPE_CHECKING:
    from onnx import ModelProto

__all__ = ["from_tensorflow", "to_onnx"]


def from_tensorflow(
    graph_def: Any, node_name: str, *, rule: Literal["exact", "tensorflow"] = "tensorflow"
) -> Callable[..., Any]:
    """Turn a ``HistogramFixedWidth`` node into a function. Needs TensorFlow.

    Parameters
    ----------
    graph_def : GraphDef
        The node may be in the graph itself or in one of its functions.
    node_name : str
        The name of the node, or of its output.
    rule : {"tensorflow", "exact"}
        By default the function gives the node's counts, bit for bit.

    Returns
    -------
    function
        Takes ``values``, and then ``value_range`` and ``nbins`` unless they are constant in the
        graph. It calls `truebin.histogram_fixed_width`, and so takes any library's arrays.

    Raises
    ------
    ValueError
        If there is no such node, or it is another operation.

    Examples
    --------
    >>> import tensorflow as tf
    >>> import truebin
    >>> with tf.Graph().as_default() as graph:
    ...     values = tf.compat.v1.placeholder(tf.float32)
    ...     counts = tf.histogram_fixed_width(values, [0.0, 5.0], 5)
    >>> op = truebin.graph.from_tensorflow(graph.as_graph_def(), counts.name)
    >>> op([-1, 0, 1.5, 2, 5, 15])
    array([2, 1, 1, 0, 2], dtype=int32)
    """
    _arguments.one_of("rule", rule, "exact", "tensorflow")
    from truebin._frameworks.tensorflow import nodes

    node = nodes.read(graph_def, node_name)

    def op(*args: Any, **kwargs: Any) -> Any:
        return _histogram_fixed_width(**node.inputs(*args, **kwargs), dtype=node.counts, rule=rule)

    op.__signature__ = node.signature  # type: ignore[attr-defined]
    return op


def to_onnx(value_range: Any, nbins: SupportsIndex, dtype: Any) -> ModelProto:
    """Build a model of standard operators that counts as `histogram_fixed_width` does.

    Needs the package ``onnx``.

    Parameters
    ----------
    value_range : (lo, hi)
        Two finite numbers with ``lo < hi``.
    nbins : int
        From 1 to ``2**28``.
    dtype : data type
        The type of the values that the model takes. The edges depend on it.

    Returns
    -------
    onnx.ModelProto
        The model's input ``"values"`` is a vector of any length, and its output ``"counts"`` is
        an int64 vector of length `nbins`. Values outside the range go to the first or last bin,
        and NaN is left out.

    Examples
    --------
    >>> import numpy as np
    >>> import onnxruntime
    >>> import truebin
    >>> model = truebin.graph.to_onnx((0, 0.4), 4, np.float64)
    >>> session = onnxruntime.InferenceSession(model.SerializeToString())
    >>> session.run(["counts"], {"values": np.array([0.1, 0.3, 0.3])})[0].tolist()
    [0, 1, 0, 2]
    """
    from truebin._frameworks import onnx

    return onnx.model_of(value_range, nbins, dtype)
