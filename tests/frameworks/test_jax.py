import os
import subprocess
import sys
import tracemalloc
from functools import partial
from pathlib import Path

import jax
import jax.export
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from framework_contract import (
    BATCHED,
    ConstantRanges,
    RunTimeRanges,
    Way,
    check_blocks,
    check_ladders_need_a_range,
    check_like_numpy,
    check_type,
    check_vmap,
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
from truebin import _core
from truebin._frameworks.jax import ops

# One of each kind that the lowering tells apart.
DTYPES = [
    "bool",
    "int32",
    "uint32",
    "float16",
    "bfloat16",
    "float32",
    "float8_e4m3fnuz",
    "float8_e8m0fnu",
]
WIDE_DTYPES = [dtype for dtype in inputs.DTYPES if dtype.itemsize == 8]


def to_numpy(array):
    assert isinstance(array, jax.Array)
    return np.asarray(array)


def run_eagerly(function, *arrays):
    return flat_results(function(*map(jnp.asarray, arrays)), to_numpy)


def run_jitted(function, *arrays):
    return run_eagerly(jax.jit(lambda *given: function(*given)), *arrays)


def run_exported(function, *arrays):
    plain = jax.jit(lambda *given: flat_results(function(*given), lambda one: one))
    return run_eagerly(jax.export.export(plain)(*arrays).call, *arrays)


EAGER, JITTED, EXPORTED = Way(run_eagerly), Way(run_jitted), Way(run_exported, False)


@pytest.fixture(params=[False, True], ids=["x32", "x64"])
def x64(request):
    with ops.enable_x64(request.param):
        yield request.param


@pytest.fixture
def no_kernel(monkeypatch):
    """As on a device other than the CPU."""
    monkeypatch.setattr(ops, "PLATFORMS_WITH_KERNELS", ())


class TestOnTheKernels(ConstantRanges, RunTimeRanges):
    @pytest.fixture(params=[EAGER, JITTED], ids=["eager", "jit"])
    def way(self, request):
        return request.param

    @pytest.mark.parametrize("dtype", ["bool", "uint32", "bfloat16", "float8_e4m3fn", "float32"])
    def test_types_are_binned_as_the_oracle_says(self, way, dtype):
        check_type(way, np.dtype(dtype))

    def test_counts_have_the_widest_type_of_the_mode(self, way, x64):
        def calls(x):
            return [
                truebin.histogram(x).counts,
                truebin.histogram_fixed_width_bins(x, (0, 1), 2, jnp.int64),
                truebin.histogram(x, weights=x).counts,
                truebin.histogram(x.astype(int)).edges,
            ]

        found = way.run(calls, np.ones(2, np.float32))
        assert [one.dtype.str[1:] for one in found] == [k + "48"[x64] for k in "iiff"]
        assert found[1].tolist() == [1, 1]

    def test_a_sum_beyond_int32_is_an_error_without_64_bit_mode(self, way):
        with pytest.raises(Exception, match="does not fit"):
            way.run(lambda x: truebin.histogram(x, weights=x), np.full(2, 2**30, np.int32))


@pytest.mark.usefixtures("no_kernel")
class TestLoweredUnderJit(RunTimeRanges):
    @pytest.fixture
    def way(self):
        return Way(run_jitted, False)


class TestExported(ConstantRanges):
    @pytest.fixture
    def way(self):
        return EXPORTED

    @pytest.mark.parametrize("dtype", DTYPES)
    def test_types_are_binned_as_the_oracle_says(self, way, dtype):
        check_type(way, np.dtype(dtype))

    def test_a_serialized_program_takes_any_length_on_any_platform(self, rng, x64):
        function = jax.jit(lambda x: truebin.histogram(x, 10, (0, 1), axis=1).counts)
        shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("rows, length"), np.float32)
        if jax.__version_info__ < (0, 7, 2) and not x64:
            with pytest.raises(ValueError, match="symbolic shapes need JAX"):
                jax.export.export(function)(shape)
            return
        exported = jax.export.export(function, platforms=["cpu", "cuda", "tpu"])(shape)
        assert "custom_call @xla" not in exported.mlir_module()
        values = tenths(rng, (2, 77))
        counts = jax.export.deserialize(exported.serialize()).call(values)
        assert_array_equal(counts, [inputs.expected_counts(row, 0, 1, 10) for row in values])

    @pytest.mark.skipif(jax.__version_info__ < (0, 7, 2), reason="needs JAX 0.7.2")
    def test_blocks_add_up_at_any_length(self, rng):
        length = jax.export.symbolic_shape("length")
        shapes = [jax.ShapeDtypeStruct(length, dtype) for dtype in (np.float32, bool)]
        exported = jax.export.export(jax.jit(tenths_where))(*shapes)
        assert "stablehlo.while" in exported.mlir_module()
        check_blocks(Way(lambda _, *x: exported.call(*x)), rng, ops._BLOCK, shortest=1)

    def test_a_run_time_range_is_refused(self, way):
        for function in (truebin.histogram, lambda x: truebin.histogram_fixed_width(x, x)):
            with pytest.raises(ValueError, match=r"jax\.export needs a constant range"):
                way.run(function, np.array([0, 1], np.float32))


