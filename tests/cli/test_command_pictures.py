"""Pictures show the bulk beside far values, and numbers with the digits that tell them apart."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

BAR = re.compile(r"\[ *(\S+), +(\S+)[\])] +([\d,]+)")


def bars_of(picture):
    return [(float(a), float(b), int(n.replace(",", ""))) for a, b, n in BAR.findall(picture)]


@pytest.mark.parametrize(
    ("bulk", "far", "remark"),
    [
        (np.linspace(70, 130, 1000), [999_999_999], "1 above (up to 999999999)"),
        (np.linspace(-3, 3, 1000), [1e30], "1 above (up to 1e30)"),
        (np.arange(20), [-9999, -9999], "2 below (down to -9999)"),
        (np.arange(100), [-(2**63), 2**63 - 1], "1 above (up to 9223372036854775807)"),
        (np.repeat(np.arange(11), [950] + [5] * 10), [10**9], "1 above (up to 1000000000)"),
    ],
)
def test_the_default_picture_covers_the_bulk_and_says_what_lies_beyond(truebin, bulk, far, remark):
    np.save("x.npy", np.append(bulk, far))
    picture = truebin.output("x.npy", "--plot", "x.svg")
    bars = bars_of(picture)
    assert [n for *_, n in bars] == [((a <= bulk) & (bulk < b)).sum() for a, b, _ in bars]
    assert (sum(n for *_, n in bars), len(bars) > 10) == (len(bulk), True)
    assert remark in picture
    assert remark in " ".join(ElementTree.parse("x.svg").getroot().itertext())
    found = truebin.histogram("x.npy", "--plot", "x.svg", "--save", "h.json")
    assert (len(found["counts"]), found["below"], found["above"]) == (20, 0, 0)


@pytest.mark.parametrize(
    "values",
    [
        np.repeat(np.arange(101), [2000] + [1] * 100),
        np.arange(1000) < 3,
        np.linspace(0, 9, 50) ** 3,
    ],
    ids=["mostly zeros", "rare truth", "skewed"],
)
def test_no_value_is_left_outside_the_picture_unless_it_is_far(truebin, values):
    np.save("x.npy", values)
    assert sum(n for *_, n in bars_of(truebin.output("x.npy"))) == len(values)


def test_groups_share_the_bins_of_their_bulk_and_keep_their_statistics(truebin):
    rows = "".join(f"{'ab'[x % 2]},{x},{x % 2 + 1},{10 * x}\n" for x in range(20))
    Path("t.csv").write_text(f"g,x,w,v\n{rows}b,1e12,1,0\n")
    picture = truebin.output(
        "t.csv", "-c", "x", "--by", "g", "--weights", "w", "--stat", "median:v"
    )
    first, second = picture.split("\n\n")
    assert "above" not in first
    assert "1 above (up to 1000000000000)" in second
    assert re.search(r"\[ 7,  8\) +2 +1 +70 ", second)


@pytest.mark.parametrize(
    ("values", "flags"),
    [([1, 2, 10**8], ["--width", 1]), (np.array(["2031", "9999"], "M8[s]"), ["--every", "day"])],
)
def test_a_far_value_makes_no_millions_of_bins(truebin, values, flags):
    np.save("x.npy", values)
    assert "over 250,000 bins; choose their ends with --range" in truebin.refusal("x.npy", *flags)


@pytest.mark.parametrize(
    ("values", "shares", "printed"),
    [
        (
            np.array([89] * 90 + [2960] * 9 + [3_600_000], "m8[ms]"),
            "0.5,0.95",
            "p50 89ms, p95 2.96s",
        ),
        (
            np.array([1, 90, 5400, 10**7], "m8[s]"),
            "0,0.3333,0.6667",
            "p0 1s, p33.33 90s, p66.67 106.65min",
        ),
        (np.arange(1970, 2000), "0.5", "p50 1984.5"),
        (1e9 + np.arange(5) / 4, "0.25,0.75", "p25 1000000000.25, p75 1000000000.75"),
        (np.array([1e-9, 2e-9, 1e12]), "0,0.5", "p0 1e-09, p50 2e-09"),
        (np.array([1, 2, np.inf]), "1", "p100 inf"),
        (
            np.array(["2031-01-01T10:00:01", "2031-01-01T10:00:02", "9999"], "M8[s]"),
            "0,0.5",
            "p0 2031-01-01 10:00:01, p50 2031-01-01 10:00:02",
        ),
    ],
)
def test_printed_quantiles_keep_their_digits(truebin, values, shares, printed):
    np.save("x.npy", values)
    assert printed in truebin.output("x.npy", "--quantiles", shares).splitlines()


def test_a_statistic_stands_beside_the_count_that_it_rests_on(truebin):
    Path("t.csv").write_text("k,v\na,0.001\na,\na,\nb,3000000\n")
    lines = truebin.output("t.csv", "-c", "k", "--stat", "mean:v").splitlines()
    assert lines[1] == "the count with v, and the mean of v"
    assert [line.split()[:3] for line in lines[2:]] == [
        ["a", "1", "0.001"],
        ["b", "1", "3,000,000.000"],
    ]
    assert "left out 2 values of 'k' with no 'v'" in truebin.notes


@pytest.mark.parametrize("width", [30, 60, 100, 160])
def test_each_line_of_many_groups_has_its_name_its_numbers_and_a_scale(truebin, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    rows = "".join(f"g{g},{x},{10**g}\n" for g in range(7) for x in range(4) for _ in range(g + 1))
    Path("t.csv").write_text(f"g,x,v\n{rows}")
    counts = truebin.output("t.csv", "-c", "x", "--by", "g")
    assert re.findall(r"g(\d)(?s:.*?)peak (\d)", counts) == [(str(g), str(g + 1)) for g in range(7)]
    both = truebin.output("t.csv", "-c", "x", "--by", "g", "--stat", "mean:v", "--stat", "max:v")
    for name in ("mean", "max"):
        assert f"{name} of v 1 to 1000000" in both
        assert re.findall(rf"{name} (\d+),", both) == [str(10**g) for g in range(7)]
    assert re.search("g0 .*▁▁▁▁", both)
    assert re.search("g6 .*████", both)
    assert max(map(cell_len, (counts + both).splitlines())) <= width


def test_compared_files_are_drawn_as_shares_on_one_scale(truebin):
    np.savez("a.npz", x=[0] * 500 + [1] * 500), np.savez("b.npz", x=[0, 1, 1, 1])
    picture = truebin.output("a.npz", "b.npz", "--compare", "--plot", "x.svg")
    bars = re.findall(r"([\d.]+)% (█+)", picture)
    assert [float(share) for share, _ in bars] == [50, 50, 25, 75]
    assert len(bars[1][1]) / len(bars[3][1]) == pytest.approx(2 / 3, abs=0.05)
    assert {"share", "25.0% apart"} <= set(ElementTree.parse("x.svg").getroot().itertext())


def test_durations_get_a_logarithmic_picture_in_units_of_their_own(truebin):
    pd.DataFrame({"d": pd.to_timedelta([2, 30, 4000], unit="ms")}).to_parquet("t.parquet")
    lines = truebin.output("t.parquet", "--log", "-b", 4).splitlines()[1:]
    assert [line[:17] for line in lines] == [
        "[  1ms,  10ms)  1",
        "[ 10ms, 100ms)  1",
        "[100ms,    1s)  0",
        "[   1s,   10s)  1",
    ]
    (found,) = json.loads(truebin.output("t.parquet", "--log", "-b", 4, "--json"))["histograms"]
    assert (found["dtype"], found["edges"][0]) == ("timedelta64[ns]", 10**6)
