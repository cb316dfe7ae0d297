"""Names the primitives that every executor supplies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from truebin._arrays.number_type import Array, NumberType
from truebin._bins.kind import Kind
from truebin._statistics import Cells, Edges, Measure, merged


@dataclass(slots=True, eq=False, repr=False)
class Reduced:
    """Holds what `reduce` yields, once it is on the host."""

    cells: Cells
    slice_edges: Edges | None = None  # Where slices have bins of their own.
    places: Array | None = None  # If set, only these cells are held, and all others are zero.

    def joined(self, other: Reduced) -> Reduced:
        """Merges those of two chunks of the same slices."""
        return Reduced(merged(self.cells, other.cells), self.slice_edges)


class Deferred(ABC):
    """Holds the cells of fills where they were counted, so that nobody has waited for them."""

    @abstractmethod
    def repeats(self, given: tuple[Any, Any, Any]) -> bool:
        """Adds these values, weights and mask if it has taken their like before, and says so."""

    @abstractmethod
    def fetched(self) -> list[tuple[Kind, Cells]]:
        """Waits, and returns cells with flow and their resolved kinds. It stays as it is."""


class Executor(ABC):
    """Works on the selection of one call, inside a `with`.

    What one step returns only goes to later steps, and so may be a task or a tensor.
    """

    can_defer = False

    def __enter__(self) -> None:  # noqa: B027
        pass

    def __exit__(self, *_: object) -> None:  # noqa: B027
        pass

    @abstractmethod
    def measure(self, dimension: int, measure: Measure, by_slice: bool) -> Any:
        """Yields a `Measured`."""

    def resolve(self, kind: Kind, data: NumberType, measured: Any) -> Any:
        """Calls `kind.resolved`, as soon as what that needs is known."""
        return kind.resolved(data, measured)

    @abstractmethod
    def reduce(self, kinds: Sequence[Any]) -> Any:
        """Counts the values or sums their weights, with whatever the statistics need."""

    @abstractmethod
    def finish(self, kinds: Sequence[Any], reduced: Any, dtypes: Sequence[str]) -> tuple[Any, ...]:
        """Returns the counts, densities or statistics, and then the edges if the Spec has them."""

    @abstractmethod
    def locate(self, kind: Any, dtype: str) -> Any:
        """Returns each value's bin."""

    @abstractmethod
    def edges(self, kind: Any) -> Any:
        """Returns the edges alone."""

    def fetch(self, results: Any) -> Any:
        """Brings what a step has yielded, or a tuple of such, to the host."""
        return results

    def defer(
        self, kind: Kind, deferred: Deferred | None, given: tuple[Any, Any, Any]
    ) -> Deferred | None:
        """Adds a fill to `deferred`, or to a new one, in bins from `Kind.foreseen`; or declines.

        It is asked only with `can_defer`. `given` is as for `Deferred.repeats`.
        """
        return None
