"""Builds and runs the loop that only reads the arrays."""

from __future__ import annotations

import ctypes
import functools
import os
import subprocess
import tempfile
from pathlib import Path

from benchmarks.row import Call, Contender, Work


@functools.cache
def _library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "reading.so")
        flags = [
            "-std=c++17",
            "-O3",
            "-march=native",
            "-funroll-loops",
            "-shared",
            "-fPIC",
            "-pthread",
        ]
        source = Path(__file__).with_suffix(".cpp")
        subprocess.run([os.environ.get("CXX", "c++"), *flags, source, "-o", built], check=True)
        library = ctypes.CDLL(str(built))
    library.read_all.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t]
    return library


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _prepare(work: Work) -> Call:
    # Every second element still takes all the cache lines.
    whole = work.values if work.values.base is None else work.values.base
    arrays = [array for array in (whole, work.other) if array is not None]
    read_all, threads = _library().read_all, cores()
    return lambda: [read_all(array.ctypes.data, array.nbytes // 8, threads) for array in arrays]


LOOP = Contender("reading", _prepare)
