"""Results that keep xarray's dimensions have labels, in memory and on Dask."""

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import truebin
from clusters.lazy_checks import refuse_to_compute, tenths
from truebin import Calendar, Categories, Log, Nice, Width

LABELS = {"time": pd.date_range("2024-01-30", periods=4), "lat": [1, 2, 3, 4], "lon": [5, 6, 7, 8]}


@pytest.fixture(params=["in memory", "on dask"])
def data(request, rng):
    data = xr.Dataset(
        {
            "temp": (("time", "lat", "lon"), tenths(rng, (4, 4, 4), np.float32)),
            "salt": (("lon", "time", "lat"), rng.integers(30, 36, (4, 4, 4))),
            "basin": (("lat", "lon"), rng.choice(["north", "south"], (4, 4))),
        },
        LABELS,
    )
    data["when"] = data.time.broadcast_like(data.temp)
    return data.chunk(time=1, lat=3) if request.param == "on dask" else data


def in_order(data, *names):
    return [data[one].broadcast_like(data.temp).transpose(*LABELS).to_numpy() for one in names]


def assert_labelled(found, expected, dims, like):
    assert found.dims == dims
    assert (found.chunks is None) == (like.temp.chunks is None)
    is_wider = found.chunks is not None and dims[-1].endswith("_edge")
    assert_array_equal(found.to_numpy(), expected, strict=not is_wider)
    for name in LABELS:
        assert name not in dims or found[name].equals(like[name])


def test_an_area_weighted_joint_histogram_keeps_time(data):
    bins, bounds = [Width(0.5), 3], [(0, 1), (30, 36)]
    with dask.config.set(scheduler=refuse_to_compute):
        counts, xedges, yedges = truebin.histogram2d(
            data.temp, data.salt, bins, bounds, weights=data.lat, axis=("lat", "lon")
        )
    expected = [
        np.histogram2d(x[x < 1], y[x < 1], (2, 3), bounds, weights=area[x < 1])[0]
        for x, y, area in zip(*in_order(data, "temp", "salt", "lat"), strict=True)
    ]
    assert_labelled(counts, np.int64(expected), ("time", "temp_bin", "salt_bin"), data)
    assert_labelled(xedges, np.float32([0, 0.5, 1]), ("temp_edge",), data)
    assert yedges.to_numpy().tolist() == [30, 32, 34, 36]
    assert counts.temp_bin.to_numpy().tolist() == [0.25, 0.75]


@pytest.mark.parametrize(
    ("name", "bins", "bounds"),
    [
        ("temp", 3, None),
        ("temp", 3, (None, 1)),
        ("temp", "sturges", None),
        ("temp", [0, 0.1, 1], None),
        ("temp", Log(per_decade=2), None),
        ("temp", Nice(4), None),
        ("basin", Categories(), None),
        ("basin", Categories(["south", "east"]), None),
        ("when", Calendar("month"), None),
        ("when", Width(np.timedelta64(2, "D")), None),
        ("when", 3, None),
        ("when", "sturges", None),
        ("when", 3, ("2024-01-01", "2024-03-01")),
        ("time", Calendar("month"), None),
    ],
    ids=str,
)
def test_every_kind_goes_beside_one_that_the_data_decides(data, name, bins, bounds):
    bins, bounds = [Width(2), bins], [None, bounds]
    x, y, values = in_order(data, "salt", name, "temp")
    dims = ("lon", "salt_bin", f"{name}_bin")
    counts, edges = truebin.histogramdd([data.salt, data[name]], bins, bounds, axis=("lat", "time"))
    expected, plain_edges = truebin.histogramdd([x, y], bins, bounds, axis=(0, 1))
    assert_labelled(counts, expected, dims, data)
    for found, wanted in zip(edges, plain_edges, strict=True):
        assert_array_equal(found, wanted)
    assert counts.salt_bin.to_numpy().tolist() == [31, 33, 35]

    sample = data.salt, data[name]
    found, _ = truebin.aggregate(sample, data.temp, "max", bins, bounds, axis=("lat", "time"))
    expected, _ = truebin.aggregate((x, y), values, "max", bins, bounds, axis=(0, 1))
    assert_labelled(found, expected, dims, data)


def test_statistics_by_group_equal_those_of_groupby(data):
    names = ["min", "max", "sum", "mean"]
    found, _ = truebin.aggregate(data.basin, data.salt, names, Categories(), axis=("lat", "lon"))
    groups = data.compute().salt.groupby(data.basin.compute().rename("basin_bin"))
    for name in names:
        xr.testing.assert_equal(found[name], getattr(groups, name)().transpose("time", ...))


def test_indices_have_the_labels_of_the_values(data):
    indices, _ = truebin.histogram_bin_indices(data.salt, Width(1), where=data.lat > 1)
    expected = (data.salt - 30).where(data.lat > 1, -1).astype(np.int32)
    assert_labelled(indices, expected.to_numpy(), data.salt.dims, data)


def test_slices_with_bins_of_their_own_have_labelled_edges(data):
    found, edges = truebin.aggregate(data.temp, data.salt, "sum", 2, "slice", axis=("lat", "lon"))
    expected = truebin.aggregate(*in_order(data, "temp", "salt"), "sum", 2, "slice", axis=(1, 2))
    assert_labelled(found, expected[0], ("time", "temp_bin"), data)
    assert_labelled(edges, expected[1], ("time", "temp_edge"), data)


def test_a_ladder_may_have_labelled_bounds(data):
    found, _ = truebin.aggregate(data.salt, data.lat, "max", Width(3), (30, data.salt.max()))
    assert_labelled(found, np.array([4.0, 4.0]), ("salt_bin",), data)


def test_no_labels_make_a_dimension_of_no_length(data):
    found, _ = truebin.aggregate(data.basin, data.temp, "count", Categories(), where=False)
    assert_labelled(found, np.zeros(0, np.int64), ("basin_bin",), data)


def test_dimensions_get_names_that_differ(data):
    counts, _, _ = truebin.histogram2d(data.temp, data.temp * 2, 2, axis="lon")
    assert counts.dims == ("time", "lat", "x_bin", "y_bin")
    again, _ = truebin.aggregate(counts.rename("x"), counts, "sum", 2, axis="time")
    assert again.dims == ("lat", "x_bin", "y_bin", "x_bin_bin")


def test_lazy_weights_beside_values_in_memory_are_computed_at_once(data):
    x, weights = data.temp.compute(), data.salt.chunk(lat=1)
    found, _, _ = truebin.histogram2d(x, x.lat, Width(1), weights=weights, axis="lon")
    expected, _, _ = truebin.histogram2d(x, x.lat, Width(1), weights=weights.compute(), axis="lon")
    assert found.chunks is None
    xr.testing.assert_identical(found, expected)


def test_coordinates_that_do_not_line_up_are_refused(data):
    with pytest.raises(ValueError, match="does not line up"):
        truebin.histogram2d(data.temp, data.salt.isel(lat=slice(None, None, -1)), axis="lat")
    with pytest.raises(ValueError, match="from slice to slice"):
        truebin.histogram2d(data.temp, data.salt, 2, ["slice", None], axis="lat")
