"""The six functions for a framework's tensors.

Tensors that are simply there, in memory that a kernel can read, go straight to that kernel. All
others become a `Call`. torch.compile traces this file, so it keeps to plain Python.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from truebin import _arguments, _core
from truebin._arrays import intake
from truebin._arrays.tensors import number_type_named
from truebin._frameworks.graphs import checks, lowering
from truebin._frameworks.graphs.call import (
    COUNTS,
    EDGES,
    HISTOGRAM,
    INDICES,
    Call,
    Operands,
    Tensor,
)
from truebin._frameworks.graphs.ops import Ops
from truebin._ops import host
from truebin._ops.histogram import DEFAULT_BINS, HistogramResult
from truebin._ops.multidimensional import Histogram2DResult, HistogramDDResult


class TensorServer(ABC):
    @abstractmethod
    def ops(self, like: Tensor) -> Ops: ...
    @abstractmethod
    def is_tensor(self, x: object) -> bool: ...
    @abstractmethod
    def is_concrete(self, *arguments: object) -> bool:
        """Whether their values can be read now, with no graph that should record the call."""

    @abstractmethod
    def kernels_for(self, values: Tensor) -> Any:
        """The server that reads this concrete tensor where it is, or None."""

    @abstractmethod
    def needs_gradient(self, weights: object) -> bool: ...
    @abstractmethod
    def operand(self, x: object, argument: str) -> Any:
        """Any array or number, as a tensor or a constant. Constants stay constant."""

    @abstractmethod
    def result(self, array: Any, like: Tensor) -> Tensor:
        """A kernel's result as a tensor beside `like`."""

    @abstractmethod
    def apply(self, call: Call, operands: Operands, name: object) -> list[Tensor]: ...

    def available(self, dtype: str, like: Tensor) -> str:
        """The type that stands in for one which the framework or the device lacks."""
        return self.ops(like).widest_float if dtype == "float64" else dtype

    def constant_integer(self, x: object, argument: str) -> object:
        return x

    def bounds(self, given: Any, argument: str) -> tuple[Any, Any]:
        pair = given if isinstance(given, list | tuple) else self.operand(given, argument)
        checks.require_pair(pair, argument)
        return self.operand(pair[0], argument), self.operand(pair[1], argument)

    def store(self, out: Any, counts: Tensor) -> Any:
        if not isinstance(out, np.ndarray):
            raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
        if not self.is_concrete(counts):
            raise TypeError("out is a NumPy array, which a graph cannot write to")
        out[...] = self.ops(counts).to_numpy(counts)
        return out

    def histogram_fixed_width(self, *arguments: Any, **options: Any) -> Tensor:
        return self._fixed_width(COUNTS, *arguments, **options)

    def histogram_fixed_width_bins(self, *arguments: Any, **options: Any) -> Tensor:
        return self._fixed_width(INDICES, *arguments, **options)

    def histogram(
        self, a: Tensor, bins: Any, range: Any, density: Any, weights: Any, **options: Any
    ) -> HistogramResult[Any, Any]:
        out, where = options["out"], options["where"]
        concrete = self.is_concrete(a, bins, range, weights, where)
        kernels = self.kernels_for(a) if concrete and not self.needs_gradient(weights) else None
        if kernels is not None and not self.is_tensor(out):
            bins, range = self._on_host(bins, a), self._on_host(range, a)
            is_plain = kernels is host and weights is None and not density
            found = _plain_histogram(a, bins, range, **options) if is_plain else None
            counts, edges = found or kernels.histogram(a, bins, range, density, weights, **options)
            return HistogramResult(
                self.result(counts, a) if out is None else out, self.result(edges, a)
            )
        if out is not None:
            bins, options["dtype"] = checks.from_out(out, bins, options["dtype"])
            counts, edges = self.histogram(
                a, bins, range, density, weights, **{**options, "out": None}
            )
            checks.require_shape(out, counts)
            return HistogramResult(self.store(out, counts), edges)

        if isinstance(bins, str) and concrete:
            bins = self._estimated(a, bins, range, weights, where, options["rule"])
        call, operands = self._histogram_call(a, bins, range, density, weights, **options)
        if not (call.density and checks.is_float(self.ops(a), operands.weights)):
            return HistogramResult(*self.apply(call, operands, None))
        # Divided outside the operation, so that the framework can differentiate the division.
        plain = call._replace(density=False, dtype=self.available("float64", a))
        totals, edges = self.apply(plain, operands, None)
        _, widths = self.apply(
            plain._replace(function=EDGES), operands._replace(weights=None), None
        )
        ops = self.ops(a)
        return HistogramResult(ops.cast(lowering.densities(ops, totals, widths), call.dtype), edges)

    def histogram_bin_edges(
        self, a: Tensor, bins: Any, range: Any, weights: Any, *, rule: Any
    ) -> Tensor:
        if self.is_concrete(a, bins, range, weights):
            kernels = self.kernels_for(a)
            if kernels is not None:
                bins, range = self._on_host(bins, a), self._on_host(range, a)
                return self.result(
                    kernels.histogram_bin_edges(a, bins, range, weights, rule=rule), a
                )
            if isinstance(bins, str):
                bins = self._estimated(a, bins, range, weights, None, rule)
        call, operands = self._histogram_call(a, bins, range, False, weights, rule=rule)
        return self.apply(call._replace(function=EDGES), operands._replace(weights=None), None)[0]

    def histogram2d(self, x: Tensor, *arguments: Any, **options: Any) -> Histogram2DResult[Any]:
        found = self._eagerly("histogram2d", x, [x, *arguments], options)
        return Histogram2DResult(*[self.result(one, x) for one in found])

    def histogramdd(self, sample: Any, *arguments: Any, **options: Any) -> HistogramDDResult[Any]:
        like = sample if self.is_tensor(sample) else sample[0]
        counts, edges = self._eagerly("histogramdd", like, [sample, *arguments], options)
        return HistogramDDResult(self.result(counts, like), [self.result(e, like) for e in edges])

    def _fixed_width(
        self,
        function: str,
        values: Tensor,
        value_range: Any,
        nbins: Any,
        dtype: Any,
        name: object,
        **options: Any,
    ) -> Tensor:
        kernels = self.kernels_for(values) if self.is_concrete(values, value_range, nbins) else None
        if kernels is not None:
            bounds = self._on_host(value_range, values)
            found = getattr(kernels, function)(values, bounds, nbins, dtype, name, **options)
            return self.result(found, values)
        ops = self.ops(values)
        number_type_named(ops.spec(values).dtype, "values")
        call = Call(
            function,
            _arguments.bin_count("nbins", self.constant_integer(nbins, "nbins")),
            checks.axes(ops, values, options.get("axis")),
            dtype=self.available(checks.integer_type(dtype), values),
            rule=_arguments.one_of("rule", options["rule"], "exact", "tensorflow"),
            nan=_arguments.one_of("nan", options["nan"], "raise", "omit"),
            threads=checks.threads(options["threads"]),
        )
        lo, hi = self.bounds(value_range, "value_range")
        operands = Operands(values, lo=lo, hi=hi)
        checks.require_operands(ops, call, operands)
        return self.apply(call, operands, name)[0]

    def _histogram_call(
        self, a: Tensor, bins: Any, range: Any, density: Any, weights: Any, **options: Any
    ) -> tuple[Call, Operands]:
        ops, where = self.ops(a), options.get("where")
        number_type_named(ops.spec(a).dtype, "a")
        closed, rule = options.get("closed", "left"), options["rule"]
        _arguments.closed_on_right(closed, rule)
        edges = self.operand(bins, "bins") if checks.lists_edges(bins) else None
        by_slice = checks.is_by_slice(range, edges)
        if edges is None:
            count = self.constant_integer(DEFAULT_BINS if bins is None else bins, "bins")
        else:
            count = checks.bins_between(ops, edges)
        has_bounds = edges is None and range is not None and not by_slice
        lo, hi = self.bounds(range, "range") if has_bounds else (None, None)
        weights = None if weights is None else self.operand(weights, "weights")
        where = None if where is None else self.operand(where, "where")
        operands = Operands(a, weights, where, lo, hi, edges)
        fractional = bool(density) or checks.is_float(ops, weights)
        call = Call(
            HISTOGRAM,
            _arguments.bin_count("bins", count),
            checks.axes(ops, a, options.get("axis")),
            by_slice,
            self.available(checks.count_type(options.get("dtype"), fractional), a),
            bool(density),
            closed,
            rule,
            threads=checks.threads(options.get("threads")),
        )
        checks.require_operands(ops, call, operands)
        return call, operands

    def _on_host(self, argument: Any, like: Tensor) -> Any:
        """With NumPy arrays for the concrete tensors in it."""
        if argument is None or type(argument) in (int, float):
            return argument
        if isinstance(argument, list | tuple):
            parts = [self._on_host(one, like) for one in argument]
            return parts if isinstance(argument, list) else tuple(parts)
        return self.ops(like).to_numpy(argument) if self.is_tensor(argument) else argument

    def _estimated(self, a: Tensor, name: str, *arguments: Any) -> int:
        """Estimators are NumPy's, and work on a copy anyway."""
        values, range, weights, where, rule = self._on_host([a, *arguments], a)
        return len(host.histogram(values, name, range, False, weights, where=where, rule=rule)[0])

    def _eagerly(
        self, function: str, like: Tensor, arguments: list[Any], options: dict[str, Any]
    ) -> Any:
        """`arguments` end with bins, range, density and weights."""
        if not self.is_concrete(*arguments, options["where"]):
            raise TypeError(f"{function} runs only eagerly: it cannot be traced or compiled")
        kernels = self.kernels_for(like)
        if kernels is None:
            kernels, arguments = host, self._on_host(arguments, like)
            options["where"] = self._on_host(options["where"], like)
        arguments[-4:-2] = self._on_host(arguments[-4:-2], like)
        return getattr(kernels, function)(*arguments, **options)


def _plain_histogram(
    a: Tensor, bins: Any, range: Any, closed: Any, rule: Any, **others: Any
) -> Any:
    """The one native call that a plain ndarray gets, or None. Most tensors of a model are small."""
    if closed != "left" or rule != "exact" or any(one is not None for one in others.values()):
        return None
    column = intake.read(a, "a")
    array = column.pieces[0].values.array
    if column.type.is_float and array.dtype.kind != "f":
        return None  # These are the bit patterns of a type that NumPy lacks.
    return _core.plain_histogram(array, DEFAULT_BINS if bins is None else bins, range)
