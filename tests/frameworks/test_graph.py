import inspect

import jax
import numpy as np
import onnx
import onnxruntime
import pytest
import tensorflow as tf
import torch
from framework_contract import ranges_for, tenths
from numpy.testing import assert_array_equal
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import truebin
from reference import inputs
from truebin.graph import from_tensorflow, to_onnx

placeholder = tf.compat.v1.placeholder


def graph_with(make_inputs, **options):
    """With one node named "counts", as it comes back from a file."""
    with tf.Graph().as_default() as graph:
        values, value_range, nbins = make_inputs()
        tf.raw_ops.HistogramFixedWidth(
            values=values, value_range=value_range, nbins=nbins, name="counts", **options
        )
    return tf.compat.v1.GraphDef.FromString(graph.as_graph_def().SerializeToString())


def parameters_of(function):
    return list(inspect.signature(function).parameters)


@pytest.mark.parametrize(
    ("dtype", "lo", "hi", "bins"),
    [("float32", 0.1, 0.7, 30), ("float64", 0, 1, 10), ("int32", 0, 42, 38), ("int64", -9, 33, 38)],
)
def test_an_imported_node_counts_as_tensorflow_does_or_exactly(dtype, lo, hi, bins):
    bounds = np.array([lo, hi], dtype)
    graph = graph_with(lambda: (placeholder(dtype), bounds, bins), dtype=tf.int64)
    values = inputs.hard_values(dtype, lo, hi, bins)
    values = values[values == values]
    theirs = tf.histogram_fixed_width(values, bounds, bins).numpy()
    exact = np.bincount(inputs.expected_indices(values, lo, hi, bins))
    assert (theirs != exact).any()

    found = from_tensorflow(graph, "counts")(values)
    assert found.dtype == np.int64
    assert_array_equal(found, theirs)
    assert_array_equal(from_tensorflow(graph, "counts:0", rule="exact")(values), exact)


@pytest.mark.parametrize(
    ("make_range", "make_nbins", "parameters"),
    [
        (lambda: tf.stack([tf.identity(1.0) - 1, tf.cast(4, "float32")]), lambda: 2, []),
        (lambda: placeholder("float32", [2]), lambda: tf.constant(1) + 1, ["value_range"]),
        (lambda: tf.random.uniform([2]), lambda: 2, ["value_range"]),
        (lambda: tf.Variable([0.0, 1.0]), lambda: placeholder("int32"), ["value_range", "nbins"]),
        (lambda: [0.0, 4.0], lambda: tf.compat.v1.placeholder_with_default(9, []), ["nbins"]),
    ],
)
def test_inputs_that_are_not_constant_become_parameters(make_range, make_nbins, parameters):
    graph = graph_with(lambda: (placeholder("float32"), make_range(), make_nbins()))
    op = from_tensorflow(graph, "counts")
    assert parameters_of(op) == ["values", *parameters]
    given = {"value_range": (0, 4), "nbins": 2}
    assert op([1, 2, 3], *(given[name] for name in parameters)).tolist() == [1, 2]


def test_a_node_is_found_inside_a_function_of_a_saved_model(tmp_path):
    module = tf.Module()
    module.count = tf.function(
        lambda x, n: tf.histogram_fixed_width(x, tf.constant([0.0, 2.0]) * 2, n, name="spread"),
        input_signature=[tf.TensorSpec([None]), tf.TensorSpec([], tf.int32)],
    )
    tf.saved_model.save(module, tmp_path)

    graph = (
        SavedModel.FromString((tmp_path / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    )
    counts = from_tensorflow(graph, "spread")([1, 2, 3], nbins=2)
    assert (counts.tolist(), counts.dtype) == ([1, 2], np.int32)


def test_an_imported_node_takes_any_framework_and_can_be_compiled():
    op = from_tensorflow(graph_with(lambda: (placeholder("float32"), [0.0, 4.0], 2)), "counts")
    assert op(torch.tensor([1.0, 2, 3])).equal(torch.tensor([1, 2], dtype=torch.int32))
    assert jax.jit(op)(np.array([1, 2, 3], np.float32)).tolist() == [1, 2]
    assert tf.function(op, jit_compile=True)(tf.constant([1.0, 2, 3])).numpy().tolist() == [1, 2]


def test_values_that_the_node_could_not_hold_are_refused():
    op = from_tensorflow(graph_with(lambda: (placeholder("int32"), [0, 4], 2)), "counts")
    for values in ([0.5], [2**40], torch.zeros(2)):
        with pytest.raises(TypeError, match="the node takes int32"):
            op(values)


def test_a_wrong_node_is_an_error_that_lists_the_right_ones():
    graph = graph_with(lambda: (placeholder("float32", name="x"), [0.0, 4.0], 2))
    with pytest.raises(ValueError, match=r"no such node.*\['counts'\]"):
        from_tensorflow(graph, "absent")
    with pytest.raises(ValueError, match="its operation is Placeholder"):
        from_tensorflow(graph, "x")
    with pytest.raises(TypeError, match="must be a GraphDef, not str"):
        from_tensorflow("model.pb", "counts")


def run_in_onnxruntime(model, values):
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    session = onnxruntime.InferenceSession(model.SerializeToString())
    given = onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(
        values.view(f"u{values.itemsize}"), onnx.helper.np_dtype_to_tensor_dtype(values.dtype)
    )
    return session.run_with_ort_values(["counts"], {"values": given})[0].numpy()


@pytest.mark.parametrize(
    "dtype",
    [bool, *inputs.INTEGERS, *inputs.FLOATS, "float8_e4m3fn", "float8_e5m2", "float8_e5m2fnuz"],
    ids=str,
)
def test_onnxruntime_counts_as_the_oracle_says(rng, dtype):
    dtype = np.dtype(dtype)
    random = [(*inputs.random_range(rng, dtype), inputs.random_bins(rng)) for _ in range(4)]
    for lo, hi, bins in [*ranges_for(dtype), (0, 1, 1), *random]:
        values = inputs.hard_values(dtype, lo, hi, bins)
        indices = inputs.expected_indices(values, lo, hi, bins)
        counts = run_in_onnxruntime(to_onnx((lo, hi), bins, dtype), values)
        assert_array_equal(counts, np.bincount(indices + 1, minlength=bins + 1)[1:])


@pytest.mark.parametrize("size", [0, 2**17])
def test_a_model_takes_any_length(rng, size):
    values = tenths(rng, size)
    counts = run_in_onnxruntime(to_onnx((0, 1), 10, torch.float32), values)
    indices = inputs.expected_indices(values, 0, 1, 10)
    assert_array_equal(counts, np.bincount(indices + 1, minlength=11)[1:])


def test_a_model_needs_a_constant_range_and_a_type_that_onnx_has():
    with pytest.raises(ValueError, match="ONNX model needs a constant range"):
        truebin.graph.to_onnx(None, 10, np.float32)
    with pytest.raises(ValueError, match="ONNX model needs a constant range"):
        jax.jit(lambda hi: to_onnx((0, hi), 10, np.float32))(1.0)
    with pytest.raises(ValueError, match="larger than its min"):
        to_onnx((1, 1), 10, np.float32)
    for dtype in (np.complex64, "float8_e3m4"):
        with pytest.raises(TypeError, match=np.dtype(dtype).name):
            to_onnx((0, 1), 10, dtype)
