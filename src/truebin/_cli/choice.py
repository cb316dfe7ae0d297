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
    """The series that the flags select from the files."""

    data_sets: list[DataSet]  # Those that get histograms.
    # The series that --by, --stat and --weights name. Each has a member for every file.
    beside: dict[Role, DataSet]
    passed_over: dict[str, NotNumericError]  # Why each series that is left out holds no numbers.


def choose(readers: Sequence[Reader], options: Options) -> Choice:
    """Selects the data sets to count, or raises an `InputError` if the flags select none."""
    readers = [reader for reader in readers if not reader.has_no_rows] or readers
    known = _by_name(readers)
    beside = {role: _data_set_for(role, readers, known) for role in _roles(options)}
    is_named = _selected_names(readers, known, beside, options)
    data_sets, passed_over = _countable(is_named, known, options)
    if not data_sets:
        raise nothing_to_draw(readers, passed_over)

    data_sets = [
        _with_numbered_times(data_set, is_named[data_set.name], options) for data_set in data_sets
    ]
    data_sets = _suiting_the_bins(data_sets, is_named, options)
    if not options.compare:
        _note_joins(data_sets)
    if options.pool and len(data_sets) > 1:
        pooled = tuple(series for data_set in data_sets for series in data_set.members)
        data_sets = [DataSet(", ".join(options.columns) or "all", pooled, is_pooled=True)]
    for data_set in data_sets:
        data_set.require_one_kind()
    _note_unused_files(readers, data_sets)
    return Choice(data_sets, beside, passed_over)


def refusal_of(series: Series) -> NotNumericError | None:
    """Returns the error that says why a series cannot be read as numbers, or None if it can."""
    try:
        _ = series.type
    except NotNumericError as error:
        return error
    return None


def files_of(readers: Sequence[Reader]) -> str:
    """Names some files for a message, as in "a.csv and 2 more"."""
    first = readers[0].source.label
    return first if len(readers) == 1 else f"{first} and {len(readers) - 1} more"


def nothing_to_draw(readers: Sequence[Reader], refusals: dict[str, NotNumericError]) -> InputError:
    """Returns the error for files without numbers. `refusals` holds the cause for each series."""
    advice = readers[0].advice_on_names
    if not refusals:
        return InputError(f"{files_of(readers)}: there is no {readers[0].noun} to draw{advice}")
    if misspelled := [error for error in refusals.values() if isinstance(error, SpellingError)]:
        return misspelled[0]
    first, *others = sorted(refusals, key=lambda name: isinstance(refusals[name], TextError))
    rest = f"; nor are there numbers in {listed(others)}" if others else ""
    if text_names := [name for name, error in refusals.items() if isinstance(error, TextError)]:
        rest += f"; --column {shlex.quote(text_names[0][:80])} counts its labels"
    return InputError(f"{refusals[first]}{rest}{advice}")


def _selected_names(
    readers: Sequence[Reader],
    known: dict[str, list[Series]],
    beside: dict[Role, DataSet],
    options: Options,
) -> dict[str, bool]:
    """Returns the names that --column selects, or all names if there is no --column.

    Each maps to whether it was named outright, rather than matched by a glob or by default. A
    series of --by, --stat or --weights is selected only if it is named outright.
    """
    in_other_roles = {
        (series.reader, series.field.name)
        for data_set in beside.values()
        for series in data_set.members
    }
    is_named: dict[str, bool] = {}
    for pattern in options.columns or ["*"]:
        names, outright = _matches(pattern, known) if options.columns else (list(known), False)
        if not names and options.columns:
            raise _unknown_name(pattern, readers, known)
        for name in names:
            if outright:
                is_named[name] = True
            elif in_other_roles.isdisjoint(
                (series.reader, series.field.name) for series in known[name]
            ):
                is_named.setdefault(name, False)
    return is_named