@pytest.mark.parametrize("way", [JITTED, EXPORTED], ids=["jit", "export"])
@pytest.mark.parametrize("dtype", WIDE_DTYPES, ids=str)
def test_64_bit_types_are_binned_as_the_oracle_says(way, dtype):
    with ops.enable_x64(True):
        check_type(way, dtype)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn])
def test_a_fused_rounding_is_not_skipped(dtype):
    values = np.linspace(0.09, 0.91, 999, dtype=np.float32)
    rounded = np.asarray(jnp.asarray(values).astype(dtype))
    found = EXPORTED.run(
        lambda x: truebin.histogram_fixed_width_bins(x.astype(dtype), (0, 1), 100), values
    )
    assert_array_equal(found, inputs.expected_indices(rounded, 0, 1, 100))


@pytest.mark.usefixtures("no_kernel")
def test_eager_calls_on_another_device_are_lowered_and_can_raise(rng):
    values = finite_tenths(rng, 50)
    check_like_numpy(EAGER, truebin.histogram, values)
    with pytest.raises(ValueError, match="values holds NaN"):
        truebin.histogram_fixed_width(jnp.asarray(values).at[3].set(np.nan), (0, 1))


def test_jit_runs_the_kernel_on_the_buffer_itself(monkeypatch):
    values, seen = jnp.ones(2**20), []
    kernel = _core.count
    monkeypatch.setattr(
        _core,
        "count",
        lambda view, *rest: seen.append(view[3][0][0].ctypes.data) or kernel(view, *rest),
    )
    assert jax.jit(lambda x: truebin.histogram(x, 1).counts)(values).tolist() == [2**20]
    assert seen == [values.unsafe_buffer_pointer()]


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16, jnp.float8_e5m2])
def test_arrays_are_not_copied(dtype):
    values = jnp.ones(2**22, dtype)
    truebin.histogram(values[:1], 2, (0, 1), weights=values[:1])
    tracemalloc.start()
    counts, _ = truebin.histogram(values, 2, (0, 1), weights=values)
    filled = truebin.Histogram(2, (0, 1)).fill(values, values)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert counts.tolist() == filled.values().tolist() == [0, 2**22]
    assert peak < 2**20


@pytest.mark.parametrize("name", BATCHED)
def test_vmap_equals_a_loop(rng, name):
    check_vmap(JITTED, rng, jax.vmap, BATCHED[name])


def test_calls_work_in_nested_vmap_and_in_scan(rng):
    values = finite_tenths(rng, (2, 3, 40))
    expected = truebin.histogram(values, 10, "slice", axis=2).counts

    def counts(x):
        return truebin.histogram(x).counts

    assert_array_equal(jax.vmap(jax.vmap(counts))(values), expected)
    assert_array_equal(jax.lax.map(jax.vmap(counts), values), expected)


