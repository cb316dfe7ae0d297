"""Defines `Framework`, which carries out a call on tensors at once, or records it in a graph.

torch.compile traces this file, which must therefore keep to plain Python: it has lists where
generators would do, and no `strict` in `zip`.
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

# The results that come before the edges, for a call without statistics. Indices are listed as
# counts, since neither has a gradient with respect to the values.
_RESULTS = {COUNTS: ("count",), INDICES: ("count",), EDGES: (), QUANTILES: ("quantile",)}


class Framework(ABC):
    """The part that PyTorch, JAX and TensorFlow share. Each of them has a subclass."""

    @abstractmethod
    def ops(self, like: Tensor) -> Ops:
        """Returns the framework's operations for the lowering, on the device of `like`."""

    @abstractmethod
    def is_tensor(self, x: object) -> bool: ...

    @abstractmethod
    def is_concrete(self, *operands: object) -> bool:
        """Tells whether the operands can be read now, with no graph that should record the call."""

    @abstractmethod
    def has_kernels(self, values: Tensor) -> bool:
        """Tells whether truebin's own kernels can read a concrete tensor on its device."""

    @abstractmethod
    def needs_gradient(self, weights: object) -> bool:
        """Tells whether a gradient with respect to concrete weights may be asked for later."""

    def without_gradient(self, result: Tensor, inputs: Sequence[Any], error: Exception) -> Tensor:
        """Makes a backward pass through `result` raise, if one of the inputs tracks gradients."""
        return result

    @abstractmethod
    def result(self, array: Any, like: Tensor) -> Tensor:
        """Converts an executor's result to a tensor on the device of `like`."""

    @abstractmethod
    def operand(self, x: Any, is_parameter: bool) -> Any:
        """Converts a tensor, a list with tensors or a NumPy array to what a node should hold.

        `is_parameter` is true for a bound or for edges, and false for data.
        """

    @abstractmethod
    def apply(self, node: Node) -> list[Tensor]:
        """Runs a node as an operation of the framework, and returns its results."""

    def is_at_hand(self, values: Any, weights: Any, *others: Any) -> bool:
        """Tells whether a call can be made at once, with nothing to record."""
        is_readable = self.is_concrete(values, weights, *others) and self.has_kernels(values)
        return is_readable and (weights is None or not self.needs_gradient(weights))

    def serve(self, call: Call, arrays: Arrays) -> Any:
        """Carries out a call, at once or as a node, and returns its results."""
        like, weights = arrays.like, arrays.weights
        parameters_given = [given for request in call.requests for given in request.given]
        others = (*arrays.coordinates, arrays.where, *parameters_given)
        if self.is_at_hand(like, weights, *others):
            return self._delivered(call, arrays, _driver.run(call, arrays))
        can_record = self._obstacle(call, arrays) is None
        if can_record and all([request.has_constant_size for request in call.requests]):  # noqa: C419
            return self._recorded(call, arrays)

        # No node can hold the call as it is, so the values must be read now.
        if not self.is_concrete(like, *others):
            return self.outside_the_graph(call, arrays)
        readable = arrays if self.has_kernels(like) else self._on_host(call, arrays)
        if can_record and self.is_tensor(weights):
            # Find the bins from the values, and then record a node for the gradient of the weights.
            resolved = _driver.resolved(call, replace(readable, weights=None))
            return self._recorded(resolved, arrays)
        if not self.is_concrete(weights):
            return self.outside_the_graph(call, arrays)
        return self._delivered(call, arrays, _driver.run(call, readable))

    def _delivered(self, call: Call, arrays: Arrays, found: Sequence[Any]) -> list[Any]:
        """Converts the results of an eager call to tensors, unless only NumPy can hold them."""
        like = arrays.like
        names: tuple[str, ...]
        if call.statistics:
            names = (*call.statistics, *["quantile"] * len(call.shares))
        else:
            names = _RESULTS[call.result]
        delivered = []
        for name, result in zip(names, found):  # noqa: B905
            if call.statistics:
                result = unmasked(result, "a tensor")
            if isinstance(result, np.generic):
                result = np.asarray(result)
            is_harmed = _is_rounded if name in ("min", "max") else None  # They must stay exact.
            if isinstance(arrays.out, np.ndarray) or self._needs_numpy(result, like, is_harmed):
                delivered.append(result)
                continue
            result = self.result(result, like)
            if arrays.weights is not None or name != "count":
                values = None if name == "count" else arrays.coordinates[-1]
                inputs = _leaves([arrays.weights, values])
                result = self.without_gradient(result, inputs, _errors.no_gradient(call.function))
            delivered.append(result)
        return delivered + [self.edges(edges, like) for edges in found[len(names) :]]

    def edges(self, array: Any, like: Tensor) -> Any:
        """Makes edges a tensor, unless the framework's types would round them together."""
        stays_numpy = self._needs_numpy(array, like, are_rounded_together)
        return array if stays_numpy else self.result(array, like)

    def _needs_numpy(self, result: Any, like: Tensor, is_harmed: Any) -> bool:
        """Tells whether a result must stay a NumPy array, because no tensor could hold it.

        Labels of text and times always must. So must float64 on a framework without that type, if
        `is_harmed(exact, as_float32)` is given and is true anywhere.
        """
        if type(result) is not np.ndarray:
            return False
        may_be_harmed = is_harmed is not None and result.dtype.char == "d"
        if may_be_harmed and self.ops(like).available("float64") != "float64":
            with np.errstate(over="ignore", under="ignore"):
                return bool(is_harmed(result, result.astype(np.float32)).any())
        return result.dtype.kind in "OmM"

    def outside_the_graph(self, call: Call, arrays: Arrays) -> Any:
        """Serves a call that no node can hold while a graph is being traced, or refuses it."""
        raise self.refusal(call, arrays)

    def refusal(self, call: Call, arrays: Arrays) -> Exception:
        """Returns the error for a call that no node can hold."""
        obstacle = self._obstacle(call, arrays)
        if obstacle is None:
            return _errors.run_time_ladder()
        return TypeError(f"{obstacle} runs only eagerly: it cannot be traced or compiled")

    def _obstacle(self, call: Call, arrays: Arrays) -> str | None:
        """Names what keeps a call out of a graph whatever its bins are, or returns None."""
        if call.statistics or call.result == QUANTILES:
            return call.function
        for given, argument, request in zip(arrays.coordinates, call.arguments, call.requests):  # noqa: B905
            if not self._holds_numbers(_simplified(given, False), argument, request):
                return f"{call.function} with times, text or units in {argument}"
        return None

    def _holds_numbers(self, given: Any, argument: str, request: Request) -> bool:
        """Tells whether a coordinate holds plain numbers, and not times, text or quantities."""
        if self._has_tensor(given) or _is_python_constant(given):
            return True
        return untraced(_reads_as_numbers, given, argument, request)  # type: ignore[no-any-return]

    def _on_host(self, call: Call, arrays: Arrays) -> Arrays:
        """Copies the call's tensors to host memory."""

        def fetched(given: Any, argument: str) -> Any:
            return intake.on_host(intake.read(given, argument)) if self.is_tensor(given) else given

        coordinates = tuple(map(fetched, arrays.coordinates, call.arguments))
        weights, where = fetched(arrays.weights, "weights"), fetched(arrays.where, "where")
        return replace(arrays, coordinates=coordinates, weights=weights, where=where)

    def _recorded(self, call: Call, arrays: Arrays) -> list[Tensor]:
        """Carries out a call as a node, or as two nodes for a density with float weights."""
        node = self._node(call, arrays)
        ops = self.ops(arrays.like)
        weights_are_tensor = not is_constant(node.weights)
        if not (call.density and weights_are_tensor and "float" in ops.outline(node.weights).dtype):
            return self.apply(node)
        # Divided outside the node, so that the framework can differentiate the division.
        summing = node.asking(density=False, dtype=None)
        totals, *edges = self.apply(summing)
        widths = self.apply(summing.with_weights(None).asking(result=WIDTHS))
        dtype = ops.available(call.dtype or "float64")
        return [ops.cast(sums.densities(ops, totals, widths), dtype), *edges]

    def _node(self, call: Call, arrays: Arrays) -> Node:
        """Makes the node of a call. Nulls in arrays that are no tensors become part of `where`."""
        operands, nulls = [], []
        names = (*call.arguments, "weights", "where")
        for given, argument in zip((*arrays.coordinates, arrays.weights, arrays.where), names):  # noqa: B905
            given = _simplified(given, False)
            if not self._needs_no_reading(given):
                given, is_null = untraced(_values_and_nulls, given, argument)
                if is_null is not None:
                    nulls.append(is_null)
            operands.append(given if _is_python_constant(given) else self.operand(given, False))
        for is_null in nulls:
            present = self.operand(~is_null, False)
            where = operands[-1]
            operands[-1] = present if where is None else present & where
        for request in call.requests:
            for given in request.given:
                given = _simplified(given, True)
                if not self._needs_no_reading(given):
                    given = untraced(_numbers, given, request)
                operands.append(given if _is_python_constant(given) else self.operand(given, True))
        return Node.of(call, tuple(operands))

    def _needs_no_reading(self, given: Any) -> bool:
        """Tells whether `given` is a constant of Python or NumPy, or is or holds a tensor."""
        if type(given) is np.ndarray or isinstance(given, np.generic):
            return True
        return _is_python_constant(given) or self._has_tensor(given)

    def _has_tensor(self, given: Any) -> bool:
        if isinstance(given, list):
            return any([self._has_tensor(item) for item in given])  # noqa: C419
        return self.is_tensor(given)


