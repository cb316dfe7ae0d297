"""Histograms of several named axes, against boost-histogram, pandas and `aggregate`."""

import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import dask.dataframe as dd
import hist
import jsonschema
import mplhep
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import uhi.io.json
import uproot
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from uhi.schema import histogram_file

from left_out import unless_left_out
from truebin import Calendar, Categories, Histogram, Log, Nice, Width, aggregate

u = unless_left_out("astropy.units")
pl = unless_left_out("polars")

SCHEMA = jsonschema.Draft7Validator(json.loads(histogram_file.read_text()))
STATISTICS = ["count", "sum", "mean", "var", "std", "min", "max"]


def events(rng, size=600):
    frame = pd.DataFrame(
        {
            "dataset": rng.choice(["ttbar", "data", "wjets", None], size),
            "run": rng.integers(-3, 4, size) * 1000,
            "pt": rng.integers(0, 80, size).astype(float),
            "eta": rng.integers(-35, 36, size) / 8,
            "w": rng.integers(1, 9, size) / 4,
            # Around the night on which Berlin's clocks go back.
            "ts": pd.Timestamp("2024-10-26T20:00", tz="UTC")
            + pd.to_timedelta(rng.integers(0, 50, size) * 10, "min"),
            "wait": pd.to_timedelta(rng.integers(0, 5000, size), "ms"),
        }
    )
    frame["ts"] = frame.ts.dt.tz_convert("Europe/Berlin")
    frame.loc[::13, "eta"] = np.nan
    return frame


def through_json(h):
    document = json.loads(json.dumps(h.to_dict(), allow_nan=False))
    SCHEMA.validate(document)
    return Histogram.from_dict(document)


def analysis():
    bins = {"dataset": Categories(), "pt": [20, 30, 50, 100], "eta": 6}
    return Histogram(bins, range={"eta": (-3.0625, 2.9375)})


def by_hist(frame):
    labels = sorted(set(frame.dataset.dropna()))
    first = hist.axis.StrCategory(labels, name="dataset", overflow=False)
    others = (
        hist.axis.Variable([20, 30, 50, 100], name="pt"),
        hist.axis.Regular(6, -3.0625, 2.9375, name="eta"),
    )
    whole = frame.dropna()
    return hist.Hist(first, *others, storage=hist.storage.Weight()).fill(
        [*whole.dataset], whole.pt, whole.eta, weight=whole.w
    )


TABLES = {
    "pandas": lambda x: x,
    "dict": lambda x: {name: x[name].tolist() for name in ("dataset", "pt", "eta", "w")},
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "dask": lambda x: dd.from_pandas(x, 3),
    "xarray": lambda x: x[["dataset", "pt", "eta", "w"]].astype({"dataset": object}).to_xarray(),
    "structured": lambda x: x[["dataset", "pt", "eta", "w"]].to_records(),
}


@pytest.mark.parametrize("table", TABLES)
def test_every_table_fills_as_hist_does(rng, table):
    frame = events(rng)
    h, expected = analysis().fill(TABLES[table](frame), weights="w"), by_hist(frame)
    assert_array_equal(h.values(flow=True), expected.values(flow=True))
    assert_array_equal(h.variances(flow=True), expected.variances(flow=True))
    assert h.edges["dataset"].tolist() == ["data", "ttbar", "wjets"]
    assert (h.total, h.missing) == (frame.dropna().w.sum(), frame.w.sum() - frame.dropna().w.sum())


AXES = {
    "dataset": st.sampled_from(
        [Categories(), Categories(["data", "ttbar"]), Categories(["data", None])]
    ),
    "run": st.sampled_from([Categories(), Width(1500), 4]),
    "eta": st.sampled_from([Width(0.5), Log(per_octave=1), 5, [-1, 0, np.inf]]),
    "ts": st.sampled_from(
        [
            Calendar("hour"),
            Calendar("minute", step=45),
            Calendar("hour", "Asia/Kolkata", step=2),
            Calendar("day", origin="2024-01-01T02:30"),
            Width(pd.Timedelta("1h")),
            8,
        ]
    ),
    "wait": st.sampled_from([Log(per_decade=2), Width(np.timedelta64(1, "s"))]),
}


