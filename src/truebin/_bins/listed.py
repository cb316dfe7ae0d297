"""Makes bins between edges that the caller lists."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from truebin import _arguments, _errors
from truebin._arguments import shown
from truebin._arrays import parameters
from truebin._arrays.number_type import CODES, Array, NumberType
from truebin._bins.kind import Bins, Kind, number_like, remembered, whole_thresholds
from truebin._core import Binning
from truebin._statistics import Measured

# The bytes of more edges would keep Ctrl-C waiting while they are copied and hashed.
_MOST_BINS_LOOKED_UP = 2**24


class Listed(Kind):
    """Is given one vector of edges. As in NumPy, it leaves the argument `range` unused."""

    name = "listed"

    def resolved(self, data: NumberType, measured: Measured | None) -> Kind:
        (given,) = self.given
        edges = parameters.read(given, data, self.argument)
        if edges is None and len(parameters.shape_of(given)) == 1 and not _is_ragged(given):
            if data.time is None:
                raise TypeError(f"{self.argument} must hold real numbers, not {shown(given)}")
            raise ValueError(
                f"{self.argument} holds {shown(given)}, but {data.time} data takes times of its "
                "own kind"
            )
        if edges is None or getattr(edges, "ndim", 0) != 1 or len(edges) < 2:
            raise _errors.edges_are_no_vector(self.argument, shown(given))
        if edges is given and self.count is not None:
            return self
        count = _arguments.bin_count(self.argument, len(edges) - 1)
        return self.but(count=count, given=(edges,))

    def accumulating(self, data: NumberType) -> Listed:
        read = self.resolved(data, None)
        edges = parameters.read(read.given[0].tolist(), data, self.argument)  # A copy, in 64 bits.
        require_ascending(edges, self.argument)
        return Listed(read.count, (edges,), False, self.right, self.argument, self.absolute)

    def spelled(self) -> str:
        return f"bins={shown(self.given[0].tolist())}"

    def __eq__(self, other: object) -> bool:
        def meaning(kind: Listed) -> tuple[Any, ...]:
            return kind.right, kind.absolute, kind.given[0].tolist()

        return self is other or (isinstance(other, Listed) and meaning(self) == meaning(other))

    def _bins(self, data: NumberType) -> Bins:
        (edges,) = self.given
        if edges.dtype.hasobject or self.count > _MOST_BINS_LOOKED_UP:
            return _between(edges, data.name, self.right, self.argument)
        return _table(
            self.count, edges.tobytes(), edges.dtype, data.name, self.right, self.argument
        )

    def _ordinary_given(self, data: NumberType) -> tuple[Any, ...]:
        return (np.array([number_like(self.given[0], number, data) for number in (0, 1)]),)


def require_ascending(edges: Array, argument: str) -> None:
    if not (edges[:-1] <= edges[1:]).all():
        raise ValueError(f"{argument} must increase monotonically, but is {shown(edges)}")


def _is_ragged(given: Any) -> bool:
    return isinstance(given, list | tuple) and any(map(parameters.shape_of, given))


@remembered
def _table(
    count: int, edges: bytes, dtype: np.dtype[Any], name: str, right: bool, argument: str
) -> Bins:
    return _between(np.frombuffer(edges, dtype), name, right, argument)


def _between(edges: Array, name: str, right: bool, argument: str) -> Bins:
    require_ascending(edges, argument)
    numbers = edges.astype(np.int64) if edges.dtype.kind in "mM" else edges
    try:
        wide = np.require(numbers, np.float64, ["C", "A"])
    except OverflowError:
        raise ValueError(f"{argument} holds {shown(edges)}, beyond the range of float64") from None
    if name == "float32":
        with np.errstate(over="ignore"):
            single = edges.astype(np.float32)
        stay_apart = ((single[:-1] == single[1:]) == (edges[:-1] == edges[1:])).all()
        if stay_apart and (np.isinf(single) == np.isinf(wide)).all():
            return Bins(Binning.from_edges(CODES[name], single.astype(np.float64), right), single)
    if numbers.dtype.kind not in "iumMO" or max(-wide[0], wide[-1]) < 2**53:
        return Bins(Binning.from_edges(CODES[name], wide, right), edges)
    thresholds = _exact_thresholds(numbers.tolist(), name, right)
    binning = Binning.from_thresholds(CODES[name], thresholds, len(edges) - 1, wide[0], wide[-1])
    return Bins(binning, wide if edges.dtype.hasobject else edges)


def _exact_thresholds(edges: list[float], name: str, right: bool) -> Array:
    """Finds the lowest value past each edge, for edges that the core's float64 would round."""
    last = len(edges) - 1
    pairs = [(edge, i != 0 if right else i == last) for i, edge in enumerate(edges)]
    if "float" in name:
        # Not even infinity lies beyond infinity.
        return np.array([_lowest_float(*pair) for pair in pairs if pair != (math.inf, True)])
    within = ((min(max(edge, -(2**64)), 2**65), beyond) for edge, beyond in pairs)
    lowest = [math.floor(edge) + 1 if beyond else math.ceil(edge) for edge, beyond in within]
    return whole_thresholds(np.array(lowest, object), name)


def _lowest_float(edge: float, beyond: bool) -> float:
    near = float(edge)
    return near if near > edge or (near == edge and not beyond) else math.nextafter(near, math.inf)
