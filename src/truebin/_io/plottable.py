"""Defines the axis that UHI's plotting protocol asks a histogram for."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array


class Traits(NamedTuple):
    circular: bool = False
    discrete: bool = False
    underflow: bool = True
    overflow: bool = True


WITH_FLOW, NO_FLOW = Traits(), Traits(underflow=False, overflow=False)


class PlottableAxis:
    """A plottable axis is a sequence of (lower, upper) edges."""

    def __init__(self, edges: Array, traits: Traits = WITH_FLOW, name: str = "") -> None:
        self.edges, self.traits = edges, traits
        self.name = self.label = name

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, index: int) -> tuple[float, float]:
        return float(self.edges[:-1][index]), float(self.edges[1:][index])

    def __iter__(self) -> Iterator[tuple[float, float]]:
        return pairwise(self.edges.tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PlottableAxis) and np.array_equal(self.edges, other.edges)


class PlottableLabels(list[Any]):
    """This plottable axis is a sequence of labels."""

    traits = Traits(discrete=True, underflow=False, overflow=False)

    def __init__(self, labels: list[Any], name: str) -> None:
        super().__init__(labels)
        self.name = self.label = name
        self.edges = np.arange(len(labels) + 1.0)
