"""Describes a call as a graph holds it: its arguments, and operands that may not be known yet."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from truebin import _arguments, _driver
from truebin._arrays.column import GRAPH, Foreign
from truebin._arrays.number_type import Array, Outline, number_type_named
from truebin._arrays.results import are_rounded_together
from truebin._arrays.selection import Arrays, Selection
from truebin._axes.bins import Request
from truebin._call import EDGES, INDICES, WIDTHS, Call
from truebin._executors.lowered.executor import Lowered
from truebin._executors.lowered.ops import Ops, Tensor
from truebin._float_mode import with_subnormals
from truebin._frameworks import schema
from truebin._plan import Plan, prepare

_TENSOR = "tensor"  # Stands for one in a node's text.


@dataclass
class Node:
    """A node is made in plain Python, since torch.compile traces that, up to `fields`."""

    call: Call  # Whose requests have None for each of their bounds, or for their edges.
    # The coordinates, the weights, the mask, and then the bounds or the edges of each request. One
    # coordinate at least is a tensor; the others may also be None, or constants of Python or NumPy.
    operands: tuple[Any, ...]

    @staticmethod
    def of(call: Call, operands: tuple[Any, ...]) -> Node:
        return Node(_given(call, [None] * len(operands)), operands)

    @staticmethod
    def from_text(text: str, tensors: Iterable[Tensor]) -> Node:
        return _parsed(text).with_tensors(tensors)

    def fields(self) -> dict[str, Any]:
        """Returns the JSON data of the node's text, which exported programs store."""
        operands = [one if _is_plain(one) else _TENSOR for one in self.operands]
        return {**schema.fields_of(self.call), "operands": operands}

    @property
    def dimensions(self) -> int:
        return len(self.call.requests)

    @property
    def weights(self) -> Any:
        return self.operands[self.dimensions]

    @property
    def tensors_before_weights(self) -> int:
        return sum(not is_constant(one) for one in self.operands[: self.dimensions])

    @property
    def first_given(self) -> int:
        """The index of the operand with which the bounds and edges begin."""
        return self.dimensions + 2

    @property
    def has_constant_range(self) -> bool:
        is_measured = any(request.passes for request in self.bound()[0].requests)
        return not is_measured and all(map(is_constant, self.operands[self.first_given :]))

    @property
    def needs_lowering(self) -> bool:
        """Tells a node that serves a gradient, for which no kernel exists."""
        result, is_plain = self.call.result, self.call.axis is None and self.dimensions == 1
        return result == WIDTHS or (result == INDICES and not is_plain)

    def tensors(self) -> list[Tensor]:
        return [one for one in self.operands if not is_constant(one)]

    def mapped(self, change: Callable[[Any], Any]) -> Node:
        """Applies `change` to the tensors."""
        changed = [one if is_constant(one) else change(one) for one in self.operands]
        return Node(self.call, tuple(changed))

    def with_tensors(self, tensors: Iterable[Tensor]) -> Node:
        remaining = iter(tensors)
        return self.mapped(lambda _: next(remaining))

    def with_weights(self, weights: Any) -> Node:
        before, after = self.operands[: self.dimensions], self.operands[self.dimensions + 1 :]
        return Node(self.call, (*before, weights, *after))

    def asking(self, **changes: Any) -> Node:
        return Node(self.call.but(**changes), self.operands)

    def for_indices(self) -> Node:
        """Asks for each point's cell, or -1, along which gradients go back to the weights."""
        return self.with_weights(None).asking(result=INDICES, dtype="int32")

    def cells(self, ops: Ops) -> int:
        """Returns the number of bins in one slice, over all dimensions."""
        return math.prod(self.plan(ops)[0].sizes)

    def kept(self, ndim: int | None) -> tuple[int, ...]:
        axis = self.call.axis
        return () if axis is None or ndim is None else _arguments.kept_axes(axis, ndim)

    def bound(self) -> tuple[Call, Arrays]:
        """Returns the call with its bounds and edges in place, and its arrays."""
        weights, where, *given = self.operands[self.dimensions :]
        return _given(self.call, given), Arrays(self.operands[: self.dimensions], weights, where)

    def in_graph(self, outline: Callable[[Any], Outline]) -> Node:
        """Shows the driver only the shapes and types of the tensors."""
        call, operands = self.call, list(self.operands)
        names = [*call.arguments, "weights", "where"]
        names += [request.argument for request in call.requests for _ in request.given]
        for index, (operand, name) in enumerate(zip(self.operands, names, strict=True)):
            if not is_constant(operand):
                shape, dtype = outline(operand)
                shape, number_type = shape and tuple(shape), number_type_named(dtype, name)
                operands[index] = Foreign(operand, shape, number_type, GRAPH, name)
        return Node(call, tuple(operands))

    @with_subnormals
    def plan(self, ops: Ops) -> tuple[Plan, Selection]:
        """Checks the call against the shapes and types of the tensors."""
        return prepare(*self.in_graph(ops.outline).bound())

    @with_subnormals
    def outlines(self, ops: Ops) -> list[Outline]:
        """Foresees the results, in the types that the framework has."""
        plan, selection = self.plan(ops)
        return [Outline(shape, ops.available(dtype)) for shape, dtype in plan.outlines(selection)]

    def on_kernels(self) -> Any:
        return _driver.run(*self.bound())

    def in_types(self, found: Any, dtypes: Iterable[str], cast: Any, where: Any) -> list[Tensor]:
        """Gives the results the types that a graph has declared, with its `cast` and `where`.

        Edges that this would round together become NaN, since a graph cannot take a wider type.
        """
        typed = []
        for index, (one, dtype) in enumerate(zip(found, dtypes, strict=True)):
            narrow = cast(one, dtype)
            is_edges = index > 0 or self.call.result == EDGES
            if is_edges and "float" in dtype and narrow.dtype != one.dtype:
                narrow = where(are_rounded_together(one, narrow)[..., None], math.nan, narrow)
            typed.append(narrow)
        return typed

    def on_kernels_as(self, dtypes: Iterable[str]) -> list[Array]:
        return self.in_types(self.on_kernels(), dtypes, np.asarray, np.where)

    @with_subnormals
    def lowered(self, ops: Ops) -> list[Tensor]:
        return list(_driver.steps(Lowered(ops, *self.plan(ops))))


def is_constant(operand: object) -> bool:
    return _is_plain(operand) or isinstance(operand, (np.ndarray, np.generic))


def _is_plain(operand: object) -> bool:
    return operand is None or isinstance(operand, (int, float, list))


def _given(call: Call, given: list[Any]) -> Call:
    """Deals bounds or edges out to a call's requests. PyTorch 2.5 cannot trace `replace`."""
    requests = []
    for one in call.requests:
        own, given = tuple(given[: len(one.given)]), given[len(one.given) :]
        requests.append(Request(one.bins, own, one.by_slice, one.right, one.argument, one.absolute))
    return call.but(requests=tuple(requests))


@lru_cache(maxsize=256)
def _parsed(text: str) -> Node:
    stored = json.loads(text)
    return Node(schema.call_of(stored), tuple(stored["operands"]))
