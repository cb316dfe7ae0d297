"""Bad arguments get the host's errors; what only a GPU refuses gets an error that says why."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from cuda.bindings import driver
from gpu_arrays import HAS_GPU

import odd_arguments
import truebin
from truebin._executors.cuda import compiler

VALUES = np.array([[0, 1, np.nan]] * 300, "f4")


@pytest.mark.parametrize(
    ("function", "options"),
    [
        ("histogram", {"bins": 0}),
        ("histogram", {"bins": 2.5}),
        ("histogram", {"bins": 2**28 + 1}),
        ("histogram", {"bins": [2, 1]}),
        ("histogram", {"bins": [1, 2], "range": "slice"}),
        ("histogram", {"range": (1, 0)}),
        ("histogram", {"range": (0, np.inf)}),
        ("histogram", {"range": "row"}),
        ("histogram", {"range": ([0, 1], 5), "axis": 1}),
        ("histogram", {"axis": 2}),
        ("histogram", {"weights": np.ones(4)}),
        ("histogram", {"where": np.ones(3, "i4")}),
        ("histogram", {"where": np.ones((2, 3), bool)}),
        ("histogram", {"out": np.ones((2, 3), "i8")}),
        ("histogram", {"out": np.ones((), "i8")}),
        ("histogram", {"out": np.ones(3, "i8"), "density": True}),
        ("histogram", {"out": np.ones(3, "i8"), "dtype": "i4"}),
        ("histogram", {"dtype": "u1"}),
        ("histogram", {"closed": "right", "rule": "numpy"}),
        ("histogram", {"threads": 0}),
        ("histogram_fixed_width", {"value_range": (0, 1)}),
        ("histogram_fixed_width", {"value_range": (1, 1)}),
        ("histogram_fixed_width", {"value_range": (0, 1), "nan": "omit", "dtype": "i1"}),
        ("histogram_fixed_width_bins", {"value_range": (0, 1)}),
        ("histogram_fixed_width_bins", {"value_range": (0, 1), "nan": "omit", "dtype": "u1"}),
        (
            "histogram_fixed_width_bins",
            {"value_range": (0, 1), "nbins": 129, "nan": "omit", "dtype": "i1"},
        ),
        ("histogramdd", {"bins": (2, 3)}),
        ("histogramdd", {"bins": 2**10}),
        ("histogram2d", {"y": np.ones(4)}),
    ],
    ids=str,
)
def test_errors_are_the_hosts(function, options, gpu):
    with pytest.raises((ValueError, TypeError, OverflowError)) as on_host:
        getattr(truebin, function)(VALUES, **options)
    moved = {
        name: gpu.put(one) if isinstance(one, np.ndarray) else one for name, one in options.items()
    }
    with pytest.raises(on_host.type) as on_gpu:
        getattr(truebin, function)(gpu.put(VALUES), **moved)
    assert str(on_gpu.value) == str(on_host.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": "scott"}, "cannot name this estimator for data on a GPU"),
        ({"dtype": ">i8"}, "a type that a GPU has"),
    ],
)
def test_what_would_need_the_host_is_refused(options, message, gpu):
    with pytest.raises(TypeError, match=message):
        truebin.histogram(gpu.put(VALUES), **options)


def test_masked_weights_drop_their_values_unless_where_is_on_the_gpu(gpu):
    values, weights = gpu.put(VALUES), np.ma.array([1, 2, 3], mask=[0, 1, 0])
    counts, edges = truebin.histogram(values, 2, weights=weights, where=[True, True, False])
    assert (gpu.get(counts).tolist(), gpu.get(edges).tolist()) == ([0, 300], [-0.5, 0, 0.5])
    with pytest.raises(TypeError, match="masked or null entries cannot go with a where on the GPU"):
        truebin.histogram(values, weights=weights, where=gpu.put(VALUES > 0))


def test_out_may_be_in_host_memory(gpu):
    out = np.zeros(2, "i2")
    assert truebin.histogram(gpu.put(VALUES), out=out).counts is out
    assert out.tolist() == [300, 300]


def test_a_mask_that_dlpack_cannot_describe_is_read_on_the_host(on_cupy):
    import pyarrow

    values, where = on_cupy.put(np.arange(3, dtype="f4")), pyarrow.array([True, False, True])
    counts, _ = truebin.histogram(values, 3, (0, 3), where=where)
    assert on_cupy.get(counts).tolist() == [1, 0, 1]


def test_complex_data_is_refused(gpu):
    with pytest.raises(TypeError, match="a holds complex64 data"):
        truebin.histogram(gpu.put(np.ones(3, "c8")))


def test_out_may_not_repeat_its_elements(gpu):
    out = gpu.module.broadcast_to(gpu.put(np.zeros(1, "i8")), (3,))
    with pytest.raises(ValueError, match="out must be a writable array"):
        truebin.histogram(gpu.put(VALUES), out=out)


def test_a_lazily_negated_tensor_is_read_as_it_shows(on_torch):
    negated = torch._neg_view(on_torch.put(np.array([1, 1, -1], "f4")))
    if not HAS_GPU:  # PyTorch would resolve it into memory that the emulated GPU cannot read.
        negated.resolve_neg = lambda: on_torch.put(np.array([-1, -1, 1], "f4"))
    assert on_torch.get(truebin.histogram(negated, 2, (-1, 1)).counts).tolist() == [2, 1]


def test_misaligned_memory_is_refused(runtime, on_cupy):
    memory = runtime.emulator.empty((17,), "u1")[1:].view("f4")
    with pytest.raises(ValueError, match="a is not aligned"):
        truebin.histogram(on_cupy.module.ndarray(memory))


def test_a_driver_that_does_not_start_is_named(runtime, on_cupy):
    runtime.emulator.state.init_status = 803
    with pytest.raises(RuntimeError, match=r"DRIVER_MISMATCH.*install NVIDIA's driver"):
        truebin.histogram(on_cupy.put(VALUES))


def test_a_driver_for_an_older_release_is_named(runtime, on_cupy):
    driver.cuDriverGetVersion()  # The bindings look for their functions once.
    runtime.emulator.state.version -= 1000 - 90
    with pytest.raises(RuntimeError, match=r"the driver is for CUDA 1[12].*truebin\[cuda12\]"):
        truebin.histogram(on_cupy.put(VALUES))


def test_a_gpu_that_the_compiler_does_not_know_is_named():
    with pytest.raises(RuntimeError, match=r"compute capability 3\.5.*8\.0"):
        compiler.compiled("", 35)


_CALL_WITHOUT = """
import sys, types
class Array:
    shape, dtype, device = (1,), 'float32', types.SimpleNamespace(id=0)
    def __dlpack_device__(self):
        return 2, 0
