"""Forks, signals and exits, with the pool at rest and in the middle of a call."""

import os
import signal
import threading
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from isolation import isolated, run_python
from workload import check_every_operation, endless

import truebin
from systems import needs_linux, needs_posix

LONG_CALLS = {
    "plain": lambda threads: truebin.histogram(endless(), 10, (0, 1000)),
    "count": lambda threads: truebin.histogram(endless("u1"), 10, (0, 99), threads=threads),
    "range": lambda threads: truebin.histogram(endless(), threads=threads),
    "weights": lambda threads: truebin.histogram(endless(), 9, (0, 9), weights=2, threads=threads),
    "slices": lambda threads: truebin.histogram(
        endless()[: 2**30].reshape(2**20, -1, 1000), 2, (0, 9), axis=(1, 2), threads=threads
    ),
    # Each of the long slices goes to one thread, and takes it many seconds.
    "long slices": lambda threads: truebin.histogram(
        np.broadcast_to(np.random.default_rng(0).random(2**20), (16, 64, 2**20)),
        np.linspace(0, 1, 2**21) ** 3,
        axis=(1, 2),
        threads=threads,
    ),
    "median": lambda threads: truebin.median(endless()[: 2**24], threads=threads),
    "quantiles": lambda threads: truebin.quantile(
        endless()[: 2**24], np.arange(99) / 99, threads=threads
    ),
    "weighted median": lambda threads: truebin.median(endless(), weights=2, threads=threads),
    "fill": lambda threads: truebin.Histogram().fill(endless()),
    # Edges that collide, or that are subnormal or huge, are each worked out in wide integers.
    "colliding edges": lambda threads: truebin.histogram([1.0], 2**25, (1, 1 + 2**-50)),
    "tiny edges": lambda threads: truebin.histogram(np.zeros(1), 2**25, (0, 1e-300)),
    "huge edges": lambda threads: truebin.histogram([1], 2**25, (0, 10**300)),
    "edges by slice": lambda threads: truebin.histogram(
        np.zeros((2, 1)), 2**24, (0, [1e-300, 2e-300]), axis=1, threads=threads
    ),
}


def in_child(work):
    """Forks, and returns the child's exit status. One that hangs ends by its alarm."""
    child = os.fork()
    if child == 0:
        signal.alarm(60)
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def after_working(seconds, handler):
    """By the processor time that this process uses, so that a busy machine changes nothing."""
    signal.signal(signal.SIGPROF, handler)
    signal.setitimer(signal.ITIMER_PROF, seconds)


def count_in_the_background():
    for _ in range(2):
        options = {"range": (0, 1000), "threads": 3}
        threading.Thread(
            target=truebin.histogram, args=[endless()], kwargs=options, daemon=True
        ).start()


@needs_linux
@isolated
def test_a_child_and_its_child_get_pools_of_their_own():
    def use_and_fork():
        check_every_operation()
        assert len(os.listdir("/proc/self/task")) > 1  # noqa: PTH208
        assert in_child(check_every_operation) == 0

    check_every_operation()
    assert in_child(use_and_fork) == 0
    check_every_operation()


@needs_posix
@isolated
def test_a_fork_while_other_threads_keep_entering_the_pool():
    def keep_calling():
        while True:
            check_every_operation()

    for _ in range(2):
        threading.Thread(target=keep_calling, daemon=True).start()
    for _ in range(15):
        assert in_child(check_every_operation) == 0


@needs_posix
@isolated
def test_a_fork_while_the_whole_pool_is_taken():
    count_in_the_background()
    check_every_operation()
    assert in_child(check_every_operation) == 0


@needs_posix
@isolated
def test_a_signal_handler_may_count_and_fork_in_the_middle_of_a_call():
    def handler(*_):
        check_every_operation()
        assert in_child(check_every_operation) == 0
        raise TimeoutError

    after_working(0.1, handler)
    with pytest.raises(TimeoutError):
        LONG_CALLS["count"](3)
    check_every_operation()


