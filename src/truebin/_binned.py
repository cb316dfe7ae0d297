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

# Where things lie along one axis that has flow cells.
BELOW, BINS, ABOVE = 0, slice(1, -1), -1


def cells_for(sizes: Sequence[int], has_flow: bool) -> int:
    """Returns the number of cells that each slice has, with axes of these sizes."""
    return 1 + math.prod([size + 2 for size in sizes]) if has_flow else math.prod(sizes)


@dataclass(slots=True, eq=False, repr=False)
class Binned:
    """A `Binned` holds one histogram for each slice, which is an index along the kept dimensions.

    Each array of the storage has the kept dimensions first, and then a slice's cells in a row, in
    C order. With flow, that row starts with a cell for missing points, and every axis has one cell
    below its bins and one above. Only a `Histogram` ever writes to the cells.
    """

    axes: tuple[Axis, ...]
    storage: Storage
    has_flow: bool = True
    # The edges of an axis that differs by slice, if they were computed on the way.
    slice_edges: Edges | None = None
    # For a `Histogram` that keeps dimensions: those that a fill reduces, and whether the shape of
    # the others is still left to the first fill.
    reduced: tuple[Any, ...] | None = None
    is_blank: bool = False
    provenance: Provenance = UNFILLED

    @staticmethod
    def empty(
        axes: tuple[Axis, ...], fields: Sequence[str] = (COUNT,), reduced: Any = None
    ) -> Binned:
        """Returns the contents of a new `Histogram`."""
        storage = Storage.empty((cells_for([axis.size for axis in axes], True),), *fields)
        return Binned(axes, storage, True, None, reduced, reduced is not None)

    def having(self, axes: tuple[Axis, ...], storage: Storage) -> Binned:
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
        changed = self.having(self.axes, self.storage)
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
        def rows(binned: Binned) -> tuple[Array, Array]:
            return binned.storage[COUNT], binned.storage.get(SQUARES, binned.storage[COUNT])

        pairs = zip(rows(self), rows(other), strict=True)
        fields = sorted({*self.storage.statistic_fields} & {*other.storage.statistic_fields})
        if any(self.storage[x].tobytes() != other.storage[x].tobytes() for x in fields):
            return False
        if self.axes != other.axes or not all(np.array_equal(*x, equal_nan=True) for x in pairs):
            return False
        try:  # The same cells may stand for other units or slices.
            return self.matched(other)[1] is other and bool(self.outline().union(other.outline()))
        except ValueError:
            return False

    # Merging

    def merge(self, other: Binned) -> Binned:
        """Adds the partial histogram of other data to this one, and writes to neither.

        The sum has the union of their axes. It shares the cells of one if the other is blank.
        """
        other = self.matched(other)[1]
        both = self.union(other)
        if self.is_blank != other.is_blank:
            return (other if self.is_blank else self).converted_like(both)
        first, second = self.reindex(both.axes), other.reindex(both.axes)
        return both.having(both.axes, first.storage.merge(second.storage))

    def union(self, other: Binned) -> Binned:
        """Returns the outline of what `merge` gives, or raises the error that `merge` would."""
        provenance, other = self.matched(other.outline())
        first = self if other.is_blank else self.outline().with_slices(other.shape)
        second = other if self.is_blank else other.outline().with_slices(self.shape)
        names, others = ([axis.coordinate.name for axis in one.axes] for one in (self, other))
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
        """Returns the provenance of a sum with `other`, and `other` with its slices in order."""
        provenance = self.provenance.merge(other.provenance)
        own, theirs = self.provenance.kept, other.provenance.kept
        if own is None or theirs is None or any(one.name is None for one in own + theirs):
            _require_same_kept(self, other)
        if own is None or theirs is None:
            return provenance, other
        united, index = kept.matched(own, theirs, other.shape)
        if index is not None:
            axes = tuple([axis.at(index, other.shape) for axis in other.axes])
            other = other.having(axes, other.storage.mapped(lambda cells: cells[index]))
            other.provenance = other.provenance._replace(kept=united)
        return provenance._replace(kept=united), other

    def outline(self) -> Binned:
        """Returns this histogram with its axes, slices, fields and types, but with no cell."""
        return self.having(self.axes, self.storage.mapped(lambda cells: cells[..., :0]))

    def converted_like(self, outline: Binned) -> Binned:
        """Gives the cells the axes, slices and types of a union that this histogram is part of."""
        own = self if outline.is_blank else outline.matched(self)[1].with_slices(outline.shape)
        storage = own.reindex(outline.axes).storage.promoted_like(outline.storage)
        return outline.having(outline.axes, storage)

    def reindex(self, axes: tuple[Axis, ...]) -> Binned:
        """Moves the cells onto axes that include its own. If none moves, the cells are shared."""
        binned = self
        for dimension, (own, wider) in enumerate(zip(self.axes, axes, strict=True)):
            if own is not wider and (moves := own.moves_to(wider)) is not None:
                binned = binned._moved(dimension, wider, moves)
        return binned.having(axes, binned.storage)

    def reindex_in_place(self, axes: tuple[Axis, ...]) -> tuple[Binned, list[Assignment]]:
        """Does what `reindex` does, but copies only the slices that move, if each has its own bins.

        The result shares the cells, which are right once the assignments have been carried out.
        """
        own, wider = self.axes[0], axes[0]
        if not own.by_slice or (moves := own.moves_to(wider)) is None:
            return self.reindex(axes), []
        starts, _, targets, factors, _ = moves.T
        slices = np.flatnonzero(((starts != targets) | (factors != 1)).any(0))
        rows = self.storage.mapped(lambda cells: cells.reshape(-1, cells.shape[-1]))
        some = self.having(self.axes, rows.mapped(lambda cells: cells[slices]))
        after = some._moved(0, wider, moves[slices]).storage
        return self.having(axes, self.storage), [(rows[x], slices, after[x]) for x in rows]

    def compact(self) -> Binned:
        """Returns a copy, without the room that its axes keep for growing."""
        compact = self.reindex(tuple([axis.compact() for axis in self.axes]))
        is_shared = compact.storage is self.storage
        return compact.having(compact.axes, self.storage.mapped(np.copy)) if is_shared else compact

    def rebinned(self, factor: int) -> Binned:
        """Joins each `factor` neighbouring bins of the last axis."""
        from truebin._axes.part import PartAxis

        axis = self.axes[-1]
        if axis.size % factor:
            raise ValueError(f"factor must divide the number of bins, {axis.size}, but is {factor}")
        moves = as_moves([Move(0, axis.size, 0, factor)])
        coarse = axis.rebinned(factor) or PartAxis.of(axis, 0, axis.size, factor)
        return self._moved(len(self.axes) - 1, coarse, moves)

    def clamped(self) -> Binned:
        """Moves what lies outside the range of the only axis into its outer bins."""
        (axis,) = self.axes
        return self._moved(0, axis, _staying(axis.size), clamps=True)

    def _moved(self, dimension: int, axis: Axis, moves: Array, clamps: bool = False) -> Binned:
        """Replaces one axis, and adds each of its bins to the bin that `moves` sends it to."""
        how = [one.size for one in self.axes], dimension, axis.size, moves, self.has_flow, clamps
        fields = {name: _core.moved(name, cells, *how) for name, cells in self.storage.items()}
        return self.having(
            (*self.axes[:dimension], axis, *self.axes[dimension + 1 :]), Storage(fields)
        )

    # Slices

    def with_slices(self, shape: tuple[int, ...]) -> Binned:
        """Gives a blank histogram slices of this shape, and refuses any other that lacks them."""
        if not self.is_blank:
            if shape != self.shape:
                raise ValueError(
                    f"the histogram has slices of shape {self.shape}, and cannot take ones of "
                    f"shape {shape}"
                )
            return self
        # Only an axis that is alone knows each slice's extremes, and can grow for each by itself.
        axes = (self.axes[0].for_slices(shape),) if len(self.axes) == 1 else self.axes
        storage = self.storage.emptied((*shape, self.storage[COUNT].shape[-1]))
        return Binned(axes, storage, self.has_flow, None, self.reduced, False, self.provenance)

    def at(self, index: Place) -> Binned:
        """Views some of the slices. One slice alone is as if nothing else had been filled in."""
        axes = tuple([axis.at(index, self.shape) for axis in self.axes])
        some = Binned(axes, self.storage.mapped(lambda cells: cells[index]))
        left = self.provenance.kept and kept.narrowed(self.provenance.kept, index)
        some.provenance = self.provenance._replace(kept=left or None)
        if some.shape:
            assert self.reduced is not None
            some.reduced = _renumbered(self.reduced, len(self.shape), index)
        elif len(axes) == 1:
            some.axes = (axes[0].shrunk((some.counts() != 0) | (some.variances() != 0)),)
        return some


