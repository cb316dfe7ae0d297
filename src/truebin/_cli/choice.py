"""Decides which series of which files make up each histogram."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from truebin._cli.bounds import kind_of
from truebin._cli.messages import (
    FillerError,
    InputError,
    NotNumericError,
    SpellingError,
    TextError,
    counted,
    folded,
    listed,
    quoted,
)
from truebin._cli.numbered_times import KINDS, NumberedTimes
from truebin._cli.options import Options
from truebin._cli.readers.reader import Field, Reader, Role
from truebin._cli.series import DataSet, Series

_ADVICE_ON_DATES = (
    "; --dates ymd reads them as 20310129, --dates epoch as the time since 1970, "
    "and --dates serial as the days of a spreadsheet"
)


class Choice(NamedTuple):
    data_sets: list[DataSet]
    beside: dict[Role, DataSet]  # Each has a member for every file.
    passed_over: dict[str, NotNumericError]  # By the name of each series that holds no numbers.


def choose(readers: Sequence[Reader], options: Options) -> Choice:
    known = _by_name(readers)
    beside = {role: _beside(role, readers, known) for role in _roles(options)}
    helping = {(one.reader, one.field.name) for each in beside.values() for one in each.members}
    chosen: dict[str, bool] = {}  # With whether it was named outright.
    for pattern in options.columns or ["*"]:
        names, outright = _matches(pattern, known) if options.columns else (list(known), False)
        if not names and options.columns:
            raise _unknown(pattern, readers, known)
        for name in names:
            if outright or not any((x.reader, x.field.name) in helping for x in known[name]):
                chosen[name] = outright or chosen.get(name, False)

    choice = Choice([], beside, {})
    for name, outright in chosen.items():
        # Only a histogram of its own can be left out without changing any other.
        is_optional = not (outright or options.pool or options.save)
        members = [x._replace(field=Field(x.field.name, False, is_optional)) for x in known[name]]
        errors = [error for one in members if (error := refusal_of(one))]
        misspelled = [error for error in errors if isinstance(error, SpellingError)]
        is_text = sum(isinstance(error, TextError) for error in errors) == len(members)
        if not errors:
            choice.data_sets.append(DataSet(name, tuple(members)))
        elif outright and is_text and _takes_text(options):
            labelled = (one._replace(field=Field(one.field.name, True)) for one in members)
            choice.data_sets.append(DataSet(name, tuple(labelled)))
        elif misspelled and is_optional:
            choice.passed_over[name] = misspelled[0]
        elif outright or misspelled or len(errors) < len(members):
            raise (misspelled or errors)[0]
        elif not isinstance(errors[0], FillerError):
            choice.passed_over[name] = errors[0]
    if not choice.data_sets:
        raise nothing_to_draw(readers, choice.passed_over)

    data_sets = [_with_numbered_times(x, chosen[x.name], options) for x in choice.data_sets]
    data_sets = _suiting(data_sets, chosen, options)
    if not options.compare:
        _note_joins(data_sets)
    if options.pool and len(data_sets) > 1:
        pooled = tuple(one for data_set in data_sets for one in data_set.members)
        data_sets = [DataSet(", ".join(options.columns) or "all", pooled, is_pooled=True)]
    for data_set in data_sets:
        data_set.require_one_kind()
    used = {one.reader.source.argument for data_set in data_sets for one in data_set.members}
    for reader in readers:
        if reader.source.argument not in used:
            reader.source.note(f"it has no {reader.noun} that is drawn")
    return choice._replace(data_sets=data_sets)


def refusal_of(series: Series) -> NotNumericError | None:
    try:
        _ = series.type
    except NotNumericError as error:
        return error
    return None


def files_of(readers: Sequence[Reader]) -> str:
    first = readers[0].source.label
    return first if len(readers) == 1 else f"{first} and {len(readers) - 1} more"


def nothing_to_draw(readers: Sequence[Reader], refusals: dict[str, NotNumericError]) -> InputError:
    advice = readers[0].advice_on_names
    if not refusals:
        return InputError(f"{files_of(readers)}: there is no {readers[0].noun} to draw{advice}")
    if misspelled := [error for error in refusals.values() if isinstance(error, SpellingError)]:
        return misspelled[0]
    first, *others = sorted(refusals, key=lambda name: isinstance(refusals[name], TextError))
    rest = f"; nor are there numbers in {listed(others)}" if others else ""
    if words := [name for name, error in refusals.items() if isinstance(error, TextError)]:
        rest += f"; --column {shlex.quote(words[0][:80])} counts its labels"
    return InputError(f"{refusals[first]}{rest}{advice}")


def _takes_text(options: Options) -> bool:
    """Tells that no flag shows the user to expect numbers."""
    for_numbers = {"--log", "--every", "--abs", "--quantiles", "--save", "--width"}
    return not (options.given & for_numbers or options.has_stated_ends)


def _with_numbered_times(data_set: DataSet, is_named: bool, options: Options) -> DataSet:
    if not options.every or options.text.dates not in KINDS:
        return data_set
    how = options.text.dates or "", is_named
    members = (
        one._replace(as_times=NumberedTimes.of(one.reader, one.field, *how))
        if one.kind == "numbers"
        else one
        for one in data_set.members
    )
    return data_set._replace(members=tuple(members))


def _suiting(data_sets: list[DataSet], chosen: dict[str, bool], options: Options) -> list[DataSet]:
    """Leaves out what the bins cannot hold, such as times with --log, unless it was named."""
    takes = {
        "--log": {"numbers", "durations"} if options.log else None,
        "--every": {"times"} if options.every else None,
        "--abs": {"numbers", "durations"} if options.absolute else None,
        "--bins": {kind_of(options.bins[0])} if isinstance(options.bins, list) else None,
        "--range": {kind_of(options.range[0])} if options.range else None,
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
                is_advised = flag == "--every" and first.kind == "numbers"
                raise InputError(
                    f"{wanted}, but {first.label} holds {first.kind}{_ADVICE_ON_DATES * is_advised}"
                )
            names = listed([one.name for one in others], len(others))
            others[0].members[0].reader.source.run.note(f"{wanted}, and leaves out {names}")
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
        data_sets[0].members[0].reader.source.run.note(
            f"{counted(len(files), 'file')} share {listed(joined, 3)}, so their values are joined; "
            "--compare keeps them apart"
        )


def _by_name(readers: Sequence[Reader]) -> dict[str, list[Series]]:
    """Gathers series under their first spelling. Those that some file tells apart stay apart."""
    told_apart = {
        key
        for reader in readers
        for key, uses in Counter(map(folded, reader.names)).items()
        if uses > 1
    }
    spellings: dict[str, str] = {}
    known: dict[str, list[Series]] = {}
    for reader in readers:
        for name in reader.names:
            key = folded(name)
            spelling = name if key in told_apart else spellings.setdefault(key, name)
            known.setdefault(spelling, []).append(Series(reader, Field(name)))
    return known


def _matches(pattern: str, known: dict[str, list[Series]]) -> tuple[list[str], bool]:
    """Also tells whether it is a name. That comes first, since 'size [mm]' is a glob too."""
    if pattern in known:
        return [pattern], True
    alike = [name for name in known if folded(name) == folded(pattern)]
    if len(alike) > 1:
        raise InputError(f"{quoted(pattern)} may mean any of {listed(alike)}; spell it exactly")
    if alike:
        return alike, True
    lower = pattern.casefold()
    return [
        name
        for name in known
        if fnmatchcase(name.casefold(), lower) or fnmatchcase(folded(name), lower)
    ], False


def _roles(options: Options) -> list[Role]:
    roles = [Role("--by", name) for name in options.by]
    roles += [Role("--stat", one.of) for one in options.stats]
    return roles if options.weights is None else [*roles, Role("--weights", options.weights)]


def _beside(role: Role, readers: Sequence[Reader], known: dict[str, list[Series]]) -> DataSet:
    """Finds the series that another flag names. Every file must have it."""
    names, _ = _matches(role.name, known)
    if len(names) > 1:
        raise InputError(
            f"{role.flag} takes one name, but {quoted(role.name)} matches {listed(names)}"
        )
    found = {one.reader: one.field.name for one in (known[names[0]] if names else [])}
    if lacking := [reader for reader in readers if reader not in found]:
        raise _unknown(role.name, lacking[:1], _by_name(lacking[:1]))
    members = (Series(reader, Field(name, role.flag == "--by")) for reader, name in found.items())
    data_set = DataSet(role.name, tuple(members))
    data_set.require_one_kind()
    if role.flag == "--weights" and data_set.kind != "numbers":
        first = data_set.members[0]
        raise InputError(f"--weights takes numbers, but {first.label} is {first.type.time}")
    return data_set


def _unknown(pattern: str, readers: Sequence[Reader], known: dict[str, list[Series]]) -> InputError:
    from difflib import get_close_matches

    close = get_close_matches(pattern, known, n=3)
    names = [*close, *(name for name in known if name not in close)]
    others = f"there {'is' if len(names) == 1 else 'are'} {listed(names) or 'none'}"
    advice = readers[0].advice_on_names
    return InputError(
        f"{files_of(readers)}: no {readers[0].noun} is {quoted(pattern)}; {others}{advice}"
    )
