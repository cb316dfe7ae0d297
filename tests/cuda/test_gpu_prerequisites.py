"""This folder's tests skip where a package that they need is missing, and fail there in CI."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# Both runs share a process, because importing PyTorch takes seconds.
RUN_PYTEST = """
import os, sys, hypothesis, pytest, torch, gpu_arrays
{}
for ci in ("", "true"):
    os.environ["CI"] = ci
    pytest.main(["-q", "--tb=line", "-pno:cacheprovider", "test_gpu_errors.py", "-k", "complex"])
    print(end="\\0")
"""
HAS_A_GPU = "gpu_arrays.HAS_GPU = True; torch.cuda.is_available = lambda: False"


def outcomes(setting):
    command = [sys.executable, "-c", RUN_PYTEST.format(setting)]
    environment = {**os.environ, "COLUMNS": "300"}
    options = {"cwd": Path(__file__).parent, "env": environment, "text": True}
    return subprocess.check_output(command, **options).split("\0")[:2]


@pytest.mark.parametrize(
    ("setting", "needs"),
    [
        ("sys.modules['cuda'] = None", ["cuda-core"]),
        (f"{HAS_A_GPU}; sys.modules['cupy'] = None", ["CuPy", "a PyTorch"]),
    ],
    ids=["cuda-core", "array libraries"],
)
def test_a_missing_package_is_named_and_fails_only_in_ci(setting, needs):
    at_home, in_ci = outcomes(setting)
    assert at_home.splitlines()[-1].startswith(f"{len(needs)} skipped")
    assert f"{len(needs)} error" in in_ci.splitlines()[-1]
    assert all(f"needs {one}" in output for one in needs for output in (at_home, in_ci))


def test_a_system_without_cuda_skips_even_in_ci():
    for output in outcomes("sys.platform = 'darwin'; sys.modules['cuda'] = None"):
        assert output.splitlines()[-1].startswith("1 skipped")
        assert "run only on Linux" in output
