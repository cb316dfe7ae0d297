"""Quantiles take every container and executor, and give results of the caller's kind."""

import datetime
import pickle
from fractions import Fraction
from zoneinfo import ZoneInfo

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pint
import pyarrow as pa
import pytest
import scipy.sparse
import unyt
import xarray as xr
from numpy.testing import assert_array_equal

import truebin
from left_out import unless_left_out
from systems import skip_before_numpy
from truebin import Categories, Quantiles, aggregate, histogram, median, quantile
from truebin._executors import ranking

u = unless_left_out("astropy.units")
jax = unless_left_out("jax")
jnp = unless_left_out("jax.numpy")
pl = unless_left_out("polars")
tf = unless_left_out("tensorflow")
torch = unless_left_out("torch")

Q = [0, 0.07, 0.5, 1]


def as_frame(table, make):
    return make({f"c{i}": x.astype("i2" if i == 1 else "f4") for i, x in enumerate(table.T)})


CONTAINERS = {
    "list": np.ndarray.tolist,
    "swapped": lambda x: x.astype(">f4")[::-1][::-1],
    "masked": np.ma.array,
    "pandas": lambda x: as_frame(x, pd.DataFrame),
    "polars": lambda x: as_frame(x, pl.DataFrame),
    "arrow": lambda x: pa.concat_tables(as_frame(part, pa.table) for part in np.array_split(x, 3)),
    "sparse": scipy.sparse.csr_array,
    "torch": torch.from_numpy,
    "bfloat16": lambda x: torch.from_numpy(x).bfloat16(),
    "jax": jnp.asarray,
    "tensorflow": tf.constant,
    "xarray": xr.DataArray,
    "dask, small chunks": lambda x: da.from_array(x, (7, 2)),
    "dask, whole columns": lambda x: da.from_array(x, (-1, 1)),
    "dask frame": lambda x: dd.from_pandas(as_frame(x, pd.DataFrame), 3),
}


@pytest.mark.parametrize("copies", [True, False], ids=["copied", "in parts"])
@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same(rng, container, copies, monkeypatch):
    monkeypatch.setattr(ranking, "is_worth_copying", lambda *_: copies)
    table = (rng.integers(-40, 40, (30, 3)) * (rng.random((30, 3)) < 0.6)).astype("f4")
    given, weights = CONTAINERS[container](table), rng.integers(1, 4, (1, 3))
    for axis in (None, 0, 1):
        for options in (
            {"absolute": True},
            {"weights": weights},
            {"where": weights > 0, "keepdims": True},
        ):
            expected = quantile(table, Q, axis, **options)
            found = quantile(given, Q, axis, **options)
            found = found.double() if container == "bfloat16" else found
            np.testing.assert_allclose(np.asarray(found), expected, 1e-7)
    for bins in (Quantiles(4), "fd"):
        assert_array_equal(np.asarray(histogram(given, bins)[0]), histogram(table, bins)[0])


def test_q_is_the_decimal_that_was_typed():
    for q in (0.07, np.float32(0.07), np.float16([0.07]), Fraction(7, 100), torch.tensor(0.07)):
        assert quantile(np.arange(1, 101), q, method="inverted_cdf") == 7


@pytest.mark.parametrize(
    ("dtype", "picked", "interpolated"),
    [
        ("?", "?", "f8"),
        ("i1", "u1", "f8"),
        ("i8", "u8", "f8"),
        ("f2", "f2", "f4"),
        ("m8[s]", "m8[s]", "m8[s]"),
    ],
)
def test_the_types_of_the_results(dtype, picked, interpolated):
    values = np.ones(3, dtype)
    assert quantile(values, 0.5, method="lower").dtype == dtype
    assert quantile(values, 0.5, method="lower", absolute=True).dtype == picked
    assert isinstance(found := median(values), np.generic)
    assert found.dtype == median(da.from_array(values, 2)).dtype == interpolated


def test_where_nothing_is_left():
    assert np.isnan(
        [median([]), median([np.nan]), median([1], weights=[0]), median([1], where=False)]
    ).all()
    assert np.isnat(median(np.array(["NaT"], "M8[s]")))
    assert median(np.zeros((0, 3)), axis=1).shape == (0,)
    assert quantile([1, 2], []).shape == (0,)
    with pytest.raises(ValueError, match="int64 has no NaN"):
        quantile([1], 0.5, method="lower", where=[False])


