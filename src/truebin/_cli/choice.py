"""Decides which series of which files make up each histogram."""

from __future__ import annotations

import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from truebin._arrays.number_type import Dictionary, NumberType
from truebin._cli.bounds import kind_of
from truebin._cli.messages import (
    FillerError,
    InputError,
    NotNumericError,
    SpellingError,
    TextError,
    counted,
    listed,
    quoted,
)
from truebin._cli.options import Options
from truebin._cli.readers.reader import Field, Reader, Role

LABELS = NumberType("int32", dictionary=Dictionary(()))


class Series(NamedTuple):
    reader: Reader
    name: str
    as_labels: bool = False

    @property
    def type(self) -> NumberType:
        if self.as_labels:
            return LABELS
        with self.reader.source.blamed():
            return self.reader.type_of(self.name)

    @property
    def label(self) -> str:
        return f"{quoted(self.name)} in {self.reader.source.label}"

    @property
    def unit(self) -> str:
        return "" if self.as_labels else self.reader.unit_of(self.name)

    @property
    def kind(self) -> str:
        return "text" if self.as_labels else kind_of(self.type.time)


class DataSet(NamedTuple):
    name: str
    members: tuple[Series, ...]
    is_pooled: bool = False

    @property
    def kind(self) -> str:
        return self.members[0].kind


class Choice(NamedTuple):
    data_sets: list[DataSet]
    beside: dict[Reader, dict[Role, Field]]
    passed_over: list[str]  # The names of series that hold no numbers.


def choose(readers: Sequence[Reader], options: Options) -> Choice:
    known = _by_name(readers)
    beside = _beside(readers, known, options)
    helping = {(reader, name) for reader, fields in beside.items() for name, _ in fields.values()}
    chosen: dict[str, bool] = {}  # With whether it was named outright.
    for pattern in options.columns or ["*"]:
        names, outright = _matches(pattern, known) if options.columns else (list(known), False)
        if not names and options.columns:
            raise _unknown(pattern, readers, known)
        for name in names:
            if outright or not any(one[:2] in helping for one in known[name]):
                chosen[name] = outright or chosen.get(name, False)

    data_sets = []
    refusals: dict[str, NotNumericError] = {}
    for name, outright in chosen.items():
        members = known[name]
        errors = [error for one in members if (error := _refusal(one))]
        misspelled = [error for error in errors if isinstance(error, SpellingError)]
        is_text = sum(isinstance(error, TextError) for error in errors) == len(members)
        if not errors:
            data_sets.append(DataSet(name, tuple(members)))
        elif outright and is_text and _takes_text(options):
            data_sets.append(DataSet(name, tuple(one._replace(as_labels=True) for one in members)))
        elif outright or (len(errors) < len(members) and not misspelled):
            raise errors[0]
        elif misspelled:
            refusals[name] = misspelled[0]
            readers[0].source.run.notes[f"{misspelled[0]}; the column is left out"] = None
        elif not isinstance(errors[0], FillerError):
            refusals[name] = errors[0]
    if not data_sets:
        raise _nothing_to_draw(readers, refusals)
    data_sets = _suiting(data_sets, chosen, options)
    if not options.compare:
        _note_joins(data_sets)
    if options.pool and len(data_sets) > 1:
        pooled = tuple(one for data_set in data_sets for one in data_set.members)
        data_sets = [DataSet(", ".join(options.columns) or "all", pooled, is_pooled=True)]

    for data_set in data_sets:
        _require_one_kind(data_set)
    used = {one.reader.source.argument for data_set in data_sets for one in data_set.members}
    for reader in readers:
        if reader.source.argument not in used:
            reader.source.note(f"it has no {reader.noun} that is drawn")
    return Choice(data_sets, beside, list(refusals))


def _takes_text(options: Options) -> bool:
    """Tells that no flag shows the user to expect numbers."""
    for_numbers = options.log, options.every, options.absolute, options.quantiles, options.save
    return not (any(for_numbers) or options.has_stated_ends or options.width is not None)


