"""Bounds and edges are put on the scale of the values: their unit, and their time zone."""

import datetime
from zoneinfo import ZoneInfo

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pint
import polars as pl
import pyarrow as pa
import pytest
import unyt
import xarray as xr
from astropy import table, units

import truebin
from truebin import Histogram, histogram

QUANTITIES = {"astropy": units.Quantity, "pint": pint.Quantity, "unyt": unyt.unyt_array}


@pytest.fixture(params=QUANTITIES)
def quantity(request):
    return lambda numbers, unit: QUANTITIES[request.param](np.array(numbers, float), unit)


def test_bounds_and_edges_are_converted_to_the_unit_of_the_values(quantity):
    heights = quantity([0.5, 1.25, 1.75], "m")
    for bins, bounds in [
        (2, quantity([0, 200], "cm")),
        (2, (quantity(0, "km"), quantity(200, "cm"))),
        (2, (0, 2)),
        (quantity([0, 100, 200], "cm"), None),
        ([quantity(0, "m"), quantity(100, "cm"), quantity(2000, "mm")], None),
    ]:
        counts, edges = histogram(heights, bins, bounds)
        assert (counts.tolist(), edges.tolist(), type(edges)) == ([1, 2], [0, 1, 2], np.ndarray)
        grid = truebin.histogram2d([0, 0, 0], heights, [1, bins], [None, bounds]).counts
        assert grid.tolist() == [[1, 2]]
    assert truebin.histogram_fixed_width(heights, quantity([0, 200], "cm"), 2).tolist() == [1, 2]


def test_a_list_of_quantities_is_in_the_unit_of_the_first(quantity):
    _, edges = histogram([quantity(1, "m"), quantity(300, "cm")], 2)
    assert edges.tolist() == [1, 2, 3]


def test_units_that_do_not_suit_the_values_are_refused(quantity):
    with pytest.raises(ValueError, match=r"range is in s\w*, but the values are in m"):
        histogram(quantity([1], "m"), 2, quantity([0, 1], "s"))
    with pytest.raises(ValueError, match=r"bins is in m\w*, but the values have no unit"):
        histogram([1], quantity([0, 1], "m"))


def test_one_librarys_unit_is_not_taken_for_anothers():
    with pytest.raises(ValueError, match="range has a unit of pint, but the values one of astropy"):
        histogram([1] * units.m, 2, pint.Quantity(np.array([0, 1]), "m"))


def test_wrapped_quantities_keep_their_unit():
    column = table.MaskedColumn([0.5, 1.5, 1.5], mask=[0, 0, 1], unit="m")
    assert histogram(column, [0, 100, 200] * units.cm).counts.tolist() == [1, 1]
    field = xr.DataArray(pint.Quantity(np.array([0.5, 1.5]), "m"))
    for values in (field, field.chunk(1)):
        counts, _ = histogram(values, pint.Quantity(np.array([0, 100, 200]), "cm"))
        assert np.asarray(counts).tolist() == [1, 1]


def test_a_histogram_takes_one_unit(quantity):
    ranged = Histogram(2, (quantity(0, "m"), quantity(200, "cm"))).fill(quantity([1.5], "m"))
    assert (ranged.values().tolist(), ranged.edges.tolist()) == ([0, 1], [0, 1, 2])
    for filled in (ranged, Histogram(2, (0, 2)).fill(quantity([1.5], "m"))):
        with pytest.raises(ValueError, match=r"values in c\w+ cannot be added to a histogram in m"):
            filled.fill(quantity([50], "cm"))
        with pytest.raises(ValueError, match="cannot be added"):
            filled + Histogram(2, (0, 2)).fill(quantity([1], "cm"))
        assert filled.values().tolist() == [0, 1]


ZONE = "America/New_York"
# 22:00 and 23:00 on 5 May and 22:00 on 6 May, which in UTC are all on the next day.
EVENINGS = pd.Series(
    pd.to_datetime(["2031-05-05 22:00", "2031-05-05 23:00", "2031-05-06 22:00"])
).dt.tz_localize(ZONE)
ZONED = {
    "pandas": EVENINGS,
    "index": pd.DatetimeIndex(EVENINGS),
    "categories": EVENINGS.astype("category"),
    "frame": EVENINGS.to_frame(),
    "dateutil": EVENINGS.dt.tz_convert(f"dateutil/{ZONE}"),
    "list": [one.to_pydatetime() for one in EVENINGS],
    "arrow": pa.array(EVENINGS),
    "arrow offset": pa.array(EVENINGS).cast(pa.timestamp("s", "-04:00")),
    "polars": pl.from_pandas(EVENINGS),
    "xarray": xr.DataArray(EVENINGS.array),
    "dask": dd.from_pandas(EVENINGS, npartitions=2),
}
DAYS = pd.date_range("2031-05-05", periods=3)


@pytest.mark.parametrize("times", ZONED.values(), ids=ZONED)
def test_times_that_name_no_zone_are_in_that_of_the_values(times):
    text = ["2031-05-05", "2031-05-06T00:00", "2031-05-07"]
    aware = [
        "2031-05-05T04:00Z",
        "2031-05-06 06:00+02:00",
        datetime.datetime(2031, 5, 7, tzinfo=ZoneInfo(ZONE)),
    ]
    spellings = [text, np.array(text), DAYS, list(DAYS), DAYS.date, pa.array(DAYS), pl.Series(DAYS)]
    for edges in [*spellings, aware, DAYS.tz_localize(ZONE)]:
        for found in (histogram(times, edges), histogram(times, 2, (edges[0], edges[2]))):
            assert np.asarray(found.counts).tolist() == [2, 1]
            assert np.asarray(found.edges)[1] == np.datetime64("2031-05-06T04:00")
    assert np.asarray(histogram(times, DAYS.to_numpy()).counts).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("clock", "cause"),
    [("2031-03-09 02:30", "does not exist"), ("2031-11-02 01:30", "happens twice")],
)
def test_a_clock_time_that_is_not_one_moment_is_refused(clock, cause):
    with pytest.raises(ValueError, match=f"range holds '{clock}', but .* {cause} in {ZONE}"):
        histogram(EVENINGS, 2, (clock, "2032-01-01"))


def test_no_time_wraps_beside_a_finer_one():
    last, fine = datetime.datetime(9999, 1, 1), pd.Timestamp("2020-01-01").as_unit("ns")
    for times in ([fine, last], [fine.asm8, np.datetime64(last)]):
        assert histogram(times, 1).edges.astype("M8[us]").tolist() == [fine, last]
    with pytest.raises(ValueError, match="a holds times that no one unit can hold"):
        histogram([fine + pd.Timedelta(1), last])
    nanoseconds = np.array([fine.asm8])
    for edges in ([fine, last], ["2020-01-01T00:00:00.000000001", "9999-01-01"]):
        with pytest.raises(ValueError, match="cannot hold that exactly"):
            histogram(nanoseconds, edges)
    with pytest.raises(ValueError, match="more digits than a time of that year can hold"):
        histogram(nanoseconds, 2, ("2000-01-01", "9999-01-01T00:00:00.000000001"))
