"""Times exact quantiles of a CUDA tensor beside `torch.kthvalue` and a sort."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction

import torch
from torch import Tensor

import truebin
from benchmarks.gpu.timing import best_times
from benchmarks.row import Call

_OURS, _KTHVALUE, _SORT = _CONTENDERS = "truebin", "torch.kthvalue", "torch.sort"
HEADS = ["quantiles", *_CONTENDERS, "one read"]

_SHARES = {
    "the median": [Fraction(1, 2)],
    "4 quantiles": [Fraction(permille, 1000) for permille in (500, 900, 990, 999)],
    "99 percentiles": [Fraction(percent, 100) for percent in range(1, 100)],
}
_MOST_CALLS_OF_KTHVALUE = 4  # It finds one rank in each call.


def _checked_calls(values: Tensor, shares: list[Fraction]) -> dict[str, Call]:
    """Returns a call for each contender, once all have found the same values."""
    ranks = [math.floor(share * (len(values) - 1)) for share in shares]
    calls: dict[str, Callable[[], Tensor]] = {
        _OURS: lambda: truebin.quantile(values, shares, method="lower"),
        _SORT: lambda: values.sort().values[ranks],
    }
    if len(ranks) <= _MOST_CALLS_OF_KTHVALUE:
        calls[_KTHVALUE] = lambda: torch.stack([values.kthvalue(rank + 1).values for rank in ranks])
    expected = calls[_SORT]().tolist()
    for name, call in calls.items():
        if call().tolist() != expected:
            raise AssertionError(f"the quantiles of {name} are not those of a sort")
    return {**calls}


def rows(
    spreads: Mapping[str, Tensor], readers: Callable[[Tensor], list[Call]], rounds: int
) -> Iterator[list[str]]:
    """Yields the rows of a table of times. `readers` makes calls that only read a tensor."""
    for spread, values in spreads.items():
        for name, shares in _SHARES.items():
            calls = _checked_calls(values, shares)
            times = best_times([*calls.values(), *readers(values)], rounds)
            seconds, reading = dict(zip(calls, times, strict=False)), min(times[len(calls) :])
            cells = [*map(seconds.get, _CONTENDERS), reading]
            yield [f"{name} of {spread}", *[f"{one * 1e3:.2f} ms" if one else "" for one in cells]]
