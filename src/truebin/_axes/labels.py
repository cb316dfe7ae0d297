"""Holds what `CategoryAxis` and `GrowingLabelsAxis` share: thresholds, order and stored form.

The kernels see only integers: the values themselves, or the codes that stand for labels.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np

from truebin._arguments import shown
from truebin._arrays import objects
from truebin._arrays.number_type import Array, NumberType
from truebin._axes.axis import Move
from truebin._axes.thresholds import Thresholds, integer_thresholds
from truebin._core import Binning

# If integer labels lie close together, every integer between them gets a threshold, so that the
# kernels need no search. This is the most thresholds that are spent on that.
_MOST_IN_A_ROW = 2**16


def thresholds(
    data: NumberType,
    labels: Collection[Any],
    bins_of: Callable[[Iterable[Any]], Array],
    size: int,
    shown_as: Array,
) -> Thresholds:
    """Builds thresholds that give each code or integer a slot, and route each slot to its bin.

    `bins_of` returns the bin of each label, or -1 for a label without one. The axis has `size`
    bins, and shows `shown_as` in place of edges.
    """
    if data.dictionary is not None:
        held = data.dictionary.labels
        starts, routes = np.arange(len(held) + 1), bins_of((*held, None))
    else:
        numbers = [int(label) for label in labels if is_integer(label)] or [0]
        row = range(min(numbers), max(numbers) + 2)
        are_close = row.stop - row.start <= min(_MOST_IN_A_ROW, 2**10 + 16 * len(numbers))
        slot_starts = row if are_close else sorted({*numbers, *(number + 1 for number in numbers)})
        starts, routes = np.array(slot_starts, object), bins_of(slot_starts)
    lowest = integer_thresholds(starts, data.name)
    below = -1 if data.dictionary is None else routes[-1]  # A negative code is a null.
    routes = np.concatenate([[below], routes[: len(lowest)]])
    ends = float(starts[0]), float(starts[-1])
    return Thresholds(
        Binning.from_routes(data.code, lowest, routes, size, *ends), shown_as, routes=routes
    )


def moves(new_bins: Array) -> Array:
    """Returns the moves that send each bin i to `new_bins[i]`, as `Axis.moves_to` gives them."""
    old_bins = np.arange(len(new_bins))
    columns = Move(old_bins, old_bins + 1, new_bins)  # type: ignore[arg-type]
    return np.stack(np.broadcast_arrays(*columns), -1, dtype=np.int64)[np.newaxis]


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
    """Arranges the labels as in `order` if that lists them all, and otherwise sorts them."""
    held = set(labels)
    if len(ordered := [label for label in dict.fromkeys(order) if label in held]) == len(held):
        return tuple(ordered)
    try:
        return tuple(sorted(labels))
    except TypeError:
        names = " and ".join(sorted({type(label).__name__ for label in labels}))
        raise TypeError(
            f"the values are of the types {names}, which have no order; list them in Categories"
        ) from None


def plain(label: Any) -> Any:
    """Converts a label to one that a file can hold, or refuses it."""
    if label is None or type(label) in (str, int, bool):
        return label
    if isinstance(label, str):
        return str.__str__(label)  # A subclass, such as an enum, may override `__str__`.
    if is_integer(label):
        return int(label)
    raise TypeError(
        f"a Histogram takes labels that are text, integers or bools, but {shown(label)} is a "
        f"{type(label).__name__}: convert them to text"
    )


def require_one_kind(labels: Iterable[Any]) -> None:
    """Refuses labels that are not all of one type."""
    examples = {type(label): label for label in labels}
    if len(examples) > 1:
        first, second, *_ = (
            f"{shown(example)} is of type {kind.__name__}" for kind, example in examples.items()
        )
        raise TypeError(f"the labels must be of one type, but {first}, and {second}")


def as_array(labels: Sequence[Any]) -> Array:
    """Returns the labels of a `Histogram`: bools or integers if all are, and else objects."""
    kinds = set(map(type, labels))
    if kinds == {bool}:
        return np.array(labels)
    if kinds == {int}:
        return objects.exact_array(list(labels))
    return np.fromiter(labels, object, len(labels))


def stored(labels: Sequence[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the result of `Axis.stored` for an axis with these labels.

    UHI's labels are all text or all integers. Any others are written there as text, and the extra
    entries hold the true labels.
    """
    kinds = set(map(type, labels))
    if kinds == {int}:
        return {"type": "category_int", "categories": [*labels]}, {}
    if kinds <= {str}:
        return {"type": "category_str", "categories": [*labels]}, {}
    texts = [*map(str, labels)]
    texts = texts if len(set(texts)) == len(texts) else [*map(repr, labels)]
    return {"type": "category_str", "categories": texts}, {"labels": [*labels]}