def _simplified(given: Any, is_parameter: bool) -> Any:
    """Converts sequences to lists and Keras variables to tensors, at any depth.

    In a parameter, which is a bound or an edge, it also converts fractions to numbers.
    """
    if isinstance(given, (list, tuple, range)):
        return [_simplified(item, is_parameter) for item in given]
    if is_parameter and isinstance(given, Rational) and objects.is_decimal(given):
        return objects.exact_number(given)
    return given.value if is_keras_variable(given) else given


def _is_python_constant(given: Any) -> bool:
    """Tells whether `given` is None, a Python number or a list of numbers, as a node can hold."""
    if isinstance(given, list):
        return all([item is not None and _is_python_constant(item) for item in given])  # noqa: C419
    return given is None or type(given) in (bool, int, float)


def _is_rounded(exact: Any, narrow: Any) -> Any:
    return (narrow != exact) & ~np.isnan(exact)


def _leaves(given: Any) -> list[Any]:
    """Flattens nested lists, and leaves out Python's numbers and None."""
    if isinstance(given, (list, tuple)):
        return [leaf for item in given if not _is_python_constant(item) for leaf in _leaves(item)]
    return [given.value if is_keras_variable(given) else given]


def _reads_as_numbers(given: Any, argument: str, request: Request) -> bool:
    data = (intake.read_labels if request.bins.has_labels else intake.read)(given, argument).type
    return data.time is None and data.unit is None and data.dictionary is None


def _values_and_nulls(given: Any, argument: str) -> tuple[Any, Any]:
    """Reads any container as a NumPy array and a mask of its nulls, which is None without any."""
    values, is_null = intake.on_host(intake.read(given, argument)).as_numpy()
    return values, is_null if is_null.any() else None


def _numbers(given: Any, request: Request) -> Any:
    """Reads a bound or edges from any container, as numbers."""
    numbers = parameters.read(given, FLOAT64, request.argument)
    if numbers is None:
        request.resolve(FLOAT64)  # This raises an error that names the cause.
    return numbers.tolist() if getattr(numbers, "dtype", None) == "O" else numbers
