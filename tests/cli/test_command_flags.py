"""Kinds of bins, groups, comparisons, statistics and quantiles."""

import json
import random
import re
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

from truebin import Histogram
from truebin._cli.text import stream

STEPS = np.arange(300)
FRAME = pd.DataFrame(
    {
        "x": np.where(STEPS % 50 == 7, np.nan, (STEPS**2 % 101 - 30) / 4),
        "y": np.where(STEPS % 9 == 0, np.nan, STEPS % 13 + 0.5),
        "w": STEPS % 4,
        "kind": [["b", "a", "a", "c, d", None][n % 5] for n in STEPS],
    }
)
WRITERS = {
    "t.csv": lambda path: FRAME.to_csv(path, index=False),
    "t.parquet": FRAME.to_parquet,
    "t.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
}
BAR = re.compile(r"([\[(]) *(\S+(?: \d\S+)?), +(\S+(?: \d\S+)?)([\])]) +([\d,]+)")


@pytest.fixture(params=WRITERS)
def table(request, truebin, monkeypatch):
    monkeypatch.setattr(stream, "FIRST_BYTES", 1000)
    monkeypatch.setattr(stream, "CHUNK_BYTES", 2000)
    WRITERS[request.param](request.param)
    return request.param


def listed(truebin, *arguments):
    return json.loads(truebin.output(*arguments, "--json"))["histograms"]


def texts_in(plot):
    return set(ElementTree.parse(plot).getroot().itertext())


@pytest.mark.parametrize(
    ("flags", "edges", "counts"),
    [
        ("-b nice", list(range(-10, 301, 10)), [1, 3, 1, *[0] * 27, 1]),
        ("--width 100", [-100, 0, 100, 200, 300], [1, 4, 0, 1]),
        ("--width 100 --closed right", [-100, 0, 100, 200, 300], [2, 3, 0, 1]),
        ("--width 100 -r 0 150", [0, 100, 200], [4, 0]),
        ("-b -5,1,10", [-5, 1, 10], [3, 2]),
        ("--abs -b 2 -r 0 10", [0, 5, 10], [4, 1]),
        ("--abs --width 250", [0, 250, 500], [5, 1]),
        ("--log -b 6", [-10, -1, 0.1, 1, 10, 100, 1000], [1, 1, 1, 1, 1, 1]),
        ("--log --abs -b 2 -r 1 100", [1, 10, 100], [2, 1]),
    ],
)
def test_each_kind_of_bins_is_printed_and_saved(truebin, flags, edges, counts):
    np.save("x.npy", [-3, 0, 0.5, 1, 10, 299])
    found = truebin.histogram("x.npy", *flags.split(), "--save", "h.json")
    saved = Histogram.load("h.json")
    assert (found["edges"], found["counts"]) == (edges, counts)
    assert (saved.edges.tolist(), saved.values().tolist()) == (edges, counts)


@pytest.mark.parametrize("decades", [0.1, 3, 30, 300])
def test_log_has_about_32_bins_however_wide_the_data(truebin, decades):
    np.save("x.npy", values := np.logspace(-decades, decades, 999))
    found = truebin.histogram("x.npy", "--log", "--save", "h.json", "-b", 32)
    assert truebin.histogram("x.npy", "--log") == found
    assert 12 <= len(found["counts"]) <= 32
    assert found["counts"] == np.diff(values.searchsorted(found["edges"])).tolist()
    assert Histogram.load("h.json").edges.tolist() == found["edges"]


