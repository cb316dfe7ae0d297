import io
import subprocess
import sys
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import torch
from framework_contract import (
    BATCHED,
    ConstantRanges,
    RunTimeRanges,
    Way,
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
)
from numpy.testing import assert_allclose, assert_array_equal
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.utils._python_dispatch import TorchDispatchMode

import truebin
from reference import inputs
from truebin._arrays import intake
from truebin._frameworks.torch import operators, ops

DTYPES = [dtype for dtype in inputs.DTYPES if hasattr(torch, dtype.name)]
traces_item = pytest.mark.skipif(torch.__version__ < "2.6", reason="it cannot trace Tensor.item")


def tensor_of(array):
    raw = torch.from_numpy(np.array(array).view(f"i{array.itemsize}"))
    return raw.view(getattr(torch, array.dtype.name))


def run_eagerly(function, *arrays):
    return flat_results(function(*map(tensor_of, arrays)), torch.Tensor.numpy)


def run_compiled(function, *arrays, backend="aot_eager", **options):
    torch.compiler.reset()
    return run_eagerly(torch.compile(function, fullgraph=True, backend=backend, **options), *arrays)


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *tensors):
        return flat_results(self.function(*tensors), lambda one: one)


@pytest.fixture
def lowered(monkeypatch):
    """As on a device for which there is no kernel."""
    monkeypatch.setattr(ops, "has_kernels", lambda values: False)
    return Way(run_eagerly)


@pytest.fixture(params=["eager", "lowered"])
def eager_way(request):
    return request.getfixturevalue("lowered") if request.param == "lowered" else Way(run_eagerly)


class TestEager(ConstantRanges, RunTimeRanges):
    @pytest.fixture
    def way(self, eager_way):
        return eager_way

    @pytest.mark.parametrize("dtype", DTYPES, ids=str)
    def test_every_type_is_binned_as_the_oracle_says(self, way, dtype):
        check_type(way, dtype)

    @pytest.mark.parametrize("name", BATCHED)
    def test_vmap_equals_a_loop(self, way, rng, name):
        check_vmap(way, rng, torch.vmap, BATCHED[name])

    def test_estimators_and_several_dimensions_give_tensors(self, way, rng):
        def calls(x, y, points):
            counts, edges = truebin.histogramdd(points, (2, 3))
            return [
                *truebin.histogram(x, "fd"),
                truebin.histogram_bin_edges(x, "sturges"),
                *truebin.histogram2d(x, y, 10, weights=y),
                truebin.histogramdd([x, y], 4, where=x > 0.5).counts,
                counts,
                *edges,
            ]

        check_like_numpy(way, calls, *finite_tenths(rng, (2, 99)), finite_tenths(rng, (99, 2)))

    def test_64_bit_weights_sum_exactly_or_overflow(self, way):
        def total(x, weights):
            return truebin.histogram(x, 1, (0, 1), weights=weights).counts

        values = np.zeros(3, np.float32)
        assert way.run(total, values, np.array([2**62 + 1, -5, 2**61])) == [2**62 + 2**61 - 4]
        for weights in (np.array([2**62, 2**62, 0]), np.array([2**63, 0, 0], np.uint64)):
            with pytest.raises(OverflowError):
                way.run(total, values, weights)

    @pytest.mark.usefixtures("way")
    def test_out_is_overwritten_but_not_after_an_error(self):
        out = torch.full((4,), 7, dtype=torch.int8)
        with pytest.raises(OverflowError):
            truebin.histogram(torch.zeros(200), range=(0, 1), out=out)
        with pytest.raises(ValueError, match=r"out has shape \(4,\)"):
            truebin.histogram(torch.zeros(2), 3, out=out)
        assert out.tolist() == [7] * 4
        assert truebin.histogram(torch.tensor([0.25, 1]), range=(0, 1), out=out).counts is out
        assert out.tolist() == [0, 1, 0, 1]


