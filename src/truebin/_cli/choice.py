"""Decides which series of which files make up each histogram."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from truebin._arrays.number_type import NumberType
from truebin._cli.bounds import kind_of
from truebin._cli.messages import FillerError, InputError, NotNumericError, listed, quoted
from truebin._cli.options import Options
from truebin._cli.readers.reader import Reader


class Series(NamedTuple):
    reader: Reader
    name: str

    @property
    def type(self) -> NumberType:
        with self.reader.source.blamed():
            return self.reader.type_of(self.name)

    @property
    def label(self) -> str:
        return f"{quoted(self.name)} in {self.reader.source.label}"


class DataSet(NamedTuple):
    name: str
    members: tuple[Series, ...]


class Choice(NamedTuple):
    data_sets: list[DataSet]
    weights: dict[Reader, str]
    passed_over: list[str]  # The names of series that hold no numbers.


def choose(readers: Sequence[Reader], options: Options) -> Choice:
    known = _by_name(readers)
    weights = {} if options.weights is None else _weights(readers, known, options.weights)
    chosen: dict[str, bool] = {}  # With whether it was named outright.
    for pattern in options.columns or ["*"]:
        names, outright = _matches(pattern, known) if options.columns else (list(known), False)
        if not names and options.columns:
            raise _unknown(pattern, readers, known)
        for name in names:
            if outright or not any(weights.get(one.reader) == one.name for one in known[name]):
                chosen[name] = outright or chosen.get(name, False)

    data_sets, refusals = [], {}
    for name, outright in chosen.items():
        errors = [error for one in known[name] if (error := _refusal(one))]
        if not errors:
            data_sets.append(DataSet(name, tuple(known[name])))
        elif outright or len(errors) < len(known[name]):
            raise errors[0]
        elif not isinstance(errors[0], FillerError):
            refusals[name] = errors[0]
    if not data_sets:
        raise _nothing_to_draw(readers, refusals)
    if options.pool and len(data_sets) > 1:
        members = tuple(one for data_set in data_sets for one in data_set.members)
        data_sets = [DataSet(", ".join(options.columns) or "all", members)]

    for data_set in data_sets:
        _require_one_kind(data_set)
    used = {one.reader for data_set in data_sets for one in data_set.members}
    for reader in readers:
        if reader not in used:
            reader.source.note(f"it has no {reader.noun} that is drawn")
    return Choice(data_sets, weights, list(refusals))


def _folded(name: str) -> str:
    """'Dep Delay' is 'dep_delay'."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def _by_name(readers: Sequence[Reader]) -> dict[str, list[Series]]:
    """Under their first spelling. Spellings that some file tells apart stay apart."""
    told_apart = {
        folded
        for reader in readers
        for folded, uses in Counter(map(_folded, reader.names)).items()
        if uses > 1
    }
    spellings: dict[str, str] = {}
    known: dict[str, list[Series]] = {}
    for reader in readers:
        for name in reader.names:
            folded = _folded(name)
            spelling = name if folded in told_apart else spellings.setdefault(folded, name)
            known.setdefault(spelling, []).append(Series(reader, name))
    return known


def _matches(pattern: str, known: dict[str, list[Series]]) -> tuple[list[str], bool]:
    """Also whether it is a name. That comes first, since 'size [mm]' would be a glob too."""
    if pattern in known:
        return [pattern], True
    folded = _folded(pattern)
    alike = [name for name in known if _folded(name) == folded]
    if len(alike) > 1:
        raise InputError(f"{quoted(pattern)} may mean any of {listed(alike)}; spell it exactly")
    if alike:
        return alike, True
    lower = pattern.casefold()
    return [
        name
        for name in known
        if fnmatchcase(name.casefold(), lower) or fnmatchcase(_folded(name), lower)
    ], False


def _weights(
    readers: Sequence[Reader], known: dict[str, list[Series]], pattern: str
) -> dict[Reader, str]:
    names, _ = _matches(pattern, known)
    if len(names) > 1:
        raise InputError(f"--weights takes one name, but {quoted(pattern)} matches {listed(names)}")
    members = known[names[0]] if names else []
    weights = dict(members)
    for reader in readers:
        if reader not in weights:
            raise _unknown(pattern, [reader], _by_name([reader]))
    for one in members:
        if one.type.time is not None:
            raise InputError(f"weights must be numbers, but {one.label} is {one.type.time}")
    return weights


def _refusal(series: Series) -> NotNumericError | None:
    try:
        _ = series.type
    except NotNumericError as error:
        return error
    return None


def _files(readers: Sequence[Reader]) -> str:
    first = readers[0].source.label
    return first if len(readers) == 1 else f"{first} and {len(readers) - 1} more"


def _unknown(pattern: str, readers: Sequence[Reader], known: dict[str, list[Series]]) -> InputError:
    from difflib import get_close_matches

    close = get_close_matches(pattern, known, n=3)
    names = [*close, *(name for name in known if name not in close)]
    others = f"there {'is' if len(names) == 1 else 'are'} {listed(names) or 'none'}"
    return InputError(f"{_files(readers)}: no {readers[0].noun} is {quoted(pattern)}; {others}")


def _nothing_to_draw(readers: Sequence[Reader], refusals: dict[str, NotNumericError]) -> InputError:
    if not refusals:
        return InputError(f"{_files(readers)}: there is no {readers[0].noun} to draw")
    first, *others = refusals
    rest = f"; nor are there numbers in {listed(others)}" if others else ""
    return InputError(f"{refusals[first]}{rest}")


def _require_one_kind(data_set: DataSet) -> None:
    kinds = {kind_of(one.type.time): one for one in reversed(data_set.members)}
    if len(kinds) > 1:
        held = " and ".join(f"{one.label} holds {kind}" for kind, one in kinds.items())
        raise InputError(f"{held}, which cannot share a histogram; choose with --column")
