"""The contents of an accumulator: a resolved kind of bins, and cells with flow."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from truebin import _statistics
from truebin._arrays import quantities
from truebin._arrays.number_type import FLOAT64, Array
from truebin._arrays.stretches import stretches
from truebin._bins.even import Even, plain
from truebin._bins.kind import Kind
from truebin._statistics import ABOVE, BELOW, BINS, FLOW_CELLS, MISSING, Cells


class State(NamedTuple):
    kind: Kind
    cells: Cells  # There are no squares while all weights were 1.
    unit: Any = None  # Of the quantities that it was made or filled with.

    @classmethod
    def empty(cls, kind: Kind, unit: Any = None) -> State:
        return cls(kind, (np.zeros(kind.count + FLOW_CELLS, np.int64),), unit)

    @property
    def sums(self) -> Array:
        return self.cells[0]

    @property
    def variances(self) -> Array:
        return self.cells[-1]

    @property
    def is_weighted(self) -> bool:
        return len(self.cells) > 1

    def edges(self) -> Array:
        return self.kind.bins(FLOAT64).edges().values

    def bounds(self) -> tuple[float, float]:
        """Gives the whole bounds of bins that grow as ints, which stand for no rounded decimal."""
        if isinstance(self.kind, Even):
            return self.kind.given
        lo, hi = self.edges()[[0, -1]].tolist()
        return int(lo) if lo.is_integer() else lo, int(hi) if hi.is_integer() else hi

    def equals(self, other: State) -> bool:
        return (
            self.kind == other.kind
            and np.array_equal(self.sums, other.sums, equal_nan=True)
            and np.array_equal(self.variances, other.variances, equal_nan=True)
        )

    def plus(self, other: State) -> State:
        kind = self.kind.joined(other.kind)
        if kind is None:
            raise ValueError(
                f"histograms of {self.described()} and of {other.described()} cannot be merged "
                "exactly"
            )
        unit = self.unit_with(other.unit)
        return State(kind, _statistics.merged(self.cells_in(kind), other.cells_in(kind)), unit)

    def unit_with(self, unit: Any) -> Any:
        """Returns its unit once numbers of `unit` have been added. Plain numbers are in its own."""
        if unit is None or self.unit is None:
            return self.unit if unit is None else unit
        if not quantities.are_alike(self.unit, unit):
            raise ValueError(
                f"values in {unit} cannot be added to a histogram in {self.unit}: convert them"
            )
        return unit

    def cells_in(self, joined: Kind) -> Cells:
        """Returns its own cells where the bins are the same, and else new ones."""
        moves = self.kind.places_in(joined)
        return self.cells if moves is None else self._moved(joined.count, *moves)

    def rebinned(self, factor: int) -> State:
        count = self.kind.count
        if count % factor:
            raise ValueError(f"factor must divide the number of bins, {count}, but is {factor}")
        kind = fixed(count // factor, self.bounds(), self.kind.right)
        return State(kind, self._moved(kind.count, count, lambda each: each // factor), self.unit)

    def described(self) -> str:
        """Spells out the arguments that make it."""
        kind = self.kind
        closed = "right" if kind.right else "left"
        return f"bins={kind.count}, range={kind.given or None}, closed={closed!r}"

    def _moved(self, count: int, in_use: int, places_of: Callable[[Array], Array]) -> Cells:
        """Adds each bin in use to its place among `count`. The places ascend without a gap."""

        def moved(sums: Array) -> Array:
            result = np.zeros(count + FLOW_CELLS, sums.dtype)
            result[[MISSING, BELOW, ABOVE]] = sums[[MISSING, BELOW, ABOVE]]
            for part in stretches(in_use):
                places = places_of(np.arange(part.start, part.stop, dtype=np.int64))
                starts = np.flatnonzero(np.diff(places, prepend=-1))
                runs = _statistics.run_sums(sums[BINS][part], starts)
                target = result[BINS][places[0] : places[-1] + 1]
                target[:] = _statistics.added(target, runs)
            return result

        return tuple(map(moved, self.cells))


def fixed(count: int, bounds: tuple[Any, ...], right: bool, unit: Any = None) -> Even:
    """Makes the kind of a histogram with a fixed range, and checks its bounds."""
    kind = Even(count, bounds, right=right, may_be_empty=False).resolved(
        FLOAT64._replace(unit=unit), None
    )
    return Even(count, tuple(map(plain, kind.given)), right=right)
