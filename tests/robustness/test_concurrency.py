"""Python threads that call at once, or that change an input while it is counted."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from isolation import isolated
from workload import BINS, REPEATS, check_every_operation, ramp

import truebin
from truebin import _core


@contextmanager
def meanwhile(action):
    """Repeats the action on another thread."""
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            action()

    with ThreadPoolExecutor(1) as executor:
        running = executor.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        running.result()


@isolated
def test_many_threads_share_the_pool_from_its_first_call():
    start = threading.Barrier(12)

    def call(number):
        start.wait()
        check_every_operation(threads=1 + number % 5)

    with ThreadPoolExecutor(12) as executor:
        list(executor.map(call, range(36)))


@isolated
def test_threads_with_different_bins_never_get_each_others():
    values = np.arange(5040, dtype=np.float64)

    def call(bins):
        for rule in ["exact"] * 200 + ["numpy"] * 20:
            counts, edges = truebin.histogram(values, bins, (0, 5040), rule=rule)
            assert counts.tolist() == [5040 // bins] * bins
            assert edges.tolist() == list(range(0, 5041, 5040 // bins))

    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(9) as executor:
        list(executor.map(call, range(2, 11)))


@isolated
def test_a_call_that_fails_on_the_pool_leaves_the_others_alone():
    values, weights = ramp(), np.full(BINS * REPEATS, 2**62)

    def overflow():
        with pytest.raises(OverflowError):
            truebin.histogram(
                values.reshape(100, -1), weights=weights.reshape(100, -1), axis=1, threads=4
            )

    with meanwhile(overflow):
        for _ in range(5):
            check_every_operation()


@pytest.mark.parametrize(
    "call",
    [
        lambda a: truebin.histogram(a, 10, (0, 1)),
        lambda a: truebin.histogram(a, 10, (0, 1), weights=a, threads=1),
        lambda a: truebin.histogram_bin_edges(a),
        lambda a: truebin.histogram_fixed_width_bins(a, (0, 1), dtype="i1"),
        lambda a: truebin.histogram(a.reshape(8, -1), 10, (np.zeros(8), 1), axis=1),
        lambda a: truebin.histogram2d(a, a, 10, [(0, 1)] * 2),
    ],
    ids=["plain", "weights", "range", "indices", "slices", "2d"],
)
def test_other_threads_run_while_values_are_counted(call):
    """With switching turned off, the other thread runs only if the call gives up the GIL."""
    values = np.broadcast_to(np.float32(0.5), 2**22)
    call(values)  # Imports give it up too.
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        ran_meanwhile = any((call(values), ran)[1] for _ in range(500))
    finally:
        sys.setswitchinterval(interval)
    other.join()
    assert ran_meanwhile


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "u1", "i4", "i8"])
@isolated
def test_an_input_that_is_rewritten_still_has_each_value_counted_once(dtype):
    rng = np.random.default_rng(0)
    values = np.zeros(60_000, dtype)
    flags = np.ones(len(values), np.uint8)
    tame = rng.integers(0, 100, len(values)).astype(dtype)
    wild = rng.integers(0, 256, values.nbytes, np.uint8).view(dtype)
    all_true = rng.integers(1, 256, len(values), np.uint8)
    listed = [-np.inf, 0, 1, 2, 30, 31, 99, np.inf]

    def rewrite():
        for source in (tame, wild):
            np.copyto(values, source)
        np.copyto(flags, all_true)
        np.negative(all_true, out=all_true)

    def lost(counts):
        """Only NaN has no bin."""
        assert counts.min() >= 0
        return len(values) - counts.sum()

    # A value that is read while half written may be a NaN too.
    most_lost = len(values) // 8 if dtype[0] == "f" else 0
    with meanwhile(rewrite):
        for isa in _core.isas():
            _core.use_isa(isa)
            for method in range(len(_core.METHODS)):
                for strategy in range(len(_core.STRATEGIES)):
                    forced = {"forced_method": method, "forced_strategy": strategy}
                    _core.tune({**forced, "values_per_thread": 4096})
                    options = {"nan": "omit", "threads": 1 + strategy % 2}
                    counts = truebin.histogram_fixed_width(values, (0, 99), 30, **options)
                    assert 0 <= lost(counts) <= most_lost
                    found = truebin.histogram_fixed_width_bins(values, (0, 99), 30, **options)
                    assert -1 <= found.min() <= found.max() < 30
                    counts, _ = truebin.histogram(values, listed, where=flags.view(bool))
                    assert 0 <= lost(counts) <= most_lost
                    assert lost(truebin.histogram(values, 30).counts) >= 0
    check_every_operation()
