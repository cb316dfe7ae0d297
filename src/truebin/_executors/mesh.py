"""Runs the steps on PyTorch's DTensors: each rank works on its shard, and all merge results."""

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
    """The executor for DTensors, which runs another executor on this rank's shard.

    Its steps are collective operations, so every rank must make the same call.
    """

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
        # With a `Partial` placement the ranks hold only terms, which must be reduced to values.
        self._placements = [
            Replicate() if placement.is_partial() else placement for placement in tensor.placements
        ]
        self._indices = [self._shard_indices(axis) for axis in range(tensor.ndim)]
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
        shape = self.selection.kept_shape
        shard_question = narrowed(question, self._place, shape)
        answers = self._gathered(lambda: self._local.answer(dimension, shard_question))
        return merging.answers(answers, question, self.plan.types[dimension], shape)

    def count(self, axes: tuple[Axis, ...]) -> Binned:
        shape = self.selection.kept_shape

        def count_shard() -> Binned:
            shard_axes = tuple([axis.at(self._place, shape) for axis in axes]) if shape else axes
            return self._local.fetch(self._local.count(shard_axes))

        return merging.counts(self._gathered(count_shard), axes, shape, self.selection.count_type)

    def locate(self, axis: Axis) -> DTensor:
        # The indices stay on their rank. Gathering only makes every rank raise the same error.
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
        """Runs `work` on this rank, and returns the results for all shards, each with its place.

        Every rank gets the results in the same order, and a replicated shard occurs only once. If
        `work` raises on any shard, every rank raises.
        """
        try:
            results: list[Any] = [(self._place, work())]
        except Exception as error:  # Raising now would leave the other ranks waiting for ever.
            results = [(self._place, error)]
        for axis, placement in enumerate(self._placements):
            if not placement.is_replicate():
                groups: list[Any] = [None] * self._mesh.size(axis)
                torch.distributed.all_gather_object(groups, results, self._mesh.get_group(axis))
                results = [result for group in groups for result in group]
        for _, found in results:
            if isinstance(found, Exception):
                raise found
        return results

    def _shard_indices(self, axis: int) -> Array:
        """Returns the indices along one axis of the tensor that this rank's shard holds.

        They are found by sharding an `arange` in the same way as the tensor.
        """
        shape = [size if index == axis else 1 for index, size in enumerate(self._tensor.shape)]
        along = [
            placement if getattr(placement, "dim", None) == axis else Replicate()
            for placement in self._placements
        ]
        if all(placement.is_replicate() for placement in along):
            return np.arange(shape[axis])
        indices = torch.arange(shape[axis], device=self._tensor.device).reshape(shape)
        everywhere = DTensor.from_local(indices, self._mesh, [Replicate()] * self._mesh.ndim)
        return everywhere.redistribute(self._mesh, along).to_local().reshape(-1).numpy(force=True)

    def _shard_of(self, column: Column) -> Column:
        """Returns the part of a column that goes with this rank's shard of the values."""
        shape = self.selection.shape
        is_sharded = column.place == MESH and column.shape == shape
        if is_sharded and isinstance(column, Foreign) and column.array.device_mesh == self._mesh:
            shard = column.array.detach().redistribute(self._mesh, self._placements).to_local()
            return intake.read(shard, column.argument)
        whole = column if column.place == HOST else intake.on_host(column)
        first = len(shape) - len(whole.shape)
        indices = [
            self._indices[first + axis] if size != 1 else [0]
            for axis, size in enumerate(whole.shape)
        ]
        if shape == whole.shape:
            indices = [*self._indices]
        return whole.dense().mapped(lambda array: np.asarray(array[np.ix_(*indices)]))
