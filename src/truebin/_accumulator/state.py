"""The contents of an accumulator: a resolved kind of bins, and cells with flow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from truebin import _statistics
from truebin._arrays import quantities
from truebin._arrays.number_type import FLOAT64, Array
from truebin._arrays.stretches import stretches
from truebin._bins.even import Even
from truebin._bins.growing import Growing
from truebin._bins.kind import Kind, Move
from truebin._bins.listed import Listed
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
        return self.kind.bins(FLOAT64).edges().values.astype(np.float64, copy=False)

    def settled(self) -> State:
        """Copies it, without the room that its bins keep for growing."""
        kind = self.kind.settled()
        cells = self.cells_in(kind)
        return State(kind, tuple(map(np.copy, cells)) if cells is self.cells else cells, self.unit)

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
        moves = self.kind.moves_to(joined)
        return self.cells if moves is None else self._moved(joined.count, moves)

    def rebinned(self, factor: int) -> State:
        own, count = self.kind, self.kind.count
        if count % factor:
            raise ValueError(f"factor must divide the number of bins, {count}, but is {factor}")
        if isinstance(own, Even | Growing):
            kind: Kind = Even(
                count // factor, self.bounds(), right=own.right, absolute=own.absolute
            )
        else:
            edges = own.given[0] if isinstance(own, Listed) else self.edges()
            kind = Listed(None, (edges[::factor],), False, own.right, "bins", own.absolute)
        kind = kind.accumulating(FLOAT64)
        return State(
            kind, self._moved(kind.count, [Move(0, count, lambda x: x // factor)]), self.unit
        )

    def described(self) -> str:
        """Spells out the arguments that make it."""
        kind = self.kind
        closed = "right" if kind.right else "left"
        return f"{kind.spelled()}, closed={closed!r}{', absolute=True' * kind.absolute}"

    def _moved(self, count: int, moves: Sequence[Move]) -> Cells:
        """Adds bins to their places among `count`. Those of one move ascend without a gap."""

        def moved(sums: Array) -> Array:
            result = np.zeros(count + FLOW_CELLS, sums.dtype)
            result[[MISSING, BELOW, ABOVE]] = sums[[MISSING, BELOW, ABOVE]]
            for start, stop, places_of in moves:
                for part in stretches(stop - start):
                    places = places_of(np.arange(start + part.start, start + part.stop))
                    starts = np.flatnonzero(np.diff(places, prepend=-1))
                    runs = _statistics.run_sums(sums[BINS][start:][part], starts)
                    target = result[BINS][places[0] : places[-1] + 1]
                    target[:] = _statistics.added(target, runs)
            return result

        return tuple(map(moved, self.cells))
