"""Defines `Binned`, the contents of a histogram: axes and a storage, which can be merged."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from truebin import _core
from truebin._arguments import kept_axes
from truebin._arrays import kept
from truebin._arrays.number_type import Array
from truebin._axes.axis import Axis, Move, Place, as_moves, require_within_limit
from truebin._axes.thresholds import Edges
from truebin._provenance import UNFILLED, Provenance
from truebin._storage.storage import COUNT, SQUARES, Storage

Assignment: TypeAlias = tuple[Any, Any, Any]  # Stands for `holder[key] = value`.

# The indices of the underflow cell, the bins and the overflow cell, along an axis with flow.
BELOW, BINS, ABOVE = 0, slice(1, -1), -1


def cells_for(sizes: Sequence[int], has_flow: bool) -> int:
    """Returns the number of cells in each slice, for axes with `sizes` bins."""
    return 1 + math.prod([size + 2 for size in sizes]) if has_flow else math.prod(sizes)


@dataclass(slots=True, eq=False, repr=False)
class Binned:
    """A `Binned` holds one histogram for each slice. A slice is an index into the kept dimensions.

    Each array of the storage has the kept dimensions first. Its last dimension holds the cells of
    one slice, flattened in C order. With flow, the first of these cells counts missing points, and
    every axis has one cell below its bins and one above. Only a `Histogram` writes to the cells.
    """

    axes: tuple[Axis, ...]
    storage: Storage
    has_flow: bool = True
    # The edges of an axis that differs by slice, if counting has computed them already.
    slice_edges: Edges | None = None
    # For a `Histogram` that keeps dimensions: its argument `axis`, which names the reduced ones.
    reduced: tuple[Any, ...] | None = None
    # Whether such a histogram still waits for its first fill, which sets the shape of its slices.
    is_blank: bool = False
    provenance: Provenance = UNFILLED

    @staticmethod
    def empty(
        axes: tuple[Axis, ...], fields: Sequence[str] = (COUNT,), reduced: Any = None
    ) -> Binned:
        """Returns the contents of a new `Histogram`."""
        storage = Storage.empty((cells_for([axis.size for axis in axes], True),), *fields)
        return Binned(axes, storage, reduced=reduced, is_blank=reduced is not None)

    def with_contents(self, axes: tuple[Axis, ...], storage: Storage) -> Binned:
        """Returns a copy with other axes and another storage."""
        return Binned(
            axes,
            storage,
            self.has_flow,
            self.slice_edges,
            self.reduced,
            self.is_blank,
            self.provenance,
        )

    def with_provenance(self, provenance: Provenance) -> Binned:
        changed = self.with_contents(self.axes, self.storage)
        changed.provenance = provenance
        return changed

    # Reading

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the kept dimensions."""
        return tuple(self.storage[COUNT].shape[:-1])

    @property
    def is_weighted(self) -> bool:
        return SQUARES in self.storage

    def grid(self, cells: Array) -> Array:
        """Views the cells of a field with a dimension for each axis, including any flow cells."""
        sizes = [axis.size + 2 * self.has_flow for axis in self.axes]
        return cells[..., int(self.has_flow) :].reshape(*cells.shape[:-1], *sizes)

    def in_bins(self, cells: Array) -> Array:
        """Views the cells of a field with a dimension for each axis, without flow cells."""
        if self.has_flow:
            index: Any = (..., *[BINS] * len(self.axes))
            return self.grid(cells)[index]  # type: ignore[no-any-return]
        return cells if len(self.axes) == 1 else self.grid(cells)

    def counts(self, flow: bool = False) -> Array:
        """Views the counts, or the sums of weights."""
        return (self.grid if flow else self.in_bins)(self.storage[COUNT])

    def variances(self, flow: bool = False) -> Array:
        """Views the sums of squared weights, which without weights are the counts."""
        return (self.grid if flow else self.in_bins)(self.storage.get(SQUARES, self.storage[COUNT]))

    def missing(self, field: str = COUNT) -> Array:
        """Views each slice's cell for missing points."""
        return self.storage[field][..., 0]

    def equals(self, other: Binned) -> bool:
        """Tells whether two histograms have the same axes and cells, and could be added."""
        mine, theirs = self.storage, other.storage
        for field in sorted({*mine.statistic_fields} & {*theirs.statistic_fields}):
            if mine[field].tobytes() != theirs[field].tobytes():
                return False
        if self.axes != other.axes:
            return False
        for field in (COUNT, SQUARES):  # Without weights, the counts are their own squares.
            cells, other_cells = mine.get(field, mine[COUNT]), theirs.get(field, theirs[COUNT])
            if not np.array_equal(cells, other_cells, equal_nan=True):
                return False
        try:  # Equal cells may still stand for other units, or for slices in another order.
            if self.matched(other)[1] is not other:
                return False
            self.outline().union(other.outline())
        except ValueError:
            return False
        return True

    # Merging

    def merge(self, other: Binned) -> Binned:
        """Returns the sum of this histogram and one of other data. Neither is changed.

        The sum has the union of their axes. If one is blank, the sum may share the other's cells.
        """
        other = self.matched(other)[1]
        outline = self.union(other)
        if self.is_blank != other.is_blank:
            return (other if self.is_blank else self).converted_like(outline)
        first, second = self.reindex(outline.axes), other.reindex(outline.axes)
        return outline.with_contents(outline.axes, first.storage.merge(second.storage))

    def union(self, other: Binned) -> Binned:
        """Returns the `outline` of what `merge` gives, or raises the error that `merge` would."""
        provenance, other = self.matched(other.outline())
        first = self if other.is_blank else self.outline().with_slices(other.shape)
        second = other if self.is_blank else other.outline().with_slices(self.shape)
        names = [axis.coordinate.name for axis in self.axes]
        others = [axis.coordinate.name for axis in other.axes]
        if names != others:
            raise ValueError(f"histograms with the axes {names} and {others} cannot be added")
        axes = tuple(map(Axis.union, first.axes, second.axes))
        if len(axes) > 1:
            require_room(axes)
        storage = first.outline().storage.promoted_like(second.storage)
        reduced = other.reduced if self.reduced is None else self.reduced
        return Binned(
            axes, storage, self.has_flow, self.slice_edges, reduced, first.is_blank, provenance
        )

    def matched(self, other: Binned) -> tuple[Provenance, Binned]:
        """Puts the slices of `other` into this histogram's order, by their names and labels.

        Returns the provenance of the sum, and the reordered `other`.
        """
        provenance = self.provenance.merge(other.provenance)
        mine, theirs = self.provenance.kept, other.provenance.kept
        if mine is None or theirs is None:
            _require_same_kept(self, other)
            return provenance, other
        if any(dimension.name is None for dimension in mine + theirs):
            _require_same_kept(self, other)
        united, index = kept.matched(mine, theirs, other.shape)
        if index is not None:
            axes = tuple([axis.at(index, other.shape) for axis in other.axes])
            other = other.with_contents(axes, other.storage.mapped(lambda cells: cells[index]))
            other.provenance = other.provenance._replace(kept=united)
        return provenance._replace(kept=united), other

    def outline(self) -> Binned:
        """Returns a histogram with the same axes, slices, fields and types, but without cells."""
        return self.with_contents(self.axes, self.storage.mapped(lambda cells: cells[..., :0]))

    def converted_like(self, outline: Binned) -> Binned:
        """Converts this histogram to the axes, slices and types of an outline from `union`."""
        binned = self if outline.is_blank else outline.matched(self)[1].with_slices(outline.shape)
        storage = binned.reindex(outline.axes).storage.promoted_like(outline.storage)
        return outline.with_contents(outline.axes, storage)

    def reindex(self, axes: tuple[Axis, ...]) -> Binned:
        """Moves the cells onto wider axes. If no cell moves, the result shares the storage."""
        binned = self
        for dimension, (axis, wider) in enumerate(zip(self.axes, axes, strict=True)):
            if axis is not wider and (moves := axis.moves_to(wider)) is not None:
                binned = binned._moved(dimension, wider, moves)
        return binned.with_contents(axes, binned.storage)

    def reindex_in_place(self, axes: tuple[Axis, ...]) -> tuple[Binned, list[Assignment]]:
        """Does what `reindex` does, with less copying if each slice has its own bins.

        Only the slices that move are then copied, and the result shares this histogram's storage.
        Its cells are right only after the caller has carried out the returned assignments.
        """
        axis, wider = self.axes[0], axes[0]
        if not axis.by_slice or (moves := axis.moves_to(wider)) is None:
            return self.reindex(axes), []
        starts, _, targets, factors, _ = moves.T
        moving = np.flatnonzero(((starts != targets) | (factors != 1)).any(0))
        rows = self.storage.mapped(lambda cells: cells.reshape(-1, cells.shape[-1]))
        before = self.with_contents(self.axes, rows.mapped(lambda cells: cells[moving]))
        after = before._moved(0, wider, moves[moving]).storage
        assignments = [(rows[field], moving, after[field]) for field in rows]
        return self.with_contents(axes, self.storage), assignments

    def compact(self) -> Binned:
        """Returns a copy, without the room that its axes keep for growing."""
        compact = self.reindex(tuple([axis.compact() for axis in self.axes]))
        if compact.storage is not self.storage:
            return compact
        return compact.with_contents(compact.axes, self.storage.mapped(np.copy))

    def rebinned(self, factor: int) -> Binned:
        """Joins every `factor` neighbouring bins of the last axis into one."""
        from truebin._axes.part import PartAxis

        axis = self.axes[-1]
        if axis.size % factor:
            raise ValueError(f"factor must divide the number of bins, {axis.size}, but is {factor}")
        moves = as_moves([Move(0, axis.size, 0, factor)])
        coarse = axis.rebinned(factor) or PartAxis.of(axis, 0, axis.size, factor)
        return self._moved(len(self.axes) - 1, coarse, moves)

    def clamped(self) -> Binned:
        """Adds the underflow and overflow of the only axis to its first and last bin."""
        (axis,) = self.axes
        return self._moved(0, axis, _identity_moves(axis.size), clamps=True)

    def _moved(self, dimension: int, axis: Axis, moves: Array, clamps: bool = False) -> Binned:
        """Replaces one axis, and adds each of its bins to the bin that `moves` sends it to."""
        sizes = [old.size for old in self.axes]
        fields = {
            name: _core.moved(
                name, cells, sizes, dimension, axis.size, moves, self.has_flow, clamps
            )
            for name, cells in self.storage.items()
        }
        axes = (*self.axes[:dimension], axis, *self.axes[dimension + 1 :])
        return self.with_contents(axes, Storage(fields))

    # Slices

    def with_slices(self, shape: tuple[int, ...]) -> Binned:
        """Gives a blank histogram slices of `shape`. Any other must have that shape already."""
        if not self.is_blank:
            if shape != self.shape:
                raise ValueError(
                    f"the histogram has slices of shape {self.shape}, and cannot take ones of "
                    f"shape {shape}"
                )
            return self
        # Only in one-dimensional histograms can an axis grow separately for each slice.
        axes = (self.axes[0].for_slices(shape),) if len(self.axes) == 1 else self.axes
        storage = self.storage.emptied((*shape, self.storage[COUNT].shape[-1]))
        return Binned(
            axes, storage, self.has_flow, reduced=self.reduced, provenance=self.provenance
        )

    def at(self, index: Place) -> Binned:
        """Views the slices at `index`.

        A single slice gets the axis that would have grown from its own values alone.
        """
        axes = tuple([axis.at(index, self.shape) for axis in self.axes])
        part = Binned(axes, self.storage.mapped(lambda cells: cells[index]))
        still_kept = self.provenance.kept and kept.narrowed(self.provenance.kept, index)
        part.provenance = self.provenance._replace(kept=still_kept or None)
        if part.shape:
            assert self.reduced is not None
            part.reduced = _renumbered(self.reduced, len(self.shape), index)
        elif len(axes) == 1:
            part.axes = (axes[0].shrunk((part.counts() != 0) | (part.variances() != 0)),)
        return part


