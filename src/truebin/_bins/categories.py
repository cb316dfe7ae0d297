"""Makes one bin for each distinct value, or for each of some labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np

from truebin._arguments import bin_count, shown
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.objects import is_decimal
from truebin._bins.kind import Bins, Kind, Move, Recipe, Uncounted, whole_thresholds
from truebin._core import Binning
from truebin._statistics import Measure, Measured

_LABELS = Measure(finds_labels=True)
_SORTS = {str: "text", bytes: "bytes", Number: "numbers"}  # Values of two sorts are never equal.
_MOST_IN_A_ROW = 2**16  # Integers this close get a threshold each, which needs no search.


@dataclass(frozen=True)
class Categories(Recipe):
    """One bin for each distinct value of text, categorical, bool or integer data.

    The labels of the bins are returned in place of edges. Nulls are not counted.

    Parameters
    ----------
    labels : iterable, optional
        The values to count, in this order. By default those that occur, sorted.

    Examples
    --------
    >>> import truebin
    >>> counts, labels = truebin.histogram(["b", "a", None, "b"], truebin.Categories())
    >>> counts.tolist(), labels.tolist()
    ([1, 2], ['a', 'b'])
    """

    __module__ = "truebin"  # Pickles must not depend on the private layout.

    labels: Any = None

    def __post_init__(self) -> None:
        if self.labels is not None:
            object.__setattr__(self, "labels", _checked(self.labels))

    def _as_kind(self, given: tuple[Any, ...], by_slice: bool, right: bool, absolute: bool) -> Kind:
        if given or absolute:
            raise ValueError(f"Categories cannot go with {'a range' if given else 'absolute=True'}")
        count = None if self.labels is None else len(self.labels)
        return Labelled(count, labels=self.labels, is_listed=count is not None)


@dataclass(repr=False)
class Labelled(Uncounted):
    name = "categories"
    has_labels = nests = True

    labels: Any = None  # A tuple, once it is resolved.
    is_listed: bool = False

    @property
    def measure(self) -> Measure | None:
        return _LABELS if self.labels is None else None

    def resolved(self, data: NumberType, measured: Measured | None) -> Kind:
        if data.is_float or data.time is not None or data.mixed:
            raise TypeError(
                "Categories takes text, categorical, bool and integer data of one type, not "
                f"{data.dtype}; convert it, or use Width(1) for whole floats"
            )
        if measured is None:
            return self
        labels = _sorted(measured.labels, data)
        return self.but(count=len(labels) and bin_count("bins", len(labels)), labels=labels)

    def moves_to(self, wider: Labelled) -> list[Move] | None:
        return [Move(0, self.count, wider._bins_of(self.labels).take)]

    def _bins_of(self, labels: Iterable[Any]) -> Array:
        known = {label: index for index, label in enumerate(self.labels)}
        return np.array([known.get(label, -1) for label in labels], np.int64)

    def _bins(self, data: NumberType) -> Bins:
        if data.dictionary is not None:
            held = data.dictionary.labels
            self._require_like(held)
            starts, routes = np.arange(len(held) + 1), self._bins_of((*held, None))
            shown_as = np.fromiter(self.labels, object, self.count)
        else:
            self._require_like([0])
            numbers = [int(one) for one in self.labels if _is_integer(one)] or [0]
            row = range(min(numbers), max(numbers) + 2)
            are_close = row.stop - row.start <= _MOST_IN_A_ROW
            places = row if are_close else sorted({*numbers, *(one + 1 for one in numbers)})
            starts, routes = np.array(places, object), self._bins_of(places)
            shown_as = np.array(self.labels, _type_holding(self.labels, data))
        thresholds = whole_thresholds(starts, data.name)
        routes = np.concatenate([[-1], routes[: len(thresholds)]])
        ends = float(starts[0]), float(starts[-1])
        binning = Binning.from_routes(data.code, thresholds, routes, self.count, *ends)
        return Bins(binning, shown_as, routes=routes)

    def _require_like(self, values: Iterable[Any]) -> None:
        """Refuses labels that no value could equal, which would silently count nothing."""
        if self.is_listed and (sorts := _sorts_of(values)) and not sorts & _sorts_of(self.labels):
            raise TypeError(f"labels is {shown(self.labels)}, but the values are {max(sorts)}")


def _sorts_of(labels: Iterable[Any]) -> set[str]:
    return {
        next((name for sort, name in _SORTS.items() if issubclass(kind, sort)), "of another type")
        for kind in set(map(type, labels)) - {type(None)}
    }


def _is_integer(label: Any) -> bool:
    """Tells whether a value of some integer type can equal it."""
    is_real = isinstance(label, int | float) or is_decimal(label)
    return is_real and -(2**63) <= label < 2**64 and label % 1 == 0


def _type_holding(labels: tuple[Any, ...], data: NumberType) -> Any:
    """Returns that of the data if it holds them all."""
    lo, hi = (0, 1) if data.name == "bool" else (np.iinfo(data.dtype).min, np.iinfo(data.dtype).max)
    if all(_is_integer(label) and lo <= label <= hi for label in labels):
        return data.dtype
    return np.int64 if all(_is_integer(label) and label < 2**63 for label in labels) else object


def _sorted(labels: frozenset[Any], data: NumberType) -> tuple[Any, ...]:
    if data.dictionary is not None and data.dictionary.is_ordered:
        ordered = [one for one in dict.fromkeys(data.dictionary.labels) if one in labels]
        if len(ordered) == len(labels):
            return tuple(ordered)
    try:
        return tuple(sorted(labels))
    except TypeError:
        names = " and ".join(sorted({type(one).__name__ for one in labels}))
        raise TypeError(
            f"the values are of the types {names}, which have no order; list them in Categories"
        ) from None


def _checked(given: Any) -> tuple[Any, ...]:
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(given, method):
            given = getattr(given, method)()
    if isinstance(given, str | bytes | set | frozenset) or not isinstance(given, Iterable):
        raise TypeError(f"labels must be a list of values in their order, not {shown(given)}")
    labels = tuple([one.item() if isinstance(one, np.generic) else one for one in given])
    if not labels:
        raise ValueError("labels must not be empty")
    if not all(isinstance(one, Hashable) for one in labels):
        raise TypeError(f"labels must be single values, such as text or integers: {shown(labels)}")
    if any(one is None or (one == one) is not True for one in labels):
        raise ValueError(f"labels holds a null, which is never counted: {shown(labels)}")
    if len(set(labels)) < len(labels):
        raise ValueError(
            f"labels holds {shown(Counter(labels).most_common(1)[0][0])} more than once"
        )
    return labels
