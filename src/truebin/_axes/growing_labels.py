"""Makes the axis of a `Histogram` that adds a bin for each new label."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Self

import numpy as np

from truebin._arguments import bin_count, shown
from truebin._arrays.number_type import Array, NumberType
from truebin._axes import document, labels
from truebin._axes.axis import Axis, Coordinate
from truebin._axes.probe import LABELS, LabelsQuestion
from truebin._axes.thresholds import Edges, Thresholds

_appending = threading.Lock()


@dataclass(eq=False, repr=False)
class GrowingLabelsAxis(Axis):
    """This axis holds its labels in the order of their arrival, and sorts them in `compact`.

    Adding a label must take the same time however many there are. So the axes that grow from one
    another share one list, which is only ever appended to, and each axis sees its first `count`
    labels. The bins from `count` to `size` are spare.
    """

    stored_as = "growing_labels"
    first_format = 3
    has_labels = True

    count: int = 0
    arrivals: list[Any] = field(default_factory=list, compare=False)
    positions: dict[Any, int] = field(default_factory=dict, compare=False)  # Indices in `arrivals`.
    # The labels of the ordered categorical type that all fills had. It is None before the first
    # fill, and empty if the fills had no such type, or different ones.
    order: tuple[Any, ...] | None = field(default=None, compare=False)
    # The labels in the latest fill, if they are known. Its thresholds need to cover only these.
    wanted: frozenset[Any] | None = field(default=None, compare=False)

    @staticmethod
    def of(coordinate: Coordinate, listed: Iterable[Any], order: Any = None) -> GrowingLabelsAxis:
        arrivals, positions = _indexed(list(listed))
        return GrowingLabelsAxis(
            coordinate, len(arrivals), len(arrivals), arrivals, positions, order
        )

    def __eq__(self, other: Any) -> bool:
        return super().__eq__(other) and self.labels == other.labels

    @property
    def labels(self) -> list[Any]:
        return self.arrivals[: self.count]

    def edges(self) -> Edges:
        return Edges(labels.as_array(self.labels), are_labels=True)

    def spelled(self) -> str:
        return "bins=Categories()"

    def thresholds(self, data: NumberType) -> Thresholds:
        known = self.labels if self.wanted is None else self.wanted
        return labels.thresholds(data, known, self._bins_of, self.size, np.zeros(0))

    def _bins_of(self, listed: Iterable[Any]) -> Array:
        positions = np.array([self.positions.get(label, -1) for label in listed], np.int64)
        return np.where(positions < self.count, positions, -1)

    def admitting(self, data: NumberType) -> Self:
        labels.require_label_type(data)
        return self

    @property
    def growth(self) -> LabelsQuestion:
        return LABELS

    def grown(self, data: NumberType, answer: frozenset[Any]) -> Self:
        if not answer:
            return self.but(wanted=answer)
        order: tuple[Any, ...] = ()
        if data.dictionary is not None and data.dictionary.is_ordered:
            order = tuple(map(labels.plain, data.dictionary.labels))
        return self._with_labels(map(labels.plain, answer), order).but(wanted=answer)

    def _with_labels(self, added: Iterable[Any], order: tuple[Any, ...] | None) -> Self:
        """Returns an axis that also has the `added` labels. No label moves to another bin."""
        added = list(added)
        labels.require_one_kind(chain(self.arrivals[: min(self.count, 1)], added))
        new = sorted(
            label for label in added if self.positions.get(label, self.count) >= self.count
        )
        count = self.count + len(new)
        if count:
            bin_count("Categories", count)  # This raises if there are too many.
        if order is None:
            order = self.order
        elif self.order not in (None, order):
            order = ()
        with _appending:
            # If another axis has appended to the shared list already, this one needs a copy.
            if not new or len(self.arrivals) == self.count:
                arrivals, positions = self.arrivals, self.positions
            else:
                arrivals, positions = _indexed(self.labels)
            arrivals += new
            positions.update(zip(new, range(self.count, count), strict=True))
        size = self.size if count <= self.size else count + self.count // 4
        return self.but(
            size=size, count=count, arrivals=arrivals, positions=positions, order=order, wanted=None
        )

    def _union(self, other: Self) -> Axis | None:
        shares_labels = other.arrivals is self.arrivals
        if shares_labels and other.count >= self.count and other.size >= self.size:
            return other if self.order in (None, other.order) else other.but(order=())
        return self._with_labels(other.labels, other.order)

    def moves_to(self, wider: Self) -> Array | None:
        if self.arrivals is wider.arrivals and self.size == wider.size:
            return None
        return labels.moves(wider._bins_of(self.labels))

    def compact(self) -> Self:
        ordered = labels.in_order(self.labels, self.order or ())
        return self.of(self.coordinate, ordered, self.order)  # type: ignore[return-value]

    @property
    def size_in_use(self) -> int:
        return self.count

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        described, extra = labels.stored(self.labels)
        order = None if self.order is None else list(self.order)
        return described, extra | {self.stored_as: {"order": order}}

    @classmethod
    def from_stored(cls, plain: Any, extra: Mapping[str, Any], shape: tuple[int, ...]) -> Axis:
        order = document.field(extra, cls.stored_as, Mapping).get("order")
        if not isinstance(order, list | None) or None in plain.labels:
            raise ValueError(f"its labels or their order are damaged: {shown(order)}")
        labels.require_one_kind(plain.labels)
        return cls.of(
            plain.coordinate,
            plain.labels,
            None if order is None else tuple(map(labels.plain, order)),
        )


def _indexed(listed: list[Any]) -> tuple[list[Any], dict[Any, int]]:
    """Returns a list of labels, and the index of each label in it."""
    return listed, {label: index for index, label in enumerate(listed)}
