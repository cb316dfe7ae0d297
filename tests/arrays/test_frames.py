"""Each column of a data frame is binned by its own type's rule, and Arrow's lists are flattened."""

import datetime
import tracemalloc
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import truebin
from reference import inputs
from truebin import Histogram, histogram

TENTHS = np.arange(12) / 10
COLUMNS = {"single": TENTHS.astype("f4"), "double": TENTHS[::-1], "whole": np.arange(12) % 3}
FRAMES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": lambda columns: pa.concat_tables([pa.table(columns)[:5], pa.table(columns)[5:]]),
    "dask": lambda columns: dd.from_pandas(pd.DataFrame(columns), npartitions=3),
}


@pytest.fixture(params=FRAMES)
def make(request):
    return FRAMES[request.param]


def slots(lo, hi):
    return np.stack([inputs.expected_slots(one, lo, hi, 10) for one in COLUMNS.values()], axis=1)


@pytest.mark.parametrize("axis", [None, 0, 1, ()], ids=str)
@pytest.mark.parametrize("bounds", [(0, 1), None], ids=str)
def test_a_mixed_frame_is_counted_as_by_the_oracle(make, axis, bounds, isa):
    in_bin = slots(*bounds or (0, 2))[..., np.newaxis] == np.arange(10)
    counts, edges = histogram(make(COLUMNS), 10, bounds, axis=axis)
    assert_array_equal(counts, in_bin.sum((0, 1) if axis is None else axis))
    assert np.asarray(edges).tolist() == [i * (bounds or (0, 2))[1] / 10 for i in range(11)]


def test_every_function_keeps_the_types_of_a_frame(make):
    frame, expected = make(COLUMNS), slots(0, 1)
    assert_array_equal(truebin.histogram_fixed_width_bins(frame, (0, 1), 10), expected.clip(0, 9))
    filled = Histogram(10, (0, 1)).fill(frame, np.arange(3))
    weights = np.broadcast_to(np.arange(3), expected.shape).ravel()
    assert_array_equal(filled.values(flow=True), np.bincount(expected.ravel() + 1, weights))
    assert_array_equal(
        np.diag(truebin.histogram2d(frame, frame, 10, [(0, 1)] * 2)[0]),
        np.bincount(expected.ravel())[:10],
    )
    assert Histogram(16).fill(frame) == sum(Histogram(16).fill(one) for one in COLUMNS.values())


def test_each_column_may_have_its_own_range(make):
    columns = COLUMNS | {"large": 2**60 + np.arange(12)}
    counts, edges = map(np.asarray, histogram(make(columns), 11, "slice", axis=0))
    for index, values in enumerate(columns.values()):
        assert_array_equal(
            counts[index],
            inputs.expected_counts(values, values.min().item(), values.max().item(), 11),
        )
        assert_array_equal(edges[index], histogram(values, 11).edges)


def test_an_automatic_range_loses_no_large_integer(make):
    columns = {"a": np.float32([0.5, 1]), "b": np.array([2**60 + 1, -(2**60) - 1]), "c": [1.0, 0]}
    counts, _ = histogram(make(columns), 2, "slice", axis=1)
    assert np.asarray(counts).tolist() == [[2, 1], [1, 2]]
    counts, _ = histogram(make({"a": [0.5], "b": [2**60 + 1]}), 2)
    assert np.asarray(counts).tolist() == [1, 1]


def test_numpys_rule_joins_the_types_as_numpy_does(make):
    expected = np.histogram(pd.DataFrame(COLUMNS), 10, (0, 1))[0]
    assert_array_equal(histogram(make(COLUMNS), 10, (0, 1), rule="numpy").counts, expected)


