"""Reads an array of any library as a `Column`. Every array argument of every function comes here.

`_READERS`, at the end of the file, chooses a reader by the class of the object.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from truebin._arrays import lazy, objects, quantities, tables, tensors, times
from truebin._arrays.column import DASK, DEVICE, GRAPH, Column, Foreign, Frame, Strided
from truebin._arrays.libraries import is_instance, is_keras_variable, is_lazy
from truebin._arrays.number_type import Array, number_type_of

# A reader takes an object and its name in error messages. It returns a Column, or a simpler object
# with the same values, which is then read in turn.
_Reader = Callable[[Any, str], Any]

_DLPACK_CPU = 1


def read(given: Any, argument: str) -> Column:
    """Returns any array of numbers or times as a column, without a copy where that is possible.

    `argument` is the array's name in error messages.
    """
    if type(given) is np.ndarray and not given.dtype.hasobject:
        return Strided(given, number_type_of(given.dtype, argument))
    if isinstance(given, Column):
        return given
    found = _reader_of(type(given))(given, argument)  # type: ignore[arg-type]
    return found if isinstance(found, Column) else read(found, argument)


def read_labels(given: Any, argument: str) -> Column:
    """Reads like `read`, but also takes text and categories, which become integer codes."""
    from truebin._arrays import coded

    return coded.read(given, argument, read)


def on_host(column: Column) -> Column:
    """Returns a column in host memory: a Dask array is computed, and a device array downloaded."""
    if not isinstance(column, Foreign):
        return column
    if column.place == GRAPH:
        raise column.not_on_host()
    found = column.array.compute() if column.place == DASK else tensors.fetched(column.array)
    reader = read if column.type.dictionary is None else read_labels
    return _with_unit(reader(found, column.argument), column.type.unit)


def _from_ndarray(array: Array, argument: str) -> Any:
    masked = sys.modules.get("numpy.ma")
    if masked is not None and masked.getmask(array) is not masked.nomask:
        return tables.Masked(np.asarray(array), masked.getmask(array))
    if array.dtype.kind == "O":
        return objects.read_items(array.ravel().tolist(), array.shape, argument, _read_item)
    return Strided(np.asarray(array), number_type_of(array.dtype, argument))


def _from_masked(given: Any, argument: str) -> Column:
    values = given.unmasked
    if isinstance(values, np.ndarray) and values.dtype.kind == "O":
        return read(np.where(given.mask, None, values), argument)  # type: ignore[call-overload]
    return objects.with_nulls(read(values, argument), np.asarray(given.mask), argument)


def _from_sequence(given: Any, argument: str) -> Column:
    if is_lazy(given[:1]):
        return lazy.read(given, argument, read)
    return objects.read_nested(given, argument, _read_item)


def _read_item(item: Any, argument: str) -> Column:
    """Reads an array that is an item of a list. Its errors blame the item, and not the list."""
    try:
        return on_host(read(item, argument))
    except TypeError as error:
        raise TypeError(str(error).replace(f"{argument} is a", f"{argument} holds a", 1)) from None


def _from_frame(frame: Any, argument: str) -> Any:
    if (array := tables.as_one_array(frame)) is not None:
        return array
    names = getattr(frame, "column_names", frame.columns)
    pairs = zip(names, tables.columns_of(frame) or (), strict=True)
    columns = [read(series, f"{argument}[{name!r}]") for name, series in pairs]
    if any(column.lists for column in columns):
        raise TypeError(f"{argument} has a column of lists, which must be passed by itself")
    return Frame(objects.in_one_time_unit(columns, argument)) if columns else np.empty(frame.shape)


def _from_arrow(given: Any, argument: str) -> Any:
    try:
        from truebin._arrays import arrow
    except ImportError:
        if is_instance(given, "polars", "Series") and tables.needs_no_arrow(given):
            return given.to_numpy()
        raise ImportError(f"reading {argument} needs pyarrow: pip install pyarrow") from None
    return arrow.read(given, argument)


def _from_polars(series: Any, argument: str) -> Any:
    if series.dtype == sys.modules["polars"].Object:
        return series.to_list()
    return _from_arrow(tables.in_64_bits(series), argument)


def _from_sparse(given: Any, argument: str) -> Any:
    from truebin._arrays import sparse

    if tensors.is_traced(values := getattr(given, "values", None)):
        return values  # They are read as a traced column, which is refused with the usual message.
    if getattr(given, "dense_shape", ()) is None:
        raise TypeError(f"{argument} is an IndexedSlices that does not know its dense shape")
    indices, values, shape = sparse.entries_of(given)
    stored = on_host(read(values, argument)).dense()
    if not len(indices):
        return stored.mapped(lambda array: array[0] if len(array) else np.zeros(shape, array.dtype))
    return sparse.Sparse(np.asarray(indices), stored.array, stored.type, tuple(shape))


def _from_torch(tensor: Any, argument: str) -> Any:
    if tensor.is_nested:
        return sys.modules["torch"].cat([part.reshape(-1) for part in tensor.detach().unbind()])
    if tensor.layout is sys.modules["torch"].strided:
        return tensors.from_torch(tensor, argument)
    return tensor.to_dense() if tensor.is_mkldnn else _from_sparse(tensor, argument)


def _from_quantity(unit_attribute: str, value_attribute: str, given: Any, argument: str) -> Column:
    column = read(getattr(given, value_attribute), argument)
    return _with_unit(column, getattr(given, unit_attribute))


def _with_unit(column: Column, unit: Any) -> Column:
    if unit is not None:
        column.type = column.type._replace(unit=unit)
    return column


def _from_anything(given: Any, argument: str) -> Any:
    """Reads an object of a class that `_READERS` does not list, by the protocols it supports."""
    if is_lazy(given):
        return lazy.read(given, argument, read)
    if is_keras_variable(given):
        return given.value
    if objects.is_decimal(given) or isinstance(given, (int, *times.TYPES)):
        return objects.read_items([given], (), argument, _read_item)
    if _prefers_arrow(given):
        return _from_arrow(given, argument)
    if hasattr(given, "__dlpack_device__") and given.__dlpack_device__()[0] != _DLPACK_CPU:
        return tensors.foreign(given, argument, DEVICE)
    try:
        needs_dlpack = hasattr(given, "__dlpack__") and not hasattr(given, "__array__")
        array = np.from_dlpack(given) if needs_dlpack else np.asanyarray(given)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise _unreadable(given, argument) from error
    if array.dtype.kind == "O" and array.ndim == 0:
        raise _unreadable(given, argument)
    return array


def _prefers_arrow(given: object) -> bool:
    """Tells whether to read an object through Arrow's protocol rather than NumPy's.

    An object that supports both goes to Arrow only if it looks like a column or a table. Pillow
    supports both, but exports unsigned 16-bit images to Arrow as signed.
    """
    if not (hasattr(given, "__arrow_c_stream__") or hasattr(given, "__arrow_c_array__")):
        return False
    is_columnar = any(hasattr(given, name) for name in ("null_count", "isnull", "columns"))
    return is_columnar or not (hasattr(given, "__array_interface__") or hasattr(given, "__array__"))


def _unreadable(given: object, argument: str) -> TypeError:
    name = type(given).__name__
    article = "an" if name[0] in "AEIOUaeiou" else "a"
    what = "None" if given is None else f"{article} {name}"
    return TypeError(f"{argument} is {what}, which cannot be read as numbers")


def _attribute(name: str) -> _Reader:
    """Returns a reader for a wrapper that keeps its array in the attribute `name`."""
    return lambda given, _: getattr(given, name)


# The keys are (module, class). The first match wins, so a subclass must precede its base.
_READERS: dict[tuple[str, str], _Reader] = {
    **{name: partial(_from_quantity, *parts) for name, parts in quantities.CLASSES.items()},
    ("astropy.utils.masked", "Masked"): _from_masked,
    (tables.__name__, "Masked"): _from_masked,
    ("numpy", "ndarray"): _from_ndarray,
    ("builtins", "float"): lambda number, _: np.asarray(number),
    ("builtins", "list"): _from_sequence,
    ("builtins", "tuple"): _from_sequence,
    ("torch", "Tensor"): _from_torch,
    ("jax", "Array"): tensors.from_jax,
    ("jax.core", "Tracer"): tensors.from_jax,
    ("jax.experimental.sparse", "JAXSparse"): _from_sparse,
    ("tensorflow", "Tensor"): tensors.from_tensorflow,
    ("tensorflow", "Variable"): tensors.from_tensorflow,
    ("tensorflow", "IndexedSlices"): _from_sparse,
    ("tensorflow", "SparseTensor"): _from_sparse,
    ("tensorflow", "RaggedTensor"): _attribute("flat_values"),
    ("cupy", "ndarray"): tensors.from_cupy,
    ("awkward", "Array"): tables.from_awkward,
    ("scipy.sparse", "sparray"): _from_sparse,
    ("scipy.sparse", "spmatrix"): _from_sparse,
    ("pandas", "Series"): tables.from_pandas_column,
    ("pandas", "Index"): tables.from_pandas_column,
    ("pandas.api.extensions", "ExtensionArray"): tables.from_pandas_array,
    ("pandas", "DataFrame"): _from_frame,
    ("polars", "Series"): _from_polars,
    ("polars", "DataFrame"): _from_frame,
    ("pyarrow", "Array"): _from_arrow,
    ("pyarrow", "ChunkedArray"): _from_arrow,
    ("pyarrow", "Scalar"): lambda scalar, _: scalar.as_py(),
    ("pyarrow", "Table"): _from_frame,
    ("pyarrow", "RecordBatch"): _from_frame,
    ("xarray", "DataArray"): _attribute("data"),
    ("xarray", "Variable"): _attribute("data"),
}


@lru_cache(maxsize=256)
def _reader_of(kind: type) -> _Reader:
    for (module, name), reader in _READERS.items():
        if issubclass(kind, getattr(sys.modules.get(module), name, ())):
            return reader
    return _from_anything
