"""Quantiles, statistics and distances are exact, for any blocks, groups and types."""

import json
import re
from itertools import combinations
from pathlib import Path

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file
from scipy.stats import ks_2samp

from truebin import quantile
from truebin._cli.counting import points, ranks
from truebin._cli.readers import arrays

SHARES = ["0", "0.0133", "0.07", "0.25", ".5", "0.9902", "1"]
SAMPLES = {
    "wide": lambda rng, n: 10 ** rng.uniform(-200, 200, n),
    "signed": lambda rng, n: rng.choice([0, -0.0, np.nan, 1], n) * rng.standard_cauchy(n),
    "far from zero": lambda rng, n: 1e9 + rng.normal(0, 1e-3, n),
    "sentinel": lambda rng, n: np.append(rng.normal(100, 10, n - 1), 999_999_999),
    "ties": lambda rng, n: rng.integers(0, 30, n) / 10,
    "infinite": lambda rng, n: np.append(rng.normal(size=n - 9), [np.inf] * 5 + [-np.inf] * 4),
    "whole": lambda rng, n: rng.integers(-50, 300, n),
    "int8": lambda rng, n: rng.integers(-128, 128, n).astype("i1"),
    "large": lambda rng, n: rng.integers(0, 2**64, n, "u8"),
    "float32": lambda rng, n: rng.normal(size=n).astype("f4"),
    "float16": lambda rng, n: rng.normal(size=n).astype("f2"),
}


