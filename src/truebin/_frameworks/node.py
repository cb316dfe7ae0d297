"""Defines `Node`: a call as a graph holds it, with operands that may not be known yet."""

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

_TENSOR = "tensor"  # Stands for a tensor among the operands in a node's text.


@dataclass
class Node:
    """A node is a call with its operands: the arrays, and the bounds or edges of its bins.

    Operators receive a node as its tensors and a JSON *text* with all the rest. torch.compile
    traces the making of a node and `fields`, so that code must keep to plain Python.
    """

    call: Call  # Its requests have None in place of their bounds or edges, which are operands.
    # The coordinates, the weights, the mask, and then the bounds or the edges of each request. One
    # coordinate at least is a tensor; the others may also be None, or constants of Python or NumPy.
    operands: tuple[Any, ...]

    @staticmethod
    def of(call: Call, operands: tuple[Any, ...]) -> Node:
        """Makes a node, and removes from the call the bounds and edges that are now operands."""
        return Node(_with_given(call, [None] * len(operands)), operands)

    @staticmethod
    def from_text(text: str, tensors: Iterable[Tensor]) -> Node:
        """Rebuilds a node from the JSON text of its `fields` and from its tensors."""
        return _parsed(text).with_tensors(tensors)

    def fields(self) -> dict[str, Any]:
        """Returns the JSON data of the node's text, which exported programs store."""
        operands = [
            operand if _is_python_constant(operand) else _TENSOR for operand in self.operands
        ]
        return {**schema.fields_of(self.call), "operands": operands}

    @property
    def dimensions(self) -> int:
        return len(self.call.requests)

    @property
    def weights(self) -> Any:
        return self.operands[self.dimensions]

    @property
    def tensors_before_weights(self) -> int:
        """The index of the weights among `tensors()`, if they are a tensor."""
        return sum(not is_constant(operand) for operand in self.operands[: self.dimensions])

    @property
    def first_given(self) -> int:
        """The index of the operand with which the bounds and edges begin."""
        return self.dimensions + 2

    @property
    def has_constant_range(self) -> bool:
        """Whether the edges are known while tracing: they depend on no data and on no tensor."""
        is_measured = any(request.passes for request in self.bound()[0].requests)
        return not is_measured and all(map(is_constant, self.operands[self.first_given :]))

    @property
    def needs_lowering(self) -> bool:
        """Whether the node has no kernel. Only gradients need such nodes."""
        result = self.call.result
        is_simple = self.call.axis is None and self.dimensions == 1
        return result == WIDTHS or (result == INDICES and not is_simple)

    def tensors(self) -> list[Tensor]:
        return [operand for operand in self.operands if not is_constant(operand)]

    def mapped(self, change: Callable[[Any], Any]) -> Node:
        """Returns the node with each tensor replaced by `change(tensor)`."""
        changed = [
            operand if is_constant(operand) else change(operand) for operand in self.operands
        ]
        return Node(self.call, tuple(changed))

    def with_tensors(self, tensors: Iterable[Tensor]) -> Node:
        remaining = iter(tensors)
        return self.mapped(lambda _: next(remaining))

    def with_weights(self, weights: Any) -> Node:
        before, after = self.operands[: self.dimensions], self.operands[self.dimensions + 1 :]
        return Node(self.call, (*before, weights, *after))

    def asking(self, **changes: Any) -> Node:
        """Returns the node with some fields of its call changed."""
        return Node(self.call.but(**changes), self.operands)

    def for_indices(self) -> Node:
        """Returns a node that finds each point's cell, or -1, as the gradient of weights needs."""
        return self.with_weights(None).asking(result=INDICES, dtype="int32")

    def cells(self, ops: Ops) -> int:
        """Returns the number of bins in one slice, over all dimensions."""
        return math.prod(self.plan(ops)[0].sizes)

    def kept(self, ndim: int | None) -> tuple[int, ...]:
        """Returns the dimensions that the call keeps, of arrays that have `ndim` of them."""
        axis = self.call.axis
        return () if axis is None or ndim is None else _arguments.kept_axes(axis, ndim)

    def bound(self) -> tuple[Call, Arrays]:
        """Returns the call with its bounds and edges in place, and its arrays."""
        weights, where, *given = self.operands[self.dimensions :]
        return _with_given(self.call, given), Arrays(
            self.operands[: self.dimensions], weights, where
        )

    def in_graph(self, outline: Callable[[Any], Outline]) -> Node:
        """Replaces each tensor by a column that shows the driver only its shape and its type."""
        call = self.call
        operands = list(self.operands)
        names = [*call.arguments, "weights", "where"]
        names += [request.argument for request in call.requests for _ in request.given]
        for index, (operand, name) in enumerate(zip(self.operands, names, strict=True)):
            if not is_constant(operand):
                shape, dtype = outline(operand)
                shape = shape and tuple(shape)  # It is None if not even the rank is known.
                number_type = number_type_named(dtype, name)
                operands[index] = Foreign(operand, shape, number_type, GRAPH, name)
        return Node(call, tuple(operands))

    @with_subnormals
    def plan(self, ops: Ops) -> tuple[Plan, Selection]:
        """Checks the call against the shapes and types of the tensors."""
        return prepare(*self.in_graph(ops.outline).bound())

    @with_subnormals
    def outlines(self, ops: Ops) -> list[Outline]:
        """Returns the shape and the type of each result, in the types that the framework has."""
        plan, selection = self.plan(ops)
        return [Outline(shape, ops.available(dtype)) for shape, dtype in plan.outlines(selection)]

    def on_kernels(self) -> Any:
        """Runs the node with truebin's own kernels. Its tensors must be concrete."""
        return _driver.run(*self.bound())

    def in_types(self, found: Any, dtypes: Iterable[str], cast: Any, where: Any) -> list[Tensor]:
        """Converts results to the types that a graph has declared, with its `cast` and `where`.

        If the conversion would round distinct edges to one number, the edges become NaN, since a
        graph cannot change to a wider type.
        """
        typed = []
        for index, (result, dtype) in enumerate(zip(found, dtypes, strict=True)):
            narrow = cast(result, dtype)
            is_edges = index > 0 or self.call.result == EDGES
            if is_edges and "float" in dtype and narrow.dtype != result.dtype:
                narrow = where(are_rounded_together(result, narrow)[..., None], math.nan, narrow)
            typed.append(narrow)
        return typed

    def on_kernels_as(self, dtypes: Iterable[str]) -> list[Array]:
        """Runs the kernels, and returns NumPy arrays of the declared types."""
        return self.in_types(self.on_kernels(), dtypes, np.asarray, np.where)

    @with_subnormals
    def lowered(self, ops: Ops) -> list[Tensor]:
        """Runs or traces the node with the framework's own operations."""
        return list(_driver.steps(Lowered(ops, *self.plan(ops))))


def is_constant(operand: object) -> bool:
    """Tells whether an operand is no tensor: None, a number, a list or a NumPy array."""
    return _is_python_constant(operand) or isinstance(operand, (np.ndarray, np.generic))


def _is_python_constant(operand: object) -> bool:
    return operand is None or isinstance(operand, (int, float, list))


def _with_given(call: Call, given: list[Any]) -> Call:
    """Returns the call with these bounds or edges, divided among its requests in order."""
    requests = []
    for old in call.requests:
        taken, given = tuple(given[: len(old.given)]), given[len(old.given) :]
        # PyTorch 2.5 cannot trace `dataclasses.replace`.
        requests.append(
            Request(old.bins, taken, old.by_slice, old.right, old.argument, old.absolute)
        )
    return call.but(requests=tuple(requests))


@lru_cache(maxsize=256)
def _parsed(text: str) -> Node:
    stored = json.loads(text)
    return Node(schema.call_of(stored), tuple(stored["operands"]))
