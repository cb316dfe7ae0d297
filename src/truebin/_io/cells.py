"""Converts the cells of a histogram to and from the "storage" of UHI's schema.

UHI has no place for missing points, for statistics or for sums that are not finite. They go into
`ours`, which is truebin's part of the document's `writer_info`.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from truebin._accumulator.readings import with_flow
from truebin._accumulator.reshaping import tidied
from truebin._arguments import one_of, shown
from truebin._arrays.number_type import Array
from truebin._axes.axis import Axis
from truebin._axes.document import NUMBER, field, flattened, numbers
from truebin._binned import Binned, cells_for
from truebin._io import strict
from truebin._storage.statistics import are_complete
from truebin._storage.storage import COUNT, SQUARES, Storage

# For each field that UHI knows: its key in the storage, and the key of its missing cell in `ours`.
_KEYS = {COUNT: ("values", "missing"), SQUARES: ("variances", "missing_variance")}


def written(binned: Binned, for_json: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns UHI's storage, and the entries for truebin's part of `writer_info`."""
    dtype = binned.storage[COUNT].dtype
    unweighted_kind = "int" if dtype.kind == "i" else "double"
    storage: dict[str, Any] = {"type": "weighted" if binned.is_weighted else unweighted_kind}
    ours: dict[str, Any] = {"dtype": dtype.name}
    for name in sorted(binned.storage):
        key, missing_key = _KEYS.get(name, (name, None))
        cells = as_numbers(binned.storage[name])
        if for_json or missing_key is None:  # Statistics are always written as JSON text.
            cells, places = strict.finite(cells)
            if places:
                ours.setdefault("not_finite", {})[key] = places
        if missing_key is None:
            ours.setdefault("statistics", {})[name] = cells.ravel().tolist()
        else:
            grid = with_flow(binned, binned.grid(cells))
            storage[key] = grid.tolist() if for_json else grid.copy()
            ours[missing_key] = cells[..., 0].tolist()
    if for_json and binned.missing().any() and not binned.variances(flow=True).any():
        # The histogram has only missing points. `uhi add` would drop them and change no cell, so
        # the checksum could not notice. With another type of storage, it refuses to add the file.
        storage = {"type": "double", "values": storage["values"]}
    return storage, ours


def as_numbers(cells: Array) -> Array:
    """Views an array of records as their float64 numbers. Any other array is returned as it is."""
    return np.ascontiguousarray(cells).view(np.float64) if cells.dtype.names else cells


def read(
    storage: Mapping[str, Any],
    described: Sequence[Any],
    axes: tuple[Axis, ...],
    ours: Mapping[str, Any],
    shape: tuple[int, ...],
) -> Storage:
    """Undoes `written`. For another library's file, `ours` is empty.

    `described` has the document's entry for each of the `axes`, and `shape` is that of the slices.
    """
    kind = one_of("its storage", field(storage, "type", str), "int", "double", "weighted")
    natural = "int64" if kind == "int" else "float64"
    dtype = one_of("dtype", field(ours, "dtype", str) if ours else natural, "int64", "float64")
    full_shape = (*shape, cells_for([axis.size for axis in axes], True))
    fields = Storage()
    binned = Binned(axes, fields)
    not_finite = field(ours, "not_finite", Mapping, {})
    types = {COUNT: dtype}
    if kind == "weighted" or "missing_variance" in ours:
        types[SQUARES] = "float64"
    for name, cell_type in types.items():
        key, missing_key = _KEYS[name]
        fields[name] = cells = np.zeros(full_shape, cell_type)
        # Other libraries may leave out the numbers of an empty histogram.
        if (ours or len(storage) > 1) and (name == COUNT or kind == "weighted"):
            index: Any = (..., *map(_written_part, described, axes))
            _copy_into(storage, key, binned.grid(cells)[index], len(shape))
        if ours:
            stated = field(ours, missing_key, list if shape else NUMBER)
            flat = flattened(stated, shape, missing_key)
            cells[..., 0] = numbers({missing_key: flat}, missing_key, cell_type).reshape(shape)
            strict.restore(cells, field(not_finite, key, Mapping, {}))
        _require_reachable(binned, cells, key)
    fields.update(_read_statistics(field(ours, "statistics", Mapping, {}), not_finite, full_shape))
    return tidied(binned).storage


def _read_statistics(
    statistics: Mapping[str, Any], not_finite: Mapping[str, Any], shape: tuple[int, ...]
) -> Storage:
    """Reads the fields of the statistics, each of which is a flat list over all cells."""
    if statistics and not are_complete(statistics):
        raise ValueError(f"its statistics have the fields {shown([*statistics])}")
    fields = Storage.empty(shape, *statistics)
    for name, cells in fields.items():
        target = as_numbers(cells)
        if (found := numbers(statistics, name, target.dtype.name)).size != target.size:
            raise ValueError(f"{name} must hold {target.size} numbers, not {found.size}")
        target.flat[:] = found
        strict.restore(target, field(not_finite, name, Mapping, {}))
    return fields


def _written_part(described: Any, axis: Axis) -> slice:
    """Returns the cells along an axis that the file holds. A file may lack the flow cells."""
    if axis.has_labels:
        return slice(1, axis.size + 1 + field(described, "flow", bool, False))
    first = int(not field(described, "underflow", bool))
    return slice(first, axis.size + 1 + field(described, "overflow", bool))


def _copy_into(storage: Mapping[str, Any], key: str, target: Array, kept_ndim: int) -> None:
    """Copies the array `storage[key]` into `target`. A sparse storage has an index of its cells."""
    if "index" not in storage:
        found = numbers(storage, key, target.dtype.name, target.shape[:-1])
        if found.size != target.size:
            expected = f"{math.prod(target.shape[kept_ndim:])} numbers"
            if kept_ndim:
                expected += " for each slice"
            raise ValueError(f"{key} must hold {expected}, not {found.size}")
        target[...] = found.reshape(target.shape)
        return
    places = numbers(storage, "index", "int64", (target.ndim,)).reshape(target.ndim, -1)
    are_inside = ((places >= 0) & (target.shape > places.T).T).all()
    if not are_inside or np.unique(places, axis=1).shape != places.shape:
        raise ValueError(
            f"index must name distinct places below {', '.join(map(str, target.shape))}"
        )
    if (found := numbers(storage, key, target.dtype.name)).size != places.shape[1]:
        raise ValueError(f"{key} must hold {places.shape[1]} numbers, not {found.size}")
    target[tuple(places)] = found


def _require_reachable(binned: Binned, cells: Array, key: str) -> None:
    """Refuses counts in bins that, by the stored state of their axis, no value has reached."""
    for later_axes, axis in enumerate(reversed(binned.axes)):
        if (unreachable := axis.unreachable_bins()) is not None:
            index: Any = (..., *[None] * later_axes)
            if (unreachable[index] & (binned.in_bins(cells) != 0)).any():
                raise ValueError(
                    f"{key} has entries in a bin that no value so far can have fallen into"
                )
