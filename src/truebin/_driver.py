"""Runs the one sequence of steps: measure, resolve, reduce or locate, finish."""

from __future__ import annotations

import math
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from truebin import _errors, _summaries
from truebin._arguments import kept_axes
from truebin._arrays import intake, labels
from truebin._arrays.column import CUDA, DASK, HOST, MESH, Column, Foreign
from truebin._arrays.libraries import is_lazy
from truebin._arrays.number_type import Outline
from truebin._arrays.selection import Arrays, Selection, select
from truebin._executors.executor import Executor
from truebin._executors.host import Host
from truebin._float_mode import with_subnormals
from truebin._spec import COUNTS, INDICES, KEEP, WIDTHS, Spec, require_within_limit
from truebin._statistics import EXTENT

_CELLS_THAT_SURELY_FIT = 2**16


@with_subnormals
def run(spec: Spec, arrays: Arrays) -> Any:
    """Returns the counts with each dimension's edges, or whatever else `spec` asks for."""
    spec, selection = prepared(spec, arrays)
    is_eager = selection.place == DASK and not is_lazy(arrays.like)
    return executed(spec, selection, executor_for(spec, selection), is_eager)


@with_subnormals
def with_its_bins(spec: Spec, arrays: Arrays) -> Spec:
    """Measures the values now, after which the numbers of bins are constants."""
    read, selection = prepared(spec, arrays)
    with (executor := executor_for(read, selection)):
        return replace(spec, kinds=executor.fetch(_resolved(read, selection, executor, True)))


def prepared(spec: Spec, arrays: Arrays) -> tuple[Spec, Selection]:
    """Reads the arrays, and makes every check that their shapes and types decide."""
    if "xarray" in sys.modules:
        spec, arrays = _lined_up_by_name(spec, arrays)
    for index, kind in enumerate(spec.kinds):
        if kind.has_labels:
            read = [*arrays.coordinates]
            read[index] = intake.read_labels(read[index], spec.arguments[index])
            arrays = replace(arrays, coordinates=tuple(read))
    selection = select(arrays, spec.arguments, spec.axis)
    if spec.statistics and (time := selection.columns[-1].type.time) is not None:
        raise TypeError(f"values must be numbers, not {time}: divide durations by a unit first")
    for index, kind in enumerate(spec.kinds):
        if kind.joins_types and selection.columns[index].type.mixed:
            selection.columns[index] = selection.columns[index].in_one_type()
        fitted = kind.fitted(selection).counted(selection.columns[index].type, selection.place)
        if fitted is not kind:
            spec = replace(spec, kinds=(*spec.kinds[:index], fitted, *spec.kinds[index + 1 :]))
    needs_floats = spec.dtype and spec.result == COUNTS and selection.sum_type == "float64"
    if needs_floats and np.dtype(spec.dtype).kind != "f":
        raise _errors.needs_floats(spec.dtype_argument, spec.dtype)
    return spec, selection


def executed(spec: Spec, selection: Selection, executor: Executor, is_eager: bool) -> Any:
    """Runs the steps. With `is_eager` each result is brought to the host before the next step.

    With flow cells nothing is finished, and the resolved kinds come with the cells.
    """
    with executor:
        kinds = _resolved(spec, selection, executor, is_eager)
        if spec.result == COUNTS:
            reduced = executor.reduce(kinds)
            if spec.outside == KEEP:
                return executor.fetch((*kinds, reduced))
            found = executor.finish(kinds, reduced, result_types(spec, selection))
        elif spec.result == INDICES:
            found = (executor.locate(kinds[0], *result_types(spec, selection)),)
            found += (executor.edges(kinds[0]),) if spec.has_edges else ()
        else:
            found = tuple(map(executor.edges, kinds))
        return executor.fetch(found) if is_eager else found