def require_room(axes: Sequence[Axis]) -> None:
    """Refuses axes that have too many bins together, even without their room for growing."""
    if math.prod([axis.size for axis in axes]) > _core.MAX_BINS:
        require_within_limit([axis.size_in_use for axis in axes])


@lru_cache(maxsize=64)
def _staying(size: int) -> Array:
    return as_moves([Move(0, size, 0)])


def _require_same_kept(first: Binned, second: Binned) -> None:
    """Refuses two histograms whose `axis` keeps different dimensions.

    Their values may differ in their number of dimensions, so either end of the shape can count.
    """
    own, other = first.reduced, second.reduced
    if own is None or other is None or own == other:
        return
    are_named = [any(isinstance(one, str) for one in each) for each in (own, other)]
    count = len((second if first.is_blank else first).shape)
    if all(are_named) or (first.is_blank and second.is_blank):
        are_same = set(own) == set(other)
    elif any(are_named):
        return
    else:
        left, right = (kept_axes(each, count + len(each)) for each in (own, other))
        are_same = left == right or [x - len(own) for x in left] == [x - len(other) for x in right]
    if not are_same:
        raise ValueError(f"histograms with axis={own} and with axis={other} keep different axes")


def _renumbered(reduced: tuple[Any, ...], kept: int, index: Place) -> tuple[Any, ...]:
    """Numbers the reduced dimensions for values that lack the kept ones which `index` removes."""
    if any(isinstance(one, str) for one in reduced):
        return reduced
    ndim = kept + len(reduced)
    pairs = zip(kept_axes(reduced, ndim), index, strict=False)
    removed = [dimension for dimension, one in pairs if not isinstance(one, slice)]
    return tuple(one % ndim - sum(gone < one % ndim for gone in removed) for one in reduced)
