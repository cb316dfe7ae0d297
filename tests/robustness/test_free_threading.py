"""Many threads share the caches and one Histogram.

On free-threaded Python they run at once. With the GIL they are made to switch very often.
"""

import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from isolation import isolated, run_python

import truebin
from truebin import Categories, Histogram, Log, Width

THREADS = 8
IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


def on_all_threads(work):
    """Calls work(number) on each thread, from the same moment on."""
    start = threading.Barrier(THREADS)

    def run(number):
        start.wait()
        work(number)

    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(THREADS) as executor:
        list(executor.map(run, range(THREADS)))
    assert not (IS_FREE_THREADED and sys._is_gil_enabled())


@pytest.mark.skipif(not IS_FREE_THREADED, reason="this Python always has a GIL")
def test_importing_truebin_leaves_the_gil_off():
    script = "import sys, truebin; truebin.histogram([1]); print(sys._is_gil_enabled())"
    assert run_python(script) == "False"


@isolated
def test_the_fast_path_never_takes_the_bins_of_another_thread():
    values = np.arange(840.0)

    def count(number):
        bins = number + 1
        expected = [840 // bins] * bins
        for _ in range(20_000 if IS_FREE_THREADED else 500):
            assert truebin.histogram(values, bins, (0, 840)).counts.tolist() == expected

    on_all_threads(count)


@isolated
def test_the_caches_stay_right_while_they_overflow():
    """The threads make the same calls, and more kinds of them than any cache holds."""

    def count(number):
        for size in np.roll(np.arange(2, 600), number).tolist():
            values, ones = np.arange(size), [1] * size
            assert truebin.histogram(values, size, (0, size), threads=1).counts.tolist() == ones
            assert truebin.histogram(values * size, Width(size)).counts.tolist() == ones
            assert truebin.quantile(values, 1 / 4) == (size - 1) / 4
            # One call keeps a plan for each shape.
            rows = truebin.histogram(values[:, np.newaxis], 1, (0, 600), axis=1).counts
            assert rows.ravel().tolist() == ones

    on_all_threads(count)


@isolated
def test_a_list_of_bounds_may_change_during_a_call():
    values, bounds, finished = np.arange(4.0), [0.0, 4.0], []

    def count_or_change(number):
        if number == 0:
            while len(finished) < THREADS - 1:
                bounds[:] = float("0"), float("4")  # New objects, so that the old ones are freed.
                # These would take the memory of the old ones.
                assert [float("7"), float("9")] == [7, 9]
            return
        try:
            for _ in range(5000 if IS_FREE_THREADED else 200):
                for threads in (None, 1):  # The fast path, and the cache of calls.
                    found = truebin.histogram(values, 2, bounds, threads=threads)
                    assert found.edges.tolist() == [0, 2, 4]
        finally:
            finished.append(number)

    on_all_threads(count_or_change)


KINDS = {
    "fixed": lambda: Histogram(64, (0, 4000)),
    "growing": lambda: Histogram(64),
    "width": lambda: Histogram(Width(8)),
    "log": lambda: Histogram(Log(per_octave=4)),
    "labels": lambda: Histogram(Categories()),
    "channels": lambda: Histogram(64, axis=0),
}
TYPES = "i2", "i4", "i8", "u2", "u4"


@pytest.mark.parametrize("kind", KINDS)
@isolated
def test_fills_from_many_threads_are_whole_and_none_is_lost(kind):
    def values_of(number, turn):
        """Later values are higher, so the bins keep growing. Some fills count outside the lock."""
        rows = 4500 if turn % 16 == 15 else 5
        values = 1 + np.arange(2 * rows).reshape(rows, 2) % 7 + turn * 40 + number
        return values.astype(TYPES[(number + turn) % len(TYPES)])

    shared, turns = KINDS[kind]().fill(values_of(0, 0)), range(64)

    def fill_and_read(number):
        for turn in turns:
            shared.fill(values_of(number, turn))
            assert shared.values().sum() % 10 == 0  # Each fill has a multiple of ten values.
            assert np.all(np.diff(shared.edges) > 0)

    on_all_threads(fill_and_read)
    alone = KINDS[kind]().fill(values_of(0, 0))
    for number in range(THREADS):
        for turn in turns:
            alone.fill(values_of(number, turn))
    assert shared.values().sum() == 10 + THREADS * (60 * 10 + 4 * 9000)
    assert shared == alone


@isolated
def test_statistics_along_named_axes_lose_no_fill():
    shared = Histogram({"key": Categories(), "x": Width(1)}, of="y")

    def fill(number):
        for turn in range(50):
            shared.fill({"key": [f"key {turn % 5}"], "x": [turn // 5], "y": [number]})

    on_all_threads(fill)
    assert shared.values().tolist() == [[THREADS] * 10] * 5
    assert shared.statistic("sum").tolist() == [[sum(range(THREADS))] * 10] * 5
