import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import tensorflow as tf
from framework_contract import (
    ConstantRanges,
    RunTimeRanges,
    Way,
    check_blocks,
    check_ladders_need_a_range,
    check_type,
    density_gradient,
    finite_tenths,
    flat_results,
    gradient_case,
    joint_gradient_case,
    tenths,
    tenths_where,
)
from numpy.testing import assert_allclose, assert_array_equal

import truebin
from reference import inputs
from truebin._frameworks.tensorflow import framework, ops

DTYPES = [np.dtype(bool), *inputs.INTEGERS, *inputs.FLOATS]
FLOAT8S = [np.dtype("float8_e4m3fn"), np.dtype("float8_e5m2")]


def run_eagerly(function, *arrays):
    return flat_results(function(*map(tf.constant, arrays)), lambda tensor: tensor.numpy())


def in_a_graph(*, sizes_known=True, **options):
    def run(function, *arrays):
        specs = [
            tf.TensorSpec(
                [n if sizes_known or x.size <= 4 or n == 2 else None for n in x.shape], x.dtype
            )
            for x in arrays
        ]
        traced = tf.function(lambda *given: function(*given), specs, autograph=False, **options)
        return run_eagerly(traced, *arrays)

    return run


EAGER, GRAPH = Way(run_eagerly), Way(in_a_graph(sizes_known=False))
XLA = Way(in_a_graph(jit_compile=True), raises_on_nan=False)


class TestEagerAndInGraphs(ConstantRanges, RunTimeRanges):
    @pytest.fixture(params=["eager", "lowered", "graph"])
    def way(self, request, monkeypatch):
        if request.param == "lowered":  # As on a device other than the CPU.
            monkeypatch.setattr(framework, "has_kernels", lambda values: False)
        return GRAPH if request.param == "graph" else EAGER

    def test_each_weight_gets_the_gradient_of_its_bin(self, way, rng):
        values, weights, factors, expected = gradient_case(rng)
        values[:, :2], values[:, 2] = (0, 1), np.nan
        inside = (values >= 0) & (values <= 1)
        expected[:, :2], expected[:, 2] = factors[:, ::9], 0

        def gradients(x, inside, weights):
            with tf.GradientTape(persistent=True) as tape:
                tape.watch(weights)
                losses = [
                    truebin.histogram(x, 10, *bounds, weights=w, axis=1, where=inside)[0] * factors
                    for bounds, w in (([(0, 1)], weights), ([], weights), ([], weights[0]))
                ]
            return [tf.convert_to_tensor(tape.gradient(loss, weights)) for loss in losses]

        constant, automatic, broadcast = way.run(gradients, values, inside, weights)
        assert_array_equal(constant, expected)
        assert_array_equal(automatic, expected)
        assert_array_equal(broadcast[0], expected.sum(0))

    def test_a_density_is_differentiated_through_its_total(self, way, rng):
        values, weights, factors, _ = (one[0] for one in gradient_case(rng))

        def gradient(x, weights):
            with tf.GradientTape() as tape:
                tape.watch(weights)
                loss = truebin.histogram(x, 10, (0, 1), True, weights).counts * factors
            return tape.gradient(loss, weights)

        found = way.run(gradient, values, weights.astype(np.float64))
        assert_allclose(found, density_gradient(values, weights, factors), atol=1e-12)

    def test_counts_in_a_differentiated_function_are_constants(self, way):
        def gradient(x):
            with tf.GradientTape() as tape:
                tape.watch(x)
                counts, edges = truebin.histogram(x, 2, dtype=tf.float32)
                indices = truebin.histogram_fixed_width_bins(x, (0, 3), 3)
                loss = tf.reduce_sum(x * tf.cast(indices, x.dtype)) * counts[1] + edges[2]
            return tape.gradient(loss, x)

        assert way.run(gradient, np.array([0.5, 2, 2.5], np.float32)).tolist() == [0, 4, 4]


class TestUnderXla(ConstantRanges):
    @pytest.fixture
    def way(self):
        return XLA

    def test_a_run_time_range_is_refused(self, way):
        for function in (truebin.histogram, lambda x: truebin.histogram_fixed_width(x, x)):
            with pytest.raises(ValueError, match=r"jit_compile=True\) needs a constant range"):
                way.run(function, np.array([0, 1], np.float32))

    def test_a_range_in_a_function_that_was_traced_earlier_is_refused_too(self, way):
        inner = tf.function(lambda x: truebin.histogram(x).counts, [tf.TensorSpec([2])])
        inner.get_concrete_function()
        with pytest.raises(Exception, match=r"needs.a.constant.range"):
            way.run(inner, np.array([0, 1], np.float32))

    def test_a_sum_that_overflows_is_marked(self, way):
        counts, _ = way.run(
            lambda x: truebin.histogram(x, 1, (0, 2**62), weights=x), np.full(3, 2**62)
        )
        assert counts.tolist() == [-(2**63)]


