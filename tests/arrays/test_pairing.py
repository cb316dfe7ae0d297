"""The arrays of a call are paired as their owner means them to be, or refused."""

import datetime

import awkward as ak
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pint
import pyarrow as pa
import pytest
import unyt

import truebin
from left_out import unless_left_out
from truebin import Calendar, Categories, Histogram, Width, aggregate, histogram, histogram2d

pl = unless_left_out("polars")

FRAME = pd.DataFrame({"k": [0, 0, 1, 1], "v": [10, 20, 1, 2]})
QUANTITY = pint.UnitRegistry().Quantity


@pytest.mark.parametrize(
    "call",
    [
        lambda k, v: aggregate(k, v, "mean", 2),
        lambda k, v: histogram(k, 2, weights=v),
        lambda k, v: histogram(k, 2, where=v > 5),
        lambda k, v: histogram2d(k, v, 2),
        lambda k, v: truebin.histogramdd([k, v], 2),
        lambda k, v: Histogram(2).fill(k.to_frame(), v),
        lambda k, v: aggregate(dd.from_pandas(k, 2), dd.from_pandas(v, 2, sort=False), "sum", 2)[
            0
        ].compute(),
    ],
)
def test_one_index_in_two_orders_is_refused(call):
    with pytest.raises(ValueError, match="paired by position"):
        call(FRAME.k, FRAME.v.sort_values())


def test_numpys_rule_and_unrelated_indexes_pair_by_position():
    assert histogram(FRAME.k, 2, weights=FRAME.v.sort_values(), rule="numpy")[0].tolist() == [3, 30]
    assert histogram(FRAME.k, 2, weights=FRAME.v.set_axis([*"abcd"]))[0].tolist() == [30, 3]


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pl.DataFrame, pa.table, lambda x: dd.from_pandas(pd.DataFrame(x), 2)]
)
def test_a_column_beside_a_frame_is_paired_by_row(make):
    frame, other = make({"a": [0, 1], "b": [0, 1]}), make({"w": [1, 100]})
    assert np.asarray(histogram(frame, 2, (0, 2), weights=other["w"])[0]).tolist() == [2, 200]
    assert np.asarray(aggregate(make({"k": [0, 1]})["k"], other, "sum", 2, (0, 2))[0]).tolist() == [
        1,
        100,
    ]


def test_a_series_that_names_the_columns_is_paired_with_those():
    frame = pd.DataFrame({"a": [0, 1], "b": [10, 30]})
    counts, edges = histogram(
        frame,
        2,
        (frame.min()[::-1], frame.max()[::-1]),
        axis=0,
        weights=pd.Series({"b": 5, "a": 1}),
    )
    assert (counts.tolist(), edges.tolist()) == ([[1, 1], [5, 5]], [[0, 0.5, 1], [10, 20, 30]])
    with pytest.raises(ValueError, match="both the rows and the columns"):
        histogram(pd.DataFrame(np.eye(2)), weights=pd.Series([1, 2]))


@pytest.mark.parametrize(
    ("sample", "values", "cause"),
    [
        (np.arange(3), np.ones((3, 1)), "every row"),
        (da.arange(3), np.ones((3, 1)), "every row"),
        ((np.arange(3), 1), np.ones((3, 1)), "every row"),
        ([1, 2], [[1, 2], [3, 4]], "list of 2 arrays"),
        (FRAME, FRAME.v, "tuple"),
    ],
)
def test_aggregate_neither_crosses_nor_pools(sample, values, cause):
    with pytest.raises(ValueError, match=cause):
        aggregate(sample, values, "sum", 2)


@pytest.mark.parametrize("rows", [[[0, 0], [1, 1]], [[0, 0, 1], [], [1]]])
def test_jagged_arrays_take_a_weight_for_each_row_or_item(rows):
    weights = [10**index for index in range(len(rows))]
    expected = [sum(w * row.count(x) for w, row in zip(weights, rows, strict=True)) for x in (0, 1)]
    values = ak.Array(rows)
    for given in (ak.Array(weights), np.array(weights), ak.ones_like(values) * ak.Array(weights)):
        assert histogram(values, 2, (0, 2), weights=given)[0].tolist() == expected
        assert Histogram(2, (0, 2)).fill(values, given).values().tolist() == expected
    with pytest.raises(ValueError, match="lengths differ"):
        histogram(values, weights=ak.Array([[1], [1, 1, 1], *[[]] * (len(rows) - 2)]))


