"""Deals the arguments of `histogramdd` and `histogram2d` out to the dimensions."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from truebin import _arguments
from truebin._arguments import shown
from truebin._arrays.number_type import NumberType
from truebin._bins import explicit
from truebin._bins.bins import Bins
from truebin._bins.resolve import Data, Rule, count_asked_for, resolve
from truebin._requests import PointsRequest

# The axes that an array of NumPy's can have.
_MOST_DIMENSIONS = 32 if np.__version__.startswith("1.") else 64


class Asked(NamedTuple):
    """The arguments of `resolve` for one dimension."""

    bins: Any
    range: Any
    rule: Rule
    argument: str


def listed_coordinates(request: PointsRequest) -> dict[str, Any] | None:
    """By the names that errors call them. None where the sample is one array.

    As in NumPy, an array has a row for each point, and a list an entry for each dimension.
    """
    if request.is_2d:
        return dict(zip("xy", request.sample, strict=True))
    is_listed = request.first is not request.sample and np.ndim(request.first) > 0
    return numbered(request.sample) if is_listed else None


def numbered(coordinates: Iterable[Any]) -> dict[str, Any]:
    return {f"sample[{index}]": one for index, one in enumerate(coordinates)}


def require_one_shape(request: PointsRequest, shapes: list[tuple[int, ...]]) -> None:
    if len(set(shapes)) != 1:
        argument = "x and y" if request.is_2d else "the coordinates in sample"
        raise ValueError(f"{argument} must have the same length and shape, not {shapes}")


def require_few(dimensions: int, most: int = _MOST_DIMENSIONS) -> None:
    if dimensions > most:
        raise ValueError(
            f"sample has {dimensions} dimensions, but the limit is {most}; "
            "an array must have a row for each point, and a list an entry for each dimension"
        )


def columns_in(shape: tuple[Any, ...]) -> int:
    """Of a sample with several axes. A size that Dask does not know is NaN."""
    if len(shape) > 2 or not shape[1] > 0:
        raise ValueError(f"sample must have the shape (points, dimensions), not {shape}")
    require_few(shape[1])
    return int(shape[1])


def asked_of_each(request: PointsRequest, types: Sequence[NumberType]) -> list[Asked]:
    require_few(len(types))
    rule = Rule.of(request.closed, request.rule)
    if rule.like_numpy:
        rule = rule._replace(common_dtype=_common_dtype(types))
    bins, range = request.bins, request.range
    is_shared = not explicit.lists_edges(bins) or (request.is_2d and not _has_two_entries(bins))
    all_bins = [bins] * len(types) if is_shared else _entries("bins", bins, len(types))
    all_ranges = [None] * len(types) if range is None else _entries("range", range, len(types))
    return [
        Asked(*given, rule, f"bins[{index}]")
        for index, given in enumerate(zip(all_bins, all_ranges, strict=True))
    ]


def known_counts(asked: Sequence[Asked], *, weighted: bool) -> list[int]:
    """Before any work, and so with 1 for an estimator. Together they are within the limit."""
    counts = [count_asked_for(one.bins, one.argument, weighted=weighted) or 1 for one in asked]
    _arguments.bin_count("bins", math.prod(counts))
    return counts


def resolve_each(data: Iterable[Data], asked: Sequence[Asked]) -> list[Bins]:
    resolved = [resolve(one, *arguments) for one, arguments in zip(data, asked, strict=True)]
    _arguments.bin_count("bins", math.prod(one.binning.bins for one in resolved))
    return resolved


def _has_two_entries(bins: Any) -> bool:
    length = bins.shape[0] if hasattr(bins, "shape") else len(bins)
    return isinstance(length, int) and length == 2  # That of a Dask column is lazy.


def _entries(argument: str, given: Any, dimensions: int) -> list[Any]:
    if not hasattr(given, "__len__") or len(given) != dimensions:
        raise ValueError(
            f"{argument} must have an entry for each of {dimensions} dimensions: {shown(given)}"
        )
    return list(given)


def _common_dtype(types: Sequence[NumberType]) -> np.dtype[Any]:
    try:
        return np.result_type(*(one.dtype for one in types))
    except TypeError as error:
        raise ValueError(f"rule='numpy' has no answer where NumPy fails: {error}") from None
