"""A fill of few points adds to the cells where they are, and gives what one large fill does."""

import tracemalloc

import numpy as np
import pyarrow as pa
import pytest

from truebin import Histogram, Log, Width, _core

BINS = [(7, (-2, 2)), ([-1, 0, 0.3, 9],), (16,), (Width(0.5),), (Log(per_decade=2),)]


def steps_of(rng, dtype):
    """Returns 30 steps of a grid of 4 by 100 that spread out, with all that is not in a bin."""
    values = np.round(rng.normal(size=(30, 4, 100)) * np.arange(1, 31)[:, None, None], 1)
    if dtype != "i2":
        values.flat[::37] = rng.choice([np.nan, np.inf, -np.inf, 0], values.flat[::37].size)
    return values.astype(dtype)


@pytest.mark.parametrize("asked", BINS, ids=repr)
@pytest.mark.parametrize("axis", [None, 0, (0, 2), (0, 1)])
@pytest.mark.parametrize(("dtype", "weights"), [("f4", None), ("f8", "f4"), ("i2", "u8")])
def test_step_by_step_equals_all_at_once(asked, axis, dtype, weights, isa, rng, monkeypatch):
    values, where = steps_of(rng, dtype), rng.random((30, 1, 100)) < 0.9
    weights = weights and (rng.integers(0, 24, values.shape) / 8).astype(weights)
    with monkeypatch.context() as patch:
        patch.setattr(_core, "fill", lambda *_: False)
        at_once = Histogram(*asked, axis=axis).fill(values, weights, where=where)
    monkeypatch.delattr(_core, "count")
    monkeypatch.delattr(_core, "count_by_slice")
    stepwise = Histogram(*asked, axis=axis)
    for step in np.split(np.arange(30), 30):
        stepwise.fill(values[step], None if weights is None else weights[step], where=where[step])
    assert stepwise.to_dict() == at_once.to_dict()


def test_each_grid_cell_gets_its_own_value(isa):
    grid = np.arange(6.0).reshape(1, 2, 3)
    histogram = Histogram(6, (0, 6), axis=0).fill(grid, 2).fill(grid[:, ::-1], 0.5)
    expected = 2 * np.eye(6).reshape(2, 3, 6) + 0.5 * np.eye(6).reshape(2, 3, 6)[::-1]
    assert histogram.values().tolist() == expected.tolist()
    assert histogram.variances().tolist() == (expected**2).tolist()


def test_a_value_of_another_type_between_the_extremes_can_need_a_new_bin():
    """The float32 nearest to 0.7 lies on that edge, but as a float64 it lies below."""
    single = np.float32(0.7)
    histogram = Histogram(Width(0.1)).fill(np.array([single, 1], "f4")).fill(float(single))
    assert (histogram.edges[0], histogram.values()[:2].tolist()) == (0.6, [1, 1])


def test_single_numbers_keep_the_extremes_and_the_bins_of_each_sign():
    histogram = Histogram(Log(per_decade=1))
    for number in (5.0, 5.0, 500.0, 50.0, -50.0, 0.5, 0.0, -0.5, float("nan")):
        histogram.fill(number)
    assert histogram.edges.tolist() == [-100, -10, -1, -0.1, 0.1, 1, 10, 100, 1000]
    assert histogram.values().tolist() == [1, 0, 1, 1, 1, 2, 1, 1]
    assert (histogram.min, histogram.max, histogram.missing) == (-50, 500, 1)


def test_a_sum_that_overflows_takes_back_the_moves_of_its_slices():
    histogram = Histogram(2, axis=0).fill([[0.0, 1.0], [1.0, 0.0]], [[2**62], [2**62 - 9]])
    before = histogram.to_dict()
    with pytest.raises(OverflowError):
        histogram.fill([[9.0, 0.0], [0.0, 0.0]], [[1], [2**62]])
    assert histogram.to_dict() == before


def test_integer_weights_may_pass_int64_on_the_way():
    histogram = Histogram(1, (0, 1)).fill([0.0], [2**62])
    assert histogram.fill([0.0, 0.0], [2**62, -(2**62)]).values().tolist() == [2**62]


@pytest.mark.parametrize(
    ("make", "values"),
    [
        (lambda: Histogram(10**6, (0, 1)), np.array([0.5])),
        (lambda: Histogram(10**6), pa.chunked_array([[0.5], [None]])),
        (lambda: Histogram(Log(per_decade=10**5)).fill([1e-5, 1e5]), 0.5),
        (lambda: Histogram(10**4, (0, 1), axis=0), np.full((1, 100), 0.5)),
        (lambda: Histogram(10**4, axis=0), np.full((1, 100), 0.5)),
    ],
)
def test_a_repeated_small_fill_allocates_nothing_like_the_histogram(make, values):
    histogram = make().fill(values, 0.5)
    tracemalloc.start()
    try:
        histogram.fill(values, 0.25).fill(values)
        assert tracemalloc.get_traced_memory()[1] < 10**5  # The cells have 8 MB.
    finally:
        tracemalloc.stop()
