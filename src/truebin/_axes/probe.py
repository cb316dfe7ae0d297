"""Defines the questions that bins can ask about the data, and how partial answers merge.

A `Probe` answers any of them, as often as it is asked. Each executor supplies one.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from truebin._arrays.number_type import Array
from truebin._quantiles.questions import QuantilesQuestion, WindowsQuestion


class Extent:
    """An extent holds the minima and maxima of some values. They are crossed where there are none.

    The arrays have 64 bits, or hold Python's numbers where the values have several types.
    """

    __slots__ = ("highest", "lowest")

    def __init__(self, lowest: Array, highest: Array) -> None:
        self.lowest, self.highest = lowest, highest

    @staticmethod
    def empty(shape: tuple[int, ...], dtype: Any = object) -> Extent:
        limits = np.iinfo(dtype) if np.dtype(dtype).kind in "iu" else None
        lowest, highest = (math.inf, -math.inf) if limits is None else (limits.max, limits.min)
        return Extent(np.full(shape, lowest, dtype), np.full(shape, highest, dtype))

    def as_objects(self) -> Extent:
        """Converts to Python's numbers, which compare exactly whatever their types were."""
        is_empty = self.lowest > self.highest
        return Extent(
            np.where(is_empty, math.inf, self.lowest.astype(object)),
            np.where(is_empty, -math.inf, self.highest.astype(object)),
        )

    def ends(self) -> tuple[Any, ...]:
        """Returns the minimum and maximum of a single extent, or nothing if it is empty."""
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

    by_slice: bool = False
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
    """This question asks for the distinct values, or for the labels that they are codes of."""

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


# An executor answers each of these in one pass, and quantiles in one or in several.
Question: TypeAlias = ExtentQuestion | LabelsQuestion | ValuesQuestion | WindowsQuestion
Probe: TypeAlias = Callable[[Question | QuantilesQuestion], Any]

EXTENT, EXTENT_BY_SLICE = ExtentQuestion(), ExtentQuestion(by_slice=True)
LABELS, VALUES = LabelsQuestion(), ValuesQuestion()


def narrowed(question: Question, place: tuple[Any, ...], shape: tuple[int, ...]) -> Question:
    """Returns the question for some of the slices. Most questions are the same for all."""
    return question.at(place, shape) if isinstance(question, WindowsQuestion) else question


def without_data(question: Any) -> Any:
    """Answers as a probe of no values does."""
    return question.empty_answer()
