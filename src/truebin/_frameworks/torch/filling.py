"""Defines `torch.ops.truebin.fill`, by which a compiled model fills a `Histogram`.

A graph break in each hook would leave a graph for each layer. The operator is said to write to the
histogram's token, which keeps it from being dropped as dead code.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from truebin._accumulator.filling import Accumulator
from truebin._arrays.selection import Arrays
from truebin._frameworks.torch import operators


def record(accumulator: Accumulator, *operands: Any) -> bool:
    """Adds the fill to the graph that is being traced, if all it takes are plain tensors."""
    for one in operands:
        if one is not None and type(one) is not Tensor and type(one) is not torch.nn.Parameter:
            return False
    detached = [None if one is None else one.detach() for one in operands]
    torch.ops.truebin.fill(accumulator.token, *detached)
    return True


def _token_for(number: int) -> Tensor:
    """Makes a tensor that stays on the host, and that a graph may write to in any mode."""
    with torch.inference_mode(False):
        return torch.from_numpy(np.array([number], np.int64))


def _fill(token: Tensor, values: Tensor, weights: Tensor | None, where: Tensor | None) -> None:
    Accumulator.with_token(token).fill(Arrays((values,), weights, where))


_library = torch.library.Library("truebin", "FRAGMENT")  # type: ignore[no-untyped-call]
_library.define(
    "fill(Tensor(a!) token, Tensor values, Tensor? weights, Tensor? where) -> ()",
    tags=operators.TAGS,
)  # type: ignore[no-untyped-call]
_library.impl("fill", _fill, "CompositeExplicitAutograd")  # type: ignore[no-untyped-call]
torch.library.register_fake("truebin::fill", lambda *_: None, lib=_library)
Accumulator.issue_tokens(_token_for)
