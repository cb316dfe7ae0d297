"""Defines `torch.ops.truebin.fill`, by which a compiled model fills a `Histogram`.

Without the operator, a fill in each layer's hook would break the model into one graph for each
layer. A *token*, which is a small tensor, stands for the histogram. The operator's schema claims to
write to the token, so that the compiler does not drop the fill as dead code.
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
    """Adds a fill to the graph that is being traced, and tells whether it could.

    The operands are the values, the weights and the mask. Each must be None or a plain tensor.
    """
    for operand in operands:
        if (
            operand is not None
            and type(operand) is not Tensor
            and type(operand) is not torch.nn.Parameter
        ):
            return False
    detached = [None if operand is None else operand.detach() for operand in operands]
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
