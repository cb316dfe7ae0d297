"""Hunts for cliffs: prints each call that is slower than NumPy, or than a fifth of the plain call.

The plain call counts as many contiguous values of the same type, in 100 bins of a given range.
"""

from __future__ import annotations

import argparse
import re
import timeit
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import torch

import truebin
from benchmarks.data import normal
from benchmarks.row import Array, Call

TYPES = ("f4", "f8", "f2", "u1", "i2", "i4", "i8", "u8", "?", "M8[ns]")
SIZES = (2**10, 2**15, 2**21)
_CLIFF = 5

# Each returns truebin's call, and NumPy's way to the same result if it has one.
Case: TypeAlias = Callable[[Array], tuple[Call, Call | None]]


def _range(x: Array) -> Any:
    return tuple(np.array([0, 200]).astype(x.dtype)) if x.dtype.kind == "M" else (0, 200)


def _both(x: Array, held: Any, bins: Any = 100, **options: Any) -> tuple[Call, Call | None]:
    options = {"range": _range(x), **options}
    numpys = None if x.dtype.kind in "Mb" else lambda: np.histogram(held, bins, **options)
    return partial(truebin.histogram, held, bins, **options), numpys


def _held(hold: Callable[[Array], Any]) -> Case:
    return lambda x: _both(x, hold(x))


def _with(bins: Any = 100, **options: Any) -> Case:
    return lambda x: _both(x, x, bins, **options)


def _only_ours(bins: Any = 100, **options: Any) -> Case:
    return lambda x: (_both(x, x, bins, **options)[0], None)


