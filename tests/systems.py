"""Marks the tests that need a facility of one operating system, or of a later NumPy."""

import sys

import numpy as np
import pytest

IS_WINDOWS = sys.platform == "win32"

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc, affinity or glibc")
needs_posix = pytest.mark.skipif(IS_WINDOWS, reason="uses fork, signals, modes or devices of POSIX")


def skip_before_numpy(version, reason):
    if np.lib.NumpyVersion(np.__version__) < version:
        pytest.skip(f"NumPy before {version} {reason}")
