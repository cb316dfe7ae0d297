"""Sums histograms over the ranks of `torch.distributed`: first their axes, then all their cells."""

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


def summed(own: Sequence[Binned], group: Any) -> list[Binned]:
    """Returns what `Binned.merge` makes of all ranks' histograms, with the cells added in transit.

    This is a collective. What one rank refuses, all refuse, since all see the same outlines.
    """
    ranks = _gathered(([*map(_outline, own)], max(map(_largest, own), default=0)), group)
    if len(lengths := {len(outlines) for outlines, _ in ranks}) > 1:
        raise ValueError(f"the ranks passed different numbers of histograms: {sorted(lengths)}")
    unions = [reduce(Binned.union, each) for each in zip(*(x for x, _ in ranks), strict=True)]
    # The collective can add neither counts that might wrap, nor moments and extremes.
    if sum(x for _, x in ranks) >= 2**63 or any(one.storage.statistic_fields for one in unions):
        return [reduce(Binned.merge, each) for each in zip(*_gathered(own, group), strict=True)]

    storages = [
        Storage(binned.converted_like(union).storage)
        for binned, union in zip(own, unions, strict=True)
    ]
    for dtype in (np.int64, np.float64):
        fields = [(one, name) for one in storages for name in one if one[name].dtype == dtype]
        totals = _all_reduced([one[name] for one, name in fields], group) if fields else []
        for (storage, name), total in zip(fields, totals, strict=True):
            storage[name] = total
    return [union.having(union.axes, one) for union, one in zip(unions, storages, strict=True)]


def _outline(binned: Binned) -> Binned:
    types = [(name, cells.dtype) for name, cells in sorted(binned.storage.items())]
    return binned.having(binned.axes, _no_cells(binned.shape, *types))


@lru_cache(maxsize=64)
def _no_cells(shape: tuple[int, ...], *types: tuple[str, np.dtype[Any]]) -> Storage:
    """Returns one storage for all outlines that are alike, so that it is pickled once."""
    return Storage({name: np.empty((*shape, 0), dtype) for name, dtype in types})


def _largest(binned: Binned) -> int:
    """Bounds what any integer count of a histogram can be once its bins have merged."""
    counts = binned.storage[COUNT]
    return int(np.abs(counts, dtype=np.float64).sum() * 1.001) if counts.dtype.kind == "i" else 0


def _gathered(own: Any, group: Any) -> list[Any]:
    each: list[Any] = [None] * distributed.get_world_size(group)
    distributed.all_gather_object(each, own, group)
    return each


def _all_reduced(arrays: Sequence[Array], group: Any) -> list[Array]:
    flat = torch.from_numpy(np.concatenate(arrays, None))
    # The configuration reads like "cpu:gloo,cuda:nccl", whatever the backend was named.
    devices = [one.partition(":")[0] for one in distributed.get_backend_config(group).split(",")]
    flat = flat if "cpu" in devices else flat.to(devices[0])
    distributed.all_reduce(flat, group=group)
    totals, ends = flat.numpy(force=True), accumulate(one.size for one in arrays)
    # Each gets memory of its own, so that keeping one histogram does not keep all.
    pairs = zip(arrays, ends, strict=True)
    return [totals[end - one.size : end].reshape(one.shape).copy() for one, end in pairs]
