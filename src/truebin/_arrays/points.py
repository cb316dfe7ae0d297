"""Takes the sample of `histogramdd` apart into one array for each dimension."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from truebin._arrays import intake, lazy, tables, tensors
from truebin._arrays.column import DASK, Foreign
from truebin._arrays.libraries import is_instance, is_lazy
from truebin._arrays.parameters import shape_of

# The most dimensions that a NumPy array, and so the array of counts, can have.
_MOST_DIMENSIONS = 32 if np.__version__.startswith("1.") else 64


def coordinates_of(sample: Any) -> tuple[dict[str, Any], Any]:
    """Splits a sample into one array for each dimension, keyed by its name in error messages.

    As in NumPy, an array has a row for each point, and a list an entry for each dimension. Also
    returns the array whose library the results should be of.
    """
    like = sample
    if isinstance(sample, (list, tuple)):
        arrays = [entry for entry in sample[:_MOST_DIMENSIONS] if shape_of(entry)]
        like = (arrays or sample or [sample])[0]
        coordinates = list(sample) if arrays else None
    elif lazy.is_table(sample) and sample.ndim == 2:
        coordinates = _columns_of_lazy_frame(sample)
    else:
        coordinates = tables.columns_of(sample) or _columns_of_array(sample)
    return named(coordinates) if coordinates else {"sample": sample}, like


def has_dimensions(sample: Any) -> bool:
    """Tells whether `sample` is a tuple of arrays, even 0-d ones, and not a tuple of numbers."""
    return isinstance(sample, tuple) and any(
        shape_of(entry) or (hasattr(entry, "ndim") and not isinstance(entry, np.generic))
        for entry in sample[:_MOST_DIMENSIONS]
    )


def named(coordinates: Sequence[Any]) -> dict[str, Any]:
    """Keys the array of each dimension by its name in error messages."""
    require_few(len(coordinates))
    return {f"sample[{index}]": array for index, array in enumerate(coordinates)}


def leader_of(arrays: Sequence[Any]) -> Any:
    """Returns the array whose library the results are of: the first Dask array, or else the first.

    Python's numbers and text are passed over, since they belong to no library.
    """
    for array in arrays:
        if type(array) is not np.ndarray and is_lazy(array):
            return array
    for array in arrays:
        if not isinstance(array, (int, float, str)):
            return array
    return arrays[0]


def require_few(dimensions: int, most: int = _MOST_DIMENSIONS) -> None:
    """Refuses a sample with too many dimensions, which is usually a transposed one."""
    if dimensions > most:
        raise ValueError(
            f"sample has {dimensions} dimensions, but the limit is {most}; "
            "an array must have a row for each point, and a list an entry for each dimension"
        )


def _columns_of_array(sample: Any) -> list[Any] | None:
    """Returns the columns of a two-dimensional array, or None if it has fewer dimensions."""
    shape = shape_of(sample)
    if len(shape) < 2:
        return None
    if len(shape) > 2 or not shape[1]:
        raise ValueError(f"sample must have the shape (points, dimensions), not {shape}")
    require_few(shape[1])
    indices = range(shape[1])
    is_strided_tensor = tensors.is_torch(sample) and sample.layout == sys.modules["torch"].strided
    if is_strided_tensor or is_instance(sample, "xarray", "DataArray"):
        return [sample[:, index] for index in indices]
    whole = intake.read(sample, "sample")
    if not isinstance(whole, Foreign):
        return [whole.column(index) for index in indices]
    if whole.place != DASK:
        return [whole.array[:, index] for index in indices]
    # Dask's own slicing would copy each column.
    rows = whole.array.rechunk({1: -1})
    meta = sys.modules["dask.array"].utils.meta_from_array(rows, 1)
    picks = (itemgetter((slice(None), index)) for index in indices)
    return [rows.map_blocks(pick, drop_axis=1, meta=meta) for pick in picks]


def _columns_of_lazy_frame(frame: Any) -> list[Any]:
    if not frame.columns.is_unique:  # Dask picks columns only by name.
        frame = frame.map_partitions(_numbered_columns, meta=_numbered_columns(frame._meta))
    return [frame.iloc[:, index] for index in range(len(frame.columns))]


def _numbered_columns(partition: Any) -> Any:
    return partition.set_axis(range(len(partition.columns)), axis="columns")
