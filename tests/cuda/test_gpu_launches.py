"""What the driver is asked for: the caller's stream and device, no waiting, no data on the host."""

import ctypes
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cuda.bindings import driver
from hypothesis import given
from hypothesis import strategies as st

import truebin
from reference import inputs
from truebin._arrays.number_type import NumberType
from truebin._axes.thresholds import Thresholds
from truebin._core import Binning
from truebin._executors.cuda import schedule
from truebin._executors.cuda.layout import Layout
from truebin._executors.cuda.memory import DeviceArray
from truebin._executors.cuda.table import table_of

VALUES = np.arange(60_000, dtype="f4").reshape(3, -1) % 8
COUNTS = [7500] * 8


@pytest.fixture
def state(runtime):
    return runtime.emulator.state


def test_the_public_functions_serve_cupy_arrays(on_cupy):
    values = on_cupy.put(VALUES)
    assert on_cupy.get(truebin.histogram(values, 8, (0, 8)).counts).tolist() == COUNTS
    assert on_cupy.get(truebin.histogram_fixed_width(values, (0, 8), 8)).tolist() == COUNTS
    assert np.array_equal(
        on_cupy.get(truebin.histogram_fixed_width_bins(values, (0, 8), 8)), VALUES
    )
    assert on_cupy.get(truebin.histogram_bin_edges(values, 7)).tolist() == list(range(8))
    assert on_cupy.get(truebin.histogram2d(values, values, 8).counts).diagonal().tolist() == COUNTS
    assert on_cupy.get(truebin.histogramdd([values], 8).counts).tolist() == COUNTS


@pytest.mark.parametrize(
    ("stream", "handle"), [(0, 1), (2, 2), (0x7F00_1234_5600, 0x7F00_1234_5600)]
)
def test_kernels_go_to_the_current_stream_of_the_arrays_device(stream, handle, runtime, state, gpu):
    runtime.streams = [99, stream]
    with runtime.on_device(1):
        values = gpu.put(VALUES)
    counts, edges = truebin.histogram(values, 8, (0, 8))
    assert (state.last_device, state.last_stream) == (1, handle)
    assert counts.__dlpack_device__() == edges.__dlpack_device__() == (2, 1)
    assert runtime.device == 0
    assert int(driver.cuCtxGetCurrent()[1]) == 0


def test_arrays_on_two_devices_are_refused(runtime, gpu):
    with runtime.on_device(1):
        weights = gpu.put(VALUES)
    with pytest.raises(ValueError, match="weights is on GPU 1, but the values are on GPU 0"):
        truebin.histogram(gpu.put(VALUES), weights=weights)


def test_with_a_given_range_nothing_waits_for_the_device(state, gpu):
    values, where = gpu.put(VALUES), gpu.put(VALUES > 1)
    whole, out = gpu.put(VALUES.astype("i4")), gpu.put(np.zeros(8, "i4"))
    state.waits = 0
    for options in (
        {},
        {"axis": 1},
        {"where": where},
        {"weights": values},
        {"weights": whole},
        {"density": True},
        {"density": True, "dtype": "f4"},
        {"dtype": "f4"},
        {"out": out},
    ):
        before = state.launches
        truebin.histogram(values, 8, (0, 8), **options)
        assert (state.waits, state.launches > before) == (0, True), options
    truebin.histogram(values, [0, 1, 5])
    truebin.histogram(values, 8, ([0, 1, 2], 8), axis=1)
    truebin.histogram2d(values, values, 8, [(0, 8), (0, 8)])
    for function in (truebin.histogram_fixed_width, truebin.histogram_fixed_width_bins):
        function(values, (0, 8), 8, nan="omit")
        function(whole, (0, 8), 8)
    assert state.waits == 0


def test_only_a_few_numbers_go_to_the_host(runtime, gpu):
    values = gpu.put(VALUES)
    truebin.histogram(values, 8)
    truebin.histogram(values, 8, "slice", axis=1)
    truebin.histogram_fixed_width(values, (0, 8), 8)
    assert runtime.downloads == [2, 6, 1]


