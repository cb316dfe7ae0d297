"""Defines the five operators that older exported programs hold, as calls of the present one."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from truebin import _spec
from truebin._arrays.selection import Arrays
from truebin._frameworks.node import Node

_ARGUMENTS = (
    "Tensor values, Tensor? weights, Tensor? where, Tensor? lo_tensor, Tensor? hi_tensor, "
    "Tensor? edges, Scalar? lo, Scalar? hi, SymInt bins, int[]? axis, bool by_slice, str dtype, "
    "bool density, str closed, str rule, str nan, int? threads"
)


def register(library: Any, run: Callable[[Node], list[Tensor]], slots: Any) -> None:
    def edges_and_widths(node: Node) -> tuple[Tensor, ...]:
        return (*run(node.asking(result=_spec.EDGES)), *run(node.asking(result=_spec.WIDTHS)))

    operators: dict[str, tuple[str, Callable[[Node], Any]]] = {
        "histogram_fixed_width": ("Tensor", lambda node: run(node)[0]),
        "histogram_fixed_width_bins": ("Tensor", lambda node: run(node)[0]),
        "histogram": ("(Tensor, Tensor)", lambda node: tuple(run(node))),
        "histogram_bin_edges": ("(Tensor, Tensor)", edges_and_widths),
        "histogram_slots": ("Tensor", slots),
    }
    for name, (returns, serve) in operators.items():
        library.define(f"{name}({_ARGUMENTS}) -> {returns}")
        for key in ("CompositeImplicitAutograd", "FuncTorchBatchedDecomposition"):
            library.impl(name, partial(_translated, name, serve), key)


def _translated(function: str, serve: Callable[[Node], Any], *arguments: Any) -> Any:
    values, weights, where, lo_tensor, hi_tensor, edges, lo, hi, *options = arguments
    count, axis, by_slice, dtype, density, closed, rule, nan, threads = options
    bounds = (_bound(lo_tensor, lo), _bound(hi_tensor, hi))
    how = {"rule": rule, "threads": threads}
    if "fixed_width" in function:
        spec = _spec.fixed_width(function, bounds, count, dtype, axis=axis, nan=nan, **how)
    else:
        range = "slice" if by_slice else None if bounds[0] is None else bounds
        arrays, bins = Arrays((values,), weights), count if edges is None else edges
        spec = _spec.histogram(arrays, bins, range, density, axis, dtype, closed=closed, **how)
    return serve(Node.of(spec, (values, weights, where, *spec.kinds[0].given)))


def _bound(tensor: Tensor | None, number: Any) -> Any:
    if number is None:
        return tensor
    return float(number) if isinstance(number, float | torch.SymFloat) else int(number)
