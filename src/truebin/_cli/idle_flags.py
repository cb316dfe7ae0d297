"""Reports the flags that have nothing to act on, so that none is ignored in silence."""

from __future__ import annotations

from collections.abc import Sequence

from truebin._cli.choice import Choice, files_of
from truebin._cli.messages import UsageError
from truebin._cli.options import Options
from truebin._cli.readers.reader import Reader

# The flags that select data. If one were ignored, other values would be counted than were meant.
_SELECTING = ("--rows", "--header", "--sheet")
# The flags that only say how the text is written.
_SPELLING = ("--delimiter", "--decimal", "--encoding", "--skip-bad")


def check_against_files(readers: Sequence[Reader], options: Options) -> None:
    """Notes each flag for tables that the format of some file ignores.

    Raises a `UsageError` instead if the flag selects data and all the files ignore it.
    """
    for flag in _SELECTING + _SPELLING:
        if flag not in options.given:
            continue
        if ignoring := [reader for reader in readers if flag not in reader.flags]:
            remark = f"{files_of(ignoring)}: {flag} has no effect on this format"
            if flag in _SELECTING and len(ignoring) == len(readers):
                raise UsageError(remark)
            ignoring[0].source.run.note(remark)


def notes_on_choice(choice: Choice, options: Options) -> list[str]:
    """Returns notes on the flags that do nothing, or less than expected, for the chosen series."""
    data_sets = [*choice.data_sets, *choice.beside.values()]
    members = [series for data_set in data_sets for series in data_set.members]
    are_labels = all(data_set.kind == "text" for data_set in choice.data_sets)
    reads_dates = any(
        series.kind == "times" and (series.as_times or "--dates" in series.reader.flags)
        for series in members
    )
    why_idle = {}
    if not any(series.clocks for series in members):
        why_idle["--tz"] = "no series that is binned has a time of day"
    if not reads_dates:
        why_idle["--dates"] = "no series is read as dates"
    if are_labels:
        why_idle["--closed"] = "labels have no edges"
        why_idle["--clamp"] = "labels have no range"
        # In a picture, a number after --bins limits how many labels are shown.
        if options.bins == "nice" or (options.json and not options.plot):
            why_idle["--bins"] = "each label has a bin"
    notes = [
        f"{flag} has no effect: {why}" for flag, why in why_idle.items() if flag in options.given
    ]
    if options.clamp and not (are_labels or options.has_stated_ends):
        notes.append("without --range, --clamp moves only infinities")
    if options.save and options.stats:
        notes.append("--save writes the counts, and no statistic")
    if options.zone is not None:
        notes += [
            f"the times of {series.label} name no zone, and are taken as UTC"
            for series in members
            if "no zone" in series.clocks
        ]
    return notes
