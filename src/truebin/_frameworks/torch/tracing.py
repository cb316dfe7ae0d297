"""Writes a node's text while torch.compile traces. Importing this loads the compiler."""

from __future__ import annotations

import inspect
import json
import operator
from typing import Any

import torch
import torch._dynamo

from truebin._frameworks.node import Node

_TAKES_A_REASON = "msg" in inspect.signature(torch._dynamo.graph_break).parameters


def break_graph(reason: str) -> None:
    """Puts our words into the error of `fullgraph=True`, in the releases that can."""
    if _TAKES_A_REASON:
        torch._dynamo.graph_break(msg=reason)


def text_of(node: Node) -> str:
    return _as_json(_specialised(node.fields()))  # type: ignore[no-any-return]


def _specialised(fields: Any) -> Any:
    """Ties the compiled code to the numbers at hand, since edges are computed for those."""
    if isinstance(fields, dict):
        return {name: _specialised(one) for name, one in fields.items()}
    if isinstance(fields, (list, tuple)):
        return [_specialised(one) for one in fields]
    # A key or an index must be a constant. Older releases cannot trace `guard_scalar`.
    if isinstance(fields, float):
        return next(iter({fields: None}))
    return operator.index(fields) if type(fields) is int else fields


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _as_json(fields: Any) -> str:
    return json.dumps(fields)