def require_room(axes: Sequence[Axis]) -> None:
    """Refuses axes with too many bins in all. Room that they keep for growing does not count."""
    if math.prod([axis.size for axis in axes]) > _core.MAX_BINS:
        require_within_limit([axis.size_in_use for axis in axes])


@lru_cache(maxsize=64)
def _identity_moves(size: int) -> Array:
    return as_moves([Move(0, size, 0)])


def _require_same_kept(first: Binned, second: Binned) -> None:
    """Refuses two histograms whose arguments `axis` keep different dimensions."""
    axis, other = first.reduced, second.reduced
    if axis is None or other is None or axis == other:
        return
    are_named = _has_names(axis), _has_names(other)
    if all(are_named) or (first.is_blank and second.is_blank):
        are_same = set(axis) == set(other)
    elif any(are_named):  # Names cannot be compared with numbers.
        return
    else:
        kept_count = len((second if first.is_blank else first).shape)
        are_same = _keep_the_same(axis, other, kept_count)
    if not are_same:
        raise ValueError(f"histograms with axis={axis} and with axis={other} keep different axes")


def _has_names(axis: tuple[Any, ...]) -> bool:
    return any(isinstance(dimension, str) for dimension in axis)


def _keep_the_same(axis: tuple[int, ...], other: tuple[int, ...], kept_count: int) -> bool:
    """Tells whether two arguments `axis` keep the same dimensions.

    The values of the two histograms may differ in their number of dimensions. So it is enough that
    the kept ones agree when counted from the front, or when counted from the back.
    """
    ndim, other_ndim = kept_count + len(axis), kept_count + len(other)
    mine, theirs = kept_axes(axis, ndim), kept_axes(other, other_ndim)
    return mine == theirs or [i - ndim for i in mine] == [i - other_ndim for i in theirs]


def _renumbered(reduced: tuple[Any, ...], kept_count: int, index: Place) -> tuple[Any, ...]:
    """Renumbers the reduced dimensions after the integers in `index` have removed kept ones."""
    if _has_names(reduced):
        return reduced
    ndim = kept_count + len(reduced)
    pairs = zip(kept_axes(reduced, ndim), index, strict=False)
    removed = [dimension for dimension, entry in pairs if not isinstance(entry, slice)]
    numbers = [number % ndim for number in reduced]
    return tuple(number - sum(gone < number for gone in removed) for number in numbers)
