"""A request becomes a `Call` and its operands. torch.compile traces this file too."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from truebin import _arguments
from truebin._arrays.tensors import number_type_named
from truebin._frameworks.graphs import checks
from truebin._frameworks.graphs.call import HISTOGRAM, Call, Operands, Tensor
from truebin._frameworks.graphs.ops import Ops
from truebin._requests import FixedWidthRequest, HistogramRequest


class CallReader(ABC):
    @abstractmethod
    def ops(self, like: Tensor) -> Ops: ...

    @abstractmethod
    def operand(self, x: object, argument: str) -> Any:
        """Any array or number, as a tensor or a constant. Constants stay constant."""

    def available(self, dtype: str, like: Tensor) -> str:
        """The type that stands in for one which the framework or the device lacks."""
        return self.ops(like).widest_float if dtype == "float64" else dtype

    @abstractmethod
    def constant_integer(self, x: object, argument: str) -> object:
        """A bin count without its tensor. One that is known only at run time is refused."""

    def bounds(self, given: Any, argument: str) -> tuple[Any, Any]:
        pair = given if isinstance(given, list | tuple) else self.operand(given, argument)
        checks.require_pair(pair, argument)
        return self.operand(pair[0], argument), self.operand(pair[1], argument)

    def fixed_width_call(self, function: str, request: FixedWidthRequest) -> tuple[Call, Operands]:
        values, ops = request.values, self.ops(request.values)
        number_type_named(ops.spec(values).dtype, "values")
        call = Call(
            function,
            _arguments.bin_count("nbins", self.constant_integer(request.nbins, "nbins")),
            checks.axes(ops, values, request.axis),
            dtype=self.available(checks.integer_type(request.dtype), values),
            rule=request.rule,
            nan=request.nan,
            threads=checks.threads(request.threads),
        )
        lo, hi = self.bounds(request.value_range, "value_range")
        operands = Operands(values, lo=lo, hi=hi)
        checks.require_operands(ops, call, operands)
        return call, operands

    def histogram_call(self, request: HistogramRequest) -> tuple[Call, Operands]:
        a, bins, ops = request.a, request.bins_or_default(), self.ops(request.a)
        number_type_named(ops.spec(a).dtype, "a")
        edges = self.operand(bins, "bins") if checks.lists_edges(bins) else None
        by_slice = _arguments.measures_each_slice(request.range, has_edges=edges is not None)
        if edges is None:
            count = self.constant_integer(bins, "bins")
        else:
            count = checks.bins_between(ops, edges)
        has_bounds = edges is None and request.range is not None and not by_slice
        lo, hi = self.bounds(request.range, "range") if has_bounds else (None, None)
        weights = None if request.weights is None else self.operand(request.weights, "weights")
        where = None if request.where is None else self.operand(request.where, "where")
        operands = Operands(a, weights, where, lo, hi, edges)
        fractional = request.density or checks.is_float(ops, weights)
        call = Call(
            HISTOGRAM,
            _arguments.bin_count("bins", count),
            checks.axes(ops, a, request.axis),
            by_slice,
            self.available(checks.count_type(request.dtype, fractional), a),
            request.density,
            request.closed,
            request.rule,
            threads=checks.threads(request.threads),
        )
        checks.require_operands(ops, call, operands)
        return call, operands
