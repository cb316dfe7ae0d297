"""Thresholds are those that brute force finds."""

import math

import numpy as np
import pytest

from reference import calibration
from truebin import Histogram, Log, Width

DATA = {
    "normal": lambda rng: rng.normal(size=50_000),
    "heavy tails": lambda rng: rng.standard_t(2, 50_000),
    "after a ReLU": lambda rng: rng.laplace(size=50_000).clip(0),
    "few": lambda rng: rng.normal(size=60),
    "whole numbers": lambda rng: rng.poisson(40, 5000),
    "uniform": lambda rng: np.arange(3000) % 300,
    "far from zero": lambda rng: 100 + rng.normal(size=500),
}


def by_brute_force(sizes, method, levels):
    if method == "entropy":
        scores = calibration.divergences(sizes.values(), levels)
        least = min(scores.values())
        best = max(place for place, score in scores.items() if score < least + 1e-13)
    else:
        scores = calibration.squared_errors(sizes.values(), levels)
        best = min(scores, key=scores.get)
    return min(best * sizes.edges[1], sizes.max)


@pytest.mark.parametrize("method", ["entropy", "mse"])
@pytest.mark.parametrize(
    ("bits", "unsigned", "levels"), [(2, False, 2), (4, True, 16), (7, False, 64)]
)
@pytest.mark.parametrize("data", DATA)
def test_the_search_finds_what_brute_force_does(data, bits, unsigned, levels, method, rng):
    sizes = Histogram(400, absolute=True).fill(DATA[data](rng))
    found = sizes.clip_threshold(method, bits=bits, unsigned=unsigned)
    assert found == by_brute_force(sizes, method, levels)
    assert type(found) is float


@pytest.mark.parametrize("method", ["entropy", "mse"])
def test_the_defaults_with_weights_and_a_width(method, rng):
    values = rng.standard_t(5, 20_000)
    sizes = Histogram(Width(2**-6), absolute=True).fill(values, rng.random(values.shape))
    before = sizes.to_dict()
    assert sizes.clip_threshold(method) == by_brute_force(sizes, method, 128)
    assert sizes.to_dict() == before


@pytest.mark.parametrize("method", ["entropy", "mse", "percentile"])
def test_each_channel_has_its_own(method, rng):
    values = rng.standard_t(4, (2000, 2, 2)) * [[1, 50], [0, np.nan]]
    channels = Histogram(512, absolute=True, axis=0).fill(values)
    alone = [[Histogram(512, absolute=True).fill(values[:, i, j]) for j in (0, 1)] for i in (0, 1)]
    expected = [[one.clip_threshold(method) for one in row] for row in alone]
    np.testing.assert_array_equal(channels.clip_threshold(method), expected)
    assert expected[1][0] == 0
    assert math.isnan(expected[1][1])


@pytest.mark.parametrize("method", ["entropy", "mse"])
def test_with_no_more_bins_than_levels_nothing_is_clipped(method, rng):
    values = rng.standard_cauchy(1000)
    assert Histogram(128, absolute=True).fill(values).clip_threshold(method) == abs(values).max()
    assert Histogram(1000, (0, 100), absolute=True).fill([-1, 2.25]).clip_threshold(method) == 2.3


def test_a_percentile_is_a_quantile_on_any_bins(rng):
    sizes = Histogram(Log(per_decade=10), absolute=True).fill(rng.normal(size=1000))
    assert sizes.clip_threshold("percentile", percentile=75) == sizes.quantile(0.75)


@pytest.mark.parametrize("method", ["entropy", "mse", "percentile"])
def test_values_above_a_fixed_range_are_never_overlooked(method):
    warns = pytest.warns(UserWarning, match="an infinity is returned")
    with warns if method == "percentile" else pytest.raises(ValueError, match="lie above"):
        Histogram(10, (0, 1), absolute=True).fill([0.5, 7]).clip_threshold(method)


@pytest.mark.parametrize(
    ("histogram", "arguments", "cause"),
    [
        (Histogram(8), {}, "absolute=True"),
        (Histogram(Log(per_decade=9), absolute=True), {}, "even bins from 0"),
        (Histogram(8, (1, 2), absolute=True), {"method": "mse"}, "even bins from 0"),
        (Histogram([0, 1, 3], absolute=True), {}, "even bins from 0"),
        (Histogram(8, absolute=True), {"method": "kl"}, "method must be"),
        (Histogram(8, absolute=True), {"bits": 1}, "bits must be from 2"),
        (Histogram(8, absolute=True), {"method": "percentile", "percentile": 101}, "0 and 100"),
        (Histogram(8, absolute=True).fill([1], -1), {}, "not negative"),
    ],
)
def test_bad_arguments_are_refused(histogram, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        histogram.clip_threshold(**arguments)
