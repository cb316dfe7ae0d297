"""Saved histograms as inputs, and flags that have nothing to act on."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from command_reference import slots

from truebin import Calendar, Categories, Histogram, Log, Width


def listed(truebin, *arguments):
    return json.loads(truebin.output(*arguments, "--json"))["histograms"]


def test_logarithmic_histograms_of_any_two_files_add_up(truebin):
    parts = {"a": [0, 1, 20, 900, np.nan], "b": [-3, 50, 4e9]}
    for name, values in parts.items():
        np.save(f"{name}.npy", values)
        truebin.output(f"{name}.npy", "--log", "--save", f"{name}.json")
    whole = Histogram(Log(per_decade=100)).fill(parts["a"] + parts["b"])
    found = truebin.histogram("a.json", "b.json", "--save", "sum.json")
    assert Histogram.load("sum.json") == whole
    assert (found["edges"], slots(found)) == (whole.edges.tolist(), [0, *whole.values(), 0, 1])


@pytest.mark.parametrize(
    "histogram",
    [
        Histogram(2048).fill(np.linspace(0, 7, 300)),
        Histogram(Log(per_decade=100)).fill(np.append(np.logspace(-3, 5, 298), [0, -2])),
        Histogram(Log(per_octave=7)).fill(np.arange(1, 301) ** 3),
        Histogram(Log(per_decade=100)).fill(np.arange(1, 301).astype("m8[ms]")),
        Histogram(Width(1), closed="right").fill(np.arange(300), np.ones(300, int)),
        Histogram([-np.inf, 0, np.inf]).fill(np.arange(300)),
        Histogram(Calendar("day", "Asia/Tokyo")).fill(
            np.arange(300).astype("M8[D]").astype("M8[s]")
        ),
        Histogram(Categories()).fill(np.arange(300) % 3),
    ],
    ids=lambda one: repr(one)[11:40],
)
def test_any_saved_histogram_is_drawn_in_few_bars_that_hold_all_its_values(truebin, histogram):
    histogram.save("h.json")
    assert truebin.histogram("h.json")["counts"] == histogram.values().tolist()
    picture = truebin.output("h.json", "--plot", "h.png")
    counts = [int(one) for one in re.findall(r"(?m)\S  +(\d+)(?: [█▏▎▍▌▋▊▉]+)?$", picture)]
    assert (sum(counts), len(counts) <= 52) == (300, True)


def test_named_axes_are_like_columns(truebin):
    points = {"kind": ["a", "b", "b"], "x": [0.5, 0.5, 1.5]}
    Histogram({"kind": Categories(), "x": [0, 1, 2]}).fill(points).save("h.json")
    kind, x = listed(truebin, "h.json")
    assert (kind["labels"], kind["counts"], x["name"], x["counts"]) == (
        ["a", "b"],
        [1, 2],
        "x",
        [2, 1],
    )
    groups = listed(truebin, "h.json", "--by", "kind")
    assert [(one["group"], one["counts"]) for one in groups] == [("a", [1, 0]), ("b", [1, 1])]
    assert "there are 'kind', 'x'" in truebin.refusal("h.json", "-c", "y")


def test_what_bins_can_only_estimate_is_said_to_be_an_estimate(truebin):
    values = np.arange(1, 1001)
    first = Histogram(Log(per_decade=100)).fill(values * 1.0)
    first.save("a.json"), Histogram(Log(per_decade=100)).fill(values * 2.0).save("b.json")
    found = truebin.histogram("a.json", "--quantiles", "0.5")
    assert (found["quantiles"], found["estimated"]) == ({"0.5": first.quantile(0.5)}, True)
    assert "p50 about 500" in truebin.output("a.json", "--quantiles", "0.5")
    assert listed(truebin, "a.json", "b.json", "--compare")[0]["apart"] is None
    between = re.match(
        r"values  between (.+)% and (.+)% apart", truebin.output("a.json", "b.json", "--compare")
    )
    assert 48 < float(between[1]) <= 50 <= float(between[2]) < 53


def test_saved_histograms_that_do_not_fit_or_flags_that_need_values_are_refused(truebin):
    Histogram(2, (0, 1)).save("a.json"), Histogram(3, (0, 1)).save("b.json")
    Histogram(2, axis=0).fill(np.eye(2)).save("slices.json"), np.save("x.npy", [1])
    assert "b.json does not fit a.json" in truebin.refusal("a.json", "b.json")
    assert "x.npy holds values" in truebin.refusal("a.json", "x.npy")
    assert "for each slice" in truebin.refusal("slices.json")
    assert "--log needs values" in truebin.refusal("a.json", "--log", status=2)


@pytest.mark.parametrize(
    ("file", "flags", "status"),
    [
        ("x.npy", "--rows 2:", 2),
        ("x.npy", "--header 1", 2),
        ("t.jsonl", "--header 1", 2),
        ("t.csv", "--sheet a", 2),
        ("x.npy", "--skip-bad", 0),
        ("x.npy", "--decimal ,", 0),
        ("x.npy", "--delimiter ;", 0),
        ("x.npy", "--encoding cp1251", 0),
        ("x.npy", "--dates dmy", 0),
        ("x.npy", "--clamp", 0),
        ("t.csv", "--tz UTC", 0),
        ("t.csv", "--closed right -c s", 0),
        ("t.csv", "--clamp -c s", 0),
        ("t.csv", "--bins 1 -c s --json", 0),
        ("t.csv", "--rows 2: x.npy", 0),
    ],
)
def test_a_flag_without_effect_is_refused_or_named(truebin, file, flags, status):
    np.save("x.npy", [1, 2])
    Path("t.csv").write_text("s,day\na,2031-01-01\nb,2031-01-02\n")
    Path("t.jsonl").write_text('{"x": 1}\n{"x": 2}\n')
    outcome = truebin(file, *flags.split())
    assert (outcome.status, flags.split()[0] in outcome.err) == (status, True), outcome.err