def _countable(
    is_named: dict[str, bool], known: dict[str, list[Series]], options: Options
) -> tuple[list[DataSet], dict[str, NotNumericError]]:
    """Sorts the selected names into data sets, and series that are passed over with their errors.

    Text that was named outright is counted by label. Any other named series that holds no numbers
    is an error.
    """
    data_sets = []
    passed_over: dict[str, NotNumericError] = {}
    for name, outright in is_named.items():
        # Only a series with a histogram of its own can be left out without changing any other.
        is_optional = not (outright or options.pool or options.save)
        members = tuple(
            series._replace(field=Field(series.field.name, is_optional=is_optional))
            for series in known[name]
        )
        errors = [error for series in members if (error := refusal_of(series))]
        misspelled = [error for error in errors if isinstance(error, SpellingError)]
        is_text = sum(isinstance(error, TextError) for error in errors) == len(members)
        if not errors:
            data_sets.append(DataSet(name, members))
        elif outright and is_text:
            if flag := _flag_for_numbers(options):
                raise InputError(f"{errors[0]}, and {flag} is not for labels")
            labelled = tuple(
                series._replace(field=Field(series.field.name, as_labels=True))
                for series in members
            )
            data_sets.append(DataSet(name, labelled))
        elif misspelled and is_optional:
            passed_over[name] = misspelled[0]
        elif outright or misspelled or len(errors) < len(members):
            raise (misspelled or errors)[0]
        elif not isinstance(errors[0], FillerError):
            passed_over[name] = errors[0]
    return data_sets, passed_over


def _flag_for_numbers(options: Options) -> str | None:
    """Returns a typed flag that makes sense only for numbers or times, or None."""
    flags = {"--log", "--every", "--abs", "--quantiles", "--save", "--width", "--range"}
    return min(options.given & flags, default="--bins" if options.has_stated_ends else None)


def _with_numbered_times(data_set: DataSet, is_named: bool, options: Options) -> DataSet:
    """Marks the series whose numbers --every and --dates read as times."""
    dates = options.text.dates
    if not options.every or dates is None or dates not in KINDS:
        return data_set
    members = []
    for series in data_set.members:
        if series.kind == "numbers":
            as_times = NumberedTimes.of(series.reader, series.field, dates, is_named)
            series = series._replace(as_times=as_times)
        members.append(series)
    return data_set._replace(members=tuple(members))


def _suiting_the_bins(
    data_sets: list[DataSet], is_named: dict[str, bool], options: Options
) -> list[DataSet]:
    """Leaves out, with a note, the data sets that the bins cannot hold, such as times with --log.

    Raises an `InputError` instead if such a data set was named outright, or if none would be left.
    """
    for flag, kinds in _kinds_by_flag(options).items():
        unsuited = [data_set for data_set in data_sets if data_set.kind not in kinds]
        if not unsuited:
            continue
        rule = f"{flag} is for {' and '.join(sorted(kinds))} here"
        named = [data_set for data_set in unsuited if is_named[data_set.name]]
        if named or len(unsuited) == len(data_sets):
            first = (named or unsuited)[0].members[0]
            advice = _ADVICE_ON_DATES if flag == "--every" and first.kind == "numbers" else ""
            raise InputError(f"{rule}, but {first.label} holds {first.kind}{advice}")
        names = listed([data_set.name for data_set in unsuited], len(unsuited))
        unsuited[0].members[0].reader.source.run.note(f"{rule}, and leaves out {names}")
        data_sets = [data_set for data_set in data_sets if data_set.kind in kinds]
    return data_sets


def _kinds_by_flag(options: Options) -> dict[str, set[str]]:
    """Returns the kinds of values that each typed flag for the bins can apply to."""
    kinds = {}
    if options.log:
        kinds["--log"] = {"numbers", "durations"}
    if options.every:
        kinds["--every"] = {"times"}
    if options.absolute:
        kinds["--abs"] = {"numbers", "durations"}
    if isinstance(options.bins, list):
        kinds["--bins"] = {kind_of(options.bins[0])}
    if options.range:
        kinds["--range"] = {kind_of(options.range[0])}
    if options.width is not None:
        is_duration = kind_of(options.width) == "durations"
        kinds["--width"] = {"durations", "times"} if is_duration else {"numbers"}
    return kinds


