"""Every way to tally gives the oracle's counts, at any length and on any number of threads."""

from itertools import product

import numpy as np
import pytest

import truebin
from reference import inputs
from reference.floats import if_available
from truebin import _core

# Around the vectors (4 to 64 lanes), the block (1024) and the threads' chunks.
LENGTHS = sorted(
    {
        max(0, size + step)
        for size in (0, 4, 8, 16, 32, 64, 1024, 2048, 5120, 32768)
        for step in (-1, 0, 1)
    }
    | {100_003}
)
STRATEGIES = {
    "plain": ["f4", "f8"],
    "striped": ["f4", "i8"],
    "pairs": ["f4", "i4"],
    "sliced": ["f4", "f8"],
    "partitioned": ["f4", "f8"],
    "patterns": ["u1", "i1", "?", "i2", ">u2", "f2", *if_available("bfloat16", "float8_e4m3fn")],
}


def strategy_that_ran():
    """Of the last count that did not take the fast path, which no call with `threads` does."""
    return _core.STRATEGIES[_core.last_strategy()]


def can_run(strategy):
    return strategy != "partitioned" or _core.isa() == "avx512_vbmi2"


def assert_ran_where_it_can(strategy):
    assert (strategy_that_ran() == strategy) == can_run(strategy)


def test_every_strategy_is_forced_below():
    assert set(STRATEGIES) == set(_core.STRATEGIES)


@pytest.mark.parametrize(
    ("strategy", "dtype"),
    [(name, np.dtype(one)) for name in STRATEGIES for one in STRATEGIES[name]],
    ids=str,
)
def test_a_forced_strategy_counts_every_length(strategy, dtype, threads, tune, rng):
    tune(forced_strategy=_core.STRATEGIES.index(strategy))
    for bins in (1, 13, 100, 252):
        pool = inputs.hard_values(dtype.newbyteorder("="), -3, 100, bins).astype(dtype)
        picks = rng.integers(len(pool), size=LENGTHS[-1])
        picks[40_000:44_000] = picks[0]  # Whole blocks of one value take a short cut.
        picks[50_000:60_000] = np.where(np.arange(10_000) % 1024 == 77, picks[1], picks[0])
        values, slots = pool[picks], inputs.expected_slots(pool, -3, 100, bins)[picks]
        for length in LENGTHS:
            counts, _ = truebin.histogram(values[:length], bins, (-3, 100), threads=threads)
            expected = np.bincount(slots[:length] + 1, minlength=bins + 3)[1:-2]
            assert np.array_equal(counts, expected), (bins, length)
            assert_ran_where_it_can(strategy)


@pytest.mark.parametrize(
    "bins", [slots - 4 + more for slots in range(64, 513, 64) for more in (0, 1)]
)
def test_partitioning_with_each_number_of_queues(bins, tune, rng):
    tune(forced_strategy=_core.STRATEGIES.index("partitioned"))
    whole = rng.integers(-1, bins + 2, 60_001)
    whole[20_000:40_000] = rng.integers(bins - 2, bins, 20_000)  # One queue takes whole blocks.
    keep = rng.random(len(whole)) < 0.9
    for where in (None, keep):
        counts, _ = truebin.histogram(
            whole.astype("f4") + 0.5, bins, (0, bins), where=where, threads=1
        )
        kept = whole if where is None else whole[keep]
        assert np.array_equal(counts, np.bincount(kept + 1)[1 : bins + 1])
        assert (strategy_that_ran() == "partitioned") == (can_run("partitioned") and bins <= 508)


@pytest.mark.parametrize("step", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("levels", [(0, 256), (254, 256), (63, 65)], ids=str)
def test_bytes_that_lie_apart(step, levels, threads, rng):
    values = rng.integers(*levels, step * 70_001, np.uint8)[::step]
    counts, _ = truebin.histogram(values, 256, (0, 256), threads=threads)
    assert np.array_equal(counts, np.bincount(values, minlength=256))
    assert strategy_that_ran() == "patterns"


@pytest.mark.parametrize("strategy", _core.STRATEGIES)
@pytest.mark.parametrize("axis", [0, 1])
def test_a_tally_is_clean_for_the_next_slice(strategy, axis, threads, tune, rng):
    tune(forced_strategy=_core.STRATEGIES.index(strategy))
    values = rng.integers(0, 200, (3, 7001) if axis else (2500, 70), np.uint8)
    counts, _ = truebin.histogram(values, 200, (0, 200), axis=axis, threads=threads)
    expected = [np.bincount(one, minlength=200) for one in np.moveaxis(values, axis, 1)]
    assert np.array_equal(counts, expected)
    assert_ran_where_it_can(strategy)


@pytest.mark.parametrize("strategy", _core.STRATEGIES)
def test_the_tuning_constants_lead_to_each_strategy(strategy, tune, rng):
    tune(sliced_max_slots=16, partitioned_max_slots=32, pairs_max_slots=64, striped_max_slots=256)
    bins = {"sliced": 10, "partitioned": 20, "pairs": 50, "striped": 200}.get(strategy, 1000)
    values = rng.integers(0, 256, 50_000).astype("u1" if strategy == "patterns" else "f4")
    truebin.histogram(values, bins, (0, 256), threads=1)
    assert_ran_where_it_can(strategy)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "u8"])
