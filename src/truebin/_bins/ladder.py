"""Makes half-open bins between the numbered edges of an endless scale, for `Width` and `Log`."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from truebin._arguments import shown
from truebin._arrays.number_type import CODES, FLOAT64, Array, NumberType
from truebin._bins import scale as scales
from truebin._bins.even import Even, plain
from truebin._bins.kind import (
    Bins,
    Extremal,
    Kind,
    Move,
    Recipe,
    Uncounted,
    is_automatic,
    whole_thresholds,
)
from truebin._bins.scale import Marks, Scale
from truebin._core import MAX_BINS, Binning
from truebin._statistics import EXTENT, Measure, Measured

Run: TypeAlias = tuple[int, int] | None  # The numbers of its first and last edge, if it has bins.
Runs: TypeAlias = tuple[Run, ...]

_ROUND_ROOM = 32  # Room for growing ends on multiples of this, so that tables are met again.


class TooManyBins(ValueError):
    pass


@dataclass(repr=False, eq=False)
class Ladder(Uncounted, Extremal):
    """Has a run of bins for each part of what it measures."""

    nests = True
    measures: ClassVar[Measure] = EXTENT

    runs: Runs = ()  # Empty until it is resolved.
    # While it grows, `runs` has room to spare, so that a fill seldom moves the cells.
    grows: bool = False
    in_use: Runs = ()

    def _scale(self, part: int) -> Scale:
        raise NotImplementedError

    def _runs_for(self, data: NumberType, bounds: Any, extents: list[tuple[Any, Any]]) -> Runs:
        """Takes the bounds, each None if automatic, and the extremes of each part."""
        raise NotImplementedError

    def _starts(self) -> tuple[list[int], int]:
        """Returns the index of each part's first bin, and the number of bins."""
        raise NotImplementedError

    def stored(self) -> dict[str, Any]:
        """Returns the arguments of its public class, as JSON holds them exactly."""
        raise NotImplementedError

    @staticmethod
    def recipe_of(stored: dict[str, Any]) -> Recipe:
        """Undoes `stored`."""
        raise NotImplementedError

    def can_have(self, runs: Runs) -> bool:
        """Tells whether values could have led to runs that were read from a file."""
        return len(runs) == math.prod(self.measures.shape) and all(
            a < b for a, b in filter(None, runs)
        )

    def _read(self, data: NumberType) -> Self:
        """Puts its own arguments on the scale of the values."""
        return self

    @property
    def measure(self) -> Measure | None:
        is_open = self.grows or (not self.runs and is_automatic(self.given))
        return self.measures if is_open else None

    def resolved(self, data: NumberType, measured: Measured | None) -> Kind:
        if self.runs and measured is None:
            return self
        extents, found = [], None
        if measured is not None and self.extremes is not None and self.measures_slices:
            shape = *self.extremes[0].shape, math.prod(self.measures.shape)
            lowest, highest = (ends.reshape(shape) for ends in measured.as_objects()[:2])
            found = lowest.min(-1), highest.max(-1)
            slices = tuple(range(lowest.ndim - 1))
            measured = Measured(
                lowest.min(slices, initial=math.inf), highest.max(slices, initial=-math.inf)
            )
        if measured is not None:
            ends = measured.lowest.reshape(-1).tolist(), measured.highest.reshape(-1).tolist()
            extents = list(zip(*ends, strict=True))
        read = self if self.runs else self._read(data)
        runs = read._runs_for(data, bounds_of(self, data), extents)
        if not self.grows:
            return read.over(runs)
        if found is None and (occupied := [(lo, hi) for lo, hi in extents if lo <= hi]):
            found = occupied[0][0], occupied[-1][1]
        extremes = self._extremes_with(found)
        in_use = _union(self.in_use, runs) if self.runs else runs
        if self.runs and in_use == self.in_use and extremes is self.extremes:
            return self
        if self.runs and _union(self.runs, in_use) == self.runs:
            return self.but(in_use=in_use, extremes=extremes)
        return read.over(in_use).but(extremes=extremes)._with_room(self.runs)

    def accumulating(self, data: NumberType) -> Kind:
        return self.but(grows=not self.given).empty(data)

    def spelled(self) -> str:
        bounds = None if self.grows else tuple(self.bins(FLOAT64).edges().values[[0, -1]].tolist())
        return f"bins={self!r}, range={bounds}"

    def over(self, runs: Runs) -> Self:
        """Resolves it to exactly these runs."""
        kind = self.but(given=(), runs=runs, in_use=runs)
        kind.count = within_limit(kind._starts()[1], kind)
        return kind

    def settled(self) -> Self:
        return self if self.runs == self.in_use else self.over(self.in_use)

    def edges_type(self, data: NumberType) -> np.dtype[Any]:
        return Uncounted.edges_type(self.but(extremes=None), data)

    def unused_bins(self) -> Array:
        """Flags those that lie in no run, and stand only for the sake of the edges."""
        is_unused = np.ones(self.count, np.bool_)
        for run, start in zip(self.runs, self._starts()[0], strict=True):
            is_unused[start : start + (run[1] - run[0] if run else 0)] = False
        return is_unused

    def trimmed(self, is_occupied: Array) -> Self:
        """Drops the empty bins at both ends of each part, as if it had never grown over them."""
        runs: list[Run] = []
        for run, start in zip(self.runs, self._starts()[0], strict=True):
            own = (
                np.flatnonzero(is_occupied[start : start + run[1] - run[0]]).tolist() if run else []
            )
            runs.append((run[0] + own[0], run[0] + own[-1] + 1) if run and own else None)
        return self.but(in_use=self._completed(tuple(runs)))

    def _completed(self, runs: Runs) -> Runs:
        """Adds the bins that an automatic range has beside those of its values."""
        return runs

    def joined(self, other: Kind) -> Kind | None:
        if not (self.grows and isinstance(other, Ladder) and other.grows):
            return super().joined(other)
        own, others = ((one.stored(), one.right, one.absolute) for one in (self, other))
        if own != others:
            return None
        extremes = self._extremes_with(other.extremes)
        in_use = _union(self.in_use, other.in_use)
        for one in (self, other):
            if _union(one.runs, in_use) == one.runs:
                return one.but(in_use=in_use, extremes=extremes)
        return self.over(in_use).but(extremes=extremes)

    def moves_to(self, wider: Ladder) -> list[Move] | None:
        if self.runs == wider.runs:
            return None
        moves = []
        parts = self.in_use, self.runs, wider.runs, self._starts()[0], wider._starts()[0]
        for used, own, other, own_start, other_start in zip(*parts, strict=True):
            if used and own and other:
                start = own_start + used[0] - own[0]
                shift = other_start + used[0] - other[0] - start
                moves.append(Move(start, start + used[1] - used[0], partial(np.add, shift)))
        return moves

    def _run(self, part: int, data: NumberType, bounds: Any, extent: tuple[Any, Any]) -> Run:
        """Reaches from each bound's edge outwards, or else from the bin of that extreme."""
        scale, (lo, hi), (lowest, highest) = self._scale(part), bounds, extent
        first = None if lo is None else scales.edge_at_or_below(scale, lo, data)
        last = None if hi is None else scales.edge_at_or_above(scale, hi, data)
        if first is not None and last is not None:
            if first < last:
                return first, last
            return (last - 1, last) if self.right else (first, first + 1)
        if lowest > highest and first is not None:
            return first, first + 1
        if lowest > highest:
            return None if last is None else (last - 1, last)
        names = {one.name for one in data.mixed or (data,)}
        low = min(scales.bin_of(scale, lowest, name, self.right) for name in names)
        high = max(scales.bin_of(scale, highest, name, self.right) for name in names) + 1
        if first is not None:
            return first, max(high, first + 1)
        return (low, high) if last is None else (min(low, last - 1), last)

    def _with_room(self, before: Runs) -> Self:
        def roomy(used: Run, had: Run, part: int) -> Run:
            if used is None or self._is_one_bin(part):
                return used
            first, last = had or used
            more = (used[1] - used[0]) // 4
            first = used[0] - more if used[0] < first else first
            last = used[1] + more if used[1] > last else last
            return first - first % _ROUND_ROOM, last + -last % _ROUND_ROOM

        parts = range(len(self.in_use))
        kind = self.but(runs=tuple(map(roomy, self.in_use, before or self.in_use, parts)))
        kind.count = kind._starts()[1]
        return kind if kind.count <= MAX_BINS else self

    def _is_one_bin(self, part: int) -> bool:
        return False


