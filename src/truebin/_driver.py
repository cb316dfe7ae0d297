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
from truebin._executors.view import OnView, assembled, view_of
from truebin._float_mode import with_subnormals
from truebin._plan import Plan, prepare

_CELLS_THAT_SURELY_FIT = 2**16


@with_subnormals
def run(call: Call, arrays: Arrays) -> Any:
    """Returns the counts with each dimension's edges, or whatever else the call asks for."""
    return start(call, arrays).perform(steps)


def start(call: Call, arrays: Arrays) -> Executor:
    """Finds or makes the plan for these arrays, and returns the executor that will carry it out.

    Plain NumPy arrays like those of an earlier call are not read and checked again.
    """
    has_axis, plans = call.axis is not None, call.plans
    plain = _core.plain_operands(arrays.coordinates, arrays.weights, arrays.where, has_axis)
    if plans and plain and (plan := plans.get(plain[0])) is not None:
        _, shape, columns, weights, where = plain
        return OnView(plan, assembled(call, plan.kept, shape, columns, weights, where), plan.types)
    plan, selection = prepare(call, arrays)
    if plain and plan.is_cached and plan.cells <= _CELLS_THAT_SURELY_FIT and plan.needs_only_a_view:
        call.keep(plain[0], plan)
    return executor_for(plan, selection, selection.place == DASK and is_lazy(arrays.like))


def steps(executor: Executor) -> Any:
    """Carries out a plan. This is the one order of the steps, wherever the arrays lie."""
    call, axes = executor.plan.call, executor.resolve_all()
    if call.result == COUNTS:
        found = executor.finish(axes, counted := executor.count(axes))
        if not call.shares:
            return found
        first = len(call.statistics)
        return *found[:first], *executor.quantiles(axes, counted), *found[first:]
    if call.result == QUANTILES:
        return executor.quantiles(axes)
    if call.result != INDICES:
        return tuple(map(executor.edges, axes))
    indices = executor.locate(axes[0])
    return (indices, executor.edges(axes[0])) if call.has_edges else (indices,)


@with_subnormals
def resolved(call: Call, arrays: Arrays) -> Call:
    """Looks at the values now, and returns the same call with a constant number of bins."""
    from truebin._axes.resolved import Resolved

    with executor_for(*prepare(call, arrays)) as executor:
        axes = executor.resolve_all()
    pairs = zip(call.requests, axes, strict=True)
    return call.but(
        requests=tuple(
            asked
            if asked.bins.constant_size()
            else Request(Resolved(axis), right=asked.right, absolute=asked.absolute)
            for asked, axis in pairs
        )
    )


def on_host(arrays: Arrays, absolute: bool = False, threads: int = 1) -> Host:
    """Returns an executor for arrays in host memory, which are read as a fill would read them.

    A second coordinate is not binned: it holds the values that are ranked in the bins of the first.
    """
    statistics = ("count",) * (len(arrays.coordinates) - 1)
    arguments = ("values", "ranked")[: len(arrays.coordinates)]
    call = _parsing.fill(arguments, None, absolute, (), (), statistics, False, threads)
    return Host(*prepare(call, arrays))


def executor_for(plan: Plan, selection: Selection, is_deferred: bool = False) -> Executor:
    """Returns the executor for the place where the arrays lie.

    Its results are there at once, unless the arrays are Dask's and the call `is_deferred`.
    """
    place = selection.place
    if place == HOST:
        if plan.cells > _CELLS_THAT_SURELY_FIT and plan.call.result != INDICES:
            np.empty(plan.cells, np.int64)  # A MemoryError should come before a pass over the data.
        # The values of statistics may have nulls, which only some of the steps must see.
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
    first = next(one for one in selection.columns if isinstance(one, Foreign))
    if place not in (CUDA, DEVICE) or not tensors.can_be_fetched(first.array):
        raise first.not_on_host()
    # We have no kernels for this work on this device.
    return Host(
        plan, selection.with_operands([*map(intake.on_host, selection.operands)], selection.kept)
    )


def _needs_the_host(plan: Plan, selection: Selection) -> bool:
    """Tells a fill that a GPU cannot do: with statistics, times, or nulls that count as missing."""
    hosted = [one for one in selection.columns if one.place == HOST]
    return bool(plan.call.statistics) or any(
        one.type.time is not None or one.as_numpy()[1].any() for one in hosted
    )
