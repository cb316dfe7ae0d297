"""Statistics and growing bins, each beside the plainest call that reads the same arrays."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import truebin
from benchmarks.data import SIZE, normal, uniform
from benchmarks.reading import cores
from benchmarks.row import Array, Call, Contender, Filling, Row, Work

_LABELS = [f"sample {number}" for number in range(8)]
_EVENTS = 2**22
_SETTLING_FILLS = 2  # After these, the bins of a growing histogram are known to stay.


def _weighted_count(work: Work) -> Call:
    return lambda: truebin.histogram(work.values, work.bins, work.range, weights=work.other)[0]


def _statistic(name: str, work: Work) -> Call:
    return lambda: truebin.aggregate(work.values, work.other, [name], work.bins, work.range)[0][
        name
    ]


def _has_as_many_bins(ours: Array, theirs: Array, _: Contender) -> bool:
    return ours.shape == theirs.shape


def _beside_weights(name: str, statistic: str, work: Callable[[], Work], at_least: float) -> Row:
    ours = Contender("truebin", partial(_statistic, statistic))
    plain = Contender("a weighted count", _weighted_count)
    return Row(name, work, ours, [plain], at_least, _has_as_many_bins)


def _random() -> Work:
    return Work(normal(), other=uniform())


def _far_from_zero() -> Work:
    return Work(normal(), other=uniform() + np.float32(1e6))


def _rising() -> Work:
    return Work(normal(), other=np.arange(SIZE, dtype=np.float32))


def _repeated_fill(bins: Any, bounds: tuple[float, float] | None, work: Work) -> Call:
    histogram = truebin.Histogram(bins, bounds)
    for _ in range(_SETTLING_FILLS):
        histogram.fill(work.values)
    return Filling(partial(histogram.fill, work.values), histogram.values)


def _has_all_values(ours: Array, theirs: Array, _: Contender) -> bool:
    """Each has been filled with all the values some number of times."""
    return bool(ours.sum() % SIZE == theirs.sum() % SIZE == 0)


def _growing(name: str, bins: Any, given_name: str, given: Any, at_least: float) -> Row:
    ours = Contender("truebin", partial(_repeated_fill, bins, None))
    plain = Contender(given_name, partial(_repeated_fill, given, (-8, 8)))
    return Row(name, lambda: Work(normal()), ours, [plain], at_least, _has_all_values)


def _events(library: str, work: Work) -> Call:
    """Fills label x 50 x 30 bins. boost-histogram gets the labels' codes, which it is best at."""
    x, y, weights, codes = work.values
    codes = (codes * len(_LABELS)).astype(np.int8)
    if library == "truebin":
        import pyarrow as pa

        table = {"label": pa.DictionaryArray.from_arrays(codes, _LABELS), "x": x, "y": y}
        bins = {"label": truebin.Categories(), "x": 50, "y": 30}
        ranges = {"x": (-4, 4), "y": (0, 1)}
        return lambda: truebin.Histogram(bins, ranges).fill(table, weights).values()
    import boost_histogram as boost

    axes = [
        boost.axis.Integer(0, len(_LABELS)),
        boost.axis.Regular(50, -4, 4),
        boost.axis.Regular(30, 0, 1),
    ]
    return lambda: (
        boost.Histogram(*axes, storage=boost.storage.Weight())
        .fill(codes, x, y, weight=weights, threads=cores())
        .values()
    )


def _is_close(ours: Array, theirs: Array, _: Contender) -> bool:
    """Values on an edge may be next door."""
    return ours.shape == theirs.shape and bool(np.abs(ours - theirs).sum() < 1e-3 * ours.sum())


ROWS = [
    _beside_weights("the mean", "mean", _random, 0.85),
    _beside_weights("the standard deviation", "std", _random, 0.5),
    _beside_weights("the same, far from zero", "std", _far_from_zero, 0.5),
    _beside_weights("the maximum", "max", _random, 0.8),
    _beside_weights("the maximum of rising values", "max", _rising, 0.8),
    _growing("a growing count of 2,048 bins", 2048, "a given range", 2048, 0.8),
    _growing(
        "a growing `Width(0.1)`", truebin.Width(0.1), "a given range", truebin.Width(0.1), 0.8
    ),
    _growing(
        "a growing `Log(per_decade=100)`",
        truebin.Log(per_decade=100),
        "2,048 even bins",
        2048,
        0.55,
    ),
    Row(
        "a weighted fill of 8 labels x 50 x 30 bins, 2\\*\\*22 points",
        lambda: Work(np.vstack([normal(_EVENTS), uniform(3 * _EVENTS).reshape(3, -1)])),
        Contender("truebin", partial(_events, "truebin")),
        [Contender("boost-histogram", partial(_events, "boost-histogram"))],
        5,
        _is_close,
        against_reading=False,
        is_a_job=True,
    ),
]
