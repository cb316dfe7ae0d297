"""Integer weights add up exactly, and float weights to the same bits on every run."""

import math

import numpy as np
import pytest

import truebin
from reference import inputs
from truebin import _core


@pytest.mark.parametrize("dtype", inputs.DTYPES, ids=str)
def test_weights_of_every_type(dtype, threads, rng):
    values = rng.integers(0, 7, 300_001)
    weights = rng.choice([0.5, 1, 2, 8], 2 * len(values)).astype(dtype)[::2]
    counts, _ = truebin.histogram(values, 5, (1, 5.5), weights=weights, threads=threads)
    assert counts.dtype == (np.int64 if dtype.kind in "biu" else np.float64)
    assert np.array_equal(counts, np.bincount(values, weights.astype(np.float64))[1:6])


def test_integer_weights_are_exact_however_large_the_partial_sums(threads):
    weights = np.concatenate([np.full(5000, 2**63 - 1), np.full(5000, 1 - 2**63), [2**62 + 1]])
    counts, _ = truebin.histogram(np.zeros(10_001), 1, weights=weights, threads=threads)
    assert counts.tolist() == [2**62 + 1]


@pytest.mark.parametrize(
    "weights",
    [[2**62, 2**62], [-(2**63), -1], np.array([2**63, 0], "u8"), np.full(2, 2**64 - 1, "u8")],
)
def test_a_sum_beyond_int64_is_an_error_unless_it_is_outside_the_range(weights):
    with pytest.raises(OverflowError, match="more than int64 holds"):
        truebin.histogram([0, 0], 1, weights=weights)
    assert truebin.histogram([5, 5], 1, (0, 1), weights=weights).counts.tolist() == [0]


@pytest.mark.parametrize("team", [1, 2, 5])
def test_float_weights_give_the_same_bits_on_every_run_and_instruction_set(team, rng):
    values, weights = rng.random(1_000_000), rng.normal(size=1_000_000)
    before, results = _core.isa(), set()
    for name in _core.isas() * 5:
        _core.use_isa(name)
        counts, _ = truebin.histogram(values, 2, (0, 1), weights=weights, threads=team)
        _core.use_isa(before)
        results.add(counts.tobytes())
    assert len(results) == 1
    assert counts[0] == pytest.approx(math.fsum(weights[values < 0.5]), abs=1e-9)


def test_weights_that_are_dropped_do_not_leak():
    values = [0, 0, 0, np.nan, 9, 1]
    weights = np.ma.array([1, np.nan, np.inf, np.nan, np.nan, 2], mask=[0, 0, 1, 0, 0, 0])
    where = [True, False, True, True, True, True]
    assert truebin.histogram(values, 2, (0, 1), weights=weights, where=where).counts.tolist() == [
        1,
        2,
    ]
