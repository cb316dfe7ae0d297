import subprocess
import sys

import dask
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import truebin
from clusters.lazy_checks import arrays_in, assert_same, refuse_to_compute, tenths
from reference import inputs

# Equal lengths, so that pairing axes by position would go unnoticed but for the counts.
LABELS = {"time": [1, 2, 3, 4], "lat": [10, 20, 30, 40], "lon": [5, 6, 7, 8]}


@pytest.fixture(params=["in memory", "on dask"])
def field(request, rng):
    field = xr.DataArray(tenths(rng, (4, 4, 4), np.float32), LABELS)
    return field.chunk(time=1, lat=3) if request.param == "on dask" else field


@pytest.fixture
def check(field):
    """Results are NumPy arrays for a field in memory, and lazy for one on Dask."""

    def check(call, expected):
        with dask.config.set(scheduler=refuse_to_compute):
            result = call()
        if field.chunks is not None:
            return assert_same(result, expected)
        for got, wanted in zip(arrays_in(result), arrays_in(expected), strict=True):
            assert type(got) is np.ndarray
            assert_array_equal(got, wanted, strict=True)
        return None

    return check


def test_all_functions_take_a_data_array(field, check):
    values = field.to_numpy()
    check(
        lambda: truebin.histogram(field, 10, (0, 1)).counts,
        inputs.expected_counts(values, 0, 1, 10),
    )
    for call in (
        lambda a: truebin.histogram(a, density=True),
        lambda a: truebin.histogram(a, 4, (a.min(), a.max()), axis=1),
        lambda a: truebin.histogram_bin_edges(a, 4),
        lambda a: truebin.histogram_fixed_width(a, (0, 1), 10, np.int8, axis=-1),
        lambda a: truebin.histogram_fixed_width_bins(a, (0, a.max()), 10),
        lambda a: truebin.histogram2d(a, -a, 3, closed="right"),
        lambda a: truebin.histogramdd([a, -a, a * a], 3),
        lambda a: truebin.histogramdd(a[0], 2),
    ):
        check(lambda call=call: call(field), call(values))


def test_weights_and_masks_broadcast_by_dimension_name(field, check):
    values, where = field.to_numpy(), (field.time + field.lon > 7).transpose("lon", "time")
    by_position = {"weights": np.c_[LABELS["lat"]], "where": where.to_numpy().T[:, None]}
    check(
        lambda: truebin.histogram(field, weights=field.lat, where=where, axis=("lat", "lon")),
        truebin.histogram(values, axis=(1, 2), **by_position),
    )
    check(
        lambda: truebin.histogram2d(field, (field * 2).T, weights=field.lat, where=where),
        truebin.histogram2d(values, values * 2, **by_position),
    )
    check(
        lambda: truebin.histogramdd(field[0], 2, weights=field.lat),
        truebin.histogramdd(values[0], 2, weights=LABELS["lat"]),
    )


def test_bounds_for_each_slice_broadcast_by_dimension_name(field, check):
    values, highest = field.to_numpy(), (field.max("lat") + 1).T
    lo, hi = -np.c_[LABELS["time"]], values.max(1) + 1
    check(
        lambda: truebin.histogram(field, 5, (-field.time, highest), axis="lat"),
        truebin.histogram(values, 5, (lo, hi), axis=1),
    )
    both = xr.concat([field.min("lat") - 1, highest], "bound")
    check(
        lambda: truebin.histogram_fixed_width(field, both, 5, axis="lat"),
        truebin.histogram_fixed_width(values, (values.min(1) - 1, hi), 5, axis=1),
    )


def test_arguments_that_do_not_line_up_are_refused(field):
    with pytest.raises(ValueError, match="axis is 'depth'"):
        truebin.histogram(field, axis="depth")
    with pytest.raises(ValueError, match=r"weights has the dimensions \('depth',\)"):
        truebin.histogram(field, weights=xr.DataArray([1, 2, 3, 4], dims="depth"))
    with pytest.raises(ValueError, match="weights does not line up"):
        truebin.histogram(field, weights=field.lat[::-1])
    with pytest.raises(ValueError, match="range has the dimensions"):
        truebin.histogram(field, range=(0, field.lat), axis="lat")


def test_data_in_memory_needs_no_dask():
    program = (
        "import sys; sys.modules['dask'] = None; import truebin, xarray;"
        "print(truebin.histogram(xarray.DataArray([1, 2, 2]), 2).counts)"
    )
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "[1 2]\n", run.stderr
