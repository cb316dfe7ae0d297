"""A Histogram filled in pieces equals one call of `histogram`, or arithmetic on fractions."""

import math
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import truebin
from reference import inputs, oracle
from systems import needs_posix
from truebin import Histogram, _core
from truebin._arrays import stretches

CLOSED = st.sampled_from(["left", "right"])
FILLS = st.lists(
    st.one_of(
        st.lists(st.floats(), max_size=5).map(lambda x: np.array(x, "f8")),
        st.lists(st.floats(-100, 100, width=32), max_size=5).map(lambda x: np.array(x, "f4")),
        st.lists(st.floats(width=16), max_size=5).map(lambda x: np.array(x, "f2")),
        st.lists(st.integers(-9, 9), max_size=5).map(lambda x: np.array(x, "i1")),
        st.lists(st.integers(2**62, 2**62 + 9999), max_size=5).map(lambda x: np.array(x, "i8")),
        st.lists(st.integers(0, 2**64 - 1), max_size=5).map(lambda x: np.array(x, "u8")),
        st.lists(st.sampled_from([2.0**1020, math.nextafter(2.0**1020, 0)]), max_size=2).map(
            lambda x: np.array(x + [-one for one in x[1:]])
        ),
    ),
    max_size=4,
)


def filled(histogram, fills):
    for values in fills:
        histogram.fill(values)
    return histogram


def grown_by_hand(numbers, bins, closed):
    """The edges and the counts with flow, by trying every power of two in turn."""
    inside = [Fraction(x) for x in numbers if abs(x) < 2.0**1020]
    flow = [sum(x <= -(2.0**1020) for x in numbers), sum(x >= 2.0**1020 for x in numbers)]
    if not inside:
        return [i / bins for i in range(bins + 1)], [flow[0], *[0] * bins, flow[1]]
    lowest, highest = min(inside), max(inside)
    width = Fraction(1) if lowest == highest else Fraction(1, 2**1074)

    def cell(x):
        return math.floor(x / width) if closed == "left" else math.ceil(x / width) - 1

    least = max(-lowest, highest) / 2**52
    while width < least or cell(highest) - cell(lowest) >= bins:
        width *= 2**64 if width * 2**64 < least else 2
    counts = np.bincount([cell(x) - cell(lowest) for x in inside], minlength=bins).tolist()
    return [(cell(lowest) + i) * width for i in range(bins + 1)], [flow[0], *counts, flow[1]]


@given(FILLS, st.integers(2, 12), CLOSED)
def test_growing_bins_are_the_finest_power_of_two_that_holds_everything(fills, bins, closed):
    numbers = [x for values in fills for x in values.tolist()]
    histogram = filled(Histogram(bins, closed=closed), fills)
    edges, counts = grown_by_hand(numbers, bins, closed)
    assert histogram.edges.tolist() == edges
    assert histogram.values(flow=True).tolist() == counts
    assert histogram.missing == sum(x != x for x in numbers)


@given(FILLS, st.sampled_from([None, (-3, 7.7)]), CLOSED, st.randoms())
def test_fills_in_any_order_and_size_give_the_same(fills, bounds, closed, random):
    whole = filled(Histogram(6, bounds, closed=closed), fills)
    single_values = [values[i : i + 1] for values in fills for i in range(len(values))]
    random.shuffle(single_values)
    assert filled(Histogram(6, bounds, closed=closed), single_values) == whole
    parts = [Histogram(6, bounds, closed=closed).fill(values) for values in [*fills[::-1], []]]
    assert sum(parts) == whole


@pytest.mark.parametrize("closed", ["left", "right"])
def test_a_fixed_range_bins_each_fill_by_its_own_type(closed, isa):
    fills = [inputs.hard_values(dtype, 0.1, 9.3, 23) for dtype in inputs.DTYPES]
    histogram = filled(Histogram(23, (0.1, 9.3), closed=closed), fills)
    with np.errstate(invalid="ignore"):
        expected = sum(oracle.counts(values, 0.1, 9.3, 23, closed) for values in fills)
    assert [*histogram.values(flow=True), histogram.missing] == expected.tolist()
    assert (histogram.below, histogram.above) == (expected[0], expected[-2])
    assert histogram.edges.tolist() == oracle.edges(np.dtype("f8"), 0.1, 9.3, 23)


def test_masked_values_are_missing_and_unselected_ones_are_nowhere():
    values = np.ma.array([1, 2, np.nan, 4, np.nan, 99], mask=[0, 1, 0, 1, 0, 0])
    histogram = Histogram(2).fill(values, where=[True, True, True, False, False, False])
    assert histogram == Histogram(2).fill([1, np.nan, np.nan])


