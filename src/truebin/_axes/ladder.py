"""Holds what `Width` and `Log` share: half-open bins on a ladder, which is an endless row of edges.

The edges of a ladder are numbered by the integers. An axis takes a run of consecutive edges for
each part of the values. For `Width` all values are one part. For `Log` there are three parts: the
negative values, the zeros and the positive values.
"""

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
from truebin._axes.scale import RoundedEdges, Scale
from truebin._axes.thresholds import Thresholds, integer_thresholds
from truebin._core import MAX_BINS, Binning

# The numbers of the first and the last edge of a run, or None for a part that has no bins.
Run: TypeAlias = tuple[int, int] | None
Runs: TypeAlias = tuple[Run, ...]  # A run for each part.
# Two bounds, or the extremes of a part. A part without values has its lowest above its highest.
Ends: TypeAlias = tuple[Any, Any]

_AUTOMATIC = None, None  # The bounds of a range that is left to the data.
_MOST_AXES_REMEMBERED = 64
_MOST_BINS_REMEMBERED = 256
# A run with spare bins ends on multiples of this, so that its thresholds are often cached already.
_ROUND_ROOM = 32


class TooManyBins(ValueError):
    """The values or the range need more bins than an axis can have."""


class Ladder(Bins):
    """A ladder is an endless row of edges. The range or the values decide which the axis has."""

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
    """A fitted ladder has converted its arguments for one number type, so a plan does so once."""

    def __init__(self, empty: LadderAxis) -> None:
        self._empty = empty

    def without_bins(self, coordinate: Coordinate) -> LadderAxis:
        return self._empty

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> LadderAxis:
        return self._empty.spanning(request, data, probe)