@pytest.mark.parametrize("make", ["pandas", "polars", "arrow"], indirect=True)
def test_columns_are_read_in_place(make):
    frame = make({"a": np.ones(2**20, "f4"), "b": np.zeros(2**20, "i8")})
    tracemalloc.start()
    counts = [histogram(frame, 2, axis=axis).counts.tolist() for axis in (None, 0)]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert counts == [[2**20, 2**20], [[0, 2**20], [2**20, 0]]]
    assert peak < 2**19


def test_times_of_several_units_share_the_finest(make):
    day = np.array(["2024-01-01"], "M8[ms]")
    counts, edges = histogram(make({"a": day, "b": day + np.timedelta64(2, "us")}), 2)
    assert np.asarray(counts).tolist() == [1, 1]
    assert_array_equal(edges, day + np.arange(3).astype("m8[us]"), strict=True)
    with pytest.raises(TypeError, match=r"a holds datetime64\[ms\] and int64 data"):
        histogram(make({"a": day, "b": [1]}))


def test_a_column_of_text_is_named():
    with pytest.raises(TypeError, match=r"a\['name'\] holds text"):
        histogram(pd.DataFrame({"x": [1], "name": ["one"]}))


ROWS = [[0.1, 0.3], None, [], [0.3, None, 0.5]]
LISTS = {
    "list": pa.array(ROWS),
    "sliced": pa.array([[9.0], *ROWS])[1:],
    "chunks": pa.chunked_array([ROWS[:1], ROWS[1:3], ROWS[3:]], pa.large_list(pa.float64())),
    "view": pa.array(ROWS, pa.list_view(pa.float64())),
    "nested": pa.array([row and [[one] for one in row] for row in ROWS]),
    "decimals": pa.array([row and [one and Decimal(str(one)) for one in row] for row in ROWS]),
    "polars": pl.Series(ROWS),
    "dask": dd.from_pandas(pd.Series(pd.arrays.ArrowExtensionArray(pa.array(ROWS))), npartitions=1),
}


@pytest.mark.parametrize("lists", LISTS.values(), ids=LISTS)
def test_lists_are_flattened_and_each_item_has_the_weight_of_its_row(lists):
    assert_array_equal(histogram(lists, 3, (0, 0.9)).counts, [1, 3, 0])
    filled = Histogram(3, (0, 0.9)).fill(lists, [1, 2, 4, 8], where=[True] * 4)
    assert (filled.values().tolist(), filled.missing) == ([1, 17, 0], 8)


def test_tensor_columns_are_flattened():
    cube = np.arange(12.0).reshape(3, 2, 2)
    for column in (pa.FixedShapeTensorArray.from_numpy_ndarray(cube), pl.Series(cube)):
        assert histogram(column, 2, weights=[1, 10, 100]).counts.tolist() == [24, 420]


@pytest.mark.parametrize(
    ("values", "counts"),
    [([2**60, None, 2**60 + 1], [1, 1]), ([2**63, 2**63 + 1], [1, 1]), ([-1, 0, 10**30], [2, 1])],
)
def test_128_bit_integers_are_exact_where_64_bits_hold_them(values, counts):
    assert histogram(pl.Series(values, dtype=pl.Int128), 2).counts.tolist() == counts


def test_a_list_rounds_no_integer():
    large = 2**53 + 1
    assert histogram([0.5, large, None, np.nan], [0, large, np.inf]).counts.tolist() == [1, 1]
    assert histogram([-1, 2**63 + 1], [-1, 2**63 + 1, 2**64]).counts.tolist() == [1, 1]
    with pytest.raises(TypeError, match="no one type holds them all"):
        histogram([[0.5], [large]])


def test_a_list_of_masked_rows_keeps_their_masks():
    rows = [np.ma.array([1, 2], mask=[0, 1]), np.array([2, 2])]
    assert histogram(rows, 2, axis=1).counts.tolist() == [[1, 0], [0, 2]]


def test_a_list_of_times_of_day():
    times = [datetime.time(1), datetime.time(13, 30)]
    assert histogram(times, 2, (datetime.time(0), datetime.time(23))).counts.tolist() == [1, 1]
