"""The five operators that older exported programs hold, each as a call of the present one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from truebin import _spec
from truebin._frameworks.node import Node

_ARGUMENTS = (
    "Tensor values, Tensor? weights, Tensor? where, Tensor? lo_tensor, Tensor? hi_tensor, "
    "Tensor? edges, Scalar? lo, Scalar? hi, SymInt bins, int[]? axis, bool by_slice, str dtype, "
    "bool density, str closed, str rule, str nan, int? threads"
)


def register(
    library: torch.library.Library,
    run: Callable[[Node], list[Tensor]],
    slots: Callable[[Node], Tensor],
) -> None:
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
        library.define(f"{name}({_ARGUMENTS}) -> {returns}")  # type: ignore[no-untyped-call]
        for key in ("CompositeImplicitAutograd", "FuncTorchBatchedDecomposition"):
            library.impl(name, partial(_translated, name, serve), key)  # type: ignore[no-untyped-call]


def _translated(function: str, serve: Callable[[Node], Any], *arguments: Any) -> Any:
    values, weights, where, lo_tensor, hi_tensor, edges, lo, hi, *options = arguments
    count, axis, by_slice, dtype, density, closed, rule, nan, threads = options
    bounds = (_bound(lo_tensor, lo), _bound(hi_tensor, hi))
    if "fixed_width" in function:
        spec = _spec.fixed_width(function, bounds, count, dtype, None, axis, nan, rule, threads)
    else:
        range = "slice" if by_slice else None if bounds[0] is None else bounds
        bins, is_weighted = count if edges is None else edges, weights is not None
        spec = _spec.histogram(
            values, bins, range, density, is_weighted, axis, None, dtype, closed, rule, threads
        )
    (kind,) = spec.kinds
    blank = replace(spec, kinds=(replace(kind, given=()),))
    return serve(Node(blank, (values, weights, where, *kind.given)))


def _bound(tensor: Tensor | None, number: Any) -> Any:
    if number is None:
        return tensor
    return float(number) if isinstance(number, float | torch.SymFloat) else int(number)