def _note_joins(data_sets: Sequence[DataSet]) -> None:
    """Adds a note if series of one name from several files are joined into one histogram.

    The files of a table in one folder are meant to be joined, and get no note. Tensors of one name
    get the note even within a folder.
    """
    joined_names = []
    files: set[str] = set()
    for data_set in data_sets:
        readers = [series.reader for series in data_set.members]
        origins = {
            reader.source.label if reader.noun == "tensor" else reader.source.argument
            for reader in readers
        }
        if len(origins) > 1:
            joined_names.append(data_set.name)
            files |= origins
    if joined_names:
        data_sets[0].members[0].reader.source.run.note(
            f"{counted(len(files), 'file')} share {listed(joined_names, 3)}, so their values are "
            "joined; --compare keeps them apart"
        )


def _note_unused_files(readers: Sequence[Reader], data_sets: Sequence[DataSet]) -> None:
    """Adds a note for each file whose argument contributes to no histogram."""
    used = {series.reader.source.argument for data_set in data_sets for series in data_set.members}
    for reader in readers:
        if reader.source.argument not in used:
            reader.source.note(f"it has no {reader.noun} that is drawn")


def _by_name(readers: Sequence[Reader]) -> dict[str, list[Series]]:
    """Groups the series of all files by name, under the first spelling of each name.

    Names that `folded` makes equal count as one, unless some file has two of those spellings.
    """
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
    """Returns the names that a pattern selects, and whether the pattern is a name and no glob.

    The pattern is tried as a name first, since a name such as 'size [mm]' is a valid glob too.
    """
    if pattern in known:
        return [pattern], True
    alike = [name for name in known if folded(name) == folded(pattern)]
    if len(alike) > 1:
        raise InputError(f"{quoted(pattern)} may mean any of {listed(alike)}; spell it exactly")
    if alike:
        return alike, True
    glob = pattern.casefold()
    matching = [
        name
        for name in known
        if fnmatchcase(name.casefold(), glob) or fnmatchcase(folded(name), glob)
    ]
    return matching, False


def _roles(options: Options) -> list[Role]:
    """Returns a role for each series that --by, --stat or --weights names."""
    roles = [Role("--by", name) for name in options.by]
    roles += [Role("--stat", statistic.of) for statistic in options.stats]
    return roles if options.weights is None else [*roles, Role("--weights", options.weights)]


def _data_set_for(role: Role, readers: Sequence[Reader], known: dict[str, list[Series]]) -> DataSet:
    """Finds the series that --by, --stat or --weights names. Every file must have it."""
    names, _ = _matches(role.name, known)
    if len(names) > 1:
        raise InputError(
            f"{role.flag} takes one name, but {quoted(role.name)} matches {listed(names)}"
        )
    name_in = {series.reader: series.field.name for series in (known[names[0]] if names else [])}
    if lacking := [reader for reader in readers if reader not in name_in]:
        raise _unknown_name(role.name, lacking[:1], _by_name(lacking[:1]))
    as_labels = role.flag == "--by"
    members = (Series(reader, Field(name, as_labels)) for reader, name in name_in.items())
    data_set = DataSet(role.name, tuple(members))
    data_set.require_one_kind()
    if role.flag == "--weights" and data_set.kind != "numbers":
        first = data_set.members[0]
        raise InputError(f"--weights takes numbers, but {first.label} is {first.type.time}")
    return data_set


def _unknown_name(
    pattern: str, readers: Sequence[Reader], known: dict[str, list[Series]]
) -> InputError:
    """Returns the error for a name that matches nothing. It lists the closest names first."""
    from difflib import get_close_matches

    close = get_close_matches(pattern, known, n=3)
    names = [*close, *(name for name in known if name not in close)]
    others = f"there {'is' if len(names) == 1 else 'are'} {listed(names) or 'none'}"
    advice = readers[0].advice_on_names
    return InputError(
        f"{files_of(readers)}: no {readers[0].noun} is {quoted(pattern)}; {others}{advice}"
    )