def test_a_stream_that_is_being_captured_is_refused(runtime, state, gpu):
    runtime.streams[0] = state.capturing_stream = 77
    with pytest.raises(RuntimeError, match="cannot be captured in a CUDA graph"):
        truebin.histogram(gpu.put(VALUES), 8, (0, 8))
    assert int(driver.cuCtxGetCurrent()[1]) == 0


def test_pytorch_is_told_which_stream_reads_its_tensors(runtime, on_torch):
    runtime.streams[0] = 77
    values, weights = on_torch.put(VALUES), on_torch.put(VALUES)
    truebin.histogram(values, 8, (0, 8), weights=weights)
    assert values.recorded_streams == weights.recorded_streams == (77,)


@pytest.mark.parametrize("capturing_stream", [-1, 77])
def test_cupys_memory_is_held_until_the_kernel_has_ended_without_harm_to_a_capture(
    capturing_stream, runtime, state, on_cupy
):
    runtime.is_finished, state.capturing_stream = False, capturing_stream
    first, second = on_cupy.put(VALUES), on_cupy.put(VALUES)
    memory = [weakref.ref(first.data), weakref.ref(second.data)]
    truebin.histogram(first, 8, (0, 8))
    truebin.histogram(second, 8, (0, 8))
    del first
    gc.collect()
    assert memory[0]() is not None
    runtime.is_finished = True
    del second
    assert [one() for one in memory] == [None, None]
    assert bool(runtime.emulator.query_event()) == (capturing_stream == 77)


@pytest.mark.parametrize("reverse", [np.s_[::-1], np.s_[:, ::-1], np.s_[1:0:-1]], ids=str)
def test_reversed_cupy_arrays_go_with_a_tensor(reverse, on_cupy, on_torch, rng):
    weights, where = rng.integers(0, 9, VALUES.shape, "i2"), rng.random(VALUES.shape) < 0.5
    counts, _ = truebin.histogram(
        on_torch.put(VALUES),
        8,
        (0, 8),
        weights=on_cupy.put(weights)[reverse],
        where=on_cupy.put(where)[reverse],
    )
    kept = np.broadcast_to((weights * where)[reverse], VALUES.shape)
    assert np.array_equal(
        on_torch.get(counts), np.bincount(VALUES.astype(int).ravel(), kept.ravel())
    )


def test_another_librarys_array_is_borrowed_until_the_kernel_has_ended(state, on_cupy, on_torch):
    weights = on_torch.put(VALUES)
    state.waits = 0
    counts, _ = truebin.histogram(on_cupy.put(VALUES), 8, (0, 8), weights=weights)
    assert state.waits == 1
    assert on_cupy.get(counts).tolist() == [7500 * value for value in range(8)]


def test_calls_from_several_threads(on_cupy):
    def counts(shift):
        return on_cupy.get(
            truebin.histogram(on_cupy.put(VALUES + shift), 12, (0, 12)).counts
        ).tolist()

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(counts, range(4)))
    assert found == [[0] * shift + COUNTS + [0] * (4 - shift) for shift in range(4)]


