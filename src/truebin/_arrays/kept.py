"""Tracks the names and labels of kept dimensions, so that histograms are added slice to slice.

A dimension is kept if the argument `axis` does not reduce it. xarray's arrays and data frames
label their dimensions, and two fills may list the same labels in different orders.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from truebin._arguments import kept_axes, shown
from truebin._arrays import frames, named_dimensions, times
from truebin._arrays.libraries import is_instance


class Dimension(NamedTuple):
    """The name and labels of one kept dimension. Either is None if the arrays did not have it."""

    name: str | None = None
    labels: tuple[Any, ...] | None = None  # Text or numbers, as JSON holds them.
    zone: str | None = None  # If the labels are the text of times: their zone, or "" for none.


Kept: TypeAlias = tuple[Dimension, ...]


def kept_dimensions(
    coordinates: Sequence[Any], axis: Sequence[Any], others: Sequence[Any] = ()
) -> Kept | None:
    """Describes the dimensions that `axis` leaves, if the arrays are xarray's or data frames."""
    if (named := named_dimensions.dimensions_of(coordinates, others)) is not None:
        indexes: dict[Any, Any] = {}
        for source in named.sources:
            indexes |= getattr(source, "indexes", {})
        kept = kept_axes(named.numbered(axis), len(named.names))
        names = [named.names[number] for number in kept]
        return tuple([_dimension(str(name), indexes.get(name)) for name in names])
    for given in coordinates:
        if (columns := frames.column_names(given)) is not None:
            rows = given.index if is_instance(given, "pandas", "DataFrame") else None
            both = rows, columns
            return tuple([_dimension(None, both[number]) for number in kept_axes(axis, 2)])
    return None


def in_order_of(dimension: Dimension, given: Any) -> Any:
    """Reorders a pandas Series that is indexed by a dimension's labels to match their order.

    Anything else is returned as it is.
    """
    if not is_instance(given, "pandas", "Series") or dimension.labels is None:
        return given
    positions = _positions(dimension.labels, _plain(given.index) or ())
    return given if positions is None else given.iloc[positions]


def matched(own: Kept, other: Kept, shape: tuple[int, ...]) -> tuple[Kept, tuple[Any, ...] | None]:
    """Matches the kept dimensions of another histogram, whose slices have `shape`, to `own`.

    Returns `own` with any names and labels that only `other` has, and a NumPy index that brings
    the other histogram's slices into the order of `own`. The index is None if they are in order.
    """
    if own == other:
        return own, None
    order = _order_by_name(own, other)
    united = []
    positions = []
    for mine, source in zip(own, order, strict=True):
        theirs = other[source]
        name = theirs.name if mine.name is None else mine.name
        united.append((theirs if mine.labels is None else mine)._replace(name=name))
        positions.append(_order_by_label(mine, theirs, shape[source]))
    if all(numbers == sorted(numbers) for numbers in (order, *positions)):
        return tuple(united), None
    grids = np.ix_(*positions)
    return tuple(united), tuple([grids[order.index(source)] for source in range(len(order))])


def _order_by_name(own: Kept, other: Kept) -> list[int]:
    """Returns where each dimension of `own` is in `other`. If any is unnamed, the order is kept."""
    names = [dimension.name for dimension in own]
    other_names = [dimension.name for dimension in other]
    are_named = None not in names + other_names
    if are_named and sorted(map(str, names)) == sorted(map(str, other_names)):
        return [*map(other_names.index, names)]
    if are_named or len(own) != len(other):
        raise ValueError(
            f"the histogram keeps the dimensions {names}, and cannot take {other_names}"
        )
    return [*range(len(own))]


def _order_by_label(mine: Dimension, theirs: Dimension, size: int) -> list[int]:
    """Returns where each label of `mine` is in `theirs`. If either has none, the order is kept."""
    if mine.labels is None or theirs.labels is None:
        return [*range(size)]
    if (positions := _positions(mine.labels, theirs.labels)) is None:
        where = "" if mine.name is None else f" along {mine.name!r}"
        raise ValueError(
            f"the histogram has slices for {shown(mine.labels)}{where}, and cannot take "
            f"ones for {shown(theirs.labels)}"
        )
    return positions


def narrowed(kept: Kept, index: Sequence[Any]) -> Kept:
    """Describes the dimensions that are left after indexing with integers and slices."""
    full_index = [*index, *[slice(None)] * (len(kept) - len(index))]
    return tuple(
        dimension._replace(labels=None if dimension.labels is None else dimension.labels[entry])
        for dimension, entry in zip(kept, full_index, strict=True)
        if isinstance(entry, slice)
    )


def as_index(dimension: Dimension, size: int) -> tuple[Any, Any]:
    """Returns a dimension's labels as an array, and their time zone or None.

    A dimension without labels is numbered from 0 to `size - 1`.
    """
    if (listed := dimension.labels) is None:
        return np.arange(size), None
    if dimension.zone is not None:
        return np.array([*map(times.as_numpy, listed)]), times.zone_named(dimension.zone)
    is_numeric = set(map(type, listed)) in ({int}, {float})
    return np.array(listed) if is_numeric else np.fromiter(listed, object, size), None


def _dimension(name: str | None, index: Any) -> Dimension:
    if not is_instance(index, "pandas", "DatetimeIndex"):
        return Dimension(name, _plain(index))
    return Dimension(name, _plain(index), "" if index.tz is None else times.name_of_zone(index.tz))


def _positions(wanted: tuple[Any, ...], held: tuple[Any, ...]) -> list[int] | None:
    """Returns the position in `held` of each wanted label, or None if the labels differ."""
    if wanted == held:
        return [*range(len(held))]
    position_of = {label: position for position, label in enumerate(held)}
    are_alike = len(wanted) == len(held) == len(position_of) and position_of.keys() == set(wanted)
    return [position_of[label] for label in wanted] if are_alike else None


def _plain(index: Any) -> tuple[Any, ...] | None:
    """Converts labels to values that JSON can hold. Times and other objects become text."""
    if index is None:
        return None
    plain = []
    for label in index.tolist() if hasattr(index, "tolist") else index:
        fits_json = type(label) in (str, int) or (type(label) is float and math.isfinite(label))
        plain.append(label if fits_json else str(label))
    return tuple(plain)
