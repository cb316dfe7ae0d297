"""`Categories` against `collections.Counter`, for every container."""

from collections import Counter

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr

import truebin
from left_out import unless_left_out
from reference import inputs
from systems import skip_before_numpy
from truebin import Categories, Width

pl = unless_left_out("polars")

WORDS = ["b", "", "a", "Z", "é", "a b", "nan", "None", "longer than twelve bytes"]


def in_chunks(items, convert=lambda chunk: chunk):
    """Each chunk begins at an offset, and has a dictionary of its own if any."""
    parts = [items[:3], [], items[3:50], items[50:]]
    return pa.chunked_array([convert(pa.array(["x", *part], pa.string()))[1:] for part in parts])


def with_unused(items):
    return pd.Categorical(items, ["unused", *WORDS])


def lazy(series):
    return dd.from_pandas(pd.DataFrame({"x": series}), npartitions=4).x


def of_variable_width(items):
    skip_before_numpy("2.0.0", "has no StringDType")
    return np.array(items, np.dtypes.StringDType(na_object=None))


TEXT = {
    "list": list,
    "tuple": tuple,
    "objects": lambda items: np.array(items, object),
    "objects with NaN": lambda items: np.array([np.nan if x is None else x for x in items], object),
    "masked text": lambda items: np.ma.array(
        [x or "" for x in items], mask=[x is None for x in items]
    ),
    "StringDType": of_variable_width,
    "pandas": pd.Series,
    "pandas index": pd.Index,
    "pandas objects": lambda items: pd.Series(items, dtype=object),
    "pandas strings": lambda items: pd.array(items, "string[python]"),
    "pandas Arrow": lambda items: pd.Series(items, dtype=pd.ArrowDtype(pa.large_string())),
    "pandas categorical": lambda items: pd.Series(with_unused(items)),
    "pandas categorical index": lambda items: pd.CategoricalIndex(with_unused(items)),
    "Polars": pl.Series,
    "Polars chunks": lambda items: pl.from_arrow(in_chunks(items), rechunk=False),
    "Polars categorical": lambda items: pl.Series(items, dtype=pl.Categorical),
    "Polars enum": lambda items: pl.Series(items, dtype=pl.Enum(sorted(["unused", *WORDS]))),
    "Arrow": pa.array,
    "Arrow views": lambda items: pa.array(items, pa.string_view()),
    "Arrow chunks": in_chunks,
    "Arrow dictionary": lambda items: pa.array(with_unused(items)),
    "Arrow dictionaries": lambda items: in_chunks(items, lambda one: one.dictionary_encode()),
    "Arrow null in dictionary": lambda items: pa.array(items).dictionary_encode("encode"),
    "Arrow repeats in dictionary": lambda items: pa.DictionaryArray.from_arrays(
        range(len(items)), items
    ),
    "Arrow runs": lambda items: pa.compute.run_end_encode(pa.array(items)),
    "xarray": lambda items: xr.DataArray(np.array(items, object)),
    "Dask array": lambda items: da.from_array(np.array(items, object), 7),
    "Dask strings": lambda items: lazy(pd.Series(items)),
    "Dask categorical": lambda items: lazy(with_unused(items)),
    "Dask unknown categories": lambda items: lazy(pd.Series(items)).astype("category"),
}


def counted(*arguments, **options):
    counts, labels = dask.compute(*truebin.histogram(*arguments, **options), scheduler="sync")
    assert len(counts) == len(labels)
    return list(zip(labels.tolist(), counts.tolist(), strict=True))


def tally(items):
    return sorted(Counter(item for item in items if item is not None).items())


@pytest.mark.parametrize("container", TEXT)
def test_text_is_counted_like_counter_does(container, rng):
    items = rng.choice(np.array([*WORDS, None]), 100).tolist()
    given = TEXT[container](items)
    assert counted(given, Categories()) == tally(items)
    listed = ["é", "absent", "", "a"]
    assert counted(given, Categories(listed)) == [(one, items.count(one)) for one in listed]

    indices, labels = dask.compute(
        *truebin.histogram_bin_indices(given, Categories()), scheduler="sync"
    )
    assert [[*np.asarray(labels), None][index] for index in np.asarray(indices)] == items
    if "Dask" not in container:
        where, weights = np.array([x not in ("a", "Z") for x in items]), np.arange(100)
        repeated = np.repeat(np.array(items, object)[where], weights[where] + 1)
        assert counted(given, Categories(), where=where, weights=weights + 1) == tally(repeated)


@pytest.mark.parametrize("container", TEXT)
def test_a_column_of_nulls_has_no_bins(container):
    if container not in ("Arrow runs", "Arrow repeats in dictionary", "Arrow null in dictionary"):
        given = TEXT[container]([None] * 60)
        assert counted(given, Categories()) == []
        assert counted(given, Categories(["a"])) == [("a", 0)]


@pytest.mark.parametrize(
    "empty", [[], np.array([], "U1"), np.array([], int), pa.chunked_array([], pa.string())]
)
def test_no_values_have_no_bins(empty):
    assert counted(empty, Categories()) == []


@pytest.mark.parametrize("dtype", ["U", "S", ">U9"])
def test_numpys_text_keeps_its_axes(dtype):
    text = np.array([["b", "a", "b"], ["c", "c", "a"]], dtype)
    counts, labels = truebin.histogram(text.T, Categories(), axis=0)
    assert (counts.tolist(), labels.tolist()) == ([[1, 2, 0], [1, 0, 2]], np.unique(text).tolist())


