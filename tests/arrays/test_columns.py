"""Columns of pandas, Polars and Arrow, with nulls, chunks and offsets."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import truebin
from left_out import unless_left_out
from reference import inputs

pl = unless_left_out("polars")


def chunked(values, nulls, cuts=(0, 3, 3, 1500, 1511)):
    """Each chunk is a slice that starts within a byte of its bitmap."""
    whole = pa.array(np.concatenate([values[:5], values]), mask=np.concatenate([nulls[:5], nulls]))[
        5:
    ]
    return pa.chunked_array([whole[a:b] for a, b in zip(cuts, [*cuts[1:], None], strict=True)])


def pandas_nullable(values, nulls):
    column = pd.Series(pd.array(values))
    column[nulls] = pd.NA
    return column


COLUMNS = {
    "masked": lambda values, nulls: np.ma.array(values, mask=nulls),
    "arrow": lambda values, nulls: chunked(values, nulls, [0]).chunk(0),
    "arrow chunks": chunked,
    "polars": lambda values, nulls: pl.from_arrow(chunked(values, nulls), rechunk=False),
    "pandas arrow": lambda values, nulls: pd.Series(
        pd.arrays.ArrowExtensionArray(chunked(values, nulls))
    ),
    "pandas nullable": pandas_nullable,
}


@pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "u8", "f4", "f8"])
def test_nulls_equal_a_selection(make, dtype, isa, rng):
    lo, hi = (2**60, 2**60 + 90) if dtype in ("i8", "u8") else (0, 90)
    pool = inputs.hard_values(dtype, lo, hi, 7)
    values, nulls = rng.choice(pool[pool == pool], 4000), rng.random(4000) < 0.3
    column = make(values, nulls)
    counts, _ = truebin.histogram(column, 7, (lo, hi))
    assert np.array_equal(counts, inputs.expected_counts(values[~nulls], lo, hi, 7))
    indices = truebin.histogram_fixed_width_bins(column, (lo, hi), 7)
    assert np.array_equal(indices, np.where(nulls, -1, inputs.expected_indices(values, lo, hi, 7)))
    assert np.array_equal(
        truebin.histogram_bin_edges(column), truebin.histogram_bin_edges(values[~nulls])
    )
    assert truebin.Histogram(7).fill(column).missing == nulls.sum()
    each = truebin.histogram_fixed_width(column, (lo, hi), 7, axis=())
    assert np.array_equal(each, indices[:, np.newaxis] == np.arange(7))


@pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)
def test_values_weights_and_where_may_be_chunked_differently(make, rng):
    values, weights = rng.integers(0, 5, (2, 4000))
    where, *nulls = rng.random((4, 4000)) < [[0.7], [0.2], [0.2], [0.2]]
    counts, _ = truebin.histogram(
        chunked(values, nulls[0], [0, 77, 2000]),
        5,
        weights=make(weights, nulls[1]),
        where=make(where, nulls[2]),
    )
    kept = where & ~np.any(nulls, axis=0)
    assert np.array_equal(counts, np.bincount(values[kept], weights[kept]))


def test_weights_in_chunks_do_not_wrap():
    with pytest.raises(OverflowError, match="more than int64 holds"):
        truebin.histogram(pa.chunked_array([[0], [0]]), 1, weights=[2**62, 2**62])


DATES = [datetime.datetime(2024, 1, day) if day else None for day in (1, 2, 0, 9)]


@pytest.mark.parametrize(
    "column",
    [
        DATES,
        pd.Series(DATES),
        pd.DatetimeIndex(DATES, tz="UTC").tz_convert("Asia/Tokyo"),
        pa.array(DATES, pa.timestamp("ms", "UTC")),
        pa.array(DATES, pa.date32()),
        pa.array(DATES, pa.date64()),
        pl.Series(DATES),
        pl.Series(DATES).dt.date(),
    ],
    ids=lambda column: (
        f"{type(column).__name__} {getattr(column, 'type', getattr(column, 'dtype', ''))}"
    ),
)
def test_columns_of_times(column):
    counts, edges = truebin.histogram(column, 2)
    assert counts.tolist() == [2, 1]
    assert np.array_equal(edges, np.array(["2024-01-01", "2024-01-05", "2024-01-09"], "M8[D]"))
    assert truebin.histogram(column, "sqrt").counts.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("column", "counts"),
    [
        (pa.chunked_array([], pa.int8()), [0, 0]),
        (pa.nulls(3), [0, 0]),
        (pa.array([1, None, 5, 5]).dictionary_encode(), [1, 2]),
        (pa.array(np.array([1, 5, 5], np.float16)), [1, 2]),
        (pd.Series([1, None, 5, 5], dtype="category"), [1, 2]),
        (pd.Series([1, pd.NA, 5, 5], dtype=object), [1, 2]),
        (pd.DataFrame({"a": [1, 5], "b": pd.array([None, 5], "Int8")}), [1, 2]),
        (pl.DataFrame({"a": [1, 5], "b": [None, 5]}), [1, 2]),
        (pa.table({"a": [1, 5], "b": [None, 5]}), [1, 2]),
    ],
)
def test_less_usual_columns_and_whole_frames(column, counts):
    assert truebin.histogram(column, 2).counts.tolist() == counts


@pytest.mark.parametrize("column", [pa.array(["1"]), pl.Series(["1"]), pd.Series(["1"])])
def test_text_columns_are_refused(column):
    with pytest.raises(TypeError, match=r"a holds (text|.*string)"):
        truebin.histogram(column)


@pytest.mark.parametrize(
    ("closed", "counts"),
    [("left", [6537, 176997, 59253, 24060]), ("right", [12428, 187620, 45598, 21201])],
)
def test_the_departure_delays_of_new_york(closed, counts):
    delays = np.load(Path(__file__).parents[2] / "examples" / "dep_delay.npz")["dep_delay"]
    nullable = pd.Series(delays).astype("Int16")
    assert (len(nullable), nullable.isna().sum()) == (336_776, 8255)
    for column in (delays, nullable, pa.array(nullable), pl.from_pandas(nullable)):
        assert truebin.histogram(column, 4, (-20, 20), closed=closed).counts.tolist() == counts


@pytest.mark.parametrize("dtype", ["f4", "?", "M8[s]"])
def test_many_small_chunks_are_joined_a_stretch_at_a_time(dtype, rng):
    values = rng.integers(0, 2 if dtype == "?" else 50, 2**20 + 5000).astype(dtype)
    nulls, weights = rng.random(len(values)) < 0.1, rng.integers(9, size=len(values))
    whole = pa.array(values, mask=nulls)
    column = pa.chunked_array([whole[i : i + 999] for i in range(0, len(whole), 999)])
    expected = np.bincount(values[~nulls].astype(int), weights[~nulls])
    counts, _ = truebin.histogram(column, len(expected), weights=weights)
    assert np.array_equal(counts, expected)