def test_every_follows_the_clock_of_the_data(truebin):
    times = pd.date_range("2031-03-29", "2031-03-31 23:00", freq="h", tz="Europe/Paris")
    pd.DataFrame({"t": times, "n": 1}).to_parquet("t.parquet")
    found = truebin.histogram("t.parquet", "--every", "day", "--save", "h.json")
    assert (found["counts"], found["edges"][2][:13]) == ([24, 23, 24], "2031-03-30T22")
    assert Histogram.load("h.json").values().tolist() == [24, 23, 24]
    assert "--every is for times here, and leaves out 'n'" in truebin.notes
    assert "[2031-03-30, 2031-03-31)  23" in truebin.output("t.parquet", "--every", "day")
    assert "holds numbers" in truebin.refusal("t.parquet", "-c", "n", "--every", "day")
    found = truebin.histogram("t.parquet", "--width", "1d", "--save", "h.json")
    assert found["counts"] == Histogram.load("h.json").values().tolist() == [1, 24, 24, 22]


def test_a_picture_has_round_bins_and_json_its_twenty(truebin):
    np.savez("x.npz", day=np.arange(310) % 31 + 1, year=[2013] * 3)
    bars = BAR.findall(truebin.output("x.npz"))
    assert [one[1:3] + one[4:] for one in bars] == [
        *((str(day), str(day + 1), "10") for day in range(1, 32)),
        ("2013", "2014", "3"),
    ]
    assert [len(one["counts"]) for one in listed(truebin, "x.npz", "--plot", "x.svg")] == [20, 20]


def sorted_samples(rng):
    whole = np.sort(rng.integers(0, 10 ** rng.integers(1, 6), 60))
    yield from (whole - 3, whole / 7, (whole / 10).astype("f4"), whole * 1e-13, -whole[::-1] * 1e22)
    yield from (whole + 2**62, whole.astype("u8") + 2**63, 1 + whole % 9 * 2**-52, whole + 1e12)
    yield from (
        whole.astype("M8[s]") + np.timedelta64(10**9, "s"),
        whole.astype("M8[D]"),
        whole.astype("m8[ms]"),
    )


