"""What is read off a `Histogram` is right, or cannot be mistaken for a right answer."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from uhi.__main__ import main as uhi

from truebin import Histogram, Log, Width


@pytest.mark.parametrize(
    "arguments", [(30, (0, 300)), (Width(10), (0, 300)), ([-np.inf, 0, 99, 101, 300, np.inf],)]
)
def test_a_quantile_outside_the_bins_is_infinite(arguments):
    h = Histogram(*arguments).fill([-5.0] * 7 + [100] * 73 + [5000] * 20)
    with pytest.warns(UserWarning, match="outside"):
        assert h.quantile([0, 0.07, 0.81, 1]).tolist() == [-np.inf, -np.inf, np.inf, np.inf]
    assert 99 <= h.quantile(0.8) <= 110


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bins", [Log(per_decade=10), Width(1), 16], ids=repr)
def test_a_quantile_among_infinities_is_infinite(bins):
    h = Histogram(bins, absolute=True).fill([1.0] * 90 + [-np.inf] * 10)
    assert h.quantile([0.5, 0.99]).tolist() == [1, np.inf]


@given(
    st.lists(st.integers(0, 30), min_size=1, max_size=40),
    st.sampled_from([(Width(1),), (Width(0.5),), (64,), (32, (-1, 31)), ([*range(-1, 33)],)]),
    st.sampled_from(["u1", "i4", "u8"]),
    st.sampled_from(["left", "right"]),
    st.integers(0, 100),
)
def test_bins_of_one_integer_give_exact_quantiles(values, arguments, dtype, closed, percent):
    h = Histogram(*arguments, closed=closed).fill([]).fill(np.array(values, dtype))
    if arguments[1:] and closed == "left" and 30 in values:
        return  # The last bin is closed, and holds 31 too.
    if (
        0 in values
        and closed == "right"
        and not isinstance(arguments[0], Width)
        and arguments != (64,)
    ):
        return  # The first bin is closed, and holds -1 too.
    rank = max(-(-percent * len(values) // 100), 1)
    assert h.quantile(percent / 100) == sorted(values)[rank - 1]


def test_the_type_bounds_what_a_bin_can_hold():
    assert Histogram([0, 255, np.inf]).fill(np.uint8([255])).quantile(0.5) == 255
    assert Histogram(Width(1)).fill(2**60 + np.array([0, 1, 1, 2])).quantile(0.5) == 2**60 + 1


def test_one_float_among_integers_brings_back_interpolation():
    whole, floats = (Histogram(Width(1)).fill(np.array([1, 2, 2, 2, 3], x)) for x in (int, float))
    assert (whole + whole).quantile(0.5) == 2
    assert (whole + floats).quantile(0.5) == whole.fill([]).fill([1.0, 3.0]).quantile(0.5) == 2.5


def test_a_grown_bin_that_holds_nearly_everything_gives_no_quantile():
    pixels = np.uint16([890, 900, 910] * 1000 + [65535])
    h = Histogram(absolute=True, axis=0).fill(np.stack([pixels, np.arange(3001)], 1))
    with pytest.warns(UserWarning, match=r"Log.*truebin\.quantile"):
        found = h.quantile([0, 0.5, 1])
    np.testing.assert_array_equal(found[0], [890, np.nan, 65535])
    assert abs(found[1, 1] - 1500) < 1
    assert np.isfinite(h.clip_threshold("percentile", percentile=50)).all()
    assert Histogram().fill([0.3] * 9).quantile(0.5) == 0.3


@pytest.mark.parametrize("method", ["entropy", "mse"])
def test_searches_refuse_values_above_the_range(method):
    with pytest.raises(ValueError, match="above the histogram's range"):
        Histogram(512, (0, 1), absolute=True).fill([0.5, 7]).clip_threshold(method)


@pytest.mark.parametrize("arguments", [(10, (-1, 1)), (10,), (Log(per_decade=1),), ([-1, 0, 1],)])
@pytest.mark.parametrize("values", [[0.5] * 10, []])
def test_tensorboard_counts_what_lies_outside(arguments, values):
    summary = Histogram(*arguments).fill([*values, -np.inf, np.inf, np.inf]).to_tensorboard()
    counts, limits = summary["bucket_counts"], [summary["min"], *summary["bucket_limits"]]
    assert (counts[0], counts[-1], sum(counts), summary["num"]) == (1, 2, *[len(values) + 3] * 2)
    assert limits == sorted(limits)
    assert len(limits) == len(counts) + 1
    assert limits[0] < limits[1]
    assert limits[-2] < limits[-1] == summary["max"] < np.inf


@pytest.mark.parametrize(("values", "scale"), [([1, 500], "log"), ([-3, 0, 500], "symlog")])
def test_log_bins_are_drawn_on_a_logarithmic_scale(values, scale):
    h = Histogram(Log(per_decade=2)).fill(values)
    assert h.plot(Figure().subplots()).get_xscale() == scale


def test_a_plot_counts_what_it_cannot_draw():
    ax = Histogram([0, 1, np.inf]).fill([-1, 0.5, *[7] * 1200]).plot(Figure().subplots())
    assert [text.get_text() for text in ax.texts] == ["1 below", "1,200 above"]
    assert ax.patches[0].get_data().values.tolist() == [1]


@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize(
    ("bins", "span", "values"),
    [
        (Width(1), (0, 4), np.arange(-1, 6)),
        (Width(1), (2**60, 2**60 + 4), 2**60 + np.arange(-1, 6)),
        (Width(0.1), (0, 0.4), np.arange(-1, 6, dtype="f4") / np.float32(10)),
        (Log(per_decade=1), (0.01, 100), np.float32([0.01, 0.1, 1, 10, 100])),
    ],
)
def test_rebinning_a_ladder_commutes_with_filling(bins, span, values, closed):
    for factor in (1, 2, 4):
        before = Histogram(bins, span, closed=closed).fill(values).rebin(factor)
        document = json.loads(
            json.dumps(Histogram(bins, span, closed=closed).rebin(factor).to_dict())
        )
        assert Histogram.from_dict(document).fill(values) == before


def test_histograms_that_keep_different_axes_are_not_added():
    rows, columns, last = (Histogram(2, (0, 1), axis=axis).fill(np.eye(3)) for axis in (0, 1, -1))
    with pytest.raises(ValueError, match="keep different axes"):
        rows + columns
    assert rows != columns
    assert (columns + last).values().tolist() == [[4, 2]] * 3


@pytest.mark.parametrize(
    ("make", "first", "second"),
    [
        (lambda: Histogram(Log(per_decade=1)), [2, 11.0], [2, 90.0]),
        (lambda: Histogram(4, absolute=True, axis=0), [[3.0]], [[300.0]]),
        (lambda: Histogram(4, (0, 4)), [1, np.nan], [2, np.nan]),
    ],
)
def test_a_file_that_another_tool_has_changed_is_refused(tmp_path, make, first, second):
    paths = [str(tmp_path / name) for name in ("sum.json", "a.json", "b.json")]
    make().fill(first).save(paths[1])
    make().fill(second).save(paths[2])
    uhi(["add", *paths])
    with pytest.raises(ValueError, match=r"foreign file|can have fallen"):
        Histogram.load(paths[0])


def test_a_changed_file_can_be_read_as_a_foreign_one():
    document = Histogram(2, (0, 2)).fill([0]).to_dict()
    document["storage"]["values"][2] = 5
    with pytest.raises(ValueError, match='delete "writer_info"'):
        Histogram.from_dict(document)
    del document["writer_info"]
    assert Histogram.from_dict(document).values().tolist() == [1, 5]


@pytest.mark.parametrize("weight", [None, 2.5])
def test_a_file_of_only_missing_values_is_not_added_without_a_trace(tmp_path, weight):
    paths = [str(tmp_path / name) for name in ("sum.json", "a.json", "b.json")]
    Histogram(4, (0, 4)).fill([1.0], weight).save(paths[1])
    (h := Histogram(4, (0, 4)).fill([np.nan], weight)).save(paths[2])
    assert Histogram.load(paths[2]) == h
    with pytest.raises(SystemExit, match="storage type"):
        uhi(["add", *paths])
