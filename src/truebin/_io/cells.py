"""Writes the cells of a histogram as UHI's storage and a few further entries, and reads them."""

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

_KEYS = {COUNT: ("values", "missing"), SQUARES: ("variances", "missing_variance")}


def written(binned: Binned, for_json: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns UHI's storage, and the entries for truebin's part of `writer_info`."""
    dtype = binned.storage[COUNT].dtype
    kind = "weighted" if binned.is_weighted else "int" if dtype.kind == "i" else "double"
    storage: dict[str, Any] = {"type": kind}
    ours: dict[str, Any] = {"dtype": dtype.name}
    for name in sorted(binned.storage):
        key, missing_key = _KEYS.get(name, (name, None))
        cells = as_numbers(binned.storage[name])
        cells, places = strict.finite(cells) if for_json or missing_key is None else (cells, {})
        if places:
            ours.setdefault("not_finite", {})[key] = places
        if missing_key is None:
            ours.setdefault("statistics", {})[name] = cells.ravel().tolist()
        else:
            grid = with_flow(binned, binned.grid(cells))
            storage[key], ours[missing_key] = (
                grid.tolist() if for_json else grid.copy(),
                cells[..., 0].tolist(),
            )
    if for_json and binned.missing().any() and not binned.variances(flow=True).any():
        # Adding this file to another would change no cell, and lose all it holds without a trace.
        # UHI refuses to add storages of two types.
        storage = {"type": "double", "values": storage["values"]}
    return storage, ours


def as_numbers(cells: Array) -> Array:
    """Views cells that are records as the float64 numbers in them."""
    return np.ascontiguousarray(cells).view(np.float64) if cells.dtype.names else cells


def read(
    storage: Mapping[str, Any],
    described: Sequence[Any],
    axes: tuple[Axis, ...],
    ours: Mapping[str, Any],
    shape: tuple[int, ...],
) -> Storage:
    """Undoes `written`. For another library's file, `ours` is empty."""
    kind = one_of("its storage", field(storage, "type", str), "int", "double", "weighted")
    natural = "int64" if kind == "int" else "float64"
    dtype = one_of("dtype", field(ours, "dtype", str) if ours else natural, "int64", "float64")
    whole, fields = (*shape, cells_for([axis.size for axis in axes], True)), Storage()
    binned, not_finite = Binned(axes, fields), field(ours, "not_finite", Mapping, {})
    is_weighted = kind == "weighted" or "missing_variance" in ours
    for name, own_type in [(COUNT, dtype), *[(SQUARES, "float64")] * is_weighted]:
        (key, missing_key), cells = _KEYS[name], np.zeros(whole, own_type)
        fields[name] = cells
        # Others may leave out the numbers of an empty histogram.
        if (ours or len(storage) > 1) and (name == COUNT or kind == "weighted"):
            index: Any = (..., *map(_written_part, described, axes))
            _place(storage, key, binned.grid(cells)[index], len(shape))
        if ours:
            each = flattened(
                field(ours, missing_key, list if shape else NUMBER), shape, missing_key
            )
            cells[..., 0] = numbers({missing_key: each}, missing_key, own_type).reshape(shape)
            strict.restore(cells, field(not_finite, key, Mapping, {}))
        _require_reachable(binned, cells, key)

    statistics = field(ours, "statistics", Mapping, {})
    if statistics and not are_complete(statistics):
        raise ValueError(f"its statistics have the fields {shown([*statistics])}")
    for name, cells in Storage.empty(whole, *statistics).items():
        target = as_numbers(cells)
        if (found := numbers(statistics, name, target.dtype.name)).size != target.size:
            raise ValueError(f"{name} must hold {target.size} numbers, not {found.size}")
        target.flat[:] = found
        strict.restore(target, field(not_finite, name, Mapping, {}))
        fields[name] = cells
    return tidied(binned).storage


def _written_part(described: Any, axis: Axis) -> slice:
    """Returns the cells along an axis that a file holds. Not all have their flow cells."""
    if axis.has_labels:
        return slice(1, axis.size + 1 + field(described, "flow", bool, False))
    first = int(not field(described, "underflow", bool))
    return slice(first, axis.size + 1 + field(described, "overflow", bool))


def _place(storage: Mapping[str, Any], key: str, target: Array, kept: int) -> None:
    """Copies one array of the storage into its cells. A sparse storage lists their places."""
    if "index" not in storage:
        found = numbers(storage, key, target.dtype.name, target.shape[:-1])
        if found.size != target.size:
            each = f"{math.prod(target.shape[kept:])} numbers{' for each slice' * bool(kept)}"
            raise ValueError(f"{key} must hold {each}, not {found.size}")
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
    for later, axis in enumerate(reversed(binned.axes)):
        if (unreachable := axis.unreachable_bins()) is not None:
            index: Any = (..., *[None] * later)
            if (unreachable[index] & (binned.in_bins(cells) != 0)).any():
                raise ValueError(
                    f"{key} has entries in a bin that no value so far can have fallen into"
                )
