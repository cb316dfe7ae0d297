"""Runs the tests of the GPU path on this machine's GPU and, if they pass, the benchmark."""

from __future__ import annotations

import argparse
import subprocess
import sys
from pathlib import Path

_ROOT = Path(__file__).parents[2]


def _require_gpu() -> None:
    try:
        import cupy
        import torch

        cupy.zeros(1)
        torch.zeros(1, device="cuda")
    except (ImportError, RuntimeError, AssertionError) as error:
        sys.exit(f"nothing was run: this needs a GPU, CuPy, and PyTorch built for CUDA ({error})")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--no-tests", action="store_true", help="only the benchmark")
    parser.add_argument("--rounds", type=int, default=7, help="turns that each contender gets")
    arguments = parser.parse_args()

    _require_gpu()
    tests = [sys.executable, "-m", "pytest", "-q", "tests/cuda"]
    if not arguments.no_tests and subprocess.run(tests, cwd=_ROOT, check=False).returncode:
        sys.exit("the tests failed, so nothing was timed")

    from benchmarks.gpu import race

    race.run(arguments.rounds)


if __name__ == "__main__":
    main()