@needs_posix
@isolated
def test_signals_reach_the_child_of_a_thread_that_was_not_the_main_one():
    def interrupted():
        after_working(0.3, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            LONG_CALLS["count"](1)

    with ThreadPoolExecutor(1) as executor:
        assert executor.submit(in_child, interrupted).result() == 0


@needs_posix
@isolated
def test_a_child_that_returns_into_a_call_gets_an_error_for_the_threads_it_lost():
    children = []

    def fork_and_stop_the_parent(*_):
        children.append(os.fork())
        if children != [0]:
            raise TimeoutError
        signal.alarm(60)

    after_working(0.1, fork_and_stop_the_parent)
    try:
        truebin.histogram(endless()[: 2**22], 100, (0, 1000), threads=3)
    except RuntimeError as error:
        check_every_operation()
        os._exit(0 if "forked" in str(error) else 1)
    except TimeoutError:
        assert os.waitpid(children[0], 0)[1] == 0
    else:
        raise AssertionError("the call ended as if nothing had happened")


@pytest.mark.parametrize("threads", [1, 3])
@needs_posix
@isolated
def test_ctrl_c_ends_a_long_call_and_the_next_call_works(threads):
    for call in LONG_CALLS.values():
        interrupt_inside_native_code(hearings=2)
        with pytest.raises(KeyboardInterrupt):
            call(threads)
        check_every_operation()


@isolated
def test_ctrl_c_ends_a_call_that_would_take_hours():
    """Unlike the other tests of Ctrl-C, this one needs no timer of POSIX."""

    def press_ctrl_c():
        # The pool's first thread starts inside the native call.
        while psutil.Process().num_threads() < threads_before + 2:
            time.sleep(0.01)
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threads_before = psutil.Process().num_threads()
    threading.Thread(target=press_ctrl_c).start()
    with pytest.raises(KeyboardInterrupt):
        LONG_CALLS["count"](2)
    check_every_operation()


def interrupt_inside_native_code(hearings):
    """A native call that never polls lets a handler run only once, when it has returned.

    So the handler raises only after it has run this many more times at the same instruction.
    """
    heard = Counter()

    def handler(_, frame):
        heard[frame, frame.f_lasti] += 1
        if heard[frame, frame.f_lasti] > hearings:
            signal.setitimer(signal.ITIMER_PROF, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGPROF, handler)
    signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)


@needs_posix
@isolated
def test_ctrl_c_leaves_out_and_an_accumulator_as_they_were():
    out, filled = np.full(10, 7), truebin.Histogram(2, (0, 2)).fill([0, 1, 1])
    for call in (lambda a: truebin.histogram(a, range=(0, 9), out=out), filled.fill):
        after_working(0.05, lambda *_: signal.raise_signal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            call(endless())
    assert out.tolist() == [7] * 10
    assert filled.fill([0]).values().tolist() == [2, 2]


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "import atexit; atexit.register(check_every_operation)",
        "count_in_the_background(); time.sleep(0.2)",
        # Finalization outlasts the interval at which a call may look for signals.
        "count_in_the_background(); slow = SlowToGo()",
        "threading.Thread(target=count_forever, daemon=True).start(); slow = SlowToGo()",
        "[threading.Thread(target=check_forever, daemon=True).start() for _ in range(4)]\n"
        "slow = SlowToGo()",
    ],
    ids=[
        "pool alive",
        "atexit",
        "inside a call",
        "long inside a call",
        "returning from calls",
        "in the Python layers",
    ],
)
def test_the_interpreter_exits_quietly(ending):
    script = f"""
import threading, time
from truebin import histogram
from test_process_life import check_every_operation, count_in_the_background

class SlowToGo:
    def __init__(self):
        time.sleep(0.1)
        self.held = threading.Lock()
        self.held.acquire()
    def __del__(self):
        self.held.acquire(timeout=0.3)  # On Windows, time.sleep no longer works by now.

check_every_operation()
count_forever = eval("lambda: [check() for _ in iter(int, 1)]", {{"check": check_every_operation}})
check_forever = eval("lambda: [f([1], weights=[1]) for _ in iter(int, 1)]", {{"f": histogram}})
{ending}
print("done")
"""
    assert run_python(script) == "done"
