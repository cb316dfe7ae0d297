"""Quantiles on the device, by repeated counts, are those of the host."""

import ml_dtypes
import numpy as np
import pytest
from gpu_arrays import HAS_GPU
from like_host import assert_like_host, tenths

import truebin
from manual import ROOT
from truebin import Categories, Quantiles

Q = [0, 0.3, 0.3, 0.77, 1]


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_every_type(on_cupy, rng, dtype):
    size = np.dtype(dtype).itemsize
    values = (
        np.frombuffer(rng.bytes(300 * size), dtype).copy()
        if dtype != "?"
        else rng.random(300) < 0.4
    )
    if values.dtype.kind == "f":
        values[:4] = np.inf, -np.inf, 0, -0.0
    elif dtype != "?":
        values[:2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    assert_like_host(on_cupy, "quantile", values, Q, method="lower")


def test_slices_masks_magnitudes_and_weights(gpu, rng):
    values, weights = tenths(rng, (3, 200)), rng.integers(0, 4, (3, 200))
    assert_like_host(gpu, "quantile", values, Q, 1, absolute=True, where=weights > 0)
    assert_like_host(gpu, "median", values, 1, weights=weights)
    assert_like_host(gpu, "quantile", values, Q, weights=weights / 10)
    assert gpu.get(truebin.median(gpu.put(values))) == truebin.median(values)


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_bad_weights_are_refused(on_cupy, weight):
    with pytest.raises(ValueError, match="finite and not negative"):
        truebin.median(on_cupy.put(np.ones(2)), weights=on_cupy.put(np.array([5.0, weight])))


def test_statistics_and_bins(on_cupy, rng):
    keys, values = rng.integers(0, 3, (2, 150)), tenths(rng, (2, 150))
    assert_like_host(
        on_cupy, "aggregate", keys, values, ["median", "count", "p90"], Categories(), axis=1
    )
    assert_like_host(on_cupy, "histogram", values, Quantiles(5))
    assert_like_host(on_cupy, "histogram", values, "fd", (-1, 2))


def test_a_mean_of_finite_values_is_finite(on_cupy):
    keys, values = np.array([0, 0, 1]), np.array([1.2e308, 1.6e308, 5])
    assert_like_host(on_cupy, "aggregate", keys, values, "mean", 2)


@pytest.fixture
def benchmark_rows(on_torch, monkeypatch, rng):
    """Runs the benchmark of quantiles on a few values."""
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.gpu import quantiles

    if not HAS_GPU:
        monkeypatch.setattr("torch.cuda.synchronize", lambda: None)
    values, types = rng.standard_normal(300), (np.float32, ml_dtypes.bfloat16)
    spreads = {one.__name__: on_torch.put(values.astype(one)) for one in types}
    return lambda: list(quantiles.rows(spreads, lambda one: [one.sum], rounds=0))


def test_the_benchmark_finds_the_quantiles_of_kthvalue_and_of_a_sort(benchmark_rows):
    timed = [[cell.endswith(" ms") for cell in row[1:]] for row in benchmark_rows()]
    assert timed == [[True] * 4, [True] * 4, [True, False, True, True]] * 2


def test_the_benchmark_times_no_wrong_quantile(benchmark_rows, monkeypatch):
    quantile = truebin.quantile
    monkeypatch.setattr(truebin, "quantile", lambda a, q, method: quantile(a, q, method="higher"))
    with pytest.raises(AssertionError, match="of truebin are not those of a sort"):
        benchmark_rows()