@pytest.mark.parametrize("dtype", DTYPES + FLOAT8S, ids=str)
@pytest.mark.parametrize("way", [EAGER, GRAPH], ids=["eager", "graph"])
def test_every_type_is_binned_as_the_oracle_says(way, dtype):
    check_type(way, dtype)


@pytest.mark.parametrize("dtype", ["int64", "float16", "bfloat16", "float32", "float64"])
def test_xla_bins_as_the_oracle_says(dtype):
    check_type(XLA, np.dtype(dtype))


@pytest.mark.parametrize("jit_compile", [False, True])
def test_one_trace_takes_every_shape(rng, jit_compile):
    @tf.function(input_signature=[tf.TensorSpec(None)], jit_compile=jit_compile)
    def both(x):
        bounds, nbins = tf.constant([0.0, 1.0]), tf.constant(10)
        return (
            truebin.histogram_fixed_width(x, bounds, nbins, tf.int64, nan="omit"),
            truebin.histogram_fixed_width_bins(x, bounds, nbins, nan="omit"),
        )

    counts, _ = both.get_concrete_function().structured_outputs
    assert (counts.shape, counts.dtype) == ([10], tf.int64)
    for shape in [(50,), (3, 4, 5)]:
        values = tenths(rng, shape)
        expected = inputs.expected_indices(values, 0, 1, 10)
        counts, indices = both(values)
        assert_array_equal(indices, expected)
        assert_array_equal(counts, np.bincount(expected.ravel() + 1, minlength=11)[1:])


def test_a_dataset_maps_over_batches_of_any_size(rng):
    values = finite_tenths(rng, 70)
    batches = tf.data.Dataset.from_tensor_slices(values).batch(30)
    mapped = batches.map(
        lambda x: (truebin.histogram(x, 10, (0, 1)).counts, truebin.histogram(x).counts),
        num_parallel_calls=2,
    )
    assert [spec.shape for spec in mapped.element_spec] == [[10], [10]]
    for (fixed, automatic), batch in zip(mapped, np.split(values, [30, 60]), strict=True):
        assert_array_equal(fixed, inputs.expected_counts(batch, 0, 1, 10))
        assert_array_equal(automatic, inputs.expected_counts(batch, batch.min(), batch.max(), 10))


def module_of(function):
    module = tf.Module()
    module.count = tf.function(function, input_signature=[tf.TensorSpec([None])])
    return module