@pytest.mark.parametrize("kind", [np.asarray, lambda x: da.from_array(x, 2), torch.from_numpy])
def test_weights_may_have_the_shape_of_the_reduced_axes(rng, kind):
    skip_before_numpy("2.0.0", "has no weighted quantiles to compare with")
    values, weights = rng.normal(size=(3, 4, 5)), rng.integers(1, 9, (5, 3))
    expected = np.quantile(values, 0.3, (2, 0), weights=weights, method="inverted_cdf")
    assert_array_equal(
        np.asarray(quantile(kind(values), 0.3, (2, 0), weights=kind(weights))), expected
    )


@pytest.mark.parametrize("refused", [np.uint64(2**63), np.int64(-1), np.inf, np.nan])
def test_the_weight_of_a_value_that_is_left_out_is_not_checked(refused):
    weights = np.array([1, 1, 0, 1, 4], np.asarray(refused).dtype)
    weights[2] = refused
    values, kept = np.arange(5.0), np.arange(5) != 2
    assert median(values, weights=weights, where=kept) == 4
    assert median(np.where(kept, values, np.nan), weights=weights) == 4
    assert median(values, weights=np.ma.array(weights, mask=~kept)) == 4
    with pytest.raises((OverflowError, ValueError), match=r"int64|not negative"):
        median(values, weights=weights)


