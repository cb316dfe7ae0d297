"""Calendars with steps and origins, times in a `Histogram`, and `aggregate` of tables."""

import datetime
import pickle
from zoneinfo import ZoneInfo

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from left_out import unless_left_out
from truebin import Calendar, Categories, Histogram, Log, Width, aggregate, histogram

pl = unless_left_out("polars")

CHANGES = [
    ("Europe/Berlin", "2024-03-30T20:00"),
    ("Europe/Berlin", "2024-10-26T20:00"),
    ("Australia/Lord_Howe", "2024-04-06T10:00"),
    ("America/Sao_Paulo", "2018-11-03T22:00"),
]


@given(
    st.sampled_from(CHANGES), st.sampled_from([1, 7, 30, 60, 90, 120, 1440]), st.integers(0, 1439)
)
def test_edges_are_where_the_clock_reaches_a_step(change, step, offset):
    """It watches the clock minute by minute."""
    zone, start = change
    moments = pd.date_range(start, periods=600, freq="min", tz="UTC")
    clock = (
        moments.tz_convert(zone).tz_localize(None).to_numpy().astype("M8[m]").astype(int) - offset
    )
    if step <= 60:
        is_edge = (clock[1:] % step == 0) | (clock[1:] // step > clock[:-1] // step)
    else:
        is_edge = np.diff(np.maximum.accumulate(clock // step)) > 0
    bins = Calendar("minute", zone, step=step, origin=np.datetime64(offset, "m"))
    counts, edges = histogram(pd.Series(moments), bins)
    assert_array_equal(edges[1:-1], moments.tz_localize(None)[1:][is_edge])
    assert counts.sum() == 600


@pytest.mark.parametrize(
    ("bins", "edges"),
    [
        (Calendar("month", step=3, origin="2019-12-01"), ["2023-12-01", "2024-03-01"]),
        (Calendar("month", origin=datetime.date(2000, 5, 28)), ["2023-12-28", "2024-01-28"]),
        (Calendar("week", origin="2024-01-07"), ["2024-01-07", "2024-01-14"]),
        (Calendar("week", step=2), ["2024-01-01", "2024-01-15"]),
        (Calendar("year", step=10), ["2020-01-01", "2030-01-01"]),
        (Calendar("quarter", origin="2001-02-01"), ["2023-11-01", "2024-02-01"]),
    ],
)
def test_steps_and_origins_of_dates(bins, edges):
    day = np.array(["2024-01-10"], "M8[D]")
    assert histogram(day, bins).edges.astype(str).tolist() == edges
    assert pickle.loads(pickle.dumps(Histogram(bins))).fill(day).edges.astype(str).tolist() == edges


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"origin": "2024-01-29"}, "28th"),
        ({"origin": "2024-01-01T00:00Z"}, "local"),
        ({"step": 0}, "positive"),
    ],
)
def test_a_bad_calendar_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        Calendar("month", **options)


def test_a_range_without_a_zone_is_in_that_of_the_first_fill():
    h = pickle.loads(pickle.dumps(Histogram(Calendar("hour"), ("2024-10-27", "2024-10-28"))))
    times = pd.Series(pd.date_range("2024-10-26T23:00", periods=27, freq="h", tz="Europe/Berlin"))
    assert (Histogram(Calendar("hour"), ("2024-10-27", "2024-10-28")) + h.fill(times)) == h
    assert h.values(flow=True).tolist() == [1] * 27


@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        ("M", (Calendar("minute"),)),
        ("M", (Width(np.timedelta64(90, "s")),)),
        ("M", (7, ("1970-01-01", "1970-01-01T00:10"))),
        ("M", (np.array([0, 61, 500], "M8[s]"),)),
        ("m", (Log(per_decade=3),)),
        (
            "m",
            (
                Width(datetime.timedelta(milliseconds=90_500)),
                (np.timedelta64(0, "s"), np.timedelta64(9, "m")),
            ),
        ),
    ],
)
def test_fills_in_any_unit_of_time_are_binned_alike(rng, kind, arguments, closed):
    parts = [
        rng.integers(1, 10 * n, 200).astype(f"{kind}8[{unit}]")
        for n, unit in [(1, "m"), (60, "s"), (6e10, "ns")]
    ]
    together = np.concatenate(parts)
    expected = histogram(together, *arguments, closed=closed)
    for order in ([0, 1, 2], [2, 1, 0]):
        each = [Histogram(*arguments, closed=closed).fill(parts[i]) for i in order]
        h = pickle.loads(pickle.dumps(each[0])).fill(parts[order[1]]).fill([]).fill(parts[order[2]])
        assert h == sum(each)
        assert_array_equal(h.values(), expected.counts)
        assert_array_equal(h.edges, expected.edges)


