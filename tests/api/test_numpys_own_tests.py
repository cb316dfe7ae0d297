"""The histogram tests that ship inside NumPy pass with truebin in its place.

Each must pass, except those that as_numpy.py names, which must not.
"""

import os
import subprocess
import sys
from pathlib import Path


def test_numpys_histogram_tests_pass(tmp_path):
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    run = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-p",
            "as_numpy",
            "--pyargs",
            "numpy.lib.tests.test_histograms",
        ],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
