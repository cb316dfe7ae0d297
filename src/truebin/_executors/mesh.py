"""Runs the steps on PyTorch's DTensors: each rank works on its shard, and all get the sum."""

# mypy: allow-untyped-calls
from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch
from torch.distributed.tensor import DTensor, Replicate

from truebin._arrays import intake
from truebin._arrays.column import HOST, MESH, Column, Foreign
from truebin._arrays.number_type import Array
from truebin._arrays.selection import Selection
from truebin._bins.kind import Kind
from truebin._executors import host, parts
from truebin._executors.executor import Executor, Reduced
from truebin._spec import Spec
from truebin._statistics import Measure, Measured

_T = TypeVar("_T")


class Mesh(Executor):
    """Is a collective: every rank of the mesh must make the same call."""

    def __init__(
        self, spec: Spec, whole: Selection, executor_for: Callable[[Spec, Selection], Executor]
    ) -> None:
        self._spec, self._whole = spec, whole
        assert isinstance(whole.columns[0], Foreign)
        self._tensor = tensor = whole.columns[0].array
        if whole.columns[0].shape != whole.shape:
            raise ValueError(
                f"{spec.arguments[0]} is a DTensor, and must have the whole shape, {whole.shape}"
            )
        self._mesh = tensor.device_mesh
        # A partial sum is no value yet.
        self._placements = [Replicate() if one.is_partial() else one for one in tensor.placements]
        self._indices = [self._own_indices(axis) for axis in range(tensor.ndim)]
        self._place = np.ix_(*(self._indices[axis] for axis in whole.kept))
        shards = whole.with_operands([*map(self._shard_of, whole.operands)], whole.kept)
        self._local = executor_for(replace(spec, may_list_cells=False), shards)

    def __enter__(self) -> None:
        self._local.__enter__()

    def __exit__(self, *raised: object) -> None:
        self._local.__exit__(*raised)

    def measure(self, dimension: int, measure: Measure, by_slice: bool) -> Measured:
        each = self._gathered(lambda: self._local.measure(dimension, measure, by_slice))
        placed = ((place if by_slice else (), one) for place, one in each)
        shape = self._whole.kept_shape if by_slice else ()
        return parts.joined_extents(placed, self._whole.columns[dimension].type, shape, measure)

    def reduce(self, kinds: Sequence[Kind]) -> Reduced:
        def reduce_shard() -> Reduced:
            own = [kind.at(self._place, self._whole.kept_shape) for kind in kinds]
            return self._local.fetch(self._local.reduce(own))  # type: ignore[no-any-return]

        return parts.joined_cells(
            self._gathered(reduce_shard), self._whole.kept_shape, self._whole.sum_type
        )

    def finish(
        self, kinds: Sequence[Kind], reduced: Reduced, dtypes: Sequence[str]
    ) -> tuple[Array, ...]:
        types = [column.type for column in self._whole.columns]
        return host.finished(self._spec, types, kinds, reduced, dtypes)

    def locate(self, kind: Kind, dtype: str) -> DTensor:
        found: list[Any] = []
        self._gathered(lambda: found.append(self._local.locate(kind, dtype)))
        shape = self._tensor.shape
        return DTensor.from_local(
            torch.as_tensor(found[0]).contiguous(),
            self._mesh,
            self._placements,
            shape=shape,
            stride=torch.empty(shape, device="meta").stride(),
        )

    def edges(self, kind: Kind) -> Any:
        return self._local.edges(kind)

    def _gathered(self, work: Callable[[], _T]) -> list[tuple[parts.Place, _T]]:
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
        shape = self._whole.shape
        if isinstance(column, Foreign) and column.place == MESH and column.shape == shape:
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
