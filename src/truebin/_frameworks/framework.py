"""Serves a call on a framework's tensors: at once where it can, and else as a node of a graph.

torch.compile traces this file, so it keeps to plain Python.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from numbers import Rational
from typing import Any

import numpy as np

from truebin import _driver, _errors
from truebin._arrays import intake, objects, parameters
from truebin._arrays.libraries import is_keras_variable, untraced
from truebin._arrays.number_type import FLOAT64
from truebin._arrays.results import are_rounded_together
from truebin._arrays.selection import Arrays
from truebin._axes.bins import Request
from truebin._call import COUNTS, EDGES, INDICES, QUANTILES, WIDTHS, Call
from truebin._executors.lowered import sums
from truebin._executors.lowered.ops import Ops, Tensor
from truebin._frameworks.node import Node, is_constant
from truebin._storage.statistics import unmasked

# What comes before the edges, unless that is statistics. Indices are constants, as counts are.
_RESULTS = {COUNTS: ("count",), INDICES: ("count",), EDGES: (), QUANTILES: ("quantile",)}


class Framework(ABC):
    @abstractmethod
    def ops(self, like: Tensor) -> Ops: ...

    @abstractmethod
    def is_tensor(self, x: object) -> bool: ...

    @abstractmethod
    def is_concrete(self, *operands: object) -> bool:
        """Tells whether the operands can be read now, with no graph that should record the call."""

    @abstractmethod
    def has_kernels(self, values: Tensor) -> bool:
        """Tells whether an executor other than the lowered one reads a concrete tensor in place."""

    @abstractmethod
    def needs_gradient(self, weights: object) -> bool: ...

    def without_gradient(self, result: Tensor, inputs: Sequence[Any], error: Exception) -> Tensor:
        """Makes a backward pass through `result` raise, if one of the inputs tracks gradients."""
        return result

    @abstractmethod
    def result(self, array: Any, like: Tensor) -> Tensor:
        """Makes an executor's result a tensor beside `like`."""

    @abstractmethod
    def operand(self, x: Any, is_parameter: bool) -> Any:
        """Converts a tensor, a list with tensors or a NumPy array to what a node should hold."""

    @abstractmethod
    def apply(self, node: Node) -> list[Tensor]: ...

    def is_at_hand(self, values: Any, weights: Any, *others: Any) -> bool:
        """Tells whether a call can be made at once, with nothing to record."""
        is_readable = self.is_concrete(values, weights, *others) and self.has_kernels(values)
        return is_readable and (weights is None or not self.needs_gradient(weights))

    def serve(self, call: Call, arrays: Arrays) -> Any:
        like, weights = arrays.like, arrays.weights
        others = (
            *arrays.coordinates,
            arrays.where,
            *[x for one in call.requests for x in one.given],
        )
        if not self.is_at_hand(like, weights, *others):
            can_record = self._obstacle(call, arrays) is None
            if can_record and all([one.has_constant_size for one in call.requests]):  # noqa: C419
                return self._recorded(call, arrays)
            can_measure = self.is_concrete(like, *others)
            readable = (
                self._on_host(call, arrays)
                if can_measure and not self.has_kernels(like)
                else arrays
            )
            if can_record and can_measure and self.is_tensor(weights):  # For their gradient.
                return self._recorded(
                    _driver.resolved(call, replace(readable, weights=None)), arrays
                )
            if not (can_measure and self.is_concrete(weights)):
                return self.outside_the_graph(call, arrays)
            return self._delivered(call, arrays, _driver.run(call, readable))
        return self._delivered(call, arrays, _driver.run(call, arrays))

    def _delivered(self, call: Call, arrays: Arrays, found: Sequence[Any]) -> list[Any]:
        """Makes tensors of the results of an eager call, except where only NumPy can hold them."""
        like, delivered = arrays.like, []
        names = (
            (*call.statistics, *["quantile"] * len(call.shares))
            if call.statistics
            else _RESULTS[call.result]
        )
        for name, one in zip(names, found):  # noqa: B905
            one = unmasked(one, "a tensor") if call.statistics else one
            one = np.asarray(one) if isinstance(one, np.generic) else one
            is_picked = name in ("min", "max")
            if isinstance(arrays.out, np.ndarray) or self._needs_numpy(
                one, like, is_picked and _rounds
            ):
                delivered.append(one)
                continue
            one = self.result(one, like)
            if arrays.weights is not None or name != "count":
                inputs = _leaves(
                    [arrays.weights, None if name == "count" else arrays.coordinates[-1]]
                )
                one = self.without_gradient(one, inputs, _errors.no_gradient(call.function))
            delivered.append(one)
        return delivered + [self.edges(one, like) for one in found[len(names) :]]

    def edges(self, array: Any, like: Tensor) -> Any:
        """Makes edges a tensor, unless the framework's types would round them together."""
        is_kept = self._needs_numpy(array, like, are_rounded_together)
        return array if is_kept else self.result(array, like)

    def _needs_numpy(self, result: Any, like: Tensor, is_spoilt: Any) -> bool:
        """Tells labels, times, and floats that a framework without float64 would spoil."""
        if type(result) is not np.ndarray:
            return False
        if (
            is_spoilt
            and result.dtype.char == "d"
            and self.ops(like).available("float64") != "float64"
        ):
            with np.errstate(over="ignore", under="ignore"):
                return bool(is_spoilt(result, result.astype(np.float32)).any())
        return result.dtype.kind in "OmM"

    def outside_the_graph(self, call: Call, arrays: Arrays) -> Any:
        """Serves a call that no node can hold while a graph is being traced, or refuses it."""
        raise self.refusal(call, arrays)

    def refusal(self, call: Call, arrays: Arrays) -> Exception:
        obstacle = self._obstacle(call, arrays)
        if obstacle is None:
            return _errors.run_time_ladder()
        return TypeError(f"{obstacle} runs only eagerly: it cannot be traced or compiled")

    def _obstacle(self, call: Call, arrays: Arrays) -> str | None:
        """Names what keeps a call out of every node, whatever its bins are."""
        if call.statistics or call.result == QUANTILES:
            return call.function
        for given, argument, request in zip(arrays.coordinates, call.arguments, call.requests):  # noqa: B905
            if not self._holds_numbers(_simplified(given, False), argument, request):
                return f"{call.function} with times, text or units in {argument}"
        return None

    def _holds_numbers(self, given: Any, argument: str, request: Request) -> bool:
        if self._has_tensor(given) or _is_plain(given):
            return True
        return untraced(_reads_as_numbers, given, argument, request)  # type: ignore[no-any-return]

    def _on_host(self, call: Call, arrays: Arrays) -> Arrays:
        def fetched(given: Any, argument: str) -> Any:
            return intake.on_host(intake.read(given, argument)) if self.is_tensor(given) else given

        coordinates = tuple(map(fetched, arrays.coordinates, call.arguments))
        weights, where = fetched(arrays.weights, "weights"), fetched(arrays.where, "where")
        return replace(arrays, coordinates=coordinates, weights=weights, where=where)

    def _recorded(self, call: Call, arrays: Arrays) -> list[Tensor]:
        node, ops = self._node(call, arrays), self.ops(arrays.like)
        is_tensor = not is_constant(node.weights)
        if not (call.density and is_tensor and "float" in ops.outline(node.weights).dtype):
            return self.apply(node)
        # Divided outside the node, so that the framework can differentiate the division.
        summing = node.asking(density=False, dtype=None)
        totals, *edges = self.apply(summing)
        widths = self.apply(summing.with_weights(None).asking(result=WIDTHS))
        dtype = ops.available(call.dtype or "float64")
        return [ops.cast(sums.densities(ops, totals, widths), dtype), *edges]

    def _node(self, call: Call, arrays: Arrays) -> Node:
        operands, nulls = [], []
        names = (*call.arguments, "weights", "where")
        for given, argument in zip((*arrays.coordinates, arrays.weights, arrays.where), names):  # noqa: B905
            given = _simplified(given, False)
            if not self._takes(given):
                given, is_null = untraced(_values_and_nulls, given, argument)
                nulls += [] if is_null is None else [is_null]
            operands.append(given if _is_plain(given) else self.operand(given, False))
        for is_null in nulls:
            present, where = self.operand(~is_null, False), operands[-1]
            operands[-1] = present if where is None else present & where
        for request in call.requests:
            for given in request.given:
                given = _simplified(given, True)
                given = given if self._takes(given) else untraced(_numbers, given, request)
                operands.append(given if _is_plain(given) else self.operand(given, True))
        return Node.of(call, tuple(operands))

    def _takes(self, given: Any) -> bool:
        """Tells what needs no reading: a plain or a NumPy constant, or anything with a tensor."""
        if type(given) is np.ndarray or isinstance(given, np.generic):
            return True
        return _is_plain(given) or self._has_tensor(given)

    def _has_tensor(self, given: Any) -> bool:
        if isinstance(given, list):
            return any([self._has_tensor(one) for one in given])  # noqa: C419
        return self.is_tensor(given)


