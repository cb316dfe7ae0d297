"""Serves a call on a framework's tensors: at once where it can, and else as a node of a graph.

torch.compile traces this file, so it keeps to plain Python.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from truebin import _driver, _errors
from truebin._arguments import shown
from truebin._arrays import intake, objects, parameters
from truebin._arrays.libraries import is_keras_variable
from truebin._arrays.number_type import FLOAT64
from truebin._arrays.selection import Arrays
from truebin._executors.lowered import sums
from truebin._executors.lowered.ops import Ops, Tensor
from truebin._frameworks.node import Node, is_constant
from truebin._spec import WIDTHS, Spec

_EAGER_ONLY = ("histogram2d", "histogramdd")


class Framework(ABC):
    @abstractmethod
    def ops(self, like: Tensor) -> Ops: ...

    @abstractmethod
    def is_tensor(self, x: object) -> bool: ...

    @abstractmethod
    def is_concrete(self, *operands: object) -> bool:
        """Tells whether their values can be read now, with no graph that should record the call."""

    @abstractmethod
    def has_kernels(self, values: Tensor) -> bool:
        """Tells whether an executor other than the lowered one reads a concrete tensor in place."""

    @abstractmethod
    def needs_gradient(self, weights: object) -> bool: ...

    @abstractmethod
    def result(self, array: Any, like: Tensor) -> Tensor:
        """Makes an executor's result a tensor beside `like`."""

    @abstractmethod
    def operand(self, x: Any, is_parameter: bool) -> Any:
        """Takes a tensor, a list with tensors or a NumPy array as a node should hold it."""

    @abstractmethod
    def apply(self, node: Node) -> list[Tensor]: ...

    def is_at_hand(self, values: Any, weights: Any, *others: Any) -> bool:
        """Tells whether a call can be made at once, with nothing to record."""
        is_readable = self.is_concrete(values, weights, *others) and self.has_kernels(values)
        return is_readable and (weights is None or not self.needs_gradient(weights))

    def serve(self, spec: Spec, arrays: Arrays) -> Any:
        like, kind = arrays.like, spec.kinds[0]
        operands = (like, arrays.weights, *arrays.coordinates, arrays.where, *kind.given)
        if not self.is_at_hand(*operands):
            if spec.function not in _EAGER_ONLY and kind.count is not None:
                return self._recorded(spec, arrays)
            if not self.is_concrete(*operands):
                return self.outside_the_graph(spec, arrays)
            arrays = arrays if self.has_kernels(like) else _on_host(spec, arrays)
        first, *rest = _driver.run(spec, arrays)
        first = first if isinstance(arrays.out, np.ndarray) else self.result(first, like)
        return first, *[self.result(one, like) for one in rest]

    def outside_the_graph(self, spec: Spec, arrays: Arrays) -> Any:
        """Serves a call that no node can hold while a graph is being traced, or refuses it."""
        if spec.function in _EAGER_ONLY:
            raise TypeError(f"{spec.function} runs only eagerly: it cannot be traced or compiled")
        raise ValueError("bins depends on the values, but a graph needs a constant count")

    def bounds(self, both: Tensor) -> tuple[Any, ...]:
        """Takes a range apart whose length is known only at run time."""
        return tuple(parameters.computed(both))

    def _recorded(self, spec: Spec, arrays: Arrays) -> list[Tensor]:
        node, ops = self._node(spec, arrays), self.ops(arrays.like)
        if (
            not spec.density
            or is_constant(node.weights)
            or "float" not in ops.outline(node.weights).dtype
        ):
            return self.apply(node)
        # Divided outside the node, so that the framework can differentiate the division.
        summing = node.asking(density=False, dtype=None)
        totals, edges = self.apply(summing)
        (widths,) = self.apply(summing.with_weights(None).asking(result=WIDTHS))
        dtype = ops.available(spec.dtype or "float64")
        return [ops.cast(sums.densities(ops, totals, widths), dtype), edges]

    def _node(self, spec: Spec, arrays: Arrays) -> Node:
        (kind,), (values,) = spec.kinds, arrays.coordinates
        given = self.bounds(kind.given[0]) if kind.has_unsplit_range else kind.given
        weights, dropped = self._array(arrays.weights, "weights")
        where, unknown = self._array(arrays.where, "where")
        for is_null in (dropped, unknown):
            if is_null is not None:
                present = self.operand(~is_null, False)
                where = present if where is None else where & present
        operands = (
            self._array(values, spec.arguments[0])[0],
            weights,
            where,
            *[self._parameter(one, kind.argument) for one in given],
        )
        return Node(replace(spec, kinds=(replace(kind, given=()),)), operands)

    def _array(self, given: Any, argument: str) -> tuple[Any, Any]:
        """Returns an operand, and flags for its nulls if it has any."""
        given = _without_keras(given)
        if _is_plain(given):
            return _as_lists(given), None
        if type(given) is np.ndarray or isinstance(given, np.generic) or self._holds_tensors(given):
            return self.operand(given, False), None
        values, is_null = intake.on_host(intake.read(given, argument)).as_numpy()
        return self.operand(values, False), is_null if is_null.any() else None

    def _parameter(self, given: Any, argument: str) -> Any:
        given = _without_keras(given)
        if objects.is_decimal(given):
            return objects.exact_number(given)
        if _is_plain(given):
            return _as_lists(given)
        if type(given) is np.ndarray or isinstance(given, np.generic) or self._holds_tensors(given):
            return self.operand(given, True)
        numbers = parameters.read(given, FLOAT64, argument)
        if numbers is None:
            raise _errors.holds_no_numbers(argument, shown(given))
        return numbers.tolist() if numbers.dtype.hasobject else self.operand(numbers, True)

    def _holds_tensors(self, given: Any) -> bool:
        if isinstance(given, (list, tuple)):
            return any([self._holds_tensors(one) for one in given])  # noqa: C419
        return self.is_tensor(given)


def _is_plain(given: Any) -> bool:
    """Tells None, Python's numbers and lists of these, which a node holds as they are."""
    if isinstance(given, (list, tuple)):
        return all([one is not None and _is_plain(one) for one in given])  # noqa: C419
    return given is None or type(given) in (bool, int, float, range)


def _without_keras(given: Any) -> Any:
    if isinstance(given, (list, tuple)):
        return [_without_keras(one) for one in given]
    return given.value if is_keras_variable(given) else given


def _as_lists(plain: Any) -> Any:
    return [_as_lists(one) for one in plain] if isinstance(plain, (list, tuple, range)) else plain


def _on_host(spec: Spec, arrays: Arrays) -> Arrays:
    def fetched(given: Any, argument: str) -> Any:
        return None if given is None else intake.on_host(intake.read(given, argument))

    coordinates = tuple(map(fetched, arrays.coordinates, spec.arguments))
    weights, where = fetched(arrays.weights, "weights"), fetched(arrays.where, "where")
    return replace(arrays, coordinates=coordinates, weights=weights, where=where)
