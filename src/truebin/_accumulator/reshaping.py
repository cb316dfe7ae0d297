"""Derives one histogram from another: by projection, by selection or by subtraction.

All functions take and return compact contents, whose axes keep no room for growing.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from truebin import _core
from truebin._accumulator.readings import dimension_named, edges_of_axis, on_scale
from truebin._arguments import shown
from truebin._arrays.number_type import Array
from truebin._axes.axis import Axis, Move, as_moves
from truebin._axes.part import PartAxis
from truebin._binned import ABOVE, BELOW, BINS, Binned
from truebin._storage.storage import COUNT, Storage


def tidied(binned: Binned) -> Binned:
    """Moves the points with an unlisted label to the cell for missing points, in place.

    The core counts such points in the flow cells of their axis. Missing points keep no statistics.
    """
    storage = binned.storage
    empty = storage.emptied(())
    for dimension, axis in enumerate(binned.axes):
        if not axis.has_labels:
            continue
        later_axes = [slice(None)] * (len(binned.axes) - 1 - dimension)
        for end in (BELOW, ABOVE):
            index: Any = (..., end, *later_axes)
            for name, cells in storage.items():
                flow = binned.grid(cells)[index]
                if name not in storage.statistic_fields:
                    per_slice = flow.size // max(cells[..., 0].size, 1)
                    cells[..., 0] += flow.reshape(*binned.shape, per_slice).sum(-1)
                flow[...] = empty[name]
    for name in storage.statistic_fields:
        storage[name][..., 0] = empty[name]
    return binned


def projected(binned: Binned, names: Sequence[str]) -> Binned:
    """Keeps the named axes in the given order, and sums over the others with their flow cells."""
    order = [dimension_named(binned, name) for name in names]
    if not order or len(set(order)) < len(order):
        raise ValueError(
            f"project takes the names of one axis or more, each once, not {shown(names)}"
        )
    kept_ndim = len(binned.shape)
    grids = binned.storage.mapped(binned.grid)
    dropped = [dimension for dimension in range(len(binned.axes)) if dimension not in order]
    for dimension in dropped:
        cells = binned.axes[dimension].size + 2
        grids = _regrouped(grids, kept_ndim, dimension, 1, [Move(0, cells, 0, cells)])
    arranged = [*range(kept_ndim), *(kept_ndim + dimension for dimension in order + dropped)]
    grids = grids.mapped(lambda grid: grid.transpose(arranged))
    axes = [binned.axes[dimension] for dimension in order]
    return _with_grids(binned, axes, grids, keeps_last=axes[-1] is binned.axes[-1])


def selected(binned: Binned, name: str, selection: Any) -> Binned:
    """Picks a label, which drops its axis, or narrows an axis to the bins between two edges."""
    dimension = dimension_named(binned, name)
    if binned.axes[dimension].has_labels:
        return _picked(binned, dimension, name, selection)
    return _narrowed(binned, dimension, name, selection)


def _narrowed(binned: Binned, dimension: int, name: str, selection: Any) -> Binned:
    """Keeps the bins between the two edges of a `slice`, and adds the others to the flow cells."""
    axis = binned.axes[dimension]
    start, stop = _edge_indices(axis, name, selection)
    size = stop - start
    # These count cells, of which the first is the flow cell below the bins.
    to_below = Move(0, start + 1, 0, start + 1)
    to_bins = Move(start + 1, stop + 1, 1)
    to_above = Move(stop + 1, axis.size + 2, size + 1, axis.size + 1 - stop)
    grids = binned.storage.mapped(binned.grid)
    grids = _regrouped(grids, len(binned.shape), dimension, size + 2, [to_below, to_bins, to_above])
    axes = list(binned.axes)
    axes[dimension] = PartAxis.of(axis, start, stop)
    return _with_grids(binned, axes, grids, keeps_last=True)


def _picked(binned: Binned, dimension: int, name: str, label: Any) -> Binned:
    """Keeps the cells of one label, and drops its axis."""
    labels = edges_of_axis(binned.axes[dimension]).tolist()
    if isinstance(label, slice | list) or label not in labels:
        raise KeyError(f"axis {name!r} has no label {shown(label)}, only {shown(labels)}")
    before, after = binned.axes[:dimension], binned.axes[dimension + 1 :]
    if not before + after:
        raise ValueError(f"axis {name!r} is the only one: take its count from values()")
    cell = labels.index(label) + 1  # The flow cell comes first.
    along = len(binned.shape) + dimension
    grids = binned.storage.mapped(lambda cells: binned.grid(cells).take([cell], along))
    picked = _with_grids(binned, before + after, grids, keeps_last=bool(after))
    for cells in picked.storage.values():
        cells[..., 0] = np.zeros((), cells.dtype)  # The labels of missing points are not known.
    return tidied(picked)


def subtracted(later: Binned, earlier: Binned) -> Binned:
    """Takes the counts of an earlier state of a histogram away from those of a later one."""
    if any(
        len(binned.storage) > 1 or binned.storage[COUNT].dtype.kind != "i" or binned.provenance.of
        for binned in (later, earlier)
    ):
        raise ValueError("only histograms without weights and without of= can be subtracted")
    union = later.union(earlier)
    counts = (
        later.converted_like(union).storage[COUNT] - earlier.converted_like(union).storage[COUNT]
    )
    if (counts < 0).any():
        raise ValueError(
            "a count would fall below zero, so the second histogram is no part of the first"
        )
    difference = union.with_contents(union.axes, Storage({COUNT: counts}))
    return difference.with_provenance(union.provenance._replace(has_extremes=False))


def along_last_axis(binned: Binned) -> Binned:
    """Returns a histogram of the last axis alone, in which the other axes' bins are more slices."""
    *others, last = binned.axes
    if last.has_labels:
        raise TypeError(f"the last axis has labels and no order of size: {last.described()}")
    if not others:
        return binned
    index: Any = (..., *[BINS] * len(others), slice(None))
    rows = binned.counts(flow=True)[index]
    counts = np.pad(
        rows, [(0, 0)] * (rows.ndim - 1) + [(1, 0)]
    )  # An empty cell for missing points.
    return Binned((last,), Storage({COUNT: counts}), provenance=binned.provenance)


