"""`histogram_bin_indices` says where `histogram` counts each value."""

import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
import xarray as xr
from ladder_checks import SIDES
from numpy.testing import assert_array_equal

import truebin
from left_out import unless_left_out
from reference import inputs
from truebin import Categories, Log, Nice, Width

pl = unless_left_out("polars")
torch = unless_left_out("torch")

KINDS = [
    (7, None),
    (7, (-10, 25)),
    (7, (None, 25)),
    (7, (-10, None)),
    ("sturges", None),
    ([-20, -3, -3, 0, 30], None),
    (Width(2.5), None),
    (Width(3, 1), (-8, 8)),
    (Log(per_octave=2), None),
    (Log(per_decade=1), (1, None)),
    (Nice(6), None),
    (Categories(), None),
    (Categories([5, -3, 0]), None),
]


def by_counting_each(values, bins, bounds, taken, closed):
    """Keeps every axis, so that each value has a histogram of its own."""
    counts, edges = truebin.histogram(values, bins, bounds, where=taken, closed=closed, axis=())
    return np.where(counts.any(-1), counts.argmax(-1), -1), edges


def in_chunks(values):
    whole = pa.array(values.ravel())
    return pa.chunked_array([whole[:5], whole[5:5], whole[5:]])


CONTAINERS = {
    "masked": lambda values: values,
    "Fortran": lambda values: values.copy("F"),
    "reversed": lambda values: values[::-1, ::-1].copy()[::-1, ::-1],
    "swapped": lambda values: values.astype(">i2"),
    "lists": lambda values: values.tolist(),
    "pandas": lambda values: pd.DataFrame(values.tolist(), dtype="Int64"),
    "Polars": lambda values: pl.DataFrame(values.tolist(), orient="row"),
    "Arrow": in_chunks,
    "Dask": lambda values: da.from_array(values, (4, 2), asarray=False),
}
WITHOUT_NULLS = {"sparse": scipy.sparse.csr_array, "torch": torch.tensor, "xarray": xr.DataArray}


@pytest.mark.parametrize("container", CONTAINERS | WITHOUT_NULLS)
def test_indices_agree_with_the_counts(container, rng):
    for bins, bounds in KINDS:
        values, closed = rng.integers(-30, 31, (20, 3)), str(rng.choice(SIDES))
        closed = "left" if isinstance(bins, truebin.Categories) else closed
        taken = rng.random(values.shape) < 0.8
        if container in CONTAINERS:
            values = np.ma.array(values, mask=rng.random(values.shape) < 0.1)
        expected, edges = by_counting_each(values, bins, bounds, taken, closed)
        if container == "Arrow":
            expected, taken = expected.ravel(), taken.ravel()
        given = (CONTAINERS | WITHOUT_NULLS)[container](values)
        found = truebin.histogram_bin_indices(given, bins, bounds, where=taken, closed=closed)
        assert_array_equal(np.asarray(found[0]), expected.astype(np.int32), strict=True)
        assert_array_equal(np.asarray(found[1]), edges)


@pytest.mark.parametrize("dtype", inputs.DTYPES, ids=str)
def test_even_bins_follow_the_rule(dtype, tune, rng):
    tune(values_per_thread=1024)
    closed, threads = str(rng.choice(SIDES)), rng.integers(1, 4)
    (lo, hi), bins = inputs.random_range(rng, dtype), inputs.random_bins(rng)
    values = rng.choice(inputs.hard_values(dtype, lo, hi, bins), 5000)
    slots = inputs.expected_slots(values, lo, hi, bins, closed)
    found, _ = truebin.histogram_bin_indices(values, bins, (lo, hi), closed=closed, threads=threads)
    assert_array_equal(found, np.where(slots < bins, slots, -1))


def test_it_replaces_pandas_cut(rng):
    ages, edges = pd.Series(rng.integers(-5, 120, 500)), [0, 18, 65, 100]
    found, _ = truebin.histogram_bin_indices(ages, edges, closed="right")
    assert_array_equal(found, pd.cut(ages, edges, include_lowest=True).cat.codes)


def test_a_scalar_and_nothing_keep_their_shapes():
    assert truebin.histogram_bin_indices(2.5, Width(1), (0, 5))[0].tolist() == 2
    assert truebin.histogram_bin_indices(np.empty((0, 3)), Log(per_decade=1))[0].shape == (0, 3)


def test_the_type_of_the_indices_must_hold_them():
    found, _ = truebin.histogram_bin_indices([0, 127, 900], Width(1), (0, 500), dtype="i1")
    assert_array_equal(found, np.int8([0, 127, -1]), strict=True)
    with pytest.raises(OverflowError, match="int8"):
        truebin.histogram_bin_indices([0, 128], Width(1), dtype="i1")
    with pytest.raises(TypeError, match="signed integer"):
        truebin.histogram_bin_indices([0], dtype="u4")
