"""A Histogram holds the same whether its values came from a GPU or from the host."""

import gc
import os
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from like_host import eighths, on_device, tenths

from reference import inputs
from truebin import Histogram, Log, Width

FORESEEN = [(8, (-2, 2)), ([-1, 0, 0.3, 9],), (Width(0.5), (0, 3)), (Log(per_decade=2),)]
ONES = np.ones(100, "f4")


def assert_same(found, expected):
    assert found.to_dict() == expected.to_dict()
    assert found.values().dtype == expected.values().dtype


def fill_both(gpu, found, expected, values, weights=None, where=None):
    found.fill(on_device(gpu, values), on_device(gpu, weights), where=on_device(gpu, where))
    expected.fill(values, weights, where=where)


@pytest.mark.parametrize(("bounds", "closed"), [((-2, 2), "left"), (None, "right")])
@pytest.mark.parametrize("weights", [None, "i8", "f4"])
def test_a_fill_adds_what_it_adds_on_the_host(bounds, closed, weights, gpu, rng):
    values, where = tenths(rng, 20_000, "f8"), rng.random(20_000) < 0.9
    values[5], where[5] = 1e308, True
    weights = weights and eighths(rng, values.size).astype(weights)
    both = [Histogram(20, bounds, closed=closed) for _ in range(2)]
    fill_both(gpu, *both, values, weights, where)
    assert_same(*both)


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize(
    "asked",
    [(16,), (16, (0, 3)), ([-1, 0, 0.3, 9],), (Width(0.5),), (Log(per_octave=2),)],
    ids=repr,
)
def test_each_channel_is_filled_as_on_the_host(asked, absolute, on_cupy, rng):
    both = [Histogram(*asked, absolute=absolute, axis=(0, 2)) for _ in range(2)]
    for scale in ([1, 0.01, np.nan, 0], [1, 50, np.nan, 0], [0.5, 1, 3, 0]):
        values = tenths(rng, (3, 4, 200)) * np.float32(scale).clip(1e-40)[:, np.newaxis]
        fill_both(on_cupy, *both, values)
    assert_same(*both)


@pytest.mark.parametrize("dtype", ["i1", "u8", ml_dtypes.bfloat16, "f8"], ids=str)
def test_channels_grow_to_the_ends_of_their_type(dtype, on_cupy, rng):
    both = [Histogram(8, axis=1, closed="right") for _ in range(2)]
    values = rng.choice(inputs.extremes(np.dtype(dtype)), (40, 3))
    fill_both(on_cupy, *both, values)
    assert_same(*both)


@pytest.mark.parametrize("asked", FORESEEN, ids=repr)
@pytest.mark.parametrize("axis", [None, 1])
def test_in_bins_that_are_known_beforehand_only_reading_waits(asked, axis, runtime, gpu, rng):
    state, both = runtime.emulator.state, [Histogram(*asked, axis=axis) for _ in range(2)]
    for _ in range(2):
        for scale, length in ((1, 300), (1e-3, 300), (1e9, 300), (1, 50), (1, 0)):
            values = tenths(rng, (2, length)) * np.float32(scale)
            weights = None if length == 300 else eighths(rng, length)
            on_gpu = on_device(gpu, [values, weights])
            state.waits = 0
            both[0].fill(*on_gpu)
            assert state.waits == 0
            both[1].fill(values, weights)
        assert_same(*both)
        assert state.waits > 0


@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize(
    "dtype", ["?", "i1", "i8", "u8", "f2", ml_dtypes.bfloat16, "f4", "f8"], ids=str
)
def test_a_logarithmic_ladder_grows_to_the_ends_of_each_type(dtype, closed, runtime, on_cupy, rng):
    extremes = inputs.extremes(np.dtype(dtype))
    for values in (extremes, *rng.choice(extremes, (4, 2))):
        both = [
            Histogram(Log(per_decade=1), closed=closed, absolute=dtype == "i8") for _ in range(2)
        ]
        runtime.downloads.clear()
        fill_both(on_cupy, *both, values)
        assert runtime.downloads == []
        assert_same(*both)


@pytest.mark.parametrize(
    "read",
    [
        lambda h: (h.min, h.max),
        lambda h: h.above,
        lambda h: h.missing,
        lambda h: h.edges.tolist(),
        lambda h: len(h.axes[0]),
        lambda h: (h + h).to_dict(),
        lambda h: pickle.loads(pickle.dumps(h)).to_dict(),
    ],
)
def test_whatever_is_read_includes_the_fills_on_the_device(read, on_cupy, rng):
    both = [Histogram(Log(per_octave=1)) for _ in range(2)]
    fill_both(on_cupy, *both, tenths(rng, 300))
    assert read(both[0]) == read(both[1])


