"""Says what every format offers: named series, and their values in blocks of bounded size."""

from __future__ import annotations

import datetime
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from truebin._arrays.column import Strided
from truebin._arrays.number_type import NumberType
from truebin._cli.messages import NotNumericError, TextError, quoted
from truebin._cli.source import Source

Extent: TypeAlias = tuple[float, float]  # Ints for integers and ticks; low > high for no values.


class Role(NamedTuple):
    """A role is a flag that names a further series, with that name as it was typed."""

    flag: str
    name: str


class Field(NamedTuple):
    """Names a series, and says whether it is read as numbers or as codes of labels."""

    name: str
    as_labels: bool = False
    # Whether a pass goes on without it if it proves unreadable. `Reader.type_of` then raises.
    is_optional: bool = False


class Block(NamedTuple):
    field: Field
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
    flags: frozenset[str] = frozenset()  # Those of the flags for tables that it obeys.
    is_by_row = False  # Whether reading one series costs nearly as much as reading all.
    source: Source
    names: list[str]

    @abstractmethod
    def type_of(self, name: str) -> NumberType:
        """Raises NotNumericError. In text, a type may widen during the first pass, never later."""

    @abstractmethod
    def blocks(self, request: Request) -> Blocks:
        """Makes one pass over the file."""

    def unit_of(self, name: str) -> str:
        """Returns what was dropped from the cells of a series, such as a $, once it has a type."""
        return ""

    def offsets_of(self, name: str) -> frozenset[datetime.tzinfo]:
        """Returns the offsets from UTC that the cells of a series have had so far, if any."""
        return frozenset()

    def stated_extent(self, name: str) -> Extent | None:
        """Returns what the file claims to be the minimum and maximum. It may be wrong."""
        return None

    def field_with_each_row(self, preferred: Sequence[Field]) -> Field:
        """Returns a field that has just one value for each row of a table."""
        return preferred[0] if preferred else Field(self.names[0], as_labels=True)

    def not_numeric(self, name: str, content: str) -> NotNumericError:
        return NotNumericError(f"{self.source.label}: {self.noun} {quoted(name)} holds {content}")

    def holds_text(self, name: str) -> TextError:
        return TextError(*self.not_numeric(name, "text").args)


class ReaderWrapper(Reader):
    """A wrapper offers what another reader does, as far as its subclass changes nothing."""

    def __init__(self, inner: Reader) -> None:
        self.inner, self.source, self.names = inner, inner.source, inner.names
        self.noun, self.advice_on_names = inner.noun, inner.advice_on_names
        self.flags, self.is_by_row = inner.flags, inner.is_by_row

    def unit_of(self, name: str) -> str:
        return self.inner.unit_of(name)

    def offsets_of(self, name: str) -> frozenset[datetime.tzinfo]:
        return self.inner.offsets_of(name)

    def field_with_each_row(self, preferred: Sequence[Field]) -> Field:
        return self.inner.field_with_each_row(preferred)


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