@dataclass(eq=False, repr=False, kw_only=True)
class LadderAxis(GrowingAxis):
    """A ladder's axis has a run of bins for each part of the values, laid out one after another."""

    question: ClassVar[ExtentQuestion] = EXTENT  # It asks for the extremes of each part.

    runs: Runs  # While the axis grows, these have spare bins, so that a fill seldom moves cells.
    in_use: Runs  # The runs without their spare bins.
    is_open: bool = True  # Whether values decided an end, so that it merges with other runs.
    grows: bool = False  # Whether it belongs to a `Histogram` without a range.

    def ladder(self) -> Ladder:
        """Returns the bins that this axis was resolved from."""
        raise NotImplementedError

    def _scale(self, part: int) -> Scale:
        """Returns the true edges for the part with this index."""
        raise NotImplementedError

    def _runs_for(self, data: NumberType, limits: Ends, parts: list[Ends]) -> Runs:
        """Finds the runs that the two bounds in `limits` and the extremes in `parts` need.

        A bound of None is automatic.
        """
        raise NotImplementedError

    def _layout(self, runs: Runs) -> tuple[list[int], int]:
        """Returns the index of each run's first bin in the axis, and the total number of bins."""
        raise NotImplementedError

    def _stored_ladder(self) -> dict[str, Any]:
        """Returns the arguments of `Width` or `Log`, in a form that JSON holds exactly."""
        raise NotImplementedError

    @staticmethod
    def _ladder_from(stored: Mapping[str, Any]) -> Ladder:
        """Undoes `_stored_ladder`."""
        raise NotImplementedError

    def _can_have(self, runs: Runs) -> bool:
        """Tells whether runs that were read from a file are possible on this ladder."""
        return len(runs) == len(self.runs) and all(a < b for a, b in filter(None, runs))

    def _completed(self, runs: Runs) -> Runs:
        """Extends runs by any bins that an automatic range always has, such as those down to 0."""
        return runs

    def _is_one_bin(self, part: int) -> bool:
        """Tells whether a part never has more than one bin, and so needs no spare bins."""
        return False

    def spanning(self, request: Request, data: NumberType, probe: Probe) -> Self:
        """Returns the axis on the same ladder for a request's range, or else for the values."""
        bounds_type = data if data.time is None else self.coordinate.type
        limits = bounds.read_plain(request, bounds_type) if request.given else _AUTOMATIC
        if None not in limits:
            no_values = _parts_of(self.question.empty_answer())
            return self.over(self._runs_for(data, limits, no_values)).but(is_open=False)
        extent = self.in_own_unit(data, probe(self.question))
        runs = self._runs_for(data, limits, _parts_of(extent))
        # A cached plan calls this for each new array, and similar values need the same few runs.
        if (axis := self._cache.get(runs)) is None:
            axis = self.over(runs)
            if axis.size <= _MOST_BINS_REMEMBERED and len(self._cache) < _MOST_AXES_REMEMBERED:
                self._cache[runs] = axis
        return axis

    def over(self, runs: Runs) -> Self:
        """Returns the axis on the same ladder that has exactly these runs."""
        if (size := self._layout(runs)[1]) > MAX_BINS:
            raise too_many_bins(size, self.ladder())
        return self.but(size=size, runs=runs, in_use=runs)

    def _run(self, part: int, data: NumberType, limits: Ends, ends: Ends) -> Run:
        """Finds the run of one part, from the two bounds in `limits` and the extremes in `ends`.

        A given bound is moved outwards to the next edge. In place of an automatic bound, the run
        ends with the bin that holds the extreme value. With any bound it has at least one bin.
        """
        scale = self._scale(part)
        right = self.coordinate.right
        lo, hi = limits
        first = None if lo is None else scales.edge_at_or_below(scale, lo, data)
        last = None if hi is None else scales.edge_at_or_above(scale, hi, data)
        if first is not None and last is not None:
            if first < last:
                return first, last
            return (last - 1, last) if right else (first, first + 1)

        lowest, highest = ends
        if lowest > highest:  # The part has no values.
            if first is not None:
                return first, first + 1
            return None if last is None else (last - 1, last)
        low, high = scales.edges_around(scale, lowest, highest, data, right)
        if first is not None:
            return first, max(high, first + 1)
        return (low, high) if last is None else (min(low, last - 1), last)

    def spelled(self) -> str:
        ends = None if self.grows else tuple(self._float_edges()[[0, -1]].tolist())
        return f"bins={self.ladder()!r}, range={ends}"

    def _float_edges(self) -> Array:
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
            # Each slice keeps its own extremes, but all slices share the runs.
            exact = answer.as_objects()
            shape = (*self.lowest.shape, len(self.runs))
            lowest, highest = exact.lowest.reshape(shape), exact.highest.reshape(shape)
            slices = tuple(range(lowest.ndim - 1))
            pooled = lowest.min(slices, initial=math.inf), highest.max(slices, initial=-math.inf)
            parts = _parts_of(Extent(*pooled))
            axis = self._reaching(lowest.min(-1), highest.max(-1))
        else:
            parts = _parts_of(answer)
            occupied = [(lo, hi) for lo, hi in parts if lo <= hi]
            axis = self._reaching(occupied[0][0], occupied[-1][1]) if occupied else self
        in_use = _joined_runs(self.in_use, self._runs_for(data, _AUTOMATIC, parts))
        return axis if in_use == self.in_use else axis._using(in_use)

    def _using(self, in_use: Runs) -> Self:
        """Returns the axis with these runs in use. A run that must grow gets spare bins too."""
        if _joined_runs(self.runs, in_use) == self.runs:
            return self.with_same_thresholds(in_use=in_use)
        runs = tuple(map(self._with_spare_bins, range(len(in_use)), in_use))
        size = self._layout(runs)[1]
        roomy = self.but(size=size, runs=runs, in_use=in_use)
        # Spare bins are given up where they would pass a limit.
        is_time = self.coordinate.type.time is not None
        if (is_time and not roomy._fits_its_times()) or size > MAX_BINS:
            return self.over(in_use)
        return roomy

    def _with_spare_bins(self, part: int, used: Run) -> Run:
        """Extends a part's run to hold `used`, and by a quarter more at each end that moves."""
        if used is None or self._is_one_bin(part):
            return used
        first, last = self.runs[part] or used
        spare = (used[1] - used[0]) // 4
        if used[0] < first:
            first = used[0] - spare
        if used[1] > last:
            last = used[1] + spare
        return first - first % _ROUND_ROOM, last + -last % _ROUND_ROOM

    def _fits_its_times(self) -> bool:
        """Tells whether the outer edges, as ticks, fit into int64."""
        return bool(abs(self._float_edges()[[0, -1]]).max() < 2**63)

    def compact(self) -> Self:
        return self if self.runs == self.in_use else self.over(self.in_use)

    def shrunk(self, is_occupied: Array) -> Self:
        if not self.grows:
            return self
        runs: list[Run] = []
        for run, start in zip(self.runs, self._layout(self.runs)[0], strict=True):
            length = run[1] - run[0] if run else 0
            occupied = np.flatnonzero(is_occupied[start : start + length]).tolist()
            if run and occupied:
                runs.append((run[0] + occupied[0], run[0] + occupied[-1] + 1))
            else:
                runs.append(None)
        return self.but(in_use=self._completed(tuple(runs)))

    def _union(self, other: Self) -> Axis | None:
        if not (self.is_open and other.is_open):
            return super()._union(other)
        if self._stored_ladder() != other._stored_ladder():
            return None
        in_use = _joined_runs(self.in_use, other.in_use)
        # If either axis has all the bins already, it is kept, so that its cells need not move.
        for kept, added in ((other, self), (self, other)):
            if _joined_runs(kept.runs, in_use) == kept.runs:
                axis = kept if in_use == kept.in_use else kept.but(in_use=in_use)
                return axis._reaching(added.lowest, added.highest)
        return self.over(in_use)._reaching(other.lowest, other.highest)

    def moves_to(self, wider: Self) -> Array | None:
        if self.runs == wider.runs:
            return None
        old_starts, _ = self._layout(self.runs)
        new_starts, _ = self._layout(wider.runs)
        moves = []
        for used, old, new, old_start, new_start in zip(
            self.in_use, self.runs, wider.runs, old_starts, new_starts, strict=True
        ):
            if used and old and new:
                start = old_start + used[0] - old[0]
                stop = start + used[1] - used[0]
                moves.append(Move(start, stop, new_start + used[0] - new[0]))
        return as_moves(moves)

    def frozen(self) -> Self:
        return super().frozen().but(grows=False, is_open=False)

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        described = {"type": "variable", "edges": self._float_edges().tolist()}
        runs = [list(run or ()) for run in self.runs]
        extra = self._stored_extremes() | {self.stored_as: self._stored_ladder(), "runs": runs}
        return described, extra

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
            or (axis._float_edges() != plain.edges().values).any()
        ):
            stated = {name: extra.get(name) for name in (cls.stored_as, "runs")}
            raise ValueError(f"its edges do not follow from its ladder, {shown(stated)}")
        if not field(extra, "growing", bool):
            return axis.but(is_open=False)
        return axis.but(grows=True)._with_stored_extremes(extra, shape)

    def unreachable_bins(self) -> Array:
        """Flags the bins that lie in no run: a gap between two runs, or an empty axis's one bin."""
        is_unreachable = np.ones(self.size, np.bool_)
        for run, start in zip(self.runs, self._layout(self.runs)[0], strict=True):
            is_unreachable[start : start + (run[1] - run[0] if run else 0)] = False
        return is_unreachable


