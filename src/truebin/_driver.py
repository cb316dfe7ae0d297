"""Chooses the executor for a call, and runs its steps: resolve, count or locate, and finish."""

from __future__ import annotations

from typing import Any

import numpy as np

from truebin import _core, _parsing
from truebin._arrays import intake, tensors
from truebin._arrays.column import CUDA, DASK, DEVICE, HOST, MESH, Foreign
from truebin._arrays.libraries import is_lazy
from truebin._arrays.selection import Arrays, Selection
from truebin._axes.bins import Request
from truebin._call import COUNTS, INDICES, KEEP, QUANTILES, Call
from truebin._executors.executor import Executor
from truebin._executors.host import Host
from truebin._executors.view import OnView, view_of, view_of_operands
from truebin._float_mode import with_subnormals
from truebin._plan import Plan, prepare

_CELLS_THAT_SURELY_FIT = 2**16  # A larger result is first allocated on trial, to fail early.


@with_subnormals
def run(call: Call, arrays: Arrays) -> Any:
    """Returns the counts with each dimension's edges, or whatever else the call asks for."""
    return start(call, arrays).perform(steps)


def start(call: Call, arrays: Arrays) -> Executor:
    """Finds or makes the plan for these arrays, and returns the executor that will carry it out.

    Plain NumPy arrays like those of an earlier call are not read and checked again.
    """
    has_axis = call.axis is not None
    plans = call.plans
    # This is None for other arrays, and otherwise starts with a key for their types.
    plain = _core.plain_operands(arrays.coordinates, arrays.weights, arrays.where, has_axis)
    if plans and plain and (plan := plans.get(plain[0])) is not None:
        _, shape, columns, weights, where = plain
        view = view_of_operands(call, plan.kept, shape, columns, weights, where)
        return OnView(plan, view, plan.types)
    plan, selection = prepare(call, arrays)
    if plain and plan.is_cached and plan.cells <= _CELLS_THAT_SURELY_FIT and plan.needs_only_a_view:
        call.cache_plan(plain[0], plan)
    return executor_for(plan, selection, selection.place == DASK and is_lazy(arrays.like))


def steps(executor: Executor) -> Any:
    """Carries out a plan. The steps are in this order wherever the arrays lie."""
    call = executor.plan.call
    axes = executor.resolve_all()
    if call.result == COUNTS:
        counted = executor.count(axes)
        found = executor.finish(axes, counted)
        if not call.shares:
            return found
        statistics, edges = found[: len(call.statistics)], found[len(call.statistics) :]
        return *statistics, *executor.quantiles(axes, counted), *edges
    if call.result == QUANTILES:
        return executor.quantiles(axes)
    if call.result != INDICES:
        return tuple(map(executor.edges, axes))
    indices = executor.locate(axes[0])
    return (indices, executor.edges(axes[0])) if call.has_edges else (indices,)


@with_subnormals
def resolved(call: Call, arrays: Arrays) -> Call:
    """Returns a call in which bins whose number depends on the values are fixed by `arrays`.

    Graphs and xarray need this, since they must know the shapes of the results in advance.
    """
    from truebin._axes.resolved import Resolved

    with executor_for(*prepare(call, arrays)) as executor:
        axes = executor.resolve_all()
    requests = []
    for asked, axis in zip(call.requests, axes, strict=True):
        if asked.bins.constant_size():
            requests.append(asked)
        else:
            requests.append(Request(Resolved(axis), right=asked.right, absolute=asked.absolute))
    return call.but(requests=tuple(requests))


def on_host(arrays: Arrays, absolute: bool = False, threads: int = 1) -> Host:
    """Returns an executor for arrays in host memory, which are read as a fill would read them.

    A second coordinate is not binned. It holds values whose quantiles are wanted within each bin
    of the first.
    """
    statistics = ("count",) * (len(arrays.coordinates) - 1)
    arguments = ("values", "ranked")[: len(arrays.coordinates)]
    call = _parsing.fill(arguments, None, absolute, (), (), statistics, False, threads)
    return Host(*prepare(call, arrays))


def executor_for(plan: Plan, selection: Selection, is_deferred: bool = False) -> Executor:
    """Returns the executor for the place where the arrays lie.

    `is_deferred` matters only for Dask arrays: the results are then Dask arrays too, and are not
    computed yet.
    """
    place = selection.place
    if place == HOST:
        if plan.cells > _CELLS_THAT_SURELY_FIT and plan.call.result != INDICES:
            np.empty(plan.cells, np.int64)  # A MemoryError should come before a pass over the data.
        # Statistics need `Host`: nulls in their values drop points from only some of the steps.
        if selection.is_strided and plan.needs_only_a_view and not plan.call.statistics:
            return OnView(plan, view_of(plan.call, selection), plan.types)
        return Host(plan, selection)
    if place == DASK:
        from truebin._executors.dask.eager import EagerDask
        from truebin._executors.dask.lazy import LazyDask

        return (LazyDask if is_deferred else EagerDask)(plan, selection)
    if place == CUDA and not (plan.call.outside == KEEP and _needs_the_host(plan, selection)):
        from truebin._executors.cuda.executor import Cuda

        return Cuda(plan, selection)
    if place == MESH:
        from truebin._executors.mesh import Mesh

        return Mesh(plan, selection, executor_for)
    first = next(column for column in selection.columns if isinstance(column, Foreign))
    if place not in (CUDA, DEVICE) or not tensors.can_be_fetched(first.array):
        raise first.not_on_host()
    # There are no kernels for this work on this device, so the arrays are copied to the host.
    downloaded = [*map(intake.on_host, selection.operands)]
    return Host(plan, selection.with_operands(downloaded, selection.kept))


def _needs_the_host(plan: Plan, selection: Selection) -> bool:
    """Tells whether a GPU cannot do a fill: one with statistics, or times or nulls on the host."""
    if plan.call.statistics:
        return True
    hosted = [column for column in selection.columns if column.place == HOST]
    return any(column.type.time is not None or column.as_numpy()[1].any() for column in hosted)
