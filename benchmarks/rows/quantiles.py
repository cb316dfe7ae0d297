"""Exact quantiles against the fastest peers, and hard orders of values against random ones."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.data import SIZE, normal
from benchmarks.row import Array, Call, Contender, Row, Work

ONE, FOUR, MANY = [0.5], [0.5, 0.9, 0.99, 0.999], (np.arange(1, 256) / 256).tolist()


def lognormal(size: int = SIZE) -> Array:
    return np.exp(normal(size))


HARD_ORDERS: dict[str, Callable[[], Array]] = {
    "sorted": lambda: np.sort(lognormal()),
    "constant": lambda: np.ones(SIZE, np.float32),
    "periodic": lambda: np.resize(lognormal(1024), SIZE),
    "nearly equal": lambda: 1 + np.float32(2**-22) * normal(),
}


def _flat(q: Any, library: str, work: Work) -> Call:
    values = work.values
    if library == "Polars":
        import polars

        series = polars.Series(values)
        return lambda: np.array(series.quantile(q if len(q) > 1 else q[0], "linear"), ndmin=1)
    if library == "np.sort":
        return lambda: np.sort(values)[np.int64(np.multiply(q, len(values) - 1))]
    if library == "np.quantile":
        return lambda: np.quantile(values, q)
    import truebin

    values = lognormal() if library == "random values" else values
    return lambda: truebin.quantile(values, q)


def _along_first_axis(library: str, work: Work) -> Call:
    values = work.values
    if library == "np.sort":
        middle = (len(values) - 1) // 2
        return lambda: np.sort(values, 0)[middle : len(values) - middle].mean(0)
    if library == "bottleneck":
        import bottleneck

        return lambda: bottleneck.median(values, 0)
    import truebin

    return lambda: truebin.median(values, 0)


def _by_group(library: str, work: Work) -> Call:
    if library == "Polars":
        import polars

        frame = polars.DataFrame({"key": work.other, "value": work.values})
        return lambda: frame.group_by("key").median().sort("key")["value"].to_numpy()
    import truebin

    return lambda: truebin.aggregate(work.other, work.values, "median", truebin.Categories())[0]


def _are_close(ours: Array, theirs: Array, peer: Contender) -> bool:
    return peer.name == "random values" or bool(np.allclose(ours, theirs, 1e-3, 1e-6))


def _row(
    name: str, work: Callable[[], Work], prepare: Any, peers: list[str], at_least: float
) -> Row:
    ours, *others = (Contender(one, partial(prepare, one)) for one in ["truebin", *peers])
    return Row(name, work, ours, others, at_least, _are_close, is_a_job=True)


def _work_of(make: Callable[[], Array]) -> Work:
    return Work(make())


def _groups() -> Work:
    keys = np.random.default_rng(1).integers(0, 100, 2**24)
    return Work(lognormal(2**24).astype(np.float64), other=keys)


_BOTH, _SORTS = ["Polars", "np.sort"], ["np.sort", "bottleneck"]
ROWS = [
    _row(
        "the median of 2**25 float32", lambda: Work(lognormal()), partial(_flat, ONE), ["Polars"], 4
    ),
    _row("four quantiles", lambda: Work(lognormal()), partial(_flat, FOUR), ["Polars"], 4),
    _row(
        "the 0.3 quantile, half of the values zero",
        lambda: Work(np.maximum(normal(), 0)),
        partial(_flat, [0.3]),
        _BOTH,
        2.5,
    ),
    _row("255 quantiles", lambda: Work(lognormal()), partial(_flat, MANY), _BOTH, 2.5),
    _row(
        "1% and 99% of uint16 pixels",
        lambda: Work((lognormal() * 200).astype(np.uint16)),
        partial(_flat, [0.01, 0.99]),
        _BOTH,
        4,
    ),
    _row(
        "the median of 30 x 2**20, axis 0",
        lambda: Work(lognormal(30 * 2**20).reshape(30, -1)),
        _along_first_axis,
        _SORTS,
        6,
    ),
    _row(
        "the median of 365 x 65,600, axis 0",
        lambda: Work(lognormal(365 * 65_600).reshape(365, -1)),
        _along_first_axis,
        _SORTS,
        1.5,
    ),
    _row("the median of 2**24 float64 in 100 groups", _groups, _by_group, ["Polars"], 2),
    _row(
        "the median of 1,000 values",
        lambda: Work(lognormal(1000)),
        partial(_flat, 0.5),
        ["np.quantile"],
        3,
    ),
    *(
        _row(
            f"{what}, {order}",
            partial(_work_of, make),
            partial(_flat, q),
            ["random values"],
            0.33,
        )
        for what, q in (("the median", ONE), ("255 quantiles", MANY))
        for order, make in HARD_ORDERS.items()
    ),
]
