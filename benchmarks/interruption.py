"""The longest that Ctrl-C has to wait, in calls with the most values or bins.

python -m benchmarks.interruption [BINS]

At the limit of 2**28 bins, which is the default, this needs 13 GB of memory.
"""

from __future__ import annotations

import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

import numpy as np

import truebin

_MOST_SECONDS = 30


def longest_wait(call: Callable[[], object]) -> float:
    """A signal is pending nearly all the time, so its handler runs whenever Ctrl-C's could."""
    heard = [time.perf_counter()]

    def listen(*_: object) -> None:
        heard.append(time.perf_counter())
        if heard[-1] - heard[0] > _MOST_SECONDS:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, listen)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    with suppress(KeyboardInterrupt):
        call()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return max(b - a for a, b in pairwise([*heard, time.perf_counter()]))


def main() -> None:
    bins = int(sys.argv[1]) if len(sys.argv) > 1 else 2**28
    x = np.random.default_rng(0).random(2**20)
    many, whole = np.broadcast_to(x, (2**12, len(x))), (x * 2**60).astype(np.int64)
    calls: dict[str, Callable[[], object]] = {
        "2\\*\\*32 values, automatic range": lambda: truebin.histogram(many, 100),
        "255 quantiles of 2\\*\\*32 values": lambda: truebin.quantile(
            many, np.arange(1, 256) / 256
        ),
        "float64": lambda: truebin.histogram(x, bins, (0, 0.9)),
        "float32, whose edges collide": lambda: truebin.histogram(x.astype("f4"), bins, (1, 2)),
        "int64": lambda: truebin.histogram(whole, bins),
        "integer weights": lambda: truebin.histogram(x, bins, (0, 0.9), weights=whole >> 30),
        "density": lambda: truebin.histogram(x, bins, (0, 0.9), density=True),
        "listed edges": lambda: truebin.histogram(x, np.arange(bins + 1.0)),
        "`histogram_fixed_width`": lambda: truebin.histogram_fixed_width(x, (0, 0.9), bins),
        '`rule="tensorflow"`': lambda: truebin.histogram_fixed_width(
            x, (0, 0.9), bins, rule="tensorflow"
        ),
        '`rule="numpy"`, with a sixteenth of the bins': lambda: truebin.histogram(
            x, bins // 16, (0, 0.9), rule="numpy"
        ),
        "`Histogram.fill`": lambda: truebin.Histogram(bins).fill(x),
        "`Histogram.fill`, with weights": lambda: truebin.Histogram(bins).fill(x, weights=x),
    }
    print("| call | longest wait |\n| --- | ---: |")
    for name, call in calls.items():
        print(f"| {name} | {longest_wait(call):.2f} s |", flush=True)


if __name__ == "__main__":
    main()
