"""Counts the typed decimals on an edge that each library puts into another bin than their own."""

from __future__ import annotations

import itertools
from decimal import Decimal

import numpy as np

from benchmarks import peers
from benchmarks.row import Contender, Work

_STEPS = ["0.01", "0.02", "0.05", "0.1", "0.2", "0.3", "0.7"]
_STARTS = [0, -3, -10, 1, 9]  # In steps.
_BINS = [10, 30, 100]


def misplaced(contender: Contender, dtype: str) -> tuple[int, int]:
    """Each bin's lower edge is a value. One call for each, or two errors could cancel."""
    wrong = total = 0
    for step, start, bins in itertools.product(map(Decimal, _STEPS), _STARTS, _BINS):
        edges = [float((start + i) * step) for i in range(bins + 1)]
        for index, edge in enumerate(edges[:-1]):
            work = Work(np.array([edge], dtype), bins, (edges[0], edges[-1]))
            wrong += int(np.asarray(contender.prepare(work)())[index]) != 1
            total += 1
    return wrong, total


def main() -> None:
    print("| library | float64 | float32 |\n| --- | ---: | ---: |")
    for contender in (peers.TRUEBIN, *peers.GENERAL):
        results = [misplaced(contender, dtype) for dtype in ("float64", "float32")]
        cells = " | ".join(f"{wrong:,} of {total:,}" for wrong, total in results)
        print(f"| {contender.name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