cupy = sys.modules["cupy"] = types.ModuleType("cupy")
cupy.ndarray, cupy.cuda = Array, types.SimpleNamespace(
    runtime=types.SimpleNamespace(is_hip=False),
    get_current_stream=lambda device: types.SimpleNamespace(ptr=0),
)
import truebin
{}
truebin.histogram(Array())
"""


@pytest.mark.parametrize(
    ("removal", "error", "advice"),
    [
        ("sys.modules['cuda.core'] = None", "ImportError", "pip install 'truebin[cuda]'"),
        ("sys.modules['cuda.bindings'] = None", "ImportError", "pip install 'truebin[cuda]'"),
        ("import os; os.environ['CUDA_VISIBLE_DEVICES'] = ''", "RuntimeError", "install NVIDIA's"),
    ],
)
def test_what_is_missing_is_named_with_the_way_to_get_it(removal, error, advice):
    command = [sys.executable, "-c", _CALL_WITHOUT.format(removal)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    last_line = done.stderr.splitlines()[-1]
    assert last_line.startswith(error)
    assert advice in last_line


@pytest.mark.parametrize(
    "name", odd_arguments.CALLS | odd_arguments.MEASURING | odd_arguments.UNCOUNTED
)
def test_odd_arguments_give_the_hosts_result_or_error(name, gpu):
    odd_arguments.assert_like_host(name, lambda call, x: [*map(gpu.get, call(gpu.put(x)))])