def test_counts_in_a_differentiated_function_are_constants():
    def loss(x):
        counts, edges = truebin.histogram(x, 2)
        indices = truebin.histogram_fixed_width_bins(x, (0, 3), 3)
        return (x * indices).sum() * counts[1] + edges[2]

    for gradient in (jax.grad(loss), jax.jit(jax.grad(loss)), jax.grad(jax.jit(loss))):
        assert gradient(jnp.array([0.5, 2, 2.5])).tolist() == [0, 4, 4]


def test_each_weight_gets_the_gradient_of_its_bin(rng, x64):
    values, weights, factors, expected = gradient_case(rng)

    def loss(weights, values, factors):
        counts, _ = truebin.histogram(jnp.asarray(values), 10, (0, 1), weights=weights, axis=-1)
        return (counts * factors).sum()

    gradient = jax.grad(loss)
    for function in (gradient, jax.jit(jax.jacfwd(loss)), jax.jit(jax.vmap(gradient))):
        assert_array_equal(function(weights, values, factors), expected)
    assert_array_equal(run_exported(gradient, weights[0], values, factors), expected.sum(0))


def test_weights_have_a_gradient_in_an_automatic_range():
    def loss(weights, x):
        return truebin.histogram(x, 2, weights=weights).counts @ jnp.array([3.0, 5.0])

    values = jnp.asarray(np.array([0, 2.0**-141, 2.0**-140, np.nan], np.float32))
    assert jax.jit(jax.grad(loss))(jnp.ones(4), values).tolist() == [3, 5, 5, 0]


def test_a_density_is_differentiated_through_its_total(rng):
    values, weights, factors, _ = (one[0] for one in gradient_case(rng))
    with ops.enable_x64(True):
        density = partial(truebin.histogram, jnp.asarray(values), 10, (0, 1), True)
        gradient = jax.jit(jax.grad(lambda w: density(w).counts @ factors))(weights.astype("f8"))
    assert_allclose(gradient, density_gradient(values, weights, factors), atol=1e-12)


def test_weights_have_a_gradient_in_two_dimensions(rng):
    weighted, arrays, expected = joint_gradient_case(rng)
    assert_array_equal(run_jitted(jax.grad(lambda *x: weighted(*x).sum()), *arrays), expected)


def test_a_traced_ladder_needs_a_constant_range():
    check_ladders_need_a_range(JITTED)


def test_what_must_be_constant_or_concrete_says_so():
    with pytest.raises(ValueError, match="nbins sets the shape of the result"):
        jax.jit(truebin.histogram_fixed_width)(jnp.ones(2), (0, 1), 5)
    with pytest.raises(TypeError, match="values is being traced"):
        jax.jit(truebin.Histogram().fill)(jnp.ones(2))


def test_a_handler_that_xla_refuses_leaves_the_lowering():
    script = """
import jax, truebin
def refuse(*_, **__):
    raise RuntimeError("INVALID_ARGUMENT")
jax.ffi.register_ffi_target = refuse
counts = lambda x: truebin.histogram(x, 2).counts
print(counts(jax.numpy.arange(3)), jax.jit(counts)(jax.numpy.arange(3)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[1 2] [1 2]\n"


@pytest.mark.skipif(not hasattr(jax, "set_mesh"), reason="needs JAX 0.7.2")
def test_sharded_arrays_are_counted_where_they_are():
    flags = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    script = Path(__file__).with_name("jax_on_two_devices.py")
    subprocess.run([sys.executable, script], env=os.environ | flags, check=True)


def test_python_exits_cleanly_while_a_program_is_still_running():
    script = """
import truebin, jax
counts = lambda i, total: total + truebin.histogram(jax.numpy.arange(2**20) + i).counts
running = jax.jit(lambda start: jax.lax.fori_loop(0, 10**6, counts, start))
result = running(jax.numpy.zeros(10, int))
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 0
