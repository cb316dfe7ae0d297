"""Holds what the two axes of labels share: their thresholds, their order and their stored form."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np

from truebin._arguments import shown
from truebin._arrays import objects
from truebin._arrays.number_type import Array, NumberType
from truebin._axes.thresholds import Thresholds, integer_thresholds
from truebin._core import Binning

_MOST_IN_A_ROW = 2**16  # Integers this close get a threshold each, which needs no search.


def thresholds(
    data: NumberType,
    labels: Collection[Any],
    bins_of: Callable[[Iterable[Any]], Array],
    size: int,
    shown_as: Array,
) -> Thresholds:
    """Routes each code or integer to the bin that `bins_of` gives its label, or to none for -1."""
    if data.dictionary is not None:
        held = data.dictionary.labels
        starts, routes = np.arange(len(held) + 1), bins_of((*held, None))
    else:
        numbers = [int(one) for one in labels if is_integer(one)] or [0]
        row = range(min(numbers), max(numbers) + 2)
        are_close = row.stop - row.start <= min(_MOST_IN_A_ROW, 2**10 + 16 * len(numbers))
        places = row if are_close else sorted({*numbers, *(one + 1 for one in numbers)})
        starts, routes = np.array(places, object), bins_of(places)
    lowest = integer_thresholds(starts, data.name)
    below = -1 if data.dictionary is None else routes[-1]  # A negative code is a null.
    routes = np.concatenate([[below], routes[: len(lowest)]])
    ends = float(starts[0]), float(starts[-1])
    return Thresholds(
        Binning.from_routes(data.code, lowest, routes, size, *ends), shown_as, routes=routes
    )


def is_integer(label: Any) -> bool:
    """Tells whether a value of some integer type can equal this label."""
    is_real = isinstance(label, int | float) or objects.is_decimal(label)
    return is_real and -(2**63) <= label < 2**64 and label % 1 == 0


def require_label_type(data: NumberType) -> None:
    if data.is_float or data.time is not None or data.mixed:
        raise TypeError(
            "Categories takes text, categorical and bool data, and whole numbers of one type, "
            f"not {data.dtype}; floats must be in host memory or in Dask's chunks"
        )


def in_order(labels: Collection[Any], order: Sequence[Any]) -> tuple[Any, ...]:
    """Puts labels in the order of a categorical type if that has them all, and else sorts them."""
    held = set(labels)
    if len(ordered := [one for one in dict.fromkeys(order) if one in held]) == len(held):
        return tuple(ordered)
    try:
        return tuple(sorted(labels))
    except TypeError:
        names = " and ".join(sorted({type(one).__name__ for one in labels}))
        raise TypeError(
            f"the values are of the types {names}, which have no order; list them in Categories"
        ) from None


def plain(label: Any) -> Any:
    """Converts a label to one that a file can hold, or refuses it."""
    if label is None or type(label) in (str, int, bool):
        return label
    if isinstance(label, str) or is_integer(label):
        return str.__str__(label) if isinstance(label, str) else int(label)
    raise TypeError(
        f"a Histogram takes labels that are text, integers or bools, but {shown(label)} is a "
        f"{type(label).__name__}: convert them to text"
    )


def require_one_kind(labels: Iterable[Any]) -> None:
    examples = {type(label): label for label in labels}
    if len(examples) > 1:
        first, second, *_ = (
            f"{shown(x)} is of type {kind.__name__}" for kind, x in examples.items()
        )
        raise TypeError(f"the labels must be of one type, but {first}, and {second}")


def as_array(labels: Sequence[Any]) -> Array:
    """Returns the labels of a `Histogram`: bools or integers if all are, and else objects."""
    kinds = set(map(type, labels))
    if kinds == {bool}:
        return np.array(labels)
    return (
        objects.exact_array(list(labels))
        if kinds == {int}
        else np.fromiter(labels, object, len(labels))
    )


def stored(labels: Sequence[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns UHI's axis, which has only text or only integers, and the true labels if need be."""
    kinds = set(map(type, labels))
    if kinds == {int}:
        return {"type": "category_int", "categories": [*labels]}, {}
    if kinds <= {str}:
        return {"type": "category_str", "categories": [*labels]}, {}
    texts = [*map(str, labels)]
    texts = texts if len(set(texts)) == len(texts) else [*map(repr, labels)]
    return {"type": "category_str", "categories": texts}, {"labels": [*labels]}
