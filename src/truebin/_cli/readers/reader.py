"""Defines what every format offers: named series, and their values in blocks of bounded size.

A *series* is a column of a table, an array or a tensor.
"""

from __future__ import annotations

import datetime
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from truebin._arrays.column import Strided
from truebin._arrays.number_type import NumberType
from truebin._cli.messages import NotNumericError, TextError, quoted
from truebin._cli.source import Source

# The lowest and the highest value. They are ints for integers and for the ticks of times. If there
# are no values, the lowest is above the highest.
Extent: TypeAlias = tuple[float, float]


class Role(NamedTuple):
    """A flag that names a further series, such as the weights, and the name as it was typed."""

    flag: str
    name: str


class Field(NamedTuple):
    """A series to be read, either as numbers or as codes of labels."""

    name: str
    as_labels: bool = False
    # Whether a pass goes on without the series if it proves unreadable. From then on,
    # `Reader.type_of` raises the error.
    is_optional: bool = False


class Block(NamedTuple):
    """Some values of one field, with the weights or other series that go with them."""

    field: Field
    values: Strided
    beside: Mapping[Role, Strided]  # Each has one entry for each value.
    done: float  # The fraction of this pass over the file that is done.
    # A count of further missing values, which take no room in `values`. It is 0 if there is
    # anything `beside` them.
    more_missing: int = 0


Blocks: TypeAlias = Generator[Block, None, None]


class Request(NamedTuple):
    """What one pass reads: the `fields`, each together with all the fields `beside` it."""

    fields: Sequence[Field]
    beside: Mapping[Role, Field]
    again: bool = False  # Whether another pass is expected after this one.

    @property
    def needed(self) -> list[Field]:
        """All the fields that the pass reads, each once."""
        return list(dict.fromkeys([*self.fields, *self.beside.values()]))


class Reader(ABC):
    """The series of one file, whose values can be read in any number of passes."""

    noun = "column"  # What messages call a series.
    advice_on_names = ""  # The end of a message that says that a series was not found.
    flags: frozenset[str] = frozenset()  # The flags for tables, such as --rows, that it obeys.
    is_by_row = False  # Whether reading one series costs nearly as much as reading all.
    has_no_rows = False  # Whether the file is text with only names, whose columns have no type.
    source: Source
    names: list[str]

    @abstractmethod
    def type_of(self, name: str) -> NumberType:
        """Returns the number type of a series, or raises a NotNumericError.

        In a file of text, the type may widen during the first pass, but never later.
        """

    @abstractmethod
    def blocks(self, request: Request) -> Blocks:
        """Makes one pass over the file."""

    def unit_of(self, name: str) -> str:
        """Returns the unit that a series' cells share, such as $. Call `type_of` first."""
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
    """The base of readers that add something to an `inner` reader, and pass the rest on to it."""

    def __init__(self, inner: Reader) -> None:
        self.inner = inner
        self.source = inner.source
        self.names = inner.names
        self.noun = inner.noun
        self.advice_on_names = inner.advice_on_names
        self.flags = inner.flags
        self.is_by_row = inner.is_by_row
        self.has_no_rows = inner.has_no_rows

    def unit_of(self, name: str) -> str:
        return self.inner.unit_of(name)

    def offsets_of(self, name: str) -> frozenset[datetime.tzinfo]:
        return self.inner.offsets_of(name)

    def field_with_each_row(self, preferred: Sequence[Field]) -> Field:
        return self.inner.field_with_each_row(preferred)


def distinct(names: Iterable[str]) -> list[str]:
    """Makes names unique: `x`, `x` and an empty name become `x`, `x#2` and `column3`."""
    taken: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for position, given in enumerate(names, 1):
        name = stem = given or f"column{position}"
        while name in taken:
            repeats[stem] = repeats.get(stem, 1) + 1
            name = f"{stem}#{repeats[stem]}"
        taken[name] = None
    return list(taken)
