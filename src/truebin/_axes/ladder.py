"""Makes half-open bins between the numbered edges of an endless scale, for `Width` and `Log`."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from truebin._arguments import shown
from truebin._arrays.number_type import CODES, FLOAT64, Array, NumberType
from truebin._arrays.selection import Selection
from truebin._axes import bounds
from truebin._axes import scale as scales
from truebin._axes.axis import Axis, Coordinate, Move, as_moves
from truebin._axes.bins import Bins, Request
from truebin._axes.document import field
from truebin._axes.growing import GrowingAxis
from truebin._axes.listed import ListedAxis
from truebin._axes.probe import EXTENT, Extent, ExtentQuestion, Probe, without_data
from truebin._axes.scale import Marks, Scale
from truebin._axes.thresholds import Thresholds, integer_thresholds
from truebin._core import MAX_BINS, Binning

Run: TypeAlias = tuple[int, int] | None  # The numbers of its first and last edge, if it has bins.
Runs: TypeAlias = tuple[Run, ...]
Ends: TypeAlias = tuple[Any, Any]  # The extremes of one part of the values. They may be crossed.

_AUTOMATIC = None, None
_MOST_AXES_REMEMBERED, _MOST_BINS_REMEMBERED = 64, 256
_ROUND_ROOM = 32  # Room for growing ends on multiples of this, so that thresholds are met again.


class TooManyBins(ValueError):
    pass


class Ladder(Bins):
    """A ladder is an endless row of edges. Its axis has those that the range or the values need."""

    is_mergeable = True

    def without_bins(self, coordinate: Coordinate) -> LadderAxis:
        """Returns an axis on this ladder that no values or bounds have given any bins."""
        raise NotImplementedError

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> LadderAxis:
        return self.without_bins(request.coordinate(data)).spanning(request, data, probe)

    def empty_axis(self, request: Request, data: NumberType) -> Axis:
        return self.resolve(request, data, without_data).but(grows=not request.given)

    def fitted(self, request: Request, data: NumberType, selection: Selection) -> Bins:
        return _FittedLadder(self.without_bins(request.coordinate(data)))


class _FittedLadder(Ladder):
    """A fitted ladder has read its arguments for one type, so that a plan does that only once."""

    def __init__(self, empty: LadderAxis) -> None:
        self._empty = empty

    def without_bins(self, coordinate: Coordinate) -> LadderAxis:
        return self._empty

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> LadderAxis:
        return self._empty.spanning(request, data, probe)


@dataclass(eq=False, repr=False, kw_only=True)
class LadderAxis(GrowingAxis):
    """A ladder's axis has a run of bins for each part of the values: all of them, or each sign."""

    question: ClassVar[ExtentQuestion] = EXTENT

    runs: Runs
    # While the axis grows, `runs` has room to spare, so that a fill seldom moves the cells.
    in_use: Runs
    is_open: bool = True  # Whether the values decided an end, so that it merges with others.
    grows: bool = False  # Whether it belongs to a `Histogram` without a range.

    def ladder(self) -> Ladder:
        """Returns the bins that this axis was resolved from."""
        raise NotImplementedError

    def _scale(self, part: int) -> Scale:
        raise NotImplementedError

    def _runs_for(self, data: NumberType, limits: Ends, parts: list[Ends]) -> Runs:
        """Finds the runs for two bounds, each None if automatic, and the extremes of each part."""
        raise NotImplementedError

    def _starts(self, runs: Runs) -> tuple[list[int], int]:
        """Returns the index of each run's first bin, and the number of bins."""
        raise NotImplementedError

    def _stored_ladder(self) -> dict[str, Any]:
        """Returns the arguments of the public class, as JSON holds them exactly."""
        raise NotImplementedError

    @staticmethod
    def _ladder_from(stored: Mapping[str, Any]) -> Ladder:
        """Undoes `_stored_ladder`."""
        raise NotImplementedError

    def _can_have(self, runs: Runs) -> bool:
        """Tells whether values could have led to runs that were read from a file."""
        return len(runs) == len(self.runs) and all(a < b for a, b in filter(None, runs))

    def _completed(self, runs: Runs) -> Runs:
        """Adds the bins that an automatic range has beside those of its values."""
        return runs

    def _is_one_bin(self, part: int) -> bool:
        return False

    def spanning(self, request: Request, data: NumberType, probe: Probe) -> Self:
        """Returns the axis on the same ladder for a request's range, or else for the values."""
        own = data if data.time is None else self.coordinate.type
        limits = bounds.read_plain(request, own) if request.given else _AUTOMATIC
        if None not in limits:
            no_values = _parts_of(self.question.empty_answer())
            return self.over(self._runs_for(data, limits, no_values)).but(is_open=False)
        runs = self._runs_for(data, limits, _parts_of(self.in_own_unit(data, probe(self.question))))
        # A plan asks the same axis again and again, and similar values need the same few runs.
        if (axis := self._cache.get(runs)) is None:
            axis = self.over(runs)
            if axis.size <= _MOST_BINS_REMEMBERED and len(self._cache) < _MOST_AXES_REMEMBERED:
                self._cache[runs] = axis
        return axis

    def over(self, runs: Runs) -> Self:
        """Returns the axis on the same ladder that has exactly these runs."""
        if (size := self._starts(runs)[1]) > MAX_BINS:
            raise too_many_bins(size, self.ladder())
        return self.but(size=size, runs=runs, in_use=runs)

    def _run(self, part: int, data: NumberType, limits: Ends, ends: Ends) -> Run:
        """Reaches from each bound's edge outwards, or else from the bin of that extreme."""
        scale, (lo, hi), (lowest, highest) = self._scale(part), limits, ends
        right = self.coordinate.right
        first = None if lo is None else scales.edge_at_or_below(scale, lo, data)
        last = None if hi is None else scales.edge_at_or_above(scale, hi, data)
        if first is not None and last is not None:
            if first < last:
                return first, last
            return (last - 1, last) if right else (first, first + 1)
        if lowest > highest and first is not None:
            return first, first + 1
        if lowest > highest:
            return None if last is None else (last - 1, last)
        low, high = scales.edges_around(scale, lowest, highest, data, right)
        if first is not None:
            return first, max(high, first + 1)
        return (low, high) if last is None else (min(low, last - 1), last)

    def spelled(self) -> str:
        ends = None if self.grows else tuple(self._numbers()[[0, -1]].tolist())
        return f"bins={self.ladder()!r}, range={ends}"

    def _numbers(self) -> Array:
        """Returns the edges as float64, which for times are ticks."""
        return self.thresholds(FLOAT64).edges().values

    @property
    def growth(self) -> ExtentQuestion | None:
        if not self.grows:
            return None
        return self.question._replace(by_slice=True) if self.has_slices else self.question

    def grown(self, data: NumberType, answer: Extent) -> Self:
        answer = self.in_own_unit(data, answer)
        if self.has_slices:
            exact, shape = answer.as_objects(), (*self.lowest.shape, len(self.runs))
            lowest, highest = exact.lowest.reshape(shape), exact.highest.reshape(shape)
            slices = tuple(range(lowest.ndim - 1))
            pooled = lowest.min(slices, initial=math.inf), highest.max(slices, initial=-math.inf)
            parts, axis = (
                _parts_of(Extent(*pooled)),
                self._reaching(lowest.min(-1), highest.max(-1)),
            )
        else:
            parts = _parts_of(answer)
            occupied = [(lo, hi) for lo, hi in parts if lo <= hi]
            axis = self._reaching(occupied[0][0], occupied[-1][1]) if occupied else self
        in_use = _union(self.in_use, self._runs_for(data, _AUTOMATIC, parts))
        return axis if in_use == self.in_use else axis._using(in_use)

    def _using(self, in_use: Runs) -> Self:
        """Puts these runs to use. Runs that must grow for it get room to grow further."""
        if _union(self.runs, in_use) == self.runs:
            return self.with_same_thresholds(in_use=in_use)

        def roomy(used: Run, had: Run, part: int) -> Run:
            if used is None or self._is_one_bin(part):
                return used
            first, last = had or used
            more = (used[1] - used[0]) // 4
            first = used[0] - more if used[0] < first else first
            last = used[1] + more if used[1] > last else last
            return first - first % _ROUND_ROOM, last + -last % _ROUND_ROOM

        runs = tuple(map(roomy, in_use, self.runs, range(len(in_use))))
        size = self._starts(runs)[1]
        if (
            self.coordinate.type.time is not None
            and not self.but(size=size, runs=runs)._fits_its_times()
        ):
            return self.over(in_use)
        return (
            self.but(size=size, runs=runs, in_use=in_use) if size <= MAX_BINS else self.over(in_use)
        )

    def _fits_its_times(self) -> bool:
        return bool(abs(self._numbers()[[0, -1]]).max() < 2**63)

    def compact(self) -> Self:
        return self if self.runs == self.in_use else self.over(self.in_use)

    def shrunk(self, is_occupied: Array) -> Self:
        if not self.grows:
            return self
        runs: list[Run] = []
        for run, start in zip(self.runs, self._starts(self.runs)[0], strict=True):
            length = run[1] - run[0] if run else 0
            own = np.flatnonzero(is_occupied[start : start + length]).tolist()
            runs.append((run[0] + own[0], run[0] + own[-1] + 1) if run and own else None)
        return self.but(in_use=self._completed(tuple(runs)))

    def _union(self, other: Self) -> Axis | None:
        if not (self.is_open and other.is_open):
            return super()._union(other)
        if self._stored_ladder() != other._stored_ladder():
            return None
        in_use = _union(self.in_use, other.in_use)
        for one, rest in ((other, self), (self, other)):
            if _union(one.runs, in_use) == one.runs:
                axis = one if in_use == one.in_use else one.but(in_use=in_use)
                return axis._reaching(rest.lowest, rest.highest)
        return self.over(in_use)._reaching(other.lowest, other.highest)

    def moves_to(self, wider: Self) -> Array | None:
        if self.runs == wider.runs:
            return None
        moves, starts = [], (self._starts(self.runs)[0], self._starts(wider.runs)[0])
        for used, own, other, start, other_start in zip(
            self.in_use, self.runs, wider.runs, *starts, strict=True
        ):
            if used and own and other:
                first, to = start + used[0] - own[0], other_start + used[0] - other[0]
                moves.append(Move(first, first + used[1] - used[0], to))
        return as_moves(moves)

    def frozen(self) -> Self:
        return super().frozen().but(grows=False, is_open=False)

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        own = {
            self.stored_as: self._stored_ladder(),
            "runs": [list(run or ()) for run in self.runs],
        }
        return {
            "type": "variable",
            "edges": self._numbers().tolist(),
        }, self._stored_extremes() | own

    @classmethod
    def from_stored(
        cls, plain: ListedAxis, extra: Mapping[str, Any], shape: tuple[int, ...]
    ) -> Axis:
        axis = None
        with suppress(TypeError, KeyError, ValueError, ZeroDivisionError):
            empty = cls._ladder_from(extra[cls.stored_as]).without_bins(plain.coordinate)
            runs: Any = tuple(tuple(map(operator.index, run)) or None for run in extra["runs"])
            axis = empty.over(runs) if empty._can_have(runs) else None
        if (
            axis is None
            or axis.size != plain.size
            or (axis._numbers() != plain.edges().values).any()
        ):
            stated = {name: extra.get(name) for name in (cls.stored_as, "runs")}
            raise ValueError(f"its edges do not follow from its ladder, {shown(stated)}")
        if not field(extra, "growing", bool):
            return axis.but(is_open=False)
        return axis.but(grows=True)._with_stored_extremes(extra, shape)

    def unreachable_bins(self) -> Array:
        """Flags the bins that lie in no run, and stand only for the sake of the edges."""
        is_unreachable = np.ones(self.size, np.bool_)
        for run, start in zip(self.runs, self._starts(self.runs)[0], strict=True):
            is_unreachable[start : start + (run[1] - run[0] if run else 0)] = False
        return is_unreachable


