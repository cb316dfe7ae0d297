"""Memory and threads that are not to be had, requests beyond the limits, and leaks."""

import ctypes
import gc
import mmap
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from isolation import isolated
from workload import BINS, REPEATS, check_every_operation, endless, ramp

import truebin
from systems import needs_linux
from truebin import Histogram  # Now, while there is memory to import it.

pytestmark = needs_linux

MEBIBYTE = 2**20
PAGE = mmap.PAGESIZE


def address_space():
    return int(Path("/proc/self/statm").read_text().split()[0]) * PAGE


@contextmanager
def address_space_capped(size):
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def thread_count():
    return len(os.listdir("/proc/self/task"))  # noqa: PTH208


def set_stack_size(size):
    libc, attributes = ctypes.CDLL(None), ctypes.create_string_buffer(128)
    assert libc.pthread_attr_init(attributes) == 0
    assert libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(size)) == 0
    assert libc.pthread_setattr_default_np(attributes) == 0


@isolated
def test_without_threads_the_caller_does_all_the_work_and_later_gets_them():
    def float_sums():
        values, weights = np.random.default_rng(0).random((2, 10**6))
        return truebin.histogram(values, weights=weights, threads=4).counts.tolist()

    set_stack_size(2**60)
    with pytest.raises(RuntimeError, match="can't start new thread"):
        threading.Thread().start()
    check_every_operation()
    alone = float_sums()
    assert thread_count() == 1
    set_stack_size(8 * MEBIBYTE)
    assert float_sums() == alone
    assert thread_count() >= 4


@pytest.mark.parametrize("pool", ["not started", "started"])
@isolated
def test_memory_may_run_out_at_any_point_of_a_call(pool):
    values, bins = np.tile(ramp(), 4), 2**18
    rows, bounds, options = values.reshape(8, -1), (0, bins), {"threads": 4}
    calls = [
        lambda: truebin.histogram(values, bins, bounds).counts,
        lambda: truebin.histogram_fixed_width(values, bounds, bins, **options),
        lambda: truebin.histogram(values, bins, bounds, weights=1, **options).counts,
        lambda: truebin.histogram(rows, bins, (0, [bins] * 8), axis=1, **options).counts.sum(0),
        lambda: Histogram(bins, bounds).fill(values).values(),
    ]
    if pool == "started":
        check_every_operation()
    outcomes = {(call, outcome): 0 for call in calls for outcome in ("right", "refused")}
    for spare in (int(1.4**power * 4096) for power in range(35)):
        for call in calls:
            try:
                with address_space_capped(address_space() + spare):
                    counts = call()
            except MemoryError:
                outcomes[call, "refused"] += 1
            else:
                assert (counts[:BINS] == 4 * REPEATS).all()
                assert counts.sum() == values.size
                outcomes[call, "right"] += 1
    assert all(outcomes.values())
    check_every_operation()


def leave_memory_only_to_the_main_thread():
    """It gets a heap with room to spare. Later threads get none, and must map what they allocate.

    So a cap on the address space decides, to the page, when their allocations begin to fail.
    """
    trim_threshold, mmap_threshold = -1, -3
    assert ctypes.CDLL(None).mallopt(trim_threshold, 1024 * MEBIBYTE)
    assert ctypes.CDLL(None).mallopt(mmap_threshold, 32 * MEBIBYTE)
    bytearray(24 * MEBIBYTE)
    set_stack_size(MEBIBYTE)
    return address_space_capped(address_space() + 32 * MEBIBYTE)  # A thread's heap takes 64.


def count_with_spare(spare, threads):
    """Counts for long enough that the pool takes a part, and returns whether memory sufficed."""
    values = np.broadcast_to(np.arange(1000, dtype="f4"), (2**13, 1000))
    try:
        with address_space_capped(address_space() + spare):
            counts = truebin.histogram_fixed_width(values, (0, 1000), 1000, threads=threads)
    except MemoryError:
        return False
    assert (counts == 2**13).all()
    return True


@pytest.mark.parametrize("pool", ["not started", "started"])
@isolated
def test_a_pool_thread_may_run_out_of_memory_before_its_first_exception(pool):
    outcomes = set()
    with leave_memory_only_to_the_main_thread():
        for pages in [*range(48), 2048]:
            if (child := os.fork()) == 0:  # A thread has only one first exception.
                if pool == "started":
                    assert count_with_spare(8 * MEBIBYTE, threads=2)
                stack = 0 if pool == "started" else MEBIBYTE
                sufficed = count_with_spare(stack + pages * PAGE, threads=2)
                os._exit(0 if sufficed else 12)
            outcomes.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    assert outcomes == {0, 12}


@isolated
def test_a_calling_thread_may_run_out_of_memory_before_its_first_exception():
    def exhaust():
        values = ramp()
        truebin.histogram_fixed_width(values, (0, BINS), BINS, threads=1)
        with suppress(MemoryError), address_space_capped(0):
            truebin.histogram_fixed_width(values, (0, BINS), BINS, threads=1)
            return "sufficed"
        return "refused"

    with leave_memory_only_to_the_main_thread(), ThreadPoolExecutor(1) as caller:
        assert caller.submit(exhaust).result() == "refused"


