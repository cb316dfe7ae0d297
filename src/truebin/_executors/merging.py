"""Merges the results for parts of a selection, each of which covers some of the slices or all."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np

from truebin._arrays.number_type import NumberType
from truebin._axes.axis import Axis, Place
from truebin._axes.probe import Extent, ExtentQuestion, Question
from truebin._axes.thresholds import Edges
from truebin._binned import Binned
from truebin._quantiles.questions import WindowsQuestion, WindowSums
from truebin._storage.storage import COUNT


def answers(
    each: Iterable[tuple[Place, Any]], question: Question, data: NumberType, shape: tuple[int, ...]
) -> Any:
    """Merges the parts' answers about values of this type, in slices of this shape."""
    if isinstance(question, ExtentQuestion) and data.mixed:
        each = ((place, extent.as_objects()) for place, extent in each)
    if not question.by_slice:
        return reduce(question.merge, (answer for _, answer in each))
    if isinstance(question, WindowsQuestion):
        return _window_sums(each, question, shape)
    assert isinstance(question, ExtentQuestion)
    whole = None
    for place, part in each:
        whole = whole or Extent.empty((*shape, *question.shape), part.lowest.dtype)
        lowest, highest = whole.lowest, whole.highest
        both = Extent(np.asarray(lowest[place], lowest.dtype), highest[place]).merge(part)
        lowest[place], highest[place] = both.lowest[()], both.highest[()]
    return whole


def _window_sums(
    each: Iterable[tuple[Place, WindowSums]], question: WindowsQuestion, shape: tuple[int, ...]
) -> WindowSums:
    sums, roundings = np.zeros(()), 0
    for place, part in each:
        if not sums.ndim:
            sums = np.zeros((*shape, *part.sums.shape[-3:]), part.sums.dtype)
        sums[place], roundings, _ = question.merge(WindowSums(sums[place], roundings), part)
    return WindowSums(sums, roundings)


def counts(
    each: Iterable[tuple[Place, Binned]],
    axes: tuple[Axis, ...],
    shape: tuple[int, ...],
    count_type: str,
) -> Binned:
    """Merges the parts' histograms into one with these axes, and slices of this shape."""
    rest = iter(each)
    place, first = next(rest)
    storage = first.storage.emptied((*shape, first.storage[COUNT].shape[-1]))
    storage, placed_edges = storage.promoted(False, count_type == "float64"), []
    for place, part in chain([(place, first)], rest):  # noqa: B020
        storage = storage.promoted_like(part.storage)
        before = part.having(part.axes, storage.mapped(lambda cells: cells[place]))  # noqa: B023
        for name, cells in before.merge(part).storage.items():
            storage[name][place] = cells
        if part.slice_edges is not None:
            placed_edges.append((place, part.slice_edges))
    return Binned(axes, storage, first.has_flow, _edges(placed_edges, shape))


def _edges(each: list[tuple[Place, Edges]], shape: tuple[int, ...]) -> Edges | None:
    if not each:
        return None
    dtype = np.result_type(*{edges.values.dtype for _, edges in each})
    whole = Edges(np.empty((*shape, each[0][1].values.shape[-1]), dtype), np.empty(shape))
    for place, edges in each:
        whole.values[place], whole.exact_width[place] = edges.values, edges.exact_width
    return whole