class TestCompiled(ConstantRanges, RunTimeRanges):
    @pytest.fixture
    def way(self):
        return Way(run_compiled)

    @pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.uint64])
    def test_types_that_numpy_or_an_operator_finds_hard(self, way, dtype):
        check_type(way, np.dtype(dtype))

    def test_inductor_compiles_a_step_with_dynamic_shapes(self, rng):
        def step(x, bounds):
            counts, edges = truebin.histogram(x.T, 10, axis=0)
            return counts, edges, truebin.histogram_fixed_width_bins(x.T, bounds, 10, torch.int8)

        way = Way(lambda *given: run_compiled(*given, backend="inductor", dynamic=True))
        values, bounds = finite_tenths(rng, (5, 30)), np.array([0, 1], "f4")
        counts, edges, indices = way.run(step, values, bounds)
        expected = truebin.histogram(values, 10, axis=1)
        assert_array_equal(counts, expected.counts)
        assert_array_equal(edges, expected.edges)
        assert_array_equal(indices, inputs.expected_indices(values.T, 0, 1, 10))

    def test_bins_and_bounds_may_change_between_calls(self, rng):
        torch.compiler.reset()
        compiled = torch.compile(truebin.histogram, fullgraph=True, backend="aot_eager")
        for size, bins, hi in [(20, 10, 1.0), (30, 7, 0.7), (40, 3, 0.3)]:
            values = tenths(rng, size)
            counts, _ = compiled(tensor_of(values), bins, (0, hi))
            assert_array_equal(counts, inputs.expected_counts(values, 0, hi, bins))

    @traces_item
    def test_nbins_may_be_a_constant_tensor(self, way):
        found = way.run(
            lambda x: truebin.histogram_fixed_width(x, (0, 1), torch.tensor(2)), np.ones(3)
        )
        assert found.tolist() == [0, 3]

    @traces_item
    def test_nbins_from_the_data_is_refused(self, way):
        with pytest.raises(Exception, match="a graph needs it constant"):
            way.run(lambda x: truebin.histogram_fixed_width(x, (0, 1), x[0]), np.ones(3, int))

    def test_calls_without_an_operator_break_the_graph(self, rng):
        def calls(x):
            # PyTorch 2.5 cannot break a graph in the middle of a list.
            estimated = truebin.histogram(x, "auto")
            laddered = truebin.histogram(x, truebin.Width(0.1))
            return [*estimated, *laddered]

        way = Way(lambda function, x: run_eagerly(torch.compile(function, backend="eager"), x))
        check_like_numpy(way, calls, finite_tenths(rng, 50))

    def test_an_exported_ladder_needs_a_constant_range(self):
        def export(function, x):
            torch.export.export(Module(function), (tensor_of(x),), strict=False)

        check_ladders_need_a_range(Way(export))


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_takes_any_length_and_survives_saving(rng, strict):
    module = Module(lambda x: [*truebin.histogram(x), truebin.histogram_fixed_width(x, (0, 1), 10)])
    shapes = torch.export.ShapesCollection()
    example = torch.zeros(5)
    shapes[example] = {0: torch.export.Dim("length")}
    file = io.BytesIO()
    program = torch.export.export(module, (example,), dynamic_shapes=shapes, strict=strict)
    torch.export.save(program, file)
    file.seek(0)
    loaded = torch.export.load(file).module()
    check_like_numpy(
        Way(lambda _, x: run_eagerly(loaded, x)), module.function, finite_tenths(rng, 77)
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda x, w: truebin.histogram_fixed_width(x, (0, 0.7), 10, axis=1),
        lambda x, w: truebin.histogram_fixed_width_bins(x, (0, torch.tensor(0.7)), 10, np.int16),
        lambda x, w: truebin.histogram(x, 10, "slice", axis=0),
        lambda x, w: truebin.histogram(x, 10, density=True, weights=w).counts.sum().backward(),
        lambda x, w: truebin.histogram_bin_edges(x, torch.tensor([0, 1, 5])),
    ],
)
def test_the_operator_passes_opcheck(rng, call):
    recorded = []

    class Recording(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments, options=None):
            if function is operator:
                recorded.append(arguments)
            return function(*arguments, **options or {})

    operator = operators.torch.ops.truebin.run.default
    with Recording():
        call(tensor_of(finite_tenths(rng, (4, 6))).T, torch.ones(4, requires_grad=True))
    assert recorded
    for arguments in recorded:
        assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float8_e4m3fn])
