"""Defines the axes that `Histogram.axes` returns, which follow UHI's plotting protocol."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array


class Traits(NamedTuple):
    """The properties of an axis that plotting libraries ask for."""

    circular: bool = False
    discrete: bool = False
    underflow: bool = True
    overflow: bool = True


WITH_FLOW = Traits()
NO_FLOW = Traits(underflow=False, overflow=False)


class PlottableAxis:
    """An axis with edges, as a sequence of each bin's lower and upper edge."""

    def __init__(self, edges: Array, traits: Traits = WITH_FLOW, name: str = "") -> None:
        self.edges = edges
        self.traits = traits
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
    """An axis of labels, as a list of them. Each has a bin of width 1."""

    traits = Traits(discrete=True, underflow=False, overflow=False)

    def __init__(self, labels: list[Any], name: str) -> None:
        super().__init__(labels)
        self.name = self.label = name
        self.edges = np.arange(len(labels) + 1.0)
