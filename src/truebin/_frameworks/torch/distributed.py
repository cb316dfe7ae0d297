"""Sums histograms over the ranks of `torch.distributed`: first their bins, then all their cells."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import distributed

from truebin._accumulator.state import State
from truebin._arrays.number_type import Array
from truebin._statistics import Cells, with_squares


def summed(states: Sequence[State], group: Any) -> list[State]:
    """Is a collective. What one rank refuses, all refuse, since all see the same outlines."""
    outlines = _gathered(([*map(_outline, states)], max(map(_largest, states), default=0)), group)
    if len(lengths := {len(each) for each, _ in outlines}) > 1:
        raise ValueError(f"the ranks passed different numbers of histograms: {sorted(lengths)}")
    joined = [
        reduce(State.joined, ranks) for ranks in zip(*(each for each, _ in outlines), strict=True)
    ]
    if sum(largest for _, largest in outlines) >= 2**63:  # The collective might wrap.
        return [reduce(State.plus, ranks) for ranks in zip(*_gathered(states, group), strict=True)]

    cells = [list(_cells_like(own, whole)) for own, whole in zip(states, joined, strict=True)]
    for dtype in (np.int64, np.float64):
        places = [(each, i) for each in cells for i, one in enumerate(each) if one.dtype == dtype]
        totals = _all_reduced([each[i] for each, i in places], group) if places else []
        for (each, i), total in zip(places, totals, strict=True):
            each[i] = total
    return [whole._replace(cells=tuple(each)) for whole, each in zip(joined, cells, strict=True)]


def _outline(state: State) -> State:
    """Keeps the shape of the slices and the types of the cells, but no cell."""
    return state._replace(cells=_no_cells(state.shape, *[one.dtype for one in state.cells]))


@lru_cache(maxsize=64)
def _no_cells(shape: tuple[int, ...], *dtypes: np.dtype[Any]) -> Cells:
    """Shares them between outlines, so that they are pickled once."""
    return tuple(np.empty((*shape, 0), dtype) for dtype in dtypes)


def _largest(state: State) -> int:
    """Bounds what any of its whole cells can be once its bins have merged."""
    is_whole = state.sums.dtype.kind == "i"
    return int(np.abs(state.sums, dtype=np.float64).sum() * 1.001) if is_whole else 0


def _cells_like(state: State, whole: State) -> Sequence[Array]:
    cells = (state if whole.is_blank else state.with_slices(whole.shape)).cells_in(whole.kind)
    cells = with_squares(cells) if whole.is_weighted else cells
    return [
        own.astype(like.dtype, copy=False) for own, like in zip(cells, whole.cells, strict=True)
    ]


def _gathered(own: Any, group: Any) -> list[Any]:
    each: list[Any] = [None] * distributed.get_world_size(group)
    distributed.all_gather_object(each, own, group)
    return each


def _all_reduced(arrays: Sequence[Array], group: Any) -> list[Array]:
    flat = torch.from_numpy(np.concatenate(arrays, None))
    backend = distributed.get_backend(group)
    flat = flat.cuda() if "nccl" in backend and "gloo" not in backend else flat
    distributed.all_reduce(flat, group=group)
    totals, ends = flat.numpy(force=True), accumulate(one.size for one in arrays)
    # Each gets memory of its own, so that keeping one histogram does not keep all.
    pairs = zip(arrays, ends, strict=True)
    return [totals[end - one.size : end].reshape(one.shape).copy() for one, end in pairs]
