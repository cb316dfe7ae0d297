"""`Nice` against a search through all round widths."""

import numpy as np
import pandas as pd
import pytest
from ladder_checks import SIDES, assert_as_reference
from numpy.testing import assert_array_equal

import truebin
from reference import inputs, ladders
from truebin import Calendar, Nice, Width


def assert_nicest(values, most, bounds=None, **options):
    ladder = ladders.nicest(values, most, bounds, **options)
    if ladder is None:
        with pytest.raises(ValueError, match="max_bins is 1"):
            truebin.histogram(values, Nice(most), bounds, **options)
    else:
        assert_as_reference(values, Nice(most), ladder, bounds, **options)


@pytest.mark.parametrize("dtype", inputs.DTYPES, ids=str)
def test_it_is_the_narrowest_round_width_with_few_enough_bins(dtype, rng):
    for _ in range(8 if dtype.itemsize > 2 else 2):
        lo, hi = inputs.random_range(rng, dtype)
        values = inputs.beside([lo, hi], dtype)
        if len(set(ladders.numbers_of(values, True)) - {None}) < 2:
            continue
        most, closed = int(rng.choice([1, 2, 5, 10, 32, 100])), str(rng.choice(SIDES))
        assert_nicest(values, most, closed=closed)
        assert_nicest(values, most, (lo, hi), closed=closed)
        assert_nicest(values, most, closed=closed, absolute=True)


@pytest.mark.parametrize(
    ("values", "most", "bounds"),
    [
        ([0.0, 1.0], 10, None),  # The 1 needs an eleventh tenth.
        ([0.0, 1.0], 10, (0, 1)),
        ([0.0, 1.0], 10, (None, 1)),
        ([0.35, 0.9], 10, (0, None)),
        ([0.0], 2, (1e12 + 0.1, 1e12 + 0.3)),
        ([0.0], 2, (1e12 + 0.2, 1e12 + 0.4)),
        (np.float32([4096.1, 4096.2997]), 2, None),
        ([999_999, 1_000_001], 1, None),  # All widths up to a million have an edge between.
        ([-1, 1], 1, None),
        ([-1.7e308, 1.7e308], 2, None),
        ([1.0, 1.0000000000000002], 32, None),
        ([5e-324, 2e-323], 32, None),
        ([1, 3], 32, None),
    ],
)
def test_close_calls(values, most, bounds):
    assert_nicest(np.asarray(values), most, bounds)


@pytest.mark.parametrize("closed", SIDES)
@pytest.mark.parametrize(
    "value",
    [
        0,
        0.0,
        7,
        -2.5,
        0.003,
        1e-300,
        5e-324,
        1e300,
        2**62,
        True,
        np.float32(1e10),
        np.datetime64(1, "ns"),
    ],
)
def test_constant_data_gets_one_bin(value, closed):
    counts, edges = truebin.histogram([value] * 3, Nice(), closed=closed)
    assert counts.tolist() == [3]
    assert edges[0] < edges[1] or value == 2**62


@pytest.mark.parametrize(
    ("span", "bins"),
    [
        ("31ns", Width(pd.Timedelta("1ns"))),
        ("32ns", Width(pd.Timedelta("2ns"))),
        ("3s", Width(pd.Timedelta("100ms"))),
        ("7min", Width(pd.Timedelta("15s"))),
        ("15h", Width(pd.Timedelta("30min"), "2024-01-01")),
        ("30h", Calendar("hour")),
        ("3D", Width(pd.Timedelta("3h"), "2024-01-01")),
        ("30D", Calendar("day")),
        ("200D", Calendar("week")),
        ("900D", Calendar("month")),
        ("2500D", Calendar("quarter")),
        ("10000D", Calendar("year")),
    ],
)
def test_times_get_a_step_of_the_clock_or_the_calendar(span, bins):
    start = pd.Timestamp("2024-01-01", tz="Asia/Kathmandu").as_unit("ns")
    times = pd.Series([start, start + pd.Timedelta(span)])
    for found, expected in zip(
        truebin.histogram(times, Nice()), truebin.histogram(times, bins), strict=True
    ):
        assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("kind", "Mm")
@pytest.mark.parametrize(
    "unit", ["Y", "M", "3M", "W", "D", "2D", "h", "7h", "10m", "s", "7s", "ms", "ns", "as"]
)
def test_every_unit_of_time_has_steps_that_it_can_hold(unit, kind):
    for ticks in ([5, 6], [-40, 77], [3, 20_000], [0, 5_000_000]):
        values = np.array(ticks, np.int64).view(f"{kind}8[{unit}]")
        counts, edges = truebin.histogram(values, Nice(10))
        assert edges.dtype == values.dtype
        assert 2 <= len(counts) <= 10
        assert counts[0] == counts[-1] == 1
        assert edges[0] <= values[0] < edges[1]
        assert edges[-2] <= values[1] < edges[-1]


def test_years_are_counted_from_the_year_zero_and_durations_in_days():
    _, edges = truebin.histogram(np.array(["1903", "2024"], "M8[D]"), Nice(8))
    assert edges.astype("M8[Y]").astype(str).tolist() == [
        str(year) for year in range(1900, 2041, 20)
    ]
    _, edges = truebin.histogram(np.array([0, 90 * 24], "m8[h]"), Nice(5))
    assert (edges // np.timedelta64(1, "D")).tolist() == [0, 20, 40, 60, 80, 100]
