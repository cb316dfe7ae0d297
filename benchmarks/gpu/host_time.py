"""Times the host's share of calls on a GPU, above the tests' stand-in for the driver.

It needs no GPU. Launches do nothing, so what the real driver takes for them is not in the figures.
"""

from __future__ import annotations

import argparse
import importlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
import timeit
from contextlib import suppress
from pathlib import Path

from benchmarks.row import Call

_ROOT = Path(__file__).parents[2]
_BUILDS = "this build", "the other"
_ROUNDS, _SECONDS_PER_TURN = 60, 0.002


def _calls() -> dict[str, Call]:
    import torch

    import truebin
    from benchmarks.gpu.stand_ins import CudaTensor, CuPyArray

    plain = torch.zeros(4, 256, 32, 32)
    tensor, array = plain.bfloat16().as_subclass(CudaTensor), CuPyArray(plain.numpy())
    fixed, ladder = truebin.Histogram(256, (-4, 4)), truebin.Histogram(truebin.Log(per_octave=8))
    lows, highs = -1.0 - plain.numpy()[0, :, 0, 0], itertools.count(4)
    return {
        "tensor, 256 bins": lambda: truebin.histogram(tensor, 256, (-4, 4)),
        "tensor, 4096 bins": lambda: truebin.histogram(tensor, 4096, (-4, 4)),
        "CuPy array, 256 bins": lambda: truebin.histogram(array, 256, (-4, 4)),
        "`fill`, with a range": lambda: fixed.fill(tensor),
        "`fill`, with a growing `Log`": lambda: ladder.fill(tensor),
        "a new range in each call": lambda: truebin.histogram(tensor, 256, (-4, next(highs))),
        "a range for each of 256 channels": lambda: truebin.histogram(
            tensor, 256, (lows, 4), axis=(0, 2, 3)
        ),
    }


def _measure(folder: Path, may_fail: bool) -> dict[str, float]:
    """Returns the best microseconds of each call, for the truebin that this process imports."""
    from benchmarks.gpu import stand_ins

    sys.path.append(str(_ROOT / "tests" / "cuda"))
    emulator = importlib.import_module("emulated_gpu").Emulator(folder)
    emulator.state.is_idle = True
    stand_ins.install()
    compiler = importlib.import_module("truebin._executors.cuda.compiler")
    vars(compiler).update(compiled=emulator.compiled)

    calls, best = _calls(), {}
    for name, call in calls.items():
        with suppress(*[Exception] * may_fail):
            call()
            best[name] = timeit.timeit(call, number=1)
    for _, name in itertools.product(range(_ROUNDS), best):
        (call := calls[name])()  # Another call may have crowded it out of the caches.
        repeats, before = 1 + int(_SECONDS_PER_TURN / best[name]), emulator.state.launches
        best[name] = min(best[name], timeit.timeit(call, number=repeats) / repeats)
        if emulator.state.launches < before + repeats:
            raise AssertionError(f"{name}: a call has launched nothing")
    return {name: seconds * 1e6 for name, seconds in best.items()}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu.host_time", description=__doc__)
    parser.add_argument("--against", type=Path, help="a folder with another build of truebin")
    parser.add_argument("--turns", type=int, default=3, help="processes that each build gets")
    parser.add_argument("--folder", type=Path, help="keeps the stand-in's builds between runs")
    parser.add_argument("--measure", choices=_BUILDS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(_measure(arguments.folder, arguments.measure != _BUILDS[0])))
        return

    environments = {_BUILDS[0]: dict(os.environ)}
    if arguments.against:
        environments[_BUILDS[1]] = {**os.environ, "PYTHONPATH": str(arguments.against.resolve())}
    best: dict[str, dict[str, float]] = {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(arguments.folder or temporary).resolve()
        command = [sys.executable, "-m", "benchmarks.gpu.host_time", f"--folder={folder}"]
        for _, build in itertools.product(range(arguments.turns), environments):
            own = [*command, f"--measure={build}"]
            found = json.loads(subprocess.check_output(own, cwd=_ROOT, env=environments[build]))
            for name, time in found.items():
                row = best.setdefault(name, {})
                row[build] = min(row.get(build, time), time)
    print(f"| call, in µs | {' | '.join(environments)} |\n| --- |{' ---: |' * len(environments)}")
    for name, row in best.items():
        cells = (f"{row[build]:.1f}" if build in row else "fails" for build in environments)
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