@pytest.mark.parametrize("bounds", [None, (0, 8)])
def test_weights_and_their_squares_add_up(bounds, threads, rng):
    values = rng.integers(0, 8, 300_000)
    weights = rng.integers(-(2**10), 2**10, len(values))
    histogram = Histogram(8, bounds).fill(values, weights).fill([3])
    one_more = np.arange(8) == 3
    assert histogram.values().dtype == np.int64
    assert np.array_equal(histogram.values(), np.bincount(values, weights) + one_more)
    assert np.array_equal(histogram.variances(), np.bincount(values, weights**2) + one_more)
    histogram.fill(values, weights / 4)
    assert np.array_equal(histogram.values(), np.bincount(values, weights) * 1.25 + one_more)
    assert np.array_equal(
        histogram.variances(), np.bincount(values, weights**2) * 17 / 16 + one_more
    )


def test_counts_are_effective_entries():
    histogram = Histogram(3, (0, 3)).fill([0, 0, 1, 1], [2, 2, 1, 3])
    assert histogram.counts().tolist() == [2, 1.6, 0]


@pytest.mark.parametrize(
    ("error", "values", "weights"),
    [
        (TypeError, ["a"], None),
        (TypeError, np.array(["2020"], "M8[Y]"), None),
        (ValueError, [1, 500], [1, 2, 3]),
        (OverflowError, [1], [2**62]),
        (OverflowError, [500], [1]),  # Growing would merge the two bins.
    ],
)
def test_a_failed_fill_changes_nothing(error, values, weights):
    histogram = Histogram(2).fill([0, 1], 2**62)
    with pytest.raises(error):
        histogram.fill(values, weights)
    assert histogram == Histogram(2).fill([0, 1], 2**62)


def test_fills_from_several_threads_are_all_counted(rng):
    fills = [rng.normal(0, 1 + i, 6000) for i in range(200)]
    histogram = Histogram(64)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(histogram.fill, fills))
    assert histogram == Histogram(64).fill(np.concatenate(fills))


@pytest.mark.parametrize(
    "other",
    [
        Histogram(5, (0, 1)),
        Histogram(4, (0, 2)),
        Histogram(4, (0, 1), closed="right"),
        Histogram(4),
    ],
)
def test_bins_that_cannot_be_merged_exactly_are_not_added(other):
    assert Histogram(4, (0, 1)) != other
    with pytest.raises(ValueError, match=r"bins=4, range=\(0, 1\).* cannot be merged exactly"):
        Histogram(4, (0, 1)) + other


def test_results_and_sums_share_nothing_with_the_histogram():
    histogram = Histogram(2, (0, 2)).fill([0])
    sum([histogram]).fill([1])
    histogram.values()[:] = histogram.variances()[:] = histogram.counts()[:] = 7
    histogram._to_uhi_()["storage"]["values"][:] = 7
    assert histogram.values().tolist() == [1, 0]
    assert histogram != Histogram(2, (0, 2)).fill([0, 0], [0.5, 0.5])


@pytest.mark.parametrize("bounds", [None, (-1, 1.4)])
def test_rebinning_equals_counting_in_fewer_bins(bounds, rng):
    values, weights = rng.normal(size=999), rng.integers(9, size=999)
    fine = Histogram(12, bounds).fill(values, weights)
    coarse = Histogram(4, fine.edges[[0, -1]]).fill(values, weights)
    assert fine.rebin(3) == coarse
    with pytest.raises(ValueError, match="factor must divide"):
        fine.rebin(5)


def test_quantiles_interpolate_within_a_bin_and_are_infinite_outside():
    histogram = Histogram(4, (0, 8)).fill([-5, -5, 1, 1, 5, 5, 5, 5, 99, 99, np.nan])
    shares = [0, 0.1, 0.3, 0.4, 0.5, 0.8, 0.9, 1]
    with pytest.warns(UserWarning, match="outside") as caught:
        assert histogram.quantile(shares).tolist() == [
            -np.inf,
            -np.inf,
            1,
            2,
            4.5,
            6,
            np.inf,
            np.inf,
        ]
    assert [one.filename for one in caught] == [__file__]
    assert Histogram(4, (0, 8)).fill([3.0]).quantile([0, 1]).tolist() == [2, 4]
    assert Histogram(1, (-1e308, 1e308)).fill([0]).quantile(0.5) == 0
    assert math.isnan(Histogram().quantile(0.5))
    with pytest.raises(ValueError, match="between 0 and 1"):
        histogram.quantile(50)
    with pytest.raises(ValueError, match="not negative"):
        Histogram().fill([1], [-1]).quantile(0.5)


def test_plot_draws_the_counts_between_the_edges():
    axes = Figure().subplots()
    assert Histogram(2, (0, 1)).fill([0, 0, 1]).plot(axes) is axes
    values, edges, _ = axes.patches[0].get_data()
    assert (values.tolist(), edges.tolist()) == ([2, 1], [0, 0.5, 1])


@pytest.mark.parametrize(
    ("error", "arguments"),
    [
        (ValueError, (1,)),
        (ValueError, (4, (1, 1))),
        (ValueError, (2**28 + 1,)),
        (TypeError, ("auto",)),
    ],
)
def test_bad_arguments_are_refused(error, arguments):
    with pytest.raises(error, match=r"bins|range"):
        truebin.Histogram(*arguments)