def bounds_of(kind: Kind, data: NumberType) -> list[Any]:
    """Returns those of its range as Python's numbers or ticks, and None for an automatic one."""
    if not kind.given:
        return [None, None]
    return [one if one is None else plain(one) for one in Even(1, kind.given).bounds(data)]


def within_limit(count: int, kind: Kind) -> int:
    if count > MAX_BINS:
        digits = str(count)
        many = f"{count:,}" if len(digits) < 16 else f"about 10**{len(digits) - 1}"
        raise TooManyBins(
            f"bins={kind!r} needs {many} bins to reach from the lowest value or bound to the "
            "highest, but the limit is 2**28; take wider bins, or a range that leaves outliers out"
        )
    return count


def bins_between(marks: Marks, data: NumberType, right: bool) -> Bins:
    """Builds the table of half-open bins."""
    edges: Array = marks.nearest
    if data.time is not None:
        if not -(2**63) < marks.floor[0] <= marks.floor[-1] <= 2**63 - 1:
            raise ValueError(f"the bins reach beyond the times that {shown(data.time)} can hold")
        edges = marks.floor.astype(np.int64).view(data.time)
    elif data.name == "float32":
        with np.errstate(over="ignore", under="ignore"):
            single = edges.astype(np.float32)
        edges = single if (single == edges).all() else edges
    thresholds = marks.thresholds(right)
    thresholds = thresholds if data.is_float else whole_thresholds(thresholds, data.name)
    ends = marks.nearest[[0, -1]]
    return Bins(Binning.from_thresholds(CODES[data.name], thresholds, len(edges) - 1, *ends), edges)


def _union(first: Runs, second: Runs) -> Runs:
    pairs = zip(first, second, strict=True)
    return tuple([(min(a[0], b[0]), max(a[1], b[1])) if a and b else a or b for a, b in pairs])
