"""Calls on 1,000 float32 values or fewer, where the way to the kernel takes most of the time."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks import peers
from benchmarks.data import normal
from benchmarks.row import Array, Call, Contender, Filling, Row, Work

_Arguments = Callable[[Work], dict[str, Any]]

_GRID = 90, 180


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


def _our_fill(work: Work) -> Call:
    from truebin import Histogram

    histogram = Histogram(work.bins, work.range)
    values = work.values if work.range else peers.as_tensor(work.values)
    return Filling(partial(histogram.fill, values), histogram.counts)


def _boost_fill(work: Work) -> Call:
    import boost_histogram as boost

    assert work.range is not None
    histogram = boost.Histogram(boost.axis.Regular(work.bins, *work.range))
    return Filling(partial(histogram.fill, work.values), histogram.values)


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


def _planned(function: str, arguments: _Arguments, work: Work) -> Call:
    """Makes a call that the fast path does not take, with the same arguments each time."""
    call, given = getattr(import_module("truebin"), function), arguments(work)
    positional = given.pop("positional", (work.values, work.bins, work.range))
    return lambda: call(*positional, **given)[0]


def _closed_right(_: Work) -> dict[str, Any]:
    return {"closed": "right"}


def _width_in_a_range(work: Work) -> dict[str, Any]:
    return {"positional": (work.values, import_module("truebin").Width(0.08), work.range)}


def _width(work: Work) -> dict[str, Any]:
    return {"positional": (work.values, import_module("truebin").Width(0.08))}


def _mask(work: Work) -> dict[str, Any]:
    return {"where": work.values > 0}


def _rows(work: Work) -> dict[str, Any]:
    return {"positional": (work.values.reshape(10, -1), work.bins, work.range), "axis": 1}


def _points(work: Work) -> dict[str, Any]:
    return {"positional": (work.values, work.values[::-1].copy(), 10, (work.range, work.range))}


def _mean(work: Work) -> dict[str, Any]:
    return {"positional": (work.values, work.values[::-1].copy(), "mean", work.bins, work.range)}


def _against_the_plainest(name: str, function: str, arguments: _Arguments, times: int) -> Row:
    """Compares the time of two calls, whose results differ."""
    plainest = Contender("the plainest call", partial(_histogram, "truebin", _no_changes))
    row = _row(name, partial(_planned, function, arguments), plainest, 1 / times)
    return replace(row, agrees=_has_a_result)


def _no_changes(_: Work) -> dict[str, Any]:
    return {}


def _has_a_result(ours: Array, *_: Any) -> bool:
    return bool(np.nansum(ours) != 0)


def _our_weighted_fill(work: Work) -> Call:
    histogram = import_module("truebin").Histogram(work.bins, work.range)
    return Filling(partial(histogram.fill, work.values, np.abs(work.values)), histogram.values)


def _boost_weighted_fill(work: Work) -> Call:
    import boost_histogram as boost

    assert work.range is not None
    axis = boost.axis.Regular(work.bins, *work.range)
    histogram = boost.Histogram(axis, storage=boost.storage.Weight())
    return Filling(
        partial(histogram.fill, work.values, weight=np.abs(work.values)), histogram.values
    )


def _our_fill_of_a_number(work: Work) -> Call:
    import truebin

    histogram = truebin.Histogram(truebin.Log(per_decade=100))
    return Filling(
        partial(histogram.fill, work.values.item()), lambda: histogram.values().sum(keepdims=True)
    )


def _boost_fill_of_a_number(work: Work) -> Call:
    import boost_histogram as boost

    histogram = boost.Histogram(boost.axis.Regular(work.bins, -4, 4))
    return Filling(
        partial(histogram.fill, work.values.item()), lambda: histogram.values().sum(keepdims=True)
    )


def _our_fill_of_a_grid(work: Work) -> Call:
    histogram = import_module("truebin").Histogram(work.bins, work.range, axis=0)
    step = work.values.reshape(1, *_GRID)
    return Filling(partial(histogram.fill, step), lambda: histogram.values().sum((0, 1)))


def _boost_fill_of_a_grid(work: Work) -> Call:
    import boost_histogram as boost

    assert work.range is not None
    cells = np.arange(work.values.size)  # One axis for the grid is quicker than two.
    grid = boost.axis.Integer(0, cells.size, underflow=False, overflow=False)
    histogram = boost.Histogram(grid, boost.axis.Regular(work.bins, *work.range))
    return Filling(partial(histogram.fill, cells, work.values), lambda: histogram.values().sum(0))


def _label_codes() -> Work:
    return Work(np.random.default_rng(0).integers(20_000, size=10**6))


def _chunks_of_text(work: Work) -> Any:
    arrow, labels = import_module("pyarrow"), np.char.zfill(work.values.astype(str), 5)
    return arrow.chunked_array([arrow.array(one.tolist()) for one in np.split(labels, 100)])


def _our_labels(work: Work) -> Call:
    import truebin

    chunks = _chunks_of_text(work)
    return lambda: truebin.histogram(chunks, truebin.Categories())[0]


def _pandas_labels(work: Work) -> Call:
    pandas, chunks = import_module("pandas"), _chunks_of_text(work)
    column = pandas.Series(chunks, dtype=pandas.ArrowDtype(chunks.type))
    return lambda: column.value_counts(sort=False).sort_index().to_numpy(np.int64)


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
    _against_the_plainest('`closed="right"`', "histogram", _closed_right, 4),
    _against_the_plainest("`Width` in a range", "histogram", _width_in_a_range, 4),
    _against_the_plainest("`Width` without a range", "histogram", _width, 4),
    _against_the_plainest("`where=`", "histogram", _mask, 4),
    _against_the_plainest("`axis=1`", "histogram", _rows, 6),
    _against_the_plainest("`histogram2d`", "histogram2d", _points, 6),
    _against_the_plainest("`aggregate` for a mean", "aggregate", _mean, 6),
    _row(
        "weighted fill", _our_weighted_fill, Contender("boost-histogram", _boost_weighted_fill), 1
    ),
    _row(
        "fill of one number into a growing `Log`",
        _our_fill_of_a_number,
        Contender("boost-histogram, even bins", _boost_fill_of_a_number),
        1,
        size=1,
    ),
    _row(
        "fill of a 90 x 180 step, 1,000 bins for each cell",
        _our_fill_of_a_grid,
        Contender("boost-histogram", _boost_fill_of_a_grid),
        0.5,
        size=math.prod(_GRID),
        bins=1000,
    ),
    Row(
        "20,000 labels in 100 Arrow chunks",
        _label_codes,
        Contender("truebin", _our_labels),
        [Contender("pandas", _pandas_labels)],
        0.3,
        against_reading=False,
    ),
]
