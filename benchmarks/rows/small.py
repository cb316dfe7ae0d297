"""Calls on 1,000 float32 values or fewer, where the way to the kernel takes most of the time."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks import peers
from benchmarks.data import normal
from benchmarks.row import Array, Call, Contender, Row, Work

_Arguments = Callable[[Work], dict[str, Any]]


def _weights(work: Work) -> dict[str, Any]:
    return {"weights": np.abs(work.values)}


def _density(_: Work) -> dict[str, Any]:
    return {"density": True}


def _numpy_numbers(work: Work) -> dict[str, Any]:
    return {"bins": np.int64(work.bins), "range": np.array(work.range, np.float64)}


def _series(work: Work) -> dict[str, Any]:
    return {"a": import_module("pandas").Series(work.values)}


def _listed_edges(_: Work) -> dict[str, Any]:
    return {"bins": np.linspace(-2, 2, 31) ** 3, "range": None}


def _histogram(library: str, changes: _Arguments, work: Work) -> Call:
    histogram = import_module(library).histogram
    given = {"a": work.values, "bins": work.bins, "range": work.range, **changes(work)}
    values, bins, bounds = given.pop("a"), given.pop("bins"), given.pop("range")
    return lambda: histogram(values, bins, bounds, **given)[0]


def _of_tensor(work: Work) -> Call:
    from truebin import histogram

    tensor = peers.as_tensor(work.values)
    return lambda: histogram(tensor, work.bins, work.range)[0]


class _Filling:
    """Fills when it is called, and reads the counts only for the comparison of results."""

    def __init__(self, fill: Call, counts: Callable[[], Array]) -> None:
        self._fill, self._counts = fill, counts

    def __call__(self) -> _Filling:
        self._fill()
        return self

    def __array__(self, *_: Any, **__: Any) -> Array:
        return np.array(self._counts())


def _our_fill(work: Work) -> Call:
    from truebin import Histogram

    histogram = Histogram(work.bins, work.range)
    values = work.values if work.range else peers.as_tensor(work.values)
    return _Filling(partial(histogram.fill, values), histogram.counts)


def _boost_fill(work: Work) -> Call:
    import boost_histogram as boost

    assert work.range is not None
    histogram = boost.Histogram(boost.axis.Regular(work.bins, *work.range))
    return _Filling(partial(histogram.fill, work.values), histogram.values)


def _same_total(ours: Array, theirs: Array, _: Contender) -> bool:
    """Compares histograms whose ranges differ."""
    return ours.shape == theirs.shape and bool(ours.sum() == theirs.sum())


def _row(
    name: str, ours: Callable[[Work], Call], peer: Contender, at_least: float, **work: Any
) -> Row:
    size, agrees = work.pop("size", 1000), _same_total if "range" in work else None
    contender = Contender("truebin", ours)

    def values() -> Work:
        return Work(normal()[:size], **work)

    return Row(name, values, contender, [peer], at_least, agrees, against_reading=False)


def _against_numpy(name: str, changes: _Arguments, at_least: float) -> Row:
    peer = Contender("NumPy", partial(_histogram, "numpy", changes))
    return _row(name, partial(_histogram, "truebin", changes), peer, at_least)


_BOOST = Contender("boost-histogram", _boost_fill)

ROWS = [
    _row("a torch tensor", _of_tensor, peers.TORCH, 1),
    _against_numpy("weights", _weights, 4),
    _against_numpy("density", _density, 4),
    _against_numpy("a NumPy scalar and an array as arguments", _numpy_numbers, 4),
    _against_numpy("a pandas Series", _series, 4),
    _against_numpy("31 listed edges", _listed_edges, 1),
    _row("fill of 32 values", _our_fill, _BOOST, 1, size=32),
    _row("fill of 32 values, 10**6 bins", _our_fill, _BOOST, 1, size=32, bins=10**6),
    _row("growing fill of a tensor, 2048 bins", _our_fill, peers.TORCH, 0.5, bins=2048, range=None),
]
