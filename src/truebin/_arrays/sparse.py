"""Reads sparse tensors and matrices. They are binned like their dense form, zeros included."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from truebin._arrays.column import Column, Strided
from truebin._arrays.libraries import is_instance
from truebin._arrays.number_type import Array, NumberType

_DENSE_AT_ONCE = 2**20  # Rows are made dense in groups of about this many values.


class Sparse(Column):
    """A sparse column has `stored[i]` at `indices[:, i]`, and zeros elsewhere. No index repeats.

    The indices may cover only the first axes. Each `stored[i]` is then a block over the others.
    """

    def __init__(self, indices: Array, stored: Array, type: NumberType, shape: Any) -> None:
        self.indices = indices
        self.stored = stored
        self.type = type
        self.shape = shape

    def dense(self) -> Strided:
        whole = np.zeros(self.shape, self.stored.dtype)
        whole[tuple(self.indices)] = self.stored
        return Strided(whole, self.type)

    def cuts(self) -> Sequence[int]:
        row_size = max(math.prod(self.shape[1:]), 1)
        return range(0, self.shape[0], max(_DENSE_AT_ONCE // row_size, 1))

    def rows(self, start: int, stop: int) -> Strided:
        order, sorted_rows = self._by_row
        entries = order[slice(*np.searchsorted(sorted_rows, [start, stop]))]
        indices = self.indices[:, entries]
        indices[0] -= start
        shape = (stop - start, *self.shape[1:])
        return Sparse(indices, self.stored[entries], self.type, shape).dense()

    def column(self, index: int) -> Column:
        if len(self.indices) == 1:
            return Sparse(self.indices, self.stored[:, index], self.type, self.shape[:1])
        in_column = self.indices[1] == index
        return Sparse(
            self.indices[:1, in_column], self.stored[in_column], self.type, self.shape[:1]
        )

    def slice_numbers(self, kept: Sequence[int]) -> Array:
        """Returns the flat index of each stored value's slice, when the axes `kept` are kept."""
        grids: Any = np.indices(self.stored.shape, sparse=True)
        entry, *within_block = grids
        positions = [*(along_axis[entry] for along_axis in self.indices), *within_block]
        kept_shape = [self.shape[axis] for axis in kept]
        numbers = np.ravel_multi_index([positions[axis] for axis in kept], kept_shape)
        return np.broadcast_to(numbers, self.stored.shape).ravel()

    @cached_property
    def _by_row(self) -> tuple[Array, Array]:
        """The order that sorts the entries by row, and their rows in that order."""
        order = np.argsort(self.indices[0], kind="stable")
        return order, self.indices[0][order]


def entries_of(given: Any) -> tuple[Any, Any, Any]:
    """Returns a sparse array's distinct indices, the sum of the values at each, and its shape."""
    if is_instance(given, "torch", "Tensor"):
        coo = given.detach().to_sparse_coo().coalesce().cpu()
        return coo.indices(), coo.values(), coo.shape
    if is_instance(given, "jax.experimental.sparse", "JAXSparse"):
        return _entries_of_jax(given)
    if hasattr(given, "tocoo"):
        return _entries_of_scipy(given)
    return _entries_of_tensorflow(given)


def _entries_of_jax(given: Any) -> tuple[Any, Any, Any]:
    coo = given.to_bcoo() if hasattr(given, "to_bcoo") else given
    coo = coo.update_layout(n_batch=0).sum_duplicates()
    # JAX pads the entries with indices that are out of bounds.
    is_entry = np.all(np.asarray(coo.indices) < coo.shape[: coo.n_sparse], axis=1)
    return coo.indices[is_entry].T, coo.data[is_entry].astype(given.dtype), coo.shape


def _entries_of_scipy(given: Any) -> tuple[Any, Any, Any]:
    is_summed = getattr(given, "has_canonical_format", False)
    coo = given.tocoo(copy=not is_summed)
    if not is_summed:
        coo.sum_duplicates()
    indices = np.stack(getattr(coo, "coords", None) or (coo.row, coo.col))
    return indices, coo.data, coo.shape


def _entries_of_tensorflow(given: Any) -> tuple[Any, Any, Any]:
    indices = np.asarray(given.indices).astype(np.intp)
    if indices.ndim <= 1:  # An IndexedSlices has only the numbers of its rows.
        indices = indices[:, None]
    distinct, inverse = np.unique(indices, axis=0, return_inverse=True)
    values = np.asarray(given.values)
    sums = np.zeros((len(distinct), *values.shape[1:]), values.dtype)
    np.add.at(sums, inverse.ravel(), values)
    return distinct.T, sums, np.asarray(given.dense_shape).tolist()
