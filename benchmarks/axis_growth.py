"""How long it takes to fill ever new labels or minutes, one a fill, and then ten times as many.

python -m benchmarks.axis_growth
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from truebin import Calendar, Categories, Histogram, Log

_FEW = 2000
_NEW: dict[str, tuple[Any, Callable[[int], Any]]] = {
    "text labels": (Categories(), lambda i: f"{i:08}"),
    "integer labels": (Categories(), lambda i: i),
    "minutes": (Calendar("minute", "Europe/Berlin"), lambda i: np.datetime64(i * 60, "s")),
}


def seconds_for(count: int, bins: Any, new: Callable[[int], Any], of: str | None) -> float:
    h = Histogram({"key": bins, "ms": Log(per_decade=10)}, of=of)
    waits, start = np.linspace(1, 1000, 50), time.perf_counter()
    for index in range(count):
        h.fill({"key": new(index), "ms": waits})
    return time.perf_counter() - start


def main() -> None:
    print(f"| new in each fill | {_FEW:,} fills | {10 * _FEW:,} fills | ratio |")
    print("| --- | ---: | ---: | ---: |")
    for of in (None, "ms"):
        for name, (bins, new) in _NEW.items():
            few, many = (seconds_for(count, bins, new, of) for count in (_FEW, 10 * _FEW))
            row = name if of is None else f"{name}, with `of`"
            print(f"| {row} | {few:.2f} s | {many:.2f} s | {many / few:.1f} |")


if __name__ == "__main__":
    main()
