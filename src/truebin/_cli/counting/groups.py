"""Gives a number to each label of a column, or to each combination of several columns' labels.

Labels with one *meaning* get one number, however they are spelled: 1 and 1.0, true and TRUE, or a
letter with its accent composed or not.
"""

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
    """The groups that have occurred so far, up to a limit of `most`.

    They are numbered in the order in which they first occur, so a number never changes.
    """

    def __init__(self, owner: str, most: int, decimal: str | None) -> None:
        self._owner = owner  # What messages call the columns.
        self._most = most
        self._decimal = decimal  # The value of --decimal.
        # The keys of these two have one entry for each column. The values are group numbers.
        self._by_spelling: dict[tuple[str, ...], int] = {}
        self._by_meaning: dict[tuple[Any, ...], int] = {}
        self._first_spellings: dict[int, tuple[str, ...]] = {}
        # The latest call of `numbers`. All series in a block of a table have the same labels.
        self._latest_columns: Sequence[Strided] = ()
        self._latest_numbers: Array = np.zeros(0)

    def __len__(self) -> int:
        return len(self._by_meaning)

    def numbers(self, columns: Sequence[Strided]) -> Array:
        """Returns the number of each row's group, or -1 where one of its labels is null."""
        if columns != self._latest_columns:
            codes, combinations = _combinations(columns)
            numbers = [-1 if None in labels else self._number_of(labels) for labels in combinations]
            self._latest_columns = columns
            self._latest_numbers = np.array(numbers, np.int32)[codes]
        return self._latest_numbers

    def texts(self) -> list[tuple[str, ...]]:
        """Returns the labels of each group as text, in the order of the groups' numbers.

        A label that was spelled in several ways gets its plainest spelling, in all its groups.
        """
        columns = len(next(iter(self._by_meaning), ()))
        plainest: list[dict[Any, str]] = [{} for _ in range(columns)]  # By column, then by meaning.
        for labels in self._by_spelling:
            for spellings, label in zip(plainest, labels, strict=True):
                meaning = self._meaning_of(label)
                text = unicodedata.normalize("NFC", label)
                spellings[meaning] = min(spellings.get(meaning, text), text, key=_plainness)
        return [
            tuple(spellings[meaning] for spellings, meaning in zip(plainest, meanings, strict=True))
            for meanings in self._by_meaning
        ]

    def note_on_joined_numbers(self) -> str | None:
        """Returns a note if two spellings of one number, such as 3.1 and 3.10, share a group.

        The user may have meant them as different labels.
        """
        if len(self._by_spelling) == len(self):
            return None
        for labels, number in self._by_spelling.items():
            for label, first in zip(labels, self._first_spellings[number], strict=True):
                if label != first and self._meaning_of(label)[0] == "number":
                    both = f"{quoted(first)} and {quoted(label)}"
                    return f"{self._owner}: {both} are one number, and so are joined"
        return None

    def values(self) -> dict[int, tuple[Any, ...]]:
        """Returns the labels of each group as Python values, by number and sorted by the labels.

        `_as_values` decides whether a column's labels are truth values, numbers or text.
        """
        meanings_by_column = zip(*self._by_meaning, strict=True)
        texts_by_column = zip(*self.texts(), strict=True)
        columns = map(_as_values, meanings_by_column, texts_by_column)
        rows = zip(*columns, strict=True)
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
    """Finds the combinations of labels that occur in some columns of labels.

    Returns a code for each row, and the combination that each code stands for. A null is None.
    """
    import pyarrow as pa

    codes = np.zeros(columns[0].shape, np.int64)
    combinations: list[tuple[Any, ...]] = [()]
    for column in columns:
        assert column.type.dictionary is not None
        labels = (*column.type.dictionary.labels, None)
        label_codes, is_null = column.as_numpy()
        label_codes = np.where(is_null, len(labels) - 1, label_codes)
        # Each row gets one integer for its code so far and its label here. Arrow then renumbers
        # the integers that occur from 0, so that the codes stay small.
        paired = np.ravel(codes.astype(np.int64) * len(labels) + label_codes)
        encoded = pa.Array.from_buffers(pa.int64(), paired.size, [None, pa.py_buffer(paired)])
        encoded = encoded.dictionary_encode()
        pairs = (divmod(pair, len(labels)) for pair in encoded.dictionary.to_pylist())
        combinations = [(*combinations[earlier], labels[added]) for earlier, added in pairs]
        codes = np.from_dlpack(encoded.indices).reshape(codes.shape)
    return codes, combinations


def _plainness(label: str) -> tuple[int, str]:
    """Returns a sort key that puts shorter spellings first, and then lower case before upper."""
    return len(label), label.swapcase()


def _as_values(meanings: Sequence[tuple[str, Any]], texts: Sequence[str]) -> Sequence[Any]:
    """Returns one column's labels as truth values or numbers if all are such, or else as text.

    Numbers also stay text if a float would lose a digit of one.
    """
    kinds = {kind for kind, _ in meanings}
    values = [value for _, value in meanings]
    if kinds == {"truth value"}:
        return values
    if kinds != {"number"}:
        return texts
    if all(abs(value) < 10**_LONGEST_NUMBER and value == int(value) for value in values):
        return list(map(int, values))
    are_exact = all(value.is_finite() and Decimal(repr(float(value))) == value for value in values)
    return list(map(float, values)) if are_exact else texts