@settings(max_examples=150)
@given(
    st.data(),
    st.integers(0, 2**32),
    st.sampled_from([None, "pt", "wait"]),
    st.sampled_from(["left", "right"]),
)
def test_any_split_and_order_of_the_fills_gives_the_same_histogram(data, seed, of, closed):
    names = data.draw(st.lists(st.sampled_from([*AXES]), min_size=1, max_size=3, unique=True))
    bins, rng = {name: data.draw(AXES[name]) for name in names}, np.random.default_rng(seed)
    closed = "left" if all(isinstance(one, Categories) for one in bins.values()) else closed
    frame = events(rng, 120).sort_values(data.draw(st.sampled_from(["ts", "eta", "w"])))
    whole = Histogram(bins, closed=closed, of=of).fill(frame)

    cuts = [0, *sorted(rng.integers(0, 121, 5)), 120]
    parts = [frame[start:stop] for start, stop in rng.permutation([*pairwise(cuts)])]
    one, other = (through_json(Histogram(bins, closed=closed, of=of)) for _ in "ab")
    for index, part in enumerate(parts):
        (one if index % 3 else other).fill(part)
        one = pickle.loads(pickle.dumps(one)) if index == 2 else one
    for found in (one + other, other + one, through_json(whole)):
        assert_array_equal(found.values(flow=True), whole.values(flow=True))
        assert (repr(found.edges), found.missing) == (repr(whole.edges), whole.missing)
        assert of or found == whole
        for name in ["sum", "min", "max"] * bool(of):
            assert_array_equal(found.statistic(name), whole.statistic(name))

    if not any(isinstance(one, int) for one in bins.values()):
        table = aggregate(frame, of or "w", "count", bins, closed=closed)
        counts = whole.values()
        assert table["count"].tolist() == counts[counts > 0].tolist()


@pytest.mark.parametrize("weights", [None, "w", "run"])
@pytest.mark.parametrize("size", [7, 600])
@pytest.mark.parametrize("of", ["eta", "run"])
def test_statistics_are_those_of_aggregate(rng, of, size, weights):
    frame = events(rng).eval("run = run + 3000")
    h = Histogram({"dataset": Categories(), "pt": 800}, {"pt": (0, 70)}, of=of)
    for start in range(0, 600, size):
        h.fill(frame[start : start + size], weights)
    bins, own = [Categories(), 800], weights and frame[weights]
    expected, _ = aggregate(
        (frame.dataset, frame.pt), frame[of], STATISTICS, bins, [None, (0, 70)], weights=own
    )
    for found in (h, through_json(h)):
        for name in STATISTICS:
            own, wanted = found.statistic(name), expected[name]
            assert (own.shape, own.dtype) == (wanted.shape, wanted.dtype)
            assert_allclose(own, wanted, 1e-12, 1e-9)
    lacking = frame.dataset.isna() | frame[of].isna()
    assert h.missing == (frame[weights][lacking].sum() if weights else lacking.sum())
    assert_allclose((h * 0.5).statistic("var"), expected["var"], 1e-12, 1e-9)
    assert_allclose(
        h.project("dataset").statistic("mean")[0],
        np.average(
            *(lambda x: (x[of], None, weights and x[weights]))(
                frame[~lacking & (frame.dataset == "data")]
            )
        ),
    )


def test_fills_from_threads_lose_nothing(rng):
    h = Histogram({"k": Categories(), "x": Width(1)}, of="x")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: h.fill({"k": i % 150, "x": np.arange(i % 7 * 90)}), range(600)))
    expected = [sum(i % 7 * 90 for i in range(k, 600, 150)) for k in range(150)]
    assert h.statistic("count").sum(1).tolist() == [one for one in expected if one]


