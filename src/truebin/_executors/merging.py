"""Merges the results for the parts of a selection into the result for the whole.

Each result comes with its place: the index of its slices among all slices, or `()` if it covers
them all. Several results may cover the same slices.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from itertools import chain
from operator import itemgetter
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
    placed: Iterable[tuple[Place, Any]],
    question: Question,
    data: NumberType,
    shape: tuple[int, ...],
) -> Any:
    """Merges the answers of the parts to one question.

    `data` is the type of the whole column, and `shape` is the shape of all slices.
    """
    if isinstance(question, ExtentQuestion) and data.mixed:
        # The parts differ in type, and only Python's numbers compare exactly across types.
        placed = ((place, extent.as_objects()) for place, extent in placed)
    if not question.by_slice:
        return reduce(question.merge, (answer for _, answer in placed))
    if isinstance(question, WindowsQuestion):
        return _window_sums(placed, question, shape)
    assert isinstance(question, ExtentQuestion)
    whole = None
    for place, part in placed:
        whole = whole or Extent.empty((*shape, *question.shape), part.lowest.dtype)
        lowest, highest = whole.lowest, whole.highest
        both = Extent(np.asarray(lowest[place], lowest.dtype), highest[place]).merge(part)
        lowest[place], highest[place] = both.lowest[()], both.highest[()]
    return whole


def _window_sums(
    placed: Iterable[tuple[Place, WindowSums]], question: WindowsQuestion, shape: tuple[int, ...]
) -> WindowSums:
    sums, roundings = np.zeros(()), 0
    for place, part in placed:
        if not sums.ndim:  # The first part shows the type and the shape of a slice's sums.
            sums = np.zeros((*shape, *part.sums.shape[-3:]), part.sums.dtype)
        sums[place], roundings, _ = question.merge(WindowSums(sums[place], roundings), part)
    return WindowSums(sums, roundings)


def counts(
    placed: Iterable[tuple[Place, Binned]],
    axes: tuple[Axis, ...],
    shape: tuple[int, ...],
    count_type: str,
) -> Binned:
    """Merges the parts' histograms into one with these axes, and slices of this shape."""
    rest = iter(placed)
    first_place, first = next(rest)
    storage = first.storage.emptied((*shape, first.storage[COUNT].shape[-1]))
    storage = storage.promoted(False, count_type == "float64")
    placed_edges = []
    for place, part in chain([(first_place, first)], rest):
        storage = storage.promoted_like(part.storage)
        before = part.with_contents(part.axes, storage.mapped(itemgetter(place)))
        for name, cells in before.merge(part).storage.items():
            storage[name][place] = cells
        if part.slice_edges is not None:
            placed_edges.append((place, part.slice_edges))
    return Binned(axes, storage, first.has_flow, _edges(placed_edges, shape))


def _edges(placed: list[tuple[Place, Edges]], shape: tuple[int, ...]) -> Edges | None:
    """Gathers the edges of each part's slices in one array, if the parts have any."""
    if not placed:
        return None
    dtype = np.result_type(*{edges.values.dtype for _, edges in placed})
    whole = Edges(np.empty((*shape, placed[0][1].values.shape[-1]), dtype), np.empty(shape))
    for place, edges in placed:
        whole.values[place], whole.exact_width[place] = edges.values, edges.exact_width
    return whole
