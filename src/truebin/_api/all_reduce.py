"""Defines `all_reduce`, which sums histograms over the processes of a training job."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from truebin import _arguments
from truebin._api.accumulator import Histogram
from truebin._float_mode import with_subnormals


@with_subnormals
def all_reduce(histograms: Iterable[Histogram], group: Any = None) -> None:
    """Sum histograms over all processes of a ``torch.distributed`` job, in place.

    Afterwards each process (or *rank*) holds the sum of all ranks' histograms, as ``+`` would give
    it. Every rank of the group must make the call. The whole list takes only a few collective
    operations, so pass all histograms in one call.

    Parameters
    ----------
    histograms : list of Histogram
        The histograms to sum. Every rank must pass the same number of them, in the same order. If
        the call raises an error, none of them is changed.
    group : ProcessGroup, optional
        The ranks to sum over; all by default.

    Examples
    --------
    >>> import torch.distributed as dist, truebin
    >>> dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    >>> h = truebin.Histogram(2, (0, 2)).fill([0, 1, 1])
    >>> truebin.all_reduce([h])
    >>> h.values().tolist()  # Every rank now has the sum. This job has only one rank.
    [1, 2]
    >>> dist.destroy_process_group()
    """
    from truebin._frameworks.torch import distributed

    listed = [histograms] if isinstance(histograms, Histogram) else list(histograms)
    if not all(isinstance(histogram, Histogram) for histogram in listed):
        raise TypeError(
            f"histograms must be a list of Histogram, not {_arguments.shown(histograms)}"
        )
    with ExitStack() as stack:
        accumulators = [histogram._accumulator for histogram in listed]
        setters = [stack.enter_context(accumulator.replacing()) for accumulator in accumulators]
        # No fill can change the cells meanwhile, so they need no copy.
        totals = distributed.summed([accumulator.binned for accumulator in accumulators], group)
        for replace, total in zip(setters, totals, strict=True):
            replace(total)
