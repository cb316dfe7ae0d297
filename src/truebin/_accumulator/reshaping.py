"""Makes a histogram with fewer axes or bins of another. All take and give compact contents."""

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
from truebin._binned import BINS, Binned
from truebin._storage.storage import COUNT, Storage


def tidied(binned: Binned) -> Binned:
    """Counts the points with an unlisted label as missing, and forgets the statistics of those.

    The core has put them into the flow cells of their axis. This changes the cells in place.
    """
    storage, empty = binned.storage, binned.storage.emptied(())
    for dimension, axis in enumerate(binned.axes):
        for end in (0, -1) if axis.has_labels else ():
            index: Any = (..., end, *[slice(None)] * (len(binned.axes) - 1 - dimension))
            for name, cells in storage.items():
                flow = binned.grid(cells)[index]
                if name not in storage.statistic_fields:
                    cells[..., 0] += flow.reshape(
                        *binned.shape, flow.size // max(cells[..., 0].size, 1)
                    ).sum(-1)
                flow[...] = empty[name]
    for name in storage.statistic_fields:
        storage[name][..., 0] = empty[name]
    return binned


def projected(binned: Binned, names: Sequence[str]) -> Binned:
    """Keeps the named axes in that order, and sums over the others with their flow cells."""
    order = [dimension_named(binned, name) for name in names]
    if not order or len(set(order)) < len(order):
        raise ValueError(
            f"project takes the names of one axis or more, each once, not {shown(names)}"
        )
    grids = binned.storage.mapped(binned.grid)
    others = [one for one in range(len(binned.axes)) if one not in order]
    for dimension in others:
        cells = binned.axes[dimension].size + 2
        grids = _regrouped(grids, len(binned.shape), dimension, 1, [Move(0, cells, 0, cells)])
    arranged = [*range(len(binned.shape)), *(len(binned.shape) + one for one in order + others)]
    grids = grids.mapped(lambda grid: grid.transpose(arranged))
    return _with_grids(
        binned,
        [binned.axes[one] for one in order],
        grids,
        binned.axes[-1] is binned.axes[order[-1]],
    )


def selected(binned: Binned, name: str, selection: Any) -> Binned:
    """Picks a label, which drops its axis, or narrows an axis to the bins between two edges."""
    dimension = dimension_named(binned, name)
    axis, kept, grids = (
        binned.axes[dimension],
        len(binned.shape),
        binned.storage.mapped(binned.grid),
    )
    before, after = binned.axes[:dimension], binned.axes[dimension + 1 :]
    if not axis.has_labels:
        start, stop = _edges_in(axis, name, selection)
        size, rest = stop - start, axis.size + 1 - stop
        moves = [
            Move(0, start + 1, 0, start + 1),
            Move(start + 1, stop + 1, 1),
            Move(stop + 1, axis.size + 2, size + 1, rest),
        ]
        grids = _regrouped(grids, kept, dimension, size + 2, moves)
        return _with_grids(binned, [*before, PartAxis.of(axis, start, stop), *after], grids, True)

    labels = edges_of_axis(axis).tolist()
    if isinstance(selection, slice | list) or selection not in labels:
        raise KeyError(f"axis {name!r} has no label {shown(selection)}, only {shown(labels)}")
    if not before + after:
        raise ValueError(f"axis {name!r} is the only one: take its count from values()")
    grids = grids.mapped(lambda grid: grid.take([labels.index(selection) + 1], kept + dimension))
    picked = _with_grids(binned, before + after, grids, bool(after))
    for cells in picked.storage.values():
        cells[..., 0] = np.zeros((), cells.dtype)  # The labels of missing points are not known.
    return tidied(picked)


def subtracted(later: Binned, earlier: Binned) -> Binned:
    """Takes the counts of an earlier state of a histogram away from those of a later one."""
    if any(
        len(one.storage) > 1 or one.storage[COUNT].dtype.kind != "i" or one.provenance.of
        for one in (later, earlier)
    ):
        raise ValueError("only histograms without weights and without of= can be subtracted")
    both = later.union(earlier)
    counts = later.converted_like(both).storage[COUNT] - earlier.converted_like(both).storage[COUNT]
    if (counts < 0).any():
        raise ValueError(
            "a count would fall below zero, so the second histogram is no part of the first"
        )
    return both.having(both.axes, Storage({COUNT: counts})).with_provenance(
        both.provenance._replace(has_extremes=False)
    )


def along_last_axis(binned: Binned) -> Binned:
    """Views the bins of all other axes as further slices, each with a histogram of the last one."""
    *others, last = binned.axes
    if last.has_labels:
        raise TypeError(f"the last axis has labels and no order of size: {last.described()}")
    if not others:
        return binned
    index: Any = (..., *[BINS] * len(others), slice(None))
    rows = binned.counts(flow=True)[index]
    counts = np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(1, 0)])
    return Binned((last,), Storage({COUNT: counts}), provenance=binned.provenance)


def _edges_in(axis: Axis, name: str, selection: Any) -> tuple[int, int]:
    """Finds the numbers of the two edges that a slice names."""
    if not isinstance(selection, slice) or selection.step is not None:
        raise TypeError(
            f"axis {name!r} has edges, so sel takes slice(lower, upper), not {shown(selection)}"
        )
    if axis.by_slice:
        raise ValueError("sel needs one set of bins, but each slice has its own: take h[i]")
    edges, found = edges_of_axis(axis), [0, axis.size]
    for side, given in enumerate((selection.start, selection.stop)):
        if given is not None:
            (equal,) = np.nonzero(edges == on_scale(given, axis, name))
            if not equal.size:
                raise ValueError(
                    f"{shown(given)} is no edge of the axis {name!r}, which has {shown(edges)}"
                )
            found[side] = int(equal[-side])
    if found[0] >= found[1]:
        raise ValueError(f"{selection} leaves no bin of the axis {name!r}")
    return found[0], found[1]


def _regrouped(grids: Storage, kept: int, dimension: int, size: int, moves: list[Move]) -> Storage:
    """Adds the cells along one axis of some grids into `size` others."""
    shape = grids[COUNT].shape
    slices, sizes = shape[:kept], [*shape[kept:]]
    after = (*slices, *sizes[:dimension], size, *sizes[dimension + 1 :])

    def moved(name: str, grid: Array) -> Array:
        rows = grid.reshape(*slices, int(np.prod(sizes)))
        return _core.moved(
            name, rows, sizes, dimension, size, as_moves(moves), False, False
        ).reshape(after)

    return Storage({name: moved(name, grid) for name, grid in grids.items()})


def _with_grids(binned: Binned, axes: Sequence[Axis], grids: Storage, keeps_last: bool) -> Binned:
    """Gives a histogram other axes and cells. Its missing points stay."""
    size = int(np.prod([axis.size + 2 for axis in axes]))
    storage = Storage(
        {
            name: np.concatenate([cells[..., :1], grids[name].reshape(*binned.shape, size)], -1)
            for name, cells in binned.storage.items()
        }
    )
    own = binned.provenance  # It knows the types of the last axis alone.
    return binned.having(tuple(axes), storage).with_provenance(
        own if keeps_last else own._replace(integers=None)
    )
