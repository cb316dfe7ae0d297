"""A Histogram of any bins, filled in any pieces, equals one call of `histogram`."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from left_out import unless_left_out
from truebin import Histogram, Log, Nice, Width, histogram

units = unless_left_out("astropy.units")

BINS = st.sampled_from(
    [
        (Width(0.1),),
        (Width(7, 0.5),),
        (Width(0.5), (-1, 2.2)),
        (Log(per_decade=10),),
        (Log(per_octave=1),),
        (Log(per_decade=3), (0.01, 20)),
        ([-math.inf, -1, 0, 0.3, 0.3, 9],),
        (7, (0, 0.7)),
    ]
)
HOW = st.fixed_dictionaries(
    {"closed": st.sampled_from(["left", "right"]), "absolute": st.booleans()}
)
NUMBERS = st.one_of(
    st.floats(-99, 99, width=32), st.integers(-30, 30).map(lambda n: n / 10), st.just(math.nan)
)


@given(
    BINS, HOW, st.lists(st.lists(NUMBERS, max_size=6), max_size=5), st.sampled_from(["f4", "f8"])
)
def test_fills_in_any_order_and_sums_equal_one_call(bins, how, fills, dtype):
    fills = [np.array(one, dtype) for one in fills]
    whole, backwards = np.concatenate([np.zeros(0, dtype), *fills]), Histogram(*bins, **how)
    for values in reversed(fills):
        backwards.fill(values)
    counts, edges = histogram(whole, *bins, **how)
    assert_array_equal(backwards.values(), counts)
    assert_array_equal(backwards.edges.astype(edges.dtype), edges)
    assert backwards.missing == np.isnan(whole).sum()
    parts = (Histogram(*bins, **how).fill(one) for one in fills)
    assert backwards == sum(parts, Histogram(*bins, **how)) == Histogram(*bins, **how).fill(whole)
    assert Histogram.from_dict(backwards.to_dict()) == backwards


@pytest.mark.parametrize("bins", [64, Width(2**60), Log(per_octave=2)])
def test_min_and_max_are_exact(bins):
    signed, sizes = Histogram(bins), Histogram(bins, absolute=True)
    assert math.isnan(signed.min)
    for values in (np.int64([-(2**63), 2**62 + 1]), np.float32([0.1, np.inf, np.nan])):
        signed.fill(values), sizes.fill(values)
    assert (signed.min, signed.max) == (-(2**63), 2**62 + 1)
    assert (sizes.min, sizes.max, sizes.above) == (float(np.float32(0.1)), 2**63, 1)


@pytest.mark.parametrize("closed", ["left", "right"])
def test_growing_magnitudes_start_at_zero(closed):
    sizes = Histogram(4, closed=closed, absolute=True).fill([-5, 6]).fill([0, -0.0, 4])
    assert sizes.edges.tolist() == [0, 2, 4, 6, 8]
    assert sizes.values().tolist() == ([2, 0, 2, 1] if closed == "left" else [2, 1, 2, 0])


@pytest.mark.parametrize("closed", ["left", "right"])
def test_each_quantile_of_a_log_ladder_is_within_one_bins_ratio(closed, rng):
    values = np.concatenate(
        [rng.lognormal(0, 5, 5000), -rng.lognormal(-9, 1, 999), [0] * 500, [1e300]]
    )
    shares = np.linspace(0, 1, 997)
    found = Histogram(Log(per_decade=20), closed=closed).fill(values).quantile(shares)
    true = np.quantile(values, shares, method="inverted_cdf")
    assert_array_equal(np.sign(found), np.sign(true))
    assert (np.abs(np.log10(found[true != 0] / true[true != 0])) <= 1 / 20).all()
    assert found[[0, -1]].tolist() == [values.min(), 1e300]


def test_a_quantile_in_an_endless_bin_is_infinite():
    endless = Histogram([-math.inf, 0, 2, math.inf]).fill([-5, 1, 1, 50])
    assert endless.quantile(0.5) == 1
    with pytest.warns(UserWarning, match="outside"):
        assert endless.quantile([0.1, 0.9]).tolist() == [-math.inf, math.inf]


def test_an_outlier_beyond_the_limit_leaves_the_histogram_as_it_was():
    ladder = Histogram(Width(1)).fill([1, 2])
    for use in (lambda: ladder.fill([3, 1e12]), lambda: ladder + Histogram(Width(1)).fill([1e12])):
        with pytest.raises(ValueError, match=r"Width\(1\) needs .* the limit is 2\*\*28"):
            use()
    assert ladder == Histogram(Width(1)).fill([1, 2])


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ((Nice(),), TypeError, "needs all the values at once"),
        ((Width(1), (0, None)), ValueError, "two numbers"),
        ((Log(per_decade=1), (0, 1)), ValueError, "must be positive"),
        (([1, 0],), ValueError, "must increase"),
    ],
)
def test_bad_bins_are_refused_at_once(arguments, error, cause):
    with pytest.raises(error, match=cause):
        Histogram(*arguments)


@pytest.mark.parametrize(
    "other",
    [
        Histogram(Width(2)),
        Histogram(Width(1), absolute=True),
        Histogram(Width(1), (0, 4)),
        Histogram(4),
    ],
    ids=repr,
)
def test_other_bins_do_not_merge(other):
    with pytest.raises(ValueError, match=r"bins=Width\(1\), range=None.* cannot be merged"):
        Histogram(Width(1)) + other


def test_listed_edges_are_copied():
    edges = np.array([0.0, 1, 2])
    listed = Histogram(edges)
    edges[1] = 1.9
    assert listed.fill([1.5]).values().tolist() == [0, 1]


def test_a_ladder_is_rebinned_into_fixed_bins():
    coarse = Histogram(Log(per_octave=1)).fill([1, 3, 3, 9]).rebin(2)
    assert coarse.edges.tolist() == [1, 4, 16]
    assert coarse.fill([16]).values(flow=True).tolist() == [0, 3, 1, 1]


def test_a_width_with_a_unit_takes_only_that_unit():
    lengths = Histogram(Width(2 * units.m)).fill([1, 5] * units.m)
    assert lengths.edges.tolist() == [0, 2, 4, 6]
    with pytest.raises(ValueError, match="convert them"):
        lengths.fill([100] * units.cm)


@pytest.mark.parametrize("bins", [Width(0.001), Log(per_decade=5000)])
def test_fills_from_several_threads_are_all_counted_while_a_ladder_grows(bins, rng):
    fills = [rng.normal(0, 1 + i, 5000 if i % 9 == 0 else 30) for i in range(60)]
    ladder = Histogram(bins)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ladder.fill, fills))
    assert ladder == Histogram(bins).fill(np.concatenate(fills))
