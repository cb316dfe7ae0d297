"""From `bins` and `range` to the tasks that make a plan, with a first pass where it needs one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import is_dask_collection

from truebin import _arguments, _errors
from truebin._arrays.number_type import Array, Extents
from truebin._arrays.selection import Selection
from truebin._backends import cpu
from truebin._bins import explicit, ranges
from truebin._bins.resolve import count_asked_for
from truebin._frameworks.dask import grid, operands
from truebin._frameworks.dask.grid import Grid, is_lazy
from truebin._frameworks.dask.plans import Dimension, SharedPlan, SlicePlan
from truebin._frameworks.dask.source import Source

_SOME_EXTENT = np.array(1), np.array(2)


class Forecast(NamedTuple):
    """What is known of a dimension's edges before anything is computed."""

    bins: float  # NaN where the data decides.
    dtype: np.dtype[Any]


class _Finding(NamedTuple):
    extent: Extents | None
    samples: tuple[Array, ...]


def lists_edges(bins: Any) -> bool:
    return _is_array(bins) if is_dask_collection(bins) else explicit.lists_edges(bins)


def bins_asked(dimension: Dimension, *, weighted: bool) -> float:
    """The number of bins; NaN where the data decides."""
    bins, argument = dimension.bins, dimension.argument
    if lists_edges(bins) and is_lazy(bins):
        return _lazy_length(bins, argument) - 1
    if is_dask_collection(bins) and not isinstance(bins, da.Array):
        raise TypeError(f"{argument} is a {type(bins).__name__}, but its shape must be known")
    return count_asked_for(bins, argument, weighted=weighted) or math.nan


def checked(
    asked: Dimension, count: float, *, by_slice: bool = False
) -> tuple[Dimension, Forecast]:
    """Tries the arguments out, to raise now whatever does not depend on the data."""
    if lists_edges(asked.bins):
        dimension = trial = asked._replace(range=None)  # It is unused, as in NumPy.
        if is_lazy(asked.bins):
            trial = trial._replace(bins=_edges_like(asked))
    else:
        dimension = trial = asked if math.isnan(count) else asked._replace(bins=count)
        if asked.range is None or is_lazy(asked.range) or by_slice:
            trial = trial._replace(bins=1, range=_range_like(asked), measured=_SOME_EXTENT)
        elif math.isnan(count):
            trial = trial._replace(bins=1)
    return dimension, Forecast(count, trial.resolved().edges.dtype)


def shared_plan(source: Source, dimensions: Sequence[Dimension]) -> Grid:
    """The dimensions have been `checked`."""
    needs = tuple(
        (one.range is None and not lists_edges(one.bins), isinstance(one.bins, str))
        for one in dimensions
    )
    inputs = [grid.constant("bins", [[one.bins, one.range] for one in dimensions])]
    if any(map(any, needs)):
        findings = source.each_chunk("measure", partial(_survey, needs))
        inputs.append(grid.merged("extent", _joined_findings, findings, source.axes))
    blanks = tuple(one._replace(bins=None, range=None) for one in dimensions)
    return grid.per_block("plan", partial(_shared_plan, blanks), *inputs)


def automatic_slice_plans(source: Source, dimension: Dimension) -> Grid:
    extents = source.each_chunk("measure", cpu.extents)
    whole = grid.merged("extent", cpu.joined_extents, extents, source.selector.reduced)
    return grid.per_block("plan", partial(_measured_slice_plan, dimension), whole)


def given_slice_plans(dimension: Dimension, slice_ranges: Grid) -> Grid:
    blank = dimension._replace(range=None)
    return grid.per_block("plan", partial(_given_slice_plan, blank), slice_ranges)


def slice_ranges(
    source: Source, range: Any, argument: str = "range", *, may_be_empty: bool = True
) -> Grid | None:
    """Blocks of (lo, hi) along the kept axes; None unless a bound is an array."""
    pair = _pair(range)
    if pair is None or not source.kept or not any(map(_is_array, pair)):
        return None
    bounds = [_bound_grid(source, bound, f"a bound in {argument}") for bound in pair]
    if not is_lazy(range):
        shape = np.broadcast_shapes(*map(np.shape, pair))
        ranges.read_range(
            range, source.types[0], argument, may_be_empty=may_be_empty, kept_shape=shape
        )
    return grid.per_block("range", grid.tupled, *bounds)