def test_strided_tensors_that_track_gradients_are_not_copied(dtype):
    tensor = torch.ones(2048, 2048).to(dtype).requires_grad_().T[::2]
    where = torch.ones(1024, 2048, dtype=torch.bool)
    tracemalloc.start()
    with torch.no_grad(), torch.profiler.profile(profile_memory=True) as profile:
        counts, _ = truebin.histogram(tensor, 2, (0, 1), weights=tensor, where=where)
        filled = truebin.Histogram(2, (0, 1)).fill(tensor, tensor, where=where)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert counts.tolist() == filled.values().tolist() == [0, 2**21]
    assert peak < 2**20
    assert max(event.cpu_memory_usage for event in profile.events()) < 2**10


def test_counts_in_a_differentiated_function_are_constants():
    def loss(x):
        counts, edges = truebin.histogram(x, 2)
        indices = truebin.histogram_fixed_width_bins(x, (0, 3), 3)
        return (x * indices).sum() * counts[1] + edges[2]

    torch.compiler.reset()
    x = torch.tensor([0.5, 2, 2.5], requires_grad=True)
    for function in (loss, torch.compile(loss, fullgraph=True, backend="aot_eager")):
        assert torch.autograd.grad(function(x), x)[0].tolist() == [0, 4, 4]
    assert torch.func.grad(loss)(x).tolist() == [0, 4, 4]


def test_each_weight_gets_the_gradient_of_its_bin(eager_way, rng):
    *arrays, expected = gradient_case(rng)
    values, weights, factors = map(tensor_of, arrays)

    def loss(weights, values=values, factors=factors):
        counts, _ = truebin.histogram(values, 10, (0, 1), weights=weights, axis=-1)
        return (counts * factors).sum()

    torch.compiler.reset()
    for function in (loss, torch.compile(loss, fullgraph=True, backend="aot_eager")):
        tracked = weights.clone().requires_grad_()
        assert_array_equal(torch.autograd.grad(function(tracked), tracked)[0], expected)
    assert_array_equal(torch.func.grad(loss)(weights), expected)
    assert_array_equal(torch.func.grad(loss)(weights[0]), expected.sum(0))
    assert_array_equal(torch.func.jacfwd(loss)(weights), expected)
    assert_array_equal(torch.vmap(torch.func.grad(loss))(weights, values, factors), expected)
    with forward_ad.dual_level():
        dual = loss(forward_ad.make_dual(weights, torch.ones_like(weights)))
        assert forward_ad.unpack_dual(dual).tangent == expected.sum()


def test_weights_have_a_gradient_in_two_dimensions(rng):
    weighted, arrays, expected = joint_gradient_case(rng)
    weights, *others = map(tensor_of, arrays)

    def loss(weights):
        return weighted(weights, *others).sum()

    torch.compiler.reset()
    for function in (loss, torch.compile(loss, fullgraph=True, backend="aot_eager")):
        tracked = weights.clone().requires_grad_()
        assert_array_equal(torch.autograd.grad(function(tracked), tracked)[0], expected)
    assert_array_equal(torch.func.jacfwd(loss)(weights), expected)


def test_a_density_is_differentiated_through_its_total(rng):
    values, weights, factors, _ = (one[0] for one in gradient_case(rng))
    tracked = tensor_of(weights).double().requires_grad_()
    density, _ = truebin.histogram(tensor_of(values), 10, (0, 1), True, tracked)
    density.backward(tensor_of(factors))
    assert_allclose(tracked.grad, density_gradient(values, weights, factors), atol=1e-12)