@pytest.mark.parametrize("asked", [FORESEEN[0], FORESEEN[-1]], ids=repr)
def test_fills_of_any_type_and_place_may_take_turns(asked, on_cupy, on_torch, rng):
    found, expected = Histogram(*asked), Histogram(*asked)
    for _ in range(40):
        values = tenths(rng, 300, rng.choice(["f4", "f8"])) * 2 ** int(rng.integers(-9, 9))
        weights = [None, None, None, eighths(rng, 300), rng.integers(0, 9, 300)][rng.integers(5)]
        put = rng.choice([on_cupy.put, on_torch.put, on_torch.put, np.asarray])
        found.fill(put(values), weights if weights is None else put(weights))
        expected.fill(values, weights)
    assert_same(found, expected)


def test_a_fill_like_an_earlier_one_is_one_launch_and_prepares_no_kernel(runtime, gpu, monkeypatch):
    histogram, values = Histogram(2, (0, 2)).fill(gpu.put(ONES)), gpu.put(ONES * 0)
    monkeypatch.delattr("truebin._executors.cuda.executor.Cuda.__enter__")
    runtime.emulator.state.launches = 0
    assert histogram.fill(values).fill(values).values().tolist() == [200, 100]
    assert runtime.emulator.state.launches == 2


def test_each_stream_and_device_has_cells_of_its_own(runtime, gpu):
    histogram = Histogram(2, (0, 2))
    for turn in range(40):
        with runtime.on_device(turn % 2):
            runtime.streams[turn % 2] = 100 + turn
            histogram.fill(gpu.put(ONES))
    assert len(runtime.downloads) == 2 * 17  # So many streams are not all kept.
    assert histogram.values().tolist() == [0, 4000]


def test_fills_and_reads_from_several_threads(on_cupy):
    histogram = Histogram(2, (0, 2))
    with ThreadPoolExecutor(4) as pool:
        seen = pool.map(lambda _: histogram.fill(on_cupy.put(ONES)).values()[1], range(40))
        assert all(count % 100 == 0 for count in seen)
    assert histogram.values().tolist() == [0, 4000]


def test_a_fill_that_fails_between_its_kernels_adds_nothing(on_cupy, monkeypatch):
    from truebin._executors.cuda import measuring

    histogram = Histogram(Log(per_octave=1)).fill(on_cupy.put(ONES))
    with monkeypatch.context() as patch:
        patch.setattr(measuring, "widen", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            histogram.fill(on_cupy.put(ONES[:7]))
    assert histogram.values().tolist() == [100]


def test_an_overflow_is_raised_by_its_own_fill(on_cupy):
    values, histogram = on_cupy.put(ONES), Histogram(1, (0, 2))
    histogram.fill(values).fill([1], [2**63 - 151])
    for weights in (None, on_cupy.put(ONES.astype("i1"))):
        with pytest.raises(OverflowError):
            histogram.fill(values, weights)
    assert histogram.values().tolist() == [2**63 - 51]


def test_slices_of_another_shape_are_refused_before_anything_is_read(on_cupy):
    histogram = Histogram(2, (0, 2), axis=1).fill(on_cupy.put(ONES.reshape(4, 25)))
    with pytest.raises(ValueError, match=r"slices of shape \(4,\)"):
        histogram.fill(on_cupy.put(ONES.reshape(5, 20)))
    assert histogram[3].values().tolist() == [0, 25]


@pytest.mark.parametrize("per_octave", [1000, 2**28])
def test_a_ladder_too_fine_for_its_types_span_still_grows(per_octave, on_cupy):
    both = [Histogram(Log(per_octave=per_octave)) for _ in range(2)]
    fill_both(on_cupy, *both, ONES)
    assert_same(*both)


def test_a_histogram_keeps_no_input_alive(gpu):
    histogram, values = Histogram(2, (0, 2)), gpu.put(ONES)
    histogram.fill(values).fill(values)
    values = weakref.ref(values)
    gc.collect()
    assert values() is None


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_needs_no_device_to_read(runtime, on_cupy):
    histogram = Histogram(2, (0, 2)).fill(on_cupy.put(ONES))
    if (child := os.fork()) == 0:
        os._exit(len(runtime.downloads))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1
    assert histogram.values().tolist() == [0, 100]
