"""Sums histograms over the ranks of `torch.distributed`.

The ranks first exchange *outlines*, which are histograms without cells, and agree on the union of
their axes. Collective additions then sum the cells.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import distributed

from truebin._arrays.number_type import Array
from truebin._binned import Binned
from truebin._storage.storage import COUNT, Storage


def summed(histograms: Sequence[Binned], group: Any) -> list[Binned]:
    """Returns, for each of this rank's histograms, what `Binned.merge` makes of it over all ranks.

    Every rank must call this. All ranks see the same outlines, so they all raise the same error.
    """
    outlines = [_outline(binned) for binned in histograms]
    bound = max(map(_count_bound, histograms), default=0)
    all_outlines, all_bounds = zip(*_gathered((outlines, bound), group), strict=True)
    if len(lengths := set(map(len, all_outlines))) > 1:
        raise ValueError(f"the ranks passed different numbers of histograms: {sorted(lengths)}")
    unions = [reduce(Binned.union, parts) for parts in zip(*all_outlines, strict=True)]
    # A collective addition suits neither counts that might wrap, nor moments and extremes.
    if sum(all_bounds) >= 2**63 or any(union.storage.statistic_fields for union in unions):
        all_histograms = _gathered(histograms, group)
        return [reduce(Binned.merge, parts) for parts in zip(*all_histograms, strict=True)]

    storages = [
        Storage(binned.converted_like(union).storage)
        for binned, union in zip(histograms, unions, strict=True)
    ]
    for dtype in (np.int64, np.float64):
        fields = [
            (storage, name)
            for storage in storages
            for name in storage
            if storage[name].dtype == dtype
        ]
        if fields:
            totals = _all_reduced([storage[name] for storage, name in fields], group)
            for (storage, name), total in zip(fields, totals, strict=True):
                storage[name] = total
    return [
        union.with_contents(union.axes, storage)
        for union, storage in zip(unions, storages, strict=True)
    ]


def _outline(binned: Binned) -> Binned:
    types = [(name, cells.dtype) for name, cells in sorted(binned.storage.items())]
    return binned.with_contents(binned.axes, _no_cells(binned.shape, *types))


@lru_cache(maxsize=64)
def _no_cells(shape: tuple[int, ...], *types: tuple[str, np.dtype[Any]]) -> Storage:
    """Returns one storage for all outlines that are alike, so that it is pickled once."""
    return Storage({name: np.empty((*shape, 0), dtype) for name, dtype in types})


def _count_bound(binned: Binned) -> int:
    """Returns an upper bound on a histogram's integer counts, however its bins are merged."""
    counts = binned.storage[COUNT]
    return int(np.abs(counts, dtype=np.float64).sum() * 1.001) if counts.dtype.kind == "i" else 0


def _gathered(local: Any, group: Any) -> list[Any]:
    """Returns the Python object of every rank, in the order of the ranks."""
    gathered: list[Any] = [None] * distributed.get_world_size(group)
    distributed.all_gather_object(gathered, local, group)
    return gathered


def _all_reduced(arrays: Sequence[Array], group: Any) -> list[Array]:
    """Sums arrays of one type over all ranks, in a single collective."""
    flat = torch.from_numpy(np.concatenate(arrays, None))
    # The configuration reads like "cpu:gloo,cuda:nccl", whatever the backend was named.
    backends = distributed.get_backend_config(group).split(",")
    devices = [backend.partition(":")[0] for backend in backends]
    if "cpu" not in devices:
        flat = flat.to(devices[0])
    distributed.all_reduce(flat, group=group)
    totals = flat.numpy(force=True)
    ends = accumulate(array.size for array in arrays)
    # Each result is a copy, so that keeping one histogram does not keep the memory of all.
    pairs = zip(arrays, ends, strict=True)
    return [totals[end - array.size : end].reshape(array.shape).copy() for array, end in pairs]
