"""One call of each kind, large enough for the pool, with answers that follow from arithmetic."""

import numpy as np

import truebin

BINS = 50
REPEATS = 12_000


def ramp(dtype="f4"):
    """Each of 0 ... BINS - 1, REPEATS times."""
    return np.tile(np.arange(BINS, dtype=dtype), REPEATS)


def check_every_operation(threads=4):
    values, bounds = ramp(), (0, BINS)
    options = {"threads": threads}
    assert (truebin.histogram(values, BINS, bounds).counts == REPEATS).all()
    assert (truebin.histogram(values, BINS, **options).counts == REPEATS).all()
    assert (truebin.histogram_fixed_width(ramp("u1"), bounds, BINS, **options) == REPEATS).all()
    assert (truebin.histogram_fixed_width_bins(values, bounds, BINS, **options) == values).all()
    sums, _ = truebin.histogram(values, BINS, bounds, weights=values, **options)
    assert (sums == REPEATS * np.arange(BINS)).all()
    rows, _ = truebin.histogram(values.reshape(100, -1), BINS, "slice", axis=1, **options)
    assert (rows == REPEATS // 100).all()
    square, _, _ = truebin.histogram2d(values, values, BINS, [bounds] * 2, **options)
    assert (square == REPEATS * np.eye(BINS)).all()


def endless(dtype="f4"):
    """Hours of work in a few bytes."""
    return np.broadcast_to(np.arange(1000).astype(dtype), (2**36, 1000))