def test_project_and_sel_are_hists(rng):
    frame = events(rng)
    h, expected = analysis().fill(frame, "w"), by_hist(frame)
    for ours, theirs in [
        (h.project("eta", "pt"), expected.project("eta", "pt")),
        (h.sel(dataset="ttbar"), expected["ttbar", :, :]),
        (h.sel(pt=slice(30, None), eta=slice(-2.0625, -0.0625)), expected[:, 1:, 1:3]),
        (h * 2.5, expected * 2.5),
        (np.float64(3) * h, expected * 3),
    ]:
        for found in (ours, through_json(ours)):
            assert_array_equal(found.values(flow=True), theirs.values(flow=True))
            assert_array_equal(found.variances(flow=True), theirs.variances(flow=True))
    assert h.project("pt").missing == h.missing


@pytest.mark.parametrize("bins", [Width(10), 8, Log(per_octave=1), [0, 16, 32, 64, 79]])
def test_a_narrowed_axis_keeps_its_rule(rng, bins):
    frame = events(rng)
    h = Histogram({"pt": bins}).fill(frame)
    narrow = h.sel(pt=slice(*h.edges["pt"][[1, 3]]))
    assert through_json(narrow).fill(frame) == narrow + narrow
    assert narrow.total == 600


def test_subtraction_gives_what_came_since(rng):
    first, second = events(rng), events(rng).eval("pt = pt * 3")
    h = Histogram({"pt": 8}).fill(first)
    earlier = copy.copy(h)
    since = h.fill(second) - earlier
    assert_array_equal(since.values(), np.histogram(second.pt, h.edges["pt"])[0])
    assert np.isnan([since.min, through_json(since).max]).all()
    with pytest.raises(ValueError, match="below zero"):
        earlier - h
    with pytest.raises(ValueError, match="without weights"):
        h * 2 - h


def test_quantiles_and_shares_along_the_last_axis(rng):
    frame = events(rng).astype({"pt": int})
    h = Histogram({"dataset": Categories(), "pt": Width(1)}).fill(frame)
    groups = frame.groupby("dataset").pt
    assert_array_equal(h.quantile(0.9), groups.agg(np.quantile, 0.9, method="inverted_cdf"))
    assert_allclose(h.cdf([[30]])[:, 0, 0], groups.agg(lambda x: (x < 30).mean()))


@pytest.mark.parametrize(
    ("arguments", "closed", "x", "expected"),
    [
        ((2, (0, 4)), "left", [-1, 0, 1, 2, 4, 5, np.nan], [0, 0, 1 / 8, 1 / 4, 1, 1, np.nan]),
        ((2, (0, 4)), "right", [-1, 0, 2, 3, 4, np.inf], [0, 0, 1 / 2, 3 / 4, 1, 1]),
        ((Width(2), (0, 4)), "left", [4, 4.5], [3 / 4, np.nan]),
        ((1, (2, 3)), "left", [1.5, 2, 3], [np.nan, 1 / 4, 3 / 4]),
        (([0, 2, np.inf],), "left", [2, 9], [1 / 4, np.nan]),
    ],
)
def test_the_share_below_a_point(arguments, closed, x, expected):
    assert_allclose(Histogram(*arguments, closed=closed).fill([1.0, 2, 3, 4]).cdf(x), expected)


def test_no_share_is_made_up_inside_a_bin_that_resolves_nothing():
    h = Histogram(4).fill([1.0, 2] * 50 + [1000])
    assert_array_equal(h.cdf([100, 256]), [np.nan, 100 / 101])
    assert Histogram(Log(per_decade=1)).fill([0, 5]).cdf([0, 0.5]).tolist() == [0, 0.5]
    assert Histogram(2, (0 * u.m, 2 * u.km)).fill([1, 1500]).cdf(1 * u.km) == 0.5