def as_exact(text, dtype):
    if "inf" in text or dtype.kind not in "mM":
        return Decimal(text)
    if dtype.kind == "M":
        return Decimal(int(np.datetime64(text).astype(dtype).astype("i8")))
    return Decimal(pd.Timedelta(text.replace("d", "D")) // pd.Timedelta(1, "ms"))


def test_a_printed_interval_holds_each_value_that_is_counted_in_it(truebin, monkeypatch, rng):
    """Sorted values tell which those are. An interval of integers holds no others either."""
    monkeypatch.setenv("COLUMNS", "200")
    choose = random.Random(0).choice
    for values in (one for _ in range(10) for one in sorted_samples(rng)):
        np.save("x.npy", values := np.sort(values))
        is_time = values.dtype.kind in "mM"
        flags = choose([[], ["-b", 7], ["-b", 3], ["-b", 23], *[["--log"]] * (not is_time)])
        picture = truebin.output("x.npy", *flags, "--closed", choose(["left", "right"]))
        exact = [Decimal(str(one)) for one in (values.view("i8") if is_time else values)]
        rest = exact
        for opening, low, high, closing, count in BAR.findall(picture):
            low, high = as_exact(low, values.dtype), as_exact(high, values.dtype)
            inside = [
                x
                for x in exact
                if (low <= x if opening == "[" else low < x)
                and (x <= high if closing == "]" else x < high)
            ]
            own, rest = rest[: int(count)], rest[int(count) :]
            assert own == inside if values.dtype.kind in "iu" else {*own} <= {*inside}, picture
        assert rest == [], picture


def test_labels_are_as_short_as_is_true(truebin):
    def intervals(*arguments):
        return ["{}{}, {}{}".format(*one) for one in BAR.findall(truebin.output(*arguments))]

    np.savez("x.npz", n=np.arange(1, 101), f=[0, 0.5, 1], tiny=[0, 3e-9])
    assert intervals("x.npz", "-c", "n", "-b", 7)[::6] == ["[1, 16)", "[86, 100]"]
    assert intervals("x.npz", "-c", "f", "-b", 4)[1] == "[0.25, 0.50)"
    assert intervals("x.npz", "-c", "f", "-b", 3)[1] == "[0.333, 0.667)"
    assert intervals("x.npz", "-c", "tiny", "-b", 2) == ["[0, 1.5e-9)", "[1.5e-9, 3e-9]"]
    assert intervals("x.npz", "-c", "f", "--log", "-b", 3) == ["[0, 0]", "[0.316, 1)", "[1, 3.17)"]
    clamped = intervals("x.npz", "-c", "n", "-b", 2, "-r", 10, 30, "--clamp")
    assert clamped == ["[-inf, 20)", "[20, inf]"]


def test_the_extremes_of_a_column_are_shown_as_they_were_typed(truebin):
    Path("prices.csv").write_text("price\n1042.1\n1100\n1200.55\n")
    assert "1042.1 to 1200.55" in truebin.output("prices.csv")


def test_a_line_for_a_tensor_has_its_type_extremes_and_shares(truebin, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    odd = np.float16([0, -0.0, np.nan, np.inf, -np.inf, -1.25, 3, 3])
    tensors = {f"w{n}": np.arange(3) for n in range(20)} | {"odd": odd, "zero": np.zeros(5, "f4")}
    save_file(tensors, "m.safetensors")
    lines = truebin.output("m.safetensors").splitlines()
    assert re.fullmatch(r"odd +float16 +8 +-1.25 .* 3  25% zeros, 12% NaN, 25% inf", lines[0])
    assert lines[-1].split() == ["zero", "float32", "5", "0", "0", "100%", "zeros"]
    alone = truebin.output("m.safetensors", "-c", "zero").splitlines()
    assert (alone[0], len(alone)) == ("zero  float32, 5 values, 100% zeros, all 0", 2)


def test_a_text_column_is_counted_by_its_labels(truebin, table):
    found = truebin.histogram(table, "-c", "kind")
    assert (found["labels"], found["counts"]) == (["a", "b", "c, d"], [120, 60, 60])
    assert ("edges" in found, found["missing"]) == (False, 60)
    weighted = truebin.histogram(table, "-c", "kind", "--weights", "w")
    assert weighted["counts"] == FRAME.groupby("kind").w.sum().tolist()
    picture = truebin.output(table, "-c", "kind", "-b", 2).splitlines()
    assert [line.rstrip("█ ▌") for line in picture[1:]] == [
        "a  120",
        "b   60",
        "and 1 more label: 60",
    ]


@pytest.mark.parametrize("by", ["kind", "w"])
@pytest.mark.parametrize("flags", [[], ["-r", 0, 9]])
def test_each_group_has_its_own_counts_on_shared_edges(truebin, table, by, flags):
    found = listed(truebin, table, "-c", "x", "--by", by, "-b", 4, *flags)
    held = FRAME.x[FRAME[by].notna()]
    edges = np.linspace(*(flags[1:] or (held.min(), held.max())), 5).tolist()
    assert [(one["group"], one["edges"], one["counts"], one["missing"]) for one in found] == [
        (group, edges, np.histogram(x.dropna(), edges)[0].tolist(), x.isna().sum())
        for group, x in FRAME.groupby(by).x
    ]
    assert ("left out 60 values of 'x' with no group" in truebin.notes) == (by == "kind")


@pytest.mark.parametrize("name", ["count", "sum", "mean", "var", "std", "min", "max"])
def test_a_statistic_is_that_of_the_other_column_in_each_bin(truebin, table, name):
    edges = [-10, -9, 0, 5, 20]
    found = truebin.histogram(
        table, "-c", "x", "-b", ",".join(map(str, edges)), "--stat", f"{name}:y"
    )
    parts = (FRAME.y[FRAME.x.between(*pair, "left")].dropna() for pair in pairwise(edges))
    of = np.size if name == "count" else getattr(np, name)
    wanted = [pytest.approx(of(one.to_numpy())) if len(one) else None for one in parts]
    assert found["statistic"] == {"name": f"{name}:y", "values": wanted}
    assert found["counts"] == np.histogram(FRAME.x.dropna(), edges)[0].tolist()


def test_a_statistic_that_widens_late_is_drawn_from_a_baseline(truebin, monkeypatch):
    monkeypatch.setattr(stream, "FIRST_BYTES", 20)
    monkeypatch.setenv("COLUMNS", "40")
    Path("t.csv").write_text("s,y\n" + "a,-1\nb,2\n" * 9 + "b,0.5\nb,-0.5\n")
    assert truebin.output("t.csv", "-c", "s", "--stat", "sum:y").splitlines()[1:] == [
        "the count, and the sum of y",
        "b  11  18 " + " " * 10 + "█" * 19 + "▍",
        "a   9  -9 ▐" + "█" * 9,
    ]


def test_files_are_compared_on_shared_edges_and_otherwise_joined_with_a_note(truebin):
    np.savez("a.npz", x=[0, 1], only=[1]), np.savez("b.npz", x=[3, 4])
    found = listed(truebin, "a.npz", "./b.npz", "--compare", "-b", 2)
    assert [(one["name"], one["group"], one["counts"]) for one in found] == [
        ("x", "a.npz", [2, 0]),
        ("x", "./b.npz", [0, 2]),
        ("only", "a.npz", [0, 1]),
    ]
    assert (found[0]["edges"], found[1]["edges"], truebin.notes) == ([0, 2, 4], [0, 2, 4], "")
    assert "group" not in listed(truebin, "a.npz", "b.npz")[0]
    assert "2 files share 'x', so their values are joined; --compare" in truebin.notes


def test_many_series_are_listed_by_how_much_they_differ(truebin):
    shifts = [0, 70, 5, 30, 1, 100, 12, 50, 20]
    save_file({f"w{n}": np.arange(100.0) for n in shifts}, "a.safetensors")
    save_file({f"w{n}": np.arange(100.0) + n for n in shifts} | {"head": STEPS}, "b.safetensors")
    picture = truebin.output("a.safetensors", "b.safetensors", "--compare")
    assert picture.splitlines()[-2].startswith("head  in one file only")
    headings = re.findall(r"(?m)^w(\d+)  ([\d.]+)% apart", picture)
    assert [(int(n), float(share)) for n, share in headings] == [
        (n, n) for n in sorted(shifts)[::-1]
    ]


@pytest.mark.parametrize(
    ("flags", "texts"),
    [
        ("-c x --log --quantiles 0.5", {"0", "10", "-7.95"}),
        ("-c x --by kind -b 0,1,20", {"20", "kind = c, d, 60 values, 19 below"}),
        ("-c kind --stat mean:y", {"c, d", "mean of y"}),
    ],
)
def test_plots_show_what_the_flags_ask_for(truebin, flags, texts):
    FRAME.to_parquet("t.parquet")
    truebin.output("t.parquet", *flags.split(), "--plot", "t.svg")
    assert texts <= texts_in("t.svg")


def test_labels_and_groups_stay_text(truebin):
    hostile, shown = "_[red]$\\a$\x1b[2J", "_[red]$\\a$\\x1b[2J"
    Path("t.csv").write_text(f"s,g\n{hostile},{hostile}\nb,c\n")
    picture = truebin.output("t.csv", "-c", "s", "--by", "g", "--plot", "t.svg")
    assert (picture.count(shown), "\x1b" in picture) == (3, False)
    assert {shown, f"g = {shown}, 1 value"} <= texts_in("t.svg")
    first = listed(truebin, "t.csv", "-c", "s", "--by", "g")[0]
    assert (first["group"], first["labels"]) == (hostile, [hostile, "b"])


def test_bins_of_absolute_values_are_limited_from_zero(truebin):
    np.save("x.npy", [300_000, 300_003])
    assert "over 250,000 bins" in truebin.refusal("x.npy", "--width", 1, "--abs")
