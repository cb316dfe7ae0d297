"""Counts DTensors on four ranks, which talk over loopback. test_wrapped.py runs it."""

import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor

import truebin
from truebin import Histogram, histogram

WHOLE = (torch.arange(35.0) ** 2 % 13 / 10).reshape(5, 7)
CALLS = [
    lambda x: histogram(x, 10),
    lambda x: histogram(x, 10, (0, 1), True, weights=(x * 10).round(), where=x > 0.2),
    lambda x: histogram(x, 4, "slice", axis=1, weights=np.arange(7)),
    lambda x: histogram(x, 4, (0, np.arange(1, 8)), axis=0, where=torch.ones(5, 1, dtype=bool)),
    lambda x: histogram(x, "sqrt"),
    lambda x: histogram(WHOLE.numpy(), 3, (0, x[0, 1] * 9), weights=(x * 10).round()),
    lambda x: truebin.histogram2d(x, 1 - x, 3),
    lambda x: [truebin.histogram_fixed_width_bins(x, (0, 1), 10)],
    lambda x: [Histogram(8).fill(x).values(), Histogram(10**5, (0, 1)).fill(x, 2).variances()],
]


def check(rank, path):
    torch.distributed.init_process_group("gloo", f"file://{path}", world_size=4, rank=rank)
    line, square = (torch.distributed.init_device_mesh("cpu", shape) for shape in [(4,), (2, 2)])
    halves = DTensor.from_local(WHOLE / 2, square, [Partial(), Replicate()])
    layouts = [
        (line, [Shard(0)]),  # The last rank has no rows.
        (line, [Replicate()]),
        (square, [Replicate(), Shard(1)]),
        (square, [Shard(0), Shard(0)]),
        (square, [Shard(1), Shard(0)]),
    ]
    for tensor in [halves, *(distribute_tensor(WHOLE, *layout) for layout in layouts)]:
        for call in CALLS:
            for found, expected in zip(call(tensor), call(WHOLE), strict=True):
                found = found.full_tensor() if isinstance(found, DTensor) else found
                assert type(found) is type(expected)
                assert_array_equal(found, expected, strict=True)

    with_nan = distribute_tensor(torch.tensor([0, 0, 0, torch.nan]), line, [Shard(0)])
    with pytest.raises(ValueError, match="values holds NaN"):
        truebin.histogram_fixed_width(with_nan, (0, 1))
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    torch.multiprocessing.spawn(check, (sys.argv[1],), nprocs=4)