LABELS = {
    "list": ["a", "a", None],
    "object": pd.Series(["a", "a", None], dtype=object),
    "category": pd.Series(["a", "a", None], dtype="category"),
    "arrow": pa.array(["a", "a", None]),
    "polars": pl.Series(["a", "a", None], dtype=pl.Categorical),
    "awkward": ak.Array(["a", "a", None]),
    "floats": np.array([7, 7, np.nan], "f4"),
    "nullable": pd.Series([7, 7, None], dtype="Int8"),
    "lazy text": dd.from_pandas(pd.Series(["a", "a", None], dtype="category"), 1).to_dask_array(
        True
    ),
    "lazy floats": da.from_array(np.array([7, 7, np.nan]), 2),
}


@pytest.mark.parametrize("kind", LABELS)
def test_a_null_label_counts_only_if_it_is_listed(kind):
    labels, heights = LABELS[kind], np.array([0.0, 1, 100])
    counts, _, edges = map(np.asarray, histogram2d(labels, heights, [Categories(), 2]))
    assert (counts.tolist(), edges.tolist()) == ([[1, 1]], [0, 0.5, 1])
    listed = Categories([7 if "floats" in kind or kind == "nullable" else "a", None])
    counts, _, edges = map(np.asarray, histogram2d(labels, heights, [listed, 2]))
    assert (counts.tolist(), edges.tolist()) == ([[2, 0], [0, 1]], [0, 50, 100])


@pytest.mark.parametrize("odd", [0.5, np.inf, 2.0**63])
def test_floats_that_are_no_integers_are_no_categories(odd):
    with pytest.raises(TypeError, match="whole numbers"):
        histogram([1.0, odd], Categories())


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_of_text_is_counted_like_an_array(make):
    counts, labels = histogram(make({"a": ["x", "y"], "b": ["y", None]}), Categories(), axis=0)
    assert (counts.tolist(), labels.tolist()) == ([[1, 1], [0, 1]], ["x", "y"])


def test_any_coordinate_may_be_a_scalar():
    bins, sample = [Categories(["a", "b"]), 2], ("a", np.array([1.0, 2]))
    assert truebin.histogramdd(sample, bins)[0].tolist() == [[1, 1], [0, 0]]
    assert aggregate(sample, [3, 4], "sum", bins)[0].tolist() == [[3, 4], [0, 0]]


def test_dates_of_64_bits_are_in_no_zone():
    days = pa.array([datetime.date(2031, 1, 1), datetime.date(2031, 1, 31)], pa.date64())
    assert histogram(days, Calendar("month", "America/New_York"))[0].tolist() == [2]


def test_errors_say_what_to_pass():
    with pytest.raises(TypeError, match="Categories"):
        histogram(pd.Series(["a"]))
    with pytest.raises(TypeError, match="pass their edges"):
        histogram([1], pd.interval_range(0, 3))


@pytest.mark.parametrize(
    ("values", "width"),
    [
        *(
            (QUANTITY(np.array([0.0, 10, 20]), "degC"), QUANTITY(10, x))
            for x in ("K", "degC", "delta_degC")
        ),
        (QUANTITY(np.array([0.0, 10, 20]), "K"), QUANTITY(10, "degC")),
        (unyt.unyt_array([0.0, 10, 20], "degC"), unyt.unyt_quantity(10, "K")),
    ],
    ids=str,
)
def test_a_width_converts_as_a_difference(values, width):
    assert histogram(values, Width(width))[1].tolist() == [0, 10, 20, 30]


def test_a_histogram_with_a_width_in_delta_degrees_takes_degrees():
    h = Histogram(Width(QUANTITY(10, "delta_degC"))).fill(QUANTITY(np.array([0.0, 10]), "degC"))
    assert h.values().tolist() == [1, 1]
