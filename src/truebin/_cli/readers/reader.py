"""Says what every format offers: named series, and their values in blocks of bounded size."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from truebin._arrays.column import Strided
from truebin._arrays.number_type import NumberType
from truebin._cli.messages import NotNumericError, TextError, quoted
from truebin._cli.source import Source

Extent: TypeAlias = tuple[float, float]  # Ints for integers and ticks; low > high for no values.
Role: TypeAlias = Literal["--weights", "--by", "--stat"]


class Field(NamedTuple):
    """Names a series, and says whether it is read as numbers or as codes of labels."""

    name: str
    as_labels: bool = False


class Block(NamedTuple):
    name: str
    values: Strided
    beside: Mapping[Role, Strided]  # Each has one entry for each value.
    done: float  # The fraction of this pass over the file.
    more_missing: int = 0  # Missing values that take no room in `values`. Never with `beside`.


Blocks: TypeAlias = Generator[Block, None, None]


class Request(NamedTuple):
    fields: Sequence[Field]
    beside: Mapping[Role, Field]
    again: bool = False  # Whether another pass is expected after this one.

    @property
    def needed(self) -> list[Field]:
        return list(dict.fromkeys([*self.fields, *self.beside.values()]))


class Reader(ABC):
    noun = "column"
    advice_on_names = ""  # For when its series are not those that the user expects.
    source: Source
    names: list[str]

    @abstractmethod
    def type_of(self, name: str) -> NumberType:
        """Raises NotNumericError. In text, a type may widen during the first pass, never later."""

    @abstractmethod
    def blocks(self, request: Request) -> Blocks:
        """Makes one pass over the file."""

    def unit_of(self, name: str) -> str:
        """Returns what was dropped from the cells of a series, such as a currency sign."""
        return ""

    def stated_extent(self, name: str) -> Extent | None:
        """Returns what the file claims to be the minimum and maximum. It may be wrong."""
        return None

    def not_numeric(self, name: str, content: str) -> NotNumericError:
        return NotNumericError(f"{self.source.label}: {self.noun} {quoted(name)} holds {content}")

    def holds_text(self, name: str) -> TextError:
        return TextError(*self.not_numeric(name, "text").args)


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
