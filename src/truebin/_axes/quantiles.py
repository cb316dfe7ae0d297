"""Makes bins that hold equal shares of the values."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from truebin._arguments import positive_integer, shown
from truebin._arrays import objects
from truebin._arrays.number_type import Array, NumberType
from truebin._axes.axis import Axis
from truebin._axes.bins import Bins, Request
from truebin._axes.listed import ListedAxis
from truebin._axes.probe import Probe
from truebin._quantiles.keys import keys_of
from truebin._quantiles.questions import FINITE, Neighbours, QuantilesQuestion
from truebin._quantiles.shares import Share
from truebin._quantiles.values import exactly, quantiles_of

_MOST_BINS = 2**16


@dataclass(frozen=True)
class Quantiles(Bins):
    """Bins whose edges are the quantiles of the finite values at 0, ``1 / count`` and so on to 1.

    Edges that repeat are dropped, except one at the closed outer end, which gives that value a bin
    of its own. With weights, the bins hold equal shares of those.

    Parameters
    ----------
    count : int
        The number of bins, unless edges repeat. At most 65,536.

    Examples
    --------
    >>> import truebin
    >>> counts, edges = truebin.histogram([1, 2, 3, 50, 1000], truebin.Quantiles(2))
    >>> counts.tolist(), edges.tolist()
    ([2, 3], [1.0, 3.0, 1000.0])
    """

    __module__ = "truebin"  # Pickles must not depend on the private layout.

    count: int

    def __post_init__(self) -> None:
        if (count := positive_integer("count", self.count)) > _MOST_BINS:
            raise ValueError(f"count is {shown(count)}, but the limit of Quantiles is 2**16")
        if type(self.count) is not int:
            object.__setattr__(self, "count", count)

    def check_range(self, has_range: bool, absolute: bool) -> None:
        if has_range:
            raise ValueError("Quantiles cannot go with a range: leave values out with where=")

    def shares_asked(self) -> int:
        return self.count + 1

    def stand_in(self, request: Request, data: NumberType) -> Axis:
        return ListedAxis(request.coordinate(data), 1, np.array([0, 1]).astype(data.time or float))

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> Axis:
        shares = tuple([Share(index, self.count) for index in range(self.count + 1)])
        found: Neighbours = probe(QuantilesQuestion(shares, bounds=FINITE))
        if not found.counts.item():
            return self.stand_in(replace(request, given=()), data)
        binned = data.magnitudes if request.absolute else data
        round_quantiles = _float_edges if binned.is_float else _integer_edges
        every = round_quantiles(found, binned, request.right)
        edges = [edge for edge, _ in groupby(every)]
        # One repeat is kept at the outer end that is closed too, to give that value its own bin.
        if request.right and every[0] == every[1]:
            edges.insert(0, edges[0])
        elif not request.right and every[-2] == every[-1]:
            edges.append(edges[-1])
        listed = objects.exact_array(edges)
        listed = listed if data.time is None else listed.astype(np.int64).view(data.time)
        return ListedAxis(request.coordinate(data), len(listed) - 1, listed)


def _float_edges(found: Neighbours, data: NumberType, right: bool) -> list[Any]:
    """Returns the quantiles of floats, rounded so that no value changes sides."""
    neighbours = keys_of(data.name).values(found.keys[:, 0])
    lower, upper = neighbours[::2], neighbours[1::2]
    edges: Array = quantiles_of(found, data)[:, 0].astype(neighbours.dtype)
    # A quantile between two values may round to the one that would then lie in the wrong bin.
    wrong, safe = (upper, lower) if right else (lower, upper)
    is_wrong = (lower < upper) & (edges == wrong)
    return np.where(is_wrong, safe, edges).tolist()  # type: ignore[no-any-return]


def _integer_edges(found: Neighbours, data: NumberType, right: bool) -> list[Any]:
    """Returns the quantiles of integers or times, rounded so that no value changes sides.

    They are floats if float64 holds all the values, and else whole numbers, as for times.
    """
    lower, above, denominators = (column[:, 0].tolist() for column in exactly(found, data))
    as_floats = data.time is None and max(-lower[0], lower[-1]) < 2**53
    edges = []
    for start, rest, denominator in zip(lower, above, denominators, strict=True):
        # The quantile is start + rest / denominator. `whole` divides the integers in the same way.
        whole = start + (rest // denominator if right else -(-rest // denominator))
        if not as_floats:
            edges.append(whole)
            continue
        nearest = (start * denominator + rest) / denominator
        divides_alike = whole == (math.floor(nearest) if right else math.ceil(nearest))
        edges.append(nearest if divides_alike else float(whole))
    return edges
