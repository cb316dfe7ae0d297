"""Compares a call on a GPU with the same call on the host, which is held to the oracle."""

import numpy as np

import truebin


def assert_identical(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(found, expected)


def on_device(gpu, argument):
    if isinstance(argument, list | tuple):
        return type(argument)(on_device(gpu, one) for one in argument)
    return gpu.put(argument) if type(argument) is np.ndarray else argument


def assert_like_host(gpu, function, *arguments, **options):
    """Every plain NumPy array among the arguments goes to the device first."""
    expected = getattr(truebin, function)(*arguments, **options)
    found = getattr(truebin, function)(
        *(on_device(gpu, one) for one in arguments),
        **{name: on_device(gpu, one) for name, one in options.items()},
    )

    def compare(ours, theirs):
        if isinstance(theirs, np.ndarray):
            return assert_identical(ours if theirs.dtype.hasobject else gpu.get(ours), theirs)
        assert type(ours) is type(theirs)
        if isinstance(theirs, dict):
            assert list(ours) == list(theirs)
            ours, theirs = ours.values(), theirs.values()
        for pair in zip(ours, theirs, strict=True):
            compare(*pair)
        return None

    compare(found, expected)


def tenths(rng, shape, dtype="f4"):
    """On the edges of many grids, with some that are not finite."""
    values = (rng.integers(-40, 41, shape) / 10).astype(dtype)
    values.flat[::97] = np.resize([np.nan, np.inf, -np.inf], values.flat[::97].shape)
    return values


def eighths(rng, shape):
    """Weights whose float64 sums are exact in any order."""
    return rng.integers(-100, 100, shape) / 8