@pytest.mark.parametrize("dtype", [np.dtype(bool), *inputs.INTEGERS, np.dtype(">i4")], ids=str)
@pytest.mark.parametrize("spread", ["near", "far"])
def test_integers_are_counted_like_counter_does(dtype, spread, isa, rng):
    native = dtype.newbyteorder("=")
    pool = inputs.extremes(native) if spread == "far" else np.array([0, 1, 3, 100], native)
    values, absent = rng.choice(pool, 1100), rng.random(1100) < 0.2
    items = np.ma.array(values, mask=absent).tolist()
    arrow = pa.array(values, mask=absent)
    masked = np.ma.array(values.astype(dtype), mask=absent)
    for given in (masked, items, arrow, pl.Series(arrow), da.from_array(masked, 999)):
        assert counted(given, Categories()) == tally(items)
    assert counted(values.astype(dtype), Categories()) == tally(values.tolist())
    assert truebin.histogram(values, Categories()).edges.dtype == native
    listed = [*sorted(set(pool.tolist()), reverse=True)[:-1], 2, -5, 2**70]
    assert counted(masked, Categories(listed)) == [(one, items.count(one)) for one in listed]


@pytest.mark.parametrize(
    "labels", [[1.0, 2.5], [1, np.inf], [2**64, -(2**64)], [True, 2], [2**63, 1], ["a", 1]]
)
def test_numbers_as_labels_count_the_integers_that_equal_them(labels):
    assert counted([0, 1, 1, 2], Categories(labels)) == [(x, [0, 1, 1, 2].count(x)) for x in labels]


def test_listed_labels_pick_from_values_of_several_types():
    for items in ([0, "a", "a"], ["a", 0, "a"]):
        assert counted(items, Categories(["a"])) == [("a", 2)]
        assert counted(items, Categories(["a", 0])) == [("a", 2), (0, 1)]
        assert counted(da.from_array(np.array(items, object), 1), Categories(["a", 0])) == [
            ("a", 2),
            (0, 1),
        ]


SIZES = pd.Categorical(["large", "small", None, "large"], ["small", "medium", "large"], True)


@pytest.mark.parametrize(
    "given",
    [
        SIZES,
        pa.array(SIZES),
        pl.Series(pa.array(SIZES)).cast(pl.Enum(SIZES.categories)),
        lazy(SIZES),
    ],
    ids=["pandas", "Arrow", "Polars", "Dask"],
)
def test_ordered_categories_keep_their_order(given):
    assert counted(given, Categories()) == [("small", 1), ("large", 2)]


@pytest.mark.parametrize(
    "items",
    [
        [2.5, 0.5, 2.5],
        pd.to_datetime(["2024", "2023", "2024"]),
        pd.cut([5, 1, 6], [0, 2, 9]),
        [(2,), (1,), (2,)],
    ],
    ids=["floats", "times", "intervals", "tuples"],
)
def test_a_categorical_may_hold_anything(items):
    given = pd.Series(items).astype("category")
    assert counted(given, Categories()) == [(given[1], 1), (given[0], 2)]
    assert counted(given, Categories([given[0]])) == [(given[0], 2)]


def test_nan_in_a_dictionary_is_a_null():
    assert counted(pa.array([1.5, np.nan, 0.5]).dictionary_encode(), Categories()) == [
        (0.5, 1),
        (1.5, 1),
    ]


def test_many_labels(rng):
    numbers = rng.integers(70_000, size=30_000)
    for items in (numbers * 10**9, numbers, numbers.astype(str)):
        assert counted(pa.array(items), Categories()) == tally(items.tolist())


def test_a_density_is_the_share_of_each_label():
    assert counted(list("abbb"), Categories(), density=True) == [("a", 0.25), ("b", 0.75)]


def test_a_closed_side_is_refused():
    with pytest.raises(ValueError, match="no effect"):
        counted([1, 2, 2], Categories(), closed="right")


def test_a_frame_of_text_is_grouped_in_two_dimensions():
    columns = {"x": ["b", "a", "b", None, "c"], "y": [1, 20, 2, 3, None], "z": list("uuvvv")}
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)):
        counts, edges = truebin.histogramdd(
            frame, [Categories(), Width(15), Categories(["v", "u"])]
        )
        assert [one.tolist() for one in edges] == [["a", "b", "c"], [0, 15, 30], ["v", "u"]]
        assert np.argwhere(counts).tolist() == [[0, 1, 1], [1, 0, 0], [1, 0, 1]]
        assert counts.sum() == 3


@pytest.mark.parametrize("late", [None, 1, 7])
def test_a_label_that_first_occurs_in_the_last_row_is_found(late):
    codes = np.resize(np.int8([0, 2, 3]), 2**18 + 1)
    codes[-1] = 0 if late is None else late
    is_null = np.arange(codes.size) == 5
    codes[5] = 1  # An early null must not stand for its label.
    counts, labels = truebin.histogram(pa.array(codes, mask=is_null), Categories())
    expected = np.unique(codes[~is_null], return_counts=True)
    assert (labels.tolist(), counts.tolist()) == tuple(one.tolist() for one in expected)
