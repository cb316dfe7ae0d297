"""Makes one bin for each distinct value, or for each of some labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import repeat
from numbers import Number
from typing import Any, Self

import numpy as np

from truebin._arguments import bin_count, shown
from truebin._arrays.number_type import Array, NumberType
from truebin._axes import labels
from truebin._axes.axis import Axis, Coordinate
from truebin._axes.bins import Bins, Request
from truebin._axes.growing_labels import GrowingLabelsAxis
from truebin._axes.probe import LABELS, Probe
from truebin._axes.thresholds import Edges, Thresholds

# The families of types, with their names in errors. Values of different families are never equal.
_FAMILIES = {str: "text", bytes: "bytes", Number: "numbers"}


@dataclass(frozen=True)
class Categories(Bins):
    """One bin for each distinct value of text, categorical or bool data, or of whole numbers.

    The labels of the bins are returned in place of edges. Nulls are not counted, unless None is
    listed among the labels.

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
    kind = "categories"
    has_labels = is_mergeable = True

    labels: Any = None

    def __post_init__(self) -> None:
        if self.labels is not None:
            object.__setattr__(self, "labels", _checked(self.labels))

    def constant_size(self) -> int | None:
        return None if self.labels is None else len(self.labels)

    def counts_nulls(self) -> bool:
        return self.labels is not None and None in self.labels

    def passes(self, request: Request) -> int:
        return int(self.labels is None)

    def check_range(self, has_range: bool, absolute: bool) -> None:
        if has_range or absolute:
            other = "a range" if has_range else "absolute=True"
            raise ValueError(f"Categories cannot go with {other}")

    def arguments(self) -> dict[str, Any]:
        return {"labels": self.labels}

    @classmethod
    def from_arguments(cls, stored: Mapping[str, Any]) -> Bins:
        return cls(stored["labels"])

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> Axis:
        labels.require_label_type(data)
        coordinate = request.coordinate(data)
        if self.labels is None:
            return CategoryAxis.of(coordinate, probe(LABELS))
        return CategoryAxis(coordinate, len(self.labels), self.labels, is_listed=True)

    def empty_axis(self, request: Request, data: NumberType) -> Axis:
        if self.labels is None:
            return GrowingLabelsAxis(request.coordinate(data), 0)
        listed = tuple(map(labels.plain, self.labels))
        return CategoryAxis(request.coordinate(data), len(listed), listed, is_listed=True)


@dataclass(eq=False, repr=False)
class CategoryAxis(Axis):
    """A category axis has a bin for each of its labels. Other values fall into its flow cells."""

    first_format = 3
    has_labels = True

    labels: tuple[Any, ...]
    is_listed: bool = field(default=False, kw_only=True)  # Whether the caller chose the labels.

    @staticmethod
    def of(coordinate: Coordinate, found: frozenset[Any]) -> CategoryAxis:
        """Makes the axis of the labels that were found in the data."""
        size = bin_count("bins", len(found)) if found else 0
        dictionary = coordinate.type.dictionary
        order = dictionary.labels if dictionary is not None and dictionary.is_ordered else ()
        return CategoryAxis(coordinate, size, labels.in_order(found, order))

    def spelled(self) -> str:
        return f"bins=Categories({shown([*self.labels]) if self.is_listed else ''})"

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return labels.stored(self.labels)

    def _union(self, other: Self) -> Axis | None:
        if self.is_listed or other.is_listed or self.labels == other.labels:
            return super()._union(other)
        return self.of(self.coordinate, frozenset(self.labels + other.labels))

    def moves_to(self, wider: Self) -> Array | None:
        if self.labels == wider.labels:
            return None
        return labels.moves(wider._bins_of(self.labels))

    def thresholds(self, data: NumberType) -> Thresholds:
        """Returns the thresholds for integers, or for the codes of categorical data.

        For codes only the latest thresholds are cached, since each chunk may code its labels
        differently.
        """
        if data.dictionary is None:
            return super().thresholds(data)
        latest, thresholds = self._cache.get("codes", (None, None))
        if latest is None or latest.name != data.name or latest.dictionary is not data.dictionary:
            thresholds = self._thresholds(data)
            self._cache["codes"] = data, thresholds
        return thresholds  # type: ignore[no-any-return]

    def _bins_of(self, listed: Iterable[Any]) -> Array:
        """Returns the bin of each label, or -1 for a label that has no bin."""
        if "bins" not in self._cache:
            self._cache["bins"] = dict(zip(self.labels, range(self.size), strict=True))
        return np.fromiter(map(self._cache["bins"].get, listed, repeat(-1)), np.int64)

    def _thresholds(self, data: NumberType) -> Thresholds:
        if data.dictionary is not None:
            self._require_comparable(data.dictionary.labels)
            shown_as = np.fromiter(self.labels, object, self.size)
        else:
            self._require_comparable([0])  # Any integer stands for the values.
            shown_as = np.array(self.labels, _type_holding(self.labels, data))
        return labels.thresholds(data, self.labels, self._bins_of, self.size, shown_as)

    def edges(self) -> Edges:
        # The axis of a `Histogram` has float64 as a placeholder, since fills may have any type.
        if self.coordinate.type.is_float:
            return Edges(labels.as_array(self.labels), are_labels=True)
        return super().edges()

    def admitting(self, data: NumberType) -> Self:
        labels.require_label_type(data)
        return self

    @property
    def counts_nulls(self) -> bool:
        return None in self.labels

    def _require_comparable(self, values: Iterable[Any]) -> None:
        """Refuses labels that no value could equal, which would silently count nothing."""
        listed = _families_of(self.labels) if self.is_listed else set()
        if listed and (found := _families_of(values)) and not found & listed:
            raise TypeError(f"labels is {shown(self.labels)}, but the values are {max(found)}")


def _families_of(values: Iterable[Any]) -> set[str]:
    """Returns the names of the families of types that occur among some values, ignoring None."""
    found = set()
    for kind in set(map(type, values)) - {type(None)}:
        names = (name for family, name in _FAMILIES.items() if issubclass(kind, family))
        found.add(next(names, "of another type"))
    return found


def _type_holding(listed: tuple[Any, ...], data: NumberType) -> Any:
    """Returns the type for an array of labels, which is that of the data if it holds them all."""
    lo, hi = (0, 1) if data.name == "bool" else (np.iinfo(data.dtype).min, np.iinfo(data.dtype).max)
    if all(labels.is_integer(label) and lo <= label <= hi for label in listed):
        return data.dtype
    if all(labels.is_integer(label) and label < 2**63 for label in listed):
        return np.int64
    return object


def _checked(given: Any) -> tuple[Any, ...]:
    """Checks the argument `labels` of `Categories`, and returns a tuple of Python's values."""
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(given, method):
            given = getattr(given, method)()
    if isinstance(given, (str, bytes, set, frozenset)) or not isinstance(given, Iterable):
        raise TypeError(f"labels must be a list of values in their order, not {shown(given)}")
    listed = tuple([label.item() if isinstance(label, np.generic) else label for label in given])
    if not listed:
        raise ValueError("labels must not be empty")
    if not all(isinstance(label, Hashable) for label in listed):
        raise TypeError(f"labels must be single values, such as text or integers: {shown(listed)}")
    if any((label == label) is not True for label in listed):  # NaN, NaT or pandas' NA.
        raise ValueError(f"labels holds a null, but only None stands for those: {shown(listed)}")
    if len(set(listed)) < len(listed):
        repeated, _ = Counter(listed).most_common(1)[0]
        raise ValueError(f"labels holds {shown(repeated)} more than once")
    return listed
