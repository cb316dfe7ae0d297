"""Turns any column into codes of labels. Labels are text, so they match across formats."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from truebin._arrays import intake
from truebin._arrays.column import Strided
from truebin._arrays.number_type import Array


def encoded(array: Any, tidied: Callable[[Any], Any]) -> Any:
    """Returns a dictionary array whose distinct values are `tidied`. Those that then agree join."""
    found = array.dictionary_encode()
    words = tidied(found.dictionary).dictionary_encode()
    return pa.DictionaryArray.from_arrays(words.indices.take(found.indices), words.dictionary)


def of_arrow(array: Any) -> Strided:
    if pa.types.is_float16(array.type):
        array = array.cast(pa.float32())
    return intake.read_labels(encoded(array, _as_text), "a label").dense()


def of_numpy(array: Array) -> Strided:
    # Arrow takes neither another byte order, nor bfloat16 and its like, whose kind is "V".
    dtype = "f4" if array.dtype.kind == "V" else array.dtype.newbyteorder("=")
    plain = array.ravel().astype(dtype)
    return of_arrow(pa.array(plain)).mapped(lambda codes: codes.reshape(array.shape))


def _as_text(values: Any) -> Any:
    import pyarrow.compute as pc  # Slow to import, and a table of numbers does without it.

    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values)
    return values.cast(pa.string())
