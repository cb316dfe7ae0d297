"""Describes a call as a graph holds it: a Spec, and operands that may not be known yet."""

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
from truebin._arrays.number_type import Outline, number_type_named
from truebin._arrays.selection import Arrays
from truebin._bins.kind import KINDS
from truebin._executors.lowered.executor import Lowered
from truebin._executors.lowered.ops import Ops, Tensor
from truebin._float_mode import with_subnormals
from truebin._spec import INDICES, WIDTHS, Spec

_TENSOR = "tensor"  # Stands for one in a node's text.


@dataclass
class Node:
    """Is made in plain Python, since torch.compile traces that, up to `fields`."""

    spec: Spec  # Whose kinds have None for each of their bounds, or for their edges.
    # The coordinates, the weights, the mask, and then the bounds or the edges of each kind. One
    # coordinate at least is a tensor; the others may also be None, or constants of Python or NumPy.
    operands: tuple[Any, ...]

    @staticmethod
    def of(spec: Spec, operands: tuple[Any, ...]) -> Node:
        return Node(_given(spec, [None] * len(operands)), operands)

    @staticmethod
    def from_text(text: str, tensors: Iterable[Tensor]) -> Node:
        return _parsed(text).with_tensors(tensors)

    def fields(self) -> dict[str, Any]:
        """Returns what its text holds as JSON. Exported programs store that."""
        kinds = [[kind.name, _fields_of(kind)] for kind in self.spec.kinds]
        operands = [one if _is_plain(one) else _TENSOR for one in self.operands]
        return {**_fields_of(self.spec), "kinds": kinds, "operands": operands}

    @property
    def dimensions(self) -> int:
        return len(self.spec.kinds)

    @property
    def weights(self) -> Any:
        return self.operands[self.dimensions]

    @property
    def tensors_before_weights(self) -> int:
        return sum(not is_constant(one) for one in self.operands[: self.dimensions])

    @property
    def first_given(self) -> int:
        """Is the index of the operand with which the bounds and edges begin."""
        return self.dimensions + 2

    @property
    def has_constant_range(self) -> bool:
        is_measured = any(kind.measure is not None for kind in self.call()[0].kinds)
        return not is_measured and all(map(is_constant, self.operands[self.first_given :]))

    @property
    def needs_lowering(self) -> bool:
        """Tells a node that serves a gradient, for which no kernel exists."""
        result, is_plain = self.spec.result, self.spec.axis is None and self.dimensions == 1
        return result == WIDTHS or (result == INDICES and not is_plain)

    def tensors(self) -> list[Tensor]:
        return [one for one in self.operands if not is_constant(one)]

    def mapped(self, change: Callable[[Any], Any]) -> Node:
        """Applies `change` to the tensors."""
        changed = [one if is_constant(one) else change(one) for one in self.operands]
        return Node(self.spec, tuple(changed))

    def with_tensors(self, tensors: Iterable[Tensor]) -> Node:
        remaining = iter(tensors)
        return self.mapped(lambda _: next(remaining))

    def with_weights(self, weights: Any) -> Node:
        before, after = self.operands[: self.dimensions], self.operands[self.dimensions + 1 :]
        return Node(self.spec, (*before, weights, *after))

    def asking(self, **changes: Any) -> Node:
        return Node(Spec(**{**_fields_of(self.spec), **changes}), self.operands)

    def for_indices(self) -> Node:
        """Asks for each point's cell, or -1, along which gradients go back to the weights."""
        return self.with_weights(None).asking(result=INDICES, dtype="int32")

    def cells(self, ops: Ops) -> int:
        """Returns the number of bins in one slice, over all dimensions."""
        spec, _ = _driver.prepared(*self.in_graph(ops.outline).call())
        return math.prod(kind.count for kind in spec.kinds)

    def kept(self, ndim: int | None) -> tuple[int, ...]:
        axis = self.spec.axis
        return () if axis is None or ndim is None else _arguments.kept_axes(axis, ndim)

    def call(self) -> tuple[Spec, Arrays]:
        weights, where, *given = self.operands[self.dimensions :]
        return _given(self.spec, given), Arrays(self.operands[: self.dimensions], weights, where)

    def in_graph(self, outline: Callable[[Any], Outline]) -> Node:
        """Shows the driver only the shapes and types of the tensors."""
        spec, operands = self.spec, list(self.operands)
        names = [*spec.arguments, "weights", "where"]
        names += [kind.argument for kind in spec.kinds for _ in kind.given]
        for index, (operand, name) in enumerate(zip(self.operands, names, strict=True)):
            if not is_constant(operand):
                shape, dtype = outline(operand)
                shape, number_type = shape and tuple(shape), number_type_named(dtype, name)
                operands[index] = Foreign(operand, shape, number_type, GRAPH, name)
        return Node(spec, tuple(operands))

    def outlines(self, ops: Ops) -> list[Outline]:
        """Foresees its results, in the types that the framework has."""
        found = _driver.outlines(*self.in_graph(ops.outline).call())
        return [Outline(shape, ops.available(dtype)) for shape, dtype in found]

    def on_kernels(self) -> Any:
        return _driver.run(*self.call())

    @with_subnormals
    def lowered(self, ops: Ops) -> list[Tensor]:
        spec, selection = _driver.prepared(*self.in_graph(ops.outline).call())
        return list(_driver.executed(spec, selection, Lowered(ops, spec, selection), False))


def is_constant(operand: object) -> bool:
    return _is_plain(operand) or isinstance(operand, (np.ndarray, np.generic))


def _is_plain(operand: object) -> bool:
    return operand is None or isinstance(operand, (int, float, list))


def _fields_of(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in type(record).__match_args__}


def _given(spec: Spec, given: list[Any]) -> Spec:
    """Deals bounds or edges out to its kinds. PyTorch 2.5 cannot trace `dataclasses.replace`."""
    kinds = []
    for kind in spec.kinds:
        own, given = given[: len(kind.given)], given[len(kind.given) :]
        kinds.append(KINDS[kind.name](**{**_fields_of(kind), "given": tuple(own)}))
    return Spec(**{**_fields_of(spec), "kinds": tuple(kinds)})


@lru_cache(maxsize=256)
def _parsed(text: str) -> Node:
    # A text may name any kind.
    from truebin._bins import categories, log, nice, numpy_rule, tensorflow_rule  # noqa: F401

    def tupled(stored: Any) -> Any:
        if isinstance(stored, dict):
            return {name: tupled(one) for name, one in stored.items()}
        return tuple(map(tupled, stored)) if isinstance(stored, list) else stored

    stored = json.loads(text)
    kinds = tuple(KINDS[name](**tupled(own)) for name, own in stored.pop("kinds"))
    operands = tuple(stored.pop("operands"))
    return Node(Spec(kinds=kinds, **tupled(stored)), operands)