@pytest.mark.parametrize(
    ("bad", "error", "cause"),
    [
        ({"k": "a", "x": 1}, KeyError, "no column 'ts'"),
        ([1, 2], TypeError, "dict or a table"),
        ({"k": 5, "x": 1, "ts": np.datetime64("2024")}, TypeError, "axis 'k'.* 5 is of type int"),
        ({"k": "b", "x": 1, "ts": 7}, TypeError, "axis 'ts'.*for times"),
        ({"k": "b", "x": "c", "ts": np.datetime64("2024")}, TypeError, r"values\['x'\] holds text"),
        (
            {"k": "b", "x": 1, "ts": pd.Series(pd.Timestamp("2024", tz="UTC"))},
            ValueError,
            "axis 'ts'.*zone",
        ),
        ({"k": "b", "x": 2e8, "ts": np.datetime64("2024-01-01")}, ValueError, "'x' would grow"),
        ({"k": ["a"] * 2, "x": [1] * 3, "ts": np.datetime64("2024")}, ValueError, "same length"),
    ],
)
def test_a_bad_fill_is_named_and_changes_nothing(bad, error, cause):
    h = Histogram({"k": Categories(), "x": Width(1), "ts": Calendar("day")})
    good = {"k": "a", "x": 1, "ts": np.datetime64("2024-01-01")}
    expected = copy.copy(h.fill(good)).fill(good | {"k": "c"})
    with pytest.raises(error, match=cause):
        h.fill(bad)
    assert h.fill(good | {"k": "c"}) == expected


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Histogram({"x": 2}, {"y": (0, 1)}), "range names 'y'"),
        (lambda: Histogram({"x": Nice()}), "axis 'x'.*all the values"),
        (lambda: Histogram({"x": 2**15, "y": 2**15}), "limit"),
        (lambda: Histogram(4, of="y"), "needs a dict"),
        (lambda: analysis().project("phi"), "no axis 'phi'"),
        (lambda: analysis().sel(pt=slice(21, 30)), "21 is no edge"),
        (lambda: analysis().statistic("mean"), "of="),
        (lambda: Histogram({"x": 2}) + Histogram({"y": 2}), "axes"),
        (lambda: Histogram({"x": 2}, of="a") + Histogram({"x": 2}), "of='a'"),
        (lambda: Histogram({"count": 2}).to_pandas(), "'count'"),
        (lambda: Histogram(Categories()).quantile(0.5), "labels"),
    ],
)
def test_a_wrong_name_is_named(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()


def test_an_ordered_categorical_keeps_its_order():
    sizes = pd.Series(["large", "small"], dtype=pd.CategoricalDtype(["small", "large"], True))
    h = through_json(Histogram(Categories()).fill(sizes[:1])).fill(sizes[1:])
    assert h.edges.tolist() == ["small", "large"]


def test_growth_seldom_moves_the_cells():
    h, moves = Histogram({"k": Categories(), "ts": Calendar("minute")}), 0
    for i in range(500):
        before = h._accumulator.binned.storage["count"]
        h.fill({"k": f"{i:04}", "ts": np.datetime64(i, "m")})
        moves += h._accumulator.binned.storage["count"] is not before
    assert moves < 60
    assert_array_equal(h.values(), np.eye(500, dtype=int))


def test_tables_and_labelled_arrays_keep_names_and_zones(rng):
    frame = events(rng).dropna()
    h = Histogram({"dataset": Categories(), "ts": Calendar("hour")}, of="pt").fill(frame)
    expected = frame.groupby(["dataset", pd.Grouper(key="ts", freq="h")]).pt.agg(["count", "mean"])
    table = h.to_pandas()
    assert [*table] == ["dataset", "ts", "ts_end", *STATISTICS]
    pd.testing.assert_frame_equal(
        table.set_index(["dataset", "ts"])[["count", "mean"]], expected, check_index_type=False
    )
    assert str(h.to_xarray().indexes["ts"].tz) == "Europe/Berlin"
    assert h.to_xarray().sel(dataset="data").values.tolist() == expected["count"]["data"].tolist()
    in_berlin = pl.Datetime(time_zone="Europe/Berlin")
    assert h.to_polars()["ts"].dtype.time_zone == in_berlin.time_zone
    assert h.to_polars()["ts_end"].to_list() == table.ts_end.tolist()


def test_kept_dimensions_become_coordinates(rng):
    times = pd.date_range("2031", periods=2, tz="Asia/Tokyo")
    field = xr.Dataset(
        {"t": (["x", "time"], rng.random((9, 2))), "k": ("x", [*"aab"] * 3)}, {"time": times}
    )
    h = through_json(Histogram({"k": Categories(), "t": 2}, {"t": (0, 1)}, axis="x").fill(field))
    assert h.to_xarray().dims == ("time", "k", "t")
    assert h.to_xarray().indexes["time"].tolist() == times.tolist()
    assert h.to_pandas().groupby(["time", "k"])["count"].sum().tolist() == [6, 3, 6, 3]
    assert [*Histogram(4, axis=0).fill(np.eye(2), 0.5).to_pandas()] == [
        "slice_0",
        "value",
        "value_end",
        "count",
        "variance",
    ]


def test_neighbours_are_joined_until_they_fit():
    counts, edges = Histogram(Width(1)).fill(np.arange(1030)).to_numpy(max_bins=512)
    assert (counts.tolist(), edges.tolist()) == ([3] * 343 + [1], [*range(0, 1030, 3), 1030])


def test_other_libraries_take_it_and_it_reads_theirs(rng, tmp_path):
    frame = events(rng)
    h, theirs = analysis().fill(frame, "w"), by_hist(frame)
    assert_array_equal(hist.Hist(h).values(flow=True), theirs.values(flow=True))
    assert hist.Hist(h).axes.name == ("dataset", "pt", "eta")
    with uproot.recreate(tmp_path / "h.root") as file:
        file["all"], file["one"] = h, h.sel(dataset="data")
    with uproot.open(tmp_path / "h.root") as file:
        assert_array_equal(file["all"].values(), h.values())
        assert_array_equal(file["one"].values(flow=True), h.values(flow=True)[0])
    mplhep.histplot(h.project("pt"), ax=Figure().subplots())
    figure, ax = pyplot.subplots()  # With the oldest matplotlib, this needs a figure of pyplot's.
    mplhep.hist2dplot(h.project("dataset", "eta"), ax=ax)
    pyplot.close(figure)

    (tmp_path / "h.json").write_text(json.dumps(theirs, default=uhi.io.json.default))
    loaded = Histogram.load(tmp_path / "h.json")
    assert_array_equal(loaded.variances(flow=True), h.variances(flow=True))
    assert repr(loaded.edges) == repr(h.edges)


def test_labels_stay_text_in_plots_and_files():
    labels = ["$x^$", "[1]", "_private"]
    h = through_json(Histogram({"{k}": Categories(), "x": 2}).fill({"{k}": labels, "x": 1}))
    assert h.edges["{k}"].tolist() == labels
    for one in (h, h.project("{k}"), h.project("x", "{k}")):
        ax = one.plot(Figure().subplots(), linewidth=2)
        ax.figure.draw_without_rendering()
        texts = ax.get_legend().get_texts() if ax.get_legend() else ax.get_xticklabels()
        assert [text.get_text() for text in texts] == [r"\$x^\$", "[1]", "_private"]


def test_two_axes_are_a_heat_map(rng):
    h = Histogram({"ts": Calendar("hour"), "wait": Log(per_decade=2)}).fill(events(rng))
    ax = h.plot(Figure().subplots())
    assert_array_equal(ax.collections[0].get_array(), h.values().T)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("ts (Europe/Berlin)", "wait (s)")
