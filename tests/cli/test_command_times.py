"""Clocks, numbers that stand for times, and durations."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_reference import slots


def write(*cells, name="t.csv"):
    Path(name).write_text("t,n\n" + "".join(f'"{cell}",1\n' for cell in cells))
    return name


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Tokyo"])
@pytest.mark.parametrize("is_own", [True, False])
def test_bins_bounds_and_labels_follow_one_clock(truebin, zone, is_own):
    local = pd.date_range("2012-12-31 20:00", "2014-01-01 04:00", freq="h", tz=zone)
    pd.DataFrame({"t": local if is_own else local.tz_convert("UTC")}).to_parquet("t.parquet")
    flags = ["t.parquet", "--every", "month", "-r", "2013-01-01", "2014-01-01"]
    flags += [] if is_own else ["--tz", zone]
    found, inside = truebin.histogram(*flags), local[local.year == 2013]
    assert slots(found) == [4, *np.bincount(inside.month)[1:], 5, 0]
    first = pd.Timestamp(found["edges"][0], tz="UTC")
    assert (found["zone"], first) == (zone, pd.Timestamp("2013-01-01", tz=zone))
    picture = truebin.output(*flags)
    assert f"in {zone}" in picture
    assert "[2013-01-01, 2013-02-01)  744" in picture


def test_the_one_offset_of_a_column_of_text_is_its_clock(truebin):
    file = write(*(f"2024-03-01T{time}:00+09:00" for time in ("00:30", "08:00", "23:00")))
    found = truebin.histogram(file, "-c", "t", "--every", "day")
    assert (found["counts"], found["zone"]) == ([3], "+09:00")
    assert "from 2024-03-01 00:30 to 2024-03-01 23:00" in truebin.output(file, "-c", "t")
    assert truebin.histogram(file, "-c", "t", "--every", "day", "--tz", "-05:00")["counts"] == [
        2,
        1,
    ]


@pytest.mark.parametrize(
    "flags", [["--every", "day"], ["-r", "2024-03-30", "2024-04-01", "-b", 2], ["-b", "nice"]]
)
@pytest.mark.parametrize("is_late", [False, True])
def test_several_offsets_need_tz_where_the_clock_matters(truebin, flags, is_late):
    early = ["2024-03-30T00:30:00+01:00"] * (5000 if is_late else 1)
    file = write(*early, "2024-03-31T23:30:00+02:00")
    assert "+01:00, +02:00; choose one with --tz" in truebin.refusal(file, "-c", "t", *flags)
    found = truebin.histogram(file, "-c", "t", *flags, "--tz", "Europe/Paris")
    assert (found["counts"][0], found["counts"][-1]) == (len(early), 1)
    assert truebin.histogram(file, "-c", "t")["zone"] == "UTC"
    assert "in UTC" in truebin.output(file, "-c", "t")


def test_files_in_different_zones_need_tz_too(truebin):
    files = write("2024-03-01T23:00Z", name="a.csv"), write("2024-03-01T23:00", name="b.csv")
    assert "UTC, no zone; choose" in truebin.refusal(*files, "-c", "t", "--every", "day")
    assert truebin.histogram(*files, "-c", "t", "--every", "day", "--tz", "+02:00")["counts"] == [2]
    assert "'t' in b.csv name no zone, and are taken as UTC" in truebin.notes


TIMES = pd.to_datetime(["2031-01-29 10:00", "2031-01-31 23:59", "2031-02-01 00:00"])
SECONDS = TIMES.as_unit("s").astype("int64")


@pytest.mark.parametrize(
    ("kind", "numbers"),
    [
        ("ymd", TIMES.strftime("%Y%m%d").astype("int64")),
        ("ymd", TIMES.strftime("%Y%m%d%H").astype("int64")),
        ("ymd", TIMES.strftime("%Y%m%d%H%M%S").astype("int64")),
        ("epoch", SECONDS),
        ("epoch", SECONDS + 0.25),
        ("epoch", SECONDS * 1000),
        ("epoch", SECONDS * 10**9),
        ("serial", SECONDS / 86_400 + 25_569),
    ],
)
@pytest.mark.parametrize("file", ["t.csv", "t.parquet"])
def test_dates_reads_numbers_as_times(truebin, kind, numbers, file):
    frame = pd.DataFrame({"t": pd.array([*numbers, None]), "n": 7})
    frame.to_csv(file, index=False) if file == "t.csv" else frame.to_parquet(file)
    assert f"--dates {kind}" in truebin.refusal(file, "-c", "t", "--every", "month")
    for named in (["-c", "t"], []):
        found = truebin.histogram(file, *named, "--every", "month", "--dates", kind)
        assert (found["edges"][1][:10], slots(found)) == ("2031-02-01", [0, 2, 1, 0, 1])


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("ymd", [20310129, 20310130, 20310230]),
        ("ymd", [20310129, 20310130, 0]),
        ("epoch", [1_900_000_000, 1_900_000_001, 1_900_000_000_000]),
        ("epoch", [1_900_000_000_000, 1_900_000_000_001, 1_900_000_000]),
    ],
)
def test_a_number_that_is_no_time_like_the_others_is_named(truebin, kind, cells):
    flags = [write(*cells), "-c", "t", "--every", "year", "--dates", kind]
    assert f"--missing {cells[-1]} counts it as missing" in truebin.refusal(*flags)
    assert slots(truebin.histogram(*flags, "--missing", cells[-1])) == [0, 2, 0, 1]


@pytest.mark.parametrize(
    ("cells", "unit", "ticks"),
    [
        (["00:20:00", "1:10:05"], "s", [1200, 4205]),
        (["59:30", "1:02:10"], "s", [3570, 3730]),
        (["1:30.5", "2:00"], "ms", [90_500, 120_000]),
        (["08:15", "17:00"], "s", [29_700, 61_200]),
        (["-0:00:01", "100:00:00"], "s", [-1, 360_000]),
        (["-1 day, 23:59:59", "2 days 00:00:00.000001"], "us", [-(10**6), 172_800_000_001]),
    ],
)
def test_cells_like_a_clock_are_durations(truebin, cells, unit, ticks):
    found = truebin.histogram(write(cells[0], "", cells[1]), "-c", "t", "-b", 1)
    assert (found["dtype"], found["edges"], found["missing"]) == (f"timedelta64[{unit}]", ticks, 1)