@pytest.fixture(params=["kept at once", "in many passes"], autouse=True)
def memory(request, monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_VALUES", 700)
    if request.param == "in many passes":
        for name, size in {"MOST_KEPT": 20, "_LEAST": 20, "_ALL_BUCKETS": 2**9}.items():
            monkeypatch.setattr(ranks, name, size)


def listed(truebin, *arguments):
    return json.loads(truebin.output(*arguments, "--json"))["histograms"]


def finite(values):
    return [one if np.isfinite(one) else None for one in np.ravel(values).tolist()]


@pytest.mark.parametrize("sample", SAMPLES)
def test_quantiles_equal_those_of_the_library_and_lie_at_their_ranks(truebin, rng, sample):
    values, weights = SAMPLES[sample](rng, 2001), rng.integers(0, 4, 2001)
    np.savez("x.npz", x=values, w=weights, f=weights.astype("f4") / 3)
    asked, shares = ["x.npz", "-c", "x", "--quantiles", ",".join(SHARES)], [*map(float, SHARES)]
    for flags, how in (
        ([], {}),
        (["--abs", "-r", 0, 1], {"absolute": True}),
        (["--weights", "w"], {"weights": weights}),
        (["--weights", "f"], {"weights": weights.astype("f4") / 3}),
    ):
        found = truebin.histogram(*asked, *flags)["quantiles"]
        assert list(found) == SHARES
        assert list(found.values()) == finite(quantile(values, shares, **how))
    ascending = np.sort(values[values == values])
    if len(ascending) % 2:
        middle = float(ascending[len(ascending) // 2])
        assert truebin.histogram(*asked)["quantiles"][".5"] == middle


def test_quantiles_of_several_files_and_types_are_those_of_all_their_values(truebin):
    np.savez("a.npz", x=np.int64([1, 2**60 + 1])), np.savez("b.npz", x=np.float32([0.5, 2, 3]))
    found = truebin.histogram("a.npz", "b.npz", "--quantiles", "0,0.5", "--quantiles", "1")
    assert found["quantiles"] == {"0": 0.5, "0.5": 2, "1": 2.0**60}


def test_quantiles_of_groups_times_and_nothing(truebin):
    steps = np.arange(101)
    np.savez(
        "x.npz", day=steps.astype("M8[D]"), wait=steps.astype("m8[s]"), none=[np.nan], g=steps % 2
    )
    found = truebin.histograms("x.npz", "--quantiles", "0.5")
    assert [one["quantiles"]["0.5"] for one in found.values()] == ["1970-02-20", 50, None, 0]
    groups = listed(truebin, "x.npz", "-c", "wait", "--by", "g", "--quantiles", "0,1")
    assert [list(one["quantiles"].values()) for one in groups] == [[0, 100], [1, 99]]


def test_quantiles_refuse_negative_weights(truebin):
    np.savez("x.npz", x=[1, 2], w=[1, -1])
    assert "not negative" in truebin.refusal("x.npz", "--weights", "w", "--quantiles", "0.5")


def test_a_large_file_takes_three_passes_for_its_quantiles(truebin, monkeypatch, rng):
    monkeypatch.setattr(arrays, "BLOCK_VALUES", 2**16)
    monkeypatch.setattr(ranks, "MOST_KEPT", 2**11)
    monkeypatch.setattr(ranks, "_ALL_BUCKETS", 2**14)
    passes, one_pass = [], points.PointSource.one_pass
    monkeypatch.setattr(points.PointSource, "one_pass", lambda *x: passes.append(1) or one_pass(*x))
    np.save(file := "x.npy", values := rng.normal(100, 15, 200_001))
    assert truebin.histogram(file, "--quantiles", "0.5")["quantiles"]["0.5"] == np.median(values)
    assert len(passes) == 3


@pytest.fixture
def frame(truebin, rng):
    size = 1500
    made = pd.DataFrame(
        {
            "x": np.where(rng.random(size) < 0.05, np.nan, rng.normal(5, 3, size)),
            "y": np.where(rng.random(size) < 0.2, np.nan, rng.lognormal(size=size)),
            "n": rng.integers(0, 50, size),
            "a": rng.choice(["p", "q", "r", None], size),
            "b": rng.integers(8, 12, size),
        }
    )
    made = made[~((made.a == "q") & (made.b == 9))]
    made.to_parquet("t.parquet", row_group_size=400)
    return made


@pytest.mark.parametrize("clamps", [False, True])
def test_several_statistics_of_several_groups_are_those_of_pandas(truebin, frame, clamps):
    edges = [0, 2, 5, 5.001, 9]
    asked = {
        "median:y": lambda rows: rows.y.median(),
        "mean:y": lambda rows: rows.y.mean(),
        "p90:n": lambda rows: rows.n.quantile(0.9),
        "p99.9:y": lambda rows: rows.y.quantile(0.999),
        "max:n": lambda rows: rows.n.max(),
    }
    flags = ["-c", "x", "--by", "a", "--by", "b", "-b", ",".join(map(str, edges))]
    flags += [word for name in asked for word in ("--stat", name)] + ["--clamp"] * clamps
    found, groups = listed(truebin, "t.parquet", *flags), frame.groupby(["a", "b"])
    assert [one["group"] for one in found] == [[a, b] for (a, b), _ in groups]
    for one, (_, rows) in zip(found, groups, strict=True):
        bins = pd.cut(rows.x.clip(0, 8) if clamps else rows.x, edges, right=False)
        each = [rows[bins == interval] for interval in bins.cat.categories]
        assert (one["counts"], one["missing"]) == ([*map(len, each)], rows.x.isna().sum())
        assert [x["name"] for x in one["statistics"]] == list(asked)
        for statistic, of in zip(one["statistics"], asked.values(), strict=True):
            assert statistic["values"] == pytest.approx(finite([*map(of, each)]))


def test_a_weighted_median_of_each_label_counts_each_value_as_often_as_its_weight(truebin, frame):
    found = truebin.histogram("t.parquet", "-c", "a", "--stat", "median:y", "--weights", "n")
    repeated = frame.loc[frame.index.repeat(frame.n)]
    assert found["statistic"]["values"] == pytest.approx(repeated.groupby("a").y.median().tolist())


def test_null_is_only_for_a_bin_without_a_value(truebin):
    Path("t.csv").write_text("x,v,w\n0,inf,1\n1,-inf,1\n2,,1\n4,10,1\n4,3,-1\n")
    flags = ["t.csv", "-c", "x", "-b", 5, "-r", 0, 5, "--weights", "w"]
    sums, means = truebin.histogram(*flags, "--stat", "sum:v", "--stat", "mean:v")["statistics"]
    assert sums["values"] == ["inf", "-inf", None, None, 7]
    assert means["values"] == ["inf", "-inf", None, None, "nan"]


def test_a_statistic_of_durations_or_times_keeps_their_type(truebin):
    Path("t.csv").write_text("k,lap,day\na,0:01:00,2031-01-01\na,0:02:01,2031-01-03\n")
    flags = ["--stat", "median:lap", "--stat", "max:day", "--stat", "sum:lap"]
    found = truebin.histogram("t.csv", "-c", "k", *flags)["statistics"]
    assert [(one["values"], one["dtype"]) for one in found] == [
        ([91], "timedelta64[s]"),
        (["2031-01-03"], "datetime64[D]"),
        ([181], "timedelta64[s]"),
    ]
    assert "has no sum" in truebin.refusal("t.csv", "-c", "k", "--stat", "sum:day")


@pytest.mark.parametrize("flags", [["--stat", "sum:v"], ["--weights", "v"]])
def test_kilograms_are_not_added_to_grams(truebin, flags):
    Path("a.csv").write_text("x,v\n1,5 kg\n2,3 kg\n"), Path("b.csv").write_text("x,v\n1,500 g\n")
    assert "is in 'kg' and" in truebin.refusal("a.csv", "b.csv", "-c", "x", *flags)


def test_per_cent_are_not_joined_with_what_may_be_fractions(truebin):
    Path("a.csv").write_text("x\n5%\n7%\n"), Path("b.csv").write_text("x\n0.05\n0.07\n")
    assert "b.csv has no unit" in truebin.refusal("a.csv", "b.csv")


def test_numbers_that_are_joined_as_one_group_are_named(truebin):
    Path("t.csv").write_text("version,x\n3.1,1\n3.10,1\n3.9,1\n")
    assert len(listed(truebin, "t.csv", "--by", "version")) == 2
    assert "'3.1' and '3.10' are one number" in truebin.notes


def test_a_clamped_sum_does_not_wrap(truebin):
    Path("a.csv").write_text(f"x,v,w\n0.5,1,1\n5,{2**40},{2**40}\n")
    flags = ["-c", "x", "-r", 0, 1, "-b", 1, "--clamp", "--stat", "sum:v", "--weights", "w"]
    assert "int64" in truebin.refusal("a.csv", *flags)


def distance_of(*samples):
    clean = [
        one[one == one].astype("f8" if one.dtype.kind in "fV" else one.dtype) for one in samples
    ]
    return max(ks_2samp(*pair, method="asymp").statistic for pair in combinations(clean, 2))


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("flags", [[], ["-r", 0, 1, "-b", 2]])
def test_apart_is_the_largest_kolmogorov_smirnov_distance(truebin, rng, sample, flags):
    samples = [SAMPLES[sample](rng, size) for size in (3000, 2000, 900)]
    for name, values in zip("abc", samples, strict=True):
        np.savez(f"{name}.npz", x=values)
    found = listed(truebin, "a.npz", "b.npz", "c.npz", "--compare", *flags)
    assert [one["apart"] for one in found] == [pytest.approx(distance_of(*samples), abs=0.002)] * 3


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, "f2", "f4", "f8"])
def test_the_two_zeros_and_other_ties_are_no_distance(truebin, rng, dtype):
    values = np.maximum(rng.normal(size=3000), 0).astype(dtype)
    save_file({"w": values}, "a.safetensors")
    save_file({"w": np.where(values == 0, -values, values)}, "b.safetensors")
    assert listed(truebin, "a.safetensors", "b.safetensors", "--compare")[0]["apart"] == 0
    save_file({"w": (other := (values * 1.02).astype(dtype))}, "b.safetensors")
    found = listed(truebin, "a.safetensors", "b.safetensors", "--compare")[0]["apart"]
    assert found == pytest.approx(distance_of(values, other), abs=0.002)


def test_apart_takes_weights_and_labels_or_says_why_it_is_unknown(truebin):
    Path("a.csv").write_text("x,s,w,minus\n1,p,3,1\n2,q,1,-1\n")
    Path("b.csv").write_text("x,s,w,minus,more\n1,p,1,1,1\n2,r,3,1,1\n")

    def apart(*flags):
        found = listed(truebin, "a.csv", "b.csv", "--compare", *flags)[0]["apart"]
        return found, truebin.output("a.csv", "b.csv", "--compare", *flags).splitlines()[0]

    assert apart("-c", "x") == (0, "x  0% apart")
    assert apart("-c", "x", "--weights", "w") == (0.5, "x  50.0% apart")
    assert apart("-c", "s") == (0.5, "s  50.0% apart")
    assert apart("-c", "more") == (None, "more  in one file only")
    assert re.match("x  no distance, .* negative", apart("-c", "x", "--weights", "minus")[1])


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (["1", "1.0", "+1", "1e0", "2.00", "10"], {1: 4, 2: 1, 10: 1}),
        (["0.5", '"0,5"', ".50", "-0.0", "0"], {0: 2, 0.5: 3}),
        (["true", "TRUE", "False", "True"], {False: 1, True: 3}),
        (["M\u00e1laga", "Ma\u0301laga", "malaga"], {"M\u00e1laga": 2, "malaga": 1}),
        (["1.0", "1", "other"], {"1": 2, "other": 1}),
        (["007", "7", "07"], {"007": 1, "07": 1, "7": 1}),
        (["1e2", "100", "0e1", "0e2"], {"0e1": 1, "0e2": 1, "100": 1, "1e2": 1}),
        ([str(2**63 + 1), str(2**63), f"{2**63}.0"], {2**63: 2, 2**63 + 1: 1}),
        (["a", "n/a", "None", "-", "a"], {"a": 2}),
    ],
)
def test_one_value_is_one_group_or_label_however_it_is_spelled(truebin, cells, groups):
    Path("t.csv").write_text("g,x\n" + "".join(f"{one},1\n" for one in cells), encoding="utf-8")
    found = listed(truebin, "t.csv", "-c", "x", "--by", "g", "-b", 1)
    assert [(one["group"], *one["counts"]) for one in found] == list(groups.items())
    assert [type(one["group"]) is str for one in found] == [type(one) is str for one in groups]


def test_a_quantile_among_huge_integers_is_printed(truebin):
    np.save("x.npy", np.array([2**63 + 1, 2**63 + 3], np.uint64))
    assert "p50 9.223372036854776e18" in truebin.output("x.npy", "--quantiles", 0.5)
