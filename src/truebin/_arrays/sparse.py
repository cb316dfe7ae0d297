"""Reads sparse tensors and matrices, which hold what their dense form holds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from truebin._arrays.column import Column, Strided
from truebin._arrays.libraries import is_instance
from truebin._arrays.number_type import Array, NumberType

_DENSE_AT_ONCE = 2**20


class Sparse(Column):
    """A sparse column has `stored[i]` at `indices[:, i]`, and zeros elsewhere. Indices differ.

    An index may cover only the first axes, and then has a whole block stored for it.
    """

    def __init__(self, indices: Array, stored: Array, type: NumberType, shape: Any) -> None:
        self.indices, self.stored, self.type, self.shape = indices, stored, type, shape

    def dense(self) -> Strided:
        whole = np.zeros(self.shape, self.stored.dtype)
        whole[tuple(self.indices)] = self.stored
        return Strided(whole, self.type)

    def cuts(self) -> Sequence[int]:
        return range(0, self.shape[0], max(_DENSE_AT_ONCE // max(math.prod(self.shape[1:]), 1), 1))

    def rows(self, start: int, stop: int) -> Strided:
        order, ascending = self._by_row
        own = order[slice(*np.searchsorted(ascending, [start, stop]))]
        indices = self.indices[:, own]
        indices[0] -= start
        return Sparse(indices, self.stored[own], self.type, (stop - start, *self.shape[1:])).dense()

    def column(self, index: int) -> Column:
        if len(self.indices) == 1:
            return Sparse(self.indices, self.stored[:, index], self.type, self.shape[:1])
        own = self.indices[1] == index
        return Sparse(self.indices[:1, own], self.stored[own], self.type, self.shape[:1])

    def slice_numbers(self, kept: Sequence[int]) -> Array:
        """Returns the slice that each stored number lies in, when these axes are kept."""
        block: Any = np.indices(self.stored.shape, sparse=True)
        along = [*(one[block[0]] for one in self.indices), *block[1:]]
        numbers = np.ravel_multi_index([along[i] for i in kept], [self.shape[i] for i in kept])
        return np.broadcast_to(numbers, self.stored.shape).ravel()

    @cached_property
    def _by_row(self) -> tuple[Array, Array]:
        order = np.argsort(self.indices[0], kind="stable")
        return order, self.indices[0][order]


def entries_of(given: Any) -> tuple[Any, Any, Any]:
    """Returns the distinct indices, the sum of what is stored for each, and the shape."""
    if is_instance(given, "torch", "Tensor"):
        whole = given.detach().to_sparse_coo().coalesce().cpu()
        return whole.indices(), whole.values(), whole.shape
    if is_instance(given, "jax.experimental.sparse", "JAXSparse"):
        whole = (given.to_bcoo() if hasattr(given, "to_bcoo") else given).update_layout(n_batch=0)
        whole = whole.sum_duplicates()
        is_entry = np.all(np.asarray(whole.indices) < whole.shape[: whole.n_sparse], axis=1)
        return whole.indices[is_entry].T, whole.data[is_entry].astype(given.dtype), whole.shape
    if hasattr(given, "tocoo"):
        is_summed = getattr(given, "has_canonical_format", False)
        whole = given.tocoo(copy=not is_summed)
        if not is_summed:
            whole.sum_duplicates()
        return (
            np.stack(getattr(whole, "coords", None) or (whole.row, whole.col)),
            whole.data,
            whole.shape,
        )
    # TensorFlow's SparseTensor and IndexedSlices.
    indices = np.asarray(given.indices).astype(np.intp)
    distinct, places = np.unique(
        indices if indices.ndim > 1 else indices[:, None], axis=0, return_inverse=True
    )
    values = np.asarray(given.values)
    sums = np.zeros((len(distinct), *values.shape[1:]), values.dtype)
    np.add.at(sums, places.ravel(), values)
    return distinct.T, sums, np.asarray(given.dense_shape).tolist()
