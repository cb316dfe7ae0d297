"""Runs the steps on PyTorch's DTensors: each rank works on its shard, and all get the sum."""

# mypy: allow-untyped-calls
from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch.distributed.tensor import DTensor, Replicate

from truebin._arrays import intake
from truebin._arrays.column import HOST, MESH, Column, Foreign
from truebin._arrays.number_type import Array
from truebin._arrays.selection import Selection
from truebin._axes.axis import Axis, Place
from truebin._axes.probe import Question, narrowed
from truebin._binned import Binned
from truebin._executors import merging
from truebin._executors.executor import Executor
from truebin._plan import Plan

_T = TypeVar("_T")


class Mesh(Executor):
    """Each step on a mesh is a collective, so every rank must make the same call."""

    def __init__(
        self, plan: Plan, whole: Selection, executor_for: Callable[[Plan, Selection], Executor]
    ) -> None:
        super().__init__(plan, whole)
        assert isinstance(whole.columns[0], Foreign)
        self._tensor = tensor = whole.columns[0].array
        if whole.columns[0].shape != whole.shape:
            name = plan.call.arguments[0]
            raise ValueError(f"{name} is a DTensor, and must have the whole shape, {whole.shape}")
        self._mesh = tensor.device_mesh
        # A partial sum is no value yet.
        self._placements = [Replicate() if one.is_partial() else one for one in tensor.placements]
        self._indices = [self._own_indices(axis) for axis in range(tensor.ndim)]
        self._place = np.ix_(*(self._indices[axis] for axis in whole.kept))
        shards = whole.with_operands([*map(self._shard_of, whole.operands)], whole.kept)
        self._local = executor_for(plan, shards)

    def __enter__(self) -> Self:
        self._local.__enter__()
        return self

    def __exit__(self, *raised: object) -> None:
        self._local.__exit__(*raised)

    def perform(self, steps: Callable[[Executor], Any]) -> Any:
        with self:
            return steps(self)

    def answer(self, dimension: int, question: Question) -> Any:
        own = narrowed(question, self._place, self.selection.kept_shape)
        each = self._gathered(lambda: self._local.answer(dimension, own))
        return merging.answers(
            each, question, self.plan.types[dimension], self.selection.kept_shape
        )

    def count(self, axes: tuple[Axis, ...]) -> Binned:
        shape = self.selection.kept_shape

        def count_shard() -> Binned:
            own = tuple([axis.at(self._place, shape) for axis in axes]) if shape else axes
            return self._local.fetch(self._local.count(own))

        return merging.counts(self._gathered(count_shard), axes, shape, self.selection.sum_type)

    def locate(self, axis: Axis) -> DTensor:
        found: list[Any] = []
        self._gathered(lambda: found.append(self._local.locate(axis)))
        shape = self._tensor.shape
        return DTensor.from_local(
            torch.as_tensor(found[0]).contiguous(),
            self._mesh,
            self._placements,
            shape=shape,
            stride=torch.empty(shape, device="meta").stride(),
        )

    def edges(self, axis: Axis) -> Any:
        return self._local.edges(axis)

    def _gathered(self, work: Callable[[], _T]) -> list[tuple[Place, _T]]:
        """Returns each shard's result in one order on all ranks, and a replica's only once."""
        try:
            each: list[Any] = [(self._place, work())]
        except Exception as error:  # The other ranks would wait for ever.
            each = [(self._place, error)]
        for axis, placement in enumerate(self._placements):
            if not placement.is_replicate():
                groups: list[Any] = [None] * self._mesh.size(axis)
                torch.distributed.all_gather_object(groups, each, self._mesh.get_group(axis))
                each = [one for group in groups for one in group]
        for _, found in each:
            if isinstance(found, Exception):
                raise found
        return each

    def _own_indices(self, axis: int) -> Array:
        """Finds where this rank's shard lies along an axis, by sharding the indices likewise."""
        shape = [size if one == axis else 1 for one, size in enumerate(self._tensor.shape)]
        along = [
            one if getattr(one, "dim", None) == axis else Replicate() for one in self._placements
        ]
        if all(one.is_replicate() for one in along):
            return np.arange(shape[axis])
        indices = torch.arange(shape[axis], device=self._tensor.device).reshape(shape)
        everywhere = DTensor.from_local(indices, self._mesh, [Replicate()] * self._mesh.ndim)
        return everywhere.redistribute(self._mesh, along).to_local().reshape(-1).numpy(force=True)

    def _shard_of(self, column: Column) -> Column:
        shape = self.selection.shape
        is_sharded = column.place == MESH and column.shape == shape
        if is_sharded and isinstance(column, Foreign) and column.array.device_mesh == self._mesh:
            shard = column.array.detach().redistribute(self._mesh, self._placements).to_local()
            return intake.read(shard, column.argument)
        whole = column if column.place == HOST else intake.on_host(column)
        first = len(shape) - len(whole.shape)
        own = [
            self._indices[first + axis] if size != 1 else [0]
            for axis, size in enumerate(whole.shape)
        ]
        if shape == whole.shape:
            own = [*self._indices]
        return whole.dense().mapped(lambda array: np.asarray(array[np.ix_(*own)]))