def test_many_short_slices_with_weights(rng):
    values, weights = rng.normal(size=(5, 3, 9000)), rng.integers(1, 4, 5)
    expected = np.median(values.repeat(weights, 0), 0)
    np.testing.assert_allclose(median(values, 0, weights=weights), expected, atol=1e-15)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: quantile([1], 1.5), ValueError, "between 0 and 1"),
        (lambda: quantile([1], np.nan), ValueError, "between 0 and 1"),
        (lambda: quantile([1], "half"), TypeError, "q must be a number"),
        (lambda: quantile([1], True), TypeError, "q must be a number"),
        (lambda: quantile([1], 0.5, method="best"), ValueError, "method must be"),
        (lambda: quantile([1], 0.5, method="linear", weights=[1]), ValueError, "with weights"),
        (lambda: median([1, 2], weights=[1, -1]), ValueError, "not negative"),
        (lambda: median([1, 2], weights=[1, np.nan]), ValueError, "finite"),
        (lambda: median([1, 2], weights=[2**62, 2**62]), OverflowError, "int64"),
        (lambda: median([1, 2], weights=[1e308, 1e308]), OverflowError, "float64"),
        (lambda: median(np.ones((2, 3)), 0, weights=[1, 2, 3]), ValueError, "reduced axes"),
        (lambda: median(["a"]), TypeError, "text"),
        (lambda: median(np.zeros(1, "M8[s]"), absolute=True), TypeError, "no sign"),
        (lambda: jax.jit(median)(jnp.ones(2)), TypeError, "only eagerly"),
        (lambda: median(torch.ones(2, requires_grad=True)).backward(), RuntimeError, "no gradient"),
        (lambda: aggregate([1], [1], "p101"), ValueError, "between 0 and 100"),
        (lambda: aggregate([1], [1], "pq"), ValueError, "statistic must be"),
        (lambda: histogram([1], Quantiles(2), (0, 1)), ValueError, "cannot go with a range"),
        (lambda: truebin.Histogram(Quantiles(2)), TypeError, "Quantiles"),
        (lambda: Quantiles(0), ValueError, "positive"),
    ],
)
def test_bad_input_is_named(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_a_compiled_function_breaks_its_graph_for_a_quantile():
    assert torch.compile(lambda x: median(x + 1) * 2, backend="eager")(torch.arange(3.0)) == 4


def test_results_keep_the_zone():
    zone = ZoneInfo("Asia/Tokyo")
    times = [datetime.datetime(2031, 1, day, tzinfo=zone) for day in (1, 3)]
    for column in (pd.Series(times), pl.Series(times), pa.array(times)):
        found = median(column)
        assert (found, found.utcoffset()) == (times[0].replace(day=2), times[0].utcoffset())
        ends = quantile(column, [0, 1])
        assert (ends.to_pylist() if isinstance(column, pa.Array) else list(ends)) == times


@pytest.mark.parametrize("make", [u.Quantity, pint.UnitRegistry().Quantity, unyt.unyt_array])
def test_results_keep_the_unit(make):
    values = make(np.array([1.0, 4, 2]), "km")
    assert median(values).to("m") == values[2].to("m")
    assert (quantile(values, [0, 1]) == values[:2]).all()


@pytest.mark.parametrize("chunks", [None, 2])
def test_xarray_gives_what_its_own_method_gives(rng, chunks):
    field = xr.DataArray(rng.integers(0, 9, (5, 3)), {"lat": [1, 2, 3]}, ["time", "lat"])
    given = field.chunk(chunks) if chunks else field
    for q in (0.5, [0.25, 1]):
        xr.testing.assert_identical(quantile(given, q, "time").compute(), field.quantile(q, "time"))
    xr.testing.assert_identical(median(given).compute(), field.median())
    assert median(given, "lat", weights=field.lat).dims == ("time",)


@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize("kind", [np.asarray, lambda x: da.from_array(x, 40)])
@pytest.mark.parametrize(
    "values",
    [
        np.arange(91),
        2**60 + np.arange(91),
        np.arange(91).astype("M8[s]"),
        1 + np.arange(91, dtype="f4") * 2**-23,
    ],
    ids=["small", "large", "times", "neighbours"],
)
def test_quantile_bins_hold_equal_shares(values, kind, closed):
    for count in (10, 7, 4):
        edges = [Fraction(90 * k, count) for k in range(1, count)]
        bins = [sum(x > e if closed == "right" else x >= e for e in edges) for x in range(91)]
        found = histogram(kind(values), Quantiles(count), closed=closed)[0]
        assert np.asarray(found).tolist() == np.bincount(bins).tolist()


def test_quantile_bins_with_ties_infinities_and_weights():
    def found(values, **options):
        return [one.tolist() for one in histogram(values, Quantiles(2), **options)]

    assert found([0] * 100 + [1] * 101) == [[100, 101], [0, 1, 1]]
    assert found([0] * 101 + [1] * 100, closed="right") == [[101, 100], [0, 0, 1]]
    assert found([5, 5]) == [[2], [5, 5]]
    assert found([-np.inf, 1, 2, 3, np.inf, np.nan]) == [[1, 2], [1, 2, 3]]
    assert found([1, 2, 3, 4], weights=[1, 1, 5, 1]) == [[2, 6], [1, 3, 4]]
    assert found([]) == [[0], [0, 1]]
    assert pickle.loads(pickle.dumps(Quantiles(2))) == Quantiles(2)


def test_quantile_bins_replace_qcut(rng):
    values = rng.normal(size=1001)
    indices, _ = truebin.histogram_bin_indices(values, Quantiles(8), closed="right")
    assert_array_equal(indices, pd.qcut(values, 8, labels=False))


@pytest.mark.parametrize("lazy", [False, True])
def test_medians_by_group_are_those_of_pandas(rng, lazy):
    frame = pd.DataFrame({"k": rng.choice([*"abc"], 500), "v": pd.array(rng.integers(0, 99, 500))})
    frame.loc[::7, "v"] = None
    given = dd.from_pandas(frame, 4) if lazy else frame
    found, _ = aggregate(given.k, given.v, ["p25", "max", "median"], Categories())
    groups = frame.groupby("k").v
    for name, expected in [
        ("p25", groups.quantile(0.25)),
        ("max", groups.max()),
        ("median", groups.median()),
    ]:
        assert np.asarray(found[name]).tolist() == expected.tolist()


@pytest.mark.parametrize("kind", [np.asarray, lambda x: da.from_array(x, (1, 3))])
def test_medians_in_bins_of_each_slices_own_range(kind):
    sample = np.array([[0, 1, 9, 10], [0, 10, 90, 100]])
    found, _ = aggregate(kind(sample), kind(sample * 2), "median", 2, "slice", axis=1)
    assert np.asarray(found).tolist() == [[1, 19], [10, 190]]


def test_weighted_percentiles_of_large_integers_stay_exact():
    found, _ = aggregate([0, 0], [2**60 + 1, 2**60 + 3], "p90", 2, (0, 2), weights=[1, 1])
    assert found.tolist() == [2**60 + 3, None]
