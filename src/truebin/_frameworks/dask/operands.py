"""Array arguments become grids of blocks, cut at the same places as the values."""

# mypy: allow-untyped-calls
from __future__ import annotations

import math
import sys
from collections.abc import Callable, Mapping
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.highlevelgraph import HighLevelGraph

from truebin import _errors
from truebin._arrays import intake
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.tensors import is_instance
from truebin._frameworks.dask.grid import Chunks, Grid, as_array, tupled
from truebin._frameworks.dask.reading import Reader


class Operand(NamedTuple):
    """`array` is in memory only until it has been aligned."""

    array: Any
    reader: Reader
    in_table: bool = False  # Then `array` has a second axis, from which the reader picks.

    @property
    def chunks(self) -> Chunks:
        return self.array.chunks[:1] if self.in_table else self.array.chunks  # type: ignore[no-any-return]

    def grid(self, ndim: int) -> Grid:
        """Along the last axes of values that have `ndim`."""
        axes = (0, 1) if self.in_table else tuple(range(ndim - self.array.ndim, ndim))
        return Grid(self.array, axes)

    def beside(self, values: Operand, *, may_broadcast: bool) -> Operand:
        if self.in_table:
            return self._replace(reader=self.reader._replace(broadcast=(False,)))
        array = aligned(self.array, values.chunks, self.reader.argument, may_broadcast)
        broadcast = tuple(may_broadcast and size == 1 for size in array.shape)
        return Operand(array, self.reader._replace(broadcast=broadcast))


def read(arguments: Mapping[str, Any]) -> dict[str, Operand]:
    """From the arguments of one call, by their names."""
    series = {name: one for name, one in arguments.items() if is_frame(one, "Series")}
    partitioned = _from_series(series) if series else {}
    return {
        name: partitioned[name] if name in partitioned else _from_array(one, name)
        for name, one in arguments.items()
    }


def columns_of(table: da.Array, argument: str) -> dict[str, Operand]:
    """Tasks read the columns of a chunk in place, where slicing the array would copy them."""
    number_type, whole_rows = _declared_type(table, argument), table.rechunk({1: -1})
    readers = (
        Reader(f"{argument}[{index}]", number_type, partial(_column, index))
        for index in range(int(table.shape[1]))
    )
    return {reader.argument: Operand(whole_rows, reader, in_table=True) for reader in readers}


def columns_of_frame(frame: Any) -> list[Any]:
    if not frame.columns.is_unique:  # Dask picks columns only by name.
        frame = frame.map_partitions(_numbered_columns, meta=_numbered_columns(frame._meta))
    return [frame.iloc[:, index] for index in range(len(frame.columns))]


def is_frame(value: object, kind: str) -> bool:
    return is_instance(value, "dask.dataframe", kind)


def aligned(array: da.Array | Array, chunks: Chunks, argument: str, may_broadcast: bool) -> Any:
    """`array` as a Dask array with these chunks along the last axes, or one that broadcasts."""
    shape = tuple(map(sum, chunks))
    first = len(shape) - array.ndim
    mismatch = _errors.shapes_differ(argument, array.shape, shape, may_broadcast=may_broadcast)
    if first < 0 or (first > 0 and not may_broadcast):
        raise mismatch
    own = array.chunks if isinstance(array, da.Array) else tuple((size,) for size in array.shape)
    cuts: list[tuple[float, ...]] = []
    for size, has, wanted in zip(array.shape, own, chunks[first:], strict=True):
        if size == 1 and may_broadcast:
            cuts.append((1,))
        elif size == sum(wanted):
            cuts.append(wanted)
        elif not math.isnan(size + sum(wanted)):
            raise mismatch
        elif len(has) == len(wanted):
            cuts.append(has)
        else:
            raise ValueError(
                f"{argument} has {len(has)} chunks along an axis where the values have "
                f"{len(wanted)}, and their sizes are unknown; take both from one dataframe, or "
                "find the sizes with compute_chunk_sizes() or to_dask_array(lengths=True)"
            )
    if isinstance(array, da.Array) and array.size == 0:
        array = np.empty(array.shape, array.dtype)  # Dask declines to rechunk nothing.
    if not isinstance(array, da.Array):
        return da.from_array(array, tuple(cuts), asarray=False)
    changed = {axis: cut for axis, cut in enumerate(cuts) if cut != own[axis]}
    return array.rechunk(changed) if changed else array


def _from_array(given: Any, argument: str) -> Operand:
    if isinstance(given, Operand):
        return given
    if is_instance(given, "xarray", "DataArray") or is_instance(given, "xarray", "Variable"):
        given = given.data
    if is_frame(given, "DataFrame"):
        given = given.to_dask_array()
    elif isinstance(given, list | tuple) and any(isinstance(one, da.Array) for one in given):
        given = da.stack(given)
    if isinstance(given, da.Array):
        return Operand(given, Reader(argument, _declared_type(given, argument)))
    if is_dask_collection(given):
        raise TypeError(
            f"{argument} is a {type(given).__name__}, which has no shape or dtype; "
            "pass a Dask array or a column of a Dask dataframe"
        )
    values, nulls = intake.read(given, argument).as_numpy()
    array = np.ma.masked_array(values, nulls) if nulls.any() else values
    return Operand(array, Reader(argument, intake.read(values, argument).type))


def _from_series(series: Mapping[str, Any]) -> dict[str, Operand]:
    """The blocks stay pandas columns, so that nothing is copied and nulls are kept."""
    (first_name, first), *others = series.items()
    for name, other in others:
        if other.npartitions != first.npartitions:
            raise ValueError(
                f"{name} has {other.npartitions} partitions, but {first_name} has "
                f"{first.npartitions}; take both from one dataframe"
            )
    picks: list[Callable[[Any], Any] | None] = [None]
    if others:
        # As one query, the columns are read once, and a shuffle leaves their rows in one order.
        picks = list(map(itemgetter, range(len(series))))
        first = sys.modules["dask.dataframe"].map_partitions(
            tupled,
            *series.values(),
            meta=(None, object),
            enforce_metadata=False,
            transform_divisions=False,
            align_dataframes=False,
        )
    # Simplifying drops unused columns. Optimising would also regroup each file's partitions.
    query = first.simplify()
    keys = query.__dask_keys__()
    graph = HighLevelGraph.from_collections(keys[0][0], query.__dask_graph__())
    array = as_array(graph, keys[0][0], ((math.nan,) * len(keys),), np.dtype(object))
    return {
        name: Operand(array, Reader(name, _declared_type(one, name), pick))
        for (name, one), pick in zip(series.items(), picks, strict=True)
    }


def _declared_type(collection: Any, argument: str) -> NumberType:
    number_type = intake.read(collection._meta, argument).type
    if collection.dtype.kind == "O":
        raise TypeError(
            f"{argument} has dtype {collection.dtype}, which does not tell how to bin it; "
            "convert it with astype"
        )
    return number_type


def _column(index: int, blocks: list[Array]) -> Array:
    return blocks[0][:, index]


def _numbered_columns(partition: Any) -> Any:
    return partition.set_axis(range(len(partition.columns)), axis="columns")