def _pair(range: Any) -> tuple[Any, Any] | None:
    if isinstance(range, da.Array):
        return (range[0], range[1]) if range.shape[:1] == (2,) else None
    pair = range if isinstance(range, tuple | list) or is_lazy(range) else np.asarray(range)
    has_length = isinstance(pair, tuple | list) or (isinstance(pair, np.ndarray) and pair.ndim > 0)
    return (pair[0], pair[1]) if has_length and len(pair) == 2 else None


def _is_array(value: Any) -> bool:
    if isinstance(value, da.Array) or not is_dask_collection(value):
        return np.ndim(value) > 0
    return operands.is_frame(value, "Series")


def _bound_grid(source: Source, bound: Any, argument: str) -> Grid:
    if not _is_array(bound):
        return grid.constant("bound", bound)
    if operands.is_frame(bound, "Series"):
        bound = bound.to_dask_array()
    array = bound if isinstance(bound, da.Array) else np.asarray(bound)
    array = operands.aligned(array, source.kept_chunks, argument, may_broadcast=True)
    return Grid(array, source.kept[-array.ndim :])


def _lazy_length(edges: Any, argument: str) -> float:
    if operands.is_frame(edges, "Series"):
        return math.nan
    shape = edges.shape if hasattr(edges, "shape") else (len(edges),)
    if len(shape) != 1 or shape[0] < 2:
        raise _errors.edges_are_no_vector(argument, f"of shape {shape}")
    return shape[0]


def _range_like(dimension: Dimension) -> tuple[Any, Any] | None:
    """Under NumPy's rule the type of the bounds decides that of the edges."""
    pair = _pair(dimension.range)
    if pair is None or not dimension.rule.like_numpy or dimension.type.time is not None:
        return None
    return _number_like(pair[0], 1), _number_like(pair[1], 2)


def _edges_like(dimension: Dimension) -> Array:
    edges = dimension.bins
    if dimension.type.time is not None:
        return np.array([1, 2]).view(dimension.type.time)
    if isinstance(edges, list | tuple):
        return np.array([_number_like(edge, 1) for edge in edges])
    return np.array([_number_like(edges, 1), _number_like(edges, 2)])


def _number_like(lazy: Any, number: int) -> Any:
    dtype = getattr(lazy, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        return dtype.type(number)
    return number if isinstance(lazy, int) else float(number)


def _survey(
    needs: Sequence[tuple[bool, bool]], selection: Selection, threads: int
) -> list[_Finding]:
    findings = []
    for index, (needs_extent, needs_sample) in enumerate(needs):
        values = selection.dimension(index).pooled()
        extent = cpu.extents(values, threads) if needs_extent else None
        findings.append(_Finding(extent, (values.copied_values(),) if needs_sample else ()))
    return findings


def _joined_findings(first: list[_Finding], second: list[_Finding]) -> list[_Finding]:
    return [
        _Finding(
            a.extent and b.extent and cpu.joined_extents(a.extent, b.extent), a.samples + b.samples
        )
        for a, b in zip(first, second, strict=True)
    ]


def _shared_plan(
    blanks: Sequence[Dimension], given: Sequence[Any], findings: Sequence[_Finding] = ()
) -> SharedPlan:
    dimensions, total = [], 1
    for index, (bins, range) in enumerate(given):
        extent, samples = findings[index] if findings else (None, ())
        one = blanks[index]._replace(bins=bins, range=range, measured=extent)
        # Lazy arguments are checked here, and an estimator runs once for all chunks.
        count = one._replace(samples=samples).resolved().binning.bins
        dimensions.append(one._replace(bins=count) if isinstance(bins, str) else one)
        total *= count
    _arguments.bin_count("bins", total)
    return SharedPlan(tuple(dimensions))


def _measured_slice_plan(dimension: Dimension, extent: Extents) -> SlicePlan:
    return SlicePlan(dimension._replace(measured=extent))


def _given_slice_plan(dimension: Dimension, bounds: tuple[Any, Any]) -> SlicePlan:
    return SlicePlan(dimension._replace(range=bounds))
