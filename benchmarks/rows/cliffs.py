"""Input that is one step off the plain path: uneven edges, layouts, containers and estimators."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import truebin
from benchmarks.data import normal, uniform
from benchmarks.row import Array, Call, Contender, Row, Work

_EVEN = np.linspace(-4, 4, 101)
_LIBRARIES: dict[str, Any] = {"truebin": truebin, "NumPy": np}


def _counting(library: str, bins: Any, work: Work, **options: Any) -> Call:
    return lambda: _LIBRARIES[library].histogram(work.values, bins, **options)[0]


def _ours(bins: Any, name: str = "truebin", **options: Any) -> Contender:
    return Contender(name, partial(_counting, "truebin", bins, **options))


def _numpys(bins: Any) -> Contender:
    return Contender("NumPy", partial(_counting, "NumPy", bins))


def _same_total(ours: Array, theirs: Array, _: Contender) -> bool:
    """Checks a neighbour that has other bins, which leave out a few values at most."""
    return bool(abs(ours.sum() - theirs.sum()) <= 0.001 * ours.sum())


def _beside(name: str, ours: Contender, plain: Contender, at_least: float) -> Row:
    return Row(name, lambda: Work(normal()), ours, [plain], at_least, agrees=_same_total)


def _geometric(edges: int, dtype: str, at_least: float) -> Row:
    bins = np.geomspace(1e-4, 1e4, edges)

    def work() -> Work:
        return Work(np.exp(2 * normal()).astype(dtype))

    return Row(f"{edges:,} geometric edges, {dtype}", work, _ours(bins), [_numpys(bins)], at_least)


def _pixels(channels: slice, contiguous: bool, work: Work) -> Call:
    image = work.values[..., channels]
    where = None if work.other is None else np.broadcast_to(work.other, image.shape)
    if contiguous:
        image, where = image.copy(), None if where is None else where.copy()
    return lambda: truebin.histogram(image, 256, (0, 256), where=where)[0]


def _layout(name: str, depth: int, channels: slice, at_least: float, masked: bool = False) -> Row:
    def work() -> Work:
        image = np.random.default_rng(0).integers(0, 256, (4096, 4096, depth), np.uint8)
        return Work(image, other=uniform(2**24).reshape(4096, 4096, 1) < 0.5 if masked else None)

    ours = Contender("truebin", partial(_pixels, channels, False))
    plain = Contender("a contiguous copy", partial(_pixels, channels, True))
    return Row(name, work, ours, [plain], at_least, against_reading=False)


def _small_chunks(library: str, work: Work) -> Call:
    import pyarrow as pa

    column = pa.chunked_array([one.copy() for one in np.split(work.values, 5000)])
    return lambda: _LIBRARIES[library].histogram(column, work.bins, work.range)[0]


def _mixed_frame(library: str, work: Work) -> Call:
    import pandas as pd

    types = ("f4", "f8", "i4", "i8")
    frame = pd.DataFrame({i: (25 * one).astype(types[i % 4]) for i, one in enumerate(work.values)})
    if library == "truebin":
        return lambda: truebin.histogram(frame, 100, (-100, 100), axis=0)[0]
    return lambda: [np.histogram(one, 100, (-100, 100))[0] for _, one in frame.items()]


def _against_numpy(
    name: str, prepare: Callable[[str, Work], Call], work: Callable[[], Work], at_least: float
) -> Row:
    ours, numpys = (Contender(library, partial(prepare, library)) for library in _LIBRARIES)
    return Row(name, work, ours, [numpys], at_least, against_reading=False)


def _frame(rows: int, columns: int) -> Row:
    def work() -> Work:
        return Work(normal(rows * columns).reshape(columns, rows))

    name = f"a frame of {rows:,} rows and {columns} columns of four types, axis=0"
    return _against_numpy(name, _mixed_frame, work, 2)


ROWS = [
    *(
        _geometric(edges, dtype, at_least)
        for dtype, at_least in (("float32", 5), ("float64", 3))
        for edges in (100, 1500)
    ),
    _beside(
        "Log(per_decade=10), signed, automatic range",
        _ours(truebin.Log(per_decade=10)),
        _ours(100, "even bins"),
        0.33,
    ),
    _beside(
        "even edges with infinite ends",
        _ours(np.array([-np.inf, *_EVEN, np.inf])),
        _ours(_EVEN, "without them"),
        0.6,
    ),
    _beside(
        "absolute=True",
        _ours(100, range=(0, 4), absolute=True),
        _ours(100, "signed", range=(-4, 4)),
        0.8,
    ),
    _layout("image[..., ::-1]", 3, slice(None, None, -1), 0.6),
    _layout("rgba[..., :3]", 4, slice(3), 0.33),
    _layout("where=mask[..., None] on an image", 3, slice(None), 0.5, masked=True),
    _against_numpy(
        "an Arrow column of 5,000 chunks of 200", _small_chunks, lambda: Work(normal(10**6)), 1
    ),
    _frame(100_000, 20),
    _frame(1000, 200),
    *(
        Row(f'bins="{name}"', lambda: Work(normal(2**23)), _ours(name), [_numpys(name)], 1.5)
        for name in ("auto", "sqrt", "sturges")
    ),
]
