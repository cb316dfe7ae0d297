"""Every kind of bins and every statistic gives on Dask what it gives on one machine."""

import weakref

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import truebin
from clusters.lazy_checks import assert_same, chunked, refuse_to_compute, tenths
from reference import statistics
from truebin import Calendar, Categories, Log, Nice, Width

SHAPE = (5, 8)
START = np.datetime64("2021-10-25T00:00:00")


def signed(rng):
    """In order, so that the chunks have different signs and extents."""
    values = np.sort(rng.choice([-30, -1, -0.1, 0, 0.3, 1, 7, 100, np.inf, np.nan], 40))
    return values.reshape(SHAPE)


def singles(rng):
    return tenths(rng, SHAPE, np.float32)


def whole(rng):
    return rng.integers(-9, 30, SHAPE).astype(np.int8)


def hours(rng):
    return START + np.sort(rng.integers(0, 300, 40)).reshape(SHAPE) * np.timedelta64(1, "h")


def words(rng):
    return rng.choice(list("abcdefgh"), SHAPE)


KINDS = [
    (signed, 5, (None, 7)),
    (signed, 5, (-1, None)),
    (singles, Width(0.1), None),
    (singles, Width(0.1), (0, 1)),
    (signed, Width(5, 2), (None, 0)),
    (signed, Width(5, 2), (3, None)),
    (signed, Log(per_decade=1), None),
    (signed, Log(per_octave=2), (None, 0.2)),
    (signed, Log(per_octave=2), (1, None)),
    (whole, Log(per_decade=3), None),
    (signed, Nice(6), None),
    (whole, Nice(6), (0, None)),
    (hours, Nice(), None),
    (hours, Width(np.timedelta64(1, "D")), None),
    (hours, Calendar("day", "Europe/London"), None),
    (hours, Calendar("day"), ("2021-10-30", None)),
    (hours, Calendar("week"), (None, "2021-11-01")),
    (hours, 3, (START, None)),
    (whole, Categories(), None),
    (words, Categories(), None),
    (words, Categories(["c", "z", "a"]), None),
]
every_kind = pytest.mark.parametrize(
    ("make", "bins", "bounds"), KINDS, ids=lambda one: getattr(one, "__name__", None) or str(one)
)


def assert_lazy_and_same(call, arrays, rng):
    with dask.config.set(scheduler=refuse_to_compute):
        lazy = call(*(chunked(rng, one) for one in arrays))
    assert_same(lazy, call(*arrays))


@every_kind
def test_counts_edges_and_indices(make, bins, bounds, rng):
    arrays = make(rng), rng.random(SHAPE) < 0.7, rng.integers(4, size=SHAPE[1])
    closed = "left" if isinstance(bins, Categories) else str(rng.choice(["left", "right"]))
    options = {"bins": bins, "range": bounds, "closed": closed}

    def call(a, where, weights):
        return [
            truebin.histogram(a, density=True, **options),
            truebin.histogram(a, weights=weights, where=where, axis=1, **options),
            truebin.histogram(a, where=where & False, **options),
            truebin.histogram(a, absolute=make in (signed, singles), **options),
            truebin.histogram_bin_edges(a, bins, bounds),
            truebin.histogram_bin_indices(a, where=where, **options),
        ]

    assert_lazy_and_same(call, arrays, rng)


@every_kind
def test_two_dimensions_broadcast_and_keep_axes(make, bins, bounds, rng):
    arrays = make(rng), whole(rng)[0], rng.integers(4, size=(SHAPE[0], 1))

    def call(x, y, weights):
        return [
            truebin.histogram2d(x, y, [bins, Width(10)], [bounds, None], weights=weights, axis=1),
            truebin.histogramdd([y, x], [3, bins], [None, bounds], density=True, axis=0),
        ]

    assert_lazy_and_same(call, arrays, rng)


@every_kind
def test_every_statistic(make, bins, bounds, rng):
    sample, weights = make(rng), rng.integers(3, size=SHAPE)
    values = np.where(rng.random(SHAPE) < 0.2, np.nan, rng.integers(-99, 99, SHAPE) / 8)
    indices, edges = truebin.histogram_bin_indices(sample, bins, bounds)
    count = len(edges) - (not isinstance(bins, Categories))
    cells = np.where(indices < 0, -1, indices + count * np.arange(SHAPE[0])[:, None])
    sample, lazy_values, lazy_weights = (chunked(rng, one) for one in (sample, values, weights))
    with dask.config.set(scheduler=refuse_to_compute):
        found, lazy_edges = truebin.aggregate(
            sample, lazy_values, statistics.NAMES, bins, bounds, weights=lazy_weights, axis=1
        )
    assert_same(lazy_edges, edges)
    expected = statistics.by_bin(cells, count * SHAPE[0], values, weights)
    statistics.assert_close(*dask.compute(found), expected)


def test_the_columns_of_a_dataframe_are_grouped(rng):
    table = pd.DataFrame(
        {
            "group": rng.choice(np.array(["x", "y", "z", None]), 40),
            "time": pd.Series(hours(rng).ravel()).dt.tz_localize("UTC").dt.tz_convert("+09:00"),
            "size": pd.array(rng.choice([1, 20, 300, None], 40), "Int64"),
        }
    )

    def call(frame):
        kinds = [Categories(), Calendar("day"), Log(per_decade=1)]
        return [
            truebin.histogramdd(frame, kinds),
            truebin.aggregate((frame.group, frame.time), frame["size"], "sum", kinds[:2]),
        ]

    assert_same(call(dd.from_pandas(table, npartitions=3)), call(table))


@pytest.mark.parametrize("bins", [Width(1), Log(per_octave=1), Categories()], ids=str)
def test_a_ladder_without_a_range_holds_few_chunks_at_a_time(bins):
    alive, held = weakref.WeakValueDictionary(), []

    def load(block_id):
        alive[block_id] = chunk = np.full(10, block_id[0])
        held.append(len(alive))
        return chunk

    values = da.map_blocks(load, chunks=((10,) * 64,), meta=np.empty(0, int))
    assert dask.compute(*truebin.histogram(values, bins))[0].sum() == 640
    assert len(held) == 64
    assert max(held) <= 2


@pytest.mark.parametrize(
    "call",
    [
        lambda a: truebin.histogram(a, Width(1)).counts,
        lambda a: truebin.histogram2d(a // 2**14, a // 2**14, Width(1)).counts,
    ],
)
def test_chunks_that_lie_too_far_apart_are_refused(call):
    with pytest.raises(ValueError, match=r"limit is 2\*\*28"):
        call(da.from_array(np.array([0, 2**29]), 1)).compute()


@pytest.mark.parametrize(
    ("bins", "bounds", "error"),
    [
        (Calendar("day"), None, TypeError),
        (Log(per_decade=1), (0, None), ValueError),
        (Width(1), (0, 1e18), ValueError),
    ],
    ids=str,
)
def test_bins_that_cannot_suit_the_data_are_refused_at_the_call(bins, bounds, error):
    with dask.config.set(scheduler=refuse_to_compute), pytest.raises(error):
        truebin.histogram(da.ones(3), bins, bounds)


def test_bounds_of_a_ladder_may_be_lazy(rng):
    def call(a):
        return [
            truebin.histogram(a, Width(4), (a.min(), a.max())),
            truebin.histogram(a, Log(per_octave=1), (None, a.max())),
            truebin.histogram(a, Nice(5), (a.min(), None)),
        ]

    assert_lazy_and_same(call, [whole(rng)], rng)
