"""A call like an earlier one is not planned again, and no other call is taken for it."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from like_host import assert_like_host, eighths, tenths

import truebin
from truebin._executors.cuda import executor

VALUES = np.arange(600, dtype="f4") % 4


@pytest.fixture
def plans(monkeypatch):
    """Lists the plans whose kernels are prepared, and so not replayed."""
    enter, found = executor.Cuda.__enter__, []
    executor.replays.clear()
    monkeypatch.setattr(
        executor.Cuda, "__enter__", lambda one: found.append(one.plan) or enter(one)
    )
    return found


@pytest.mark.parametrize(
    "options",
    [{}, {"axis": (1,), "absolute": True}, {"density": True, "dtype": "f4"}, {"closed": "right"}],
    ids=str,
)
@pytest.mark.parametrize("has_more", [False, True])
def test_a_replay_reads_its_own_arrays(options, has_more, plans, gpu, rng):
    for _ in range(3):
        more = {"weights": rng.integers(0, 9, 700, "u1"), "where": rng.random((3, 1)) < 0.9}
        values = tenths(rng, (3, 700))
        assert_like_host(
            gpu, "histogram", values, 9, (-2, 2.5), **options, **(more if has_more else {})
        )
    assert len(plans) == 1


def test_every_function_is_replayed(plans, gpu, rng):
    for _ in range(3):
        x, y = tenths(rng, 700), eighths(rng, 700)
        assert_like_host(gpu, "histogram2d", x, y, (3, 4), [(-2, 2), (0, 1)])
        assert_like_host(gpu, "histogram_bin_indices", x, truebin.Width(0.5), (-2, 2))
    assert len(plans) == 2


def test_results_belong_to_the_caller(gpu):
    values, kept = gpu.put(VALUES), []
    for _ in range(3):
        counts, edges = truebin.histogram(values, 4, (0, 4))
        assert (gpu.get(counts).tolist(), gpu.get(edges).tolist()) == ([150] * 4, [0, 1, 2, 3, 4])
        counts[...], edges[...] = gpu.put(np.int64([7])), gpu.put(np.float32([7]))
        kept.append(counts)
    assert [gpu.get(one).tolist() for one in kept] == [[7] * 4] * 3


def test_arguments_that_are_only_equal_are_told_apart(gpu):
    values = np.array([2**60 + 4, 2**60 + 9])
    for hi in (2**60 + 2**10, float(2**60 + 2**10)):
        assert_like_host(gpu, "histogram", values, 1, (0, hi), axis=0)
    for bins, axis in ((1.0, 0), (1, 0.0), (1, (None,))):
        with pytest.raises(TypeError):
            truebin.histogram(gpu.put(values), bins, (0, hi), axis=axis)


def test_arrays_of_another_form_are_planned_anew(gpu, rng):
    values = tenths(rng, (40, 40))
    array = gpu.put(values)
    views = [lambda x: x, lambda x: x.swapaxes(0, 1), lambda x: x[1:], lambda x: x[:, 1:]]
    for view in [*views, lambda x: x[:, :-1]]:
        counts, _ = truebin.histogram(view(array), 8, (-4, 4), axis=0)
        assert np.array_equal(
            gpu.get(counts), truebin.histogram(view(values), 8, (-4, 4), axis=0)[0]
        )
    assert_like_host(gpu, "histogram", values.view("i4"), 8, (-4, 4), axis=0)


def test_values_that_were_their_own_weights_need_not_be_so_again(gpu, rng):
    values = gpu.put(VALUES)
    truebin.histogram(values, 4, (0, 4), weights=values)
    assert_like_host(gpu, "histogram", VALUES, 4, (0, 4), weights=eighths(rng, 600).astype("f4"))


def test_what_depends_on_the_values_is_never_replayed(gpu):
    for scale in (1, 2):
        assert_like_host(gpu, "histogram", VALUES * scale, 4, (0, None))
        assert_like_host(gpu, "histogram", VALUES, 4, (0, 4), weights=VALUES * 0 + scale)
        counts, _ = truebin.histogram(gpu.put(VALUES), 1, (0, 4), weights=np.float32(scale))
        assert gpu.get(counts).tolist() == [600 * scale]
    truebin.histogram(gpu.put(VALUES), 4, (0, 4), dtype="u1")
    with pytest.raises(OverflowError):
        truebin.histogram(gpu.put(VALUES * 0), 4, (0, 4), dtype="u1")


def test_a_replay_keeps_to_the_current_stream_and_refuses_a_capture(plans, runtime, gpu):
    state, values = runtime.emulator.state, gpu.put(VALUES)
    for stream in (5, 6, 5, 6):
        runtime.streams[0] = stream
        truebin.histogram(values, 4, (0, 4))
        assert state.last_stream == stream
    assert len(plans) == 2
    state.capturing_stream = 6
    with pytest.raises(RuntimeError, match="cannot be captured"):
        truebin.histogram(values, 4, (0, 4))


def test_a_threads_own_stream_is_no_other_threads(plans, runtime, on_cupy):
    def count():
        runtime.streams[0] = 2
        truebin.histogram(on_cupy.put(VALUES), 4, (0, 4))

    count()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(count).result()
    count()
    assert len(plans) == 2


def test_pytorch_is_told_of_a_replays_stream(runtime, on_torch):
    runtime.streams[0] = 77
    for values in map(on_torch.put, [VALUES] * 2):
        truebin.histogram(values, 4, (0, 4))
        assert values.recorded_streams == (77,)


def test_weights_that_need_a_gradient_are_not_replayed(on_torch, monkeypatch):
    values, weights = on_torch.put(VALUES), on_torch.put(VALUES).requires_grad_()
    with torch.no_grad():
        truebin.histogram(values, 4, (0, 4), weights=weights)
    monkeypatch.setattr("truebin._frameworks.torch.framework.Torch.apply", lambda *_: ("node", 0))
    assert truebin.histogram(values, 4, (0, 4), weights=weights).counts == "node"


def test_no_input_is_kept_alive(gpu):
    gc.disable()
    try:
        for _ in range(2):
            values = gpu.put(VALUES)
            truebin.histogram(values, 4, (0, 4))
            values = weakref.ref(values)
            assert values() is None
    finally:
        gc.enable()


def test_the_memory_of_replays_is_bounded(plans, on_cupy, monkeypatch):
    monkeypatch.setattr("truebin._executors.cuda.replay._MOST_BYTES", 1000)
    for bins in (100, 100, 99, 100, 200, 200):
        truebin.histogram(on_cupy.put(VALUES), bins, (0, 4))
    assert [plan.sizes[0] for plan in plans] == [100, 99, 100, 200, 200]