def _padded(x: Array, columns: int, spare: int) -> Array:
    rows = x[: len(x) // columns * columns].reshape(-1, columns)
    return np.concatenate([rows, rows[:, :1].repeat(spare, 1)], 1)[:, :columns]


def _along(shape: tuple[int, int], axis: int, **options: Any) -> Case:
    def case(x: Array) -> tuple[Call, Call | None]:
        table = x.reshape(shape)
        slices = table if axis else table.T
        one = _both(x, slices[0], 10)[1]
        loop = one and (lambda: [np.histogram(row, 10, _range(x)) for row in slices[:64]])
        return _both(x, table, 10, axis=axis, **options)[0], loop if len(slices) <= 64 else None

    return case


def _selected(x: Array, hold: Callable[[Array, Array], Any] | None = None) -> tuple[Call, Any]:
    kept = normal(len(x), 1) > -1
    ours = _both(x, hold(x, ~kept))[0] if hold else _both(x, x, where=kept)[0]
    return ours, _both(x, x)[1] and (lambda: np.histogram(x[kept], 100, _range(x)))


def _plane(x: Array) -> tuple[Call, Call | None]:
    arguments = x, x[::-1].copy(), 30, [_range(x)] * 2
    numpys = _both(x, x)[1] and partial(np.histogram2d, *arguments)
    return partial(truebin.histogram2d, *arguments), numpys


def _statistic(name: str, values: Callable[[int], Array]) -> Case:
    return lambda x: (partial(truebin.aggregate, x, values(len(x)), name, 100, _range(x)), None)


def _rising(size: int) -> Array:
    return np.arange(size, dtype=np.float32)


CASES: dict[str, Case] = {
    "plain": _with(),
    "reversed": _held(lambda x: x[::-1]),
    "every seventh": _held(lambda x: x.repeat(7)[::7]),
    "byte-swapped": _held(lambda x: x.astype(x.dtype.newbyteorder())),
    "transposed": _held(lambda x: x.reshape(32, -1).T),
    "3 of 5 columns": _held(lambda x: _padded(x, 3, 2)),
    "10 of 11 columns": _held(lambda x: _padded(x, 10, 1)),
    "patches": _held(lambda x: x.repeat(4).reshape(-1, 4, 4)[:, :2, :2]),
    "broadcast": _held(lambda x: np.broadcast_to(x[: len(x) // 4, None], (len(x) // 4, 4))),
    "pandas": _held(pd.Series),
    "Polars": _held(pl.Series),
    "Arrow": _held(pa.array),
    "Arrow, chunks of 128": _held(lambda x: pa.chunked_array(np.split(x, len(x) // 128))),
    "torch": _held(torch.from_numpy),
    "list": _held(lambda x: x.tolist()),
    "masked array": partial(_selected, hold=np.ma.array),
    "Arrow with nulls": partial(_selected, hold=lambda x, nulls: pa.array(x, mask=nulls)),
    "where": _selected,
    "float weights": lambda x: _both(x, x, weights=normal(len(x))),
    "integer weights": lambda x: _both(x, x, weights=np.ones(len(x), np.int32)),
    "density": _with(density=True),
    "automatic range": _with(range=None),
    "65,536 bins": _with(2**16),
    "geometric edges": _with(np.geomspace(1, 200, 100)),
    "random edges": _with(np.sort(normal(1000, 2)) * 25 + 100),
    '"auto"': _with("auto", range=None),
    '"scott"': _with("scott", range=None),
    'closed="right"': _only_ours(closed="right"),
    "absolute": _only_ours(absolute=True),
    "Width": _only_ours(truebin.Width(2), range=None),
    "Log": _only_ours(truebin.Log(per_decade=10), range=None),
    "Nice": _only_ours(truebin.Nice(), range=None),
    "Categories": _only_ours(truebin.Categories(), range=None),
    "4 columns": _along((-1, 4), 0),
    "64 columns": _along((-1, 64), 0),
    "rows of 256": _along((-1, 256), 1),
    'rows of 256, range="slice"': _along((-1, 256), 1, range="slice"),
    "two dimensions": _plane,
    "indices": lambda x: (partial(truebin.histogram_bin_indices, x, 100, _range(x)), None),
    "mean": _statistic("mean", normal),
    "mean with gaps": _statistic("mean", lambda size: np.where(normal(size) > 1, np.nan, 1)),
    "std": _statistic("std", normal),
    "std far from zero": _statistic("std", lambda size: normal(size).astype("f8") + 1e12),
    "std of rising values": _statistic("std", _rising),
    "max": _statistic("max", normal),
    "max of rising values": _statistic("max", _rising),
    "fill": lambda x: (partial(truebin.Histogram(100, _range(x)).fill, x), None),
    "growing fill": lambda x: (partial(truebin.Histogram(100).fill, x), None),
}


def _seconds(call: Call) -> float:
    once = timeit.timeit(call, number=1)
    return min(timeit.repeat(call, number=1, repeat=max(1, min(30, int(0.03 / once)))))


def _cliffs(dtype: str, size: int, names: list[str]) -> Iterator[str]:
    bell = (normal(size) * 25 + 100).clip(1, 199)
    x = bell > 100 if dtype == "?" else bell.astype("i8" if "M" in dtype else "f4").astype(dtype)
    plain = _seconds(CASES["plain"](x)[0])
    for name in names:
        try:
            ours, numpys = CASES[name](x)
            ours()
        except (TypeError, ValueError, NotImplementedError):  # Not all of them take every type.
            continue
        seconds, theirs = _seconds(ours), None
        with suppress(ValueError):  # NumPy refuses edges that collide.
            theirs = numpys and _seconds(numpys)
        # Beside a call that takes the fast path, only NumPy is a fair measure.
        if (theirs and seconds > theirs) or (size == SIZES[-1] and seconds > _CLIFF * plain):
            speeds = f"{plain / seconds:.2f}x | {f'{theirs / seconds:.2f}x' if theirs else ''}"
            yield f"| {name} | {x.dtype} | {size:,} | {seconds * 1e6:,.0f} µs | {speeds} |"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("-k", "--only", default="", metavar="REGEX", help="only such cases")
    parser.add_argument("--types", nargs="+", default=TYPES, metavar="DTYPE")
    parser.add_argument("--sizes", nargs="+", default=SIZES, type=int, metavar="VALUES")
    arguments = parser.parse_args()
    names = [name for name in CASES if re.search(arguments.only, name)]
    print("| call | type | values | time | against the plain call | against NumPy |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    for dtype in arguments.types:
        for size in arguments.sizes:
            for line in _cliffs(dtype, size, names):
                print(line, flush=True)


if __name__ == "__main__":
    main()