def test_months_go_into_bins_of_days():
    months = np.arange("2023-11", "2024-04", dtype="M8[M]")
    assert Histogram(Calendar("year")).fill(months).values().tolist() == [2, 3]


@pytest.mark.parametrize("closed", ["left", "right"])
def test_a_count_of_bins_grows_over_times(rng, closed):
    times = (1_700_000_000 + rng.integers(0, 4096, 300)).astype("M8[s]")
    h = Histogram(9, closed=closed).fill(times[:5]).fill(times[5:])
    places = np.searchsorted(h.edges, times, "right" if closed == "left" else "left") - 1
    assert h.values().tolist() == np.bincount(places, minlength=9).tolist()
    with pytest.raises(TypeError, match=r"take only datetime64\[s\]"):
        h.fill(times.astype("M8[ms]"))


def test_what_is_read_off_times_is_times():
    waits = np.array([1, 20, 300, 4000], "m8[ms]")
    h = Histogram(Log(per_decade=100)).fill(waits)
    assert (h.min, h.max, h.cdf(datetime.timedelta(seconds=1))) == (waits[0], waits[-1], 0.75)
    assert 0.97 < h.quantile(0.5) / waits[1] < 1.03
    assert histogram(waits, Log(per_decade=1)).edges.tolist() == [10**k for k in range(6, 11)]


TABLES = {
    "pandas": (lambda x: x, lambda x: x),
    "polars": (pl.from_pandas, pl.DataFrame.to_pandas),
    "arrow": (pa.Table.from_pandas, pa.Table.to_pandas),
    "dask": (lambda x: dd.from_pandas(x, 3), lambda x: x.compute()),
}


@pytest.mark.parametrize("library", TABLES)
def test_a_table_gives_a_table_of_its_library(rng, library):
    zone = ZoneInfo("Asia/Tokyo")
    frame = pd.DataFrame(
        {
            "k": pd.Categorical(rng.choice(["b", "a", None], 300)),
            "n": rng.integers(0, 2, 300).astype("i1"),
            "ts": pd.Timestamp("2023-12-30", tz=zone)
            + pd.to_timedelta(rng.integers(0, 99, 300), "h"),
            "ms": rng.integers(1, 999, 300),
        }
    )
    convert, back = TABLES[library]
    bins = {"k": Categories(), "n": Categories(), "ts": Calendar("month")}
    found = aggregate(convert(frame), "ms", ["count", "median", "p99"], bins)
    assert type(found) is type(convert(frame))
    found = back(found)
    groups = frame.groupby(["k", "n", pd.Grouper(key="ts", freq="MS")], observed=True).ms
    expected = groups.agg(["count", "median"]).assign(p99=groups.quantile(0.99)).reset_index()
    assert [*found] == ["k", "n", "ts", "ts_end", "count", "median", "p99"]
    assert (str(found.k.dtype), found.n.dtype, str(found.ts.dt.tz)) == (
        "category",
        "i1",
        "Asia/Tokyo",
    )
    assert found.ts.dt.month.tolist() == [12, 1] * 4
    for name in expected:
        assert found[name].tolist() == (pytest.approx if name == "p99" else list)(
            expected[name].tolist()
        )


def test_only_occupied_cells_take_memory():
    numbers = np.arange(3) * 500_000
    table = {"x": numbers, "y": numbers, "z": numbers, "w": [1, 0, 2.5], "keep": [True] * 3}
    found = aggregate(table, "x", "max", dict.fromkeys("xyz", Width(1)), weights="w", where="keep")
    assert [found[name].tolist() for name in ("y", "z_end", "max")] == [
        [0, 1e6],
        [1, 1e6 + 1],
        [0, 1e6],
    ]


@pytest.mark.parametrize("bins", [Calendar("week"), Width(np.timedelta64(1, "h"))], ids=repr)
def test_an_empty_fill_of_times_gives_the_histogram_its_slices(bins):
    histogram = Histogram(bins, axis=1).fill(np.zeros((2, 0), "M8[s]"))
    assert histogram.values().shape[:-1] == (2,)
    assert histogram[0].total == 0
    assert histogram.fill(np.zeros((2, 3), "M8[ms]")).total.tolist() == [3, 3]


def test_spaces_before_a_bound_are_no_zone():
    histogram = Histogram(2, ("  2024-01-01", "2024-01-03"))
    assert histogram.fill(np.array(["2024-01-02"], "M8[D]")).values().tolist() == [0, 1]