def test_a_saved_model_runs_where_truebin_cannot_be_imported(rng, tmp_path):
    values = tenths(rng, 200)
    np.save(tmp_path / "values.npy", values)
    tf.saved_model.save(module_of(lambda x: truebin.histogram(x, 10, (0, 1))), tmp_path / "model")
    script = """
import sys
sys.modules["truebin"] = None
import numpy, tensorflow
print(tensorflow.saved_model.load("model").count(numpy.load("values.npy"))[0].numpy().tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert json.loads(printed) == inputs.expected_counts(values, 0, 1, 10).tolist()


def test_a_saved_model_refuses_a_run_time_range(tmp_path):
    inner = tf.function(lambda x: truebin.histogram(x).counts)
    inner(tf.ones(3))
    with pytest.raises(ValueError, match=r"SavedModel.* needs a constant range"):
        tf.saved_model.save(module_of(lambda x: inner(x)), tmp_path)


def test_name_labels_the_node_in_a_graph_that_a_session_runs():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        x = tf.compat.v1.placeholder(tf.float32)
        assert truebin.histogram_fixed_width(x, (0, 1), 2, name="spread").op.name == "spread"
        assert session.run("spread:0", {x: [0.5, 2]}).tolist() == [0, 2]
        as_floats = truebin.histogram(x, 2, (0, 1), dtype=tf.float32).counts
        assert session.run(as_floats, {x: [0.5, 2]}).tolist() == [0, 1]
        with pytest.raises(tf.errors.InvalidArgumentError, match="values holds NaN"):
            session.run("spread:0", {x: [np.nan]})


def test_variables_may_be_values_range_and_weights():
    values, bounds = tf.Variable([0.1, 0.3, 0.3]), tf.Variable([0, 0.4])

    def counts():
        return truebin.histogram(values, 4, bounds, weights=values).counts

    for function in (counts, tf.function(counts)):
        with tf.GradientTape() as tape:
            found = function()
        assert np.flatnonzero(found).tolist() == [1, 3]
        assert tape.gradient(found, values).numpy().tolist() == [1, 1, 1]


def test_a_range_may_have_an_unknown_shape():
    @tf.function(input_signature=[tf.TensorSpec(None)] * 3)
    def counts(x, bounds, hi):
        return [truebin.histogram_fixed_width(x, one, 2) for one in (bounds, (0, hi))]

    assert [one.numpy().tolist() for one in counts([0.3], [0, 0.6], 1)] == [[0, 1], [1, 0]]


def test_a_graph_needs_a_constant_bin_count():
    with pytest.raises(ValueError, match="nbins sets the shape of the result"):
        GRAPH.run(lambda x, n: truebin.histogram_fixed_width(x, (0, 1), n), np.ones(2), np.array(5))


@pytest.mark.parametrize("way", [GRAPH, XLA], ids=["graph", "xla"])
def test_a_ladder_in_a_graph_needs_a_constant_range(way):
    check_ladders_need_a_range(way)


@pytest.mark.parametrize("way", [EAGER, GRAPH], ids=["eager", "graph"])
def test_weights_have_a_gradient_in_two_dimensions(way, rng):
    weighted, arrays, expected = joint_gradient_case(rng)

    def gradient(weights, *others):
        with tf.GradientTape() as tape:
            tape.watch(weights)
            loss = weighted(
                tf.cast(weights, tf.float64), *others[:2], tf.cast(others[2], "float64")
            )
        return tf.convert_to_tensor(tape.gradient(loss, weights))

    assert_array_equal(way.run(gradient, *arrays), expected)


@pytest.mark.parametrize("jit_compile", [False, True])
def test_blocks_add_up_at_any_length(rng, jit_compile):
    specs = [tf.TensorSpec([None]), tf.TensorSpec([None], tf.bool)]
    inner = tf.function(tenths_where).get_concrete_function(*specs)  # As in a SavedModel.
    traced = tf.function(lambda *given: inner(*given), specs, jit_compile=jit_compile)
    check_blocks(Way(lambda _, *arrays: traced(*arrays)), rng, ops._BLOCK)


def test_xla_counts_values_whose_number_depends_on_the_data(rng):
    for size in (50, 2 * ops._BLOCK + 9):
        values = finite_tenths(rng, size)
        counts = XLA.run(lambda x: truebin.histogram(x[x > 0.25], 10, (0, 1)).counts, values)
        assert_array_equal(counts, truebin.histogram(values[values > 0.25], 10, (0, 1)).counts)


def test_calls_share_their_traced_loop_but_not_their_range():
    def both(x):
        return [truebin.histogram(x, 4, bounds).counts for bounds in [(1, 5), (1, 9)]]

    traced = tf.function(both).get_concrete_function(tf.TensorSpec([None]))
    library = traced.graph.as_graph_def().library.function
    assert sum("While" in node.op for one in library for node in one.node_def) == 1
    assert np.array(traced(tf.constant([2.5, 4.0]))).tolist() == [[0, 1, 0, 1], [1, 1, 0, 0]]


def test_nan_in_any_block_is_an_error():
    for place in (0, -1):
        values = np.zeros(2 * ops._BLOCK + 1, np.float32)
        values[place] = np.nan
        with pytest.raises(tf.errors.InvalidArgumentError, match="values holds NaN"):
            GRAPH.run(lambda x: truebin.histogram_fixed_width(x, (0, 1), 10), values)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float8_e5m2"])
def test_tensors_are_not_copied(dtype):
    values = tf.constant(np.ones(2**22, dtype))
    tracemalloc.start()
    counts, _ = truebin.histogram(values, 2, (0, 1), weights=values)
    filled = truebin.Histogram(2, (0, 1)).fill(values, values)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert counts.numpy().tolist() == filled.values().tolist() == [0, 2**22]
    assert peak < 2**21


def test_text_is_refused():
    with pytest.raises(TypeError, match="text data"):
        truebin.histogram(tf.constant(["1"]))
