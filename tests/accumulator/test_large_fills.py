"""A large fill whose bins stay reads its values once, and gives what a fill in two passes does."""

import numpy as np
import pyarrow as pa
import pytest

from truebin import Calendar, Categories, Histogram, Log, Width, _core

SIZE = 300_000  # Too many to be added in place, and enough for two threads.
GROWING = [64, Width(0.3), Log(per_decade=3)]


def batches(rng, dtype, shape=(SIZE,)):
    """Returns batches that repeat, pass the extremes a little, jump, and at last repeat again."""
    usual = rng.integers(-40, 90, shape) / 4
    changes = [0, 0, 0, 22.4, 0, -10.2, 300, 0, 0, 2**-14, 0, 0, -900, 0, 0]
    if np.dtype(dtype).kind == "f":
        changes += [np.inf, np.nan, -np.inf]
    found = [usual.copy() for _ in changes]
    for batch, change in zip(found, changes, strict=True):
        batch.flat[rng.integers(batch.size)] = change
    return [batch.astype(dtype) for batch in found]


def sum_of_new_histograms(make, fills):
    """A new histogram has no bins yet, and so always measures before it counts."""
    return sum((make().fill(*arguments) for arguments in fills), make())


def assert_fills_add_up(make, fills):
    histogram = make()
    for arguments in fills:
        histogram.fill(*arguments)
    assert histogram.to_dict() == sum_of_new_histograms(make, fills).to_dict()


@pytest.mark.parametrize("bins", GROWING, ids=repr)
@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", "i2", "i8"])
def test_repeated_fills_grow_as_separate_ones_do(bins, dtype, isa, rng):
    assert_fills_add_up(lambda: Histogram(bins), [(one,) for one in batches(rng, dtype)])


@pytest.mark.parametrize("bins", GROWING, ids=repr)
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((SIZE,), {"absolute": True}),
        ((SIZE,), {"closed": "right"}),
        ((SIZE // 3, 3), {"axis": 0}),
        ((3, SIZE // 3), {"axis": 1}),
        ((100, SIZE // 100), {"axis": 1}),
    ],
    ids=str,
)
def test_so_do_slices_magnitudes_and_weights(bins, shape, options, rng):
    weights = rng.integers(0, 8, shape) / 4
    fills = [(one, weights) for one in batches(rng, "f4", shape)]
    assert_fills_add_up(lambda: Histogram(bins, **options), fills)


@pytest.mark.parametrize("bins", GROWING, ids=repr)
def test_what_a_mask_hides_does_not_extend_the_bins(bins, rng):
    fills = [(np.ma.masked_outside(one, -20, 30),) for one in batches(rng, "f4")]
    assert_fills_add_up(lambda: Histogram(bins), fills)


def test_new_labels_and_days_find_their_bins(rng):
    hours, labels = rng.integers(0, 72, SIZE), rng.integers(0, 3, SIZE)
    fills = [
        ({"day": (hours + later).astype("M8[h]").astype("M8[s]"), "kind": labels + new},)
        for later, new in [(0, 0), (0, 0), (0, 0), (0, 1), (0, 0), (0, 0), (9, 0), (9999, 0)]
    ]
    assert_fills_add_up(lambda: Histogram({"day": Calendar("day"), "kind": Categories()}), fills)


@pytest.mark.parametrize("gap", [np.nan, None])
def test_a_point_without_a_value_for_the_statistics_still_extends_the_axis(gap):
    x, y = np.zeros(SIZE), [1.0] * SIZE
    histogram = Histogram({"x": Width(1)}, of="y")
    for _ in range(3):
        histogram.fill({"x": x, "y": np.array(y)})
    histogram.fill({"x": np.append(x, 2.5), "y": pa.array([*y, gap])})
    assert (histogram.values().tolist(), histogram.missing) == ([4 * SIZE, 0, 0], 1)


def test_weights_that_would_overflow_only_above_the_old_bins_are_counted():
    values, weights = np.zeros(SIZE), np.ones(SIZE, np.int64)
    histogram = Histogram(Width(1000)).fill(values, weights).fill(values, weights)
    values[:2], weights[:2] = [1e5, 2e5], 2**62
    counts = histogram.fill(values, weights).values()
    assert counts[[0, 100, 200]].tolist() == [3 * SIZE - 2, 2**62, 2**62]


@pytest.mark.parametrize("bins", GROWING, ids=repr)
def test_once_the_bins_have_stayed_a_fill_needs_no_pass_to_measure(bins, rng, monkeypatch):
    values = rng.uniform(1, 2, SIZE)
    histogram = Histogram(bins).fill(values).fill(values)
    monkeypatch.delattr(_core, "extents")
    values[-1] = highest = np.nextafter(values.max(), 3)
    histogram.fill(values)
    assert (histogram.values().sum(), histogram.max) == (3 * SIZE, highest)