def _resolved(
    spec: Spec, selection: Selection, executor: Executor, is_eager: bool
) -> tuple[Any, ...]:
    kinds = []
    for dimension, kind in enumerate(spec.kinds):
        measured = None
        if (measure := kind.measure) is not None:
            measured = executor.measure(dimension, measure, kind.measures_slices)
            measured = executor.fetch(measured) if is_eager else measured
        kinds.append(executor.resolve(kind, selection.columns[dimension].type, measured))
    return tuple(kinds)


def executor_for(spec: Spec, selection: Selection) -> Executor:
    if selection.place == HOST:
        cells = math.prod(selection.kept_shape)
        for kind in spec.kinds:
            cells *= kind.count or 1
        if cells > _CELLS_THAT_SURELY_FIT and spec.result != INDICES:
            np.empty(cells, np.int64)  # A MemoryError should come before a pass over the data.
        return Host(spec, selection)
    if selection.place == DASK:
        from truebin._executors.dask.executor import Dask

        return Dask(spec, selection)
    if selection.place == CUDA:
        from truebin._executors.cuda.executor import Cuda

        return Cuda(spec, selection)
    if selection.place == MESH:
        from truebin._executors.mesh import Mesh

        return Mesh(spec, selection, executor_for)
    assert isinstance(selection.columns[0], Foreign)
    raise selection.columns[0].not_on_host()


def extent(values: Column, weights: Column | None, threads: int) -> tuple[float, float]:
    """Takes only the first step on host memory, for a caller that reads its data twice."""
    spec = Spec("extent", (), (), threads=threads)
    measured = Host(spec, Selection([values], weights)).measure(0, EXTENT, False)
    return measured.lowest.item(), measured.highest.item()


def result_types(spec: Spec, selection: Selection) -> list[str]:
    """Returns the types of the results that come before the edges."""
    if spec.statistics:
        return [_summaries.result_type(name, selection) for name in spec.statistics]
    return [spec.dtype or ("float64" if spec.density else selection.sum_type)]


@with_subnormals
def outlines(spec: Spec, arrays: Arrays) -> list[Outline]:
    """Foresees the results of a call, and raises what needs no values."""
    spec, selection = prepared(spec, arrays)
    require_within_limit(spec.kinds)
    kept, edges, widths = selection.kept_shape, [], []
    for kind, column in zip(spec.kinds, selection.columns, strict=True):
        slices, length = kept if kind.by_slice else (), kind.count + (not kind.has_labels)
        edges.append(Outline((*slices, length), kind.edges_type(column.type).name))
        widths.append(Outline((*slices, kind.count), "float64"))
    if spec.result not in (COUNTS, INDICES):
        return widths if spec.result == WIDTHS else edges
    if spec.result == COUNTS:
        shape = (*kept, *(kind.count for kind in spec.kinds))
    else:
        shape, edges = selection.shape, edges[:1]
    first = Outline(shape, *result_types(spec, selection))
    return [first, *edges] if spec.has_edges else [first]


def _lined_up_by_name(spec: Spec, arrays: Arrays) -> tuple[Spec, Arrays]:
    if (named := labels.dimensions_of(arrays.coordinates, (arrays.weights, arrays.where))) is None:
        return spec, arrays
    dims, kinds = named.names, []
    axis = None if spec.axis is None else named.numbered(spec.axis)
    kept = [] if axis is None else [dims[one] for one in kept_axes(axis, len(dims))]
    for kind in spec.kinds:
        given = (named.along(kept, one, kind.argument) for one in kind.given)
        bare = given if kind.by_slice else labels.bare(kind.given)
        kinds.append(kind.but(given=tuple(bare)))
    operands = (*arrays.coordinates, arrays.weights, arrays.where)
    pairs = zip(operands, (*spec.arguments, "weights", "where"), strict=True)
    *coordinates, weights, where = (named.along(dims, one, name) for one, name in pairs)
    unlabelled = replace(arrays, coordinates=tuple(coordinates), weights=weights, where=where)
    return replace(spec, kinds=tuple(kinds), axis=axis), unlabelled
