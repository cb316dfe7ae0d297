"""Statistics of large integers, huge floats and times, against Python's exact arithmetic."""

import statistics
from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr

from left_out import unless_left_out
from truebin import Categories, aggregate

jnp = unless_left_out("jax.numpy")
tf = unless_left_out("tensorflow")
torch = unless_left_out("torch")


@pytest.mark.parametrize(
    "base", [np.int64(-(2**63)), np.int64(2**60), np.int64(2**63 - 999), np.uint64(2**64 - 999)]
)
def test_large_integers_are_not_rounded(rng, threads, base):
    keys, values = (
        rng.integers(0, 2, 5000) * 2,
        rng.integers(1, 999, 5000).astype(base.dtype) + base,
    )
    chunked = pa.chunked_array(np.array_split(values, 2))
    for given in (values, chunked):
        found, _ = aggregate(keys, given, ["min", "max", "var"], 3, (0, 3), threads=threads)
        groups = [values[keys == key].tolist() for key in (0, 2)]
        for name, true in [("min", min), ("max", max)]:
            assert found[name].tolist() == [true(groups[0]), None, true(groups[1])]
        assert found["var"][::2] == pytest.approx([*map(statistics.pvariance, groups)], rel=1e-12)


def test_extremes_stay_floats_while_those_are_exact():
    found, _ = aggregate([0, 0], [2**60, 2**60 + 1], ["min", "max"], 2, (0, 2))
    assert (found["min"].dtype, found["max"].dtype) == (np.float64, np.int64)


def test_extremes_are_exact_or_refused_where_there_is_no_mask():
    keys, values = np.array([0, 0]), np.array([1, 2**60 + 1])
    for kind in (torch.from_numpy, xr.DataArray):
        assert int(aggregate(kind(keys), kind(values), "max", 1)[0][0]) == 2**60 + 1
        with pytest.raises(ValueError, match="would round"):
            aggregate(kind(keys), kind(values), "max", 2, (0, 2))
    with pytest.raises(ValueError, match="would round"):
        aggregate(da.from_array(keys, 1), values, "max", 1)[0].compute()
    assert aggregate(jnp.zeros(1), jnp.array([2**24 + 1]), "max", 1)[0].tolist() == [2**24 + 1]


@pytest.mark.parametrize(
    "kind",
    [np.asarray, lambda x: da.from_array(x, 1), lambda x: pd.Series(x, dtype="float64[pyarrow]")],
)
@pytest.mark.parametrize("weights", [None, np.array([1e10, 3e10, 1, 1, 1, 1, 1])])
def test_a_mean_of_finite_values_is_finite(isa, kind, weights):
    largest = np.finfo(float).max
    keys, values = (
        [0, 0, 1, 2, 2, 2, 3],
        np.array([1.2e308, 1.6e308, 1e-300, *[largest] * 3, np.inf]),
    )
    found = aggregate(
        kind(np.array(keys, float)), kind(values), "mean", 4, (0, 4), weights=weights
    )[0]
    first = 1.4e308 if weights is None else 1.5e308
    assert np.asarray(found).tolist() == pytest.approx(
        [first, 1e-300, largest, np.inf], rel=1e-15, abs=0
    )


def test_a_sum_that_overflows_only_on_the_way_is_finite():
    assert aggregate([0] * 3, [1.5e308, 1.5e308, -1.5e308], "sum", 1)[0].tolist() == [1.5e308]


def test_a_negative_variance_is_nan():
    found, _ = aggregate([0] * 3, [1.0, 2, 10], ["var", "std"], 1, weights=[1, 1, -0.5])
    assert np.isnan([*found.values()]).all()


@pytest.mark.parametrize("kind", [np.asarray, pd.Series, pa.array, lambda x: da.from_array(x, 2)])
@pytest.mark.parametrize("dtype", ["m8[ns]", "M8[ns]"])
def test_statistics_of_times(isa, kind, dtype):
    ticks = [1_700_000_000_123_456_789 + step for step in (0, 10, 21)]
    values = np.array([*ticks, -(2**63), -(2**63)]).view(dtype)
    names = ["min", "max", "mean", "std", *["sum"] * (dtype == "m8[ns]")]
    found, _ = aggregate([0, 0, 0, 0, 1], kind(values), [*names, "count"], 2, (0, 2))
    true = [ticks[0], ticks[2], round(Fraction(sum(ticks), 3)), 9, sum(ticks)]
    for name, expected in zip(names, true, strict=False):
        assert found[name].dtype == ("m8[ns]" if name == "std" else dtype)
        assert np.asarray(found[name]).tolist() == [expected, 0 if name == "sum" else None]
    assert np.asarray(found["count"]).tolist() == [3, 0]


@pytest.mark.parametrize(("dtype", "name"), [("M8[s]", "sum"), ("M8[s]", "var"), ("m8[s]", "var")])
def test_statistics_that_times_lack_are_refused(dtype, name):
    with pytest.raises(TypeError, match=f"has no '{name}', only .*'max', 'median' and percentiles"):
        aggregate(["a"], np.array([1], dtype), name, Categories())


@pytest.mark.parametrize("tracked", ["values", "weights"])
def test_a_statistic_never_has_a_gradient_of_zero(tracked):
    x = torch.tensor([0.5], requires_grad=True)
    given = {"values": torch.ones(1), "weights": None, tracked: x}
    found, _ = aggregate(x, given["values"], ["mean", "count"], 1, weights=given["weights"])
    assert found["count"].requires_grad == (tracked == "weights")
    with pytest.raises(RuntimeError, match="no gradient"):
        (found["mean"] + x).sum().backward()

    variable = tf.Variable([0.5])
    given = {"values": tf.ones(1), "weights": None, tracked: variable}
    with tf.GradientTape() as tape:
        loss = aggregate(tf.ones(1), given["values"], "mean", 1, weights=given["weights"])[0]
    with pytest.raises(RuntimeError, match="no gradient"):
        tape.gradient(loss, variable)
