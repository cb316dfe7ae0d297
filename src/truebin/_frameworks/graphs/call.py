"""A call as a graph holds it: options that are fixed, and operands that may not be known yet."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from truebin._ops.server import Server
from truebin._requests import FixedWidthRequest, HistogramRequest

Tensor: TypeAlias = Any

COUNTS = "histogram_fixed_width"
INDICES = "histogram_fixed_width_bins"
HISTOGRAM = "histogram"  # Gives counts and edges.
EDGES = "histogram_bin_edges"  # Gives edges and the bins' widths.
# Each value's place in the flattened counts of HISTOGRAM, once every slice has been given one more
# bin for the values that are not counted. Gradients go back along these.
SLOTS = "histogram_slots"


class Operands(NamedTuple):
    """`values` is a tensor. The others may also be None, or constants of Python or NumPy."""

    values: Any
    weights: Any = None
    where: Any = None
    lo: Any = None
    hi: Any = None
    edges: Any = None

    def mapped(self, change: Callable[[Any], Any]) -> Operands:
        """Applies `change` to the tensors."""
        return Operands(*[one if is_constant(one) else change(one) for one in self])

    def tensors(self) -> list[Tensor]:
        return [one for one in self if not is_constant(one)]

    def with_tensors(self, tensors: Any) -> Operands:
        remaining = iter(tensors)
        return self.mapped(lambda _: next(remaining))

    @property
    def has_automatic_range(self) -> bool:
        return self.lo is None and self.edges is None

    @property
    def has_constant_range(self) -> bool:
        given = (self.lo, self.hi, self.edges)
        return not self.has_automatic_range and all(map(is_constant, given))


class Call(NamedTuple):
    """Exported PyTorch programs hold these fields in this order, so new ones go last."""

    function: str
    bins: int
    axis: tuple[int, ...] | None = None  # Ascending, and not negative.
    by_slice: bool = False  # range="slice"
    dtype: str = "int64"  # Of the counts or indices.
    density: bool = False
    closed: str = "left"
    rule: str = "exact"
    nan: str = "omit"
    threads: int | None = None

    @property
    def clamps(self) -> bool:
        return self.function in (COUNTS, INDICES)

    def kept(self, shape: Any) -> tuple[Any, ...]:
        """The entries of the values' `shape` that tell slices apart."""
        if self.axis is None:
            return ()
        return tuple(size for one, size in enumerate(shape) if one not in self.axis)

    def served_by(self, server: Server, operands: Operands) -> tuple[Any, ...]:
        """COUNTS, INDICES or HISTOGRAM, from a server that has kernels."""
        values, weights, where, lo, hi, edges = operands
        _, count, axis, by_slice, dtype, density, closed, rule, nan, threads = self
        if self.clamps:
            fixed = FixedWidthRequest(
                values, (lo, hi), count, dtype, None, axis, nan, rule, threads
            )
            return (getattr(server, self.function)(fixed),)
        bins = count if edges is None else edges
        bounds = "slice" if by_slice else None if lo is None else (lo, hi)
        request = HistogramRequest(
            values, bins, bounds, density, weights, axis, where, None, dtype, closed, rule, threads
        )
        return tuple(server.histogram(request))


def is_constant(operand: object) -> bool:
    return operand is None or isinstance(operand, (int, float, np.ndarray, np.generic))


def as_constant(given: Any, argument: str) -> Any:
    """Python's numbers stay, since NumPy's rule and large integers need them as they are."""
    if isinstance(given, int | float):
        return given
    if isinstance(given, Decimal | Fraction):
        return float(given)
    refuse_masked(given, argument)
    return np.array(given)


def refuse_masked(given: object, argument: str) -> None:
    if isinstance(given, np.ndarray) and hasattr(given, "mask"):
        raise TypeError(f"{argument} cannot be a masked array here: use where=")


def rank_of(operand: Any) -> int:
    return 0 if isinstance(operand, int | float) else len(getattr(operand, "shape", ()))


def run_time_count_error(argument: str) -> ValueError:
    return ValueError(f"{argument} sets the shape of the result, so a graph needs it constant")


def run_time_range_error(who: str) -> ValueError:
    return ValueError(
        f"{who} needs a constant range, because exact edges cannot be computed with standard "
        "operations: pass the bounds or edges as Python or NumPy numbers"
    )
