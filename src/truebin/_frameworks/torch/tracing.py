"""Writes a node's text while torch.compile traces. Importing this loads the compiler."""

from __future__ import annotations

import json
from typing import Any

import torch
from torch.fx.experimental import symbolic_shapes

from truebin._frameworks.node import Node


def text_of(node: Node) -> str:
    return _as_json(_specialised(node.fields()))  # type: ignore[no-any-return]


def _specialised(fields: Any) -> Any:
    """Ties the compiled code to the numbers at hand, since edges are computed for those."""
    if isinstance(fields, dict):
        return {name: _specialised(one) for name, one in fields.items()}
    if isinstance(fields, (list, tuple)):
        return [_specialised(one) for one in fields]
    is_number = isinstance(fields, (int, float)) and not isinstance(fields, bool)
    return symbolic_shapes.guard_scalar(fields) if is_number else fields


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _as_json(fields: Any) -> str:
    return json.dumps(fields)
