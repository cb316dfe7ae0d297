"""Defines the contents of an accumulator: a resolved kind of bins, and cells with flow."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from truebin._accumulator import moving
from truebin._arguments import kept_axes
from truebin._arrays import quantities
from truebin._arrays.number_type import FLOAT64, Array
from truebin._bins.even import Even
from truebin._bins.growing import Growing
from truebin._bins.kind import Extremal, Kind, Move
from truebin._bins.ladder import Ladder
from truebin._bins.listed import Listed
from truebin._statistics import BINS, FLOW_CELLS, Cells, merged, with_squares


class State(NamedTuple):
    kind: Kind
    cells: Cells  # With the kept axes first. There are no squares while all weights were 1.
    unit: Any = None  # Of the quantities that it was made or filled with.
    axis: tuple[Any, ...] | None = None  # That a fill reduces.
    is_blank: bool = False  # Whether the shape of its slices is left to the first fill.

    @classmethod
    def empty(cls, kind: Kind, unit: Any = None, axis: tuple[Any, ...] | None = None) -> State:
        cells = (np.zeros(kind.count + FLOW_CELLS, np.int64),)
        return cls(kind, cells, unit, axis, axis is not None)

    @property
    def shape(self) -> tuple[int, ...]:
        """Returns that of the kept axes."""
        return tuple(self.cells[0].shape[:-1])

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
        """Returns those of each slice."""
        edges = edges_of(self.kind)
        return edges if edges.ndim > len(self.shape) else np.tile(edges, (*self.shape, 1))

    def extremes(self) -> tuple[Array, Array]:
        """Returns those of each slice as Python's numbers, or NaN where they are not known."""
        known = self.kind.extremes if isinstance(self.kind, Extremal) else None
        lo, hi = (np.full(self.shape, one, object) for one in known or (math.inf, -math.inf))
        return np.where(lo > hi, math.nan, lo), np.where(lo > hi, math.nan, hi)

    def settled(self) -> State:
        """Copies it, without the room that its bins keep for growing."""
        kind = self.kind.settled()
        cells = self.cells_in(kind)
        return self._replace(
            kind=kind, cells=tuple(map(np.copy, cells)) if cells is self.cells else cells
        )

    def with_slices(self, shape: tuple[int, ...]) -> State:
        """Gives a blank state this shape, and refuses it for any other state that lacks it."""
        if not self.is_blank:
            if shape != self.shape:
                raise ValueError(
                    f"the histogram has slices of shape {self.shape}, and cannot take ones of "
                    f"shape {shape}"
                )
            return self
        cells = (np.zeros((*shape, self.kind.count + FLOW_CELLS), np.int64),)
        return State(self.kind.for_slices(shape), cells, self.unit, self.axis)

    def at(self, index: tuple[int | slice, ...]) -> State:
        """Borrows some of its slices. One alone is as if nothing else had been filled in."""
        kind, cells = self.kind.at(index, self.shape), tuple(x[index] for x in self.cells)
        if cells[0].ndim > 1:
            assert self.axis is not None
            return State(kind, cells, self.unit, _without(self.axis, len(self.shape), index))
        if isinstance(kind, Ladder) and kind.grows:
            kind = kind.trimmed((cells[0][BINS] != 0) | (cells[-1][BINS] != 0))
        return State(kind, cells, self.unit)

    def equals(self, other: State) -> bool:
        return (
            self.kind == other.kind
            and np.array_equal(self.sums, other.sums, equal_nan=True)
            and np.array_equal(self.variances, other.variances, equal_nan=True)
        )

    def joined(self, other: State) -> State:
        """Returns what the sum of the two is like. Its cells have their types, but no length."""
        first = self if other.is_blank else self.with_slices(other.shape)
        second = other if self.is_blank else other.with_slices(self.shape)
        if (kind := first.kind.joined(second.kind)) is None:
            raise ValueError(
                f"histograms of {described(self.kind)} and of {described(other.kind)} cannot be "
                "merged exactly"
            )
        sums = np.empty((*first.shape, 0), np.promote_types(self.sums.dtype, other.sums.dtype))
        cells = with_squares((sums,)) if self.is_weighted or other.is_weighted else (sums,)
        axis = other.axis if self.axis is None else self.axis
        return State(kind, cells, self.unit_with(other.unit), axis, first.is_blank)

    def plus(self, other: State) -> State:
        """Returns the sum, which shares the cells of one if the other is blank."""
        both = self.joined(other)
        each = [one.cells_in(both.kind) for one in (self, other) if one.is_blank == both.is_blank]
        return both._replace(cells=reduce(merged, each))

    def unit_with(self, unit: Any) -> Any:
        """Returns its unit once numbers of `unit` have been added. Plain numbers are in its own."""
        if unit is None or self.unit is None:
            return self.unit if unit is None else unit
        if not quantities.are_alike(self.unit, unit):
            raise ValueError(
                f"values in {unit} cannot be added to a histogram in {self.unit}: convert them"
            )
        return unit

    def cells_in(self, wider: Kind) -> Cells:
        """Returns its own cells where the bins are the same, and else new ones."""
        if (moves := self.kind.moves_to(wider)) is not None:
            return tuple(moving.moved(one, wider.count, moves) for one in self.cells)
        if (of_slices := self.kind.slice_moves_to(wider)) is not None:
            return tuple(moving.slices_moved(one, of_slices) for one in self.cells)
        return self.cells

    def rebinned(self, factor: int) -> State:
        own, count = self.kind, self.kind.count
        if count % factor:
            raise ValueError(f"factor must divide the number of bins, {count}, but is {factor}")
        if isinstance(own, Even | Growing):
            kind: Kind = Even(
                count // factor, bounds_of(own), right=own.right, absolute=own.absolute
            )
        else:
            edges = own.given[0] if isinstance(own, Listed) else edges_of(own)
            kind = Listed(None, (edges[::factor],), False, own.right, "bins", own.absolute)
        moves = [Move(0, count, lambda bins: bins // factor)]
        cells = tuple(moving.moved(one, count // factor, moves) for one in self.cells)
        return self._replace(kind=kind.accumulating(FLOAT64), cells=cells)


def edges_of(kind: Kind) -> Array:
    if isinstance(kind, Growing):
        return kind.edges()
    return kind.bins(FLOAT64).edges().values.astype(np.float64, copy=False)


def bounds_of(kind: Even | Growing) -> tuple[float, float]:
    """Gives the whole bounds of bins that grow as ints, which stand for no rounded decimal."""
    if isinstance(kind, Even):
        return kind.given
    lo, hi = kind.edges()[[0, -1]].tolist()
    return int(lo) if lo.is_integer() else lo, int(hi) if hi.is_integer() else hi


def described(kind: Kind) -> str:
    """Spells out the arguments that make it."""
    closed = "right" if kind.right else "left"
    return f"{kind.spelled()}, closed={closed!r}{', absolute=True' * kind.absolute}"


def _without(axis: tuple[Any, ...], kept: int, index: tuple[int | slice, ...]) -> tuple[Any, ...]:
    """Numbers the reduced axes for values that lack the kept axes which `index` removes."""
    if any(isinstance(one, str) for one in axis):
        return axis
    ndim = kept + len(axis)
    pairs = zip(kept_axes(axis, ndim), index, strict=False)
    removed = [place for place, one in pairs if not isinstance(one, slice)]
    return tuple(one % ndim - sum(place < one % ndim for place in removed) for one in axis)
