"""How the time and the extra memory of quantiles grow, from 2**25 values to ten times as many.

python -m benchmarks.quantile_growth

It needs 3 GB of memory, and Linux, whose record of the peak it resets before each call.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import truebin
from benchmarks.data import SIZE
from benchmarks.row import Array
from benchmarks.rows.quantiles import FOUR, MANY

CALLS: dict[str, Callable[[Array], object]] = {
    "the median": truebin.median,
    "four quantiles": lambda x: truebin.quantile(x, FOUR),
    "255 quantiles": lambda x: truebin.quantile(x, MANY),
    "the median of 256 rows": lambda x: truebin.median(x.reshape(256, -1), 0),
    "the median of 64 rows": lambda x: truebin.median(x.reshape(64, -1), 0),
    "the weighted median": lambda x: truebin.median(x, weights=x),
}


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3


def measured(call: Callable[[Array], object], values: Array) -> str:
    seconds, extra = [], []
    for _ in range(3):
        Path("/proc/self/clear_refs").write_text("5")
        before, start = megabytes("VmRSS"), time.perf_counter()
        call(values)
        seconds.append(time.perf_counter() - start)
        extra.append(megabytes("VmHWM") - before)
    return f"{min(seconds) * 1e3:.0f} ms, {max(extra):.0f} MB"


def main() -> None:
    values = np.random.default_rng(0).standard_normal(10 * SIZE, np.float32)
    np.exp(values, values)
    print("| call | 134 MB of values | 1,342 MB |\n| --- | ---: | ---: |")
    for name, call in CALLS.items():
        print(f"| {name} | {measured(call, values[:SIZE])} | {measured(call, values)} |")


if __name__ == "__main__":
    main()
