"""Numbers the labels of a column, or the combinations of several, however each is spelled."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from truebin._arrays.column import Strided
from truebin._arrays.number_type import Array
from truebin._cli.messages import InputError, quoted
from truebin._cli.text import spelling

_TRUTH = {"true": True, "false": False}
_LONGEST_NUMBER = 40  # Longer text is an identifier, even if it looks like a number.


class Groups:
    """Groups are numbered in the order in which they first occur, so a number never changes."""

    def __init__(self, owner: str, most: int, decimal: str | None) -> None:
        self._owner, self._most, self._decimal = owner, most, decimal
        self._by_spelling: dict[tuple[str, ...], int] = {}
        self._by_meaning: dict[tuple[Any, ...], int] = {}
        self._first_spellings: dict[int, tuple[str, ...]] = {}
        self._latest: tuple[Sequence[Strided], Array] = (), np.zeros(0)

    def __len__(self) -> int:
        return len(self._by_meaning)

    def numbers(self, columns: Sequence[Strided]) -> Array:
        """Returns the number of each row's group, or -1 where one of its labels is null."""
        if columns != self._latest[0]:  # All the series of a table lie beside the same labels.
            codes, spellings = _combinations(columns)
            known = [-1 if None in one else self._number_of(one) for one in spellings]
            self._latest = columns, np.array(known, np.int32)[codes]
        return self._latest[1]

    def texts(self) -> list[tuple[str, ...]]:
        """Returns each group's labels by its number. Each has one spelling in all groups."""
        shown: list[dict[Any, str]] = [{} for _ in next(iter(self._by_meaning), ())]
        for labels in self._by_spelling:
            for own, label in zip(shown, labels, strict=True):
                label, meaning = unicodedata.normalize("NFC", label), self._meaning_of(label)
                own[meaning] = min(own.get(meaning, label), label, key=_plainness)
        return [tuple(map(dict.__getitem__, shown, key)) for key in self._by_meaning]

    def joined_numbers(self) -> str | None:
        """Words a note if numbers are joined whose spellings might tell them apart, like 3.10."""
        for labels, number in (
            self._by_spelling.items() if len(self._by_spelling) > len(self) else ()
        ):
            first = self._first_spellings[number]
            for own, other in zip(labels, first, strict=True):
                if own != other and self._meaning_of(own)[0] == "number":
                    both = f"{quoted(other)} and {quoted(own)}"
                    return f"{self._owner}: {both} are one number, and so are joined"
        return None

    def values(self) -> dict[int, tuple[Any, ...]]:
        """Returns each group's labels by its number, in their order.

        A column's labels are numbers or truth values if all are such, and none would lose a digit.
        """
        columns = zip(zip(*self._by_meaning), zip(*self.texts()), strict=True)  # noqa: B905
        rows = zip(*(_as_values(meanings, texts) for meanings, texts in columns), strict=True)
        return dict(sorted(enumerate(rows), key=lambda pair: pair[1]))

    def _number_of(self, labels: tuple[str, ...]) -> int:
        if (number := self._by_spelling.get(labels)) is None:
            meaning = tuple(map(self._meaning_of, labels))
            number = self._by_spelling[labels] = self._by_meaning.setdefault(meaning, len(self))
            self._first_spellings.setdefault(number, labels)
            if number >= self._most:
                raise InputError(
                    f"{self._owner} has over {self._most:,} different values, which is the limit"
                )
        return number

    def _meaning_of(self, label: str) -> tuple[str, Any]:
        """Returns the kind of a label, and what all its spellings have in common."""
        if label.lower() in _TRUTH:
            return "truth value", _TRUTH[label.lower()]
        if len(label) <= _LONGEST_NUMBER and (number := spelling.number_in(label, self._decimal)):
            return "number", Decimal(number)
        return "text", unicodedata.normalize("NFC", label)


def _combinations(columns: Sequence[Strided]) -> tuple[Array, list[tuple[Any, ...]]]:
    """Returns a code for each row, and the labels that each code stands for. All of those occur."""
    import pyarrow as pa

    codes, found = np.zeros(columns[0].shape, np.int64), list[tuple[Any, ...]]([()])
    for column in columns:
        assert column.type.dictionary is not None
        labels, (own, is_null) = (*column.type.dictionary.labels, None), column.as_numpy()
        own = np.where(is_null, len(labels) - 1, own)
        both = np.ravel(codes.astype(np.int64) * len(labels) + own)
        encoded = pa.Array.from_buffers(pa.int64(), both.size, [None, pa.py_buffer(both)])
        encoded = encoded.dictionary_encode()
        pairs = (divmod(one, len(labels)) for one in encoded.dictionary.to_pylist())
        found = [(*found[earlier], labels[added]) for earlier, added in pairs]
        codes = np.from_dlpack(encoded.indices).reshape(codes.shape)
    return codes, found


def _plainness(label: str) -> tuple[int, str]:
    return len(label), label.swapcase()


def _as_values(meanings: Sequence[tuple[str, Any]], texts: Sequence[str]) -> Sequence[Any]:
    kinds, values = {kind for kind, _ in meanings}, [value for _, value in meanings]
    if kinds == {"truth value"}:
        return values
    if kinds != {"number"}:
        return texts
    if all(abs(one) < 10**_LONGEST_NUMBER and one == int(one) for one in values):
        return list(map(int, values))
    are_exact = all(one.is_finite() and Decimal(repr(float(one))) == one for one in values)
    return list(map(float, values)) if are_exact else texts
