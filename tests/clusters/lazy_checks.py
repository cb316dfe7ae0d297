"""Comparisons of lazy results, and inputs, that the tests in this folder share."""

import dask
import dask.array as da
import numpy as np
from numpy.testing import assert_array_equal


def arrays_in(result):
    if not isinstance(result, tuple | list):
        return [result]
    return [array for part in result for array in arrays_in(part)]


def assert_same(lazy, expected, *, as_declared=True):
    """Every array is lazy, equals the expected one in all, and has the type and shape it claims."""
    arrays = arrays_in(lazy)
    assert all(isinstance(array, da.Array) for array in arrays)
    assert not isinstance(expected, tuple) or type(lazy) is type(expected)
    for array, got, wanted in zip(arrays, dask.compute(*arrays), arrays_in(expected), strict=True):
        # Edges that the data decides are float64, since their type is declared beforehand.
        is_wider = (array.dtype, wanted.dtype) == ("f8", "f4") and "edges" in array.name
        assert_array_equal(got, wanted.astype("f8") if is_wider else wanted, strict=True)
        sizes = zip(array.shape, got.shape, strict=True)
        assert all(np.isnan(claimed) or claimed == size for claimed, size in sizes)
        assert not as_declared or array.dtype == got.dtype


def random_chunks(rng, shape):
    """Uneven, and some of them empty."""
    cuts = (np.sort(rng.integers(0, size + 1, rng.integers(0, 4))) for size in shape)
    return tuple(
        tuple(np.diff([0, *inner, size]).tolist()) for inner, size in zip(cuts, shape, strict=True)
    )


def chunked(rng, array):
    return da.from_array(array, random_chunks(rng, array.shape), asarray=False)


def tenths(rng, shape, dtype=np.float64):
    """From -0.5 to 1.5, so that all lie on edges of ten bins in (0, 1), or outside."""
    return (rng.integers(-5, 16, shape) / 10).astype(dtype)


def refuse_to_compute(*_, **__):
    """As a scheduler."""
    raise AssertionError("something was computed")
