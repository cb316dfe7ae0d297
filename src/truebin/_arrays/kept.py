"""Finds the names and labels of the dimensions that a call keeps, and matches two such sets."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from truebin._arguments import kept_axes, shown
from truebin._arrays import frames, labels, times
from truebin._arrays.libraries import is_instance


class Dimension(NamedTuple):
    """This describes one kept dimension. What its arrays did not say is None."""

    name: str | None = None
    labels: tuple[Any, ...] | None = None  # Text or numbers, as JSON holds them.
    zone: str | None = None  # If the labels are the text of times: their zone, or "" for none.


Kept: TypeAlias = tuple[Dimension, ...]


def kept_dimensions(
    coordinates: Sequence[Any], axis: Sequence[Any], others: Sequence[Any] = ()
) -> Kept | None:
    """Describes the dimensions that `axis` leaves, if the arrays are xarray's or data frames."""
    if (named := labels.dimensions_of(coordinates, others)) is not None:
        indexes: dict[Any, Any] = {}
        for source in named.sources:
            indexes |= getattr(source, "indexes", {})
        names = [named.names[x] for x in kept_axes(named.numbered(axis), len(named.names))]
        return tuple([_dimension(str(name), indexes.get(name)) for name in names])
    for given in coordinates:
        if (columns := frames.column_names(given)) is not None:
            rows = given.index if is_instance(given, "pandas", "DataFrame") else None
            return tuple([_dimension(None, (rows, columns)[x]) for x in kept_axes(axis, 2)])
    return None


def in_order_of(dimension: Dimension, given: Any) -> Any:
    """Reorders a Series of pandas whose index holds a dimension's labels. Anything else stays."""
    if not is_instance(given, "pandas", "Series") or dimension.labels is None:
        return given
    places = _places(dimension.labels, _plain(given.index) or ())
    return given if places is None else given.iloc[places]


def matched(own: Kept, other: Kept, shape: tuple[int, ...]) -> tuple[Kept, tuple[Any, ...] | None]:
    """Matches the dimensions of other slices, which have this shape, to one's own.

    Returns all that the two say together, and the index that brings the other slices into the same
    order, or None if they are in it.
    """
    if own == other:
        return own, None
    names, other_names = ([one.name for one in each] for each in (own, other))
    order = [*range(len(own))]
    if None not in names + other_names and sorted(map(str, names)) == sorted(map(str, other_names)):
        order = [*map(other_names.index, names)]
    elif len(own) != len(other) or None not in names + other_names:
        raise ValueError(
            f"the histogram keeps the dimensions {names}, and cannot take {other_names}"
        )

    united, along = [], []
    for mine, source in zip(own, order, strict=True):
        theirs = other[source]
        are_labelled = mine.labels is not None and theirs.labels is not None
        places = (
            _places(mine.labels or (), theirs.labels or ())
            if are_labelled
            else range(shape[source])
        )
        if places is None:
            where = "" if mine.name is None else f" along {mine.name!r}"
            raise ValueError(
                f"the histogram has slices for {shown(mine.labels)}{where}, and cannot take "
                f"ones for {shown(theirs.labels)}"
            )
        name = theirs.name if mine.name is None else mine.name
        united.append((theirs if mine.labels is None else mine)._replace(name=name))
        along.append(list(places))
    if all(one == sorted(one) for one in (order, *along)):
        return tuple(united), None
    grids = np.ix_(*along)
    return tuple(united), tuple([grids[order.index(source)] for source in range(len(order))])


def narrowed(kept: Kept, index: Sequence[Any]) -> Kept:
    """Describes the dimensions that are left after indexing with integers and slices."""
    whole = [*index, *[slice(None)] * (len(kept) - len(index))]
    return tuple(
        one._replace(labels=None if one.labels is None else one.labels[entry])
        for one, entry in zip(kept, whole, strict=True)
        if isinstance(entry, slice)
    )


def as_index(dimension: Dimension, size: int) -> tuple[Any, Any]:
    """Returns a dimension's labels as an array, or else their numbers, with any time zone."""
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


def _places(wanted: tuple[Any, ...], held: tuple[Any, ...]) -> list[int] | None:
    """Returns where each wanted label is held, if the two differ in no more than their order."""
    if wanted == held:
        return [*range(len(held))]
    place_of = {label: place for place, label in enumerate(held)}
    are_alike = len(wanted) == len(held) == len(place_of) and place_of.keys() == set(wanted)
    return [place_of[label] for label in wanted] if are_alike else None


def _plain(index: Any) -> tuple[Any, ...] | None:
    """Converts labels to what JSON holds. Times and all other objects become their text."""
    if index is None:
        return None
    return tuple(
        [
            one
            if type(one) in (str, int) or (type(one) is float and math.isfinite(one))
            else str(one)
            for one in (index.tolist() if hasattr(index, "tolist") else index)
        ]
    )
