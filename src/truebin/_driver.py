"""The one sequence of steps: measure, resolve, reduce or locate, finish."""

from __future__ import annotations

import math
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from truebin import _errors
from truebin._arguments import kept_axes
from truebin._arrays import labels
from truebin._arrays.column import CUDA, DASK, HOST, MESH, Column, Foreign
from truebin._arrays.libraries import is_lazy
from truebin._arrays.number_type import Outline
from truebin._arrays.selection import Arrays, Selection, select
from truebin._executors.executor import Executor
from truebin._executors.host import Host
from truebin._float_mode import with_subnormals
from truebin._spec import COUNTS, INDICES, KEEP, WIDTHS, Spec
from truebin._statistics import EXTENT

_CELLS_THAT_SURELY_FIT = 2**16


@with_subnormals
def run(spec: Spec, arrays: Arrays) -> Any:
    """Returns the counts with each dimension's edges, or whatever else `spec` asks for."""
    spec, selection = prepared(spec, arrays)
    is_eager = selection.place == DASK and not is_lazy(arrays.like)
    return executed(spec, selection, executor_for(spec, selection), is_eager)


def prepared(spec: Spec, arrays: Arrays) -> tuple[Spec, Selection]:
    """Reads the arrays, and makes every check that their shapes and types decide."""
    if "xarray" in sys.modules:
        spec, arrays = _lined_up_by_name(spec, arrays)
    selection = select(arrays, spec.arguments, spec.axis)
    for index, kind in enumerate(spec.kinds):
        if kind.joins_types and selection.columns[index].type.mixed:
            selection.columns[index] = selection.columns[index].in_one_type()
        if (fitted := kind.fitted(selection)) is not kind:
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
        kinds = []
        for dimension, kind in enumerate(spec.kinds):
            measured = None
            if (measure := kind.measure) is not None:
                measured = executor.measure(dimension, measure, kind.by_slice)
                measured = executor.fetch(measured) if is_eager else measured
            kinds.append(executor.resolve(kind, selection.columns[dimension].type, measured))

        if spec.result == COUNTS:
            reduced = executor.reduce(kinds)
            if spec.outside == KEEP:
                return executor.fetch((*kinds, reduced))
            found = executor.finish(kinds, reduced, result_type(spec, selection))
        elif spec.result == INDICES:
            found = (executor.locate(kinds[0], result_type(spec, selection)),)
        else:
            found = (executor.edges(kinds[0]),)
        return executor.fetch(found) if is_eager else found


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
    lowest, highest, _ = Host(spec, Selection([values], weights)).measure(0, EXTENT, False)
    return lowest.item(), highest.item()


def result_type(spec: Spec, selection: Selection) -> str:
    if spec.dtype is not None:
        return spec.dtype
    return "float64" if spec.density else selection.sum_type


@with_subnormals
def outlines(spec: Spec, arrays: Arrays) -> list[Outline]:
    """Foresees the results of a call of one dimension, and raises what needs no values."""
    spec, selection = prepared(spec, arrays)
    (kind,), kept = spec.kinds, selection.kept_shape
    slices = kept if kind.by_slice else ()
    edges = Outline((*slices, kind.count + 1), kind.edges_type(selection.columns[0].type).name)
    if spec.result == COUNTS:
        counts = Outline((*kept, kind.count), result_type(spec, selection))
        return [counts, edges] if spec.has_edges else [counts]
    if spec.result == INDICES:
        return [Outline(selection.shape, result_type(spec, selection))]
    return [Outline((*slices, kind.count), "float64") if spec.result == WIDTHS else edges]


def _lined_up_by_name(spec: Spec, arrays: Arrays) -> tuple[Spec, Arrays]:
    operands = (*arrays.coordinates, arrays.weights, arrays.where)
    if (reference := labels.reference_among(operands)) is None:
        return spec, arrays
    dims, kinds = reference.dims, []
    axis = None if spec.axis is None else labels.numbered(spec.axis, reference)
    kept = [] if axis is None else [dims[one] for one in kept_axes(axis, len(dims))]
    for kind in spec.kinds:
        given = (labels.along(kept, one, reference, kind.argument) for one in kind.given)
        bare = given if kind.by_slice else labels.bare(kind.given)
        kinds.append(replace(kind, given=tuple(bare)))
    pairs = zip(operands, (*spec.arguments, "weights", "where"), strict=True)
    *coordinates, weights, where = (labels.along(dims, x, reference, name) for x, name in pairs)
    unlabelled = replace(arrays, coordinates=tuple(coordinates), weights=weights, where=where)
    return replace(spec, kinds=tuple(kinds), axis=axis), unlabelled