@isolated
def test_threads_that_ended_for_lack_of_memory_are_replaced():
    with leave_memory_only_to_the_main_thread():
        assert count_with_spare(8 * MEBIBYTE, threads=3)
        assert thread_count() == 3
        while thread_count() > 1:
            count_with_spare(0, threads=3)
    check_every_operation(threads=3)
    assert thread_count() >= 3


@isolated
def test_a_request_beyond_the_limits_is_refused_before_any_work():
    """The values would take hours, and the bins more memory than there is."""
    a, over = endless(), 2**28 + 1
    too_many_bins = [
        lambda: truebin.histogram(a, over),
        lambda: truebin.histogram(a, 10**30, (0, 1)),
        lambda: truebin.histogram(a, over, rule="numpy"),
        lambda: truebin.histogram(a, over, "slice", axis=0),
        lambda: truebin.histogram(a, range(over + 1)),
        lambda: truebin.histogram(a, np.broadcast_to(0.0, over + 1)),
        lambda: truebin.histogram([*np.linspace(0, 1, 100), 1e15], "fd"),
        lambda: truebin.histogram_bin_edges(a, over),
        lambda: truebin.histogram_fixed_width(a, (0, 1), over),
        lambda: truebin.histogram_fixed_width_bins(a, (0, 1), over, rule="tensorflow"),
        lambda: truebin.histogram2d(a, a, 2**28),
        lambda: truebin.histogram2d(a, a, (2**14, 2**14 + 1)),
        lambda: truebin.histogramdd(np.broadcast_to(0.0, (2**40, 29)), 2),
        lambda: Histogram(over),
        lambda: Histogram(over, (0, 1)),
    ]
    too_large_results = [
        lambda: truebin.histogram(a, 10, (0, 1), axis=1),
        lambda: truebin.histogram(a, 10, "slice", axis=1),
        lambda: truebin.histogram(a, 2**20, (0, 1), axis=0),
        lambda: truebin.histogram(a, 2**28, (0, 1)),
        lambda: truebin.histogram(a, 2**28),
        lambda: truebin.histogram(a, 10, axis=1),
        lambda: truebin.histogram(a, 2**20, "slice", axis=0),
        lambda: truebin.histogram_bin_edges(a, 2**28),
        lambda: truebin.histogram2d(a, a, 2**14),
        lambda: Histogram(2**28),
        lambda: truebin.histogram_fixed_width(a, (0, 1), axis=1),
        lambda: truebin.histogram_fixed_width_bins(a, (0, 1)),
    ]
    with address_space_capped(2048 * MEBIBYTE):
        for call in too_many_bins:
            with pytest.raises(ValueError, match=r"limit is 2\*\*28"):
                call()
        with pytest.raises(ValueError, match=r"1000 dimensions, but the limit is (32|64)"):
            truebin.histogramdd(a, 1)
        for call in too_large_results:
            with pytest.raises(MemoryError):
                call()
        check_every_operation(threads=10**9)


class HeapUse(ctypes.Structure):
    """glibc's `mallinfo2`."""

    _fields_ = [
        (name, ctypes.c_size_t)
        for name in ("arena", "_1", "_2", "_3", "mapped", "_5", "_6", "used", "_8", "_9")
    ]


def memory_in_use():
    gc.collect()
    measure = ctypes.CDLL(None).mallinfo2
    measure.restype = HeapUse
    heap = measure()
    return np.array([heap.used + heap.mapped, sys.getallocatedblocks()])


@isolated
def test_a_million_calls_leak_nothing():
    a, large, bounds = np.arange(12.0), ramp()[:300_000], (0.5, 11.5)
    table, edges, out = a.reshape(3, 4), np.array([0, 1, 5.0]), np.zeros(3, int)
    filled = Histogram()

    def refused(call):
        with suppress(ValueError, OverflowError):
            call()
            raise AssertionError

    def rounds(count):
        """A thousand calls each."""
        for _ in range(count):
            for bins in range(1, 330):
                truebin.histogram(a, bins % 9 + 1, bounds)
                truebin.histogram(a, 3)
                truebin.histogram_fixed_width(a, bounds, 4)
            truebin.histogram(large, threads=2)
            truebin.histogram(a, edges, weights=a, where=a > 1)
            truebin.histogram(a, range=(0, 10**30), out=out)
            truebin.histogram(a, 3, bounds, rule="numpy")
            truebin.histogram(table, 3, "slice", axis=1)
            truebin.histogram_bin_edges(a)
            truebin.histogram_fixed_width(a, bounds, rule="tensorflow")
            truebin.histogram_fixed_width_bins(a, bounds)
            truebin.histogram2d(a, a)
            filled.fill(a, a)
            refused(lambda: truebin.histogram(a, 3, (1, 0)))
            refused(lambda: truebin.histogram(a, 1, weights=2**62))
            refused(lambda: truebin.histogram_fixed_width(np.array([np.nan]), bounds))

    def references():
        return [sys.getrefcount(one) for one in (a, a.dtype, large, bounds, edges, out, *bounds)]

    rounds(200)  # Fills the caches of NumPy and the allocators.
    before, held = memory_in_use(), references()
    rounds(1000)
    leaked_bytes, leaked_objects = memory_in_use() - before
    # Less than the smallest allocation, and than one object, for each of the rarest calls.
    assert leaked_bytes < 24 * 1000
    assert leaked_objects < 500
    assert references() == held