def test_meta_tensors_give_shapes_and_types():
    counts, edges = truebin.histogram(torch.empty(3, 5, device="meta"), 7, "slice", axis=1)
    assert (counts.shape, counts.dtype, counts.is_meta) == ((3, 7), torch.int64, True)
    assert (edges.shape, edges.dtype) == ((3, 8), torch.float32)


def test_cuda_has_kernels_which_never_get_a_fake_tensor():
    with FakeTensorMode():
        tensor = torch.empty(3, device="cuda")
    assert ops.has_kernels(tensor)
    assert intake.read(tensor, "a").place == "graph"  # A fake tensor has no memory to read.


def test_a_bound_in_a_graph_may_have_any_number_of_digits():
    values = torch.tensor([[2**63, 2**63 + 1]], dtype=torch.uint64)
    counts = torch.vmap(lambda x: truebin.histogram(x, 2, (0, 2**64 + 1)).counts)(values)
    assert counts.tolist() == [[1, 1]]


def test_numpys_rule_gives_bfloat16_edges():
    _, edges = truebin.histogram(torch.tensor([0, 1], dtype=torch.bfloat16), 2, rule="numpy")
    assert edges.tolist() == [0, 0.5, 1]


def test_an_accumulator_cannot_be_filled_inside_a_transform():
    with pytest.raises(TypeError, match="values is being traced"):
        torch.vmap(truebin.Histogram().fill)(torch.ones(2, 2))


def test_bounds_may_be_bfloat16_and_track_gradients():
    x = torch.tensor([0, 0.5, 1], dtype=torch.bfloat16, requires_grad=True)
    assert truebin.histogram(x, 2, (x.min(), x.max())).counts.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (torch.zeros(2, dtype=torch.complex64), "complex64 data"),
        (torch.zeros(2, device="meta"), "not in host memory"),
    ],
)
def test_tensors_that_cannot_be_read_are_refused(tensor, message):
    with pytest.raises(TypeError, match=message):
        truebin.Histogram(2, (0, 1)).fill(tensor)


def test_torch_may_be_imported_later_and_compile_the_first_call():
    script = """
import sys, truebin
assert not {"torch", "jax", "tensorflow", "onnx"} & set(sys.modules)
import torch
step = torch.compile(lambda x: truebin.histogram(x, 2), fullgraph=True, backend="eager")
print(step(torch.arange(3)).counts.tolist())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[1, 2]\n"


def test_importing_truebin_after_torch_registers_the_operators_but_loads_no_compiler():
    script = """
import sys, torch, truebin
assert hasattr(torch.ops.truebin, "run")
truebin.histogram2d(torch.ones(2), torch.ones(2))
assert "torch._dynamo" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_import_and_eager_calls_do_not_depend_on_registering_the_operator():
    script = """
import torch
del torch.library.register_fake
import truebin
print(truebin.histogram(torch.arange(3), 2, axis=0).counts.tolist())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[1, 2]\n"


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_a_tensor_may_be_the_range_of_a_numpy_array(dtype):
    bounds = torch.tensor([0, 3], dtype=dtype, requires_grad=True)
    for given in (bounds, tuple(bounds)):
        assert truebin.histogram(np.array([0, 1, 1, 3]), 3, given).counts.tolist() == [1, 2, 1]


@pytest.mark.parametrize("bounds", [None, (0, 4)])
def test_later_small_fills_read_each_tensor_by_its_own_type(bounds):
    histogram = truebin.Histogram(4, bounds)
    for dtype in [torch.int16, torch.bfloat16, torch.float32] * 2:
        histogram.fill(torch.tensor([0, 1, 1, 3], dtype=dtype))
    assert histogram.values().tolist() == [6, 12, 0, 6]
    assert histogram.above == 0
