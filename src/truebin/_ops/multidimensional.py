"""`histogramdd` and `histogram2d`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from truebin import _arguments
from truebin._arguments import shown
from truebin._arrays import intake, tables
from truebin._arrays.column import Column, Operand, Piece
from truebin._arrays.selection import select
from truebin._backends import cpu
from truebin._bins import explicit
from truebin._bins.bins import Bins, widths
from truebin._bins.resolve import Rule, count_asked_for, resolve
from truebin._float_mode import with_subnormals
from truebin._ops.histogram import HostData
from truebin._settings import thread_count

_Array = TypeVar("_Array")


class HistogramDDResult(NamedTuple, Generic[_Array]):
    counts: _Array
    edges: list[_Array]


class Histogram2DResult(NamedTuple, Generic[_Array]):
    counts: _Array
    xedges: _Array
    yedges: _Array


def histogram2d(
    x: object,
    y: object,
    bins: Any = 10,
    range: Any = None,
    density: object = False,
    weights: object = None,
    **options: Any,
) -> Histogram2DResult[Any]:
    columns = [intake.read(x, "x"), intake.read(y, "y")]
    if explicit.lists_edges(bins) and len(bins) != 2:
        bins = [bins, bins]
    counts, edges = _count(columns, "x and y", bins, range, density, weights, **options)
    return Histogram2DResult(counts, *edges)


def histogramdd(
    sample: object,
    bins: Any = 10,
    range: Any = None,
    density: object = False,
    weights: object = None,
    **options: Any,
) -> HistogramDDResult[Any]:
    columns = _dimensions_of(sample)
    return _count(columns, "the coordinates in sample", bins, range, density, weights, **options)


@with_subnormals
def _count(
    columns: list[Column],
    argument: str,
    bins: Any,
    range: Any,
    density: object,
    weights: object,
    *,
    where: object = None,
    closed: object = "left",
    rule: object = "exact",
    threads: object = None,
) -> HistogramDDResult[Any]:
    chosen_rule, team = Rule.of(closed, rule), thread_count(threads)
    shapes = [column.shape for column in columns]
    if len(set(shapes)) != 1:
        raise ValueError(f"{argument} must have the same length and shape, not {shapes}")
    if chosen_rule.like_numpy:
        chosen_rule = chosen_rule._replace(common_dtype=common_dtype_of(columns))
    all_bins = for_each_dimension("bins", bins, len(columns))
    all_ranges = for_each_dimension("range", range, len(columns))
    counts = [
        count_asked_for(one, f"bins[{index}]", weighted=weights is not None) or 1
        for index, one in enumerate(all_bins)
    ]
    _arguments.bin_count("bins", math.prod(counts))

    selection = select(columns, weights=weights, where=where)
    dimensions = [
        resolve(HostData(selection.dimension(index), team), *given, chosen_rule, f"bins[{index}]")
        for index, given in enumerate(zip(all_bins, all_ranges, strict=True))
    ]
    binnings = tuple(dimension.binning for dimension in dimensions)
    shape = [binning.bins for binning in binnings]
    _arguments.bin_count("bins", math.prod(shape))
    totals = cpu.count(selection, binnings, team).bins.reshape(shape)
    if density:
        totals = densities_in_grid(totals, dimensions)
    return HistogramDDResult(totals, [dimension.edges for dimension in dimensions])


def _dimensions_of(sample: Any) -> list[Column]:
    """As in NumPy, an array has a row for each point, and a list an entry for each dimension."""
    listed = tables.columns_of_table(sample)
    if isinstance(sample, list | tuple) and len(sample) > 0 and np.ndim(sample[0]) > 0:
        listed = list(sample)
    if listed is not None:
        return [intake.read(one, f"sample[{index}]") for index, one in enumerate(listed)]

    whole = intake.read(sample, "sample")
    if len(whole.shape) < 2:
        return [whole]
    if len(whole.shape) > 2 or whole.shape[1] == 0:
        raise ValueError(f"sample must have the shape (points, dimensions), not {whole.shape}")
    values, nulls, null_flag = whole.in_one_piece()

    def column(index: int) -> Column:
        flags = None if nulls is None else Operand.of_flags(nulls.array[:, index])
        piece = Piece(values._replace(array=values.array[:, index]), flags, null_flag)
        return Column((piece,), whole.shape[:1], whole.type)

    return [column(index) for index in range(whole.shape[1])]


def for_each_dimension(argument: str, given: Any, dimensions: int) -> Sequence[Any]:
    if given is None or (argument == "bins" and not explicit.lists_edges(given)):
        return [given] * dimensions
    if not hasattr(given, "__len__") or len(given) != dimensions:
        raise ValueError(
            f"{argument} must have an entry for each of {dimensions} dimensions: {shown(given)}"
        )
    return list(given)


def common_dtype_of(columns: list[Column]) -> np.dtype[Any]:
    try:
        return np.result_type(*(column.type.dtype for column in columns))
    except TypeError as error:
        raise ValueError(f"rule='numpy' has no answer where NumPy fails: {error}") from None


def densities_in_grid(totals: Any, dimensions: list[Bins]) -> Any:
    whole = totals.sum(dtype=np.float64)
    with np.errstate(all="ignore"):
        for along_axis in np.ix_(*(widths(one.edges, one.exact_width) for one in dimensions)):
            totals = totals / along_axis
        return totals / whole
