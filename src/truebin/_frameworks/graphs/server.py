"""Serves requests on a framework's tensors.

Tensors that are simply there, in memory that a kernel can read, go straight to that kernel. All
others become a `Call`. torch.compile traces this file, so it keeps to plain Python.
"""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

import numpy as np

from truebin import _errors
from truebin._frameworks.graphs import checks, lowering
from truebin._frameworks.graphs.call import COUNTS, EDGES, INDICES, Call, Operands, Tensor
from truebin._frameworks.graphs.reading import CallReader
from truebin._ops import host
from truebin._ops.histogram import HistogramResult
from truebin._ops.multidimensional import HistogramDDResult
from truebin._ops.server import Server
from truebin._requests import FixedWidthRequest, HistogramRequest, PointsRequest


class TensorServer(CallReader):
    @abstractmethod
    def is_tensor(self, x: object) -> bool: ...

    @abstractmethod
    def is_concrete(self, *arguments: object) -> bool:
        """Whether their values can be read now, with no graph that should record the call."""

    @abstractmethod
    def kernels_for(self, values: Tensor) -> Server | None:
        """The server that reads this concrete tensor where it is."""

    @abstractmethod
    def needs_gradient(self, weights: object) -> bool: ...

    @abstractmethod
    def result(self, array: Any, like: Tensor) -> Tensor:
        """A kernel's result as a tensor beside `like`."""

    @abstractmethod
    def apply(self, call: Call, operands: Operands, name: object) -> list[Tensor]: ...

    def store(self, out: Any, counts: Tensor) -> Any:
        if not isinstance(out, np.ndarray):
            raise _errors.out_is_not_numpy(out)
        if not self.is_concrete(counts):
            raise TypeError("out is a NumPy array, which a graph cannot write to")
        out[...] = self.ops(counts).to_numpy(counts)
        return out

    def histogram_fixed_width(self, request: FixedWidthRequest) -> Tensor:
        return self._fixed_width(COUNTS, request)

    def histogram_fixed_width_bins(self, request: FixedWidthRequest) -> Tensor:
        return self._fixed_width(INDICES, request)

    def histogram(self, request: HistogramRequest) -> HistogramResult[Any, Any]:
        a, out = request.a, request.out
        kernels = self.kernels_for(a) if self._is_at_hand(request) else None
        if kernels is None or self.is_tensor(out) or self.needs_gradient(request.weights):
            return self._as_nodes(request) if out is None else self._into_out(request)
        counts, edges = kernels.histogram(self._with_bins_on_host(request))
        return HistogramResult(
            self.result(counts, a) if out is None else out, self.result(edges, a)
        )

    def histogram_bin_edges(self, request: HistogramRequest) -> Tensor:
        a = request.a
        kernels = self.kernels_for(a) if self._is_at_hand(request) else None
        if kernels is not None:
            return self.result(kernels.histogram_bin_edges(self._with_bins_on_host(request)), a)
        call, operands = self.histogram_call(self._estimated(request))
        return self.apply(call._replace(function=EDGES), operands._replace(weights=None), None)[0]

    def histogramdd(self, request: PointsRequest) -> HistogramDDResult[Any]:
        like, data = request.first, [request.sample, request.weights, request.where]
        if not self.is_concrete(*data, request.bins, request.range):
            function = "histogram2d" if request.is_2d else "histogramdd"
            raise TypeError(f"{function} runs only eagerly: it cannot be traced or compiled")
        kernels = self.kernels_for(like)
        sample, weights, where = data if kernels else self._on_host(data, like)
        bins, range = self._on_host([request.bins, request.range], like)
        counts, edges = (kernels or host).histogramdd(
            request._replace(sample=sample, bins=bins, range=range, weights=weights, where=where)
        )
        return HistogramDDResult(self.result(counts, like), [self.result(e, like) for e in edges])

    def _fixed_width(self, function: str, request: FixedWidthRequest) -> Tensor:
        values = request.values
        is_at_hand = self.is_concrete(values, request.value_range, request.nbins)
        kernels = self.kernels_for(values) if is_at_hand else None
        if kernels is None:
            return self.apply(*self.fixed_width_call(function, request), request.name)[0]
        request = request._replace(value_range=self._on_host(request.value_range, values))
        return self.result(getattr(kernels, function)(request), values)

    def _is_at_hand(self, request: HistogramRequest) -> bool:
        return self.is_concrete(
            request.a, request.bins, request.range, request.weights, request.where
        )

    def _into_out(self, request: HistogramRequest) -> HistogramResult[Any, Any]:
        dtype = checks.type_of_out(request.out, request.dtype, request.density)
        counts, edges = self.histogram(
            request._replace(bins=request.bins_or_default(), out=None, dtype=dtype)
        )
        checks.require_shape(request.out, counts)
        return HistogramResult(self.store(request.out, counts), edges)

    def _as_nodes(self, request: HistogramRequest) -> HistogramResult[Any, Any]:
        call, operands = self.histogram_call(self._estimated(request))
        ops = self.ops(request.a)
        if not (call.density and checks.is_float(ops, operands.weights)):
            return HistogramResult(*self.apply(call, operands, None))
        # Divided outside the operation, so that the framework can differentiate the division.
        plain = call._replace(density=False, dtype=self.available("float64", request.a))
        totals, edges = self.apply(plain, operands, None)
        _, widths = self.apply(
            plain._replace(function=EDGES), operands._replace(weights=None), None
        )
        return HistogramResult(ops.cast(lowering.densities(ops, totals, widths), call.dtype), edges)

    def _estimated(self, request: HistogramRequest) -> HistogramRequest:
        """With a count for the name of an estimator. Those are NumPy's, and copy anyway."""
        if not (isinstance(request.bins, str) and self._is_at_hand(request)):
            return request
        given = [request.a, request.range, request.weights, request.where]
        a, range, weights, where = self._on_host(given, request.a)
        on_host = HistogramRequest(
            a, request.bins, range, weights=weights, where=where, rule=request.rule
        )
        return request._replace(bins=len(host.histogram(on_host).counts))

    def _with_bins_on_host(self, request: HistogramRequest) -> HistogramRequest:
        bins, range = (
            self._on_host(request.bins, request.a),
            self._on_host(request.range, request.a),
        )
        return request._replace(bins=bins, range=range)

    def _on_host(self, argument: Any, like: Tensor) -> Any:
        """With NumPy arrays for the concrete tensors in it."""
        if argument is None or type(argument) in (int, float):
            return argument
        if isinstance(argument, list | tuple):
            parts = [self._on_host(one, like) for one in argument]
            return parts if isinstance(argument, list) else tuple(parts)
        return self.ops(like).to_numpy(argument) if self.is_tensor(argument) else argument
