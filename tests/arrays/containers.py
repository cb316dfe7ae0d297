"""Every container that the intake reads, as a function of a vector and of flags for its nulls."""

import array
from decimal import Decimal
from fractions import Fraction

import dask.array as da
import dask.dataframe as dd
import jax.numpy as jnp
import keras
import numpy as np
import pandas as pd
import pint
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse
import tensorflow as tf
import torch
import unyt
import xarray as xr
from astropy import table, units
from astropy.utils.masked import Masked
from jax.experimental import sparse as jax_sparse


def items(x, nulls, kind=lambda one: one):
    return [None if null else kind(one) for one, null in zip(x.tolist(), nulls, strict=True)]


def exactly(kind):
    return lambda one: one if isinstance(one, bool) else kind(one)


def arrow(x, nulls):
    return pa.array(x, mask=nulls)


def masked(x, nulls):
    return np.ma.array(x, mask=nulls)


def nullable(x, nulls):
    return pd.Series(pd.array(x)).mask(nulls)


def decimals(x, nulls):
    return arrow(x, nulls) if x.dtype == bool else arrow(x, nulls).cast(pa.decimal128(20, 3))


def indexed_slices(x):
    """Each index occurs twice, and the two add up."""
    if x.dtype == bool:
        return tf.constant(x)
    indices = np.tile(np.flatnonzero(x), 2)
    return tf.IndexedSlices(tf.constant(x[indices] / 2), tf.constant(indices), tf.constant(x.shape))


class Exporter:
    """Has only the protocols that it is given."""

    def __init__(self, source, *names):
        self.source = source
        for name in names:
            setattr(self, name, getattr(source, name))


WITH_NULLS = {
    "masked array": masked,
    "list": items,
    "tuple of fractions": lambda x, nulls: tuple(items(x, nulls, exactly(Fraction))),
    "array of decimals": lambda x, nulls: np.array(items(x, nulls, exactly(Decimal)), object),
    "list of masked scalars": lambda x, nulls: list(masked(x, nulls)),
    "astropy masked": lambda x, nulls: Masked(x, nulls),
    "astropy column": lambda x, nulls: table.MaskedColumn(x, mask=nulls),
    "pandas nullable": nullable,
    "pandas objects": lambda x, nulls: pd.Series(items(x, nulls), dtype=object),
    "pandas categories": lambda x, nulls: pd.Series(items(x, nulls), dtype="category"),
    "pandas arrow": lambda x, nulls: pd.Series(pd.arrays.ArrowExtensionArray(arrow(x, nulls))),
    "polars": lambda x, nulls: pl.from_arrow(arrow(x, nulls)),
    "polars decimals": lambda x, nulls: pl.from_arrow(decimals(x, nulls)),
    "arrow": arrow,
    "arrow chunks": lambda x, nulls: pa.chunked_array([arrow(x, nulls)[:1], arrow(x, nulls)[1:]]),
    "arrow decimals": decimals,
    "arrow dictionary": lambda x, nulls: arrow(x, nulls).dictionary_encode(),
    "arrow runs": lambda x, nulls: pc.run_end_encode(pa.concat_arrays([arrow(x, nulls)] * 2))[
        len(x) :
    ],
    "arrow protocol": lambda x, nulls: Exporter(arrow(x, nulls), "__arrow_c_array__"),
    "dask masked": lambda x, nulls: da.from_array(masked(x, nulls), 3, asarray=False),
}
WITHOUT_NULLS = {
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "buffer": lambda x: memoryview(x) if x.dtype == bool else array.array("d", x),
    "array interface": lambda x: Exporter(x, "__array_interface__"),
    "dlpack": lambda x: Exporter(x, "__dlpack__", "__dlpack_device__"),
    "pandas series": lambda x: pd.Series(x, index=np.arange(len(x))[::-1]),
    "pandas index": pd.Index,
    "xarray": xr.DataArray,
    "xarray on dask": lambda x: xr.DataArray(x).chunk(5),
    "dask": lambda x: da.from_array(x, 4),
    "list of dask scalars": lambda x: list(da.from_array(x, 4)),
    "torch": torch.tensor,
    "torch bfloat16": lambda x: torch.tensor(x, dtype=None if x.dtype == bool else torch.bfloat16),
    "torch sparse": lambda x: torch.tensor(x).to_sparse(),
    "list of torch scalars": lambda x: list(torch.tensor(x, requires_grad=x.dtype != bool)),
    "jax": jnp.asarray,
    "jax sparse": lambda x: x if x.dtype == bool else jax_sparse.BCOO.fromdense(x, nse=len(x) + 2),
    "list of jax scalars": lambda x: list(jnp.asarray(x)),
    "tensorflow": tf.constant,
    "tensorflow variable": tf.Variable,
    "tensorflow sparse": lambda x: tf.sparse.from_dense(x),
    "indexed slices": indexed_slices,
    "list of tensorflow scalars": lambda x: list(tf.constant(x)),
    "keras variable": keras.Variable,
    "scipy sparse": scipy.sparse.coo_array,
    "astropy quantity": lambda x: x if x.dtype == bool else x * units.one,
    "pint quantity": pint.Quantity,
    "unyt array": lambda x: unyt.unyt_array(x, ""),
    # With one partition its rows can be paired with any array's.
    "dask column": lambda x: dd.from_pandas(pd.Series(x), npartitions=1),
}
CONTAINERS = WITH_NULLS | {
    name: lambda x, _, make=make: make(x) for name, make in WITHOUT_NULLS.items()
}

# Each with the words by which an error names it.
UNREADABLE = {
    "dict": ({0: 1.0, 1: 2.0}, "dict"),
    "set": ({1.0, 2.0}, "set"),
    "generator": ((one for one in [1.0]), "generator"),
    "list of dicts": ([{}, {}], "dict"),
    "text": (["1", "2"], "text"),
    "objects that are text": (np.array(["1", None], object), "text"),
    "pandas text": (pd.Series(["1", "2"]), "text"),
    "pandas categories of text": (pd.Series(["1", "2"], dtype="category"), "text"),
    "pandas periods": (pd.Series(pd.period_range("2024", periods=2)), "Period"),
    "polars text": (pl.Series(["1", "2"], dtype=pl.Categorical), "text"),
    "polars structs": (pl.Series([{"x": 1}, {"x": 2}]), "struct"),
    "polars objects": (pl.Series([object(), object()]), "object"),
    "arrow bytes": (pa.array([b"1", b"2"]), "binary"),
    "tensorflow text": (tf.constant(["1", "2"]), "text"),
    "torch complex": (torch.ones(2, dtype=torch.complex64), "complex64"),
    "dask complex": (da.ones(2, dtype=complex), "complex128"),
    "xarray dataset": (xr.Dataset({"x": ("n", [1, 2])}), "Dataset"),
}
