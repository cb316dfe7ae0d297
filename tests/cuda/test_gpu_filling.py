"""A Histogram holds the same whether its values came from a GPU or from the host."""

import ml_dtypes
import numpy as np
import pytest
from like_host import eighths, on_device, tenths

from reference import inputs
from truebin import Histogram, Log, Width


def assert_same(found, expected):
    assert found.to_dict() == expected.to_dict()
    assert found.values().dtype == expected.values().dtype


def fill_both(gpu, found, expected, values, weights=None, where=None):
    found.fill(on_device(gpu, values), on_device(gpu, weights), where=on_device(gpu, where))
    expected.fill(values, weights, where=where)


@pytest.mark.parametrize(("bounds", "closed"), [((-2, 2), "left"), (None, "right")])
@pytest.mark.parametrize("weights", [None, "i8", "f4"])
def test_a_fill_adds_what_it_adds_on_the_host(bounds, closed, weights, gpu, rng):
    values, where = tenths(rng, 20_000, "f8"), rng.random(20_000) < 0.9
    values[5], where[5] = 1e308, True
    weights = weights and eighths(rng, values.size).astype(weights)
    both = [Histogram(20, bounds, closed=closed) for _ in range(2)]
    fill_both(gpu, *both, values, weights, where)
    assert_same(*both)


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize(
    "asked",
    [(16,), (16, (0, 3)), ([-1, 0, 0.3, 9],), (Width(0.5),), (Log(per_octave=2),)],
    ids=repr,
)
def test_each_channel_is_filled_as_on_the_host(asked, absolute, on_cupy, rng):
    both = [Histogram(*asked, absolute=absolute, axis=(0, 2)) for _ in range(2)]
    for scale in ([1, 0.01, np.nan, 0], [1, 50, np.nan, 0], [0.5, 1, 3, 0]):
        values = tenths(rng, (3, 4, 200)) * np.float32(scale).clip(1e-40)[:, np.newaxis]
        fill_both(on_cupy, *both, values)
    assert_same(*both)


@pytest.mark.parametrize("dtype", ["i1", "u8", ml_dtypes.bfloat16, "f8"], ids=str)
def test_channels_grow_to_the_ends_of_their_type(dtype, on_cupy, rng):
    both = [Histogram(8, axis=1, closed="right") for _ in range(2)]
    values = rng.choice(inputs.extremes(np.dtype(dtype)), (40, 3))
    fill_both(on_cupy, *both, values)
    assert_same(*both)
