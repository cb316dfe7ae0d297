"""Times the host's share of calls on a GPU, above the tests' stand-in for the driver.

It needs no GPU. Launches do nothing, so what the real driver takes for them is not in the figures.
"""

from __future__ import annotations

import importlib
import itertools
import sys
import tempfile
import timeit
from pathlib import Path

from benchmarks.row import Call

_ROOT = Path(__file__).parents[2]
_ROUNDS, _SECONDS_PER_TURN = 300, 0.002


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


def _measure(folder: Path) -> dict[str, float]:
    """Returns the best microseconds of each call."""
    from benchmarks.gpu import stand_ins

    sys.path.append(str(_ROOT / "tests" / "cuda"))
    emulator = importlib.import_module("emulated_gpu").Emulator(folder)
    emulator.state.is_idle = True
    stand_ins.install()
    compiler = importlib.import_module("truebin._executors.cuda.compiler")
    vars(compiler).update(compiled=emulator.compiled)

    calls, best = _calls(), {}
    for name, call in calls.items():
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
    with tempfile.TemporaryDirectory() as folder:
        found = _measure(Path(folder))
    print("| call | on the host |\n| --- | ---: |")
    for name, microseconds in found.items():
        print(f"| {name} | {microseconds:,.1f} µs |")


if __name__ == "__main__":
    main()
