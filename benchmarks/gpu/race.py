"""Times 2**28 values, in turns, and prints Markdown tables."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

import truebin
from benchmarks.gpu import contenders, quantiles
from benchmarks.gpu.contenders import OURS, Work
from benchmarks.gpu.timing import best_times, seconds_of
from benchmarks.race import same_counts
from benchmarks.row import Array, Call, Contender

SIZE = 2**28
_BINS = (10, 100, 256, 2048, 4096, 2**15, 2**20)
_ACTIVATIONS = (-1, 256, 32, 32)  # Images, channels, rows and columns.
_MOST_BINS_WITH_TARGET, _TARGET_SHARE = 4096, 0.8


def _normal() -> Tensor:
    torch.manual_seed(0)
    return torch.randn(SIZE, device="cuda")


def _works() -> Iterator[tuple[str, Work]]:
    normal = _normal()
    spreads = {
        "normal": normal,
        "uniform": torch.empty_like(normal).uniform_(-4, 4),
        "all equal": torch.full_like(normal, 0.3),
        "half zero": normal.relu(),
    }
    for spread, values in spreads.items():
        yield from ((spread, Work(values, bins)) for bins in _BINS)
        short = values.bfloat16()
        yield from ((spread, Work(short, n)) for n in _BINS if n <= _MOST_BINS_WITH_TARGET)
        yield spread, Work((values * 32 + 128).clamp(0, 255).byte(), 256, (0, 256))


def _on_host(counts: Any) -> Array:
    return np.asarray(counts.cpu() if isinstance(counts, Tensor) else counts.get())


def _checked_calls(work: Work) -> tuple[dict[str, Call], list[str]]:
    """Also notes the peers that fail or that count otherwise. The latter are still timed."""
    calls, notes = {}, []
    expected = _on_host(truebin.histogram(work.values.cpu(), work.bins, work.range).counts)
    for name, prepare in contenders.ALL.items():
        try:
            call = prepare(work)
            counts = _on_host(call())
        except (RuntimeError, MemoryError) as error:
            if name == OURS:
                raise
            notes.append(f"{name} {str(error)[:80]}")
            continue
        if name == OURS and not np.array_equal(counts, expected):
            raise AssertionError(f"the GPU's counts in {work.bins} bins are not the CPU's")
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


def _print_table(heads: list[str], rows: Iterator[list[str]]) -> None:
    print(f"\n| {' | '.join(heads)} |\n| --- |{' ---: |' * (len(heads) - 1)}")
    for cells in rows:
        print(f"| {' | '.join(cells)} |", flush=True)


def _speed(seconds: float | None) -> str:
    return f"{SIZE / seconds / 1e9:.1f}" if seconds else ""


def _against_peers(rounds: int, remarks: list[str]) -> Iterator[list[str]]:
    for spread, work in _works():
        name = f"{work.type_name}, {spread}, {work.bins} bins"
        calls, notes = _checked_calls(work)
        times = best_times([*calls.values(), *contenders.readers(work.values)], rounds)
        seconds, reading = dict(zip(calls, times, strict=False)), min(times[len(calls) :])
        alone = min(seconds_of(calls[OURS], 1) for _ in range(rounds))
        share = reading / seconds[OURS]
        speeds = map(_speed, [*map(seconds.get, contenders.ALL), reading])
        verdict = _verdict(work.bins, share, seconds)
        yield [name, *speeds, f"{share:.0%}", f"{alone * 1e6:.0f} µs", verdict]
        remarks += [f"\n- {name}: {note}" for note in notes]


def _against_reading(rounds: int) -> Iterator[list[str]]:
    """Times what no peer does in one call: channels, and fills."""
    values = _normal().bfloat16().view(_ACTIVATIONS)
    on_host, readers = values.cpu(), contenders.readers(values)
    by_channel: dict[str, Any] = {"bins": 256, "axis": (0, 2, 3)}
    calls: dict[str, Call] = {}
    for name, bounds in (("256 channels", (-4, 4)), ('the same with range="slice"', "slice")):
        count = partial(truebin.histogram, range=bounds, **by_channel)
        if not np.array_equal(_on_host(count(values)[0]), count(on_host)[0]):
            raise AssertionError(f"{name}: the GPU's counts are not the CPU's")
        calls[name] = partial(count, values)
    fills: dict[str, dict[str, Any]] = {
        "`fill`, with a range": {"bins": 2048, "range": (-4, 4)},
        "`fill`, a growing `Log`": {"bins": truebin.Log(per_octave=8)},
        "`fill`, 2048 growing bins": {"bins": 2048, "absolute": True},
        "`fill`, 256 growing channels": {**by_channel, "absolute": True},
    }
    for name, arguments in fills.items():
        histogram = truebin.Histogram(**arguments)
        if histogram.fill(values) != truebin.Histogram(**arguments).fill(on_host):
            raise AssertionError(f"{name}: the GPU's counts are not the CPU's")
        calls[name] = partial(histogram.fill, values)
    for name, call in calls.items():
        seconds, *readings = best_times([call, *readers], rounds)
        yield [name, _speed(seconds), _speed(min(readings)), f"{min(readings) / seconds:.0%}"]


def run(rounds: int) -> None:
    print(f"{torch.cuda.get_device_name()}; CUDA {torch.version.cuda}; billion values a second")
    reading, remarks = ["read limit", "share of it"], list[str]()
    heads = ["work", *contenders.ALL, *reading, "one call alone", "target"]
    _print_table(heads, _against_peers(rounds, remarks))
    print("".join(remarks))
    _print_table(["bfloat16", OURS, *reading], _against_reading(rounds))
    normal = _normal()
    spreads = {
        "float32, normal": normal,
        "float32, half zero": normal.relu(),
        "bfloat16, normal": normal.bfloat16(),
    }
    _print_table(quantiles.HEADS, quantiles.rows(spreads, contenders.readers, rounds))
