"""Answers the library's searches for quantiles and distances, by passes over the points.

Each search looks into ever narrower windows. Once those hold few enough values, these are kept,
and the rest of the search needs no further pass.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from truebin import _driver
from truebin._arrays.column import Strided, joined
from truebin._arrays.number_type import NumberType
from truebin._arrays.selection import Arrays
from truebin._cli.counting.passes import Work
from truebin._cli.counting.points import Points
from truebin._cli.counting.tally import numbered_axis
from truebin._quantiles import distance
from truebin._quantiles.narrowing import MOST_BUCKETS, Narrowing
from truebin._quantiles.questions import (
    Neighbours,
    QuantilesQuestion,
    Search,
    WindowsQuestion,
    WindowSums,
)
from truebin._quantiles.shares import Shares

_Result = TypeVar("_Result")

# For all the data sets that share their passes. Each gets at least `_LEAST` of both.
MOST_KEPT, _ALL_BUCKETS, _LEAST = 2**20, 2**22, 2**11


class Ranked(NamedTuple):
    """These are some values that are put in order, each in its file and in its cell."""

    file: int
    cells: Strided | None  # The number of each value's cell, if there are several.
    values: Strided
    weights: Strided | None


class Ranking(NamedTuple):
    """A ranking says which values are put in order, and what is known of them."""

    pick: Callable[[Points], Ranked]
    data: NumberType
    weights: NumberType | None
    bounds: tuple[Any, Any] | None  # Only finite values between these count, if given.
    size: int  # The number of values.
    files: int
    cells: int  # In each file, or 0 if its values are not told apart.
    threads: int
    sharing: int  # The number of data sets whose searches take memory at the same time.

    def quantiles(self, shares: Shares) -> Work[Neighbours]:
        """Finds the neighbours of quantiles in each cell of each file."""
        axes = (numbered_axis(self.cells),) if self.cells else ()
        cells = self.files * (self.cells or 1)
        narrowing = Narrowing.suiting(
            self.data,
            self.weights,
            len(shares),
            cells,
            self.size / cells,
            self._bounds,
            self._buckets,
        )
        return self._answering(
            narrowing.search(QuantilesQuestion(shares, True, axes, self._bounds))
        )

    def distance(self) -> Work[float | None]:
        """Finds how far the files lie apart."""
        buckets = min(self._buckets, max(self.size, _LEAST))
        return self._answering(
            distance.search(self.data, self.files, self._bounds, self.weights is not None, buckets)
        )

    @property
    def _bounds(self) -> tuple[Any, ...] | None:
        """The bounds, rounded as the values are if integers are ranked among floats."""
        return self.bounds and tuple(map(float, self.bounds)) if self.data.is_float else self.bounds

    @property
    def _buckets(self) -> int:
        return min(MOST_BUCKETS, max(_ALL_BUCKETS // self.sharing, _LEAST))

    def _answering(self, search: Search[_Result]) -> Work[_Result]:
        question, kept = next(search), None
        while True:
            count = _WindowCount(self, question, keeps=kept is None)
            if kept is None:
                yield [lambda points: count.add(self.pick(points))]  # noqa: B023
                kept = count.kept()
            else:
                for part in kept:
                    count.add(part)
            try:
                question = search.send(WindowSums(count.sums, max(count.roundings)))
            except StopIteration as finished:
                return finished.value  # type: ignore[no-any-return]


class _WindowCount:
    """This job answers one question, and keeps the values in its windows while those are few."""

    def __init__(self, ranking: Ranking, question: WindowsQuestion, keeps: bool) -> None:
        self._ranking, self._question = ranking, question
        windows = question.starts.shape[-1:] or (1,)
        has_floats = question.is_weighted and ranking.weights and ranking.weights.is_float
        shape = ranking.files, question.bins, *windows, 2**question.bits
        self.sums = np.zeros(shape, np.float64 if has_floats else np.int64)
        self.roundings = [0] * ranking.files
        self._room = max(MOST_KEPT // ranking.sharing, _LEAST) if keeps else -1
        self._parts: list[Ranked] = []

    def add(self, part: Ranked) -> None:
        file, cells, values, weights = part
        question = self._question.at((file,), (self._ranking.files,))
        question = question._replace(marks=self._room >= 0)
        arrays = Arrays((values,) if cells is None else (cells, values), weights)
        host = _driver.on_host(arrays, threads=self._ranking.threads)
        found = host.answer(len(arrays.coordinates) - 1, question)
        before = WindowSums(self.sums[file], self.roundings[file])
        self.sums[file], self.roundings[file], _ = question.merge(before, found)
        if found.is_inside is None:
            return
        self._room -= int(np.count_nonzero(found.is_inside))
        if self._room < 0:
            self._parts.clear()
        elif found.is_inside.any():
            inside = itemgetter(found.is_inside.reshape(values.shape))
            cells, weights = (one and one.mapped(inside) for one in (cells, weights))
            self._parts.append(Ranked(file, cells, values.mapped(inside), weights))

    def kept(self) -> list[Ranked] | None:
        """Returns the values in the windows, in one part for each file, if they were few."""
        if self._room < 0:
            return None
        by_file: dict[int, list[Ranked]] = {}
        for part in self._parts:
            by_file.setdefault(part.file, []).append(part)
        return [_concatenated(parts) for parts in by_file.values()]


def _concatenated(parts: list[Ranked]) -> Ranked:
    def of_all(arrays: tuple[Any, ...]) -> Any:
        return arrays[0] and joined(arrays, np.concatenate, arrays[0].type)

    files, cells, values, weights = zip(*parts, strict=True)
    return Ranked(files[0], of_all(cells), of_all(values), of_all(weights))
