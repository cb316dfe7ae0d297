"""Turns any column into codes of labels. These are text, so that all formats share them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from truebin._arrays import intake
from truebin._arrays.column import Strided
from truebin._arrays.number_type import Array


def encoded(array: Any, tidied: Callable[[Any], Any]) -> Any:
    """Returns a dictionary array. Only its distinct values are tidied, which may join some."""
    found = array.dictionary_encode()
    words = tidied(found.dictionary).dictionary_encode()
    return pa.DictionaryArray.from_arrays(words.indices.take(found.indices), words.dictionary)


def of_arrow(array: Any) -> Strided:
    if pa.types.is_float16(array.type):
        array = array.cast(pa.float32())
    return intake.read_labels(encoded(array, _as_text), "a label").dense()


def of_numpy(array: Array) -> Strided:
    plain = array.ravel().astype("f4" if array.dtype.kind == "V" else array.dtype.newbyteorder("="))
    return of_arrow(pa.array(plain)).mapped(lambda codes: codes.reshape(array.shape))


def _as_text(values: Any) -> Any:
    import pyarrow.compute as pc  # Slow to import, and a table of numbers does without it.

    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values)
    return values.cast(pa.string())