def too_many_bins(count: int, bins: object) -> TooManyBins:
    digits = str(count)
    many = f"{count:,}" if len(digits) < 16 else f"about 10**{len(digits) - 1}"
    return TooManyBins(
        f"bins={bins!r} needs {many} bins to reach from the lowest value or bound to the "
        "highest, but the limit is 2**28; take wider bins, or a range that leaves outliers out"
    )


def half_open_thresholds(marks: Marks, data: NumberType, right: bool) -> Thresholds:
    """Builds the thresholds of bins that all include one of their edges, the outer ones too."""
    edges: Array = marks.nearest
    if data.time is not None:
        ticks = marks.floor if right else marks.ceiling  # On the side that moves no value.
        if not -(2**63) < ticks[0] <= ticks[-1] <= 2**63 - 1:
            raise ValueError(f"the bins reach beyond the times that {shown(data.time)} can hold")
        edges = ticks.astype(np.int64).view(data.time)
    elif data.name == "float32":
        with np.errstate(over="ignore", under="ignore"):
            single = edges.astype(np.float32)
        edges = single if (single == edges).all() else edges
    lowest = marks.thresholds(right)
    lowest = lowest if data.is_float else integer_thresholds(lowest, data.name)
    ends = marks.nearest[[0, -1]]
    binning = Binning.from_thresholds(CODES[data.name], lowest, len(edges) - 1, *ends)
    return Thresholds(binning, edges)


def _parts_of(extent: Extent) -> list[Ends]:
    if not extent.lowest.ndim:
        return [(extent.lowest.item(), extent.highest.item())]
    return list(zip(extent.lowest.tolist(), extent.highest.tolist(), strict=True))


def _union(first: Runs, second: Runs) -> Runs:
    pairs = zip(first, second, strict=True)
    return tuple([(min(a[0], b[0]), max(a[1], b[1])) if a and b else a or b for a, b in pairs])
