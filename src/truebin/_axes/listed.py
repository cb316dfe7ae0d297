"""Makes bins between edges that the caller lists."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from truebin import _arguments, _errors
from truebin._arguments import shown
from truebin._arrays import objects, parameters
from truebin._arrays.number_type import CODES, Array, NumberType
from truebin._axes.axis import Axis, Coordinate
from truebin._axes.bins import Bins, Request
from truebin._axes.bounds import number_like
from truebin._axes.probe import Probe, without_data
from truebin._axes.thresholds import Thresholds, cached, integer_thresholds
from truebin._core import Binning

# Thresholds are cached by the bytes of their edges. With more bins than this the cache is skipped,
# since copying and hashing those bytes would keep Ctrl-C waiting.
_MOST_BINS_LOOKED_UP = 2**24


class Listed(Bins):
    """Listed bins lie between the edges of a request. As in NumPy, `range` is then unused."""

    kind = "listed"

    def __init__(self, count: int | None) -> None:
        self.count = count  # None if the edges are lazy, and of unknown length.

    def constant_size(self) -> int | None:
        return self.count

    def arguments(self) -> dict[str, Any]:
        return {"count": self.count}

    @classmethod
    def from_arguments(cls, stored: Mapping[str, Any]) -> Bins:
        return cls(stored["count"])

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> ListedAxis:
        (given,) = request.given
        argument = request.argument
        if str(getattr(given, "dtype", "")).startswith("interval"):
            raise TypeError(
                f"{argument} holds intervals: pass their edges, as in [*x.left, x.right[-1]], and "
                "their side as closed="
            )
        edges = parameters.read(given, data, argument)
        if edges is None and len(parameters.shape_of(given)) == 1 and not _is_ragged(given):
            if data.time is None:
                raise TypeError(f"{argument} must hold real numbers, not {shown(given)}")
            raise ValueError(
                f"{argument} holds {shown(given)}, but {data.time} data takes times of its own kind"
            )
        if edges is None or getattr(edges, "ndim", 0) != 1 or len(edges) < 2:
            raise _errors.edges_are_no_vector(argument, shown(given))
        size = _arguments.bin_count(argument, len(edges) - 1)
        return self._axis(request.coordinate(data), size, edges, argument)

    def _axis(self, coordinate: Coordinate, size: int, edges: Array, argument: str) -> ListedAxis:
        """Makes the axis. NumPy's rule overrides this with its own class."""
        return ListedAxis(coordinate, size, edges, argument)

    def stand_in(self, request: Request, data: NumberType) -> Axis:
        edges = np.array([number_like(request.given[0], number, data) for number in (0, 1)])
        return self.resolve(replace(request, given=(edges,)), data, without_data)

    def empty_axis(self, request: Request, data: NumberType) -> ListedAxis:
        axis = self.resolve(request, data, without_data)
        return listed_axis(axis.coordinate, axis.listed, request.argument)


@dataclass(eq=False, repr=False)
class ListedAxis(Axis):
    """A listed axis has a bin between each two neighbouring edges of a list."""

    closes_both_ends = True

    listed: Array  # The edges. They are Python's numbers if no other type holds them all.
    argument: str = field(default="bins", compare=False)  # The name of the edges in errors.

    def _thresholds(self, data: NumberType) -> Thresholds:
        edges = self.listed
        right = self.coordinate.right
        if edges.dtype.hasobject or self.size > _MOST_BINS_LOOKED_UP:
            return _between(edges, data.name, right, self.argument)
        return _build(self.size, edges.tobytes(), edges.dtype, data.name, right, self.argument)

    def spelled(self) -> str:
        return f"bins={shown(self.listed.tolist())}"

    def rebinned(self, factor: int) -> Axis:
        return listed_axis(self.coordinate, self.listed[::factor])

    def refined(self, factor: int) -> Self:
        return self.but(
            listed=objects.exact_array([edge * factor for edge in self.listed.tolist()])
        )

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"type": "variable", "edges": self.listed.tolist()}, {}


def listed_axis(coordinate: Coordinate, edges: Array, argument: str = "bins") -> ListedAxis:
    """Makes an axis for a `Histogram`. It gets its own copy of the edges, with ticks for times."""
    numbers = edges.view(np.int64) if edges.dtype.kind in "mM" else edges
    copied = objects.exact_array(numbers.tolist())
    require_ascending(copied, argument)
    return ListedAxis(coordinate, len(copied) - 1, copied)


def require_ascending(edges: Array, argument: str) -> None:
    if not (edges[:-1] <= edges[1:]).all():
        raise ValueError(f"{argument} must increase monotonically, but is {shown(edges)}")


def _is_ragged(given: Any) -> bool:
    return isinstance(given, list | tuple) and any(map(parameters.shape_of, given))


@cached
def _build(
    size: int, edges: bytes, dtype: np.dtype[Any], name: str, right: bool, argument: str
) -> Thresholds:
    return _between(np.frombuffer(edges, dtype), name, right, argument)


def _between(edges: Array, name: str, right: bool, argument: str) -> Thresholds:
    """Checks the edges, and builds the thresholds between them for the number type `name`."""
    require_ascending(edges, argument)
    numbers = edges.astype(np.int64) if edges.dtype.kind in "mM" else edges
    try:
        wide = np.require(numbers, np.float64, ["C", "A"])
    except OverflowError:
        raise ValueError(f"{argument} holds {shown(edges)}, beyond the range of float64") from None
    # For float32 values the edges are rounded to float32, unless some would collide or overflow.
    if name == "float32":
        with np.errstate(over="ignore"):
            single = edges.astype(np.float32)
        stay_apart = ((single[:-1] == single[1:]) == (edges[:-1] == edges[1:])).all()
        if stay_apart and (np.isinf(single) == np.isinf(wide)).all():
            return Thresholds(
                Binning.from_edges(CODES[name], single.astype(np.float64), right), single
            )
    # The core takes edges as float64, which holds all but large integers exactly.
    if numbers.dtype.kind not in "iumMO" or max(-wide[0], wide[-1]) < 2**53:
        return Thresholds(Binning.from_edges(CODES[name], wide, right), edges)
    thresholds = _exact_thresholds(numbers.tolist(), name, right)
    binning = Binning.from_thresholds(CODES[name], thresholds, len(edges) - 1, wide[0], wide[-1])
    return Thresholds(binning, wide if edges.dtype.hasobject else edges)


def _exact_thresholds(edges: list[float], name: str, right: bool) -> Array:
    """Finds the lowest value past each edge, for edges that the core's float64 would round."""
    last = len(edges) - 1
    # An edge is strict if a value that equals it stays below it. Both outer edges are included.
    pairs = [(edge, i != 0 if right else i == last) for i, edge in enumerate(edges)]
    if "float" in name:
        # A strict edge at infinity has no threshold, since no value lies beyond it.
        return np.array([_lowest_float(*pair) for pair in pairs if pair != (math.inf, True)])
    finite = ((min(max(edge, -(2**64)), 2**65), is_strict) for edge, is_strict in pairs)
    lowest = [math.floor(edge) + 1 if is_strict else math.ceil(edge) for edge, is_strict in finite]
    return integer_thresholds(np.array(lowest, object), name)


def _lowest_float(edge: float, is_strict: bool) -> float:
    """Returns the lowest float64 that is at least `edge`, or above it if the edge is strict."""
    nearest = float(edge)
    if nearest > edge or (nearest == edge and not is_strict):
        return nearest
    return math.nextafter(nearest, math.inf)
