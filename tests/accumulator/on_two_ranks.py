"""Sums histograms on two ranks, which talk over loopback. test_all_reduce.py runs it."""

import sys
from unittest import mock

import numpy as np
import pytest
import torch
from torch import distributed
from torch.distributed.fsdp import fully_shard

from truebin import Histogram, Log, Width, all_reduce, quantile


def histograms_of(rank):
    values = np.random.default_rng(rank).normal(rank * 50, 1 + rank * 9, (40, 3))
    one_sided = values[: 40 * rank]
    return [
        Histogram(64).fill(values),
        Histogram(64, closed="right", absolute=True).fill(one_sided),
        Histogram(5, (0, 60)).fill(values, 0.25 if rank else None),
        Histogram([0, 1, 55]).fill(values, 2**55 + rank if rank else None),
        Histogram(Log(per_decade=4)).fill(values),
        Histogram(Width(0.5), axis=0).fill(values),
        Histogram(16, axis=0).fill(values),
        Histogram(16, axis=0).fill(values) if rank else Histogram(16, axis=0),
        Histogram(16, axis=0),
        Histogram(Log(per_octave=1)),
    ]


def check_sums(rank):
    own, expected = (
        histograms_of(rank),
        [a + b for a, b in zip(*map(histograms_of, (0, 1)), strict=True)],
    )
    with mock.patch.object(distributed, "all_reduce", wraps=distributed.all_reduce) as collective:
        all_reduce(own + own[:1])
    assert own == expected
    assert [one.values().dtype for one in own] == [one.values().dtype for one in expected]
    assert collective.call_count == 2
    assert own[0].fill([1e3]) == expected[0].fill([1e3])
    all_reduce([])

    alone, groups = Histogram(8).fill([rank]), [distributed.new_group([one]) for one in (0, 1)]
    all_reduce([alone], groups[rank])
    assert alone == Histogram(8).fill([rank])


def check_errors(rank):
    def heavy(weight):
        return Histogram(2, (0, 1)).fill([0], weight)

    fits = heavy(2**62 - rank)
    all_reduce([fits])
    assert fits.values()[0] == 2**63 - 1
    for make, error, cause in [
        (lambda: [heavy(1), heavy(2**62)], OverflowError, "int64"),
        (lambda: [heavy(1), Histogram(4 + rank)], ValueError, "cannot be merged"),
        (lambda: [heavy(1)] * (1 + rank), ValueError, "different numbers of histograms"),
    ]:
        own = make()
        with pytest.raises(error, match=cause):
            all_reduce(own)
        assert own == make()


def check_sharded_model():
    def trained(is_sharded):
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Linear(6, 5), torch.nn.Linear(5, 1))
        if is_sharded:
            fully_shard(model, mesh=distributed.init_device_mesh("cpu", (2,)))
        model(torch.randn(8, 6)).square().sum().backward()
        return [tensor for one in model.parameters() for tensor in (one, one.grad)]

    for shard, whole in zip(trained(True), trained(False), strict=True):
        assert shard.to_local().shape[0] < whole.shape[0] or len(whole) == 1
        for axis in (None, 0, -1):
            assert torch.equal(quantile(shard, [0.3, 1], axis), quantile(whole, [0.3, 1], axis))
        for bins in (32, Log(per_decade=5)):
            for axis in (None, -1):
                assert Histogram(bins, axis=axis).fill(shard) == Histogram(bins, axis=axis).fill(
                    whole
                )


def check(rank, path):
    distributed.init_process_group("gloo", f"file://{path}", world_size=2, rank=rank)
    check_sums(rank)
    check_errors(rank)
    check_sharded_model()
    distributed.destroy_process_group()


if __name__ == "__main__":
    torch.multiprocessing.spawn(check, (sys.argv[1],), nprocs=2)