@needs_posix
def test_a_child_can_fill_although_another_thread_was_filling_at_the_fork():
    script = """
import os, signal, threading, truebin
histogram = truebin.Histogram()
filling = threading.Thread(target=histogram._accumulator._lock.acquire)
filling.start()
filling.join()
if os.fork() == 0:
    signal.alarm(20)
    os._exit(int(histogram.fill([1, 2, 3]).values().sum()))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "3\n"


@pytest.mark.parametrize("bounds", [None, (0.1, 7)])
def test_few_values_in_many_bins_count_as_many_do(bounds, isa, rng):
    pool = inputs.beside([0.1, 0.8, 7], np.dtype("f4"))
    values = np.ma.array(rng.choice([*pool, np.nan, np.inf], 6000), mask=rng.random(6000) < 0.1)
    weights, where = rng.integers(-9, 9, 6000), rng.random(6000) < 0.9
    for scale in (None, 1, 0.25):
        few = Histogram(69_000, bounds).fill([1])
        for part in np.split(np.arange(6000), 60):
            few.fill(values[part], scale and weights[part] * scale, where=where[part])
        many = (
            Histogram(69_000, bounds).fill([1]).fill(values, scale and weights * scale, where=where)
        )
        assert few == many
        assert few.values().dtype == many.values().dtype


def test_few_values_are_added_to_cells_of_many_stretches(monkeypatch, rng):
    monkeypatch.setattr(stretches, "_STRETCH", 100)
    histogram, sums, squares = Histogram(69_000, (0, 69_000)), np.zeros(69_000), np.zeros(69_000)
    values = rng.integers(0, 69_000, 200)
    for weight in (None, None, 3, 0.25):
        histogram.fill(values.tolist(), weight and np.full(200, weight))
        np.add.at(sums, values, weight or 1)
        np.add.at(squares, values, (weight or 1) ** 2)
        assert np.array_equal(histogram.values(), sums)
        assert np.array_equal(histogram.variances(), squares)


@pytest.fixture
def in_place(monkeypatch):
    """Makes a fill fail unless it adds to the cells where they are."""
    return lambda: monkeypatch.delattr(_core, "count")


@pytest.mark.parametrize("bins", [23, 10**6])
def test_a_fill_in_place_counts_as_a_histogram_does(bins, isa, in_place):
    values = inputs.hard_values("f4", 0.1, 9.3, 23)
    in_place()
    histogram = filled(Histogram(bins, (0.1, 9.3)), np.array_split(values, 4))
    before = histogram.values()
    assert np.array_equal(before, truebin.histogram(values, bins, (0.1, 9.3)).counts)
    assert histogram.missing == np.isnan(values).sum()
    assert (histogram.fill(values).values() == 2 * before).all()


@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i8"])
def test_small_fills_are_added_in_place_to_growing_bins(dtype, closed, isa, in_place):
    inner = np.array([1, 2, 2, 7, 8] + [np.nan, np.inf, -np.inf] * (dtype != "i8"), dtype)
    fills = [
        np.array([1, 8], dtype),
        inner,
        np.array([3, 9], dtype),
        inner,
        inner[:0],
        inner[0, ...],
    ]
    repeats = 10**4  # So many values are counted apart, and merged.
    whole = Histogram(16, closed=closed).fill(np.tile(np.hstack(fills), repeats))
    in_place()
    histogram = filled(Histogram(16, closed=closed), fills)
    assert (histogram.values(flow=True) * repeats).tolist() == whole.values(flow=True).tolist()
    assert (histogram.min, histogram.max, histogram.missing * repeats) == (1, 9, whole.missing)


@pytest.mark.parametrize("weights", [None, [1, 1]])
def test_a_small_fill_that_overflows_changes_nothing(weights):
    document = Histogram(10**5, (0, 1))._to_uhi_()
    document["storage"]["values"][1] = 2**63 - 1
    del document["writer_info"]["truebin"]["checksum"]
    histogram = Histogram._from_uhi_(document).fill(np.zeros(0))
    with pytest.raises(OverflowError):
        histogram.fill(np.array([0.5, 0]), weights)
    assert histogram == Histogram._from_uhi_(document)


@pytest.mark.parametrize(("bins", "bounds"), [(64, (0, 9)), (10**5, (0, 9)), (10**5, None)])
def test_small_and_large_fills_from_several_threads_are_all_counted(bins, bounds, rng):
    fills = [rng.normal(0, 1 + i, 9000 if i % 9 == 0 else 30) for i in range(300)]
    histogram = Histogram(bins, bounds)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(histogram.fill, fills))
    assert histogram == Histogram(bins, bounds).fill(np.concatenate(fills))


@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=6), CLOSED)
def test_the_quantiles_of_a_growing_histogram_lie_within_its_values(values, closed):
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = Histogram(8, closed=closed).fill(values).quantile([0, 0.3, 1])
    assert (found[0], found[2]) == (min(values), max(values))
    assert np.isnan(found[1]) if caught else found[0] <= found[1] <= found[2]
