"""Holds what is needed only while torch.compile traces, since importing it loads the compiler."""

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
    """Breaks the graph with a reason, which the error of `fullgraph=True` then shows.

    Releases whose `graph_break` takes no message are left to break the graph at the next untraced
    call.
    """
    if _TAKES_A_REASON:
        torch._dynamo.graph_break(msg=reason)


def text_of(node: Node) -> str:
    """Returns a node's JSON text, as a constant of the graph that is being traced."""
    return _as_json(_specialised(node.fields()))  # type: ignore[no-any-return]


def _specialised(fields: Any) -> Any:
    """Turns the symbolic numbers in JSON data into constants.

    The compiled code is then valid only for these numbers, as it must be: edges are computed from
    them.
    """
    if isinstance(fields, dict):
        return {name: _specialised(item) for name, item in fields.items()}
    if isinstance(fields, (list, tuple)):
        return [_specialised(item) for item in fields]
    # The compiler makes a constant of a dict's key and of an index. `guard_scalar` would do the
    # same, but older releases cannot trace it.
    if isinstance(fields, float):
        return next(iter({fields: None}))
    return operator.index(fields) if type(fields) is int else fields


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _as_json(fields: Any) -> str:
    return json.dumps(fields)