def _simplified(given: Any, is_parameter: bool) -> Any:
    """Gives lists for other sequences, tensors for Keras's variables, and numbers for fractions."""
    if isinstance(given, (list, tuple, range)):
        return [_simplified(one, is_parameter) for one in given]
    if is_parameter and isinstance(given, Rational) and objects.is_decimal(given):
        return objects.exact_number(given)
    return given.value if is_keras_variable(given) else given


def _is_plain(given: Any) -> bool:
    """Tells None, Python's numbers and lists of these, which a node holds as they are."""
    if isinstance(given, list):
        return all([one is not None and _is_plain(one) for one in given])  # noqa: C419
    return given is None or type(given) in (bool, int, float)


def _rounds(exact: Any, narrow: Any) -> Any:
    return (narrow != exact) & ~np.isnan(exact)


def _leaves(given: Any) -> list[Any]:
    """Flattens nested lists, and leaves out Python's numbers and None."""
    if isinstance(given, (list, tuple)):
        return [leaf for one in given if not _is_plain(one) for leaf in _leaves(one)]
    return [given.value if is_keras_variable(given) else given]


def _reads_as_numbers(given: Any, argument: str, request: Request) -> bool:
    data = (intake.read_labels if request.bins.has_labels else intake.read)(given, argument).type
    return data.time is None and data.unit is None and data.dictionary is None


def _values_and_nulls(given: Any, argument: str) -> tuple[Any, Any]:
    values, is_null = intake.on_host(intake.read(given, argument)).as_numpy()
    return values, is_null if is_null.any() else None


def _numbers(given: Any, request: Request) -> Any:
    numbers = parameters.read(given, FLOAT64, request.argument)
    if numbers is None:
        request.resolve(FLOAT64)  # Which raises the error that names the cause.
    return numbers.tolist() if getattr(numbers, "dtype", None) == "O" else numbers
