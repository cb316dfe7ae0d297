"""Inputs that were once misread or refused. They are made up, and their answers model-made."""

from decimal import Decimal

import numpy as np
import pytest

import truebin
from truebin import Histogram, histogram


def test_a_16_bit_image_is_unsigned():
    from PIL import Image

    image = Image.fromarray(np.uint16([[100, 40000]]))
    assert histogram(image, 2, (0, 65536)).counts.tolist() == [1, 1]


def test_a_frame_keeps_each_columns_type():
    import pandas as pd

    frame = pd.DataFrame({"a": (np.arange(10) / 10).astype("f4"), "n": np.zeros(10, int)})
    assert histogram(frame, 10, (0, 1), axis=0).counts[0].tolist() == [1] * 10


def test_a_dask_array_keeps_its_mask_in_fill():
    import dask.array as da

    filled = Histogram(2, (0, 4)).fill(
        da.from_array(np.ma.array([0.0, 1, 2, 3], mask=[0, 0, 1, 1]))
    )
    assert (filled.values().tolist(), filled.missing) == ([2, 0], 2)


def test_fill_matches_xarrays_weights_by_name():
    import xarray as xr

    values = xr.DataArray([[1.0, 1], [3, 3]], dims=("lat", "lon"))
    weights = xr.DataArray([10, 1], dims="lat")
    assert Histogram(2, (0, 4)).fill(values, weights).values().tolist() == [20, 2]


def test_edges_in_another_unit():
    from astropy import units

    assert histogram([1, 2, 3] * units.km, [0, 1500, 4000] * units.m).counts.tolist() == [1, 2]


def test_text_bounds_are_in_the_columns_zone():
    import pandas as pd

    times = pd.Series(pd.to_datetime(["2031-05-05 22:00", "2031-05-05 23:00", "2031-05-06 22:00"]))
    local = times.dt.tz_localize("America/Chicago")
    assert histogram(local, 2, ("2031-05-05", "2031-05-07")).counts.tolist() == [2, 1]


def test_a_decimal_column():
    import polars as pl

    prices = pl.Series([Decimal("0.10"), Decimal("0.30"), None, Decimal("0.50")])
    assert histogram(prices, 2, (0, 0.6)).counts.tolist() == [1, 2]


def test_a_large_integer_edge_beside_infinity():
    assert histogram(np.array([2**53]), [0, 2**53 + 1, np.inf]).counts.tolist() == [1, 0]


def test_bounds_mean_the_same_under_jit():
    import jax

    with jax.enable_x64():
        values = jax.numpy.array(2**53 + np.arange(4))
        bounds = Decimal(2**53 + 1), Decimal(2**53 + 3)
        assert jax.jit(lambda x: histogram(x, 2, bounds).counts)(values).tolist() == [1, 2]


def test_none_is_no_data():
    with pytest.raises(TypeError, match="None"):
        histogram(None)


def test_auto_bins_beside_an_outlier():
    """NumPy before 2.3 has no cap on its own estimator."""
    assert histogram([0.0, 1, 2, 3, 4, 5, 6, 7, 1e15], "auto").counts.tolist() == [8, 0, 0, 0, 0, 1]


def test_quantiles_lie_within_the_data():
    assert Histogram(2048).fill([1e-8] * 1000).quantile(0.5) == 1e-8
    assert Histogram(10).fill([5, 5, 5, 100]).quantile([0, 1]).tolist() == [5, 100]


def test_a_sparse_gradient():
    import torch

    table = torch.nn.Embedding(5, 2, sparse=True)
    table(torch.tensor([0, 0, 4])).sum().backward()
    assert histogram(table.weight.grad, 3, (0, 3)).counts.tolist() == [6, 2, 2]


def test_a_keras_variable_in_a_graph():
    import keras
    import tensorflow as tf

    weight = keras.Variable(np.float32([0, 1, 1, 3]))
    step = tf.function(
        lambda: truebin.histogram_fixed_width(weight, [0.0, 4.0], 2), autograph=False
    )
    assert step().numpy().tolist() == [3, 1]
