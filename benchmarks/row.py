"""What a race is made of: a piece of work, and those who compete at it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Call: TypeAlias = Callable[[], Any]


@dataclass(frozen=True)
class Work:
    values: Array
    bins: int = 100
    range: tuple[float, float] | None = (-4, 4)
    other: Array | None = None  # Weights, a mask or a second coordinate, as the row has it.
    step: int = 1  # Applied in the contender's process, since a view does not survive the trip.


class Contender(NamedTuple):
    """`prepare` is a module-level function. It is not timed; the call that it returns is."""

    name: str
    prepare: Callable[[Work], Call]
    environment: tuple[tuple[str, str], ...] = ()
    clamps: bool = False  # It counts values outside the range in the outer bins.


class Filling:
    """Fills when it is called, and reads the counts only for the comparison of results."""

    def __init__(self, fill: Call, counts: Callable[[], Array]) -> None:
        self._fill, self._counts = fill, counts

    def __call__(self) -> Filling:
        self._fill()
        return self

    def __array__(self, *_: Any, **__: Any) -> Array:
        return np.array(self._counts())


@dataclass(frozen=True)
class Row:
    name: str
    work: Callable[[], Work]
    ours: Contender
    peers: Sequence[Contender]
    at_least: float  # Times the speed of the fastest peer; 0 for a row that only reports.
    # Whether a peer's result shows the same work as ours; by default they are counts.
    agrees: Callable[[Array, Array, Contender], bool] | None = None
    calls: int = 1  # How many separate calls one timed call stands for.
    against_reading: bool = True
    is_a_job: bool = False  # Whether its time says more than its values a second.


@dataclass
class Outcome:
    row: Row
    values: int
    seconds: dict[str, float] = field(default_factory=dict)
    excluded: dict[str, str] = field(default_factory=dict)  # Peers, each with the reason.
    reading: float | None = None

    def keep_best(self, other: Outcome) -> None:
        for name in self.seconds.keys() & other.seconds.keys():
            self.seconds[name] = min(self.seconds[name], other.seconds[name])
        if self.reading and other.reading:
            self.reading = min(self.reading, other.reading)

    @property
    def peers(self) -> Mapping[str, float]:
        return {name: time for name, time in self.seconds.items() if name != self.row.ours.name}