def _edge_indices(axis: Axis, name: str, selection: Any) -> tuple[int, int]:
    """Returns the indices of the two edges that a `slice` gives by their values."""
    if not isinstance(selection, slice) or selection.step is not None:
        raise TypeError(
            f"axis {name!r} has edges, so sel takes slice(lower, upper), not {shown(selection)}"
        )
    if axis.by_slice:
        raise ValueError("sel needs one set of bins, but each slice has its own: take h[i]")
    edges = edges_of_axis(axis)
    found = [0, axis.size]
    for side, given in enumerate((selection.start, selection.stop)):
        if given is not None:
            (equal,) = np.nonzero(edges == on_scale(given, axis, name))
            if not equal.size:
                raise ValueError(
                    f"{shown(given)} is no edge of the axis {name!r}, which has {shown(edges)}"
                )
            found[side] = int(equal[-1] if side else equal[0])  # The outermost, if an edge repeats.
    if found[0] >= found[1]:
        raise ValueError(f"{selection} leaves no bin of the axis {name!r}")
    return found[0], found[1]


def _regrouped(
    grids: Storage, kept_ndim: int, dimension: int, size: int, moves: list[Move]
) -> Storage:
    """Gives one axis of the grids `size` cells, and adds each old cell where `moves` sends it."""
    shape = grids[COUNT].shape
    slices, sizes = shape[:kept_ndim], list(shape[kept_ndim:])
    new_shape = (*slices, *sizes[:dimension], size, *sizes[dimension + 1 :])

    def moved(name: str, grid: Array) -> Array:
        rows = grid.reshape(*slices, int(np.prod(sizes)))
        new_rows = _core.moved(name, rows, sizes, dimension, size, as_moves(moves), False, False)
        return new_rows.reshape(new_shape)

    return Storage({name: moved(name, grid) for name, grid in grids.items()})


def _with_grids(binned: Binned, axes: Sequence[Axis], grids: Storage, keeps_last: bool) -> Binned:
    """Returns a histogram with these axes and grids of cells, and the missing points of `binned`.

    `keeps_last` says whether the last axis still bins the same values.
    """
    size = int(np.prod([axis.size + 2 for axis in axes]))
    storage = Storage(
        {
            name: np.concatenate([cells[..., :1], grids[name].reshape(*binned.shape, size)], -1)
            for name, cells in binned.storage.items()
        }
    )
    provenance = binned.provenance
    if not keeps_last:
        provenance = provenance._replace(integers=None)  # They describe only the last axis.
    return binned.with_contents(tuple(axes), storage).with_provenance(provenance)
