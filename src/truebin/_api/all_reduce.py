"""Offers the sum of histograms over the processes of a training job."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from truebin import _arguments
from truebin._api.accumulator import Histogram
from truebin._float_mode import with_subnormals


@with_subnormals
def all_reduce(histograms: Iterable[Histogram], group: Any = None) -> None:
    """Sum histograms in place over the ranks of ``torch.distributed``, in a few collectives.

    Parameters
    ----------
    histograms : list of Histogram
        Every rank passes as many, in the same order. After an error all are as they were.
    group : ProcessGroup, optional
        By default all ranks.

    Examples
    --------
    >>> import torch.distributed as dist, truebin
    >>> dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    >>> h = truebin.Histogram(2, (0, 2)).fill([0, 1, 1])
    >>> truebin.all_reduce([h])
    >>> h.values().tolist()  # On each rank, the sum of all.
    [1, 2]
    >>> dist.destroy_process_group()
    """
    from truebin._frameworks.torch import distributed

    listed = [histograms] if isinstance(histograms, Histogram) else list(histograms)
    if not all(isinstance(one, Histogram) for one in listed):
        raise TypeError(
            f"histograms must be a list of Histogram, not {_arguments.shown(histograms)}"
        )
    with ExitStack() as stack:
        setters = [stack.enter_context(one._accumulator.replacing()) for one in listed]
        # No fill can change the cells meanwhile, so they need no copy.
        totals = distributed.summed([one._accumulator.binned for one in listed], group)
        for replace, total in zip(setters, totals, strict=True):
            replace(total)
