"""What only a real GPU can show: streams, waiting, memory pools, contention and size."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from gpu_arrays import HAS_GPU

import truebin
from reference import inputs

pytestmark = pytest.mark.skipif(not HAS_GPU, reason="needs an NVIDIA GPU")

SIZE = 2**22
THREES = [0, 0, 0, SIZE]


def side_stream(gpu):
    """A context manager for a stream that never waits for the default one, and PyTorch's view."""
    if gpu.module is torch:
        stream = torch.cuda.Stream()
        return torch.cuda.stream(stream), stream
    stream = gpu.module.cuda.Stream(non_blocking=True)
    return stream, torch.cuda.ExternalStream(stream.ptr)


def hold_up(stream):
    """For about a second, without the host."""
    with torch.cuda.stream(stream):
        torch.cuda._sleep(2 * 10**9)


def count(values, **options):
    return truebin.histogram(values, 4, (0, 4), **options).counts


@pytest.mark.parametrize("options", [{}, {"density": True}, {"dtype": "int32"}], ids=str)
def test_a_call_follows_the_work_on_a_side_stream_and_does_not_wait(options, gpu):
    scope, stream = side_stream(gpu)
    with scope:
        values = gpu.put(np.zeros(SIZE, "f4"))
        # Loading a kernel and growing a pool may wait for the device, so both happen first.
        values += 0
        count(values, **options)
        stream.synchronize()

        hold_up(stream)
        values += 3
        counts = count(values, **options)
        assert not stream.query()
        assert gpu.get(counts).tolist() == ([0, 0, 0, 1] if "density" in options else THREES)


def test_an_automatic_range_is_measured_on_the_side_stream(gpu):
    scope, stream = side_stream(gpu)
    with scope:
        values = gpu.put(np.arange(5, dtype="f4"))
        values += 0
        truebin.histogram(values, 4)
        hold_up(stream)
        values += 3
        assert gpu.get(truebin.histogram(values, 4).edges).tolist() == [3, 4, 5, 6, 7]


def test_an_input_that_is_dropped_is_not_reused_before_it_is_read(gpu):
    threes, ones = np.full(SIZE, 3, "f4"), np.ones(SIZE, "f4")
    values = gpu.put(threes)
    scope, stream = side_stream(gpu)
    torch.cuda.synchronize()
    with scope:
        count(values)
        stream.synchronize()
        hold_up(stream)
        counts = count(values)
    del values
    others = [gpu.put(ones) for _ in range(4)]  # From the default stream's pool, as it was.
    torch.cuda.synchronize()
    assert gpu.get(counts).tolist() == THREES
    del others


def test_weights_of_the_other_library_follow_their_own_stream(on_cupy, on_torch):
    values, weights = on_cupy.put(np.full(SIZE, 3, "f4")), on_torch.put(np.zeros(SIZE, "f4"))
    weights += 0
    count(values, weights=weights)
    torch.cuda.synchronize()
    scope, stream = side_stream(on_torch)
    with scope:
        hold_up(stream)
        weights += 1
        assert on_cupy.get(count(values, weights=weights)).tolist() == THREES
    assert on_torch.get(count(weights * 3, weights=values / 3)).tolist() == THREES


def test_a_thread_that_has_never_used_cuda(gpu):
    values = gpu.put(np.full(SIZE, 3, "f4"))
    with ThreadPoolExecutor(1) as pool:
        assert gpu.get(pool.submit(count, values).result()).tolist() == THREES


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_an_array_on_a_device_that_is_not_current(gpu):
    with torch.cuda.device(1) if gpu.module is torch else gpu.module.cuda.Device(1):
        values = gpu.put(np.full(SIZE, 3, "f4"))
    counts = count(values)
    assert counts.__dlpack_device__()[1] == 1
    assert torch.cuda.current_device() == 0
    assert gpu.get(counts).tolist() == THREES


def test_capture_in_a_cuda_graph_is_refused(on_torch):
    values = on_torch.put(np.zeros(SIZE, "f4"))
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        values += 1
        with pytest.raises(RuntimeError, match="cannot be captured"):
            count(values)


def test_a_compiled_function_runs_the_kernels(on_torch):
    compiled = torch.compile(lambda values: count(values + 1), fullgraph=True, backend="aot_eager")
    assert on_torch.get(compiled(on_torch.put(np.full(SIZE, 2, "f4")))).tolist() == THREES


@pytest.mark.parametrize("bins", [1, 100, 4096, 50_000, 2**20])
@pytest.mark.parametrize("weighted", [False, True])
def test_no_addition_is_lost_when_the_whole_device_contends(bins, weighted, on_cupy, rng):
    values = rng.standard_normal(2**25, np.float32)
    values[rng.random(values.size) < 0.3] = 0
    values[::5] = rng.choice(inputs.hard_values("f4", -4, 4, 100), values[::5].size)
    weights = rng.integers(-(2**35), 2**35, values.size) if weighted else None
    expected, _ = truebin.histogram(values, bins, (-4, 4), weights=weights)
    values, weights = on_cupy.put(values), on_cupy.put(weights) if weighted else None
    for _ in range(5):
        counts, _ = truebin.histogram(values, bins, (-4, 4), weights=weights)
        assert np.array_equal(on_cupy.get(counts), expected)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i8"])
def test_quantiles_are_those_of_a_sort_when_the_whole_device_contends(dtype, gpu, rng):
    values = (rng.standard_normal(2**24 + 1) * 1000).astype(dtype)
    values[rng.random(values.size) < 0.3] = 0
    eighths = np.sort(values)[:: 2**21]
    values = gpu.put(values)
    for _ in range(3):
        found = truebin.quantile(values, np.arange(9) / 8, method="lower")
        assert np.array_equal(gpu.get(found), eighths)


def test_a_median_follows_the_work_on_a_side_stream(gpu):
    scope, stream = side_stream(gpu)
    with scope:
        values = gpu.put(np.arange(5, dtype="f4"))
        values += 0
        truebin.median(values)
        hold_up(stream)
        values += 3
        assert gpu.get(truebin.median(values)) == 5


def test_more_than_four_billion_values(on_torch):
    size = 2**32 + 5
    if torch.cuda.mem_get_info()[0] < 2.2 * size:
        pytest.skip("needs a GPU with 9 GiB of free memory")
    values = torch.ones(size, dtype=torch.uint8, device="cuda")
    values[-1] = 3
    assert on_torch.get(count(values)).tolist() == [0, size - 1, 0, 1]
    assert on_torch.get(truebin.histogram(values, 2).edges).tolist() == [1, 2, 3]
    assert on_torch.get(truebin.quantile(values, [0.5, 1], method="lower")).tolist() == [1, 3]
    indices = truebin.histogram_fixed_width_bins(values, (0, 4), 4, "int8")
    assert on_torch.get(indices[-3:]).tolist() == [1, 1, 3]
    with pytest.raises(OverflowError, match=f"{size - 1} does not fit dtype int32"):
        truebin.histogram_fixed_width(values, (0, 4), 4)
