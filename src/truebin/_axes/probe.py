"""Defines the questions that bins can ask about the data, and how partial answers merge.

A `Probe` is a function that takes a question and returns its answer. Each executor supplies one. An
executor may answer for each chunk of the data, and join those answers with the question's `merge`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from truebin._arrays.number_type import Array
from truebin._quantiles.questions import QuantilesQuestion, WindowsQuestion


class Extent:
    """An extent holds the minimum and the maximum of some values, for example of each slice.

    Where there are no values, `lowest` is greater than `highest`. The arrays have a 64-bit type, or
    hold Python's numbers if the values have several types.
    """

    __slots__ = ("highest", "lowest")

    def __init__(self, lowest: Array, highest: Array) -> None:
        self.lowest, self.highest = lowest, highest

    @staticmethod
    def empty(shape: tuple[int, ...], dtype: Any = object) -> Extent:
        """Returns the extent of no values, which changes nothing when it is merged."""
        if np.dtype(dtype).kind in "iu":
            limits = np.iinfo(dtype)
            return Extent(np.full(shape, limits.max, dtype), np.full(shape, limits.min, dtype))
        return Extent(np.full(shape, math.inf, dtype), np.full(shape, -math.inf, dtype))

    def as_objects(self) -> Extent:
        """Returns the extent in Python's numbers, which compare exactly across types."""
        is_empty = self.lowest > self.highest
        return Extent(
            np.where(is_empty, math.inf, self.lowest.astype(object)),
            np.where(is_empty, -math.inf, self.highest.astype(object)),
        )

    def ends(self) -> tuple[Any, ...]:
        """Returns (minimum, maximum) of an extent with one element, or () if it has no values."""
        lowest, highest = self.lowest.item(), self.highest.item()
        return (lowest, highest) if lowest <= highest else ()

    def merge(self, other: Extent) -> Extent:
        dtype = self.lowest.dtype
        return Extent(
            np.asarray(np.minimum(self.lowest, other.lowest), dtype),
            np.asarray(np.maximum(self.highest, other.highest), dtype),
        )


class ExtentQuestion(NamedTuple):
    """This question asks for the `Extent` of the finite, selected values."""

    by_slice: bool = False  # Whether each slice gets an extent of its own.
    by_sign: bool = False  # Adds a last dimension: negative values, zeros, positive values.
    headroom: float = 1  # A float counts only if it is finite once multiplied by this.

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the answer for one slice."""
        return (3,) if self.by_sign else ()

    def merge(self, first: Extent, second: Extent) -> Extent:
        return first.merge(second)

    def empty_answer(self) -> Extent:
        return Extent.empty(self.shape)


class LabelsQuestion:
    """This question asks for the distinct values. For categorical data it asks for their labels."""

    by_slice = False

    def merge(self, first: frozenset[Any], second: frozenset[Any]) -> frozenset[Any]:
        return first | second

    def empty_answer(self) -> frozenset[Any]:
        return frozenset()


class ValuesQuestion:
    """This question asks for the selected values themselves, in several arrays.

    Some of the values may not be finite. Times come as ticks.
    """

    by_slice = False

    def merge(self, first: tuple[Array, ...], second: tuple[Array, ...]) -> tuple[Array, ...]:
        return first + second

    def empty_answer(self) -> tuple[Array, ...]:
        return ()


# An executor answers a `Question` in one pass over the data. Quantiles may take several passes.
Question: TypeAlias = ExtentQuestion | LabelsQuestion | ValuesQuestion | WindowsQuestion
Probe: TypeAlias = Callable[[Question | QuantilesQuestion], Any]

EXTENT = ExtentQuestion()
EXTENT_BY_SLICE = ExtentQuestion(by_slice=True)
LABELS = LabelsQuestion()
VALUES = ValuesQuestion()


def narrowed(question: Question, place: tuple[Any, ...], shape: tuple[int, ...]) -> Question:
    """Returns the question for the slices at index `place`. Most are the same for all slices."""
    return question.at(place, shape) if isinstance(question, WindowsQuestion) else question


def without_data(question: Any) -> Any:
    """Answers a question as if there were no values. It serves as a `Probe`."""
    return question.empty_answer()
