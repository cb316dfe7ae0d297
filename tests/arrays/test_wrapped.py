"""Arrays that are spread out, lazy, or wrapped in a variable or a list."""

import os
import subprocess
import sys
import weakref
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import jax
import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import torch
import xarray as xr

from truebin import Histogram, histogram


def test_a_dtensor_is_counted_over_its_mesh(tmp_path):
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [sys.executable, Path(__file__).with_name("on_a_mesh.py"), tmp_path / "meeting"]
    subprocess.run(command, env=os.environ | loopback, check=True, timeout=300)


@pytest.mark.parametrize("bounds", [None, (0, 64)])
def test_fill_holds_few_of_dasks_chunks_at_once(bounds):
    alive, most = [], []

    def chunk(block_id):
        values = np.full(1000, float(block_id[0]))
        alive.append(weakref.ref(values))
        most.append(sum(one() is not None for one in alive))
        return values

    lazy = da.map_blocks(chunk, chunks=((1000,) * 64,), meta=np.empty(0))
    with dask.config.set(scheduler="sync"):
        assert Histogram(64, bounds).fill(lazy).values().tolist() == [1000] * 64
    assert max(most) <= 2


def test_values_in_memory_give_results_in_memory_whatever_goes_with_them():
    frame = pd.DataFrame({"x": [0, 1, 1, 3], "w": [1, 2, 4, 8], "kind": [2, 2, 3, 3]})
    lazy = dd.from_pandas(frame.astype({"kind": "category"}), npartitions=2)
    for weights in (lazy.w, da.from_array(frame.w.to_numpy(), 3)):
        counts, edges = histogram(frame.x, 3, weights=weights)
        assert (type(counts), type(edges), counts.tolist()) == (np.ndarray, np.ndarray, [1, 6, 8])
    assert Histogram(2, (2, 4)).fill(lazy.kind, frame.w).values().tolist() == [3, 12]


def test_names_line_up_the_other_arguments_of_values_that_have_none():
    weights = xr.DataArray([[1, 2], [4, 8]], dims=("lat", "lon"))
    where = xr.DataArray([[True, False], [True, True]], dims=("lon", "lat"))
    assert histogram(np.ones((2, 2)), 1, weights=weights, where=where).counts.tolist() == [11]


def test_the_weights_of_a_keras_layer_are_read_in_any_argument_of_a_graph():
    layer = keras.layers.Dense(2, kernel_initializer="ones")
    layer.build((None, 3))

    def counts():
        return histogram(layer.kernel, 2, (0, 2), weights=layer.kernel).counts

    assert counts().tolist() == tf.function(counts)().numpy().tolist() == [0, 6]


@pytest.mark.parametrize(
    ("tensor", "compiled"),
    [
        (jax.numpy.asarray, jax.jit),
        (tf.constant, tf.function),
        (torch.tensor, lambda function: torch.compile(function, fullgraph=True, backend="eager")),
    ],
    ids=["jax", "tensorflow", "torch"],
)
def test_lists_of_scalar_tensors_are_read_in_a_graph(tensor, compiled):
    def counts(x):
        return histogram([x[0], x[1], x[2]], [0, x[1], 9], weights=[x[2], x[2], x[1]]).counts

    assert np.asarray(compiled(counts)(tensor([1.0, 2, 4]))).tolist() == [4, 6]
