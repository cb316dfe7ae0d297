"""Measures where one strategy overtakes another, and rewrites native/tuning_table.hpp.

Only the rows of the instruction sets that this processor runs are changed. Rebuild afterwards.
"""

from __future__ import annotations

import argparse
import re
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import truebin
from benchmarks import report
from benchmarks.data import normal, uniform
from benchmarks.row import Array, Call
from truebin import _core

TABLE = Path(__file__).parents[1] / "native" / "tuning_table.hpp"
NEVER = 2**31 - 1
_SIZE = 2**21
_MARGIN = 1.03  # A contest this close goes to the simpler side.

Setting = Mapping[str, int]


def _strategy(name: str) -> Setting:
    return {"forced_strategy": _core.STRATEGIES.index(name)}


def _method(name: str) -> Setting:
    return {"forced_method": _core.METHODS.index(name)}


def _wins(call: Call, setting: Setting, *rivals: Setting, pause: float = 0) -> bool:
    """In turns; by the best time, or the median where threads are left to fall asleep."""
    usual = _core.tuning()
    times = np.empty((101 if pause else 25, 1 + len(rivals)))
    for turn, side in np.ndindex(times.shape):
        _core.tune({**usual, **(setting, *rivals)[side]})
        time.sleep(pause)
        start = time.perf_counter()
        call()
        times[turn, side] = time.perf_counter() - start
    _core.tune(usual)
    typical = np.median(times, axis=0) if pause else times.min(axis=0)
    return bool(typical[0] * _MARGIN < typical[1:].min())


def _last_win(candidates: Sequence[int], wins_at: Callable[[int], bool], otherwise: int) -> int:
    """The candidates run from where a win is likeliest. A loss must repeat to be believed."""
    for candidate in candidates:
        if not (wins_at(candidate) or wins_at(candidate)):
            break
        otherwise = candidate
    return otherwise


def _counting(arrays: Sequence[Array], bins: object, lo: float = -4, threads: int = 1) -> Call:
    return lambda: [truebin.histogram(a, bins, (lo, 4), threads=threads) for a in arrays]


def measure() -> dict[str, int]:
    bell, flat = normal(2**23)[:_SIZE], uniform(2**23) * 8 - 4
    usual, half_zero = [bell, flat[:_SIZE]], [np.maximum(bell, 0)]
    words = flat.astype(np.float16)
    powers = [2**power for power in range(23, 12, -1)]

    can_partition = _core.isa() == "avx512_vbmi2"
    beyond_slicing = ["pairs", "striped", *["partitioned"] * can_partition]

    def slots_contest(arrays: Sequence[Array], *names: str) -> Callable[[int], bool]:
        return lambda slots: _wins(_counting(arrays, slots - 4), *map(_strategy, names))

    def size_contest(values: Array, *names: str) -> Callable[[int], bool]:
        return lambda size: _wins(_counting([values[:size]], 1000), *map(_strategy, names))

    def scan_wins(thresholds: int) -> bool:
        edges = np.geomspace(0.01, 4, thresholds)
        return _wins(_counting([bell[: 2**18]], edges), _method("scan"), _method("buckets"))

    def second_thread_wins(share: int) -> bool:
        call = _counting([flat[: 2 * share]], 100, threads=2)
        with_threads = {"values_per_thread": share // 2}
        return _wins(call, with_threads, {"values_per_thread": NEVER}, pause=0.001)

    largest = partial(_last_win, otherwise=0)
    smallest = partial(_last_win, otherwise=NEVER)
    return {
        "sliced_max_slots": largest(
            range(8, 257, 8), slots_contest(usual, "sliced", *beyond_slicing)
        ),
        "partitioned_max_slots": largest(
            range(128, 513, 64) if can_partition else [],
            slots_contest(usual, "partitioned", "pairs", "striped"),
        ),
        "pairs_max_slots": largest(range(68, 400, 32), slots_contest(usual, "pairs", "striped")),
        "striped_max_slots": largest(
            [2**power + 4 for power in range(8, 18)], slots_contest(half_zero, "striped", "plain")
        ),
        "word_patterns_min_values": smallest(powers, size_contest(words, "patterns", "striped")),
        "scan_max_thresholds": largest([3, 4, 6, 8, 12, 16, 24, 32], scan_wins),
        "values_per_thread": _last_win(powers[4:], second_thread_wins, otherwise=2**20),
    }


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.tune", description=__doc__)
    parser.add_argument("isas", nargs="*", metavar="ISA", help="by default all that can run")
    for isa in parser.parse_args().isas or _core.isas():
        if not _core.use_isa(isa):
            parser.error(f"this processor does not run {isa}")
        found = measure()
        print(isa, found, flush=True)
        numbers = ", ".join(map(str, found.values()))
        row = f"constexpr Tuning {isa}_tuning{{{numbers}}};  // {report.processor()}"
        TABLE.write_text(re.sub(f"constexpr Tuning {isa}_tuning.*", row, TABLE.read_text()))


if __name__ == "__main__":
    main()
