"""Times 2**28 float32 values, in turns, and prints a Markdown table."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from typing import Any

import cupy
import numpy as np

import truebin
from benchmarks.gpu import contenders
from benchmarks.gpu.contenders import HI, LO, OURS
from benchmarks.race import same_counts
from benchmarks.row import Array, Call, Contender

SIZE = 2**28
_BINS = (10, 100, 256, 2048, 4096, 2**15, 2**20)
_MOST_BINS_WITH_TARGET, _TARGET_SHARE = 4096, 0.8
_SECONDS_PER_TURN = 0.02


def _spreads() -> Iterator[tuple[str, Any]]:
    rng = cupy.random.default_rng(0)
    yield "normal", rng.standard_normal(SIZE, dtype=cupy.float32)
    yield "uniform", rng.random(SIZE, dtype=cupy.float32) * (HI - LO) + LO
    yield "all equal", cupy.full(SIZE, 0.3, cupy.float32)
    yield "half zero", cupy.maximum(rng.standard_normal(SIZE, dtype=cupy.float32), 0)


def _seconds(call: Call, repeats: int) -> float:
    """Until the last result is there, with the host's share of each call."""
    device = cupy.cuda.Device()
    device.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    device.synchronize()
    return (time.perf_counter() - start) / repeats


def _best_times(calls: list[Call], rounds: int) -> list[float]:
    """Of calls queued back to back, as a program that does not wait for each would make them."""
    best = [min(_seconds(call, 1), _seconds(call, 1)) for call in calls]
    for _ in range(rounds):
        for index, call in enumerate(calls):
            repeats = math.ceil(_SECONDS_PER_TURN / best[index])
            best[index] = min(best[index], _seconds(call, repeats))
    return best


def _checked_calls(values: Any, bins: int, expected: Array) -> tuple[dict[str, Call], list[str]]:
    """Also notes on the peers that fail or that count otherwise. The latter are still timed."""
    calls, notes = {}, []
    for name, prepare in contenders.ALL.items():
        try:
            call = prepare(values, bins)
            counts = cupy.from_dlpack(call()).get()
        except (RuntimeError, MemoryError) as error:
            if name == OURS:
                raise
            notes.append(f"{name} {str(error)[:80]}")
            continue
        if name == OURS and not np.array_equal(counts, expected):
            raise AssertionError(f"the GPU's counts in {bins} bins are not the CPU's")
        if not same_counts(expected, counts, Contender(name, lambda _: tuple)):
            notes.append(f"{name} gives another result")
        calls[name] = call
    return calls, notes


def _verdict(bins: int, share: float, seconds: dict[str, float]) -> str:
    if bins > _MOST_BINS_WITH_TARGET:
        return ""
    if share < _TARGET_SHARE or min(seconds, key=seconds.__getitem__) != OURS:
        return "missed"
    return "met" if len(seconds) == len(contenders.ALL) else "a peer is missing"


def run(rounds: int) -> None:
    name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    print(f"{name}; driver {cupy.cuda.runtime.driverGetVersion()}; billion values a second\n")
    heads = ["work", *contenders.ALL, "read limit", "share of it", "one call alone", "target"]
    print(f"| {' | '.join(heads)} |\n| --- |{' ---: |' * (len(heads) - 1)}")
    remarks = []
    for spread, values in _spreads():
        on_host, readers = values.get(), contenders.readers(values)
        for bins in _BINS:
            work = f"{spread}, {bins} bins"
            calls, notes = _checked_calls(
                values, bins, truebin.histogram(on_host, bins, (LO, HI))[0]
            )
            times = _best_times([*calls.values(), *readers], rounds)
            seconds, reading = dict(zip(calls, times, strict=False)), min(times[len(calls) :])
            alone = min(_seconds(calls[OURS], 1) for _ in range(rounds))
            share = reading / seconds[OURS]
            cells = [
                work,
                *(
                    f"{SIZE / seconds[one] / 1e9:.1f}" if one in seconds else ""
                    for one in contenders.ALL
                ),
                f"{SIZE / reading / 1e9:.1f}",
                f"{share:.0%}",
                f"{alone * 1e6:.0f} µs",
                _verdict(bins, share, seconds),
            ]
            print(f"| {' | '.join(cells)} |", flush=True)
            remarks += [f"\n- {work}: {note}" for note in notes]
    print("".join(remarks))
