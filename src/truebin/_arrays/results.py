"""Gives results the dtype, unit or time zone that the caller expects, and writes to `out`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from truebin import _arguments
from truebin._arrays import intake, quantities, tensors
from truebin._arrays.column import GRAPH
from truebin._arrays.libraries import is_instance, is_lazy
from truebin._arrays.number_type import Array


def require_fit(lowest: int, highest: int, dtype: np.dtype[Any], what: str) -> None:
    """Raises an OverflowError unless an integer dtype can hold both `lowest` and `highest`."""
    half = 1 << (8 * dtype.itemsize - 1)
    least, most = (-half, half - 1) if dtype.kind == "i" else (0, 2 * half - 1)
    if lowest < least or highest > most:
        culprit = lowest if lowest < least else highest
        raise OverflowError(f"{what} of {culprit} does not fit dtype {dtype}")


def converted(totals: Array, dtype: np.dtype[Any]) -> Array:
    """Converts counts or sums of weights to `dtype`.

    Raises an OverflowError if a total would wrap or become infinite, or an integer would round.
    """
    if totals.dtype == dtype or totals.size == 0:
        return totals.astype(dtype, "C", copy=False)
    if dtype.kind in "iu":
        require_fit(int(totals.min()), int(totals.max()), dtype, "a count")
        return totals.astype(dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        narrow = totals.astype(dtype)
        lost = np.isinf(narrow) & np.isfinite(totals)
        if totals.dtype.kind == "i":
            lost |= narrow.astype(np.int64) != totals
    if lost.any():
        raise OverflowError(f"a count of {totals[lost][0]} does not fit dtype {dtype}")
    return narrow


def are_rounded_together(edges: Any, narrow: Any) -> Any:
    """Tells for each row of `edges` whether two differ that are equal in its `narrow` copy."""
    return ((narrow[..., 1:] == narrow[..., :-1]) & (edges[..., 1:] != edges[..., :-1])).any(-1)


def with_unit_or_zone(found: Any, given: Any) -> Any:
    """Gives values that were found in `given`, such as quantiles, its unit or its time zone."""
    if is_instance(given, "xarray", "DataArray"):
        has_unit = quantities.is_quantity(given.data)
        return found.copy(data=quantities.like(found.data, given.data)) if has_unit else found
    if quantities.is_quantity(given):
        return quantities.like(found, given)
    if not isinstance(found, np.ndarray | np.datetime64) or found.dtype.kind != "M":
        return found
    if (zone := intake.read(given, "a").type.zone) is None:
        return found
    return _with_zone(found, zone, type(given).__module__)


def _with_zone(found: Any, zone: Any, module: str) -> Any:
    """Converts times in UTC to a type that has a zone, since NumPy's datetimes have none.

    A vector becomes an array of pandas, Polars or Arrow, according to the `module` of the input.
    Any other shape becomes datetime objects.
    """
    if "pandas" in module:
        naive = sys.modules["pandas"].DatetimeIndex(np.ravel(found))
        flat = naive.tz_localize("UTC").tz_convert(zone)
        return flat if found.ndim == 1 else flat.to_numpy(object).reshape(found.shape)[()]
    import pyarrow as pa

    naive_array = pa.array(np.ravel(found), from_pandas=True)
    flat = naive_array.cast(pa.timestamp(naive_array.type.unit, zone))
    if found.ndim != 1:
        return np.array(flat.to_pylist(), object).reshape(found.shape)[()]
    return sys.modules["polars"].Series(flat) if "polars" in module else flat


def require_writable(out: Any, like: object) -> None:
    """Refuses an `out` that is not a writable array of NumPy or of the library of `like`."""
    if isinstance(out, np.ndarray):
        is_writable = out.flags.writeable
    elif tensors.is_torch(out) and tensors.is_torch(like):
        is_writable = not _arguments.repeats_elements(out.shape, out.stride())
    elif is_instance(out, "cupy", "ndarray") and is_instance(like, "cupy", "ndarray"):
        is_writable = not _arguments.repeats_elements(out.shape, out.strides)
    else:
        raise TypeError(
            "out must be a NumPy array, or a tensor or CuPy array as the values are, "
            f"not {type(out).__name__}"
        )
    if not is_writable or len(out.shape) == 0:
        raise ValueError("out must be a writable array with at least one axis")


def stored(results: Sequence[Any], out: Any) -> tuple[Any, ...]:
    """Writes the counts, which are the first result, to `out`. Returns `out` and the edges."""
    counts, *edges = results
    if isinstance(out, np.ndarray) and not isinstance(counts, np.ndarray):
        if is_lazy(counts):  # An array in memory cannot be filled later.
            if not np.isnan(counts.size):
                _require_shape(out, counts)
            counts, *edges = sys.modules["dask"].compute(*results)
        elif (column := intake.read(counts, "out")).place == GRAPH:
            raise TypeError("out is a NumPy array, which a graph cannot write to")
        else:
            counts, _ = intake.on_host(column).as_numpy()
    _require_shape(out, counts)
    out[...] = counts
    return out, *edges


def _require_shape(out: Any, counts: Any) -> None:
    if tuple(out.shape) != tuple(counts.shape):
        raise ValueError(
            f"out has shape {tuple(out.shape)}, but the result has shape {tuple(counts.shape)}"
        )
