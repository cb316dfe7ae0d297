"""Builds result tables for pandas, Polars and Arrow from NumPy arrays, with zones and types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from truebin._arguments import shown
from truebin._arrays import times
from truebin._arrays.number_type import Array


class NamedColumn(NamedTuple):
    """One column of a result table, before it is converted to the table's library."""

    name: str
    values: Array  # It may be masked. Times are in UTC.
    zone: Any = None
    dtype: Any = None  # For labels: the dtype of the input column, in the table's own library.


def require_distinct(names: Sequence[str]) -> None:
    if clashes := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"two columns would be called {shown(clashes[0])}: rename that axis")


def in_pandas(column: NamedColumn) -> Any:
    """Converts a column to an array that pandas can put into a frame or an index."""
    import pandas as pd

    _, values, zone, dtype = column
    if values.dtype.kind in "mM":
        index = pd.Index(_in_a_common_unit(values, "s"))
        return index if zone is None else index.tz_localize("UTC").tz_convert(zone)
    if isinstance(values, np.ma.MaskedArray):
        return pd.arrays.IntegerArray(values.data, np.ma.getmaskarray(values))
    if isinstance(dtype, pd.CategoricalDtype) and not set(values) <= {*dtype.categories, None}:
        dtype = "category"  # A Dask column need not know its categories, so pandas finds them.
    if dtype is None:
        return values
    if isinstance(dtype, np.dtype) and dtype.kind in "biu" and values.dtype.hasobject:
        dtype = None  # The labels may include a null, which NumPy's integers and bools cannot hold.
    return pd.Series(values, dtype=dtype).array


def in_arrow(column: NamedColumn) -> Any:
    """Converts a column to an Arrow array."""
    import pyarrow as pa

    _, values, zone, dtype = column
    if values.dtype.kind in "mM":
        array = pa.array(_in_a_common_unit(values, "s", keeps_dates=True), from_pandas=True)
        if zone is None:
            return array
        return array.cast(pa.timestamp(array.type.unit, times.name_of_zone(zone)))
    if dtype is not None and pa.types.is_dictionary(dtype):
        return pa.array(values.tolist(), dtype.value_type).dictionary_encode().cast(dtype)
    return pa.array(values.tolist() if values.dtype.hasobject else values, dtype)


def in_polars(column: NamedColumn) -> Any:
    """Converts a column to a Polars Series."""
    import polars as pl

    name, values, zone, dtype = column
    if values.dtype.kind in "mM":
        series = pl.Series(name, _in_a_common_unit(values, "ms", keeps_dates=True))
        if zone is None:
            return series
        return series.dt.replace_time_zone("UTC").dt.convert_time_zone(times.name_of_zone(zone))
    if isinstance(values, np.ma.MaskedArray):
        return pl.Series(name, values.tolist(), pl.Series(values.data[:0]).dtype)
    series = pl.Series(name, values.tolist() if values.dtype.hasobject else values)
    return series if dtype is None else series.cast(dtype)


def as_table(columns: Sequence[NamedColumn], library: str) -> Any:
    """Makes a table of "pandas", "polars" or "pyarrow", or for any other library a dict."""
    require_distinct([column.name for column in columns])
    if library == "pandas":
        import pandas as pd

        return pd.DataFrame({column.name: in_pandas(column) for column in columns})
    if library == "polars":
        import polars as pl

        return pl.DataFrame([*map(in_polars, columns)])
    if library == "pyarrow":
        import pyarrow as pa

        return pa.table({column.name: in_arrow(column) for column in columns})
    return {column.name: column.values for column in columns}


def _in_a_common_unit(values: Array, coarsest: str, keeps_dates: bool = False) -> Array:
    """Converts times to a unit that tables support: their own, or `coarsest` if that is finer.

    With `keeps_dates`, datetimes in days or longer units become dates instead.
    """
    if keeps_dates and values.dtype.kind == "M" and np.datetime_data(values.dtype)[0] in "DWMY":
        return values.astype("M8[D]")
    return values.astype(np.result_type(values.dtype, f"{values.dtype.kind}8[{coarsest}]"))