def too_many_bins(count: int, bins: object) -> TooManyBins:
    """Returns the error for `bins` that would need `count` bins."""
    digits = str(count)
    many = f"{count:,}" if len(digits) < 16 else f"about 10**{len(digits) - 1}"
    return TooManyBins(
        f"bins={bins!r} needs {many} bins to reach from the lowest value or bound to the "
        "highest, but the limit is 2**28; take wider bins, or a range that leaves outliers out"
    )


def half_open_thresholds(rounded: RoundedEdges, data: NumberType, right: bool) -> Thresholds:
    """Builds the thresholds of bins that each include one of their edges, even the outer bins."""
    edges: Array = rounded.nearest
    if data.time is not None:
        # An edge between two ticks is shown as the tick that leaves every value in its bin.
        ticks = rounded.floor if right else rounded.ceiling
        if not -(2**63) < ticks[0] <= ticks[-1] <= 2**63 - 1:
            raise ValueError(f"the bins reach beyond the times that {shown(data.time)} can hold")
        edges = ticks.astype(np.int64).view(data.time)
    elif data.name == "float32":
        with np.errstate(over="ignore", under="ignore"):
            single = edges.astype(np.float32)
        edges = single if (single == edges).all() else edges
    lowest = rounded.thresholds(right)
    lowest = lowest if data.is_float else integer_thresholds(lowest, data.name)
    ends = rounded.nearest[[0, -1]]
    binning = Binning.from_thresholds(CODES[data.name], lowest, len(edges) - 1, *ends)
    return Thresholds(binning, edges)


def _parts_of(extent: Extent) -> list[Ends]:
    """Returns the extremes of each part, as Python's numbers."""
    if not extent.lowest.ndim:
        return [(extent.lowest.item(), extent.highest.item())]
    return list(zip(extent.lowest.tolist(), extent.highest.tolist(), strict=True))


def _joined_runs(first: Runs, second: Runs) -> Runs:
    """Returns for each part the shortest run that holds both of its runs."""
    pairs = zip(first, second, strict=True)
    return tuple([(min(a[0], b[0]), max(a[1], b[1])) if a and b else a or b for a, b in pairs])
