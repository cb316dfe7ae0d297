"""What every format offers: named series, and their values in blocks of bounded size."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from truebin._arrays.column import Column
from truebin._arrays.number_type import NumberType
from truebin._cli.messages import NotNumericError, quoted
from truebin._cli.source import Source

Extent: TypeAlias = tuple[float, float]  # Ints for integers and ticks; low > high for no values.


class Block(NamedTuple):
    name: str
    values: Column
    weights: Column | None
    done: float  # The fraction of this pass over the file.
    more_missing: int = 0  # Missing values that take no room in `values`. Never with weights.


Blocks: TypeAlias = Generator[Block, None, None]


class Request(NamedTuple):
    names: Sequence[str]
    weights: str | None
    again: bool = False  # Whether another pass is expected after this one.

    @property
    def needed(self) -> list[str]:
        return list(dict.fromkeys([*self.names, *filter(None, [self.weights])]))


class Reader(ABC):
    noun = "column"
    source: Source
    names: list[str]

    @abstractmethod
    def type_of(self, name: str) -> NumberType:
        """Raises NotNumericError. In text, a type may widen during the first pass, never later."""

    @abstractmethod
    def blocks(self, request: Request) -> Blocks:
        """One pass over the file."""

    def stated_extent(self, name: str) -> Extent | None:
        """What the file claims to be the minimum and maximum. It may be wrong."""
        return None

    def not_numeric(self, name: str, content: str) -> NotNumericError:
        return NotNumericError(f"{self.source.label}: {self.noun} {quoted(name)} holds {content}")


def distinct(names: Iterable[str]) -> list[str]:
    """Columns without a name are numbered, and so are the repeats of a name."""
    taken: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for position, given in enumerate(names, 1):
        name = stem = given or f"column{position}"
        while name in taken:
            repeats[stem] = repeats.get(stem, 1) + 1
            name = f"{stem}#{repeats[stem]}"
        taken[name] = None
    return list(taken)
