"""Times calls that queue work on a GPU."""

from __future__ import annotations

import math
import time

import torch

from benchmarks.row import Call

_SECONDS_PER_TURN = 0.02


def seconds_of(call: Call, repeats: int) -> float:
    """Times a call until its result is there, with the host's share."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / repeats


def best_times(calls: list[Call], rounds: int) -> list[float]:
    """Queues calls back to back, as a program does that waits for none of them."""
    best = [min(seconds_of(call, 1), seconds_of(call, 1)) for call in calls]
    for _ in range(rounds):
        for index, call in enumerate(calls):
            repeats = math.ceil(_SECONDS_PER_TURN / best[index])
            best[index] = min(best[index], seconds_of(call, repeats))
    return best
