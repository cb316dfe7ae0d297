"""Finds quantiles and distances, by answering the library's searches with passes over the files.

A search asks how much weight lies in each bucket of a few windows of values, and then narrows the
windows. Each question costs a pass. Once the windows hold few enough values, those values are kept
in memory, and answer all further questions.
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

# These two budgets are divided among the data sets that share their passes.
MOST_KEPT = 2**20  # The values that may be kept in memory.
_ALL_BUCKETS = 2**22  # The buckets that one pass may count.
_LEAST = 2**11  # Each data set gets at least this many of both.


class Ranked(NamedTuple):
    """A block of values to rank, with the file that they come from and the cell of each."""

    file: int
    cells: Strided | None  # The number of each value's cell, if there are several.
    values: Strided
    weights: Strided | None


class Ranking(NamedTuple):
    """Describes which values are ranked, and offers the searches among them.

    The values of each file are divided into *cells*, which are ranked separately. A cell is a group
    of --by, a bin, or one bin of one group.
    """

    pick: Callable[[Points], Ranked]
    data: NumberType  # The type of the values.
    weights: NumberType | None
    bounds: tuple[Any, Any] | None  # If given, only finite values between the two count.
    size: int  # The number of values.
    files: int  # The number of compared files, or 1.
    cells: int  # The number of cells in each file, or 0 if all its values are ranked together.
    threads: int
    sharing: int  # The number of data sets whose searches take memory at the same time.

    def quantiles(self, shares: Shares) -> Work[Neighbours]:
        """Finds the two values between which each quantile lies, in each cell of each file."""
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
        question = QuantilesQuestion(shares, by_slice=True, axes=axes, bounds=self._bounds)
        return self._answering(narrowing.search(question))

    def distance(self) -> Work[float | None]:
        """Finds the largest Kolmogorov-Smirnov distance between two of the files.

        The result is None unless two files have values.
        """
        buckets = min(self._buckets, max(self.size, _LEAST))
        return self._answering(
            distance.search(self.data, self.files, self._bounds, self.weights is not None, buckets)
        )

    @property
    def _bounds(self) -> tuple[Any, ...] | None:
        """The bounds, as floats if the values are ranked as floats, so that both round alike."""
        if self.bounds and self.data.is_float:
            return tuple(map(float, self.bounds))
        return self.bounds

    @property
    def _buckets(self) -> int:
        return min(MOST_BUCKETS, max(_ALL_BUCKETS // self.sharing, _LEAST))

    def _answering(self, search: Search[_Result]) -> Work[_Result]:
        """Answers a search's questions: each by a pass, until the values can be kept in memory."""
        question = next(search)
        kept = None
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
    """Sums up the answer to one question, block by block.

    With `keeps`, it also collects the values that lie in the question's windows, until they prove
    too many.
    """

    def __init__(self, ranking: Ranking, question: WindowsQuestion, keeps: bool) -> None:
        self._ranking = ranking
        self._question = question
        windows = question.starts.shape[-1:] or (1,)
        has_floats = question.is_weighted and ranking.weights and ranking.weights.is_float
        shape = ranking.files, question.bins, *windows, 2**question.bits
        self.sums = np.zeros(shape, np.float64 if has_floats else np.int64)
        self.roundings = [0] * ranking.files
        # How many more values may be kept. It is negative if none are kept.
        self._room = max(MOST_KEPT // ranking.sharing, _LEAST) if keeps else -1
        self._parts: list[Ranked] = []

    def add(self, part: Ranked) -> None:
        file, cells, values, weights = part
        question = self._question.at((file,), (self._ranking.files,))
        question = question._replace(marks=self._room >= 0)
        arrays = Arrays((values,) if cells is None else (cells, values), weights)
        host = _driver.on_host(arrays, threads=self._ranking.threads)
        answer = host.answer(len(arrays.coordinates) - 1, question)
        before = WindowSums(self.sums[file], self.roundings[file])
        self.sums[file], self.roundings[file], _ = question.merge(before, answer)
        if answer.is_inside is None:
            return
        self._room -= int(np.count_nonzero(answer.is_inside))
        if self._room < 0:
            self._parts.clear()
        elif answer.is_inside.any():
            inside = itemgetter(answer.is_inside.reshape(values.shape))
            cells = cells and cells.mapped(inside)
            weights = weights and weights.mapped(inside)
            self._parts.append(Ranked(file, cells, values.mapped(inside), weights))

    def kept(self) -> list[Ranked] | None:
        """Returns the values in the windows, as one part for each file, or None if too many."""
        if self._room < 0:
            return None
        by_file: dict[int, list[Ranked]] = {}
        for part in self._parts:
            by_file.setdefault(part.file, []).append(part)
        return [_concatenated(parts) for parts in by_file.values()]


def _concatenated(parts: list[Ranked]) -> Ranked:
    def concatenate(blocks: tuple[Any, ...]) -> Any:
        return blocks[0] and joined(blocks, np.concatenate, blocks[0].type)

    files, cells, values, weights = zip(*parts, strict=True)
    return Ranked(files[0], concatenate(cells), concatenate(values), concatenate(weights))