@pytest.mark.parametrize(("device", "kibibytes"), [(0, 227), (1, 163), (2, 99), (3, 64)])
def test_all_the_shared_memory_of_a_device_is_used(device, kibibytes, runtime, state, on_cupy, rng):
    runtime.device = device
    values = rng.integers(0, 70_000, 100_000, "i4")
    for bins, least_bytes in ((100, 400), (70_000, kibibytes * 1024 - 8)):
        counts, _ = truebin.histogram(on_cupy.put(values), bins, (0, 70_000))
        assert state.last_shared_bytes >= least_bytes
        expected = np.bincount(values // (70_000 // bins), minlength=bins)
        assert np.array_equal(on_cupy.get(counts), expected)


def test_values_more_than_four_gibibytes_apart(runtime, on_cupy):
    memory = runtime.emulator.empty((5, 2**30 + 16), "u1")[:, :5000]  # The rest is never touched.
    memory[...] = np.arange(5)[:, np.newaxis]
    counts, _ = truebin.histogram(on_cupy.module.ndarray(memory), 5, (0, 5))
    assert on_cupy.get(counts).tolist() == [5000] * 5


@given(
    st.tuples(st.integers(1, 2**20), st.integers(1, 2**40)),
    st.booleans(),
    st.integers(1, 2**28),
    st.sampled_from([3072, 16_384, 58_112]),
    st.integers(1, 600),
)
def test_no_schedule_overflows_a_block(shape, side_by_side, slots, room, blocks_at_once):
    strides = (4, 4 * shape[0]) if side_by_side else (4 * shape[1], 4)
    layout = Layout.of([DeviceArray(0, shape, strides, 4, NumberType("float32"), None)], [1])
    team = schedule.team_with_sums(layout, slots, room)
    plan = schedule.schedule_for(layout, team, blocks_at_once)
    assert team.members * team.pitch <= room
    assert 1 <= plan.members * plan.lanes <= schedule.BLOCK_THREADS
    assert plan.groups * plan.members >= shape[0]
    assert plan.length / plan.parts + 16 * plan.lanes < 2**32


def test_more_values_than_a_kernel_can_number_are_refused(on_cupy):
    values = on_cupy.module.broadcast_to(on_cupy.put(np.zeros(1, "u1")), (2**60,))
    with pytest.raises(ValueError, match="too many for a GPU"):
        truebin.histogram(values, 8, (0, 8))


@pytest.mark.parametrize(
    ("dtype", "lo", "hi", "bins"),
    [
        ("float32", -4, 4, 4096),
        ("float32", 0.1, 0.7, 2**20),
        ("float64", -1e300, 1e300, 100),
        ("uint8", 0, 256, 256),
        ("uint8", 0, 255, 100),
        ("int64", 2**60, 2**60 + 10**9, 1000),
    ],
)
@pytest.mark.parametrize("right", [False, True])
def test_usual_tables_are_guessed_and_not_searched(dtype, lo, hi, bins, right):
    data = NumberType(dtype)
    assert (
        table_of([Thresholds(Binning.from_range(data.code, lo, hi, bins, right))], data).method
        == "guess"
    )


def test_a_guess_is_right_for_tables_as_uneven_as_it_accepts(on_cupy, rng):
    data = NumberType("float32")
    for _ in range(10):
        edges = np.arange(50.0)
        edges[2:-2] += rng.choice([-0.4999, 0.4999, 0.1], 46)
        edges = edges.astype("f4")
        bins = Thresholds(Binning.from_edges(data.code, edges.astype("f8"), False))
        assert table_of([bins], data).method == "guess"
        values = np.r_[inputs.beside(edges, edges.dtype), rng.uniform(0, 49, 2000).astype("f4")]
        counts, _ = truebin.histogram(on_cupy.put(values), edges)
        assert np.array_equal(on_cupy.get(counts), np.histogram(values, edges)[0])


def test_the_public_functions_serve_cuda_tensors(on_torch):
    values = on_torch.put(VALUES)
    assert on_torch.get(truebin.histogram(values, 8, (0, 8)).counts).tolist() == COUNTS
    assert on_torch.get(truebin.histogram_fixed_width(values, (0, 8), 8)).tolist() == COUNTS
    indices = truebin.histogram_fixed_width_bins(values, (0, 8), 8, "int8")
    assert np.array_equal(on_torch.get(indices), VALUES)
    assert on_torch.get(truebin.histogram_bin_edges(values, 7)).tolist() == list(range(8))
    assert on_torch.get(truebin.histogram2d(values, values, 8).counts).diagonal().tolist() == COUNTS


def test_the_driver_has_nothing_newer_than_its_release(state):
    assert driver.cuDriverGetVersion()[1] == state.version in (12000, 13000)
    find = ctypes.CDLL("libcuda.so.1").cuGetProcAddress_v2
    address, flags = ctypes.c_void_p(), ctypes.c_uint64()
    for version, is_found in ((11080, False), (state.version, True), (state.version + 10, False)):
        find(b"cuLibraryLoadData", ctypes.byref(address), version, flags, None)
        assert bool(address) == is_found
