"""What truebin costs beside counting: memory, its import, and idle processor time. For Linux."""

from __future__ import annotations

import ctypes
import re
import subprocess
import sys
import time
import timeit
from functools import partial
from pathlib import Path

import truebin
from benchmarks.data import normal
from benchmarks.row import Call

_TIME_IMPORT = (
    "import numpy, time; start = time.perf_counter(); import truebin; "
    "print(time.perf_counter() - start)"
)


def _megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found is not None
    return int(found[1]) * 1024 / 1e6


def peak_beside_input(call: Call) -> float:
    ctypes.CDLL(None).malloc_trim(0)  # Or the call could reuse pages unseen.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _megabytes("VmRSS")
    call()
    return _megabytes("VmHWM") - before


def main() -> None:
    values = normal(10 * 2**25)
    print("| values | bins | slices | seconds | MB beside the input |\n" + "| ---: " * 5 + "|")
    usual = [(2**25, 100, 1), (2**25, 2**20, 1), (2**25, 64, 2**15)]
    tenfold = [(10 * 2**25, 100, 1), (2**25, 10 * 2**20, 1), (10 * 2**25, 64, 10 * 2**15)]
    for size, bins, slices in (one for pair in zip(usual, tenfold, strict=True) for one in pair):
        rows = values[:size].reshape(slices, -1)
        call = partial(truebin.histogram, rows, bins, (-4, 4), axis=1)
        peak, seconds = peak_beside_input(call), min(timeit.repeat(call, number=1, repeat=5))
        print(f"| {size:,} | {bins:,} | {slices:,} | {seconds:.3f} | {peak:.1f} |")

    start = time.process_time()
    time.sleep(1)
    print(f"\nProcessor time in an idle second: {(time.process_time() - start) * 1e3:.2f} ms")
    runs = [subprocess.check_output([sys.executable, "-c", _TIME_IMPORT]) for _ in range(15)]
    print(f"Import, after NumPy's: {min(map(float, runs)) * 1e3:.1f} ms")


if __name__ == "__main__":
    main()
