"""float32 in 100 bins, from a thousand values to a hundred million."""

from __future__ import annotations

from functools import partial

from benchmarks import peers
from benchmarks.data import normal
from benchmarks.row import Row, Work

_SIZES = [step * 10**power for power in range(3, 8) for step in (1, 2, 5)] + [10**8]


def _work(size: int) -> Work:
    return Work(normal(_SIZES[-1])[:size])


ROWS = [
    Row(
        f"{size:,} values",
        partial(_work, size),
        peers.TRUEBIN,
        peers.GENERAL,
        1,
        against_reading=False,
    )
    for size in _SIZES
]