def test_indices_at_every_length(dtype, threads, rng):
    values = rng.choice(inputs.hard_values(dtype, 0.1, 70, 30), LENGTHS[-1])
    expected = inputs.expected_indices(values, 0.1, 70, 30)
    for length, index_type in zip(LENGTHS, ["i1", "i2", "i4", "i8"] * 10, strict=False):
        found = truebin.histogram_fixed_width_bins(
            values[:length], (0.1, 70), 30, index_type, nan="omit", threads=threads
        )
        assert found.dtype == index_type
        assert np.array_equal(found, expected[:length])


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("channels", [2, 3, 4, 5])
def test_the_channels_of_an_image(dtype, channels, threads, tune, rng):
    tune(forced_strategy=_core.STRATEGIES.index("patterns"))
    image = rng.integers(0, 256, (20_003, channels), dtype)
    for pixels in (image, image[:, ::-1], image[:, 1:], image[::-1]):
        counts, _ = truebin.histogram(pixels, 256, (0, 256), axis=0, threads=threads)
        assert np.array_equal(counts, [np.bincount(one, minlength=256) for one in pixels.T])
        assert strategy_that_ran() == "patterns"


def test_large_tables_are_merged_by_several_threads(threads, rng):
    values = rng.integers(-5, 200_005, 1_500_000, np.int32)
    counts = truebin.histogram_fixed_width(values, (0, 200_000), 200_000, threads=threads)
    assert np.array_equal(counts, np.bincount(values.clip(0, 199_999), minlength=200_000))


@pytest.mark.parametrize("dtype", ["f4", "u1"])
def test_more_than_four_billion_equal_values(dtype):
    values = np.broadcast_to(np.ones(1, dtype), 2**32 + 5)
    assert truebin.histogram(values, 2, (0, 2)).counts.tolist() == [0, 2**32 + 5]
    with pytest.raises(OverflowError, match="4294967301 does not fit dtype int32"):
        truebin.histogram_fixed_width(values, (0, 2), 2)


def test_more_than_four_billion_in_one_bin_that_differ():
    row = np.arange(2**16, dtype=np.uint32).astype(np.uint8)
    values = np.broadcast_to(row, (2**16 + 1, 2**16))
    assert truebin.histogram(values, 1, (0, 255)).counts.tolist() == [2**32 + 2**16]


@pytest.mark.parametrize(
    ("method", "dtype", "lo"),
    [
        ("direct", "int64", 0),  # Small integers work as float32, and larger ones as float64.
        ("direct", "int64", 2**30),
        *product(["through_zero", "formula"], ["float32", "float64"], [0]),
    ],
)
@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize("tally", ["plain", "striped", "pairs", "partitioned", "weights"])
def test_a_block_is_tallied_while_the_next_is_located(method, dtype, lo, closed, tally, tune, rng):
    strategy = -1 if tally == "weights" else _core.STRATEGIES.index(tally)
    tune(forced_method=_core.METHODS.index(method), forced_strategy=strategy)
    grid = lo, lo + 32, 16
    binning = _core.Binning.from_range(_core.TYPES.index(dtype), *grid, closed == "right")
    assert _core.METHODS[binning.method] == method
    values = rng.choice(inputs.hard_values(dtype, *grid), 5 * 1024 + 3)
    values[2000:3500:2] = lo + 4  # Slots that repeat go to the stripes.
    weights = rng.integers(1, 9, len(values)).astype("f4") if tally == "weights" else None
    counts, _ = truebin.histogram(values, 16, grid[:2], weights=weights, closed=closed, threads=1)
    assert_ran_where_it_can("plain" if tally == "weights" else tally)
    slots = inputs.expected_slots(values, *grid, closed)
    assert np.array_equal(counts, np.bincount(slots + 1, weights, 19)[1:-2])
