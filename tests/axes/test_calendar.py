"""`Calendar` against the reference, through the oddest changes of the clocks."""

import datetime
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from ladder_checks import SIDES, assert_binned

import truebin
from left_out import unless_left_out
from reference import ladders
from truebin import Calendar

pl = unless_left_out("polars")

UNITS = ["hour", "day", "week", "month", "quarter", "year"]
CHANGES = [
    ("UTC", "1970-01-01"),
    ("UTC", "1900-02-28"),
    ("America/New_York", "2013-03-10"),
    ("America/New_York", "2013-11-03"),
    ("America/New_York", "1883-11-18"),  # From the mean time of the place, by 238 seconds.
    ("America/New_York", "2200-11-02"),
    ("America/Sao_Paulo", "2017-10-15"),  # Skips midnight.
    ("America/Sao_Paulo", "2018-02-18"),  # Goes back from midnight.
    ("America/Havana", "2020-11-01"),  # Shows midnight twice, on the first of a month.
    ("America/St_Johns", "2009-11-01"),  # Goes back into October at 00:01.
    ("America/Asuncion", "2017-10-01"),  # Skips the start of a quarter.
    ("America/Juneau", "1867-10-19"),  # Repeats a day.
    ("Pacific/Apia", "2011-12-30"),  # Skips a day.
    ("Pacific/Kiritimati", "1994-12-31"),  # Skips the last day of a year.
    ("Pacific/Kwajalein", "1969-09-30"),  # Goes back 23 hours.
    ("Australia/Lord_Howe", "2021-04-04"),  # By half an hour.
    ("Australia/Lord_Howe", "2021-10-03"),
    ("Antarctica/Troll", "2021-10-31"),  # By two hours.
    ("Asia/Kathmandu", "1986-01-01"),
    ("Africa/Monrovia", "1972-01-07"),  # From an offset of 44 minutes and 30 seconds.
]


def hard_times(calendar, day, dtype):
    """On and beside each edge near the day, then NaT."""
    middle = int(np.datetime64(day, "s").astype(np.int64))
    reach = ladders.DAY * (
        2 if calendar.unit == "hour" else 31 * ladders.MONTHS.get(calendar.unit, 0) + 9
    )
    moments = np.array([middle, *calendar.moments(middle - reach, middle + reach)], "M8[s]")
    ticks = np.unique(moments.astype(dtype).view(np.int64)[:, None] + [-1, 0, 1])
    return np.append(ticks, -(2**63)).view(dtype)


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize(("zone", "day"), CHANGES)
def test_edges_follow_the_clock(zone, day, unit, rng):
    reference = ladders.Calendar(unit, ZoneInfo(zone))
    values = hard_times(reference, day, rng.choice(["M8[s]", "M8[ms]", "M8[us]", "M8[ns]"]))
    for closed in SIDES:
        expected = ladders.binned(values, reference, None, closed)
        assert_binned(values, Calendar(unit, zone), expected, closed=closed)


@pytest.mark.parametrize("closed", SIDES)
@pytest.mark.parametrize(
    ("unit", "dtype"), [("hour", "M8[m]"), ("day", "M8[h]"), ("month", "M8[ns]")]
)
def test_a_range_reaches_out_to_edges(unit, dtype, closed):
    reference = ladders.Calendar(unit, ZoneInfo("Europe/London"))
    values = hard_times(reference, "2021-10-31", dtype)
    times = np.concatenate([values[1:3], values[-4:-2]])
    for picks in [(0, 3), (1, 2), (0, 0), (1, 1), (0, None), (None, 3), (3, None), (None, 0)]:
        bounds = [pick if pick is None else times[pick] for pick in picks]
        ticks = [one if one is None else int(one.astype(np.int64)) for one in bounds]
        for own in (values, values[4:-5], values[:0]):
            expected = ladders.binned(own, reference, ticks, closed)
            assert_binned(own, Calendar(unit, "Europe/London"), expected, bounds, closed=closed)


@pytest.mark.parametrize("closed", SIDES)
@pytest.mark.parametrize("unit", UNITS[1:])
def test_dates_are_in_no_zone(unit, closed):
    days = np.arange("1999-12-20", "2001-01-10", dtype="M8[D]")
    expected = ladders.binned(days, ladders.Calendar(unit), None, closed)
    for given in (days, pa.array(days), pl.Series(days)):
        assert_binned(given, Calendar(unit, "America/Los_Angeles"), expected, closed=closed)


def test_months_and_years_far_from_today_need_no_days():
    months = np.array(["-4000-03", "-4000-04", "-4000-12"], "M8[M]")
    counts, edges = truebin.histogram(months, Calendar("quarter"))
    assert (counts.tolist(), edges[0]) == ([1, 1, 0, 1], np.datetime64("-4000-01"))
    years = np.array(["12000", "12002"], "M8[Y]")
    assert truebin.histogram(years, Calendar("year")).counts.tolist() == [1, 0, 1]


def test_a_zone_keeps_its_clock_beyond_the_years_that_python_knows():
    times = np.array(["12000-01-01T14:59", "12000-01-01T15:00"], "M8[s]")
    assert truebin.histogram(times, Calendar("day", "Asia/Tokyo")).counts.tolist() == [1, 1]


def test_days_have_23_and_25_hours_and_a_repeated_hour_is_a_bin_of_its_own():
    hours = pd.date_range("2013-01-01", "2013-12-31 23:00", freq="h", tz="America/New_York")
    counts, _ = truebin.histogram(hours, Calendar("day"))
    assert {day: n for day, n in enumerate(counts.tolist(), 1) if n != 24} == {69: 23, 307: 25}
    assert truebin.histogram(hours, Calendar("hour")).counts.tolist() == [1] * 365 * 24


ZONED = pd.Series(pd.to_datetime(["2024-01-31 23:30", "2024-02-01 00:30"])).dt.tz_localize("+05:30")


@pytest.mark.parametrize(
    "times",
    [
        ZONED,
        pa.array(ZONED),
        pl.Series(ZONED.dt.tz_convert("Asia/Kolkata")),
        ZONED.dt.tz_convert(dateutil.tz.gettz("Asia/Kolkata")),
        ZONED.dt.tz_convert("Asia/Kolkata").tolist(),
    ],
    ids=["pandas", "arrow", "polars", "dateutil", "list"],
)
def test_the_zone_is_that_of_the_data_unless_one_is_given(times):
    counts, edges = truebin.histogram(times, Calendar("month"))
    assert (counts.tolist(), edges[1]) == ([1, 1], np.datetime64("2024-01-31T18:30"))
    for utc in ("UTC", "+00:00", datetime.UTC):
        assert truebin.histogram(times, Calendar("month", utc)).counts.tolist() == [2]


def test_bounds_without_a_zone_are_in_that_of_the_data_or_else_in_tz():
    bounds, bare = ("2024-02-01", "2024-02-02"), ZONED.dt.tz_convert(None)
    _, edges = truebin.histogram(bare, Calendar("day", "Asia/Tokyo"), bounds)
    assert edges.astype("M8[h]").astype(str).tolist() == ["2024-01-31T15", "2024-02-01T15"]
    _, edges = truebin.histogram(ZONED, Calendar("day", "UTC"), bounds)
    assert edges.astype("M8[D]").astype(str).tolist() == ["2024-01-31", "2024-02-01", "2024-02-02"]