def _suiting(data_sets: list[DataSet], chosen: dict[str, bool], options: Options) -> list[DataSet]:
    """Leaves out what the bins cannot hold, such as times with --log, unless it was named."""
    takes = {
        "--log": {"numbers"} if options.log else None,
        "--every": {"times"} if options.every else None,
        "--abs": {"numbers", "durations"} if options.absolute else None,
        "--bins": {kind_of(options.bins[0])} if isinstance(options.bins, list) else None,
        "--width": {kind_of(options.width)} if options.width is not None else None,
    }
    if takes["--width"] == {"durations"}:
        takes["--width"] = {"durations", "times"}
    for flag, kinds in takes.items():
        if others := [one for one in data_sets if kinds and one.kind not in kinds]:
            wanted = f"{flag} is for {' and '.join(sorted(kinds or ()))} here"
            named = [one for one in others if chosen[one.name]]
            if named or len(others) == len(data_sets):
                first = (named or others)[0].members[0]
                raise InputError(f"{wanted}, but {first.label} holds {first.kind}")
            names = listed([one.name for one in others], len(others))
            others[0].members[0].reader.source.run.notes[f"{wanted}, and leaves out {names}"] = None
            data_sets = [one for one in data_sets if one.kind in (kinds or ())]
    return data_sets


def _note_joins(data_sets: Sequence[DataSet]) -> None:
    """The parts of a table in one folder are meant to be joined, but no two tensors are."""
    joined, files = [], set[str]()
    for name, members, _ in data_sets:
        sources = [(one.reader.noun, one.reader.source) for one in members]
        own = {one.label if noun == "tensor" else one.argument for noun, one in sources}
        if len(own) > 1:
            joined.append(name)
            files |= own
    if joined:
        reader = data_sets[0].members[0].reader
        reader.source.run.notes[
            f"{counted(len(files), 'file')} share {listed(joined, 3)}, so their values are joined; "
            "--compare keeps them apart"
        ] = None


def _folded(name: str) -> str:
    """'Dep Delay' is 'dep_delay', and '#id' is 'id'."""
    name = name[:1].strip("#") + name[1:] or name
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def _by_name(readers: Sequence[Reader]) -> dict[str, list[Series]]:
    """Gathers series under their first spelling. Those that some file tells apart stay apart."""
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
    """Also tells whether it is a name. That comes first, since 'size [mm]' is a glob too."""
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


def _beside(
    readers: Sequence[Reader], known: dict[str, list[Series]], options: Options
) -> dict[Reader, dict[Role, Field]]:
    """Finds the series that other flags name. Every file must have them."""
    beside: dict[Reader, dict[Role, Field]] = {reader: {} for reader in readers}
    patterns: dict[Role, str | None] = {
        "--weights": options.weights,
        "--by": options.by,
        "--stat": options.stat.of if options.stat else None,
    }
    for role, pattern in patterns.items():
        if pattern is None:
            continue
        names, _ = _matches(pattern, known)
        if len(names) > 1:
            raise InputError(
                f"{role} takes one name, but {quoted(pattern)} matches {listed(names)}"
            )
        members = {one.reader: one for one in (known[names[0]] if names else [])}
        for reader in readers:
            if (one := members.get(reader)) is None:
                raise _unknown(pattern, [reader], _by_name([reader]))
            if role != "--by" and one.type.time is not None:
                raise InputError(f"{role} takes numbers, but {one.label} is {one.type.time}")
            beside[reader][role] = Field(one.name, as_labels=role == "--by")
    return beside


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
    advice = readers[0].advice_on_names
    return InputError(
        f"{_files(readers)}: no {readers[0].noun} is {quoted(pattern)}; {others}{advice}"
    )


def _nothing_to_draw(readers: Sequence[Reader], refusals: dict[str, NotNumericError]) -> InputError:
    if not refusals:
        advice = readers[0].advice_on_names
        return InputError(f"{_files(readers)}: there is no {readers[0].noun} to draw{advice}")
    first, *others = sorted(refusals, key=lambda name: isinstance(refusals[name], TextError))
    rest = f"; nor are there numbers in {listed(others)}" if others else ""
    words = [name for name, error in refusals.items() if isinstance(error, TextError)]
    advice = f"; --column {shlex.quote(words[0][:80])} counts its labels" if words else ""
    return InputError(f"{refusals[first]}{rest}{advice}{readers[0].advice_on_names}")


def _require_one_kind(data_set: DataSet) -> None:
    units = {one.unit: one for one in reversed(data_set.members) if one.unit}
    if len(units) > 1:
        held = " and ".join(f"{one.label} is in {quoted(unit)}" for unit, one in units.items())
        raise InputError(f"{held}, which cannot share a histogram; choose with --column")
    kinds = {one.kind: one for one in reversed(data_set.members)}
    if len(kinds) > 1:
        held = " and ".join(f"{one.label} holds {kind}" for kind, one in kinds.items())
        raise InputError(f"{held}, which cannot share a histogram; choose with --column")
